//! Runs rows of the pass table on a function, and verifies, times and dumps between them.

use std::any::{Any, TypeId};
use std::ops::Range;
use std::time::Instant;

use brisk_base::activity;
use brisk_ir::{Function, text, verify};
use brisk_target::OptLevel;

use crate::context::Analyses;
use crate::{Bisection, Context, Dump, DumpFormat, Report, Selection, Stage, Unit, UnknownPass};

/// In instructions.
const HUGE: usize = 50_000;

/// How much a pass has changed. Join two with `max` or `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    #[default]
    Nothing,
    /// Instructions, parameters or arguments, but no block or edge.
    Instructions,
    /// Blocks, edges or their probabilities, so that the cached analyses are dropped.
    Flow,
}

impl Changed {
    /// This if the condition holds, else nothing.
    pub fn when(self, condition: bool) -> Changed {
        if condition { self } else { Changed::Nothing }
    }
}

impl std::ops::BitOr for Changed {
    type Output = Changed;

    fn bitor(self, other: Changed) -> Changed {
        self.max(other)
    }
}

impl std::ops::BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Changed) {
        *self = *self | other;
    }
}

/// A pass's fields are its buffers. A thread makes it once, and its output never depends on what an
/// earlier function left in it.
pub trait Pass: Default + Send + 'static {
    const NAME: &'static str;

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed;
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Levels: u8 {
        const O1 = 1;
        const O2 = 2;
        const O3 = 4;
        const SIZE = 8;
        /// A code generator relies on it, so it runs whatever the level and the options say.
        const REQUIRED = 16;
        /// `-O2` and `-O3`: the pass may grow the code.
        const SPEED = 2 | 4;
        /// `-O2`, `-O3` and `-Os`.
        const THOROUGH = 2 | 4 | 8;
        const OPTIMIZING = 1 | 2 | 4 | 8;
    }
}

/// A pass's place in the table. It is skipped if nothing has changed since that pass last ran.
#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    levels: Levels,
    is_tidying: bool,
    needs_loops: bool,
    run: fn(&mut Function, &mut Context<'_>) -> Changed,
}

impl Row {
    pub const fn of<P: Pass>(levels: Levels) -> Row {
        Row {
            name: P::NAME,
            levels,
            is_tidying: false,
            needs_loops: false,
            run: |function, context| context.run::<P>(function),
        }
    }

    /// Marks a row whose changes are no reason to run any but the other such rows again.
    pub const fn tidying(self) -> Row {
        Row { is_tidying: true, ..self }
    }

    /// Marks a row that functions without loops skip.
    pub const fn for_loops(self) -> Row {
        Row { needs_loops: true, ..self }
    }

    fn is_wanted(&self, unit: &Unit<'_>, selection: Selection) -> bool {
        let level = match unit.code.level {
            OptLevel::O0 => Levels::empty(),
            OptLevel::O1 => Levels::O1,
            OptLevel::O2 => Levels::O2,
            OptLevel::O3 => Levels::O3,
            OptLevel::Size => Levels::SIZE,
        };
        self.levels.contains(Levels::REQUIRED)
            || self.levels.intersects(level) && selection == Selection::All && !unit.options.is_disabled(self.name)
    }
}

impl Stage {
    /// In order, for every level at once. A pass may come several times.
    pub fn pass_names(self) -> impl Iterator<Item = &'static str> {
        self.rows().map(|row| row.name)
    }
}

/// One thread's optimizer: the buffers of every pass and analysis, kept from function to function.
#[derive(Default)]
pub struct Optimizer {
    pub report: Report,
    pub(crate) analyses: Analyses,
    pub(crate) buffers: Vec<(TypeId, Option<Box<dyn Any + Send>>)>,
    /// The passes that have run since the function last changed.
    settled: Vec<&'static Row>,
}

impl Optimizer {
    pub fn run(&mut self, stage: Stage, function: &mut Function, unit: Unit<'_>) {
        self.run_part(stage, 0..usize::MAX, function, unit);
    }

    /// Runs those of a stage's passes that have these positions among [`Stage::pass_names`].
    pub fn run_part(&mut self, stage: Stage, part: Range<usize>, function: &mut Function, unit: Unit<'_>) {
        let name = unit.name(function.symbol);
        let selection = unit.options.selection(name);
        if stage == Stage::Late && part.start == 0 && selection == Selection::All && unit.options.bisection.is_some() {
            self.report.bisected.push((function.symbol, Bisection::hash(name)));
        }
        let rows = stage.rows().take(part.end).skip(part.start).filter(|row| row.is_wanted(&unit, selection));
        self.run_rows(rows, function, unit);
        // A huge function's buffers go back, for the next step to use their memory.
        if function.insts.len() > HUGE && matches!(stage, Stage::Early | Stage::Finish) {
            self.buffers.clear();
            self.analyses = Analyses::default();
        }
        match stage {
            _ if unit.options.dumps.is_empty() || part.end < stage.rows().count() => {}
            Stage::Early => self.dump("ssa", function, unit),
            Stage::Late => self.dump("optimized", function, unit),
            _ => {}
        }
    }

    /// Runs one pass by its name, whatever the level.
    pub fn run_pass(&mut self, name: &str, function: &mut Function, unit: Unit<'_>) -> Result<(), UnknownPass> {
        let row = Stage::ALL.iter().flat_map(|stage| stage.rows()).find(|row| row.name == name);
        self.run_rows([row.ok_or_else(|| UnknownPass(name.to_owned()))?], function, unit);
        Ok(())
    }

    /// Makes values of a function's slots, without dumping or timing that.
    pub fn promote(&mut self, function: &mut Function, unit: Unit<'_>) {
        self.context(unit).run::<crate::scalar::Promote>(function);
    }

    /// A context for code outside the table. It starts with no analysis cached.
    pub fn context<'a>(&'a mut self, unit: Unit<'a>) -> Context<'a> {
        self.analyses.forget();
        Context { unit, optimizer: self }
    }

    fn run_rows(&mut self, rows: impl IntoIterator<Item = &'static Row>, function: &mut Function, unit: Unit<'_>) {
        self.analyses.forget();
        self.settled.clear();
        activity::set_function(unit.name(function.symbol));
        for row in rows {
            if self.settled.iter().any(|settled| settled.name == row.name)
                || row.needs_loops && (Context { unit, optimizer: self }).loops(function).is_empty()
            {
                continue;
            }
            activity::set_pass(row.name);
            let start = unit.options.time_report.then(Instant::now);
            if (row.run)(function, &mut Context { unit, optimizer: self }) != Changed::Nothing {
                self.settled.retain(|settled| row.is_tidying && !settled.is_tidying);
            }
            self.settled.push(row);
            if let Some(start) = start {
                self.report.add_time(row.name, start.elapsed());
            }
            if !self.inspect(row.name, function, unit) {
                return;
            }
        }
    }

    /// Dumps and verifies a function after a pass, as the options ask. Returns whether it is sound.
    pub fn inspect(&mut self, pass: &'static str, function: &Function, unit: Unit<'_>) -> bool {
        self.dump(pass, function, unit);
        let verdict = if unit.code.checking { verify(function, unit.symbols) } else { Ok(()) };
        if let Err(fault) = &verdict {
            let name = String::from_utf8_lossy(unit.name(function.symbol));
            self.report.faults.push(format!("after the pass '{pass}' on '{name}': {fault}"));
        }
        verdict.is_ok()
    }

    fn dump(&mut self, pass: &'static str, function: &Function, unit: Unit<'_>) {
        for &(_, format) in unit.options.dumps.iter().filter(|(name, _)| name == pass || name == "all") {
            let text = match format {
                DumpFormat::Text => text::function(function, unit.symbols, unit.names),
                DumpFormat::Graphviz => text::graph(function, unit.symbols, unit.names),
            };
            self.report.dumps.push(Dump { function: function.symbol, pass, format, text });
        }
    }
}
