//! Expansion: from a tree with closures, managed memory or OpenMP directives to plain trees.
//!
//! A function is copied, and on the way each lambda and each parallel region is *outlined* into a function
//! of its own. Then each of those functions gets the roots that the collector needs. What comes out uses
//! nothing that C lacks, so no later tier knows of any of this, and plain C never comes here.

mod build;
mod closure;
mod copy;
mod layout;
mod memory;
mod openmp;
mod outline;
mod roots;
mod usage;

use brisk_base::{HashMap, HashSet, Names};
use brisk_symbols::SymbolId;
use brisk_tree::{Body, Type, Unit};

use crate::Error;
use build::Builder;

/// The C source of the collector and the pool. It is compiled into each object that [`Expander::uses_runtime`].
pub const RUNTIME: &str = include_str!("../../runtime/memory.c");

/// What the names of the runtime's symbols start with. Its static ones are written without it.
pub const RUNTIME_PREFIX: &str = "__brisk_";

/// Expands the functions of one unit.
#[derive(Default)]
pub struct Expander {
    /// The symbols that expanded code refers to by name.
    named: HashMap<String, SymbolId>,
    uses_runtime: bool,
    layouts: layout::Layouts,
    /// The code of the closures that stand for a function, or for any pointer of a closure type's signature.
    adapters: HashMap<(Type, Option<SymbolId>), SymbolId>,
    /// The functions that are known to return without passing a safe point.
    never_collect: HashSet<SymbolId>,
}

impl Expander {
    #[inline]
    pub fn is_needed(unit: &Unit, body: &Body) -> bool {
        unit.high_level || !body.directives.is_empty()
    }

    /// The plain functions that `body` becomes. Its own is the last.
    pub fn expand(&mut self, unit: &mut Unit, names: &mut Names, body: &Body) -> Result<Vec<Body>, Error> {
        let mut make = Builder::new(self, unit, names);
        let mut bodies = match body.directives.is_empty() && !uses_managed_memory(&mut make, body) {
            true => vec![body.clone()],
            false => copy::function(&mut make, body),
        };
        if make.unit.high_level {
            for body in &mut bodies {
                std::mem::swap(&mut make.body, body);
                roots::insert(&mut make);
                std::mem::swap(&mut make.body, body);
            }
        }
        make.error.map_or(Ok(bodies), Err)
    }

    /// A constructor that makes roots of the unit's static objects, if any of them holds managed pointers.
    pub fn finish(&mut self, unit: &mut Unit, names: &mut Names) -> Option<Body> {
        unit.high_level.then(|| Builder::new(self, unit, names).static_roots())?
    }

    pub fn uses_runtime(&self) -> bool {
        self.uses_runtime
    }

    /// The symbol by which expanded code refers to something of the runtime's.
    pub fn symbol_named(&self, name: &str) -> Option<SymbolId> {
        self.named.get(name).copied()
    }
}

/// A closure holds a managed pointer, so this finds closures too.
fn uses_managed_memory(make: &mut Builder<'_>, body: &Body) -> bool {
    body.locals.iter().any(|local| make.holds_managed(local.ty))
        || body.exprs.iter().any(|expr| make.holds_managed(expr.ty))
}
