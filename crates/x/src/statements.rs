//! Statements, and the bodies of functions and closures.

use brisk::target::OptLevel;
use brisk::tree::{BinaryOp, Comparison, Expr, Heap, Loop};

use crate::compiler::{Callable, Compiler, Meaning, Value};
use crate::syntax::{Block, Expression, ExpressionKind, Function, Name, Statement, StatementKind, Variable};
use crate::types::{Signature, Type};

impl<'a> Function<'a> {
    pub fn parameter_names(&self) -> Vec<Name<'a>> {
        self.header.parameters.iter().map(|parameter| parameter.name).collect()
    }
}

impl<'a> Compiler<'a> {
    pub fn signature_of(&mut self, at: &str, Function { header, .. }: &Function<'a>) -> Signature {
        self.check_distinct(header.parameters.iter().map(|parameter| parameter.name));
        self.resolve_signature(at, header.parameters.iter().map(|parameter| &parameter.ty), header.result.as_ref())
    }

    /// The statements of a function or a closure that has been begun.
    pub fn body(&mut self, function: &Function<'a>, signature: &Signature, parameters: &[Expr]) {
        let outer = std::mem::replace(&mut self.callable, Callable::new(signature.result));
        self.scoped(|this| {
            for ((name, &place), &ty) in
                function.parameter_names().into_iter().zip(parameters).zip(&*signature.parameters)
            {
                this.declare_variable(name, Value::new(place, ty), false);
            }
            this.statements(&function.body);
        });
        self.locate(function.body.end);
        if signature.result != Type::NOTHING && self.module.is_reachable() {
            let message = |result| format!("the function can end without returning {result}");
            self.wrong_type(function.body.end, signature.result, message);
        }
        self.callable = outer;
    }

    pub fn closure(&mut self, at: &'a str, name: &str, function: &Function<'a>, signature: &Signature) -> Value {
        let (module, ty) = (self.module, self.types.function(signature));
        self.locate(at);
        let stored = self.types.stored_signature(signature);
        let parameters = module.begin_closure(name, stored, &function.parameter_names(), Some(Heap::Traced));
        self.body(function, signature, &parameters);
        let closure = module.end_closure();
        self.locate(at);
        Value::new(closure, ty)
    }

    fn declare_variable(&mut self, name: Name<'a>, place: Value, is_mutable: bool) {
        let (stored, pool_depth) = (self.types.native(place.ty), self.pool_depth);
        self.declare(name, Meaning::Variable { place: place.expr, stored, is_mutable, pool_depth });
    }

    fn declare_local(&mut self, name: Name<'a>, value: Value, is_mutable: bool) -> Expr {
        let place = self.module.local(name, value.expr);
        self.declare_variable(name, Value::new(place, value.ty), is_mutable);
        place
    }

    /// Adds a block's statements to the scope of the tree that is open.
    fn statements(&mut self, block: &Block<'a>) {
        self.scoped(|this| block.statements.iter().for_each(|statement| this.statement(statement)));
    }

    fn statement(&mut self, Statement { at, kind }: &Statement<'a>) {
        let module = self.module;
        self.locate(at);
        match kind {
            StatementKind::Variable(name, variable) => self.variable(name, variable),
            StatementKind::Function(name, function) => {
                // The name is declared first, so that the function can call itself.
                let signature = self.signature_of(name, function);
                let ty = self.types.function(&signature);
                let place = self.declare_local(name, Value::new(module.zero(self.types.stored(ty)), ty), false);
                module.assign(place, self.closure(at, name, function, &signature).expr);
            }
            StatementKind::Assign(place, operator, value) => self.assign(place, operator, value),
            StatementKind::Evaluate(expression) => {
                let value = self.expression(expression, None);
                if !matches!(expression.kind, ExpressionKind::Call(..)) && value.ty != Type::ERROR {
                    module.warning(self.file.find(expression.at), "this value is not used");
                }
                module.evaluate(value.expr);
            }
            StatementKind::If(arms, otherwise) => {
                for (condition, then) in arms {
                    self.locate(condition.at);
                    module.begin_if(self.expect(condition, Type::BOOL).expr);
                    self.statements(then);
                    module.begin_else();
                }
                otherwise.iter().for_each(|block| self.statements(block));
                arms.iter().for_each(|_| module.end());
            }
            StatementKind::While(condition, body) => {
                let labels = module.begin_while(self.expect(condition, Type::BOOL).expr);
                self.loop_body(labels, body);
                module.end();
            }
            StatementKind::For { name, from, end: Some(end), body } => self.for_range(name, from, end, body),
            StatementKind::For { name, from, end: None, body } => self.for_each(name, from, body),
            StatementKind::Break | StatementKind::Continue => match self.callable.loops.last() {
                Some(labels) => module.goto(if let StatementKind::Break = kind { labels.exit } else { labels.next }),
                None => _ = self.error(at, format_args!("'{at}' is not inside a loop")),
            },
            StatementKind::Return(value) => self.return_statement(at, value.as_ref()),
            StatementKind::Block(block) => self.block(block),
            StatementKind::Pool(block) => {
                module.begin_scope();
                module.defer(module.pool_release(module.local("", module.pool_mark())));
                let outer = std::mem::replace(&mut self.callable.heap, Heap::Pool);
                self.pool_depth += 1;
                self.block(block);
                (self.callable.heap, self.pool_depth) = (outer, self.pool_depth - 1);
                module.end();
            }
        }
    }

    fn block(&mut self, block: &Block<'a>) {
        self.module.begin_scope();
        self.statements(block);
        self.module.end();
    }

    fn variable(&mut self, name: Name<'a>, variable: &Variable<'a>) {
        let value = match variable.ty.as_ref().map(|ty| self.resolve(ty)) {
            Some(ty) => self.expect(&variable.value, ty),
            None => self.infer(&variable.value),
        };
        self.locate(name);
        _ = self.declare_local(name, value, variable.is_mutable);
    }

    fn loop_body(&mut self, labels: Loop, body: &Block<'a>) {
        self.callable.loops.push(labels);
        self.statements(body);
        self.callable.loops.pop();
    }

    fn for_range(&mut self, name: Name<'a>, start: &Expression<'a>, end: &Expression<'a>, body: &Block<'a>) {
        let module = self.module;
        module.begin_scope();
        let (counter, end) = (module.local("", self.expect(start, Type::INT).expr), self.expect(end, Type::INT));
        let (end, item, code) = (self.keep(end), Value::new(counter, Type::INT), &self.search.options.code);
        let wants_speed = code.optimizes() && code.level != OptLevel::Size;
        let Some(proof) = wants_speed.then(|| self.prove_bounds(name, counter, end, body)).flatten() else {
            self.count(counter, end, (name, item), body);
            return module.end();
        };
        module.begin_if(module.not(proof.condition));
        self.count(counter, end, (name, item), body);
        module.begin_else();
        // The body's errors have just been reported.
        if !module.has_errors() {
            for (at, sequence) in proof.accesses {
                self.unchecked.insert(at.as_ptr(), Value { expr: self.keep(sequence), ..sequence });
            }
            self.count(counter, end, (name, item), body);
            self.unchecked.clear();
        }
        module.end();
        module.end();
    }

    fn for_each(&mut self, name: Name<'a>, over: &Expression<'a>, body: &Block<'a>) {
        let module = self.module;
        module.begin_scope();
        let mut sequence = self.infer(over);
        if !self.types.is_sequence(sequence.ty) {
            let message = |ty| format!("'for' takes an array, a string or a range 'a..b', not {ty}");
            sequence = self.wrong_type(over.at, sequence.ty, message);
        }
        let (kept, counter) = (self.keep(sequence), module.local("", self.int(0).expr));
        let item = self.load_element(module.index(module.field(kept, "data"), counter), sequence.ty);
        self.count(counter, module.field(kept, "length"), (name, item), body);
        module.end();
    }

    /// Runs a body while a counter goes up to `end`. Each round has a variable of its own, for closures to capture.
    fn count(&mut self, counter: Expr, end: Expr, (name, item): (Name<'a>, Value), body: &Block<'a>) {
        let module = self.module;
        self.locate(name);
        let labels = module.begin_while(module.compare(Comparison::Less, counter, end));
        self.scoped(|this| {
            _ = this.declare_local(name, item, false);
            this.loop_body(labels, body);
        });
        self.locate(name);
        module.begin_step();
        module.update(BinaryOp::Add, counter, self.int(1).expr);
        module.end();
    }

    fn return_statement(&mut self, at: &str, value: Option<&Expression<'a>>) {
        match (value, self.callable.result) {
            (None, Type::NOTHING) => self.module.return_void(),
            (None, result) => _ = self.wrong_type(at, result, |result| format!("the function must return {result}")),
            (Some(value), Type::NOTHING) => {
                _ = self.error(value.at, "the function has no result: declare one with '->'")
            }
            (Some(value), result) => {
                if self.callable.heap == Heap::Pool && self.types.is_reference(result) {
                    self.error(at, format_args!("{} cannot be returned from a 'pool' block", self.types.spell(result)));
                }
                self.module.return_value(self.expect(value, result).expr);
            }
        }
    }

    /// As in Rust, the value is evaluated before the place is found.
    fn assign(&mut self, target: &Expression<'a>, operator: &'a str, value: &Expression<'a>) {
        let module = self.module;
        let Some(mut place) = self.assignable(target) else {
            self.expression(value, Some(Type::ERROR));
            return;
        };
        let value = self.expect(value, place.stored.ty);
        if operator == "=" {
            return module.assign(place.expr(module), self.store(value, &place.stored));
        }
        module.begin_scope();
        let right = Value { expr: self.keep(value), is_fixed: true, ..value };
        if !module.is_repeatable(place.base) {
            place.base = module.local("", place.base);
        }
        let left = self.load(place.expr(module), &place.stored);
        let result = self.binary(&operator[..operator.len() - 1], left, right);
        module.assign(place.expr(module), self.store(result, &place.stored));
        module.end();
    }
}
