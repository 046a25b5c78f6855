//! The rules that concern more than one directive: how they nest, that no jump crosses the edge of one, and that
//! `default(none)` leaves no variable unlisted. To break the first two would hang or crash the program.

use std::ops::Range;

use brisk_base::{BitSet, IdVec};

use super::Shape;
use super::clause::Clauses;
use crate::prelude::*;

/// How many of each thing the function had at some point. What is made later has a greater number.
#[derive(Clone, Copy)]
struct Counts {
    exprs: usize,
    stmts: usize,
    locals: usize,
    symbols: usize,
    directives: usize,
}

struct Open {
    shape: Shape,
    name: Option<Name>,
    is_ordered: bool,
    data: Vec<(Variable, Sharing)>,
    before: Counts,
}

/// What is known of the directives of the function that is being read.
#[derive(Default)]
pub struct Regions {
    open: Vec<Open>,
    /// The statements of each structured block, inner ones first, with the label that ends an iteration of it.
    blocks: Vec<(Range<usize>, Option<LabelId>)>,
    /// The expressions in each directive.
    extents: IdVec<DirectiveId, Range<usize>>,
}

impl Regions {
    #[inline]
    pub fn has_blocks(&self) -> bool {
        !self.extents.is_empty() || !self.blocks.is_empty()
    }
}

impl Parser {
    pub(super) fn variable_name(&self, variable: Variable) -> Option<Name> {
        match variable {
            Variable::Local(local) => self.body.locals[local].name,
            Variable::Global(symbol) => self.source_name(symbol),
        }
    }

    pub(super) fn enter_region(&mut self, shape: Shape, name: Option<Name>, clauses: &Clauses, loc: Loc) {
        if !clauses.orders_lanes {
            self.check_nesting(shape, name, loc);
        }
        if shape.shares_work() {
            for &(variable, sharing) in &clauses.data {
                let is_reduced = matches!(sharing, Sharing::Reduction(Reduction { section: None, .. }));
                if is_reduced && self.is_private(variable) {
                    error!(
                        self,
                        loc,
                        "the reduction variable {} is private in the enclosing region",
                        self.variable_name(variable)
                    );
                } else if matches!(sharing, Sharing::CopyPrivate) && !self.is_private(variable) {
                    error!(
                        self,
                        loc,
                        "{} must be private or 'threadprivate' for 'copyprivate'",
                        self.variable_name(variable)
                    );
                }
            }
        }
        let (body, symbols) = (&self.body, self.unit.symbols.len());
        let (exprs, stmts, locals, directives) =
            (body.exprs.len(), body.stmts.len(), body.locals.len(), body.directives.len());
        let before = Counts { exprs, stmts, locals, symbols, directives };
        self.function.regions.open.push(Open {
            shape,
            name,
            is_ordered: clauses.ordered,
            data: clauses.data.clone(),
            before,
        });
    }

    /// Whether each thread of the current team has its own instance of a variable.
    fn is_private(&self, variable: Variable) -> bool {
        let team = self.function.regions.open.iter().rfind(|open| open.shape == Shape::Parallel);
        let listed = team.and_then(|team| team.data.iter().find(|&&(listed, _)| listed == variable));
        match (listed, variable) {
            (Some((_, sharing)), _) => !matches!(sharing, Sharing::Shared),
            (None, Variable::Local(local)) => team.is_none_or(|team| local.index() >= team.before.locals),
            (None, Variable::Global(_)) => self.is_thread_local(variable),
        }
    }

    fn check_nesting(&mut self, shape: Shape, name: Option<Name>, loc: Loc) {
        use Shape::*;
        let open = &self.function.regions.open;
        if shape == Critical && open.iter().any(|outer| outer.shape == Critical && outer.name == name) {
            return error!(self, loc, "'critical' cannot be inside a 'critical' region of the same name");
        }
        let mut is_in_loop = open.is_empty();
        for outer in open.iter().rev() {
            let is_forbidden = match (shape, outer.shape) {
                (Simd, _) => false,
                (_, Simd | ForSimd) => true,
                (_, Parallel) => break,
                (Ordered, For) => {
                    is_in_loop = outer.is_ordered;
                    break;
                }
                (_, TaskGroup) => false,
                (Master, _) => outer.shape.shares_work() || outer.shape == Task,
                _ => shape.shares_work() || matches!(shape, Barrier | Ordered),
            };
            if is_forbidden {
                return error!(
                    self,
                    loc,
                    "'{}' cannot be closely nested inside '{}'",
                    shape.name(),
                    outer.shape.name()
                );
            }
        }
        if shape == Ordered && !is_in_loop && open.iter().any(|outer| outer.shape != TaskGroup) {
            error!(self, loc, "'ordered' must be closely nested inside a loop with an 'ordered' clause");
        }
    }

    pub(super) fn leave_region(&mut self, directive: DirectiveId, clauses: &Clauses, loc: Loc) {
        let Some(Open { shape, before, .. }) = self.function.regions.open.pop() else { return };
        self.function.regions.extents.push(before.exprs..self.body.exprs.len());
        if clauses.needs_listing {
            for variable in self.unlisted_variables(directive, before, &clauses.listed) {
                self.muted = false;
                let text = "{} is not listed in a clause of this '{}', which has 'default(none)'";
                error!(self, loc, text, self.variable_name(variable), shape.name());
            }
        }
    }

    /// The variables from outside that a directive's body uses and that none of its clauses names.
    fn unlisted_variables(&self, directive: DirectiveId, before: Counts, listed: &[Variable]) -> Vec<Variable> {
        let (body, mut used, mut pending) = (&self.body, Vec::new(), Vec::new());
        let inner = || body.directives.ids().take(directive.index()).skip(before.directives);
        let is_hidden = |variable, by: DirectiveId| {
            let Directive { construct, data, .. } = &body.directives[by];
            matches!(construct, Construct::Loop { levels, .. } if levels.iter().any(|level| level.variable == variable))
                || data.iter().any(|&(own, sharing)| {
                    own == variable && matches!(sharing, Sharing::Private { first: false, last: false })
                })
        };
        for statement in &body.stmts.as_slice()[before.stmts..] {
            body.for_each_expression(statement.kind, |expr| pending.push(expr));
        }
        for id in inner() {
            used.extend(
                body.directives[id].data.iter().map(|&(variable, _)| variable).filter(|&it| !is_hidden(it, id)),
            );
        }
        let mut seen = BitSet::with_capacity(body.exprs.len());
        while let Some(expr) = pending.pop() {
            // The clauses of a combined directive were read before this part of it began.
            if expr.index() >= before.exprs && !seen.contains(expr) {
                seen.insert(expr);
                body.for_each_operand(expr, |operand| pending.push(operand));
                let is_hidden = |variable| {
                    inner()
                        .any(|id| self.function.regions.extents[id].contains(&expr.index()) && is_hidden(variable, id))
                };
                used.extend(body[expr].kind.variable().filter(|&variable| !is_hidden(variable)));
            }
        }
        let mut known: HashSet<_> = body.directives[directive].data.iter().map(|&(variable, _)| variable).collect();
        known.extend(listed);
        used.reverse();
        used.retain(|&variable| {
            let (is_outer, ty) = match variable {
                Variable::Local(local) => (local.index() < before.locals, body.locals[local].ty),
                Variable::Global(symbol) => (symbol.index() < before.symbols, self.unit.symbol_type(symbol)),
            };
            let is_settled = self.is_function(ty)
                || self.deep_qualifiers(ty).contains(Qualifiers::CONST)
                || self.is_thread_local(variable);
            is_outer && !is_settled && self.variable_name(variable).is_some() && known.insert(variable)
        });
        used
    }

    /// Reads code that control must enter at its start and leave at its end, or by `next`.
    pub(super) fn structured_block<R>(&mut self, next: Option<LabelId>, read: impl FnOnce(&mut Self) -> R) -> R {
        let (start, functions, loc) = (self.body.stmts.len(), self.schedule.nested.len(), self.token.loc);
        let result = read(self);
        self.function.regions.blocks.push((start..self.body.stmts.len(), next));
        if self.schedule.nested.len() > functions {
            error!(self, loc, "a nested function inside an OpenMP construct is not supported");
        }
        result
    }

    /// Checks the jumps of a function that has directives, and forgets those.
    #[cold]
    pub(crate) fn finish_regions(&mut self) {
        let (blocks, body) = (std::mem::take(&mut self.function.regions).blocks, &self.body);
        let mut statement_blocks = vec![None; body.stmts.len()];
        // A label that is placed nowhere is `None`. The exit of a shared loop is one.
        let mut label_blocks = IdVec::<LabelId, _>::filled(None, body.labels.len());
        for (number, (statements, next)) in blocks.into_iter().enumerate() {
            statement_blocks[statements].iter_mut().for_each(|block| _ = block.get_or_insert(number));
            next.into_iter().for_each(|next| label_blocks[next] = Some(Some(number)));
        }
        let mut jumps = Vec::new();
        for (&Stmt { loc, kind }, &block) in body.stmts.iter().zip(&statement_blocks) {
            let mut jump = |label| jumps.push((loc, block, label));
            match kind {
                StmtKind::Label(label) => label_blocks[label] = Some(block),
                StmtKind::Loop { next, exit, .. } => {
                    (label_blocks[next], label_blocks[exit]) = (Some(block), Some(block))
                }
                StmtKind::Switch(switch) => {
                    let Switch { cases, default, exit, .. } = &body.switches[switch];
                    label_blocks[*exit] = Some(block);
                    cases.iter().map(|case| case.label).chain([*default]).map(Some).for_each(jump);
                }
                StmtKind::Asm(asm) => body.asms[asm].labels.iter().copied().map(Some).for_each(jump),
                StmtKind::Goto(label) => jump(Some(label)),
                StmtKind::Return(_) => jump(None),
                _ => {}
            }
        }
        jumps.retain(|&(_, from, label)| match label {
            Some(label) => label_blocks[label].map_or(body.labels[label].name.is_none(), |to| to != from),
            None => from.is_some(),
        });
        jumps.dedup_by_key(|&mut (loc, ..)| loc);
        for (loc, ..) in jumps {
            self.muted = false;
            error!(self, loc, "control cannot jump into or out of an OpenMP construct");
        }
    }
}
