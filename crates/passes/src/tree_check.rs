//! What edits can break in a tree whose nodes are each well typed: it can come to contain itself, to have a
//! statement twice, or to jump to a label that is gone. The IR's verifier checks the rest, after lowering.

use brisk_base::{BitSet, IdVec, Loc};
use brisk_tree::{Body, Construct, ExprId, ExprKind, LabelId, StmtKind};

use crate::walk::{expression_children, statement_children};
use crate::{Node, Result, Role};

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    /// With whether there are statements in it.
    Done(bool),
}

enum Step {
    Enter(Node),
    /// With how many statements had been seen when it was entered.
    Leave(ExprId, usize),
}

pub(crate) fn check(body: &Body) -> Result {
    let Some(root) = body.root.filter(|&root| matches!(body.stmts[root].kind, StmtKind::Block(_))) else {
        return Err("its body is not a block".into());
    };
    let (mut states, mut seen, mut count) = (IdVec::filled(State::New, body.exprs.len()), BitSet::default(), 0);
    let (mut placed, mut targets): (BitSet<LabelId>, Vec<LabelId>) = Default::default();
    let mut stack = vec![Step::Enter(Node::Statement(root, Role::Free))];
    while let Some(step) = stack.pop() {
        let children = match step {
            Step::Leave(id, before) => {
                states[id] = State::Done(count > before);
                continue;
            }
            Step::Enter(Node::Expression(id, ..)) => match states[id] {
                State::Open => return Err("an expression contains itself".into()),
                State::Done(true) => return Err("an expression with statements in it is used twice".into()),
                State::Done(false) => continue,
                State::New => {
                    states[id] = State::Open;
                    stack.push(Step::Leave(id, count));
                    if let ExprKind::LabelAddress(label) = body[id].kind {
                        targets.push(label);
                    }
                    expression_children(body, id, Role::Free, Loc::NONE)
                }
            },
            Step::Enter(Node::Statement(id, _)) if !seen.insert(id) => return Err("a statement is used twice".into()),
            Step::Enter(Node::Statement(id, _)) => {
                count += 1;
                note_labels(body, body.stmts[id].kind, &mut placed, &mut targets);
                statement_children(body, id, Role::Free)
            }
            Step::Enter(_) => continue,
        };
        stack.extend(children.into_iter().map(Step::Enter));
    }
    targets.extend(body.labels.entries().filter(|(_, label)| label.symbol.is_some()).map(|(id, _)| id));
    if targets.into_iter().all(|label| placed.contains(label)) {
        Ok(())
    } else {
        Err("it jumps to a label that is gone".into())
    }
}

fn note_labels(body: &Body, statement: StmtKind, placed: &mut BitSet<LabelId>, targets: &mut Vec<LabelId>) {
    match statement {
        StmtKind::Label(label) => _ = placed.insert(label),
        StmtKind::Goto(label) => targets.push(label),
        StmtKind::Asm(id) => targets.extend(&body.asms[id].labels),
        StmtKind::Loop { next, exit, .. } => _ = [next, exit].map(|label| placed.insert(label)),
        StmtKind::Switch(id) => {
            let switch = &body.switches[id];
            placed.insert(switch.exit);
            targets.extend(switch.cases.iter().map(|case| case.label).chain([switch.default]));
        }
        StmtKind::Directive(id) => {
            if let Construct::Loop { next, .. } = body.directives[id].construct {
                placed.insert(next);
            }
        }
        _ => {}
    }
}
