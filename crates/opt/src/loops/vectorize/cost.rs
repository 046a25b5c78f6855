//! What a vector instruction costs, on the scale of a simple scalar one. The figures are x86-64's.

use brisk_ir::{Condition, Inst, Op, Operand, Type};
use brisk_target::Features;

/// `None` for what the machine would have to do lane by lane.
pub(super) fn vector_cost(inst: &Inst, features: Features) -> Option<u32> {
    use Op::*;
    use Type::{I8, I16, I32, I64};
    let (lane, is_rich) = (inst.ty.lane(), features.contains(Features::SSE4_1));
    let unless_rich = |cost| if is_rich { 1 } else { cost };
    // A shuffle of 32 bytes must also cross between the halves.
    let crossing = u32::from(inst.ty.size() > 16);
    Some(match (inst.op, lane) {
        (Bitcast, _) => 0,
        (ExtractLane, _) => u32::from(inst.b != Operand::ZERO) + u32::from(lane.is_int()),
        _ if !inst.ty.is_vector() => 1,
        (InsertLane, _) => 1 + u32::from(lane.is_int()),
        (Load | Store | Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FNeg | FAbs, _) => 1,
        (Not | Neg | Splat, _) => 2,
        (FDiv | FSqrt, _) => 8,
        (Mul | SMulHigh | UMulHigh, I16) | (MultiplyAddPairs | SumDistances, _) => 1,
        (Mul, I32) => unless_rich(6),
        (Shl | LShr, I16 | I32 | I64) | (AShr, I16 | I32) => 1,
        (Shl | LShr | AShr, _) if inst.b.is_constant() => 2 + 2 * u32::from(inst.op == AShr),
        (SMin | SMax, I16) | (UMin | UMax, I8) => 1,
        (SMin | SMax | UMin | UMax, I8 | I16 | I32) => unless_rich(5),
        (Abs, I8 | I16 | I32) => unless_rich(3),
        (Select, _) => unless_rich(3),
        (Compare, _) if inst.source().lane().is_float() => 1,
        (Compare, I64) if !features.contains(Features::SSE4_2) => return None,
        (Compare, _) => match inst.condition() {
            Condition::Equal | Condition::Less | Condition::Greater => 1,
            Condition::NotEqual | Condition::LessEqual | Condition::GreaterEqual => 2,
            _ => 3,
        },
        (SignedToFloat, Type::F32) | (FloatToSigned, I32) | (WidenToDoubles, _) => 1,
        (NarrowDoubles, _) => 3,
        (InterleaveLow | InterleaveHigh, _) => 1 + crossing,
        (EvenLanes | OddLanes, I8 | I16) => 3 + crossing,
        (EvenLanes | OddLanes, _) => 1 + crossing,
        (ReverseLanes, I8) => 6,
        (ReverseLanes, I16) => 3,
        (ReverseLanes, _) => 1 + crossing,
        _ => return None,
    })
}
