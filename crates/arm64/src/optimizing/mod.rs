//! The AArch64 side of the optimizing tier: what the allocator must know of its instructions.

mod frame;
mod peephole;

use std::ops::Range;

use brisk_asm::emit::Label;
use brisk_codegen::Context;
use brisk_codegen::isa::Isa;
use brisk_codegen::machine::{self, FLAGS, Function, Mask, RegisterFile, Traits};
use brisk_codegen::optimizing::{Allocation, INCOMING, Line, Optimizable, Summary, place_of, register_of};
use brisk_ir::Type;
use brisk_symbols::SymbolId;

use crate::backend::{Arm64, Manner, SAVED_VECTORS, SECOND_SCRATCH, Test, Transfer, mask, sequences};
use crate::{Anchor, Emitter, Inst, Mem, Op, Printer, Reg, Role, Shape, Size};
pub(crate) use peephole::{BARRIER, exactly};

/// A frame pointer takes `x29` off the end.
const GENERAL: [u8; 27] =
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29];
/// Those that a callee saves in part come last.
const VECTOR: [u8; 31] = {
    let (mut order, mut index) = ([0; 31], 0);
    while index < order.len() {
        let number = match index as u8 {
            low @ ..8 => low,
            high @ ..23 => high + 8,
            saved => saved - 15,
        };
        order[index] = Reg::v(number).0 as u8;
        index += 1;
    }
    order
};

fn has_frame_pointer(allocation: &Allocation<Arm64>) -> bool {
    allocation.moves_stack() || allocation.context.options.keep_frame_pointer
}

const CHANGED_BY_ANY_CALL: Mask = mask(SECOND_SCRATCH) | mask(Reg::SCRATCH) | mask(Reg::LR);
/// What a function must save if it writes it.
const SAVED: Mask = Arm64::CALLEE_SAVED | SAVED_VECTORS | mask(Reg::FP) | mask(Reg::LR);

impl Optimizable for Arm64 {
    type Frame = frame::Frame;

    fn registers(allocation: &Allocation<Arm64>) -> RegisterFile {
        RegisterFile {
            general: &GENERAL[..GENERAL.len() - usize::from(has_frame_pointer(allocation))],
            vector: &VECTOR,
            wide: &VECTOR[..Self::VECTORS.count_ones() as usize],
            callee_saved: SAVED,
            has_three_operands: true,
        }
    }

    fn clobbers(call: &Transfer, returns_twice: bool) -> Mask {
        match call.manner {
            _ if returns_twice => CHANGED_BY_ANY_CALL | Self::CALLER_SAVED | Self::VECTORS | SAVED,
            Manner::Descriptor => CHANGED_BY_ANY_CALL | mask(Reg::X0) | mask(Reg::x(1)),
            _ => CHANGED_BY_ANY_CALL | Self::CALLER_SAVED | Self::VECTORS,
        }
    }

    fn callee(call: &Transfer) -> Option<SymbolId> {
        match (call.manner, call.inst.op, call.inst.anchor()) {
            (Manner::Plain, Op::Bl | Op::B, Anchor::Symbol(symbol, _)) => Some(symbol),
            _ => None,
        }
    }

    fn least_clobbers(_: &Context, _: &Transfer) -> Mask {
        let results = [Reg::X0, Reg::x(1), Reg::v(0), Reg::v(1), Reg::v(2), Reg::v(3)];
        results.into_iter().fold(CHANGED_BY_ANY_CALL, |all, register| all | mask(register))
    }

    fn is_return(inst: &Inst) -> bool {
        inst.op == Op::Ret
    }

    #[inline]
    fn summarize(inst: &Inst, mut visit: impl FnMut(Reg, machine::Role, bool)) -> Summary {
        use crate::Traits as A64;
        let (effects, address) = (inst.effects(), inst.address());
        let is_wide = match inst.op {
            Op::Sxtb | Op::Sxth | Op::Sxtw | Op::Smull | Op::Umull | Op::ScvtfW | Op::UcvtfW => false,
            Op::Str => inst.size == Size::X,
            _ => inst.size != Size::W,
        };
        let mut traits = Traits::empty();
        traits.set(
            Traits::EFFECT,
            effects.traits.intersects(A64::LOADS | A64::STORES | A64::VOLATILE) || inst.op == BARRIER.op,
        );
        { *inst }.visit_registers(|register, role| {
            let in_address =
                address.is_some_and(|at| at.base == *register || at.index == *register && !at.extension.is_narrow());
            let role = match role {
                Role::Use => machine::Role::READ,
                Role::Def => machine::Role::WRITE,
                Role::UseDef => machine::Role::READ | machine::Role::WRITE,
            };
            // Nothing would be seen to read the one register that has no place.
            if *register == Reg::v(31) {
                traits |= Traits::EFFECT;
            }
            visit(*register, role, is_wide || in_address);
        });
        // The only system register that the selector reads is the thread pointer.
        let reads = if effects.traits.contains(A64::READS_FLAGS) && inst.op != Op::Mrs { FLAGS } else { 0 };
        let writes = if effects.traits.contains(A64::WRITES_FLAGS) || sequences::is_looped(inst) { FLAGS } else { 0 };
        Summary { reads, writes, traits }
    }

    #[inline]
    fn fill(_: &Allocation<Arm64>, _: &Function, mut inst: Inst, operands: &[machine::Operand]) -> Inst {
        let mut places = operands.iter().map(|operand| operand.place);
        inst.visit_registers(|register, _| {
            if place_of::<Arm64>(*register).is_some() {
                *register = register_of(places.next());
            }
        });
        inst
    }

    #[inline]
    fn address(inst: &Inst) -> Option<Mem> {
        inst.address()
    }

    #[inline]
    fn replace_address(inst: &mut Inst, address: Mem) {
        inst.replace_address(address);
    }

    fn tested(test: &mut Test) -> Option<(&mut Reg, bool)> {
        match test {
            Test::Flags(_) => None,
            Test::Any { register, size, .. } => Some((register, *size == Size::X)),
            Test::Bit { register, bit, .. } => Some((register, *bit >= 32)),
        }
    }

    #[inline]
    fn constant_destination(inst: &Inst, _: &[Range<u64>]) -> Option<Reg> {
        let base = || inst.address().filter(|address| address.index == Reg::NONE).map_or(0, |address| address.base.0);
        let is_constant = match (inst.op, inst.shape()) {
            (Op::Mov | Op::Movi | Op::Fmov, Shape::RI) | (Op::Adrp, _) => true,
            (Op::Lea, _) => sequences::is_whole(inst) || base() >= INCOMING,
            // No function writes to its arguments on the stack.
            (Op::Ldr | Op::Ldrb | Op::Ldrh, _) => sequences::is_whole(inst) || base() == INCOMING,
            _ => false,
        };
        is_constant.then(|| inst.register(0))
    }

    #[inline]
    fn retargeted(mut load: Inst, to: Reg) -> Inst {
        load.set_register(0, to);
        load
    }

    fn store_constant(load: &Inst, ty: Type, to: Mem) -> Option<Inst> {
        let is_zero = matches!(load.op, Op::Mov | Op::Movi) && load.immediate() == 0;
        (is_zero && matches!(ty.size(), 4 | 8)).then(|| Inst::two(Op::Str, Size::general(ty.size()), Reg::ZR, to))
    }

    #[inline]
    fn copy_variable(context: &Context, ty: Type, to: Reg, from: Reg) -> Inst {
        match ty {
            Type::I8 | Type::I16 | Type::I32 => Inst::two(Op::Mov, Size::W, to, from),
            _ => Self::copy(context, ty, to, from),
        }
    }

    fn improve(_: &Context, lines: &mut [Line<Arm64>]) {
        peephole::improve(lines);
    }

    /// Processors fetch 16 bytes at a time or more. Half of that is worth the one instruction that it may cost.
    fn align_loop(emitter: &mut Emitter, _: u32) {
        emitter.align(3, 4);
    }

    fn write_inst(text: &mut Vec<u8>, inst: &Inst) {
        Printer::default().write_inst(text, inst);
    }

    fn register_name(register: Reg) -> String {
        let mut name = Vec::new();
        crate::write_register(&mut name, register, if register.is_vector() { Size::Q } else { Size::X });
        String::from_utf8_lossy(&name).into_owned()
    }

    fn test_name(test: Test) -> String {
        let mut text = Vec::new();
        Self::write_inst(&mut text, &test.branch(Label(0)));
        let text = String::from_utf8_lossy(&text).replace('\t', " ");
        text.rsplit_once(' ').map_or("", |(test, _)| test.trim_end_matches(',')).to_owned()
    }
}
