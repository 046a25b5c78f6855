//! Shorter forms for neighbouring instructions, which only the final registers and offsets make visible.
//!
//! | found | becomes |
//! |---|---|
//! | `ldr a, [p]; ldr b, [p, 8]` | `ldp a, b, [p]`, and so for stores |
//! | `ldr a, [p]; add p, p, 8` | `ldr a, [p], 8` |
//! | `add p, p, 8; ldr a, [p]` | `ldr a, [p, 8]!` |
//! | `cmp a, b; csel; cmp a, b` | `cmp a, b; csel` |
//!
//! A few instructions may stand between the two, if one of them can move past those.

use brisk_codegen::machine::FLAGS;
use brisk_codegen::optimizing::{self, Code};

use crate::backend::Arm64;
use crate::{Anchor, Cond, Inst, Mem, Modifier, Op, Reg, Shape, Size, Traits, Update};

type Line = optimizing::Line<Arm64>;

/// How many lines are searched for the second instruction.
const WINDOW: usize = 8;

/// No access is moved past it, and it is left out in the end.
pub(crate) const BARRIER: Inst = Inst::new(Op::Nop, Size::X);

/// Marks a load or a store that must stay the one access that it is.
pub(crate) fn exactly(access: Inst) -> Inst {
    access.when(Cond::Nv)
}

/// A load or a store at a register plus a number.
#[derive(Clone, Copy)]
struct Access {
    inst: Inst,
    base: Reg,
    offset: i32,
    size: i32,
    stores: bool,
}

impl Access {
    #[inline]
    fn of(line: &Line) -> Option<Access> {
        use Op::*;
        let inst = *line.plain()?;
        let stores = match inst.op {
            Ldr | Ldrb | Ldrh | Ldrsb | Ldrsh | Ldrsw | Ldp => false,
            Str | Strb | Strh | Stp => true,
            _ => return None,
        };
        let is_plain = |at: &Mem| at.index == Reg::NONE && at.anchor == Anchor::None && at.update == Update::None;
        let Mem { base, displacement: offset, .. } = inst.address().filter(is_plain)?;
        let size = match inst.op {
            Ldp | Stp => 2 * inst.size.bytes(),
            _ => inst.memory_size()?,
        };
        Some(Access { inst, base, offset, size: size as i32, stores })
    }

    /// Whether it may change places with a line, as far as memory goes.
    fn may_pass(&self, line: &Line) -> bool {
        let Some(inst) = line.plain() else { return matches!(line.code, Code::Deleted) };
        let conflicts = Traits::VOLATILE | Traits::STORES | if self.stores { Traits::LOADS } else { Traits::empty() };
        let is_apart = |other: Access| {
            other.base == self.base
                && (other.offset + other.size <= self.offset || self.offset + self.size <= other.offset)
        };
        let is_ordered =
            inst.address().is_some() && !matches!(inst.op, Op::Lea | Op::Ldr) && Access::of(line).is_none();
        !is_ordered && inst.op != BARRIER.op && !inst.effects().traits.intersects(conflicts)
            || Access::of(line).is_some_and(is_apart)
    }
}

pub fn improve(lines: &mut [Line]) {
    for at in 0..lines.len() {
        if let Some(first) = Access::of(&lines[at]) {
            pair(lines, at, &first);
        } else if lines[at].writes == FLAGS && is_repeated(lines, at) {
            lines[at].delete();
        }
    }
    for at in 0..lines.len() {
        if let Some((register, amount)) = step(&lines[at]) {
            absorb_step(lines, at, register, amount);
        }
    }
    for line in lines {
        match &mut line.code {
            Code::Plain(inst) if inst.op == BARRIER.op => line.delete(),
            Code::Plain(inst) if inst.shape() == Shape::RM => *inst = inst.when(Cond::Al),
            _ => {}
        }
    }
}

/// Whether the flags are already what the comparison at `at` would make them.
fn is_repeated(lines: &[Line], at: usize) -> bool {
    let comparison = &lines[at];
    let mut earlier = lines[..at].iter().rev().take(4 * WINDOW);
    let change = earlier.find(|line| line.writes & (comparison.reads | FLAGS) != 0);
    comparison.reads & FLAGS == 0 && change.and_then(Line::plain).is_some_and(|inst| Some(inst) == comparison.plain())
}

/// Whether two lines may change places, as far as registers go.
fn are_independent(first: &Line, second: &Line) -> bool {
    first.writes & (second.reads | second.writes) == 0 && second.writes & first.reads == 0
}

fn pair(lines: &mut [Line], at: usize, first: &Access) -> Option<()> {
    let op = match first.inst.op {
        Op::Ldr => Op::Ldp,
        Op::Ldrsw => Op::Ldpsw,
        Op::Str => Op::Stp,
        _ => return None,
    };
    let kind = |access: &Access| (access.inst.op, access.inst.size, access.inst.cond(), access.base);
    if first.size < 4 || first.inst.cond() != Cond::Al {
        return None;
    }
    let is_next =
        |access: &Access| kind(access) == kind(first) && access.offset.abs_diff(first.offset) == first.size as u32;
    let mut later = (at + 1..lines.len()).take(WINDOW);
    let (other, second) = later.find_map(|other| Some((other, Access::of(&lines[other]).filter(is_next)?)))?;
    let (low, high) = if first.offset < second.offset { (first, &second) } else { (&second, first) };
    let (one, two, between) = (lines[at], lines[other], &lines[at + 1..other]);
    let keeps_base = between.iter().chain([&one]).all(|line| line.writes >> first.base.0 & 1 == 0);
    let fits = low.offset % low.size == 0 && (-64..64).contains(&(low.offset / low.size));
    if !keeps_base || !fits || one.writes & two.writes != 0 {
        return None;
    }
    let can_move = |access: &Access, moved: &Line| {
        between.iter().all(|line| are_independent(line, moved) && access.may_pass(line))
    };
    let (kept, dropped) = match () {
        _ if can_move(&second, &two) => (at, other),
        _ if can_move(first, &one) => (other, at),
        _ => return None,
    };
    let both =
        Inst::three(op, low.inst.size, low.inst.register(0), high.inst.register(0), Mem::at(low.base, low.offset));
    let (reads, writes) = (one.reads | two.reads, one.writes | two.writes);
    lines[kept] = Line { code: Code::Plain(both), reads, writes, ..lines[kept] };
    lines[dropped].delete();
    Some(())
}

/// The register that a line adds a small number to, and that number.
#[inline]
fn step(line: &Line) -> Option<(Reg, i32)> {
    let inst = line.plain().filter(|inst| inst.shape() == Shape::RRI && inst.size == Size::X)?;
    let amount = match inst.op {
        Op::Add => inst.immediate(),
        Op::Sub => inst.immediate().wrapping_neg(),
        _ => return None,
    };
    let register = inst.register(0);
    let is_step = register == inst.register(1) && register != Reg::SP && inst.modifier().0 == Modifier::None;
    (is_step && (-256..256).contains(&amount)).then_some((register, amount as i32))
}

/// Gives the step to the nearest line before or after that names its register, if that is an access.
fn absorb_step(lines: &mut [Line], at: usize, register: Reg, amount: i32) {
    let stops = |other: &usize| {
        let line = &lines[*other];
        (line.reads | line.writes) >> register.0 & 1 != 0 || matches!(line.code, Code::Other(..))
    };
    let before = (0..at).rev().take(2 * WINDOW).find(stops).map(|other| (other, 0));
    let after = (at + 1..lines.len()).take(2 * WINDOW).find(stops).map(|other| (other, amount));
    for (other, moved) in before.into_iter().chain(after) {
        let Some(Access { mut inst, offset, size, .. }) = Access::of(&lines[other]).filter(|it| it.base == register)
        else {
            continue;
        };
        let is_pair = inst.shape() == Shape::RRM;
        let is_data = inst.register(0) == register || is_pair && inst.register(1) == register;
        inst.replace_address(match offset + moved {
            _ if is_data || is_pair && (amount % (size / 2) != 0) => continue,
            0 => Mem::post_indexed(register, amount),
            from_old if from_old == amount => Mem::pre_indexed(register, amount),
            _ => continue,
        });
        lines[other] = Line { code: Code::Plain(inst), writes: lines[other].writes | lines[at].writes, ..lines[other] };
        return lines[at].delete();
    }
}
