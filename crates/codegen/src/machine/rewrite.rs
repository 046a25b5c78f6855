//! Replaces variables with the places that they were given, and moves values where those change.
//!
//! A register piece is cut into *stretches*, each within a block and without a definition in its middle.
//! A stretch is dirty if a definition reaches it through registers alone. Where a dirty stretch ends and
//! the value lives on in its slot, a store is due. For each connected group of dirty stretches, the
//! stores go either to those ends or right after the definitions, whichever runs less often.

use brisk_base::{IdVec, Loc};
use brisk_ir::{Groups, SlotId, Type};
use smallvec::SmallVec;

use super::assign::Assignment;
use super::function::{BlockId, Function, Incoming, Inst, Kind, Place, Variable};
use super::liveness::Liveness;
use super::moves::{self, Step};
use super::occupancy::PieceId;
use super::range::Interval;

/// Where a move goes. Sites before instructions sort by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Site {
    Before(u32, Moment),
    /// On an edge that must be split.
    Edge(BlockId, u32),
}

/// The order of the groups of moves before one instruction. Each group is one parallel move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    Arriving,
    Between,
    /// Stores of what the instruction is about to read for the last time from its register.
    LastRead,
    Leaving,
}

#[derive(Clone, Copy)]
struct Move {
    site: Site,
    variable: Variable,
    /// `None` is the variable's slot, or its constant.
    to: Option<u8>,
    from: Option<u8>,
}

#[derive(Clone, Copy)]
struct Stretch {
    block: BlockId,
    interval: Interval,
    register: u8,
    is_defined: bool,
    is_dirty: bool,
    /// A store that is due can be reached from here.
    is_needed: bool,
    /// Towards the leader of its group.
    leader: usize,
    /// In a leader: how much more often the stores run after the definitions than where they are due.
    balance: f32,
}

#[derive(Default)]
pub struct Rewriter {
    pub slots: IdVec<Variable, Option<SlotId>>,
    pieces: Groups<Variable, PieceId>,
    moves: Vec<Move>,
    stretches: Vec<Stretch>,
    /// For each block, the variable that last had stretches at its start and at its end, and which.
    entering: IdVec<BlockId, Option<(Variable, usize)>>,
    leaving: IdVec<BlockId, Option<(Variable, usize)>>,
    /// From one stretch to another that carries its value on.
    links: Vec<(usize, usize)>,
    /// Each with its stretch and frequency.
    due: Vec<(usize, Site, f32)>,
    insts: Vec<Inst>,
}

struct Context<'a> {
    function: &'a mut Function,
    liveness: &'a Liveness,
    assignment: &'a Assignment,
}

impl Context<'_> {
    fn edge_site(&self, source: BlockId, index: u32) -> Site {
        let target = self.function[source].edges[index as usize].target;
        if self.liveness.predecessors[target].len() == 1 {
            Site::Before(self.liveness.spans[target].from / 2 + 1, Moment::Arriving)
        } else if self.function[source].terminator().kind == Kind::Jump {
            Site::Before(self.liveness.spans[source].to / 2 - 1, Moment::Leaving)
        } else {
            Site::Edge(source, index)
        }
    }
}

impl Rewriter {
    pub fn run(&mut self, function: &mut Function, liveness: &Liveness, assignment: &Assignment) {
        self.slots.refill(None, function.variables.len());
        self.entering.refill(None, function.blocks.len());
        self.leaving.refill(None, function.blocks.len());
        self.moves.clear();
        for (id, piece) in assignment.pieces.entries() {
            if piece.register.is_some() && assignment.variables[piece.variable].whole.is_none() {
                self.pieces.push(piece.variable, id);
            }
        }
        self.pieces.finish(function.variables.len());
        let mut context = Context { function, liveness, assignment };
        type_copies(context.function);
        for variable in context.function.variables.ids() {
            if !self.pieces[variable].is_empty() {
                self.find_stretches(&mut context, variable);
                self.connect(&context, variable);
                self.place_stores(&context, variable);
            }
        }
        self.replace_variables(&mut context);
        self.insert_moves(&mut context);
    }

    /// Also puts the registers in the operands that they serve.
    fn find_stretches(&mut self, context: &mut Context, variable: Variable) {
        let Context { function, liveness, assignment } = context;
        self.stretches.clear();
        for &piece in &self.pieces[variable] {
            let piece = &assignment.pieces[piece];
            let Some(register) = piece.register else { continue };
            let mut occurrences = liveness.occurrences_over(variable, &piece.range).peekable();
            for (block, interval) in liveness.segments(&piece.range) {
                let mut stretch = Stretch {
                    block,
                    interval,
                    register,
                    is_defined: false,
                    is_dirty: false,
                    is_needed: false,
                    leader: 0,
                    balance: 0.0,
                };
                while let Some(occurrence) = occurrences.next_if(|next| next.span().from < interval.to) {
                    let inst = *liveness.inst(function, occurrence.position);
                    for operand in
                        function.operands_mut(&inst).iter_mut().filter(|each| each.place == Place::Variable(variable))
                    {
                        operand.place = Place::Register(register);
                    }
                    if occurrence.role.writes() {
                        let written = 2 * occurrence.position + 1;
                        if occurrence.role.reads() || stretch.interval.from < occurrence.span().from {
                            self.stretches
                                .push(Stretch { interval: Interval::new(stretch.interval.from, written), ..stretch });
                        }
                        let is_undefined = inst.is_copy() && function.ends(&inst).1 == Place::Nowhere;
                        (stretch.interval.from, stretch.is_defined, stretch.is_dirty) = (written, true, !is_undefined);
                    }
                }
                self.stretches.push(stretch);
            }
        }
        self.stretches.sort_by_key(|stretch| stretch.interval.from);
        for (index, stretch) in self.stretches.iter_mut().enumerate() {
            let span = liveness.spans[stretch.block];
            stretch.leader = index;
            if stretch.interval.from == span.from {
                self.entering[stretch.block] = Some((variable, index));
            }
            if stretch.interval.to == span.to {
                self.leaving[stretch.block] = Some((variable, index));
            }
        }
    }

    /// Brings the value to the start of each stretch, and notes where it is left to the slot.
    fn connect(&mut self, context: &Context, variable: Variable) {
        let Context { function, liveness, .. } = context;
        let own = |mark: Option<(Variable, usize)>| mark.filter(|mark| mark.0 == variable).map(|mark| mark.1);
        self.links.clear();
        self.due.clear();
        for (index, &Stretch { block, interval, register, is_defined, .. }) in self.stretches.iter().enumerate() {
            let span = liveness.spans[block];
            let mut fetch = |site: Site, source: Option<usize>| {
                let from = source.map(|source| self.stretches[source].register);
                self.links.extend(source.map(|source| (source, index)));
                if from != Some(register) {
                    self.moves.push(Move { site, variable, to: Some(register), from });
                }
            };
            if interval.from == span.from {
                for &Incoming { block: source, index, .. } in &liveness.predecessors[block] {
                    fetch(context.edge_site(source, index), own(self.leaving[source]));
                }
            } else if !is_defined {
                let previous =
                    index.checked_sub(1).filter(|&previous| self.stretches[previous].interval.to == interval.from);
                fetch(Site::Before(interval.from / 2, Moment::Between), previous);
            }
            let is_live = |point| liveness.ranges[variable].contains(point);
            if interval.to == span.to {
                for (number, edge) in function[block].edges.iter().enumerate() {
                    if own(self.entering[edge.target]).is_none() && is_live(liveness.spans[edge.target].from) {
                        self.due.push((index, context.edge_site(block, number as u32), edge.frequency));
                    }
                }
            } else if self.stretches.get(index + 1).is_none_or(|next| next.interval.from != interval.to)
                && is_live(interval.to)
            {
                let moment = if interval.to % 2 == 0 { Moment::Between } else { Moment::LastRead };
                self.due.push((index, Site::Before(interval.to / 2, moment), function[block].frequency));
            }
        }
    }

    fn leader(&mut self, mut index: usize) -> usize {
        while self.stretches[index].leader != index {
            self.stretches[index].leader = self.stretches[self.stretches[index].leader].leader;
            index = self.stretches[index].leader;
        }
        index
    }

    /// Spreads a mark along the links, or against them.
    fn spread(&mut self, forward: bool, mark: impl Fn(&mut Stretch) -> &mut bool) {
        let ends = |&(from, to): &(usize, usize)| if forward { (from, to) } else { (to, from) };
        self.links.sort_unstable_by_key(ends);
        let mut work: Vec<usize> =
            (0..self.stretches.len()).filter(|&index| *mark(&mut self.stretches[index])).collect();
        while let Some(index) = work.pop() {
            let first = self.links.partition_point(|link| ends(link).0 < index);
            for (_, next) in self.links[first..].iter().map(ends).take_while(|link| link.0 == index) {
                if !std::mem::replace(mark(&mut self.stretches[next]), true) {
                    work.push(next);
                }
            }
        }
    }

    fn place_stores(&mut self, context: &Context, variable: Variable) {
        if self.due.is_empty() || context.assignment.variables[variable].constant.is_some() {
            return;
        }
        self.spread(true, |stretch| &mut stretch.is_dirty);
        self.due.retain(|&(index, ..)| self.stretches[index].is_dirty);
        self.links.retain(|&(from, _)| self.stretches[from].is_dirty);
        self.due.iter().for_each(|&(index, ..)| self.stretches[index].is_needed = true);
        self.spread(false, |stretch| &mut stretch.is_needed);
        for link in 0..self.links.len() {
            let (from, to) = self.links[link];
            if self.stretches[to].is_needed {
                let (from, to) = (self.leader(from), self.leader(to));
                self.stretches[to].leader = from;
            }
        }
        let is_source = |stretch: &Stretch| stretch.is_defined && stretch.is_dirty && stretch.is_needed;
        // Each store counts a little for its size, and one before the prologue would bring that forward.
        let size = 1e-3 * context.function[self.stretches[0].block].frequency;
        for index in 0..self.stretches.len() {
            if is_source(&self.stretches[index]) {
                let (block, leader) = (&context.function[self.stretches[index].block], self.leader(index));
                self.stretches[leader].balance += block.frequency * if block.framed { 0.99 } else { 4.0 } + size;
            }
        }
        for due in 0..self.due.len() {
            let leader = self.leader(self.due[due].0);
            self.stretches[leader].balance -= self.due[due].2 + size;
        }
        let definitions = (0..self.stretches.len()).map(|index| (index, None));
        let due = std::mem::take(&mut self.due);
        for (index, site) in definitions.chain(due.iter().map(|&(index, site, _)| (index, Some(site)))) {
            let (leader, stretch) = (self.leader(index), self.stretches[index]);
            let site = match site {
                Some(site) if self.stretches[leader].balance > 0.0 => site,
                None if self.stretches[leader].balance <= 0.0 && is_source(&stretch) => {
                    Site::Before(stretch.interval.from / 2 + 1, Moment::Between)
                }
                _ => continue,
            };
            self.moves.push(Move { site, variable, to: None, from: Some(stretch.register) });
        }
        self.due = due;
    }

    /// Where a variable is when it is in no register.
    fn home(&mut self, context: &mut Context, variable: Variable) -> Place {
        if let Some(constant) = context.assignment.variables[variable].constant {
            return Place::Constant(constant);
        }
        let size = context.function.variables[variable].size().max(4);
        Place::Slot(*self.slots[variable].get_or_insert_with(|| context.function.new_slot(size, size.min(16))))
    }

    fn replace_variables(&mut self, context: &mut Context) {
        for block in context.function.blocks.ids() {
            for index in 0..context.function[block].insts.len() {
                let inst = context.function[block].insts[index];
                for at in inst.operand_range() {
                    let operand = context.function.operands[at];
                    let Some(variable) = operand.place.variable() else { continue };
                    let whole = context.assignment.variables[variable].whole;
                    let place = match whole.and_then(|piece| context.assignment.pieces[piece].register) {
                        Some(register) => Place::Register(register),
                        None => self.home(context, variable),
                    };
                    let is_pointless = matches!(place, Place::Constant(_)) && operand.role.writes();
                    context.function.operands[at].place = if is_pointless { Place::Nowhere } else { place };
                    if inst.is_copy() && matches!(place, Place::Slot(_)) {
                        context.function[block].insts[index].kind = Kind::Copy(context.function.variables[variable]);
                    }
                }
            }
        }
    }

    fn insert_moves(&mut self, context: &mut Context) {
        let mut moves = std::mem::take(&mut self.moves);
        moves.sort_by_key(|each| each.site);
        let mut groups = moves.chunk_by(|left, right| left.site == right.site).peekable();
        for (block, span) in context.liveness.spans.entries() {
            let is_before =
                |end: u32| move |group: &&[Move]| matches!(group[0].site, Site::Before(position, _) if position < end);
            if !groups.peek().is_some_and(is_before(span.to / 2)) {
                continue;
            }
            let old = std::mem::take(&mut context.function[block].insts);
            for (position, &inst) in (span.from / 2 + 1..).zip(&old) {
                while let Some(group) = groups.next_if(is_before(position + 1)) {
                    self.expand(context, group, inst.loc);
                }
                self.insts.push(inst);
            }
            context.function[block].insts = std::mem::replace(&mut self.insts, old);
            self.insts.clear();
        }
        for group in groups {
            let Site::Edge(source, index) = group[0].site else { unreachable!("a move is outside every block") };
            let block = context.function.split_edge(source, index as usize);
            self.expand(context, group, Loc::NONE);
            context.function[block].insts.splice(..0, self.insts.drain(..));
        }
        self.moves = moves;
    }

    /// Stores come first and loads last. A cycle is opened through the slot of one of its variables.
    fn expand(&mut self, context: &mut Context, group: &[Move], loc: Loc) {
        let mut emit = |variable: Variable, to: Option<u8>, from: Option<u8>| {
            let [to, from] = [to, from].map(|end| end.map_or_else(|| self.home(context, variable), Place::Register));
            if !matches!(to, Place::Constant(_)) {
                self.insts.push(context.function.copy(context.function.variables[variable], to, from, loc));
            }
        };
        group.iter().filter(|each| each.to.is_none()).for_each(|each| emit(each.variable, None, each.from));
        let between: SmallVec<[&Move; 8]> =
            group.iter().filter(|each| each.to.is_some() && each.from.is_some()).collect();
        let pairs: SmallVec<[_; 8]> = between.iter().map(|each| (each.to, each.from)).collect();
        moves::sequence(&pairs, |step| match step {
            Step::Move(index) => emit(between[index].variable, between[index].to, between[index].from),
            Step::SetAside(index) => emit(between[index].variable, None, between[index].from),
            Step::Restore(index) => emit(between[index].variable, between[index].to, None),
        });
        group.iter().filter(|each| each.from.is_none()).for_each(|each| emit(each.variable, each.to, None));
    }
}

/// Makes each copy as wide as the narrower of its variables.
fn type_copies(function: &mut Function) {
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts).filter(|inst| inst.is_copy()) {
        let variables = function.operands[inst.operand_range()].iter().filter_map(|operand| operand.place.variable());
        if let Some(ty) = variables.map(|variable| function.variables[variable]).min_by_key(|ty: &Type| ty.size()) {
            inst.kind = Kind::Copy(ty);
        }
    }
}
