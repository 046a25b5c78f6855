//! What an instruction reads and writes, as the register allocator and the peephole passes need to know.

use crate::table::{Flags, Place, Width};
use crate::{Inst, Mem, Operand, Prefixes, Reg, Role, Shape, Size};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        const READS_FLAGS = Flags::READS_FLAGS.bits() as u8;
        /// Some of the flags may change. Not all need to: `inc` keeps the carry, and a shift by zero keeps all.
        const WRITES_FLAGS = Flags::WRITES_FLAGS.bits() as u8;
        const LOADS = Flags::LOADS.bits() as u8;
        const STORES = Flags::STORES.bits() as u8;
        /// It does something else: it jumps, moves the stack pointer, uses the x87 stack, orders memory.
        const VOLATILE = Flags::VOLATILE.bits() as u8;
        /// Its last two operands may change places, if both are registers.
        const COMMUTATIVE = Flags::COMMUTATIVE.bits() as u8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// The registers that it reads without naming them: bit `n` is `Reg(n)`. A call's are left to the caller.
    pub uses: u32,
    pub defs: u32,
    pub traits: Traits,
}

impl Inst {
    /// Shows each register that it names, those of an address too. `xor x, x` and its like only define `x`.
    #[inline]
    pub fn visit_registers(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        let row = self.row();
        let is_idiom = row.has(Flags::IDIOM)
            && self.shape.memory_position().is_none()
            && self.registers[..self.shape.count()].iter().all(|&register| register == self.registers[0]);
        for (position, spec) in row.specs() {
            match self.shape.kind(position) {
                Shape::REGISTER => {
                    let mut register = self.register(position);
                    visit(&mut register, if is_idiom { Role::Def } else { spec.role });
                    self.set_register(position, register);
                }
                Shape::MEMORY => {
                    for register in [&mut self.registers[position], &mut self.index] {
                        if !matches!(*register, Reg::NONE | Reg::RIP) {
                            visit(register, Role::Use);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    pub fn effects(&self) -> Effects {
        let row = self.row();
        let mut traits = Traits::from_bits_truncate(row.flags.bits() as u8);
        let accessed = row.specs().find(|&(position, _)| self.shape.kind(position) == Shape::MEMORY);
        if let Some((_, spec)) = accessed.filter(|(_, spec)| spec.width != Width::Bytes(0)) {
            traits.set(Traits::LOADS, spec.role != Role::Def);
            traits.set(Traits::STORES, spec.role != Role::Use);
        }
        if self.prefixes.contains(Prefixes::LOCK) {
            traits |= Traits::VOLATILE;
        }
        let counter = u32::from(self.prefixes.contains(Prefixes::REPEAT)) << Reg::RCX.0;
        Effects { uses: row.uses | counter, defs: row.defs | counter, traits }
    }

    /// How many bytes its memory operand reads or writes. SSE wants 16 of them aligned, except to `movups`.
    pub fn memory_size(&self) -> Option<u32> {
        let (row, position) = (self.row(), self.shape.memory_position()?);
        row.specs().nth(position).map(|(_, spec)| row.bytes(spec, self.size as u8).into())
    }

    /// The same instruction with memory in place of the register at `position`, if there is one. A write
    /// to memory does not clear the upper half, as a 32-bit write to a register does.
    pub fn with_memory(&self, position: usize, address: Mem) -> Option<Inst> {
        let can_fold = self.shape.memory_position().is_none() && position < 3 && !self.row().has(Flags::NO_FOLD);
        can_fold.then(|| self.with(position, address)).filter(Inst::is_valid)
    }

    /// The AVX form of an SSE instruction, with the destination repeated as the first source. Any other stays as it is.
    pub fn to_vex(&self) -> Inst {
        let Some(op) = self.op.vex() else { return *self };
        let row = self.row();
        let mut vex = Inst::new(op, if row.is_sized() { self.size } else { Size::Xmm });
        let needs_mask = row.written().any(|spec| spec.place == Place::Hidden(Reg::XMM0.0 as u8));
        let operands = (0..4).map_while(|position| self.operand(position));
        let repeated = self.operand(0).filter(|_| needs_mask || row.has(Flags::VEX_REPEATS));
        let mask = needs_mask.then_some(Operand::Reg(Reg::XMM0));
        for (position, operand) in repeated.into_iter().chain(operands).chain(mask).enumerate() {
            vex = vex.with(position, operand);
        }
        vex
    }
}
