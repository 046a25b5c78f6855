//! The loops of `for` and `simd`, whose headers must have the canonical form that lets them be counted.
//!
//! Each part of a header is read as ordinary C, and the tree that comes of it is then taken apart.

use super::Shape;
use super::clause::Clauses;
use crate::prelude::*;

/// How deep in a sum the variable of an increment is looked for.
const DEEPEST_TERM: u32 = 32;

impl Parser {
    pub(super) fn loop_nest(&mut self, shape: Shape, clauses: &mut Clauses) -> (Construct, Option<StmtId>) {
        let (mut levels, mut braces) = (Vec::new(), 0);
        for depth in 0..clauses.collapse {
            while depth > 0 && self.eat(Kind::LeftBrace) {
                braces += 1;
            }
            while self.at(Kind::Pragma) && !self.at_openmp() {
                self.pragma();
            }
            if !self.at(Kind::For) {
                let text = if depth == 0 {
                    "a 'for' loop must follow this directive"
                } else {
                    "'collapse' needs more perfectly nested loops"
                };
                error!(self, self.token.loc, "{}", text);
                break;
            }
            let loc = self.token.loc;
            self.muted = false;
            if let Some(level) = self.loop_header() {
                levels.push(level);
                self.check_level(&levels, shape, clauses, loc);
            }
        }
        let [next, exit] = [(); 2].map(|()| self.body.labels.push(Label::default()));
        let targets = self.function.jumps.enter_loop(Some(next), exit);
        let body = self.structured_block(Some(next), Self::substatement);
        self.function.jumps.leave_loop(targets);
        for _ in 0..braces {
            while self.eat(Kind::Semicolon) {}
            if !self.at(Kind::RightBrace) {
                error!(self, self.token.loc, "collapsed loops must be perfectly nested");
                self.block_items(false);
            }
            self.expect(Kind::RightBrace);
        }
        let (kind, chunk) = clauses.schedule.unwrap_or((ScheduleKind::Static, None));
        let schedule = (shape != Shape::Simd).then_some(Schedule { kind, chunk, ordered: clauses.ordered });
        (Construct::Loop { levels, next, schedule, waits: !clauses.no_wait }, body)
    }

    /// Checks the last of some loops, and settles how its variable is shared.
    fn check_level(&mut self, levels: &[LoopLevel], shape: Shape, clauses: &mut Clauses, loc: Loc) {
        let [outer @ .., level] = levels else { return };
        let (variable, name) = (level.variable, self.variable_name(level.variable));
        let mut pending = vec![level.start, level.bound, level.step];
        while let Some(expr) = pending.pop() {
            match self.body[expr].kind.variable() {
                Some(named) if named == variable => {
                    error!(self, loc, "the limits and the step of a loop cannot use its variable {}", name)
                }
                Some(named) if outer.iter().any(|outer| outer.variable == named) => {
                    error!(self, loc, "collapsed loops that depend on {} are not supported", self.variable_name(named))
                }
                _ => self.body.for_each_operand(expr, |operand| pending.push(operand)),
            }
        }
        if outer.iter().any(|outer| outer.variable == variable) {
            error!(self, loc, "two collapsed loops have the variable {}", name);
        } else if self.is_thread_local(variable) {
            error!(self, loc, "the loop variable {} cannot be 'threadprivate'", name);
        }
        // After `simd`, a variable that is declared outside has the value that the plain loop would leave.
        let last = Sharing::Private { first: false, last: true };
        let is_own = self.scopes.here().iter().any(|binding| matches!((binding.meaning, variable), (Meaning::Local(one), Variable::Local(other)) if one == other));
        match clauses.data.iter_mut().find(|(listed, _)| *listed == variable).map(|(_, sharing)| sharing) {
            None if shape != Shape::For && !is_own => clauses.data.push((variable, last)),
            None | Some(Sharing::Private { first: false, .. }) => {}
            Some(sharing @ Sharing::Linear(_)) if shape != Shape::For => *sharing = last,
            Some(_) => error!(self, loc, "the loop variable {} can only be 'private' or 'lastprivate'", name),
        }
    }

    fn loop_header(&mut self) -> Option<LoopLevel> {
        let (loc, start) = (self.take().loc, self.function.statements.len());
        self.expect(Kind::LeftParen);
        let start_loc = self.token.loc;
        self.loop_start();
        let is_declaration = |&&id: &&StmtId| matches!(self.body.stmts[id].kind, StmtKind::Declare(_));
        let declarations = self.function.statements[start..].iter().filter(is_declaration).count();
        let first = (self.function.statements.len() > start).then(|| self.function.statements.pop()).flatten();
        let test_loc = self.token.loc;
        let test = self.loop_clause(Kind::Semicolon, 1, |parser, operand| parser.condition(operand).expr);
        let step_loc = self.token.loc;
        let step = self.loop_clause(Kind::RightParen, 0, Self::discard);

        let first = first.filter(|_| declarations <= 1).and_then(|first| match self.body.stmts[first].kind {
            StmtKind::Evaluate(expr) if let ExprKind::Assign(place, start) = self.body[expr].kind => {
                Some((self.body[place].kind.variable()?, self.body[place].ty, start))
            }
            _ => None,
        });
        let Some((variable, ty, start)) = first else {
            return self.not_canonical(start_loc, "this loop must start by setting one variable");
        };
        if !(self.is_integer(ty) || self.is_pointer(ty))
            || self.kind(ty) == TypeKind::Bool
            || ty.has(Qualifiers::ATOMIC)
        {
            return self.not_canonical(loc, "the variable of this loop must be an integer or a pointer");
        }
        let ty = ty.unqualified();
        let Some(step) = step.and_then(|step| self.loop_step(step, variable, step_loc)) else {
            return self.not_canonical(step_loc, "this loop must add an integer to its variable, or subtract one");
        };
        let Some((test, bound)) = test.and_then(|test| self.loop_test(test, variable, ty, step)) else {
            return self.not_canonical(
                test_loc,
                "this loop must compare its variable with an integer or a pointer, by '<', '<=', '>' or '>='",
            );
        };
        // The sum wraps at the width of the variable, so the direction of the loop says what sign the step has.
        let width = if self.is_pointer(ty) { Type::I64 } else { self.promoted(ty) };
        let width = self.with_signedness(width, matches!(test, Comparison::Greater | Comparison::GreaterEqual));
        let step = self.converted(step, width);
        let start = self.body.expr(ty, ExprKind::Convert(start));
        Some(LoopLevel { variable, start, test, bound, step: self.convert(step, Type::I64) })
    }

    fn not_canonical(&mut self, loc: Loc, text: &str) -> Option<LoopLevel> {
        error!(self, loc, "{}", text);
        None
    }

    fn is_variable(&self, expr: ExprId, variable: Variable) -> bool {
        self.body[self.without_conversions(expr)].kind.variable() == Some(variable)
    }

    /// The comparison with the variable on its left, and the bound.
    fn loop_test(&self, test: ExprId, variable: Variable, ty: Type, step: Operand) -> Option<(Comparison, ExprId)> {
        use Comparison::*;
        let ExprKind::Compare(comparison, left, right) = self.body[test].kind else { return None };
        let is_left = self.is_variable(left, variable);
        let comparison = match (comparison, is_left, self.known(step)) {
            _ if !is_left && !self.is_variable(right, variable) => return None,
            (NotEqual, _, Some(1)) | (Less, true, _) | (Greater, false, _) => Less,
            (NotEqual, _, Some(-1)) | (Greater, true, _) | (Less, false, _) => Greater,
            (LessEqual, true, _) | (GreaterEqual, false, _) => LessEqual,
            (GreaterEqual, true, _) | (LessEqual, false, _) => GreaterEqual,
            _ => return None,
        };
        let bound = if is_left { right } else { left };
        let is_alike = if self.is_pointer(ty) {
            self.is_pointer(self.body[bound].ty)
        } else {
            self.is_integer(self.body[bound].ty)
        };
        is_alike.then_some((comparison, bound))
    }

    /// What an expression adds to the variable, as a `long`.
    fn loop_step(&mut self, step: ExprId, variable: Variable, loc: Loc) -> Option<Operand> {
        let mut terms = Vec::new();
        let is_sum = match self.body[step].kind {
            ExprKind::Update { op, place, value, .. } => {
                terms.push((op, value));
                self.is_variable(place, variable)
            }
            ExprKind::Assign(place, value) => {
                self.is_variable(place, variable) && self.find_terms(value, variable, &mut terms, 0)
            }
            _ => false,
        };
        let mut sum = self.constant(Type::I64, 0, loc);
        for &(op, term) in &terms {
            let term = Operand::new(term, self.body[term].ty.unqualified(), loc);
            if !matches!(op, BinaryOp::Add | BinaryOp::Subtract) || !self.is_integer(term.ty) {
                return None;
            }
            sum = self.compute(op, Type::I64, sum, term);
        }
        (is_sum && !terms.is_empty()).then_some(sum)
    }

    /// Whether an expression is the variable with some terms added or subtracted, which it collects.
    fn find_terms(&self, sum: ExprId, variable: Variable, terms: &mut Vec<(BinaryOp, ExprId)>, depth: u32) -> bool {
        let (ExprKind::Binary(op, left, right) | ExprKind::Offset(op, left, right)) =
            self.body[self.without_conversions(sum)].kind
        else {
            return self.is_variable(sum, variable);
        };
        let mut orders = [(left, right), (right, left)].into_iter().take(if op == BinaryOp::Add { 2 } else { 1 });
        let found =
            orders.find(|&(inner, _)| depth < DEEPEST_TERM && self.find_terms(inner, variable, terms, depth + 1));
        terms.extend(found.map(|(_, term)| (op, term)));
        found.is_some()
    }
}
