//! What the parser knows of an expression besides its node, and the ways to make nodes.

use crate::constant::{Evaluator, Value, fold};
use crate::prelude::*;

/// Rust passes a value of this size through memory, and C in two registers. So the busiest functions that
/// take or give one are `extern`, which saves about a tenth of the parser's time.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Operand {
    pub expr: ExprId,
    /// The type that C gives it. The node's type has the same representation.
    pub ty: Type,
    /// Its first token.
    pub loc: Loc,
    pub traits: Traits,
    pub form: Form,
}

const _: () = assert!(size_of::<Operand>() == 16);

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        const LVALUE = 1 << 0;
        const BIT_FIELD = 1 << 1;
        /// It is, or is part of, an object declared `register`.
        const REGISTER = 1 << 2;
        /// It is, or is a member of, an object declared `constexpr`.
        const CONSTEXPR = 1 << 3;
        const PARENTHESIZED = 1 << 4;
        /// If it is a constant, it is not an integer constant expression (C17 6.6p6).
        const FOLDED = 1 << 5;
        /// If it is a constant, computing it overflowed.
        const OVERFLOWED = 1 << 6;
        /// If it is a constant, it is not a constant expression of any kind.
        const NOT_CONSTANT = 1 << 7;
        /// Zero, cast to `void *`.
        const NULL_POINTER = 1 << 8;
        /// What an operator's result takes from its operands.
        const INHERITED = Self::FOLDED.bits() | Self::OVERFLOWED.bits() | Self::NOT_CONSTANT.bits();
    }
}

/// The outermost construct, as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Other,
    Name,
    /// The name of a parameter that was declared as an array.
    ArrayParameter,
    Enumerator,
    Literal,
    String,
    CompoundLiteral,
    Call,
    Cast,
    /// `sizeof`. [`super::State::measured`] has the operand of the last one.
    SizeOf,
    Not,
    Binary(Kind),
}

impl Operand {
    #[inline(always)]
    pub fn new(expr: ExprId, ty: Type, loc: Loc) -> Self {
        Self { expr, ty, loc, traits: Traits::empty(), form: Form::Other }
    }

    #[inline(always)]
    pub fn has(self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    #[inline(always)]
    pub fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits | traits, ..self }
    }

    #[inline(always)]
    pub fn in_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Takes on whatever keeps `other` from being a strict constant expression.
    #[inline(always)]
    pub fn inheriting(self, other: Operand) -> Self {
        self.with(other.traits & Traits::INHERITED)
    }

    /// Its form, unless parentheses hide it.
    #[inline]
    pub fn bare_form(self) -> Form {
        if self.has(Traits::PARENTHESIZED) { Form::Other } else { self.form }
    }
}

/// A value that has been computed once so that it can be used several times.
#[derive(Clone, Copy)]
pub struct Saved {
    /// What must run before the first use.
    pub setup: Option<ExprId>,
    pub value: Operand,
}

impl Parser {
    #[inline(always)]
    pub(crate) fn node(&mut self, ty: Type, kind: ExprKind, loc: Loc) -> Operand {
        Operand::new(self.body.expr(ty, kind), ty, loc)
    }

    #[inline]
    pub(crate) fn constant(&mut self, ty: Type, value: i128, loc: Loc) -> Operand {
        Operand::new(self.body.constant(ty, value), ty, loc)
    }

    pub(crate) fn intrinsic(&mut self, ty: Type, intrinsic: Intrinsic, arguments: &[ExprId], loc: Loc) -> Operand {
        let list = self.body.expr_list(arguments);
        self.node(ty, ExprKind::Intrinsic(intrinsic, list), loc)
    }

    pub(crate) fn nothing(&mut self, loc: Loc) -> Operand {
        let zero = self.body.constant(INT, 0);
        self.node(Type::VOID, ExprKind::Convert(zero), loc)
    }

    #[inline(always)]
    pub(crate) fn known(&self, operand: Operand) -> Option<i128> {
        self.body.constant_value(operand.expr)
    }

    #[inline(always)]
    pub(crate) fn is_known(&self, expr: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Constant(_) | ExprKind::WideConstant(_))
    }

    /// Whether a constant condition holds.
    #[inline]
    pub(crate) fn known_truth(&self, operand: Operand) -> Option<bool> {
        self.known(operand).map(|value| fold::is_true(&self.unit.types, operand.ty, value))
    }

    pub(crate) fn evaluator(&self, reads_objects: bool) -> Evaluator<'_> {
        Evaluator::new(&self.unit, &self.body, reads_objects.then_some(&self.function.constant_locals))
    }

    /// Replaces an operand with its value, if that is a number, real or complex, that is known now.
    #[inline(never)]
    pub(crate) fn folded(&mut self, operand: Operand, reads_objects: bool) -> Operand {
        let expr = match self.evaluator(reads_objects).value(operand.expr) {
            Some(Value::Number(number)) => self.body.constant(operand.ty, number),
            Some(Value::Complex(parts)) => {
                let parts = parts.map(|part| self.body.constant(self.real_part(operand.ty), part));
                self.intrinsic(operand.ty, Intrinsic::Compose, &parts, operand.loc).expr
            }
            _ => return operand,
        };
        Operand { expr, ..operand }
    }

    pub(crate) fn temporary(&mut self, ty: Type, loc: Loc) -> LocalId {
        self.body.locals.push(Local { name: None, ty, loc, align_log2: 0 })
    }

    /// A place for a value that has no name.
    pub(crate) fn new_temporary(&mut self, ty: Type, loc: Loc) -> Operand {
        let local = self.temporary(ty, loc);
        self.node(ty, ExprKind::Local(local), loc)
    }

    pub(crate) fn save(&mut self, value: Operand) -> Saved {
        if self.is_known(value.expr) {
            return Saved { setup: None, value };
        }
        let place = self.new_temporary(value.ty, value.loc);
        Saved { setup: Some(self.body.expr(value.ty, ExprKind::Assign(place.expr, value.expr))), value: place }
    }

    /// Makes `effect` run before `result`.
    pub(crate) fn after(&mut self, effect: Option<ExprId>, result: Operand) -> Operand {
        let Some(effect) = effect else { return result };
        Operand { expr: self.body.expr(result.ty, ExprKind::Sequence(effect, result.expr)), ..result }
    }

    /// The object of type `ty` at an offset in a place.
    pub(crate) fn view(&mut self, mut place: ExprId, mut offset: u64, ty: Type) -> ExprId {
        while offset > u32::MAX.into() {
            place = self.body.expr(Type::U8, ExprKind::View(place, 1 << 31));
            offset -= 1 << 31;
        }
        self.body.expr(ty, ExprKind::View(place, offset as u32))
    }

    /// Whether evaluating it may change anything. A large expression is assumed to.
    pub(crate) fn has_effects(&self, expr: ExprId) -> bool {
        let mut pending: SmallVec<[ExprId; 16]> = smallvec::smallvec![expr];
        for _ in 0..256 {
            let Some(expr) = pending.pop() else { return false };
            let node = self.body[expr];
            let is_pure = match node.kind {
                ExprKind::Assign(..) | ExprKind::Update { .. } | ExprKind::Call(..) | ExprKind::Statements(_) => false,
                ExprKind::Intrinsic(intrinsic, _) => intrinsic.is_pure(),
                _ => !node.ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC),
            };
            if !is_pure {
                return true;
            }
            self.body.for_each_operand(expr, |operand| pending.push(operand));
        }
        true
    }
}
