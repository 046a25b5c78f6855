//! Blocks, labels and reachability.
//!
//! After a jump, lowering is *closed*: statements make no code until a block that something reaches is
//! entered. Most dead code never gets a block that way. A label or a loop may be reached by an edge
//! that comes later, so it opens a block in any case, and a search at the end drops those that stayed dead.

use brisk_ir::{BlockId, Condition, Edge, Inst, Op, Operand, Type};
use brisk_tree::LabelId;

use crate::Lowering;
use crate::cleanup::CleanupId;

#[derive(Clone, Copy, Default)]
pub(crate) struct LabelState {
    pub block: Option<BlockId>,
    pub address_uses: u32,
    /// The block that a computed goto reaches it through.
    landing: Option<BlockId>,
    pub placed: bool,
    /// The innermost cleanup in force where it is placed.
    pub cleanup: Option<CleanupId>,
}

impl Lowering<'_> {
    #[inline]
    pub(crate) fn new_block(&mut self) -> BlockId {
        self.state.reached.push(false);
        self.code.function.new_block()
    }

    #[inline]
    pub(crate) fn jump_with(&mut self, target: BlockId, args: &[Operand]) {
        if self.open {
            self.code.jump(target, args);
            self.state.reached[target] = true;
            self.open = false;
        }
    }

    pub(crate) fn jump(&mut self, target: BlockId) {
        self.jump_with(target, &[]);
    }

    #[inline]
    pub(crate) fn branch(&mut self, condition: Condition, ty: Type, a: Operand, b: Operand, targets: [BlockId; 2]) {
        self.code.branch(condition, ty, a, b, targets[0], targets[1]);
        self.state.reached[targets[0]] = true;
        self.state.reached[targets[1]] = true;
        self.open = false;
    }

    /// Falls into a block that no later edge will reach.
    pub(crate) fn enter(&mut self, block: BlockId) {
        self.jump(block);
        if self.state.reached[block] {
            self.code.start(block);
            self.open = true;
        }
    }

    /// Falls into a block that later edges may reach.
    pub(crate) fn enter_always(&mut self, block: BlockId) {
        self.jump(block);
        self.may_have_dead_blocks |= !self.state.reached[block];
        self.code.start(block);
        self.open = true;
    }

    /// Gives the rest of an expression a block to go in, though control may never get there.
    pub(crate) fn reopen(&mut self) {
        if !self.open {
            let block = self.new_block();
            self.enter_always(block);
        }
    }

    pub(crate) fn unreachable(&mut self) {
        self.code.append(Inst::nullary(Op::Unreachable, Type::Void));
        self.open = false;
    }

    #[inline]
    pub(crate) fn label_block(&mut self, label: LabelId) -> BlockId {
        self.state.labels[label].block.unwrap_or_else(|| {
            let block = self.new_block();
            *self.state.labels[label].block.insert(block)
        })
    }

    pub(crate) fn place_label(&mut self, label: LabelId) {
        let block = self.label_block(label);
        let symbol = self.body.labels[label].symbol;
        if symbol.is_some() && self.has_computed_goto() {
            let landing = self.new_block();
            self.jump(block);
            self.enter_always(landing);
            self.code.function[landing].label = symbol;
            self.state.labels[label].landing = Some(landing);
        } else {
            self.code.function[block].label = symbol;
        }
        self.enter_always(block);
        self.note_placed(label);
    }

    /// Places a label that only the code before it goes to, such as a loop's exit.
    pub(crate) fn place_forward_label(&mut self, label: LabelId) {
        if let Some(block) = self.state.labels[label].block {
            self.enter(block);
            self.note_placed(label);
        }
    }

    fn note_placed(&mut self, label: LabelId) {
        self.state.labels[label].placed = true;
        self.state.labels[label].cleanup = self.state.cleanups.current;
    }

    /// All of them share one `IndirectJump`, so the edges grow with the labels and not with the product.
    pub(crate) fn computed_goto(&mut self, address: Operand) {
        let dispatch = self.dispatch.unwrap_or_else(|| self.new_block());
        self.dispatch = Some(dispatch);
        self.jump_with(dispatch, &[address]);
    }

    pub(crate) fn finish_blocks(&mut self) {
        if let Some(dispatch) = self.dispatch {
            self.enter(dispatch);
            let address = self.code.function.add_param(dispatch, Type::POINTER);
            self.code.append(Inst::unary(Op::IndirectJump, Type::POINTER, address.into()));
            let landings = self.state.labels.iter().filter_map(|label| label.landing);
            self.code.function[dispatch].edges.extend(landings.map(Edge::to));
        }
        if self.may_have_dead_blocks {
            self.drop_dead_blocks();
        }
    }

    fn drop_dead_blocks(&mut self) {
        let (function, reached, pending) =
            (&mut *self.code.function, &mut self.state.reached, &mut self.state.pending_blocks);
        reached.fill(false);
        reached[function.entry()] = true;
        pending.push(function.entry());
        while let Some(block) = pending.pop() {
            for edge in &function[block].edges {
                if !std::mem::replace(&mut reached[edge.target], true) {
                    pending.push(edge.target);
                }
            }
        }
        function.layout.retain(|&block| reached[block]);
    }
}
