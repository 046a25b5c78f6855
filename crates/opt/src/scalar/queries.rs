//! Gives up on the `IsConstant`s and `ObjectSize`s that simplification could not answer after inlining.

use brisk_ir::{Function, Op, Operand};

use crate::{Changed, Context, Pass};

#[derive(Default)]
pub struct ResolveQueries;

impl Pass for ResolveQueries {
    const NAME: &'static str = "resolve-queries";

    fn run(&mut self, function: &mut Function, _: &mut Context<'_>) -> Changed {
        let mut changed = Changed::Nothing;
        for value in function.insts.ids() {
            let answer = match function[value].op {
                Op::IsConstant => Operand::int(function[value].a.is_constant().into()),
                Op::ObjectSize => function[value].c,
                Op::Within => function[value].a,
                _ => continue,
            };
            function.replace(value, answer);
            changed = Changed::Instructions;
        }
        if changed != Changed::Nothing {
            function.remove_copies();
        }
        changed
    }
}
