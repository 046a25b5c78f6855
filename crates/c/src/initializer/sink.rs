//! Where an initializer's values go, and how those of an automatic object become code.

use super::{Frame, Ranges, Slot};
use crate::constant::Value;
use crate::constant::image::{Bits, Image, LARGEST};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub(super) enum Store {
    Value(ExprId),
    Clear,
    /// A copy of the like subobject that lies this many bytes further on.
    Copy(u64),
}

/// With at least this many constants, an automatic object is copied from read-only data.
const WORTH_COPYING: usize = 8;

#[derive(Default)]
pub(super) struct Sink {
    /// For a static object.
    pub image: Option<Image>,
    /// For an automatic one.
    stores: Vec<(Slot, Store)>,
    /// The first bit past all that has been stored.
    extent: u128,
    /// Something was stored before that, and so may replace an earlier value.
    went_back: bool,
    /// How many stores there have been, and how many of values that may not be zero.
    count: u64,
    nonzero: u64,
    has_elided: bool,
    /// The list being read, or one around it, has had a designator.
    pub has_designators: bool,
    pub is_constexpr: bool,
    /// The whole object is an array.
    pub is_array: bool,
    /// The member in use of each union in which it is not the first.
    members: HashMap<(u64, RecordId), FieldId>,
}

impl Sink {
    pub fn for_static(is_constexpr: bool) -> Self {
        Self { image: Some(Image::default()), is_constexpr, ..Self::default() }
    }

    pub fn is_static(&self) -> bool {
        self.image.is_some()
    }

    pub fn end(&self) -> u64 {
        self.extent.div_ceil(8).min(u64::MAX.into()) as u64
    }

    pub fn counts(&self) -> (u64, u64) {
        (self.count, self.nonzero)
    }

    /// Whether all that it has seen since it had these counts is the idiom `{0}`.
    pub fn is_only_zero(&self, (count, nonzero): (u64, u64)) -> bool {
        self.count <= count + 1 && self.nonzero == nonzero
    }

    /// Whether braces are left out here for the first time, and this is not where `{0}` would have them.
    pub fn take_first_elision(&mut self) -> Option<bool> {
        (!std::mem::replace(&mut self.has_elided, true)).then_some(self.count == 0)
    }
}

impl Parser {
    fn bits_of(&self, slot: Slot) -> Option<Bits> {
        let field = &self.unit.types.fields[slot.bit_field?.1];
        Some(Bits {
            offset: slot.offset.saturating_add(field.offset),
            first_bit: field.bit_offset,
            width: field.bit_width?,
        })
    }

    /// The first bit of a subobject, and the one past its last.
    #[inline]
    fn span(&self, slot: Slot) -> (u128, u128) {
        let (start, size) = match self.bits_of(slot) {
            Some(bits) => (u128::from(bits.offset) * 8 + u128::from(bits.first_bit), bits.width.into()),
            None => (u128::from(slot.offset) * 8, u128::from(self.unit.types.size(slot.ty)) * 8),
        };
        (start, start + size)
    }

    #[inline]
    pub(super) fn store(&mut self, sink: &mut Sink, slot: Slot, store: Store, loc: Loc) {
        let (start, end) = self.span(slot);
        sink.went_back |= start < sink.extent;
        sink.extent = sink.extent.max(end);
        sink.count += 1;
        sink.nonzero += u64::from(matches!(store, Store::Value(expr) if self.body.constant_value(expr) != Some(0)));
        let Some(image) = &mut sink.image else { return sink.stores.push((slot, store)) };
        if !self.write(image, slot, store) {
            error!(self, at(loc).since(loc), "initializer element is not constant");
        }
    }

    /// Tables are long runs of literals, each with a comma after it, that an array of integers holds as they
    /// are. This takes such a run, and returns whether there was one.
    pub(super) fn constant_run(&mut self, sink: &mut Sink, frame: &mut Frame) -> bool {
        let (Some(image), Some((ty, size))) = (&mut sink.image, frame.element) else { return false };
        let TypeKind::Int { bits: bits @ 8..=64, signed } = self.kind(ty) else { return false };
        let (first, largest) = (frame.next, (u64::MAX >> (64 - bits + u16::from(signed))).into());
        let start = u128::from(frame.slot.offset) + u128::from(first) * u128::from(size);
        if start * 8 < sink.extent || start > LARGEST.into() || self.as_enumeration(ty).is_some() {
            return false;
        }
        let mut offset = start as u64;
        while frame.next < frame.end
            && matches!(self.token.kind, Kind::Integer | Kind::Number)
            && self.peek().kind == Kind::Comma
        {
            let Some(value) = self.plain_integer(self.token).filter(|&value| value <= largest) else { break };
            image.write_scalar(offset, size, value as i128);
            sink.nonzero += u64::from(value != 0);
            (frame.next, offset) = (frame.next + 1, offset + size);
            self.advance();
            self.advance();
        }
        sink.count += frame.next - first;
        if frame.next > first {
            sink.extent = u128::from(offset) * 8;
        }
        frame.next > first
    }

    /// Returns false if the value is not a constant.
    #[inline]
    fn write(&self, image: &mut Image, slot: Slot, store: Store) -> bool {
        let size = self.unit.types.size(slot.ty);
        let value = match store {
            Store::Value(expr) => {
                self.body.constant_value(expr).map(Value::Number).or_else(|| self.evaluator(true).value(expr))
            }
            Store::Clear if slot.bit_field.is_some() => Some(Value::Number(0)),
            Store::Clear => Some(Value::Aggregate(Default::default())),
            Store::Copy(distance) => {
                let source = Slot { offset: slot.offset + distance, ..slot };
                Some(self.bits_of(source).map_or_else(
                    || Value::Aggregate(image.read_data(source.offset, size)),
                    |bits| Value::Number(image.read_bits(bits)),
                ))
            }
        };
        match (value, self.bits_of(slot)) {
            (Some(value), None) => value.store(image, slot.offset, size),
            (Some(Value::Number(number)), Some(bits)) => image.write_bits(bits, number),
            _ => return false,
        }
        true
    }

    /// A list in braces replaces all that earlier initializers gave its subobject (C17 6.7.9p19).
    #[inline]
    pub(super) fn clear_if_written(&mut self, sink: &mut Sink, slot: Slot, loc: Loc) {
        if self.span(slot).0 < sink.extent {
            self.store(sink, slot, Store::Clear, loc);
        }
    }

    /// Initializing one member of a union drops what another was given.
    pub(super) fn choose_member(&mut self, sink: &mut Sink, union: Slot, member: FieldId, loc: Loc) {
        let record = self.unit.types.fields[member].record;
        let first = self.unit.types.field_ids(record).next();
        if sink.members.get(&(union.offset, record)).copied().or(first) != Some(member) {
            sink.members.insert((union.offset, record), member);
            self.clear_if_written(sink, union, loc);
        }
    }

    /// Copies what was just given to the last element of each range to the others.
    #[inline]
    pub(super) fn repeat(&mut self, sink: &mut Sink, slot: Slot, ranges: &Ranges, loc: Loc) {
        if ranges.is_empty() {
            return;
        }
        let total = ranges.iter().fold(1, |total: u64, &(before, _)| total.saturating_mul(before + 1));
        // Where nothing has been written, zeros need no copies.
        if sink.nonzero == 0 || self.unit.types.size(slot.ty) == 0 {
            return;
        } else if total.saturating_mul(self.unit.types.size(slot.ty)) > if sink.is_static() { LARGEST } else { 1 << 24 }
            || slot.offset == u64::MAX
        {
            return error!(self, loc, "the range in this initializer is too large");
        }
        for mut number in 1..total {
            let mut distance = 0;
            for &(before, size) in ranges {
                distance += number % (before + 1) * size;
                number /= before + 1;
            }
            self.store(sink, Slot { offset: slot.offset - distance, ..slot }, Store::Copy(distance), loc);
        }
    }

    pub(super) fn node_marks(&self) -> (usize, usize) {
        (self.body.exprs.len(), self.body.stmts.len() + self.body.locals.len())
    }

    /// The nodes of a static initializer's element are of no use once it is bytes.
    #[inline]
    pub(super) fn drop_nodes(&mut self, sink: &Sink, (exprs, others): (usize, usize)) {
        if sink.is_static() && self.node_marks().1 == others {
            self.body.exprs.truncate(exprs);
        }
    }

    /// The assignments that give a local its value.
    pub(super) fn assignments(&mut self, mut sink: Sink, local: LocalId) -> Vec<ExprId> {
        let (ty, mut code) = (self.body.locals[local].ty, Vec::new());
        let (whole, size) = (self.body.expr(ty, ExprKind::Local(local)), self.unit.types.size(ty));
        if sink.end() > u32::MAX.into() {
            error!(self, self.body.locals[local].loc, "this object is too large for the stack");
            return code;
        }
        let has_copies = sink.stores.iter().any(|(_, store)| matches!(store, Store::Copy(_)));
        if sink.went_back && !has_copies {
            let mut seen = HashSet::default();
            sink.stores.reverse();
            sink.stores.retain(|&(slot, store)| matches!(store, Store::Clear) | seen.insert(self.span(slot)));
            sink.stores.reverse();
        }
        let is_constant = |parser: &Self, store| !matches!(store, Store::Value(expr) if !parser.is_known(expr) && !parser.is_string(expr));
        let is_zero =
            |parser: &Self, store| matches!(store, Store::Value(expr) if parser.body.constant_value(expr) == Some(0));
        let constants =
            sink.stores.iter().filter(|&&(_, store)| is_constant(self, store) && !is_zero(self, store)).count();
        let can_reorder = !sink.went_back || sink.stores.iter().all(|&(_, store)| is_constant(self, store));
        let covered: u128 = sink
            .stores
            .iter()
            .filter(|(slot, _)| slot.bit_field.is_none())
            .map(|&(slot, _)| u128::from(self.unit.types.size(slot.ty)))
            .sum();
        // A vector is made in a register, unless it is a constant too wide to be an operand.
        let is_wide_constant = self.is_vector(ty)
            && size > 16
            && constants != 0
            && sink.stores.iter().all(|&(_, store)| is_constant(self, store));
        if let Some(lanes) = self.lanes_in_order(&sink, ty).filter(|_| !is_wide_constant) {
            let value = self.intrinsic(ty.unqualified(), Intrinsic::Compose, &lanes, Loc::NONE).expr;
            return vec![self.body.expr(ty.unqualified(), ExprKind::Assign(whole, value))];
        }
        if is_wide_constant || constants >= WORTH_COPYING && can_reorder && size <= constants as u64 * 64 {
            let mut image = Image::default();
            sink.stores.retain(|&(slot, store)| !(is_constant(self, store) && self.write(&mut image, slot, store)));
            let symbol = self
                .unit
                .add_symbol(Symbol::constant(image.into_data(), size, self.unit.types.align(ty)), ty.unqualified());
            let source = self.body.expr(ty.unqualified(), ExprKind::Global(symbol));
            code.push(self.body.expr(ty.unqualified(), ExprKind::Assign(whole, source)));
        } else if sink.went_back || covered != size.into() || self.unit.types.has_runtime_size(ty) {
            code.push(self.intrinsic(Type::VOID, Intrinsic::Zero, &[whole], Loc::NONE).expr);
            sink.stores.retain(|&(_, store)| sink.went_back || !is_zero(self, store));
        }
        let qualifiers = self.deep_qualifiers(ty) & Qualifiers::VOLATILE;
        for (slot, store) in sink.stores {
            let place = self.place_of(whole, slot, qualifiers);
            let value = match store {
                Store::Value(expr) if self.is_array(slot.ty) && self.body[expr].ty != slot.ty => {
                    self.view(expr, 0, slot.ty)
                }
                Store::Value(expr) => expr,
                Store::Copy(distance) => {
                    self.place_of(whole, Slot { offset: slot.offset + distance, ..slot }, qualifiers)
                }
                Store::Clear if slot.bit_field.is_some() => self.body.constant(slot.ty.unqualified(), 0),
                Store::Clear => {
                    code.push(self.intrinsic(Type::VOID, Intrinsic::Zero, &[place], Loc::NONE).expr);
                    continue;
                }
            };
            code.push(self.body.expr(slot.ty.unqualified(), ExprKind::Assign(place, value)));
        }
        code
    }

    pub(super) fn is_all_constant(&self, sink: &Sink) -> bool {
        sink.stores
            .iter()
            .all(|&(_, store)| !matches!(store, Store::Value(expr) if self.evaluator(true).value(expr).is_none()))
    }

    /// The values of a vector's lanes, if the initializer is only its first ones, in order.
    fn lanes_in_order(&mut self, sink: &Sink, ty: Type) -> Option<Vec<ExprId>> {
        let (lane, count) = self.lanes(ty)?;
        let size = self.unit.types.size(lane);
        let value = |(number, &(slot, store)): (u64, &(Slot, Store))| match store {
            Store::Value(expr) if slot.offset == number * size && !self.is_vector(slot.ty) => Some(expr),
            _ => None,
        };
        let mut lanes: Vec<_> = (0..).zip(&sink.stores).map(value).collect::<Option<_>>().filter(|_| count <= 64)?;
        lanes.resize(count as usize, self.body.constant(lane, 0));
        Some(lanes)
    }

    fn is_string(&self, expr: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Global(symbol) if self.unit.symbols[symbol].name.is_none() && self.unit.symbols[symbol].has(SymbolFlags::READ_ONLY))
    }

    fn place_of(&mut self, whole: ExprId, slot: Slot, qualifiers: Qualifiers) -> ExprId {
        let ty = slot.ty.unqualified().with(qualifiers | slot.ty.qualifiers() & Qualifiers::VOLATILE);
        let Some((record, field)) = slot.bit_field else { return self.view(whole, slot.offset, ty) };
        let record = self.view(whole, slot.offset, record);
        self.body.expr(ty, ExprKind::Member(record, field))
    }
}
