//! The program as one tree of nodes: what kind each is, and what its children are.

use brisk_ir::{Function, Op, Operand, OperandKind, Passing, Type as IrType, Value};
use brisk_symbols::SymbolKind;
use brisk_tree::{AttributeArgument, Body, ExprId, ExprKind, Intrinsic, StmtId, StmtKind, TypeKind};

use crate::{Context, Node, Result, Role};

/// The operands that an instruction computes with, each with its type and its number: 0 to 2 for its fields, and
/// from 3 for the items of its list.
pub(crate) fn operands(function: &Function, value: Value) -> Vec<(u32, Operand, IrType)> {
    let inst = &function[value];
    let listed: Vec<_> = match inst.op {
        Op::Call => {
            let parameters = function.parameters(function.call_signature(inst)).iter();
            parameters.map(|it| if it.passing == Passing::VariadicPack { IrType::Void } else { it.ty }).collect()
        }
        Op::Return => function.signature.results().to_vec(),
        _ => Vec::new(),
    };
    let fields = [inst.a, inst.b, inst.c].into_iter().zip(inst.operand_types());
    let all = (0..).zip(fields.chain(function.list(inst.b).iter().copied().zip(listed)));
    all.filter(|(_, (_, ty))| *ty != IrType::Void).map(|(number, (operand, ty))| (number, operand, ty)).collect()
}

pub(crate) fn statement_children(body: &Body, id: StmtId, role: Role) -> Vec<Node> {
    let loc = body.stmts[id].loc;
    let expression = |id| Node::Expression(id, Role::Free, loc);
    let statement = |id: Option<StmtId>| id.map_or(Node::Nothing, |id| Node::Statement(id, Role::Free));
    let optional = |id: Option<ExprId>| id.map_or(Node::Nothing, expression);
    match body.stmts[id].kind {
        StmtKind::Evaluate(only) | StmtKind::Defer(only) | StmtKind::ComputedGoto(only) => vec![expression(only)],
        StmtKind::Return(value) => value.map(expression).into_iter().collect(),
        StmtKind::Block(list) => {
            // The last statement of a block that has a value gives it.
            let role = |at| if role == Role::Fixed && at + 1 == body[list].len() { role } else { Role::Free };
            body[list].iter().enumerate().map(|(at, &id)| Node::Statement(id, role(at))).collect()
        }
        StmtKind::Declare(local) => vec![Node::Local(local)],
        StmtKind::DeclareAt(local, address) => vec![Node::Local(local), expression(address)],
        StmtKind::If { condition, then, otherwise } => {
            vec![expression(condition), statement(then), statement(otherwise)]
        }
        StmtKind::Loop { condition, body, step, .. } => vec![optional(condition), statement(body), optional(step)],
        StmtKind::Switch(id) => vec![expression(body.switches[id].value), statement(body.switches[id].body)],
        StmtKind::Asm(id) => body.asms[id].operands.iter().map(|&id| Node::Expression(id, Role::Fixed, loc)).collect(),
        StmtKind::Directive(id) => {
            let mut children = Vec::new();
            body.directives[id].for_each_expression(|id| children.push(Node::Expression(id, Role::Fixed, loc)));
            children.extend(body.directives[id].body.map(|id| Node::Statement(id, Role::Free)));
            children
        }
        StmtKind::DeclareStatic(_) | StmtKind::Label(_) | StmtKind::Goto(_) => Vec::new(),
    }
}

pub(crate) fn expression_children(body: &Body, id: ExprId, role: Role, loc: brisk_base::Loc) -> Vec<Node> {
    let kind = body[id].kind;
    let mut children = match kind {
        ExprKind::Statements(block) => vec![Node::Statement(block, Role::Fixed)],
        ExprKind::Closure(lambda) => vec![Node::Statement(body.lambdas[lambda].root, Role::Free)],
        _ => Vec::new(),
    };
    body.for_each_operand(id, |operand| {
        let role = match (kind, children.len()) {
            (ExprKind::AddressOf(_) | ExprKind::Assign(..) | ExprKind::Update { .. }, 0) => Role::Place,
            (ExprKind::Intrinsic(Intrinsic::Zero, _), _) => Role::Place,
            (ExprKind::Intrinsic(..), _) if body.constant_value(operand).is_some() => Role::Fixed,
            (ExprKind::Member(..) | ExprKind::View(..) | ExprKind::Index(..), 0) | (ExprKind::Sequence(..), 1) => role,
            _ => Role::Free,
        };
        children.push(Node::Expression(operand, role, loc));
    });
    children
}

impl Context<'_> {
    pub(crate) fn operand(&self, value: Value, number: u32) -> Result<(Operand, IrType)> {
        let found = operands(self.ir()?, value).into_iter().find(|operand| operand.0 == number);
        found.map(|(_, operand, ty)| (operand, ty)).ok_or_else(|| "there is no such operand".into())
    }

    /// A word for the kind of a node. `docs/plugins.md` lists them.
    pub fn kind(&self, node: Node) -> Result<&'static str> {
        Ok(match node {
            Node::Unit => "unit",
            Node::Symbol(id) if self.unit.symbols[id].kind == SymbolKind::Function => "function",
            Node::Symbol(_) => "object",
            Node::Type(ty) => match self.unit.types.kind(ty) {
                TypeKind::Void => "void",
                TypeKind::Bool => "bool",
                TypeKind::Int { .. } => "integer",
                TypeKind::Float(_) => "float",
                TypeKind::Complex(_) => "complex",
                TypeKind::Vector { .. } => "vector",
                TypeKind::Pointer(_) => "pointer",
                TypeKind::Array(_) => "array",
                TypeKind::Record(_) => "record",
                TypeKind::Function(_) => "signature",
            },
            Node::Field(_) => "field",
            Node::Attribute(_) => "attribute",
            Node::Argument(attribute, at) => match self.unit.attributes[attribute].arguments[at] {
                AttributeArgument::Integer(_) => "constant",
                AttributeArgument::String(_) => "string",
                AttributeArgument::Word(_) => "word",
            },
            Node::Nothing => "nothing",
            Node::Local(_) => "variable",
            Node::Statement(id, _) => match self.body()?.stmts[id].kind {
                StmtKind::Evaluate(_) => "evaluate",
                StmtKind::Block(_) => "block",
                StmtKind::Declare(_) | StmtKind::DeclareAt(..) | StmtKind::DeclareStatic(_) => "declare",
                StmtKind::Defer(_) => "defer",
                StmtKind::If { .. } => "if",
                StmtKind::Loop { .. } => "loop",
                StmtKind::Switch(_) => "switch",
                StmtKind::Label(_) => "label",
                StmtKind::Goto(_) | StmtKind::ComputedGoto(_) => "goto",
                StmtKind::Return(_) => "return",
                StmtKind::Asm(_) => "asm",
                StmtKind::Directive(_) => "directive",
            },
            Node::Expression(id, ..) => expression_kind(self.body()?[id].kind),
            Node::Block(_) => "basic-block",
            Node::Instruction(value) => self.ir()?[value].op.name(),
            Node::Operand(value, number) => match self.operand(value, number)?.0.kind() {
                OperandKind::Value(_) => "value",
                OperandKind::Int(_) | OperandKind::Wide(_) => "constant",
                OperandKind::Slot(_) => "slot",
                OperandKind::Symbol(_) => "symbol",
                _ => "undefined",
            },
            Node::Built(_) => "built",
        })
    }

    /// Only the function that is being visited has any.
    pub fn children(&self, node: Node) -> Result<Vec<Node>> {
        let types = &self.unit.types;
        Ok(match node {
            Node::Unit => {
                // The others are labels, strings, and what a code generator may come to call.
                let is_declared = |&(id, symbol): &(_, &brisk_symbols::Symbol)| {
                    symbol.name.is_some() && self.unit.symbol_type(id) != brisk_tree::Type::VOID
                };
                self.unit.symbols.entries().filter(is_declared).map(|(id, _)| Node::Symbol(id)).collect()
            }
            Node::Symbol(id) if self.function() == Some(id) => match self.body() {
                Ok(body) => body.root.map(|root| Node::Statement(root, Role::Free)).into_iter().collect(),
                Err(_) => self.ir()?.layout.iter().copied().map(Node::Block).collect(),
            },
            Node::Type(ty) => match types.kind(ty) {
                TypeKind::Complex(only)
                | TypeKind::Vector { lane: only, .. }
                | TypeKind::Pointer(only)
                | TypeKind::Array(only) => vec![Node::Type(only)],
                TypeKind::Function(function) => vec![Node::Type(function.result)],
                TypeKind::Record(record) => types.field_ids(record).map(Node::Field).collect(),
                _ => Vec::new(),
            },
            Node::Attribute(id) => {
                (0..self.unit.attributes[id].arguments.len()).map(|at| Node::Argument(id, at)).collect()
            }
            Node::Statement(id, role) => statement_children(self.body()?, id, role),
            Node::Expression(id, role, loc) => expression_children(self.body()?, id, role, loc),
            Node::Block(block) => self.ir()?[block].insts.iter().copied().map(Node::Instruction).collect(),
            Node::Instruction(value) => {
                operands(self.ir()?, value).into_iter().map(|(number, ..)| Node::Operand(value, number)).collect()
            }
            _ => Vec::new(),
        })
    }

    /// All that is in a function or a part of one, in the order of the source, each before its children.
    pub fn descendants(&self, node: Node) -> Result<Vec<Node>> {
        let (mut found, mut stack) = (Vec::new(), Vec::from_iter(self.children(node)?.into_iter().rev()));
        while let Some(next) = stack.pop() {
            found.push(next);
            stack.extend(self.children(next)?.into_iter().rev());
        }
        Ok(found)
    }

    /// Those of the visited function, of an added one, of a block or of a function type.
    pub fn parameters(&mut self, node: Node) -> Result<Vec<Node>> {
        Ok(match node {
            Node::Symbol(id) if self.function() == Some(id) => match self.body() {
                Ok(body) => body.parameters.iter().copied().map(Node::Local).collect(),
                Err(_) => self.parameters(Node::Block(self.ir()?.entry()))?,
            },
            Node::Symbol(id) => {
                let locals = self.added_body(id)?.parameters.clone();
                locals.into_iter().map(|local| self.added_local(id, local)).collect::<Result<_>>()?
            }
            Node::Block(block) => self.ir()?[block].params.iter().copied().map(Node::Instruction).collect(),
            Node::Type(ty) => match self.unit.types.kind(ty) {
                TypeKind::Function(function) => {
                    self.unit.types.parameters(function).iter().copied().map(Node::Type).collect()
                }
                _ => return Err(self.expected("a function type", node)),
            },
            _ => return Err(self.expected("a function, a function type or a basic block", node)),
        })
    }

    pub fn successors(&self, block: Node) -> Result<Vec<Node>> {
        let Node::Block(id) = block else { return Err(self.expected("a basic block", block)) };
        Ok(self.ir()?[id].edges.iter().map(|edge| Node::Block(edge.target)).collect())
    }

    /// The instruction that computes an operand.
    pub fn definition(&self, operand: Node) -> Result<Option<Node>> {
        let Node::Operand(value, number) = operand else { return Err(self.expected("an operand", operand)) };
        Ok(self.operand(value, number)?.0.as_value().map(Node::Instruction))
    }
}

fn expression_kind(kind: ExprKind) -> &'static str {
    use ExprKind::*;
    match kind {
        Constant(_) | WideConstant(_) => "constant",
        Local(_) => "local",
        Global(_) => "global",
        Deref(_) => "deref",
        Member(..) => "member",
        Index(..) => "index",
        View(..) => "view",
        AddressOf(_) | LabelAddress(_) => "address",
        Convert(_) => "convert",
        Unary(..) | Not(_) => "unary",
        Binary(..) | Compare(..) | Offset(..) | Distance(..) | AndThen(..) | OrElse(..) | Sequence(..) => "binary",
        Conditional(..) => "choose",
        Assign(..) | Update { .. } => "assign",
        Call(..) => "call",
        Intrinsic(..) | SizeOf(_) => "intrinsic",
        Statements(_) => "statements",
        Closure(_) => "closure",
    }
}
