//! Conversions and comparisons that change or ignore a value. They rest on a cheap estimate of the
//! range that an integer expression can have.

use std::ops::RangeInclusive;

use crate::expression::conversion::Purpose;
use crate::prelude::*;

/// How far into an expression a range is looked for.
const DEPTH: u32 = 6;

type Range = RangeInclusive<i128>;

fn includes(outer: &Range, inner: &Range) -> bool {
    outer.start() <= inner.start() && inner.end() <= outer.end()
}

fn range_of_width(bits: u32, signed: bool) -> Range {
    let ty = brisk_base::int::IntType { bits: bits.clamp(1, 126), signed };
    ty.min()..=ty.max()
}

fn range_of_either_sign(bits: u32) -> Range {
    *range_of_width(bits, true).start()..=*range_of_width(bits, false).end()
}

impl Parser {
    fn type_range(&self, ty: Type) -> Range {
        match self.kind(ty) {
            TypeKind::Bool => 0..=1,
            TypeKind::Int { bits, signed } => range_of_width(bits.into(), signed),
            _ => range_of_width(126, true),
        }
    }

    fn range(&self, expr: ExprId, depth: u32) -> Range {
        use ExprKind::*;
        let (node, inner) = (self.body[expr], |operand| self.range(operand, depth - 1));
        let whole = self.type_range(node.ty);
        let range = match node.kind {
            Constant(value) if self.is_integer(node.ty) => { value.0 }.into()..={ value.0 }.into(),
            Compare(..) | Not(_) | AndThen(..) | OrElse(..) => 0..=1,
            Member(_, field) => {
                let field = &self.unit.types.fields[field];
                field
                    .bit_width
                    .map_or(whole.clone(), |bits| range_of_width(bits.into(), self.unit.types.is_signed(field.ty)))
            }
            Intrinsic(
                self::Intrinsic::LeadingZeros | self::Intrinsic::TrailingZeros | self::Intrinsic::PopCount,
                _,
            ) => 0..=128,
            Intrinsic(self::Intrinsic::Abs, _) => 0..=*whole.end(),
            _ if depth == 0 => return whole,
            Convert(operand) | Sequence(_, operand) | Assign(_, operand) => inner(operand),
            Conditional(_, arms) => {
                let (one, other) = (inner(self.body[arms][0]), inner(self.body[arms][1]));
                *one.start().min(other.start())..=*one.end().max(other.end())
            }
            Binary(op, left, right) => {
                let ((low, high), (least, most)) = (inner(left).into_inner(), inner(right).into_inner());
                let capped = |high: Option<i128>| 0..=high.map_or(*whole.end(), |high| high.min(*whole.end()));
                match (op, low >= 0, least >= 0) {
                    (BinaryOp::And, true, true) => 0..=high.min(most),
                    (BinaryOp::And, true, _) => 0..=high,
                    (BinaryOp::And, _, true) => 0..=most,
                    (BinaryOp::Or | BinaryOp::Xor, true, true) => {
                        0..=((high.max(most) as u128 + 1).next_power_of_two() - 1) as i128
                    }
                    (BinaryOp::Add, true, true) => capped(high.checked_add(most)),
                    (BinaryOp::Multiply, true, true) => capped(high.checked_mul(most)),
                    (BinaryOp::ShiftLeft, true, _) => capped(None),
                    (BinaryOp::ShiftRight, ..) => low >> least.clamp(0, 127)..=high >> least.clamp(0, 127),
                    (BinaryOp::Divide, _, true) => low.min(0) / least.max(1)..=high.max(0) / least.max(1),
                    (BinaryOp::Remainder, true, _) => 0..=high.min(most.max(-least).max(1) - 1),
                    _ => return whole,
                }
            }
            _ => return whole,
        };
        if includes(&whole, &range) { range } else { whole }
    }

    /// gcc knows the values of `const` variables and sees into statement expressions, and this does not.
    fn may_be_negative(&self, expr: ExprId, depth: u32) -> bool {
        use ExprKind::*;
        let node = self.body[expr];
        *self.range(expr, depth).start() < 0
            && match node.kind {
                Local(_) | Global(_) => !node.ty.has(Qualifiers::CONST),
                Statements(_) | Intrinsic(..) => false,
                Convert(inner) => {
                    depth > 0
                        && (self.may_be_negative(inner, depth - 1) || !self.unit.types.is_signed(self.body[inner].ty))
                }
                Binary(BinaryOp::Subtract, ..) => true,
                Binary(_, left, right) => {
                    depth > 0 && [left, right].iter().any(|&it| self.may_be_negative(it, depth - 1))
                }
                Conditional(_, arms) => {
                    depth > 0 && self.body[arms].iter().any(|&it| self.may_be_negative(it, depth - 1))
                }
                _ => true,
            }
    }

    /// Whether the value fits, or is arithmetic on values that do, as in `byte = byte + 1`.
    fn survives(&self, expr: ExprId, target: &Range, depth: u32) -> bool {
        use ExprKind::*;
        let inner = |operand| depth == 0 || self.survives(operand, target, depth - 1);
        includes(target, &self.range(expr, depth))
            || match self.body[expr].kind {
                Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, only, _) | Unary(_, only) => inner(only),
                Binary(BinaryOp::And, left, right) if self.is_known(right) => inner(left) || inner(right),
                Binary(_, left, right) => inner(left) && inner(right),
                Convert(only) => self.is_integer(self.body[only].ty) && inner(only),
                Conditional(_, arms) => self.body[arms].iter().all(|&arm| inner(arm)),
                Statements(_) => true,
                Intrinsic(self::Intrinsic::Abs, list) => inner(self.body[list][0]),
                Local(_) | Global(_) => self.body[expr].ty.has(Qualifiers::CONST) && *target.start() == 0,
                _ => false,
            }
    }

    #[inline(always)]
    pub(crate) fn check_conversion(&mut self, value: Operand, to: Type) {
        use Warning::*;
        let is_large = matches!(self.body[value.expr].kind, ExprKind::Constant(PackedInt(..-128 | 128..)));
        if is_large || self.any_enabled([Conversion, SignConversion, FloatConversion, EnumConversion]) {
            self.examine_conversion(value, to);
        }
    }

    #[inline(never)]
    fn examine_conversion(&mut self, value: Operand, to: Type) {
        use TypeKind::*;
        let (from, at, known) = (value.ty, at(value.loc), self.known(value));
        if !self.is_evaluated() || value.has(Traits::OVERFLOWED) {
            return;
        }
        match (self.kind(from), self.kind(to)) {
            (Int { bits, .. }, Int { bits: to_bits, .. }) => {
                let either = range_of_either_sign(to_bits.into());
                if let Some(known) = known.filter(|known| bits > to_bits && !either.contains(known)) {
                    let new = self.unit.types.int_type(to).map_or(0, |int| int.wrap(known));
                    return warning!(
                        self,
                        Overflow,
                        at,
                        "conversion from {} to {} changes the value {} to {}",
                        from,
                        to,
                        known,
                        new
                    );
                }
                if self.are_different_enumerations(from, to) {
                    warning!(self, EnumConversion, at, "implicit conversion from {} to {}", from, to);
                } else if self.any_enabled([Warning::Conversion, Warning::SignConversion])
                    && self.as_enumeration(from).or(self.as_enumeration(to)).is_none()
                    && !self.survives(value.expr, &self.type_range(to), DEPTH)
                {
                    let loses_bits =
                        bits > to_bits && known.map_or(!self.survives(value.expr, &either, DEPTH), |known| known > 0);
                    // gcc files a change of sign under `conversion` when it comes from a wider computation.
                    let own_size = self.unit.types.size(self.body[self.without_conversions(value.expr)].ty);
                    if loses_bits && !self.replaces_bits(value.expr) {
                        warning!(self, Conversion, at, "conversion from {} to {} may change the value", from, to);
                    } else if !loses_bits
                        && (bits <= to_bits || known.is_some() || own_size <= self.unit.types.size(to))
                    {
                        warning!(self, SignConversion, at, "conversion from {} to {} may change the sign", from, to);
                    }
                }
            }
            (Float(format), Int { .. }) => {
                let whole = known.zip(self.unit.types.int_type(to)).is_some_and(|(bits, int)| {
                    format.convert_int(format.to_int(bits as u128, int).0, int).bits == bits as u128
                });
                if !whole && value.form != Form::Call {
                    warning!(self, FloatConversion, at, "conversion from {} to {} may change the value", from, to);
                }
            }
            (Float(format), Float(narrower))
                if format.bits() > narrower.bits()
                    && known
                        .map_or(value.form == Form::Name, |bits| format.convert(bits as u128, narrower).inexact) =>
            {
                warning!(self, FloatConversion, at, "conversion from {} to {} may change the value", from, to);
            }
            _ => {}
        }
    }

    /// `(word & ~MASK) | bits`, which gcc does not count as narrowing.
    fn replaces_bits(&self, expr: ExprId) -> bool {
        let ExprKind::Binary(BinaryOp::Or | BinaryOp::Xor, left, right) = self.body[expr].kind else { return false };
        let is_negative = |mask: ExprId| matches!(self.body[mask].kind, ExprKind::Constant(PackedInt(..0)));
        [left, right].iter().any(|&part| {
            matches!(self.body[part].kind, ExprKind::Binary(BinaryOp::And, one, other) if is_negative(one) || is_negative(other))
        })
    }

    /// `assignable` for a bit-field, whose width and not its declared type decides what a store loses.
    #[inline(never)]
    pub(crate) fn assignable_to_bits(&mut self, operand: Operand, to: Type, width: u8, purpose: Purpose) -> ExprId {
        let value = self.value(operand);
        let narrows = matches!(
            (self.kind(value.ty), self.kind(to)),
            (TypeKind::Int { bits, .. }, TypeKind::Int { .. }) if u32::from(bits) > u32::from(width)
        );
        if !narrows || self.is_known(value.expr) || self.as_enumeration(value.ty).or(self.as_enumeration(to)).is_some()
        {
            return self.assignable(value, to, purpose);
        }
        if self.enabled(Warning::Conversion)
            && self.is_evaluated()
            && !self.survives(value.expr, &range_of_either_sign(width.into()), DEPTH)
            && !self.replaces_bits(value.expr)
        {
            warning!(
                self,
                Conversion,
                value.loc,
                "conversion from {} to a bit-field of width {} may change the value",
                value.ty,
                usize::from(width)
            );
        }
        self.convert(value, to.unqualified())
    }

    fn are_different_enumerations(&self, one: Type, other: Type) -> bool {
        self.as_enumeration(one).zip(self.as_enumeration(other)).is_some_and(|(one, other)| one != other)
    }

    /// The operand that is signed and may be negative, if both are converted to the unsigned type `ty`.
    fn loses_sign(&self, ty: Type, left: Operand, right: Operand) -> Option<(Operand, Operand)> {
        let types = &self.unit.types;
        let (signed, other) = if types.is_signed(left.ty) { (left, right) } else { (right, left) };
        let is_mixed = self.is_integer(ty) && !types.is_signed(ty) && types.is_signed(signed.ty);
        (is_mixed && self.is_evaluated() && self.may_be_negative(signed.expr, DEPTH)).then_some((signed, other))
    }

    #[inline]
    pub(crate) fn check_arms(&mut self, loc: Loc, ty: Type, one: Operand, other: Operand) {
        if self.enabled(Warning::SignCompare)
            && let Some((signed, _)) = self.loses_sign(ty, one, other)
        {
            warning!(self, SignCompare, loc, "operand of '?:' changes signedness from {} to {}", signed.ty, ty);
        }
    }

    #[inline(always)]
    pub(crate) fn check_comparison(&mut self, operator: Token, ty: Type, left: Operand, right: Operand) {
        use Warning::*;
        if self.any_enabled([SignCompare, TypeLimits, BoolCompare, EnumCompare, TautologicalCompare, FloatEqual]) {
            self.examine_comparison(operator, ty, left, right);
        }
    }

    #[inline(never)]
    fn examine_comparison(&mut self, operator: Token, ty: Type, left: Operand, right: Operand) {
        let (at, is_equality) =
            (at(operator.loc).since(left.loc), matches!(operator.kind, Kind::EqualEqual | Kind::BangEqual));
        if !self.is_evaluated() || self.is_known(left.expr) && self.is_known(right.expr) {
        } else if self.is_floating(ty) {
            if is_equality {
                warning!(self, FloatEqual, at, "comparing floating-point values with {} is unsafe", operator.kind);
            }
        } else if self.are_different_enumerations(left.ty, right.ty) {
            warning!(self, EnumCompare, at, "comparison between {} and {}", left.ty, right.ty);
        } else if self.enabled(Warning::SignCompare)
            && let Some((_, other)) = self.loses_sign(ty, left, right)
        {
            let lower_half = range_of_width(self.unit.types.size(ty) as u32 * 8, true);
            if !is_equality || !includes(&lower_half, &self.range(other.expr, DEPTH)) {
                warning!(
                    self,
                    SignCompare,
                    at,
                    "comparison of integers of different signedness: {} and {}",
                    left.ty,
                    right.ty
                );
            }
        } else if self.in_macro(operator.loc) || self.in_macro(left.loc) || self.in_macro(right.loc) {
        } else if let Some(holds) = self.forced_result(operator.kind, ty, left, right) {
            let result = if holds { "true" } else { "false" };
            if self.is_truth_value(left.expr) || self.is_truth_value(right.expr) {
                warning!(self, BoolCompare, at, "comparison of a boolean with this constant is always {}", result);
            } else {
                warning!(self, TypeLimits, at, "comparison is always {} because of the range of the type", result);
            }
        } else if left.form == right.form
            && self.is_same_place(left.expr, right.expr)
            && !self.is_spelled_differently(left.loc, right.loc)
            && !self.touches_macro(left.loc)
        {
            warning!(self, TautologicalCompare, at, "comparison of a value with itself");
        }
    }

    /// Two macros may stand for the same variable in one configuration only.
    fn is_spelled_differently(&self, one: Loc, other: Loc) -> bool {
        let sources = &self.pp.diagnostics.sources;
        let word = |loc| sources.line_text(loc).map(|(line, column)| &line[column..][..sources.token_length(loc)]);
        word(one) != word(other)
    }

    /// The result of comparing a value with a constant, if the value's type decides it.
    fn forced_result(&self, operator: Kind, ty: Type, left: Operand, right: Operand) -> Option<bool> {
        let (value, constant) = if self.is_known(left.expr) { (right, left) } else { (left, right) };
        let limit = self.unit.types.int_type(ty)?.wrap(self.known(constant)?);
        let range =
            if self.is_truth_value(value.expr) && value.form != Form::Cast { 0..=1 } else { self.type_range(value.ty) };
        let is_narrower = self.unit.types.size(value.ty) < self.unit.types.size(ty) || range == (0..=1);
        let is_plain =
            constant.form == Form::Literal && self.as_enumeration(value.ty).is_none() && value.form != Form::Cast;
        if !is_plain || !includes(&self.type_range(ty), &range) || !is_narrower && limit != 0 {
            return None;
        }
        let holds = |number: i128| {
            let (left, right) = if value.expr == left.expr { (number, limit) } else { (limit, number) };
            match operator {
                Kind::Less => left < right,
                Kind::Greater => left > right,
                Kind::LessEqual => left <= right,
                Kind::GreaterEqual => left >= right,
                _ => (left == right) == (operator == Kind::EqualEqual),
            }
        };
        let [low, middle, high] = [*range.start(), limit.clamp(*range.start(), *range.end()), *range.end()].map(holds);
        (low == middle && middle == high).then_some(low)
    }
}
