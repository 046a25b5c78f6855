//! Keeps an `int` index in 64 bits even when it does not advance on every trip, as in `if (c) out[k++] = x`.
//!
//! A web is the parameters that pass one variable around, with the constant steps that cannot wrap. If it is
//! extended more often than other values flow into it, those are extended instead, and the web becomes wide.

use brisk_base::HashMap;
use brisk_ir::{BlockId, Flags, Function, Inst, Op, Operand, SsaRepair, Type, Value};

use super::nest::{LoopPass, Nest};
use crate::{Changed, Context};

const LARGEST_WEB: usize = 24;
const MOST_PREDECESSORS: usize = 8;

#[derive(Default)]
pub(crate) struct Widen {
    /// The extensions in loops, and how often each value is extended by them.
    extensions: Vec<Value>,
    demand: HashMap<Value, f32>,
    /// The wide value that stands for each member of a widened web.
    twins: HashMap<Value, Value>,
    web: Vec<Value>,
}

impl LoopPass for Widen {
    const NAME: &'static str = "widen";

    fn run(&mut self, function: &mut Function, nest: &Nest, _: &mut SsaRepair, _: &mut Context<'_>) -> Changed {
        self.extensions.clear();
        self.demand.clear();
        self.twins.clear();
        for &block in nest.loops.order().iter().filter(|&&block| nest.loops.innermost(block).is_some()) {
            for &value in &function[block].insts {
                let inst = &function[value];
                let keeps_sign = inst.op == Op::SignExtend
                    || inst.op == Op::ZeroExtend && inst.flags().contains(Flags::NO_SIGNED_WRAP);
                if keeps_sign
                    && (inst.ty, inst.source()) == (Type::I64, Type::I32)
                    && let Some(member) = member(function, nest, inst.a)
                {
                    self.extensions.push(value);
                    *self.demand.entry(member).or_default() += nest.frequencies[block];
                }
            }
        }
        for at in 0..self.extensions.len() {
            let extension = self.extensions[at];
            let Some(narrow) = function[extension].a.as_value() else { continue };
            if !self.twins.contains_key(&narrow) && self.gather(function, nest, narrow).is_some() {
                self.widen(function, nest);
            }
            if let Some(&twin) = self.twins.get(&narrow) {
                function.replace(extension, twin.into());
            }
        }
        if self.twins.is_empty() {
            return Changed::Nothing;
        }
        function.remove_copies();
        Changed::Instructions
    }
}

/// A parameter in a loop, or a step from one.
fn member(function: &Function, nest: &Nest, operand: Operand) -> Option<Value> {
    let is_step =
        |inst: &Inst| inst.op == Op::Add && inst.b.as_int().is_some() && inst.flags().contains(Flags::NO_SIGNED_WRAP);
    let mut chain = std::iter::successors(operand.as_value(), |&value| function[value].a.as_value()).take(4);
    let root = chain.find(|&value| !is_step(&function[value]) || nest.home(value).is_none())?;
    operand.as_value().filter(|_| function[root].op == Op::Param && nest.home(root).is_some())
}

fn param_number(function: &Function, block: BlockId, param: Value) -> Option<usize> {
    function[block].params.iter().take(4 * LARGEST_WEB).position(|&its| its == param)
}

impl Widen {
    /// Collects the members that a value is made from, if widening them pays.
    fn gather(&mut self, function: &Function, nest: &Nest, start: Value) -> Option<()> {
        self.web.clear();
        self.web.extend(member(function, nest, start.into()));
        let (mut at, mut gain) = (0, 0.0);
        while let Some(&value) = self.web.get(at) {
            at += 1;
            gain += self.demand.get(&value).unwrap_or(&0.0);
            let (home, mut sources) = (nest.home(value)?, Vec::new());
            if function[value].op == Op::Param {
                let (number, edges) = (param_number(function, home, value)?, nest.cfg.predecessors(home));
                (edges.len() <= MOST_PREDECESSORS && self.web.len() <= LARGEST_WEB).then_some(())?;
                sources.extend(edges.iter().map(|&edge| (edge.block, function[edge].args[number])));
            } else {
                sources.push((home, function[value].a));
            }
            for (block, source) in sources {
                match member(function, nest, source) {
                    Some(member) => self.web.extend((!self.web.contains(&member)).then_some(member)),
                    None if source.as_value().is_some_and(|value| !self.twins.contains_key(&value)) => {
                        gain -= 1.5 * nest.frequencies[block]
                    }
                    None => {}
                }
            }
        }
        (gain > 0.0).then_some(())
    }

    fn widen(&mut self, function: &mut Function, nest: &Nest) {
        for &value in &self.web {
            let twin = function.new_inst(Inst { ty: Type::I64, ..function[value] }, function.location(value));
            self.twins.insert(value, twin);
        }
        for &value in &self.web {
            let (Some(home), twin) = (nest.home(value), self.twins[&value]) else { continue };
            let wide = |function: &mut Function, block, narrow: Operand| match narrow
                .as_value()
                .and_then(|value| self.twins.get(&value))
            {
                Some(&twin) => twin.into(),
                None => function.before_terminator(block, |builder| builder.resize(Type::I64, Type::I32, true, narrow)),
            };
            // The twin takes the member's place, and the member follows it as its lower half.
            if let Some(number) = param_number(function, home, value) {
                for &edge in nest.cfg.predecessors(home) {
                    function[edge].args[number] = wide(function, edge.block, function[edge].args[number]);
                }
                function[home].params[number] = twin;
                function[home].insts.insert(0, value);
            } else {
                function[twin].a = wide(function, home, function[value].a);
                let at = function[home].insts.iter().position(|&its| its == value).unwrap_or(0);
                function[home].insts.insert(at, twin);
            }
            function[value] = Inst::convert(Op::Truncate, Type::I32, Type::I64, twin.into());
        }
    }
}
