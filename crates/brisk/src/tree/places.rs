//! Places, which are expressions that name an object, and the values that are made of parts.

use brisk_tree::{BinaryOp, ExprKind, FieldId, Intrinsic, LocalId, StmtKind, Type as Inner, TypeKind};

use super::data::Part;
use super::draft::{Access, Value};
use super::statements::Construct;
use super::{Checked, Expr, Module, State, Type, require};

/// Places. Using one reads it; [`Module::assign`] writes it.
impl Module {
    /// Declares a local with its first value, as a statement, and gives its place. It lasts until the current
    /// scope ends. The name is for debuggers: it may repeat, and a local with an empty one is not shown.
    #[track_caller]
    pub fn local(&self, name: &str, value: Expr) -> Expr {
        self.expression("local", |state| {
            let value = state.take(value)?;
            let local = state.declare_local(name, value.ty)?;
            let place = state.local_node(local)?;
            state.store(place, value)?;
            state.local_node(local)
        })
    }

    /// A field of a record, or of the record that a pointer points to.
    #[track_caller]
    pub fn field(&self, record: Expr, name: &str) -> Expr {
        self.expression("field", |state| {
            let mut record = state.take(record)?;
            if state.unit.types.pointee(record.ty).is_some() {
                record = state.deref(record)?;
            }
            state.member(record, state.field(record.ty, name)?)
        })
    }

    /// An element of an array, or one counted from a pointer. The index has any integer type, and is not checked.
    #[track_caller]
    pub fn index(&self, array: Expr, index: Expr) -> Expr {
        self.expression("index", |state| {
            let (array, index) = (state.take(array)?, state.take_integer(index, "the index")?);
            state.element(array, index)
        })
    }

    /// What a pointer points to.
    #[track_caller]
    pub fn deref(&self, pointer: Expr) -> Expr {
        self.expression("deref", |state| state.take(pointer).and_then(|pointer| state.deref(pointer)))
    }

    /// A plain pointer to a place or a function.
    #[track_caller]
    pub fn address_of(&self, place: impl Into<Expr>) -> Expr {
        let place = place.into();
        self.expression("address_of", |state| {
            let place = state.take_any(place)?;
            require!(place.facts.access != Access::None, "the expression is not a place");
            require!(place.facts.access != Access::BitField, "a bit-field has no address");
            let ty = state.unit.types.pointer_to(place.ty);
            state.node(ty, ExprKind::AddressOf(place.id), &[place])
        })
    }

    /// A pointer of the same type that is `count` elements further on in the same object.
    #[track_caller]
    pub fn offset(&self, pointer: Expr, count: Expr) -> Expr {
        self.expression("offset", |state| {
            let (pointer, count) = (state.take(pointer)?, state.take_integer(count, "the count")?);
            state.pointee(pointer.ty)?;
            state.node(pointer.ty, ExprKind::Offset(BinaryOp::Add, pointer.id, count.id), &[pointer, count])
        })
    }

    /// A record or an array with these first fields or elements. The rest are zero. It counts as having effects.
    #[track_caller]
    pub fn compose(&self, ty: Type, parts: &[Expr]) -> Expr {
        self.expression("compose", |state| state.compose(state.inner(ty)?, parts))
    }

    /// A statement that stores a value in a place of its type. The value is evaluated before the place is found.
    #[track_caller]
    pub fn assign(&self, place: impl Into<Expr>, value: Expr) {
        let place = place.into();
        self.attempt("assign", |state| {
            let place = state.take_writable(place)?;
            let mut operands = [state.take_as(value, place.ty, "the value")?, place];
            state.keep_order(&mut operands)?;
            state.store(place, operands[0])
        })
    }

    /// A statement that does `place = place op value`, finding the place once, after the value.
    #[track_caller]
    pub fn update(&self, op: BinaryOp, place: impl Into<Expr>, value: Expr) {
        let place = place.into();
        self.attempt("update", |state| {
            let place = state.take_writable(place)?;
            let value = state.take_as(value, place.ty, "the value")?;
            state.check_operator(op, place.ty)?;
            let kind = ExprKind::Update { op, gives_old: false, place: place.id, value: value.id };
            let update = state.node(place.ty, kind, &[])?;
            state.emit(StmtKind::Evaluate(update.id))
        })
    }
}

impl State {
    fn declare_local(&mut self, name: &str, ty: Inner) -> Checked<LocalId> {
        let local = self.new_local(name, ty)?;
        self.draft()?.scope().declarations += 1;
        self.emit(StmtKind::Declare(local))?;
        Ok(local)
    }

    fn take_writable(&mut self, place: Expr) -> Checked<Value> {
        let place = self.take(place)?;
        require!(place.facts.access != Access::None, "the expression is not a place");
        require!(place.facts.access != Access::ReadOnly, "the place is read-only");
        Ok(place)
    }

    fn store(&mut self, place: Value, value: Value) -> Checked<()> {
        let assignment = self.node(place.ty, ExprKind::Assign(place.id, value.id), &[])?;
        self.emit(StmtKind::Evaluate(assignment.id))
    }

    fn pointee(&self, pointer: Inner) -> Checked<Inner> {
        self.sized(self.unit.types.pointee(pointer).ok_or_else(|| format!("{} is not a pointer", self.spell(pointer)))?)
    }

    fn deref(&mut self, pointer: Value) -> Checked<Value> {
        Ok(self.node(self.pointee(pointer.ty)?, ExprKind::Deref(pointer.id), &[pointer])?.as_place(Access::Full))
    }

    fn member(&mut self, record: Value, field: FieldId) -> Checked<Value> {
        let is_bit_field = record.facts.access == Access::Full && self.unit.types.fields[field].bit_width.is_some();
        let (ty, access) = (self.field_type(field), if is_bit_field { Access::BitField } else { record.facts.access });
        Ok(self.node(ty, ExprKind::Member(record.id, field), &[record])?.as_place(access))
    }

    fn element(&mut self, array: Value, index: Value) -> Checked<Value> {
        let (ty, access) = match self.kind(array.ty) {
            TypeKind::Array(element) => (element, array.facts.access),
            TypeKind::Pointer(_) => (self.pointee(array.ty)?, Access::Full),
            _ => return Err(format!("{} has no elements", self.spell(array.ty))),
        };
        Ok(self.node(ty, ExprKind::Index(array.id, index.id), &[array, index])?.as_place(access))
    }

    /// An expression that declares a temporary, lets `fill` write it, and gives its value.
    fn temporary(&mut self, ty: Inner, fill: impl FnOnce(&mut Self, LocalId) -> Checked<()>) -> Checked<Value> {
        self.open(Construct::Scope)?;
        let local = self.declare_local("", ty)?;
        fill(self, local)?;
        let result = self.local_node(local)?;
        self.close_with(result)
    }

    pub(super) fn compose(&mut self, ty: Inner, values: &[Expr]) -> Checked<Value> {
        let parts = if values.is_empty() { Vec::new() } else { self.parts(ty, values.len())? };
        let is_union = matches!(self.kind(ty), TypeKind::Record(id) if self.unit.types.records[id].is_union);
        let is_whole = !is_union && !parts.is_empty() && self.parts(ty, parts.len() + 1).is_err();
        require!(!self.is_scalar(self.sized(ty)?), "{} has no parts", self.spell(ty));
        self.temporary(ty, |state, local| {
            if !is_whole {
                let whole = state.local_node(local)?;
                let clear = state.intrinsic(Inner::VOID, Intrinsic::Zero, &[whole])?;
                state.emit(StmtKind::Evaluate(clear.id))?;
            }
            for (number, (part, &value)) in parts.into_iter().zip(values).enumerate() {
                let whole = state.local_node(local)?;
                let place = match part {
                    Part::Field(field) => state.member(whole, field)?,
                    Part::Element(_, index) => {
                        let index = state.constant(Inner::U64, index.into())?;
                        state.element(whole, index)?
                    }
                };
                let value = state.take_as(value, place.ty, format_args!("part {}", number + 1))?;
                state.store(place, value)?;
            }
            Ok(())
        })
    }

    /// Lowering reads a record only when it is needed. So one that a later operand might change is copied first.
    pub(super) fn keep_order(&mut self, operands: &mut [Value]) -> Checked<()> {
        let last_effect = operands.iter().rposition(|operand| operand.facts.has_effects).unwrap_or(0);
        for operand in &mut operands[..last_effect] {
            if operand.facts.access != Access::None && !self.is_scalar(operand.ty) && self.sized(operand.ty).is_ok() {
                *operand = self.temporary(operand.ty, |state, local| {
                    let copy = state.local_node(local)?;
                    state.store(copy, *operand)
                })?;
            }
        }
        Ok(())
    }
}
