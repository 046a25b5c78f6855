//! Where each variable occurs, and where it holds a value that will be read.
//!
//! Blocks are numbered in a reverse postorder that keeps each loop in one piece, and so are the points.
//! A block starts with an empty position, so that a register can be taken over an edge or only after it.
//! Each variable is followed backward from its reads, so the cost is the size of the answer.

use brisk_base::IdVec;
use brisk_ir::{Groups, LoopId};

use super::function::{BlockId, Function, Inst, Predecessors, Role, Traits, Variable};
use super::range::{Interval, Point, Range};

/// All that one instruction does with one variable.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub position: u32,
    pub frequency: f32,
    pub role: Role,
    pub is_copy: bool,
}

impl Occurrence {
    /// The points at which it needs its register.
    #[inline]
    pub fn span(&self) -> Interval {
        let late = !self.role.intersects(Role::READ | Role::EARLY);
        Interval::new(2 * self.position + u32::from(late), 2 * self.position + 1 + u32::from(self.role.writes()))
    }

    /// How many memory accesses it makes, for one call, if the variable is in memory.
    #[inline]
    pub fn cost(&self) -> f32 {
        if self.role.contains(Role::READ | Role::WRITE) { 2.0 * self.frequency } else { self.frequency }
    }
}

#[derive(Clone, Copy, Default)]
struct Marks {
    live_in: Option<Variable>,
    live_out: Option<Variable>,
    writes: Option<Variable>,
}

#[derive(Default)]
pub struct Liveness {
    pub spans: IdVec<BlockId, Interval>,
    pub loop_spans: IdVec<LoopId, Interval>,
    pub predecessors: Predecessors,
    pub occurrences: Groups<Variable, Occurrence>,
    pub ranges: IdVec<Variable, Range>,
    /// The point at which each call clobbers, and its frequency.
    pub calls: Vec<(Point, f32)>,
    blocks: Vec<BlockId>,
    marks: IdVec<BlockId, Marks>,
    touched: Vec<BlockId>,
    work: Vec<BlockId>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function) {
        self.number(function);
        function.find_predecessors(function.blocks.ids(), &mut self.predecessors);
        self.find_occurrences(function);
        self.marks.refill(Marks::default(), function.blocks.len());
        self.ranges.clear();
        for variable in function.variables.ids() {
            self.mark_blocks(variable);
            let range = self.range(variable);
            self.ranges.push(range);
        }
    }

    pub fn point_count(&self) -> u32 {
        2 * self.blocks.len() as u32
    }

    #[inline]
    pub fn block_at(&self, point: Point) -> BlockId {
        self.blocks[point as usize / 2]
    }

    #[inline]
    pub fn inst<'a>(&self, function: &'a Function, position: u32) -> &'a Inst {
        let block = self.blocks[position as usize];
        &function[block].insts[(position - self.spans[block].from / 2 - 1) as usize]
    }

    /// A block's instructions with their positions.
    pub fn insts<'a>(
        &self,
        function: &'a Function,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = (u32, &'a Inst)> + use<'a> {
        let Interval { from, to } = self.spans[block];
        (from / 2 + 1..to / 2).zip(&function[block].insts)
    }

    /// Cuts a range at the boundaries of blocks.
    pub fn segments<'a>(&'a self, range: &'a [Interval]) -> impl Iterator<Item = (BlockId, Interval)> + 'a {
        range.iter().flat_map(move |&interval| {
            let blocks = self.block_at(interval.from).index()..self.block_at(interval.to - 1).index() + 1;
            blocks.map(BlockId::new).map(move |block| (block, interval.within(self.spans[block])))
        })
    }

    /// The occurrences of a variable within an interval, which cuts none of them in two.
    #[inline]
    pub fn occurrences_in(&self, variable: Variable, interval: Interval) -> &[Occurrence] {
        let all = &self.occurrences[variable];
        let rest = &all[all.partition_point(|occurrence| occurrence.span().from < interval.from)..];
        &rest[..rest.partition_point(|occurrence| occurrence.span().from < interval.to)]
    }

    pub fn occurrences_over<'a>(
        &'a self,
        variable: Variable,
        range: &'a [Interval],
    ) -> impl Iterator<Item = &'a Occurrence> + 'a {
        let (mut rest, mut intervals) = (&self.occurrences[variable], range);
        std::iter::from_fn(move || {
            loop {
                let (from, interval) = (rest.first()?.span().from, intervals.first()?);
                if from < interval.from {
                    rest = &rest[rest.partition_point(|occurrence| occurrence.span().from < interval.from)..];
                } else if from >= interval.to {
                    intervals = &intervals[1..];
                } else {
                    return rest.split_off_first();
                }
            }
        })
    }

    fn number(&mut self, function: &Function) {
        self.blocks.clear();
        self.spans.clear();
        self.loop_spans.refill(Interval::new(Point::MAX, 0), function.loops.len());
        let mut extend = |id: Option<LoopId>, inner: Interval| {
            id.map(|id| {
                let span = &mut self.loop_spans[id];
                *span = Interval::new(span.from.min(inner.from), span.to.max(inner.to));
                *span
            })
        };
        for (id, block) in function.blocks.entries() {
            let first = self.blocks.len();
            self.blocks.resize(first + 1 + block.insts.len(), id);
            self.spans.push(Interval::new(2 * first as u32, 2 * self.blocks.len() as u32));
            extend(block.innermost, self.spans[id]);
        }
        for (id, inner) in function.loops.entries() {
            let span = extend(Some(id), self.spans[inner.header]).unwrap_or_default();
            extend(inner.parent, span);
        }
    }

    pub fn find_occurrences(&mut self, function: &Function) {
        self.calls.clear();
        for (id, block) in function.blocks.entries() {
            for (position, inst) in self.insts(function, id) {
                self.calls.extend(inst.traits.contains(Traits::CALL).then_some((2 * position + 1, block.frequency)));
                let operands = function.operands(inst);
                for (index, operand) in operands.iter().enumerate() {
                    let Some(variable) = operand.place.variable() else { continue };
                    if operands[..index].iter().any(|earlier| earlier.place == operand.place) {
                        continue;
                    }
                    let again = operands[index + 1..].iter().filter(|later| later.place == operand.place);
                    let role = again.fold(operand.role, |role, later| role | later.role);
                    let occurrence = Occurrence { position, frequency: block.frequency, role, is_copy: inst.is_copy() };
                    self.occurrences.push(variable, occurrence);
                }
            }
        }
        self.occurrences.finish(function.variables.len());
    }

    /// Finds the blocks that a variable enters and leaves alive, and lists in order all that it touches.
    fn mark_blocks(&mut self, variable: Variable) {
        let this = Some(variable);
        self.touched.clear();
        for occurrence in &self.occurrences[variable] {
            let block = self.blocks[occurrence.position as usize];
            if self.touched.last() != Some(&block) {
                self.touched.push(block);
                if occurrence.role.reads() {
                    self.marks[block].live_in = this;
                    self.work.push(block);
                } else {
                    self.marks[block].writes = this;
                }
            }
        }
        let with_occurrences = self.touched.len();
        while let Some(block) = self.work.pop() {
            for incoming in &self.predecessors[block] {
                let marks = &mut self.marks[incoming.block];
                marks.live_out = this;
                if marks.writes != this && marks.live_in != this {
                    marks.live_in = this;
                    self.work.push(incoming.block);
                    self.touched.push(incoming.block);
                }
            }
        }
        if self.touched.len() == with_occurrences {
            return;
        }
        let indices = self.touched.iter().map(|block| block.index());
        let (first, last) = indices.fold((usize::MAX, 0), |(first, last), index| (first.min(index), last.max(index)));
        if last - first > 8 * self.touched.len() {
            return self.touched.sort_unstable();
        }
        self.touched.clear();
        let is_touched = |&block: &BlockId| self.marks[block].live_in == this || self.marks[block].writes == this;
        self.touched.extend((first..last + 1).map(BlockId::new).filter(is_touched));
    }

    fn range(&self, variable: Variable) -> Range {
        let mut range = Range::default();
        let mut occurrences = self.occurrences[variable].iter().peekable();
        for &block in &self.touched {
            let span = self.spans[block];
            let mut open = Interval::new(span.from, span.from);
            while let Some(occurrence) = occurrences.next_if(|next| 2 * next.position < span.to) {
                if !occurrence.role.reads() {
                    range.push(open);
                    open.from = occurrence.span().from;
                }
                open.to = occurrence.span().to;
            }
            if self.marks[block].live_out == Some(variable) {
                open.to = span.to;
            }
            range.push(open);
        }
        range
    }
}
