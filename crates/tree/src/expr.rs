//! Expressions: sixteen-byte nodes that name their operands by index.
//!
//! Some kinds are *places*: they designate an object. A place used as an operand is read, as its own
//! type and qualifiers say; there is no node for a load. Operands are evaluated once, from left to
//! right. Each node has one parent, except that constants and places without side effects may be shared.
//!
//! Where an operand must have some type, one with the same [`crate::TypeKind`] will do, whatever its name
//! and qualifiers; and a pointer that is only stored, passed, returned or compared may have any pointee.

use brisk_base::define_id;
use brisk_symbols::SymbolId;

use crate::{BinaryOp, Comparison, FieldId, Heap, LabelId, LambdaId, LocalId, StmtId, Type};

define_id!(pub ExprId, "e");
define_id!(pub ConstantId, "constant");

/// A run of expressions in [`crate::Body`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExprList(pub(crate) u32);

/// An `i64` that needs only four-byte alignment, which keeps nodes small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct PackedInt(pub i64);

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

const _: () = assert!(size_of::<Expr>() == 16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// A scalar constant whose bits are this value, sign-extended. See [`crate::Body::constant`].
    Constant(PackedInt),
    /// A scalar constant that needs more than 64 bits.
    WideConstant(ConstantId),

    /// A place.
    Local(LocalId),
    /// A place: a static object or a function.
    Global(SymbolId),
    /// A place: what a pointer points to.
    Deref(ExprId),
    /// A place: a field of a record, which need not be a place itself. The node's type is that of the
    /// value read; for a bit-field it may be any integer type that holds the field.
    Member(ExprId, FieldId),
    /// A place: an element of an array or a vector, or one counted from a pointer. The index has any
    /// integer type.
    Index(ExprId, ExprId),
    /// A place: the object of the node's type at this byte offset in another. It reaches the parts of
    /// a complex number, and the elements that an initializer names.
    View(ExprId, PackedOffset),

    /// The address of a place, as any pointer type. This is also how an array decays.
    AddressOf(ExprId),
    /// The address of a label that has a symbol.
    LabelAddress(LabelId),
    /// A conversion among scalar and complex types, or of anything to `void`. Between vectors, or a
    /// vector and an integer of its size, the bits are kept. A record keeps its value.
    Convert(ExprId),
    /// The operand has the node's type.
    Unary(UnaryOp, ExprId),
    /// Both operands have the node's type: an integer, floating, complex or vector type. Signed overflow
    /// is undefined unless the options say that it wraps.
    Binary(BinaryOp, ExprId, ExprId),
    /// The operands have one type, up to pointee. The result is 0 or 1 in an `I32` or a `Bool`; for
    /// vectors it is 0 or -1 in each lane.
    Compare(Comparison, ExprId, ExprId),
    /// A pointer plus (`Add`) or minus (`Subtract`) a number of elements, of any integer type.
    Offset(BinaryOp, ExprId, ExprId),
    /// How many elements the first pointer is after the second, as an `I64`.
    Distance(ExprId, ExprId),
    /// Here and in every other condition, an operand of any scalar or complex type is compared with zero.
    Not(ExprId),
    AndThen(ExprId, ExprId),
    OrElse(ExprId, ExprId),
    /// A condition, and a list of the two arms, which have the node's type.
    Conditional(ExprId, ExprList),
    /// Evaluates the first for its effects and gives the second. It is a place if the second is.
    Sequence(ExprId, ExprId),
    /// Stores a value of the place's type, and gives the value that the place then has. Arrays too are
    /// copied whole.
    Assign(ExprId, ExprId),
    /// `place = place op value`, finding the place once. The place is converted to the value's type for
    /// the operation and back after it, except that a pointer is offset by the integer value.
    Update {
        op: BinaryOp,
        gives_old: bool,
        place: ExprId,
        value: ExprId,
    },
    /// Calls a function place, a pointer to one, or a closure. The arguments have the types they are passed as.
    Call(ExprId, ExprList),
    Intrinsic(Intrinsic, ExprList),
    /// The size, as a `U64`, of a type that has a run-time size.
    SizeOf(Type),
    /// Runs a `Block`, whose last statement is an `Evaluate` of the result unless the type is `void`.
    Statements(StmtId),
    /// Makes a closure, of a type from [`crate::Types::closure_of`].
    Closure(LambdaId),
}

/// A byte offset. A larger one takes several `View` nodes.
pub type PackedOffset = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    /// Flips every bit; of a complex number, the conjugate.
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Exchange,
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Nand,
}

/// Operations with no operator. The arguments are listed for each; `order` is an `I32` with the value
/// of a C11 `memory_order`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `(place)`: fills it with zero bytes.
    Zero,
    /// `(part...)`: a complex number from its two parts, or a vector from its lanes.
    Compose,
    /// `(lane)`: a vector with that value in every lane.
    Splat,
    /// `(vector)`: converts each lane.
    ConvertLanes,
    /// `(first, second, indexes)`: picks lanes of the two vectors, counting modulo their total.
    Shuffle,
    /// `(value, expected)`: gives the value, which is probably the expected one.
    Expect,
    Unreachable,
    Trap,
    /// `(value)`, not evaluated: 1 if it is a constant after inlining, as an `I32`.
    IsConstant,
    /// `(pointer, kind)`, not evaluated: gcc's `__builtin_object_size`, with a constant kind.
    ObjectSize,
    /// `(integer)`, giving an `I32`. Undefined for zero.
    LeadingZeros,
    /// `(integer)`, giving an `I32`. Undefined for zero.
    TrailingZeros,
    /// `(integer)`, giving an `I32`.
    PopCount,
    /// `(integer)`.
    ByteSwap,
    /// `(number)`, a signed integer or a floating one.
    Abs,
    /// `(float)`: the IEEE operation, which leaves `errno` alone.
    Sqrt,
    /// `(magnitude, sign)`, of one floating type.
    CopySign,
    /// `(float)`: 0 or 1, as an `I32`.
    SignBit,
    /// `(left, right)`, of one floating type: whether either is a NaN, as an `I32`.
    Unordered,
    /// `(left, right)`: compares as `Compare` does, but a quiet NaN raises no exception.
    QuietCompare(Comparison),
    /// `(left, right, result pointer)`, each of any integer type. Stores the exact sum, difference or
    /// product, wrapped, and gives a `Bool` that says whether it did not fit.
    Overflows(BinaryOp),
    /// `(destination, source, size)`, giving the destination.
    MemCopy,
    /// `(destination, byte, size)`, giving the destination.
    MemSet,
    /// `(size, constant alignment in bytes)`: stack space that lasts until the function returns.
    Alloca,
    /// `(constant depth)`.
    FrameAddress,
    /// `(constant depth)`.
    ReturnAddress,
    /// `(pointer, constant is_write, constant locality)`.
    Prefetch,
    /// `(pointer to a va_list)`.
    VaStart,
    /// `(pointer to a va_list)`: the next argument, of the node's type.
    VaArg,
    /// The same for a list of the Microsoft convention, which is one pointer.
    MicrosoftVaArg,
    /// As the last argument of a call: the variadic arguments of the enclosing function, once inlined.
    VaArgPack,
    /// How many arguments `VaArgPack` stands for, as an `I32`.
    VaArgPackLength,
    /// `(pointer, order)`: a value of the node's type, of any size.
    AtomicLoad,
    /// `(pointer, value, order)`.
    AtomicStore,
    /// `(pointer, value, order)`, giving the old value. Only `Exchange` takes any type.
    AtomicFetch(AtomicOp),
    /// `(pointer, value, order)`, giving the new value.
    AtomicUpdate(AtomicOp),
    /// `(pointer, pointer to the expected value, desired value, order)`, giving a `Bool`. On failure
    /// the value found replaces the expected one.
    AtomicCompareExchange,
    /// `(order)`.
    ThreadFence,
    /// `(order)`: orders only what the compiler does.
    SignalFence,
    /// `()`: a pointer to a new, zeroed object of the type that the node points to. With `(count)`, a `U64`,
    /// the object is that many of them, unless the type is or ends with an array of unknown length: then
    /// that array has `count` elements.
    New(Heap),
    /// `()`: lets the collector run, if it is due.
    SafePoint,
    /// `()`: runs the collector, and gives the bytes that are left in the traced heap as a `U64`.
    Collect,
    /// `()`: how far the pool is filled, as a `void` pointer.
    PoolMark,
    /// `(mark)`: a safe point of the pool. Frees at once what it has allocated since the mark, or all for null.
    PoolRelease,
}

impl Intrinsic {
    /// Whether it only computes a value from its arguments.
    pub fn is_pure(self) -> bool {
        use Intrinsic::*;
        matches!(
            self,
            Compose
                | Splat
                | ConvertLanes
                | Shuffle
                | Expect
                | IsConstant
                | ObjectSize
                | LeadingZeros
                | TrailingZeros
                | PopCount
                | ByteSwap
                | Abs
                | Sqrt
                | CopySign
                | SignBit
                | Unordered
                | QuietCompare(_)
                | VaArgPackLength
        )
    }
}
