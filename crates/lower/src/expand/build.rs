//! Shorthand for making nodes and statements in the function that is being built.
//!
//! Statements are pushed on a stack, and a block takes those from a mark on.

use brisk_base::{Loc, Name, Names};
use brisk_symbols::{Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind};
use brisk_tree::*;

use super::Expander;
use crate::Error;

pub(super) struct Builder<'a> {
    pub state: &'a mut Expander,
    pub unit: &'a mut Unit,
    pub names: &'a mut Names,
    pub body: Body,
    pub statements: Vec<StmtId>,
    /// Where the next statements are said to be.
    pub loc: Loc,
    /// Deferred code is lowered once for each way out of its block, so it must not open the life of a local.
    pub is_deferred: bool,
    pub error: Option<Error>,
}

impl<'a> Builder<'a> {
    pub fn new(state: &'a mut Expander, unit: &'a mut Unit, names: &'a mut Names) -> Self {
        Self {
            state,
            unit,
            names,
            body: Body::default(),
            statements: Vec::new(),
            loc: Loc::NONE,
            is_deferred: false,
            error: None,
        }
    }

    pub fn fail(&mut self, loc: Loc, message: &'static str) {
        self.error.get_or_insert(Error { loc, message });
    }

    pub fn type_of(&self, expr: ExprId) -> Type {
        self.body[expr].ty.unqualified()
    }

    pub fn number(&mut self, ty: Type, value: impl Into<i128>) -> ExprId {
        self.body.constant(ty, value.into())
    }

    pub fn null(&mut self) -> ExprId {
        self.number(Type::VOID_POINTER, 0)
    }

    pub fn temporary(&mut self, ty: Type) -> LocalId {
        self.body.locals.push(Local { name: None, ty, loc: self.loc, align_log2: 0 })
    }

    pub fn local(&mut self, local: LocalId) -> ExprId {
        self.body.expr(self.body.locals[local].ty, ExprKind::Local(local))
    }

    pub fn global(&mut self, symbol: SymbolId) -> ExprId {
        self.body.expr(self.unit.symbol_type(symbol), ExprKind::Global(symbol))
    }

    pub fn place(&mut self, variable: Variable) -> ExprId {
        match variable {
            Variable::Local(local) => self.local(local),
            Variable::Global(symbol) => self.global(symbol),
        }
    }

    pub fn address(&mut self, place: ExprId) -> ExprId {
        self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(place))
    }

    pub fn address_of(&mut self, variable: Variable) -> ExprId {
        let place = self.place(variable);
        self.address(place)
    }

    /// The object of type `ty` at an address.
    pub fn object_at(&mut self, ty: Type, address: ExprId) -> ExprId {
        self.body.expr(ty, ExprKind::Deref(address))
    }

    pub fn field(&mut self, record: ExprId, number: usize) -> ExprId {
        let field = self.unit.types.nth_field(self.body[record].ty, number).expect("the record was made with it");
        self.body.expr(self.unit.types.fields[field].ty, ExprKind::Member(record, field))
    }

    /// The pointer at a byte offset in a variable.
    pub fn word(&mut self, variable: Variable, offset: u64) -> ExprId {
        let place = self.place(variable);
        self.body.expr(Type::VOID_POINTER, ExprKind::View(place, offset as u32))
    }

    pub fn words(&mut self, count: u64) -> Type {
        self.unit.types.array_of(Type::VOID_POINTER, ArrayLength::Fixed(count))
    }

    pub fn size_of(&mut self, ty: Type) -> ExprId {
        match self.unit.types.has_runtime_size(ty) {
            true => self.body.expr(Type::U64, ExprKind::SizeOf(ty)),
            false => self.number(Type::U64, self.unit.types.size(ty)),
        }
    }

    pub fn convert(&mut self, ty: Type, value: ExprId) -> ExprId {
        if self.type_of(value) == ty { value } else { self.body.expr(ty, ExprKind::Convert(value)) }
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        self.body.expr(self.type_of(left), ExprKind::Binary(op, left, right))
    }

    pub fn compare(&mut self, comparison: Comparison, left: ExprId, right: ExprId) -> ExprId {
        self.body.expr(Type::I32, ExprKind::Compare(comparison, left, right))
    }

    pub fn not(&mut self, condition: ExprId) -> ExprId {
        self.body.expr(Type::I32, ExprKind::Not(condition))
    }

    pub fn select(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        let arms = self.body.expr_list(&[then, otherwise]);
        self.body.expr(self.type_of(then), ExprKind::Conditional(condition, arms))
    }

    /// The operands are shared, so they must be constants or variables.
    pub fn least(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let is_less = self.compare(Comparison::Less, left, right);
        self.select(is_less, left, right)
    }

    pub fn sequence(&mut self, first: ExprId, second: ExprId) -> ExprId {
        self.body.expr(self.type_of(second), ExprKind::Sequence(first, second))
    }

    pub fn assignment(&mut self, place: ExprId, value: ExprId) -> ExprId {
        self.body.expr(self.type_of(place), ExprKind::Assign(place, value))
    }

    /// `place += amount`.
    pub fn increase(&mut self, place: ExprId, amount: ExprId) -> ExprId {
        let kind = ExprKind::Update { op: BinaryOp::Add, gives_old: false, place, value: amount };
        self.body.expr(self.type_of(place), kind)
    }

    pub fn intrinsic(&mut self, ty: Type, intrinsic: Intrinsic, arguments: &[ExprId]) -> ExprId {
        let list = self.body.expr_list(arguments);
        self.body.expr(ty, ExprKind::Intrinsic(intrinsic, list))
    }

    pub fn call(&mut self, result: Type, callee: ExprId, arguments: &[ExprId]) -> ExprId {
        let list = self.body.expr_list(arguments);
        self.body.expr(result, ExprKind::Call(callee, list))
    }

    /// Calls an external function, which is declared with the types of its first use.
    pub fn call_named(&mut self, result: Type, name: &str, arguments: &[ExprId]) -> ExprId {
        let symbol = self.named_symbol(name, |make, name| {
            let parameters: Vec<_> = arguments.iter().map(|&argument| make.type_of(argument)).collect();
            let ty = make.unit.types.function(result, &parameters, false, true);
            make.unit.add_symbol(Symbol::new(Some(name), SymbolKind::Function, Linkage::External, Loc::NONE), ty)
        });
        let callee = self.global(symbol);
        self.call(result, callee, arguments)
    }

    pub fn named_symbol(&mut self, name: &str, declare: impl FnOnce(&mut Self, Name) -> SymbolId) -> SymbolId {
        self.state.symbol_named(name).unwrap_or_else(|| {
            let interned = self.names.intern(name.as_bytes());
            let symbol = declare(self, interned);
            self.state.named.insert(name.to_owned(), symbol);
            symbol
        })
    }

    /// A zeroed object of some pointers.
    pub fn static_words(&mut self, name: Option<Name>, linkage: Linkage, count: u64) -> SymbolId {
        let mut symbol = Symbol::new(name, SymbolKind::Object, linkage, Loc::NONE);
        (symbol.flags, symbol.size, symbol.align_log2) = (SymbolFlags::DEFINED, 8 * count, 3);
        let ty = self.words(count);
        self.unit.add_symbol(symbol, ty)
    }

    /// An empty function of this unit's own. The output adds a number to its name.
    pub fn new_function(&mut self, name: &[u8], ty: Type, loc: Loc) -> Body {
        let mut symbol = Symbol::new(Some(self.names.intern(name)), SymbolKind::Function, Linkage::Internal, loc);
        symbol.flags = SymbolFlags::DEFINED | SymbolFlags::DISCARDABLE | SymbolFlags::SCOPED_NAME;
        let mut body = Body::default();
        (body.symbol, body.ty) = (self.unit.add_symbol(symbol, ty), ty);
        body
    }

    pub fn emit(&mut self, kind: StmtKind) {
        let statement = self.body.stmt(self.loc, kind);
        self.statements.push(statement);
    }

    pub fn evaluate(&mut self, expr: ExprId) {
        self.emit(StmtKind::Evaluate(expr));
    }

    pub fn assign(&mut self, place: ExprId, value: ExprId) {
        let assignment = self.assignment(place, value);
        self.evaluate(assignment);
    }

    /// Emits a call of an external function that gives nothing.
    pub fn run(&mut self, name: &str, arguments: &[ExprId]) {
        let call = self.call_named(Type::VOID, name, arguments);
        self.evaluate(call);
    }

    pub fn declare(&mut self, ty: Type) -> LocalId {
        let local = self.temporary(ty);
        if !self.is_deferred {
            self.emit(StmtKind::Declare(local));
        }
        local
    }

    /// A new variable that starts with this value.
    pub fn variable(&mut self, value: ExprId) -> LocalId {
        let local = self.declare(self.type_of(value));
        let place = self.local(local);
        self.assign(place, value);
        local
    }

    /// Computes a value now, and gives a node for it that may be shared.
    pub fn save(&mut self, value: ExprId) -> ExprId {
        if self.body.constant_value(value).is_some() {
            return value;
        }
        let local = self.variable(value);
        self.local(local)
    }

    /// Saves `left op right`.
    pub fn compute(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        let value = self.binary(op, left, right);
        self.save(value)
    }

    pub fn mark(&self) -> usize {
        self.statements.len()
    }

    pub fn block_from(&mut self, start: usize) -> StmtId {
        let list = self.body.stmt_list(&self.statements[start..]);
        self.statements.truncate(start);
        self.body.stmt(self.loc, StmtKind::Block(list))
    }

    /// Puts the statements from `start` on in a scope of their own.
    pub fn close_scope(&mut self, start: usize) {
        let block = self.block_from(start);
        self.statements.push(block);
    }

    /// The statements from `start` on, and then a value.
    pub fn value_from(&mut self, start: usize, value: ExprId) -> ExprId {
        self.evaluate(value);
        let block = self.block_from(start);
        self.body.expr(self.type_of(value), ExprKind::Statements(block))
    }

    /// Makes the statements from `start` on run only if a condition holds.
    pub fn close_if(&mut self, start: usize, condition: ExprId) {
        let then = Some(self.block_from(start));
        self.emit(StmtKind::If { condition, then, otherwise: None });
    }

    /// Makes the statements from `start` on the body of a `for` loop.
    pub fn close_loop(&mut self, start: usize, condition: ExprId, step: Option<ExprId>) {
        let body = Some(self.block_from(start));
        let [next, exit] = [(); 2].map(|()| self.body.labels.push(Label::default()));
        self.emit(StmtKind::Loop { test_first: true, condition: Some(condition), body, step, next, exit });
    }
}
