//! Which functions are handed out, and when.
//!
//! Headers define many inline functions that a file never calls. Such a function is *kept* until code
//! or data that is itself needed refers to it: as a tree if it is the user's, so that it is checked,
//! and as bare tokens if it is a system header's. Kept callees go out before their caller, so that even
//! a compiler that takes one function at a time can inline them.

use crate::declaration::function::Definition;
use crate::prelude::*;

enum Kept {
    /// With the functions that it refers to.
    Built(Box<Body>, Vec<SymbolId>),
    /// With the limit of `#pragma pack` where it stood.
    Unread(Box<Definition>, Vec<Token>, Option<u64>),
}

enum Step {
    Need(SymbolId),
    HandOut(Box<Body>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Reading,
    Ending,
    Done,
}

#[derive(Default)]
pub struct Schedule {
    /// The functions, not known to be needed, that the current function or initializer refers to.
    references: Vec<SymbolId>,
    kept: HashMap<SymbolId, Kept>,
    /// A stack.
    steps: Vec<Step>,
    /// The functions that are nested in the current one.
    pub nested: Vec<Body>,
    /// The functions that were handed out only to be inlined.
    inline_only: Vec<SymbolId>,
    /// The parser's own body is ready to go.
    is_ready: bool,
    stage: Stage,
    has_declaration: bool,
}

impl Schedule {
    /// Drops a body that another definition replaces.
    pub fn forget(&mut self, symbol: SymbolId) {
        self.kept.remove(&symbol);
    }
}

impl Parser {
    /// Reads on until a function is ready to be lowered, and puts it in `body`. Once that gives false,
    /// every symbol is settled. After an error no function is handed out.
    pub fn next_function(&mut self, body: &mut Body) -> bool {
        // The buffers that were lent out last time come back, so that one set stays warm.
        if body.exprs.capacity() > self.body.exprs.capacity() {
            std::mem::swap(body, &mut self.body);
        }
        self.body.clear();
        loop {
            if std::mem::take(&mut self.schedule.is_ready) {
                if self.hands_out() {
                    std::mem::swap(body, &mut self.body);
                    return true;
                }
                self.body.clear();
            }
            match (self.schedule.steps.pop(), self.schedule.stage) {
                (Some(Step::HandOut(ready)), _) => (self.body, self.schedule.is_ready) = (*ready, true),
                (Some(Step::Need(symbol)), _) => self.need(symbol),
                (None, Stage::Reading) => self.read_declarations(),
                (None, Stage::Ending) => {
                    self.schedule.stage = Stage::Done;
                    self.settle_symbols();
                }
                (None, Stage::Done) => return false,
            }
        }
    }

    fn hands_out(&self) -> bool {
        !self.options.syntax_only && !self.pp.diagnostics.has_errors()
    }

    /// Reads external declarations until there is something to hand out or to look into.
    fn read_declarations(&mut self) {
        while !self.schedule.is_ready && self.schedule.steps.is_empty() {
            if self.at(Kind::End) && !self.recover(Default::default()) || self.pp.diagnostics.should_stop() {
                return self.end_of_unit();
            }
            if !self.body.exprs.is_empty() || !self.body.locals.is_empty() {
                self.body.clear();
                self.function.nesting.lengths.clear();
            }
            self.schedule.has_declaration |= !self.at(Kind::Pragma);
            self.external_declaration();
            if !self.schedule.references.is_empty() {
                self.follow_references();
            }
        }
    }

    /// Notes that an expression names a symbol.
    #[inline(always)]
    pub(crate) fn refer_to(&mut self, symbol: SymbolId, loc: Loc) {
        if !self.facts(symbol).contains(Facts::NEEDED) || self.function.is_inline_definition {
            self.refer_to_unneeded(symbol, loc);
        }
    }

    fn refer_to_unneeded(&mut self, symbol: SymbolId, loc: Loc) {
        if self.function.is_inline_definition
            && self.unit.symbols[symbol].linkage == Linkage::Internal
            && !self.unit.symbols[symbol].has(SymbolFlags::SCOPED_NAME)
        {
            self.note_static_in_inline(symbol, loc);
        }
        if self.unit.symbols[symbol].kind != SymbolKind::Function {
            return self.facts_mut(symbol).insert(Facts::REFERENCED | Facts::NEEDED);
        }
        if !self.facts(symbol).contains(Facts::REFERENCED) {
            *self.facts_mut(symbol) |= Facts::REFERENCED;
            self.recognize_library_function(symbol);
            self.note_first_reference(symbol);
        }
        if self.expressions.unevaluated == 0 {
            *self.facts_mut(symbol) |= Facts::EVALUATED;
        }
        self.schedule.references.push(symbol);
    }

    /// What has just been read is needed, and so is all that it refers to.
    fn follow_references(&mut self) {
        while let Some(symbol) = self.schedule.references.pop() {
            match self.facts(symbol).contains(Facts::KEPT) {
                true => self.schedule.steps.push(Step::Need(symbol)),
                false => *self.facts_mut(symbol) |= Facts::NEEDED,
            }
        }
    }

    /// Whether a function is left out if nothing refers to it.
    pub(crate) fn may_be_dropped(&self, symbol: SymbolId) -> bool {
        let entry = &self.unit.symbols[symbol];
        let is_static_inline = entry.linkage == Linkage::Internal && self.facts(symbol).contains(Facts::INLINE);
        is_static_inline && !entry.has(SymbolFlags::USED) && !self.options.keep_inline_functions
            || self.is_inline_only(symbol)
    }

    /// Whether later tiers have a use for its body, by what is known so far.
    fn is_wanted(&self, symbol: SymbolId) -> bool {
        let can_be_inlined =
            self.pp.options.code.optimizes() || self.unit.symbols[symbol].has(SymbolFlags::ALWAYS_INLINE);
        !self.may_be_dropped(symbol)
            || self.facts(symbol).contains(Facts::NEEDED) && (can_be_inlined || !self.is_inline_only(symbol))
    }

    /// Sets a system header's inline function aside as tokens. Otherwise gives the definition back.
    pub(crate) fn keep_unread(&mut self, definition: Definition) -> Option<Definition> {
        let (is_simple, sources) =
            (self.at(Kind::LeftBrace) && self.body.locals.is_empty(), &self.pp.diagnostics.sources);
        if !is_simple || self.is_wanted(definition.symbol) || !sources.in_system_header(sources.site(self.token.loc)) {
            return Some(definition);
        }
        let mut tokens = Vec::with_capacity(32);
        self.skip_balanced(Kind::LeftBrace, Kind::RightBrace, |token| tokens.push(token));
        self.keep(definition.symbol, Kept::Unread(Box::new(definition), tokens, self.pragmas.pack));
        None
    }

    fn keep(&mut self, symbol: SymbolId, kept: Kept) {
        *self.facts_mut(symbol) |= Facts::KEPT;
        self.schedule.kept.insert(symbol, kept);
    }

    /// Decides what becomes of the function that `self.body` holds.
    pub(crate) fn function_was_read(&mut self, symbol: SymbolId) {
        if self.is_wanted(symbol) || !self.schedule.nested.is_empty() {
            return self.release(symbol);
        }
        let references = self.schedule.references.drain(..).collect();
        self.keep(symbol, Kept::Built(Box::new(self.body.clone()), references));
        self.body.clear();
    }

    /// Has the function in `self.body` handed out, after the kept ones that it refers to.
    fn release(&mut self, symbol: SymbolId) {
        self.unit.symbols[symbol].flags -= SymbolFlags::INLINE_ONLY | SymbolFlags::DISCARDABLE;
        if self.is_inline_only(symbol) {
            self.unit.symbols[symbol].flags |= SymbolFlags::INLINE_ONLY;
            self.schedule.inline_only.push(symbol);
        } else {
            self.define(symbol);
            if self.may_be_dropped(symbol) {
                self.unit.symbols[symbol].flags |= SymbolFlags::DISCARDABLE;
            }
        }
        let first = self.schedule.steps.len();
        self.schedule.steps.extend(self.schedule.nested.drain(..).map(|body| Step::HandOut(Box::new(body))));
        self.follow_references();
        match self.schedule.steps.len() == first {
            true => self.schedule.is_ready = true,
            false => self.schedule.steps.insert(first, Step::HandOut(Box::new(std::mem::take(&mut self.body)))),
        }
    }

    fn need(&mut self, symbol: SymbolId) {
        *self.facts_mut(symbol) |= Facts::NEEDED;
        if !self.is_wanted(symbol) || !self.hands_out() {
            return;
        }
        let Some(kept) = self.schedule.kept.remove(&symbol) else { return };
        *self.facts_mut(symbol) -= Facts::KEPT;
        match kept {
            Kept::Built(body, references) => (self.body, self.schedule.references) = (*body, references),
            Kept::Unread(definition, tokens, pack) => {
                let (outer_pack, previous) = (std::mem::replace(&mut self.pragmas.pack, pack), self.cursor.previous);
                self.body.clear();
                self.muted = false;
                self.replay(&tokens);
                self.function_body(&definition);
                (self.pragmas.pack, self.cursor.previous) = (outer_pack, previous);
            }
        }
        self.release(symbol);
    }

    /// Later declarations may have made kept functions wanted after all.
    fn end_of_unit(&mut self) {
        self.schedule.stage = Stage::Ending;
        self.muted = false;
        if !self.schedule.has_declaration {
            self.extension(self.token.loc, "an empty translation unit");
        }
        self.apply_symbol_pragmas();
        self.resolve_links();
        self.finish_tentative_definitions();
        self.follow_references();
        let mut wanted: Vec<_> = self.schedule.kept.keys().copied().filter(|&symbol| self.is_wanted(symbol)).collect();
        wanted.sort_unstable();
        self.schedule.steps.extend(wanted.into_iter().rev().map(Step::Need));
    }

    fn settle_symbols(&mut self) {
        for symbol in std::mem::take(&mut self.schedule.inline_only) {
            if !self.is_inline_only(symbol) {
                self.unit.symbols[symbol].flags -= SymbolFlags::INLINE_ONLY;
                self.define(symbol);
            }
        }
        self.check_unit();
        for symbol in self.unit.symbols.ids() {
            let has_body = self.facts(symbol).contains(Facts::HAS_BODY);
            let entry = &mut self.unit.symbols[symbol];
            if entry.has(SymbolFlags::USED) {
                entry.flags -= SymbolFlags::DISCARDABLE;
            }
            // A static function that was never defined is left for the linker to find or to miss.
            if entry.linkage == Linkage::Internal
                && entry.kind == SymbolKind::Function
                && !has_body
                && !entry.has(SymbolFlags::DEFINED)
            {
                entry.linkage = Linkage::External;
            }
        }
    }
}
