//! Machine IR and the register allocator of the optimizing tier. Nothing here knows an instruction set.
//!
//! A target's sink records instructions through a [`Builder`], [`Generator::finish`] gives every
//! variable its places and orders the blocks, and the target emits [`Function::schedule`].

mod assign;
mod build;
mod check;
mod coalesce;
mod flow;
mod function;
mod inspect;
mod liveness;
mod moves;
mod occupancy;
mod prepare;
mod range;
mod region;
mod rewrite;
mod slots;
mod split;
#[cfg(test)]
mod tests;
mod tidy;
mod whereabouts;
mod wrap;

use brisk_base::Loc;
use brisk_ir::SlotId;
use brisk_target::{CodeOptions, OptLevel};

use crate::Error;
pub use build::{Builder, block_for};
pub use function::{BlockId, Constant, ConstantId, Function, Inst, Kind, Operand, Place, Role, Traits, Variable};
pub use function::{Edge, FLAGS, Mask, Visit, registers_in};
pub use inspect::{Dump, Inspector, PASSES};
pub use whereabouts::Description;

#[derive(Clone, Copy)]
pub struct RegisterFile {
    /// The registers for integers, in the order in which they are tried: callee-saved ones last. The
    /// numbers in each list are less than 32 apart.
    pub general: &'static [u8],
    /// Those for everything else.
    pub vector: &'static [u8],
    /// Those of them for a value of more than eight bytes, which a callee may save only in part.
    pub wide: &'static [u8],
    pub callee_saved: Mask,
    /// Arithmetic has a destination of its own.
    pub has_three_operands: bool,
}

/// What the allocator asks of a target about the function at hand.
pub trait Machine {
    fn registers(&self) -> RegisterFile;
    /// Whether an operand, a variable, can be its slot instead, or `constant` if that is its value.
    fn can_fold(&self, function: &Function, inst: &Inst, operand: usize, constant: Option<ConstantId>) -> bool;
    /// Whether a constant can be put in a variable's slot without a register.
    fn can_store(&self, function: &Function, constant: ConstantId, variable: Variable) -> bool;

    /// Whether two instructions of the target are the same, operands included.
    fn are_same(&self, function: &Function, first: &Inst, second: &Inst) -> bool;

    fn register_name(&self, number: u8) -> String;
    fn describe(&self, function: &Function, inst: &Inst) -> String;
    fn describe_constant(&self, function: &Function, constant: ConstantId) -> String;
}

/// What restricts the frame of a function.
#[derive(Clone, Copy, Default)]
pub struct FrameRules {
    /// After a second return, any slot may be read that was live at the first.
    pub returns_twice: bool,
    /// The frame must be set up on entry.
    pub is_unconditional: bool,
    /// With more bytes of slots than this, so it must.
    pub most_late_bytes: Option<u64>,
    /// The slot that lies above all the others.
    pub guard: Option<SlotId>,
}

/// The buffers of all the passes, kept from one function to the next.
#[derive(Default)]
pub struct Generator {
    pub builder: Builder,
    pub inspector: Inspector,
    /// The framed blocks that start with the prologue. With none, it is at the entry if that is framed.
    pub prologues: Vec<BlockId>,
    pub whereabouts: whereabouts::Whereabouts,
    preparation: prepare::Preparation,
    liveness: liveness::Liveness,
    coalescer: coalesce::Coalescer,
    assignment: assign::Assignment,
    rewriter: rewrite::Rewriter,
    tidier: tidy::Tidier,
}

impl Generator {
    /// Takes the builder's function, made from `source`, from selected code to its schedule.
    pub fn finish(
        &mut self,
        source: &brisk_ir::Function,
        machine: &dyn Machine,
        options: &CodeOptions,
        rules: FrameRules,
    ) -> Result<(), Error> {
        self.whereabouts.start(source, &self.builder);
        let Self { builder, inspector, preparation, liveness, coalescer, assignment, rewriter, tidier, .. } = self;
        let file = machine.registers();
        let (function, callee_saved) = (&mut builder.function, file.callee_saved);
        let for_speed = options.level != OptLevel::Size;
        let shrinks = !rules.returns_twice && !rules.is_unconditional;
        function.sort_blocks();
        inspector.after("expand", function, machine);

        preparation.run(function, for_speed && !rules.returns_twice, file.has_three_operands);
        let block_count = function.blocks.len();
        if shrinks && for_speed {
            wrap::plan(function);
        }
        if function.blocks.len() != block_count {
            function.sort_blocks();
        }
        inspector.after("prepare", function, machine);

        liveness.compute(function);
        coalesce::commute(function, liveness);
        let original = options.checking.then(|| function.operands.clone());
        self.whereabouts.tag(source, function);
        coalescer.run(function, liveness);
        inspector.after("coalesce", function, machine);

        assignment.run(function, liveness, machine, for_speed)?;
        rewriter.run(function, liveness, assignment);
        if !rules.returns_twice {
            // Each class apart, since even an undefined value must not be found in a register of the other.
            for is_int in [true, false] {
                let spills =
                    rewriter.slots.entries().filter(|&(variable, _)| function.variables[variable].is_int() == is_int);
                let lifetimes =
                    spills.filter_map(|(variable, slot)| Some(((*slot)?, liveness.ranges[variable].clone())));
                let lifetimes = lifetimes.collect();
                slots::share(function, lifetimes);
            }
            slots::share(function, slots::lifetimes(source, &builder.loops));
        }
        inspector.after("allocate", function, machine);
        original.map_or(Ok(()), |original| check::check(function, &original)).map_err(internal_error)?;

        self.whereabouts.save_idle_copies(function);
        tidier.run(function);
        inspector.after("tidy", function, machine);

        flow::arrange(function, &mut tidier.predecessors, callee_saved);
        slots::lay_out(function, rules.guard);
        let shrinks = shrinks && rules.most_late_bytes.is_none_or(|most| function.slots_size <= most);
        self.prologues = wrap::decide(function, callee_saved, shrinks);
        tidy::reuse_comparisons(function, &tidier.predecessors, machine);
        flow::schedule(function, for_speed);
        self.whereabouts.follow(source, function);
        inspector.after("final", function, machine);
        if options.checking { check::check_liveness(function).map_err(internal_error) } else { Ok(()) }
    }
}

#[cold]
fn internal_error(fault: String) -> Error {
    Error::new(Loc::NONE, format!("internal compiler error in register allocation: {fault}"))
}
