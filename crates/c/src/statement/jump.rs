//! Labels and jumps (C17 6.8.1 and 6.8.6), with GNU C's local labels and labels as values.
//!
//! No jump may enter the scope of a variably modified name, or a statement expression. Such scopes are
//! *guards*, and form a tree. Each label and each `goto` notes its innermost guard, and at the end of
//! the function a label's must be among those of every `goto` to it.

use crate::prelude::*;

struct Guard {
    outer: u32,
    /// None for a statement expression.
    name: Option<Name>,
    loc: Loc,
}

pub struct NamedLabel {
    pub name: Name,
    pub id: LabelId,
    pub placed: Option<Loc>,
    pub first_use: Option<Loc>,
    guard: u32,
    may_be_unused: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Targets {
    next: Option<LabelId>,
    exit: Option<LabelId>,
}

#[derive(Default)]
pub struct Jumps {
    pub labels: Vec<NamedLabel>,
    by_name: HashMap<Name, usize>,
    /// The labels that `__label__` has declared in the open blocks.
    pub local: Vec<(Name, usize)>,
    guards: Vec<Guard>,
    /// The innermost guard, counting from one.
    pub(super) guard: u32,
    /// Each `goto`, with its label and its guard.
    gotos: Vec<(usize, u32, Loc)>,
    targets: Targets,
}

impl Jumps {
    #[inline(always)]
    pub fn enter_block(&self) -> (u32, u32) {
        (self.guard, self.local.len() as u32)
    }

    #[inline(always)]
    pub fn leave_block(&mut self, (guard, local): (u32, u32)) {
        self.guard = guard;
        self.local.truncate(local as usize);
    }

    pub fn local_label(&self, name: Name) -> Option<usize> {
        self.local.iter().rfind(|&&(own, _)| own == name).map(|&(_, index)| index)
    }

    /// Notes that a nested function refers to one of the labels that `__label__` has declared.
    pub fn use_local_label(&mut self, name: Token) -> Option<LabelId> {
        let index = self.local_label(name.name())?;
        self.labels[index].first_use.get_or_insert(name.loc);
        Some(self.labels[index].id)
    }

    /// A `switch` has no `next` of its own.
    pub fn enter_loop(&mut self, next: Option<LabelId>, exit: LabelId) -> Targets {
        let inner = Targets { next: next.or(self.targets.next), exit: Some(exit) };
        std::mem::replace(&mut self.targets, inner)
    }

    pub fn leave_loop(&mut self, outer: Targets) {
        self.targets = outer;
    }
}

impl Parser {
    /// From here to the end of the block, no jump may come from outside.
    pub(crate) fn guard_scope(&mut self, name: Option<Name>, loc: Loc) {
        let jumps = &mut self.function.jumps;
        jumps.guards.push(Guard { outer: jumps.guard, name, loc });
        jumps.guard = jumps.guards.len() as u32;
    }

    /// Reports a jump from within one guard to within another, if it enters any.
    pub(super) fn check_jump(&mut self, mut from: u32, to: u32, loc: Loc, what: &str) {
        let guards = &self.function.jumps.guards;
        while from > to {
            from = guards[from as usize - 1].outer;
        }
        if from != to {
            let Guard { name, loc: start, .. } = guards[to as usize - 1];
            match name {
                Some(name) => error!(
                    self,
                    at(loc).declared(start),
                    "{} into the scope of {}, which has a variably modified type",
                    what,
                    name
                ),
                None => error!(self, loc, "{} into a statement expression", what),
            }
        }
    }

    pub(crate) fn new_label(&mut self, name: Name) -> usize {
        let (id, labels) =
            (self.body.labels.push(Label { name: Some(name), symbol: None }), &mut self.function.jumps.labels);
        labels.push(NamedLabel { name, id, placed: None, first_use: None, guard: 0, may_be_unused: false });
        labels.len() - 1
    }

    fn find_label(&mut self, name: Name) -> usize {
        let jumps = &self.function.jumps;
        jumps.local_label(name).or(jumps.by_name.get(&name).copied()).unwrap_or_else(|| {
            let index = self.new_label(name);
            self.function.jumps.by_name.insert(name, index);
            index
        })
    }

    /// Reads the name of a label that is jumped to, or else of one whose address is taken.
    pub(super) fn used_label(&mut self, is_jump: bool) -> Option<(Name, LabelId)> {
        let token = self.expect_identifier()?;
        let (index, jumps) = (self.find_label(token.name()), &mut self.function.jumps);
        jumps.labels[index].first_use.get_or_insert(token.loc);
        if is_jump {
            jumps.gotos.push((index, jumps.guard, token.loc));
        }
        Some((token.name(), jumps.labels[index].id))
    }

    /// Reads the name of a label if it is an enclosing function's.
    fn outer_label(&mut self) -> Option<(usize, LabelId)> {
        let label = self.at(Kind::Identifier).then(|| self.enclosing_label(self.token))??;
        self.advance();
        Some(label)
    }

    #[inline(never)]
    pub(super) fn named_label(&mut self, mut attributes: Attributes) {
        let token = self.take();
        self.advance();
        let is_followed = self.at(Kind::Attribute);
        self.gnu_attributes(&mut attributes);
        let (index, jumps) = (self.find_label(token.name()), &mut self.function.jumps);
        let label = &mut jumps.labels[index];
        (label.guard, label.may_be_unused) = (jumps.guard, attributes.has(Marks::UNUSED));
        let id = label.id;
        match label.placed.replace(token.loc) {
            Some(earlier) => error!(
                self,
                at(token.loc).note(earlier, "the previous definition is here"),
                "duplicate label {}",
                token.name()
            ),
            None => self.emit(token.loc, StmtKind::Label(id)),
        }
        if is_followed && attributes.has(Marks::FALLTHROUGH) {
            self.fallthrough(token.loc);
        }
    }

    /// GNU C's `__label__`. Those of this block begin at `first`.
    #[inline(never)]
    pub(super) fn local_labels(&mut self, first: usize) {
        let loc = self.take().loc;
        self.extension(loc, "label declarations");
        while let Some(token) = self.expect_identifier() {
            if self.function.jumps.local[first..].iter().any(|&(name, _)| name == token.name()) {
                error!(self, token.loc, "duplicate label declaration {}", token.name());
            }
            let index = self.new_label(token.name());
            self.function.jumps.local.push((token.name(), index));
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::Semicolon);
    }

    #[inline(never)]
    pub(super) fn jump_statement(&mut self) {
        let (keyword, targets) = (self.take(), self.function.jumps.targets);
        let target = match keyword.kind {
            Kind::Goto if self.eat(Kind::Star) => return self.computed_goto(keyword.loc),
            Kind::Goto if let Some(label) = self.outer_label() => {
                self.nonlocal_goto(label, keyword.loc);
                return self.expect(Kind::Semicolon);
            }
            Kind::Goto => self.used_label(true).map(|(_, id)| id),
            Kind::Break => targets.exit,
            _ => targets.next,
        };
        match target {
            Some(label) => self.emit(keyword.loc, StmtKind::Goto(label)),
            None if keyword.kind == Kind::Break => error!(self, keyword.loc, "'break' is not within a loop or switch"),
            None => error!(self, keyword.loc, "'continue' is not within a loop"),
        }
        self.expect(Kind::Semicolon);
    }

    fn computed_goto(&mut self, loc: Loc) {
        self.extension(loc, "'goto *expression'");
        let operand = self.expression();
        let value = self.value(operand);
        if !self.is_pointer(value.ty) && !self.is_null_pointer_constant(value) {
            error!(self, loc, "a computed 'goto' needs a pointer, not {}", value.ty);
        }
        let address = self.convert(value, Type::VOID_POINTER);
        self.emit(loc, StmtKind::ComputedGoto(address));
        self.expect(Kind::Semicolon);
    }

    /// GNU C's `&&label`.
    pub(crate) fn label_address(&mut self) -> Operand {
        let loc = self.take().loc;
        self.extension(loc, "taking the address of a label");
        if self.function.name.is_none() {
            self.expect_identifier();
            return invalid!(self, loc, "a label is referenced outside of any function");
        }
        if let Some(label) = self.outer_label() {
            return self.enclosing_label_address(label, loc);
        }
        let Some((_, label)) = self.used_label(false) else { return self.error_operand(loc) };
        if self.body.labels[label].symbol.is_none() {
            self.body.labels[label].symbol = Some(self.label_symbol(loc));
        }
        self.node(Type::VOID_POINTER, ExprKind::LabelAddress(label), loc)
    }

    pub(crate) fn label_symbol(&mut self, loc: Loc) -> SymbolId {
        let mut symbol = Symbol::new(None, SymbolKind::Label, Linkage::Internal, loc);
        symbol.flags = SymbolFlags::DEFINED | SymbolFlags::DISCARDABLE;
        self.unit.add_symbol(symbol, Type::VOID)
    }

    /// Checks the labels at the end of a function, and forgets them.
    pub(crate) fn finish_labels(&mut self) {
        for index in 0..self.function.jumps.labels.len() {
            let NamedLabel { name, placed, first_use, may_be_unused, .. } = self.function.jumps.labels[index];
            self.muted = false;
            match (placed, first_use) {
                (None, Some(loc)) if !self.cursor.has_skipped => {
                    error!(self, loc, "label {} is used but not defined", name)
                }
                (Some(loc), None) if !may_be_unused => {
                    warning!(self, UnusedLabel, loc, "label {} is defined but not used", name)
                }
                _ => {}
            }
        }
        if !self.function.jumps.guards.is_empty() {
            for (label, from, loc) in std::mem::take(&mut self.function.jumps.gotos) {
                self.muted = false;
                self.check_jump(from, self.function.jumps.labels[label].guard, loc, "jump");
            }
        }
        self.cursor.has_skipped = false;
        let jumps = &mut self.function.jumps;
        if !jumps.labels.is_empty() {
            jumps.labels.clear();
            jumps.gotos.clear();
            jumps.by_name = HashMap::default();
        }
        jumps.guards.clear();
        jumps.guard = 0;
    }
}
