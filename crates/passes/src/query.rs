//! Questions about one node: its name, its type, its value, its place in the source and its attributes.

use std::path::PathBuf;

use brisk_base::{Loc, Name};
use brisk_ir::{Op, Type as IrType};
use brisk_symbols::{Linkage, SymbolFlags, SymbolId};
use brisk_tree::{
    AttributeArgument, BinaryOp, Declared, ExprKind, Intrinsic, Origin, Qualifiers, StmtKind, Type, TypeKind, UnaryOp,
};

use crate::expression::{ARITHMETIC, COMPARISONS};
use crate::{Context, Node, Result};

/// The IR's scalars with the tree's types for them. Its integers have no sign, and count as signed here.
pub(crate) const SCALARS: [(IrType, Type); 6] = [
    (IrType::I8, Type::I8),
    (IrType::I16, Type::I16),
    (IrType::I32, Type::I32),
    (IrType::I64, Type::I64),
    (IrType::F32, Type::F32),
    (IrType::F64, Type::F64),
];

/// It is `void` for the values that built code cannot use.
pub(crate) fn tree_type(ty: IrType) -> Type {
    SCALARS.iter().find(|scalar| scalar.0 == ty).map_or(Type::VOID, |scalar| scalar.1)
}

fn operator(kind: ExprKind) -> Option<String> {
    let arithmetic = |op: BinaryOp| ARITHMETIC.iter().find(|it| it.1 == op).map(|it| it.0);
    let text = match kind {
        ExprKind::Binary(op, ..) | ExprKind::Offset(op, ..) => arithmetic(op)?,
        ExprKind::Update { op, .. } => return Some(format!("{}=", arithmetic(op)?)),
        ExprKind::Compare(comparison, ..) => COMPARISONS.iter().find(|it| it.1 == comparison)?.0,
        ExprKind::Unary(UnaryOp::Negate, _) | ExprKind::Distance(..) => "-",
        ExprKind::Unary(UnaryOp::Complement, _) => "~",
        ExprKind::Not(_) => "!",
        ExprKind::AndThen(..) => "&&",
        ExprKind::OrElse(..) => "||",
        ExprKind::Sequence(..) => ",",
        ExprKind::Assign(..) => "=",
        // The C front end makes these of calls, which a checker may be looking for.
        ExprKind::Intrinsic(Intrinsic::MemCopy, _) => "memcpy",
        ExprKind::Intrinsic(Intrinsic::MemSet, _) => "memset",
        ExprKind::Intrinsic(Intrinsic::Alloca, _) => "alloca",
        ExprKind::Intrinsic(Intrinsic::Abs, _) => "abs",
        ExprKind::Intrinsic(Intrinsic::Sqrt, _) => "sqrt",
        _ => return None,
    };
    Some(text.into())
}

impl Context<'_> {
    /// What it is called, what it names or calls, or its operator. It may be empty.
    pub fn name(&self, node: Node) -> Result<Vec<u8>> {
        let types = &self.unit.types;
        let name: Option<Name> = match (node, self.symbol(node)?) {
            (_, Some(Node::Symbol(id))) => self.memory.source_names.get(&id).copied().or(self.unit.symbols[id].name),
            (Node::Unit, _) => return Ok(self.source.as_os_str().as_encoded_bytes().into()),
            (Node::Type(ty), _) => match (types.origin(ty), types.kind(ty)) {
                (Origin::Alias { name, .. }, _) => name,
                (Origin::Distinct(name), _) => Some(name),
                (Origin::Enumeration(id), _) => types.enumerations[id].name,
                (_, TypeKind::Record(id)) => types.records[id].name,
                _ => None,
            },
            (Node::Attribute(id), _) => Some(self.unit.attributes[id].name),
            (Node::Argument(..), _) => return Ok(self.text(node)?.unwrap_or_default()),
            (Node::Statement(id, _), _) => match self.body()?.stmts[id].kind {
                StmtKind::Label(label) | StmtKind::Goto(label) => self.body()?.labels[label].name,
                StmtKind::Declare(local) | StmtKind::DeclareAt(local, _) => self.body()?.locals[local].name,
                StmtKind::Directive(id) => return Ok(self.body()?.directives[id].construct.name().into()),
                _ => None,
            },
            (Node::Instruction(value), _) if matches!(self.ir()?[value].op, Op::Compare | Op::Branch) => {
                return Ok(self.ir()?[value].condition().name().into());
            }
            (Node::Operand(value, number), _) => {
                let function = self.ir()?;
                self.operand(value, number)?.0.as_slot().and_then(|slot| function.slots[slot].name)
            }
            _ => match self.declaration(node)? {
                Node::Local(local) => self.body()?.locals[local].name,
                Node::Field(field) => types.fields[field].name,
                Node::Expression(id, ..) => return Ok(operator(self.body()?[id].kind).unwrap_or_default().into()),
                _ => None,
            },
        };
        Ok(name.map_or(Vec::new(), |name| self.names.bytes(name).into()))
    }

    /// The symbol, the local or the field that a node names. Otherwise the node itself.
    fn declaration(&self, node: Node) -> Result<Node> {
        let Node::Expression(id, ..) = node else { return Ok(self.symbol(node)?.unwrap_or(node)) };
        Ok(match self.body()?[id].kind {
            ExprKind::Local(local) => Node::Local(local),
            ExprKind::Member(_, field) => Node::Field(field),
            _ => self.symbol(node)?.unwrap_or(node),
        })
    }

    /// The symbol that it names, points to or calls.
    pub fn symbol(&self, node: Node) -> Result<Option<Node>> {
        let symbol: Option<SymbolId> = match node {
            Node::Symbol(id) => Some(id),
            Node::Statement(id, _) => match self.body()?.stmts[id].kind {
                StmtKind::DeclareStatic(symbol) => Some(symbol),
                _ => None,
            },
            Node::Expression(id, ..) => {
                let body = self.body()?;
                let mut id = if let ExprKind::Call(callee, _) = body[id].kind { callee } else { id };
                while let ExprKind::Convert(inner) = body[id].kind {
                    id = inner;
                }
                match body[id].kind {
                    ExprKind::AddressOf(place) => id = place,
                    // The call of a pointer that a global holds is not a call of that global.
                    _ if self.kind(node)? != "global" && self.unit.types.pointee(body[id].ty).is_some() => {
                        return Ok(None);
                    }
                    _ => {}
                }
                if let ExprKind::Global(symbol) = body[id].kind { Some(symbol) } else { None }
            }
            Node::Instruction(value) => {
                let inst = &self.ir()?[value];
                inst.a.as_symbol().filter(|_| matches!(inst.op, Op::Call | Op::ThreadLocal))
            }
            Node::Operand(value, number) => self.operand(value, number)?.0.as_symbol(),
            _ => None,
        };
        Ok(symbol.map(Node::Symbol))
    }

    pub fn type_of(&self, node: Node) -> Result<Type> {
        Ok(match node {
            Node::Type(ty) => ty,
            Node::Symbol(id) => self.unit.symbol_type(id),
            Node::Field(id) => self.unit.types.fields[id].ty,
            Node::Local(id) => self.body()?.locals[id].ty,
            Node::Expression(id, ..) => self.body()?[id].ty,
            Node::Instruction(value) => tree_type(self.ir()?[value].result_type()),
            Node::Operand(value, number) => tree_type(self.operand(value, number)?.1),
            Node::Built(id) => self[id].ty,
            _ => return Err(self.expected("something that has a type", node)),
        })
    }

    pub fn size_of(&self, node: Node) -> Result<u64> {
        let ty = self.type_of(node)?;
        Ok(if self.has_size(ty) { self.unit.types.size(ty) } else { 0 })
    }

    /// The value of an integer constant.
    pub fn integer(&self, node: Node) -> Result<Option<i128>> {
        let is_integer = || self.type_of(node).map(|ty| self.unit.types.int_type(ty).is_some());
        Ok(match node {
            Node::Argument(id, at) => match self.unit.attributes[id].arguments[at] {
                AttributeArgument::Integer(value) => Some(value),
                _ => None,
            },
            Node::Expression(id, ..) if is_integer()? => self.body()?.constant_value(id),
            Node::Operand(value, number) if is_integer()? => self.ir()?.constant_value(self.operand(value, number)?.0),
            _ => None,
        })
    }

    /// The text of a string constant, or of an attribute's argument.
    pub fn text(&self, node: Node) -> Result<Option<Vec<u8>>> {
        if let Node::Argument(id, at) = node {
            return Ok(match &self.unit.attributes[id].arguments[at] {
                AttributeArgument::Integer(_) => None,
                AttributeArgument::String(text) => Some(text.clone()),
                AttributeArgument::Word(word) => Some(self.names.bytes(*word).into()),
            });
        }
        let Some(Node::Symbol(id)) = self.symbol(node)? else { return Ok(None) };
        let symbol = &self.unit.symbols[id];
        let data = symbol.data.as_ref().filter(|data| symbol.has(SymbolFlags::READ_ONLY) && data.references.is_empty());
        Ok(data
            .filter(|_| symbol.name.is_none())
            .map(|data| data.bytes.iter().copied().take_while(|&byte| byte != 0).collect()))
    }

    /// `docs/plugins.md` lists the properties.
    pub fn is(&self, node: Node, property: &str) -> Result<bool> {
        let symbol = match self.symbol(node)? {
            Some(Node::Symbol(id)) => Some(&self.unit.symbols[id]),
            _ => None,
        };
        let has = |flags| symbol.is_some_and(|symbol| symbol.has(flags));
        Ok(match property {
            "defined" => has(SymbolFlags::DEFINED),
            "public" => symbol.is_some_and(|symbol| symbol.linkage != Linkage::Internal),
            "weak" => symbol.is_some_and(|symbol| symbol.linkage == Linkage::Weak),
            "inline" => has(SymbolFlags::INLINE_HINT | SymbolFlags::ALWAYS_INLINE),
            "no-return" => has(SymbolFlags::NO_RETURN),
            "thread-local" => has(SymbolFlags::THREAD_LOCAL),
            "system" => self.loc(node).map(|loc| loc != Loc::NONE && self.diagnostics.sources.in_system_header(loc))?,
            "signed" => self.unit.types.is_signed(self.type_of(node)?),
            "const" => self.type_of(node)?.has(Qualifiers::CONST),
            "volatile" => match node {
                Node::Instruction(value) => {
                    self.ir().map(|ir| ir[value].op.has_access() && ir[value].access().is_volatile())?
                }
                _ => self.type_of(node)?.has(Qualifiers::VOLATILE),
            },
            "variadic" => self.unit.types.callable(self.type_of(node)?).is_some_and(|function| function.variadic),
            _ => return Err(format!("there is no property {property:?}")),
        })
    }

    /// An added attribute, on the symbol, the local, the field or the record that a node names.
    pub fn attribute(&self, node: Node, name: &str) -> Result<Option<Node>> {
        let subject = match self.declaration(node)? {
            Node::Symbol(id) => Declared::Symbol(id),
            declared @ (Node::Local(_) | Node::Field(_) | Node::Type(_)) => Declared::At(self.declared_loc(declared)?),
            _ => return Ok(None),
        };
        let is_it = |&&id: &&usize| self.names.bytes(self.unit.attributes[id].name) == name.as_bytes();
        Ok(self.memory.attributes.get(&subject).and_then(|ids| ids.iter().find(is_it)).map(|&id| Node::Attribute(id)))
    }

    fn declared_loc(&self, node: Node) -> Result<Loc> {
        let types = &self.unit.types;
        Ok(match node {
            Node::Symbol(id) => self.unit.symbols[id].loc,
            Node::Type(ty) => {
                if let TypeKind::Record(id) = types.kind(ty) {
                    types.records[id].loc
                } else {
                    Loc::NONE
                }
            }
            Node::Field(id) => types.fields[id].loc,
            Node::Attribute(id) | Node::Argument(id, _) => self.unit.attributes[id].loc,
            Node::Local(id) => self.body()?.locals[id].loc,
            Node::Statement(id, _) => self.body()?.stmts[id].loc,
            Node::Expression(_, _, loc) => loc,
            Node::Block(block) => self.declared_loc(Node::Instruction(self.ir()?[block].insts[0]))?,
            Node::Instruction(value) | Node::Operand(value, _) => {
                let function = self.ir()?;
                function.debug.site(function.location(value)).map_or(Loc::NONE, |site| site.loc)
            }
            Node::Unit | Node::Nothing | Node::Built(_) => Loc::NONE,
        })
    }

    /// An expression is where its statement is. What has no place of its own is where the function is.
    pub fn loc(&self, node: Node) -> Result<Loc> {
        Ok(match (self.declared_loc(node)?, self.function()) {
            (Loc::NONE, Some(function)) if !matches!(node, Node::Symbol(_)) => self.unit.symbols[function].loc,
            (loc, _) => loc,
        })
    }

    pub fn file_and_line(&self, node: Node) -> Result<(PathBuf, u32)> {
        let sources = &self.diagnostics.sources;
        Ok(match self.loc(node)? {
            Loc::NONE => (self.source.into(), 0),
            loc => {
                let (file, line) = sources.line(loc);
                (sources.file_name(file).into(), line)
            }
        })
    }
}
