//! Function calls (C17 6.5.2.2).

use super::conversion::Purpose;
use crate::prelude::*;

impl Parser {
    /// Reads the arguments of a call onto the stack of them, and gives the place of the first.
    #[inline(always)]
    fn push_arguments(&mut self) -> usize {
        let start = self.expressions.arguments.len();
        self.expect(Kind::LeftParen);
        if !self.at(Kind::RightParen) {
            loop {
                let argument = self.assignment_expression();
                self.expressions.arguments.push(argument);
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
        }
        self.expect(Kind::RightParen);
        start
    }

    /// Reads the arguments of a builtin.
    pub(crate) fn argument_list(&mut self) -> SmallVec<[Operand; 6]> {
        let start = self.nested(Self::push_arguments);
        self.expressions.arguments.drain(start..).collect()
    }

    #[inline(never)]
    pub(super) extern "C-unwind" fn call(&mut self, callee: Operand) -> Operand {
        let start = self.push_arguments();
        // The stack is lent out, so that checks can look at it while they report.
        let mut arguments = std::mem::take(&mut self.expressions.arguments);
        let result = self.build_call(callee, &arguments[start..]);
        arguments.truncate(start);
        self.expressions.arguments = arguments;
        result
    }

    pub(crate) fn build_call(&mut self, mut callee: Operand, arguments: &[Operand]) -> Operand {
        let mut symbol = None;
        let function = match (self.kind(callee.ty), self.body[callee.expr].kind) {
            (TypeKind::Function(function), kind) => {
                if let ExprKind::Global(id) = kind {
                    symbol = Some(id);
                }
                Some(function)
            }
            _ => {
                callee = self.value(callee);
                self.unit.types.pointee(callee.ty).and_then(|pointee| self.as_function(pointee))
            }
        };
        let Some(function) = function else {
            let at = at(callee.loc).since(callee.loc);
            return invalid!(self, at, "called object, of type {}, is not a function or a pointer to one", callee.ty);
        };
        let count = usize::from(function.parameter_count);
        if arguments.len() < count || arguments.len() > count && function.prototyped && !function.variadic {
            return self.wrong_argument_count(callee.loc, symbol, count, arguments.len());
        }
        if self.is_record(function.result) && !self.is_complete(function.result) {
            return invalid!(
                self,
                callee.loc,
                "call of a function whose result has the incomplete type {}",
                function.result
            );
        }
        if let Some(symbol) = symbol
            .filter(|&symbol| self.facts(symbol).intersects(Facts::CHECKED_CALLS | Facts::EXPANDED | Facts::NESTED))
        {
            self.check_call(symbol, callee.loc, arguments);
            if self.facts(symbol).contains(Facts::NESTED) {
                let call = self.plain_call(callee, Some(symbol), function, arguments);
                return self.chained_call(symbol, call);
            } else if let Some(result) = self.expand_library_call(symbol, callee, arguments) {
                return result;
            }
        }
        self.plain_call(callee, symbol, function, arguments)
    }

    #[inline]
    pub(crate) fn plain_call(
        &mut self,
        callee: Operand,
        symbol: Option<SymbolId>,
        function: FunctionType,
        arguments: &[Operand],
    ) -> Operand {
        self.expressions.converted.clear();
        for (index, &argument) in arguments.iter().enumerate() {
            let expr = match self.unit.types.parameters(function).get(index) {
                Some(&ty) => self.assignable(argument, ty, Purpose::Argument(index as u16 + 1, symbol)),
                None => self.promoted_argument(argument),
            };
            self.expressions.converted.push(expr);
        }
        let list = self.body.expr_list(&self.expressions.converted);
        self.node(function.result, ExprKind::Call(callee.expr, list), callee.loc).in_form(Form::Call)
    }

    fn promoted_argument(&mut self, argument: Operand) -> ExprId {
        let value = self.value(argument);
        if self.is_void(value.ty) {
            error!(self, value.loc, "invalid use of a void expression");
        }
        let ty = self.argument_promoted(value.ty);
        self.check_conversion(value, ty);
        self.convert(value, ty)
    }

    #[cold]
    fn wrong_argument_count(&mut self, loc: Loc, symbol: Option<SymbolId>, wanted: usize, given: usize) -> Operand {
        let (amount, at) = (if given < wanted { "few" } else { "many" }, at(loc).since(loc));
        match symbol {
            Some(symbol) => {
                let (at, name) = (at.declared(self.unit.symbols[symbol].loc), self.source_name(symbol));
                invalid!(self, at, "too {} arguments to function {}; expected {}, have {}", amount, name, wanted, given)
            }
            None => invalid!(self, at, "too {} arguments to function; expected {}, have {}", amount, wanted, given),
        }
    }
}
