//! What a debugger needs to know about a function: its scopes, its variables, and where each instruction
//! came from. It is a side table that no pass reads, so it cannot change the code.
//!
//! While a function tracks locations, the `Loc` of an instruction is not a place in the source but the
//! number of a [`Site`] here, which adds the scope, and through that the chain of inlined calls.

mod bindings;

pub(crate) use bindings::Version;
pub use bindings::{Binding, Held};
use brisk_base::{HashMap, IdVec, Loc, Name, define_id};
use brisk_symbols::SymbolId;

use crate::{Cloner, Function, SlotId, Value};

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
    /// The function that this is a copy of, and the site that called it.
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
    /// It has a value wherever one of its [`Binding`]s says.
    Bound,
    OptimizedOut,
}

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    sites: Vec<Site>,
    pub scopes: IdVec<ScopeId, Scope>,
    pub variables: Vec<Variable>,
    /// Sorted by variable, and then by site.
    pub bindings: Vec<Binding>,
    /// What else stands for a value since code was duplicated.
    versions: HashMap<Value, Vec<Version>>,
    /// The sites that the register allocator has added, which are the last ones.
    views: Vec<View>,
}

/// A site that repeats another, and says where values are.
#[derive(Clone, Debug)]
pub struct View {
    pub site: Loc,
    /// Sorted by value.
    pub places: Vec<(Value, Place)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its number in DWARF.
    Register(u8),
    Slot(SlotId),
}

impl DebugInfo {
    pub fn clear(&mut self) {
        self.sites.clear();
        self.scopes.clear();
        self.variables.clear();
        self.bindings.clear();
        self.versions.clear();
        self.views.clear();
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

    pub fn site_count(&self) -> u32 {
        self.sites.len() as u32
    }

    /// Adds a site for each view. The first is of the function's entry.
    pub fn set_views(&mut self, bindings: Vec<Binding>, views: Vec<View>) {
        for view in &views {
            self.sites.push(self.site(view.site).unwrap_or(Site { loc: Loc::NONE, scope: ScopeId::new(0) }));
        }
        (self.bindings, self.views) = (bindings, views);
    }

    pub fn entry_view(&self) -> Option<&View> {
        self.views.first()
    }

    pub fn view(&self, location: Loc) -> Option<&View> {
        self.views.get((location.0 as usize).checked_sub(1 + self.sites.len() - self.views.len())?)
    }

    /// Adds the tables of a function whose code `cloner` has just imported, and returns how its locations
    /// change. `call` is the site where it is inlined, if it is.
    pub fn import(&mut self, source: &Function, cloner: &Cloner, call: Option<Loc>) -> impl Fn(Loc) -> Loc + use<> {
        let (first_site, first_scope, first_variable) = (self.site_count(), self.scopes.len(), self.variables.len());
        let moved_site =
            move |location: Loc| if location == Loc::NONE { location } else { Loc(location.0 + first_site) };
        let moved = |scope: ScopeId| ScopeId::new(first_scope + scope.index());
        let outermost = Scope {
            outer: call.map(|call| self.site(call).map_or(ScopeId::new(0), |site| site.scope)),
            inlined: call.map(|call| (source.symbol, call)),
        };
        let theirs = &source.debug;
        self.sites.extend(theirs.sites.iter().map(|site| Site { scope: moved(site.scope), ..*site }));
        self.scopes.extend(theirs.scopes.iter().map(|scope| match scope.outer {
            None => outermost,
            Some(outer) => Scope {
                outer: Some(moved(outer)),
                inlined: scope.inlined.map(|(callee, call)| (callee, moved_site(call))),
            },
        }));
        self.variables.extend(theirs.variables.iter().map(|variable| {
            let home = match variable.home {
                Home::Slot(slot) => cloner.slot(slot).map(Home::Slot),
                Home::WithinSlot(slot, align) => cloner.slot(slot).map(|slot| Home::WithinSlot(slot, align)),
                Home::ThroughSlot(slot) => cloner.slot(slot).map(Home::ThroughSlot),
                Home::Argument(_) if call.is_some() => None,
                home => Some(home),
            };
            Variable { scope: moved(variable.scope), home: home.unwrap_or(Home::OptimizedOut), ..*variable }
        }));
        for mut binding in source.current_bindings() {
            for held in &mut binding.versions {
                if let Held::Value(value) = *held {
                    *held = cloner.copy_of(value).map_or(Held::Lost, Held::Value);
                }
            }
            if binding.versions.iter().any(|&held| held != Held::Lost) {
                let sites = binding.sites.start + first_site..binding.sites.end + first_site;
                self.bindings.push(Binding { variable: binding.variable + first_variable as u32, sites, ..binding });
            }
        }
        moved_site
    }
}
