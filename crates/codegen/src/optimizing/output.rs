//! Writes the schedule of an allocated function: its blocks, their jumps, the prologues and epilogues.

use brisk_asm::emit::{Label, Machine as _};
use brisk_base::Loc;
use brisk_ir::Type;
use brisk_object::Cfi;
use brisk_symbols::SymbolFlags;
use brisk_target::OptLevel;

use super::natives::{Allocation, INCOMING, Native, slot_at, slot_home};
use super::{Frame, Optimizable};
use crate::Error;
use crate::frame::too_large;
use crate::isa::{Address, Branch, Isa, Register, Transfer};
use crate::machine::{self, BlockId, Function, Kind, Mask, Place, Traits};

#[derive(Clone, Copy)]
pub enum Code<I: Isa> {
    Plain(I::Inst),
    /// Anything else, by its block and its index there. A branch with one test has that.
    Other(BlockId, usize, Option<I::Test>),
    Deleted,
}

/// An instruction with its final registers, as peephole rules see it.
#[derive(Clone, Copy)]
pub struct Line<I: Isa> {
    pub code: Code<I>,
    pub loc: Loc,
    pub reads: Mask,
    pub writes: Mask,
    /// The registers that are live after it.
    pub live: Mask,
}

impl<I: Isa> Line<I> {
    #[inline]
    pub fn plain(&self) -> Option<&I::Inst> {
        if let Code::Plain(inst) = &self.code { Some(inst) } else { None }
    }

    pub fn delete(&mut self) {
        (self.code, self.reads, self.writes) = (Code::Deleted, 0, 0);
    }
}

/// A return that runs less often than this shares its epilogue.
const RARE_RETURN: f32 = 0.1;

struct Writer<'a, I: Optimizable> {
    allocation: &'a Allocation<'a, I>,
    function: &'a Function,
    emitter: &'a mut I::Emitter,
    frame: I::Frame,
    first_label: u32,
    loc: Loc,
    /// What the unwinder has been told of the code that is being written.
    is_framed: bool,
    /// The block whose epilogue the rare returns jump to, and its label.
    shared_return: Option<(BlockId, Label)>,
}

pub(super) fn write<I: Optimizable>(
    allocation: &Allocation<I>,
    function: &Function,
    prologues: &[BlockId],
    lines: &mut Vec<Line<I>>,
    emitter: &mut I::Emitter,
) -> Result<I::Frame, Error> {
    let (mut written, mut traits) = (0, Traits::empty());
    for inst in function.layout.iter().flat_map(|&block| &function[block].insts) {
        (written, traits) = (written | function.masks(inst).1, traits | inst.traits);
    }
    let context = allocation.context;
    let is_naked = context.symbols[context.function.symbol].has(SymbolFlags::NAKED);
    let frame =
        I::Frame::new(allocation, function, if is_naked { 0 } else { written }, traits).ok_or_else(too_large)?;
    if is_naked && (!frame.is_empty() || function.slots_size != 0) {
        return Err(Error::new(Loc::NONE, "this naked function needs a frame; only 'asm' statements are sure not to"));
    }
    let first_label = emitter.new_labels(function.blocks.len()).0;
    let returns = function.layout.iter().copied().filter(|&block| {
        function[block].framed && is_return(allocation, function[block].terminator()) && frame.has_long_epilogue()
    });
    let hottest = returns.max_by(|&left, &right| function[left].frequency.total_cmp(&function[right].frequency));
    let shared_return = hottest.map(|block| (block, emitter.new_label()));
    let mut writer =
        Writer { allocation, function, emitter, frame, first_label, loc: Loc::NONE, is_framed: false, shared_return };
    if context.options.level != OptLevel::Size {
        writer.emitter.align_function(4);
    }
    I::mark_indirect_target(context, writer.emitter, true);
    let mut is_continued = false;
    for (at, visit) in function.schedule.iter().enumerate() {
        let block = &function[visit.block];
        let has_prologue = block.framed && at == 0 || prologues.contains(&visit.block);
        writer.describe_frame(block.framed && !has_prologue);
        if let Some(length) = visit.loop_length {
            I::align_loop(writer.emitter, length);
        }
        if !visit.is_repeat {
            let label = writer.label(visit.block);
            writer.emitter.bind(label);
        }
        if let Some(symbol) = block.label.filter(|_| !visit.is_repeat) {
            writer.emitter.define_symbol(symbol);
            I::mark_indirect_target(context, writer.emitter, false);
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
        let mut live = function.live_out(visit.block);
        for line in lines.iter_mut().rev() {
            line.live = live;
            live = live & !line.writes | line.reads;
        }
        I::improve(context, lines);
        let next = function.schedule.get(at + 1).map(|next| next.block);
        for line in lines.iter() {
            writer.line(line, visit, next)?;
        }
    }
    Ok(writer.frame)
}

fn is_return<I: Optimizable>(allocation: &Allocation<I>, inst: &machine::Inst) -> bool {
    matches!(allocation.native(inst), Some(Native::Transfer(transfer)) if I::is_return(&transfer.inst))
}

impl<I: Optimizable> Writer<'_, I> {
    fn label(&self, block: BlockId) -> Label {
        Label(self.first_label + block.index() as u32)
    }

    fn describe_frame(&mut self, is_framed: bool) {
        if std::mem::replace(&mut self.is_framed, is_framed) != is_framed && !self.frame.is_empty() {
            self.frame.describe(self.emitter, is_framed);
        }
    }

    /// Replaces a made-up base by the real one.
    #[inline]
    fn resolve(&self, address: I::Mem) -> I::Mem {
        let made_up = address.parts().0;
        let (base, distance) = match slot_at(made_up) {
            _ if made_up.index() < INCOMING => return address,
            None => self.frame.incoming(self.is_framed),
            Some(slot) => (self.frame.slots().0, self.frame.slots().1 + self.function.slots[slot].offset as i32),
        };
        address.moved(base, distance)
    }

    #[inline]
    fn resolved(&self, mut inst: I::Inst) -> I::Inst {
        if let Some(address) = I::address(&inst) {
            I::replace_address(&mut inst, self.resolve(address));
        }
        inst
    }

    fn copy(&self, ty: Type, to: Place, from: Place) -> I::Inst {
        let (context, register) = (self.allocation.context, |number: u8| I::Reg::numbered(number.into()));
        let (home, loader) = (slot_home::<I>, |constant| self.allocation.loader(self.function, constant));
        match (to, from) {
            (Place::Register(to), Place::Register(from)) => I::copy_variable(context, ty, register(to), register(from)),
            (Place::Register(to), Place::Slot(slot)) => I::load(context, ty, register(to), home(slot)),
            (Place::Slot(slot), Place::Register(from)) => I::store(context, ty, home(slot), register(from)),
            (Place::Register(to), Place::Constant(constant)) => I::retargeted(loader(constant), register(to)),
            (Place::Slot(slot), Place::Constant(constant))
                if let Some(store) = I::store_constant(&loader(constant), ty, home(slot)) =>
            {
                store
            }
            _ => unreachable!("no instruction copies {from:?} to {to:?}"),
        }
    }

    fn gather(&self, block: BlockId, lines: &mut Vec<Line<I>>) {
        let function = self.function;
        for (index, inst) in function[block].insts.iter().enumerate() {
            let code = match (inst.kind, self.allocation.native(inst)) {
                (Kind::Copy(ty), _) => {
                    Code::Plain(self.resolved(self.copy(ty, function.ends(inst).0, function.ends(inst).1)))
                }
                (_, Some(&Native::Plain(native))) => {
                    Code::Plain(self.resolved(I::fill(self.allocation, function, native, function.operands(inst))))
                }
                (_, Some(Native::Branch(branch))) => {
                    Code::Other(block, index, Some(branch.test).filter(|_| branch.or.is_none()))
                }
                _ => Code::Other(block, index, None),
            };
            let (reads, writes) = function.masks(inst);
            lines.push(Line { code, loc: inst.loc, reads, writes, live: 0 });
        }
    }

    #[inline]
    fn line(&mut self, line: &Line<I>, visit: &machine::Visit, next: Option<BlockId>) -> Result<(), Error> {
        if line.loc != Loc::NONE && std::mem::replace(&mut self.loc, line.loc) != line.loc {
            self.emitter.line(line.loc);
        }
        match &line.code {
            Code::Plain(inst) => I::emit_any(self.emitter, inst),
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
        let (function, allocation) = (self.function, self.allocation);
        let block = &function[block];
        let (inst, operands) = (&block.insts[index], function.operands(&block.insts[index]));
        match allocation.native(inst) {
            None => self.jump(block.edges[0].target, next),
            Some(&Native::Branch(branch)) => {
                self.branch(
                    allocation.fill_branch(branch, operands),
                    [branch.taken, branch.taken ^ 1].map(|edge| block.edges[edge]),
                    next,
                );
            }
            Some(&Native::Transfer(transfer)) => {
                let transfer = Transfer {
                    inst: self.resolved(I::fill(allocation, function, transfer.inst, operands)),
                    ..transfer
                };
                match inst.traits.contains(Traits::EXIT) && block.framed && !self.frame.is_empty() {
                    true => self.exit(&transfer, visit, next.is_none()),
                    false => I::transfer(self.emitter, &transfer),
                }
            }
            Some(Native::Asm(statement)) => {
                let mut statement = allocation.fill_asm(statement, operands);
                statement.addresses_mut().for_each(|address| *address = self.resolve(*address));
                return statement.emit(allocation.context, self.emitter);
            }
            Some(&Native::Table(jump, table, source)) => {
                I::emit_any(self.emitter, &I::fill(allocation, function, jump, operands));
                if !visit.is_repeat {
                    let source_function = allocation.context.function;
                    let cases = source_function.cases(&source_function[source_function.terminator(source)]);
                    let label = |edge: u32| Label(self.first_label + block.edges[edge as usize].target.index() as u32);
                    let entries = cases.iter().flat_map(|case| (case.low..=case.high).map(move |_| label(case.edge)));
                    self.emitter.jump_table(table, entries.collect::<Vec<_>>());
                }
            }
            // The trap keeps a return address or a label inside its function.
            Some(Native::Unreachable | Native::Plain(_)) => {
                if next.is_none() || block.body().last().is_none_or(|last| !last.traits.contains(Traits::CALL)) {
                    I::emit_any(self.emitter, &I::trap());
                }
            }
        }
        Ok(())
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        if Some(target) != next {
            self.emitter.encode_jump(self.label(target));
        }
    }

    fn branch(&mut self, branch: Branch<I>, [taken, other]: [machine::Edge; 2], next: Option<BlockId>) {
        let inverts = Some(taken.target) == next || Some(other.target) != next && other.frequency > taken.frequency;
        if let Some(or) = branch.or {
            I::branch(self.emitter, or, self.label(taken.target));
        }
        let (test, first, second) =
            if inverts { (I::negated(branch.test), other, taken) } else { (branch.test, taken, other) };
        if first.target != second.target {
            I::branch(self.emitter, test, self.label(first.target));
        }
        self.jump(second.target, next);
    }

    fn exit(&mut self, transfer: &Transfer<I>, visit: &machine::Visit, is_last: bool) {
        if let Some((owner, label)) = self.shared_return.filter(|_| I::is_return(&transfer.inst) && !visit.is_repeat) {
            if owner == visit.block {
                self.emitter.bind(label);
            } else if self.function[visit.block].frequency < RARE_RETURN
                || self.allocation.context.options.level == OptLevel::Size
            {
                return self.emitter.encode_jump(label);
            }
        }
        if !is_last {
            self.emitter.cfi(Cfi::Remember);
        }
        self.frame.leave(self.emitter);
        I::transfer(self.emitter, transfer);
        if !is_last {
            self.emitter.cfi(Cfi::Recall);
        }
    }
}
