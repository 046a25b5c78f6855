//! What an instruction reads and writes, as the register allocator and the peephole passes need to know.

use crate::table::Kind;
use crate::{Inst, Reg, Role, Shape, Update};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        const READS_FLAGS = 1 << 0;
        const WRITES_FLAGS = 1 << 1;
        const LOADS = 1 << 2;
        const STORES = 1 << 3;
        /// It does something else: it jumps, orders memory, or talks to the system.
        const VOLATILE = 1 << 4;
        /// Its last two operands may change places.
        const COMMUTATIVE = 1 << 5;
        /// Its result may share no register with an input.
        const EARLY = 1 << 6;
        const READS_LINK = 1 << 7;
        const WRITES_LINK = 1 << 8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// The registers that it reads without naming them: bit `n` is `Reg(n)`. A call's are left to the caller.
    pub uses: u64,
    pub defs: u64,
    pub traits: Traits,
}

impl Inst {
    /// Shows each register that it names, those of an address too, but not the zero register. Of a list or
    /// of the pair of `casp` it shows only the first.
    #[inline]
    pub fn visit_registers(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        let mut visit = |register: &mut Reg, role| {
            if !matches!(*register, Reg::ZR | Reg::NONE) {
                visit(register, role);
            }
        };
        for (position, spec) in self.form().operands().iter().enumerate() {
            match self.shape.kind(position) {
                Shape::REGISTER | Shape::LANE => visit(&mut self.registers[position], spec.role),
                Shape::MEMORY => {
                    let role = if self.update == Update::None { Role::Use } else { Role::UseDef };
                    visit(&mut self.registers[position], role);
                    self.registers.get_mut(position + 1).into_iter().for_each(|index| visit(index, Role::Use));
                }
                _ => {}
            }
        }
    }

    #[inline]
    pub fn effects(&self) -> Effects {
        let form = self.form();
        let mut traits = form.traits;
        let accessed = self.shape.memory_position().map(|position| &form.specs[position]);
        if let Some(spec) = accessed.filter(|spec| spec.kind != Kind::Address) {
            traits.set(Traits::LOADS, spec.role != Role::Def);
            traits.set(Traits::STORES, spec.role != Role::Use);
        }
        let link_if = |wanted| u64::from(traits.contains(wanted)) << Reg::LR.0;
        Effects { uses: link_if(Traits::READS_LINK), defs: link_if(Traits::WRITES_LINK), traits }
    }

    /// How many bytes its memory operand reads or writes.
    pub fn memory_size(&self) -> Option<u32> {
        let form = self.form();
        let spec = &form.specs[self.shape.memory_position()?];
        (spec.kind != Kind::Address).then(|| self.accessed_bytes(form, spec))
    }
}
