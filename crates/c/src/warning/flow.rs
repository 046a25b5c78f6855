//! Warnings that follow control through a finished function: running off its end, falling into a
//! `case`, reading a variable that cannot have been set, and stepping one that is also used.
//!
//! One walk in source order keeps whether the current place can be reached. A label is reached only by
//! jumps that come before it, so the walk may miss a path but never invents one.

use brisk_base::{IdVec, with_stack};

use crate::prelude::*;

enum Finding {
    Uninitialized(LocalId, Loc),
    Unsequenced(LocalId, Loc),
    /// The statement, and the label that it falls into.
    FallsThrough(Loc, Loc),
}

#[derive(Clone, Copy, Default)]
struct LabelState {
    is_reached: bool,
    is_case: bool,
}

struct Walk<'a> {
    parser: &'a Parser,
    body: &'a Body,
    is_reachable: bool,
    labels: IdVec<LabelId, LabelState>,
    /// For a scalar that has not been set, the region in which it was declared.
    unset: IdVec<LocalId, u32>,
    /// A stretch of code whose every part runs if its start does. They count from one.
    region: u32,
    regions: u32,
    /// The last statement, if there has been one since a label.
    last: Option<Loc>,
    /// A loop has begun inside the innermost `switch`, whose cases are then meant to be fallen into.
    is_in_loop: bool,
    /// Control has fallen into a case, which is harmless if that only leaves.
    fallen: Option<Finding>,
    findings: Vec<Finding>,
    /// How many increments and decrements the current statement has.
    steps: u32,
    loc: Loc,
    depth: u32,
}

impl Parser {
    pub(crate) fn note_fallthrough(&mut self, _: Loc) {
        self.function.notes.fallthroughs.push(self.body.stmts.len());
    }

    #[inline]
    pub(crate) fn check_function(&mut self) {
        use Warning::*;
        if !self.function.notes.named.is_empty() {
            self.report_only_set();
        }
        if self.any_enabled([ReturnType, ImplicitFallthrough, Uninitialized, SequencePoint])
            && !self.pp.diagnostics.has_errors()
        {
            self.follow_control();
        }
    }

    #[inline(never)]
    fn follow_control(&mut self) {
        let body = &self.body;
        let mut walk = Walk {
            parser: self,
            body,
            is_reachable: true,
            labels: IdVec::filled(LabelState::default(), body.labels.len()),
            unset: IdVec::filled(0, body.locals.len()),
            region: 1,
            regions: 1,
            last: None,
            is_in_loop: false,
            fallen: None,
            findings: Vec::new(),
            steps: 0,
            loc: Loc::NONE,
            depth: 0,
        };
        walk.optional(body.root);
        let Walk { is_reachable, findings, .. } = walk;
        for finding in findings {
            match finding {
                Finding::Uninitialized(local, loc) => {
                    let Local { name, loc: declared, .. } = self.body.locals[local];
                    warning!(self, Uninitialized, at(loc).declared(declared), "{} is used uninitialized", name);
                }
                Finding::Unsequenced(local, loc) => {
                    warning!(
                        self,
                        SequencePoint,
                        loc,
                        "operation on {} may be undefined",
                        self.body.locals[local].name
                    );
                }
                Finding::FallsThrough(from, label) if !self.follows_comment_on_falling(label) => {
                    warning!(
                        self,
                        ImplicitFallthrough,
                        at(from).note(label, "into this case"),
                        "this statement may fall through"
                    );
                }
                Finding::FallsThrough(..) => {}
            }
        }
        let (symbol, end) = (self.body.symbol, self.body.end);
        if is_reachable
            && !self.is_void(self.function.result)
            && !self.unit.symbols[symbol].has(SymbolFlags::NO_RETURN | SymbolFlags::NAKED)
        {
            warning!(
                self,
                ReturnType,
                end,
                "control reaches the end of a function that returns {}",
                self.function.result
            );
        }
    }

    /// Whether a comment such as `/* fall through */` comes between a label and the statement before it.
    fn follows_comment_on_falling(&self, label: Loc) -> bool {
        let sources = &self.pp.diagnostics.sources;
        let expansions = std::iter::successors(sources.expansion(label), |inner| sources.expansion(inner.site));
        let mut places = expansions.map(|expansion| expansion.spelling).chain([sources.site(label)]);
        places.any(|place| !sources.in_macro(place) && self.text_speaks_of_falling(place.0))
    }

    fn text_speaks_of_falling(&self, at: u32) -> bool {
        let sources = &self.pp.diagnostics.sources;
        let before =
            sources.text.get(sources.text.view(at).1.start.max(at.saturating_sub(1000))..at).to_ascii_lowercase();
        let is_code = |line: &&[u8]| {
            let line = line.trim_ascii();
            line.strip_suffix(b"\\").unwrap_or(line).trim_ascii_end().ends_with(b";") || line.starts_with(b"case ")
        };
        let mut lines = before.rsplit(|&byte| byte == b'\n');
        let count = lines.clone().skip(1).position(|line| is_code(&line)).map_or(usize::MAX, |index| index + 2);
        let has = |line: &[u8], word: &[u8]| line.windows(word.len()).any(|window| window == word);
        lines.by_ref().take(count).any(|line| has(line, b"fall") && has(line, b"thr") || has(line, b"no break"))
    }
}

impl Walk<'_> {
    fn optional(&mut self, statement: Option<StmtId>) {
        if let Some(statement) = statement {
            self.depth += 1;
            with_stack(self.depth, || self.statement(statement));
            self.depth -= 1;
        }
    }

    fn begin_region(&mut self) {
        self.regions += 1;
        self.region = self.regions;
    }

    /// Walks code that runs only if `may_run`, and returns whether control comes out of it.
    fn branch(&mut self, may_run: bool, walk: impl FnOnce(&mut Self)) -> bool {
        let (region, was_reachable) = (self.region, self.is_reachable);
        self.begin_region();
        self.is_reachable &= may_run;
        walk(self);
        self.region = region;
        std::mem::replace(&mut self.is_reachable, was_reachable)
    }

    fn jump(&mut self, label: LabelId) {
        self.labels[label].is_reached |= self.is_reachable;
    }

    fn truth(&self, condition: ExprId, depth: u32) -> Option<bool> {
        use ExprKind::*;
        let inner = |operand| self.truth(operand, depth.checked_sub(1)?);
        match self.body[condition].kind {
            Constant(PackedInt(value)) => Some(value != 0),
            AddressOf(_) => Some(true),
            Not(operand) => inner(operand).map(|holds| !holds),
            Convert(operand) | Sequence(_, operand) => inner(operand),
            Intrinsic(self::Intrinsic::Expect, list) => inner(self.body[list][0]),
            Compare(comparison @ (Comparison::Equal | Comparison::NotEqual), left, right)
                if self.body.constant_value(right) == Some(0) =>
            {
                inner(left).map(|holds| holds == (comparison == Comparison::NotEqual))
            }
            kind @ (AndThen(left, right) | OrElse(left, right)) => {
                let (decider, operands) = (matches!(kind, OrElse(..)), [inner(left), inner(right)]);
                if operands.contains(&Some(decider)) { Some(decider) } else { operands[0].and(operands[1]) }
            }
            _ => None,
        }
    }

    /// Evaluates a condition, and says whether it may hold and whether it may fail.
    fn condition(&mut self, condition: ExprId) -> (bool, bool) {
        self.expression(condition);
        let truth = self.truth(condition, 4);
        (truth != Some(false), truth != Some(true))
    }

    fn statement(&mut self, id: StmtId) {
        let Stmt { loc, kind } = self.body.stmts[id];
        self.loc = loc;
        match kind {
            StmtKind::Block(list) => return self.body[list].iter().for_each(|&item| self.optional(Some(item))),
            StmtKind::Declare(local) => return self.declare(local),
            StmtKind::DeclareStatic(_) => return,
            StmtKind::Label(label) => return self.label(id, label, loc),
            _ if self.does_nothing(id, 4) => return,
            StmtKind::Goto(_) | StmtKind::Return(None) => self.fallen = None,
            _ => self.findings.extend(self.fallen.take()),
        }
        match kind {
            StmtKind::Evaluate(expr) => {
                self.steps = 0;
                self.discarded(expr);
                self.check_order(expr);
            }
            StmtKind::Defer(expr) => _ = self.branch(false, |walk| walk.expression(expr)),
            StmtKind::If { condition, then, otherwise } => {
                let (may_hold, may_fail) = self.condition(condition);
                let after_then = self.branch(may_hold, |walk| walk.optional(then));
                self.is_reachable = self.branch(may_fail, |walk| walk.optional(otherwise)) || after_then;
            }
            StmtKind::Loop { test_first, condition, body, step, next, exit } => {
                let test = |walk: &mut Self| {
                    let (may_hold, may_fail) = condition.map_or((true, false), |condition| walk.condition(condition));
                    walk.labels[exit].is_reached |= may_fail && walk.is_reachable;
                    may_hold
                };
                let enters = !test_first || test(self);
                let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
                self.branch(enters, |walk| {
                    walk.optional(body);
                    walk.is_reachable |= walk.labels[next].is_reached;
                    step.into_iter().for_each(|step| walk.discarded(step));
                    walk.begin_region();
                    test(walk);
                });
                (self.is_reachable, self.is_in_loop) = (self.labels[exit].is_reached, was_in_loop);
            }
            StmtKind::Switch(switch) => self.switch(&self.body.switches[switch]),
            StmtKind::Goto(label) => self.jump(label),
            StmtKind::ComputedGoto(expr) | StmtKind::Return(Some(expr)) => self.expression(expr),
            // Its variables may be copies, and its body may run any number of times.
            StmtKind::Directive(_) => self.unset.fill(0),
            StmtKind::Asm(asm) => {
                self.body.asms[asm].operands.iter().for_each(|&operand| self.place(operand));
                self.body.asms[asm].labels.iter().for_each(|&label| self.jump(label));
            }
            _ => {}
        }
        self.is_reachable &= !matches!(kind, StmtKind::Goto(_) | StmtKind::ComputedGoto(_) | StmtKind::Return(_));
        self.last = Some(loc);
    }

    /// What a macro that is turned off leaves: `(void)0` or `do {} while (0)`.
    fn does_nothing(&self, id: StmtId, depth: u32) -> bool {
        let inner = |inner| depth > 0 && self.does_nothing(inner, depth - 1);
        match self.body.stmts[id].kind {
            StmtKind::Evaluate(expr) => self.parser.is_known(self.parser.without_conversions(expr)),
            StmtKind::Block(list) => self.body[list].iter().copied().all(inner),
            StmtKind::Loop { condition: Some(condition), body, .. } => {
                self.body.constant_value(condition) == Some(0) && body.is_none_or(inner)
            }
            _ => false,
        }
    }

    /// Looks for a variable that is stepped, and also used, with no sequence point between (C17 6.5p2).
    fn check_order(&mut self, whole: ExprId) {
        use ExprKind::*;
        const MOST_NODES: usize = 100;
        if self.steps <= u32::from(matches!(self.body[whole].kind, Update { .. })) {
            return;
        }
        let mut pending: SmallVec<[ExprId; 16]> = smallvec::smallvec![whole];
        let (mut used, mut stepped) = (SmallVec::<[LocalId; 16]>::new(), SmallVec::<[LocalId; 4]>::new());
        for _ in 0..MOST_NODES {
            let Some(expr) = pending.pop() else { break };
            match self.body[expr].kind {
                Local(local) => used.push(local),
                AndThen(..) | OrElse(..) | Conditional(..) | Sequence(..) | Intrinsic(..) => {}
                AddressOf(place) if matches!(self.body[place].kind, Local(_)) => {}
                // A call ends before its result is stored.
                Assign(place, value) | Update { place, value, .. }
                    if matches!(self.body[place].kind, Local(_))
                        && matches!(self.body[self.parser.without_conversions(value)].kind, Call(..)) =>
                {
                    pending.push(value)
                }
                kind => {
                    if let Update { place, value, .. } = kind
                        && let (Local(local), true) = (self.body[place].kind, self.parser.is_known(value))
                    {
                        stepped.push(local);
                    }
                    self.body.for_each_operand(expr, |operand| pending.push(operand));
                }
            }
        }
        let twice = stepped.into_iter().find(|local| used.iter().filter(|&other| other == local).count() > 1);
        self.findings.extend(twice.map(|local| Finding::Unsequenced(local, self.loc)));
    }

    fn declare(&mut self, local: LocalId) {
        let Local { name, ty, .. } = self.body.locals[local];
        let is_bound = self.parser.function.register_locals.iter().any(|bound| bound.0 == local);
        // A nested function may set it.
        let is_bound = is_bound || !self.parser.schedule.nested.is_empty();
        if name.is_some() && self.parser.is_scalar(ty) && !ty.has(Qualifiers::VOLATILE) && !is_bound {
            self.unset[local] = self.region;
        }
    }

    fn label(&mut self, id: StmtId, label: LabelId, loc: Loc) {
        let LabelState { is_reached, is_case } = self.labels[label];
        if let Some(last) = self
            .last
            .take()
            .filter(|_| is_case && self.is_reachable && !self.is_in_loop && !self.is_marked_as_falling(id))
        {
            self.fallen = Some(Finding::FallsThrough(last, loc));
        } else if !is_case {
            self.fallen = None;
        }
        self.is_reachable |= is_reached;
        // A jump back to here may come after any variable has been set.
        self.begin_region();
        if !is_case {
            self.unset.fill(0);
        }
    }

    /// Whether a `fallthrough` attribute came after the label before this one.
    fn is_marked_as_falling(&self, label: StmtId) -> bool {
        let marks = &self.parser.function.notes.fallthroughs;
        let mark = marks[..marks.partition_point(|&mark| mark <= label.index())].last();
        let before = |&mark: &usize| &self.body.stmts.as_slice()[mark..label.index()];
        mark.map(before).is_some_and(|between| !between.iter().any(|it| matches!(it.kind, StmtKind::Label(_))))
    }

    fn switch(&mut self, switch: &Switch) {
        self.expression(switch.value);
        let known = self.body.constant_value(switch.value);
        let matches = |case: &Case| known.is_none_or(|known| (case.low..=case.high).contains(&known));
        let defaults = known.is_none() || !switch.cases.iter().any(matches);
        for (label, is_chosen) in
            switch.cases.iter().map(|case| (case.label, matches(case))).chain([(switch.default, defaults)])
        {
            self.labels[label].is_case = true;
            self.labels[label].is_reached |= is_chosen && self.is_reachable;
        }
        let was_in_loop = std::mem::take(&mut self.is_in_loop);
        self.is_reachable =
            self.branch(false, |walk| walk.optional(switch.body)) || self.labels[switch.exit].is_reached;
        (self.fallen, self.is_in_loop) = (None, was_in_loop);
    }

    /// An expression whose value is not used, so a variable in it is not read.
    fn discarded(&mut self, expr: ExprId) {
        let expr = self.parser.without_conversions(expr);
        if !matches!(self.body[expr].kind, ExprKind::Local(_)) {
            self.expression(expr);
        }
    }

    /// A place that is written, or whose address is taken.
    fn place(&mut self, place: ExprId) {
        match self.body[place].kind {
            ExprKind::Local(local) => self.unset[local] = 0,
            ExprKind::View(outer, _) => self.place(outer),
            _ => self.expression(place),
        }
    }

    #[inline]
    fn expression(&mut self, expr: ExprId) {
        match self.body[expr].kind {
            ExprKind::Constant(_) | ExprKind::Global(_) => {}
            ExprKind::Local(local) => {
                if self.unset[local] == self.region && self.is_reachable {
                    self.unset[local] = 0;
                    self.findings.push(Finding::Uninitialized(local, self.loc));
                }
            }
            _ => {
                self.depth += 1;
                with_stack(self.depth, || self.operation(expr));
                self.depth -= 1;
            }
        }
    }

    fn operation(&mut self, expr: ExprId) {
        use ExprKind::*;
        match self.body[expr].kind {
            AddressOf(place) => self.place(place),
            Assign(place, value) => {
                // `int x = x;` is how a program says that it knows better.
                if self.body[place].kind != self.body[value].kind {
                    self.expression(value);
                }
                self.place(place);
            }
            Convert(operand) if self.parser.is_void(self.body[expr].ty) => self.discarded(operand),
            Sequence(first, second) => {
                self.discarded(first);
                self.expression(second);
            }
            kind @ (AndThen(left, right) | OrElse(left, right)) => {
                let (may_hold, may_fail) = self.condition(left);
                let (goes_on, stops) =
                    if matches!(kind, AndThen(..)) { (may_hold, may_fail) } else { (may_fail, may_hold) };
                self.is_reachable = self.branch(goes_on, |walk| walk.expression(right)) || stops && self.is_reachable;
            }
            Conditional(condition, arms) => {
                let ((may_hold, may_fail), arms) = (self.condition(condition), &self.body[arms]);
                let after_first = self.branch(may_hold, |walk| walk.expression(arms[0]));
                self.is_reachable = self.branch(may_fail, |walk| walk.expression(arms[1])) || after_first;
            }
            Statements(block) => {
                let loc = self.loc;
                self.optional(Some(block));
                self.loc = loc;
            }
            Intrinsic(self::Intrinsic::Unreachable | self::Intrinsic::Trap, _) => self.is_reachable = false,
            Intrinsic(self::Intrinsic::IsConstant | self::Intrinsic::ObjectSize, _) => {}
            Intrinsic(self::Intrinsic::Zero, list) => self.place(self.body[list][0]),
            kind => {
                self.steps += u32::from(matches!(kind, Update { .. }));
                self.body.for_each_operand(expr, |operand| self.expression(operand));
                if let Call(callee, _) = kind {
                    // Types do not record `noreturn`, so a call through a pointer that gives nothing may not come back.
                    self.is_reachable &= match self.body[callee].kind {
                        Global(symbol) if self.parser.is_function(self.body[callee].ty) => {
                            !self.parser.unit.symbols[symbol].has(SymbolFlags::NO_RETURN)
                        }
                        _ => !self.parser.is_void(self.body[expr].ty),
                    };
                }
            }
        }
    }
}
