//! Repeats the body of a tiny hot loop, whose counting and branching would be much of its work.

use brisk_ir::{Cloner, EdgeId, Function, Op, Operand, SsaRepair, Type};
use brisk_target::OptLevel;

use super::affine::{Induction, add_multiple, evaluate};
use super::nest::{Loop, LoopPass, Nest};
use super::strip::Strip;
use super::trips::Trips;
use crate::{Changed, Context};

#[derive(Default)]
pub(crate) struct UnrollPartly {
    cloner: Cloner,
}

impl LoopPass for UnrollPartly {
    const NAME: &'static str = "unroll-partly";

    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed {
        let mut changed = Changed::Nothing;
        for each in nest.innermost().filter(|each| each.blocks().len() == 1 && each.is_hot()) {
            changed |= Changed::Flow.when(self.unroll(function, each, repair, context.unit.code.level).is_some());
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        super::tidy(function, context);
    }
}

impl UnrollPartly {
    fn unroll(
        &mut self,
        function: &mut Function,
        each: Loop<'_>,
        repair: &mut SsaRepair,
        level: OptLevel,
    ) -> Option<()> {
        let (back, exit) = each.only_test(function)?;
        let factor = if each.size_up_to(function, 20)? <= 10 { 4 } else { 2 };
        let is_plain =
            each.insts(function).all(|inst| !inst.has_effect() || inst.op == Op::Branch || inst.op == Op::Store);
        let trips = Trips::of(&mut Induction::new(function, each)).filter(|trips| is_plain && trips.is_certain)?;
        // Short of `-O3`, only loops of vectors, which wait for nothing, and only if no rest remains.
        let has_vectors = each.insts(function).any(|inst| inst.ty.is_vector());
        let is_even = trips.constant.is_some_and(|count| count >= 32 && count % u64::from(factor) == 0);
        if !(is_even && has_vectors) && level != OptLevel::O3 {
            return None;
        }
        let results = each.results(function);
        let mut strip = Strip::begin(function, each, &trips, factor, false);
        let builder = &mut strip.builder;
        let first = evaluate(builder, each, trips.test.left, &strip.inits);
        let repeats = builder.binary(Op::Add, Type::I64, strip.main_trips, Operand::int(-1));
        let repeats = builder.resize(trips.ty, Type::I64, true, repeats);
        let last = add_multiple(builder, trips.ty, first, repeats, trips.step);
        let (mut args, mut main_header) = (strip.inits.clone(), None);
        for _ in 0..factor {
            self.cloner.clone_blocks(builder.function, each.blocks());
            let copy = self.cloner.block(each.header);
            builder.jump(copy, &args);
            args = std::mem::take(&mut builder.function[EdgeId { block: copy, ..back }].args);
            builder.function[copy].insts.pop();
            builder.function[copy].edges.clear();
            (builder.block, main_header) = (copy, main_header.or(Some(copy)));
        }
        strip.close_main(trips.ty, self.cloner.operand(trips.test.left), last, main_header?, args.clone());
        let results: Vec<_> = results.into_iter().map(|value| (value, self.cloner.value(value).into())).collect();
        strip.finish((back, exit), args, Some(&results), repair);
        Some(())
    }
}
