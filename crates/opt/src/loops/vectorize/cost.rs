//! What a vector instruction costs, on the scale of a simple scalar one.

use brisk_ir::{Condition, Inst, Op, Operand, Type};
use brisk_target::{Arch, Features};

/// `None` for what the machine would have to do lane by lane.
pub(super) fn vector_cost(inst: &Inst, arch: Arch, features: Features) -> Option<u32> {
    match inst.op {
        Op::Bitcast => Some(0),
        Op::ExtractLane => Some(u32::from(inst.b != Operand::ZERO) + u32::from(inst.ty.is_int())),
        _ if !inst.ty.is_vector() => Some(1),
        Op::InsertLane => Some(1 + u32::from(inst.ty.lane().is_int())),
        Op::Load | Op::Store | Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => Some(1),
        Op::FAdd | Op::FSub | Op::FMul | Op::FNeg | Op::FAbs => Some(1),
        Op::FDiv | Op::FSqrt => Some(8),
        _ if arch == Arch::Aarch64 => neon_cost(inst),
        _ => sse_cost(inst, features),
    }
}

fn neon_cost(inst: &Inst) -> Option<u32> {
    use Op::*;
    use Type::{I8, I16, I32};
    Some(match (inst.op, inst.ty.lane()) {
        (Not | Neg | Splat | Abs | Select | InterleaveLow | InterleaveHigh | EvenLanes | OddLanes, _) => 1,
        (Mul | SMin | SMax | UMin | UMax, I8 | I16 | I32) => 1,
        (Shl | LShr | AShr, _) => 1 + u32::from(!inst.b.is_constant()),
        (Compare, _) => 1 + u32::from(inst.condition() == Condition::NotEqual),
        (SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned, _) => 1,
        (ReverseLanes | WidenToDoubles, _) => 2,
        (SMulHigh | UMulHigh, I8 | I16 | I32) | (MultiplyAddPairs | NarrowDoubles, _) => 3,
        (SumDistances, _) => 4,
        _ => return None,
    })
}

fn sse_cost(inst: &Inst, features: Features) -> Option<u32> {
    use Op::*;
    use Type::{I8, I16, I32, I64};
    let (lane, is_rich) = (inst.ty.lane(), features.contains(Features::SSE4_1));
    let unless_rich = |cost| if is_rich { 1 } else { cost };
    // A shuffle of 32 bytes must also cross between the halves.
    let crossing = u32::from(inst.ty.size() > 16);
    Some(match (inst.op, lane) {
        (Not | Neg | Splat, _) => 2,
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
