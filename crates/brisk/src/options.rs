//! What to make of a source, and the options of each tier on the way.

use std::path::{Path, PathBuf};

use brisk_target::{CodeOptions, Target};

use crate::Threads;

/// Where a compilation stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// The preprocessor's output, as text.
    #[cfg(feature = "c")]
    Preprocess(brisk_cpp::PrintOptions),
    /// Only reads the tokens. This goal and the next three have an empty product.
    Tokens,
    /// Only checks the grammar.
    Syntax,
    /// Checks every rule of the language.
    Check,
    /// Also lowers and optimizes.
    Ir,
    Assembly,
    #[default]
    Object,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub goal: Goal,
    pub target: Target,
    pub code: CodeOptions,
    /// Its `input`, `target`, `code` and `answer` are filled in from the rest.
    #[cfg(feature = "c")]
    pub preprocessor: brisk_cpp::Options,
    pub diagnostics: brisk_source::DiagnosticOptions,
    #[cfg(feature = "c")]
    pub language: brisk_c::Options,
    pub assembler: brisk_asm::Options,
    /// Besides the optimizer's passes, `original` dumps the tree and `gimple` the IR as it was lowered.
    pub passes: brisk_opt::Options,
    /// Asks for a rule for make that lists the files that were read.
    #[cfg(feature = "c")]
    pub dependencies: Option<brisk_cpp::RuleOptions>,
    /// C has been through the preprocessor, whatever its files are called.
    #[cfg(feature = "c")]
    pub preprocessed: bool,
    /// All the files that the command names, in which a front end may find what a source imports.
    pub inputs: std::sync::Arc<[PathBuf]>,
    /// Where a front end may look for libraries to import (`-L`).
    pub library_directories: Vec<PathBuf>,
    /// A back end other than the native one.
    pub backend: Option<std::sync::Arc<dyn brisk_emit::Backend>>,
    /// Passes and attributes that are added to the compiler's own.
    pub extensions: brisk_passes::Registry,
    /// Stores the exported symbols and their types in the object.
    pub metadata: bool,
    /// The object also carries its optimized unit, for a link with [`WholeProgram`](crate::WholeProgram).
    pub whole_program: bool,
    pub threads: Threads,
    /// Old and new prefixes for the paths in debug information. The last match wins.
    pub debug_prefix_map: Vec<(PathBuf, PathBuf)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            goal: Goal::default(),
            target: Target::HOST,
            code: CodeOptions::default(),
            #[cfg(feature = "c")]
            preprocessor: Default::default(),
            diagnostics: Default::default(),
            #[cfg(feature = "c")]
            language: Default::default(),
            assembler: Default::default(),
            passes: Default::default(),
            #[cfg(feature = "c")]
            dependencies: None,
            #[cfg(feature = "c")]
            preprocessed: false,
            inputs: Default::default(),
            library_directories: Vec::new(),
            backend: None,
            extensions: Default::default(),
            metadata: false,
            whole_program: false,
            threads: Threads::default(),
            debug_prefix_map: Vec::new(),
        }
    }
}

pub(crate) const TREE_DUMP: &str = "original";
pub(crate) const LOWERED_DUMP: &str = "gimple";

impl Options {
    pub(crate) fn for_debugger<'a>(&'a self, source: &'a Path) -> brisk_debug::Options<'a> {
        brisk_debug::Options {
            version: self.code.dwarf_version.into(),
            source,
            directory: std::env::current_dir().unwrap_or_default(),
            prefix_map: &self.debug_prefix_map,
            optimized: self.code.optimizes(),
        }
    }

    /// Checks the names of the passes that are dumped or disabled.
    pub fn check_passes(&self) -> Result<(), brisk_opt::UnknownPass> {
        let added = Vec::from_iter(self.extensions.pass_names());
        self.passes.check(
            &[
                &[TREE_DUMP, LOWERED_DUMP][..],
                &added,
                &brisk_opt::interprocedural::PASSES,
                &brisk_codegen::machine::PASSES,
            ]
            .concat(),
        )
    }
}
