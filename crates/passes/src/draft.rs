//! Code that a pass has built, and has not yet put anywhere.
//!
//! A draft is checked as it is built, and becomes new nodes of the tree at each use. So it may be used many
//! times, in the visited function or an added one. For the IR it becomes a small function that is lowered.

use std::ops::Index;

use brisk_base::{Loc, with_stack};
use brisk_ir::Operand;
use brisk_symbols::SymbolId;
use brisk_tree::{Body, ExprId, ExprKind, Label, Local, StmtId, StmtKind, Type, TypeKind};

use crate::query::tree_type;
use crate::{Context, Node, Result};

/// Using a draft twice in the next one doubles its size, so a small loop could ask for all memory.
const MOST_NODES: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DraftId(usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Value,
    Place,
    /// A place without an address.
    BitField,
    Statement,
}

/// Makes a node's kind from its operands.
pub(crate) type Join = Box<dyn Fn(&mut Body, &[ExprId]) -> ExprKind>;

pub(crate) enum Shape {
    Constant(i128),
    Leaf(ExprKind),
    Convert,
    AddressOf,
    Joined(Join),
    /// Parts of the visited function.
    Expression(ExprId),
    Statement(StmtId),
    Operand(Operand),
    Block,
    If,
    While,
    Return,
}

pub struct Draft {
    pub(crate) ty: Type,
    pub(crate) form: Form,
    pub(crate) shape: Shape,
    pub(crate) parts: Vec<DraftId>,
    /// The function whose variables or values it uses.
    pub(crate) owner: Option<SymbolId>,
    /// It has a loop, a return, or one of the program's statements.
    pub(crate) jumps: bool,
    size: usize,
}

impl Index<DraftId> for Context<'_> {
    type Output = Draft;

    fn index(&self, id: DraftId) -> &Draft {
        &self.work.drafts[id.0]
    }
}

impl Context<'_> {
    pub(crate) fn draft(&mut self, ty: Type, form: Form, shape: Shape, parts: &[DraftId]) -> Result<DraftId> {
        self.owned_draft(None, ty, form, shape, parts)
    }

    pub(crate) fn owned_draft(
        &mut self,
        mut owner: Option<SymbolId>,
        ty: Type,
        form: Form,
        shape: Shape,
        parts: &[DraftId],
    ) -> Result<DraftId> {
        let (mut size, mut jumps) = (1, matches!(shape, Shape::While | Shape::Return | Shape::Statement(_)));
        for part in parts.iter().map(|&part| &self[part]) {
            if owner.zip(part.owner).is_some_and(|(one, other)| one != other) {
                return Err("the code mixes the variables of two functions".into());
            }
            (owner, size, jumps) = (owner.or(part.owner), size + part.size, jumps || part.jumps);
        }
        if size > MOST_NODES {
            return Err(format!("the code has more than {MOST_NODES} nodes"));
        }
        self.work.drafts.push(Draft { ty, form, shape, parts: parts.into(), owner, jumps, size });
        Ok(DraftId(self.work.drafts.len() - 1))
    }

    /// Any node that can be code.
    pub(crate) fn code(&mut self, node: Node) -> Result<DraftId> {
        let (ty, form, shape) = match node {
            Node::Built(id) if id.0 < self.work.drafts.len() => return Ok(id),
            Node::Symbol(id) => return self.global(id),
            Node::Local(id) => (self.type_of(node)?, Form::Place, Shape::Leaf(ExprKind::Local(id))),
            Node::Statement(id, _) => (Type::VOID, Form::Statement, Shape::Statement(id)),
            Node::Expression(id, ..) => (self.type_of(node)?, self.form_of(id)?, Shape::Expression(id)),
            Node::Instruction(value) => (self.type_of(node)?, Form::Value, Shape::Operand(value.into())),
            Node::Operand(value, number) => {
                let (operand, ty) = self.operand(value, number)?;
                (tree_type(ty), Form::Value, Shape::Operand(operand))
            }
            _ => return Err(self.expected("an expression or a statement", node)),
        };
        if ty == Type::VOID && matches!(shape, Shape::Operand(_)) {
            return Err("code can use only those values of the IR that are numbers of up to 64 bits".into());
        }
        self.owned_draft(self.function(), ty, form, shape, &[])
    }

    pub(crate) fn code_for(&mut self, function: SymbolId, node: Node) -> Result<DraftId> {
        let code = self.code(node)?;
        match self[code].owner {
            Some(owner) if owner != function => Err("the code belongs to another function".into()),
            _ => Ok(code),
        }
    }

    fn form_of(&self, mut id: ExprId) -> Result<Form> {
        let (body, types) = (self.body()?, &self.unit.types);
        let is_bit_field =
            matches!(body[id].kind, ExprKind::Member(_, field) if types.fields[field].bit_width.is_some());
        loop {
            id = match body[id].kind {
                ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Deref(_) => break,
                ExprKind::Index(base, _) if matches!(types.kind(body[base].ty), TypeKind::Pointer(_)) => break,
                ExprKind::Member(base, _) | ExprKind::Index(base, _) | ExprKind::View(base, _) => base,
                _ => return Ok(Form::Value),
            };
        }
        Ok(if is_bit_field { Form::BitField } else { Form::Place })
    }

    pub fn block(&mut self, statements: &[Node]) -> Result<Node> {
        let parts = statements.iter().map(|&statement| self.code(statement)).collect::<Result<Vec<_>>>()?;
        self.draft(Type::VOID, Form::Statement, Shape::Block, &parts).map(Node::Built)
    }

    pub fn if_else(&mut self, condition: Node, then: Node, otherwise: Option<Node>) -> Result<Node> {
        let mut parts = vec![self.scalar(condition)?, self.code(then)?];
        parts.extend(otherwise.map(|otherwise| self.code(otherwise)).transpose()?);
        self.draft(Type::VOID, Form::Statement, Shape::If, &parts).map(Node::Built)
    }

    pub fn while_do(&mut self, condition: Node, body: Node) -> Result<Node> {
        let parts = [self.scalar(condition)?, self.code(body)?];
        self.draft(Type::VOID, Form::Statement, Shape::While, &parts).map(Node::Built)
    }

    /// Returns from the visited function's tree, or from an added function.
    pub fn return_from(&mut self, function: Node, value: Option<Node>) -> Result<Node> {
        let Node::Symbol(id) = function else { return Err(self.expected("a function", function)) };
        let ty = if self.function() == Some(id) { self.body()?.ty } else { self.added_body(id)?.ty };
        let result = self.unit.types.callable(ty).map_or(Type::VOID, |function| function.result);
        let value = match (value, self.unit.types.kind(result) == TypeKind::Void) {
            (Some(value), false) => Some(self.code(value).and_then(|value| self.converted(result, value))?),
            (None, true) => None,
            (Some(_), true) => return Err("the function returns no value".into()),
            (None, false) => return Err("the function must return a value".into()),
        };
        self.owned_draft(Some(id), Type::VOID, Form::Statement, Shape::Return, value.as_slice()).map(Node::Built)
    }
}

/// Makes the nodes of drafts in a body.
pub(crate) struct Maker<'a> {
    drafts: &'a [Draft],
    pub body: &'a mut Body,
    pub loc: Loc,
    /// A node that is being replaced, and where its old contents are now.
    pub moved_expression: Option<(ExprId, ExprId)>,
    pub moved_statement: Option<(StmtId, StmtId)>,
    /// The IR's values that the body takes as its parameters, with their types.
    pub operands: Vec<(Operand, Type)>,
    depth: u32,
}

impl<'a> Maker<'a> {
    pub fn new(drafts: &'a [Draft], body: &'a mut Body, loc: Loc) -> Self {
        Self { drafts, body, loc, moved_expression: None, moved_statement: None, operands: Vec::new(), depth: 0 }
    }

    pub fn draft(&self, id: DraftId) -> &'a Draft {
        &self.drafts[id.0]
    }

    fn nested<R>(&mut self, step: impl FnOnce(&mut Self) -> R) -> R {
        self.depth += 1;
        let result = with_stack(self.depth, || step(self));
        self.depth -= 1;
        result
    }

    pub fn expression(&mut self, id: DraftId) -> ExprId {
        let draft = self.draft(id);
        let parts: Vec<_> = draft.parts.iter().map(|&part| self.nested(|maker| maker.expression(part))).collect();
        let kind = match draft.shape {
            Shape::Constant(value) => return self.body.constant(draft.ty, value),
            Shape::Expression(id) => {
                return self.moved_expression.filter(|moved| moved.0 == id).map_or(id, |moved| moved.1);
            }
            Shape::Operand(operand) => return self.parameter(operand, draft.ty),
            Shape::Leaf(kind) => kind,
            Shape::Convert => ExprKind::Convert(parts[0]),
            Shape::AddressOf => ExprKind::AddressOf(parts[0]),
            Shape::Joined(ref join) => join(self.body, &parts),
            Shape::Statement(_) | Shape::Block | Shape::If | Shape::While | Shape::Return => {
                unreachable!("no operand is a statement")
            }
        };
        self.body.expr(draft.ty, kind)
    }

    fn parameter(&mut self, operand: Operand, ty: Type) -> ExprId {
        let passed = passed_as(ty);
        let local = self.body.locals.push(Local { name: None, ty: passed, loc: Loc::NONE, align_log2: 0 });
        self.body.parameters.push(local);
        self.operands.push((operand, ty));
        let value = self.body.expr(passed, ExprKind::Local(local));
        self.body.expr(ty, ExprKind::Convert(value))
    }

    pub fn statement(&mut self, id: DraftId) -> StmtId {
        let draft = self.draft(id);
        let part =
            |maker: &mut Self, at: usize| draft.parts.get(at).map(|&id| maker.nested(|maker| maker.statement(id)));
        let kind = match draft.shape {
            Shape::Statement(id) => {
                return self.moved_statement.filter(|moved| moved.0 == id).map_or(id, |moved| moved.1);
            }
            Shape::Block => {
                let statements: Vec<_> = (0..draft.parts.len()).filter_map(|at| part(self, at)).collect();
                return self.block(&statements);
            }
            Shape::If => StmtKind::If {
                condition: self.expression(draft.parts[0]),
                then: part(self, 1),
                otherwise: part(self, 2),
            },
            Shape::While => {
                let [next, exit] = [(); 2].map(|()| self.body.labels.push(Label::default()));
                let condition = Some(self.expression(draft.parts[0]));
                StmtKind::Loop { test_first: true, condition, body: part(self, 1), step: None, next, exit }
            }
            Shape::Return => StmtKind::Return(draft.parts.first().map(|&value| self.expression(value))),
            _ => StmtKind::Evaluate(self.expression(id)),
        };
        self.body.stmt(self.loc, kind)
    }

    pub fn block(&mut self, statements: &[StmtId]) -> StmtId {
        let list = self.body.stmt_list(statements);
        self.body.stmt(self.loc, StmtKind::Block(list))
    }
}

/// Targets differ in how they pass small integers, so those go in and out of lowered code as `I32`s.
pub(crate) fn passed_as(ty: Type) -> Type {
    if matches!(ty, Type::I8 | Type::I16) { Type::I32 } else { ty }
}
