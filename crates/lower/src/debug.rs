//! Records scopes, variables and locations for the debugger. Without `-g` all of it is one test.

use brisk_base::{Loc, Name};
use brisk_ir::debug::{Home, Scope, ScopeId, Site, Variable};
use brisk_ir::{Operand, Passing};
use brisk_target::abi::ArgumentRegisters;
use brisk_tree::{LocalId, StmtId, StmtKind, Type};

use crate::Lowering;
use crate::slots::Storage;

impl Lowering<'_> {
    #[inline]
    pub(crate) fn locate(&mut self, loc: Loc) {
        self.loc = loc;
        if self.code.function.tracks_locations && loc != Loc::NONE {
            self.code.loc = self.code.function.debug.add_site(Site { loc, scope: self.scope });
        }
    }

    /// Opens a scope for a block that declares something, unless it is the function's own block.
    pub(crate) fn describe_block(&mut self, statements: &[StmtId]) {
        let is_root = self.depth <= 1;
        let mut is_open = is_root;
        for stmt in statements.iter().map(|&id| &self.body.stmts[id]) {
            let (name, ty, local, home) = match stmt.kind {
                StmtKind::Declare(id) | StmtKind::DeclareAt(id, _) => {
                    (self.body.locals[id].name, self.body.locals[id].ty, id.index(), Home::OptimizedOut)
                }
                StmtKind::DeclareStatic(id) => {
                    (self.symbols[id].name, self.unit.symbol_type(id), usize::MAX, Home::Static(id))
                }
                _ => continue,
            };
            if name.is_some() {
                if !std::mem::replace(&mut is_open, true) {
                    self.scope = self.code.function.debug.scopes.push(Scope { outer: Some(self.scope), inlined: None });
                }
                self.add_variable(name, local, ty, stmt.loc, home);
            }
        }
    }

    fn add_variable(&mut self, name: Option<Name>, local: usize, ty: Type, loc: Loc, home: Home) {
        let variable =
            Variable { name, local: local as u32, ty: ty.to_bits(), loc, scope: self.scope, is_parameter: false, home };
        self.code.function.debug.variables.push(variable);
    }

    /// Adds the parameters, and says where each local is now that all have their storage.
    pub(crate) fn describe_storage(&mut self) {
        let declared = std::mem::take(&mut self.code.function.debug.variables);
        self.scope = ScopeId::new(0);
        for &id in &self.body.parameters {
            let local = self.body.locals[id];
            self.add_variable(local.name, id.index(), local.ty, local.loc, Home::OptimizedOut);
        }
        self.code.function.debug.variables.iter_mut().for_each(|variable| variable.is_parameter = true);
        for (id, local) in self.body.locals.entries().filter(|(_, local)| local.name.is_none() && local.ty == Type::U64)
        {
            self.add_variable(None, id.index(), local.ty, local.loc, Home::OptimizedOut);
        }
        let mut variables = std::mem::take(&mut self.code.function.debug.variables);
        variables.extend(declared);
        for variable in variables.iter_mut().filter(|variable| variable.home == Home::OptimizedOut) {
            variable.home = match self.state.locals[LocalId::new(variable.local as usize)] {
                Storage::At(address) => address.as_slot().map_or_else(|| self.argument_home(address), Home::Slot),
                Storage::Through(slot) => Home::ThroughSlot(slot),
                Storage::Unassigned => Home::OptimizedOut,
            };
        }
        self.code.function.debug.variables = variables;
        if self.optimizing {
            self.code.function.bind_variables();
        }
    }

    /// Where the caller put the copy that the parameter `address` points to.
    fn argument_home(&self, address: Operand) -> Home {
        let function = &*self.code.function;
        let (mut registers, mut offset) = (ArgumentRegisters::default(), 0u32);
        for (&param, parameter) in
            function[function.entry()].params.iter().zip(function.parameters(&function.signature))
        {
            let (size, align) = match parameter.passing {
                Passing::Copy { size, align_log2 } => (size, 1 << align_log2),
                _ if registers.take(parameter.ty).is_some() => continue,
                _ => (parameter.ty.size(), parameter.ty.size().max(8)),
            };
            offset = offset.next_multiple_of(align);
            if address == param.into() {
                return Home::Argument(offset);
            }
            offset += size.next_multiple_of(8);
        }
        Home::OptimizedOut
    }
}
