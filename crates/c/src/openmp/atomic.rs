//! `#pragma omp atomic`.
//!
//! The statement is read as ordinary C, and its tree is then taken apart. The address of the object and every
//! other operand are computed first. What is left is one atomic instruction, a loop around compare-and-exchange,
//! or, for a bit-field or a wide type, plain code under libgomp's lock.

use crate::prelude::*;

const RELAXED: i128 = 0;
pub(super) const SEQUENTIAL: i128 = 5;

/// An operand that is nested deeper is not taken for the object.
const DEEPEST_OPERAND: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Read,
    Write,
    Update,
    Capture,
}

/// The parts of the statement.
struct Parts {
    place: ExprId,
    /// The `Assign` or `Update` of the place.
    change: Option<ExprId>,
    /// The assignment that keeps a value, the node in it that stands for that, and whether it is the old one.
    capture: Option<(ExprId, ExprId, bool)>,
}

impl Parser {
    pub(super) fn atomic_directive(&mut self, end: Loc) {
        let (mut action, mut order) = (None, RELAXED);
        self.advance();
        while self.token.kind.is_word() {
            let word = self.word();
            let named = [
                ("read", Action::Read),
                ("write", Action::Write),
                ("update", Action::Update),
                ("capture", Action::Capture),
            ];
            match (named.into_iter().find(|&(name, _)| name == word), word.as_str()) {
                (Some(_), _) if action.is_some() => error!(self, self.token.loc, "too many kinds of 'atomic'"),
                (Some((_, named)), _) => action = Some(named),
                (None, "seq_cst" | "acq_rel" | "acquire" | "release") => order = SEQUENTIAL,
                (None, "relaxed" | "hint") => {}
                (None, _) => {
                    self.refuse_directive(end, &format!("'{word}' is not supported in '#pragma omp atomic'"));
                    break;
                }
            }
            self.advance();
            if word == "hint" {
                self.in_parentheses(|parser| parser.integer_constant("the hint"));
            }
            self.eat(Kind::Comma);
        }
        self.close_directive(end);

        let (loc, action) = (self.token.loc, action.unwrap_or(Action::Update));
        let read = |parser: &mut Self| {
            let operand = parser.expression();
            parser.expect(Kind::Semicolon);
            operand.expr
        };
        let parts = if action == Action::Capture && self.at(Kind::LeftBrace) {
            self.open_brace();
            let (first, second) = (read(self), read(self));
            self.close_brace();
            self.capturing_pair(first, second, true).or_else(|| self.capturing_pair(second, first, false))
        } else {
            let statement = read(self);
            self.atomic_parts(action, statement)
        };
        let Some(parts) = parts else {
            return error!(self, loc, "this statement does not have a form that '#pragma omp atomic' takes");
        };
        let ty = self.body[parts.place].ty;
        if !(self.is_real(ty) || self.is_pointer(ty)) || ty.has(Qualifiers::ATOMIC) {
            return error!(self, loc, "'#pragma omp atomic' does not take an object of type {}", ty);
        }
        let start = self.function.statements.len();
        self.emit_atomic(parts, order, loc);
        let block = self.block_from(start, loc);
        self.function.statements.push(block);
    }

    fn changed_place(&self, change: ExprId) -> Option<ExprId> {
        let (ExprKind::Assign(place, _) | ExprKind::Update { place, .. }) = self.body[change].kind else { return None };
        Some(place)
    }

    /// The value that an assignment stores, without its conversions.
    fn assigned(&self, assignment: ExprId) -> Option<ExprId> {
        let ExprKind::Assign(_, value) = self.body[self.without_conversions(assignment)].kind else { return None };
        Some(self.without_conversions(value))
    }

    /// The place that an expression computes from its own old value.
    fn updated_place(&self, change: ExprId) -> Option<ExprId> {
        let place = self.changed_place(change)?;
        self.assigned(change).is_none_or(|value| self.has_operand(value, place, 0)).then_some(place)
    }

    fn atomic_parts(&self, action: Action, statement: ExprId) -> Option<Parts> {
        use ExprKind::*;
        let change = self.without_conversions(statement);
        match action {
            Action::Read => {
                let place = self.assigned(statement)?;
                let is_place = matches!(
                    self.body[place].kind,
                    Local(_) | Global(_) | Deref(_) | Member(..) | Index(..) | View(..)
                );
                is_place.then_some(Parts { place, change: None, capture: Some((statement, place, true)) })
            }
            Action::Write => {
                let place = self.assigned(change).and(self.changed_place(change))?;
                Some(Parts { place, change: Some(change), capture: None })
            }
            Action::Update => Some(Parts { place: self.updated_place(change)?, change: Some(change), capture: None }),
            Action::Capture => {
                let change = self.assigned(statement)?;
                let is_old = matches!(self.body[change].kind, Update { gives_old: true, .. });
                Some(Parts {
                    place: self.updated_place(change)?,
                    change: Some(change),
                    capture: Some((statement, change, is_old)),
                })
            }
        }
    }

    fn capturing_pair(&self, capture: ExprId, change: ExprId, is_old: bool) -> Option<Parts> {
        let (kept, change) = (self.assigned(capture)?, self.without_conversions(change));
        let place = if is_old { self.changed_place(change) } else { self.updated_place(change) }?;
        self.is_same(kept, place, 0).then_some(Parts {
            place,
            change: Some(change),
            capture: Some((capture, kept, is_old)),
        })
    }

    fn operands_of(&self, expr: ExprId) -> SmallVec<[ExprId; 2]> {
        let mut operands = SmallVec::new();
        self.body.for_each_operand(expr, |operand| operands.push(operand));
        operands
    }

    /// Whether two expressions are written alike.
    fn is_same(&self, one: ExprId, other: ExprId, depth: u32) -> bool {
        use ExprKind::*;
        let (left, right) = (self.operands_of(one), self.operands_of(other));
        let is_alike = match (self.body[one].kind, self.body[other].kind) {
            (Member(_, one), Member(_, other)) => one == other,
            (View(_, one), View(_, other)) => one == other,
            (Unary(one, _), Unary(other, _)) => one == other,
            (Compare(one, ..), Compare(other, ..)) => one == other,
            (Binary(one, ..), Binary(other, ..)) | (Offset(one, ..), Offset(other, ..)) => one == other,
            (one, other) if left.is_empty() => one == other,
            (one, other) => std::mem::discriminant(&one) == std::mem::discriminant(&other),
        };
        is_alike
            && depth < DEEPEST_OPERAND
            && left.len() == right.len()
            && left.into_iter().zip(right).all(|(one, other)| self.is_same(one, other, depth + 1))
    }

    /// Whether a value is computed from a place by arithmetic alone.
    fn has_operand(&self, value: ExprId, place: ExprId, depth: u32) -> bool {
        let is_arithmetic =
            matches!(self.body[value].kind, ExprKind::Binary(..) | ExprKind::Offset(..) | ExprKind::Convert(_));
        self.is_same(value, place, 0)
            || is_arithmetic
                && depth < DEEPEST_OPERAND
                && self.operands_of(value).into_iter().any(|operand| self.has_operand(operand, place, depth + 1))
    }

    /// Makes a node read a local in its place.
    fn replace_with(&mut self, node: ExprId, local: Operand) {
        self.body.exprs[node] = Expr { ty: self.body[node].ty.unqualified(), kind: ExprKind::Convert(local.expr) };
    }

    /// Emits the computing of a value, and leaves in its node only the reading of the result.
    fn compute_early(&mut self, node: ExprId, loc: Loc) {
        if !self.is_known(node) {
            let (ty, moved) = (self.body[node].ty.unqualified(), self.body.exprs.push(self.body[node]));
            let early = self.new_temporary(ty, loc);
            self.emit_store(early.expr, moved, loc);
            self.replace_with(node, early);
        }
    }

    /// Makes a value read `old` wherever it read the place, and computes its other operands early.
    fn isolate(&mut self, value: ExprId, place: ExprId, old: Operand) {
        if self.is_same(value, place, 0) {
            self.replace_with(value, old);
        } else if self.has_operand(value, place, 0) {
            self.operands_of(value).into_iter().for_each(|operand| self.isolate(operand, place, old));
        } else {
            self.compute_early(value, old.loc);
        }
    }

    fn emit_store(&mut self, place: ExprId, value: ExprId, loc: Loc) {
        let assignment = self.body.expr(self.body[place].ty.unqualified(), ExprKind::Assign(place, value));
        self.emit(loc, StmtKind::Evaluate(assignment));
    }

    fn emit_lock_call(&mut self, name: &str, loc: Loc) {
        let (name, ty) =
            (self.pp.names.intern(name.as_bytes()), self.unit.types.function(Type::VOID, &[], false, true));
        let symbol = self.linked_symbol(name).unwrap_or_else(|| {
            let symbol =
                self.unit.add_symbol(Symbol::new(Some(name), SymbolKind::Function, Linkage::External, loc), ty);
            *self.entities.hidden.entry(name).or_insert(symbol)
        });
        let (callee, arguments) = (self.body.expr(ty, ExprKind::Global(symbol)), self.body.expr_list(&[]));
        let call = self.body.expr(Type::VOID, ExprKind::Call(callee, arguments));
        self.emit(loc, StmtKind::Evaluate(call));
    }

    fn emit_atomic(&mut self, Parts { place, change, capture }: Parts, order: i128, loc: Loc) {
        let (ty, order) = (self.body[place].ty.unqualified(), self.body.constant(INT, order));
        let [old, new] = [(); 2].map(|()| self.new_temporary(ty, loc));
        // The node itself may be replaced by what is captured.
        let place = self.body.exprs.push(self.body[place]);
        let change = change.map(|change| self.body[change].kind);
        let mut is_plain_store = false;
        // What sets `new`, given `old`.
        let renew = change.map(|change| match change {
            ExprKind::Update { op, value, .. } => {
                self.compute_early(value, loc);
                let copy = self.body.expr(ty, ExprKind::Assign(new.expr, old.expr));
                let update = self.body.expr(ty, ExprKind::Update { op, gives_old: false, place: new.expr, value });
                self.body.expr(ty, ExprKind::Sequence(copy, update))
            }
            ExprKind::Assign(_, value) => {
                is_plain_store = !self.has_operand(value, place, 0);
                self.isolate(value, place, old);
                self.body.expr(ty, ExprKind::Assign(new.expr, value))
            }
            _ => unreachable!("a change is one of those"),
        });
        let bit_field = match self.body[place].kind {
            ExprKind::Member(record, field) if self.unit.types.fields[field].bit_width.is_some() => {
                Some((record, field))
            }
            _ => None,
        };
        let object = bit_field.map_or(place, |(record, _)| record);
        let address = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(object));
        self.compute_early(address, loc);

        if bit_field.is_some() || self.unit.types.size(ty) > 8 {
            let whole = self.body.expr(self.body[object].ty, ExprKind::Deref(address));
            let found = bit_field
                .map_or(whole, |(_, field)| self.body.expr(self.body[place].ty, ExprKind::Member(whole, field)));
            self.emit_lock_call("GOMP_atomic_start", loc);
            self.emit_store(old.expr, found, loc);
            if let Some(renew) = renew {
                let stored = self.body.expr(ty, ExprKind::Assign(found, renew));
                self.emit_store(new.expr, stored, loc);
            }
            self.emit_lock_call("GOMP_atomic_end", loc);
        } else if let Some(renew) = renew.filter(|_| is_plain_store) {
            let (result, intrinsic) = match capture {
                Some(_) => (ty, Intrinsic::AtomicFetch(AtomicOp::Exchange)),
                None => (Type::VOID, Intrinsic::AtomicStore),
            };
            let store = self.intrinsic(result, intrinsic, &[address, renew, order], loc).expr;
            if capture.is_some() {
                self.emit_store(old.expr, store, loc)
            } else {
                self.emit(loc, StmtKind::Evaluate(store))
            }
        } else if let (Some((op, amount)), Some(renew)) =
            (change.and_then(|change| self.whole_addition(change, ty)), renew)
        {
            let amount = self.body.expr(ty, ExprKind::Convert(amount));
            let found = self.intrinsic(ty, Intrinsic::AtomicFetch(op), &[address, amount, order], loc);
            self.emit_store(old.expr, found.expr, loc);
            self.emit(loc, StmtKind::Evaluate(renew));
        } else {
            let found = self.intrinsic(ty, Intrinsic::AtomicLoad, &[address, order], loc);
            self.emit_store(old.expr, found.expr, loc);
            if let Some(renew) = renew {
                let expected = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(old.expr));
                let swapped = self.intrinsic(
                    Type::BOOL,
                    Intrinsic::AtomicCompareExchange,
                    &[address, expected, renew, order],
                    loc,
                );
                let condition = Some(self.body.expr(INT, ExprKind::Not(swapped.expr)));
                let [next, exit] = [(); 2].map(|()| self.body.labels.push(Label::default()));
                self.emit(loc, StmtKind::Loop { test_first: true, condition, body: None, step: None, next, exit });
            }
        }
        if let Some((assignment, node, is_old)) = capture {
            self.replace_with(node, if is_old { old } else { new });
            self.emit(loc, StmtKind::Evaluate(assignment));
        }
    }

    /// The operation and the amount, if a change adds an integer to one that fills its bytes.
    fn whole_addition(&self, change: ExprKind, ty: Type) -> Option<(AtomicOp, ExprId)> {
        let ExprKind::Update { op: op @ (BinaryOp::Add | BinaryOp::Subtract), value, .. } = change else { return None };
        let is_whole = matches!(self.kind(ty), TypeKind::Int { bits: 8 | 16 | 32 | 64, .. })
            && self.is_integer(self.body[value].ty);
        is_whole.then_some((if op == BinaryOp::Add { AtomicOp::Add } else { AtomicOp::Subtract }, value))
    }
}
