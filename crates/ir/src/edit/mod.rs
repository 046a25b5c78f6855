//! Changing a function that is already built.
//!
//! There are no use lists. To replace a value, a pass turns it into a `Copy`; to delete one, into a
//! `Nop`; and at its end one sweep, [`Function::remove_copies`], updates every use. New blocks go to the
//! end of the layout, which a late pass puts in order.

mod cloner;
mod repair;

use brisk_base::{BitSet, Loc};
use brisk_symbols::SymbolId;
pub use cloner::Cloner;
pub use repair::SsaRepair;

use crate::{Block, BlockId, Builder, Cfg, Edge, EdgeId, Function, Inst, Op, Operand, Type, Value};

impl Function {
    pub fn edge_ids(&self, block: BlockId) -> impl Iterator<Item = EdgeId> + use<> {
        (0..self[block].edges.len()).map(move |index| EdgeId::new(block, index))
    }

    /// The instruction that computes an operand, if one does.
    #[inline]
    pub fn definition(&self, operand: Operand) -> Option<&Inst> {
        operand.as_value().map(|value| &self[value])
    }

    /// Puts a new instruction at position `at` of a block.
    pub fn insert(&mut self, block: BlockId, at: usize, inst: Inst, loc: Loc) -> Value {
        let value = self.new_inst(inst, loc);
        self[block].insts.insert(at, value);
        value
    }

    pub fn insert_before_terminator(&mut self, block: BlockId, inst: Inst, loc: Loc) -> Value {
        self.insert(block, self[block].insts.len() - 1, inst, loc)
    }

    /// Lets `build` append instructions just before a block's terminator.
    pub fn before_terminator<R>(&mut self, block: BlockId, build: impl FnOnce(&mut Builder) -> R) -> R {
        let terminator = self.terminator(block);
        self[block].insts.pop();
        let result = build(&mut Builder { loc: self.location(terminator), function: self, block });
        self[block].insts.push(terminator);
        result
    }

    /// A new block, at the end of the layout, that only takes `edge`.
    pub fn new_jump_block(&mut self, edge: Edge) -> BlockId {
        let block = self.new_block();
        self.layout.push(block);
        self.end_with_jump(block, edge, Loc::NONE);
        block
    }

    fn end_with_jump(&mut self, block: BlockId, edge: Edge, loc: Loc) {
        let jump = self.new_inst(Inst::nullary(Op::Jump, Type::Void), loc);
        self[block].insts.push(jump);
        self[block].edges.push(Edge { probability: None, ..edge });
    }

    /// Puts a new block on an edge, which must not be an `IndirectJump`'s. The arguments move to its jump.
    pub fn split_edge(&mut self, edge: EdgeId) -> BlockId {
        let args = std::mem::take(&mut self[edge].args);
        let block = self.new_jump_block(Edge { args, ..Edge::to(self[edge].target) });
        self[edge].target = block;
        block
    }

    /// Moves a block's instructions from position `at` on, and its edges, to a new block that it jumps to.
    pub fn split_block(&mut self, block: BlockId, at: usize) -> BlockId {
        let rest = self.new_block();
        self.layout.push(rest);
        self[rest].insts = self[block].insts.split_off(at);
        self[rest].edges = std::mem::take(&mut self[block].edges);
        self.end_with_jump(block, Edge::to(rest), self.location(self[rest].insts[0]));
        rest
    }

    /// Makes a block's terminator a jump along `edge`.
    pub fn set_jump(&mut self, block: BlockId, edge: Edge) {
        let terminator = self.terminator(block);
        self[terminator] = Inst::nullary(Op::Jump, Type::Void);
        self[block].edges.clear();
        self[block].edges.push(Edge { probability: None, ..edge });
    }

    /// Makes a block's terminator a jump along one of its own edges.
    pub fn keep_only_edge(&mut self, edge: EdgeId) {
        let kept = self[edge.block].edges.swap_remove(edge.index as usize);
        self.set_jump(edge.block, kept);
    }

    /// Makes an instruction or a parameter stand for `with`, until [`Function::remove_copies`].
    #[inline]
    pub fn replace(&mut self, value: Value, with: Operand) {
        self[value] = Inst::unary(Op::Copy, self[value].ty, with);
    }

    /// Looks through `Copy`s.
    #[inline]
    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(&Inst { op: Op::Copy, a, .. }) = self.definition(operand) {
            operand = a;
        }
        operand
    }

    /// Visits the operands of a block's instructions and the arguments of its edges.
    #[inline]
    pub fn for_each_use(&self, block: BlockId, mut visit: impl FnMut(Operand)) {
        for &value in &self[block].insts {
            self.for_each_operand(value, &mut visit);
        }
        self[block].edges.iter().flat_map(|edge| &edge.args).copied().for_each(visit);
    }

    /// Replaces each operand that [`Function::for_each_use`] would visit.
    #[inline]
    pub fn map_uses(&mut self, block: BlockId, mut map: impl FnMut(Operand) -> Operand) {
        for at in 0..self[block].insts.len() {
            self.map_operands(self[block].insts[at], &mut map);
        }
        self[block].edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }

    /// Replaces each symbol that it names, its own too.
    pub fn map_symbols(&mut self, mut map: impl FnMut(SymbolId) -> SymbolId) {
        self.symbol = map(self.symbol);
        for block in self.layout.clone() {
            self[block].label = self[block].label.map(&mut map);
            self.map_uses(block, |operand| operand.as_symbol().map_or(operand, |symbol| map(symbol).into()));
        }
    }

    /// Points every use of a `Copy` at its source. Then takes `Copy`s and `Nop`s out of the blocks, and,
    /// where they stand among the parameters, their arguments off the edges.
    pub fn remove_copies(&mut self) {
        let is_gone = |inst: &Inst| matches!(inst.op, Op::Copy | Op::Nop);
        let mut shrinking = BitSet::default();
        for &block in &self.layout {
            if self[block].params.iter().any(|&param| is_gone(&self[param])) {
                shrinking.insert(block);
            }
        }
        for at in 0..self.layout.len() {
            let block = self.layout[at];
            let mut insts = std::mem::take(&mut self[block].insts);
            insts.retain(|&value| {
                let inst = self[value];
                if is_gone(&inst) {
                    return false;
                }
                let mut uses_copy = false;
                self.for_each_operand(value, |operand| uses_copy |= self.definition(operand).is_some_and(is_gone));
                if uses_copy {
                    self.resolve_operands(value);
                }
                true
            });
            self[block].insts = insts;
            let mut edges = std::mem::take(&mut self[block].edges);
            for edge in &mut edges {
                if shrinking.contains(edge.target) {
                    let mut params = self[edge.target].params.iter();
                    edge.args.retain(|_| params.next().is_some_and(|&param| !is_gone(&self[param])));
                }
                edge.args.iter_mut().for_each(|arg| *arg = self.resolve_and_shorten(*arg));
            }
            self[block].edges = edges;
        }
        for block in shrinking.iter() {
            self.blocks[block].params.retain(|&param| !is_gone(&self.insts[param]));
        }
    }

    #[inline(never)]
    fn resolve_operands(&mut self, value: Value) {
        let inst = self[value];
        let [a, b, c] = [inst.a, inst.b, inst.c].map(|operand| self.resolve_and_shorten(operand));
        self[value] = Inst { a, b, c, ..inst };
        for item in 0..self.list(b).len() {
            self.list_mut(b)[item] = self.resolve_and_shorten(self.list(b)[item]);
        }
    }

    /// Resolves, and points the whole chain at its end so that no chain is walked twice.
    #[inline]
    fn resolve_and_shorten(&mut self, mut operand: Operand) -> Operand {
        let source = self.resolve(operand);
        while operand != source
            && let Some(copy) = operand.as_value()
        {
            operand = std::mem::replace(&mut self[copy].a, source);
        }
        source
    }

    /// Takes the blocks that nothing reaches out of the layout, and returns whether there were any. `cfg`
    /// remains true.
    pub fn remove_unreachable_blocks(&mut self, cfg: &Cfg) -> bool {
        let found = self.layout.len() != cfg.order().len();
        if found {
            for block in self.layout.extract_if(.., |block| !cfg.is_reachable(*block)) {
                self.blocks[block] = Block::default();
            }
        }
        found
    }

    /// The same function, with nothing in its tables that its blocks do not use, and with blocks and
    /// values numbered in the order of the layout.
    pub fn compacted(&self) -> Function {
        let mut compact = Function::new(self.symbol);
        (compact.features, compact.tracks_locations) = (self.features, self.tracks_locations);
        compact.signature = compact.import_signature(self, &self.signature);
        let mut cloner = Cloner::default();
        cloner.import(&mut compact, self);
        _ = compact.debug.import(self, &cloner, None);
        for &block in &self.layout {
            compact[cloner.block(block)].label = self[block].label;
        }
        compact
    }
}
