//! An IR operand as the last operand of an instruction, with a shift or an extension, and sums as addresses.

use brisk_codegen::select::Select;
use brisk_ir::{Function, Inst as Ir, Op as IrOp, Operand as IrOperand, OperandKind, Type, Value};
use brisk_symbols::SymbolId;

use super::Selector;
use crate::backend::{Sink, full_size};
use crate::{
    Access, Anchor, Inst, Mem, Modifier, Op, Operand, Reg, Size, is_arithmetic_immediate, is_logical_immediate,
};

/// Arithmetic can extend its last operand, and logic can rotate it. They have different immediates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Arithmetic,
    Logic,
}

/// The last operand of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Last {
    operand: Operand,
    modifier: Modifier,
    amount: u8,
}

impl Last {
    /// Gives it to an instruction that has all its other operands.
    #[inline(always)]
    pub fn complete(self, inst: Inst) -> Inst {
        inst.with(inst.shape().count(), self.operand).modified(self.modifier, self.amount)
    }
}

/// The width of the register in which an integer is computed.
#[inline(always)]
pub(super) fn register_bits(ty: Type) -> u32 {
    if ty == Type::I64 { 64 } else { 32 }
}

/// A constant count, if `inst` is a shift or a rotation that has one within its type.
#[inline]
pub(super) fn count_of(inst: &Ir) -> Option<u32> {
    let is_shift = matches!(inst.op, IrOp::Shl | IrOp::LShr | IrOp::AShr | IrOp::RotateLeft) && inst.ty.is_int();
    u32::try_from(inst.b.as_int()?).ok().filter(|&count| is_shift && count < inst.ty.bits())
}

pub(super) fn shifts_right(inst: &Ir) -> bool {
    matches!(inst.op, IrOp::LShr | IrOp::AShr) && inst.b.is_constant()
}

/// How an instruction of type `ty` does `inst` to `inst.a`, if that is a shift that it can do. Since
/// conversions may have been dropped, the two types can differ.
#[inline]
pub(super) fn shift_of(inst: &Ir, family: Family, ty: Type) -> Option<(Modifier, u8)> {
    let count = count_of(inst).filter(|&count| count != 0 && count < register_bits(ty))? as u8;
    match inst.op {
        IrOp::Shl if inst.ty >= ty => Some((Modifier::Lsl, count)),
        _ if inst.ty != ty || ty < Type::I32 => None,
        IrOp::LShr => Some((Modifier::Lsr, count)),
        IrOp::AShr => Some((Modifier::Asr, count)),
        _ => (family == Family::Logic).then_some((Modifier::Ror, ty.bits() as u8 - count)),
    }
}

/// The same for an extension, or a mask that is one.
#[inline]
pub(super) fn extension_of(function: &Function, inst: &Ir, ty: Type) -> Option<Modifier> {
    let (is_signed, bits) = match inst.op {
        _ if !inst.ty.is_int() => return None,
        IrOp::SignExtend if inst.ty >= ty => (true, inst.source().bits()),
        IrOp::ZeroExtend => (false, inst.source().bits()),
        IrOp::And => match function.constant_value(inst.b)? {
            kept @ (0xff | 0xffff | 0xffff_ffff) => (false, kept.count_ones()),
            _ => return None,
        },
        _ => return None,
    };
    use Modifier::{Sxtb, Sxth, Sxtw, Uxtb, Uxth, Uxtw};
    let forms = if is_signed { [Sxtb, Sxth, Sxtw] } else { [Uxtb, Uxth, Uxtw] };
    forms.get(bits.ilog2() as usize - 3).copied().filter(|_| bits < register_bits(ty))
}

impl<'a, S: Sink> Selector<'a, S> {
    /// The instruction that computes an operand, if its user may do that in its place. It need not.
    #[inline(always)]
    pub(super) fn peek(&self, operand: IrOperand) -> Option<&'a Ir> {
        let value = operand.as_value()?;
        let (inst, usage) = (&self.insts[value.index()], &self.uses[value.index()]);
        let is_sole =
            || usage.sole_near_user().is_some() && inst.op.is_pure() && self.folded_as(inst.a, IrOp::Load).is_none();
        (usage.deferred || S::OPTIMIZING && is_sole()).then_some(inst)
    }

    /// The same, for one operation on integers of at least type `ty`.
    #[inline]
    pub(super) fn peek_as(&self, operand: IrOperand, op: IrOp, ty: Type) -> Option<&'a Ir> {
        self.peek(operand).filter(|inst| inst.op == op && inst.ty >= ty && inst.ty.is_int())
    }

    /// An integer constant, sign-extended.
    #[inline(always)]
    pub(super) fn constant(&self, operand: IrOperand) -> Option<i64> {
        match operand.kind() {
            OperandKind::Int(value) => Some(value.into()),
            OperandKind::Wide(_) => self.context.function.constant_value(operand).map(|bits| bits as i64),
            _ => None,
        }
    }

    /// Emits an instruction that writes a new temporary, and returns that.
    #[inline]
    pub(super) fn compute(&mut self, ty: Type, inst: impl FnOnce(Reg) -> Inst) -> Reg {
        let result = self.sink.temporary(ty);
        self.emit(inst(result));
        result
    }

    /// Emits the instruction that writes the result, which must be the last to read any input.
    #[inline(always)]
    pub(super) fn finish(&mut self, value: Value, inst: impl FnOnce(Reg) -> Inst) {
        let result = self.output(value);
        self.emit(inst(result));
    }

    /// For an integer in a position where the zero register can stand.
    #[inline(always)]
    pub(super) fn register_or_zero(&mut self, operand: IrOperand, ty: Type) -> Reg {
        if operand == IrOperand::ZERO { Reg::ZR } else { self.register(operand, ty) }
    }

    /// What a last operand is made from, and how, if that is more than a register.
    #[inline]
    pub(super) fn modification(
        &self,
        operand: IrOperand,
        family: Family,
        ty: Type,
    ) -> Option<(IrOperand, Modifier, u8)> {
        let inst = self.peek(operand)?;
        // With a shift before it, it is better one extraction: an extension makes arithmetic a cycle slower.
        let extension = |inst: &Ir| {
            let is_wanted = family == Family::Arithmetic && !self.peek(inst.a).is_some_and(shifts_right);
            extension_of(self.context.function, inst, ty).filter(|_| is_wanted)
        };
        match shift_of(inst, family, ty) {
            Some((Modifier::Lsl, amount @ ..=4))
                if let Some(inner) = self.peek(inst.a).filter(|_| S::OPTIMIZING)
                    && let Some(modifier) = extension(inner) =>
            {
                Some((inner.a, modifier, amount))
            }
            Some((modifier, amount)) => Some((inst.a, modifier, amount)),
            None => extension(inst).map(|modifier| (inst.a, modifier, 0)),
        }
    }

    /// The immediate that a constant is in an instruction of this family.
    #[inline(always)]
    pub(super) fn immediate(&self, operand: IrOperand, family: Family, ty: Type) -> Option<i64> {
        self.constant(operand).filter(|&value| match family {
            Family::Arithmetic => is_arithmetic_immediate(value),
            Family::Logic => is_logical_immediate(value, full_size(ty)),
        })
    }

    #[inline(never)]
    pub(super) fn last(&mut self, operand: IrOperand, family: Family, ty: Type) -> Last {
        if let Some(value) = self.immediate(operand, family, ty) {
            return Last { operand: Operand::Imm(value), modifier: Modifier::None, amount: 0 };
        }
        let (source, modifier, amount) = self.modification(operand, family, ty).unwrap_or((operand, Modifier::None, 0));
        Last { operand: self.register(source, ty).into(), modifier, amount }
    }

    /// Whether the first of two operands would make a better last operand than the second.
    #[inline(always)]
    pub(super) fn is_better_last(&self, a: IrOperand, b: IrOperand, family: Family, ty: Type) -> bool {
        let is_modified = |operand| self.modification(operand, family, ty).is_some();
        let is_deferred = |operand| self.folded(operand).is_some();
        let wins = || is_modified(a) && (!is_modified(b) || is_deferred(a) && !is_deferred(b));
        !b.is_constant() && (a.is_constant() || S::OPTIMIZING && wins())
    }

    /// Calls `then` with the address of an access. The commonest forms have their own copy of `then`, in
    /// which the compiler of this compiler knows that there is no index and no symbol.
    #[inline(always)]
    pub(super) fn at_address(&mut self, access: &Ir, then: impl Fn(&mut Self, Mem)) {
        let (base, offset) = (access.a, access.b.number());
        let (register, displacement) = match (base.as_slot(), base.as_value()) {
            (Some(slot), _) if !S::OPTIMIZING => {
                let place = self.sink.slot(slot);
                (place.base, place.displacement.wrapping_add(offset))
            }
            (_, Some(value)) if !S::OPTIMIZING && self.insts[value.index()].op != IrOp::Add => {
                (self.register(base, Type::I64), offset)
            }
            _ => {
                let address = self.accessed(access);
                return then(self, address);
            }
        };
        then(self, Mem::at(register, displacement));
    }

    /// The address `base + offset` for an access of `size` bytes. With a size of zero it is a register
    /// plus a number, to which more can be added.
    #[inline(never)]
    pub(super) fn address(&mut self, base: IrOperand, offset: i32, size: u32) -> Mem {
        match (base.kind(), self.folded_as(base, IrOp::Add).filter(|sum| sum.ty == Type::I64)) {
            (OperandKind::Slot(slot), _) => return self.sink.slot(slot).offset(offset),
            (OperandKind::Symbol(symbol), _) if let Some(address) = self.in_page(symbol, offset, size) => {
                return address;
            }
            (_, Some(sum)) if let Some(total) = sum.b.as_int().and_then(|more| more.checked_add(offset)) => {
                return self.address(sum.a, total, size);
            }
            (_, Some(sum)) if offset == 0 && size != 0 => return self.indexed(sum, size),
            _ => {}
        }
        Mem::at(self.register(base, Type::I64), offset)
    }

    /// An access can add a symbol's offset in its page only if that is a multiple of its own size.
    fn in_page(&mut self, symbol: SymbolId, offset: i32, size: u32) -> Option<Mem> {
        let align = 1u32 << self.context.symbols[symbol].align_log2.min(12);
        // Within its alignment, the whole object is in one page. Further on, its address is worth sharing.
        let is_in_reach = (0..align as i32).contains(&offset);
        if size == 0 || align < size || offset % size as i32 != 0 || !is_in_reach || !self.context.is_near(symbol) {
            return None;
        }
        let anchor = Anchor::Symbol(symbol, Access::Direct);
        Some(Mem::in_page(self.compute(Type::I64, |page| Inst::two(Op::Adrp, Size::X, page, anchor)), anchor, offset))
    }

    fn indexed(&mut self, sum: &Ir, size: u32) -> Mem {
        let swaps = self.is_better_last(sum.a, sum.b, Family::Arithmetic, Type::I64);
        let (base, index) = if swaps { (sum.b, sum.a) } else { (sum.a, sum.b) };
        let base = self.register(base, Type::I64);
        let (index, modifier, amount) = match self.modification(index, Family::Arithmetic, Type::I64) {
            Some((_, Modifier::Lsl | Modifier::Sxtw | Modifier::Uxtw, amount))
                if amount != 0 && 1u64 << amount != size.into() =>
            {
                let last = self.last(index, Family::Arithmetic, Type::I64);
                return Mem::at(self.compute(Type::I64, |to| last.complete(Inst::two(Op::Add, Size::X, to, base))), 0);
            }
            Some(form @ (_, Modifier::Lsl | Modifier::Sxtw | Modifier::Uxtw, _)) => form,
            // A narrower extension has to be done apart, but the shift after it need not.
            Some((.., amount))
                if amount != 0
                    && 1u64 << amount == size.into()
                    && let Some(shift) = self.peek_as(index, IrOp::Shl, Type::I64) =>
            {
                (shift.a, Modifier::Lsl, amount)
            }
            _ => (index, Modifier::Lsl, 0),
        };
        Mem::indexed(base, self.register(index, Type::I64), modifier, amount)
    }
}
