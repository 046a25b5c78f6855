//! Writes the schedule of an allocated function: its blocks, their jumps, the prologues and epilogues.

use brisk_base::Loc;
use brisk_codegen::Error;
use brisk_codegen::machine::{self, BlockId, Function, Kind, Place, Traits};
use brisk_ir::Type;
use brisk_object::Cfi;
use brisk_target::OptLevel;

use super::frame::Frame;
use super::natives::{Native, Target, slot_base};
use super::peephole::{self, Code, Line};
use crate::backend::sink::{Branch, Transfer};
use crate::{Cond, Emitter, Inst, Label, Mem, Op, Reg, Size};

/// A return that runs less often than this shares its epilogue.
const RARE_RETURN: f32 = 0.1;

struct Writer<'a> {
    target: &'a Target<'a>,
    function: &'a Function,
    emitter: &'a mut Emitter,
    frame: Frame,
    first_label: u32,
    loc: Loc,
    /// What the unwinder has been told of the code that is being written.
    is_framed: bool,
    /// The block whose epilogue the rare returns jump to, and its label.
    shared_return: Option<(BlockId, Label)>,
}

pub(super) fn write(
    target: &Target,
    function: &Function,
    prologues: &[BlockId],
    lines: &mut Vec<Line>,
    emitter: &mut Emitter,
) -> Result<Frame, Error> {
    let (frame, context) = (Frame::new(target, function)?, target.context);
    let first_label = emitter.new_labels(function.blocks.len()).0;
    let returns = function.layout.iter().copied().filter(|&block| {
        function[block].framed && is_return(target, function[block].terminator()) && frame.has_long_epilogue()
    });
    let hottest = returns.max_by(|&left, &right| function[left].frequency.total_cmp(&function[right].frequency));
    let shared_return = hottest.map(|block| (block, emitter.new_label()));
    let mut writer =
        Writer { target, function, emitter, frame, first_label, loc: Loc::NONE, is_framed: false, shared_return };
    if context.options.level != OptLevel::Size {
        writer.emitter.align_function(4);
    }
    context.mark_indirect_target(writer.emitter);
    let mut is_continued = false;
    for (at, visit) in function.schedule.iter().enumerate() {
        let block = &function[visit.block];
        let has_prologue = block.framed && at == 0 || prologues.contains(&visit.block);
        writer.describe_frame(block.framed && !has_prologue);
        if let Some(length) = visit.loop_length {
            writer.align_loop(length);
        }
        if !visit.is_repeat {
            writer.emitter.bind(writer.label(visit.block));
        }
        if let Some(symbol) = block.label.filter(|_| !visit.is_repeat) {
            writer.emitter.define_symbol(symbol);
            context.mark_indirect_target(writer.emitter);
        }
        if has_prologue {
            writer.frame.enter(context, writer.emitter);
            writer.is_framed = true;
        }
        // A jump to a repeat is no boundary.
        if !is_continued {
            lines.clear();
        }
        writer.gather(visit.block, lines);
        is_continued =
            block.terminator().kind == Kind::Jump && function.schedule.get(at + 1).is_some_and(|next| next.is_repeat);
        if is_continued {
            lines.pop();
            continue;
        }
        peephole::improve(lines, function.live_out(visit.block));
        let next = function.schedule.get(at + 1).map(|next| next.block);
        for line in lines.iter() {
            writer.line(line, visit, next)?;
        }
    }
    Ok(writer.frame)
}

fn is_return(target: &Target, inst: &machine::Inst) -> bool {
    matches!(target.native(inst), Some(Native::Transfer(transfer)) if transfer.inst.op == Op::Ret)
}

impl Writer<'_> {
    fn label(&self, block: BlockId) -> Label {
        Label(self.first_label + block.index() as u32)
    }

    /// Processors fetch 64 bytes at a time, so a short loop is kept within one such line.
    fn align_loop(&mut self, instructions: u32) {
        let bytes = instructions * 15 / 4;
        if bytes <= 48 {
            self.emitter.align(6, bytes + 4);
        } else {
            self.emitter.align(4, 10);
        }
    }

    fn describe_frame(&mut self, is_framed: bool) {
        if std::mem::replace(&mut self.is_framed, is_framed) != is_framed && !self.frame.is_empty() {
            self.frame.describe(self.emitter, is_framed);
        }
    }

    #[inline]
    fn resolved(&self, mut inst: Inst) -> Inst {
        if let Some(address) = inst.address() {
            inst.replace_address(self.frame.resolve(self.function, address, self.is_framed));
        }
        inst
    }

    fn copy(&self, ty: Type, to: Place, from: Place) -> Inst {
        let (context, register) = (self.target.context, |number: u8| Reg(number.into()));
        let home = |slot| Mem::at(slot_base(slot), 0);
        match (to, from) {
            (Place::Register(to), Place::Register(from)) if ty.is_int() && ty != Type::I64 => {
                Inst::two(Op::Mov, Size::Dword, register(to), register(from))
            }
            (Place::Register(to), Place::Register(from)) => context.copy(ty, register(to), register(from)),
            (Place::Register(to), Place::Slot(slot)) => context.load(ty, register(to), home(slot)),
            (Place::Slot(slot), Place::Register(from)) => context.store(ty, home(slot), register(from)),
            (Place::Register(to), Place::Constant(constant)) => {
                self.target.load_constant(self.function, constant, register(to))
            }
            (Place::Slot(slot), Place::Constant(constant))
                if let Some(value) = self.target.immediate(self.function, constant, ty.size()) =>
            {
                Inst::two(Op::Mov, Size::of(ty.size()), home(slot), value)
            }
            _ => unreachable!("no instruction copies {from:?} to {to:?}"),
        }
    }

    fn gather(&self, block: BlockId, lines: &mut Vec<Line>) {
        let function = self.function;
        for (index, inst) in function[block].insts.iter().enumerate() {
            let code = match (inst.kind, self.target.native(inst)) {
                (Kind::Copy(ty), _) => {
                    Code::Plain(self.resolved(self.copy(ty, function.ends(inst).0, function.ends(inst).1)))
                }
                (_, Some(&Native::Plain(native))) => {
                    Code::Plain(self.resolved(self.target.fill(function, native, function.operands(inst))))
                }
                (_, Some(Native::Branch(branch))) => {
                    Code::Other(block, index, Some(branch.cond).filter(|_| !branch.or_parity))
                }
                _ => Code::Other(block, index, None),
            };
            let (reads, writes) = function.masks(inst);
            lines.push(Line { code, loc: inst.loc, reads, writes, live: 0 });
        }
    }

    #[inline]
    fn line(&mut self, line: &Line, visit: &machine::Visit, next: Option<BlockId>) -> Result<(), Error> {
        if line.loc != Loc::NONE && std::mem::replace(&mut self.loc, line.loc) != line.loc {
            self.emitter.line(line.loc);
        }
        match &line.code {
            Code::Plain(inst) => self.emitter.emit_any(inst),
            &Code::Other(block, index, _) => return self.other(block, index, visit, next),
            Code::Deleted => {}
        }
        Ok(())
    }

    /// `visit` is the block's own for a terminator.
    fn other(
        &mut self,
        block: BlockId,
        index: usize,
        visit: &machine::Visit,
        next: Option<BlockId>,
    ) -> Result<(), Error> {
        let (function, target) = (self.function, self.target);
        let block = &function[block];
        let (inst, operands) = (&block.insts[index], function.operands(&block.insts[index]));
        match target.native(inst) {
            None => self.jump(block.edges[0].target, next),
            Some(&Native::Branch(branch)) => {
                self.branch(branch, [branch.taken, branch.taken ^ 1].map(|edge| block.edges[edge]), next);
            }
            Some(&Native::Transfer(transfer)) => {
                let transfer =
                    Transfer { inst: self.resolved(target.fill(function, transfer.inst, operands)), ..transfer };
                match inst.traits.contains(Traits::EXIT) && block.framed && !self.frame.is_empty() {
                    true => self.exit(&transfer, visit, next.is_none()),
                    false => transfer.emit(self.emitter),
                }
            }
            Some(Native::Asm(statement)) => {
                let mut statement = target.fill_asm(statement, operands);
                statement
                    .addresses_mut()
                    .for_each(|address| *address = self.frame.resolve(function, *address, self.is_framed));
                return statement.emit(target.context, self.emitter);
            }
            Some(&Native::Table(jump, table, source)) => {
                self.emitter.emit_any(&target.fill(function, jump, operands));
                if !visit.is_repeat {
                    let source_function = target.context.function;
                    let cases = source_function.cases(&source_function[source_function.terminator(source)]);
                    let label = |edge: u32| Label(self.first_label + block.edges[edge as usize].target.index() as u32);
                    let entries = cases.iter().flat_map(|case| (case.low..=case.high).map(move |_| label(case.edge)));
                    self.emitter.jump_table(table, entries.collect::<Vec<_>>());
                }
            }
            // The trap keeps a return address or a label inside its function.
            Some(Native::Unreachable | Native::Plain(_)) => {
                if next.is_none() || block.body().last().is_none_or(|last| !last.traits.contains(Traits::CALL)) {
                    self.emitter.emit_any(&Inst::new(Op::Ud2, Size::Dword));
                }
            }
        }
        Ok(())
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        if Some(target) != next {
            self.emitter.jump(self.label(target));
        }
    }

    fn branch(&mut self, branch: Branch, [taken, other]: [machine::Edge; 2], next: Option<BlockId>) {
        let inverts = Some(taken.target) == next || Some(other.target) != next && other.frequency > taken.frequency;
        if branch.or_parity {
            self.emitter.branch(Cond::P, self.label(taken.target));
        }
        let (cond, first, second) =
            if inverts { (branch.cond.negated(), other, taken) } else { (branch.cond, taken, other) };
        if first.target != second.target {
            self.emitter.branch(cond, self.label(first.target));
        }
        self.jump(second.target, next);
    }

    fn exit(&mut self, transfer: &Transfer, visit: &machine::Visit, is_last: bool) {
        if let Some((owner, label)) = self.shared_return.filter(|_| transfer.inst.op == Op::Ret && !visit.is_repeat) {
            if owner == visit.block {
                self.emitter.bind(label);
            } else if self.function[visit.block].frequency < RARE_RETURN
                || self.target.context.options.level == OptLevel::Size
            {
                return self.emitter.jump(label);
            }
        }
        if !is_last {
            self.emitter.cfi(Cfi::Remember);
        }
        self.frame.leave(self.emitter);
        transfer.emit(self.emitter);
        if !is_last {
            self.emitter.cfi(Cfi::Recall);
        }
    }
}
