//! What must happen on every way out of a scope.
//!
//! The cleanups in force form a chain, innermost first. A jump runs those that its target does not
//! share. A forward jump cannot know yet which those are, so it goes to an empty block that is filled
//! at the end of the function.

use brisk_base::{IdVec, Loc, define_id};
use brisk_ir::{BlockId, Inst, Op, Operand, SlotId, Type};
use brisk_tree::{ExprId, LabelId};

use crate::Lowering;

define_id!(pub(crate) CleanupId, "cleanup");

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Evaluate(ExprId),
    /// Frees variable-length objects. The slot holds the stack pointer from before them.
    RestoreStack(SlotId),
    EndSlot(SlotId),
    /// Takes a cleanup off the list that unwinding reads.
    Unlist {
        head: SlotId,
        node: SlotId,
        outer: Operand,
    },
    Nothing,
}

#[derive(Clone, Copy)]
struct Cleanup {
    outer: Option<CleanupId>,
    action: Action,
}

struct ForwardExit {
    block: BlockId,
    from: Option<CleanupId>,
    label: LabelId,
    loc: Loc,
}

#[derive(Default)]
pub(crate) struct Cleanups {
    /// A cleanup's id is greater than those of the ones around it.
    all: IdVec<CleanupId, Cleanup>,
    pub current: Option<CleanupId>,
    /// The head of the list of cleanups in the frame, if unwinding must run them.
    pub list_head: Option<SlotId>,
    forward_exits: Vec<ForwardExit>,
}

impl Cleanups {
    pub fn clear(&mut self) {
        self.all.clear();
        (self.current, self.list_head) = (None, None);
    }

    pub fn push(&mut self, action: Action) {
        self.current = Some(self.all.push(Cleanup { outer: self.current, action }));
    }

    pub fn innermost_listed(&self) -> Option<SlotId> {
        let mut in_force = std::iter::successors(self.current, |&id| self.all[id].outer);
        in_force.find_map(|id| if let Action::Unlist { node, .. } = self.all[id].action { Some(node) } else { None })
    }

    /// Memory from `alloca` outlives the scopes around the call, so they must not free the stack.
    pub fn keep_stack(&mut self) {
        let mut next = self.current;
        while let Some(id) = next {
            if let Action::RestoreStack(_) = self.all[id].action {
                self.all[id].action = Action::Nothing;
            }
            next = self.all[id].outer;
        }
    }
}

impl Lowering<'_> {
    pub(crate) fn defer(&mut self, action: ExprId) {
        self.state.cleanups.push(Action::Evaluate(action));
        if let Some(head) = self.state.cleanups.list_head {
            self.list_cleanup(action, head);
        }
    }

    /// Runs the cleanups in force here but not at `destination`. `returning` skips those that a return does anyway.
    #[inline]
    pub(crate) fn run_cleanups(&mut self, destination: Option<CleanupId>, returning: bool) {
        if self.state.cleanups.current != destination && self.open {
            self.run_cleanup_chain(destination, returning);
        }
    }

    fn run_cleanup_chain(&mut self, mut destination: Option<CleanupId>, returning: bool) {
        let start = self.state.cleanups.current;
        while let Some(id) = self.state.cleanups.current.filter(|&id| Some(id) != destination) {
            if let Some(deeper) = destination.filter(|&other| other > id) {
                destination = self.state.cleanups.all[deeper].outer;
                continue;
            }
            let Cleanup { outer, action } = self.state.cleanups.all[id];
            self.state.cleanups.current = outer;
            match action {
                Action::Evaluate(expr) => self.effect(expr),
                Action::RestoreStack(saved) if !returning => {
                    let pointer = self.code.load(Type::POINTER, saved.into(), 0);
                    self.code.append(Inst::unary(Op::StackRestore, Type::Void, pointer));
                }
                Action::EndSlot(slot) if !returning => self.end_slot(slot),
                Action::Unlist { head, outer, .. } => self.code.store(Type::POINTER, head.into(), 0, outer),
                _ => {}
            }
        }
        self.state.cleanups.current = start;
    }

    pub(crate) fn goto(&mut self, label: LabelId) {
        let block = self.label_block(label);
        let (from, state) = (self.state.cleanups.current, self.state.labels[label]);
        if from.is_none() || state.placed {
            self.run_cleanups(state.cleanup, false);
            return self.jump(block);
        }
        let exit = self.new_block();
        self.state.cleanups.forward_exits.push(ForwardExit { block: exit, from, label, loc: self.code.loc });
        self.state.reached[block] = true;
        self.jump(exit);
    }

    pub(crate) fn finish_forward_exits(&mut self) {
        while let Some(ForwardExit { block, from, label, loc }) = self.state.cleanups.forward_exits.pop() {
            // The slots that look free now are in use where this block runs.
            self.state.slots.clear();
            self.state.cleanups.current = from;
            self.code.loc = loc;
            self.enter(block);
            self.run_cleanups(self.state.labels[label].cleanup, false);
            let target = self.label_block(label);
            self.jump(target);
        }
    }
}
