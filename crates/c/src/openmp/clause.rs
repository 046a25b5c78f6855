//! The clauses of a directive, but for the lists of variables.

use super::Shape;
use crate::prelude::*;

bitflags::bitflags! {
    /// Groups of clauses that directives take together.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Allowed: u32 {
        const IF = 1 << 0;
        const TEAM = 1 << 1;
        const SHARED = 1 << 2;
        const PRIVATE = 1 << 3;
        const FIRST_PRIVATE = 1 << 4;
        const LAST_PRIVATE = 1 << 5;
        const REDUCTION = 1 << 6;
        const COPY_PRIVATE = 1 << 7;
        const NO_WAIT = 1 << 8;
        const LOOP = 1 << 9;
        const SCHEDULE = 1 << 10;
        const SIMD = 1 << 11;
        const TASK = 1 << 12;
        const HINT = 1 << 13;
        const THREADS = 1 << 14;
        const PARALLEL = Self::IF.bits() | Self::TEAM.bits() | Self::SHARED.bits() | Self::PRIVATE.bits()
            | Self::FIRST_PRIVATE.bits() | Self::REDUCTION.bits();
    }
}

const CLAUSES: [(Allowed, &str); 15] = [
    (Allowed::IF, "if"),
    (Allowed::TEAM, "num_threads proc_bind copyin"),
    (Allowed::SHARED, "shared default"),
    (Allowed::PRIVATE, "private"),
    (Allowed::FIRST_PRIVATE, "firstprivate"),
    (Allowed::LAST_PRIVATE, "lastprivate"),
    (Allowed::REDUCTION, "reduction"),
    (Allowed::COPY_PRIVATE, "copyprivate"),
    (Allowed::NO_WAIT, "nowait"),
    (Allowed::LOOP, "collapse linear"),
    (Allowed::SCHEDULE, "schedule ordered"),
    (Allowed::SIMD, "safelen simdlen aligned"),
    (Allowed::TASK, "final priority depend untied mergeable"),
    (Allowed::HINT, "hint"),
    (Allowed::THREADS, "threads simd"),
];

/// A deeper nest would be a mistake, and each level costs a division.
const MOST_COLLAPSED: i128 = 256;

impl Allowed {
    pub fn of(shape: Shape) -> Allowed {
        let copies = Self::PRIVATE | Self::FIRST_PRIVATE;
        let results = Self::LAST_PRIVATE | Self::REDUCTION;
        match shape {
            Shape::Parallel => Self::PARALLEL,
            Shape::For => Self::of(Shape::Sections) | Self::LOOP | Self::SCHEDULE,
            Shape::Simd => Self::IF | Self::PRIVATE | results | Self::LOOP | Self::SIMD,
            Shape::ForSimd => Self::of(Shape::For) | Self::of(Shape::Simd),
            Shape::Sections => copies | results | Self::NO_WAIT,
            Shape::Single => copies | Self::COPY_PRIVATE | Self::NO_WAIT,
            Shape::Task => copies | Self::IF | Self::SHARED | Self::TASK,
            Shape::Critical => Self::HINT,
            Shape::Ordered => Self::THREADS,
            _ => Self::empty(),
        }
    }
}

#[derive(Default)]
pub(super) struct Clauses {
    pub data: Vec<(Variable, Sharing)>,
    /// Further variables whose sharing is settled, by the other half of a combined directive.
    pub listed: Vec<Variable>,
    pub needs_listing: bool,
    /// A `Bool`.
    pub condition: Option<ExprId>,
    pub threads: Option<ExprId>,
    pub binding: u8,
    pub no_wait: bool,
    pub collapse: usize,
    pub schedule: Option<(ScheduleKind, Option<ExprId>)>,
    pub ordered: bool,
    /// What an `ordered` construct puts in order: threads, the lanes of a `simd` loop, or both.
    pub orders_threads: bool,
    pub orders_lanes: bool,
    pub task: Task,
}

impl Clauses {
    /// Splits those of a combined directive. The end of the region makes the inner half wait anyway.
    pub fn take_parallel_half(&mut self, keeps_copies: bool) -> Clauses {
        let moves = |(_, sharing): &mut (_, _)| !keeps_copies || matches!(sharing, Sharing::Shared | Sharing::CopyIn);
        self.no_wait = true;
        Clauses {
            data: self.data.extract_if(.., moves).collect(),
            needs_listing: std::mem::take(&mut self.needs_listing),
            condition: self.condition.take(),
            threads: self.threads.take(),
            binding: self.binding,
            ..Clauses::default()
        }
    }
}

impl Parser {
    pub(super) fn in_parentheses<R>(&mut self, read: impl FnOnce(&mut Self) -> R) -> R {
        self.expect(Kind::LeftParen);
        let result = read(self);
        self.expect(Kind::RightParen);
        result
    }

    pub(super) fn each_item(&mut self, mut read: impl FnMut(&mut Self)) {
        read(self);
        while self.eat(Kind::Comma) {
            read(self);
        }
    }

    /// Reads one of some words, and gives what goes with it.
    pub(super) fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> T {
        let found = choices.iter().find(|(word, _)| self.eat_word(word));
        if found.is_none() {
            let words: Vec<_> = choices.iter().map(|(word, _)| format!("'{word}'")).collect();
            self.expected(&format!("one of {}", words.join(", ")));
        }
        found.unwrap_or(&choices[0]).1
    }

    /// `title` names the directive in messages, and `end` is where it ends.
    pub(super) fn clauses(&mut self, allowed: Allowed, title: &str, end: Loc) -> Clauses {
        let (mut clauses, mut seen) = (Clauses { collapse: 1, ..Clauses::default() }, HashSet::default());
        while self.token.kind.is_word() || self.at(Kind::Comma) && self.peek().kind.is_word() && self.eat(Kind::Comma) {
            let (word, loc) = (self.word(), self.token.loc);
            self.muted = false;
            match CLAUSES.iter().find(|(_, words)| words.split(' ').any(|known| known == word)) {
                None => self.refuse_directive(end, &format!("'{word}' is not supported in '#pragma omp {title}'")),
                Some(&(group, _)) if !allowed.contains(group) => {
                    self.refuse_directive(end, &format!("'{word}' is not valid for '#pragma omp {title}'"))
                }
                Some(_) => {
                    self.advance();
                    if !self.clause(&word, allowed, &mut clauses) && !seen.insert(word.clone()) {
                        error!(self, loc, "too many '{}' clauses", &word);
                    }
                }
            }
        }
        if clauses.no_wait && clauses.data.iter().any(|(_, sharing)| matches!(sharing, Sharing::CopyPrivate)) {
            error!(self, end, "'copyprivate' cannot be used with 'nowait'");
        }
        clauses
    }

    /// Reads what follows the name of a clause. Returns whether a directive may have several of it.
    fn clause(&mut self, word: &str, allowed: Allowed, clauses: &mut Clauses) -> bool {
        match word {
            "nowait" => clauses.no_wait = true,
            "ordered" if self.at(Kind::LeftParen) => {
                error!(self, self.token.loc, "'ordered' with a number of loops is not supported");
                self.skip_balanced(Kind::LeftParen, Kind::RightParen, |_| {});
            }
            "ordered" => clauses.ordered = true,
            "threads" => clauses.orders_threads = true,
            "simd" => clauses.orders_lanes = true,
            // These only permit what need not be done.
            "untied" | "mergeable" => {}
            _ => return self.in_parentheses(|parser| parser.arguments_of_clause(word, allowed, clauses)),
        }
        false
    }

    fn arguments_of_clause(&mut self, word: &str, allowed: Allowed, clauses: &mut Clauses) -> bool {
        match word {
            "if" => {
                let mut is_simd = false;
                if self.token.kind.is_word() && self.peek().kind == Kind::Colon {
                    let constructs = [("parallel", Allowed::TEAM), ("task", Allowed::TASK), ("simd", Allowed::SIMD)];
                    let constructs: Vec<_> =
                        constructs.into_iter().filter(|&(_, group)| allowed.contains(group)).collect();
                    is_simd = self.one_of(&constructs) == Allowed::SIMD;
                    self.expect(Kind::Colon);
                }
                let condition = self.truth_clause();
                if is_simd {
                    return true;
                }
                clauses.condition = Some(condition);
            }
            "final" => clauses.task.is_final = Some(self.truth_clause()),
            "num_threads" => clauses.threads = Some(self.integer_clause(word, Type::U32, 1)),
            "priority" => clauses.task.priority = Some(self.integer_clause(word, INT, 0)),
            "proc_bind" => clauses.binding = self.one_of(&[("master", 2), ("primary", 2), ("close", 3), ("spread", 4)]),
            "default" => {
                clauses.needs_listing = self.one_of(&[("shared", false), ("none", true)]);
                clauses.task.shares_all = !clauses.needs_listing;
            }
            "collapse" => clauses.collapse = self.positive_constant(word, MOST_COLLAPSED) as usize,
            "safelen" | "simdlen" => _ = self.positive_constant(word, i128::MAX),
            "hint" => _ = self.integer_constant("the hint"),
            "schedule" => clauses.schedule = Some(self.schedule_clause()),
            _ => {
                self.list_clause(word, clauses);
                return true;
            }
        }
        false
    }

    fn truth_clause(&mut self) -> ExprId {
        let operand = self.expression();
        let condition = self.condition(operand);
        self.convert(condition, Type::BOOL)
    }

    /// An integer, converted to `ty`. A constant below `least` is an error.
    pub(super) fn integer_clause(&mut self, clause: &str, ty: Type, least: i128) -> ExprId {
        let operand = self.assignment_expression();
        let mut value = self.value(operand);
        if !self.is_integer(value.ty) {
            value = invalid!(self, at(value.loc).since(value.loc), "'{}' needs an integer, not {}", clause, value.ty);
        } else if self
            .known(value)
            .is_some_and(|known| known < least && (known >= 0 || self.unit.types.is_signed(value.ty)))
        {
            warning!(self, Always, value.loc, "the value in '{}' must be at least {}", clause, least);
            value = self.constant(INT, least, value.loc);
        }
        self.convert(value, ty)
    }

    pub(super) fn positive_constant(&mut self, clause: &str, most: i128) -> i128 {
        let loc = self.token.loc;
        let value = self.integer_constant(&format!("the value in '{clause}'")).map_or(1, |(value, _)| value);
        if value < 1 {
            error!(self, loc, "the value in '{}' must be positive", clause);
        } else if value > most {
            error!(self, loc, "the value in '{}' must be at most {}", clause, most);
        }
        if (1..=most).contains(&value) { value } else { 1 }
    }

    /// Chunks are always dealt in order, which every modifier allows.
    fn schedule_clause(&mut self) -> (ScheduleKind, Option<ExprId>) {
        use ScheduleKind::*;
        let modifiers = [("monotonic", ()), ("nonmonotonic", ()), ("simd", ())];
        if modifiers.iter().any(|&(word, ())| word == self.word()) {
            self.each_item(|parser| parser.one_of(&modifiers));
            self.expect(Kind::Colon);
        }
        let (word, loc) = (self.word(), self.token.loc);
        let kind = self.one_of(&[
            ("static", Static),
            ("dynamic", Dynamic),
            ("guided", Guided),
            ("runtime", Runtime),
            ("auto", Static),
        ]);
        let chunk = self.eat(Kind::Comma).then(|| self.integer_clause("schedule", Type::I64, 1));
        if chunk.is_some() && matches!(word.as_str(), "runtime" | "auto") {
            error!(self, loc, "the schedule '{}' takes no chunk size", &word);
        }
        (kind, chunk)
    }
}
