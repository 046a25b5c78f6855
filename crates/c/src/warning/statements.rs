//! Statements whose layout misleads, `return`s that dangle, and `switch`es that miss a case.

use crate::prelude::*;

/// The column at which text ends, with tab stops every eight.
fn width(text: &[u8]) -> usize {
    text.iter().fold(0, |column, &byte| if byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 })
}

fn indentation(line: &[u8]) -> usize {
    width(&line[..line.len() - line.trim_ascii_start().len()])
}

impl Parser {
    /// `keyword` controls a statement that starts with `first` and has no braces.
    #[inline(always)]
    pub(crate) fn check_unbraced(&mut self, keyword: Token, first: Token, statement: Option<StmtId>) {
        if self.any_enabled([Warning::MisleadingIndentation, Warning::DanglingElse, Warning::EmptyBody]) {
            self.examine_unbraced(keyword, first, statement);
        }
    }

    #[inline(never)]
    fn examine_unbraced(&mut self, keyword: Token, first: Token, statement: Option<StmtId>) {
        let has_else = |id: StmtId| matches!(self.body.stmts[id].kind, StmtKind::If { otherwise: Some(_), .. });
        match (keyword.kind, first.kind, self.token.kind) {
            (Kind::Do, ..) | (_, _, Kind::Else) => {}
            (Kind::If | Kind::Else, Kind::Semicolon, _) => {
                warning!(self, EmptyBody, first.loc, "suggest braces around the empty body of this {}", keyword.kind);
            }
            (Kind::If, Kind::If, _) if statement.is_some_and(has_else) => {
                warning!(self, DanglingElse, keyword.loc, "suggest braces to avoid an ambiguous 'else'");
            }
            (_, Kind::Semicolon, _) | (_, _, Kind::RightBrace | Kind::Semicolon | Kind::End) => {}
            _ if self.looks_guarded(keyword.loc, first.loc, self.token.loc) == Some(true) => {
                let at = at(keyword.loc).note(self.token.loc, "this statement is indented as if it were guarded");
                warning!(
                    self,
                    MisleadingIndentation,
                    at,
                    "this {} does not guard the statement after its body",
                    keyword.kind
                );
            }
            _ => {}
        }
    }

    fn looks_guarded(&self, guard: Loc, body: Loc, next: Loc) -> Option<bool> {
        let sources = &self.pp.diagnostics.sources;
        if sources.is_generated
            || [guard, body, next].iter().any(|&loc| self.in_macro(loc))
            || !(guard < body && body < next)
        {
            return None;
        }
        let between = sources.text.get(body.0..next.0);
        let ((line, column), (next_line, next_column)) = (sources.line_text(body)?, sources.line_text(next)?);
        let (body_column, is_on_same_line) = (width(&line[..column]), !between.contains(&b'\n'));
        if !is_on_same_line && (width(&next_line[..next_column]) != body_column || indentation(line) != body_column) {
            return None;
        }
        let (guard_line, guard_column) = sources.line_text(guard)?;
        let margin = indentation(guard_line);
        if is_on_same_line {
            return Some(margin == width(&guard_line[..guard_column]) && between.trim_ascii_end().ends_with(b";"));
        }
        // A directive, or anything else further left, sets the two apart.
        let sets_apart =
            |line: &[u8]| !line.trim_ascii().is_empty() && indentation(line) < body_column || line.contains(&b'#');
        let is_whole = between.len() == (next.0 - body.0) as usize;
        Some(margin < body_column && is_whole && !between.split(|&byte| byte == b'\n').skip(1).any(sets_apart))
    }

    #[inline]
    pub(crate) fn check_return(&mut self, loc: Loc, value: Option<ExprId>) {
        if let Some(value) = value
            && self.is_pointer(self.function.result)
            && let ExprKind::AddressOf(place) = self.body[self.without_conversions(value)].kind
        {
            self.examine_returned_address(loc, place);
        }
    }

    #[inline(never)]
    fn examine_returned_address(&mut self, loc: Loc, place: ExprId) {
        if let Some(ExprKind::Local(local)) = self.whole_object(place).map(|object| self.body[object].kind)
            && self.is_evaluated()
        {
            let at = at(loc).since(loc).declared(self.body.locals[local].loc);
            warning!(self, ReturnLocalAddr, at, "function returns the address of a local variable");
        }
    }

    /// The cases are sorted.
    pub(crate) fn check_switch(&mut self, loc: Loc, value: Operand, cases: &[(Case, Loc)], has_default: bool) {
        if !has_default {
            warning!(self, SwitchDefault, loc, "switch has no default case");
        }
        if self.is_known(value.expr) {
        } else if let Some(id) = self.as_enumeration(value.ty) {
            if self.any_enabled([Warning::Switch, Warning::SwitchEnum]) {
                self.examine_enumerated_cases(loc, value.ty, id, cases, has_default);
            }
        } else if self.is_integer(value.ty) && self.unit.types.size(value.ty) < 4 {
            for &(case, loc) in cases {
                if case.low == case.high && !self.holds(value.ty, case.low) {
                    warning!(
                        self,
                        SwitchOutsideRange,
                        loc,
                        "case value {} is outside the range of {}",
                        case.low,
                        value.ty
                    );
                }
            }
        }
    }

    fn examine_enumerated_cases(
        &mut self,
        loc: Loc,
        ty: Type,
        id: EnumerationId,
        cases: &[(Case, Loc)],
        has_default: bool,
    ) {
        let constants = self.unit.types.enumerations[id].constants.clone();
        let mut values = HashSet::default();
        for &(name, value) in constants.iter().filter(|constant| values.insert(constant.1)) {
            if cases
                .get(cases.partition_point(|(case, _)| case.high < value))
                .is_some_and(|(case, _)| case.low <= value)
            {
            } else if has_default || !self.enabled(Warning::Switch) {
                warning!(self, SwitchEnum, loc, "enumeration value {} is not handled in the switch", name);
            } else {
                warning!(self, Switch, loc, "enumeration value {} is not handled in the switch", name);
            }
        }
        for &(case, loc) in cases.iter().filter(|(case, _)| !values.contains(&case.low)) {
            warning!(self, Switch, loc, "case value {} is not in {}", case.low, ty);
        }
    }
}
