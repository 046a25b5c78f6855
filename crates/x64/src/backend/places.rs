//! Where the arguments of a call go in the System V calling convention.

use brisk_base::align_up;
use brisk_ir::{Parameter, Passing};
use brisk_target::abi::ArgumentRegisters;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its number among the argument registers of its class.
    Register(u32),
    /// By its offset from the first stack argument.
    Stack(u64),
}

/// Gives the parameters of a signature their places, in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Places {
    pub registers: ArgumentRegisters,
    pub stack_size: u64,
    pub stack_align: u64,
}

impl Places {
    #[inline(always)]
    pub fn next(&mut self, parameter: Parameter) -> Place {
        if let Passing::Copy { size, align_log2 } = parameter.passing {
            return self.on_stack(size, 1 << align_log2);
        }
        match self.registers.take(parameter.ty) {
            Some(number) => Place::Register(number),
            None => self.on_stack(parameter.ty.size(), parameter.ty.size().into()),
        }
    }

    fn on_stack(&mut self, size: u32, align: u64) -> Place {
        let offset = align_up(self.stack_size, align);
        self.stack_size = align_up(offset + u64::from(size), 8);
        self.stack_align = self.stack_align.max(align);
        Place::Stack(offset)
    }

    pub fn of(parameters: &[Parameter]) -> Places {
        let mut places = Places::default();
        for &parameter in parameters {
            places.next(parameter);
        }
        places
    }
}
