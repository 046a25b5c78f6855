//! Everything that is written as a call: of a function, a closure, a record's name or a built-in.

use brisk::tree::Expr;

use crate::builtins;
use crate::compiler::{Compiler, Meaning, Value};
use crate::syntax::{Argument, Expression, ExpressionKind};
use crate::types::{Signature, Type};

impl<'a> Compiler<'a> {
    pub fn call(&mut self, callee: &Expression<'a>, arguments: &[Argument<'a>]) -> Value {
        let (at, meaning) = (callee.at, self.meaning(callee));
        let is_unknown =
            matches!((&meaning, &callee.kind), (None, ExpressionKind::Name)) && !builtins::NAMES.contains(&at);
        if let Some(label) = arguments.iter().find_map(|argument| argument.label)
            && !is_unknown
            && !matches!(meaning, Some(Meaning::Record(_) | Meaning::Error))
        {
            return self.error(label, "only the fields of a record are given by name");
        }
        let value = match meaning {
            Some(Meaning::Record(ty)) => return self.construct(at, ty, arguments),
            Some(Meaning::Function(symbol, signature)) => return self.call_x(at, symbol.into(), &signature, arguments),
            Some(Meaning::Foreign(symbol, function)) => return self.call_c(at, symbol, &function, arguments),
            Some(other) => self.value_of(at, other),
            None if matches!(callee.kind, ExpressionKind::Name) && builtins::NAMES.contains(&at) => {
                return self.builtin(at, arguments);
            }
            None => self.infer(callee),
        };
        match self.types.signature(value.ty) {
            Some(signature) => self.call_x(at, value.expr, &signature, arguments),
            None => self.wrong_type(at, value.ty, |ty| format!("{ty} cannot be called")),
        }
    }

    /// Reports an error unless there are `wanted` arguments, or with `or_more` at least those.
    pub fn check_count(&self, at: &str, given: usize, wanted: usize, or_more: bool) -> bool {
        let is_right = given == wanted || or_more && given > wanted;
        if !is_right {
            let (least, plural) = (if or_more { "at least " } else { "" }, if wanted == 1 { "" } else { "s" });
            let message = format!("this takes {least}{wanted} argument{plural}, not {given}");
            match self.lookup(at) {
                Some((declared, _)) => self.error_with_note(at, message, declared, "it is declared here"),
                None => self.error(at, message),
            };
        }
        is_right
    }

    fn call_x(&mut self, at: &str, callee: Expr, signature: &Signature, arguments: &[Argument<'a>]) -> Value {
        self.check_count(at, arguments.len(), signature.parameters.len(), false);
        let pairs = arguments.iter().zip(&*signature.parameters);
        let values = Vec::from_iter(pairs.map(|(argument, &ty)| self.expect(&argument.value, ty).expr));
        Value::new(self.module.call(callee, &values), signature.result)
    }

    /// `Point(x: 1, y: 2)`. A C struct's fields may be left out, and are then zero.
    fn construct(&mut self, at: &str, ty: Type, arguments: &[Argument<'a>]) -> Value {
        let module = self.module;
        let Some(record) = self.types.record(ty) else { return self.erroneous() };
        if let Some(Argument { value, .. }) = arguments.iter().find(|argument| argument.label.is_none()) {
            return self.error(value.at, "a field is given with its name, as in 'name: value'");
        }
        let labels = Vec::from_iter(arguments.iter().flat_map(|argument| argument.label));
        let fields = Vec::from_iter(labels.iter().map(|label| self.find_field(record, ty, label)));
        let missing = record.fields.iter().map(|(name, _)| name.as_str()).filter(|name| !labels.contains(name));
        let missing = Vec::from_iter(missing).join("', '");
        if !missing.is_empty() && !record.is_foreign && fields.iter().all(Option::is_some) {
            self.error(at, format_args!("no value is given for '{missing}'"));
        }
        self.check_distinct(labels.iter().copied());
        module.begin_scope();
        let object = module.local("", module.allocate(self.callable.heap, record.layout));
        for ((label, stored), argument) in labels.into_iter().zip(fields).zip(arguments) {
            let Some(stored) = stored else { continue };
            self.check_storable(label, &stored);
            let value = self.expect(&argument.value, stored.ty);
            module.assign(module.field(object, label), self.store(value, &stored));
        }
        Value::new(module.end_with(object), ty)
    }
}
