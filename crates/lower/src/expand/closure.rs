//! Closures, which become a record of a plain function and its environment.
//!
//! The environment has a copy of each variable that is settled by the time it is captured. One that may
//! change later is shared by address, and so lives in a *box* on the heap unless only closures on the stack
//! capture it.

use brisk_base::Loc;
use brisk_symbols::{SymbolId, SymbolKind};
use brisk_tree::*;

use super::copy::Copier;
use super::outline::Region;

const CODE: usize = 0;
const ENVIRONMENT: usize = 1;

impl Copier<'_, '_> {
    /// The lambdas that name a variable, or contain one that does, and do not own it.
    fn capturing(&self, variable: Variable) -> impl Iterator<Item = &Lambda> {
        let (usage, lambdas) = (self.usage, &self.source.lambdas);
        let used = &usage.variables[&variable];
        used.lambdas.iter().flat_map(move |&innermost| {
            std::iter::successors(Some(innermost), |&lambda| usage.outer_lambdas[lambda])
                .map(|lambda| &lambdas[lambda])
                .take_while(|lambda| !usage.statements[lambda.root].covers(used.named))
        })
    }

    pub fn is_settled_when_captured(&self, variable: Variable) -> bool {
        let settled = self.usage.changing(&self.usage.variables[&variable]).map_or(0, |span| span.end);
        let first = self.capturing(variable).map(|lambda| self.usage.statements[lambda.root].start).min();
        self.may_be_copied(variable) && first.is_none_or(|first| settled < first)
    }

    /// Where a variable has to be, if closures outlive it and cannot do with copies.
    pub fn box_heap(&self, variable: Variable) -> Option<Heap> {
        let heap =
            self.capturing(variable).filter_map(|lambda| lambda.heap).min_by_key(|&heap| heap != Heap::Traced)?;
        (!self.is_settled_when_captured(variable)).then_some(heap)
    }

    pub fn declare(&mut self, source: LocalId) {
        let local = self.local(source);
        match self.box_heap(Variable::Local(source)) {
            Some(heap) => self.declare_boxed(local, heap),
            None => self.make.emit(StmtKind::Declare(local)),
        }
    }

    fn declare_boxed(&mut self, local: LocalId, heap: Heap) {
        let room = self.make.new_object(self.make.body.locals[local].ty, heap);
        let root = self.make.variable(room);
        let address = self.make.local(root);
        self.make.emit(StmtKind::DeclareAt(local, address));
    }

    /// Emits the boxes of the current function's parameters and of its locals that nothing declares.
    pub fn box_on_entry(&mut self) {
        for (local, heap) in std::mem::take(&mut self.output().boxed_on_entry) {
            self.declare_boxed(local, heap);
            if let Some(number) = self.make.body.parameters.iter().position(|&parameter| parameter == local) {
                let argument = self.make.temporary(self.make.body.locals[local].ty);
                self.make.body.parameters[number] = argument;
                let (place, value) = (self.make.local(local), self.make.local(argument));
                self.make.assign(place, value);
            }
        }
    }

    /// The type of the plain function in a closure.
    fn code_type(&self, closure: Type) -> Type {
        let types = &self.make.unit.types;
        types.nth_field(closure, CODE).and_then(|field| types.pointee(types.fields[field].ty)).unwrap_or(Type::VOID)
    }

    pub fn closure(&mut self, ty: Type, id: LambdaId) -> ExprId {
        let (lambda, start) = (&self.source.lambdas[id], self.make.mark());
        let outer = std::mem::replace(&mut self.make.loc, lambda.loc);
        let name = lambda.name.map_or(&b"lambda"[..], |name| self.make.names.bytes(name)).to_vec();
        let mut body = self.region_function(&name, self.code_type(ty));
        body.end = lambda.end;
        let span = self.usage.statements[lambda.root];
        let outlined =
            self.outline(Region::Lambda, span, body, &lambda.parameters, |this| this.items(Some(lambda.root)));
        self.make.loc = outer;
        let environment = self.send(&outlined, lambda.heap);
        self.compose(start, ty, outlined.function, environment)
    }

    /// The value of a closure, after the statements from `start` on.
    fn compose(&mut self, start: usize, ty: Type, code: SymbolId, environment: ExprId) -> ExprId {
        let make = &mut *self.make;
        let closure = make.declare(ty);
        for (number, value) in [(ENVIRONMENT, environment), (CODE, make.address_of(Variable::Global(code)))] {
            let whole = make.local(closure);
            let field = make.field(whole, number);
            make.assign(field, value);
        }
        let value = make.local(closure);
        make.value_from(start, value)
    }

    pub fn call_closure(&mut self, result: Type, callee: ExprId, arguments: &[ExprId]) -> ExprId {
        let (start, value) = (self.make.mark(), self.expression(callee));
        // The arguments may change whatever held it.
        let closure = self.make.variable(value);
        let [code, environment] = [CODE, ENVIRONMENT].map(|number| {
            let whole = self.make.local(closure);
            self.make.field(whole, number)
        });
        let arguments = [vec![environment], self.expressions(arguments)].concat();
        let call = self.make.call(result, code, &arguments);
        self.make.value_from(start, call)
    }

    /// A closure that calls a plain function. If that is not known, the environment is its address.
    pub fn closure_of_function(&mut self, ty: Type, function: ExprId) -> ExprId {
        let named = if let ExprKind::AddressOf(place) = self.source[function].kind { place } else { function };
        let known = match self.source[named].kind {
            ExprKind::Global(symbol) if self.make.unit.symbols[symbol].kind == SymbolKind::Function => Some(symbol),
            _ => None,
        };
        let key = (self.make.unit.types.canonical(ty), known);
        let adapter = self.make.state.adapters.get(&key).copied().unwrap_or_else(|| self.adapter(ty, known));
        self.make.state.adapters.insert(key, adapter);
        let start = self.make.mark();
        let environment = match known {
            Some(_) => self.make.null(),
            None if self.make.unit.types.pointee(self.source[function].ty).is_some() => self.expression(function),
            None => {
                let place = self.expression(function);
                self.make.address(place)
            }
        };
        self.compose(start, ty, adapter, environment)
    }

    fn adapter(&mut self, closure: Type, known: Option<SymbolId>) -> SymbolId {
        let (ty, make) = (self.code_type(closure), &mut *self.make);
        let signature = make.unit.types.closure_signature(closure).unwrap_or(Type::VOID);
        let code = make.unit.types.callable(ty).expect("a closure has code");
        if code.variadic {
            make.fail(make.loc, "a variadic function cannot be made a closure");
        }
        let body = make.new_function(b"closure", ty, Loc::NONE);
        let waiting = (std::mem::replace(&mut make.body, body), std::mem::take(&mut make.loc));
        let (start, types) = (make.mark(), make.unit.types.parameters(code).to_vec());
        make.body.parameters = types.into_iter().map(|ty| make.temporary(ty)).collect();
        let values: Vec<_> = make.body.parameters.clone().into_iter().map(|local| make.local(local)).collect();
        let callee = match known {
            Some(symbol) => make.global(symbol),
            None => make.object_at(signature, values[0]),
        };
        let call = make.call(code.result, callee, &values[1..]);
        match make.unit.types.kind(code.result) {
            TypeKind::Void => make.evaluate(call),
            _ => make.emit(StmtKind::Return(Some(call))),
        }
        make.body.root = Some(make.block_from(start));
        let adapter = make.body.symbol;
        self.finished.push(std::mem::replace(&mut make.body, waiting.0));
        make.loc = waiting.1;
        adapter
    }
}
