//! Inlining without optimization.
//!
//! A function that asks always to be inlined is called like any other where no program can tell, since
//! that compiles quicker. It is inlined if it is small, if no object will have its code, if it sees the caller's frame
//! or variadic arguments, or if an `asm` in it wants a constant that only an argument can give.

use brisk_base::BitSet;
use brisk_ir::{Function, Op, Passing};
use brisk_symbols::{SymbolFlags, SymbolId};
use brisk_target::{CodeOptions, OptLevel};

use super::inline::Inliner;
use super::inline_cost::Shape;
use super::{Bodies, Body};
use crate::scalar::Promote;
use crate::{Optimizer, Stage, Unit};

/// Up to this many instructions, calling a function would take a good part of its time.
const SMALL: usize = 64;

#[derive(Default)]
pub struct RequiredInlining {
    bodies: Bodies,
    offered: BitSet<SymbolId>,
}

fn instructions(function: &Function) -> impl Iterator<Item = &brisk_ir::Inst> {
    function.layout.iter().flat_map(|&block| &function[block].insts).map(|&value| &function[value])
}

fn wants_constants(function: &Function) -> bool {
    let mut constraints = function.asms.iter().flat_map(|asm| &asm.asm.operands);
    constraints.any(|constraint| constraint.registers.is_none() && !constraint.memory)
}

/// Makes values of a function's variables, so that constants reach the `asm`s that want them.
fn propagate_constants(stage: Stage, function: &mut Function, optimizer: &mut Optimizer, unit: Unit<'_>) {
    if wants_constants(function) {
        let code = CodeOptions { level: OptLevel::O1, ..unit.code.clone() };
        optimizer.run(stage, function, Unit { code: &code, ..unit });
    }
}

impl RequiredInlining {
    /// Looks at a function that asks always to be inlined, and keeps it if it has to be.
    pub fn offer(&mut self, function: &Function, optimizer: &mut Optimizer, unit: Unit<'_>) {
        self.offered.insert(function.symbol);
        let is_small = instructions(function).count() <= SMALL;
        let passes_pack =
            |signature| function.parameters(signature).last().is_some_and(|last| last.passing == Passing::VariadicPack);
        if !unit.symbols[function.symbol].has(SymbolFlags::DEFINED)
            || is_small
            || wants_constants(function)
            || function.signatures.iter().any(passes_pack)
            || function.insts.iter().any(|inst| matches!(inst.op, Op::VariadicCount | Op::Alloca | Op::FrameAddress))
        {
            let mut function = function.compacted();
            if is_small && !wants_constants(&function) {
                optimizer.context(unit).run::<Promote>(&mut function);
            }
            propagate_constants(Stage::Early, &mut function, optimizer, unit);
            self.bodies.set(Box::new(Body { shape: Shape::of(&function), function }));
        }
    }

    pub fn keeps(&self, function: SymbolId) -> bool {
        self.bodies.get(function).is_some()
    }

    /// Whether it calls a function that asks always to be inlined, but whose body has not come yet.
    pub fn must_wait(&self, function: &Function, unit: Unit<'_>) -> bool {
        let mut callees =
            instructions(function).filter(|inst| inst.op == Op::Call).filter_map(|call| call.a.as_symbol());
        callees.any(|callee| unit.symbols[callee].has(SymbolFlags::ALWAYS_INLINE) && !self.offered.contains(callee))
    }

    pub fn inline_into(&self, function: &mut Function, optimizer: &mut Optimizer, unit: Unit<'_>) {
        if instructions(function)
            .any(|inst| inst.op == Op::Call && inst.a.as_symbol().is_some_and(|callee| self.keeps(callee)))
        {
            let taken = std::mem::replace(function, Function::new(function.symbol));
            let mut body = Body { shape: Shape::default(), function: taken };
            Inliner::new(&self.bodies, None, unit).run(&mut body, optimizer);
            *function = body.function;
            propagate_constants(Stage::Inlined, function, optimizer, unit);
        }
    }
}
