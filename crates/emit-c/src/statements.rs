//! A function's body, with its blocks arranged into `if`s and loops again.
//!
//! A block that one edge enters is written where that edge is. Any other follows the block that dominates it,
//! or the outermost loop around that one which it is not part of. A jump is then left out where control falls
//! to its target anyway, becomes `continue` or `break` where that fits, and is a `goto` otherwise.

use brisk_base::{BitSet, HashMap, HashSet, IdVec, Loc, with_stack};
use brisk_emit::generic::{self, Asm, Body, End, Expr, Jump, Node, Shape, Statement, VariableId};
use brisk_emit::{Kind, Scalar};
use brisk_ir::{BlockId, Case, Cfg, Dominators, Function, Loops};

use crate::declarations::File;
use crate::expressions::{Level, number};
use crate::types::{Types, declare, is_free, string_literal};

/// Deeper blocks go to the end of the function. Compilers limit nesting, and so do readers.
const DEEPEST: usize = 24;
const LONGEST_LISTED_RANGE: i64 = 16;

pub struct Writer<'a> {
    pub file: &'a File<'a>,
    pub body: &'a Body,
    pub names: IdVec<VariableId, String>,
    ranks: IdVec<BlockId, u32>,
    headers: BitSet<BlockId>,
    nested: BitSet<BlockId>,
    /// What follows each block, inside and outside the loop that it may head.
    followers: IdVec<BlockId, [Vec<BlockId>; 2]>,
    labelled: BitSet<BlockId>,
    postponed: Vec<BlockId>,
    lines: Vec<Line>,
    recursion: u32,
}

enum Line {
    Code(usize, Loc, String),
    Label(BlockId),
}

/// Where control goes without a `goto`.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: usize,
    next: Option<BlockId>,
    on_continue: Option<BlockId>,
    on_break: Option<BlockId>,
}

impl Context {
    fn deeper(self) -> Context {
        Context { depth: self.depth + 1, ..self }
    }
}

fn variable_names(file: &File<'_>, body: &Body) -> IdVec<VariableId, String> {
    let (mut taken, mut counts) = (HashSet::default(), HashMap::default());
    let mut name = |wanted: Option<String>| {
        let (stem, mut name) = wanted.map_or(("t".to_owned(), String::new()), |name| (format!("{name}_"), name));
        while !is_free(&name) || file.has_identifier(&name) || !taken.insert(name.clone()) {
            let count: &mut u32 = counts.entry(stem.clone()).or_default();
            *count += 1;
            name = format!("{}{count}", if is_free(&stem) { &stem } else { "local_" });
        }
        name
    };
    body.variables
        .iter()
        .map(|variable| name(variable.name.map(|it| file.module.names.text(it).into_owned())))
        .collect()
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a File<'a>, function: &Function, body: &'a Body) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let (mut headers, mut nested, mut labelled) = <(BitSet<_>, BitSet<_>, BitSet<_>)>::default();
        let mut followers: IdVec<BlockId, [Vec<BlockId>; 2]> = IdVec::filled(Default::default(), function.blocks.len());
        for &block in &cfg.order()[1..] {
            let own = loops.headed_by(block);
            own.into_iter().for_each(|_| _ = headers.insert(block));
            let above = dominators.parent(block).expect("only the entry has no dominator");
            let (mut left, mut around) = (None, loops.innermost(above));
            while let Some(id) = around.filter(|&id| !loops.contains(id, block)) {
                (left, around) = (Some(loops[id].header), loops[id].parent);
            }
            let entries =
                cfg.predecessors(block).iter().filter(|edge| !own.is_some_and(|id| loops.contains(id, edge.block)));
            if function[block].label.is_some() {
                labelled.insert(block);
            }
            // A short way out of the function from the middle of a loop reads best where it is taken.
            let is_near = left.is_none_or(|header| {
                header != above && function[block].edges.is_empty() && function[block].insts.len() < 8
            });
            match left {
                _ if is_near && entries.count() == 1 && !labelled.contains(block) => _ = nested.insert(block),
                None => followers[above][0].push(block),
                Some(header) => followers[header][1].push(block),
            }
        }
        let ranks = function.blocks.ids().map(|block| cfg.rank(block)).collect();
        let (names, postponed, lines) = (variable_names(file, body), Vec::new(), Vec::new());
        Writer { file, body, names, ranks, headers, nested, followers, labelled, postponed, lines, recursion: 0 }
    }

    pub fn types(&self) -> &Types {
        &self.file.types
    }

    pub fn label(&self, block: BlockId) -> String {
        format!("block{}", self.ranks[block])
    }

    fn line(&mut self, context: Context, loc: Loc, text: impl Into<String>) {
        self.lines.push(Line::Code(context.depth, loc, text.into()));
    }

    fn assignment(&self, place: &str, value: &Node) -> String {
        if let Expr::Binary(op @ (generic::Binary::Add | generic::Binary::Subtract), a, b) = &*value.expr
            && matches!(*a.expr, Expr::Variable(same) if self.names[same] == place)
        {
            let added = if let Expr::Number(_) = *b.expr { self.converted(b) } else { self.expression(b) };
            return format!("{place} {}= {};", if *op == generic::Binary::Add { '+' } else { '-' }, added.0);
        }
        format!("{place} = {};", self.converted(value).0)
    }

    fn asm(&self, asm: &Asm) -> String {
        let operand = |(constraint, node): &(String, Node)| match &*node.expr {
            Expr::Load(memory) if constraint.ends_with(['m', 'Q']) && self.whole_object(memory).is_some() => {
                format!("\"{constraint}\"({})", self.place(memory).0)
            }
            Expr::Number(_) => {
                format!("\"{constraint}\"(({})({}))", self.types().scalar(node.ty), self.expression(node).0)
            }
            _ => format!("\"{constraint}\"({})", self.expression(node).0),
        };
        let [outputs, inputs] =
            [&asm.outputs, &asm.inputs].map(|list| list.iter().map(operand).collect::<Vec<_>>().join(", "));
        let clobbers: Vec<String> = asm.clobbers.iter().map(|name| format!("\"{name}\", ")).collect();
        let (volatile, template) =
            (if asm.is_volatile { " volatile" } else { "" }, string_literal(asm.template.as_bytes(), ""));
        format!("__asm__{volatile}({template} : {outputs} : {inputs} : {}\"cc\");", clobbers.concat())
    }

    fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(variable, value) => self.assignment(&self.names[*variable], value),
            Statement::AssignMember(variable, member, value) => {
                self.assignment(&format!("{}.{}", self.names[*variable], ["first", "second"][*member]), value)
            }
            Statement::Choose(variable, test, then, otherwise) => {
                let [test, then, otherwise] = [test, then, otherwise].map(|node| self.expression(node).0);
                format!("{} = {test} ? {then} : {otherwise};", self.names[*variable])
            }
            Statement::Store(memory, value) => match self.whole_object(memory) {
                Some((name, declared)) if !self.file.is_constant(memory) => {
                    self.assignment(name, &generic::cast(value.clone(), declared))
                }
                _ => self.assignment(&self.place(memory).0, value),
            },
            Statement::Evaluate(value) => {
                let text = self.expression(value).0;
                let is_builtin = matches!(*value.expr, Expr::Builtin(..));
                format!("{};", text.strip_prefix("(char *)").filter(|_| is_builtin).unwrap_or(&text))
            }
            Statement::VaStart(list) => {
                let last = &self.names[VariableId::new(self.body.parameter_count - 1)];
                format!("__builtin_va_start(*(__builtin_va_list *){}, {last});", self.expression(list).at(Level::Unary))
            }
            Statement::Asm(asm) => self.asm(asm),
        }
    }

    /// Returns whether control can reach the end of what it writes, as do the next five.
    fn jump(&mut self, jump: &Jump, loc: Loc, context: Context) -> bool {
        for (variable, value) in &jump.assignments {
            self.line(context, loc, self.assignment(&self.names[*variable], value));
        }
        let target = jump.target;
        let text = match Some(target) {
            _ if self.nested.contains(target) && context.depth < DEEPEST => return self.tree(target, context),
            target if target == context.next => return true,
            target if target == context.on_continue => "continue;".to_owned(),
            target if target == context.on_break => "break;".to_owned(),
            _ => {
                if self.nested.contains(target) {
                    self.nested.remove(target);
                    self.postponed.push(target);
                }
                self.labelled.insert(target);
                format!("goto {};", self.label(target))
            }
        };
        self.line(context, loc, text);
        false
    }

    fn branch(&mut self, test: &Node, expected: Option<bool>, jumps: &[Jump; 2], loc: Loc, context: Context) -> bool {
        // The arm that is nested is the one that leaves at once, if there is one.
        let weight = |jump: &Jump| match &self.body.blocks[jump.target].end {
            _ if Some(jump.target) == context.next && jump.assignments.is_empty() => 3,
            _ if !self.nested.contains(jump.target) => 0,
            End::Return(_) | End::Unreachable => 1,
            _ => 2,
        };
        let holds = weight(&jumps[0]) <= weight(&jumps[1]);
        let mut text = self.test(test, holds).0;
        if let Some(expected) = expected {
            text = format!("{}({text})", self.types().hint(if expected == holds { "LIKELY" } else { "UNLIKELY" }));
        }
        self.line(context, loc, format!("if ({text}) {{"));
        let otherwise = &jumps[usize::from(holds)];
        if !self.jump(&jumps[usize::from(!holds)], loc, context.deeper()) {
            self.line(context, Loc::NONE, "}");
            return self.jump(otherwise, loc, context);
        }
        if Some(otherwise.target) != context.next || !otherwise.assignments.is_empty() {
            self.line(context, Loc::NONE, "} else {");
            self.jump(otherwise, loc, context.deeper());
        }
        self.line(context, Loc::NONE, "}");
        true
    }

    fn switch(&mut self, value: &Node, cases: &[Case], jumps: &[Jump], loc: Loc, context: Context) -> bool {
        self.line(context, loc, format!("switch ({}) {{", self.expression(value).0));
        let mut labels = vec![Vec::new(); jumps.len()];
        labels[0].push("default:".to_owned());
        for case in cases {
            let text = |bits: i64| number(self.types(), Scalar::new(value.ty.ty, Kind::Signed), bits.into(), true).0;
            match case.high.checked_sub(case.low) {
                Some(..LONGEST_LISTED_RANGE) => {
                    labels[case.edge as usize].extend((case.low..=case.high).map(|it| format!("case {}:", text(it))))
                }
                _ => labels[case.edge as usize].push(format!("case {} ... {}:", text(case.low), text(case.high))),
            }
        }
        let (mut falls, order) = (false, (1..jumps.len()).chain([0]));
        for (edge, following) in order.clone().zip(order.skip(1).map(Some).chain([None])) {
            let inside = Context { on_break: None, ..context.deeper() };
            std::mem::take(&mut labels[edge]).into_iter().for_each(|label| self.line(context, Loc::NONE, label));
            let is_same = |other: &Jump| {
                other.target == jumps[edge].target && other.assignments.is_empty() && jumps[edge].assignments.is_empty()
            };
            if !following.is_some_and(|next| is_same(&jumps[next])) && self.jump(&jumps[edge], loc, inside) {
                self.line(inside, Loc::NONE, "break;");
                falls = true;
            }
        }
        self.line(context, Loc::NONE, "}");
        falls
    }

    fn block(&mut self, block: BlockId, context: Context) -> bool {
        let generic::Block { statements, end, end_loc: loc } = &self.body.blocks[block];
        statements.iter().for_each(|(loc, statement)| self.line(context, *loc, self.statement(statement)));
        let text = match end {
            End::Jump(jump) => return self.jump(jump, *loc, context),
            End::Branch(test, expected, jumps) => return self.branch(test, *expected, jumps, *loc, context),
            End::Switch(value, cases, jumps) => return self.switch(value, cases, jumps, *loc, context),
            End::ComputedGoto(address) => format!("goto *(void *){};", self.expression(address).at(Level::Unary)),
            End::Return(Some(value)) => format!("return {};", self.converted(value).0),
            End::Return(None) => "return;".to_owned(),
            End::Unreachable => format!("{}();", self.types().hint("UNREACHABLE")),
        };
        self.line(context, *loc, text);
        false
    }

    /// Writes something that falls to the first of `rest`, and then those.
    fn sequence(&mut self, rest: &[BlockId], context: Context, first: impl FnOnce(&mut Self, Context) -> bool) -> bool {
        let before = |at: usize| Context { next: rest.get(at).copied().or(context.next), ..context };
        let mut falls = first(self, before(0));
        for (at, &block) in rest.iter().enumerate() {
            falls = self.tree(block, before(at + 1));
        }
        falls
    }

    /// If all that a loop's header does is to choose between leaving and going on: the test for the latter, and its jump.
    fn loop_test(&self, header: BlockId, exit: Option<BlockId>) -> Option<(String, &'a Jump, Loc)> {
        let generic::Block { statements, end: End::Branch(test, None, jumps), end_loc } = &self.body.blocks[header]
        else {
            return None;
        };
        let leaves = jumps
            .iter()
            .position(|jump| Some(jump.target) == exit && jump.assignments.is_empty() && statements.is_empty())?;
        Some((self.test(test, leaves == 1).0, &jumps[1 - leaves], *end_loc))
    }

    /// Writes a block and all that it dominates.
    fn tree(&mut self, block: BlockId, context: Context) -> bool {
        let [inside, outside] = std::mem::take(&mut self.followers[block]);
        let own = |writer: &mut Self, context| {
            writer.sequence(&inside, context, |writer, context| writer.block(block, context))
        };
        self.nested.remove(block);
        self.lines.push(Line::Label(block));
        self.recursion += 1;
        let falls = with_stack(self.recursion, || {
            if !self.headers.contains(block) {
                return own(self, context);
            }
            self.sequence(&outside, context, |writer, context| {
                let within =
                    Context { next: Some(block), on_continue: Some(block), on_break: context.next, ..context.deeper() };
                match writer.loop_test(block, context.next) {
                    Some((test, jump, loc)) => {
                        writer.line(context, loc, format!("while ({test}) {{"));
                        writer.sequence(&inside, within, |writer, context| writer.jump(jump, loc, context))
                    }
                    None => {
                        writer.line(context, Loc::NONE, "for (;;) {");
                        own(writer, within)
                    }
                };
                writer.line(context, Loc::NONE, "}");
                context.next.is_some()
            })
        });
        self.recursion -= 1;
        falls
    }

    pub fn declaration(&self, variable: VariableId) -> String {
        let generic::Variable { shape, is_volatile, is_restrict, .. } = self.body.variables[variable];
        let (ty, after) = self.types().shape(shape);
        let qualifier = if is_volatile {
            "volatile "
        } else if is_restrict && shape == Shape::Scalar(Scalar::POINTER) {
            "restrict "
        } else {
            ""
        };
        let alignment = shape.extra_alignment().map_or_else(String::new, |align| format!("_Alignas({align}) "));
        format!("{alignment}{}", declare(&ty, &format!("{qualifier}{}{after}", self.names[variable])))
    }

    /// Those without a name of their own share lines, by type.
    fn write_variables(&self, out: &mut String) {
        let mut groups: Vec<(Scalar, Vec<String>)> = Vec::new();
        for (id, variable) in self.body.variables.entries().skip(self.body.parameter_count) {
            match variable.shape {
                Shape::Scalar(scalar) if variable.name.is_none() && !variable.is_volatile => {
                    let at = groups.iter().position(|group| group.0 == scalar).unwrap_or_else(|| {
                        groups.push((scalar, Vec::new()));
                        groups.len() - 1
                    });
                    groups[at].1.push(self.names[id].clone());
                }
                _ => out.extend(["    ", &self.declaration(id), ";\n"]),
            }
        }
        for (scalar, names) in groups {
            let separator = if scalar.kind == Kind::Pointer { ", *" } else { ", " };
            names.chunks(12).for_each(|names| {
                out.extend(["    ", &declare(&self.types().scalar(scalar), &names.join(separator)), ";\n"])
            });
        }
    }

    /// Writes what is between the function's braces. `opening` is declarations to go first.
    pub fn write(mut self, entry: BlockId, opening: &str, out: &mut String) {
        let start = out.len();
        self.write_variables(out);
        out.push_str(opening);
        out.push_str(if out.len() == start || self.file.module.code.debug_info { "" } else { "\n" });
        self.postponed.push(entry);
        while let Some(block) = self.postponed.pop() {
            self.tree(block, Context { depth: 1, ..Context::default() });
        }
        let mut place = None;
        for line in &self.lines {
            match line {
                Line::Label(block) if self.labelled.contains(*block) => out.extend([&self.label(*block), ":;\n"]),
                Line::Label(_) => {}
                Line::Code(depth, loc, text) => {
                    // Each line of C would otherwise count as the next of the source.
                    place = self.file.line_directive(*loc).or(place);
                    out.extend([place.as_deref().unwrap_or_default(), &"    ".repeat(*depth), text, "\n"]);
                }
            }
        }
    }
}
