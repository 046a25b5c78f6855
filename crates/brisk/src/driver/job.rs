//! One command's work: compile every source, several at once where that pays, then link or run.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::link::{self, Linked, Platform};

use super::options::{Input, Invocation, Source, Stop};
use super::output::{self, Contents, Permissions};
use super::unit::{self, Outcome};
use super::{assembler, process, query};

/// As large as the main thread's usually is.
const STACK_SIZE: usize = 8 << 20;

pub struct Job<'a> {
    pub invocation: &'a Invocation,
    pub platform: &'a Platform,
    pub sources: Vec<Source>,
    /// Files that no output may replace.
    protected: Vec<&'a Path>,
}

impl<'a> Job<'a> {
    pub fn new(invocation: &'a Invocation, platform: &'a Platform) -> Result<Self, String> {
        let mut job = Job { invocation, platform, sources: Vec::new(), protected: Vec::new() };
        for input in &invocation.inputs {
            match input {
                Input::Source(source) => {
                    job.sources.push(*source);
                    job.protected.push(source.path);
                }
                Input::Linker(link::Input::File(path)) => {
                    path.metadata().map_err(|error| format!("{}: {}", path.display(), output::describe(&error)))?;
                    job.protected.push(path);
                    if invocation.stop != Stop::Link && !invocation.compile.diagnostics.silent {
                        let warning = "linker input file unused because linking not done";
                        output::complain(
                            invocation.remark("warning", format_args!("{}: {warning}", path.display())).as_bytes(),
                        );
                    }
                }
                Input::Linker(_) => {}
            }
        }
        let only_links = invocation.stop == Stop::Link && invocation.run.is_none() && !invocation.inputs.is_empty();
        if job.sources.is_empty() && !only_links && (job.protected.is_empty() || invocation.run.is_some()) {
            return Err("no input files".into());
        }
        let writes_each = matches!(invocation.stop, Stop::Rule | Stop::Preprocess | Stop::Assembly | Stop::Object);
        if writes_each && invocation.output.is_some() && job.sources.len() > 1 {
            return Err("cannot specify '-o' with '-c', '-S' or '-E' with multiple files".into());
        }
        Ok(job)
    }

    pub fn write(&self, path: &Path, contents: Contents) -> Result<(), String> {
        output::write(path, contents, Permissions::Plain, &self.protected)
    }

    /// In gcc's words, which CMake and Meson look for. As there, `-Werror` spares the names of warnings.
    fn warn_of_cplusplus_flags(&self) -> Result<(), String> {
        let options = &self.invocation.compile.diagnostics;
        for flag in self.invocation.cplusplus_flags.iter().filter(|_| !options.silent) {
            let message = format!("command-line option '{}' is valid for C++/ObjC++ but not for C", flag.display());
            if options.warnings_are_errors && !flag.as_encoded_bytes().starts_with(b"-W") {
                return Err(message);
            }
            output::complain(self.invocation.remark("warning", message).as_bytes());
        }
        Ok(())
    }

    /// Returns whether it succeeded. Errors in the sources have been shown by then.
    pub fn run(&self) -> Result<bool, String> {
        if !self.sources.is_empty() {
            if self.invocation.verbose {
                output::complain(query::header_search(self.invocation).as_bytes());
            }
            assembler::answer_questions(self.invocation)?;
            self.warn_of_cplusplus_flags()?;
        }
        let outcomes = self.compile_all();
        if outcomes.iter().any(|outcome| outcome.failed) {
            return Ok(false);
        }
        let is_header = |input: &Input| matches!(*input, Input::Source(source) if !self.invocation.front_end(source).steps().object);
        if self.invocation.stop == Stop::Link && !self.invocation.inputs.iter().all(is_header) {
            self.link(outcomes)?;
        }
        Ok(true)
    }

    /// Messages appear in the order of the sources, however many threads there are.
    fn compile_all(&self) -> Vec<Outcome> {
        let show = |outcome: &Outcome| output::complain(&outcome.messages);
        // Results that go to one place must come in order too.
        let shares_output = self.invocation.stop <= Stop::Preprocess || self.invocation.dependencies.file.is_some();
        let permit = self.invocation.compile.threads.acquire(if shares_output { 1 } else { self.sources.len() });
        if permit.count == 1 {
            return self.sources.iter().map(|&source| unit::build(self, source)).inspect(show).collect();
        }
        let next = AtomicUsize::new(0);
        let work = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            Vec::from_iter(indices.map_while(|index| Some((index, unit::build(self, *self.sources.get(index)?)))))
        };
        let mut outcomes = thread::scope(|scope| {
            let start = |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
            let helpers = Vec::from_iter((1..permit.count).map_while(start));
            let mut outcomes = work();
            outcomes.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("a panic ends the process")));
            outcomes
        });
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).inspect(show).collect()
    }

    fn link(&self, outcomes: Vec<Outcome>) -> Result<(), String> {
        let invocation = self.invocation;
        let (objects, needs): (Vec<_>, Vec<_>) = outcomes.into_iter().map(|it| (it.object, it.link_inputs)).unzip();
        let mut objects = objects.into_iter();
        let mut inputs = Vec::from_iter(invocation.inputs.iter().filter_map(|input| match input {
            Input::Source(source) => {
                Some(link::Input::Object { name: source.path.into(), bytes: Arc::new(objects.next()??) })
            }
            Input::Linker(input) => Some(input.clone()),
        }));
        for need in needs.into_iter().flatten() {
            if !inputs.iter().any(|input| is_same_file(input, &need)) {
                inputs.push(need);
            }
        }
        for (index, front_end) in invocation.front_ends.iter().enumerate() {
            let has_sources = self.sources.iter().any(|source| source.front_end == index);
            inputs.extend(front_end.add_to_link(&invocation.compile, has_sources)?);
        }
        let path = invocation.output.unwrap_or(Path::new("a.out"));
        output::protect_inputs(path, &self.protected)?;

        let mut report = link::Report::default();
        let linked = link::link(self.platform, &invocation.link, &inputs, path, &mut report);
        output::complain(&report.messages);
        output::print(&report.printed)?;
        match (linked?, &invocation.run) {
            (Linked::Image(image), Some(arguments)) => {
                let Err(error) = process::become_program(&image, arguments);
                Err(format!("cannot run the program: {}", output::describe(&error)))
            }
            (Linked::Image(image), None) => {
                let is_object = invocation.link.product == link::Product::Relocatable;
                let permissions = if is_object { Permissions::Plain } else { Permissions::Executable };
                output::write(path, &|out| out.write_all(&image), permissions, &[])
            }
            (Linked::Done, _) => Ok(()),
        }
    }
}

/// An object that is linked twice would define its symbols twice.
fn is_same_file(one: &link::Input, other: &link::Input) -> bool {
    match (one, other) {
        (link::Input::File(one), link::Input::File(other)) => one.canonicalize().ok() == other.canonicalize().ok(),
        (link::Input::Object { bytes: one, .. }, link::Input::Object { bytes: other, .. }) => one == other,
        _ => false,
    }
}
