//! Initializers (C17 6.7.9): which part of the object each value is for.
//!
//! A stack of [`Frame`]s is the path to the current subobject. A designator rebuilds the path, and a
//! value without braces walks down it. Each value then goes to a [`Sink`]: straight into bytes for a
//! static object, or into a list that becomes assignments for an automatic one.

mod object;
mod sink;

use sink::{Sink, Store};

use crate::expression::conversion::Purpose;
use crate::prelude::*;

/// A subobject, by its place in the whole.
#[derive(Clone, Copy)]
struct Slot {
    /// For a bit-field, that of its record.
    offset: u64,
    ty: Type,
    /// The record's type and the field.
    bit_field: Option<(Type, FieldId)>,
}

/// An aggregate whose elements are being initialized.
#[derive(Clone, Copy)]
struct Frame {
    slot: Slot,
    /// Indexes of elements, or of fields among all fields.
    next: u64,
    end: u64,
    /// The type and size of each element; none for a record.
    element: Option<(Type, u64)>,
}

type Path = SmallVec<[Frame; 4]>;

/// A designator `[first ... last]`: how many elements come before the last, and their size.
type Ranges = SmallVec<[(u64, u64); 1]>;

impl Parser {
    fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Array(_) | TypeKind::Record(_) | TypeKind::Vector { .. })
    }

    /// Reads the initializer of a whole object. Gives its type, in which an array now has a length.
    fn initializer(&mut self, sink: &mut Sink, ty: Type) -> Type {
        let (slot, loc) = (Slot { offset: 0, ty, bit_field: None }, self.token.loc);
        if self.unit.types.has_runtime_size(ty)
            && !(self.at(Kind::LeftBrace) && self.peek().kind == Kind::RightBrace && !self.is_unsized_array(ty))
        {
            error!(self, loc, "an object of variable size may have only an empty initializer");
            self.skip_initializer();
            return ty;
        }
        sink.is_array = self.is_array(ty);
        let length = if self.function.read_initializer.is_none() && self.at(Kind::LeftBrace) {
            self.nested(|parser| parser.braced(sink, slot, true))
        } else {
            let operand = self.function.read_initializer.take().unwrap_or_else(|| self.assignment_expression());
            if self.is_array(ty) && !self.fills(ty, operand) {
                error!(
                    self,
                    at(loc).since(loc),
                    "an array must be initialized with a list in braces or a string of its kind"
                );
                1
            } else {
                self.initialize_from(sink, slot, operand)
            }
        };
        match self.kind(ty) {
            TypeKind::Array(element) if self.is_unsized_array(ty) => {
                if length == 0 {
                    self.extension(loc, "an empty initializer for an array of unknown size");
                }
                let array = self.unit.types.array_of(element, ArrayLength::Fixed(length));
                if self.unit.types.size(array) > i64::MAX as u64 {
                    return invalid!(self, loc, "the array is too large").ty;
                }
                let align = self.unit.types.align(ty);
                if align == self.unit.types.align(array) { array } else { self.unit.types.with_alignment(array, align) }
            }
            _ => ty,
        }
    }

    /// Reads an initializer that has nothing to initialize.
    pub(crate) fn skip_initializer(&mut self) {
        match self.at(Kind::LeftBrace) {
            true => self.skip_balanced(Kind::LeftBrace, Kind::RightBrace, |_| {}),
            false => _ = self.assignment_expression(),
        }
    }

    /// Whether an expression is a value for the whole of an aggregate, not for its first element.
    fn fills(&self, ty: Type, operand: Operand) -> bool {
        match (self.kind(ty), self.kind(operand.ty)) {
            (TypeKind::Array(element), TypeKind::Array(_)) if operand.form == Form::String => self.is_integer(element),
            (TypeKind::Array(_), _) => {
                operand.form == Form::CompoundLiteral && self.compatible_unqualified(ty, operand.ty)
            }
            (TypeKind::Vector { .. }, _) => self.is_vector(operand.ty),
            _ => self.compatible_unqualified(ty, operand.ty),
        }
    }

    /// Stores a value in a subobject. For an array, gives the number of elements.
    #[inline]
    fn initialize_from(&mut self, sink: &mut Sink, slot: Slot, operand: Operand) -> u64 {
        if let TypeKind::Array(element) = self.kind(slot.ty) {
            return self.initialize_array(sink, slot, element, operand);
        }
        let expr = match slot.bit_field.and_then(|(_, field)| self.unit.types.fields[field].bit_width) {
            Some(width) => self.assignable_to_bits(operand, slot.ty, width, Purpose::Initialization),
            None => self.assignable(operand, slot.ty, Purpose::Initialization),
        };
        if self.pedantic() || sink.is_constexpr {
            self.check_constant(sink, slot, operand, expr);
        }
        self.store(sink, slot, Store::Value(expr), operand.loc);
        1
    }

    fn check_constant(&mut self, sink: &Sink, slot: Slot, operand: Operand, converted: ExprId) {
        let overflows = match (self.kind(operand.ty), self.unit.types.int_type(slot.ty), self.known(operand)) {
            (TypeKind::Float(format), Some(int), Some(bits)) => {
                !format.to_int(bits as u128, int).1 && self.kind(slot.ty) != TypeKind::Bool
            }
            _ => operand.has(Traits::OVERFLOWED),
        };
        let is_literal =
            operand.form == Form::CompoundLiteral && !self.is_array(operand.ty) && !operand.has(Traits::CONSTEXPR);
        if (sink.is_static() || self.standard < Standard::C99 && !self.is_record(operand.ty))
            && (overflows || is_literal || operand.has(Traits::NOT_CONSTANT))
        {
            warning!(self, Pedantic, operand.loc, "initializer element is not a constant expression");
        }
        if !sink.is_constexpr || !self.is_scalar(slot.ty) {
            return;
        }
        // C23 6.7.2p5: the value must be kept exactly.
        let (value, stored) = (self.value(operand), Operand::new(converted, slot.ty.unqualified(), operand.loc));
        let is_exact = if self.is_pointer(slot.ty) {
            self.known(stored) == Some(0)
        } else if self.is_integer(slot.ty) {
            self.is_integer(value.ty)
                && !value.has(Traits::FOLDED)
                && self.known(value).is_some_and(|value| self.fits(slot, value))
        } else {
            let back = self.converted(stored, value.ty);
            let [before, after] =
                [value, back].map(|it| self.evaluator(false).value(it.expr).and_then(|value| value.parts()));
            before.is_some() && before == after && (self.is_complex(slot.ty) || !self.is_complex(value.ty))
        };
        if !is_exact {
            error!(
                self,
                operand.loc,
                "the 'constexpr' initializer is not a constant that {} holds exactly",
                slot.ty.unqualified()
            );
        }
    }

    fn fits(&self, slot: Slot, value: i128) -> bool {
        let width = slot.bit_field.and_then(|(_, field)| self.unit.types.fields[field].bit_width);
        let narrow =
            |bits: u8| brisk_base::int::IntType { bits: bits.into(), signed: self.unit.types.is_signed(slot.ty) };
        self.holds(slot.ty, value) && width.is_none_or(|bits| narrow(bits).wrap(value) == value)
    }

    /// C17 6.7.9p14 and p15.
    fn initialize_array(&mut self, sink: &mut Sink, slot: Slot, element: Type, operand: Operand) -> u64 {
        let (TypeKind::Array(given), ArrayLength::Fixed(length)) =
            (self.kind(operand.ty), self.unit.types.array_length(operand.ty))
        else {
            return 1;
        };
        let room = if let ArrayLength::Fixed(room) = self.unit.types.array_length(slot.ty) { room } else { length };
        let suits =
            self.compatible_unqualified(element, given) || self.is_character(element) && self.is_character(given);
        if !suits || element.has(Qualifiers::ATOMIC) {
            error!(
                self,
                operand.loc,
                "cannot initialize an array of {} from a string of {}",
                element.unqualified(),
                given.unqualified()
            );
            return length;
        } else if room.saturating_add(1) < length {
            warning!(self, Extension, operand.loc, "initializer string is too long for an array of {} elements", room);
        } else if operand.has(Traits::PARENTHESIZED) || operand.form != Form::String {
            self.extension(operand.loc, "initializing an array from a parenthesized string or a compound literal");
        }
        self.clear_if_written(sink, slot, operand.loc);
        let ty = if length <= room { operand.ty } else { self.unit.types.array_of(given, ArrayLength::Fixed(room)) };
        self.store(sink, Slot { ty, ..slot }, Store::Value(operand.expr), operand.loc);
        length
    }

    /// Reads a list in braces. For an array, gives the number of elements that it reaches.
    fn braced(&mut self, sink: &mut Sink, whole: Slot, is_outermost: bool) -> u64 {
        let loc = self.token.loc;
        self.open_brace();
        self.clear_if_written(sink, whole, loc);
        if self.at(Kind::RightBrace) {
            self.requires(Standard::C23, loc, "empty initializer braces");
        }
        let counts = sink.counts();
        let mut path: Path = smallvec::smallvec![self.frame(whole)];
        let (mut length, mut is_first, mut has_excess, was_designated) = (0, true, false, sink.has_designators);
        while !self.at(Kind::RightBrace) {
            self.muted &= is_first;
            if matches!(self.token.kind, Kind::Integer | Kind::Number)
                && path.len() == 1
                && self.constant_run(sink, &mut path[0])
            {
                (is_first, length) = (false, length.max(path[0].next));
                continue;
            }
            let mut ranges = Ranges::new();
            let is_designated = self.at_designator() && self.designation(sink, &mut path, &mut ranges);
            sink.has_designators |= is_designated;
            while !is_designated && path.len() > 1 && self.is_exhausted(&mut path) {
                path.pop();
            }
            if !self.is_exhausted(&mut path) {
                let (marks, loc) = (self.node_marks(), self.token.loc);
                let slot = self.element(sink, &mut path, is_outermost, is_first && !is_designated, &mut length);
                self.repeat(sink, slot, &ranges, loc);
                self.drop_nodes(sink, marks);
            } else {
                if !std::mem::replace(&mut has_excess, true) {
                    warning!(self, Extension, self.token.loc, "excess elements in the initializer of {}", whole.ty);
                }
                self.skip_initializer();
            }
            is_first = false;
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        if !std::mem::replace(&mut sink.has_designators, was_designated)
            && !is_first
            && path.len() == 1
            && !self.is_exhausted(&mut path)
            && path[0].element.is_none()
        {
            self.check_missing_fields(sink.is_only_zero(counts), FieldId::new(path[0].next as usize));
        }
        self.close_brace();
        length
    }

    /// Reads one initializer of a list, and gives the subobject that it was for.
    #[inline]
    fn element(
        &mut self,
        sink: &mut Sink,
        path: &mut Path,
        is_outermost: bool,
        is_first: bool,
        length: &mut u64,
    ) -> Slot {
        let loc = self.token.loc;
        let operand = (!self.at(Kind::LeftBrace)).then(|| self.assignment_expression());
        let whole = path[0].slot;
        if let Some(string) = operand.filter(|&operand| {
            is_first && operand.form == Form::String && self.fills(whole.ty, operand) && self.is_array(whole.ty)
        }) {
            *length = self.initialize_from(sink, whole, string);
            path[0].next = path[0].end;
            return whole;
        }
        loop {
            let slot = self.take_slot(sink, path, loc);
            *length = path[0].next.max(*length);
            if self.is_unsized_array(slot.ty) && !(operand.is_none() && self.peek().kind == Kind::RightBrace) {
                let is_string = operand.is_some_and(|operand| operand.form == Form::String);
                self.check_flexible(sink, is_outermost && path.len() == 1 || is_string && !sink.is_array, loc);
            }
            let Some(operand) = operand else {
                if !self.is_aggregate(whole.ty) {
                    warning!(self, Extension, loc, "too many braces around a scalar initializer");
                }
                self.nested(|parser| parser.braced(sink, slot, false));
                return slot;
            };
            if !self.is_aggregate(slot.ty) || self.fills(slot.ty, operand) {
                self.initialize_from(sink, slot, operand);
                return slot;
            }
            self.check_missing_braces(sink.take_first_elision(), operand);
            path.push(self.frame(slot));
            if self.is_exhausted(path) {
                warning!(self, Extension, loc, "excess elements in the initializer of {}", slot.ty);
                return slot;
            }
        }
    }

    fn check_flexible(&mut self, sink: &Sink, is_direct_member: bool, loc: Loc) {
        if !sink.is_static() {
            error!(self, loc, "non-static initialization of a flexible array member");
        } else if !is_direct_member {
            error!(self, loc, "initialization of a flexible array member in a nested context");
        }
        self.extension(loc, "initializing a flexible array member");
    }

    /// A scalar in braces counts as an array of one.
    fn frame(&self, slot: Slot) -> Frame {
        let types = &self.unit.types;
        let elements = |ty, end| Frame { slot, next: 0, end, element: Some((ty, types.size(ty))) };
        match self.kind(slot.ty) {
            TypeKind::Array(element) => elements(
                element,
                if let ArrayLength::Fixed(length) = types.array_length(slot.ty) { length } else { u64::MAX },
            ),
            TypeKind::Vector { lane, count } => elements(lane, count.into()),
            TypeKind::Record(id) => {
                let (mut ids, count) = (types.field_ids(id), types.field_ids(id).len() as u64);
                let first = ids.next().map_or(0, |first| first.index() as u64);
                Frame { slot, next: first, end: first + count, element: None }
            }
            _ => elements(slot.ty, 1),
        }
    }

    /// Whether the innermost aggregate has no more elements. Unnamed bit-fields are passed over.
    #[inline]
    fn is_exhausted(&self, path: &mut Path) -> bool {
        let Some(frame) = path.last_mut() else { return true };
        let is_padding = |field: &Field| field.name.is_none() && field.bit_width.is_some();
        while frame.element.is_none()
            && frame.next < frame.end
            && is_padding(&self.unit.types.fields[FieldId::new(frame.next as usize)])
        {
            frame.next += 1;
        }
        frame.next >= frame.end
    }

    /// The next subobject of the innermost aggregate.
    #[inline]
    fn take_slot(&mut self, sink: &mut Sink, path: &mut Path, loc: Loc) -> Slot {
        let last = path.len() - 1;
        let frame = &mut path[last];
        let (whole, index) = (frame.slot, frame.next);
        frame.next += 1;
        if let Some((ty, size)) = frame.element {
            return Slot { offset: whole.offset.saturating_add(index.saturating_mul(size)), ty, ..whole };
        }
        let id = FieldId::new(index as usize);
        let Field { ty, offset, bit_width, record, .. } = self.unit.types.fields[id];
        if self.unit.types.records[record].is_union {
            frame.next = frame.end;
            self.choose_member(sink, whole, id, loc);
        }
        match bit_width {
            Some(_) => Slot { offset: whole.offset, ty, bit_field: Some((whole.ty, id)) },
            None => Slot { offset: whole.offset.saturating_add(offset), ty, bit_field: None },
        }
    }

    #[inline]
    fn at_designator(&mut self) -> bool {
        matches!(self.token.kind, Kind::Dot | Kind::LeftBracket)
            || self.at(Kind::Identifier) && self.peek().kind == Kind::Colon
    }

    /// Reads designators and makes the path lead to what they name. Returns true.
    fn designation(&mut self, sink: &mut Sink, path: &mut Path, ranges: &mut Ranges) -> bool {
        let loc = self.token.loc;
        self.requires(Standard::C99, loc, "designators in initializers");
        path.truncate(1);
        if self.at(Kind::Identifier) {
            self.extension(loc, "the obsolete designator 'member:'");
            let name = self.take();
            self.advance();
            self.designate_member(sink, path, name);
            return true;
        }
        let mut is_single_index = self.at(Kind::LeftBracket);
        loop {
            if self.take().kind == Kind::LeftBracket {
                self.designate_element(path, ranges);
            } else if let Some(name) = self.expect_identifier() {
                self.designate_member(sink, path, name);
            }
            if !matches!(self.token.kind, Kind::Dot | Kind::LeftBracket) {
                break;
            }
            is_single_index = false;
            self.descend(sink, path, loc);
        }
        if is_single_index && !self.at(Kind::Equal) {
            self.extension(loc, "a designator without '='");
        } else {
            self.expect(Kind::Equal);
        }
        true
    }

    fn descend(&mut self, sink: &mut Sink, path: &mut Path, loc: Loc) {
        if !self.is_exhausted(path) {
            let slot = self.take_slot(sink, path, loc);
            if self.is_unsized_array(slot.ty) {
                self.check_flexible(sink, path.len() == 1, loc);
            }
            path.push(self.frame(slot));
        }
    }

    fn designate_member(&mut self, sink: &mut Sink, path: &mut Path, name: Token) {
        loop {
            let last = path.len() - 1;
            let Some(id) = self.find_member(path[last].slot.ty, name.name()) else {
                self.no_member(path[last].slot.ty, name);
                return path[last].next = path[last].end;
            };
            path[last].next = id.index() as u64;
            if self.unit.types.fields[id].name.is_some() {
                return;
            }
            self.descend(sink, path, name.loc);
        }
    }

    fn designate_element(&mut self, path: &mut Path, ranges: &mut Ranges) {
        let loc = self.token.loc;
        let first = self.integer_constant("the index in an initializer").map_or(0, |(index, _)| index);
        let mut last = first;
        if self.eat(Kind::Ellipsis) {
            self.extension(loc, "ranges of elements in initializers");
            last = self.integer_constant("the index in an initializer").map_or(first, |(index, _)| index);
        }
        self.expect(Kind::RightBracket);
        let Some(frame) = path.last_mut() else { return };
        frame.next = frame.end;
        match frame.element.filter(|_| self.is_array(frame.slot.ty)) {
            None => error!(self, loc, "array index in the initializer of {}, which is not an array", frame.slot.ty),
            Some(_) if first < 0 || last >= frame.end.min(i64::MAX as u64).into() => {
                error!(self, loc, "array index in initializer exceeds array bounds")
            }
            Some(_) if last < first => error!(self, loc, "empty index range in initializer"),
            Some((_, size)) => {
                frame.next = last as u64;
                ranges.extend((last > first).then_some(((last - first) as u64, size)));
            }
        }
    }
}
