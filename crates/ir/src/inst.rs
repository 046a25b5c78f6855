//! An instruction, and the ways to read its sixteen extra bits.

use serde::{Deserialize, Serialize};

use crate::{Op, Operand, Type};

/// Every field that an operation does not use is `Operand::NONE`, so all three can be walked blindly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    /// An [`Access`]; or, in the low byte, [`Flags`], a [`Condition`] or a [`MemoryOrder`], and in the
    /// high byte a source type or an [`AtomicOp`].
    pub extra: u16,
    pub a: Operand,
    pub b: Operand,
    pub c: Operand,
}

const _: () = assert!(size_of::<Inst>() == 16);

bitflags::bitflags! {
    /// Promises about an operation. Dropping one is always right.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// On `ZeroExtend`: `a` is not negative, so that `SignExtend` would give the same.
        const NO_SIGNED_WRAP = 1;
        /// On `Add`: `a` is a pointer, and the result points into the same object. Swapping the operands
        /// must drop it.
        const IN_OBJECT = 2;
        /// On a division or a right shift: there is no remainder.
        const EXACT = 4;
        /// On `Call`: only its `Result`s and a `Return` of them follow, and the callee sees no slot of this
        /// frame, so a code generator may jump instead.
        const TAIL = 8;
    }
}

macro_rules! listed_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Indexed by discriminant.
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }
        }
    };
}

listed_enum! {
    /// Each is listed beside its negation. On floats, `Equal` and the signed orders are false for a NaN,
    /// and `NotEqual` is true; the unsigned orders are for integers alone.
    Condition {
        Equal "eq",
        NotEqual "ne",
        Less "lt",
        GreaterEqual "ge",
        LessEqual "le",
        Greater "gt",
        Below "ult",
        AboveEqual "uge",
        BelowEqual "ule",
        Above "ugt",
        /// Either float is a NaN.
        Unordered "unordered",
        Ordered "ordered",
    }
}

impl Condition {
    /// The opposite for integers. For floats the orders have none: swap the edges or the arms instead.
    #[inline]
    pub const fn negated(self) -> Condition {
        Self::ALL[self as usize ^ 1]
    }

    /// The same condition with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Condition {
        use Condition::*;
        match self {
            Less => Greater,
            Greater => Less,
            LessEqual => GreaterEqual,
            GreaterEqual => LessEqual,
            Below => Above,
            Above => Below,
            BelowEqual => AboveEqual,
            AboveEqual => BelowEqual,
            Equal | NotEqual | Unordered | Ordered => self,
        }
    }

    /// Whether it holds between two constants of a scalar type.
    pub fn holds(self, ty: Type, left: i128, right: i128) -> bool {
        use Condition::*;
        use brisk_base::int::{Comparison, IntType};
        let order = match ty.float_format() {
            Some(format) => {
                let bits = |constant| IntType::unsigned(format.bits()).wrap(constant) as u128;
                format.order(bits(left), bits(right))
            }
            None => Some(IntType { bits: ty.bits(), signed: self < Below }.order(left, right)),
        };
        let comparison = match self {
            Equal => Comparison::Equal,
            NotEqual => Comparison::NotEqual,
            Less | Below => Comparison::Less,
            LessEqual | BelowEqual => Comparison::LessEqual,
            Greater | Above => Comparison::Greater,
            GreaterEqual | AboveEqual => Comparison::GreaterEqual,
            Unordered => return order.is_none(),
            Ordered => return order.is_some(),
        };
        comparison.holds(order)
    }
}

listed_enum! {
    /// Numbered as C11's `memory_order` is.
    MemoryOrder {
        Relaxed "relaxed",
        Consume "consume",
        Acquire "acquire",
        Release "release",
        AcquireRelease "acq_rel",
        Sequential "seq_cst",
    }
}

listed_enum! {
    /// The others are written as a loop around `AtomicCompareExchange`.
    AtomicOp {
        Exchange "xchg",
        Add "add",
    }
}

listed_enum! {
    /// What kind of scalar an access promises to find. Signedness and pointee make no difference.
    AliasClass {
        /// No promise: a character, a union's member, or any access without strict aliasing.
        Any "any",
        /// A one-byte field of a record.
        Byte "byte",
        Short "short",
        Int "int",
        Long "long",
        Float "float",
        Double "double",
        Pointer "pointer",
    }
}

/// What is known about a memory access: whether it is volatile, its [`AliasClass`], and its field.
///
/// A field is known by its offset in the record that directly holds it, not by that record's type.
/// That tells most fields apart, needs no table, and lets records with a common prefix be punned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access(pub u16);

impl Access {
    pub const ANY: Access = Access(0);
    pub const VOLATILE: Access = Access(1);

    #[inline]
    pub const fn of(class: AliasClass) -> Access {
        Access((class as u16) << 1)
    }

    #[inline]
    pub const fn in_field(self, offset: u64) -> Access {
        Access(self.0 & 15 | ((offset % 4095) as u16 + 1) << 4)
    }

    #[inline]
    pub const fn is_volatile(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline]
    pub const fn class(self) -> AliasClass {
        AliasClass::ALL[self.0 as usize >> 1 & 7]
    }

    /// Zero where it is not known to be a field.
    #[inline]
    pub const fn field(self) -> u16 {
        self.0 >> 4
    }

    /// Whether the types allow two accesses to overlap.
    #[inline]
    pub fn may_alias(self, other: Access) -> bool {
        let fields_agree = self.field() == 0 || other.field() == 0 || self.field() == other.field();
        self.class() == AliasClass::Any
            || other.class() == AliasClass::Any
            || self.class() == other.class() && fields_agree
    }
}

impl Inst {
    pub const NOP: Inst = Inst::nullary(Op::Nop, Type::Void);

    #[inline(always)]
    pub const fn new(op: Op, ty: Type, a: Operand, b: Operand, c: Operand) -> Inst {
        Inst { op, ty, extra: 0, a, b, c }
    }

    #[inline(always)]
    pub const fn nullary(op: Op, ty: Type) -> Inst {
        Inst::unary(op, ty, Operand::NONE)
    }

    #[inline(always)]
    pub const fn unary(op: Op, ty: Type, a: Operand) -> Inst {
        Inst::binary(op, ty, a, Operand::NONE)
    }

    #[inline(always)]
    pub const fn binary(op: Op, ty: Type, a: Operand, b: Operand) -> Inst {
        Inst::new(op, ty, a, b, Operand::NONE)
    }

    #[inline(always)]
    pub const fn convert(op: Op, to: Type, from: Type, a: Operand) -> Inst {
        Inst::unary(op, to, a).with_source(from)
    }

    /// A comparison of two scalars of type `source`.
    #[inline(always)]
    pub const fn compare(condition: Condition, source: Type, a: Operand, b: Operand) -> Inst {
        Inst::binary(Op::Compare, Type::I32, a, b).with_source(source).with_condition(condition)
    }

    /// Both `ty` and the source type are the operands', so that it reads like a `Compare`.
    #[inline(always)]
    pub const fn branch(condition: Condition, source: Type, a: Operand, b: Operand) -> Inst {
        Inst { op: Op::Branch, ty: source, ..Inst::compare(condition, source, a, b) }
    }

    #[inline(always)]
    pub const fn load(ty: Type, base: Operand, offset: i32, access: Access) -> Inst {
        Inst::binary(Op::Load, ty, base, Operand::int(offset)).with_access(access)
    }

    #[inline(always)]
    pub const fn store(ty: Type, base: Operand, offset: i32, value: Operand, access: Access) -> Inst {
        Inst::new(Op::Store, ty, base, Operand::int(offset), value).with_access(access)
    }

    #[inline(always)]
    const fn with_low(self, byte: u8) -> Inst {
        Inst { extra: self.extra & 0xff00 | byte as u16, ..self }
    }

    #[inline(always)]
    const fn with_high(self, byte: u8) -> Inst {
        Inst { extra: self.extra & 0xff | (byte as u16) << 8, ..self }
    }

    #[inline(always)]
    pub const fn with_flags(self, flags: Flags) -> Inst {
        self.with_low(flags.bits())
    }

    #[inline(always)]
    pub const fn with_condition(self, condition: Condition) -> Inst {
        self.with_low(condition as u8)
    }

    pub const fn with_order(self, order: MemoryOrder) -> Inst {
        self.with_low(order as u8)
    }

    #[inline(always)]
    pub const fn with_source(self, source: Type) -> Inst {
        self.with_high(source as u8)
    }

    pub const fn with_atomic_op(self, op: AtomicOp) -> Inst {
        self.with_high(op as u8)
    }

    #[inline(always)]
    pub const fn with_access(self, access: Access) -> Inst {
        Inst { extra: access.0, ..self }
    }

    #[inline(always)]
    pub const fn flags(&self) -> Flags {
        Flags::from_bits_retain(self.extra as u8)
    }

    #[inline(always)]
    pub const fn condition(&self) -> Condition {
        Condition::ALL[self.extra as usize & 0xff]
    }

    pub const fn order(&self) -> MemoryOrder {
        MemoryOrder::ALL[self.extra as usize & 0xff]
    }

    /// The type of the operands of a conversion or a comparison.
    #[inline(always)]
    pub const fn source(&self) -> Type {
        Type::ALL[self.extra as usize >> 8]
    }

    pub const fn atomic_op(&self) -> AtomicOp {
        AtomicOp::ALL[self.extra as usize >> 8]
    }

    #[inline(always)]
    pub const fn access(&self) -> Access {
        Access(self.extra)
    }

    /// Whether it must stay even when nothing uses its result.
    #[inline(always)]
    pub fn has_effect(&self) -> bool {
        self.op.has_effect() || self.op == Op::Load && self.access().is_volatile()
    }

    #[inline(always)]
    pub fn result_type(&self) -> Type {
        if self.op.has_result() { self.ty } else { Type::Void }
    }
}
