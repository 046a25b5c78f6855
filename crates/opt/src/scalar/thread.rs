//! Jump threading: an edge that decides a branch further on goes straight to where that branch would.
//!
//! From each edge into a join, a walk goes forward as long as it can tell which way each block leaves:
//! from the edge's arguments, and from the conditions that led to the edge. The few instructions on the
//! way are copied into one new block, which edges with the same path share. A path never crosses the
//! header of a loop that it stays in, so no loop gains a second entry.

use std::cell::OnceCell;

use brisk_base::HashMap;
use brisk_ir::{BlockId, Cfg, Condition, Dominators, Edge, EdgeId, Function, Inst, Loops, Op, Operand, OperandKind};
use brisk_ir::{SsaRepair, Type, Value};
use brisk_symbols::Linkage;
use brisk_target::OptLevel;
use smallvec::SmallVec;

use super::simplify::{outcomes, verdict_of};
use crate::analysis::{Known, dereferenced, is_word, record_of};
use crate::{Changed, Context, Pass, Unit};

const LONGEST_PATH: usize = 6;
const MOST_PARAMS: usize = 32;
/// How many dominators are asked for the condition that led to them.
const HIGHEST_CONDITION: usize = 10;
const LONGEST_LOOK_BACK: usize = 32;

/// The edge that leaves each block on the way.
type Path = SmallVec<[EdgeId; LONGEST_PATH]>;

/// What a value of a block on the path is, this time.
#[derive(Clone, Copy)]
struct Binding {
    value: Value,
    same_as: Operand,
    known: Known,
}

#[derive(Default)]
pub struct Thread {
    bindings: Vec<Binding>,
    /// Comparisons that hold on the edge.
    conditions: Vec<Inst>,
    copies: HashMap<Path, BlockId>,
    renamed: Vec<(Value, Operand)>,
    repair: SsaRepair,
    made_copies: bool,
}

struct Graph<'a> {
    unit: Unit<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: OnceCell<Loops>,
    /// The most instructions that a path may copy.
    limit: usize,
}

impl Pass for Thread {
    const NAME: &'static str = "thread";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.layout.len() < 4 {
            return Changed::Nothing;
        }
        let (cfg, dominators) = (context.pruned_cfg(function), context.dominators(function));
        let limit = match context.unit.code.level {
            OptLevel::O2 | OptLevel::O3 => 10,
            _ => 2,
        };
        let graph = Graph { unit: context.unit, cfg: &cfg, dominators: &dominators, loops: OnceCell::new(), limit };
        let most_insts = function.insts.len() * 2 + 200;
        // A path goes forward in this order, so it meets only edges that are still as the analyses saw them.
        for &block in cfg.order() {
            for edge in function.edge_ids(block) {
                if function.insts.len() < most_insts
                    && let Some(path) = self.find_path(function, &graph, edge)
                {
                    let known = self.copies.get(&path).copied();
                    let copy = known.unwrap_or_else(|| self.copy(function, &path));
                    self.copies.insert(path, copy);
                    function[edge].target = copy;
                }
            }
        }
        if self.copies.is_empty() {
            return Changed::Nothing;
        }
        self.copies.clear();
        drop((cfg, dominators));
        context.flow_changed();
        let (cfg, dominators) = (context.pruned_cfg(function), context.dominators(function));
        self.repair.run(function, &cfg, &dominators);
        if std::mem::take(&mut self.made_copies) {
            function.remove_copies();
        }
        // The graph that is cached now is the new one.
        Changed::Instructions
    }
}

impl Thread {
    fn find_path(&mut self, function: &Function, graph: &Graph<'_>, start: EdgeId) -> Option<Path> {
        let (cfg, first) = (graph.cfg, function[start].target);
        if !cfg.is_reachable(first) || cfg.predecessors(first).len() < 2 {
            return None;
        }
        let is_entered_backward =
            |block| cfg.predecessors(block).last().is_some_and(|edge| cfg.rank(edge.block) >= cfg.rank(block));
        // From a loop's end, the header's test may be known to leave the loop.
        let is_looping = graph.dominators.dominates(first, start.block);
        let (mut path, mut decided, mut cost, mut edge) = (Path::new(), 0, 0, start);
        self.bindings.clear();
        while path.len() < LONGEST_PATH {
            let block = function[edge].target;
            let may_enter = cfg.is_reachable(block) && (is_looping || !is_entered_backward(block));
            let Some(size) = may_enter.then(|| copying_cost(function, block, graph.limit - cost)).flatten() else {
                break;
            };
            if path.is_empty() {
                self.gather_conditions(function, graph, start, is_looping);
            }
            self.bind(function, edge, is_looping);
            let Some(index) = self.way_out(function, graph, block, (!is_looping).then_some(start.block)) else { break };
            (edge, cost) = (EdgeId::new(block, index), cost + size);
            path.push(edge);
            if is_looping {
                let target = Some(function[edge].target)
                    .filter(|&target| cfg.is_reachable(target) && function[block].edges.len() > 1)?;
                let loops = graph.loops.get_or_init(|| Loops::new(cfg, graph.dominators));
                return (!loops.contains(loops.headed_by(first)?, target)).then_some(path);
            }
            if function[block].edges.len() > 1 {
                decided = path.len();
            }
        }
        path.truncate(decided);
        (decided > 0).then_some(path)
    }

    fn gather_conditions(&mut self, function: &Function, graph: &Graph<'_>, start: EdgeId, is_looping: bool) {
        self.conditions.clear();
        let above = std::iter::successors(Some(start.block), |&block| graph.dominators.parent(block));
        let only_entries = above.take(HIGHEST_CONDITION).filter_map(|block| match graph.cfg.predecessors(block) {
            &[edge] => Some(edge),
            _ => None,
        });
        // Around a loop, they would be about the header's values of the last time.
        for edge in std::iter::once(start).chain(only_entries).filter(|_| !is_looping) {
            let inst = function[function.terminator(edge.block)];
            match inst.op {
                Op::Branch if is_word(inst.ty) => {
                    let condition = if edge.index == 0 { inst.condition() } else { inst.condition().negated() };
                    self.conditions.push(inst.with_condition(condition));
                }
                Op::Switch if edge.index != 0 && function.cases(&inst).len() <= 16 => {
                    let mut cases = function.cases(&inst).iter().filter(|case| case.edge == edge.index);
                    if let (Some(case), None) = (cases.next(), cases.next())
                        && let (Some(low), true) = (Operand::try_int(case.low), case.low == case.high)
                    {
                        self.conditions.push(Inst::branch(Condition::Equal, inst.ty, inst.a, low));
                    }
                }
                _ => {}
            }
        }
    }

    /// What an operand is the same as, and what is known of it.
    fn look_up(&self, function: &Function, operand: Operand, ty: Type) -> (Operand, Known) {
        let constant = |operand| function.constant_value(operand).map(|bits| Known::constant(bits as i64));
        let Some(value) = operand.as_value().filter(|_| is_word(ty)) else {
            return (operand, constant(operand).filter(|_| is_word(ty)).unwrap_or(Known::any(ty)));
        };
        if let Some(binding) = self.bindings.iter().rev().find(|binding| binding.value == value) {
            return (binding.same_as, binding.known);
        }
        let known = Known::of_inst(&function[value], |operand, ty| constant(operand).unwrap_or(Known::any(ty)));
        let tests = self.conditions.iter().filter(|test| test.a == operand);
        (
            operand,
            tests.fold(known, |known, test| known.given(test.condition(), constant(test.b).unwrap_or(Known::any(ty)))),
        )
    }

    /// Notes what the values of an edge's target are when it is entered that way.
    fn bind(&mut self, function: &Function, edge: EdgeId, is_looping: bool) {
        let block = &function[function[edge].target];
        let bound: SmallVec<[Binding; 8]> = (block.params.iter().zip(&function[edge].args))
            .map(|(&value, &arg)| {
                let (same_as, known) = self.look_up(function, arg, function[value].ty);
                Binding {
                    value,
                    same_as: if is_looping && same_as.as_value().is_some() { value.into() } else { same_as },
                    known,
                }
            })
            .collect();
        self.bindings.extend(bound);
        for &value in block.insts.iter().filter(|&&value| function[value].op.is_pure()) {
            let inst = &function[value];
            let known = match inst.op {
                Op::Compare if inst.ty == Type::I32 => {
                    self.decide(function, inst).map_or(Known::BOOLEAN, |holds| Known::constant(holds.into()))
                }
                _ => Known::of_inst(inst, |operand, ty| self.look_up(function, operand, ty).1),
            };
            self.bindings.push(Binding { value, same_as: value.into(), known });
        }
    }

    fn decide(&self, function: &Function, test: &Inst) -> Option<bool> {
        let (condition, ty) = (test.condition(), Some(test.source()).filter(|&ty| is_word(ty))?);
        let ((a, left), (b, right)) = (self.look_up(function, test.a, ty), self.look_up(function, test.b, ty));
        let possible = self.conditions.iter().fold(0b11111, |possible, held| match (held.a, held.b) {
            operands if operands == (a, b) => possible & outcomes(held.condition()),
            operands if operands == (b, a) => possible & outcomes(held.condition().swapped()),
            _ => possible,
        });
        let possible = if a == b { outcomes(Condition::Equal) } else { possible };
        verdict_of(possible, outcomes(condition)).or_else(|| left.compare(condition, right))
    }

    fn way_out(&self, function: &Function, graph: &Graph<'_>, block: BlockId, from: Option<BlockId>) -> Option<usize> {
        let inst = &function[function.terminator(block)];
        match inst.op {
            Op::Jump => Some(0),
            Op::Branch => {
                let is_never_null = || {
                    inst.ty == Type::POINTER
                        && is_never_null(function, graph, self.look_up(function, inst.a, inst.ty).0, from)
                };
                let holds = match (inst.condition(), inst.b) {
                    (Condition::Equal, Operand::ZERO) if is_never_null() => false,
                    (Condition::NotEqual, Operand::ZERO) if is_never_null() => true,
                    _ => self.decide(function, inst)?,
                };
                Some(usize::from(!holds))
            }
            Op::Switch => {
                let (value, cases) = (self.look_up(function, inst.a, inst.ty).1.as_constant()?, function.cases(inst));
                let case = cases.get(cases.partition_point(|case| case.high < value));
                Some(case.filter(|case| case.low <= value).map_or(0, |case| case.edge as usize))
            }
            _ => None,
        }
    }

    /// One block that does what the path's blocks do, and takes its last edge.
    fn copy(&mut self, function: &mut Function, path: &[EdgeId]) -> BlockId {
        let copy = function.new_jump_block(Edge::to(path[0].block));
        self.renamed.clear();
        let rename = |renamed: &[(Value, Operand)], operand: Operand| {
            renamed.iter().find(|&&(value, _)| operand == value.into()).map_or(operand, |&(_, new)| new)
        };
        let mut args: Option<Vec<Operand>> = None;
        self.made_copies |= path[1..].iter().any(|edge| !function[edge.block].params.is_empty());
        for &edge in path {
            let block = edge.block;
            let (params, insts) = (function[block].params.len(), function[block].insts.len() - 1);
            for at in 0..params + insts {
                let value = if at < params { function[block].params[at] } else { function[block].insts[at - params] };
                let (mut inst, loc) = (function[value], function.location(value));
                if inst.b.is_list() {
                    let items = SmallVec::<[Operand; 8]>::from_slice(function.list(inst.b));
                    inst.b = function.new_list(&items);
                }
                let new = match &args {
                    None if at < params => function.add_param(copy, inst.ty),
                    Some(args) if at < params => {
                        function.insert_before_terminator(copy, Inst::unary(Op::Copy, inst.ty, args[at]), loc)
                    }
                    _ => {
                        let new = function.insert_before_terminator(copy, inst, loc);
                        function.map_operands(new, |operand| rename(&self.renamed, operand));
                        new
                    }
                };
                if inst.op.has_result() {
                    self.renamed.push((value, new.into()));
                    self.repair.define(value, block, value.into());
                    self.repair.define(value, copy, new.into());
                }
            }
            args = Some(function[edge].args.iter().map(|&arg| rename(&self.renamed, arg)).collect());
            function[copy].edges[0].target = function[edge].target;
        }
        function[copy].edges[0].args = args.unwrap_or_default();
        copy
    }
}

/// Whether a pointer is an object's address, or was accessed through shortly before the end of `from`.
fn is_never_null(function: &Function, graph: &Graph<'_>, pointer: Operand, from: Option<BlockId>) -> bool {
    match (pointer.kind(), record_of(function, pointer)) {
        (OperandKind::Symbol(symbol), _) => graph.unit.symbols[symbol].linkage != Linkage::Weak,
        (_, Some(record)) => {
            let above = std::iter::successors(from, |&block| graph.dominators.parent(block));
            let mut before = above.flat_map(|block| function[block].insts.iter().rev()).take(LONGEST_LOOK_BACK);
            before.any(|&value| dereferenced(&graph.unit, &function[value]) == Some(record))
        }
        (kind, _) => matches!(kind, OperandKind::Slot(_)),
    }
}

/// What a copy of the block adds to the code, if it can be copied for no more than `limit`.
fn copying_cost(function: &Function, block: BlockId, limit: usize) -> Option<usize> {
    let (params, insts) = (&function[block].params, &function[block].insts);
    let terminator = &function[*insts.last()?];
    if insts.len() > limit + 4
        || params.len() > MOST_PARAMS
        || !matches!(terminator.op, Op::Jump | Op::Branch | Op::Switch)
    {
        return None;
    }
    let cost_of = |&value: &Value| match &function[value] {
        // No edge can decide a test of what the block itself fetches.
        Inst { op: Op::Load | Op::Call, .. } if terminator.a == value.into() => None,
        // A copy of `IsConstant` might say yes, while the code that relies on it is shared.
        Inst { op: Op::Asm | Op::Alloca | Op::IsConstant, .. } => None,
        call @ Inst { op: Op::Call, .. } => {
            (!function.call_signature(call).returns_twice).then(|| 4 + function.list(call.b).len())
        }
        Inst { op: Op::SlotEnd | Op::Truncate | Op::Copy | Op::Jump | Op::Branch | Op::Switch, .. } => Some(0),
        // What the branch tests is folded away with it.
        inst => Some(usize::from(terminator.a != value.into() || !inst.op.is_pure())),
    };
    insts.iter().map(cost_of).sum::<Option<usize>>().filter(|&cost| cost <= limit)
}
