//! Strings and arrays. Both are a pointer to elements and a length that never changes, passed around by value.

use brisk::tree::{self, BinaryOp, Comparison, Expr};

use crate::compiler::{Compiler, Value};
use crate::runtime::Library;
use crate::syntax::{Expression, ExpressionKind};
use crate::types::Type;

impl<'a> Compiler<'a> {
    fn stored_element(&self, sequence: Type) -> tree::Type {
        self.types.element(sequence).map_or(tree::Type::U8, |element| self.types.stored(element))
    }

    fn unsigned(&self, int: Expr) -> Expr {
        self.module.convert(int, tree::Type::U64)
    }

    /// A string's bytes, as C takes them.
    pub fn text_of(&self, string: Expr) -> Expr {
        self.module.convert(self.module.field(string, "data"), tree::Type::POINTER)
    }

    pub fn string_literal(&self, text: &str) -> Value {
        let module = self.module;
        let data = module.convert(module.string(text), module.managed_pointer_to(tree::Type::U8));
        let string = module.compose(self.types.stored(Type::STRING), &[data, self.int(text.len() as i64).expr]);
        Value::new(string, Type::STRING)
    }

    /// Declares a local that holds a new string or array of zeros. `length` is evaluated twice.
    pub fn allocate(&self, ty: Type, length: Expr) -> Expr {
        let module = self.module;
        let room = module.binary(BinaryOp::Add, length, self.int((ty == Type::STRING).into()).expr);
        let data = module.allocate_array(self.callable.heap, self.stored_element(ty), self.unsigned(room));
        module.local("", module.compose(self.types.stored(ty), &[data, length]))
    }

    /// Copies `count` elements from a pointer into a sequence.
    pub fn copy_elements(&mut self, ty: Type, (sequence, start): (Expr, Expr), from: Expr, count: Expr) {
        let module = self.module;
        let to = module.offset(module.field(sequence, "data"), start);
        let size = module.int(tree::Type::U64, module.size_of(self.stored_element(ty)));
        let bytes = module.binary(BinaryOp::Multiply, self.unsigned(count), size);
        let [to, from] = [to, from].map(|pointer| module.convert(pointer, tree::Type::POINTER));
        module.evaluate(self.call_library(Library::Memcpy, &[to, from, bytes]));
    }

    pub fn concatenate(&mut self, left: Value, right: Value) -> Expr {
        let (module, ty) = (self.module, left.ty);
        module.begin_scope();
        let parts = [left, right].map(|part| self.keep(part));
        let lengths = parts.map(|part| module.field(part, "length"));
        let whole = self.allocate(ty, module.binary(BinaryOp::Add, lengths[0], lengths[1]));
        self.copy_elements(ty, (whole, self.int(0).expr), module.field(parts[0], "data"), lengths[0]);
        self.copy_elements(ty, (whole, lengths[0]), module.field(parts[1], "data"), lengths[1]);
        module.end_with(whole)
    }

    fn sequence(&mut self, at: &str, expression: &Expression<'a>) -> Value {
        let value = self.infer(expression);
        if self.types.is_sequence(value.ty) {
            value
        } else {
            self.wrong_type(at, value.ty, |ty| format!("{ty} has no elements"))
        }
    }

    /// The address of an element, and the type of its sequence.
    pub fn element(&mut self, at: &str, [sequence, index]: &[Expression<'a>; 2]) -> Option<(Expr, Type)> {
        if let Some(&Value { expr, ty, .. }) = self.unchecked.get(&at.as_ptr()) {
            let index = self.expect(index, Type::INT).expr;
            return Some((self.module.offset(self.module.field(expr, "data"), index), ty));
        }
        let (module, sequence, index) = (self.module, self.sequence(at, sequence), self.expect(index, Type::INT));
        module.begin_scope();
        let (kept, index) = (self.keep(sequence), self.keep(index));
        let length = module.field(kept, "length");
        let is_outside = module.compare(Comparison::GreaterEqual, self.unsigned(index), self.unsigned(length));
        self.fail_if(is_outside, at, "index %lld is out of range for length %lld", &[index, length]);
        let address = module.end_with(module.offset(module.field(kept, "data"), index));
        (sequence.ty != Type::ERROR).then_some((address, sequence.ty))
    }

    /// A string's elements are its bytes, as ints.
    pub fn load_element(&self, element: Expr, sequence: Type) -> Value {
        match self.types.element(sequence) {
            Some(ty) => Value::new(element, ty),
            None if sequence == Type::STRING => Value::new(self.module.convert(element, tree::Type::I64), Type::INT),
            None => self.erroneous(),
        }
    }

    pub fn slice(&mut self, at: &str, [sequence, start, end]: &[Expression<'a>; 3]) -> Value {
        let (module, sequence) = (self.module, self.sequence(at, sequence));
        let operands = [sequence, self.expect(start, Type::INT), self.expect(end, Type::INT)];
        module.begin_scope();
        let [kept, start, end] = operands.map(|operand| self.keep(operand));
        let length = module.field(kept, "length");
        let exceeds = |first, second| module.compare(Comparison::Greater, self.unsigned(first), self.unsigned(second));
        let is_outside = module.or(exceeds(start, end), exceeds(end, length));
        self.fail_if(is_outside, at, "%lld..%lld is out of range for length %lld", &[start, end, length]);
        let count = module.binary(BinaryOp::Subtract, end, start);
        let copy = self.allocate(sequence.ty, count);
        self.copy_elements(
            sequence.ty,
            (copy, self.int(0).expr),
            module.offset(module.field(kept, "data"), start),
            count,
        );
        Value::new(module.end_with(copy), sequence.ty)
    }

    fn first_element(&mut self, expression: &Expression<'a>, hint: Option<Type>) -> Value {
        match hint.and_then(|array| self.types.element(array).or((array == Type::ERROR).then_some(array))) {
            Some(element) => self.expect(expression, element),
            None => self.infer(expression),
        }
    }

    pub fn list(&mut self, at: &str, items: &[Expression<'a>], hint: Option<Type>) -> Value {
        let module = self.module;
        let mut values = Vec::from_iter(items.first().map(|first| self.first_element(first, hint)));
        let Some(element) = values.first().map(|first| first.ty).or_else(|| self.types.element(hint?)) else {
            let advice = "the type of this empty array is not known: declare it, as in 'let a: [int] = []'";
            return if hint == Some(Type::ERROR) { self.erroneous() } else { self.error(at, advice) };
        };
        values.extend(items.iter().skip(1).map(|item| self.expect(item, element)));
        let ty = self.types.array_of(element);
        module.begin_scope();
        let array = self.allocate(ty, self.int(values.len() as i64).expr);
        for (index, value) in (0..).zip(values) {
            module.assign(module.index(module.field(array, "data"), self.int(index).expr), value.expr);
        }
        Value::new(module.end_with(array), ty)
    }

    /// The element is evaluated for each index, so the rows of `[[0; 3]; 3]` are three arrays.
    pub fn repeat(&mut self, [element, count]: &[Expression<'a>; 2], hint: Option<Type>) -> Value {
        let (module, value, length) = (self.module, self.first_element(element, hint), self.expect(count, Type::INT));
        let ty = self.types.array_of(value.ty);
        module.begin_scope();
        let (length, zero) = (self.keep(length), self.int(0).expr);
        self.fail_if(
            module.compare(Comparison::Less, length, zero),
            count.at,
            "the length %lld is negative",
            &[length],
        );
        let array = self.allocate(ty, length);
        let is_zero = match element.kind {
            ExpressionKind::Float(value) => value.to_bits() == 0,
            ref other => matches!(other, ExpressionKind::Int(0) | ExpressionKind::Bool(false) | ExpressionKind::Nil),
        };
        if !is_zero {
            let index = module.local("", zero);
            module.begin_while(module.compare(Comparison::Less, index, length));
            module.assign(module.index(module.field(array, "data"), index), value.expr);
            module.update(BinaryOp::Add, index, self.int(1).expr);
            module.end();
        }
        Value::new(module.end_with(array), ty)
    }
}
