//! Reading another module's types from its metadata, and storing a language's own. `docs/metadata.md` has the format.

use brisk_meta as meta;

use super::{Module, Type};
use crate::metadata::{Importer, embed};

/// Metadata. With [`Options::metadata`](crate::Options::metadata), the public symbols are exported with no call here.
impl Module {
    /// Makes the types of a graph that [`meta::read_file`] gave, in the order of its `types`. To use one of its
    /// symbols, declare it `EXTERN` with its type.
    ///
    /// Aliases and enumerations become what they stand for, and qualifiers are dropped.
    pub fn import(&self, graph: &meta::Module) -> Result<Vec<Type>, meta::Error> {
        let state = &mut *self.0.borrow_mut();
        let importer = Importer::new(graph, &mut state.unit, &mut state.names)?;
        let import = |id| {
            let plain = state.plain(importer.ty(id), 0);
            state.outer(plain)
        };
        Ok(graph.type_ids().map(import).collect())
    }

    /// Stores a graph in the object, in place of the one that would be made from the tree. A language does this to
    /// export its own kinds of type and symbol.
    #[track_caller]
    pub fn export(&self, graph: &meta::Module) {
        self.attempt("export", |state| embed(graph, &mut state.unit, &mut state.names).map_err(|why| why.to_string()))
    }
}
