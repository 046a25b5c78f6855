//! x86-64 as [`brisk_codegen`] sees it: its registers, and the instructions that the shared sinks need.

pub(crate) mod context;
mod inline_asm;
pub(crate) mod places;
mod quick;

use brisk_codegen::isa::{Address, Isa, Register};
use brisk_codegen::legalize::{self, Machine};
use brisk_codegen::machine::Mask;
use brisk_codegen::uses::Uses;
use brisk_codegen::{Backend, Context, Error, NativeBackend, sink};
use brisk_ir::{Function, Operand, OperandKind, Parameter, Passing, Signature, Type};
use brisk_object::Fragment;
use brisk_target::{CodeOptions, Features, OptLevel, Target, abi};

use crate::{Access, Anchor, Cond, Emitter, Inst, Label, Mem, Op, Reg, Size, select};
use context::{exact_size, full_size, in_vector_mode, vector_size};
use places::Places;

/// With `listing`, fragments hold assembly text.
pub fn new(target: &Target, options: &CodeOptions, listing: bool) -> Box<dyn NativeBackend> {
    Box::new(Backend::<X64>::new(target, options, listing))
}

#[derive(Clone, Copy)]
pub(crate) struct X64;

pub(crate) trait Sink: sink::Sink<Isa = X64> {}

impl<S: sink::Sink<Isa = X64>> Sink for S {}

/// A `Call`, a `Ret`, the `Jmp` of a tail call, or the `Lea` that starts a call for a thread-local. The
/// operand of a tail call is a symbol or `r11`.
pub(crate) type Transfer = brisk_codegen::isa::Transfer<X64>;

#[derive(Clone, Copy)]
pub(crate) struct Manner {
    /// The function uses 256-bit registers, whose upper halves would slow the code that comes next.
    pub clears_upper: bool,
}

pub(crate) const fn mask(register: Reg) -> Mask {
    1 << register.0
}

pub(crate) const INTEGER_ARGUMENTS: [Reg; 6] = [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9];

impl Register for Reg {
    #[inline(always)]
    fn numbered(number: u32) -> Reg {
        Reg(number)
    }

    #[inline(always)]
    fn index(self) -> u32 {
        self.0
    }

    fn dwarf_number(self) -> u8 {
        self.dwarf()
    }
}

impl Address<Reg> for Mem {
    #[inline(always)]
    fn based(base: Reg, displacement: i32) -> Mem {
        Mem::at(base, displacement)
    }

    #[inline(always)]
    fn parts(&self) -> (Reg, i32) {
        (self.base, self.displacement)
    }

    #[inline(always)]
    fn moved(self, base: Reg, bytes: i32) -> Mem {
        Mem { base, ..self.offset(bytes) }
    }

    fn visit_registers(&mut self, visit: impl FnMut(&mut Reg)) {
        let parts = [&mut self.base, &mut self.index].into_iter();
        parts.filter(|part| ![Reg::NONE, Reg::RIP].contains(part)).for_each(visit);
    }
}

impl Isa for X64 {
    type Reg = Reg;
    type Mem = Mem;
    type Inst = Inst;
    type Test = Cond;
    type Manner = Manner;
    type Emitter = Emitter;

    const NAME: &str = "x86-64";
    const CALLER_SAVED: Mask = 0xffff & !Self::CALLEE_SAVED & !mask(Reg::RSP) & !mask(Reg::RBP);
    const CALLEE_SAVED: Mask = mask(Reg::RBX) | mask(Reg::R12) | mask(Reg::R13) | mask(Reg::R14) | mask(Reg::R15);
    const VECTORS: Mask = 0xffff << Reg::XMM0.0;
    const FIRST_GENERAL: Reg = Reg::RAX;
    const FIRST_VECTOR: Reg = Reg::XMM0;
    const STACK_POINTER: Reg = Reg::RSP;
    const FRAME_POINTER: Reg = Reg::RBP;

    fn new_emitter(target: &Target, options: &CodeOptions, listing: bool) -> Emitter {
        let mut emitter = Emitter::new(listing);
        emitter.set_intel_syntax(options.intel_syntax);
        emitter.set_darwin(target.is_macos());
        emitter
    }

    #[inline]
    fn abilities(function: &Function, options: &CodeOptions) -> Machine {
        let prefers_small_code = options.level == OptLevel::Size;
        Machine {
            suspects: const { &legalize::suspects(true) },
            has_narrow_arithmetic: true,
            has_all_conversions: false,
            has_population_count: function.features.contains(Features::POPCNT),
            longest_inline_copy: select::LONGEST_INLINE_COPY / if prefers_small_code { 4 } else { 1 },
            prefers_small_code,
            jump_tables: options.jump_tables,
            has_vector_operation: select::vectors::is_selectable,
        }
    }

    #[inline(always)]
    fn stack_arguments(_: &Target, signature: &Signature, parameters: &[Parameter]) -> (u64, u64) {
        if signature.convention == abi::Convention::Microsoft {
            return (select::microsoft::stack_size(parameters), 0);
        }
        let is_plain =
            |parameter: &Parameter| parameter.ty != Type::F80 && !matches!(parameter.passing, Passing::Copy { .. });
        if parameters.len() <= abi::INTEGER_REGISTERS as usize && parameters.iter().all(is_plain) {
            return (0, 0);
        }
        let places = Places::of(parameters);
        (places.stack_size, places.stack_align)
    }

    fn reshape(function: &mut Function, uses: &mut Uses) {
        select::reshape::run(function, uses);
    }

    #[inline]
    fn select<S: sink::Sink<Isa = X64>>(context: &Context, uses: &mut Uses, sink: &mut S) -> Result<(), Error> {
        select::run(context, uses, sink)
    }

    #[inline(always)]
    fn emit(emitter: &mut Emitter, inst: Inst) {
        emitter.emit(inst);
    }

    #[inline(always)]
    fn emit_any(emitter: &mut Emitter, inst: &Inst) {
        emitter.emit_any(inst);
    }

    #[inline(always)]
    fn finish(emitter: &mut Emitter, fragment: &mut Fragment) {
        emitter.finish(fragment);
    }

    #[inline(always)]
    fn branch(emitter: &mut Emitter, cond: Cond, label: Label) {
        emitter.branch(cond, label);
    }

    #[inline(always)]
    fn negated(cond: Cond) -> Cond {
        cond.negated()
    }

    #[inline(always)]
    fn transfer(emitter: &mut Emitter, transfer: &Transfer) {
        if transfer.manner.clears_upper {
            emitter.emit_any(&Inst::new(Op::Vzeroupper, Size::Ymm));
        }
        if transfer.inst.op == Op::Lea {
            call_for_thread_local(emitter, transfer.inst)
        } else {
            emitter.emit(transfer.inst)
        }
    }

    #[inline]
    fn mark_indirect_target(context: &Context, emitter: &mut Emitter, _: bool) {
        if context.options.branch_protection {
            emitter.emit_any(&Inst::new(Op::Endbr64, Size::Qword));
        }
    }

    fn copy(context: &Context, ty: Type, to: Reg, from: Reg) -> Inst {
        match ty.is_int() {
            true => Inst::two(Op::Mov, Size::Qword, to, from),
            false => in_vector_mode(context, Inst::two(Op::Movaps, vector_size(ty), to, from)),
        }
    }

    /// An `F16` takes four bytes here and in a store, so only spills and arguments are moved so.
    fn load(context: &Context, ty: Type, to: Reg, from: Mem) -> Inst {
        match ty {
            Type::I8 => Inst::two(Op::Movzxb, Size::Dword, to, from),
            Type::I16 => Inst::two(Op::Movzxw, Size::Dword, to, from),
            Type::I32 | Type::I64 => Self::load_word(ty, to, from),
            _ => in_vector_mode(context, Inst::two(vector_move(ty), vector_size(ty), to, from)),
        }
    }

    fn store(context: &Context, ty: Type, to: Mem, from: Reg) -> Inst {
        match ty.is_int() {
            true => Inst::two(Op::Mov, exact_size(ty), to, from),
            false => in_vector_mode(context, Inst::two(vector_move(ty), vector_size(ty), to, from)),
        }
    }

    #[inline(always)]
    fn load_word(ty: Type, to: Reg, from: Mem) -> Inst {
        Inst::two(Op::Mov, full_size(ty), to, from)
    }

    #[inline(always)]
    fn store_word(ty: Type, to: Mem, from: Reg) -> Inst {
        Inst::two(Op::Mov, full_size(ty), to, from)
    }

    #[inline(always)]
    fn move_immediate(ty: Type, to: Reg, value: i64) -> Inst {
        match u32::try_from(value) {
            Err(_) if ty == Type::I64 => Inst::two(Op::Mov, Size::Qword, to, value),
            _ => Inst::two(Op::Mov, Size::Dword, to, i64::from(value as i32)),
        }
    }

    #[inline(always)]
    fn load_address(to: Reg, address: Mem) -> Inst {
        Inst::two(Op::Lea, Size::Qword, to, address)
    }

    fn constant(context: &Context, emitter: &mut Emitter, ty: Type, to: Reg, operand: Operand) -> Inst {
        if let OperandKind::Symbol(symbol) = operand.kind() {
            return match context.is_near(symbol) {
                true => Inst::two(Op::Lea, full_size(ty), to, Mem::symbol(symbol, Access::Direct, 0)),
                false => Inst::two(Op::Mov, Size::Qword, to, Mem::symbol(symbol, Access::Got, 0)),
            };
        }
        match context.function.constant_value(operand).unwrap_or(0) {
            bits if ty.is_int() => Self::move_immediate(ty, to, bits as i64),
            0 => in_vector_mode(context, Inst::two(Op::Xorps, Size::Xmm, to, to)),
            bits => {
                Self::load(context, ty, to, emitter.constant(&bits.to_le_bytes()[..ty.size().clamp(4, 16) as usize]))
            }
        }
    }

    fn trap() -> Inst {
        Inst::new(Op::Ud2, Size::Dword)
    }
}

/// Linkers rewrite these sequences, so they must be exactly those of the psABI, padding included.
#[cold]
fn call_for_thread_local(emitter: &mut Emitter, argument: Inst) {
    let prefix = |op| Inst::new(op, Size::Qword);
    let call = Inst::to_symbol(Op::Call, brisk_symbols::Libcall::TlsGetAddress.symbol());
    let padded = [prefix(Op::Data16), argument, prefix(Op::Data16), prefix(Op::Data16), prefix(Op::Rex64), call];
    let general = matches!(argument.anchor(), Anchor::Symbol(_, Access::TlsGeneral));
    let plain = [argument, call];
    for inst in if general { &padded[..] } else { &plain[..] } {
        emitter.emit_any(inst);
    }
}

fn vector_move(ty: Type) -> Op {
    match ty {
        Type::F16 | Type::F32 => Op::Movss,
        Type::F64 => Op::Movsd,
        _ if ty.lane().is_int() && ty.size() < 64 => Op::Movdqu,
        _ => Op::Movups,
    }
}
