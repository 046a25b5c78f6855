//! The x86-64 side of the optimizing tier, around the allocator of [`brisk_codegen::machine`].
//!
//! [`record`] is the selector's sink and makes machine IR. [`natives`] keeps the x86 instructions that
//! it stands for, and answers the allocator's questions about them. [`output`] then writes the frame
//! and the blocks, each through [`peephole`].

mod frame;
mod natives;
mod output;
mod peephole;
mod record;

use brisk_codegen::Error;
use brisk_codegen::machine::{Description, FrameRules, Generator, Inspector};
use brisk_codegen::uses::Uses;

use crate::backend::context::Context;
use crate::{Emitter, Mem, Reg};
use natives::{Natives, Target, slot_base};

/// So many bytes of slots and arguments are less than a page, however they are aligned.
const UNPROBED: u64 = 4000;

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub(crate) struct Optimizer {
    generator: Generator,
    natives: Natives,
    lines: Vec<peephole::Line>,
}

impl Optimizer {
    pub fn inspector(&mut self) -> &mut Inspector {
        &mut self.generator.inspector
    }

    pub fn compile(
        &mut self,
        context: &Context,
        uses: &mut Uses,
        emitter: &mut Emitter,
    ) -> Result<Option<Description>, Error> {
        let Self { generator, natives, lines } = self;
        generator.inspector.start(context.function.symbol);
        record::record(context, uses, &mut generator.builder, natives, emitter)?;
        let target = Target { context, natives };
        let probes = context.options.stack_clash_protection;
        let rules = FrameRules {
            returns_twice: context.needs.returns_twice,
            is_unconditional: natives.moves_stack || probes && context.needs.outgoing > UNPROBED,
            // Probing a large frame takes a register, which is only sure to be free on entry.
            most_late_bytes: probes.then(|| UNPROBED.saturating_sub(context.needs.outgoing)),
            guard: context.guard,
        };
        generator.finish(context.function, &target, context.options, rules)?;
        let frame = output::write(&target, &generator.builder.function, &generator.prologues, lines, emitter)?;
        generator.inspector.after("emit", &generator.builder.function, &target);
        let function = &generator.builder.function;
        let slot = |slot| {
            let address = frame.resolve(function, Mem::at(slot_base(slot), 0), true);
            (address.base.dwarf(), address.displacement)
        };
        Ok(context
            .options
            .debug_info
            .then(|| generator.whereabouts.describe(function, |number| Reg(number.into()).dwarf(), slot)))
    }
}
