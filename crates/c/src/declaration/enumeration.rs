//! Enumerations (C17 6.7.2.2), with C23's wide values and fixed underlying types.

use super::specifier::Said;
use crate::prelude::*;
use crate::types::arithmetic::integer_of_size;

impl Parser {
    /// Gives the type, and whether the specifier declares something by itself.
    pub(super) fn enumeration_specifier(&mut self) -> (Type, bool) {
        let (keyword, mut attributes) = (self.take(), Attributes::default());
        self.any_attributes(&mut attributes);
        let tag = self.at(Kind::Identifier).then(|| self.take());
        let loc = tag.unwrap_or(keyword).loc;
        let fixed = self.underlying_type();
        let has_body = self.at(Kind::LeftBrace);
        let tagged = self.tagged_type(keyword, tag, has_body || fixed.is_some() && tag.is_some());
        let Some(id) = self.as_enumeration(tagged.ty) else { return (tagged.ty, false) };
        let Enumeration { complete, underlying, .. } = self.unit.types.enumerations[id];
        match fixed {
            Some(fixed) if complete && fixed != underlying => {
                error!(self, loc, "{} declared with a different underlying type", tagged.ty)
            }
            Some(_) if !has_body && !self.at(Kind::Semicolon) => self.expected("';' or '{'"),
            Some(fixed) => self.unit.types.complete_enumeration(tagged.ty, id, fixed),
            None if complete && has_body => {
                error!(self, loc, "{} was declared with a fixed underlying type", tagged.ty)
            }
            None if !complete && !has_body => self.extension(loc, "forward references to 'enum' types"),
            None => {}
        }
        if !has_body {
            if attributes.has(Marks::BRACKETS) && fixed.is_none() {
                self.expected("'{'");
            }
            return (tagged.ty, tagged.is_new);
        }
        self.begin_tag_body(&tagged, loc);
        let (first_binding, was_muted) = (self.scopes.all().len(), self.muted);
        let constants =
            self.enumerators(tagged.repeated.unwrap_or(tagged.ty), fixed.is_some(), tagged.repeated.is_some());
        self.gnu_attributes(&mut attributes);
        self.muted = was_muted;
        if fixed.is_none() {
            let underlying = self.type_holding(&constants, &attributes, loc);
            self.unit.types.complete_enumeration(tagged.ty, id, underlying);
            if constants.iter().any(|&(_, value)| i32::try_from(value).is_err()) {
                self.widen_enumerators(first_binding, tagged.ty, &constants);
            }
        }
        self.unit.types.enumerations[id].constants = constants;
        let is_same = |parser: &Self, earlier| {
            let sorted = |id: EnumerationId| {
                let Enumeration { underlying, mut constants, .. } = parser.unit.types.enumerations[id].clone();
                constants.sort_unstable();
                (underlying, constants)
            };
            parser.as_enumeration(earlier).is_some_and(|earlier| sorted(earlier) == sorted(id))
        };
        (self.end_tag_body(&tagged, &attributes, is_same), true)
    }

    fn underlying_type(&mut self) -> Option<Type> {
        let next = if self.at(Kind::Colon) { self.peek() } else { return None };
        if !self.starts_type_name(next) {
            return None;
        }
        let loc = self.take().loc;
        self.requires(Standard::C23, loc, "specifying an enumeration's underlying type");
        let specifiers = self.specifiers(Attributes::default());
        let ty = specifiers.ty;
        self.refuse_storage(specifiers, loc);
        if !self.is_integer(ty)
            || self.as_enumeration(ty).is_some()
            || self.is_bit_precise(ty)
            || specifiers.says(Said::IMPLICIT_INT)
        {
            error!(self, specifiers.loc, "invalid underlying type {} for an enumeration", ty);
            return Some(INT);
        }
        Some(self.unit.types.canonical(ty))
    }

    fn enumerators(&mut self, enumeration: Type, is_fixed: bool, is_repeated: bool) -> Vec<(Name, i128)> {
        let mut constants = Vec::new();
        let (mut next, mut ty) = (0, if is_fixed { enumeration } else { INT });
        self.open_brace();
        if self.at(Kind::RightBrace) {
            self.grammar_error(self.token.loc, "an enumeration needs at least one constant");
        }
        while !self.at(Kind::RightBrace)
            && let Some(token) = self.expect_identifier()
        {
            let (name, loc, mut attributes) = (token.name(), token.loc, Attributes::default());
            self.muted = false;
            self.any_attributes(&mut attributes);
            self.check_standard_attributes(&attributes, false, loc);
            let given = if self.eat(Kind::Equal) { self.integer_constant("the value of an enumerator") } else { None };
            let value = given.map_or(next, |(value, _)| value);
            if is_fixed {
                if !self.holds(enumeration, value) {
                    error!(self, loc, "the value of {} is outside the range of the underlying type", name);
                }
            } else if i32::try_from(value).is_ok() {
                ty = INT;
            } else {
                self.requires(Standard::C23, loc, "enumerator values outside the range of 'int'");
                ty = given.map_or(ty, |(_, ty)| self.promoted(ty));
                if !self.holds(ty, value) {
                    if self.standard < Standard::C23 || self.unit.types.size(ty) >= 8 {
                        error!(self, loc, "overflow in enumeration values");
                    }
                    ty = integer_of_size(self.unit.types.size(ty) * 2, self.unit.types.is_signed(ty));
                }
            }
            if !is_repeated {
                self.bind_enumerator(name, loc, ty, value, &attributes);
            }
            constants.push((name, value));
            next = value.wrapping_add(1);
            if !self.eat(Kind::Comma) {
                break;
            } else if self.at(Kind::RightBrace) {
                self.requires(Standard::C99, self.cursor.previous, "a comma at the end of an enumerator list");
            }
        }
        self.close_brace();
        constants
    }

    /// Whether an integer type has this value.
    pub(crate) fn holds(&self, ty: Type, value: i128) -> bool {
        match self.kind(ty) {
            TypeKind::Bool => matches!(value, 0 | 1),
            _ => self.unit.types.int_type(ty).is_some_and(|int| int.wrap(value) == value),
        }
    }

    fn bind_enumerator(&mut self, name: Name, loc: Loc, ty: Type, value: i128, attributes: &Attributes) {
        self.check_not_declared(name, loc);
        let meaning = i32::try_from(value).map(Meaning::Enumerator).unwrap_or_else(|_| {
            self.scopes.wide_values.push(value);
            Meaning::WideEnumerator(self.scopes.wide_values.len() as u32 - 1)
        });
        self.bind_declared(Binding::new(name, loc, ty, meaning), attributes);
    }

    /// The type that gcc stores an enumeration as.
    fn type_holding(&mut self, constants: &[(Name, i128)], attributes: &Attributes, loc: Loc) -> Type {
        let values = || constants.iter().map(|&(_, value)| value);
        let (least, greatest) = (values().min().unwrap_or(0), values().max().unwrap_or(0));
        let smallest = if attributes.has(Marks::PACKED) || self.options.short_enums { 0 } else { 2 };
        let mut candidates = (smallest..=4).map(|log2| integer_of_size(1 << log2, least < 0));
        let ty = candidates.find(|&ty| self.holds(ty, least) && self.holds(ty, greatest)).unwrap_or(Type::I128);
        if self.unit.types.size(ty) > 8 {
            warning!(self, Extension, loc, "enumeration values exceed the range of the largest integer");
        }
        let ty = self.attributed_type(ty, attributes);
        if !self.is_integer(ty) || !self.holds(ty, least) || !self.holds(ty, greatest) {
            return invalid!(self, loc, "{} cannot hold the values of this enumeration", ty).ty;
        }
        ty
    }

    /// Once the list is complete, constants that needed more than `int` have the enumeration's type.
    fn widen_enumerators(&mut self, first_binding: usize, ty: Type, constants: &[(Name, i128)]) {
        for &(name, value) in constants {
            if let Some(id) = self.scopes.find(name).filter(|id| id.index() >= first_binding)
                && (self.standard >= Standard::C23 || i32::try_from(value).is_err())
            {
                self.scopes[id].ty = ty;
            }
        }
    }
}
