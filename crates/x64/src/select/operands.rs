//! An IR operand as a register, an immediate or a memory operand, and sums as addressing modes.

use brisk_codegen::select::Select;
use brisk_codegen::select::folding::is_scale;
use brisk_ir::{Op as IrOp, Operand as IrOperand, OperandKind, Type};
use brisk_target::Position;

use super::Selector;
use crate::backend::Sink;
use crate::{Access, Anchor, Mem, Operand, Reg};

/// `base + (index << scale_log2) + displacement`, before its terms have registers.
#[derive(Clone, Copy)]
struct Sum {
    base: IrOperand,
    index: IrOperand,
    scale_log2: u8,
    displacement: i32,
}

/// It leaves room for the offset of a slot or a symbol.
const LARGEST_DISPLACEMENT: i64 = 1 << 29;

impl<S: Sink> Selector<'_, S> {
    /// An integer constant that fits an instruction.
    #[inline(always)]
    pub(super) fn immediate(&self, operand: IrOperand) -> Option<i64> {
        match operand.kind() {
            OperandKind::Int(value) => Some(value.into()),
            OperandKind::Wide(_) => i32::try_from(self.context.function.constant_value(operand)?).ok().map(i64::from),
            _ => None,
        }
    }

    /// The address of a deferred load.
    #[inline(always)]
    pub(super) fn memory(&mut self, operand: IrOperand) -> Option<Mem> {
        self.folded_as(operand, IrOp::Load).map(|load| self.address(load.a, load.b.number()))
    }

    #[inline(never)]
    pub(super) fn register_or_memory(&mut self, operand: IrOperand, ty: Type) -> Operand {
        if let Some(address) = self.memory(operand) {
            return address.into();
        }
        match self.context.function.constant_value(operand) {
            Some(bits) if bits != 0 && !ty.is_int() && ty.size() <= 16 => {
                self.sink.emitter().constant(&bits.to_le_bytes()[..ty.size().max(4) as usize]).into()
            }
            _ => self.register(operand, ty).into(),
        }
    }

    /// An integer operand in whichever form is at hand.
    #[inline(always)]
    pub(super) fn source(&mut self, operand: IrOperand, ty: Type) -> Operand {
        match self.immediate(operand) {
            Some(value) => Operand::Imm(value),
            None => self.register_or_memory(operand, ty),
        }
    }

    /// Calls `then` with an address. The common form has its own copy of `then`, in which the compiler
    /// of this compiler knows that there is no index and no symbol.
    #[inline(always)]
    pub(super) fn at_address(&mut self, base: IrOperand, offset: i32, then: impl Fn(&mut Self, Mem)) {
        let (register, displacement) = match (base.as_slot(), base.as_value()) {
            (Some(slot), _) if !S::OPTIMIZING => {
                let place = self.sink.slot(slot);
                (place.base, place.displacement.wrapping_add(offset))
            }
            (_, Some(value)) if !S::OPTIMIZING && self.insts[value.index()].op != IrOp::Add => {
                (self.register(base, Type::I64), offset)
            }
            _ => {
                let address = self.address(base, offset);
                return then(self, address);
            }
        };
        then(self, Mem::at(register, displacement));
    }

    #[inline(never)]
    pub(super) fn address(&mut self, base: IrOperand, offset: i32) -> Mem {
        match base.kind() {
            OperandKind::Slot(slot) => self.sink.slot(slot).offset(offset),
            OperandKind::Value(value) if !self.uses[value.index()].deferred => {
                Mem::at(self.sink.input(value, Type::I64), offset)
            }
            OperandKind::None => Mem::thread(offset),
            _ => self.sum(base, IrOperand::ZERO, offset),
        }
    }

    /// The address `a + b + offset`, with as many of their deferred parts as fit.
    #[inline(never)]
    pub(super) fn sum(&mut self, a: IrOperand, b: IrOperand, offset: i32) -> Mem {
        let empty = Sum { base: IrOperand::NONE, index: IrOperand::NONE, scale_log2: 0, displacement: offset };
        let sum = self.add_terms(empty, a, b).unwrap_or(Sum { base: a, index: b, ..empty });
        let is_place = |operand: IrOperand| matches!(operand.kind(), OperandKind::Slot(_) | OperandKind::Symbol(_));
        let (base, index) =
            if sum.scale_log2 == 0 && is_place(sum.index) { (sum.index, sum.base) } else { (sum.base, sum.index) };
        let has_index = index != IrOperand::NONE;
        let is_fixed = self.context.options.position == Position::Fixed && !self.context.target.is_macos();
        let address = match base.kind() {
            OperandKind::None => Mem::at(Reg::NONE, 0),
            OperandKind::Slot(slot) => self.sink.slot(slot),
            OperandKind::Symbol(symbol) if !has_index && self.context.is_near(symbol) => {
                Mem::symbol(symbol, Access::Direct, 0)
            }
            OperandKind::Symbol(symbol) if is_fixed && self.context.is_near(symbol) => {
                Mem { anchor: Anchor::Symbol(symbol, Access::Direct), ..Mem::at(Reg::NONE, 0) }
            }
            _ => Mem::at(self.register(base, Type::I64), 0),
        };
        let index = if has_index { self.register(index, Type::I64) } else { Reg::NONE };
        Mem { index, scale_log2: sum.scale_log2, ..address.offset(sum.displacement) }
    }

    /// Takes deferred terms apart where that leaves room for the rest.
    fn add_terms(&self, sum: Sum, a: IrOperand, b: IrOperand) -> Option<Sum> {
        let both = |first: Option<Sum>| self.add_term(first?, b);
        both(self.add_term(sum, a)).or_else(|| both(add_plain(sum, a)))
    }

    fn add_term(&self, sum: Sum, term: IrOperand) -> Option<Sum> {
        let displacement = self.immediate(term).map(|value| value + i64::from(sum.displacement));
        if let Some(displacement) = displacement.filter(|total| total.abs() < LARGEST_DISPLACEMENT) {
            return Some(Sum { displacement: displacement as i32, ..sum });
        }
        let taken_apart = self.folded(term).and_then(|inst| match inst.op {
            IrOp::Add => self.add_terms(sum, inst.a, inst.b),
            _ if is_scale(inst) && sum.index == IrOperand::NONE => {
                Some(Sum { index: inst.a, scale_log2: inst.b.number() as u8, ..sum })
            }
            _ => None,
        });
        taken_apart.or_else(|| add_plain(sum, term))
    }
}

fn add_plain(sum: Sum, term: IrOperand) -> Option<Sum> {
    match (sum.base, sum.index) {
        (IrOperand::NONE, _) => Some(Sum { base: term, ..sum }),
        (_, IrOperand::NONE) => Some(Sum { index: term, ..sum }),
        _ => None,
    }
}
