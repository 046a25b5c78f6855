//! The operators that come before their operand (C17 6.5.3).

use crate::constant::fold;
use crate::prelude::*;

impl Parser {
    /// A cast expression, which includes the unary, postfix and primary ones.
    #[inline(always)]
    pub(crate) fn cast_expression(&mut self) -> Operand {
        match self.token.kind {
            Kind::Identifier => self.name_expression(),
            Kind::Integer => self.small_integer(),
            _ => self.nested_cast_expression(),
        }
    }

    #[inline(never)]
    extern "C-unwind" fn small_integer(&mut self) -> Operand {
        let token = self.token;
        let operand = self.node(INT, ExprKind::Constant(PackedInt(token.integer().into())), token.loc);
        self.advance();
        self.postfix(operand.in_form(Form::Literal))
    }

    #[inline(never)]
    extern "C-unwind" fn nested_cast_expression(&mut self) -> Operand {
        self.nested(
            |parser| if parser.at(Kind::LeftParen) { parser.parenthesized() } else { parser.other_cast_expression() },
        )
    }

    #[inline(never)]
    extern "C-unwind" fn other_cast_expression(&mut self) -> Operand {
        use Kind::*;
        let operator = self.token;
        if !matches!(operator.kind, Star | Amp | Bang | Minus | Plus | Tilde | PlusPlus | MinusMinus | Real | Imag) {
            return match operator.kind {
                Sizeof | Alignof | GnuAlignof => self.measurement(),
                Extension => self.extended(Self::cast_expression),
                AmpAmp => self.label_address(),
                _ => {
                    let operand = self.other_primary();
                    self.postfix(operand)
                }
            };
        }
        self.advance();
        let operand = self.cast_expression();
        let result = match operator.kind {
            Star => self.indirection(operator.loc, operand),
            Amp => self.address_of(operator.loc, operand),
            Bang => {
                let value = self.condition(operand);
                self.negation(value).in_form(Form::Not)
            }
            PlusPlus | MinusMinus => self.increment(operator, operand, false),
            Real | Imag => self.complex_part(operator.loc, operator.kind == Imag, operand),
            _ => self.unary_arithmetic(operator, operand),
        };
        Operand { loc: operator.loc, ..result }
    }

    pub(crate) fn negation(&mut self, value: Operand) -> Operand {
        match self.known_truth(value) {
            Some(truth) => self.constant(INT, (!truth).into(), value.loc).with(self.constness(value)),
            None => self.node(INT, ExprKind::Not(value.expr), value.loc),
        }
    }

    pub(crate) fn indirection(&mut self, loc: Loc, operand: Operand) -> Operand {
        let pointer = self.value(operand);
        let Some(ty) = self.unit.types.pointee(pointer.ty).filter(|_| !self.is_nullptr(pointer.ty)) else {
            return invalid!(self, at(loc).since(loc), "invalid operand of unary '*' (have {})", pointer.ty);
        };
        let place = self.node(ty, ExprKind::Deref(pointer.expr), loc);
        if self.is_function(ty) { place } else { place.with(Traits::LVALUE) }
    }

    pub(crate) fn address_of(&mut self, loc: Loc, place: Operand) -> Operand {
        let at = at(loc).since(loc);
        if !place.has(Traits::LVALUE) && !self.is_function(place.ty) {
            return invalid!(self, at, "lvalue required as the operand of unary '&'");
        } else if place.has(Traits::BIT_FIELD) {
            error!(self, at, "cannot take the address of a bit-field");
        } else if place.has(Traits::REGISTER) {
            error!(self, at, "address of register variable requested");
        } else if place.ty == Type::VOID && place.form == Form::Name {
            warning!(self, Extension, at, "taking the address of an expression of type 'void'");
        }
        let ty = self.unit.types.pointer_to(place.ty);
        self.node(ty, ExprKind::AddressOf(place.expr), loc)
    }

    #[inline(never)]
    fn unary_arithmetic(&mut self, operator: Token, operand: Operand) -> Operand {
        let value = self.value(operand);
        let scalar = self.lanes(value.ty).map_or(value.ty, |(lane, _)| lane);
        if !self.is_arithmetic(scalar) || operator.kind == Kind::Tilde && self.is_floating(scalar) {
            let at = at(operator.loc).since(operator.loc);
            return invalid!(self, at, "invalid operand of unary {} (have {})", operator.kind, value.ty);
        }
        let promoted = self.converted(value, self.promoted(value.ty));
        let result = match operator.kind {
            Kind::Minus => self.apply_unary(UnaryOp::Negate, promoted),
            Kind::Tilde => {
                if self.is_complex(value.ty) {
                    self.extension(operator.loc, "'~' for complex conjugation");
                }
                self.check_complement(operator.loc, value);
                self.apply_unary(UnaryOp::Complement, promoted)
            }
            _ => promoted,
        };
        let is_own_negative = operator.kind == Kind::Minus
            && self.known(result).is_some_and(|it| it < 0 && Some(it) == self.known(promoted));
        if is_own_negative && self.unit.types.is_signed(result.ty) && self.expressions.unevaluated == 0 {
            warning!(self, Overflow, operator.loc, "integer overflow in expression of type {}", result.ty);
            return result.with(Traits::OVERFLOWED);
        }
        result.with(self.constness(value))
    }

    pub(crate) fn apply_unary(&mut self, op: UnaryOp, value: Operand) -> Operand {
        if let Some(result) = self.known(value).and_then(|known| fold::unary(&self.unit.types, op, value.ty, known)) {
            return self.constant(value.ty, result, value.loc);
        }
        let result = self.node(value.ty, ExprKind::Unary(op, value.expr), value.loc);
        if self.is_complex(value.ty) && self.is_complex_constant(value.expr) {
            self.folded(result, false)
        } else {
            result
        }
    }

    /// GNU C's `__real__` and `__imag__`.
    #[inline(never)]
    pub(crate) fn complex_part(&mut self, loc: Loc, is_imaginary: bool, operand: Operand) -> Operand {
        if let TypeKind::Complex(part) = self.kind(operand.ty) {
            if operand.has(Traits::LVALUE) {
                let ty = part.with(operand.ty.qualifiers() - Qualifiers::ATOMIC);
                let expr = self.view(operand.expr, u64::from(is_imaginary) * self.unit.types.size(part), ty);
                return Operand::new(expr, ty, operand.loc).with(Traits::LVALUE);
            }
            let (setup, parts) = self.complex_parts(operand);
            return self.after(setup, parts[usize::from(is_imaginary)]);
        }
        if !self.is_real(operand.ty) {
            return invalid!(self, loc, "{} has no real or imaginary part", operand.ty);
        }
        if !is_imaginary {
            return operand;
        }
        let zero = self.constant(operand.ty.unqualified(), 0, operand.loc);
        self.after(Some(operand.expr).filter(|&expr| self.has_effects(expr)), zero)
    }

    /// The operand of `sizeof` or `_Alignof`: a type, and the expression if it is one.
    fn measured_operand(&mut self) -> (Type, Option<Operand>) {
        let operand = if self.at(Kind::LeftParen) && self.next_starts_type_name() {
            let loc = self.take().loc;
            let (ty, storage) = self.literal_type_name();
            self.expect(Kind::RightParen);
            if !self.at(Kind::LeftBrace) {
                self.refuse_storage(storage, loc);
                return (ty, None);
            }
            let literal = self.compound_literal(loc, ty, storage);
            self.postfix(literal)
        } else {
            self.cast_expression()
        };
        (operand.ty, Some(operand))
    }

    /// `sizeof` and `_Alignof` (C17 6.5.3.4).
    #[inline(never)]
    extern "C-unwind" fn measurement(&mut self) -> Operand {
        let (operator, mark) = (self.take(), self.expressions.lengths.len());
        let (ty, operand) = self.unevaluated(Self::measured_operand);
        let at = at(operator.loc).since(operator.loc);
        if operand.is_some_and(|operand| operand.has(Traits::BIT_FIELD)) {
            error!(self, at, "{} applied to a bit-field", operator.kind);
        } else if self.is_void(ty) || self.is_function(ty) {
            warning!(self, PointerArith, at, "invalid application of {} to {}", operator.kind, ty);
        } else if !self.is_complete(ty) && (operator.kind == Kind::Sizeof || operand.is_none()) {
            error!(self, at, "invalid application of {} to the incomplete type {}", operator.kind, ty);
        }
        if operator.kind != Kind::Sizeof {
            self.expressions.lengths.truncate(mark);
            return self.alignment_of(operator, ty, operand);
        }
        self.expressions.measured = operand;
        if operand.is_some_and(|operand| operand.form == Form::ArrayParameter) {
            warning!(self, SizeofArrayArgument, at, "'sizeof' on an array parameter gives the size of {}", ty);
        }
        let size = self.size_of(ty, operator.loc);
        if !self.unit.types.has_runtime_size(ty) {
            self.expressions.lengths.truncate(mark);
            return size.in_form(Form::SizeOf);
        }
        let effect = operand.map(|operand| self.effects_of(operand));
        let size = self.after(effect, size);
        self.after_lengths(mark, size)
    }

    /// What evaluates an operand of variably modified type, without reading an object of variable size.
    pub(crate) fn effects_of(&mut self, operand: Operand) -> ExprId {
        match operand.has(Traits::LVALUE) {
            true => self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(operand.expr)),
            false => operand.expr,
        }
    }

    pub(crate) fn size_of(&mut self, ty: Type, loc: Loc) -> Operand {
        match self.unit.types.has_runtime_size(ty) {
            true => self.node(SIZE, ExprKind::SizeOf(ty), loc),
            false => self.constant(SIZE, self.unit.types.size(ty).into(), loc),
        }
    }

    fn alignment_of(&mut self, operator: Token, ty: Type, operand: Option<Operand>) -> Operand {
        if operator.kind == Kind::Alignof {
            self.requires(Standard::C11, operator.loc, "'_Alignof'");
            if operand.is_some() {
                self.extension(operator.loc, "'_Alignof (expression)'");
            }
        }
        let align = match operand.map(|operand| self.body[operand.expr].kind) {
            Some(ExprKind::Local(id)) if self.function.aligned_locals.contains(&id) => {
                1 << self.body.locals[id].align_log2
            }
            Some(ExprKind::Global(id)) if self.facts(id).contains(Facts::ALIGNED) => {
                1 << self.unit.symbols[id].align_log2
            }
            Some(ExprKind::Member(_, id)) => 1 << self.unit.types.fields[id].align_log2,
            _ => self.unit.types.align(ty),
        };
        self.constant(SIZE, align.into(), operator.loc)
    }
}
