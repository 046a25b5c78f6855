//! A function while it is being built: its open scopes, and what is known of each expression.
//!
//! Later tiers trust the tree, so this is where the rules that span several calls are kept. A local is used only
//! while its scope is open. An expression with effects has exactly one parent; any other is copied for each further one.

use brisk_base::{IdVec, Loc, define_id, with_stack};
use brisk_symbols::{SymbolFlags, SymbolId, SymbolKind};
use brisk_tree::{Body, ExprId, ExprKind, LabelId, Local, LocalId, StmtId, StmtKind, Type as Inner, TypeKind};

use super::statements::{Construct, Target};
use super::{Checked, Placeholder, State, Symbol, require};

/// Sharing doubles the size at each step, so a few careless calls could ask for all memory.
const LARGEST_COPY: u32 = 10_000;

/// A computation. Building one runs nothing: it is evaluated where a statement uses it, from left to right.
///
/// One with effects, such as a call, must be used exactly once. Any other may be used again, and is evaluated anew
/// each time. To compute a value once and use it twice, keep it in a [local](super::Module::local).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "an expression is evaluated only where a statement uses it"]
pub struct Expr {
    /// A function's mark, or for a symbol the module's.
    owner: u32,
    index: u32,
}

impl From<Symbol> for Expr {
    fn from(symbol: Symbol) -> Expr {
        Expr { owner: symbol.owner, index: symbol.id.index() as u32 }
    }
}

impl Placeholder for Expr {
    const PLACEHOLDER: Expr = Expr { owner: 0, index: 0 };
}

define_id!(pub(super) ScopeId, "scope");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// It is not a place.
    None,
    ReadOnly,
    BitField,
    Full,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The innermost scope that it depends on.
    pub scope: ScopeId,
    pub access: Access,
    pub has_effects: bool,
    /// It holds statements, which can be neither lowered twice nor moved into a closure.
    pub has_statements: bool,
    size: u32,
    is_used: bool,
}

/// An expression that has no parent yet.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub id: ExprId,
    pub ty: Inner,
    pub facts: Facts,
}

pub(super) struct Scope {
    pub is_open: bool,
    /// The outermost scope of the function or closure that it is in.
    pub callable: ScopeId,
    /// That function's or closure's result.
    pub result: Inner,
    /// How many locals and deferred actions it has so far.
    pub declarations: u32,
}

/// An open scope, and the construct that it is part of.
pub(super) struct Frame {
    pub scope: ScopeId,
    pub construct: Construct,
    pub loc: Loc,
    pub caller: &'static std::panic::Location<'static>,
    pub statements: Vec<StmtId>,
    /// Whether control can reach the construct.
    pub is_entered: bool,
}

pub(super) struct Draft {
    pub owner: u32,
    pub body: Body,
    facts: IdVec<ExprId, Facts>,
    /// Where each expression with effects was built.
    effects: Vec<(ExprId, Loc, &'static std::panic::Location<'static>)>,
    pub scopes: IdVec<ScopeId, Scope>,
    pub frames: Vec<Frame>,
    pub targets: IdVec<LabelId, Target>,
    pub is_reachable: bool,
    /// The location to go back to when it ends.
    pub outer_loc: Loc,
}

impl Draft {
    pub fn new(owner: u32, symbol: SymbolId, ty: Inner, outer_loc: Loc) -> Self {
        let (mut body, facts, effects, scopes, frames, targets): (Body, _, _, _, _, _) = Default::default();
        (body.symbol, body.ty) = (symbol, ty);
        Self { owner, body, facts, effects, scopes, frames, targets, is_reachable: true, outer_loc }
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a draft ends with its last frame")
    }

    pub fn scope(&mut self) -> &mut Scope {
        let scope = self.frame().scope;
        &mut self.scopes[scope]
    }

    fn copy(&mut self, id: ExprId, depth: u32) -> ExprId {
        use ExprKind::*;
        let node = self.body[id];
        let mut operands = Vec::new();
        self.body.for_each_operand(id, |operand| operands.push(operand));
        operands.iter_mut().for_each(|operand| *operand = with_stack(depth, || self.copy(*operand, depth + 1)));
        let kind = match (node.kind, &operands[..]) {
            (Intrinsic(intrinsic, _), all) => Intrinsic(intrinsic, self.body.expr_list(all)),
            (Conditional(..), [condition, arms @ ..]) => Conditional(*condition, self.body.expr_list(arms)),
            (Deref(_), &[only]) => Deref(only),
            (Member(_, field), &[only]) => Member(only, field),
            (AddressOf(_), &[only]) => AddressOf(only),
            (Convert(_), &[only]) => Convert(only),
            (Unary(op, _), &[only]) => Unary(op, only),
            (Not(_), &[only]) => Not(only),
            (Index(..), &[left, right]) => Index(left, right),
            (Binary(op, ..), &[left, right]) => Binary(op, left, right),
            (Compare(comparison, ..), &[left, right]) => Compare(comparison, left, right),
            (Offset(op, ..), &[left, right]) => Offset(op, left, right),
            (AndThen(..), &[left, right]) => AndThen(left, right),
            (OrElse(..), &[left, right]) => OrElse(left, right),
            // All others are leaves, or have effects and so are not copied.
            (leaf, _) => leaf,
        };
        self.facts.push(self.facts[id]);
        self.body.expr(node.ty, kind)
    }
}

impl State {
    pub(super) fn draft(&mut self) -> Checked<&mut Draft> {
        self.drafts.last_mut().ok_or_else(|| "no function is begun".into())
    }

    /// Makes a node over operands that [`State::take`] gave.
    pub(super) fn node(&mut self, ty: Inner, kind: ExprKind, operands: &[Value]) -> Checked<Value> {
        let id = self.draft()?.body.expr(ty, kind);
        self.register(id, operands)
    }

    pub(super) fn constant(&mut self, ty: Inner, bits: i128) -> Checked<Value> {
        let id = self.draft()?.body.constant(ty, bits);
        self.register(id, &[])
    }

    fn register(&mut self, id: ExprId, operands: &[Value]) -> Checked<Value> {
        let (scope, access) = (ScopeId::new(0), Access::None);
        let mut facts = Facts { scope, access, has_effects: false, has_statements: false, size: 1, is_used: false };
        for Value { facts: operand, .. } in operands {
            facts.scope = facts.scope.max(operand.scope);
            facts.has_effects |= operand.has_effects;
            facts.has_statements |= operand.has_statements;
            facts.size = facts.size.saturating_add(operand.size);
        }
        let draft = self.draft()?;
        draft.facts.push(facts);
        Ok(Value { id, ty: draft.body[id].ty, facts })
    }

    /// A node that runs statements, which were built in the current scope.
    pub(super) fn statements_node(&mut self, ty: Inner, kind: ExprKind) -> Checked<Value> {
        let mut value = self.node(ty, kind, &[])?;
        value.facts.scope = self.draft()?.frame().scope;
        (value.facts.has_effects, value.facts.has_statements) = (true, true);
        Ok(value)
    }

    /// Hands an expression to the caller.
    pub(super) fn give(&mut self, value: Value) -> Checked<Expr> {
        let origin = (value.id, self.loc, self.caller);
        let draft = self.draft()?;
        draft.facts[value.id] = Facts { is_used: false, ..value.facts };
        if value.facts.has_effects {
            draft.effects.push(origin);
        }
        Ok(Expr { owner: draft.owner, index: value.id.index() as u32 })
    }

    /// An expression as it is, with no use made of it.
    pub(super) fn inspect(&mut self, expr: Expr) -> Checked<Value> {
        if expr.owner == self.owner {
            let id = SymbolId::new(expr.index as usize);
            let symbol = &self.unit.symbols[id];
            let is_fixed = symbol.kind == SymbolKind::Function || symbol.has(SymbolFlags::READ_ONLY);
            let value = self.node(self.unit.symbol_type(id), ExprKind::Global(id), &[])?;
            return Ok(value.as_place(if is_fixed { Access::ReadOnly } else { Access::Full }));
        }
        let (draft, id) = (self.draft()?, ExprId::new(expr.index as usize));
        require!(expr.owner == draft.owner, "the expression belongs to another function");
        Ok(Value { id, ty: draft.body[id].ty, facts: draft.facts[id] })
    }

    /// Takes an expression from the caller, to be the operand of one node or statement. It may have any type.
    pub(super) fn take_any(&mut self, expr: Expr) -> Checked<Value> {
        let mut value = self.inspect(expr)?;
        let (draft, facts) = (self.draft()?, value.facts);
        require!(draft.scopes[facts.scope].is_open, "the expression depends on a scope that has ended");
        let callable = draft.scope().callable;
        let is_at_home = !facts.has_statements || draft.scopes[facts.scope].callable == callable;
        require!(is_at_home, "the expression holds statements, and was built outside this closure");
        if std::mem::replace(&mut draft.facts[value.id].is_used, true) {
            require!(!facts.has_effects, "an expression with effects is used twice: keep its value in a local");
            require!(facts.size <= LARGEST_COPY, "a very large expression is used twice: keep its value in a local");
            value.id = draft.copy(value.id, 0);
        }
        Ok(value)
    }

    /// Takes an expression that has a value.
    pub(super) fn take(&mut self, expr: Expr) -> Checked<Value> {
        let value = self.take_any(expr)?;
        self.sized(value.ty)?;
        Ok(value)
    }

    /// Takes an expression that must have this type. `role` is what a message calls it.
    pub(super) fn take_as(&mut self, expr: Expr, ty: Inner, role: impl std::fmt::Display) -> Checked<Value> {
        let value = self.take_any(expr)?;
        require!(value.ty == ty, "{role} has type {}, not {}", self.spell(value.ty), self.spell(ty));
        Ok(value)
    }

    pub(super) fn take_integer(&mut self, expr: Expr, role: &str) -> Checked<Value> {
        let value = self.take(expr)?;
        let is_integer = matches!(self.kind(value.ty), TypeKind::Int { bits: ..=64, .. });
        require!(is_integer, "{role} has type {}, not an integer type", self.spell(value.ty));
        Ok(value)
    }

    /// Adds a local to the current scope, without a statement that declares it.
    pub(super) fn new_local(&mut self, name: &str, ty: Inner) -> Checked<LocalId> {
        let local = Local { name: self.name(name)?, ty, loc: self.loc, align_log2: 0 };
        Ok(self.draft()?.body.locals.push(local))
    }

    /// A node for a local of the current scope.
    pub(super) fn local_node(&mut self, local: LocalId) -> Checked<Value> {
        let draft = self.draft()?;
        let (ty, scope) = (draft.body.locals[local].ty, draft.frame().scope);
        let mut value = self.node(ty, ExprKind::Local(local), &[])?.as_place(Access::Full);
        value.facts.scope = scope;
        Ok(value)
    }

    pub(super) fn emit(&mut self, kind: StmtKind) -> Checked<()> {
        let (loc, draft) = (self.loc, self.draft()?);
        require!(!draft.frame().construct.awaits_case(), "a statement comes before the first case");
        let statement = draft.body.stmt(loc, kind);
        draft.frame().statements.push(statement);
        Ok(())
    }

    /// Checks that nothing with effects was built and then forgotten.
    pub(super) fn check_effects(&mut self) -> Checked<()> {
        let draft = self.draft()?;
        let Some(&(_, loc, caller)) = draft.effects.iter().find(|(id, ..)| !draft.facts[*id].is_used) else {
            return Ok(());
        };
        (self.loc, self.caller) = (loc, caller);
        Err("an expression with effects is never used: pass it to `evaluate`".into())
    }
}

impl Value {
    pub fn as_place(mut self, access: Access) -> Value {
        self.facts.access = access;
        self
    }

    pub fn with_effects(mut self) -> Value {
        self.facts.has_effects = true;
        self
    }
}
