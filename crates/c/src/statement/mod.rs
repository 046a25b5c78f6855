//! Statements and blocks (C17 6.8).
//!
//! Reading a statement pushes any number of tree statements on a stack: a label is one of its own, and
//! an empty statement is none. A block takes what has been pushed since it began.

mod alternatives;
mod asm;
mod jump;
mod switch;

use brisk_target::inline_asm::Register;

use crate::declaration::Site;
use crate::expression::conversion::Purpose;
use crate::prelude::*;
use crate::scope::OuterScope;

/// What is known of the function that is being read.
#[derive(Default)]
pub struct FunctionState {
    /// None outside any function.
    pub name: Option<Name>,
    pub result: Type,
    pub is_variadic: bool,
    /// It is left out if nothing refers to it.
    pub may_be_dropped: bool,
    /// It is an inline definition in C99's sense (C17 6.7.4p7).
    pub is_inline_definition: bool,
    /// Bindings before this one belong to the file or to an enclosing function.
    pub first_own_binding: usize,
    /// The locals whose alignment was asked for.
    pub aligned_locals: Vec<LocalId>,
    /// The `const` scalars that have a constant value, in the order of their declarations.
    pub constant_locals: Vec<(LocalId, ExprId)>,
    pub register_locals: Vec<(LocalId, Register)>,
    /// An initializer that had to be read before its object could be declared.
    pub read_initializer: Option<Operand>,
    pub statements: Vec<StmtId>,
    /// The `if` and `else if` clauses of the chains that are being read.
    clauses: Vec<(Loc, ExprId, Option<StmtId>)>,
    /// The value of the last statement of a statement expression.
    last_value: Option<Operand>,
    pub jumps: jump::Jumps,
    pub nesting: crate::declaration::nested::Nesting,
    pub regions: crate::openmp::Regions,
    switches: switch::Switches,
    pub notes: crate::warning::FunctionNotes,
}

impl FunctionState {
    pub fn begin(&mut self, name: Name, result: Type, is_variadic: bool) {
        (self.name, self.result, self.is_variadic) = (Some(name), result, is_variadic);
        self.aligned_locals.clear();
        self.register_locals.clear();
        self.notes.clear();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// The body of another statement.
    Body,
    Item,
    /// An item of a statement expression, which may give its value.
    ValueItem,
}

impl Parser {
    #[inline(always)]
    pub(crate) fn emit(&mut self, loc: Loc, kind: StmtKind) {
        let statement = self.body.stmt(loc, kind);
        self.function.statements.push(statement);
    }

    /// Has the variable lengths that were read since `mark` computed here.
    #[inline]
    pub(crate) fn emit_lengths(&mut self, mark: usize, loc: Loc) {
        if self.expressions.lengths.len() > mark && self.function.name.is_some() {
            for length in self.expressions.lengths.split_off(mark) {
                self.emit(loc, StmtKind::Evaluate(length));
            }
        }
    }

    /// Makes a block of the statements from `start` on.
    #[inline]
    pub(crate) fn block_from(&mut self, start: usize, loc: Loc) -> StmtId {
        let list = self.body.stmt_list(&self.function.statements[start..]);
        self.function.statements.truncate(start);
        self.body.stmt(loc, StmtKind::Block(list))
    }

    #[inline]
    pub(crate) fn leave_scope(&mut self, outer: OuterScope) {
        if !self.scopes.here().is_empty() {
            self.check_scope();
        }
        self.scopes.leave(outer);
    }

    /// Reads a compound statement (C17 6.8.2).
    fn block(&mut self, gives_value: bool) -> StmtId {
        let (loc, start, scope) = (self.take().loc, self.function.statements.len(), self.scopes.enter());
        self.block_items(gives_value);
        self.leave_scope(scope);
        self.expect(Kind::RightBrace);
        self.block_from(start, loc)
    }

    /// Reads declarations and statements up to a closing brace.
    pub(crate) fn block_items(&mut self, gives_value: bool) {
        let (list, outer) = (self.start_list(), self.function.jumps.enter_block());
        while self.at(Kind::Label) {
            self.local_labels(outer.1 as usize);
        }
        let position = if gives_value { Position::ValueItem } else { Position::Item };
        let mut has_statement = false;
        while self.next_item(list) {
            let loc = self.token.loc;
            if !self.statement(position) {
                has_statement = true;
            } else if has_statement {
                self.requires(Standard::C99, loc, "mixing declarations and code");
                warning!(self, DeclarationAfterStatement, loc, "ISO C90 forbids mixed declarations and code");
                has_statement = false;
            }
        }
        self.function.jumps.leave_block(outer);
    }

    /// Reads one declaration or statement of a block.
    pub(crate) fn block_item(&mut self) {
        self.statement(Position::Item);
    }

    /// GNU C's `({ ... })`.
    pub(crate) fn statement_expression(&mut self, loc: Loc) -> Operand {
        if self.function.name.is_none() {
            error!(self, loc, "a statement expression is allowed only inside a function");
            self.skip_balanced(Kind::LeftBrace, Kind::RightBrace, |_| {});
            return self.error_operand(loc);
        }
        self.extension(loc, "statement expressions");
        let (outer, was_muted, errors) =
            (self.function.jumps.enter_block(), self.muted, self.pp.diagnostics.error_count());
        self.guard_scope(None, loc);
        let block = self.statically(false, |parser| parser.block(true));
        self.function.jumps.leave_block(outer);
        self.muted = was_muted || self.pp.diagnostics.error_count() > errors;
        let ty = self.function.last_value.take().map_or(Type::VOID, |value| value.ty);
        self.node(ty, ExprKind::Statements(block), loc)
    }

    /// The body of an `if`, a loop or a `switch`, which is a block of its own (C17 6.8.4p3).
    pub(crate) fn substatement(&mut self) -> Option<StmtId> {
        self.muted = false;
        if self.at(Kind::LeftBrace) {
            return Some(self.nested(|parser| parser.block(false)));
        }
        let (start, loc) = (self.function.statements.len(), self.token.loc);
        self.in_own_scope(|parser| parser.nested(|parser| parser.statement(Position::Body)));
        match self.function.statements.len() - start {
            0 => None,
            1 => self.function.statements.pop(),
            _ => Some(self.block_from(start, loc)),
        }
    }

    /// Since C99, the parts of a statement keep what they declare to themselves.
    #[inline(always)]
    fn in_own_scope<R>(&mut self, parse: impl FnOnce(&mut Self) -> R) -> R {
        let scope = (self.standard >= Standard::C99).then(|| self.scopes.enter());
        let result = parse(self);
        if let Some(scope) = scope {
            self.leave_scope(scope);
        }
        result
    }

    /// Reads a statement with its labels, or a declaration. Returns whether it was a declaration.
    fn statement(&mut self, position: Position) -> bool {
        let (mut attributes, mut is_labeled, mut case) = (Attributes::default(), false, None);
        let mut has_attributes = false;
        loop {
            let kind = self.token.kind;
            match kind {
                Kind::Identifier if self.peek().kind == Kind::Colon => {
                    self.named_label(std::mem::take(&mut attributes))
                }
                Kind::Case | Kind::Default => case = self.case_label(case.filter(|_| !has_attributes)),
                Kind::Attribute | Kind::LeftBracket if self.at(Kind::Attribute) || self.at_standard_attributes() => {
                    self.attribute_specifier(&mut attributes);
                    has_attributes = true;
                    continue;
                }
                Kind::Pragma if self.at_openmp() => {
                    self.openmp_statement(position != Position::Body);
                    return false;
                }
                Kind::Pragma => {
                    self.pragma();
                    if position != Position::Body && !is_labeled {
                        return false;
                    }
                    continue;
                }
                _ => break,
            }
            (is_labeled, has_attributes, self.muted) = (true, false, false);
        }
        let token = self.token;
        if self.starts_declaration() {
            if position == Position::Body {
                self.grammar_error(token.loc, "a declaration is not a statement; it needs braces around it here");
            } else if is_labeled {
                self.requires(Standard::C23, token.loc, "a declaration after a label");
            }
            self.block_declaration(attributes, Site::Block);
            return true;
        }
        if attributes.has(Marks::FALLTHROUGH) && self.at(Kind::Semicolon) {
            self.fallthrough(token.loc);
            if attributes.has(Marks::UNUSED | Marks::NODISCARD | Marks::DEPRECATED) {
                warning!(self, Extension, token.loc, "attribute ignored on a statement");
            }
        } else if attributes.has(Marks::STANDARD) {
            warning!(self, Extension, token.loc, "attribute ignored on a statement");
        }
        match token.kind {
            Kind::LeftBrace => {
                let block = self.nested(|parser| parser.block(false));
                self.function.statements.push(block);
            }
            Kind::If => self.in_own_scope(Self::if_statement),
            Kind::While | Kind::Do | Kind::For => self.loop_statement(),
            Kind::Switch => self.in_own_scope(Self::switch_statement),
            Kind::Return => self.return_statement(),
            Kind::Goto | Kind::Break | Kind::Continue => self.jump_statement(),
            Kind::Asm => self.asm_statement(),
            Kind::Semicolon => self.advance(),
            Kind::RightBrace if is_labeled && position != Position::Body => {
                self.requires(Standard::C23, self.cursor.previous, "a label at the end of a block")
            }
            Kind::Else => {
                self.grammar_error(token.loc, "'else' without a previous 'if'");
                self.advance();
            }
            _ => self.expression_statement(position == Position::ValueItem),
        }
        false
    }

    #[inline(always)]
    fn starts_declaration(&mut self) -> bool {
        match self.token.kind {
            Kind::StaticAssert => true,
            Kind::Extension => self.extends_declaration(),
            _ => self.starts_specifiers(self.token) || self.at_unknown_type(),
        }
    }

    /// Whether a declaration follows the current `__extension__` and any more of them.
    #[inline(never)]
    fn extends_declaration(&mut self) -> bool {
        let first = self.take();
        while self.eat(Kind::Extension) {}
        let is_declaration =
            self.at(Kind::StaticAssert) || self.starts_specifiers(self.token) || self.at_standard_attributes();
        self.replay(&[first]);
        is_declaration
    }

    fn block_declaration(&mut self, attributes: Attributes, site: Site) {
        match self.at(Kind::Extension) {
            true => self.extended(|parser| parser.declaration(attributes, site)),
            false => self.declaration(attributes, site),
        }
    }

    #[inline]
    fn expression_statement(&mut self, may_give_value: bool) {
        let loc = self.token.loc;
        let operand = self.expression();
        if may_give_value {
            while self.at(Kind::Semicolon) && self.peek().kind == Kind::Semicolon {
                self.advance();
            }
        }
        let expr = if may_give_value && self.at(Kind::Semicolon) && self.peek().kind == Kind::RightBrace {
            let value = self.value(operand);
            self.function.last_value.insert(value).expr
        } else {
            self.discard(operand)
        };
        self.emit(loc, StmtKind::Evaluate(expr));
        self.expect(Kind::Semicolon);
    }

    #[inline]
    fn parenthesized_condition(&mut self) -> ExprId {
        self.expect(Kind::LeftParen);
        let operand = self.expression();
        let condition = self.condition(operand);
        self.expect(Kind::RightParen);
        condition.expr
    }

    /// A chain of `else if` is read in a loop and built from its end (C17 6.8.4.1).
    #[inline(never)]
    fn if_statement(&mut self) {
        let (first, outer) = (self.function.clauses.len(), self.expressions.unevaluated);
        let mut result = loop {
            let keyword = self.take();
            let condition = self.parenthesized_condition();
            let known = self.body.constant_value(condition);
            let is_dead = u32::from(known == Some(0));
            self.expressions.unevaluated += is_dead;
            let then = self.guarded_statement(keyword);
            self.expressions.unevaluated -= is_dead;
            self.function.clauses.push((keyword.loc, condition, then));
            if !self.at(Kind::Else) {
                break None;
            }
            let keyword = self.take();
            self.expressions.unevaluated += u32::from(known.is_some_and(|known| known != 0));
            if !self.at(Kind::If) {
                break self.guarded_statement(keyword);
            }
            self.muted = false;
        };
        self.expressions.unevaluated = outer;
        for (loc, condition, then) in self.function.clauses.drain(first..).rev() {
            result = Some(self.body.stmt(loc, StmtKind::If { condition, then, otherwise: result }));
        }
        self.function.statements.extend(result);
    }

    /// The statement that `keyword` controls.
    #[inline]
    fn guarded_statement(&mut self, keyword: Token) -> Option<StmtId> {
        let first = self.token;
        let statement = self.substatement();
        if first.kind != Kind::LeftBrace {
            self.check_unbraced(keyword, first, statement);
        }
        statement
    }

    /// C17 6.8.5.
    #[inline(never)]
    fn loop_statement(&mut self) {
        let (keyword, start, outer) = (self.take(), self.function.statements.len(), self.function.jumps.enter_block());
        let scope = self.scopes.enter();
        let (mut condition, mut step, mut declares) = (None, None, false);
        if keyword.kind == Kind::While {
            condition = Some(self.parenthesized_condition());
        } else if keyword.kind == Kind::For {
            self.expect(Kind::LeftParen);
            declares = self.loop_start();
            condition = self.loop_clause(Kind::Semicolon, 1, |parser, operand| parser.condition(operand).expr);
            step = self.loop_clause(Kind::RightParen, 0, Self::discard);
        }
        let (next, exit) = (self.body.labels.push(Label::default()), self.body.labels.push(Label::default()));
        let targets = self.function.jumps.enter_loop(Some(next), exit);
        let body = self.guarded_statement(keyword);
        self.function.jumps.leave_loop(targets);
        if keyword.kind == Kind::Do {
            self.muted = false;
            self.expect(Kind::While);
            condition = Some(self.parenthesized_condition());
            self.expect(Kind::Semicolon);
        }
        self.emit(
            keyword.loc,
            StmtKind::Loop { test_first: keyword.kind != Kind::Do, condition, body, step, next, exit },
        );
        self.leave_scope(scope);
        self.function.jumps.leave_block(outer);
        if declares {
            let block = self.block_from(start, keyword.loc);
            self.function.statements.push(block);
        }
    }

    /// Reads the first clause of a `for`, and returns whether it is a declaration.
    pub(crate) fn loop_start(&mut self) -> bool {
        let loc = self.token.loc;
        if !self.starts_declaration() && !self.at_standard_attributes() {
            if let Some(expr) = self.loop_clause(Kind::Semicolon, 2, Self::discard) {
                self.emit(loc, StmtKind::Evaluate(expr));
            }
            return false;
        }
        if self.standard < Standard::C99 {
            error!(self, loc, "declarations in a 'for' loop are allowed only since C99");
        }
        self.block_declaration(Attributes::default(), Site::Loop);
        self.cursor.owe_semicolons(2);
        true
    }

    #[inline]
    pub(crate) fn loop_clause(
        &mut self,
        end: Kind,
        semicolons: u32,
        finish: fn(&mut Self, Operand) -> ExprId,
    ) -> Option<ExprId> {
        let expr = (!self.at(end)).then(|| {
            let operand = self.expression();
            finish(self, operand)
        });
        self.expect(end);
        self.cursor.owe_semicolons(semicolons);
        expr
    }

    /// C17 6.8.6.4.
    #[inline(never)]
    fn return_statement(&mut self) {
        let (loc, result) = (self.take().loc, self.function.result);
        let mut value = None;
        if self.at(Kind::Semicolon) {
            if !self.is_void(result) && self.standard >= Standard::C99 {
                warning!(self, ReturnMismatch, loc, "'return' with no value, in a function returning {}", result);
            }
        } else {
            let operand = self.expression();
            if !self.is_void(result) {
                value = Some(self.assignable(operand, result, Purpose::Return));
            } else {
                if self.is_void(operand.ty) {
                    self.extension(loc, "'return' with an expression, in a function returning 'void'");
                } else {
                    warning!(
                        self,
                        ReturnMismatch,
                        at(operand.loc).since(operand.loc),
                        "'return' with a value, in a function returning 'void'"
                    );
                }
                let expr = self.value(operand).expr;
                self.emit(loc, StmtKind::Evaluate(expr));
            }
        }
        self.check_return(loc, value);
        self.emit(loc, StmtKind::Return(value));
        self.expect(Kind::Semicolon);
    }
}
