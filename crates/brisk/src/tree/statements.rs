//! Function bodies and control flow.
//!
//! Statements are added in order to the innermost open scope. Each `begin_` method opens one and `end` closes it, so
//! a parser can build as it reads. A label belongs to a scope, which is why no jump can enter one from outside.

use brisk_base::{HashSet, Name};
use brisk_symbols::{SymbolFlags, SymbolKind};
use brisk_tree::{Case, ExprId, ExprKind, Heap, Intrinsic, LabelId, LocalId, StmtId, StmtKind, Switch, Type as Inner};

use super::draft::{Draft, Frame, Scope, ScopeId, Value};
use super::{Checked, Expr, Flags, Module, Placeholder, State, Symbol, require};

/// Where a [`Module::goto`] can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    owner: u32,
    id: LabelId,
}

/// The labels of a loop, which its body can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// Where `continue` goes: to the step, and then the condition.
    pub next: Label,
    /// Where `break` goes.
    pub exit: Label,
}

impl Placeholder for Label {
    const PLACEHOLDER: Label = Label { owner: 0, id: LabelId::new(0) };
}

impl Placeholder for Loop {
    const PLACEHOLDER: Loop = Loop { next: Label::PLACEHOLDER, exit: Label::PLACEHOLDER };
}

/// What is known of a label.
pub(super) struct Target {
    scope: ScopeId,
    /// Its statement has come, or its loop or switch provides that.
    is_placed: bool,
    /// How many declarations its scope had at the first jump to it.
    first_jump: Option<u32>,
}

/// What an open scope is part of.
pub(super) enum Construct {
    Function,
    Closure {
        name: Option<Name>,
        ty: Inner,
        parameters: Vec<LocalId>,
        heap: Option<Heap>,
    },
    Scope,
    Then {
        condition: ExprId,
    },
    Else {
        condition: ExprId,
        then: StmtId,
        then_ends: bool,
    },
    /// With its `body` done, the scope is the step's.
    Loop {
        condition: Option<ExprId>,
        next: LabelId,
        exit: LabelId,
        body: Option<StmtId>,
    },
    Switch(Box<Choice>),
}

pub(super) struct Choice {
    value: Value,
    cases: Vec<Case>,
    seen: HashSet<i128>,
    default: Option<LabelId>,
    exit: LabelId,
    /// The labels, scopes and jumps of the cases so far.
    arms: Vec<StmtId>,
    some_arm_ends: bool,
}

impl Construct {
    pub fn awaits_case(&self) -> bool {
        matches!(self, Construct::Switch(choice) if choice.arms.is_empty())
    }
}

/// Functions and statements.
impl Module {
    /// Begins the body of a function, and gives its parameters, which are locals with these names.
    ///
    /// It may come in the middle of another function, which goes on after this one's [`Module::end`].
    #[track_caller]
    pub fn begin_function(&self, function: Symbol, parameters: &[&str]) -> Vec<Expr> {
        let mut locals = self.attempt("begin_function", |state| state.begin_function(function, parameters));
        locals.resize(parameters.len(), Expr::PLACEHOLDER);
        locals
    }

    #[track_caller]
    pub fn begin_scope(&self) {
        self.attempt("begin_scope", |state| state.open(Construct::Scope))
    }

    /// Begins what runs if the condition is true.
    #[track_caller]
    pub fn begin_if(&self, condition: Expr) {
        self.attempt("begin_if", |state| {
            let condition = state.take_condition(condition)?.id;
            state.open(Construct::Then { condition })
        })
    }

    /// Goes on to what runs if an `if`'s condition is false, or if no case of a switch has its value.
    #[track_caller]
    pub fn begin_else(&self) {
        self.attempt("begin_else", |state| {
            let Construct::Then { condition } = state.draft()?.frame().construct else { return state.begin_case(None) };
            let then_ends = state.draft()?.is_reachable;
            let (frame, then) = state.close()?;
            state.reopen(Frame { construct: Construct::Else { condition, then, then_ends }, ..frame })
        })
    }

    /// Begins the body of a loop, which runs while the condition is true. That is evaluated before each round.
    #[track_caller]
    pub fn begin_while(&self, condition: Expr) -> Loop {
        self.attempt("begin_while", |state| {
            let condition = state.take_condition(condition)?.id;
            let draft = state.draft()?;
            let condition = Some(condition).filter(|&condition| draft.body.constant_value(condition) != Some(1));
            let scope = draft.scopes.next_id();
            let (next, exit) = (draft.new_label(scope, true), draft.new_label(scope, true));
            state.open(Construct::Loop { condition, next: next.id, exit: exit.id, body: None })?;
            Ok(Loop { next, exit })
        })
    }

    /// Goes on from a loop's body to its step, which runs after each round, also after a jump to [`Loop::next`].
    #[track_caller]
    pub fn begin_step(&self) {
        self.attempt("begin_step", |state| {
            let Construct::Loop { condition, next, exit, body: None } = state.draft()?.frame().construct else {
                return Err("the current scope is not a loop's body".into());
            };
            let (frame, body) = state.close()?;
            state.reopen(Frame { construct: Construct::Loop { condition, next, exit, body: Some(body) }, ..frame })
        })
    }

    /// Begins a choice by an integer's value. Each [`Module::begin_case`] and [`Module::begin_else`] starts an arm,
    /// and one [`Module::end`] ends them all. No arm runs into the next.
    #[track_caller]
    pub fn begin_switch(&self, value: Expr) {
        self.attempt("begin_switch", |state| {
            let (value, draft) = (state.take_integer(value, "the value")?, state.draft()?);
            let exit = draft.new_label(ScopeId::new(0), true).id;
            let (cases, seen, default, arms, some_arm_ends) = Default::default();
            state.open(Construct::Switch(Box::new(Choice { value, cases, seen, default, exit, arms, some_arm_ends })))
        })
    }

    /// Begins the arm of a switch for these values.
    #[track_caller]
    pub fn begin_case(&self, values: &[i128]) {
        self.attempt("begin_case", |state| state.begin_case(Some(values)))
    }

    /// Ends the innermost function, scope, `if`, loop or switch.
    #[track_caller]
    pub fn end(&self) {
        self.attempt("end", State::end)
    }

    /// Ends a [`Module::begin_scope`] as an expression, which runs the scope's statements and then gives `value`.
    #[track_caller]
    pub fn end_with(&self, value: Expr) -> Expr {
        self.expression("end_with", |state| {
            let is_scope = matches!(state.draft()?.frame().construct, Construct::Scope);
            require!(is_scope, "only a scope from `begin_scope` can have a value");
            let value = state.take(value)?;
            state.close_with(value)
        })
    }

    /// A statement that evaluates an expression for its effects.
    #[track_caller]
    pub fn evaluate(&self, expr: Expr) {
        self.attempt("evaluate", |state| {
            let id = state.take_any(expr)?.id;
            let body = &state.draft()?.body;
            if let ExprKind::Call(callee, _) = body[id].kind
                && let ExprKind::Global(callee) = body[callee].kind
                && state.unit.symbols[callee].has(SymbolFlags::NO_RETURN)
            {
                state.draft()?.is_reachable = false;
            }
            state.emit(StmtKind::Evaluate(id))
        })
    }

    /// From here on, every way out of the current scope evaluates this, the latest first.
    #[track_caller]
    pub fn defer(&self, action: Expr) {
        self.attempt("defer", |state| {
            let action = state.take_any(action)?;
            require!(!action.facts.has_statements, "the action holds statements: compute its operands into locals");
            state.draft()?.scope().declarations += 1;
            state.emit(StmtKind::Defer(action.id))
        })
    }

    /// Leaves the current function or closure with a result.
    #[track_caller]
    pub fn return_value(&self, value: Expr) {
        self.attempt("return_value", |state| {
            let result = state.draft()?.scope().result;
            require!(result != Inner::VOID, "the function has no result");
            let value = state.take_as(value, result, "the result")?;
            state.leave(StmtKind::Return(Some(value.id)))
        })
    }

    #[track_caller]
    pub fn return_void(&self) {
        self.attempt("return_void", |state| {
            let result = state.draft()?.scope().result;
            require!(result == Inner::VOID, "the function must return {}", state.spell(result));
            state.leave(StmtKind::Return(None))
        })
    }

    /// A statement that ends the program with a signal.
    #[track_caller]
    pub fn trap(&self) {
        self.attempt("trap", |state| {
            let trap = state.intrinsic(Inner::VOID, Intrinsic::Trap, &[])?;
            state.leave(StmtKind::Evaluate(trap.id))
        })
    }

    /// A label that is to be [placed](Module::place) in the current scope.
    #[track_caller]
    pub fn label(&self) -> Label {
        self.attempt("label", |state| {
            let draft = state.draft()?;
            let scope = draft.frame().scope;
            Ok(draft.new_label(scope, false))
        })
    }

    #[track_caller]
    pub fn place(&self, label: Label) {
        self.attempt("place", |state| {
            let draft = state.draft()?;
            let (scope, declarations, target) = (draft.frame().scope, draft.scope().declarations, draft.target(label)?);
            require!(!std::mem::replace(&mut target.is_placed, true), "the label has its place already");
            require!(target.scope == scope, "the label was made in another scope");
            let skips_nothing = target.first_jump.is_none_or(|before| before == declarations);
            require!(skips_nothing, "a jump to the label skips a local or a `defer`: give those a scope of their own");
            draft.is_reachable = true;
            state.emit(StmtKind::Label(label.id))
        })
    }

    /// Jumps to a label of this scope or of one around it.
    #[track_caller]
    pub fn goto(&self, label: Label) {
        self.attempt("goto", |state| {
            let draft = state.draft()?;
            let (callable, home) = (draft.scope().callable, draft.target(label)?.scope);
            let home = &draft.scopes[home];
            require!(home.is_open, "the label's scope has ended");
            require!(home.callable == callable, "a jump cannot leave a closure");
            draft.targets[label.id].first_jump.get_or_insert(home.declarations);
            state.leave(StmtKind::Goto(label.id))
        })
    }

    /// Whether control may get to the next statement. It must not at the end of a function that has a result.
    #[track_caller]
    pub fn is_reachable(&self) -> bool {
        self.attempt("is_reachable", |state| Ok(state.draft()?.is_reachable))
    }
}

impl Draft {
    fn new_label(&mut self, scope: ScopeId, is_placed: bool) -> Label {
        self.targets.push(Target { scope, is_placed, first_jump: None });
        Label { owner: self.owner, id: self.body.labels.push(Default::default()) }
    }

    fn target(&mut self, label: Label) -> Checked<&mut Target> {
        require!(label.owner == self.owner, "the label belongs to another function");
        Ok(&mut self.targets[label.id])
    }
}

impl State {
    pub(super) fn open(&mut self, construct: Construct) -> Checked<()> {
        let (loc, caller, is_entered) = (self.loc, self.caller, self.draft()?.is_reachable);
        self.reopen(Frame { scope: ScopeId::new(0), construct, loc, caller, statements: Vec::new(), is_entered })
    }

    /// Opens a new scope for a construct.
    fn reopen(&mut self, frame: Frame) -> Checked<()> {
        let draft = self.draft()?;
        let outer = draft.frames.last().map(|outer| &draft.scopes[outer.scope]);
        let (callable, result) = outer.map_or((frame.scope, Inner::VOID), |outer| (outer.callable, outer.result));
        let scope = draft.scopes.push(Scope { is_open: true, callable, result, declarations: 0 });
        draft.is_reachable = frame.is_entered;
        draft.frames.push(Frame { scope, ..frame });
        Ok(())
    }

    /// Closes the current scope, and gives its block.
    pub(super) fn close(&mut self) -> Checked<(Frame, StmtId)> {
        let draft = self.draft()?;
        draft.scope().is_open = false;
        let mut frame = draft.frames.pop().expect("a draft ends with its last frame");
        let list = draft.body.stmt_list(&std::mem::take(&mut frame.statements));
        let block = draft.body.stmt(frame.loc, StmtKind::Block(list));
        Ok((frame, block))
    }

    pub(super) fn close_with(&mut self, value: Value) -> Checked<Value> {
        self.emit(StmtKind::Evaluate(value.id))?;
        let (frame, block) = self.close()?;
        self.draft()?.is_reachable = frame.is_entered;
        self.statements_node(value.ty, ExprKind::Statements(block))
    }

    fn leave(&mut self, kind: StmtKind) -> Checked<()> {
        self.draft()?.is_reachable = false;
        self.emit(kind)
    }

    fn begin_function(&mut self, function: Symbol, names: &[&str]) -> Checked<Vec<Expr>> {
        let id = self.symbol(function)?;
        let (symbol, ty) = (&self.unit.symbols[id], self.unit.symbol_type(id));
        require!(symbol.kind == SymbolKind::Function, "'{}' is not a function", self.symbol_name(id));
        require!(!symbol.has(SymbolFlags::DEFINED), "'{}' is defined twice", self.symbol_name(id));
        require!(!self.declarations[&id].flags.contains(Flags::EXTERN), "'{}' is EXTERN", self.symbol_name(id));
        require!(!self.function_type(ty)?.variadic, "a variadic function can be called, but not defined");
        let symbol = &mut self.unit.symbols[id];
        (symbol.flags, symbol.loc) = (symbol.flags | SymbolFlags::DEFINED, self.loc);
        // The mark is odd, as the module's is, and differs from that.
        let owner = self.owner.wrapping_add(2 * (id.index() as u32 + 1));
        self.drafts.push(Draft::new(owner, id, ty, self.loc));
        self.open(Construct::Function)?;
        let (locals, parameters) = self.receive(ty, names)?;
        self.draft()?.body.parameters = locals;
        Ok(parameters)
    }

    /// Makes the current scope the outermost of a function or closure with this signature, and declares its parameters.
    pub(super) fn receive(&mut self, signature: Inner, names: &[&str]) -> Checked<(Vec<LocalId>, Vec<Expr>)> {
        let function = self.function_type(signature)?;
        let types = self.callable(function)?;
        require!(names.len() == types.len(), "{} names are given for {}", names.len(), self.spell(signature));
        let draft = self.draft()?;
        (draft.scope().callable, draft.scope().result) = (draft.frame().scope, function.result);
        draft.is_reachable = true;
        let declare = |(name, ty): (&&str, Inner)| {
            let local = self.new_local(name, ty)?;
            let place = self.local_node(local)?;
            Ok((local, self.give(place)?))
        };
        names.iter().zip(types).map(declare).collect()
    }

    pub(super) fn check_result(&mut self) -> Checked<()> {
        let draft = self.draft()?;
        require!(
            !draft.is_reachable || draft.scope().result == Inner::VOID,
            "control can reach the end with no result"
        );
        Ok(())
    }

    /// Without values, the arm is the default.
    fn begin_case(&mut self, values: Option<&[i128]>) -> Checked<()> {
        let (loc, is_reachable) = (self.loc, self.draft()?.is_reachable);
        let (mut frame, block) = self.close()?;
        let Construct::Switch(choice) = &mut frame.construct else {
            let expected = if values.is_some() { "a switch" } else { "a switch or the first part of an `if`" };
            return Err(format!("the current scope is not {expected}"));
        };
        let draft = self.draft()?;
        choice.end_arm(draft, block, is_reachable);
        let label = draft.new_label(frame.scope, true).id;
        choice.arms.push(draft.body.stmt(loc, StmtKind::Label(label)));
        require!(values.is_some() || choice.default.replace(label).is_none(), "the switch has two defaults");
        for &value in values.unwrap_or_default() {
            require!(choice.seen.insert(self.int_bits(choice.value.ty, value)?), "two cases have the value {value}");
            choice.cases.push(Case { low: value, high: value, label });
        }
        self.reopen(frame)
    }

    fn end(&mut self) -> Checked<()> {
        if let Construct::Function = self.draft()?.frame().construct {
            return self.end_function();
        }
        let ends = self.draft()?.is_reachable;
        let (Frame { construct, loc, is_entered, .. }, block) = self.close()?;
        let (kind, goes_on) = match construct {
            Construct::Function | Construct::Closure { .. } => return Err("a closure needs `end_closure`".into()),
            Construct::Scope => (self.draft()?.body.stmts[block].kind, ends),
            Construct::Then { condition } => {
                (StmtKind::If { condition, then: Some(block), otherwise: None }, ends || is_entered)
            }
            Construct::Else { condition, then, then_ends } => {
                (StmtKind::If { condition, then: Some(then), otherwise: Some(block) }, ends || then_ends)
            }
            Construct::Loop { condition, next, exit, body } => {
                let step = body.map(|_| self.node(Inner::VOID, ExprKind::Statements(block), &[])).transpose()?;
                let (step, body) = (step.map(|step| step.id), body.or(Some(block)));
                let goes_on = is_entered && (condition.is_some() || self.draft()?.targets[exit].first_jump.is_some());
                (StmtKind::Loop { test_first: true, condition, body, step, next, exit }, goes_on)
            }
            Construct::Switch(mut choice) => {
                let draft = self.draft()?;
                choice.end_arm(draft, block, ends);
                let Choice { value, cases, default, exit, arms, some_arm_ends, .. } = *choice;
                let arms = draft.body.stmt_list(&arms);
                let body = Some(draft.body.stmt(loc, StmtKind::Block(arms)));
                let switch = Switch { value: value.id, body, cases, default: default.unwrap_or(exit), exit };
                (StmtKind::Switch(draft.body.switches.push(switch)), some_arm_ends || is_entered && default.is_none())
            }
        };
        self.draft()?.is_reachable = goes_on;
        let end = std::mem::replace(&mut self.loc, loc);
        self.emit(kind)?;
        self.loc = end;
        Ok(())
    }

    fn end_function(&mut self) -> Checked<()> {
        self.check_result()?;
        self.check_effects()?;
        let is_lost = |target: &Target| target.first_jump.is_some() && !target.is_placed;
        require!(!self.draft()?.targets.iter().any(is_lost), "a label is jumped to, but never placed");
        let (_, root) = self.close()?;
        let Draft { mut body, outer_loc, .. } = self.drafts.pop().expect("a function was begun");
        (body.root, body.end) = (Some(root), self.loc);
        self.bodies.push(body);
        self.loc = outer_loc;
        Ok(())
    }
}

impl Choice {
    fn end_arm(&mut self, draft: &mut Draft, block: StmtId, is_reachable: bool) {
        if !self.arms.is_empty() {
            self.arms.extend([block, draft.body.stmt(brisk_base::Loc::NONE, StmtKind::Goto(self.exit))]);
            self.some_arm_ends |= is_reachable;
        }
    }
}
