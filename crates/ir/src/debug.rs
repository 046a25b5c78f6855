//! What a debugger needs to know about a function: its scopes, its variables, and where each instruction
//! came from. It is a side table that no pass reads, so it cannot change the code.
//!
//! While a function tracks locations, the `Loc` of an instruction is not a place in the source but the
//! number of a [`Site`] here, which adds the scope, and through that the chain of inlined calls.

use brisk_base::{IdVec, Loc, Name, define_id};
use brisk_symbols::SymbolId;

use crate::SlotId;

define_id!(pub ScopeId, "scope");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub loc: Loc,
    pub scope: ScopeId,
}

/// A scope comes after the one around it. The first is the function's own.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub outer: Option<ScopeId>,
    /// The function that this is a copy of, and where it was called.
    pub inlined: Option<(SymbolId, Loc)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// One without a name holds the length of a variable-length array.
    pub name: Option<Name>,
    /// The front end's numbers for the local and for its type.
    pub local: u32,
    pub ty: u32,
    pub loc: Loc,
    pub scope: ScopeId,
    pub is_parameter: bool,
    pub home: Home,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Slot(SlotId),
    /// At the first address in the slot that has this alignment.
    WithinSlot(SlotId, u32),
    /// The slot holds its address.
    ThroughSlot(SlotId),
    /// At this offset among the arguments that the caller put on the stack.
    Argument(u32),
    Static(SymbolId),
    OptimizedOut,
}

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    sites: Vec<Site>,
    pub scopes: IdVec<ScopeId, Scope>,
    pub variables: Vec<Variable>,
}

impl DebugInfo {
    pub fn clear(&mut self) {
        self.sites.clear();
        self.scopes.clear();
        self.variables.clear();
    }

    /// The location to give instructions from this site.
    pub fn add_site(&mut self, site: Site) -> Loc {
        if self.sites.last() != Some(&site) {
            self.sites.push(site);
        }
        Loc(self.sites.len() as u32)
    }

    pub fn site(&self, location: Loc) -> Option<Site> {
        self.sites.get((location.0 as usize).checked_sub(1)?).copied()
    }

    /// Adds the tables of a function that is inlined at `call`, and returns how its locations change.
    pub fn import(&mut self, callee: SymbolId, theirs: &DebugInfo, call: Loc) -> impl Fn(Loc) -> Loc + use<> {
        let (first_site, first_scope) = (self.sites.len() as u32, self.scopes.len());
        let caller = self.site(call).unwrap_or(Site { loc: Loc::NONE, scope: ScopeId::new(0) });
        let moved = |scope: ScopeId| ScopeId::new(first_scope + scope.index());
        self.sites.extend(theirs.sites.iter().map(|site| Site { scope: moved(site.scope), ..*site }));
        self.scopes.extend(theirs.scopes.iter().map(|scope| match scope.outer {
            None => Scope { outer: Some(caller.scope), inlined: Some((callee, caller.loc)) },
            Some(outer) => Scope { outer: Some(moved(outer)), ..*scope },
        }));
        self.variables.extend(theirs.variables.iter().map(|variable| {
            let home = if let Home::Static(_) = variable.home { variable.home } else { Home::OptimizedOut };
            Variable { scope: moved(variable.scope), home, ..*variable }
        }));
        move |location| if location == Loc::NONE { location } else { Loc(location.0 + first_site) }
    }
}
