//! Operators that probably do not do what was meant: by precedence, by type, or by having no effect.

use crate::prelude::*;

fn compares(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Less | Greater | LessEqual | GreaterEqual | EqualEqual | BangEqual)
}

/// Whether readers often misjudge how `inner` groups with `outer`.
fn needs_parentheses(outer: Kind, inner: Kind) -> bool {
    use Kind::*;
    match (outer, inner) {
        (ShiftLeft | ShiftRight | Amp | Caret | Pipe, Plus | Minus)
        | (Caret | Pipe, Amp)
        | (Pipe, Caret)
        | (PipePipe, AmpAmp) => true,
        _ => compares(inner) && (compares(outer) || matches!(outer, Amp | Caret | Pipe)),
    }
}

impl Parser {
    #[inline(always)]
    pub(crate) fn check_grouping(&mut self, operator: Token, left: Operand, right: Operand) {
        if self.any_enabled([Warning::Parentheses, Warning::LogicalNotParentheses]) {
            self.examine_grouping(operator, left, right);
        }
    }

    #[inline(never)]
    fn examine_grouping(&mut self, operator: Token, left: Operand, right: Operand) {
        for operand in [left, right] {
            if let Form::Binary(inner) = operand.bare_form()
                && needs_parentheses(operator.kind, inner)
            {
                let at = at(operator.loc).since(left.loc);
                return warning!(
                    self,
                    Parentheses,
                    at,
                    "suggest parentheses around {} in an operand of {}",
                    inner,
                    operator.kind
                );
            }
        }
        if left.bare_form() == Form::Not
            && compares(operator.kind)
            && matches!(self.body[left.expr].kind, ExprKind::Not(inner) if !self.is_truth_value(inner))
            && !self.is_truth_value(right.expr)
            && self.known(right) != Some(0)
        {
            let at = at(operator.loc).since(left.loc);
            warning!(
                self,
                LogicalNotParentheses,
                at,
                "logical not is only applied to the left hand side of the comparison"
            );
        }
    }

    pub(super) fn is_truth_value(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        let node = self.body[self.without_conversions(expr)];
        matches!(node.kind, Compare(..) | Not(_) | AndThen(..) | OrElse(..)) || self.kind(node.ty) == TypeKind::Bool
    }

    #[inline(always)]
    pub(crate) fn check_condition(&mut self, value: Operand) {
        if self.any_enabled([Warning::Parentheses, Warning::Address]) {
            self.examine_condition(value);
        }
    }

    #[inline(never)]
    fn examine_condition(&mut self, value: Operand) {
        match self.body[value.expr].kind {
            ExprKind::Assign(..)
                if !value.has(Traits::PARENTHESIZED) && value.form != Form::Cast && value.form != Form::Call =>
            {
                let at = at(value.loc).since(value.loc);
                warning!(self, Parentheses, at, "suggest parentheses around an assignment used as a truth value");
            }
            ExprKind::AddressOf(_) => self.check_null_test(value),
            _ => {}
        }
    }

    #[inline]
    pub(crate) fn check_null_test(&mut self, pointer: Operand) {
        if self.enabled(Warning::Address)
            && let ExprKind::AddressOf(place) = self.body[pointer.expr].kind
            && pointer.form != Form::Cast
            && !self.touches_macro(pointer.loc)
        {
            let name = match self.body[place].kind {
                ExprKind::Local(local) => self.body.locals[local].name,
                ExprKind::Global(symbol) if self.unit.symbols[symbol].linkage != Linkage::Weak => {
                    self.source_name(symbol)
                }
                _ => None,
            };
            if name.is_some() && self.is_evaluated() {
                warning!(self, Address, pointer.loc, "the address of {} is never null", name);
            }
        }
    }

    #[inline]
    pub(crate) fn check_complement(&mut self, loc: Loc, value: Operand) {
        if self.enabled(Warning::BoolOperation)
            && value.form != Form::Cast
            && value.form != Form::Call
            && self.is_truth_value(value.expr)
        {
            warning!(self, BoolOperation, at(loc).since(loc), "'~' on a boolean expression; did you mean '!'?");
        }
    }

    #[inline]
    pub(crate) fn check_discarded(&mut self, operand: Operand) {
        match self.body[operand.expr].kind {
            ExprKind::Call(callee, _) => {
                if let ExprKind::Global(symbol) = self.body[callee].kind
                    && self.facts(symbol).intersects(Facts::WARN_UNUSED_RESULT | Facts::NODISCARD)
                {
                    self.report_unused_result(symbol, operand);
                }
            }
            _ if self.enabled(Warning::UnusedValue) => self.examine_discarded(operand),
            _ => {}
        }
    }

    #[cold]
    fn report_unused_result(&mut self, symbol: SymbolId, call: Operand) {
        if self.is_evaluated() && !self.is_void(call.ty) {
            let (at, name) = (at(call.loc).since(call.loc), self.source_name(symbol));
            warning!(self, UnusedResult, at, "ignoring the result of {}, which is declared to need attention", name);
        }
    }

    #[inline(never)]
    fn examine_discarded(&mut self, operand: Operand) {
        use ExprKind::*;
        let is_replaced = matches!(operand.form, Form::Call | Form::Literal)
            || operand.form == Form::Other && self.is_known(operand.expr);
        if self.is_void(operand.ty) || is_replaced || self.touches_macro(operand.loc) || !self.is_evaluated() {
            return;
        }
        let (node, at) = (self.body[operand.expr], at(operand.loc).since(operand.loc));
        if matches!(node.kind, Intrinsic(..))
            || matches!(operand.form, Form::Binary(Kind::AmpAmp | Kind::PipePipe | Kind::Question))
        {
        } else if !self.has_effects(operand.expr) {
            warning!(self, UnusedValue, at, "expression has no effect");
        } else if matches!(node.kind, Binary(..) | Compare(..) | Offset(..) | Deref(_) | Unary(..))
            && !node.ty.has(Qualifiers::VOLATILE)
        {
            warning!(self, UnusedValue, at, "value computed is not used");
        }
    }

    #[inline(always)]
    pub(crate) fn check_index(&mut self, loc: Loc, base: Operand, index: Operand) {
        if self.any_enabled([Warning::CharSubscripts, Warning::ArrayBounds]) {
            self.examine_index(loc, base, index);
        }
    }

    #[inline(never)]
    fn examine_index(&mut self, loc: Loc, base: Operand, index: Operand) -> Option<()> {
        let Some(position) = self.known(index) else {
            if self.unit.types.canonical(index.ty) == CHAR {
                warning!(self, CharSubscripts, index.loc, "array subscript has type 'char'");
            }
            return None;
        };
        let array = self.indexed_array(base.expr).filter(|_| base.form != Form::Cast)?;
        let (types, ty) = (&self.unit.types, self.body[array].ty);
        let (ArrayLength::Fixed(length @ 1..), TypeKind::Array(element)) = (types.array_length(ty), types.kind(ty))
        else {
            return None;
        };
        if (0..length.into()).contains(&position) || !self.is_evaluated() || self.touches_macro(base.loc) {
            return None;
        }
        // A record's last member often stands for a longer array, and the place just past the end has an address.
        let is_last = |field: FieldId| {
            types.records[types.fields[field].record].is_union
                || types.field_ids(types.fields[field].record).last() == Some(field)
        };
        let (line, column) = self.pp.diagnostics.sources.line_text(base.loc)?;
        let is_address =
            line[..column].iter().rfind(|&&byte| byte != b' ' && byte != b'(').is_none_or(|&byte| byte == b'&');
        if matches!(self.body[array].kind, ExprKind::Member(_, field) if is_last(field))
            || position == length.into() && (is_address || self.is_array(element))
        {
            return None;
        }
        warning!(
            self,
            ArrayBounds,
            at(loc).since(base.loc),
            "array subscript {} is outside the bounds of {}",
            position,
            ty
        );
        Some(())
    }

    /// Whether two operands are the same plain place.
    pub(super) fn is_same_place(&self, mut one: ExprId, mut other: ExprId) -> bool {
        use ExprKind::*;
        while !self.body[one].ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC) {
            (one, other) = match (self.body[one].kind, self.body[other].kind) {
                (left @ (Local(_) | Global(_)), right) => return left == right,
                (Member(left, field), Member(right, same)) if field == same => (left, right),
                (Deref(left), Deref(right)) | (AddressOf(left), AddressOf(right)) => (left, right),
                _ => break,
            };
        }
        false
    }
}
