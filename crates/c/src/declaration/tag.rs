//! Tags (C17 6.7.2.3): which type `struct name` means, and when it declares a new one.

use crate::prelude::*;

/// What a specifier with a tag turned out to be.
pub(super) struct Tagged {
    pub ty: Type,
    pub binding: Option<BindingId>,
    /// The tag is declared here.
    pub is_new: bool,
    /// An earlier definition in the same scope, which C23 lets this one repeat.
    pub repeated: Option<Type>,
}

impl Parser {
    /// Finds or declares a tag. `defines` says that a body or an underlying type follows.
    pub(super) fn tagged_type(&mut self, keyword: Token, tag: Option<Token>, defines: bool) -> Tagged {
        let Some(tag) = tag else {
            if !defines {
                self.expected("'{'");
            }
            return Tagged {
                ty: self.new_tagged_type(keyword, None, keyword.loc),
                binding: None,
                is_new: true,
                repeated: None,
            };
        };
        let (name, declares) = (tag.name(), defines || self.at(Kind::Semicolon) && keyword.kind != Kind::Enum);
        let mut repeated = None;
        if let Some(id) = self.scopes.find_tag(name).filter(|&id| !declares || self.scopes.is_here(id)) {
            let Binding { ty, loc, flags, .. } = self.scopes[id];
            let is_redefined =
                self.at(Kind::LeftBrace) && (self.has_body(ty) || flags.contains(BindingFlags::BEING_DEFINED));
            if self.tag_keyword(ty) != keyword.kind {
                error!(self, at(tag.loc).previous(loc), "{} is the tag of {}, a different kind of type", name, ty);
            } else if is_redefined && self.standard >= Standard::C23 && !flags.contains(BindingFlags::BEING_DEFINED) {
                repeated = Some(ty);
            } else if is_redefined {
                error!(self, at(tag.loc).previous(loc), "redefinition of {}", ty);
            } else {
                if flags.contains(BindingFlags::DEPRECATED) && !declares {
                    self.check_deprecated(id, tag.loc);
                }
                return Tagged { ty, binding: Some(id), is_new: declares, repeated };
            }
        }
        let ty = self.new_tagged_type(keyword, Some(name), tag.loc);
        if self.declarators.list_depth > 0 && self.standard < Standard::C23 {
            warning!(
                self,
                Always,
                tag.loc,
                "{} is declared inside a parameter list, and will not be visible outside it",
                ty
            );
        }
        Tagged {
            ty,
            binding: Some(self.scopes.bind(Binding::new(name, tag.loc, ty, Meaning::Tag))),
            is_new: true,
            repeated,
        }
    }

    fn new_tagged_type(&mut self, keyword: Token, name: Option<Name>, loc: Loc) -> Type {
        match keyword.kind {
            Kind::Enum => self.unit.types.enumeration(name, loc).0,
            kind => self.unit.types.record(name, kind == Kind::Union, loc).0,
        }
    }

    fn has_body(&self, ty: Type) -> bool {
        self.as_enumeration(ty)
            .map_or(self.is_complete(ty), |id| !self.unit.types.enumerations[id].constants.is_empty())
    }

    fn tag_keyword(&self, ty: Type) -> Kind {
        match self.kind(ty) {
            TypeKind::Record(id) if self.unit.types.records[id].is_union => Kind::Union,
            TypeKind::Record(_) => Kind::Struct,
            _ => Kind::Enum,
        }
    }

    pub(super) fn begin_tag_body(&mut self, tagged: &Tagged, loc: Loc) {
        if let Some(id) = tagged.binding {
            self.scopes[id].flags |= BindingFlags::BEING_DEFINED;
            self.scopes[id].loc = loc;
        }
    }

    /// Gives the type that the specifier names. `is_same` compares it with the one that it repeats.
    pub(super) fn end_tag_body(
        &mut self,
        tagged: &Tagged,
        attributes: &Attributes,
        is_same: impl FnOnce(&Self, Type) -> bool,
    ) -> Type {
        let Some(id) = tagged.binding else { return tagged.ty };
        self.scopes[id].flags -= BindingFlags::BEING_DEFINED;
        self.note_deprecation(id, attributes);
        match tagged.repeated {
            Some(earlier) if is_same(self, earlier) => self.scopes[id].ty = earlier,
            Some(earlier) => error!(self, self.scopes[id].loc, "redefinition of {} with different contents", earlier),
            None => {}
        }
        self.scopes[id].ty
    }
}
