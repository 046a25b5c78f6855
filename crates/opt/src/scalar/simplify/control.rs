//! Entering and leaving blocks: which edges can be taken, and what they bring to their targets.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Condition, EdgeId, Function, Inst, Op, Operand, Type, Value};

use super::facts::float_orders;
use super::{Walk, cannot_wrap};
use crate::Changed;
use crate::analysis::{Known, is_word};

/// What holds along an edge.
#[derive(Clone, Copy, Default)]
enum Assumption {
    #[default]
    Nothing,
    Holds(Condition, Type, Operand, Operand),
    /// Two floats are in one of these orders.
    Orders(u8, Operand, Operand),
    Within(Operand, Type, i64, i64),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Ahead,
    Reached,
    Skipped,
}

#[derive(Clone, Copy, Default)]
struct Arrival {
    progress: Progress,
    /// How many edges that can be taken have been found to lead here.
    edges: u32,
    assumption: Assumption,
}

#[derive(Default)]
pub struct Arrivals {
    blocks: IdVec<BlockId, Arrival>,
    /// For a parameter, the argument of every edge so far, or the parameter itself if they differ.
    arguments: IdVec<Value, Operand>,
    /// The least and the greatest case of each edge of a switch.
    bounds: Vec<(i64, i64)>,
}

impl Arrivals {
    pub fn reset(&mut self, function: &Function) {
        self.blocks.refill(Arrival::default(), function.blocks.len());
        self.arguments.resize(function.insts.len(), Operand::NONE);
    }

    #[inline]
    pub fn is_skipped(&self, block: BlockId) -> bool {
        self.blocks[block].progress == Progress::Skipped
    }
}

impl Walk<'_> {
    /// Settles the block's parameters and notes its condition. Returns false if nothing reaches it.
    pub(super) fn arrive(&mut self) -> bool {
        let (block, arrivals) = (self.block, &self.tables.arrivals);
        let Arrival { edges, assumption, .. } = arrivals.blocks[block];
        let (mut has_back_edge, mut has_side_entry) = (false, block == self.function.entry());
        for edge in self.cfg.predecessors(block) {
            if arrivals.blocks[edge.block].progress == Progress::Ahead {
                *if self.dominators.dominates(block, edge.block) { &mut has_back_edge } else { &mut has_side_entry } =
                    true;
            }
        }
        let is_cut_off = self.dominators.parent(block).is_some_and(|parent| arrivals.is_skipped(parent));
        if is_cut_off || edges == 0 && !has_side_entry {
            self.tables.arrivals.blocks[block].progress = Progress::Skipped;
            return false;
        }
        for position in 0..self.function[block].params.len() {
            let param = self.function[block].params[position];
            let ty = self.function[param].ty;
            if has_side_entry {
                self.tables.known[param] = Known::any(ty);
            } else if has_back_edge {
                self.tables.known[param] = self.known_around_loop(param, position);
            } else if self.tables.arrivals.arguments[param] != param.into() {
                self.replace(param, self.tables.arrivals.arguments[param]);
            } else if let Some(constant) = self.tables.known[param].as_constant() {
                let constant = self.constant(ty, constant);
                self.replace(param, constant);
            }
        }
        self.tables.arrivals.blocks[block].progress = Progress::Reached;
        match assumption {
            _ if edges != 1 || has_side_entry => {}
            Assumption::Holds(condition, ty, a, b) => self.assume(condition, ty, a, b, 0),
            Assumption::Within(operand, ty, low, high) => self.assume_within(operand, ty, Known::range(low, high)),
            Assumption::Orders(orders, a, b) => self.assume_orders(orders, a, b),
            Assumption::Nothing => {}
        }
        true
    }

    /// Widens what is known of a parameter on entering its loop by a glance at the back edges' arguments.
    fn known_around_loop(&self, param: Value, position: usize) -> Known {
        let ty = self.function[param].ty;
        let (any, mut known) = (Known::any(ty), self.tables.known[param]);
        let edges = self.cfg.predecessors(self.block);
        if !is_word(ty) || edges.len() > 8 {
            return any;
        }
        for &edge in edges.iter().filter(|edge| self.tables.arrivals.blocks[edge.block].progress == Progress::Ahead) {
            let arg = self.function[edge].args[position];
            let inst = self.definition(arg);
            known = match (inst.op, self.int(inst.b)) {
                _ if arg == param.into() => known,
                _ if let Some(constant) = self.int(arg) => known.join(Known::constant(constant)),
                (Op::Add, Some(step)) if inst.a == param.into() && cannot_wrap(&inst) => {
                    // Another back edge may bring a bound on the other side, from which this goes on.
                    if step > 0 { Known::range(known.low, any.high) } else { Known::range(any.low, known.high) }
                }
                _ => known.join(Known::of_inst(&inst, |operand, ty| {
                    self.int(operand).map_or(Known::any(ty), Known::constant)
                })),
            };
        }
        known.meet(any)
    }

    /// Simplifies the terminator, and tells the targets what comes along its edges.
    pub(super) fn leave(&mut self, terminator: Value) {
        let block = self.block;
        let taken = match self.function[terminator].op {
            Op::Branch => self.branch(terminator),
            Op::Switch | Op::JumpTable => self.switch(terminator),
            Op::IndirectJump => self.function[terminator].a.as_symbol().and_then(|label| {
                self.function[block].edges.iter().position(|edge| self.function[edge.target].label == Some(label))
            }),
            _ => None,
        };
        if let Some(taken) = taken {
            self.function.keep_only_edge(EdgeId::new(block, taken));
            self.changed = Changed::Flow;
        }
        let inst = self.function[terminator];
        for edge in self.function.edge_ids(block) {
            let assumption = match inst.op {
                Op::Branch if inst.ty.is_float() => {
                    let holding = float_orders(inst.condition());
                    Assumption::Orders(if edge.index == 0 { holding } else { !holding }, inst.a, inst.b)
                }
                Op::Branch if edge.index == 0 => Assumption::Holds(inst.condition(), inst.ty, inst.a, inst.b),
                Op::Branch => Assumption::Holds(inst.condition().negated(), inst.ty, inst.a, inst.b),
                Op::Switch | Op::JumpTable => match self.tables.arrivals.bounds[edge.index as usize] {
                    (low, high) if low <= high => Assumption::Within(inst.a, inst.ty, low, high),
                    _ => Assumption::Nothing,
                },
                _ => Assumption::Nothing,
            };
            self.take_edge(edge, assumption);
        }
    }

    fn take_edge(&mut self, edge: EdgeId, assumption: Assumption) {
        let target = self.function[edge].target;
        let arrival = &mut self.tables.arrivals.blocks[target];
        let (is_first, is_ahead) = (arrival.edges == 0, arrival.progress == Progress::Ahead);
        (arrival.edges, arrival.assumption) = (arrival.edges + 1, assumption);
        for position in 0..self.function[edge].args.len() {
            let arg = self.function.resolve(self.function[edge].args[position]);
            self.function[edge].args[position] = arg;
            if !is_ahead {
                continue;
            }
            let param = self.function[target].params[position];
            let ty = self.function[param].ty;
            let known = match assumption {
                _ if !is_word(ty) => Known::NOTHING,
                Assumption::Holds(condition, _, a, b) if a == arg && a.as_value().is_some() => {
                    self.known(arg, ty).given(condition, self.known(b, ty))
                }
                _ => self.known(arg, ty),
            };
            let (so_far, same) = (&mut self.tables.known[param], &mut self.tables.arrivals.arguments[param]);
            *so_far = if is_first { known } else { so_far.join(known) };
            *same = if is_first || *same == arg { arg } else { param.into() };
        }
    }

    /// Returns the number of the edge that it always takes, if there is one.
    fn branch(&mut self, terminator: Value) -> Option<usize> {
        let before = self.function[terminator];
        let defined = |operand| if operand == Operand::UNDEFINED { Operand::ZERO } else { operand };
        let test = Inst::compare(before.condition(), before.ty, defined(before.a), defined(before.b));
        let (test, is_inverted) = match self.settle_condition(test) {
            Ok(settled) => settled,
            Err(holds) => return Some(usize::from(!holds)),
        };
        let after = Inst::branch(test.condition(), test.source(), test.a, test.b);
        if after != before {
            self.overwrite(terminator, &after);
        }
        if is_inverted {
            self.function[self.block].edges.swap(0, 1);
            self.changed = Changed::Flow;
        }
        None
    }

    fn switch(&mut self, terminator: Value) -> Option<usize> {
        let inst = self.function[terminator];
        let known = self.known(inst.a, inst.ty);
        let cases = self.function.cases(&inst);
        let bounds = &mut self.tables.arrivals.bounds;
        bounds.clear();
        bounds.resize(self.function[self.block].edges.len(), (i64::MAX, i64::MIN));
        for case in cases {
            let (low, high) = &mut bounds[case.edge as usize];
            (*low, *high) = (case.low.min(*low), case.high.max(*high));
        }
        if inst.op == Op::Switch {
            bounds[0] = (i64::MIN, i64::MAX);
        }
        match cases.get(cases.partition_point(|case| case.high < known.low)) {
            Some(case) if case.low <= known.low && known.high <= case.high => Some(case.edge as usize),
            Some(case) if case.low <= known.high => None,
            _ => Some(0),
        }
    }
}
