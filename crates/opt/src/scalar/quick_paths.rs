//! Does in line what a call to the C library nearly always comes to, and calls only for the rest.
//!
//! A square root is one instruction unless `errno` must be set. A comparison with a constant string
//! usually ends at the first character.

use brisk_ir::{BlockId, Builder, Condition, Edge, Function, Inst, Op, Operand, Probability, Type};

use crate::analysis::constant_string;
use crate::{Changed, Context, Pass, Unit};

#[derive(Default)]
pub struct QuickPaths;

enum Quick {
    Root(Operand),
    Strings([Operand; 2]),
}

impl Pass for QuickPaths {
    const NAME: &'static str = "quick-paths";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let mut changed = Changed::Nothing;
        for position in 0..if function.signatures.is_empty() { 0 } else { function.layout.len() } {
            let block = function.layout[position];
            for at in (0..function[block].insts.len()).rev() {
                if let Some(quick) = quick_path(&context.unit, function, &function[function[block].insts[at]]) {
                    guard(function, block, at, quick);
                    changed = Changed::Flow;
                }
            }
        }
        if changed != Changed::Nothing {
            function.remove_copies();
        }
        changed
    }
}

fn quick_path(unit: &Unit<'_>, function: &Function, call: &Inst) -> Option<Quick> {
    let name = (call.op == Op::Call).then(|| unit.library_callee(call))??;
    let mut types = function.parameters(function.call_signature(call)).iter().map(|parameter| parameter.ty);
    let is_constant = |text| constant_string(unit.symbols, unit.code.interposable(), function, text).is_some();
    match (name, call.ty, function.list(call.b)) {
        (b"sqrt", Type::F64, &[operand]) | (b"sqrtf", Type::F32, &[operand]) => {
            types.eq([call.ty]).then_some(Quick::Root(operand))
        }
        (b"strncmp", _, &[.., limit]) if limit.as_int() <= Some(0) => None,
        (b"strcmp", Type::I32, &[first, second]) | (b"strncmp", Type::I32, &[first, second, _]) => {
            (types.all(|ty| ty == Type::I64) && (is_constant(first) || is_constant(second)))
                .then_some(Quick::Strings([first, second]))
        }
        _ => None,
    }
}

/// Moves the call at a position of a block to a block of its own, behind a test.
fn guard(function: &mut Function, block: BlockId, at: usize, quick: Quick) {
    let value = function[block].insts[at];
    let (call, loc, rest) = (function[value], function.location(value), function.split_block(block, at));
    let calling = function.new_jump_block(Edge::to(rest));
    let called = function.insert_before_terminator(calling, call, loc);
    function[block].insts.pop();
    function[block].edges.clear();
    let mut builder = Builder { function, block, loc };
    let chance = match quick {
        Quick::Root(operand) => {
            // Comparing the operand with zero would raise an exception for a quiet NaN.
            let root = builder.unary(Op::FSqrt, call.ty, operand);
            builder.branch(Condition::Unordered, call.ty, root, root, calling, rest);
            function.replace(value, root);
            Probability(1)
        }
        Quick::Strings(strings) => {
            let [first, second] = strings.map(|string| {
                let character = builder.load(Type::I8, string, 0);
                builder.resize(Type::I32, Type::I8, false, character)
            });
            let difference = builder.binary(Op::Sub, Type::I32, first, second);
            builder.branch(Condition::Equal, Type::I32, difference, Operand::ZERO, calling, rest);
            function[block].edges[1].args.push(difference);
            function[calling].edges[0].args.push(called.into());
            let result = function.add_param(rest, Type::I32);
            function.replace(value, result.into());
            Probability::percent(30)
        }
    };
    function[block].edges[0].probability = Some(chance);
    function[block].edges[1].probability = Some(chance.complement());
}
