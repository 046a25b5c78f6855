//! Finding the metadata of the module that an `import` names.
//!
//! A file on the command line comes first, and may be a source. Otherwise it is a binary beside the importing file
//! or in a `-L` folder, which is then added to the link.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use brisk::tree::Module;
use brisk::{FrontEnd, Goal, Language, Options, Source, meta};

/// Each import of a source checks that source on the way, and the stack must hold them all.
const LONGEST_CHAIN: usize = 100;

pub struct Found {
    pub graph: meta::Module,
    /// The file, if the link would not have it otherwise.
    pub to_link: Option<PathBuf>,
}

pub struct Search<'a> {
    pub options: &'a Options,
    found: RefCell<HashMap<String, Result<Rc<Found>, String>>>,
    /// The modules that are being read, the outermost first.
    chain: RefCell<Vec<String>>,
}

impl<'a> Search<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, found: RefCell::default(), chain: RefCell::default() }
    }

    pub fn find(&self, name: &str, importer: &Path) -> Result<Rc<Found>, String> {
        if let Some(known) = self.found.borrow().get(name) {
            return known.clone();
        }
        self.chain.borrow_mut().push(importer.file_stem().unwrap_or_default().to_string_lossy().into());
        let found = self.read(name, importer).map(Rc::new);
        self.chain.borrow_mut().pop();
        self.found.borrow_mut().insert(name.into(), found.clone());
        found
    }

    fn read(&self, name: &str, importer: &Path) -> Result<Found, String> {
        let chain = self.chain.borrow().clone();
        if let Some(start) = chain.iter().position(|module| module == name) {
            return Err(format!("the imports form a cycle: {} -> {name}", chain[start..].join(" -> ")));
        } else if chain.len() > LONGEST_CHAIN {
            return Err(format!("more than {LONGEST_CHAIN} sources import each other: compile some first"));
        }
        let binaries =
            [format!("{name}.o"), format!("lib{name}.so"), format!("lib{name}.a"), format!("lib{name}.dylib")];
        let sources = [format!("{name}.x"), format!("{name}.c")];
        let is_it = |path: &&PathBuf| sources.iter().chain(&binaries).any(|file| path.ends_with(file));
        if let Some(path) = self.options.inputs.iter().find(is_it) {
            return Ok(Found { graph: self.graph(name, path)?, to_link: None });
        }
        let beside = importer.parent().unwrap_or(Path::new(""));
        let folders = [beside].into_iter().chain(self.options.library_directories.iter().map(PathBuf::as_path));
        let path = folders.flat_map(|folder| binaries.iter().map(|file| folder.join(file))).find(|path| path.is_file());
        let Some(path) = path else {
            return Err(match sources.iter().map(|file| beside.join(file)).find(|path| path.is_file()) {
                Some(source) => format!("compile {} first, or name it in this command", source.display()),
                None => format!("there is no {name}.o, lib{name}.so or lib{name}.a beside this file or in a -L folder"),
            });
        };
        // A program may record the path of a shared library, and must find it from any folder.
        let is_shared = path.extension().is_some_and(|extension| extension == "so");
        let whole = std::path::absolute(&path).ok().filter(|_| is_shared);
        Ok(Found { graph: self.graph(name, &path)?, to_link: whole.or(Some(path)) })
    }

    fn graph(&self, name: &str, path: &Path) -> Result<meta::Module, String> {
        let describe = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        let modules = match path.extension().and_then(|extension| extension.to_str()) {
            Some("x") => return self.check_source(path).map_err(|error| describe(&error)),
            Some("c") => {
                let mut options = Options { goal: Goal::Object, metadata: true, ..self.options.clone() };
                options.dependencies = None;
                let product = Language::C.compile(Source { path, text: None }, &options).product;
                meta::read(&product.map_err(|_| describe(&"it has errors"))?.into_bytes())
            }
            _ => meta::read_file(path),
        };
        let (x, c): (Vec<_>, Vec<_>) =
            modules.map_err(|error| describe(&error))?.into_iter().partition(|it| it.language == "x");
        let others = Vec::from_iter(x.iter().map(|module| module.name.clone())).join("', '");
        match x.into_iter().find(|module| module.name == name) {
            Some(module) => Ok(module),
            None if !c.is_empty() => meta::merge(&c).map_err(|error| describe(&error)),
            None if others.is_empty() => Err(describe(&"it has no metadata: build it with -fmetadata")),
            None => Err(describe(&format_args!("it holds the X module '{others}', and none of this name"))),
        }
    }

    /// Its own compilation shows its errors, so here they are only counted.
    fn check_source(&self, path: &Path) -> Result<meta::Module, String> {
        let (module, text) = (Module::new(path, self.options), std::fs::read(path).map_err(|error| error.to_string())?);
        crate::items::compile(&module, &module.add_file(path, &text), path, self).ok_or_else(|| {
            let found = self.found.borrow();
            let cycle = found
                .values()
                .filter_map(|found| found.as_ref().err())
                .filter(|why| why.starts_with("the imports form"))
                .min();
            cycle.map_or("it has errors".into(), String::clone)
        })
    }
}
