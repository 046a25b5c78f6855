//! Collects a unit's errors and warnings, and decides which warnings count.
//!
//! A check first asks [`Diagnostics::enabled`], one load that says whether the warning is on anywhere
//! in the unit. Only [`Diagnostics::warn`] works out what holds at the place itself, so a warning that
//! is found at the end of the unit still obeys the pragmas around its cause.

use std::fmt::Display;

use brisk_base::Loc;

use crate::warnings::{COUNT, Choices, Class};
use crate::{Level, Sources, Warning};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Debug, Default)]
pub struct DiagnosticOptions {
    /// `-fpermissive`, or a C89 dialect.
    pub permissive: bool,
    /// `-w`.
    pub silent: bool,
    /// `-pedantic-errors`, which implies `-pedantic`.
    pub pedantic_errors: bool,
    /// `-Werror`.
    pub warnings_are_errors: bool,
    /// Zero stands for [`Diagnostics::DEFAULT_MAX_ERRORS`].
    pub max_errors: u32,
    pub color: bool,
    /// `-fno-diagnostics-show-caret`.
    pub hide_source: bool,
    pub format: Format,
    choices: Choices,
}

impl DiagnosticOptions {
    /// Takes what follows `-W`, and returns whether gcc would accept it.
    pub fn apply(&mut self, flag: &str) -> bool {
        match flag {
            "" => return self.apply("extra"),
            "error" | "no-error" => self.warnings_are_errors = flag == "error",
            "fatal-errors" => self.max_errors = 1,
            "error-implicit-function-declaration" => return self.apply("error=implicit-function-declaration"),
            _ => {
                if let Some(name) = flag.strip_prefix("error=") {
                    return self.choices.set(name, Some(true), Some(true));
                } else if let Some(name) = flag.strip_prefix("no-error=") {
                    self.choices.set(name, None, Some(false));
                } else if let Some(name) = flag.strip_prefix("no-") {
                    self.choices.set(name, Some(false), None);
                } else {
                    return self.choices.set(flag, Some(true), None);
                }
            }
        }
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Note,
    Warning,
    Error,
    Fatal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub loc: Loc,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub loc: Loc,
    pub message: String,
    pub warning: Option<Warning>,
    /// The first and last token of each stretch to mark.
    pub ranges: Vec<(Loc, Loc)>,
    pub notes: Vec<Note>,
}

/// A diagnostic that has just been made, to add to. It does nothing if the diagnostic was dropped.
pub struct Report<'a>(Option<&'a mut Diagnostic>);

impl Report<'_> {
    pub fn note(mut self, loc: Loc, message: impl Display) -> Self {
        if let Some(diagnostic) = &mut self.0 {
            diagnostic.notes.push(Note { loc, message: message.to_string() });
        }
        self
    }

    /// Marks the tokens from `first` to `last`.
    pub fn range(mut self, first: Loc, last: Loc) -> Self {
        if let Some(diagnostic) = &mut self.0 {
            diagnostic.ranges.push((first, last));
        }
        self
    }

    pub fn is_reported(&self) -> bool {
        self.0.is_some()
    }
}

/// The levels that hold from one `#pragma GCC diagnostic` to the next.
struct Stretch {
    from: Vec<u32>,
    levels: [Level; COUNT],
}

pub struct Diagnostics {
    pub sources: Sources,
    pub options: DiagnosticOptions,
    /// How many `__extension__` are in force. They mute what `-pedantic` turns on.
    pub extension_depth: u32,
    pub(crate) list: Vec<Diagnostic>,
    errors: u32,
    stopped: bool,
    enabled: [bool; COUNT],
    /// The first one is the command line's.
    stretches: Vec<Stretch>,
    choices: Choices,
    pushed: Vec<Choices>,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Diagnostics::new(DiagnosticOptions::default())
    }
}

impl Diagnostics {
    pub const DEFAULT_MAX_ERRORS: u32 = 1000;

    pub fn new(options: DiagnosticOptions) -> Self {
        let levels = options.choices.levels(&options);
        Diagnostics {
            sources: Sources::default(),
            extension_depth: 0,
            list: Vec::new(),
            errors: 0,
            stopped: false,
            enabled: levels.map(|level| level != Level::Ignored),
            stretches: vec![Stretch { from: Vec::new(), levels }],
            choices: options.choices.clone(),
            pushed: Vec::new(),
            options,
        }
    }

    /// False if the warning is off everywhere so far, and so not worth looking for.
    #[inline(always)]
    pub fn enabled(&self, warning: Warning) -> bool {
        self.enabled[warning as usize]
    }

    #[inline]
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    #[inline]
    pub fn error_count(&self) -> u32 {
        self.errors
    }

    /// After a fatal error or too many errors, nothing more is recorded.
    #[inline]
    pub fn should_stop(&self) -> bool {
        self.stopped
    }

    #[inline]
    pub fn list(&self) -> &[Diagnostic] {
        &self.list
    }

    #[inline]
    pub fn error(&mut self, loc: Loc, message: impl Display) -> Report<'_> {
        self.report(Severity::Error, None, loc, &message)
    }

    /// An error after which the unit is given up.
    #[inline]
    pub fn fatal(&mut self, loc: Loc, message: impl Display) -> Report<'_> {
        self.report(Severity::Fatal, None, loc, &message)
    }

    /// A note that stands alone.
    pub fn note(&mut self, loc: Loc, message: impl Display) -> Report<'_> {
        self.report(Severity::Note, None, loc, &message)
    }

    #[inline]
    pub fn warn(&mut self, warning: Warning, loc: Loc, message: impl Display) -> Report<'_> {
        if self.enabled(warning) { self.report_warning(warning, loc, &message) } else { Report(None) }
    }

    /// What the warning would be at this place.
    pub fn level(&self, warning: Warning, loc: Loc) -> Level {
        let levels = match &self.stretches[..] {
            [only] => &only.levels,
            all => {
                let place = self.sources.reading_order(loc);
                &all[all.partition_point(|stretch| stretch.from <= place) - 1].levels
            }
        };
        let (level, class) = (levels[warning as usize], warning.row().class);
        let muted = match warning {
            _ if class == Class::PedanticOff && self.extension_depth > 0 => true,
            _ if levels[Warning::SystemHeaders as usize] != Level::Ignored => false,
            Warning::Cpp => false,
            // What the user passes to a library's macro is the user's to hear about.
            _ if class == Class::Permissive => self.sources.in_system_header(self.sources.site(loc)),
            _ => self.sources.in_system_header(loc),
        };
        if muted { Level::Ignored } else { level }
    }

    #[cold]
    fn report_warning(&mut self, warning: Warning, loc: Loc, message: &dyn Display) -> Report<'_> {
        match self.level(warning, loc) {
            Level::Ignored => Report(None),
            Level::Warning => self.report(Severity::Warning, Some(warning), loc, message),
            Level::Error => self.report(Severity::Error, Some(warning), loc, message),
        }
    }

    #[cold]
    fn report(&mut self, severity: Severity, warning: Option<Warning>, loc: Loc, message: &dyn Display) -> Report<'_> {
        if self.stopped {
            return Report(None);
        }
        if matches!(severity, Severity::Error | Severity::Fatal) {
            self.errors += 1;
            self.stopped = severity == Severity::Fatal || self.errors == self.max_errors();
        }
        let message = message.to_string();
        self.list.push(Diagnostic { severity, loc, message, warning, ranges: Vec::new(), notes: Vec::new() });
        Report(self.list.last_mut())
    }

    pub(crate) fn max_errors(&self) -> u32 {
        if self.options.max_errors == 0 { Self::DEFAULT_MAX_ERRORS } else { self.options.max_errors }
    }

    /// `#pragma GCC diagnostic push`.
    pub fn push_levels(&mut self) {
        self.pushed.push(self.choices.clone());
    }

    /// `#pragma GCC diagnostic pop`.
    pub fn pop_levels(&mut self, loc: Loc) {
        self.choices = self.pushed.pop().unwrap_or_else(|| self.options.choices.clone());
        self.begin_stretch(loc);
    }

    /// `#pragma GCC diagnostic LEVEL "-WNAME"`. Returns whether gcc has the name.
    pub fn set_level(&mut self, name: &str, level: Level, loc: Loc) -> bool {
        let known = self.choices.set(name, Some(level != Level::Ignored), Some(level == Level::Error));
        self.begin_stretch(loc);
        known
    }

    fn begin_stretch(&mut self, loc: Loc) {
        let levels = self.choices.levels(&self.options);
        let Some(last) = self.stretches.last().filter(|last| last.levels != levels) else { return };
        for (enabled, level) in self.enabled.iter_mut().zip(levels) {
            *enabled |= level != Level::Ignored;
        }
        let from = self.sources.reading_order(loc).max(last.from.clone());
        self.stretches.push(Stretch { from, levels });
    }
}
