//! OpenMP's directives, for any language. They are expanded onto libgomp before lowering.
//!
//! A combined directive is two, one inside the other. `atomic` and `flush` are the atomic intrinsics, and a
//! `threadprivate` variable is a thread-local one. No jump enters or leaves the body of a directive.

use brisk_base::{Name, define_id};

use crate::{Comparison, ExprId, LabelId, LocalId, StmtId, Variable};

define_id!(pub DirectiveId, "directive");

#[derive(Clone, Debug)]
pub struct Directive {
    pub construct: Construct,
    /// How variables are shared. `Parallel` shares any that is not here, and that it does not declare.
    pub data: Vec<(Variable, Sharing)>,
    pub body: Option<StmtId>,
}

#[derive(Clone, Debug)]
pub enum Construct {
    /// `threads` is a `U32`, with zero for the default. `binding` is libgomp's number of a `proc_bind` policy.
    Parallel {
        threads: Option<ExprId>,
        binding: u8,
    },
    /// The body is that of the innermost loop. Without a schedule, one thread runs it all, as `simd` asks.
    Loop {
        levels: Vec<LoopLevel>,
        next: LabelId,
        schedule: Option<Schedule>,
        waits: bool,
    },
    /// The body is a `Block` with one statement for each section.
    Sections {
        waits: bool,
    },
    Single {
        waits: bool,
    },
    Master,
    Critical(Option<Name>),
    Ordered,
    Barrier,
    Task(Task),
    TaskWait,
    TaskYield,
    TaskGroup,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    /// A `Bool`, as is `is_final`.
    pub deferred: Option<ExprId>,
    pub is_final: Option<ExprId>,
    /// An `I32`.
    pub priority: Option<ExprId>,
    /// Each is an address, and whether the task writes there.
    pub dependences: Vec<(ExprId, bool)>,
    /// Otherwise it copies the variables that no clause names and that the team does not share.
    pub shares_all: bool,
}

/// `for (variable = start; variable test bound; variable += step)`, on an integer or a pointer.
#[derive(Clone, Copy, Debug)]
pub struct LoopLevel {
    pub variable: Variable,
    /// Of the variable's type.
    pub start: ExprId,
    /// Any order, but not `Equal` or `NotEqual`.
    pub test: Comparison,
    /// Of the type that the comparison is made in.
    pub bound: ExprId,
    /// An `I64`, which for a pointer counts elements.
    pub step: ExprId,
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub kind: ScheduleKind,
    /// An `I64`.
    pub chunk: Option<ExprId>,
    /// The loop may contain `Ordered` directives.
    pub ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleKind {
    Static,
    Dynamic,
    Guided,
    Runtime,
}

#[derive(Clone, Copy, Debug)]
pub enum Sharing {
    Shared,
    /// A copy that starts with the original's value if `first`, and leaves its last value there if `last`.
    Private {
        first: bool,
        last: bool,
    },
    Reduction(Reduction),
    /// A loop's copy that grows by this `I64` with each iteration.
    Linear(ExprId),
    /// A thread-local variable that starts as the primary thread's.
    CopyIn,
    /// A private variable that every thread gets from the one that ran the `Single`.
    CopyPrivate,
}

/// A copy whose elements start as `identity`, and are merged into the original's at the end.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// A scalar or complex value, of the type of the variable's elements.
    pub identity: ExprId,
    /// Two locals of that type, which `combined` reads.
    pub operands: [LocalId; 2],
    pub combined: ExprId,
    /// The first element and the count, as `U64`s, if only part of an array or of what a pointer points to
    /// takes part.
    pub section: Option<[ExprId; 2]>,
}

impl Construct {
    pub fn name(&self) -> &'static str {
        match self {
            Construct::Parallel { .. } => "parallel",
            Construct::Loop { schedule: Some(_), .. } => "for",
            Construct::Loop { schedule: None, .. } => "simd",
            Construct::Sections { .. } => "sections",
            Construct::Single { .. } => "single",
            Construct::Master => "master",
            Construct::Critical(_) => "critical",
            Construct::Ordered => "ordered",
            Construct::Barrier => "barrier",
            Construct::Task(_) => "task",
            Construct::TaskWait => "taskwait",
            Construct::TaskYield => "taskyield",
            Construct::TaskGroup => "taskgroup",
        }
    }
}

impl Directive {
    /// Shows the expressions of its clauses and of its loops' headers.
    pub fn for_each_expression(&self, mut see: impl FnMut(ExprId)) {
        match &self.construct {
            Construct::Parallel { threads, .. } => threads.iter().copied().for_each(&mut see),
            Construct::Loop { levels, schedule, .. } => {
                levels.iter().flat_map(|level| [level.start, level.bound, level.step]).for_each(&mut see);
                schedule.and_then(|schedule| schedule.chunk).into_iter().for_each(&mut see);
            }
            Construct::Task(Task { deferred, is_final, priority, dependences, .. }) => {
                [*deferred, *is_final, *priority].into_iter().flatten().for_each(&mut see);
                dependences.iter().for_each(|&(address, _)| see(address));
            }
            _ => {}
        }
        for (_, sharing) in &self.data {
            match *sharing {
                Sharing::Linear(step) => see(step),
                Sharing::Reduction(Reduction { section: Some(section), .. }) => section.into_iter().for_each(&mut see),
                _ => {}
            }
        }
    }
}
