//! The `switch` statement and its labels (C17 6.8.4.2), with GNU C's ranges.

use crate::prelude::*;

struct Open {
    ty: Type,
    guard: u32,
    default: Option<(LabelId, Loc)>,
}

#[derive(Default)]
pub struct Switches {
    open: Vec<Open>,
    /// The cases of all the open ones.
    cases: Vec<(Case, Loc)>,
}

impl Parser {
    #[inline(never)]
    pub(super) fn switch_statement(&mut self) {
        let loc = self.take().loc;
        self.expect(Kind::LeftParen);
        let operand = self.expression();
        let mut value = self.value(operand);
        if !self.is_integer(value.ty) {
            value = invalid!(
                self,
                at(value.loc).since(value.loc),
                "switch quantity has {}, which is not an integer type",
                value.ty
            );
        }
        self.expect(Kind::RightParen);
        let (ty, exit) = (self.promoted(value.ty), self.body.labels.push(Label::default()));
        let expr = self.convert(value, ty);
        let first = self.function.switches.cases.len();
        self.function.switches.open.push(Open { ty, guard: self.function.jumps.guard, default: None });
        let targets = self.function.jumps.enter_loop(None, exit);
        let body = self.substatement();
        self.function.jumps.leave_loop(targets);
        let default = self.function.switches.open.pop().and_then(|open| open.default).map(|(label, _)| label);
        let mut cases = self.function.switches.cases.split_off(first);
        self.check_distinct(&mut cases);
        self.check_switch(loc, operand, &cases, default.is_some());
        let cases = cases.into_iter().map(|(case, _)| case).collect();
        let switch =
            self.body.switches.push(Switch { value: expr, body, cases, default: default.unwrap_or(exit), exit });
        self.emit(loc, StmtKind::Switch(switch));
    }

    /// Sorts the cases by value, and reports those that overlap.
    fn check_distinct(&mut self, cases: &mut [(Case, Loc)]) {
        cases.sort_by_key(|(case, _)| case.low);
        for pair in cases.windows(2).filter(|pair| pair[1].0.low <= pair[0].0.high) {
            let mut places = [pair[0].1, pair[1].1];
            places.sort_by_key(|&loc| self.pp.diagnostics.sources.reading_order(loc));
            self.muted = false;
            error!(
                self,
                at(places[1]).note(places[0], "previously used here"),
                "duplicate case value {}",
                pair[1].0.low
            );
        }
    }

    /// Reads `case` or `default`. It may share the label of the one that stands just before it.
    #[inline(never)]
    pub(super) fn case_label(&mut self, shared: Option<LabelId>) -> Option<LabelId> {
        let keyword = self.take();
        let mut range = None;
        if keyword.kind == Kind::Case {
            let low = self.integer_constant("the case label");
            let high = self.eat(Kind::Ellipsis).then(|| {
                self.extension(keyword.loc, "ranges in case labels");
                self.integer_constant("the case label")
            });
            range = low.zip(high.unwrap_or(low));
        }
        self.expect(Kind::Colon);
        let Some(&Open { ty, guard, default }) = self.function.switches.open.last() else {
            error!(self, keyword.loc, "{} label is not within a switch statement", keyword.kind);
            return None;
        };
        self.check_jump(guard, self.function.jumps.guard, keyword.loc, "switch jumps");
        let label = shared.unwrap_or_else(|| {
            let label = self.body.labels.push(Label::default());
            self.emit(keyword.loc, StmtKind::Label(label));
            label
        });
        if let Some((((low, _), (high, _)), int)) = range.zip(self.unit.types.int_type(ty)) {
            match (int.wrap(low), int.wrap(high)) {
                (low, high) if int.order(low, high).is_gt() => {
                    warning!(self, Always, keyword.loc, "empty range specified")
                }
                (low, high) => self.function.switches.cases.push((Case { low, high, label }, keyword.loc)),
            }
        } else if let (Kind::Default, Some((_, earlier))) = (keyword.kind, default) {
            error!(self, at(keyword.loc).note(earlier, "the first is here"), "multiple default labels in one switch");
        } else if let (Kind::Default, Some(open)) = (keyword.kind, self.function.switches.open.last_mut()) {
            open.default = Some((label, keyword.loc));
        }
        Some(label)
    }

    /// C23 6.7.13.6.
    pub(super) fn fallthrough(&mut self, loc: Loc) {
        if self.function.switches.open.is_empty() {
            error!(self, loc, "the 'fallthrough' attribute is not within a switch statement");
        } else if self.at(Kind::Semicolon) && matches!(self.peek().kind, Kind::Return | Kind::If | Kind::Switch) {
            warning!(self, Extension, loc, "the 'fallthrough' attribute does not precede a 'case' or 'default' label");
        }
        self.note_fallthrough(loc);
    }
}
