//! The x86-64 side of the optimizing tier: what the allocator must know of its instructions.

mod frame;
mod peephole;

use std::ops::Range;

use brisk_codegen::Context;
use brisk_codegen::isa::Isa;
use brisk_codegen::machine::{self, ConstantId, FLAGS, Function, Mask, Place, RegisterFile, Traits};
use brisk_codegen::optimizing::{Allocation, INCOMING, Line, Optimizable, Summary, place_of, register_of, slot_home};
use brisk_ir::{Parameter, Passing, Type};
use brisk_symbols::SymbolId;

use crate::backend::places::{self, Places};
use crate::backend::{Transfer, X64, mask};
use crate::{Access, Anchor, Cond, Emitter, Inst, Mem, Op, Operand, Reg, Role, Segment, Shape, Size, write_register};

const fn numbers<const COUNT: usize>(registers: [Reg; COUNT]) -> [u8; COUNT] {
    let (mut numbers, mut index) = ([0; COUNT], 0);
    while index < COUNT {
        numbers[index] = registers[index].0 as u8;
        index += 1;
    }
    numbers
}

/// Those that need no prefix come first, but for `rbp`, which a frame pointer takes off the end.
const GENERAL: [u8; 15] = numbers([
    Reg::RAX,
    Reg::RCX,
    Reg::RDX,
    Reg::RSI,
    Reg::RDI,
    Reg::R8,
    Reg::R9,
    Reg::R10,
    Reg::R11,
    Reg::RBX,
    Reg::R14,
    Reg::R15,
    Reg::R12,
    Reg::R13,
    Reg::RBP,
]);
const GENERAL_WITH_RBP: [u8; 15] = {
    let mut order = GENERAL;
    order.split_at_mut(10).1.rotate_right(1);
    order
};
const VECTOR: [u8; 16] = [16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

fn has_frame_pointer(allocation: &Allocation<X64>) -> bool {
    allocation.moves_stack() || allocation.context.options.keep_frame_pointer
}

/// Where a constant is kept in memory, and how many bytes.
fn constant_in_memory(load: &Inst) -> Option<(Mem, u32)> {
    // Linkers rewrite the instructions that read the global offset table, and know only some.
    let is_plain =
        !matches!(load.op, Op::Lea | Op::Movzxb | Op::Movzxw) && !matches!(load.anchor(), Anchor::Symbol(..));
    load.address().filter(|_| is_plain).zip(load.memory_size())
}

/// The position of the register that is operand number `operand` in machine IR.
fn position_of(inst: &Inst, operand: usize) -> Option<usize> {
    let is_named = |position: &usize| matches!(inst.operand(*position), Some(Operand::Reg(each)) if place_of::<X64>(each).is_some());
    (0..inst.shape().count()).filter(is_named).nth(operand).filter(|_| inst.address().is_none())
}

impl Optimizable for X64 {
    type Frame = frame::Frame;

    fn registers(allocation: &Allocation<X64>) -> RegisterFile {
        let (general, rbp) =
            if has_frame_pointer(allocation) { (&GENERAL[..14], 0) } else { (&GENERAL_WITH_RBP[..], mask(Reg::RBP)) };
        let callee_saved = Self::CALLEE_SAVED | rbp;
        RegisterFile { general, vector: &VECTOR, wide: &VECTOR, callee_saved, has_three_operands: false }
    }

    fn clobbers(_: &Transfer, returns_twice: bool) -> Mask {
        Self::CALLER_SAVED | Self::VECTORS | if returns_twice { Self::CALLEE_SAVED | mask(Reg::RBP) } else { 0 }
    }

    fn callee(call: &Transfer) -> Option<SymbolId> {
        match (call.inst.op, call.inst.anchor(), call.inst.address()) {
            (Op::Call | Op::Jmp, Anchor::Symbol(symbol, _), None) => Some(symbol),
            _ => None,
        }
    }

    fn least_clobbers(context: &Context, transfer: &Transfer) -> Mask {
        let results = mask(Reg::RAX) | mask(Reg::RDX) | mask(Reg::xmm(0)) | mask(Reg::xmm(1));
        let probing = if context.options.stack_clash_protection { mask(Reg::R11) } else { 0 };
        results | probing | if transfer.manner.clears_upper { Self::VECTORS } else { 0 }
    }

    fn is_return(inst: &Inst) -> bool {
        inst.op == Op::Ret
    }

    #[inline]
    fn summarize(inst: &Inst, mut visit: impl FnMut(Reg, machine::Role, bool)) -> Summary {
        use crate::Traits as X86;
        use Op::*;
        let (effects, address, op) = (inst.effects(), inst.address(), inst.op);
        let is_wide = inst.size >= Size::Qword && !matches!(op, Movsxd | Movsxb | Movsxw);
        let mut first_role = None;
        { *inst }.visit_registers(|register, role| {
            let in_address = op != Lea && address.is_some_and(|at| at.base == *register || at.index == *register);
            first_role.get_or_insert(role);
            let role = match role {
                Role::Use => machine::Role::READ,
                // The selector has cleared the destination of these, so that they wait for nothing.
                Role::Def if !matches!(op, Cvtsi2ss | Cvtsi2sd | Cvtss2sd | Cvtsd2ss) => machine::Role::WRITE,
                _ => machine::Role::READ | machine::Role::WRITE,
            };
            visit(*register, role, is_wide || in_address);
        });
        let mut traits = Traits::empty();
        let updates = inst.shape() == Shape::RR && first_role != Some(Role::Use);
        traits.set(Traits::COMMUTES, effects.traits.contains(X86::COMMUTATIVE) && updates);
        traits.set(Traits::EFFECT, effects.traits.intersects(X86::LOADS | X86::STORES | X86::VOLATILE));
        let flags_if = |wanted: X86| if effects.traits.contains(wanted) { FLAGS } else { 0 };
        let reads = Mask::from(effects.uses) & !mask(Reg::RSP) | flags_if(X86::READS_FLAGS);
        Summary { reads, writes: Mask::from(effects.defs) & !mask(Reg::RSP) | flags_if(X86::WRITES_FLAGS), traits }
    }

    #[inline]
    fn fill(allocation: &Allocation<X64>, function: &Function, mut inst: Inst, operands: &[machine::Operand]) -> Inst {
        let (mut places, mut folded) = (operands.iter().map(|operand| operand.place), None);
        for position in 0..inst.shape().count() {
            match inst.operand(position) {
                Some(Operand::Reg(register)) if place_of::<X64>(register).is_some() => match places.next() {
                    Some(Place::Slot(slot)) => folded = Some((position, slot_home::<X64>(slot))),
                    Some(Place::Constant(constant)) => {
                        folded = constant_in_memory(&allocation.loader(function, constant))
                            .map(|(address, _)| (position, address));
                    }
                    place => inst.set_register(position, register_of(place)),
                },
                Some(Operand::Mem(mut address)) => {
                    for register in [&mut address.base, &mut address.index] {
                        if place_of::<X64>(*register).is_some() {
                            *register = register_of(places.next());
                        }
                    }
                    inst.replace_address(address);
                }
                _ => {}
            }
        }
        folded.map_or(inst, |(position, address)| inst.with(position, address))
    }

    #[inline]
    fn address(inst: &Inst) -> Option<Mem> {
        inst.address()
    }

    #[inline]
    fn replace_address(inst: &mut Inst, address: Mem) {
        inst.replace_address(address);
    }

    fn copied_arguments(context: &Context) -> Vec<Range<u64>> {
        let mut places = Places::default();
        let copied = |&parameter: &Parameter| match (places.next(parameter), parameter.passing) {
            (places::Place::Stack(offset), Passing::Copy { size, .. }) => Some(offset..offset + u64::from(size)),
            _ => None,
        };
        context.function.parameters(&context.function.signature).iter().filter_map(copied).collect()
    }

    #[inline]
    fn constant_destination(inst: &Inst, copied_arguments: &[Range<u64>]) -> Option<Reg> {
        use Op::*;
        let (first, second) = (inst.register(0), inst.register(1));
        let is_fixed = |address: Mem| address.index == Reg::NONE && address.segment == Segment::None;
        let is_constant = match (inst.op, inst.shape()) {
            (Mov, Shape::RI) => inst.size >= Size::Dword,
            (Xorps | Pxor | Pcmpeqd, Shape::RR) => first == second,
            (Vxorps | Vpxor | Vpcmpeqd, _) => inst.address().is_none() && first == second && second == inst.register(2),
            (Lea, _) => {
                first != Reg::RSP
                    && (second == Reg::RIP || second.0 >= INCOMING)
                    && inst.address().is_some_and(is_fixed)
            }
            (
                Mov | Movzxb | Movzxw | Movss | Movsd | Movups | Movdqu | Vmovss | Vmovsd | Vmovups | Vmovdqu,
                Shape::RM,
            ) => {
                let is_read_only = matches!(inst.anchor(), Anchor::Label(_) | Anchor::Symbol(_, Access::Got));
                let stays = |at: Mem| !copied_arguments.iter().any(|copy| copy.contains(&(at.displacement as u64)));
                inst.address().is_some_and(|at| is_fixed(at) && (is_read_only || at.base.0 == INCOMING && stays(at)))
            }
            _ => false,
        };
        is_constant.then_some(first)
    }

    #[inline]
    fn retargeted(mut load: Inst, to: Reg) -> Inst {
        let named = if load.shape().memory_position().is_some() { 1 } else { load.shape().count() };
        for position in 0..named {
            if matches!(load.operand(position), Some(Operand::Reg(_))) {
                load.set_register(position, to);
            }
        }
        load
    }

    fn store_constant(load: &Inst, ty: Type, to: Mem) -> Option<Inst> {
        let value = match (load.op, load.shape(), load.size) {
            (Op::Mov, Shape::RI, Size::Dword) if ty.size() == 8 => i64::from(load.immediate() as u32),
            (Op::Mov, Shape::RI, _) => load.immediate(),
            (Op::Xorps | Op::Vxorps, ..) => 0,
            _ => return None,
        };
        (ty.size() <= 8 && i32::try_from(value).is_ok()).then(|| Inst::two(Op::Mov, Size::of(ty.size()), to, value))
    }

    #[inline]
    fn copy_variable(context: &Context, ty: Type, to: Reg, from: Reg) -> Inst {
        match ty {
            Type::I8 | Type::I16 | Type::I32 => Inst::two(Op::Mov, Size::Dword, to, from),
            _ => Self::copy(context, ty, to, from),
        }
    }

    fn can_fold(
        allocation: &Allocation<X64>,
        function: &Function,
        (inst, native): (&machine::Inst, &Inst),
        operand: usize,
        constant: Option<ConstantId>,
    ) -> bool {
        let machine::Operand { place, role } = function.operands(inst)[operand];
        let (Some(position), Some(variable)) = (position_of(native, operand), place.variable()) else { return false };
        let Some(accessed) = native.with_memory(position, Mem::at(Reg::RSP, 0)).and_then(|folded| folded.memory_size())
        else {
            return false;
        };
        let ty = function.variables[variable];
        // A move between a vector register and memory is another operation than one between two registers.
        let is_merge = matches!(native.op, Op::Movss | Op::Movsd | Op::Vmovss | Op::Vmovsd | Op::Movhlps | Op::Movlhps);
        match constant {
            // Slots are aligned to 16 bytes at most.
            _ if accessed > 16 && matches!(native.op, Op::Vmovaps | Op::Vmovapd | Op::Vmovdqa) => false,
            _ if is_merge || native.anchor() != Anchor::None => false,
            Some(constant) => {
                constant_in_memory(&allocation.loader(function, constant)).is_some_and(|(address, size)| {
                    !role.writes() && accessed <= size && (accessed < 16 || address.base == Reg::RIP)
                })
            }
            None if accessed >= 16 && allocation.context.needs.realigns => false,
            // A narrower write would leave the rest unclear, and stall the next load.
            None if role.writes() => accessed == ty.size() && (ty.is_int() || ty == Type::F64 || ty == Type::F32),
            None => accessed <= ty.size(),
        }
    }

    fn improve(_: &Context, lines: &mut [Line<X64>]) {
        peephole::improve(lines);
    }

    /// Processors fetch 64 bytes at a time, so a short loop is kept within one such line.
    fn align_loop(emitter: &mut Emitter, instructions: u32) {
        let bytes = instructions * 15 / 4;
        if bytes <= 48 {
            emitter.align(6, bytes + 4);
        } else {
            emitter.align(4, 10);
        }
    }

    fn write_inst(text: &mut Vec<u8>, inst: &Inst) {
        crate::Printer::default().write_inst(text, inst);
    }

    fn register_name(register: Reg) -> String {
        let mut name = b"%".to_vec();
        write_register(&mut name, register, Size::Qword);
        String::from_utf8_lossy(&name).into_owned()
    }

    fn test_name(cond: Cond) -> String {
        format!("j{}", cond.name())
    }
}
