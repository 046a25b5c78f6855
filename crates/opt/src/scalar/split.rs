//! Splits aggregates into scalar slots, which promotion then takes.
//!
//! A slot qualifies if its address is only used, at constant offsets, to load, store, copy, fill and pass. The
//! bytes that are ever read are cut into *pieces*. Where accesses of different widths overlap, there are
//! two ways to cut. A record whose fields are written one by one, and which is passed as one word, gets a
//! piece for each field. A union gets one wide piece. An access that is not exactly one piece shifts and
//! masks, and simplification cancels most of that.

use brisk_base::{IdVec, int::IntType};
use brisk_ir::{Access, Builder, Function, Groups, Inst, Op, Operand, Passing, Slot, SlotId, Type, Value};
use smallvec::SmallVec;

use super::promote::can_reinterpret;
use super::{BYTE_ONES, rebuild, reinterpret};
use crate::{Changed, Context, Pass};

/// A copy or a fill is not turned into more accesses than this.
const MOST_PIECES_AT_ONCE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Use {
    offset: u32,
    size: u32,
    /// `Void` for a copy or a fill.
    ty: Type,
    reads: bool,
}

#[derive(Clone, Copy)]
struct Piece {
    offset: u32,
    ty: Type,
    slot: Operand,
}

impl Use {
    fn end(&self) -> u32 {
        self.offset + self.size
    }
}

impl Piece {
    fn new(offset: u32, ty: Type) -> Piece {
        Piece { offset, ty, slot: Operand::NONE }
    }

    fn end(&self) -> u32 {
        self.offset + self.ty.size()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// Nothing yet shows that promotion cannot take it as it is.
    Whole(Type),
    Wanted,
    Rejected,
    Split,
}

#[derive(Default)]
pub struct Split {
    fates: IdVec<SlotId, Fate>,
    /// The slot and the offset that a value is the address of.
    addresses: IdVec<Value, Option<(SlotId, i32)>>,
    uses: Groups<SlotId, Use>,
    pieces: Groups<SlotId, Piece>,
    /// The slots that calls copy as arguments.
    passed: Vec<SlotId>,
    sorted: Vec<Use>,
    cut: Vec<Piece>,
    spare: Vec<Value>,
}

impl Pass for Split {
    const NAME: &'static str = "split";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.slots.is_empty() {
            return Changed::Nothing;
        }
        let cfg = context.pruned_cfg(function);
        self.fates.refill(Fate::Whole(Type::Void), function.slots.len());
        self.addresses.refill(None, function.insts.len());
        for &block in cfg.order() {
            function[block].insts.iter().for_each(|&value| self.survey(function, value));
            function[block].edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| self.reject(arg));
        }
        self.uses.finish(self.fates.len());
        self.passed.sort_unstable();
        self.passed.dedup();
        for slot in self.passed.drain(..) {
            // One that is only built and passed would have to be built again.
            if !self.uses[slot].iter().any(|each| each.reads && each.ty != Type::Void) {
                self.fates[slot] = Fate::Rejected;
            }
        }
        for slot in self.fates.ids() {
            if self.fates[slot] == Fate::Wanted && self.cut_into_pieces(slot, function.slots[slot].align).is_some() {
                self.fates[slot] = Fate::Split;
                for piece in &self.cut {
                    let (size, name) = (piece.ty.size(), function.slots[slot].name);
                    let scalar = function.slots.push(Slot { size, align: size, name });
                    self.pieces.push(slot, Piece { slot: scalar.into(), ..*piece });
                }
            }
        }
        self.pieces.finish(self.fates.len());
        if !self.fates.contains(&Fate::Split) {
            return Changed::Nothing;
        }
        let mut spare = std::mem::take(&mut self.spare);
        for &block in cfg.order() {
            rebuild(function, block, &mut spare, |builder, value| {
                if !self.rewrite(builder, value) {
                    builder.function[block].insts.push(value);
                }
            });
        }
        self.spare = spare;
        Changed::Instructions
    }
}

impl Split {
    #[inline]
    fn address(&self, operand: Operand) -> Option<(SlotId, i32)> {
        match operand.as_value() {
            Some(value) => self.addresses[value],
            None => Some((operand.as_slot()?, 0)),
        }
    }

    #[inline]
    fn reject(&mut self, operand: Operand) {
        if let Some((slot, _)) = self.address(operand) {
            self.fates[slot] = Fate::Rejected;
        }
    }

    #[inline]
    fn survey(&mut self, function: &Function, value: Value) {
        let inst = &function[value];
        match (inst.op, inst.b.as_int()) {
            (Op::Add, Some(more)) if let Some((slot, offset)) = self.address(inst.a) => {
                self.addresses[value] = Some((slot, offset.saturating_add(more)));
                if let Fate::Whole(_) = self.fates[slot] {
                    self.fates[slot] = Fate::Wanted;
                }
            }
            (Op::Load | Op::Store, Some(offset)) if !inst.access().is_volatile() => {
                self.note(function, inst.a, offset, inst.ty.size() as i32, inst.ty, inst.op == Op::Load);
                self.reject(inst.c);
            }
            (Op::MemCopy | Op::MemSet, _)
                if let (Some(size), false) = (inst.c.as_int(), inst.access().is_volatile()) =>
            {
                self.note(function, inst.a, 0, size, Type::Void, false);
                self.note(function, inst.b, 0, size, Type::Void, true);
            }
            (Op::SlotEnd, _) => {}
            (Op::Call, _) => {
                self.reject(inst.a);
                for (parameter, &arg) in
                    function.parameters(function.call_signature(inst)).iter().zip(function.list(inst.b))
                {
                    match parameter.passing {
                        Passing::Copy { size, .. } => {
                            self.note(function, arg, 0, size as i32, Type::Void, true);
                            self.passed.extend(self.address(arg).map(|(slot, _)| slot));
                        }
                        _ => self.reject(arg),
                    }
                }
            }
            _ => function.for_each_operand(value, |operand| self.reject(operand)),
        }
    }

    fn note(&mut self, function: &Function, address: Operand, more: i32, size: i32, ty: Type, reads: bool) {
        let Some((slot, offset)) = self.address(address) else { return };
        let offset = i64::from(offset) + i64::from(more);
        // A record's last piece for a call may reach past its end.
        let is_inside =
            offset >= 0 && size >= 0 && offset + i64::from(size) <= i64::from(function.slots[slot].size) + 7;
        self.fates[slot] = match self.fates[slot] {
            Fate::Rejected => return,
            _ if !is_inside || offset >= 1 << 27 => Fate::Rejected,
            Fate::Whole(first) if offset == 0 && ty != Type::Void && (first == Type::Void || first == ty) => {
                Fate::Whole(ty)
            }
            _ => Fate::Wanted,
        };
        self.uses.push(slot, Use { offset: offset as u32, size: size as u32, ty, reads });
    }

    /// Leaves the slot's pieces in `cut`, or returns `None` if it is better left in memory.
    fn cut_into_pieces(&mut self, slot: SlotId, align: u32) -> Option<()> {
        self.sorted.clear();
        self.sorted.extend(self.uses[slot].iter().filter(|each| each.size != 0));
        self.sorted.sort_unstable_by_key(|each| (each.ty == Type::Void, each.offset, !each.size, each.ty));
        let (mut scalars, blocks) = self.sorted.split_at(self.sorted.partition_point(|each| each.ty != Type::Void));
        self.cut.clear();
        // A buffer that is only copied moves in vectors. A record of words does not, since a wide load
        // must wait for the narrow stores before it.
        if let ([], [first, ..]) = (scalars, blocks)
            && align != 8
            && first.size.is_multiple_of(16)
            && first.size <= 64
            && blocks.iter().all(|block| (block.offset, block.size) == (first.offset, first.size))
        {
            self.cut.extend((first.offset..first.end()).step_by(16).map(|offset| Piece::new(offset, Type::I64x2)));
        }
        while let [first, ..] = scalars {
            let mut end = first.end();
            let overlaps = |each: &&Use| (each.offset < end).then(|| end = end.max(each.end())).is_some();
            let (group, rest) = scalars.split_at(scalars.iter().take_while(overlaps).count());
            cut_group(group, end, &mut self.cut)?;
            scalars = rest;
        }
        for copy in blocks.chunk_by(|a, b| a == b).map(|same| same[0]).filter(|copy| copy.reads) {
            fill_gaps(&mut self.cut, copy.offset, copy.end())?;
        }
        let is_whole = |piece: &Piece, block: &Use| block.offset <= piece.offset && piece.end() <= block.end();
        let suits = |block: &Use| {
            let pieces = overlapping(&self.cut, block.offset, block.end());
            // An x87 register would change the bytes that are not a number.
            let is_movable = |piece: &Piece| is_whole(piece, block) && piece.ty.size() == 16 && piece.ty != Type::F80;
            pieces.len() <= MOST_PIECES_AT_ONCE && pieces.iter().all(|piece| piece.ty.size() <= 8 || is_movable(piece))
        };
        blocks.iter().all(suits).then_some(())
    }

    fn place(&self, address: Operand) -> Place<'_> {
        match self.address(address) {
            Some((slot, offset)) if self.fates[slot] == Fate::Split => Place::Pieces(&self.pieces[slot], offset),
            _ => Place::Memory(address),
        }
    }

    /// Puts each record that a call copies together again, in a slot of its own.
    fn rebuild_arguments(&self, builder: &mut Builder<'_>, call: &Inst) {
        for at in 0..builder.function.list(call.b).len() {
            let source @ Place::Pieces(pieces, start) = self.place(builder.function.list(call.b)[at]) else { continue };
            let parameter = builder.function.parameters(builder.function.call_signature(call))[at];
            let Passing::Copy { size, align_log2 } = parameter.passing else { continue };
            let whole = builder.function.slots.push(Slot { size, align: 1 << align_log2, name: None }).into();
            for (offset, ty) in parts_of(pieces, start as u32, start as u32 + size) {
                let part = source.read(builder, offset as i32 - start, ty, Access::ANY);
                builder.store(ty, whole, offset as i32 - start, part);
            }
            builder.function.list_mut(call.b)[at] = whole;
        }
    }

    /// Returns false if the instruction stays as it is.
    #[inline]
    fn rewrite(&self, builder: &mut Builder<'_>, value: Value) -> bool {
        let inst = builder.function[value];
        if inst.op == Op::Call {
            self.rebuild_arguments(builder, &inst);
            return false;
        }
        let target = self.place(inst.a);
        let source = if inst.op == Op::MemCopy { self.place(inst.b) } else { Place::Memory(Operand::NONE) };
        let ((Place::Pieces(pieces, start), _) | (_, Place::Pieces(pieces, start))) = (target, source) else {
            return false;
        };
        match inst.op {
            Op::Load => {
                let loaded = target.read(builder, inst.b.number(), inst.ty, Access::ANY);
                builder.function.replace(value, loaded);
                return false;
            }
            Op::Store => target.write(builder, inst.b.number(), inst.ty, inst.c, Access::ANY),
            Op::SlotEnd => pieces.iter().for_each(|piece| _ = builder.unary(Op::SlotEnd, Type::Void, piece.slot)),
            Op::MemCopy | Op::MemSet => {
                let mut parts = SmallVec::<[(i32, Type, Operand); MOST_PIECES_AT_ONCE]>::new();
                for (offset, ty) in parts_of(pieces, start as u32, (start + inst.c.number()) as u32) {
                    let offset = offset as i32 - start;
                    let part = match inst.op {
                        Op::MemCopy => source.read(builder, offset, ty, inst.access()),
                        _ => repeated_byte(builder, inst.b, ty),
                    };
                    parts.push((offset, ty, part));
                }
                parts.into_iter().for_each(|(offset, ty, part)| target.write(builder, offset, ty, part, inst.access()));
            }
            _ => {}
        }
        true
    }
}

/// Cuts the bytes up to `end` of a run of overlapping accesses, sorted by offset and then widest first.
fn cut_group(group: &[Use], end: u32, cut: &mut Vec<Piece>) -> Option<()> {
    let (start, widest) = (group[0].offset, group[0]);
    let narrow = || group.iter().filter(|each| each.size < end - start);
    let commonest = |offset: u32, size: u32| {
        let runs = group.chunk_by(|a, b| (a.offset, a.size, a.ty) == (b.offset, b.size, b.ty));
        let exact = runs.filter(|run| (run[0].offset, run[0].size) == (offset, size));
        exact.max_by_key(|run| (run.len(), run[0].ty.is_int())).map(|run| run[0].ty)
    };
    if narrow().next().is_none() {
        cut.push(Piece::new(start, commonest(start, widest.size)?));
        return group.iter().all(|each| can_reinterpret(widest.ty, each.ty)).then_some(());
    }
    if let Some(wide) = group.iter().find(|each| each.size > 8 && each.ty != Type::I128) {
        // A vector stays whole, and its other accesses must be lanes.
        let is_lane = |each: &Use| {
            each.size <= 8 && (each.offset - start).is_multiple_of(each.size) && each.ty.vector(wide.size).is_some()
        };
        cut.push(Piece::new(start, wide.ty));
        let whole_ones_agree = group.iter().all(|each| each.size < wide.size || can_reinterpret(wide.ty, each.ty));
        return (wide.ty.is_vector() && wide.size == end - start && whole_ones_agree && narrow().all(is_lane))
            .then_some(());
    }
    let is_record = narrow().any(|each| !each.reads) && narrow().any(|each| each.offset != start);
    if widest.size == end - start && widest.size <= 8 && !is_record {
        cut.push(Piece::new(start, Type::int(widest.size.into())));
        return Some(());
    }
    let mut bounds: SmallVec<[u32; 32]> = group.iter().flat_map(|each| [each.offset, each.end()]).collect();
    bounds.sort_unstable();
    bounds.dedup();
    if bounds.len() > MOST_PIECES_AT_ONCE {
        return None;
    }
    for (offset, ty) in bounds.windows(2).flat_map(|bounds| words(bounds[0], bounds[1])) {
        cut.push(Piece::new(offset, commonest(offset, ty.size()).unwrap_or(ty)));
    }
    Some(())
}

/// The fewest integers, each aligned to its size, that cover a range.
fn words(mut start: u32, end: u32) -> impl Iterator<Item = (u32, Type)> {
    std::iter::from_fn(move || {
        let size = 1 << end.saturating_sub(start).checked_ilog2()?.min(3).min(start.trailing_zeros());
        start += size;
        Some((start - size, Type::int(size.into())))
    })
}

fn overlapping(pieces: &[Piece], start: u32, end: u32) -> &[Piece] {
    let from = &pieces[pieces.partition_point(|piece| piece.end() <= start)..];
    &from[..if start < end { from.partition_point(|piece| piece.offset < end) } else { 0 }]
}

/// Adds pieces until every byte of a range is in one.
fn fill_gaps(cut: &mut Vec<Piece>, mut start: u32, end: u32) -> Option<()> {
    let mut at = cut.partition_point(|piece| piece.end() <= start);
    for _ in 0..=MOST_PIECES_AT_ONCE {
        if start >= end {
            return Some(());
        }
        if let Some((offset, ty)) = words(start, cut.get(at).map_or(end, |next| next.offset.min(end))).next() {
            cut.insert(at, Piece::new(offset, ty));
        }
        (start, at) = (cut[at].end(), at + 1);
    }
    None
}

/// The accesses that move the pieces in a range: each piece whole, or the words of it that are inside.
fn parts_of(pieces: &[Piece], start: u32, end: u32) -> impl Iterator<Item = (u32, Type)> {
    overlapping(pieces, start, end).iter().flat_map(move |piece| {
        let is_whole = start <= piece.offset && piece.end() <= end;
        let inside = words(piece.offset.max(start), piece.end().min(end));
        is_whole.then_some((piece.offset, piece.ty)).into_iter().chain(inside.filter(move |_| !is_whole))
    })
}

/// A `ty` of up to 16 bytes with the `I8` `byte` in each.
fn repeated_byte(builder: &mut Builder<'_>, byte: Operand, ty: Type) -> Operand {
    if let Some(byte) = byte.as_int() {
        return builder.constant(ty, BYTE_ONES.wrapping_mul((byte as u8).into()));
    }
    let int = Type::int(ty.size().into());
    let (wide, ones) = (builder.resize(int, Type::I8, false, byte), builder.constant(int, BYTE_ONES));
    let repeated = builder.binary(Op::Mul, int, wide, ones);
    reinterpret(builder, ty, int, repeated)
}

/// The bytes of a `from` that sits at offset `from_at`, where they fall in an integer `to` at `to_at`.
fn align(builder: &mut Builder<'_>, value: Operand, (from, from_at): (Type, u32), (to, to_at): (Type, u32)) -> Operand {
    let int = Type::int(from.size().into());
    let mut value = reinterpret(builder, int, from, value);
    if to_at > from_at {
        value = builder.binary(Op::LShr, int, value, Operand::int(8 * (to_at - from_at) as i32));
    }
    value = builder.resize(to, int, false, value);
    if from_at > to_at {
        value = builder.binary(Op::Shl, to, value, Operand::int(8 * (from_at - to_at) as i32));
    }
    value
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Memory(Operand),
    /// So many bytes into a slot that is split.
    Pieces(&'a [Piece], i32),
}

impl Place<'_> {
    fn read(self, builder: &mut Builder<'_>, offset: i32, ty: Type, access: Access) -> Operand {
        let (pieces, start) = match self {
            Place::Memory(address) => return builder.emit(Inst::load(ty, address, offset, access)),
            Place::Pieces(pieces, start) => (pieces, (start + offset) as u32),
        };
        let int = Type::int(ty.size().into());
        let mut whole = None;
        for piece in overlapping(pieces, start, start + ty.size()) {
            let value = builder.load(piece.ty, piece.slot, 0);
            if (piece.offset, piece.ty.size()) == (start, ty.size()) {
                return reinterpret(builder, ty, piece.ty, value);
            }
            if let Some((vector, lane)) = lane_of(piece, start, ty) {
                let value = reinterpret(builder, vector, piece.ty, value);
                return builder.emit(Inst::binary(Op::ExtractLane, ty, value, lane).with_source(vector));
            }
            let part = align(builder, value, (piece.ty, piece.offset), (int, start));
            whole = Some(whole.map_or(part, |whole| builder.binary(Op::Or, int, whole, part)));
        }
        whole.map_or(Operand::UNDEFINED, |whole| reinterpret(builder, ty, int, whole))
    }

    fn write(self, builder: &mut Builder<'_>, offset: i32, ty: Type, value: Operand, access: Access) {
        let (pieces, start) = match self {
            Place::Memory(address) => {
                builder.append(Inst::store(ty, address, offset, value, access));
                return;
            }
            Place::Pieces(pieces, start) => (pieces, (start + offset) as u32),
        };
        let end = start + ty.size();
        for piece in overlapping(pieces, start, end) {
            let (new_type, new) = if (piece.offset, piece.end()) == (start, end) {
                (ty, value)
            } else if let Some((vector, lane)) = lane_of(piece, start, ty) {
                let old = builder.load(vector, piece.slot, 0);
                (vector, builder.emit(Inst::new(Op::InsertLane, vector, old, lane, value)))
            } else {
                let int = Type::int(piece.ty.size().into());
                let mut new = align(builder, value, (ty, start), (int, piece.offset));
                let (low, high) = (start.max(piece.offset), end.min(piece.end()));
                if high - low < int.size() {
                    let written = IntType::unsigned(8 * (high - low)).max() << (8 * (low - piece.offset));
                    let (old, others) = (builder.load(int, piece.slot, 0), builder.constant(int, !written));
                    let kept = builder.binary(Op::And, int, old, others);
                    new = builder.binary(Op::Or, int, kept, new);
                }
                (int, new)
            };
            let new = reinterpret(builder, piece.ty, new_type, new);
            builder.store(piece.ty, piece.slot, 0, new);
        }
    }
}

/// The vector type and the lane number under which a `ty` at `start` is a lane of a vector piece.
fn lane_of(piece: &Piece, start: u32, ty: Type) -> Option<(Type, Operand)> {
    let offset =
        start.checked_sub(piece.offset).filter(|offset| piece.ty.is_vector() && offset.is_multiple_of(ty.size()))?;
    Some((ty.vector(piece.ty.size())?, Operand::int((offset / ty.size()) as i32)))
}
