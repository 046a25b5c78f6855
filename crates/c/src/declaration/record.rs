//! Structures and unions (C17 6.7.2.1).
//!
//! Members wait on a stack until the closing brace, because attributes after it change the layout. A
//! record's members are indexed by name the first time that one is looked up, so the many structures
//! of a header that a file never touches cost nothing more.

use brisk_base::BitSet;
use brisk_target::layout::{Member, RecordLayout};

use super::declarator::{Context, LARGEST_OBJECT};
use super::specifier::{Said, Specifiers, Storage};
use crate::prelude::*;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct RecordFacts: u8 {
        const INDEXED = 1 << 0;
        const HAS_CONST = 1 << 1;
        const FLEXIBLE = 1 << 2;
        const TRANSPARENT = 1 << 3;
    }
}

#[derive(Default)]
pub struct Records {
    pending: Vec<(Field, Member)>,
    laid_out: Vec<Field>,
    facts: Vec<RecordFacts>,
    /// The member that has a name, or the anonymous one that contains it.
    index: HashMap<(RecordId, Name), FieldId>,
    seen_names: BitSet<Name>,
    open: u32,
    /// Some member is deprecated.
    pub has_unusual_members: bool,
}

impl Records {
    fn has(&self, id: RecordId, facts: RecordFacts) -> bool {
        self.facts.get(id.index()).is_some_and(|known| known.contains(facts))
    }

    fn note(&mut self, id: RecordId, facts: RecordFacts) {
        if self.facts.len() <= id.index() {
            self.facts.resize(id.index() + 64, RecordFacts::empty());
        }
        self.facts[id.index()] |= facts;
    }

    pub fn is_transparent(&self, id: RecordId) -> bool {
        self.has(id, RecordFacts::TRANSPARENT)
    }

    pub fn has_const_member(&self, id: RecordId) -> bool {
        self.has(id, RecordFacts::HAS_CONST)
    }

    /// Whether a list of members is being read.
    pub fn is_open(&self) -> bool {
        self.open > 0
    }
}

/// Shows each named member, those of anonymous members included, with the outermost member that holds it.
pub fn each_member(types: &Types, record: RecordId, mut see: impl FnMut(Name, FieldId, FieldId)) {
    let mut pending: SmallVec<[(RecordId, Option<FieldId>); 4]> = smallvec::smallvec![(record, None)];
    while let Some((record, outer)) = pending.pop() {
        for id in types.field_ids(record) {
            if let Some(name) = types.fields[id].name {
                see(name, id, outer.unwrap_or(id));
            } else if let TypeKind::Record(inner) = types.kind(types.fields[id].ty) {
                pending.push((inner, outer.or(Some(id))));
            }
        }
    }
}

impl Parser {
    /// The member with this name, or the anonymous member in which to look further.
    #[inline]
    pub(crate) fn find_member(&mut self, record: Type, name: Name) -> Option<FieldId> {
        let TypeKind::Record(id) = self.kind(record) else { return None };
        self.records.index.get(&(id, name)).copied().or_else(|| self.index_members(id, name))
    }

    #[inline(never)]
    fn index_members(&mut self, id: RecordId, wanted: Name) -> Option<FieldId> {
        if self.unit.types.records[id].complete && !self.records.has(id, RecordFacts::INDEXED) {
            self.records.note(id, RecordFacts::INDEXED);
            each_member(&self.unit.types, id, |name, _, outer| _ = self.records.index.insert((id, name), outer));
        }
        self.records.index.get(&(id, wanted)).copied()
    }

    pub(crate) fn has_flexible_member(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Record(id) if self.records.has(id, RecordFacts::FLEXIBLE))
    }

    pub(super) fn make_transparent(&mut self, id: RecordId) {
        let (types, record) = (&self.unit.types, &self.unit.types.records[id]);
        let first = types.field_ids(id).next().map(|first| types.fields[first].ty);
        if record.is_union && first.is_some_and(|first| types.size(first) == record.size && !self.is_floating(first)) {
            return self.records.note(id, RecordFacts::TRANSPARENT);
        }
        warning!(self, Attributes, record.loc, "this type cannot be made a transparent union");
    }

    /// Gives the type, and whether the specifier declares something by itself.
    pub(super) fn record_specifier(&mut self) -> (Type, bool) {
        let (keyword, mut attributes) = (self.take(), Attributes::default());
        self.any_attributes(&mut attributes);
        let tag = self.at(Kind::Identifier).then(|| self.take());
        let tagged = self.tagged_type(keyword, tag, self.at(Kind::LeftBrace));
        let (TypeKind::Record(id), true) = (self.kind(tagged.ty), self.at(Kind::LeftBrace)) else {
            if attributes.has(Marks::BRACKETS) && !self.at(Kind::Semicolon) {
                self.expected("';'");
            } else if let Some(binding) = tagged.binding.filter(|_| self.at(Kind::Semicolon)) {
                self.note_deprecation(binding, &attributes);
            }
            return (tagged.ty, tagged.is_new);
        };
        let loc = tag.unwrap_or(keyword).loc;
        self.unit.types.records[id].loc = loc;
        self.begin_tag_body(&tagged, loc);
        let (first, was_muted) = (self.records.pending.len(), self.muted);
        self.advance();
        self.records.open += 1;
        let list = self.start_list();
        while self.next_item(list) {
            self.member_declaration(id);
        }
        self.records.open -= 1;
        self.expect(Kind::RightBrace);
        self.gnu_attributes(&mut attributes);
        self.check_members(id, first);
        self.lay_out(id, first, &attributes);
        self.muted = was_muted;
        if attributes.has(Marks::TRANSPARENT) {
            self.make_transparent(id);
        }
        if attributes.has(Marks::MAY_ALIAS) {
            self.unit.types.allow_aliasing(tagged.ty);
        }
        let is_same = |parser: &Self, earlier| matches!(parser.kind(earlier), TypeKind::Record(earlier) if parser.same_members(earlier, id));
        (self.end_tag_body(&tagged, &attributes, is_same), true)
    }

    fn member_declaration(&mut self, record: RecordId) {
        match self.token.kind {
            Kind::Extension => return self.extended(|parser| parser.member_declaration(record)),
            Kind::Pragma => return self.pragma(),
            Kind::StaticAssert => return self.static_assertion(),
            Kind::Semicolon => {
                let loc = self.take().loc;
                return self.extension(loc, "an extra ';' in a structure or union");
            }
            _ => {}
        }
        let mut attributes = Attributes::default();
        self.any_attributes(&mut attributes);
        let specifiers = self.required_specifiers(attributes, "the type of a member");
        if specifiers.storage != Storage::None
            || specifiers.says(Said::THREAD_LOCAL | Said::CONSTEXPR | Said::INLINE | Said::NORETURN | Said::INFERRED)
        {
            self.grammar_error(specifiers.loc, "a member cannot have a storage class or a function specifier");
        }
        if self.at(Kind::Semicolon) || self.at(Kind::RightBrace) {
            self.anonymous_member(record, &specifiers);
        } else {
            self.member_declarator(record, &specifiers);
            while self.eat(Kind::Comma) {
                self.member_declarator(record, &specifiers);
            }
        }
        if self.at(Kind::RightBrace) {
            warning!(self, Extension, self.cursor.previous, "no semicolon at the end of a structure or union");
        } else {
            self.expect(Kind::Semicolon);
        }
    }

    fn anonymous_member(&mut self, record: RecordId, specifiers: &Specifiers) {
        let is_anonymous = |id: RecordId| specifiers.says(Said::TAG) && self.unit.types.records[id].name.is_none();
        if !matches!(self.kind(specifiers.ty), TypeKind::Record(id) if is_anonymous(id) || self.options.ms_extensions) {
            return warning!(self, Extension, specifiers.loc, "declaration does not declare anything");
        }
        self.requires(Standard::C11, specifiers.loc, "unnamed structures and unions");
        self.add_member(record, None, specifiers.loc, specifiers.ty, None, &specifiers.attributes);
    }

    #[inline]
    fn member_declarator(&mut self, record: RecordId, specifiers: &Specifiers) {
        let (mut name, mut loc, mut ty, mut attributes) = (None, self.token.loc, specifiers.ty, specifiers.attributes);
        self.gnu_attributes(&mut attributes);
        if !self.at(Kind::Colon) {
            let declarator = self.declarator(&Specifiers { attributes, ..*specifiers }, Context::Member);
            (name, loc, ty, attributes) = (declarator.name, declarator.loc, declarator.ty, declarator.attributes);
        }
        self.check_implicit_int(specifiers, name, loc);
        let width = self
            .eat(Kind::Colon)
            .then(|| self.integer_constant("the width of a bit-field").map_or(1, |(width, _)| width));
        self.gnu_attributes(&mut attributes);
        ty = self.attributed_type(ty, &attributes);
        let width = width.and_then(|width| self.checked_width(specifiers, name, loc, ty, width));
        if width.is_some() && self.options.unsigned_bit_fields && specifiers.says(Said::SIGN_UNSAID) {
            ty = self.with_signedness(ty, false).with(ty.qualifiers());
        }
        self.add_member(record, name, loc, ty, width, &attributes);
    }

    fn checked_width(
        &mut self,
        specifiers: &Specifiers,
        name: Option<Name>,
        loc: Loc,
        ty: Type,
        width: i128,
    ) -> Option<u8> {
        let most = match self.kind(ty) {
            TypeKind::Bool if !ty.has(Qualifiers::ATOMIC) => 1,
            TypeKind::Int { bits, .. } if self.is_complete(ty) && !ty.has(Qualifiers::ATOMIC) => bits,
            _ => {
                error!(self, loc, "bit-field {} has the invalid type {}", name, ty);
                return None;
            }
        };
        match width {
            ..0 => error!(self, loc, "negative width in bit-field {}", name),
            0 if name.is_some() => error!(self, loc, "zero width for bit-field {}", name),
            _ if width > most.into() => error!(self, loc, "width of {} exceeds its type, {}", name, ty),
            _ if specifiers.says(Said::ALIGNAS) => error!(self, loc, "alignment specified for bit-field {}", name),
            _ => {
                if !matches!(self.unit.types.canonical(ty), INT | Type::U32) {
                    self.requires(Standard::C99, loc, "bit-fields of this type");
                }
                return Some(width as u8);
            }
        }
        Some(1)
    }

    fn add_member(
        &mut self,
        record: RecordId,
        name: Option<Name>,
        loc: Loc,
        mut ty: Type,
        bit_width: Option<u8>,
        attributes: &Attributes,
    ) {
        if !self.is_complete(ty) && !self.is_array(ty) {
            let kind = if self.is_function(ty) { "function" } else { "incomplete" };
            ty = invalid!(self, loc, "member {} has the {} type {}", name, kind, ty).ty;
        } else if !self.body.locals.is_empty() && self.is_variably_modified(ty) {
            match self.scopes.at_file_scope() {
                true => ty = invalid!(self, loc, "variably modified {} at file scope", name).ty,
                false => self.extension(loc, "members of variably modified type"),
            }
        }
        let requested_align = self.declared_alignment(ty, attributes, name, loc);
        self.check_standard_attributes(attributes, false, loc);
        if attributes.has(Marks::DEPRECATED | Marks::EXTRA) {
            self.note_deprecated_member(loc, attributes);
        }
        let types = &self.unit.types;
        let field =
            Field { name, loc, ty, offset: 0, bit_offset: 0, bit_width, align_log2: 0, record, runtime_offset: None };
        let member = Member {
            size: types.size(ty),
            type_align: types.align(ty),
            requested_align,
            packed: attributes.has(Marks::PACKED),
            bit_width: bit_width.map(u32::from),
            named: name.is_some(),
        };
        self.records.pending.push((field, member));
    }

    /// The constraints on the members as a whole (C17 6.7.2.1p3).
    fn check_members(&mut self, id: RecordId, first: usize) {
        let (is_union, end) = (self.unit.types.records[id].is_union, self.records.pending.len());
        let (mut facts, mut has_named) = (RecordFacts::empty(), false);
        for index in first..end {
            let Field { name, ty, loc, bit_width, .. } = self.records.pending[index].0;
            let element = self.innermost_element(ty);
            if element.has(Qualifiers::CONST)
                || matches!(self.kind(element), TypeKind::Record(id) if self.records.has_const_member(id))
            {
                facts |= RecordFacts::HAS_CONST;
            }
            if self.is_unsized_array(ty) {
                facts |= RecordFacts::FLEXIBLE;
                self.muted = false;
                self.requires(Standard::C99, loc, "flexible array members");
                if is_union {
                    error!(self, loc, "flexible array member {} in a union", name);
                } else if index + 1 < end {
                    error!(self, loc, "flexible array member {} is not at the end of the structure", name);
                } else if !has_named {
                    error!(self, loc, "flexible array member {} in a structure with no other named members", name);
                }
            } else if self.has_flexible_member(ty) && is_union {
                facts |= RecordFacts::FLEXIBLE;
            } else if self.has_flexible_member(ty) {
                self.extension(loc, "a member that is a structure with a flexible array member");
            }
            has_named |= name.is_some() || bit_width.is_none();
        }
        if !has_named {
            self.extension(self.unit.types.records[id].loc, "a structure or union with no named members");
        }
        if !facts.is_empty() {
            self.records.note(id, facts);
        }
    }

    fn lay_out(&mut self, id: RecordId, first: usize, attributes: &Attributes) {
        let (record, records, pack) = (&self.unit.types.records[id], &mut self.records, self.pragmas.pack);
        let is_microsoft =
            attributes.has(Marks::MICROSOFT_LAYOUT) || self.options.ms_bit_fields && !attributes.has(Marks::GCC_LAYOUT);
        let mut layout = RecordLayout::new(record.is_union, pack).on(&self.unit.target).like_microsoft(is_microsoft);
        let (loc, mut is_variable) = (record.loc, false);
        records.laid_out.clear();
        for (mut field, mut member) in records.pending.drain(first..) {
            member.packed |= attributes.has(Marks::PACKED);
            (field.offset, field.bit_offset) = layout.place(member);
            let align = if member.packed { 1 } else { member.type_align }.max(member.requested_align);
            field.align_log2 = align.min(pack.unwrap_or(align)).trailing_zeros() as u8;
            is_variable |= self.unit.types.has_runtime_size(field.ty);
            records.laid_out.push(field);
        }
        let (mut size, align) = layout.finish(self.attributes.alignment(attributes));
        if size > LARGEST_OBJECT {
            error!(self, loc, "this structure or union is too large");
            size = align;
        }
        if is_variable {
            self.lay_out_at_run_time(id, align, loc);
        }
        self.unit.types.complete_record(id, &self.records.laid_out, size, align);
        self.check_member_names(id);
    }

    /// GNU C lets a member have a variable length. What follows one is placed by code.
    fn lay_out_at_run_time(&mut self, id: RecordId, align: u64, loc: Loc) {
        let is_union = self.unit.types.records[id].is_union;
        let mut end = self.constant(SIZE, 0, loc);
        // Bit-fields keep their distance from the first of their run.
        let mut run: Option<(Operand, u64)> = None;
        let mut follows_variable = false;
        for index in 0..self.records.laid_out.len() {
            let field = self.records.laid_out[index];
            let mut start = self.constant(SIZE, field.offset.into(), loc);
            if follows_variable && !is_union {
                start = match run.filter(|_| field.bit_width.is_some()) {
                    Some((base, origin)) => self.sum(base, field.offset - origin),
                    None => self.aligned_up(end, 1 << field.align_log2),
                };
                let local;
                (local, start) = self.computed_length(start);
                self.records.laid_out[index].runtime_offset = Some(local);
                run = run.or(Some((start, field.offset))).filter(|_| field.bit_width.is_some());
            }
            let size = match field.bit_width {
                Some(width) => {
                    self.constant(SIZE, (u32::from(field.bit_offset) + u32::from(width)).div_ceil(8).into(), loc)
                }
                None => self.size_of(field.ty, loc),
            };
            let mut last = self.compute(BinaryOp::Add, SIZE, start, size);
            if is_union {
                last = self.computed_length(last).1;
                let is_larger = self.compare(Comparison::Greater, SIZE, last, end);
                last = self.choose(loc, is_larger, last, end);
            }
            end = self.computed_length(last).1;
            follows_variable |= self.unit.types.has_runtime_size(field.ty);
        }
        let size = self.aligned_up(end, align);
        self.unit.types.records[id].runtime_size = Some(self.computed_length(size).0);
    }

    fn sum(&mut self, value: Operand, addend: u64) -> Operand {
        let addend = self.constant(SIZE, addend.into(), value.loc);
        self.compute(BinaryOp::Add, SIZE, value, addend)
    }

    fn aligned_up(&mut self, value: Operand, align: u64) -> Operand {
        let (sum, mask) = (self.sum(value, align - 1), self.constant(SIZE, (!(align - 1)).into(), value.loc));
        self.compute(BinaryOp::And, SIZE, sum, mask)
    }

    fn check_member_names(&mut self, id: RecordId) {
        let (types, seen) = (&self.unit.types, &mut self.records.seen_names);
        let mut has_repeats = false;
        each_member(types, id, |name, _, _| has_repeats |= !seen.insert(name));
        each_member(types, id, |name, _, _| seen.remove(name));
        if !has_repeats {
            return;
        }
        let mut members = Vec::new();
        each_member(types, id, |name, field, _| members.push((name, types.fields[field].loc)));
        members.sort_by_cached_key(|&(_, loc)| self.pp.diagnostics.sources.reading_order(loc));
        let mut places = HashMap::default();
        for (name, loc) in members {
            if let Some(earlier) = places.insert(name, loc) {
                self.muted = false;
                error!(self, at(loc).previous(earlier), "duplicate member {}", name);
            }
        }
    }
}
