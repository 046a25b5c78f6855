//! One source file: compiling it as far as the command line asks, and writing what comes of it under the
//! names that gcc would choose.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cpp::{self, PrintOptions, RuleOptions};
use crate::opt::DumpFormat;
use crate::{BackendReport, Compilation, Dump, Failure, Goal, Product, Steps, link};

use super::job::Job;
use super::options::{Invocation, Source, Stop};
use super::output::{self, STANDARD, with_suffix};
use super::{assembler, error_line, internal_error};

#[derive(Default)]
pub struct Outcome {
    pub messages: Vec<u8>,
    /// For the linker, if the command links.
    pub object: Option<Vec<u8>>,
    /// What the source needs to be linked with.
    pub link_inputs: Vec<link::Input>,
    pub failed: bool,
}

pub enum Error {
    /// The messages have it already.
    Reported,
    New(String),
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Error::New(message)
    }
}

struct Unit<'a> {
    job: &'a Job<'a>,
    invocation: &'a Invocation,
    source: Source,
    steps: Steps,
    /// The source, if it is not simply the file's contents.
    text: Option<Vec<u8>>,
    outcome: Outcome,
}

pub fn build(job: &Job, source: Source) -> Outcome {
    let steps = job.invocation.front_end(source).steps();
    let mut unit = Unit { job, invocation: job.invocation, source, steps, text: None, outcome: Outcome::default() };
    if let Err(error) = unit.read().and_then(|()| unit.build()) {
        unit.outcome.failed = true;
        if let Error::New(message) = error {
            unit.say(&error_line(job.invocation.name, &message));
        }
    }
    unit.outcome
}

impl Unit<'_> {
    fn say(&mut self, text: &str) {
        self.outcome.messages.extend(text.as_bytes());
    }

    fn read(&mut self) -> Result<(), Error> {
        let path = self.source.path;
        let unreadable = |error| format!("{}: {}", path.display(), output::describe(&error));
        if path.as_os_str() == STANDARD {
            io::stdin().read_to_end(self.text.insert(Vec::new())).map_err(unreadable)?;
        } else if self.invocation.run.is_some() {
            let text = self.text.insert(fs::read(path).map_err(unreadable)?);
            if text.starts_with(b"#!") {
                text[..2].copy_from_slice(b"//");
            }
        }
        Ok(())
    }

    fn build(&mut self) -> Result<(), Error> {
        let Steps { preprocess, translate, object } = self.steps;
        let Invocation { stop, output, print, .. } = *self.invocation;
        let beside_us = |suffix| output.map_or_else(|| with_suffix(self.stem(), suffix), PathBuf::from);
        let standard_output = || output.unwrap_or(Path::new(STANDARD)).to_owned();
        let (goal, destination) = match stop {
            _ if !preprocess && !translate && stop < Stop::Object => return Ok(()),
            Stop::Preprocess => (Goal::Preprocess(print), Some(standard_output())),
            Stop::Assembly if !translate => (Goal::Preprocess(print), Some(standard_output())),
            // Unlike the compiler, the preprocessor takes any character.
            Stop::Rule => (if preprocess { Goal::Preprocess(print) } else { Goal::Check }, None),
            _ if !translate && stop < Stop::Object => (Goal::Preprocess(print), None),
            Stop::Tokens => (Goal::Tokens, None),
            Stop::Syntax => (Goal::Syntax, None),
            _ if !object => (Goal::Check, None),
            Stop::Check => (Goal::Check, None),
            Stop::Ir => (Goal::Ir, None),
            Stop::Assembly => (Goal::Assembly, Some(beside_us(self.invocation.backend.text_suffix()))),
            Stop::Object => {
                (Goal::Object, Some(beside_us(if translate { self.invocation.backend.object_suffix() } else { ".o" })))
            }
            Stop::Code | Stop::Link => (Goal::Object, None),
        };
        let product = if goal == Goal::Object { self.object()? } else { self.compile_and_report(goal)? };
        if self.invocation.save_temporaries {
            self.save_temporaries(goal)?;
        }
        match destination {
            Some(path) => self.job.write(&path, &|mut out| product.write_to(&mut out))?,
            None if !object && stop >= Stop::Object => {
                let own_output = output.filter(|_| self.invocation.inputs.len() == 1 || stop == Stop::Object);
                let path = own_output.map_or_else(|| with_suffix(self.source.path, ".gch"), PathBuf::from);
                self.job.write(&path, &|out| out.write_all(&crate::cpp::precompiled(self.source.path)?))?;
            }
            None if stop == Stop::Link => {
                self.outcome.object = Some(product.into_bytes());
                return Ok(());
            }
            None => {}
        }
        self.discard(product);
        Ok(())
    }

    /// Frees a value, unless the process is about to end anyway.
    fn discard<T>(&self, value: T) {
        if self.job.sources.len() == 1 && self.invocation.stop != Stop::Link {
            std::mem::forget(value);
        }
    }

    /// The object file, from GNU as if the built-in assembler will not do.
    fn object(&mut self) -> Result<Product, Error> {
        let mut excuse = Vec::new();
        if !self.invocation.external_assembler {
            let compilation = self.compile(Goal::Object, self.rule_options());
            if !matches!(compilation.product, Err(Failure::UnknownAssembly)) {
                return self.report(compilation);
            }
            excuse = compilation.messages;
        }
        let Some(program) = assembler::find(self.invocation, self.job.platform) else {
            self.outcome.messages.extend(excuse);
            return Err(Error::New(format!(
                "this needs GNU as, and '{}' is not installed (package binutils)",
                self.job.platform.tool("as")
            )));
        };
        if self.invocation.verbose {
            let reason = String::from_utf8_lossy(&excuse);
            let reason = reason.lines().find(|line| line.contains("error")).unwrap_or("the flags ask for it");
            self.say(&format!("Assembling with {}: {}\n", program.display(), reason.replace("error: ", "")));
        }
        let text = match self.steps {
            Steps { translate: false, preprocess: false, .. } => self.text.clone(),
            Steps { translate: false, .. } => {
                Some(self.compile_and_report(Goal::Preprocess(PrintOptions::default()))?.into_bytes())
            }
            _ => Some(self.compile_and_report(Goal::Assembly)?.into_bytes()),
        };
        let messages = &mut self.outcome.messages;
        assembler::run(&program, self.invocation, self.source.path, text.as_deref(), messages).map(Product::Text)
    }

    fn compile(&self, goal: Goal, dependencies: Option<RuleOptions>) -> Compilation {
        let path = if self.source.path.as_os_str() == STANDARD { Path::new("<stdin>") } else { self.source.path };
        let mut options = crate::Options { goal, dependencies, ..self.invocation.compile.clone() };
        let front_end = self.invocation.front_end(self.source);
        front_end.rewrite_options(&mut options);
        front_end.compile(crate::Source { path, text: self.text.as_deref() }, &options)
    }

    fn compile_and_report(&mut self, goal: Goal) -> Result<Product, Error> {
        let compilation = self.compile(goal, self.rule_options());
        self.report(compilation)
    }

    /// Passes on everything that came of a compilation, and returns its product.
    fn report(&mut self, mut compilation: Compilation) -> Result<Product, Error> {
        self.outcome.messages.append(&mut compilation.messages);
        self.outcome.link_inputs.append(&mut compilation.link_inputs);
        for dump in &compilation.dumps {
            if let Some(path) = self.dump_path(dump) {
                self.job.write(&path, &|out| out.write_all(dump.text.as_bytes()))?;
            }
        }
        if let Some(report) = &compilation.backend {
            self.report_backend(report)?;
        }
        for (name, hash) in &compilation.bisected {
            self.say(&format!("{}: bisect: {hash:064b} {name}\n", self.source.path.display()));
        }
        for (pass, time) in &compilation.times {
            self.say(&format!(" {pass:24}{:10.3} ms\n", time.as_secs_f64() * 1e3));
        }
        let product = std::mem::replace(&mut compilation.product, Err(Failure::Errors)).map_err(|failure| {
            if let Failure::Internal(fault) = failure {
                self.say(&internal_error(self.invocation.name, &fault));
            } else if let Some(advice) = self.job.platform.advice() {
                self.say(&self.invocation.remark("note", advice));
            }
            Error::Reported
        })?;
        if let Some(rule) = &compilation.rule {
            self.job.write(&self.rule_path(), &|out| out.write_all(rule))?;
        }
        self.discard(compilation);
        Ok(product)
    }

    fn report_backend(&mut self, report: &BackendReport) -> Result<(), String> {
        for (suffix, bytes) in &report.dumps {
            self.job.write(&self.dump_file(suffix), &|out| out.write_all(bytes))?;
        }
        if self.invocation.backend.reports {
            let (file, native) = (self.source.path.display(), report.native.len());
            for (name, reason) in &report.native {
                self.say(&format!("{file}: {name} is compiled natively, because of {reason}\n"));
            }
            self.say(&format!(
                "{file}: {native} of {} functions went through the native back end\n",
                report.functions + native
            ));
        }
        Ok(())
    }

    /// Keeps the stages that come before `goal`.
    fn save_temporaries(&self, goal: Goal) -> Result<(), String> {
        let preprocess = Goal::Preprocess(PrintOptions::default());
        let Steps { preprocess: has_macros, translate, object } = self.steps;
        let is_later = !matches!(goal, Goal::Preprocess(_) | Goal::Tokens);
        let preprocessed =
            (has_macros && object && is_later).then_some((preprocess, if translate { ".i" } else { ".s" }));
        let assembly =
            (translate && goal == Goal::Object).then_some((Goal::Assembly, self.invocation.backend.text_suffix()));
        for (goal, suffix) in preprocessed.into_iter().chain(assembly) {
            if let Ok(product) = self.compile(goal, None).product {
                self.job.write(&with_suffix(&self.auxiliary_stem(), suffix), &|mut out| product.write_to(&mut out))?;
            }
        }
        Ok(())
    }

    /// The source's name without its folder and suffix.
    fn stem(&self) -> &Path {
        Path::new(self.source.path.file_stem().unwrap_or_default())
    }

    /// The file that `-o` names, unless it is a stream or a device.
    fn named_output(&self) -> Option<&Path> {
        self.invocation.output.filter(|path| path.as_os_str() != STANDARD && *path != Path::new("/dev/null"))
    }

    /// Files that come with an output lie beside it, and are named for it if it is this source's alone.
    fn auxiliary_stem(&self) -> PathBuf {
        match self.named_output() {
            Some(output) if self.invocation.stop == Stop::Link => output.with_file_name(self.stem()),
            Some(output) => output.with_extension(""),
            None => self.stem().into(),
        }
    }

    /// When it links, gcc puts the program's name before the source's, as in `a-main`.
    fn gcc_auxiliary_stem(&self) -> PathBuf {
        let program = self.named_output().unwrap_or(Path::new("a"));
        let is_namesake = self.job.sources.len() == 1 && program.file_name() == Some(self.stem().as_os_str());
        if self.invocation.stop != Stop::Link || is_namesake {
            return self.auxiliary_stem();
        }
        OsString::from_iter([program.as_os_str(), OsStr::new("-"), self.stem().as_os_str()]).into()
    }

    /// As in `main.c.006t.gimple`, if dumps of its tier are wanted.
    fn dump_path(&self, dump: &Dump) -> Option<PathBuf> {
        let stage = match dump.pass {
            "original" => "005t",
            "gimple" => "006t",
            "ssa" => "023t",
            "optimized" => "252t",
            pass if crate::opt::interprocedural::PASSES.contains(&pass) => "080i",
            pass if crate::opt::pass_names().contains(&pass) => "100t",
            pass if self.invocation.compile.extensions.pass_names().any(|added| added == pass) => "100t",
            _ => "300r",
        };
        let is_wanted = if stage.ends_with('r') { self.invocation.dumps_machine_ir } else { self.invocation.dumps_ir };
        let graph = if dump.format == DumpFormat::Graphviz { ".dot" } else { "" };
        is_wanted.then(|| self.dump_file(&format!("{stage}.{}{graph}", dump.pass)))
    }

    fn dump_file(&self, ending: &str) -> PathBuf {
        let suffix = self.source.path.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
        with_suffix(&self.gcc_auxiliary_stem(), &format!("{suffix}.{ending}"))
    }

    fn rule_options(&self) -> Option<RuleOptions> {
        let Invocation { dependencies, stop, output, .. } = self.invocation;
        let mut rule = dependencies.wanted.then(|| dependencies.rule.clone())?;
        if rule.targets.is_empty() {
            let object = || if self.stem() == STANDARD { STANDARD.into() } else { with_suffix(self.stem(), ".o") };
            let output = output.filter(|_| *stop > Stop::Preprocess && !dependencies.ignores_output);
            rule.targets.push(cpp::escape_for_make(output.map_or_else(object, PathBuf::from).as_os_str().as_bytes()));
        }
        Some(rule)
    }

    fn rule_path(&self) -> PathBuf {
        match (self.invocation.dependencies.file, self.invocation.stop, self.named_output()) {
            (Some(file), ..) => file.into(),
            (None, Stop::Rule, _) => self.invocation.output.unwrap_or(Path::new(STANDARD)).into(),
            (None, _, Some(output)) => output.with_extension("d"),
            (None, _, None) => with_suffix(&self.gcc_auxiliary_stem(), ".d"),
        }
    }
}
