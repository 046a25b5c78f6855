//! Restoring SSA form when values have gained more definitions, as they do when blocks are copied.
//!
//! The definitions of one value meet at their iterated dominance frontier. Each use looks up the
//! dominator tree for the nearest definition or meeting point, and a meeting point gets a parameter only
//! when a use finds it. All values are repaired in one run, which walks the function twice.

use brisk_base::{HashMap, IdVec, define_id};

use crate::debug::Version;
use crate::{BlockId, Cfg, Cloner, Dominators, Frontiers, Function, Groups, Op, Operand, Value};

define_id!(Variable, "variable");

const FEW_MEETINGS: u32 = 24;

/// What is known of a block, for the variables named here.
#[derive(Clone, Copy, Debug)]
struct Mark {
    meeting_of: Option<Variable>,
    known_for: Option<Variable>,
    live_for: Option<Variable>,
    definition: Operand,
}

#[derive(Clone, Debug, Default)]
pub struct SsaRepair {
    variables: IdVec<Value, Option<Variable>>,
    originals: IdVec<Variable, Value>,
    definitions: Groups<Variable, (BlockId, Operand)>,
    users: Groups<Variable, BlockId>,
    frontiers: Frontiers,
    marks: IdVec<BlockId, Mark>,
    work: Vec<BlockId>,
    path: Vec<BlockId>,
    reaching: HashMap<(Variable, BlockId), Operand>,
}

impl SsaRepair {
    /// Says that throughout `block`, `original` means `definition`. Its own block must be given too.
    pub fn define(&mut self, original: Value, block: BlockId, definition: Operand) {
        if self.variables.len() <= original.index() {
            self.variables.resize(original.index() + 1, None);
        }
        let variable = *self.variables[original].get_or_insert_with(|| self.originals.push(original));
        self.definitions.push(variable, (block, definition));
    }

    /// Defines each value of `blocks` in its own block and in the copy that `cloner` has just made.
    pub fn define_copies(&mut self, function: &Function, cloner: &Cloner, blocks: &[BlockId]) {
        for &block in blocks {
            let values = function[block].params.iter().chain(&function[block].insts);
            for &value in values.filter(|&&value| function[value].op.has_result()) {
                self.define(value, block, value.into());
                self.define(value, cloner.block(block), cloner.value(value).into());
            }
        }
    }

    /// Rewrites the uses of the originals, and forgets them. The analyses must be of the function as it is
    /// now, and it must have no unreachable edges: see [`Function::remove_unreachable_blocks`].
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
        if self.originals.is_empty() {
            return;
        }
        self.definitions.finish(self.originals.len());
        self.frontiers.compute(cfg, dominators);
        self.marks.refill(
            Mark { meeting_of: None, known_for: None, live_for: None, definition: Operand::NONE },
            cfg.block_count(),
        );
        // The arguments that this adds are already right, so the last walk must leave them alone.
        let mut added = Vec::new();
        for &block in cfg.order() {
            function.for_each_use(block, |operand| {
                if let Some(variable) = self.variable(operand)
                    && self.definitions[variable].first() != Some(&(block, operand))
                {
                    self.users.push(variable, block);
                }
            });
        }
        self.users.finish(self.originals.len());
        for variable in self.originals.ids() {
            let original = self.originals[variable];
            for &(_, definition) in self.definitions[variable].iter().filter(|it| it.1 != original.into()) {
                let is_parameter = function[original].op == Op::Param;
                function.note_version(
                    original,
                    if is_parameter { Version::Parameter(original) } else { Version::Operand(definition) },
                );
            }
            if self.users[variable].is_empty() {
                continue;
            }
            self.mark(cfg, variable);
            for at in 0..self.users[variable].len() {
                let user = self.users[variable][at];
                let definition = self.find(function, dominators, variable, user);
                self.reaching.insert((variable, user), definition);
            }
            while let Some(meeting) = self.work.pop() {
                for &edge in cfg.predecessors(meeting) {
                    added.push((edge, self.find(function, dominators, variable, edge.block)));
                }
            }
        }
        for &block in cfg.order() {
            function.map_uses(block, |operand| {
                self.variable(operand)
                    .and_then(|variable| self.reaching.get(&(variable, block)))
                    .map_or(operand, |&to| to)
            });
        }
        added.into_iter().for_each(|(edge, arg)| function[edge].args.push(arg));
        self.reaching.clear();
        self.originals.drain(..).for_each(|original| self.variables[original] = None);
    }

    #[inline]
    fn variable(&self, operand: Operand) -> Option<Variable> {
        *self.variables.get(operand.as_value()?.index())?
    }

    /// Marks a variable's definitions and the blocks where they meet.
    fn mark(&mut self, cfg: &Cfg, variable: Variable) {
        for &(block, definition) in self.definitions[variable].iter().filter(|&&(block, _)| cfg.is_reachable(block)) {
            (self.marks[block].known_for, self.marks[block].definition) = (Some(variable), definition);
            self.work.push(block);
        }
        for &meeting in self.frontiers.everywhere() {
            self.marks[meeting].meeting_of = Some(variable);
            self.work.push(meeting);
        }
        // A long chain of frontiers is followed only as far as the variable is live.
        let mut steps = 0;
        while let Some(block) = self.work.pop() {
            steps += 1;
            if steps == FEW_MEETINGS {
                self.mark_live(cfg, variable);
            }
            for &meeting in self.frontiers.of(block) {
                let mark = &mut self.marks[meeting];
                if (steps < FEW_MEETINGS || mark.live_for == Some(variable))
                    && mark.meeting_of.replace(variable) != Some(variable)
                {
                    self.work.push(meeting);
                }
            }
        }
    }

    /// Marks the blocks from whose start a path reaches a use before any definition.
    fn mark_live(&mut self, cfg: &Cfg, variable: Variable) {
        self.path.extend_from_slice(&self.users[variable]);
        while let Some(block) = self.path.pop() {
            let mark = &mut self.marks[block];
            if mark.known_for != Some(variable) && mark.live_for.replace(variable) != Some(variable) {
                self.path.extend(cfg.predecessors(block).iter().map(|edge| edge.block));
            }
        }
    }

    /// The definition that holds in a block. A meeting point that gains a parameter goes to `work`.
    fn find(&mut self, function: &mut Function, dominators: &Dominators, variable: Variable, from: BlockId) -> Operand {
        let mut above = Some(from);
        let definition = loop {
            let Some(block) = above else { break Operand::UNDEFINED };
            if self.marks[block].known_for == Some(variable) {
                break self.marks[block].definition;
            }
            self.path.push(block);
            if self.marks[block].meeting_of == Some(variable) {
                self.work.push(block);
                let param = function.add_param(block, function[self.originals[variable]].ty).into();
                function.note_version(self.originals[variable], Version::Operand(param));
                break param;
            }
            above = dominators.parent(block);
        };
        for block in self.path.drain(..) {
            (self.marks[block].known_for, self.marks[block].definition) = (Some(variable), definition);
        }
        definition
    }
}
