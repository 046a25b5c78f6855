//! Precise roots, on a shadow stack.
//!
//! A function that holds managed pointers across a safe point links a *frame* of words into a chain. Objects
//! never move, so the frame is only ever written: a local stays a plain local that the optimizer keeps in a
//! register, and each store to it is repeated in the frame. A value in the middle of an expression is put
//! there too while its neighbors are computed. A local that is large, or whose address is taken, is linked
//! into the chain itself. A function with no safe point, or no pointer to hold across one, is left alone.

use brisk_base::{HashMap, HashSet, Loc};
use brisk_symbols::{SymbolFlags, SymbolId};
use brisk_tree::*;

use super::build::Builder;
use super::layout::{ENDLESS, Run};
use super::memory::LINK_WORDS;
use super::usage::{Fate, Span, Usage};

/// A variable with more pointers than this is scanned where it is, and not copied to the frame.
const MOST_COPIED_POINTERS: u64 = 8;

struct Roots<'a, 'b> {
    make: &'a mut Builder<'b>,
    usage: &'a Usage,
    /// Their sorted positions.
    safe_points: Vec<u32>,
    /// The calls that return twice.
    landings: Vec<ExprId>,
    frame: Variable,
    /// How many of the frame's words are in use now, and the most that ever were.
    used_words: u64,
    words: u64,
    /// The locals that are linked into the chain themselves.
    linked: Vec<LocalId>,
}

/// Rewrites the builder's function.
pub(super) fn insert(make: &mut Builder<'_>) {
    make.loc = Loc::NONE;
    let usage = &Usage::of(&make.body, &make.unit.types);
    let nodes = || (0..).zip(&usage.nodes).filter_map(|(at, node)| Some((at, (*node)?)));
    let has_flags = |node, flags| callee(&make.body, node).is_some_and(|symbol| make.unit.symbols[symbol].has(flags));
    let landings: Vec<_> =
        nodes().map(|(_, node)| node).filter(|&it| has_flags(it, SymbolFlags::RETURNS_TWICE)).collect();
    let collecting: Vec<_> = nodes().filter(|&(_, node)| may_collect(make, node, !landings.is_empty())).collect();

    let own = make.body.symbol;
    let is_final = make.unit.symbols[own].is_final(false);
    if collecting.iter().all(|&(_, node)| is_final && callee(&make.body, node) == Some(own)) {
        make.state.never_collect.extend(is_final.then_some(own));
    } else {
        let frame = Variable::Local(make.temporary(Type::I32));
        let safe_points = collecting.into_iter().map(|(at, _)| at).collect();
        Roots { make, usage, safe_points, landings, frame, used_words: 0, words: 0, linked: Vec::new() }.function();
    }
    make.call_runtime_for_intrinsics();
}

fn callee(body: &Body, call: ExprId) -> Option<SymbolId> {
    let ExprKind::Call(callee, _) = body[call].kind else { return None };
    if let ExprKind::Global(symbol) = body[callee].kind { Some(symbol) } else { None }
}

/// Whether a node is a safe point. What does not return matters only where a `longjmp` may come back.
fn may_collect(make: &Builder<'_>, node: ExprId, may_be_reentered: bool) -> bool {
    let harmless = SymbolFlags::CONST | SymbolFlags::PURE | SymbolFlags::LIBRARY | SymbolFlags::NO_RETURN;
    match make.body[node].kind {
        ExprKind::Intrinsic(Intrinsic::New(Heap::Traced) | Intrinsic::SafePoint | Intrinsic::Collect, _) => true,
        ExprKind::Call(..) => {
            may_be_reentered
                || callee(&make.body, node).is_none_or(|symbol| {
                    !make.unit.symbols[symbol].has(harmless) && !make.state.never_collect.contains(&symbol)
                })
        }
        _ => false,
    }
}

impl Roots<'_, '_> {
    fn function(&mut self) {
        // Deferred code runs where its block ends, between the computing and the use of a result.
        let deferred = self.usage.deferred.iter().filter(|&&(expr, _)| self.safe_points_in(expr) > 0);
        let late: Vec<_> = deferred.map(|&(_, block)| self.usage.statements[block].end).collect();
        let results: HashSet<_> = self.usage.results.iter().copied().filter(|_| !late.is_empty()).collect();
        for &(expr, fate) in &self.usage.full_expressions {
            let first = self.used_words;
            self.hold_operands(expr, &results);
            if fate != Fate::Final && self.used_words > first {
                let clearing = self.clear(first..self.used_words);
                self.follow(expr, fate == Fate::Discarded, |_, _| clearing);
            }
            if late.is_empty() {
                self.used_words = first;
            }
        }
        self.safe_points.extend(late);
        self.safe_points.sort_unstable();
        self.used_words = self.words;
        let start = self.make.mark();
        self.root_locals();
        if self.words > 0 || !self.linked.is_empty() || !self.landings.is_empty() {
            self.open_frame(start);
        }
    }

    fn safe_points_in(&self, expr: ExprId) -> usize {
        self.usage.expressions.get(expr.index()).map_or(0, |span| span.count(&self.safe_points))
    }

    /// Keeps alive each operand in a full expression that waits while a safe point is passed.
    fn hold_operands(&mut self, full: ExprId, results: &HashSet<ExprId>) {
        let Span { start, end } = self.usage.expressions[full];
        // Holding replaces a node, so all the questions are asked first.
        let mut held = Vec::new();
        for &node in self.usage.nodes[start as usize..=end as usize].iter().flatten() {
            let (span, all) = (self.usage.expressions[node], self.safe_points_in(node));
            if results.contains(&node) {
                held.push((node, false, Span::ALL));
            }
            let (body, kind) = (&self.make.body, self.make.body[node].kind);
            let has_order = matches!(
                kind,
                ExprKind::Sequence(..) | ExprKind::AndThen(..) | ExprKind::OrElse(..) | ExprKind::Conditional(..)
            );
            if all == 0 || has_order {
                continue;
            }
            let is_safe_point = Span { start: span.end, ..span }.count(&self.safe_points);
            let roots_arguments =
                callee(body, node).is_some_and(|symbol| self.make.unit.symbols[symbol].is_final(false));
            let mut operands = Vec::new();
            body.for_each_operand(node, |operand| operands.push(operand));
            for operand in operands {
                let ty = self.make.body[operand].ty;
                let is_passed_on = roots_arguments && self.make.holds_managed(ty);
                if all > self.safe_points_in(operand) + if is_passed_on { is_safe_point } else { 0 } {
                    let is_place = match kind {
                        ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => place == operand,
                        ExprKind::Index(array, _) => array == operand && self.make.unit.types.pointee(ty).is_none(),
                        _ => false,
                    };
                    held.push((operand, is_place, span));
                }
            }
        }
        held.into_iter().for_each(|(operand, is_place, span)| self.hold(operand, is_place, span));
    }

    /// Keeps alive what a value points to, or the object that a place is in, while `span` runs.
    fn hold(&mut self, operand: ExprId, is_place: bool, span: Span) {
        use ExprKind::*;
        let mut pending = vec![(operand, is_place)];
        while let Some((node, is_place)) = pending.pop() {
            let Expr { ty, kind } = self.make.body[node];
            let types = &self.make.unit.types;
            let is_pointer = types.pointee(ty).is_some();
            // An aggregate stands for its address until it is used.
            let is_address = is_place || types.machine_type(ty) == brisk_ir::Type::Void;
            let is_array = matches!(kind, Index(array, _) if types.pointee(self.make.body[array].ty).is_none());
            let is_stored = matches!(kind, Local(_) | Global(_) | Deref(_) | Member(..) | Index(..) | View(..));
            match kind {
                Constant(_) => {}
                Sequence(_, last) => pending.push((last, is_place)),
                _ if !(is_place && is_stored) && self.make.holds_managed(ty) => self.hold_value(node, span),
                Member(outer, _) | View(outer, _) if is_address => pending.push((outer, true)),
                Index(base, _) | Deref(base) if is_address => pending.push((base, is_array)),
                Assign(_, inner) | Convert(inner) if is_pointer || is_address => pending.push((inner, false)),
                AddressOf(place) => pending.push((place, true)),
                Offset(_, pointer, _) => pending.push((pointer, false)),
                Conditional(_, arms) if is_pointer => {
                    pending.extend(self.make.body[arms].iter().map(|&arm| (arm, false)))
                }
                _ => {}
            }
        }
    }

    fn hold_value(&mut self, value: ExprId, span: Span) {
        let mut whole = value;
        while let ExprKind::Member(outer, _) = self.make.body[whole].kind {
            whole = outer;
        }
        // A variable is a root already, unless it is given another value meanwhile.
        if let ExprKind::Local(local) = self.make.body[whole].kind
            && self
                .usage
                .variables
                .get(&Variable::Local(local))
                .is_none_or(|it| !it.escapes && span.count(&it.writes) == 0)
        {
            return;
        }
        self.follow(value, false, |this, copy| match copy.and_then(|copy| this.root(copy)) {
            Some((first, offsets)) => this.copy_to_frame(copy.expect("it has a root"), first, &offsets),
            None => Vec::new(),
        });
    }

    /// Makes some effects run right after a node. They are shown the local that has its value, if it is wanted.
    fn follow(
        &mut self,
        id: ExprId,
        is_discarded: bool,
        effects: impl FnOnce(&mut Self, Option<LocalId>) -> Vec<ExprId>,
    ) {
        let (node, ty) = (self.make.body[id], self.make.type_of(id));
        let mut first = self.make.body.exprs.push(node);
        let is_wanted = !is_discarded && self.make.unit.types.kind(ty) != TypeKind::Void;
        let copy = is_wanted.then(|| self.make.temporary(ty));
        if let Some(copy) = copy {
            let place = self.make.local(copy);
            first = self.make.assignment(place, first);
        }
        let all = effects(self, copy).into_iter().fold(first, |before, effect| self.make.sequence(before, effect));
        self.make.body.exprs[id] = match copy {
            Some(copy) => Expr { ty, kind: ExprKind::Sequence(all, self.make.local(copy)) },
            None => Expr { ty: Type::VOID, kind: ExprKind::Convert(all) },
        };
    }

    /// Makes a root of a local. If it is to be copied to the frame, gives its first word there and the offsets of
    /// its pointers.
    fn root(&mut self, local: LocalId) -> Option<(u64, Vec<u64>)> {
        let Local { ty, loc, .. } = self.make.body.locals[local];
        let runs = self.make.runs(ty);
        let escapes = self.usage.variables.get(&Variable::Local(local)).is_some_and(|used| used.escapes);
        if runs.iter().any(|run| run.count == ENDLESS) {
            self.make.fail(loc, "a local that holds managed pointers must have a fixed size");
            return None;
        } else if escapes || runs.iter().map(|run| run.count).sum::<u64>() > MOST_COPIED_POINTERS {
            self.linked.push(local);
            return None;
        }
        let (first, offsets) = (self.used_words, runs.iter().flat_map(|run| run.offsets()).collect::<Vec<_>>());
        self.used_words += offsets.len() as u64;
        self.words = self.words.max(self.used_words);
        Some((first, offsets))
    }

    fn set_word(&mut self, number: u64, value: ExprId) -> ExprId {
        let word = self.make.word(self.frame, 8 * (LINK_WORDS + number));
        self.make.assignment(word, value)
    }

    fn copy_to_frame(&mut self, local: LocalId, first: u64, offsets: &[u64]) -> Vec<ExprId> {
        let copy = |(number, &offset)| {
            let pointer = self.make.word(Variable::Local(local), offset);
            self.set_word(number, pointer)
        };
        (first..).zip(offsets).map(copy).collect()
    }

    fn clear(&mut self, words: std::ops::Range<u64>) -> Vec<ExprId> {
        let null = self.make.null();
        words.map(|number| self.set_word(number, null)).collect()
    }

    fn zero(&mut self, local: LocalId) -> ExprId {
        let place = self.make.local(local);
        self.make.intrinsic(Type::VOID, Intrinsic::Zero, &[place])
    }

    /// Makes a root of each local that has a value while a safe point in its scope is passed. Emits the code that
    /// copies the parameters among them to the frame.
    fn root_locals(&mut self) {
        let (usage, mut copied) = (self.usage, HashMap::default());
        let mut leaving: Vec<(StmtId, Vec<ExprId>)> = Vec::new();
        for local in self.make.body.locals.ids() {
            let Some(used) = usage.variables.get(&Variable::Local(local)).filter(|used| !used.is_placed) else {
                continue;
            };
            let start =
                usage.changing(used).map_or(u32::MAX, |span| if self.landings.is_empty() { span.start } else { 0 });
            let live = Span { start, end: used.scope.map_or(u32::MAX, |block| usage.statements[block].end) };
            if live.count(&self.safe_points) == 0 || !self.make.holds_managed(self.make.body.locals[local].ty) {
                continue;
            }
            let root = self.root(local);
            if let Some(block) = used.scope.filter(|_| used.scope != self.make.body.root) {
                leaving.push(match &root {
                    Some((first, offsets)) => (block, self.clear(*first..first + offsets.len() as u64)),
                    None => (block, vec![self.zero(local)]),
                });
            }
            copied.extend(root.map(|root| (local, root)));
        }
        for &(store, variable) in &usage.stores {
            if let Variable::Local(local) = variable
                && let Some((first, offsets)) = copied.get(&local)
            {
                self.follow(store, false, |this, _| this.copy_to_frame(local, *first, offsets));
            }
        }
        leaving.sort_by_key(|&(block, _)| block);
        for group in leaving.chunk_by(|one, other| one.0 == other.0) {
            let start = self.make.mark();
            group.iter().flat_map(|(_, effects)| effects).for_each(|&effect| self.make.emit(StmtKind::Defer(effect)));
            self.prepend(start, group[0].0);
        }
        for parameter in self.make.body.parameters.clone() {
            if let Some((first, offsets)) = copied.get(&parameter) {
                self.copy_to_frame(parameter, *first, offsets).into_iter().for_each(|copy| self.make.evaluate(copy));
            }
        }
    }

    /// Moves the statements from `start` on to the beginning of a block.
    fn prepend(&mut self, start: usize, block: StmtId) {
        let make = &mut *self.make;
        if let StmtKind::Block(list) = make.body.stmts[block].kind {
            make.statements.extend_from_slice(&make.body[list]);
            make.body.stmts[block].kind = StmtKind::Block(make.body.stmt_list(&make.statements[start..]));
        }
        make.statements.truncate(start);
    }

    /// Has the function link its roots on entry, before the statements from `start` on, and unlink them on return.
    fn open_frame(&mut self, start: usize) {
        let (end, chain) = (self.make.mark(), self.make.stack_chain());
        let (Variable::Local(frame), Some(root)) = (self.frame, self.make.body.root) else { return };
        self.make.body.locals[frame].ty = self.make.words(LINK_WORDS + self.words);
        self.clear(0..self.words).into_iter().for_each(|effect| self.make.evaluate(effect));
        let runs = [Run { offset: 8 * LINK_WORDS, stride: 8, count: self.words }];
        self.make.link(chain, self.frame, self.frame, &runs);
        let (head, previous) = (self.make.word(chain, 0), self.make.word(self.frame, 0));
        let unlink = self.make.assignment(head, previous);
        self.make.emit(StmtKind::Defer(unlink));
        let mut innermost = self.frame;
        for local in std::mem::take(&mut self.linked) {
            // Naming it here also makes it last as long as the function.
            if !self.make.body.parameters.contains(&local) {
                let zero = self.zero(local);
                self.make.evaluate(zero);
            }
            let (link, runs) = (self.make.words(LINK_WORDS), self.make.runs(self.make.body.locals[local].ty));
            innermost = Variable::Local(self.make.temporary(link));
            self.make.link(chain, innermost, Variable::Local(local), &runs);
        }
        // A `longjmp` leaves in the chain the frames that it jumps over.
        for landing in std::mem::take(&mut self.landings) {
            self.follow(landing, false, |this, _| {
                let (head, address) = (this.make.word(chain, 0), this.make.address_of(innermost));
                vec![this.make.assignment(head, address)]
            });
        }
        self.make.statements[start..].rotate_left(end - start);
        self.prepend(start, root);
    }
}
