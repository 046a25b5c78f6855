//! The clauses that list variables, and `threadprivate`.

use super::clause::Clauses;
use crate::prelude::*;

/// How a reduction combines two values.
#[derive(Clone, Copy)]
enum Operator {
    Arithmetic(BinaryOp),
    All,
    Any,
    /// Keeps the one that compares so with the other.
    Extreme(Comparison),
}

/// A variable as a clause names it.
#[derive(Clone, Copy)]
pub(super) struct Listed {
    variable: Variable,
    name: Name,
    place: Operand,
}

impl Parser {
    pub(super) fn listed_variable(&mut self) -> Option<Listed> {
        let token = self.expect_identifier()?;
        let (name, loc) = (token.name(), token.loc);
        let Some(id) = self.scopes.find(name) else {
            let hint = self.suggest_name(name, |meaning| matches!(meaning, Meaning::Local(_) | Meaning::Global(_)));
            error!(self, loc, "{} undeclared{}", name, &hint);
            return None;
        };
        self.scopes[id].flags |= BindingFlags::USED;
        let Binding { ty, meaning, flags, .. } = self.scopes[id];
        let (variable, place) = match meaning {
            Meaning::Local(local) if id.index() >= self.function.first_own_binding => {
                (Variable::Local(local), self.node(ty, ExprKind::Local(local), loc).with(Traits::LVALUE))
            }
            Meaning::Global(symbol) if !self.is_function(ty) && !flags.contains(BindingFlags::GLOBAL_REGISTER) => {
                (Variable::Global(symbol), self.global(symbol, ty, loc))
            }
            Meaning::Local(_) => {
                error!(self, loc, "a directive cannot name {}, which belongs to an enclosing function", name);
                return None;
            }
            _ => {
                error!(self, loc, "{} is not a variable", name);
                return None;
            }
        };
        (ty != ERROR).then_some(Listed { variable, name, place })
    }

    pub(super) fn is_thread_local(&self, variable: Variable) -> bool {
        matches!(variable, Variable::Global(symbol) if self.unit.symbols[symbol].has(SymbolFlags::THREAD_LOCAL))
    }

    pub(super) fn thread_private(&mut self) {
        self.advance();
        self.in_parentheses(|parser| parser.each_item(Self::make_thread_private));
    }

    fn make_thread_private(&mut self) {
        let binding = self.at(Kind::Identifier).then(|| self.scopes.find(self.token.name())).flatten();
        let Some(Binding { name, ty, meaning: Meaning::Global(symbol), .. }) = binding.map(|id| self.scopes[id]) else {
            if let Some(Listed { name, place, .. }) = self.listed_variable() {
                error!(self, place.loc, "the automatic variable {} cannot be 'threadprivate'", name);
            }
            return;
        };
        let loc = self.take().loc;
        if self.is_function(ty) {
            error!(self, loc, "{} is not a variable", name);
        } else if !self.is_complete(ty) {
            error!(self, loc, "'threadprivate' variable {} has the incomplete type {}", name, ty);
        } else if self.is_thread_local(Variable::Global(symbol)) {
        } else if self.facts(symbol).contains(Facts::REFERENCED) {
            error!(self, loc, "{} is declared 'threadprivate' after its first use", name);
        } else {
            let flags = &mut self.unit.symbols[symbol].flags;
            *flags = (*flags | SymbolFlags::THREAD_LOCAL) - SymbolFlags::COMMON;
            *self.facts_mut(symbol) |= Facts::THREAD_PRIVATE;
        }
    }

    /// Reads what is between the parentheses of a clause that has a list.
    pub(super) fn list_clause(&mut self, word: &str, clauses: &mut Clauses) {
        let sharing = match word {
            "reduction" => return self.reduction_clause(clauses),
            "depend" => return self.depend_clause(clauses),
            "shared" => Sharing::Shared,
            "copyin" => Sharing::CopyIn,
            "copyprivate" => Sharing::CopyPrivate,
            _ => Sharing::Private { first: word == "firstprivate", last: word == "lastprivate" },
        };
        if !matches!(word, "linear" | "aligned") && self.token.kind.is_word() && self.peek().kind == Kind::Colon {
            let modifier = self.take();
            error!(self, modifier.loc, "the modifier {} is not supported in '{}'", modifier.name(), word);
            self.advance();
        }
        let mut items = Vec::new();
        self.each_item(|parser| items.extend(parser.listed_variable()));
        let has_value = matches!(word, "linear" | "aligned") && self.eat(Kind::Colon);
        let step = match word {
            "linear" if has_value => Some(self.integer_clause(word, Type::I64, i128::MIN)),
            "linear" => Some(self.body.constant(Type::I64, 1)),
            _ => None,
        };
        if has_value && step.is_none() {
            self.positive_constant(word, i128::MAX);
        }
        for item in items {
            let ty = item.place.ty;
            match (word, step) {
                ("aligned", _) if self.is_pointer(ty) || self.is_array(ty) => {}
                (_, Some(step)) if self.is_pointer(ty) || self.is_integer(ty) => {
                    self.add_listed(clauses, word, item, Sharing::Linear(step))
                }
                ("aligned" | "linear", _) => {
                    error!(self, item.place.loc, "{} has the type {}, which '{}' does not take", item.name, ty, word)
                }
                _ => self.add_listed(clauses, word, item, sharing),
            }
        }
    }

    fn add_listed(&mut self, clauses: &mut Clauses, clause: &str, item: Listed, sharing: Sharing) {
        let (Listed { variable, name, place: Operand { ty, loc, .. } }, is_thread_local) =
            (item, self.is_thread_local(item.variable));
        let is_written = match sharing {
            Sharing::Shared | Sharing::CopyIn | Sharing::Private { first: true, .. } => false,
            Sharing::Reduction(_) => !self.is_pointer(ty),
            _ => true,
        };
        let earlier = clauses.data.iter_mut().find(|(listed, _)| *listed == variable).map(|(_, sharing)| sharing);
        match (sharing, earlier) {
            (Sharing::Private { first, last }, Some(Sharing::Private { first: was_first, last: was_last }))
                if first != last && (*was_first, *was_last) == (last, first) =>
            {
                (*was_first, *was_last) = (true, true)
            }
            (_, Some(_)) => error!(self, loc, "{} appears more than once in the data clauses", name),
            (_, None) => clauses.data.push((variable, sharing)),
        }
        match sharing {
            Sharing::CopyIn if !is_thread_local => error!(self, loc, "{} must be 'threadprivate' for 'copyin'", name),
            Sharing::CopyIn | Sharing::CopyPrivate => {}
            _ if is_thread_local => error!(self, loc, "{} is 'threadprivate', so it cannot be in '{}'", name, clause),
            _ => {}
        }
        if is_written && self.deep_qualifiers(ty).contains(Qualifiers::CONST) {
            error!(self, loc, "{} is 'const', so it cannot be in '{}'", name, clause);
        } else if !self.is_complete(ty) && !matches!(sharing, Sharing::Shared) {
            error!(self, loc, "{} in '{}' has the incomplete type {}", name, clause, ty);
        }
    }

    /// Reads `[first]` or `[first:count]` of an array or a pointer, and gives those two as sizes. Without a count
    /// a section goes on to the end of its array.
    fn section(&mut self, whole: Operand) -> [Operand; 2] {
        let loc = self.take().loc;
        let size =
            |parser: &mut Self, least| Operand::new(parser.integer_clause("an array section", SIZE, least), SIZE, loc);
        let least = if self.is_array(whole.ty) { 0 } else { i128::MIN };
        let first = if self.at(Kind::Colon) { self.constant(SIZE, 0, loc) } else { size(self, least) };
        let count = match (self.eat(Kind::Colon), self.at(Kind::RightBracket), self.kind(whole.ty)) {
            (false, ..) => self.constant(SIZE, 1, loc),
            (true, false, _) => size(self, 0),
            (true, true, TypeKind::Array(element)) if self.is_complete(whole.ty) && !self.has_effects(first.expr) => {
                let (all, each) = (self.size_of(whole.ty, loc), self.size_of(element, loc));
                let length = self.compute(BinaryOp::Divide, SIZE, all, each);
                self.compute(BinaryOp::Subtract, SIZE, length, first)
            }
            _ => invalid!(self, loc, "this array section needs a length"),
        };
        self.expect(Kind::RightBracket);
        [first, count]
    }

    /// A dependence is on the address of the first element.
    fn depend_clause(&mut self, clauses: &mut Clauses) {
        let writes = self.one_of(&[("in", false), ("out", true), ("inout", true)]);
        self.expect(Kind::Colon);
        self.each_item(|parser| {
            let place = parser.depended_place();
            let address = parser.address_of(place.loc, place);
            clauses.task.dependences.push((parser.convert(address, Type::VOID_POINTER), writes));
        });
    }

    fn depended_place(&mut self) -> Operand {
        let loc = self.token.loc;
        if !self.at(Kind::Identifier) {
            return self.assignment_expression();
        }
        let mut place = self.listed_variable().map_or_else(|| self.error_operand(loc), |item| item.place);
        loop {
            if self.at(Kind::LeftBracket) {
                let [first, _] = self.section(place);
                place = self.subscript(loc, place, first);
                continue;
            } else if self.eat(Kind::Arrow) {
                place = self.indirection(loc, place);
            } else if !self.eat(Kind::Dot) {
                return place;
            }
            let Some(name) = self.expect_identifier() else { return place };
            place = self.member(place, name);
        }
    }

    fn reduction_clause(&mut self, clauses: &mut Clauses) {
        let spelled = String::from_utf8_lossy(&self.pp.spelling(self.token)).into_owned();
        let operator = match spelled.as_str() {
            // The copies of a difference are added up too.
            "+" | "-" => Operator::Arithmetic(BinaryOp::Add),
            "*" => Operator::Arithmetic(BinaryOp::Multiply),
            "&" => Operator::Arithmetic(BinaryOp::And),
            "|" => Operator::Arithmetic(BinaryOp::Or),
            "^" => Operator::Arithmetic(BinaryOp::Xor),
            "&&" => Operator::All,
            "||" => Operator::Any,
            "min" => Operator::Extreme(Comparison::Less),
            "max" => Operator::Extreme(Comparison::Greater),
            _ => return self.expected("one of '+', '-', '*', '&', '|', '^', '&&', '||', 'min', 'max'"),
        };
        self.advance();
        self.expect(Kind::Colon);
        self.each_item(|parser| {
            let Some(item) = parser.listed_variable() else { return };
            let (section, element) = parser.reduced_part(item.place);
            let is_valid = match operator {
                Operator::Arithmetic(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => parser.is_integer(element),
                Operator::Extreme(_) => parser.is_real(element),
                _ => parser.is_arithmetic(element),
            };
            if is_valid && !element.has(Qualifiers::ATOMIC | Qualifiers::CONST) {
                let reduction = parser.reduction(operator, element.unqualified(), section, item.place.loc);
                parser.add_listed(clauses, "reduction", item, Sharing::Reduction(reduction));
            } else {
                error!(
                    parser,
                    item.place.loc, "there is no reduction '{}' for {}, of type {}", &spelled, item.name, element
                );
            }
        });
    }

    /// Reads the sections after a variable, and gives the outermost and the type of the elements. The others only
    /// narrow it, and the elements that they leave out are merged with the identity.
    fn reduced_part(&mut self, mut place: Operand) -> (Option<[ExprId; 2]>, Type) {
        let mut outermost = None;
        while self.at(Kind::LeftBracket) {
            if outermost.is_some() && !self.is_array(place.ty) {
                error!(self, self.token.loc, "this array section is not contiguous");
            }
            let section = self.section(place);
            outermost.get_or_insert(section.map(|operand| operand.expr));
            place = self.subscript(place.loc, place, section[0]);
        }
        (outermost, self.innermost_element(place.ty))
    }

    fn reduction(&mut self, operator: Operator, ty: Type, section: Option<[ExprId; 2]>, loc: Loc) -> Reduction {
        let operands = [(); 2].map(|()| self.temporary(ty, loc));
        let [left, right] = operands.map(|local| self.node(ty, ExprKind::Local(local), loc));
        let common = self.common_type(ty, ty);
        let (identity, combined) = match operator {
            Operator::Arithmetic(op) => {
                let identity = if op == BinaryOp::And { -1 } else { (op == BinaryOp::Multiply).into() };
                (self.constant(INT, identity, loc), self.compute(op, common, left, right))
            }
            Operator::All => {
                (self.constant(INT, 1, loc), self.node(INT, ExprKind::AndThen(left.expr, right.expr), loc))
            }
            Operator::Any => (self.constant(INT, 0, loc), self.node(INT, ExprKind::OrElse(left.expr, right.expr), loc)),
            Operator::Extreme(comparison) => {
                let is_better = self.compare(comparison, common, right, left);
                let arms = self.body.expr_list(&[right.expr, left.expr]);
                let worst = self.extreme_value(ty, comparison == Comparison::Less);
                (self.constant(ty, worst, loc), self.node(ty, ExprKind::Conditional(is_better.expr, arms), loc))
            }
        };
        Reduction { identity: self.convert(identity, ty), operands, combined: self.convert(combined, ty), section }
    }

    /// The greatest value of a real type, or the least.
    fn extreme_value(&self, ty: Type, is_greatest: bool) -> i128 {
        match (self.kind(ty), self.unit.types.int_type(ty)) {
            (TypeKind::Float(format), _) if is_greatest => format.infinity() as i128,
            (TypeKind::Float(format), _) => (format.infinity() | format.sign_bit()) as i128,
            (TypeKind::Int { .. }, Some(int)) if is_greatest => int.max(),
            (TypeKind::Int { .. }, Some(int)) => int.min(),
            _ => is_greatest.into(),
        }
    }
}
