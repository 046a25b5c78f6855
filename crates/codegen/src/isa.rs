//! What the shared parts of a code generator need to know of an instruction set.
//!
//! An instruction set is a type without data that implements [`Isa`] and the traits that build on it.
//! Every use is static, so each back end gets its own copy of the sinks with its encoders inlined.

use std::hash::Hash;

use brisk_asm::emit::{self, Label};
use brisk_ir::{Function, Operand, Parameter, Signature, Type};
use brisk_object::Fragment;
use brisk_target::{CodeOptions, Target};

use crate::machine::Mask;
use crate::sink::Sink;
use crate::uses::Uses;
use crate::{Context, Error, legalize};

/// A machine register is a number below 64, and a virtual one a number from this up.
pub const FIRST_VIRTUAL: u32 = 128;

pub trait Register: Copy + Ord + Send {
    fn numbered(number: u32) -> Self;
    fn index(self) -> u32;
    /// Its number for debuggers.
    fn dwarf_number(self) -> u8;
}

#[inline(always)]
pub fn mask(register: impl Register) -> Mask {
    1 << register.index()
}

pub trait Address<R>: Copy + Send {
    fn based(base: R, displacement: i32) -> Self;
    /// The base and the displacement.
    fn parts(&self) -> (R, i32);
    /// With another base, and so many bytes further on.
    fn moved(self, base: R, bytes: i32) -> Self;
    /// Visits the base and the index, where there are such.
    fn visit_registers(&mut self, visit: impl FnMut(&mut R));
}

/// An instruction that leaves the function, for a while or for good.
#[derive(Clone, Copy)]
pub struct Transfer<I: Isa> {
    pub inst: I::Inst,
    /// The machine registers that hold arguments, or what is returned.
    pub uses: Mask,
    pub manner: I::Manner,
}

/// How a block chooses between its two edges.
#[derive(Clone, Copy)]
pub struct Branch<I: Isa> {
    pub test: I::Test,
    /// A test of the flags under which the same edge is taken too, as after comparing a NaN on x86.
    pub or: Option<I::Test>,
    /// The number of the edge that is taken when a test holds.
    pub taken: usize,
}

/// Of the functions that make one instruction, none gives one that changes the flags. An "instruction"
/// may come out as several, as long as they touch no other register that a sink hands out.
pub trait Isa: Copy + Send + 'static {
    type Reg: Register;
    type Mem: Address<Self::Reg>;
    type Inst: Copy + Eq + Hash + Send;
    /// What a conditional branch looks at.
    type Test: Copy + Send;
    /// What a [`Transfer`] does besides its instruction.
    type Manner: Copy + Send;
    type Emitter: emit::Machine + Send;

    const NAME: &str;
    /// The general registers that a sink may hand out and a call may change.
    const CALLER_SAVED: Mask;
    /// The general registers that a sink may hand out if it saves them.
    const CALLEE_SAVED: Mask;
    /// The vector registers that a sink may hand out and a call may change.
    const VECTORS: Mask;
    /// The lowest of each class. The next one is free for a sink to use too.
    const FIRST_GENERAL: Self::Reg;
    const FIRST_VECTOR: Self::Reg;
    const STACK_POINTER: Self::Reg;
    const FRAME_POINTER: Self::Reg;

    /// With `listing`, fragments hold assembly text.
    fn new_emitter(target: &Target, options: &CodeOptions, listing: bool) -> Self::Emitter;
    fn abilities(function: &Function, options: &CodeOptions) -> legalize::Machine;
    /// The size and the alignment of a call's arguments on the stack.
    fn stack_arguments(target: &Target, signature: &Signature, parameters: &[Parameter]) -> (u64, u64);
    /// Rewrites legal IR just before the optimizing tier selects.
    fn reshape(function: &mut Function, uses: &mut Uses);
    fn select<S: Sink<Isa = Self>>(context: &Context, uses: &mut Uses, sink: &mut S) -> Result<(), Error>;

    /// Inlined, for an instruction whose shape the caller knows.
    fn emit(emitter: &mut Self::Emitter, inst: Self::Inst);
    fn emit_any(emitter: &mut Self::Emitter, inst: &Self::Inst);
    fn finish(emitter: &mut Self::Emitter, fragment: &mut Fragment);
    fn branch(emitter: &mut Self::Emitter, test: Self::Test, label: Label);
    fn negated(test: Self::Test) -> Self::Test;
    fn transfer(emitter: &mut Self::Emitter, transfer: &Transfer<Self>);
    /// Starts a function, or a block that is reached through a pointer.
    fn mark_indirect_target(context: &Context, emitter: &mut Self::Emitter, is_function: bool);

    /// Keeps all 64 bits of an integer.
    fn copy(context: &Context, ty: Type, to: Self::Reg, from: Self::Reg) -> Self::Inst;
    /// Clears the rest of a general register.
    fn load(context: &Context, ty: Type, to: Self::Reg, from: Self::Mem) -> Self::Inst;
    fn store(context: &Context, ty: Type, to: Self::Mem, from: Self::Reg) -> Self::Inst;
    /// The same two for an `I32` or an `I64`.
    fn load_word(ty: Type, to: Self::Reg, from: Self::Mem) -> Self::Inst;
    fn store_word(ty: Type, to: Self::Mem, from: Self::Reg) -> Self::Inst;
    /// Clears the upper half of the register for anything but an `I64`.
    fn move_immediate(ty: Type, to: Self::Reg, value: i64) -> Self::Inst;
    fn load_address(to: Self::Reg, address: Self::Mem) -> Self::Inst;
    /// Puts a constant, a symbol's address or an undefined value in a register.
    fn constant(
        context: &Context,
        emitter: &mut Self::Emitter,
        ty: Type,
        to: Self::Reg,
        operand: Operand,
    ) -> Self::Inst;
    fn trap() -> Self::Inst;

    #[inline(always)]
    fn first_register(ty: Type) -> Self::Reg {
        if ty.is_int() { Self::FIRST_GENERAL } else { Self::FIRST_VECTOR }
    }
}
