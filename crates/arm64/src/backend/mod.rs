//! AArch64 as [`brisk_codegen`] sees it: its registers, and the instructions that the shared sinks need.
//!
//! No sink hands out `x16` and `x17`, which belong to the emitter and to [`sequences`], nor `x18`, which
//! Apple and some other systems keep for themselves, nor `x30`. Nor `v31`, whose bit in a mask is the flags'.

mod inline_asm;
mod quick;
pub(crate) mod sequences;
pub(crate) mod stack;

use brisk_asm::emit::Label;
use brisk_codegen::isa::{Address, Isa, Register};
use brisk_codegen::legalize::{self, Machine};
use brisk_codegen::machine::Mask;
use brisk_codegen::select::conversions;
use brisk_codegen::uses::Uses;
use brisk_codegen::{Backend, Context, Error, NativeBackend, sink};
use brisk_ir::{Function, Operand, Parameter, Signature, Type};
use brisk_object::Fragment;
use brisk_target::{CodeOptions, Features, OptLevel, Target};

use crate::{Access, Anchor, Cond, Emitter, Inst, Mem, Op, Reg, Size, is_float_immediate, select};

/// With `listing`, fragments hold assembly text.
pub fn new(target: &Target, options: &CodeOptions, listing: bool) -> Box<dyn NativeBackend> {
    Box::new(Backend::<Arm64>::new(target, options, listing))
}

#[derive(Clone, Copy)]
pub(crate) struct Arm64;

pub(crate) trait Sink: sink::Sink<Isa = Arm64> {}

impl<S: sink::Sink<Isa = Arm64>> Sink for S {}

/// A `Bl`, a `Blr`, a `Ret`, or the `B` or `Br` of a tail call.
pub(crate) type Transfer = brisk_codegen::isa::Transfer<Arm64>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Plain,
    /// A `Bl` to a thread-local stands for the call through its descriptor, which gives its distance
    /// from the thread pointer in `x0`.
    Descriptor,
    /// The same, but it gives the address.
    AppleDescriptor,
}

/// What a conditional branch looks at.
#[derive(Clone, Copy)]
pub(crate) enum Test {
    Flags(Cond),
    /// Whether any bit of a register is set, or with `is_set` false, none.
    Any {
        register: Reg,
        size: Size,
        is_set: bool,
    },
    Bit {
        register: Reg,
        bit: u8,
        is_set: bool,
    },
}

impl Test {
    #[inline(always)]
    pub fn branch(self, label: Label) -> Inst {
        match self {
            Test::Flags(cond) => Inst::branch(cond, label),
            Test::Any { register, size, is_set } => {
                Inst::two(if is_set { Op::Cbnz } else { Op::Cbz }, size, register, label)
            }
            Test::Bit { register, bit, is_set } => {
                let size = if bit < 32 { Size::W } else { Size::X };
                Inst::three(if is_set { Op::Tbnz } else { Op::Tbz }, size, register, i64::from(bit), label)
            }
        }
    }
}

/// Holds the address for a tail call, and the value in the loop of an atomic operation.
pub(crate) const SECOND_SCRATCH: Reg = Reg::x(16);
/// `v8` to `v15`, of which a callee saves the low eight bytes.
pub(crate) const SAVED_VECTORS: Mask = 0xff00 << Reg::V0.0;

pub(crate) const fn mask(register: Reg) -> Mask {
    1 << register.0
}

/// The size at which an integer is computed: narrow ones use whole 32-bit registers.
#[inline(always)]
pub(crate) fn full_size(ty: Type) -> Size {
    if ty == Type::I64 { Size::X } else { Size::W }
}

/// The size of an instruction that computes a float, or each lane of a vector.
#[inline]
pub(crate) fn lanes_size(ty: Type) -> Size {
    if ty.is_vector() { Size::vector(ty.lane().size(), 16) } else { Size::scalar(ty.size()) }
}

/// The size of an instruction that loads or stores a value.
#[inline]
pub(crate) fn access_size(ty: Type) -> Size {
    if ty.is_int() { full_size(ty) } else { Size::scalar(ty.size().min(16)) }
}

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
        [&mut self.base, &mut self.index].into_iter().filter(|part| **part != Reg::NONE).for_each(visit);
    }
}

impl Isa for Arm64 {
    type Reg = Reg;
    type Mem = Mem;
    type Inst = Inst;
    type Test = Test;
    type Manner = Manner;
    type Emitter = Emitter;

    const NAME: &str = "AArch64";
    const CALLER_SAVED: Mask = 0xffff;
    const CALLEE_SAVED: Mask = 0x3ff << 19;
    const VECTORS: Mask = 0x7fff_ffff << Reg::V0.0 & !SAVED_VECTORS;
    const FIRST_GENERAL: Reg = Reg::X0;
    const FIRST_VECTOR: Reg = Reg::V0;
    const STACK_POINTER: Reg = Reg::SP;
    const FRAME_POINTER: Reg = Reg::FP;

    fn new_emitter(target: &Target, _: &CodeOptions, listing: bool) -> Emitter {
        let mut emitter = Emitter::new(listing);
        emitter.set_darwin(target.is_macos());
        emitter
    }

    #[inline]
    fn abilities(function: &Function, options: &CodeOptions) -> Machine {
        let prefers_small_code = options.level == OptLevel::Size;
        Machine {
            suspects: const { &legalize::suspects(false) },
            has_narrow_arithmetic: false,
            has_all_conversions: true,
            has_population_count: !function.features.contains(Features::NO_SSE),
            longest_inline_copy: select::LONGEST_INLINE_COPY / if prefers_small_code { 4 } else { 1 },
            prefers_small_code,
            // Every case would have to be marked as a target.
            jump_tables: options.jump_tables && !options.branch_protection,
            has_vector_operation: select::is_selectable,
        }
    }

    #[inline(always)]
    fn stack_arguments(target: &Target, signature: &Signature, parameters: &[Parameter]) -> (u64, u64) {
        (select::stack_size(target, signature, parameters), Target::STACK_ALIGN)
    }

    fn reshape(function: &mut Function, _: &mut Uses) {
        conversions::simplify(function);
    }

    #[inline]
    fn select<S: sink::Sink<Isa = Arm64>>(context: &Context, uses: &mut Uses, sink: &mut S) -> Result<(), Error> {
        select::run(context, uses, sink)
    }

    #[inline(always)]
    fn emit(emitter: &mut Emitter, inst: Inst) {
        if sequences::is_sequence(&inst) { sequences::emit(emitter, &inst) } else { emitter.emit(inst) }
    }

    #[inline]
    fn emit_any(emitter: &mut Emitter, inst: &Inst) {
        if sequences::is_sequence(inst) { sequences::emit(emitter, inst) } else { emitter.emit_any(inst) }
    }

    #[inline(always)]
    fn finish(emitter: &mut Emitter, fragment: &mut Fragment) {
        emitter.finish(fragment);
    }

    #[inline]
    fn branch(emitter: &mut Emitter, test: Test, label: Label) {
        match test {
            Test::Flags(cond) => emitter.branch(cond, label),
            _ => emitter.emit_any(&test.branch(label)),
        }
    }

    #[inline(always)]
    fn negated(test: Test) -> Test {
        match test {
            Test::Flags(cond) => Test::Flags(cond.negated()),
            Test::Any { register, size, is_set } => Test::Any { register, size, is_set: !is_set },
            Test::Bit { register, bit, is_set } => Test::Bit { register, bit, is_set: !is_set },
        }
    }

    #[inline(always)]
    fn transfer(emitter: &mut Emitter, transfer: &Transfer) {
        match transfer.manner {
            Manner::Plain => emitter.emit(transfer.inst),
            manner => sequences::call_descriptor(emitter, transfer.inst.anchor(), manner),
        }
    }

    #[inline]
    fn mark_indirect_target(context: &Context, emitter: &mut Emitter, is_function: bool) {
        if context.options.branch_protection {
            emitter.emit_any(&Inst::one(Op::Bti, Size::X, if is_function { 1 } else { 2 }));
        }
    }

    #[inline(always)]
    fn copy(_: &Context, ty: Type, to: Reg, from: Reg) -> Inst {
        match ty {
            _ if ty.is_int() => Inst::two(Op::Mov, Size::X, to, from),
            Type::F16 | Type::F32 | Type::F64 => Inst::two(Op::Fmov, Size::D, to, from),
            _ => Inst::two(Op::Mov, Size::V16B, to, from),
        }
    }

    #[inline(always)]
    fn load(_: &Context, ty: Type, to: Reg, from: Mem) -> Inst {
        let op = match ty {
            Type::I8 => Op::Ldrb,
            Type::I16 => Op::Ldrh,
            _ => Op::Ldr,
        };
        Inst::two(op, access_size(ty), to, from)
    }

    #[inline(always)]
    fn store(_: &Context, ty: Type, to: Mem, from: Reg) -> Inst {
        let op = match ty {
            Type::I8 => Op::Strb,
            Type::I16 => Op::Strh,
            _ => Op::Str,
        };
        Inst::two(op, access_size(ty), from, to)
    }

    #[inline(always)]
    fn load_word(ty: Type, to: Reg, from: Mem) -> Inst {
        Inst::two(Op::Ldr, full_size(ty), to, from)
    }

    #[inline(always)]
    fn store_word(ty: Type, to: Mem, from: Reg) -> Inst {
        Inst::two(Op::Str, full_size(ty), from, to)
    }

    #[inline(always)]
    fn move_immediate(ty: Type, to: Reg, value: i64) -> Inst {
        match u32::try_from(value) {
            Err(_) if ty == Type::I64 => Inst::two(Op::Mov, Size::X, to, value),
            _ => Inst::two(Op::Mov, Size::W, to, i64::from(value as i32)),
        }
    }

    #[inline(always)]
    fn load_address(to: Reg, address: Mem) -> Inst {
        Inst::two(Op::Lea, Size::X, to, address)
    }

    fn constant(context: &Context, emitter: &mut Emitter, ty: Type, to: Reg, operand: Operand) -> Inst {
        if let Some(symbol) = operand.as_symbol() {
            let (op, access) = if context.is_near(symbol) { (Op::Lea, Access::Direct) } else { (Op::Ldr, Access::Got) };
            return Inst::two(op, Size::X, to, sequences::whole(Anchor::Symbol(symbol, access)));
        }
        match context.function.constant_value(operand).unwrap_or(0) {
            bits if ty.is_int() => Self::move_immediate(ty, to, bits as i64),
            bits => vector_constant(emitter, ty, to, bits as u128),
        }
    }

    fn trap() -> Inst {
        Inst::one(Op::Brk, Size::X, 1000)
    }
}

/// Puts the bits of a float or a vector in a register.
pub(crate) fn vector_constant(emitter: &mut Emitter, ty: Type, to: Reg, bits: u128) -> Inst {
    let lane_bits = ty.lane().bits();
    let lane = bits & u128::MAX >> (128 - lane_bits);
    let is_uniform =
        (0..ty.lanes().min(16)).all(|number| (bits.rotate_right(number * lane_bits) ^ lane) << (128 - lane_bits) == 0);
    let as_double = match ty.lane() {
        Type::F32 => Some(f64::from(f32::from_bits(lane as u32)).to_bits()),
        Type::F64 => Some(lane as u64),
        _ => None,
    };
    match as_double.filter(|&double| is_uniform && is_float_immediate(double)) {
        _ if bits == 0 || bits == u128::MAX => Inst::two(Op::Movi, Size::V2D, to, bits as i64),
        Some(double) => Inst::two(Op::Fmov, lanes_size(ty), to, double as i64),
        None if is_uniform && lane < 256 && ty.is_vector() && lane_bits < 64 => {
            Inst::two(Op::Movi, lanes_size(ty), to, lane as i64)
        }
        None => {
            let bytes = ty.size().clamp(4, 16);
            let label = emitter.constant(&bits.to_le_bytes()[..bytes as usize]);
            Inst::two(Op::Ldr, Size::scalar(bytes), to, sequences::whole(Anchor::Label(label)))
        }
    }
}
