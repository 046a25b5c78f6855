//! What starts with a parenthesis: a grouping, a cast (C17 6.5.4), a compound literal or statements.

use crate::prelude::*;

impl Parser {
    #[inline(never)]
    pub(super) extern "C-unwind" fn parenthesized(&mut self) -> Operand {
        let loc = self.take().loc;
        let operand = if self.starts_literal_type_name(self.token) {
            let mark = self.expressions.lengths.len();
            let (ty, storage) = self.literal_type_name();
            self.expect(Kind::RightParen);
            if !self.at(Kind::LeftBrace) {
                self.refuse_storage(storage, loc);
                let operand = self.cast_expression();
                let result = self.cast(loc, ty.unqualified(), operand);
                if self.expressions.is_static {
                    self.drop_pure_lengths(mark);
                }
                return self.after_lengths(mark, Operand { loc, form: Form::Cast, ..result });
            }
            let literal = self.compound_literal(loc, ty, storage);
            self.after_lengths(mark, literal)
        } else {
            let inner = if self.at(Kind::LeftBrace) { self.statement_expression(loc) } else { self.expression() };
            self.expect(Kind::RightParen);
            Operand { loc, ..inner.with(Traits::PARENTHESIZED) }
        };
        self.postfix(operand)
    }

    #[inline(never)]
    extern "C-unwind" fn cast(&mut self, loc: Loc, to: Type, operand: Operand) -> Operand {
        use TypeKind::*;
        let value = self.value(operand);
        let (types, from, at) = (&self.unit.types, value.ty, at(loc).since(loc));
        let same_size = || types.size(from) == types.size(to);
        let mut traits = Traits::empty();
        match (self.kind(to), self.kind(from)) {
            (Void, _) => return self.node(to, ExprKind::Convert(value.expr), loc),
            _ if to == ERROR => return self.error_operand(loc),
            (Int { .. }, _) if !self.is_complete(to) => {
                return invalid!(self, at, "conversion to the incomplete type {}", to);
            }
            (Int { .. } | Bool, Int { .. } | Bool) => {}
            (Int { .. } | Bool | Float(_) | Complex(_), Int { .. } | Bool | Float(_) | Complex(_)) => {
                // A floating constant may be the immediate operand of a cast to an integer (C17 6.6p6).
                if value.form != Form::Literal || !self.is_integer(to) {
                    traits = Traits::FOLDED;
                }
                if let (Float(format), Some(int), Some(bits)) = (self.kind(from), types.int_type(to), self.known(value))
                    && !format.to_int(bits as u128, int).1
                    && to != Type::BOOL
                    && self.expressions.unevaluated == 0
                {
                    traits |= Traits::OVERFLOWED;
                }
            }
            (Pointer(_), _)
                if self.is_nullptr(to) && !self.is_nullptr(from) && !self.is_null_pointer_constant(value) =>
            {
                return invalid!(self, at, "cannot convert {} to {}", from, to);
            }
            (Pointer(pointee), Int { .. } | Bool) => {
                if self.is_void(pointee) && pointee.qualifiers().is_empty() && self.is_null_pointer_constant(value) {
                    traits = Traits::NULL_POINTER;
                } else if !same_size() && !self.is_known(value.expr) && self.is_plain_integer(from) {
                    warning!(self, IntToPointerCast, at, "cast to pointer from integer of different size");
                }
            }
            (Pointer(wanted), Pointer(given)) => self.check_pointer_cast(loc, value, wanted, given),
            (Bool, Pointer(_)) => traits = Traits::FOLDED,
            (Int { .. }, Pointer(_)) if !self.is_nullptr(from) => {
                if !same_size() && self.is_plain_integer(to) {
                    warning!(self, PointerToIntCast, at, "cast from pointer to integer of different size");
                }
                let result = self.converted(value, to).with(Traits::FOLDED);
                // The traditional `offsetof` is the address of a member of an object at address zero.
                let is_address = matches!(self.body[value.expr].kind, ExprKind::AddressOf(_) | ExprKind::Offset(..));
                return if is_address { self.folded(result, false) } else { result };
            }
            (Vector { .. }, Vector { .. } | Int { .. }) | (Int { .. }, Vector { .. }) if same_size() => {}
            (Record(_), Record(_)) if self.compatible(to, from) => {
                self.extension(loc, "casting a structure to its own type")
            }
            (Record(id), _) if types.records[id].is_union => {
                if !types.field_ids(id).any(|field| self.compatible(types.fields[field].ty.unqualified(), from)) {
                    return invalid!(self, at, "cast to {} from {}, which is not the type of a member", to, from);
                }
                self.extension(loc, "casts to a union type");
                return self.union_holding(to, value);
            }
            (Record(_) | Array(_) | Function(_), _) => {
                return invalid!(self, at, "cast to {}, which is not a scalar type", to);
            }
            (_, Void) => return invalid!(self, at, "void value not ignored as it ought to be"),
            _ => return invalid!(self, at, "cannot convert {} to {}", from, to),
        }
        self.converted(value, to).with(traits)
    }

    /// An address constant may be cast to a variably modified type, whose lengths nothing then needs.
    fn drop_pure_lengths(&mut self, mark: usize) {
        let is_pure =
            |&length: &ExprId| matches!(self.body[length].kind, ExprKind::Assign(_, value) if !self.has_effects(value));
        if self.expressions.lengths[mark..].iter().all(is_pure) {
            self.expressions.lengths.truncate(mark);
        }
    }

    fn is_plain_integer(&self, ty: Type) -> bool {
        self.kind(ty) != TypeKind::Bool && self.as_enumeration(ty).is_none()
    }

    #[inline]
    fn check_pointer_cast(&mut self, loc: Loc, value: Operand, wanted: Type, given: Type) {
        if self.pedantic()
            && self.is_function(wanted) != self.is_function(given)
            && !value.has(Traits::NULL_POINTER)
            && !self.is_nullptr(value.ty)
        {
            self.extension(loc, "conversions between function pointers and object pointers");
        }
        if self.enabled(Warning::CastQual) && !self.lost_qualifiers(wanted, given).is_empty() {
            let words = print::qualifier_words(self.lost_qualifiers(wanted, given));
            warning!(
                self,
                CastQual,
                at(loc).since(loc),
                "cast discards the '{}' qualifier from the pointer's target",
                &words
            );
        }
    }
}
