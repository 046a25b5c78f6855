//! Makes addresses that advance with a loop cheap: strength reduction, and the widening of counters.
//!
//! A machine adds a base, a scaled index and a constant for free. So an address whose step is 1, 2, 4 or 8
//! times a counter's becomes an invariant base plus that counter, which is widened to 64 bits if it was an
//! `int`. Any other gets a pointer of its own. Addresses that differ by a constant share all this.
//!
//! AArch64 adds either an index or a constant, and scales only by the size of the access, but steps a pointer for free.

use brisk_ir::{Builder, Condition, Flags, Function, Inst, Op, Operand, SsaRepair, Type, Value};
use brisk_target::Arch;

use super::affine::{Affine, Counter, Induction, Sum, View, multiple, offset_pointer};
use super::nest::{Loop, LoopPass, Nest};
use crate::{Changed, Context};

/// Each group of addresses holds a register for the whole loop.
const MOST_GROUPS: usize = 10;
const MOST_POINTERS: usize = 4;

#[derive(Default)]
pub(crate) struct Reduce;

/// A counter with a constant step that has an exact 64-bit form.
struct Index {
    counter: Counter,
    view: View,
    start: Sum,
    step: i64,
    is_tested: bool,
    /// Whether the loop's test can compare the wide value instead.
    widens_test: bool,
    wide: Option<Operand>,
    wide_next: Operand,
}

/// Accesses whose addresses are a constant apart.
struct Group {
    form: Affine,
    /// The index that it follows, and the scale.
    index: Option<(usize, i64)>,
    accesses: Vec<(Value, i32)>,
}

#[derive(Default)]
struct Plan {
    is_aarch64: bool,
    indexes: Vec<Index>,
    groups: Vec<Group>,
    /// Extensions that are an index plus a constant.
    extensions: Vec<(Value, usize, i32)>,
}

impl LoopPass for Reduce {
    const NAME: &'static str = "reduce";

    fn run(&mut self, function: &mut Function, nest: &Nest, _: &mut SsaRepair, context: &mut Context<'_>) -> Changed {
        let mut changed = Changed::Nothing;
        // Inner loops first: the bases that they put in their preheaders may extend an outer counter.
        for each in nest.all() {
            if let Some(plan) = Plan::new(function, each, context.unit.target.arch) {
                plan.apply(function, each);
                changed = Changed::Instructions;
            }
        }
        if changed != Changed::Nothing {
            function.remove_copies();
        }
        changed
    }
}

fn small(constant: i64) -> Option<i32> {
    (constant.unsigned_abs() < 1 << 24).then_some(constant as i32)
}

impl Plan {
    fn new(function: &Function, each: Loop<'_>, arch: Arch) -> Option<Plan> {
        let mut induction = Induction::new(function, each);
        induction.counters.iter().flatten().next()?;
        let counters: Vec<_> = induction.counters.iter().flatten().cloned().collect();
        let indexes = counters.into_iter().filter_map(|counter| Index::new(&mut induction, counter)).collect();
        let mut plan = Plan { is_aarch64: arch == Arch::Aarch64, indexes, ..Plan::default() };
        let own_blocks = || each.blocks().iter().filter(|&&block| each.nest.loops.innermost(block) == Some(each.id));
        // Few registers survive a call, and an inner loop has better use for them.
        let calls =
            |block: brisk_ir::BlockId| function[block].insts.iter().any(|&value| function[value].op == Op::Call);
        let has_registers = each.nest.loops[each.id].is_innermost
            && !own_blocks().any(|&block| each.share(block) > 0.2 && calls(block));
        for &block in own_blocks() {
            for &value in &function[block].insts {
                let inst = &function[value];
                match inst.op {
                    Op::Load | Op::Store if has_registers => {
                        plan.add_access(&mut induction, value, each.share(block) > 0.3)
                    }
                    Op::SignExtend | Op::ZeroExtend if inst.ty == Type::I64 => {
                        plan.add_extension(&mut induction, value)
                    }
                    _ => {}
                }
            }
        }
        (!plan.groups.is_empty() || !plan.extensions.is_empty()).then_some(plan)
    }

    fn add_extension(&mut self, induction: &mut Induction<'_>, value: Value) {
        let Some(form) = induction.form(value.into(), Type::I64, View::LowBits) else { return };
        let matching = self.indexes.iter().enumerate().filter(|(_, index)| form.step.as_constant() == Some(index.step));
        let mut near =
            matching.filter_map(|(at, index)| Some((value, at, small(form.start.distance_from(&index.start)?)?)));
        self.extensions.extend(near.next());
    }

    fn add_access(&mut self, induction: &mut Induction<'_>, value: Value, is_frequent: bool) {
        let access = &induction.function[value];
        let (base, _) = crate::analysis::split_address(induction.function, access.a);
        if induction.each.param_number(induction.function, base).is_some() {
            return;
        }
        let Some(form) = induction.address(access).filter(|form| !form.is_fixed()) else { return };
        for group in self.groups.iter_mut().filter(|group| group.form.step.distance_from(&form.step) == Some(0)) {
            if let Some(offset) = form.start.distance_from(&group.form.start).and_then(small) {
                return group.accesses.push((value, offset));
            }
        }
        let size = i64::from(access.ty.size());
        let scales = if self.is_aarch64 { &[1, size][..] } else { &[1, 2, 4, 8] };
        let scale_for =
            |index: &Index| scales.iter().copied().find(|scale| form.step.as_constant() == Some(index.step * scale));
        let choices = self.indexes.iter().enumerate().filter_map(|(at, index)| Some((at, scale_for(index)?)));
        let index = choices.min_by_key(|&(at, scale)| {
            (form.start.clone().plus(-scale, &self.indexes[at].start).terms.len(), !self.indexes[at].is_tested)
        });
        let most_pointers = if self.is_aarch64 { MOST_GROUPS } else { MOST_POINTERS };
        let has_room =
            index.is_some() || self.groups.iter().filter(|group| group.index.is_none()).count() < most_pointers;
        if is_frequent && has_room && self.groups.len() < MOST_GROUPS {
            self.groups.push(Group { form, index, accesses: vec![(value, 0)] });
        }
    }

    fn apply(mut self, function: &mut Function, each: Loop<'_>) {
        let inits = function[each.entry()].args.clone();
        for Group { form, index, accesses } in &self.groups {
            let mut start = index
                .map_or(form.start.clone(), |(at, scale)| form.start.clone().plus(-scale, &self.indexes[at].start));
            let shift = small(start.constant).filter(|_| !self.is_aarch64).unwrap_or(0);
            start.constant -= i64::from(shift);
            let base = function.before_terminator(each.preheader, |builder| start.emit(builder, each, &inits));
            let address = match *index {
                Some((at, scale)) => {
                    let wide = self.indexes[at].widen(function, each);
                    in_header(function, each, |builder| {
                        let scaled = multiple(builder, Type::I64, wide, scale);
                        // A base without a pointer of its own is only a distance from the index.
                        let has_pointer =
                            start.terms.iter().any(|&(term, times)| Some(term.operand) == start.pointer && times == 1);
                        if has_pointer {
                            offset_pointer(builder, base, scaled)
                        } else {
                            builder.binary(Op::Add, Type::I64, scaled, base)
                        }
                    })
                }
                None => {
                    let step =
                        function.before_terminator(each.preheader, |builder| form.step.emit(builder, each, &inits));
                    let flags = if start.pointer.is_some() { Flags::IN_OBJECT } else { Flags::empty() };
                    let pointer = add_counter(function, each, base);
                    for &back in each.back_edges() {
                        let next = Inst::binary(Op::Add, Type::I64, pointer, step).with_flags(flags);
                        let next = function.before_terminator(back.block, |builder| builder.emit(next));
                        function[back].args.push(next);
                    }
                    pointer
                }
            };
            for &(access, offset) in accesses {
                (function[access].a, function[access].b) = (address, Operand::int(offset + shift));
            }
        }
        for &(extension, at, offset) in &self.extensions {
            let wide = self.indexes[at].widen(function, each);
            function[extension] = Inst::binary(Op::Add, Type::I64, wide, Operand::int(offset));
        }
        self.indexes.iter().for_each(|index| index.retire_narrow(function, each));
    }
}

/// Lets `build` put instructions at the start of the header.
fn in_header<R>(function: &mut Function, each: Loop<'_>, build: impl FnOnce(&mut Builder<'_>) -> R) -> R {
    let rest = std::mem::take(&mut function[each.header].insts);
    let result = build(&mut Builder { loc: function.location(rest[0]), function, block: each.header });
    function[each.header].insts.extend(rest);
    result
}

/// A new parameter of the header. The caller gives the back edges their arguments.
fn add_counter(function: &mut Function, each: Loop<'_>, init: Operand) -> Operand {
    function[each.entry()].args.push(init);
    function.add_param(each.header, Type::I64).into()
}

impl Index {
    fn new(induction: &mut Induction<'_>, counter: Counter) -> Option<Index> {
        let step = small(counter.step.as_constant()?)?.into();
        let views: &[View] = if counter.ty == Type::I64 { &[View::LowBits] } else { &[View::Signed, View::Unsigned] };
        let view = views.iter().copied().find(|&view| induction.never_wraps(&counter, counter.param, view))?;
        let start = induction.form(counter.param, counter.ty, view)?.start;
        let test = induction.test.filter(|test| [counter.param, counter.next].contains(&test.left));
        let widens_test = test.is_some_and(|test| {
            let is_signed_order = (Condition::Less..=Condition::Greater).contains(&test.condition);
            (view == View::Signed || !is_signed_order) && induction.never_wraps(&counter, test.left, view)
        });
        Some(Index {
            counter,
            view,
            start,
            step,
            is_tested: test.is_some(),
            widens_test,
            wide: None,
            wide_next: Operand::NONE,
        })
    }

    fn extend(&self, function: &mut Function, each: Loop<'_>, operand: Operand) -> Operand {
        let (ty, signed) = (self.counter.ty, self.view == View::Signed);
        function.before_terminator(each.preheader, |builder| builder.resize(Type::I64, ty, signed, operand))
    }

    /// The counter in 64 bits, which is made when it is first asked for.
    fn widen(&mut self, function: &mut Function, each: Loop<'_>) -> Operand {
        if let Some(wide) = self.wide.or((self.counter.ty == Type::I64).then_some(self.counter.param)) {
            return wide;
        }
        let init = self.extend(function, each, self.counter.init);
        let wide = add_counter(function, each, init);
        let next =
            Inst::binary(Op::Add, Type::I64, wide, Operand::int(self.step as i32)).with_flags(Flags::NO_SIGNED_WRAP);
        let next = in_header(function, each, |builder| builder.emit(next));
        each.back_edges().iter().for_each(|&back| function[back].args.push(next));
        self.wide_next = next;
        if self.widens_test {
            let test = function.terminator(each.back_edges()[0].block);
            let branch = function[test];
            let [a, b] = [branch.a, branch.b].map(|side| match side {
                _ if side == self.counter.param => wide,
                _ if side == self.counter.next => next,
                _ => self.extend(function, each, side),
            });
            function[test] = Inst::branch(branch.condition(), Type::I64, a, b);
        }
        *self.wide.insert(wide)
    }

    /// Computes the narrow counter from the wide one, if that was made.
    fn retire_narrow(&self, function: &mut Function, each: Loop<'_>) {
        if let (Some(wide), Some(param)) = (self.wide, self.counter.param.as_value()) {
            let narrow = in_header(function, each, |builder| builder.resize(self.counter.ty, Type::I64, true, wide));
            function.replace(param, narrow);
            if let Some(next) = self.counter.next.as_value() {
                function[next] = Inst::convert(Op::Truncate, self.counter.ty, Type::I64, self.wide_next);
            }
        }
    }
}
