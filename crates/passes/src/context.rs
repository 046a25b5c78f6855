//! What a pass has while it visits one function, or the unit.
//!
//! Its edits are only noted, and are made when it returns. So whatever it walks stays as it was, and all the
//! edits of a function take one sweep.

use std::path::Path;

use brisk_base::{HashMap, HashSet, Loc, Name, Names};
use brisk_ir::{BlockId, Function, Value};
use brisk_source::{Diagnostics, Warning};
use brisk_symbols::SymbolId;
use brisk_tree::{Body, Declared, ExprId, FieldId, LocalId, StmtId, Type, Unit};

use crate::draft::{Draft, DraftId};
use crate::ir_edit::IrEdits;
use crate::tree_edit::TreeEdits;
use crate::{Result, Severity, Side};

/// A part of the program, or code that a pass has built. The first four kinds mean something throughout the
/// unit, and the others only in the [`Context`] that gave them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Unit,
    Symbol(SymbolId),
    Type(Type),
    Field(FieldId),
    /// An index into the unit's attributes.
    Attribute(usize),
    Argument(usize, usize),
    /// A part that a statement leaves out.
    Nothing,
    Local(LocalId),
    Statement(StmtId, Role),
    /// With the place of its statement.
    Expression(ExprId, Role, Loc),
    Block(BlockId),
    /// A block's parameter is one too.
    Instruction(Value),
    /// One of an instruction's, by its number.
    Operand(Value, u32),
    Built(DraftId),
}

/// What a node's parent needs of it, which limits what can take its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Free,
    /// It is written to, or its address is taken.
    Place,
    /// It must stay as it is.
    Fixed,
}

pub(crate) enum Subject<'a> {
    Unit,
    Tree(&'a mut Body),
    Ir(&'a mut Function),
}

/// What lasts from pass to pass within a unit.
#[derive(Default)]
pub(crate) struct Memory {
    pub attributes: HashMap<Declared, Vec<usize>>,
    pub source_names: HashMap<SymbolId, Name>,
    pub symbols_by_name: HashMap<Name, SymbolId>,
    /// How many symbols that table has seen.
    pub indexed: usize,
    /// The functions that passes have added. No pass visits them.
    pub added: HashSet<SymbolId>,
    /// The passes across functions may have changed or dropped static symbols.
    pub is_late: bool,
    /// Its address tells this unit from others.
    pub token: std::sync::Arc<()>,
}

#[derive(Default)]
pub(crate) struct Work {
    pub drafts: Vec<Draft>,
    pub tree: TreeEdits,
    pub ir: IrEdits,
    /// The functions that this visit has added.
    pub bodies: Vec<Body>,
    /// The pass has had the function itself, so it may have changed anything.
    pub was_lent: bool,
}

pub struct Context<'a> {
    pub unit: &'a mut Unit,
    pub names: &'a mut Names,
    pub(crate) diagnostics: &'a mut Diagnostics,
    pub(crate) source: &'a Path,
    pub(crate) owner: &'a str,
    pub(crate) subject: Subject<'a>,
    pub(crate) memory: &'a mut Memory,
    pub(crate) work: Work,
    /// The last error or warning was not shown, so its notes are not either.
    pub(crate) is_muted: bool,
}

impl Context<'_> {
    /// The function that the pass is visiting.
    pub fn function(&self) -> Option<SymbolId> {
        match &self.subject {
            Subject::Unit => None,
            Subject::Tree(body) => Some(body.symbol),
            Subject::Ir(function) => Some(function.symbol),
        }
    }

    pub fn body(&self) -> Result<&Body> {
        if let Subject::Tree(body) = &self.subject { Ok(body) } else { Err("this is not a pass on the tree".into()) }
    }

    pub fn ir(&self) -> Result<&Function> {
        if let Subject::Ir(function) = &self.subject {
            Ok(function)
        } else {
            Err("this is not a pass on the IR".into())
        }
    }

    /// The tree itself, for changes that the edits here cannot make. It must keep the rules of [`brisk_tree`].
    pub fn body_mut(&mut self) -> Result<&mut Body> {
        self.work.was_lent = true;
        if let Subject::Tree(body) = &mut self.subject {
            Ok(body)
        } else {
            Err("this is not a pass on the tree".into())
        }
    }

    /// The IR itself. The verifier runs on it afterwards.
    pub fn ir_mut(&mut self) -> Result<&mut Function> {
        self.work.was_lent = true;
        if let Subject::Ir(function) = &mut self.subject {
            Ok(function)
        } else {
            Err("this is not a pass on the IR".into())
        }
    }

    /// Warnings are of the kind `-Wplugin`.
    pub fn report(&mut self, severity: Severity, place: Option<Node>, message: &str) -> Result {
        let loc = self.loc(place.unwrap_or(Node::Unit))?;
        let message: String =
            message.chars().map(|it| if it.is_control() { it.escape_debug().to_string() } else { it.into() }).collect();
        let signed = format!("{}: {message}", self.owner);
        match severity {
            Severity::Note if self.is_muted => {}
            Severity::Note => _ = self.diagnostics.note(loc, message),
            Severity::Warning => self.is_muted = !self.diagnostics.warn(Warning::Plugin, loc, signed).is_reported(),
            Severity::Error => self.is_muted = !self.diagnostics.error(loc, signed).is_reported(),
        }
        Ok(())
    }

    /// Puts code beside a statement or an instruction, or at the start or the end of a basic block.
    pub fn insert(&mut self, side: Side, place: Node, code: Node) -> Result {
        let code = self.own_code(code)?;
        match place {
            Node::Statement(statement, role) => self.insert_in_tree(side, statement, role, code),
            Node::Block(block) => self.insert_in_block(side, block, code),
            Node::Instruction(value) => self.insert_in_ir(side, value, code),
            _ => Err(self.expected("a statement, a block or an instruction", place)),
        }
    }

    pub fn at_entry(&mut self, code: Node) -> Result {
        let code = self.own_code(code)?;
        match &self.subject {
            Subject::Ir(function) => self.insert_in_block(Side::Before, function.entry(), code),
            _ => self.at_tree_edge(Side::Before, code),
        }
    }

    /// The code runs whenever the function returns, once the result has been computed.
    pub fn at_exit(&mut self, code: Node) -> Result {
        let code = self.own_code(code)?;
        if self[code].jumps {
            return Err("code at the exit cannot loop or return; call a function that does".into());
        }
        match self.subject {
            Subject::Ir(_) => self.at_ir_exits(code),
            _ => self.at_tree_edge(Side::After, code),
        }
    }

    /// Replaces a statement, an expression, an instruction or an operand. In `code`, `old` is still the old one.
    pub fn replace(&mut self, old: Node, code: Node) -> Result {
        let code = self.own_code(code)?;
        match old {
            Node::Statement(statement, role) => self.replace_statement(statement, role, code),
            Node::Expression(expression, role, loc) => self.replace_expression(expression, role, loc, code),
            Node::Instruction(value) => self.replace_instruction(value, code),
            Node::Operand(value, number) => self.replace_operand(value, number, code),
            _ => Err(self.expected("a statement, an expression, an instruction or an operand", old)),
        }
    }

    pub fn remove(&mut self, old: Node) -> Result {
        if !matches!(old, Node::Statement(..) | Node::Instruction(_)) {
            return Err(self.expected("a statement or an instruction", old));
        }
        let nothing = self.block(&[])?;
        self.replace(old, nothing)
    }

    /// Code that may go into the function that is being visited.
    fn own_code(&mut self, code: Node) -> Result<DraftId> {
        let function = self.function().ok_or("a pass on the unit has no function to edit")?;
        self.code_for(function, code)
    }

    pub(crate) fn expected(&self, wanted: &str, found: Node) -> String {
        format!("expected {wanted}, but got something of the kind '{}'", self.kind(found).unwrap_or("stale"))
    }
}
