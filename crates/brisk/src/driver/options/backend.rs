//! The flags that choose a back end other than the native one, and set up the tool behind it.

use std::ffi::OsString;

use super::{Stop, Word};
use crate::{BackendTool, Options};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Native,
    C,
    Llvm,
    Gcc,
}

#[derive(Default)]
pub struct BackendFlags {
    pub kind: Backend,
    pub tool: BackendTool,
    /// Says which functions went through the native back end.
    pub reports: bool,
    /// The flags for dumps, which are GCC's own under its back end.
    pub dumps: Vec<OsString>,
    /// One of those that only GCC knows.
    pub only_for_gcc: Option<Word>,
}

impl BackendFlags {
    pub fn settle(&mut self, stop: Stop, options: &mut Options) -> Result<(), String> {
        if self.tool.emit_llvm && (self.kind != Backend::Llvm || stop == Stop::Link) {
            return Err("'-emit-llvm' needs '--backend=llvm', and '-S' or '-c'".into());
        }
        if self.kind == Backend::Gcc {
            self.tool.arguments.append(&mut self.dumps);
            options.passes.dumps.clear();
        } else if let Some(word) = self.only_for_gcc {
            return Err(format!("'{}' needs '--backend=gcc'", word.display()));
        }
        let name = match self.kind {
            Backend::Native if self.tool.command.is_empty() && self.tool.arguments.is_empty() => return Ok(()),
            Backend::Native => return Err("'--backend-tool' and '-Xbackend' need '--backend'".into()),
            Backend::C => "c",
            Backend::Llvm => "llvm",
            Backend::Gcc => "gcc",
        };
        let backend = self.tool.clone().into_backend(name);
        options.backend = Some(backend.ok_or_else(|| format!("this build has no back end '{name}'"))?);
        Ok(())
    }

    /// The ending of the file that `-S` writes. C gets one that cannot be its source's.
    pub fn text_suffix(&self) -> &'static str {
        match self.kind {
            Backend::C => ".out.c",
            Backend::Llvm if self.tool.emit_llvm => ".ll",
            _ => ".s",
        }
    }

    pub fn object_suffix(&self) -> &'static str {
        if self.tool.emit_llvm { ".bc" } else { ".o" }
    }
}
