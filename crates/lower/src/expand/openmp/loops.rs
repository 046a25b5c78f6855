//! Loops that a team shares.
//!
//! The iterations of a nest are numbered from zero, whatever the types of its variables, and a thread is given
//! *ranges* of those numbers. A range becomes a loop on the innermost variable itself, as the source had it, so
//! the optimizer sees an ordinary loop. A static schedule is arithmetic; libgomp deals out the others.

use brisk_tree::BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
use brisk_tree::*;

use crate::expand::copy::Copier;

/// One loop, with its header computed. `count` is a `U64`.
#[derive(Clone, Copy)]
struct Counted {
    start: ExprId,
    step: ExprId,
    count: ExprId,
    rises: bool,
}

/// A variable that advances in step with the iterations.
struct Linear {
    place: ExprId,
    start: ExprId,
    step: ExprId,
}

/// The variables that hold the first iteration of a range and the one after its last.
type Range = [ExprId; 2];

impl Copier<'_, '_> {
    pub(super) fn shared_loop(
        &mut self,
        directive: &Directive,
        levels: &[LoopLevel],
        next: LabelId,
        schedule: Option<Schedule>,
        waits: bool,
    ) {
        let counted: Vec<_> = levels.iter().map(|&level| self.count(level)).collect();
        let total = counted.iter().map(|level| level.count).reduce(|a, b| self.make.compute(Multiply, a, b));
        let Some(total) = total else { return };
        let chunk = schedule.and_then(|schedule| schedule.chunk).map(|chunk| {
            let chunk = self.saved(chunk);
            self.make.convert(Type::U64, chunk)
        });
        let steps: Vec<_> = (directive.data.iter())
            .filter_map(|&(_, sharing)| if let Sharing::Linear(step) = sharing { Some(self.saved(step)) } else { None })
            .collect();

        let mut data = directive.data.clone();
        let unlisted = levels.iter().filter(|level| directive.data.iter().all(|&(listed, _)| listed != level.variable));
        data.extend(unlisted.map(|level| (level.variable, Sharing::Private { first: false, last: false })));
        let copies = self.make_copies(&data);
        let linears: Vec<_> = (copies.iter().filter(|copy| matches!(copy.sharing, Sharing::Linear(_))).zip(steps))
            .map(|(copy, step)| Linear { place: copy.own, start: self.make.save(copy.own), step })
            .collect();
        if schedule.is_some() {
            self.wait_for_readers(&copies);
        }
        let variables: Vec<_> = levels.iter().map(|level| self.place(level.variable)).collect();
        let range = [(); 2].map(|()| {
            let local = self.make.declare(Type::U64);
            self.make.local(local)
        });
        let asks = schedule.filter(|schedule| schedule.ordered || schedule.kind != ScheduleKind::Static);
        let (has_range, advance) = match (asks, schedule) {
            (Some(schedule), _) => self.ask_for_ranges(schedule, range, total, chunk),
            (None, _) => self.compute_ranges(schedule.is_some(), range, total, chunk),
        };

        let start = self.make.mark();
        // Copies, because libgomp has the addresses of those.
        let [first, end] = range.map(|bound| self.make.save(bound));
        for Linear { place, start, step } in linears {
            let value = self.stepped(start, step, first);
            self.make.assign(place, value);
        }
        self.run_range(&counted, &variables, [first, end], directive.body, next);
        let last = self.make.mark();
        for (level, &variable) in counted.iter().zip(&variables) {
            let value = self.stepped(level.start, level.step, level.count);
            self.make.assign(variable, value);
        }
        self.copy_out(&copies);
        let is_last = self.make.compare(Comparison::Equal, end, total);
        self.make.close_if(last, is_last);
        match advance {
            Some(_) => self.make.close_loop(start, has_range, advance),
            None => self.make.close_if(start, has_range),
        }

        self.merge_copies(copies, schedule.is_some());
        if asks.is_some() {
            self.make.run(if waits { "GOMP_loop_end" } else { "GOMP_loop_end_nowait" }, &[]);
        } else if waits && schedule.is_some() {
            self.barrier();
        }
    }

    /// Computes a loop's header, and how often it runs. Unsigned arithmetic makes that exact over any range.
    fn count(&mut self, level: LoopLevel) -> Counted {
        let [start, bound, step] = [level.start, level.bound, level.step].map(|value| self.saved(value));
        let (make, rises) = (&mut *self.make, matches!(level.test, Comparison::Less | Comparison::LessEqual));
        let (ty, first) = (make.type_of(bound), make.convert(make.type_of(bound), start));
        let [low, high] = if rises { [first, bound] } else { [bound, first] };
        let wide = if make.unit.types.size(ty) > 8 { Type::U128 } else { Type::U64 };
        let distance = if make.unit.types.pointee(ty).is_some() {
            let [low, high] = [low, high].map(|end| make.convert(make.type_of(start), end));
            let elements = make.body.expr(Type::I64, ExprKind::Distance(high, low));
            make.convert(wide, elements)
        } else {
            let [low, high] = [low, high].map(|end| make.convert(wide, end));
            make.binary(Subtract, high, low)
        };
        let ([zero, one], mut stride) = ([0, 1].map(|number| make.number(wide, number)), make.convert(wide, step));
        if !rises {
            stride = make.binary(Subtract, zero, stride);
        }
        let is_strict = matches!(level.test, Comparison::Less | Comparison::Greater);
        let reach = if is_strict { make.binary(Subtract, distance, one) } else { distance };
        let steps = make.binary(Divide, reach, stride);
        let (runs, count) = (make.compare(level.test, first, bound), make.binary(Add, steps, one));
        let count = make.select(runs, count, zero);
        let count = make.convert(Type::U64, count);
        Counted { start, step, count: make.save(count), rises }
    }

    /// `start + times * step`, in the type of `start`.
    fn stepped(&mut self, start: ExprId, step: ExprId, times: ExprId) -> ExprId {
        let (ty, make) = (self.make.type_of(start), &mut *self.make);
        let wide = if make.unit.types.size(ty) > 8 { Type::U128 } else { Type::U64 };
        let [step, times] = [step, times].map(|factor| make.convert(wide, factor));
        let distance = make.binary(Multiply, step, times);
        if make.unit.types.pointee(ty).is_some() {
            let elements = make.convert(Type::I64, distance);
            return make.body.expr(ty, ExprKind::Offset(Add, start, elements));
        }
        let start = make.convert(wide, start);
        let sum = make.binary(Add, start, distance);
        make.convert(ty, sum)
    }

    /// Emits the first request. Gives the condition that `range` holds one, and what gets the next.
    fn ask_for_ranges(
        &mut self,
        schedule: Schedule,
        range: Range,
        total: ExprId,
        chunk: Option<ExprId>,
    ) -> (ExprId, Option<ExprId>) {
        let make = &mut *self.make;
        let (kind, default_chunk) = match schedule.kind {
            ScheduleKind::Static => ("static", Some(0)),
            ScheduleKind::Dynamic => ("dynamic", Some(1)),
            ScheduleKind::Guided => ("guided", Some(1)),
            ScheduleKind::Runtime => ("runtime", None),
        };
        let family = format!("GOMP_loop_ull_{}{kind}", if schedule.ordered { "ordered_" } else { "" });
        let results = range.map(|bound| make.address(bound));
        let mut arguments =
            vec![make.number(Type::BOOL, 1), make.number(Type::U64, 0), total, make.number(Type::U64, 1)];
        arguments.extend(default_chunk.map(|default| chunk.unwrap_or_else(|| make.number(Type::U64, default))));
        arguments.extend(results);
        let first = make.call_named(Type::BOOL, &format!("{family}_start"), &arguments);
        let (has_range, next) = (make.save(first), make.call_named(Type::BOOL, &format!("{family}_next"), &results));
        (has_range, Some(make.assignment(has_range, next)))
    }

    /// The same for a static schedule, or for a loop that is not shared.
    fn compute_ranges(
        &mut self,
        is_shared: bool,
        [first, end]: Range,
        total: ExprId,
        chunk: Option<ExprId>,
    ) -> (ExprId, Option<ExprId>) {
        let make = &mut *self.make;
        let [thread, threads] = [("omp_get_thread_num", 0), ("omp_get_num_threads", 1)].map(|(name, alone)| {
            let number = if is_shared { make.call_named(Type::I32, name, &[]) } else { make.number(Type::I32, alone) };
            let number = make.convert(Type::U64, number);
            make.save(number)
        });
        let Some(chunk) = chunk else {
            // The first threads each take one of the iterations that are left over.
            let (share, extra) = (make.compute(Divide, total, threads), make.compute(Remainder, total, threads));
            let one = make.number(Type::U64, 1);
            for (bound, before) in [(first, thread), (end, make.compute(Add, thread, one))] {
                let (even, more) = (make.binary(Multiply, before, share), make.least(before, extra));
                let value = make.binary(Add, even, more);
                make.assign(bound, value);
            }
            return (make.compare(Comparison::Less, first, end), None);
        };
        let chunk = make.least(chunk, total);
        let chunk = make.save(chunk);
        let (start, round) = (make.binary(Multiply, thread, chunk), make.compute(Multiply, threads, chunk));
        make.assign(first, start);
        let full = make.binary(Add, first, chunk);
        let (unbounded, bounded) = (make.assignment(end, full), make.least(end, total));
        let bounded = make.assignment(end, bounded);
        let (set_end, has_range) = (make.sequence(unbounded, bounded), make.compare(Comparison::Less, first, total));
        (make.sequence(set_end, has_range), Some(make.increase(first, round)))
    }

    /// Runs the iterations of a range that is not empty, a row of the innermost loop at a time.
    fn run_range(
        &mut self,
        counted: &[Counted],
        variables: &[ExprId],
        [first, end]: Range,
        body: Option<StmtId>,
        next: LabelId,
    ) {
        let (start, is_nest) = (self.make.mark(), counted.len() > 1);
        let (mut rest, mut stop) = (first, end);
        for (depth, (level, &variable)) in counted.iter().zip(variables).enumerate().rev() {
            let mut index = rest;
            if depth > 0 {
                (index, rest) =
                    (self.make.compute(Remainder, rest, level.count), self.make.compute(Divide, rest, level.count));
            }
            if is_nest && depth + 1 == counted.len() {
                let left = self.make.binary(Subtract, end, first);
                let beyond = self.make.compute(Add, index, left);
                let least = self.make.least(beyond, level.count);
                stop = self.make.save(least);
                let taken = self.make.binary(Subtract, stop, index);
                let advance = self.make.increase(first, taken);
                self.make.evaluate(advance);
            }
            let value = self.stepped(level.start, level.step, index);
            self.make.assign(variable, value);
        }
        let (Some(inner), Some(&variable)) = (counted.last(), variables.last()) else { return };
        let limit = self.stepped(inner.start, inner.step, stop);
        let limit = self.make.save(limit);
        let ty = self.make.type_of(variable);
        let step =
            if self.make.unit.types.pointee(ty).is_some() { inner.step } else { self.make.convert(ty, inner.step) };
        let test = if inner.rises { Comparison::Less } else { Comparison::Greater };
        let (condition, step) =
            (Some(self.make.compare(test, variable, limit)), Some(self.make.increase(variable, step)));
        let inside = self.make.mark();
        self.statement(body);
        let (body, next, exit) =
            (Some(self.make.block_from(inside)), self.label(next), self.make.body.labels.push(Label::default()));
        self.make.emit(StmtKind::Loop { test_first: true, condition, body, step, next, exit });
        if is_nest {
            let has_more = self.make.compare(Comparison::Less, first, end);
            self.make.close_loop(start, has_more, None);
        }
    }
}
