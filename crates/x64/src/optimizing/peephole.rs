//! Shorter forms for neighbouring instructions, which only the final registers make visible.
//!
//! | found | if | becomes |
//! |---|---|---|
//! | `mov d, 0` | the flags are dead | `xor d, d` |
//! | `mov d, a; add d, b` | the flags are dead | `lea d, [a + b]` |
//! | `add a, b; mov d, a` | the flags and `a` are dead | `lea d, [a + b]` |
//! | `and a, b; test a, a` | the reader sees no difference | `and a, b` |
//! | `cmp; setcc d; movzx d, d` | `cmp` does not read `d` | `xor d, d; cmp; setcc d` |
//! | `mov a, [m]; add d, a` | `a` is dead | `add d, [m]` |
//! | `mov a, [m]; add a, b; mov [m], a` | `a` is dead | `add [m], b` |
//! | `cmp; mov d, a; jcc` | they are independent | `mov d, a; cmp; jcc` |

use brisk_codegen::machine::FLAGS;
use brisk_codegen::optimizing::{self, Code};

use crate::backend::X64;
use crate::{Access, Anchor, Cond, Inst, Mem, Op, Operand, Reg, Shape, Size};

type Line = optimizing::Line<X64>;

/// The destination and source of a move between general registers.
fn register_move(line: &Line) -> Option<(Reg, Reg, Size)> {
    let inst =
        line.plain().filter(|inst| inst.op == Op::Mov && inst.shape() == Shape::RR && inst.size >= Size::Dword)?;
    Some((inst.register(0), inst.register(1), inst.size))
}

/// It moves data, and does nothing else.
fn is_move(line: &Line) -> bool {
    line.plain().is_some_and(|inst| matches!((inst.op, inst.shape()), (Op::Mov | Op::Movaps, Shape::RR | Shape::RI)))
}

pub fn improve(lines: &mut [Line]) {
    for at in 0..lines.len() {
        if let Some(&load) = lines[at].plain().filter(|inst| inst.shape() == Shape::RM) {
            fold_load(lines, at, &load);
        }
    }
    for at in 1..lines.len() {
        if lines[at].reads & FLAGS != 0 {
            sink_comparison(lines, at);
        }
    }
    for at in 0..lines.len() {
        let Some(&inst) = lines[at].plain() else { continue };
        match (inst.op, inst.shape()) {
            (Op::Mov, Shape::RI)
                if inst.immediate() == 0 && inst.size >= Size::Dword && lines[at].live & FLAGS == 0 =>
            {
                lines[at].code = Code::Plain(clear(inst.register(0)));
                lines[at].writes |= FLAGS;
            }
            (Op::Add | Op::Sub | Op::Shl, Shape::RR | Shape::RI) if lines[at].live & FLAGS == 0 => {
                use_lea(lines, at, &inst)
            }
            (Op::Mov, Shape::MR) if at >= 2 => update_in_memory(lines, at, &inst),
            (Op::Test, Shape::RR) if inst.register(0) == inst.register(1) => drop_test(lines, at, &inst),
            (Op::Movzxb, Shape::RR) if at >= 2 && inst.register(0) == inst.register(1) => clear_first(lines, at, &inst),
            _ => {}
        }
    }
}

/// Makes a load the memory operand of the one instruction that reads its result, if that comes soon.
fn fold_load(lines: &mut [Line], at: usize, load: &Inst) {
    let size = match load.op {
        Op::Mov => load.size,
        Op::Movzxb => Size::Byte,
        Op::Movzxw => Size::Word,
        Op::Movsd | Op::Movss => Size::Xmm,
        _ => return,
    };
    // Linkers rewrite instructions that name a symbol in other ways, and expect them as they are.
    let is_plain = |address: &Mem| matches!(address.anchor, Anchor::None | Anchor::Symbol(_, Access::Direct));
    let (loaded, Line { reads, writes, .. }) = (load.register(0), lines[at]);
    let is_passable = |line: &Line| {
        (line.reads | line.writes) & writes == 0
            && line.writes & reads == 0
            && line.plain().is_some_and(|inst| {
                matches!(inst.op, Op::Mov | Op::Add | Op::Sub | Op::And) && inst.address().is_none()
            })
    };
    let user = at + 1 + lines[at + 1..].iter().take(3).take_while(|line| is_passable(line)).count();
    let Some((&line, address)) = lines.get(user).zip(load.address().filter(is_plain)) else { return };
    let Some(inst) = line.plain().filter(|_| line.reads & writes != 0 && (line.live | line.writes) & writes == 0)
    else {
        return;
    };
    let position = match (inst.op, inst.shape()) {
        (_, Shape::RR) if inst.register(0) == inst.register(1) => return,
        (Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Imul | Op::Cmp, Shape::RR) => {
            usize::from(inst.register(1) == loaded)
        }
        (Op::Addsd | Op::Subsd | Op::Mulsd | Op::Divsd, Shape::RR) if load.op == Op::Movsd => 1,
        (Op::Addss | Op::Subss | Op::Mulss | Op::Divss, Shape::RR) if load.op == Op::Movss => 1,
        (Op::Cmp | Op::Test, Shape::RI) | (Op::Jmp, Shape::R) => 0,
        _ => return,
    };
    let Some(folded) = inst.with_memory(position, address).filter(|_| inst.size == size) else { return };
    lines[user] = Line { code: Code::Plain(folded), reads: line.reads & !writes | reads, ..line };
    lines[at].delete();
    lines[at..user].iter_mut().for_each(|between| between.live |= reads);
}

fn update_in_memory(lines: &mut [Line], at: usize, store: &Inst) {
    let (register, [load, update]) = (store.register(1), [lines[at - 2], lines[at - 1]]);
    let is_load = |inst: &Inst| {
        (inst.op, inst.shape(), inst.size) == (Op::Mov, Shape::RM, store.size)
            && inst.register(0) == register
            && inst.address() == store.address()
    };
    let is_update = |inst: &&Inst| {
        matches!(inst.op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor)
            && (inst.operand(0), inst.size) == (Some(register.into()), store.size)
            && inst.operand(1) != inst.operand(0)
    };
    if !load.plain().is_some_and(is_load) || load.reads & load.writes != 0 {
        return;
    }
    // A test of the result that follows goes if the flags of the update will do.
    if let Some(test) = lines
        .get(at + 1)
        .and_then(Line::plain)
        .copied()
        .filter(|test| *test == Inst::two(Op::Test, store.size, register, register))
    {
        drop_test(lines, at + 1, &test);
    }
    let last = lines.get(at + 1).filter(|next| matches!(next.code, Code::Deleted)).unwrap_or(&lines[at]);
    let folded =
        update.plain().filter(is_update).zip(store.address()).and_then(|(inst, address)| inst.with_memory(0, address));
    let Some(folded) = folded.filter(|_| last.live & load.writes == 0) else { return };
    lines[at] =
        Line { code: Code::Plain(folded), reads: load.reads | update.reads & !load.writes, writes: FLAGS, ..lines[at] };
    lines[at - 2..at].iter_mut().for_each(Line::delete);
}

fn clear(register: Reg) -> Inst {
    Inst::two(Op::Xor, Size::Dword, register, register)
}

/// Moves a comparison down to the instruction at `reader`, past the moves between them.
fn sink_comparison(lines: &mut [Line], reader: usize) {
    let moves = lines[..reader].iter().rev().take(4).take_while(|line| is_move(line)).count();
    let Some(first) = (reader - moves).checked_sub(1) else { return };
    for at in first..reader - 1 {
        let (comparison, next) = (lines[at], lines[at + 1]);
        if comparison.plain().is_none() || comparison.writes != FLAGS || comparison.reads & (next.writes | FLAGS) != 0 {
            return;
        }
        lines[at] = Line { live: next.live & !FLAGS | comparison.reads, ..next };
        lines[at + 1] = Line { live: next.live, ..comparison };
    }
}

/// What `inst` computes, as an address, if its first operand is `left` and a second one that was the
/// same register is too.
fn as_address(inst: &Inst, left: Reg) -> Option<Mem> {
    match (inst.op, inst.operand(1)?) {
        (Op::Add, Operand::Reg(right)) if right != Reg::RSP => {
            Some(Mem::indexed(left, if right == inst.register(0) { left } else { right }, 0, 0))
        }
        (Op::Add, Operand::Imm(value)) => Some(Mem::at(left, value as i32)),
        (Op::Sub, Operand::Imm(value)) => Some(Mem::at(left, (value as i32).checked_neg()?)),
        (Op::Shl, Operand::Imm(1)) => Some(Mem::indexed(left, left, 0, 0)),
        (Op::Shl, Operand::Imm(count @ 2..=3)) => Some(Mem::indexed(Reg::NONE, left, count as u8, 0)),
        _ => None,
    }
    .filter(|address| inst.size >= Size::Dword && address.index != Reg::RSP)
}

fn use_lea(lines: &mut [Line], at: usize, inst: &Inst) {
    let updated = inst.register(0);
    let fits = |size: Size| size >= inst.size;
    let before = at.checked_sub(1).and_then(|before| register_move(&lines[before]));
    let (other, to, left) = match (before, lines.get(at + 1).and_then(register_move)) {
        (Some((to, from, size)), _) if to == updated && fits(size) => (at - 1, to, from),
        (_, Some((to, from, size))) if from == updated && fits(size) && lines[at + 1].live >> from.0 & 1 == 0 => {
            (at + 1, to, from)
        }
        _ => return,
    };
    let Some(address) = as_address(inst, left) else { return };
    let (first, last) = (at.min(other), at.max(other));
    let reads = lines[first].reads | lines[last].reads & !lines[first].writes;
    lines[last] =
        Line { code: Code::Plain(Inst::two(Op::Lea, inst.size, to, address)), reads, writes: 1 << to.0, ..lines[last] };
    lines[first].delete();
}

fn drop_test(lines: &mut [Line], at: usize, test: &Inst) {
    let tested = 1 << test.register(0).0;
    let mut earlier = lines[..at].iter().rev().take(6);
    let Some(setter) = earlier.find(|line| line.writes & (FLAGS | tested) != 0).and_then(Line::plain) else { return };
    if setter.operand(0) != Some(Operand::Reg(test.register(0))) || setter.size != test.size {
        return;
    }
    let agrees_fully = match setter.op {
        Op::And | Op::Or | Op::Xor => true,
        Op::Add | Op::Sub | Op::Neg => false,
        Op::Shl | Op::Shr | Op::Sar if setter.shape() == Shape::RI && setter.immediate() & 31 != 0 => false,
        _ => return,
    };
    let count = lines[at..].iter().take_while(|line| line.live & FLAGS != 0).count();
    let mut readers = lines[at + 1..].iter().take(count).filter(|line| line.reads & FLAGS != 0);
    let is_served = |line: &Line| {
        let cond = match line.code {
            Code::Plain(inst) if matches!(inst.op, Op::Setcc | Op::Cmovcc) => Some(inst.cond()),
            Code::Other(.., cond) => cond,
            _ => None,
        };
        matches!(cond, Some(Cond::E | Cond::Ne | Cond::S | Cond::Ns))
    };
    let stays_in_block = at + count < lines.len();
    if agrees_fully || stays_in_block && readers.all(is_served) {
        lines[at].delete();
    }
}

fn clear_first(lines: &mut [Line], at: usize, extension: &Inst) {
    let (register, comparison, set) = (extension.register(0), lines[at - 2], lines[at - 1]);
    let is_set = set.plain().is_some_and(|set| set.op == Op::Setcc && set.operand(0) == Some(Operand::Reg(register)));
    let is_independent = comparison.writes == FLAGS && comparison.reads & (FLAGS | 1 << register.0) == 0;
    if is_set && is_independent && comparison.plain().is_some() {
        lines[at - 2] =
            Line { code: Code::Plain(clear(register)), reads: 0, writes: FLAGS | 1 << register.0, ..comparison };
        (lines[at - 1], lines[at]) = (comparison, Line { live: lines[at].live, ..set });
    }
}
