//! The types of an instruction's operands. Constants have none of their own, so their users say.

use crate::{Inst, Op, Type};

/// The integer vector with a vector's shape, which is what comparing two of them gives. `I32` for a scalar.
pub fn mask_type(ty: Type) -> Type {
    if ty.is_vector() { Type::int(ty.lane().size().into()).vector(ty.size()).unwrap_or(ty) } else { Type::I32 }
}

impl Op {
    /// Whether [`Inst::source`] means anything.
    pub const fn has_source(self) -> bool {
        use Op::*;
        self.is_conversion()
            || matches!(self, SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows)
            || matches!(self, Compare | Branch | ExtractLane | IsConstant)
            || matches!(self, WidenToDoubles | NarrowDoubles | MultiplyAddPairs | SumDistances)
    }

    /// Whether [`Inst::flags`] means anything.
    pub const fn has_flags(self) -> bool {
        use Op::*;
        matches!(self, Add | Sub | Mul | Neg | Shl | SDiv | UDiv | LShr | AShr | ZeroExtend | Call)
    }

    /// Whether [`Inst::access`] means anything.
    pub const fn has_access(self) -> bool {
        matches!(self, Op::Load | Op::Store | Op::MemCopy | Op::MemSet)
    }

    /// Whether [`Inst::order`] means anything.
    pub const fn has_order(self) -> bool {
        use Op::*;
        matches!(self, AtomicLoad | AtomicStore | AtomicUpdate | AtomicCompareExchange | Fence)
    }
}

impl Inst {
    /// What `a`, `b` and `c` must be. It is `Void` for a field that is unused, a list, a number that is part
    /// of the instruction, or the call that a `Result` belongs to.
    pub fn operand_types(&self) -> [Type; 3] {
        use Op::*;
        use Type::{I8, I32, I64, Void};
        let ty = self.ty;
        match self.op {
            Nop | Param | Result | Fence | StackSave | FrameAddress | VariadicCount | Asm | Trap => [Void; 3],
            Jump | Return | Unreachable => [Void; 3],
            Copy | Neg | Not | Abs | LeadingZeros | TrailingZeros | PopCount | ByteSwap => [ty, Void, Void],
            FNeg | FAbs | FSqrt | Switch | JumpTable => [ty, Void, Void],
            Shl | LShr | AShr | RotateLeft if ty.is_vector() => [ty, I32, Void],
            Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | LShr | AShr | RotateLeft => {
                [ty, ty, Void]
            }
            SMulHigh | UMulHigh | SMin | SMax | UMin | UMax | FAdd | FSub | FMul | FDiv => [ty, ty, Void],
            SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows | Compare | Branch => {
                [self.source(), self.source(), Void]
            }
            Select => [mask_type(ty), ty, ty],
            Truncate | SignExtend | ZeroExtend | Bitcast | SignedToFloat | UnsignedToFloat | FloatToSigned
            | FloatToUnsigned | FloatConvert | ExtractLane | IsConstant => [self.source(), Void, Void],
            InterleaveLow | InterleaveHigh | EvenLanes | OddLanes => [ty, ty, Void],
            ReverseLanes => [ty, Void, Void],
            WidenToDoubles => [self.source(), Void, Void],
            NarrowDoubles | MultiplyAddPairs | SumDistances => [self.source(), self.source(), Void],
            Splat => [ty.lane(), Void, Void],
            InsertLane => [ty, Void, ty.lane()],
            Load | AtomicLoad | Prefetch | ThreadLocal | Alloca | StackRestore | SlotEnd | VaStart => [I64, Void, Void],
            Call | IndirectJump | Within => [I64, Void, Void],
            Store => [I64, Void, ty],
            MemCopy => [I64; 3],
            MemSet => [I64, I8, I64],
            AtomicStore | AtomicUpdate => [I64, ty, Void],
            AtomicCompareExchange => [I64, ty, ty],
            ObjectSize => [I64, Void, I64],
        }
    }
}
