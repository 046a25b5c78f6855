//! gcc's built-in functions.
//!
//! Nothing is declared at start-up: a name with no binding is looked up here. A builtin is either the C
//! library's function under a reserved name, or a row of [`find`], which says how to read its arguments
//! and what to build from them.

mod atomic;
mod elementary;
mod floating;
mod generic;
mod integer;
mod jump;
pub mod library;
mod machine;
mod padding;
mod query;

use crate::expression::conversion::Purpose;
use crate::prelude::*;

#[derive(Default)]
pub struct State {
    /// The library functions that have been called by their reserved names.
    declared: HashMap<Name, (SymbolId, Type)>,
}

/// A call of a builtin whose arguments are all expressions.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    name: Name,
    loc: Loc,
    arguments: &'a [Operand],
}

#[derive(Clone, Copy)]
enum Builtin {
    /// It reads what is between its parentheses itself.
    Syntax(fn(&mut Parser, Token) -> Operand),
    /// It takes from the first to the second number of expressions.
    Function(usize, usize, fn(&mut Parser, Call<'_>) -> Operand),
    Bits(integer::BitOperation, Option<Type>),
    Overflow(BinaryOp, integer::Checked),
    Special(floating::Special, Type),
    Classify(floating::Class),
    Compare(floating::Order),
    Atomic(atomic::Operation),
}

fn find(name: &[u8]) -> Option<Builtin> {
    use Builtin::*;
    let Some(name) = name.strip_prefix(b"__builtin_") else { return atomic::find(name).map(Atomic) };
    const MANY: usize = usize::MAX;
    Some(match name {
        b"expect" => Function(2, 2, Parser::expect_value),
        b"expect_with_probability" => Function(3, 3, Parser::expect_value),
        b"unreachable" => Function(0, 0, |parser, call| parser.statement_builtin(Intrinsic::Unreachable, call)),
        b"trap" => Function(0, 0, |parser, call| parser.statement_builtin(Intrinsic::Trap, call)),
        b"assume_aligned" => Function(2, 3, Parser::assume_aligned),
        b"speculation_safe_value" => Function(1, 2, Parser::speculation_safe_value),
        b"assoc_barrier" => Function(1, 1, |parser, call| parser.value(call.arguments[0])),
        b"prefetch" => Function(1, 3, Parser::prefetch),
        b"alloca_with_align" => Function(2, 2, Parser::aligned_alloca),
        b"alloca_with_align_and_max" => Function(3, 3, Parser::aligned_alloca),
        b"frame_address" => Function(1, 1, |parser, call| parser.frame_builtin(Intrinsic::FrameAddress, call)),
        b"return_address" => Function(1, 1, |parser, call| parser.frame_builtin(Intrinsic::ReturnAddress, call)),
        b"extract_return_addr" | b"frob_return_addr" => {
            Function(1, 1, |parser, call| parser.argument(call, 0, Type::VOID_POINTER))
        }
        b"dwarf_cfa" => Function(0, 0, Parser::canonical_frame_address),
        b"unwind_init" => Function(0, 0, Parser::save_all_registers),
        b"eh_return_data_regno" => Function(1, 1, Parser::exception_register),
        b"__clear_cache" => Function(2, 2, Parser::clear_cache_builtin),
        b"ia32_pause" => Function(0, 0, |parser, call| parser.instruction("pause", call.loc)),
        b"ia32_mfence" => Function(0, 0, |parser, call| parser.instruction("mfence", call.loc)),
        b"ia32_lfence" => Function(0, 0, |parser, call| parser.instruction("lfence", call.loc)),
        b"ia32_sfence" => Function(0, 0, |parser, call| parser.instruction("sfence", call.loc)),
        b"ia32_rdtsc" => Function(0, 0, Parser::time_stamp),
        b"thread_pointer" => Function(0, 0, Parser::thread_pointer),
        b"setjmp" => Function(1, 1, Parser::set_jump),
        b"longjmp" => Function(2, 2, Parser::long_jump),
        b"FUNCTION" => Function(0, 0, Parser::current_function),
        b"cpu_init" => Function(0, 0, Parser::cpu_init),
        b"cpu_is" => Function(1, 1, Parser::cpu_is),
        b"cpu_supports" => Function(1, 1, Parser::cpu_supports),
        b"va_start" | b"c23_va_start" | b"sysv_va_start" => Function(1, MANY, Parser::va_start),
        b"va_end" | b"sysv_va_end" | b"ms_va_end" => Function(1, 1, Parser::only_effects),
        b"va_copy" | b"sysv_va_copy" => Function(2, 2, Parser::va_copy),
        b"ms_va_start" => Function(2, 2, Parser::microsoft_va_start),
        b"ms_va_copy" => Function(2, 2, Parser::microsoft_va_copy),
        b"va_arg" => Syntax(Parser::va_arg),
        b"va_arg_pack" => Function(0, 0, |parser, call| parser.intrinsic(INT, Intrinsic::VaArgPack, &[], call.loc)),
        b"va_arg_pack_len" => {
            Function(0, 0, |parser, call| parser.intrinsic(INT, Intrinsic::VaArgPackLength, &[], call.loc))
        }
        b"constant_p" => Syntax(Parser::is_constant),
        b"choose_expr" => Syntax(Parser::choose_expression),
        b"types_compatible_p" => Syntax(Parser::types_compatible),
        b"offsetof" => Syntax(Parser::offset_of),
        b"classify_type" => Syntax(Parser::classify_type),
        b"object_size" => Function(2, 2, |parser, call| parser.object_size(false, call)),
        b"dynamic_object_size" => Function(2, 2, |parser, call| parser.object_size(true, call)),
        b"clear_padding" => Function(1, 1, Parser::clear_padding),
        b"LINE" => Function(0, 0, Parser::current_line),
        b"FILE" => Function(0, 0, Parser::current_file),
        b"complex" => Function(2, 2, Parser::make_complex),
        b"fpclassify" => Function(6, 6, Parser::fpclassify),
        b"tgmath" => Function(3, MANY, Parser::type_generic_call),
        b"shuffle" => Function(2, 3, Parser::shuffle),
        b"shufflevector" => Function(3, MANY, Parser::shuffle_by_constants),
        b"convertvector" => Syntax(Parser::convert_vector),
        _ => return integer::find(name).or_else(|| floating::find(name)),
    })
}

pub fn exists(name: &[u8]) -> bool {
    find(name).is_some() || library::find(name.strip_prefix(b"__builtin_").unwrap_or(name)).is_some()
}

impl Parser {
    /// Reads the use of a builtin, whose name has been taken. `None` if there is none of that name.
    pub(crate) fn builtin(&mut self, token: Token) -> Option<Operand> {
        let (name, loc) = (token.name(), token.loc);
        let Some(builtin) = find(self.pp.names.bytes(name)) else { return self.reserved_library_name(name, loc) };
        if self.pp.options.is_foreign_builtin(self.pp.names.bytes(name)) {
            return Some(invalid!(self, loc, "built-in function {} exists only on x86-64", name));
        }
        if !self.at(Kind::LeftParen) {
            return Some(invalid!(self, loc, "built-in function {} must be directly called", name));
        }
        let (least, most) = match builtin {
            Builtin::Syntax(read) => {
                self.advance();
                let result = self.nested(|parser| read(parser, token));
                self.expect(Kind::RightParen);
                return Some(Operand { loc, ..result });
            }
            Builtin::Function(least, most, _) => (least, most),
            Builtin::Bits(_, None) => (1, 2),
            Builtin::Bits(..) | Builtin::Classify(_) => (1, 1),
            Builtin::Overflow(..) => (3, 3),
            Builtin::Special(special, _) => (special.arguments(), special.arguments()),
            Builtin::Compare(_) => (2, 2),
            Builtin::Atomic(operation) => operation.arguments(),
        };
        let arguments = self.argument_list();
        if !(least..=most).contains(&arguments.len()) {
            let amount = if arguments.len() < least { "few" } else { "many" };
            return Some(invalid!(self, at(loc).since(loc), "too {} arguments to function {}", amount, name));
        }
        if arguments.iter().any(|argument| argument.ty == ERROR) {
            return Some(self.error_operand(loc));
        }
        let call = Call { name, loc, arguments: &arguments };
        let result = match builtin {
            Builtin::Syntax(_) => unreachable!("it has been read"),
            Builtin::Function(_, _, build) => build(self, call),
            Builtin::Bits(operation, ty) => self.bit_builtin(operation, ty, call),
            Builtin::Overflow(op, checked) => self.overflow_builtin(op, checked, call),
            Builtin::Special(special, ty) => self.special_value(special, ty, call),
            Builtin::Classify(class) => self.classification(class, call),
            Builtin::Compare(order) => self.quiet_comparison(order, call),
            Builtin::Atomic(operation) => self.atomic_builtin(operation, call),
        };
        Some(Operand { loc, traits: result.traits - Traits::LVALUE, form: Form::Call, ..result })
    }

    /// An argument, converted as for a parameter of type `ty`.
    fn argument(&mut self, call: Call<'_>, index: usize, ty: Type) -> Operand {
        let argument = call.arguments[index];
        let expr = self.assignable(argument, ty, Purpose::Argument(index as u16 + 1, None));
        Operand::new(expr, ty, argument.loc).inheriting(argument)
    }

    /// The value of an argument that must be an integer constant in a range.
    fn constant_argument(&mut self, call: Call<'_>, index: usize, range: std::ops::RangeInclusive<i128>) -> i128 {
        let value = self.value(call.arguments[index]);
        let known = self.evaluator(true).number(value.expr).filter(|_| self.is_integer(value.ty));
        known.filter(|known| range.contains(known)).unwrap_or_else(|| {
            let template = "argument {} of {} must be an integer constant from {} to {}";
            error!(self, value.loc, template, index as i128 + 1, call.name, *range.start(), *range.end());
            *range.start()
        })
    }

    fn wrong_argument(&mut self, call: Call<'_>, index: usize, wanted: &str) -> Operand {
        let Operand { loc, ty, .. } = call.arguments[index];
        invalid!(self, loc, "argument {} of {} must be {}, but has type {}", index as i128 + 1, call.name, wanted, ty)
    }

    /// Evaluates arguments whose values mean nothing, before `result`.
    fn after_arguments(&mut self, arguments: &[Operand], result: Operand) -> Operand {
        arguments.iter().rfold(result, |result, &argument| {
            let effect = self.has_effects(argument.expr).then(|| self.discard(argument));
            self.after(effect, result)
        })
    }

    /// An intrinsic of one argument, or `fold` of it if that is a constant.
    fn folded_intrinsic(
        &mut self,
        ty: Type,
        intrinsic: Intrinsic,
        value: Operand,
        fold: impl FnOnce(i128) -> i128,
    ) -> Operand {
        match self.known(value) {
            Some(known) => self.constant(ty, fold(known), value.loc).inheriting(value),
            None => self.intrinsic(ty, intrinsic, &[value.expr], value.loc),
        }
    }

    /// `left op number`, in the type of `left`.
    fn with_number(&mut self, op: BinaryOp, left: Operand, number: i128) -> Operand {
        let right = self.constant(left.ty, number, left.loc);
        self.compute(op, left.ty, left, right)
    }

    fn compared_with(&mut self, comparison: Comparison, left: Operand, bits: i128) -> Operand {
        let right = self.constant(left.ty, bits, left.loc);
        self.compare(comparison, left.ty, left, right)
    }
}
