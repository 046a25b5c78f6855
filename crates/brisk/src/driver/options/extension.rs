//! The flags that add passes to the compiler, and `--symbols`, which prints what `-fmetadata` has stored.

use std::path::PathBuf;

use brisk_passes::Instrumentation;

use super::{Invocation, Stop};

#[derive(Default)]
pub struct ExtensionFlags {
    pub plugins: Vec<PathBuf>,
    /// What follows each `-fplugin-arg-`.
    pub arguments: Vec<&'static [u8]>,
    pub instruments: bool,
    pub instrumentation: Instrumentation,
}

#[derive(Clone, Copy)]
pub enum Listing {
    Json,
    Header,
}

/// Adds the items of a list in which `\,` is a comma and does not end one.
pub fn add_items(items: &mut Vec<String>, list: &str) {
    items.extend(
        list.replace("\\,", "\0").split(',').filter(|item| !item.is_empty()).map(|item| item.replace('\0', ",")),
    );
}

impl Invocation {
    /// It is no part of reading the command line, as it runs the plugins' code.
    pub fn load_extensions(&mut self) -> Result<(), String> {
        let (flags, compile) = (std::mem::take(&mut self.extension), &mut self.compile);
        if flags.plugins.is_empty() && flags.arguments.is_empty() && !flags.instruments {
            return Ok(());
        }
        if flags.instruments {
            compile.extensions.instrument_functions(flags.instrumentation)?;
        }
        compile.extensions.load_plugins(&flags.plugins, &flags.arguments)?;
        // Under `-fsyntax-only` too, a checker should see the functions.
        if self.stop == Stop::Check && !flags.plugins.is_empty() {
            self.stop = Stop::Ir;
        }
        compile.check_passes().map_err(|error| error.to_string())
    }

    /// The metadata of all the input files.
    pub fn list_symbols(&self, listing: Listing) -> Result<String, String> {
        let mut modules = Vec::new();
        for path in self.compile.inputs.iter() {
            let found = brisk_meta::read_file(path).map_err(|error| format!("{}: {error}", path.display()))?;
            if found.is_empty() {
                return Err(format!("{}: it has no metadata; compile its sources with -fmetadata", path.display()));
            }
            modules.extend(found);
        }
        match listing {
            _ if modules.is_empty() => Err("'--symbols' needs an object, a library or an executable".into()),
            Listing::Json => Ok(brisk_meta::to_json(&modules)),
            Listing::Header => brisk_meta::to_header(&modules).map_err(|error| error.to_string()),
        }
    }
}
