//! Primary expressions (C17 6.5.1): names and generic selections.

use crate::prelude::*;

impl Parser {
    #[inline(never)]
    pub(super) extern "C-unwind" fn name_expression(&mut self) -> Operand {
        let token = self.token;
        let Some(id) = self.scopes.find(token.name()) else { return self.other_name(None) };
        let binding = &mut self.scopes[id];
        binding.flags |= BindingFlags::USED;
        let (ty, meaning) = (binding.ty, binding.meaning);
        let is_plain = (binding.flags - BindingFlags::PARAMETER - BindingFlags::HAS_LINKAGE) == BindingFlags::USED;
        let operand = match meaning {
            Meaning::Local(local) if is_plain && id.index() >= self.function.first_own_binding => {
                self.node(ty, ExprKind::Local(local), token.loc).with(Traits::LVALUE).in_form(Form::Name)
            }
            Meaning::Global(symbol)
                if is_plain && self.facts(symbol).contains(Facts::NEEDED) && !self.function.is_inline_definition =>
            {
                self.known_global(symbol, ty, token.loc)
            }
            _ => return self.other_name(Some(id)),
        };
        self.advance();
        self.postfix(operand)
    }

    #[inline(never)]
    extern "C-unwind" fn other_name(&mut self, binding: Option<BindingId>) -> Operand {
        let operand = match binding {
            Some(id) => {
                let operand = self.unusual_name(id);
                self.advance();
                operand
            }
            None => self.unbound_name(),
        };
        self.postfix(operand)
    }

    #[inline]
    pub(crate) fn global(&mut self, symbol: SymbolId, ty: Type, loc: Loc) -> Operand {
        self.refer_to(symbol, loc);
        self.known_global(symbol, ty, loc)
    }

    #[inline(always)]
    fn known_global(&mut self, symbol: SymbolId, ty: Type, loc: Loc) -> Operand {
        let operand = self.node(ty, ExprKind::Global(symbol), loc).in_form(Form::Name);
        if self.is_function(ty) { operand } else { operand.with(Traits::LVALUE) }
    }

    #[inline(never)]
    fn unusual_name(&mut self, id: BindingId) -> Operand {
        let (Binding { name, ty, meaning, flags, .. }, loc) = (self.scopes[id], self.token.loc);
        if flags.contains(BindingFlags::DEPRECATED) {
            self.check_deprecated(id, loc);
        }
        let operand = match meaning {
            _ if flags.contains(BindingFlags::UNDERSPECIFIED) => {
                return invalid!(self, loc, "{} is used in its own initializer", name);
            }
            Meaning::Typedef => {
                self.expected("an expression");
                return self.error_operand(loc);
            }
            _ if flags.contains(BindingFlags::FAULTY) => return self.error_operand(loc),
            Meaning::Enumerator(value) => return self.constant(ty, value.into(), loc).in_form(Form::Enumerator),
            Meaning::WideEnumerator(index) => {
                return self.constant(ty, self.scopes.wide_values[index as usize], loc).in_form(Form::Enumerator);
            }
            Meaning::Global(symbol) if flags.contains(BindingFlags::GLOBAL_REGISTER) => {
                return self.global_register(symbol, ty, loc);
            }
            Meaning::Global(symbol) if flags.contains(BindingFlags::NESTED) => {
                self.nested_function_name(symbol, ty, loc)
            }
            Meaning::Global(symbol) => self.global(symbol, ty, loc),
            Meaning::Local(local) if id.index() < self.function.first_own_binding => self.captured(id, local, loc),
            Meaning::Local(local) => self.node(ty, ExprKind::Local(local), loc),
            Meaning::Parameter => {
                let local =
                    self.body.locals.push(Local { name: Some(name), ty, loc: self.scopes[id].loc, align_log2: 0 });
                self.scopes[id].meaning = Meaning::Local(local);
                self.node(ty, ExprKind::Local(local), loc)
            }
            Meaning::Undeclared | Meaning::Tag => return self.error_operand(loc),
        };
        let mut traits = if self.is_function(ty) { Traits::empty() } else { Traits::LVALUE };
        traits.set(Traits::REGISTER, flags.contains(BindingFlags::REGISTER));
        traits.set(Traits::CONSTEXPR, flags.contains(BindingFlags::CONSTEXPR));
        operand.with(traits).in_form(if flags.contains(BindingFlags::ARRAY_PARAMETER) {
            Form::ArrayParameter
        } else {
            Form::Name
        })
    }

    /// A name with no declaration in scope is a builtin, a function that is declared by its use, or a fault.
    #[inline(never)]
    fn unbound_name(&mut self) -> Operand {
        let token = self.take();
        let name = token.name();
        if let Some(result) = self.builtin(token) {
            return result;
        }
        if self.at(Kind::LeftParen) {
            return self.implicit_function(token);
        }
        let hint = self.suggest_name(name, |meaning| meaning != Meaning::Typedef);
        self.muted = false;
        error!(self, token.loc, "{} undeclared{}", name, &hint);
        self.scopes.bind(Binding::new(name, token.loc, ERROR, Meaning::Undeclared));
        self.error_operand(token.loc)
    }

    pub(super) fn other_primary(&mut self) -> Operand {
        let token = self.token;
        let operand = match token.kind {
            Kind::String => return self.string_expression(),
            Kind::Generic => return self.generic_selection(),
            Kind::Number => self.number(token),
            Kind::Character => self.character(token),
            Kind::True | Kind::False => self.constant(Type::BOOL, (token.kind == Kind::True).into(), token.loc),
            Kind::Nullptr => self.constant(NULLPTR, 0, token.loc),
            Kind::Func | Kind::PrettyFunction => {
                self.advance();
                return self.function_name(token);
            }
            _ => {
                self.expected("an expression");
                return self.error_operand(token.loc);
            }
        };
        self.advance();
        operand.in_form(Form::Literal)
    }

    /// C17 6.5.1.1.
    #[inline(never)]
    fn generic_selection(&mut self) -> Operand {
        let (loc, mark) = (self.take().loc, self.expressions.lengths.len());
        self.requires(Standard::C11, loc, "'_Generic'");
        self.expect(Kind::LeftParen);
        let controlling = self.unevaluated(|parser| {
            let operand = parser.assignment_expression();
            parser.value(operand).ty
        });
        let (mut chosen, mut default) = (None, None);
        let mut seen: SmallVec<[(Type, Loc); 16]> = SmallVec::new();
        self.expect(Kind::Comma);
        loop {
            let association = self.token.loc;
            let ty = if self.eat(Kind::Default) { None } else { Some(self.type_name()) };
            self.expect(Kind::Colon);
            let matches = ty.map_or(chosen.is_none(), |ty| self.compatible(ty, controlling));
            // What is wrong only if it runs is not reported in an association that is not chosen.
            self.expressions.unevaluated += u32::from(!matches);
            let operand = self.assignment_expression();
            self.expressions.unevaluated -= u32::from(!matches);
            match ty {
                None if default.replace(operand).is_some() => {
                    error!(self, association, "duplicate 'default' case in '_Generic'")
                }
                None => {}
                Some(ty) => {
                    if !self.is_complete(ty) || self.is_variably_modified(ty) {
                        error!(
                            self,
                            association, "'_Generic' association has {}, not a complete type of fixed size", ty
                        );
                    } else if let Some(&(_, earlier)) = seen.iter().find(|&&(earlier, _)| self.compatible(earlier, ty))
                    {
                        error!(
                            self,
                            at(association).note(earlier, "the other is here"),
                            "'_Generic' specifies two compatible types"
                        );
                    } else if matches && chosen.replace(operand).is_some() {
                        error!(self, association, "'_Generic' selector matches multiple associations");
                    }
                    seen.push((ty, association));
                }
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RightParen);
        self.expressions.lengths.truncate(mark);
        match chosen.or(default) {
            Some(operand) => Operand { loc, ..operand.with(Traits::PARENTHESIZED) },
            None => invalid!(
                self,
                loc,
                "'_Generic' selector of type {} is not compatible with any association",
                controlling
            ),
        }
    }
}
