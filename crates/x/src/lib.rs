//! Language X: a small typed language with closures, collected memory and modules. `docs/x.md` is its manual.
//!
//! It uses only the public interface of `brisk`, and is meant to be read as an example of that. `lexer` and `parser`
//! make the `syntax` of a file. One walk over that checks it and builds its tree: `items` for declarations, then
//! `statements`, `expressions` and the rest, which are all parts of the one `Compiler`.

mod bounds;
mod builtins;
mod calls;
mod compiler;
mod exports;
mod expressions;
mod foreign;
mod imports;
mod items;
mod lexer;
mod operators;
mod parser;
mod runtime;
mod search;
mod sequences;
mod statements;
mod syntax;
mod types;

use brisk::tree::Module;
use brisk::{Compilation, FrontEnd, Options, Source, link};

/// The front end. `Driver::new(name).with(X)` compiles `.x` files with it.
pub struct X;

impl FrontEnd for X {
    fn name(&self) -> &str {
        "x"
    }

    fn suffixes(&self) -> &[&str] {
        &["x"]
    }

    fn compile(&self, source: Source<'_>, options: &Options) -> Compilation {
        Module::translate(source, options, |module, file| {
            if let Some(interface) = items::compile(module, file, source.path, &search::Search::new(options)) {
                module.export(&interface);
            }
        })
    }

    /// X programs often declare `sin` and its like.
    fn add_to_link(&self, _options: &Options, has_sources: bool) -> Result<Vec<link::Input>, String> {
        Ok(Vec::from_iter(has_sources.then(|| link::Input::Argument("-lm".into()))))
    }
}
