//! Closures and managed memory. `docs/lowering.md` tells what they become.

use brisk_tree::{ExprKind, Heap, Intrinsic, Lambda, StmtKind, Type as Inner};

use super::draft::Value;
use super::statements::Construct;
use super::{Checked, Expr, Module, Placeholder, State, Type, require};

/// Closures and managed memory. Their runtime is compiled into the module, so there is nothing to link.
///
/// The collector finds its roots by itself: locals, temporaries, static variables and closures that hold managed
/// pointers. Objects never move.
impl Module {
    /// A pointer that keeps its object alive. It may be null, or point into an object or at static data.
    #[track_caller]
    pub fn managed_pointer_to(&self, pointee: Type) -> Type {
        self.attempt("managed_pointer_to", |state| {
            let pointer = state.managed_pointer_to(state.inner(pointee)?);
            Ok(state.outer(pointer))
        })
    }

    /// A managed pointer to a new object that is all zeros. Allocating in the traced heap may run the collector.
    #[track_caller]
    pub fn allocate(&self, heap: Heap, ty: Type) -> Expr {
        self.expression("allocate", |state| state.allocate(heap, ty, &[]))
    }

    /// A managed pointer to the first of `count` new elements, a `U64`.
    #[track_caller]
    pub fn allocate_array(&self, heap: Heap, element: Type, count: Expr) -> Expr {
        self.expression("allocate_array", |state| {
            let count = state.take_as(count, Inner::U64, "the count")?;
            state.allocate(heap, element, &[count])
        })
    }

    /// A statement that lets the collector run, if it is due.
    #[track_caller]
    pub fn safe_point(&self) {
        self.attempt("safe_point", |state| {
            let point = state.runtime(Inner::VOID, Intrinsic::SafePoint, &[])?;
            state.emit(StmtKind::Evaluate(point.id))
        })
    }

    /// Runs the collector, and gives the bytes that are left in the traced heap as a `U64`.
    #[track_caller]
    pub fn collect(&self) -> Expr {
        self.expression("collect", |state| state.runtime(Inner::U64, Intrinsic::Collect, &[]))
    }

    /// How far the pool is filled, as a [`Type::POINTER`].
    #[track_caller]
    pub fn pool_mark(&self) -> Expr {
        self.expression("pool_mark", |state| state.runtime(Inner::VOID_POINTER, Intrinsic::PoolMark, &[]))
    }

    /// Frees at once all that the pool has allocated since the mark. Give it to `evaluate` or `defer`.
    #[track_caller]
    pub fn pool_release(&self, mark: Expr) -> Expr {
        self.expression("pool_release", |state| {
            let mark = state.take_as(mark, Inner::VOID_POINTER, "the mark")?;
            state.runtime(Inner::VOID, Intrinsic::PoolRelease, &[mark])
        })
    }

    /// The type of the closures that are called as this signature says.
    #[track_caller]
    pub fn closure_of(&self, signature: Type) -> Type {
        self.attempt("closure_of", |state| state.closure_of(state.inner(signature)?).map(|ty| state.outer(ty)))
    }

    /// Begins a function inside the current one, and gives its parameters. It shares the locals around it.
    ///
    /// What it captures is kept in `heap`. With none, that is the stack: the closure must then not be called after
    /// the current scope has ended. The name is for debuggers.
    #[track_caller]
    pub fn begin_closure(&self, name: &str, signature: Type, parameters: &[&str], heap: Option<Heap>) -> Vec<Expr> {
        let mut locals = self.attempt("begin_closure", |state| {
            let signature = state.inner(signature)?;
            require!(name.is_empty() || super::symbols::is_name(name), "{name:?} cannot name a symbol");
            let (name, ty) = (state.name(name)?, state.closure_of(signature)?);
            state.open(Construct::Scope)?;
            let (parameters, locals) = state.receive(signature, parameters)?;
            state.draft()?.frame().construct = Construct::Closure { name, ty, parameters, heap };
            Ok(locals)
        });
        locals.resize(parameters.len(), Expr::PLACEHOLDER);
        locals
    }

    /// Ends a closure, as the expression that makes it.
    #[track_caller]
    pub fn end_closure(&self) -> Expr {
        self.expression("end_closure", |state| {
            let has_result = state.check_result();
            let (frame, root) = state.close()?;
            let Construct::Closure { name, ty, parameters, heap } = frame.construct else {
                return Err("the current scope is not a closure's".into());
            };
            has_result?;
            let lambda = Lambda { name, loc: frame.loc, end: state.loc, parameters, root, heap };
            let draft = state.draft()?;
            draft.is_reachable = frame.is_entered;
            let lambda = draft.body.lambdas.push(lambda);
            state.statements_node(ty, ExprKind::Closure(lambda))
        })
    }
}

impl State {
    pub(super) fn managed_pointer_to(&mut self, pointee: Inner) -> Inner {
        self.unit.high_level = true;
        self.unit.types.managed_pointer_to(pointee)
    }

    fn runtime(&mut self, ty: Inner, intrinsic: Intrinsic, operands: &[Value]) -> Checked<Value> {
        self.unit.high_level = true;
        self.intrinsic(ty, intrinsic, operands)
    }

    fn allocate(&mut self, heap: Heap, ty: Type, count: &[Value]) -> Checked<Value> {
        let pointer = self.managed_pointer_to(self.sized(self.inner(ty)?)?);
        self.runtime(pointer, Intrinsic::New(heap), count)
    }
}
