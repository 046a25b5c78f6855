//! OpenMP's directives: those of version 3.1, with `simd`, `taskgroup` and the dependences of tasks.
//!
//! The preprocessor gives a directive as one token, with its macros expanded. Its tokens are put back in front
//! of the parser with a semicolon after them, so clauses are read like any other C. What comes of it is a
//! language-neutral [`Directive`]; only `atomic`, `flush` and `threadprivate` are finished here.

mod atomic;
mod check;
mod clause;
mod data;
mod loops;

use brisk_cpp::OpenMp;
pub use check::Regions;
use clause::{Allowed, Clauses};

use crate::prelude::*;

/// A directive, or the inner half of one that is combined with `parallel`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Parallel,
    For,
    Simd,
    ForSimd,
    Sections,
    Single,
    Master,
    Critical,
    Ordered,
    Task,
    TaskGroup,
    Barrier,
    TaskWait,
    TaskYield,
}

const SHAPES: [(&str, Shape); 14] = [
    ("parallel", Shape::Parallel),
    ("for", Shape::For),
    ("simd", Shape::Simd),
    ("for simd", Shape::ForSimd),
    ("sections", Shape::Sections),
    ("single", Shape::Single),
    ("master", Shape::Master),
    ("critical", Shape::Critical),
    ("ordered", Shape::Ordered),
    ("task", Shape::Task),
    ("taskgroup", Shape::TaskGroup),
    ("barrier", Shape::Barrier),
    ("taskwait", Shape::TaskWait),
    ("taskyield", Shape::TaskYield),
];

impl Shape {
    fn named(word: &str) -> Option<Shape> {
        SHAPES.iter().find(|&&(name, _)| name == word).map(|&(_, shape)| shape)
    }

    fn name(self) -> &'static str {
        SHAPES[self as usize].0
    }

    fn shares_work(self) -> bool {
        matches!(self, Shape::For | Shape::ForSimd | Shape::Sections | Shape::Single)
    }
}

impl Parser {
    /// The word with this number in the current token, if that is a pragma.
    fn pragma_word(&self, number: usize) -> &[u8] {
        let token = self.at(Kind::Pragma).then(|| self.pp.pragma(self.token).get(number)).flatten();
        token.filter(|token| token.kind.is_word()).map_or(&[], |token| self.pp.names.bytes(token.name()))
    }

    /// Whether the current token is a directive that counts.
    pub(crate) fn at_openmp(&self) -> bool {
        self.pragma_word(0) == b"omp" && (self.pp.options.openmp == OpenMp::Full || self.pragma_word(1) == b"simd")
    }

    /// Makes the directive's tokens the next ones. The semicolon that ends them has the place that this gives.
    fn open_directive(&mut self) -> Loc {
        let pragma = self.take();
        let end = Token::new(Kind::Semicolon, 0, pragma.loc);
        self.replay(&[&self.pp.pragma(pragma)[1..], &[end]].concat());
        self.muted = false;
        pragma.loc
    }

    fn close_directive(&mut self, loc: Loc) {
        if self.at(Kind::Semicolon) && self.token.loc == loc {
            self.advance();
        } else {
            self.expected("the end of the directive");
        }
    }

    /// The current token's text if it is an identifier or a keyword.
    fn word(&self) -> String {
        if self.token.kind.is_word() { self.pp.names.text(self.token.name()).into() } else { String::new() }
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(self.token.kind)
    }

    /// Reports an error in a directive, and skips what is left of that.
    fn refuse_directive(&mut self, end: Loc, text: &str) {
        error!(self, if self.at(Kind::End) { end } else { self.token.loc }, "{}", text);
        while !(self.at(Kind::End) || self.at(Kind::Semicolon) && self.token.loc == end) {
            self.advance();
        }
    }

    /// Reads a directive where no statement can be.
    #[cold]
    pub(crate) fn openmp_declaration(&mut self) {
        let loc = self.open_directive();
        match self.word().as_str() {
            "threadprivate" => self.thread_private(),
            word if Shape::named(word).is_some() || matches!(word, "atomic" | "flush" | "section") => self
                .refuse_directive(loc, &format!("'#pragma omp {word}' is allowed only among a function's statements")),
            _ => self.unknown_directive(loc),
        }
        self.close_directive(loc);
    }

    fn unknown_directive(&mut self, loc: Loc) {
        let mut word = self.word();
        if word.is_empty() {
            return self.refuse_directive(loc, "expected the name of a directive after '#pragma omp'");
        } else if matches!(word.as_str(), "declare" | "begin" | "end") && self.peek().kind.is_word() {
            let second = self.peek().name();
            word = format!("{word} {}", self.pp.names.text(second));
        }
        self.refuse_directive(loc, &format!("'#pragma omp {word}' is not supported"));
    }

    /// Reads a directive with the statement that it governs. `is_item` says that it stands in a block.
    #[cold]
    pub(crate) fn openmp_statement(&mut self, is_item: bool) {
        let loc = self.open_directive();
        let word = self.word();
        if !is_item && matches!(word.as_str(), "barrier" | "flush" | "taskwait" | "taskyield" | "threadprivate") {
            error!(self, loc, "'#pragma omp {}' is not a statement; it needs braces around it here", &word);
        }
        match (word.as_str(), Shape::named(&word)) {
            (_, Some(shape)) => return self.nested(|parser| parser.construct(shape, loc)),
            ("atomic", _) => return self.atomic_directive(loc),
            ("flush", _) => self.flush_directive(loc),
            ("threadprivate", _) => self.thread_private(),
            ("section", _) => self.refuse_directive(loc, "'#pragma omp section' must be directly inside 'sections'"),
            _ => self.unknown_directive(loc),
        }
        self.close_directive(loc);
    }

    fn construct(&mut self, mut shape: Shape, loc: Loc) {
        self.advance();
        let is_parallel = shape == Shape::Parallel;
        if let (true, Some(inner @ (Shape::For | Shape::Sections | Shape::Master))) =
            (is_parallel, Shape::named(&self.word()))
        {
            self.advance();
            shape = inner;
        }
        if shape == Shape::For && self.eat_word("simd") {
            shape = Shape::ForSimd;
        }
        let name = (shape == Shape::Critical && self.at(Kind::LeftParen))
            .then(|| self.in_parentheses(|parser| parser.expect_identifier().map(|token| token.name())))
            .flatten();
        let is_combined = is_parallel && shape != Shape::Parallel;
        let allowed =
            if is_combined { (Allowed::of(shape) | Allowed::PARALLEL) - Allowed::NO_WAIT } else { Allowed::of(shape) };
        let title = format!("{}{}", if is_combined { "parallel " } else { "" }, shape.name());
        let mut clauses = self.clauses(allowed, &title, loc);
        self.close_directive(loc);
        if self.cursor.is_unwinding() {
            return;
        } else if clauses.orders_lanes && !clauses.orders_threads {
            // The iterations of a `simd` loop keep their order anyway.
            let block = self.structured_block(None, Self::substatement);
            return self.function.statements.extend(block);
        } else if !is_combined {
            return self
                .region(shape, name, clauses, loc, |parser, clauses| parser.contents(shape, name, clauses, loc));
        }
        // The inner half makes the private copies, so that what it computes first can still see the originals.
        let mut outer = clauses.take_parallel_half(shape != Shape::Master);
        outer.listed.extend(clauses.data.iter().map(|&(variable, _)| variable));
        self.region(Shape::Parallel, None, outer, loc, |parser, outer| {
            let start = parser.function.statements.len();
            parser.region(shape, None, clauses, loc, |parser, clauses| parser.contents(shape, None, clauses, loc));
            (parser.parallel(outer, loc), Some(parser.block_from(start, loc)))
        });
    }

    /// Emits a directive, with the construct and the body that `read` gives.
    fn region(
        &mut self,
        shape: Shape,
        name: Option<Name>,
        mut clauses: Clauses,
        loc: Loc,
        read: impl FnOnce(&mut Self, &mut Clauses) -> (Construct, Option<StmtId>),
    ) {
        let (start, scope) = (self.function.statements.len(), self.scopes.enter());
        self.enter_region(shape, name, &clauses, loc);
        let (construct, body) = read(self, &mut clauses);
        let directive = Directive { construct, data: std::mem::take(&mut clauses.data), body };
        let directive = self.body.directives.push(directive);
        self.leave_region(directive, &clauses, loc);
        self.leave_scope(scope);
        self.emit(loc, StmtKind::Directive(directive));
        let block = self.block_from(start, loc);
        self.function.statements.push(block);
    }

    fn parallel(&mut self, clauses: &Clauses, loc: Loc) -> Construct {
        let threads = clauses.condition.map(|condition| {
            let many = clauses.threads.unwrap_or_else(|| self.body.constant(Type::U32, 0));
            let arms = [many, self.body.constant(Type::U32, 1)];
            let arms = self.body.expr_list(&arms);
            self.node(Type::U32, ExprKind::Conditional(condition, arms), loc).expr
        });
        Construct::Parallel { threads: threads.or(clauses.threads), binding: clauses.binding }
    }

    fn contents(
        &mut self,
        shape: Shape,
        name: Option<Name>,
        clauses: &mut Clauses,
        loc: Loc,
    ) -> (Construct, Option<StmtId>) {
        let waits = !clauses.no_wait;
        let construct = match shape {
            Shape::For | Shape::Simd | Shape::ForSimd => return self.loop_nest(shape, clauses),
            Shape::Sections => return (Construct::Sections { waits }, Some(self.sections(loc))),
            Shape::Barrier => return (Construct::Barrier, None),
            Shape::TaskWait => return (Construct::TaskWait, None),
            Shape::TaskYield => return (Construct::TaskYield, None),
            Shape::Parallel => self.parallel(clauses, loc),
            Shape::Single => Construct::Single { waits },
            Shape::Master => Construct::Master,
            Shape::Critical => Construct::Critical(name),
            Shape::Ordered => Construct::Ordered,
            Shape::TaskGroup => Construct::TaskGroup,
            Shape::Task => Construct::Task(Task { deferred: clauses.condition, ..std::mem::take(&mut clauses.task) }),
        };
        (construct, self.structured_block(None, Self::substatement))
    }

    /// The first `section` directive may be left out. A section runs to the next one, as since OpenMP 5.1.
    fn sections(&mut self, loc: Loc) -> StmtId {
        let start = self.function.statements.len();
        let at_section = |parser: &Self| parser.at_openmp() && parser.pragma_word(1) == b"section";
        self.expect(Kind::LeftBrace);
        let list = self.start_list();
        while self.next_item(list) {
            let loc = self.token.loc;
            if at_section(self) {
                let end = self.open_directive();
                self.advance();
                self.close_directive(end);
            }
            let section = self.structured_block(None, |parser| {
                let (start, scope) = (parser.function.statements.len(), parser.scopes.enter());
                while parser.next_item(list) && !at_section(parser) {
                    parser.nested(Self::block_item);
                }
                parser.leave_scope(scope);
                parser.block_from(start, loc)
            });
            self.function.statements.push(section);
        }
        self.expect(Kind::RightBrace);
        self.block_from(start, loc)
    }

    /// A list of variables makes no difference: all of memory is flushed.
    fn flush_directive(&mut self, loc: Loc) {
        self.advance();
        if self.at(Kind::LeftParen) {
            self.in_parentheses(|parser| parser.each_item(|parser| _ = parser.listed_variable()));
        } else {
            ["seq_cst", "acq_rel", "acquire", "release"].into_iter().any(|order| self.eat_word(order));
        }
        let order = self.body.constant(INT, atomic::SEQUENTIAL);
        let fence = self.intrinsic(Type::VOID, Intrinsic::ThreadFence, &[order], loc);
        self.emit(loc, StmtKind::Evaluate(fence.expr));
    }
}
