//! Tidies the graph: removes needless parameters, joins a block to its only predecessor, sends edges
//! past empty blocks, and drops branches whose edges are all alike. Each can uncover more for the
//! others, so they take a few rounds.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Cfg, Edge, EdgeId, Function, Inst, Op, Operand, Value};

use crate::{Changed, Context, Pass};

const ROUNDS: usize = 4;
/// Looking for two equal parameters is quadratic.
const MOST_COMPARED_PARAMS: usize = 24;

#[derive(Default)]
pub struct CleanFlow {
    /// Whether a block has one edge and does not dominate its target, so that no other block uses its values.
    keeps_values: IdVec<BlockId, bool>,
    has_copies: bool,
    /// Whether a parameter of a block with several ways in was replaced, which may free others.
    has_joined_copies: bool,
}

impl Pass for CleanFlow {
    const NAME: &'static str = "clean-flow";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let mut changed = Changed::Nothing;
        for _ in 0..ROUNDS {
            let cfg = context.pruned_cfg(function);
            (self.has_copies, self.has_joined_copies) = (false, false);
            for &block in cfg.order()[1..].iter().rev() {
                self.remove_needless_params(function, &cfg, block);
            }
            let joined = self.join_blocks(function, &cfg);
            if self.has_copies {
                function.remove_copies();
                changed |= Changed::Instructions;
            }
            self.keeps_values.refill(false, function.blocks.len());
            for &block in cfg.order() {
                if let [Edge { target, .. }] = function[block].edges[..] {
                    let other = cfg.predecessors(target).get(1);
                    self.keeps_values[block] = cfg.rank(target) < cfg.rank(block)
                        || other.is_some_and(|edge| cfg.rank(edge.block) < cfg.rank(target));
                }
            }
            let mut redirected = false;
            for &block in cfg.order().iter().rev() {
                redirected |= !function[block].edges.is_empty() && self.shorten_edges(function, &cfg, block);
            }
            drop(cfg);
            if joined || redirected {
                context.flow_changed();
                changed = Changed::Flow;
            }
            // A block that was only joined to another has nothing new to show.
            if !redirected && !self.has_joined_copies {
                return changed;
            }
        }
        context.pruned_cfg(function);
        changed
    }
}

impl CleanFlow {
    fn remove_needless_params(&mut self, function: &mut Function, cfg: &Cfg, block: BlockId) {
        let edges = cfg.predecessors(block);
        for position in 0..function[block].params.len() {
            let same = only_argument(function, edges, block, position);
            if let Some(same) = same.or_else(|| equal_param(function, edges, block, position).map(Operand::from)) {
                function.replace(function[block].params[position], same);
                self.has_copies = true;
                self.has_joined_copies |= edges.len() > 1;
            }
        }
    }

    fn join_blocks(&mut self, function: &mut Function, cfg: &Cfg) -> bool {
        let mut joined = false;
        for &block in cfg.order() {
            while let [Edge { target, .. }] = function[block].edges[..]
                && cfg.predecessors(target).len() == 1
                && function[function.terminator(block)].op == Op::Jump
                && function[target].label.is_none()
            {
                // Its parameters, having one argument each, are copies already.
                let [block, target] = function
                    .blocks
                    .get_disjoint_mut([block.index(), target.index()])
                    .expect("a block that only it reaches is unreachable");
                block.insts.pop();
                block.insts.append(&mut target.insts);
                std::mem::swap(&mut block.edges, &mut target.edges);
                target.edges.clear();
                target.params.clear();
                joined = true;
            }
        }
        if joined {
            function.layout.retain(|&block| !function.blocks[block].insts.is_empty());
        }
        joined
    }

    fn shorten_edges(&self, function: &mut Function, cfg: &Cfg, block: BlockId) -> bool {
        let terminator = function[function.terminator(block)];
        let mut changed = false;
        for edge in function.edge_ids(block).filter(|_| terminator.op != Op::IndirectJump) {
            let empty = function[edge].target;
            let ([jump], [onward]) = (&function[empty].insts[..], &function[empty].edges[..]) else { continue };
            let params = &function[empty].params;
            if function[*jump].op != Op::Jump
                || cfg.rank(empty) <= cfg.rank(block)
                || onward.target == empty
                || !(params.is_empty() || self.keeps_values[empty])
                || params.len() > MOST_COMPARED_PARAMS
            {
                continue;
            }
            let position = |arg: Operand| params.iter().position(|&param| arg == param.into());
            let args = onward.args.iter().map(|&arg| position(arg).map_or(arg, |at| function[edge].args[at])).collect();
            function[edge] = Edge { target: onward.target, args, probability: function[edge].probability };
            changed = true;
        }
        let edges = &function[block].edges;
        let is_choice = matches!(terminator.op, Op::Branch | Op::Switch | Op::JumpTable);
        if is_choice && edges[1..].iter().all(|edge| edge.target == edges[0].target && edge.args == edges[0].args) {
            function.keep_only_edge(EdgeId::new(block, 0));
            changed = true;
        }
        changed
    }
}

/// The one value that a parameter can have.
fn only_argument(function: &Function, edges: &[EdgeId], block: BlockId, position: usize) -> Option<Operand> {
    let param = Operand::from(function[block].params[position]);
    let (mut only, mut may_be_undefined) = (Operand::UNDEFINED, false);
    for arg in edges.iter().map(|&edge| function.resolve(function[edge].args[position])) {
        match arg {
            Operand::UNDEFINED => may_be_undefined = true,
            _ if arg == param || arg == only => {}
            _ if only == Operand::UNDEFINED => only = arg,
            _ => return None,
        }
    }
    // A value that arrives along some edges only may not dominate the block.
    (!may_be_undefined || only.as_value().is_none()).then_some(only)
}

/// An earlier parameter that always has the same value.
fn equal_param(function: &Function, edges: &[EdgeId], block: BlockId, position: usize) -> Option<Value> {
    let params = &function[block].params;
    let param = params[position];
    let is_equal = |&(at, &other): &(usize, &Value)| {
        function[other] == Inst::nullary(Op::Param, function[param].ty)
            && edges.iter().all(|&edge| {
                let args = &function[edge].args;
                args[at] == args[position] || (args[at], args[position]) == (other.into(), param.into())
            })
    };
    params[..position].iter().enumerate().take(MOST_COMPARED_PARAMS).find(is_equal).map(|(_, &other)| other)
}
