//! Builtins that ask the compiler something, and evaluate none of their arguments.

use super::Call;
use crate::constant::Value;
use crate::prelude::*;

impl Parser {
    pub(super) fn is_constant(&mut self, name: Token) -> Operand {
        let value = self.unevaluated(|parser| {
            let operand = parser.assignment_expression();
            if parser.is_void(operand.ty) { operand } else { parser.value(operand) }
        });
        let optimizing = self.pp.options.code.optimizes();
        let is_known = match self.evaluator(optimizing).value(value.expr) {
            Some(Value::Address(address)) => {
                address.addend == 0
                    && self.evaluator(false).string(value.expr).is_some()
                    && self.unit.symbols[address.symbol].name.is_none()
            }
            other => other.is_some(),
        };
        if is_known
            || !optimizing
            || self.expressions.is_static
            || self.scopes.at_file_scope()
            || !self.is_real(value.ty)
            || self.has_effects(value.expr)
        {
            return self.constant(INT, is_known.into(), name.loc);
        }
        self.intrinsic(INT, Intrinsic::IsConstant, &[value.expr], name.loc)
    }

    pub(super) fn choose_expression(&mut self, _: Token) -> Operand {
        let condition = self.statically(true, Parser::assignment_expression);
        let holds = self
            .require_integer_constant(condition, "the first argument of '__builtin_choose_expr'")
            .is_some_and(|(value, _)| value != 0);
        let [first, second] = [holds, !holds].map(|is_chosen| {
            self.expect(Kind::Comma);
            self.expressions.unevaluated += u32::from(!is_chosen);
            let operand = self.assignment_expression();
            self.expressions.unevaluated -= u32::from(!is_chosen);
            operand
        });
        if holds { first } else { second }.with(Traits::PARENTHESIZED)
    }

    pub(super) fn types_compatible(&mut self, name: Token) -> Operand {
        let mark = self.expressions.lengths.len();
        let first = self.type_name();
        self.expect(Kind::Comma);
        let [first, second] = [first, self.type_name()].map(|ty| unqualify(&mut self.unit.types, ty));
        self.expressions.lengths.truncate(mark);
        self.constant(INT, self.compatible(first, second).into(), name.loc)
    }

    pub(super) fn current_function(&mut self, call: Call<'_>) -> Operand {
        let array = self.function_name(Token::new(Kind::Identifier, call.name.index() as u32, call.loc));
        self.value(array)
    }

    /// The designator is read as if it followed a null pointer.
    pub(super) fn offset_of(&mut self, name: Token) -> Operand {
        let (ty, loc) = (self.type_name(), name.loc);
        self.expect(Kind::Comma);
        if !self.is_record(ty) || !self.is_complete(ty) {
            error!(self, loc, "'offsetof' needs a complete structure or union, not {}", ty);
        }
        let pointer = self.unit.types.pointer_to(ty);
        let null = self.body.constant(pointer, 0);
        let mut place = self.node(ty, ExprKind::Deref(null), loc).with(Traits::LVALUE);
        let mut is_member = true;
        loop {
            if is_member {
                let Some(member) = self.expect_identifier().filter(|_| self.is_record(place.ty)) else {
                    return invalid!(self, loc, "request for a member in something that is not a structure or union");
                };
                place = self.member(place, member);
            } else {
                let index = self.expression();
                self.expect(Kind::RightBracket);
                place = self.subscript(loc, place, index);
            }
            if self.is_array(place.ty) && self.at(Kind::Arrow) {
                let zero = self.constant(INT, 0, loc);
                place = self.subscript(loc, place, zero);
                self.token.kind = Kind::Dot;
            }
            is_member = self.eat(Kind::Dot);
            if !is_member && !self.eat(Kind::LeftBracket) {
                break;
            }
        }
        if place.has(Traits::BIT_FIELD) {
            return invalid!(self, loc, "'offsetof' of a bit-field");
        }
        let address = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(place.expr));
        let offset = self.node(SIZE, ExprKind::Convert(address), loc);
        self.folded(offset, false)
    }

    /// The numbers are those of gcc's `enum type_class`.
    pub(super) fn classify_type(&mut self, name: Token) -> Operand {
        let ty = self.unevaluated(|parser| {
            let operand = parser.assignment_expression();
            parser.value(operand).ty
        });
        let class = match self.kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Bool | TypeKind::Int { .. } => 1,
            TypeKind::Pointer(_) | TypeKind::Array(_) | TypeKind::Function(_) => 5,
            TypeKind::Float(_) => 8,
            TypeKind::Complex(_) => 9,
            TypeKind::Record(id) => 12 + i128::from(self.unit.types.records[id].is_union),
            TypeKind::Vector { .. } => -1,
        };
        self.constant(INT, class, name.loc)
    }

    pub(super) fn object_size(&mut self, is_dynamic: bool, call: Call<'_>) -> Operand {
        let any = self.unit.types.pointer_to(Type::VOID.with(Qualifiers::CONST | Qualifiers::VOLATILE));
        let (pointer, kind) = (self.argument(call, 0, any), self.constant_argument(call, 1, 0..=3));
        let mut inner = pointer.expr;
        while let ExprKind::Convert(operand) = self.body[inner].kind {
            inner = operand;
        }
        if let ExprKind::AddressOf(place) = self.body[inner].kind
            && let Some(size) = self.bytes_left(place, kind & 1 != 0)
        {
            return self.constant(SIZE, size.into(), call.loc);
        }
        if !self.pp.options.code.optimizes() || self.expressions.is_static || self.has_effects(pointer.expr) {
            return self.constant(SIZE, if kind & 2 == 0 { u64::MAX.into() } else { 0 }, call.loc);
        }
        let kind = self.body.constant(INT, kind | i128::from(is_dynamic) << 2);
        self.intrinsic(SIZE, Intrinsic::ObjectSize, &[pointer.expr, kind], call.loc)
    }

    /// The bytes from a place in a declared object to the end of that, or of the closest member around it.
    fn bytes_left(&self, start: ExprId, in_member: bool) -> Option<u64> {
        let (mut place, mut offset, mut member_limit) = (start, 0u64, None);
        loop {
            let Expr { ty, kind } = self.body[place];
            let left = self.unit.types.size(ty).saturating_sub(offset);
            place = match kind {
                _ if self.unit.types.has_runtime_size(ty) || !self.is_complete(ty) => return None,
                ExprKind::Local(_) => return Some(member_limit.unwrap_or(left).min(left)),
                // An initializer, here or in another unit, may make such a record larger than its type.
                ExprKind::Global(_) if self.has_flexible_member(ty) => return member_limit,
                ExprKind::Global(_) => return Some(member_limit.unwrap_or(left).min(left)),
                ExprKind::Member(record, field) => {
                    member_limit = member_limit.or(in_member.then_some(left));
                    offset = offset.checked_add(self.unit.types.fields[field].offset)?;
                    record
                }
                ExprKind::Index(array, index) if self.is_array(self.body[array].ty) => {
                    // The row that an element is in counts as its member.
                    member_limit = member_limit.or((in_member && place != start).then_some(left));
                    let index = u64::try_from(self.body.constant_value(index)?).ok()?;
                    offset = offset.checked_add(index.checked_mul(self.unit.types.size(ty))?)?;
                    array
                }
                _ => return None,
            };
        }
    }

    pub(super) fn current_line(&mut self, call: Call<'_>) -> Operand {
        self.constant(INT, self.pp.diagnostics.sources.line(call.loc).1.into(), call.loc)
    }

    pub(super) fn current_file(&mut self, call: Call<'_>) -> Operand {
        let sources = &self.pp.diagnostics.sources;
        let name = sources.file_name(sources.line(call.loc).0).as_os_str().as_encoded_bytes().to_vec();
        let text = self.string_of(&name, call.loc);
        self.value(text)
    }
}
