//! Where a function names and changes each variable.
//!
//! One walk in source order gives every node and statement a *position*. Whether a variable belongs to a
//! region, whether the region changes it, and whether it is set before a safe point are then comparisons
//! of positions.

use brisk_base::{HashMap, IdVec, with_stack};
use brisk_tree::*;
use smallvec::SmallVec;

/// The positions from `start` to `end`, inclusive.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const ALL: Span = Span { start: 0, end: u32::MAX };

    pub fn covers(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// How many of some sorted positions are in it.
    pub fn count(self, positions: &[u32]) -> usize {
        let before = positions.partition_point(|&at| at < self.start);
        positions[before..].partition_point(|&at| at <= self.end)
    }
}

#[derive(Clone, Default)]
pub(super) struct Use {
    /// From its first mention to its last.
    pub named: Span,
    /// Zero for what lives as long as the function.
    declared: u32,
    /// The block that declares it.
    pub scope: Option<StmtId>,
    /// It has no storage of its own.
    pub is_placed: bool,
    /// It may change where the function does not say so.
    pub escapes: bool,
    pub writes: Vec<u32>,
    /// For each write that may run again or later, where that stretch begins and the statement that ends it.
    repeats: Vec<(u32, StmtId)>,
    /// The innermost lambdas that name it.
    pub lambdas: SmallVec<[LambdaId; 2]>,
}

/// What becomes of the value of an expression that is part of no other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Discarded,
    Used,
    /// Nothing can be put after it: it is returned, or may be a place.
    Final,
}

#[derive(Default)]
pub(super) struct Usage {
    pub variables: HashMap<Variable, Use>,
    pub expressions: IdVec<ExprId, Span>,
    /// That of a directive leaves out the clauses that are evaluated before its region.
    pub statements: IdVec<StmtId, Span>,
    /// The node that ends at each position.
    pub nodes: Vec<Option<ExprId>>,
    pub full_expressions: Vec<(ExprId, Fate)>,
    /// The values that are computed before a block's deferred code runs, and used after it.
    pub results: Vec<ExprId>,
    /// Each deferred expression, with its block.
    pub deferred: Vec<(ExprId, StmtId)>,
    /// Each node that stores into a variable.
    pub stores: Vec<(ExprId, Variable)>,
    pub outer_lambdas: IdVec<LambdaId, Option<LambdaId>>,
    /// The sorted positions of the labels that later code may jump to.
    reentries: Vec<u32>,
}

struct Walk<'a> {
    usage: Usage,
    body: &'a Body,
    types: &'a Types,
    block: Option<StmtId>,
    lambda: Option<LambdaId>,
    /// The loops and `Defer`s around here, from the outermost in.
    repeats: Vec<(u32, StmtId)>,
    labels: IdVec<LabelId, Option<u32>>,
    tasks: u32,
    in_expression: bool,
    depth: u32,
}

impl Usage {
    pub fn of(body: &Body, types: &Types) -> Usage {
        let usage = Usage {
            expressions: IdVec::filled(Span::default(), body.exprs.len()),
            statements: IdVec::filled(Span::default(), body.stmts.len()),
            outer_lambdas: IdVec::filled(None, body.lambdas.len()),
            nodes: vec![None],
            ..Usage::default()
        };
        let labels = IdVec::filled(None, body.labels.len());
        let (block, lambda, repeats) = Default::default();
        let mut walk =
            Walk { usage, body, types, block, lambda, repeats, labels, tasks: 0, in_expression: false, depth: 0 };
        body.parameters.iter().for_each(|&parameter| walk.write(Variable::Local(parameter)));
        walk.optional(body.root);
        walk.usage.reentries.sort_unstable();
        walk.usage
    }

    /// The stretch in which one instance of a variable may change, if it ever does.
    pub fn changing(&self, used: &Use) -> Option<Span> {
        let always = Span { start: used.declared, end: u32::MAX };
        if used.escapes {
            return Some(always);
        }
        let written = Span { start: *used.writes.first()?, end: *used.writes.last()? };
        if (Span { start: used.declared, ..written }).count(&self.reentries) > 0 {
            return Some(always);
        }
        Some(used.repeats.iter().fold(written, |span, &(start, statement)| Span {
            start: span.start.min(start),
            end: span.end.max(self.statements[statement].end),
        }))
    }
}

impl Walk<'_> {
    fn here(&self) -> u32 {
        self.usage.nodes.len() as u32
    }

    fn advance(&mut self, node: Option<ExprId>) -> u32 {
        self.usage.nodes.push(node);
        self.here() - 1
    }

    fn nested(&mut self, step: impl FnOnce(&mut Self)) {
        self.depth += 1;
        with_stack(self.depth, || step(self));
        self.depth -= 1;
    }

    fn name(&mut self, variable: Variable) -> &mut Use {
        let at = self.advance(None);
        let first = || Use { named: Span { start: at, end: at }, ..Use::default() };
        let used = self.usage.variables.entry(variable).or_insert_with(first);
        used.named.end = at;
        used.lambdas.extend(self.lambda.filter(|lambda| used.lambdas.last() != Some(lambda)));
        used
    }

    fn declare(&mut self, local: LocalId, scope: Option<StmtId>) -> &mut Use {
        let used = self.name(Variable::Local(local));
        (used.declared, used.scope) = (used.named.end, scope);
        used
    }

    fn write(&mut self, variable: Variable) {
        let declared = self.name(variable).declared;
        let repeat = self.repeats.get(self.repeats.partition_point(|&(start, _)| start < declared)).copied();
        // A task may run at any time.
        let (is_in_task, used) = (self.tasks > 0, self.name(variable));
        used.escapes |= is_in_task;
        used.writes.push(used.named.end);
        used.repeats.extend(repeat.filter(|repeat| used.repeats.last() != Some(repeat)));
    }

    /// The variable that a place is, or is a part of.
    fn container(&self, mut place: ExprId) -> Option<Variable> {
        loop {
            place = match self.body[place].kind {
                ExprKind::Member(outer, _) | ExprKind::View(outer, _) | ExprKind::Sequence(_, outer) => outer,
                ExprKind::Index(array, _) if self.types.pointee(self.body[array].ty).is_none() => array,
                kind => return kind.variable(),
            };
        }
    }

    fn escape(&mut self, place: ExprId) {
        if let Some(variable) = self.container(place) {
            self.name(variable).escapes = true;
        }
    }

    fn store(&mut self, node: ExprId, place: ExprId) {
        if let Some(variable) = self.container(place) {
            self.write(variable);
            self.usage.stores.push((node, variable));
        }
    }

    fn expression(&mut self, id: ExprId) {
        let (body, start) = (self.body, self.here());
        body.for_each_operand(id, |operand| self.nested(|walk| walk.expression(operand)));
        match body[id].kind {
            ExprKind::AddressOf(place) => self.escape(place),
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => self.store(id, place),
            ExprKind::Intrinsic(Intrinsic::Zero, list) => self.store(id, body[list][0]),
            ExprKind::Statements(block) => {
                self.optional(Some(block));
                if let StmtKind::Block(list) = body.stmts[block].kind
                    && let Some(StmtKind::Evaluate(result)) = body[list].last().map(|&last| body.stmts[last].kind)
                {
                    self.usage.results.push(result);
                }
            }
            ExprKind::Closure(lambda) => self.lambda(lambda),
            kind => kind.variable().into_iter().for_each(|variable| _ = self.name(variable)),
        }
        self.usage.expressions[id] = Span { start, end: self.advance(Some(id)) };
    }

    fn lambda(&mut self, id: LambdaId) {
        let (Lambda { parameters, root, .. }, start) = (&self.body.lambdas[id], self.here());
        self.usage.outer_lambdas[id] = self.lambda.replace(id);
        for &parameter in parameters {
            self.declare(parameter, None);
            self.write(Variable::Local(parameter));
        }
        self.optional(Some(*root));
        self.usage.statements[*root].start = start;
        self.lambda = self.usage.outer_lambdas[id];
    }

    fn full_expression(&mut self, expr: ExprId, fate: Fate) {
        let is_part = std::mem::replace(&mut self.in_expression, true);
        self.expression(expr);
        self.in_expression = is_part;
        if !is_part {
            self.usage.full_expressions.push((expr, fate));
        }
    }

    fn optional(&mut self, statement: Option<StmtId>) {
        if let Some(id) = statement {
            self.usage.statements[id].start = self.advance(None);
            self.nested(|walk| walk.statement(id));
            self.usage.statements[id].end = self.advance(None);
        }
    }

    fn jump(&mut self, label: LabelId) {
        self.usage.reentries.extend(self.labels[label]);
    }

    fn statement(&mut self, id: StmtId) {
        let body = self.body;
        match body.stmts[id].kind {
            StmtKind::Evaluate(expr) => self.full_expression(expr, Fate::Discarded),
            StmtKind::Block(list) => {
                let outer = self.block.replace(id);
                body[list].iter().for_each(|&item| self.optional(Some(item)));
                self.block = outer;
            }
            StmtKind::Declare(local) => _ = self.declare(local, self.block),
            StmtKind::DeclareAt(local, address) => {
                self.full_expression(address, Fate::Used);
                let used = self.declare(local, self.block);
                (used.is_placed, used.escapes) = (true, true);
            }
            StmtKind::DeclareStatic(_) | StmtKind::Return(None) => {}
            StmtKind::Defer(expr) => {
                let block = self.block.unwrap_or(id);
                self.usage.deferred.push((expr, block));
                self.repeats.push((self.here(), block));
                self.full_expression(expr, Fate::Discarded);
                self.repeats.pop();
            }
            StmtKind::If { condition, then, otherwise } => {
                self.full_expression(condition, Fate::Used);
                self.optional(then);
                self.optional(otherwise);
            }
            StmtKind::Loop { condition, body, step, .. } => {
                self.repeats.push((self.here(), id));
                condition.into_iter().for_each(|condition| self.full_expression(condition, Fate::Used));
                self.optional(body);
                step.into_iter().for_each(|step| self.full_expression(step, Fate::Discarded));
                self.repeats.pop();
            }
            StmtKind::Switch(switch) => {
                self.full_expression(body.switches[switch].value, Fate::Used);
                self.optional(body.switches[switch].body);
            }
            StmtKind::Label(label) => {
                self.labels[label] = Some(self.here());
                if body.labels[label].symbol.is_some() {
                    self.jump(label);
                }
            }
            StmtKind::Goto(label) => self.jump(label),
            StmtKind::ComputedGoto(target) => self.full_expression(target, Fate::Used),
            StmtKind::Return(Some(value)) => {
                self.full_expression(value, Fate::Final);
                self.usage.results.push(value);
            }
            StmtKind::Asm(asm) => {
                let AsmStatement { asm: _, operands, labels } = &body.asms[asm];
                for &operand in operands {
                    self.full_expression(operand, Fate::Final);
                    self.escape(operand);
                }
                labels.iter().for_each(|&label| self.jump(label));
            }
            StmtKind::Directive(directive) => self.directive(id, &body.directives[directive]),
        }
    }

    fn directive(&mut self, id: StmtId, directive: &Directive) {
        directive.for_each_expression(|expr| self.full_expression(expr, Fate::Used));
        self.usage.statements[id].start = self.here();
        for &(variable, sharing) in &directive.data {
            match sharing {
                Sharing::Shared | Sharing::CopyIn | Sharing::Private { last: false, .. } => _ = self.name(variable),
                Sharing::CopyPrivate => self.name(variable).escapes = true,
                Sharing::Reduction(Reduction { identity, combined, .. }) => {
                    [identity, combined].into_iter().for_each(|expr| self.full_expression(expr, Fate::Used));
                    self.write(variable);
                }
                Sharing::Private { last: true, .. } | Sharing::Linear(_) => self.write(variable),
            }
        }
        let is_task = u32::from(matches!(directive.construct, Construct::Task(_)));
        self.tasks += is_task;
        self.repeats.push((self.here(), id));
        self.optional(directive.body);
        self.repeats.pop();
        self.tasks -= is_task;
    }
}
