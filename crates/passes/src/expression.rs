//! Building types and expressions. Operators and conversions are C's, and what they refuse is an error at once,
//! so that no draft can become a tree that is typed wrongly.

use brisk_base::Loc;
use brisk_ir::Slot;
use brisk_symbols::SymbolId;
use brisk_tree::{ArrayLength, BinaryOp, Body, Comparison, ExprId, ExprKind, Local, LocalId, Qualifiers};
use brisk_tree::{Type, TypeKind, UnaryOp};

use crate::context::Subject;
use crate::draft::{DraftId, Form, Shape};
use crate::{Context, Node, Result};

pub(crate) const ARITHMETIC: [(&str, BinaryOp); 10] = [
    ("+", BinaryOp::Add),
    ("-", BinaryOp::Subtract),
    ("*", BinaryOp::Multiply),
    ("/", BinaryOp::Divide),
    ("%", BinaryOp::Remainder),
    ("&", BinaryOp::And),
    ("|", BinaryOp::Or),
    ("^", BinaryOp::Xor),
    ("<<", BinaryOp::ShiftLeft),
    (">>", BinaryOp::ShiftRight),
];

pub(crate) const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterEqual),
];

const TYPES: [(&str, Type); 13] = [
    ("void", Type::VOID),
    ("bool", Type::BOOL),
    ("i8", Type::I8),
    ("u8", Type::U8),
    ("i16", Type::I16),
    ("u16", Type::U16),
    ("i32", Type::I32),
    ("u32", Type::U32),
    ("i64", Type::I64),
    ("u64", Type::U64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("ptr", Type::VOID_POINTER),
];

const LARGEST_OBJECT: u64 = 1 << 30;

fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Integer,
    Float,
    Pointer,
    Other,
}

impl Context<'_> {
    pub fn type_named(&self, name: &str) -> Result<Type> {
        named(&TYPES, name).ok_or_else(|| format!("there is no type {name:?}"))
    }

    pub(crate) fn has_size(&self, ty: Type) -> bool {
        let types = &self.unit.types;
        match types.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) => false,
            _ if types.has_runtime_size(ty) => false,
            TypeKind::Record(id) => types.records[id].complete,
            TypeKind::Array(_) => types.array_length(ty) != ArrayLength::Unknown,
            _ => true,
        }
    }

    /// The size of a type that a pass makes an object of.
    pub(crate) fn object_size(&self, ty: Type) -> Result<u64> {
        let size = self.has_size(ty).then(|| self.unit.types.size(ty)).ok_or("the type has no fixed size")?;
        if size <= LARGEST_OBJECT { Ok(size) } else { Err("the type is too large".into()) }
    }

    pub fn array_of(&mut self, element: Type, length: u64) -> Result<Type> {
        if self.object_size(element)?.max(1).saturating_mul(length) > LARGEST_OBJECT {
            return Err("the array is too large".into());
        }
        Ok(self.unit.types.array_of(element, ArrayLength::Fixed(length)))
    }

    fn check_passed(&self, ty: Type) -> Result {
        let is_array = matches!(self.unit.types.kind(ty), TypeKind::Array(_));
        if self.has_size(ty) && !is_array { Ok(()) } else { Err("a value of this type cannot be passed".into()) }
    }

    pub(crate) fn check_signature(&self, result: Type, parameters: &[Type]) -> Result {
        if parameters.len() > u16::MAX.into() {
            return Err("there are too many parameters".into());
        }
        let result = Some(&result).filter(|&&result| self.unit.types.kind(result) != TypeKind::Void);
        result.into_iter().chain(parameters).try_for_each(|&ty| self.check_passed(ty))
    }

    pub fn function_type(&mut self, result: Type, parameters: &[Type], variadic: bool) -> Result<Type> {
        self.check_signature(result, parameters)?;
        Ok(self.unit.types.function(result, parameters, variadic, true))
    }

    pub(crate) fn class(&self, ty: Type) -> Class {
        match self.unit.types.kind(ty) {
            TypeKind::Int { .. } | TypeKind::Bool => Class::Integer,
            TypeKind::Float(_) => Class::Float,
            TypeKind::Pointer(_) => Class::Pointer,
            _ => Class::Other,
        }
    }

    /// Whether one can stand for the other: they are the same but for names and what pointers point to.
    pub(crate) fn is_alike(&self, one: Type, other: Type) -> bool {
        let types = &self.unit.types;
        match (types.kind(one), types.kind(other)) {
            (TypeKind::Pointer(_), TypeKind::Pointer(_)) => true,
            (TypeKind::Function(one), TypeKind::Function(other)) => {
                let pairs =
                    types.parameters(one).iter().zip(types.parameters(other)).chain([(&one.result, &other.result)]);
                (one.parameter_count, one.variadic) == (other.parameter_count, other.variadic)
                    && pairs.into_iter().all(|(&one, &other)| self.is_alike(one, other))
            }
            (one_kind, other_kind) => one_kind == other_kind && types.size(one) == types.size(other),
        }
    }

    fn joined(
        &mut self,
        ty: Type,
        form: Form,
        parts: &[DraftId],
        join: impl Fn(&mut Body, &[ExprId]) -> ExprKind + 'static,
    ) -> Result<DraftId> {
        self.draft(ty, form, Shape::Joined(Box::new(join)), parts)
    }

    fn expression(&self, id: DraftId) -> Result<DraftId> {
        if self[id].form == Form::Statement { Err("a statement has no value".into()) } else { Ok(id) }
    }

    /// An expression as an operand: an array or a function gives its address.
    fn decayed(&mut self, id: DraftId) -> Result<DraftId> {
        let pointee = match self.unit.types.kind(self[self.expression(id)?].ty) {
            TypeKind::Array(element) => element,
            TypeKind::Function(_) => self[id].ty,
            _ => return Ok(id),
        };
        self.address(id, pointee)
    }

    fn address(&mut self, place: DraftId, pointee: Type) -> Result<DraftId> {
        if self[place].form != Form::Place {
            return Err("this has no address".into());
        }
        let pointer = self.unit.types.pointer_to(pointee);
        self.draft(pointer, Form::Value, Shape::AddressOf, &[place])
    }

    fn value(&mut self, node: Node) -> Result<DraftId> {
        self.code(node).and_then(|code| self.decayed(code))
    }

    pub(crate) fn scalar(&mut self, node: Node) -> Result<DraftId> {
        let value = self.value(node)?;
        if self.class(self[value].ty) == Class::Other {
            Err("expected a number or a pointer".into())
        } else {
            Ok(value)
        }
    }

    pub(crate) fn converted(&mut self, ty: Type, value: DraftId) -> Result<DraftId> {
        let (value, ty) = (self.decayed(value)?, ty.unqualified());
        let is_void = |ty| self.unit.types.kind(ty) == TypeKind::Void;
        match (self.class(self[value].ty), self.class(ty)) {
            _ if is_void(ty) => {}
            (Class::Other, Class::Other) if self.is_alike(self[value].ty, ty) && self.has_size(ty) => return Ok(value),
            (Class::Other, _) | (_, Class::Other) | (Class::Float, Class::Pointer) | (Class::Pointer, Class::Float) => {
                let [from, to] = [self[value].ty, ty].map(|ty| self.kind(Node::Type(ty)).unwrap_or_default());
                return Err(format!(
                    "a value of the kind '{from}' cannot be converted to this type of the kind '{to}'"
                ));
            }
            _ => {}
        }
        self.draft(ty, Form::Value, Shape::Convert, &[value])
    }

    fn promoted(&self, ty: Type) -> Type {
        if self.class(ty) == Class::Integer && self.unit.types.size(ty) < 4 { Type::I32 } else { ty.unqualified() }
    }

    /// The type that two numbers are converted to.
    fn common_type(&self, left: DraftId, right: DraftId) -> Result<Type> {
        let (types, both) = (&self.unit.types, [left, right].map(|id| self.promoted(self[id].ty)));
        let rank = |&ty: &Type| (self.class(ty) == Class::Float, types.size(ty), !types.is_signed(ty));
        let are_numbers = both.iter().all(|&ty| matches!(self.class(ty), Class::Integer | Class::Float));
        both.into_iter().max_by_key(rank).filter(|_| are_numbers).ok_or_else(|| "expected two numbers".into())
    }

    fn operation_type(&self, op: BinaryOp, left: DraftId, right: DraftId) -> Result<Type> {
        let common = self.common_type(left, right)?;
        match op {
            BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide => Ok(common),
            _ if self.class(common) == Class::Float => Err("the operator takes integers".into()),
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => Ok(self.promoted(self[left].ty)),
            _ => Ok(common),
        }
    }

    /// Whether the operation steps a pointer.
    fn is_offset(&self, op: BinaryOp, left: DraftId, right: DraftId) -> bool {
        let types = &self.unit.types;
        let has_step = |pointee| self.has_size(pointee) || types.kind(pointee) == TypeKind::Void;
        matches!(op, BinaryOp::Add | BinaryOp::Subtract)
            && types.pointee(self[left].ty).is_some_and(has_step)
            && self.class(self[right].ty) == Class::Integer
    }

    pub fn constant(&mut self, ty: Type, value: i64) -> Result<Node> {
        let wide = self.draft(Type::I64, Form::Value, Shape::Constant(value.into()), &[])?;
        self.converted(ty, wide).map(Node::Built)
    }

    pub fn real(&mut self, value: f64) -> Result<Node> {
        self.draft(Type::F64, Form::Value, Shape::Constant(value.to_bits().into()), &[]).map(Node::Built)
    }

    /// A new variable of the visited function, or of an added one. It has no value yet.
    pub fn local(&mut self, function: Node, ty: Type) -> Result<Node> {
        let Node::Symbol(id) = function else { return Err(self.expected("a function", function)) };
        let (size, align) = (self.object_size(ty)? as u32, self.unit.types.align(ty) as u32);
        let local = Local { name: None, ty, loc: Loc::NONE, align_log2: 0 };
        match &mut self.subject {
            Subject::Tree(body) if body.symbol == id => Ok(Node::Local(body.locals.push(local))),
            Subject::Ir(function) if function.symbol == id => {
                let slot = function.slots.push(Slot { size, align, name: None });
                self.work.ir.has_new_slots = true;
                let pointer = self.unit.types.pointer_to(ty);
                let address = self.owned_draft(Some(id), pointer, Form::Value, Shape::Operand(slot.into()), &[])?;
                self.unary("*", Node::Built(address))
            }
            _ => {
                let local = self.added_body(id)?.locals.push(local);
                self.added_local(id, local)
            }
        }
    }

    pub(crate) fn added_local(&mut self, function: SymbolId, local: LocalId) -> Result<Node> {
        let ty = self.added_body(function)?.locals[local].ty;
        self.owned_draft(Some(function), ty, Form::Place, Shape::Leaf(ExprKind::Local(local)), &[]).map(Node::Built)
    }

    pub fn convert(&mut self, ty: Type, operand: Node) -> Result<Node> {
        self.code(operand).and_then(|operand| self.converted(ty, operand)).map(Node::Built)
    }

    /// One of `-`, `~`, `!`, `*` and `&`.
    pub fn unary(&mut self, operator: &str, operand: Node) -> Result<Node> {
        if operator == "&" {
            let place = self.code(operand)?;
            return self.address(place, self[place].ty).map(Node::Built);
        }
        let operand = self.scalar(operand)?;
        let ty = self.promoted(self[operand].ty);
        let op = match (operator, self.class(ty), self.unit.types.pointee(ty)) {
            ("!", ..) => {
                return self.joined(Type::I32, Form::Value, &[operand], |_, of| ExprKind::Not(of[0])).map(Node::Built);
            }
            ("*", _, Some(pointee)) if self.has_size(pointee) => {
                return self.joined(pointee, Form::Place, &[operand], |_, of| ExprKind::Deref(of[0])).map(Node::Built);
            }
            ("-", Class::Integer | Class::Float, _) => UnaryOp::Negate,
            ("~", Class::Integer, _) => UnaryOp::Complement,
            _ => return Err(format!("there is no unary operator {operator:?} for this operand")),
        };
        let operand = self.converted(ty, operand)?;
        self.joined(ty, Form::Value, &[operand], move |_, of| ExprKind::Unary(op, of[0])).map(Node::Built)
    }

    /// Any of C's binary operators, and `[]`.
    pub fn binary(&mut self, left: Node, operator: &str, right: Node) -> Result<Node> {
        let updating = operator.strip_suffix('=').and_then(|operator| named(&ARITHMETIC, operator));
        let built = match operator {
            "[]" => return self.binary(left, "+", right).and_then(|address| self.unary("*", address)),
            "," => {
                let parts = [self.value(left)?, self.value(right)?];
                self.joined(self[parts[1]].ty, Form::Value, &parts, |_, of| ExprKind::Sequence(of[0], of[1]))
            }
            "&&" | "||" => {
                let join = if operator == "&&" { ExprKind::AndThen } else { ExprKind::OrElse };
                let parts = [self.scalar(left)?, self.scalar(right)?];
                self.joined(Type::I32, Form::Value, &parts, move |_, of| join(of[0], of[1]))
            }
            _ if operator == "=" || updating.is_some() => self.assignment(left, updating, right),
            _ => {
                let (left, right) = (self.scalar(left)?, self.scalar(right)?);
                match (named(&ARITHMETIC, operator), named(&COMPARISONS, operator)) {
                    (Some(op), _) => self.arithmetic(left, op, right),
                    (_, Some(comparison)) => {
                        let (_, parts) = self.balanced(left, right)?;
                        self.joined(Type::I32, Form::Value, &parts, move |_, of| {
                            ExprKind::Compare(comparison, of[0], of[1])
                        })
                    }
                    _ => Err(format!("there is no binary operator {operator:?}")),
                }
            }
        };
        built.map(Node::Built)
    }

    /// Converts two operands to one type. A pointer's wins over an integer's.
    fn balanced(&mut self, left: DraftId, right: DraftId) -> Result<(Type, [DraftId; 2])> {
        let other = [left, right]
            .map(|id| self[id].ty)
            .into_iter()
            .find(|&ty| matches!(self.class(ty), Class::Pointer | Class::Other));
        let ty = other.map_or_else(|| self.common_type(left, right), |ty| Ok(ty.unqualified()))?;
        Ok((ty, [self.converted(ty, left)?, self.converted(ty, right)?]))
    }

    fn arithmetic(&mut self, left: DraftId, op: BinaryOp, right: DraftId) -> Result<DraftId> {
        if self.is_offset(op, left, right) {
            let ty = self[left].ty.unqualified();
            return self.joined(ty, Form::Value, &[left, right], move |_, of| ExprKind::Offset(op, of[0], of[1]));
        }
        let ty = self.operation_type(op, left, right)?;
        let parts = [self.converted(ty, left)?, self.converted(ty, right)?];
        self.joined(ty, Form::Value, &parts, move |_, of| ExprKind::Binary(op, of[0], of[1]))
    }

    fn assignment(&mut self, place: Node, op: Option<BinaryOp>, value: Node) -> Result<DraftId> {
        let (place, value) = (self.code(place)?, self.value(value)?);
        let ty = self[place].ty;
        if !matches!(self[place].form, Form::Place | Form::BitField) || ty.has(Qualifiers::CONST) || !self.has_size(ty)
        {
            return Err("this cannot be assigned to".into());
        }
        let value = match op {
            Some(op) if self.is_offset(op, place, value) => value,
            Some(op) => self.converted(self.operation_type(op, place, value)?, value)?,
            None => self.converted(ty, value)?,
        };
        self.joined(ty.unqualified(), Form::Value, &[place, value], move |_, of| match op {
            Some(op) => ExprKind::Update { op, gives_old: false, place: of[0], value: of[1] },
            None => ExprKind::Assign(of[0], of[1]),
        })
    }

    pub fn choose(&mut self, condition: Node, then: Node, otherwise: Node) -> Result<Node> {
        let (condition, then, otherwise) = (self.scalar(condition)?, self.value(then)?, self.value(otherwise)?);
        let (ty, [then, otherwise]) = self.balanced(then, otherwise)?;
        let join = |body: &mut Body, of: &[ExprId]| ExprKind::Conditional(of[0], body.expr_list(&of[1..]));
        self.joined(ty, Form::Value, &[condition, then, otherwise], join).map(Node::Built)
    }

    /// A field of a record, or of the one that a pointer points to.
    pub fn member(&mut self, mut record: Node, name: &[u8]) -> Result<Node> {
        if self.class(self.type_of(record)?) == Class::Pointer {
            record = self.unary("*", record)?;
        }
        let record = self.code(record)?;
        let types = &self.unit.types;
        let TypeKind::Record(id) = types.kind(self[record].ty) else { return Err("expected a record".into()) };
        let is_it = |&id: &_| types.fields[id].name.is_some_and(|own| self.names.bytes(own) == name);
        let id =
            types.field_ids(id).find(is_it).ok_or_else(|| format!("there is no field \"{}\"", name.escape_ascii()))?;
        let field = types.fields[id];
        let form = if self[record].form == Form::Place && field.bit_width.is_some() {
            Form::BitField
        } else {
            self[record].form
        };
        let ty = field.ty.with(self[record].ty.qualifiers() - Qualifiers::ATOMIC);
        self.joined(ty, form, &[record], move |_, of| ExprKind::Member(of[0], id)).map(Node::Built)
    }

    pub fn call(&mut self, callee: Node, arguments: &[Node]) -> Result<Node> {
        let mut parts = vec![self.code(callee)?];
        let function = self.unit.types.callable(self[parts[0]].ty).ok_or("this cannot be called")?;
        let parameters = self.unit.types.parameters(function).to_vec();
        self.check_signature(function.result, &parameters)?;
        if arguments.len() < parameters.len()
            || arguments.len() > parameters.len() && function.prototyped && !function.variadic
        {
            return Err(format!("the function takes {} arguments, but is given {}", parameters.len(), arguments.len()));
        }
        for (at, &argument) in arguments.iter().enumerate() {
            let argument = self.value(argument)?;
            let is_single = self.unit.types.kind(self[argument].ty) == self.unit.types.kind(Type::F32);
            let promoted = if is_single { Type::F64 } else { self.promoted(self[argument].ty) };
            let ty = parameters.get(at).copied().unwrap_or(promoted);
            self.check_passed(ty)?;
            parts.push(self.converted(ty, argument)?);
        }
        let join = |body: &mut Body, of: &[ExprId]| ExprKind::Call(of[0], body.expr_list(&of[1..]));
        self.joined(function.result.unqualified(), Form::Value, &parts, join).map(Node::Built)
    }
}
