//! The quick tier's register allocator, which decides as the selector walks and never looks back.
//!
//! A value is born in a register with a count of its uses, and frees it at the last. One that is still
//! wanted at a call, at the end of its block or when registers run out is stored to a *home* in the
//! frame, and read from there from then on. Since a value is assigned once and homes are not reused,
//! that is right for any order of blocks, and across a call that returns twice.

use brisk_base::IdVec;
use brisk_ir::{Function, Type, Value};

use crate::frame::Frame;
use crate::machine::{Mask, registers_in};

/// A register is a number below this, and a set of registers is a mask.
const REGISTERS: usize = 64;

/// The three instructions that the allocator needs. Offsets are those of the [`Frame`].
pub trait Moves {
    const FRAME_GROWS_UP: bool;
    fn copy(&mut self, ty: Type, to: u8, from: u8);
    fn spill(&mut self, ty: Type, offset: i32, from: u8);
    fn reload(&mut self, ty: Type, to: u8, offset: i32);
    /// The registers that may hold a value of this type.
    fn class(&self, ty: Type) -> Mask;
}

#[derive(Clone, Copy, Debug, Default)]
struct Location {
    /// Zero until it has one.
    home: i32,
    /// One more than its number; zero once the value is in its home, or before it is defined.
    register: u8,
}

#[derive(Clone, Copy, Debug, Default)]
struct Occupant {
    value: Option<Value>,
    uses_left: u32,
    ty: Type,
}

struct Occupants([Occupant; REGISTERS]);

impl Default for Occupants {
    fn default() -> Self {
        Self([Occupant::default(); REGISTERS])
    }
}

#[derive(Default)]
pub struct QuickAllocator {
    pub frame: Frame,
    locations: IdVec<Value, Location>,
    occupants: Occupants,
    /// Registers whose values are still wanted.
    live: Mask,
    /// Registers that the current instruction has been given.
    locked: Mask,
}

impl QuickAllocator {
    pub fn start(&mut self, function: &Function) {
        self.locations.refill(Location::default(), function.insts.len());
        (self.live, self.locked) = (0, 0);
    }

    /// Ends an instruction: its temporaries and its dead inputs are free again.
    #[inline(always)]
    pub fn release(&mut self) {
        self.locked = 0;
    }

    /// A register that nothing else has, until the instruction ends; one of `preferred` if possible.
    #[inline(always)]
    pub fn temporary(&mut self, moves: &mut impl Moves, ty: Type, preferred: Mask) -> u8 {
        self.take(moves, ty, self.live | self.locked, preferred)
    }

    /// Like a temporary, but it may be the register of an input that has no further use.
    #[inline(always)]
    pub fn result(&mut self, moves: &mut impl Moves, ty: Type, preferred: Mask) -> u8 {
        self.take(moves, ty, self.live, preferred)
    }

    #[inline(always)]
    fn take(&mut self, moves: &mut impl Moves, ty: Type, taken: Mask, preferred: Mask) -> u8 {
        let class = moves.class(ty);
        let free = class & !taken;
        let register = match free {
            0 => self.evict_one(moves, class),
            _ if free & preferred != 0 => (free & preferred).trailing_zeros() as u8,
            _ => free.trailing_zeros() as u8,
        };
        self.locked |= 1 << register;
        register
    }

    /// Gives up the oldest value, since expressions use their operands last in, first out.
    #[cold]
    fn evict_one(&mut self, moves: &mut impl Moves, class: Mask) -> u8 {
        let oldest =
            registers_in(class & !self.locked).min_by_key(|&register| self.occupants.0[register as usize].value);
        let register = oldest.expect("no instruction needs every register of a class");
        self.spill(moves, register);
        register
    }

    /// Says that `register`, which the instruction has been given, now holds `value`.
    #[inline(always)]
    pub fn define(&mut self, value: Value, ty: Type, uses: u32, register: u8) {
        self.occupants.0[register as usize % REGISTERS] = Occupant { value: Some(value), uses_left: uses, ty };
        self.locations[value].register = register + 1;
        self.live |= Mask::from(uses != 0) << register;
    }

    /// Counts one use, and returns the value's register if it has one.
    #[inline(always)]
    fn consume(&mut self, value: Value) -> Option<u8> {
        let register = self.locations[value].register.checked_sub(1)?;
        let occupant = &mut self.occupants.0[register as usize % REGISTERS];
        occupant.uses_left -= 1;
        self.live &= !(Mask::from(occupant.uses_left == 0) << register);
        Some(register)
    }

    /// A register that holds `value` and must not be written.
    #[inline(always)]
    pub fn input(&mut self, moves: &mut impl Moves, value: Value, ty: Type) -> u8 {
        let Some(register) = self.consume(value) else { return self.reloaded(moves, value, ty, 0) };
        self.locked |= 1 << register;
        register
    }

    /// A register that holds `value` and may be written.
    #[inline(always)]
    pub fn writable(&mut self, moves: &mut impl Moves, value: Value, ty: Type, preferred: Mask) -> u8 {
        let Some(register) = self.consume(value) else { return self.reloaded(moves, value, ty, preferred) };
        let wanted = (self.live | self.locked) >> register & 1 != 0;
        self.locked |= 1 << register;
        if wanted { self.copied(moves, register, ty, preferred) } else { register }
    }

    #[inline(never)]
    fn copied(&mut self, moves: &mut impl Moves, from: u8, ty: Type, preferred: Mask) -> u8 {
        let register = self.temporary(moves, ty, preferred);
        moves.copy(ty, register, from);
        register
    }

    #[inline(never)]
    fn reloaded(&mut self, moves: &mut impl Moves, value: Value, ty: Type, preferred: Mask) -> u8 {
        let register = self.temporary(moves, ty, preferred);
        let home = self.home(moves, value, ty);
        moves.reload(ty, register, home);
        register
    }

    /// Claims `register` and puts `value` in it.
    #[inline(always)]
    pub fn input_in(&mut self, moves: &mut impl Moves, value: Value, ty: Type, register: u8) {
        let Some(from) = self.consume(value) else {
            self.claim(moves, 1 << register);
            let home = self.home(moves, value, ty);
            return moves.reload(ty, register, home);
        };
        let was_locked = self.locked;
        self.locked |= 1 << from;
        self.claim(moves, 1 << register);
        self.locked = was_locked | 1 << register;
        if from != register {
            moves.copy(ty, register, from);
        }
    }

    /// Gives the instruction exactly these registers. It must not have been given them as inputs.
    #[inline(always)]
    pub fn claim(&mut self, moves: &mut impl Moves, registers: Mask) {
        self.locked |= registers;
        if self.live & registers != 0 {
            self.move_out(moves, registers);
        }
    }

    /// Moves values to the highest free registers, which are the last to be claimed.
    #[inline(never)]
    fn move_out(&mut self, moves: &mut impl Moves, registers: Mask) {
        for register in registers_in(self.live & registers) {
            let Occupant { value, uses_left, ty } = self.occupants.0[register as usize];
            match (value, (moves.class(ty) & !self.live & !self.locked).checked_ilog2()) {
                (Some(value), Some(free)) => {
                    moves.copy(ty, free as u8, register);
                    self.live &= !(1 << register);
                    self.define(value, ty, uses_left, free as u8);
                }
                _ => self.spill(moves, register),
            }
        }
    }

    /// Stores every value that is still wanted. The registers keep their contents.
    #[inline(always)]
    pub fn spill_all(&mut self, moves: &mut impl Moves) {
        while self.live != 0 {
            self.spill(moves, self.live.trailing_zeros() as u8);
        }
    }

    /// For a block that goes nowhere. What is left was wanted only by dead or unreachable code.
    #[inline]
    pub fn forget_all(&mut self) {
        for value in registers_in(std::mem::take(&mut self.live))
            .filter_map(|register| self.occupants.0[register as usize].value)
        {
            self.locations[value].register = 0;
        }
    }

    #[inline(never)]
    fn spill(&mut self, moves: &mut impl Moves, register: u8) {
        self.live &= !(1 << register);
        if let Occupant { value: Some(value), ty, .. } = self.occupants.0[register as usize] {
            self.locations[value].register = 0;
            let home = self.home(moves, value, ty);
            moves.spill(ty, home, register);
        }
    }

    /// The value's offset in the frame.
    pub fn home<M: Moves>(&mut self, _: &M, value: Value, ty: Type) -> i32 {
        let home = &mut self.locations[value].home;
        if *home == 0 {
            *home = self.frame.allocate(M::FRAME_GROWS_UP, ty.size().max(8), ty.size().max(8));
        }
        *home
    }
}
