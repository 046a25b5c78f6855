//! Makes an instruction whose immediate or address is out of range into several that fit.
//!
//! It changes only [`Reg::SCRATCH`] besides what the instruction does, and never the flags. So a selector
//! can name any constant, and a frame can be laid out after its registers are allocated.

use crate::immediate::telling_quarters;
use crate::{Anchor, Inst, Mem, Modifier, Op, Operand, Reg, Shape, Size, Traits, Update, is_arithmetic_immediate};

/// Takes each of the instructions.
type Out<'a> = &'a mut dyn FnMut(&Inst);

/// For an instruction that is not valid as it stands. What it gives may in turn need this.
#[inline(never)]
pub(crate) fn split(inst: &Inst, out: Out) {
    let (size, first, last) = (inst.size, inst.register(0), inst.shape.count().saturating_sub(1));
    let narrow = i64::from(inst.immediate as i32);
    match (inst.op, inst.operand(last)) {
        (Op::Lea, Some(Operand::Mem(address))) => compute_address(size, first, &address, out),
        (_, Some(Operand::Mem(address))) => access(inst, &address, out),
        _ if !matches!(inst.shape, Shape::RI | Shape::RRI) || !size.is_general() || inst.modifier != Modifier::None => {
            inst.refuse()
        }
        (_, Some(Operand::Imm(value))) if size == Size::W && value != narrow => out(&inst.with(last, narrow)),
        (Op::Mov, _) => load_constant(size, first, inst.immediate, out),
        (Op::Add, _) => add_constant(size, first, inst.register(1), inst.immediate, out),
        (Op::Sub, _) => add_constant(size, first, inst.register(1), inst.immediate.wrapping_neg(), out),
        _ if inst.register(last - 1) == Reg::SCRATCH => inst.refuse(),
        _ => {
            out(&Inst::two(Op::Mov, size, Reg::SCRATCH, inst.immediate));
            out(&inst.with(last, Reg::SCRATCH));
        }
    }
}

fn load_constant(size: Size, to: Reg, value: i64, out: Out) {
    let (is_inverted, quarters) = telling_quarters(value, size);
    for at in (0..4).filter(|at| quarters >> at & 1 != 0) {
        let (op, bits) = match at == quarters.trailing_zeros() {
            true if is_inverted => (Op::Movn, !value),
            true => (Op::Movz, value),
            false => (Op::Movk, value),
        };
        let modifier = if at == 0 { Modifier::None } else { Modifier::Lsl };
        out(&Inst::two(op, size, to, bits >> (at * 16) & 0xffff).modified(modifier, at as u8 * 16));
    }
}

fn add_constant(size: Size, to: Reg, mut from: Reg, value: i64, out: Out) {
    let (op, mut rest) = (if value < 0 { Op::Sub } else { Op::Add }, value.unsigned_abs());
    if rest >> 24 != 0 && from != Reg::SCRATCH {
        out(&Inst::two(Op::Mov, size, Reg::SCRATCH, value));
        return out(&Inst::three(Op::Add, size, to, from, Reg::SCRATCH));
    }
    loop {
        let step = if rest < 0x1000 { rest } else { rest.min(0xff_f000) & !0xfff };
        out(&Inst::three(op, size, to, from, step as i64));
        (from, rest) = (to, rest - step);
        if rest == 0 {
            break;
        }
    }
}

fn compute_address(size: Size, to: Reg, address: &Mem, out: Out) {
    let Mem { base, index, extension, shift, displacement, anchor, .. } = *address;
    if anchor != Anchor::None {
        return out(&Inst::three(Op::Add, size, to, base, Operand::Target(anchor, displacement)));
    } else if index == Reg::NONE {
        return add_constant(size, to, base, displacement.into(), out);
    }
    let extension = if extension == Modifier::None && shift != 0 { Modifier::Lsl } else { extension };
    let sum = Inst::three(Op::Add, size, to, base, index).modified(extension, shift);
    if sum.is_valid() {
        out(&sum);
    } else {
        let op = if extension == Modifier::Sxtw { Op::Sbfiz } else { Op::Ubfiz };
        let width = (64 - i64::from(shift)).min(if extension.is_narrow() { 32 } else { 64 });
        out(&Inst::four(op, Size::X, Reg::SCRATCH, index, i64::from(shift), width));
        out(&Inst::three(Op::Add, size, to, base, Reg::SCRATCH));
    }
    if displacement != 0 {
        add_constant(size, to, to, displacement.into(), out);
    }
}

fn access(inst: &Inst, address: &Mem, out: Out) {
    let at = |base, displacement| {
        let mut moved = *inst;
        moved.replace_address(Mem::at(base, displacement));
        moved
    };
    let Mem { base, index, update, displacement, anchor, .. } = *address;
    let stores_scratch = inst.effects().traits.contains(Traits::STORES)
        && inst.registers[..inst.shape.count() - 1].contains(&Reg::SCRATCH);
    if !at(base, 0).is_valid() || stores_scratch {
        inst.refuse();
    }
    match update {
        Update::Before => {
            compute_address(Size::X, base, address, out);
            out(&at(base, 0));
        }
        Update::After => {
            out(&at(base, 0));
            compute_address(Size::X, base, address, out);
        }
        Update::None => {
            // The access keeps as much of the displacement as saves an instruction.
            let kept = match index {
                Reg::NONE if anchor != Anchor::None || is_arithmetic_immediate(displacement.into()) => 0,
                Reg::NONE => displacement & 0xfff,
                _ => displacement,
            };
            let kept = if at(base, kept).is_valid() { kept } else { 0 };
            compute_address(Size::X, Reg::SCRATCH, &address.offset(kept.wrapping_neg()), out);
            out(&at(Reg::SCRATCH, kept));
        }
    }
}
