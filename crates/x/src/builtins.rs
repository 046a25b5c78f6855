//! The functions that every program has. A declaration of the same name hides one.

use brisk::tree::{self, BinaryOp, Builtin, Comparison, Expr};

use crate::compiler::{Compiler, Value};
use crate::runtime::Library;
use crate::syntax::{Argument, ExpressionKind};
use crate::types::Type;

pub const NAMES: [&str; 9] = ["abs", "assert", "collect", "float", "int", "len", "print", "sqrt", "string"];

impl<'a> Compiler<'a> {
    pub fn builtin(&mut self, name: &str, arguments: &[Argument<'a>]) -> Value {
        let module = self.module;
        match name {
            "print" => return self.print(arguments),
            "string" => return self.format(arguments),
            _ if !self.check_count(name, arguments.len(), usize::from(name != "collect"), false) => {
                return self.erroneous();
            }
            "collect" => return Value::new(module.convert(module.collect(), tree::Type::I64), Type::INT),
            _ => {}
        }
        let value = self.infer(&arguments[0].value);
        match (name, value.ty) {
            ("len", ty) if self.types.is_sequence(ty) => Value::new(module.field(value.expr, "length"), Type::INT),
            ("float", Type::INT | Type::FLOAT) => Value::new(module.convert(value.expr, tree::Type::F64), Type::FLOAT),
            ("int", Type::INT | Type::BOOL) => Value::new(module.convert(value.expr, tree::Type::I64), Type::INT),
            ("int", Type::FLOAT) => self.truncate(name, value),
            ("sqrt", Type::FLOAT) => Value::new(module.builtin(Builtin::Sqrt, value.expr), value.ty),
            ("abs", Type::FLOAT) => Value::new(module.builtin(Builtin::Abs, value.expr), value.ty),
            ("abs", Type::INT) => {
                module.begin_scope();
                let kept = self.keep(value);
                let is_negative = module.compare(Comparison::Less, kept, self.int(0).expr);
                Value::new(module.end_with(module.select(is_negative, module.negate(kept), kept)), value.ty)
            }
            ("assert", Type::BOOL) => {
                module.begin_scope();
                self.fail_if(module.not(value.expr), name, "the assertion is false", &[]);
                self.end_with_nothing()
            }
            _ => self.wrong_type(arguments[0].value.at, value.ty, |ty| format!("'{name}' does not take {ty}")),
        }
    }

    /// Ends a scope as an expression that gives no value.
    pub fn end_with_nothing(&self) -> Value {
        Value::new(self.module.end_with(self.module.bool(false)), Type::NOTHING)
    }

    fn truncate(&mut self, at: &str, value: Value) -> Value {
        let module = self.module;
        module.begin_scope();
        let kept = self.keep(value);
        let test = |comparison, bound| module.compare(comparison, kept, module.float(tree::Type::F64, bound));
        let fits =
            module.and(test(Comparison::GreaterEqual, i64::MIN as f64), test(Comparison::Less, -(i64::MIN as f64)));
        self.fail_if(module.not(fits), at, "the float does not fit in an int", &[]);
        Value::new(module.end_with(module.convert(kept, tree::Type::I64)), Type::INT)
    }

    /// Evaluates the arguments in the current scope, and gives what `printf` needs to show them and then `end`.
    fn formatted(&mut self, arguments: &[Argument<'a>], end: &str) -> Vec<Expr> {
        let (module, mut format, mut operands) = (self.module, String::new(), Vec::new());
        for Argument { value: argument, .. } in arguments {
            if let ExpressionKind::String(text) = &argument.kind {
                format += &text.replace('%', "%%");
                continue;
            }
            let value = self.infer(argument);
            let kept = self.keep(value);
            let (directive, operand) = match value.ty {
                Type::INT => ("%lld", kept),
                Type::FLOAT => {
                    // Processors disagree on the sign of a NaN.
                    let is_nan = module.compare(Comparison::NotEqual, kept, kept);
                    ("%.15g", module.select(is_nan, module.float(tree::Type::F64, f64::NAN.copysign(1.0)), kept))
                }
                Type::BOOL => ("%s", module.select(kept, module.string("true"), module.string("false"))),
                Type::STRING => ("%s", self.text_of(kept)),
                ty => ("", self.wrong_type(argument.at, ty, |ty| format!("{ty} cannot be shown as text")).expr),
            };
            format += directive;
            operands.push(operand);
        }
        operands.insert(0, module.convert(module.string(format + end), tree::Type::POINTER));
        operands
    }

    fn print(&mut self, arguments: &[Argument<'a>]) -> Value {
        self.module.begin_scope();
        let operands = self.formatted(arguments, "\n");
        self.module.evaluate(self.call_library(Library::Printf, &operands));
        self.end_with_nothing()
    }

    fn format(&mut self, arguments: &[Argument<'a>]) -> Value {
        let module = self.module;
        module.begin_scope();
        let operands = self.formatted(arguments, "");
        let write = |this: &mut Self, buffer, size| {
            this.call_library(
                Library::Snprintf,
                &[&[buffer, module.convert(size, tree::Type::U64)], &operands[..]].concat(),
            )
        };
        let measured = write(self, module.zero(tree::Type::POINTER), module.zero(tree::Type::I64));
        let length = module.local("", module.convert(measured, tree::Type::I64));
        let string = self.allocate(Type::STRING, length);
        let (buffer, size) = (self.text_of(string), module.binary(BinaryOp::Add, length, self.int(1).expr));
        module.evaluate(write(self, buffer, size));
        Value::new(module.end_with(string), Type::STRING)
    }
}
