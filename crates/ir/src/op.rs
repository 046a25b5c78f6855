//! The operations, and what each means. `a`, `b` and `c` are an instruction's operands, and `ty` is
//! its type. Unless a row says otherwise, operands and result have that type, and on a vector type
//! the operation works lane by lane.

use serde::{Deserialize, Serialize};

const PURE: u8 = 0;
const COMMUTES: u8 = 1;
/// May fault, so it must not run where the program would not have run it. Unused, it may be dropped.
const TRAPS: u8 = 2;
/// Depends on more than its operands, so two equal ones may differ.
const READS: u8 = 4;
/// Stays even when its result is unused.
const EFFECT: u8 = 8;
const TERMINATOR: u8 = 16;
/// `ty` is the type of an operand, and there is no result.
const NO_RESULT: u8 = 32;

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $properties:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $variant,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Op::$variant => $name,)*
                }
            }

            #[inline(always)]
            const fn has(self, property: u8) -> bool {
                const PROPERTIES: &[u8] = &[$($properties,)*];
                PROPERTIES[self as usize] & property != 0
            }
        }
    };
}

operations! {
    /// What is left of a deleted instruction.
    Nop "nop" NO_RESULT;
    /// A block's parameter. It is listed in `Block::params`, not among the instructions.
    Param "param" READS;
    /// `a` itself.
    Copy "copy" PURE;
    /// Result number `b` of the `Call` or `Asm` `a`. These directly follow it, in ascending order.
    Result "result" READS;

    /// Wraps. With `Flags::NO_SIGNED_WRAP`, signed overflow gives an unspecified value that later code
    /// may assume never arises; the same holds for `Sub`, `Mul`, `Neg` and `Shl`.
    Add "add" COMMUTES;
    Sub "sub" PURE;
    Mul "mul" COMMUTES;
    /// Rounds toward zero. A zero divisor, or an overflow, is undefined behaviour.
    SDiv "sdiv" TRAPS;
    UDiv "udiv" TRAPS;
    SRem "srem" TRAPS;
    URem "urem" TRAPS;
    And "and" COMMUTES;
    Or "or" COMMUTES;
    Xor "xor" COMMUTES;
    /// A count of the type's width or more gives an unspecified value. In all shifts of a vector, the
    /// count is one `I32` for every lane.
    Shl "shl" PURE;
    LShr "lshr" PURE;
    AShr "ashr" PURE;
    /// The count is taken modulo the width.
    RotateLeft "rotl" PURE;
    /// The upper half of the double-width product.
    SMulHigh "smulh" COMMUTES;
    UMulHigh "umulh" COMMUTES;
    SMin "smin" COMMUTES;
    SMax "smax" COMMUTES;
    UMin "umin" COMMUTES;
    UMax "umax" COMMUTES;
    Neg "neg" PURE;
    Not "not" PURE;
    /// Wraps for the least value.
    Abs "abs" PURE;
    /// For `I32` and wider, as are the next two. Unspecified for zero.
    LeadingZeros "clz" PURE;
    /// Unspecified for zero.
    TrailingZeros "ctz" PURE;
    PopCount "popcount" PURE;
    ByteSwap "bswap" PURE;
    /// An `I32`, 1 if the operation on `a` and `b`, of the source type (`I32` or `I64`), overflows.
    SAddOverflows "sadd_overflows" COMMUTES;
    SSubOverflows "ssub_overflows" PURE;
    SMulOverflows "smul_overflows" COMMUTES;
    UMulOverflows "umul_overflows" COMMUTES;

    /// IEEE 754 arithmetic, rounding to nearest.
    FAdd "fadd" COMMUTES;
    FSub "fsub" PURE;
    FMul "fmul" COMMUTES;
    FDiv "fdiv" PURE;
    /// Flips the sign bit, of a NaN too.
    FNeg "fneg" PURE;
    FAbs "fabs" PURE;
    FSqrt "fsqrt" PURE;

    /// An `I32`, 1 if the condition holds between `a` and `b`, of the source type, else 0. For vectors
    /// the result is an integer vector of the same shape, with -1 or 0 in each lane.
    Compare "cmp" PURE;
    /// `b` if the `I32` `a` is not zero, else `c`. For vectors, `a` is a mask from `Compare`.
    Select "select" PURE;

    /// Conversions take `a`, of the source type.
    Truncate "trunc" PURE;
    SignExtend "sext" PURE;
    ZeroExtend "zext" PURE;
    /// Between two types of one size.
    Bitcast "bitcast" PURE;
    /// In these four, the integer is `I32` or wider.
    SignedToFloat "sitof" PURE;
    UnsignedToFloat "uitof" PURE;
    /// Rounds toward zero. Out of range, the value is unspecified.
    FloatToSigned "ftosi" PURE;
    FloatToUnsigned "ftoui" PURE;
    FloatConvert "fconvert" PURE;

    /// A vector with the scalar `a` in every lane.
    Splat "splat" PURE;
    /// Lane number `b`, a constant, of the vector `a`, of the source type.
    ExtractLane "extract" PURE;
    /// The vector `a` with lane number `b`, a constant, replaced by the scalar `c`.
    InsertLane "insert" PURE;
    /// The lanes of the lower halves of `a` and `b`, in turn, starting with `a`'s first.
    InterleaveLow "interleave_low" PURE;
    InterleaveHigh "interleave_high" PURE;
    /// Lanes 0, 2, 4 and so on of `a`, then those of `b`.
    EvenLanes "even_lanes" PURE;
    OddLanes "odd_lanes" PURE;
    ReverseLanes "reverse_lanes" PURE;
    /// The `F64` lanes that half number `b`, a constant, of `a` converts to. The source type, of the same
    /// size, has `F32` or signed `I32` lanes.
    WidenToDoubles "widen_to_doubles" PURE;
    /// The `F64` lanes of `a` and then of `b`, of the source type, converted to `F32` or signed `I32` lanes.
    NarrowDoubles "narrow_doubles" PURE;
    /// Each `I32` lane is the sum of the two products of the signed `I16` lanes of `a` and `b` that it covers.
    MultiplyAddPairs "multiply_add_pairs" COMMUTES;
    /// Each `I64` lane is the sum of the distances between the unsigned `I8` lanes of `a` and `b` that it covers.
    SumDistances "sum_distances" COMMUTES;

    /// Reads address `a` plus the small constant `b`, at any alignment. It has an `Access`.
    Load "load" READS | TRAPS;
    /// Writes `c` to address `a` plus the small constant `b`, at any alignment. It has an `Access`.
    Store "store" EFFECT | NO_RESULT;
    /// Copies `c` bytes (an `I64`) to `a` from `b`. The two are the same or do not overlap. It has an `Access`.
    MemCopy "memcopy" EFFECT | NO_RESULT;
    /// Fills `c` bytes (an `I64`) at `a` with the `I8` `b`. It has an `Access`.
    MemSet "memset" EFFECT | NO_RESULT;
    /// Atomic operations take an integer of up to 64 bits at address `a`, and have a `MemoryOrder`.
    AtomicLoad "atomic_load" READS | EFFECT;
    /// Writes `b`.
    AtomicStore "atomic_store" EFFECT | NO_RESULT;
    /// Applies its `AtomicOp` with `b`, and gives the old value.
    AtomicUpdate "atomic_update" READS | EFFECT;
    /// Writes `c` if the value is `b`, and gives the old value.
    AtomicCompareExchange "atomic_cas" READS | EFFECT;
    /// With `MemoryOrder::Relaxed` it only keeps the compiler from moving memory accesses across it.
    Fence "fence" EFFECT | NO_RESULT;
    /// A hint that address `a` will be read (`b` is 0) or written (1), with locality `c` from 0 to 3.
    Prefetch "prefetch" EFFECT | NO_RESULT;

    /// The address of this thread's copy of the symbol `a`.
    ThreadLocal "thread_local" PURE;
    /// `a` bytes of stack, aligned to the constant `b`.
    Alloca "alloca" READS | EFFECT;
    StackSave "stack_save" READS;
    /// Frees what `Alloca` has given since the `StackSave` `a`.
    StackRestore "stack_restore" EFFECT | NO_RESULT;
    /// Ends a lifetime of the slot `a`: its contents are dead, and pointers into it are invalid, until
    /// another instruction names the slot.
    SlotEnd "slot_end" EFFECT | NO_RESULT;
    /// This function's frame pointer, at which the caller's is saved, with the return address after it.
    FrameAddress "frame_address" READS;
    /// Sets up the `va_list` at address `a`.
    VaStart "va_start" EFFECT | NO_RESULT;

    /// An `I32`, 1 if `a`, of the source type, is a constant. This and the next three are resolved after
    /// inlining, and never reach a code generator.
    IsConstant "is_constant" READS;
    /// The bytes from address `a` to the end of its object. If that is unknown, the constant `c`, which also
    /// limits an upper bound; `b` is a [`SizeKind`].
    ObjectSize "object_size" READS;
    /// Address `a`, which tells an `ObjectSize` that the member it points into ends after the number `b` of bytes.
    Within "within" READS;
    /// An `I32`: how many variadic arguments the call that was inlined had.
    VariadicCount "variadic_count" READS;

    /// Calls address `a` with the list `b`, by signature number `c`. Its value is the first result.
    Call "call" READS | EFFECT;
    /// Inline assembly number `c`. The list `b` has an entry for each operand: a value, the address for
    /// a memory constraint, or `Operand::NONE` for a pure output. An output in a register is the `Result`
    /// with the operand's number. For an `asm goto`, the instruction's own value is an `I32`: zero if the
    /// code fell through, else one more than the number of the label that it jumped to.
    Asm "asm" READS | EFFECT;
    /// Stops the program abnormally.
    Trap "trap" EFFECT | NO_RESULT;

    /// Takes the block's one edge.
    Jump "jump" EFFECT | TERMINATOR | NO_RESULT;
    /// Takes the first edge if the condition holds between `a` and `b`, else the second.
    Branch "branch" EFFECT | TERMINATOR | NO_RESULT;
    /// Takes the edge of the case, in table number `c`, that holds `a` (`I32` or `I64`), else the first edge.
    Switch "switch" EFFECT | TERMINATOR | NO_RESULT;
    /// A `Switch` on an `I64` whose cases run from zero without a gap, and always hold `a`.
    JumpTable "jump_table" EFFECT | TERMINATOR | NO_RESULT;
    /// Takes the edge to the block whose label has address `a`. The edges carry no arguments, and no
    /// other edge reaches their targets.
    IndirectJump "indirect_jump" EFFECT | TERMINATOR | NO_RESULT;
    /// Returns the list `b`, which matches the signature's results.
    Return "return" EFFECT | TERMINATOR | NO_RESULT;
    /// Reaching it is undefined behaviour.
    Unreachable "unreachable" EFFECT | TERMINATOR | NO_RESULT;
}

impl Op {
    #[inline(always)]
    pub const fn commutes(self) -> bool {
        self.has(COMMUTES)
    }

    #[inline(always)]
    pub const fn may_trap(self) -> bool {
        self.has(TRAPS)
    }

    /// Whether its result depends on its operands alone.
    #[inline(always)]
    pub const fn is_pure(self) -> bool {
        !self.has(READS | EFFECT | NO_RESULT)
    }

    /// See also [`crate::Inst::has_effect`], which knows of volatile loads.
    #[inline(always)]
    pub const fn has_effect(self) -> bool {
        self.has(EFFECT)
    }

    #[inline(always)]
    pub const fn is_terminator(self) -> bool {
        self.has(TERMINATOR)
    }

    #[inline(always)]
    pub const fn has_result(self) -> bool {
        !self.has(NO_RESULT)
    }

    pub const fn is_conversion(self) -> bool {
        self as u8 >= Op::Truncate as u8 && self as u8 <= Op::FloatConvert as u8
    }
}

bitflags::bitflags! {
    /// What an `ObjectSize` asks for. The first two bits are those of gcc's `__builtin_object_size`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SizeKind: i32 {
        /// Only as far as the end of the closest member.
        const MEMBER = 1;
        /// A lower bound, not an upper one.
        const LEAST = 2;
        /// The answer need not be a constant.
        const DYNAMIC = 4;
    }
}
