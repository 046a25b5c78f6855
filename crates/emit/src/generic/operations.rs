//! The operations that only compute a value.

use brisk_ir::{Condition, Inst, Op, Operand, Type, Value, mask_type};

use super::build::{Builder, cast, node, number};
use super::{Binary, Comparison, Expr, Node, Shape, Statement, Unary};
use crate::kinds::{cannot_wrap, is_offset};
use crate::{Kind, Scalar, shuffled_lane};

fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

/// C would compute a narrow type as `int`, in which a product can overflow.
fn promoted(scalar: Scalar) -> Scalar {
    if is_narrow(scalar.ty) { Scalar { ty: Type::I32, ..scalar } } else { scalar }
}

pub(super) fn binary(op: Binary, a: Node, b: Node) -> Node {
    let (own, wide) = (a.ty, promoted(a.ty));
    cast(node(wide, Expr::Binary(op, cast(a, wide), cast(b, wide))), own)
}

fn unary(op: Unary, a: Node) -> Node {
    let (own, wide) = (a.ty, promoted(a.ty));
    cast(node(wide, Expr::Unary(op, cast(a, wide))), own)
}

fn compare(comparison: Comparison, a: Node, b: Node) -> Node {
    node(Scalar::signed(mask_type(a.ty.ty)), Expr::Compare(comparison, a, b))
}

pub(super) fn builtin(ty: Scalar, name: &'static str, arguments: Vec<Node>) -> Node {
    node(ty, Expr::Builtin(name, arguments))
}

pub(super) fn bitcast(value: Node, to: Scalar) -> Node {
    let from = value.ty;
    match *value.expr {
        _ if from.ty == to.ty || from.ty.is_vector() && to.ty.is_vector() => cast(value, to),
        Expr::Number(bits) => number(to, bits),
        _ => node(to, Expr::Bitcast(cast(value, Scalar::plain(from.ty)))),
    }
}

/// An offset with its index multiplied, not shifted, since that is the form in which GCC analyzes addresses.
fn scaled(offset: Node) -> Node {
    match *offset.expr {
        Expr::Binary(Binary::ShiftLeft, index, Node { expr, ty }) if let Expr::Number(count @ 0..31) = *expr => {
            binary(Binary::Multiply, index, number(ty, 1 << count))
        }
        expr => node(offset.ty, expr),
    }
}

/// Both operands are simple.
fn unordered(a: Node, b: Node, is_ordered: bool) -> Node {
    let (test, join) = if is_ordered { (Comparison::Equal, Binary::And) } else { (Comparison::NotEqual, Binary::Or) };
    let [a, b] = [a, b].map(|it| compare(test, it.clone(), it));
    binary(join, a, b)
}

fn holds(condition: Condition, a: Node, b: Node) -> Node {
    let comparison = match condition {
        Condition::Equal => Comparison::Equal,
        Condition::NotEqual => Comparison::NotEqual,
        Condition::Less | Condition::Below => Comparison::Less,
        Condition::LessEqual | Condition::BelowEqual => Comparison::LessEqual,
        Condition::Greater | Condition::Above => Comparison::Greater,
        Condition::GreaterEqual | Condition::AboveEqual => Comparison::GreaterEqual,
        Condition::Unordered | Condition::Ordered => return unordered(a, b, condition == Condition::Ordered),
    };
    match (&*a.expr, &*b.expr, comparison) {
        (Expr::Compare(..), Expr::Number(0), Comparison::NotEqual) => a,
        _ => compare(comparison, a, b),
    }
}

impl Builder<'_> {
    /// The lanes of a vector.
    fn lanes(&mut self, vector: Node) -> Vec<Node> {
        let ty = vector.ty;
        if let Expr::Vector(lanes) = &*vector.expr
            && lanes.iter().all(|lane| matches!(*lane.expr, Expr::Number(_)))
        {
            return lanes.clone();
        }
        let variable = self.variable_with(vector);
        (0..ty.ty.lanes()).map(|index| node(ty.lane(), Expr::Lane(variable, index))).collect()
    }

    /// Applies a function to a scalar, or to each lane.
    fn each(&mut self, to: Scalar, value: Node, apply: impl Fn(Node) -> Node) -> Node {
        match to.ty.is_vector() {
            true => node(to, Expr::Vector(self.lanes(value).into_iter().map(apply).collect())),
            false => apply(value),
        }
    }

    fn splat(&mut self, to: Scalar, lane: Node) -> Node {
        let lane = self.simple(cast(lane, to.lane()));
        node(to, Expr::Vector(vec![lane; to.ty.lanes() as usize]))
    }

    pub(super) fn comparison(&mut self, inst: &Inst) -> Node {
        let (condition, ty) = (inst.condition(), inst.source());
        let operands = [inst.a, inst.b];
        let [a, b] = match condition {
            Condition::Equal | Condition::NotEqual => self.alike(operands, ty, true),
            Condition::Unordered | Condition::Ordered => self.alike(operands, ty, false).map(|it| self.simple(it)),
            _ if condition < Condition::Below => operands.map(|it| self.operand(it, Scalar::signed(ty))),
            // C orders only pointers into one object, but the compilers' pointers are unsigned numbers.
            _ => match operands.map(|it| self.natural(it, ty, Kind::Unsigned)) {
                both if both
                    .iter()
                    .all(|it| matches!(*it.expr, Expr::Variable(_) | Expr::Offset(..)) && it.ty == Scalar::POINTER) =>
                {
                    both
                }
                both => both.map(|it| cast(it, Scalar::plain(ty))),
            },
        };
        if !ty.is_vector() || self.dialect == super::Dialect::Gnu {
            return holds(condition, a, b);
        }
        let mask = Scalar::signed(mask_type(ty));
        let lanes = self.lanes(a).into_iter().zip(self.lanes(b));
        node(
            mask,
            Expr::Vector(lanes.map(|(a, b)| cast(unary(Unary::Negate, holds(condition, a, b)), mask.lane())).collect()),
        )
    }

    fn choose(&mut self, condition: Node, then: Node, otherwise: Node) -> Node {
        let variable = self.temporary(Shape::Scalar(then.ty));
        self.say(Statement::Choose(variable, condition, then, otherwise));
        self.needs = Default::default();
        self.read(variable)
    }

    fn select(&mut self, value: Value, inst: &Inst) -> Node {
        // Only one arm is computed, so no call may be left in either.
        self.settle(|needs| needs.calls);
        if !inst.ty.is_vector() {
            let condition = self.natural(inst.a, Type::I32, Kind::Signed);
            let [then, otherwise] = [inst.b, inst.c].map(|arm| self.operand(arm, self.scalar_of(value)));
            return self.choose(cast(condition, Scalar::INT), then, otherwise);
        }
        let bits = Scalar::plain(mask_type(inst.ty));
        let mask = self.operand(inst.a, bits);
        let mask = self.simple(mask);
        let [then, otherwise] = [inst.b, inst.c].map(|arm| cast(self.natural(arm, inst.ty, Kind::Unsigned), bits));
        let otherwise = binary(Binary::And, otherwise, unary(Unary::Complement, mask.clone()));
        cast(binary(Binary::Or, binary(Binary::And, then, mask), otherwise), Scalar::plain(inst.ty))
    }

    fn arithmetic(&mut self, op: Binary, inst: &Inst, scalar: Scalar) -> Node {
        let a = self.operand(inst.a, scalar);
        if inst.ty.is_vector() && matches!(op, Binary::ShiftLeft | Binary::ShiftRight) {
            let count = self.operand(inst.b, Scalar::INT);
            return binary(op, a, self.splat(scalar, count));
        }
        let b = self.operand(inst.b, scalar);
        match (op, &*b.expr) {
            (Binary::Add, &Expr::Number(constant @ -0xffff..0)) if inst.ty.is_int() && !is_narrow(inst.ty) => {
                binary(Binary::Subtract, a, number(scalar, -constant))
            }
            _ => binary(op, a, b),
        }
    }

    fn rotation(&mut self, inst: &Inst) -> Node {
        let scalar = Scalar::plain(inst.ty);
        let [value, count] = [inst.a, inst.b].map(|operand| self.operand(operand, scalar));
        let [value, count] = [value, count].map(|it| self.simple(it));
        let last = i128::from(inst.ty.bits()) - 1;
        let [left, right] = match *count.expr {
            Expr::Number(count) => [count & last, -count & last].map(|count| number(scalar, count)),
            _ => [count.clone(), unary(Unary::Negate, count)]
                .map(|count| binary(Binary::And, count, number(scalar, last))),
        };
        binary(Binary::Or, binary(Binary::ShiftLeft, value.clone(), left), binary(Binary::ShiftRight, value, right))
    }

    fn overflows(&mut self, inst: &Inst) -> Node {
        let (names, kind) = match inst.op {
            Op::SAddOverflows => (["__builtin_sadd_overflow", "__builtin_saddl_overflow"], Kind::Signed),
            Op::SSubOverflows => (["__builtin_ssub_overflow", "__builtin_ssubl_overflow"], Kind::Signed),
            Op::SMulOverflows => (["__builtin_smul_overflow", "__builtin_smull_overflow"], Kind::Signed),
            _ => (["__builtin_umul_overflow", "__builtin_umull_overflow"], Kind::Unsigned),
        };
        let scalar = Scalar::new(inst.source(), kind);
        let [a, b] = [inst.a, inst.b].map(|operand| self.operand(operand, scalar));
        let unused = node(Scalar::POINTER, Expr::AddressOf(self.temporary(Shape::Scalar(scalar))));
        builtin(Scalar::INT, names[usize::from(scalar.ty == Type::I64)], vec![a, b, unused])
    }

    fn count_bits(&mut self, inst: &Inst, names: [&'static str; 2]) -> Node {
        let operand = self.operand(inst.a, Scalar::plain(inst.ty));
        cast(builtin(Scalar::INT, names[usize::from(inst.ty == Type::I64)], vec![operand]), Scalar::signed(inst.ty))
    }

    /// `names` are for `float`, `double`, `long double` and `_Float128`.
    fn mathematics(&mut self, inst: &Inst, names: [&'static str; 4]) -> Node {
        let (scalar, lane) = (Scalar::plain(inst.ty), inst.ty.lane());
        let name = names[match lane {
            Type::F32 => 0,
            Type::F64 => 1,
            _ if lane == Type::float(self.module.target.long_double()) => 2,
            _ => 3,
        }];
        let operand = self.operand(inst.a, scalar);
        self.each(scalar, operand, |it| builtin(scalar.lane(), name, vec![it]))
    }

    fn conversion(&mut self, inst: &Inst, from: Kind, to: Kind) -> Node {
        let (operand, to) = (self.operand(inst.a, Scalar::new(inst.source(), from)), Scalar::new(inst.ty, to));
        self.each(to, operand, |it| cast(it, to.lane()))
    }

    pub(super) fn operation(&mut self, value: Value, inst: &Inst) -> Node {
        use Op::*;
        let &Inst { op, ty, a, b, .. } = inst;
        let (signed, unsigned) = (Scalar::signed(ty), Scalar::plain(ty));
        let wrapping = if cannot_wrap(inst) && !is_narrow(ty) { signed } else { unsigned };
        match op {
            Add if is_offset(inst) => node(
                Scalar::POINTER,
                Expr::Offset(self.pointer(a), cast(scaled(self.natural(b, ty, Kind::Signed)), signed)),
            ),
            Add | FAdd => self.arithmetic(Binary::Add, inst, wrapping),
            Sub | FSub => self.arithmetic(Binary::Subtract, inst, wrapping),
            Mul | FMul => self.arithmetic(Binary::Multiply, inst, wrapping),
            SDiv => self.arithmetic(Binary::Divide, inst, signed),
            UDiv | FDiv => self.arithmetic(Binary::Divide, inst, unsigned),
            SRem => self.arithmetic(Binary::Remainder, inst, signed),
            URem => self.arithmetic(Binary::Remainder, inst, unsigned),
            AShr => self.arithmetic(Binary::ShiftRight, inst, signed),
            LShr => self.arithmetic(Binary::ShiftRight, inst, unsigned),
            // C's shift of a negative number is undefined, and no compiler learns from its overflow.
            Shl => match b.as_int() {
                Some(count @ 0..30) if wrapping.kind == Kind::Signed && ty.is_int() => {
                    binary(Binary::Multiply, self.operand(a, signed), number(signed, 1 << count))
                }
                _ => self.arithmetic(Binary::ShiftLeft, inst, unsigned),
            },
            And | Or | Xor => {
                let [a, b] = self.alike([a, b], ty, false);
                binary([Binary::And, Binary::Or, Binary::Xor][op as usize - And as usize], a, b)
            }
            Neg | FNeg => unary(Unary::Negate, self.operand(a, wrapping)),
            Not => {
                let [a, _] = self.alike([a, Operand::ZERO], ty, false);
                unary(Unary::Complement, a)
            }
            RotateLeft => self.rotation(inst),
            SMulHigh | UMulHigh => {
                let own = if op == SMulHigh { signed } else { unsigned };
                let double = Scalar { ty: Type::int(2 * u64::from(ty.size())), ..own };
                let [a, b] = [a, b].map(|operand| cast(self.operand(operand, own), double));
                cast(binary(Binary::ShiftRight, binary(Binary::Multiply, a, b), number(double, ty.bits().into())), own)
            }
            SMin | SMax | UMin | UMax => {
                let both = [a, b]
                    .map(|operand| self.operand(operand, if matches!(op, SMin | SMax) { signed } else { unsigned }));
                let [a, b] = both.map(|it| self.simple(it));
                let order = if matches!(op, SMin | UMin) { Comparison::Less } else { Comparison::Greater };
                self.choose(compare(order, a.clone(), b.clone()), a, b)
            }
            Abs => {
                let a = self.operand(a, signed);
                let a = self.simple(a);
                let is_negative = compare(Comparison::Less, a.clone(), number(signed, 0));
                self.choose(is_negative, cast(unary(Unary::Negate, cast(a.clone(), unsigned)), signed), a)
            }
            LeadingZeros => self.count_bits(inst, ["__builtin_clz", "__builtin_clzl"]),
            TrailingZeros => self.count_bits(inst, ["__builtin_ctz", "__builtin_ctzl"]),
            PopCount => self.count_bits(inst, ["__builtin_popcount", "__builtin_popcountl"]),
            ByteSwap if ty == Type::I8 => self.operand(a, unsigned),
            ByteSwap => {
                let names = ["__builtin_bswap16", "__builtin_bswap32", "__builtin_bswap64"];
                builtin(unsigned, names[ty.size() as usize / 4], vec![self.operand(a, unsigned)])
            }
            SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows => self.overflows(inst),
            FAbs => {
                self.mathematics(inst, ["__builtin_fabsf", "__builtin_fabs", "__builtin_fabsl", "__builtin_fabsf128"])
            }
            FSqrt => {
                self.mathematics(inst, ["__builtin_sqrtf", "__builtin_sqrt", "__builtin_sqrtl", "__builtin_sqrtf128"])
            }
            Compare => self.comparison(inst),
            Select => self.select(value, inst),
            Truncate if !ty.is_vector() => {
                let operand = self.natural(a, inst.source(), Kind::Signed);
                cast(operand, if is_narrow(ty) { unsigned } else { signed })
            }
            SignExtend | SignedToFloat | FloatToSigned => self.conversion(inst, Kind::Signed, Kind::Signed),
            // The result of a widening is never negative, and C's own promotions make it signed.
            ZeroExtend => {
                self.conversion(inst, Kind::Unsigned, if ty == Type::I32 { Kind::Signed } else { Kind::Unsigned })
            }
            Truncate | UnsignedToFloat | FloatToUnsigned | FloatConvert => {
                self.conversion(inst, Kind::Unsigned, Kind::Unsigned)
            }
            Bitcast => bitcast(self.natural(a, inst.source(), Kind::Unsigned), unsigned),
            Splat => {
                let lane = self.operand(a, unsigned.lane());
                self.splat(unsigned, lane)
            }
            ExtractLane => {
                let vector = self.natural(a, inst.source(), Kind::Unsigned);
                self.lanes(vector).swap_remove(b.number() as usize)
            }
            InsertLane => {
                let (vector, lane) = (self.operand(a, unsigned), self.operand(inst.c, unsigned.lane()));
                let mut lanes = self.lanes(vector);
                lanes[b.number() as usize] = lane;
                node(unsigned, Expr::Vector(lanes))
            }
            InterleaveLow | InterleaveHigh | EvenLanes | OddLanes | ReverseLanes => {
                let both = [a, b].map(|operand| self.operand(operand, unsigned));
                let all = both.map(|it| self.lanes(it)).concat();
                let lane = |index| all[shuffled_lane(op, ty.lanes(), index) as usize].clone();
                node(unsigned, Expr::Vector((0..ty.lanes()).map(lane).collect()))
            }
            ThreadLocal => self.pointer(a),
            _ => unreachable!("no back end is given '{}'", op.name()),
        }
    }
}
