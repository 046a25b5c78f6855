//! Warnings about programs that are valid but probably wrong, and hints for those that are not valid.
//!
//! The parser calls a `check_` or `note_` method at each place of interest. Those on hot paths are
//! inlined and first ask whether the warning is on. A false warning breaks a `-Werror` build, so where
//! it is not clear what gcc would say, or a macro is involved, these say nothing.

mod calls;
mod declarations;
mod flow;
mod format;
mod numbers;
mod operators;
mod statements;
mod suggest;

use crate::prelude::*;

/// What attributes have said, for the uses that come later.
#[derive(Default)]
pub struct Remarks {
    calls: HashMap<SymbolId, calls::Rules>,
    deprecations: HashMap<declarations::Declared, declarations::Deprecation>,
    /// An inline definition, a static symbol that it uses, and where.
    statics_in_inline: Vec<(SymbolId, SymbolId, Loc)>,
}

/// What is kept for the checks at the end of a function.
#[derive(Default)]
pub struct FunctionNotes {
    /// For each `fallthrough` attribute, the number of statements that had been made.
    fallthroughs: Vec<usize>,
    /// The variables that are named somewhere, each with whether it is a parameter.
    named: Vec<(LocalId, bool)>,
}

impl FunctionNotes {
    pub fn clear(&mut self) {
        self.fallthroughs.clear();
        self.named.clear();
    }
}

impl Parser {
    #[inline(always)]
    fn any_enabled<const COUNT: usize>(&self, warnings: [Warning; COUNT]) -> bool {
        warnings.into_iter().fold(false, |any, warning| any | self.enabled(warning))
    }

    fn in_macro(&self, loc: Loc) -> bool {
        self.pp.diagnostics.sources.in_macro(loc)
    }

    /// Whether a macro's body supplies the start of what has just been read, or its end, or what follows.
    fn touches_macro(&self, start: Loc) -> bool {
        [start, self.cursor.previous, self.token.loc].into_iter().any(|loc| self.in_macro(loc))
    }

    fn is_evaluated(&self) -> bool {
        self.expressions.unevaluated == 0
    }

    /// The variable or function that a place is, or is a part of.
    fn whole_object(&self, mut place: ExprId) -> Option<ExprId> {
        loop {
            place = match self.body[place].kind {
                ExprKind::Local(_) | ExprKind::Global(_) => return Some(place),
                ExprKind::Member(outer, _) | ExprKind::View(outer, _) => outer,
                ExprKind::Index(base, _) => self.indexed_array(base)?,
                _ => return None,
            };
        }
    }

    /// The array that is the base of a subscript, unless that is a pointer.
    fn indexed_array(&self, base: ExprId) -> Option<ExprId> {
        let array = if let ExprKind::AddressOf(place) = self.body[base].kind { place } else { base };
        self.is_array(self.body[array].ty).then_some(array)
    }

    pub(crate) fn without_conversions(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert(inner) = self.body[expr].kind {
            expr = inner;
        }
        expr
    }
}
