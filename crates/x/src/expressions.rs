//! Expressions: literals, names and fields, and matching a value to the type that is wanted.

use brisk::tree::{self, Comparison, Expr, Module};

use crate::compiler::{Compiler, Meaning, Value};
use crate::foreign::Stored;
use crate::syntax::{Expression, ExpressionKind};
use crate::types::Type;

/// Somewhere a value is kept.
pub struct Place<'a> {
    /// The variable itself, or else a pointer that has been checked.
    pub base: Expr,
    pub part: Part<'a>,
    pub stored: Stored,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Variable,
    Element,
    Field(&'a str),
}

impl Place<'_> {
    pub fn expr(&self, module: &Module) -> Expr {
        match self.part {
            Part::Variable => self.base,
            Part::Element => module.deref(self.base),
            Part::Field(name) => module.field(self.base, name),
        }
    }
}

impl<'a> Compiler<'a> {
    /// `hint` is the type that the context would like, from which an empty array learns its own.
    pub fn expression(&mut self, expression: &Expression<'a>, hint: Option<Type>) -> Value {
        let (module, at) = (self.module, expression.at);
        let fixed = |expr, ty| Value { is_fixed: true, ..Value::new(expr, ty) };
        match &expression.kind {
            &ExpressionKind::Int(value) => self.int(value),
            &ExpressionKind::Float(value) => fixed(module.float(tree::Type::F64, value), Type::FLOAT),
            &ExpressionKind::Bool(value) => fixed(module.bool(value), Type::BOOL),
            ExpressionKind::Nil => fixed(module.zero(tree::Type::POINTER), Type::NIL),
            ExpressionKind::String(text) => self.string_literal(text),
            ExpressionKind::Name | ExpressionKind::Field(_) if let Some(meaning) = self.meaning(expression) => {
                self.value_of(at, meaning)
            }
            ExpressionKind::Name => self.undeclared(at),
            ExpressionKind::Field(record) => match self.field(record, at) {
                Some(place) => self.load(place.expr(module), &place.stored),
                None => self.erroneous(),
            },
            ExpressionKind::Unary(operand) => self.unary(at, operand),
            ExpressionKind::Chain(first, rest) => {
                let first = self.expression(first, hint);
                rest.iter().fold(first, |left, (operator, right)| {
                    let right = self.expression(right, Some(left.ty));
                    self.binary(operator, left, right)
                })
            }
            ExpressionKind::Call(callee, arguments) => self.call(callee, arguments),
            ExpressionKind::Index(operands) => match self.element(at, operands) {
                Some((address, sequence)) => self.load_element(module.deref(address), sequence),
                None => self.erroneous(),
            },
            ExpressionKind::Slice(operands) => self.slice(at, operands),
            ExpressionKind::List(items) => self.list(at, items, hint),
            ExpressionKind::Repeat(operands) => self.repeat(operands, hint),
            ExpressionKind::Closure(function) => {
                let signature = self.signature_of(at, function);
                self.closure(at, "", function, &signature)
            }
        }
    }

    pub fn int(&self, value: i64) -> Value {
        Value { expr: self.module.int(tree::Type::I64, value), ty: Type::INT, is_fixed: true, literal: Some(value) }
    }

    /// An expression that must have this type.
    pub fn expect(&mut self, expression: &Expression<'a>, ty: Type) -> Value {
        let value = self.expression(expression, Some(ty));
        self.coerce(expression.at, value, ty)
    }

    /// An expression that must say by itself what type it has.
    pub fn infer(&mut self, expression: &Expression<'a>) -> Value {
        let value = self.expression(expression, None);
        match value.ty {
            Type::NOTHING => self.error(expression.at, "this call gives no value"),
            Type::NIL => self.error(expression.at, "the type of this 'nil' is not known"),
            _ => value,
        }
    }

    pub fn coerce(&self, at: &str, value: Value, ty: Type) -> Value {
        if value.ty == Type::NIL && self.types.may_be_nil(ty) {
            return Value { expr: self.module.zero(self.types.stored(ty)), ty, ..value };
        }
        if value.ty != ty {
            self.mismatch(at, value.ty, ty);
        }
        Value { ty, ..value }
    }

    pub fn mismatch(&self, at: &str, found: Type, wanted: Type) {
        let is_numeric = |ty| ty == Type::INT || ty == Type::FLOAT;
        let name = self.types.spell(wanted);
        let advice =
            if is_numeric(found) && is_numeric(wanted) { format!("; convert it with {name}()") } else { "".into() };
        if wanted != Type::ERROR {
            self.wrong_type(at, found, |found| format!("expected {name}, found {found}{advice}"));
        }
    }

    /// An expression for the value as it is now, which may be used many times until the current scope ends.
    pub fn keep(&self, value: Value) -> Expr {
        if value.is_fixed { value.expr } else { self.module.local("", value.expr) }
    }

    /// What an expression stands for, if it is a declared name or the member of a module.
    pub fn meaning(&mut self, expression: &Expression<'a>) -> Option<Meaning> {
        match &expression.kind {
            ExpressionKind::Name => self.lookup(expression.at).map(|(_, meaning)| meaning.clone()),
            ExpressionKind::Field(owner) if let ExpressionKind::Name = owner.kind => match self.meaning(owner)? {
                Meaning::Module(library) => Some(self.member(&library, expression.at)),
                Meaning::Error => Some(Meaning::Error),
                _ => None,
            },
            _ => None,
        }
    }

    fn undeclared(&self, name: &str) -> Value {
        if crate::builtins::NAMES.contains(&name) {
            return self.error(name, format_args!("'{name}' is built in, and can only be called"));
        }
        self.unknown(
            name,
            format_args!("'{name}' is not declared"),
            self.names_in_scope().chain(crate::builtins::NAMES),
        )
    }

    pub fn value_of(&mut self, name: &str, meaning: Meaning) -> Value {
        match meaning {
            Meaning::Variable { place, stored, is_mutable, pool_depth } => {
                if pool_depth < self.pool_depth && self.types.can_keep_reference(stored.ty) {
                    self.escapes_pool(name, "used");
                }
                Value { is_fixed: !is_mutable && stored.is_native(), ..self.load(place, &stored) }
            }
            Meaning::Constant(value) => self.int(value),
            Meaning::Function(symbol, signature) => {
                let ty = self.types.function(&signature);
                Value::new(self.module.convert(symbol.into(), self.types.stored(ty)), ty)
            }
            Meaning::Foreign(..) => self.error(name, format_args!("'{name}' is a C function, and can only be called")),
            Meaning::Record(_) => self.error(name, format_args!("'{name}' is a record: make one with '{name}(...)'")),
            Meaning::Module(_) => self.error(name, format_args!("'{name}' is a module, not a value")),
            Meaning::Error => self.erroneous(),
        }
    }

    fn escapes_pool(&self, name: &str, how: &str) {
        let message = format!("'{name}' cannot be {how} in this 'pool' block, as it could keep what the block frees");
        let declared = self.lookup(name).map_or(name, |(declared, _)| declared);
        self.error_with_note(name, message, declared, "it is declared outside the block");
    }

    fn field(&mut self, holder: &Expression<'a>, name: &'a str) -> Option<Place<'a>> {
        let (module, value) = (self.module, self.infer(holder));
        let Some(record) = self.types.record(value.ty) else {
            let advice = if self.types.is_sequence(value.ty) { "; its length is len(...)" } else { "" };
            self.wrong_type(name, value.ty, |ty| format!("{ty} has no fields{advice}"));
            return None;
        };
        let stored = self.find_field(record, value.ty, name)?;
        module.begin_scope();
        let pointer = self.keep(value);
        let is_nil = module.compare(Comparison::Equal, pointer, module.zero(self.types.stored(value.ty)));
        self.fail_if(is_nil, name, &format!("nil has no field '{name}'"), &[]);
        Some(Place { base: module.end_with(pointer), part: Part::Field(name), stored })
    }

    pub fn find_field(&self, record: &crate::types::Record, ty: Type, name: &str) -> Option<Stored> {
        match record.fields.iter().find(|(own, _)| own == name) {
            Some((_, Some(stored))) => return Some(stored.clone()),
            Some((_, None)) => self.error(name, format_args!("field '{name}' has a C type that X lacks")),
            None => {
                let known = record.fields.iter().map(|(name, _)| name.as_str());
                self.unknown(name, format_args!("{} has no field '{name}'", self.types.spell(ty)), known)
            }
        };
        None
    }

    /// The left side of an assignment. With none, an error has been reported.
    pub fn assignable(&mut self, target: &Expression<'a>) -> Option<Place<'a>> {
        let at = target.at;
        let place = match (self.meaning(target), &target.kind) {
            (Some(Meaning::Variable { place, stored, is_mutable: true, pool_depth }), _) => {
                if pool_depth < self.pool_depth && stored.is_native() && self.types.is_reference(stored.ty) {
                    self.escapes_pool(at, "assigned");
                }
                Place { base: place, part: Part::Variable, stored }
            }
            (Some(Meaning::Variable { .. }), ExpressionKind::Name) => {
                let (message, declared) = (format!("'{at}' cannot be assigned"), self.lookup(at)?.0);
                self.error_with_note(at, message, declared, "only a variable that is declared with 'var' can change");
                return None;
            }
            (Some(Meaning::Error), _) => return None,
            (None, ExpressionKind::Name) => {
                self.undeclared(at);
                return None;
            }
            (None, ExpressionKind::Field(record)) => self.field(record, at)?,
            (None, ExpressionKind::Index(operands)) => {
                let (base, sequence) = self.element(at, operands)?;
                let Some(element) = self.types.element(sequence) else {
                    self.error(at, "a string cannot be changed");
                    return None;
                };
                Place { base, part: Part::Element, stored: self.types.native(element) }
            }
            _ => {
                self.error(at, "this cannot be assigned");
                return None;
            }
        };
        self.check_storable(at, &place.stored);
        Some(place)
    }
}
