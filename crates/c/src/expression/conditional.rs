//! The conditional operator (C17 6.5.15), with GNU C's form that leaves out the middle operand.

use super::LOGICAL_OR;
use super::operand::Saved;
use crate::prelude::*;

/// What stands before the colon of one conditional.
struct Head {
    question: Loc,
    setup: Option<ExprId>,
    condition: Operand,
    then: Operand,
}

impl Parser {
    /// Reads what follows a question mark. A chain of conditionals is read in a loop and built from its end.
    #[inline(never)]
    pub(super) extern "C-unwind" fn conditional(&mut self, mut question: Token, mut first: Operand) -> Operand {
        let mut heads: SmallVec<[Head; 2]> = SmallVec::new();
        let outer = self.expressions.unevaluated;
        let mut result = loop {
            let mut head = Head { question: question.loc, setup: None, condition: self.condition(first), then: first };
            let truth = self.known_truth(head.condition);
            if self.at(Kind::Colon) {
                self.extension(question.loc, "omitting the middle term of a '?:' expression");
                let is_constant =
                    self.expressions.is_static && self.evaluator(true).value(head.condition.expr).is_some();
                let saved =
                    if is_constant { Saved { setup: None, value: head.condition } } else { self.save(head.condition) };
                (head.setup, head.condition, head.then) = (saved.setup, saved.value, saved.value);
            } else {
                self.expressions.unevaluated += u32::from(truth == Some(false));
                let then = self.nested(Self::expression);
                head.then = self.value(then);
                self.expressions.unevaluated -= u32::from(truth == Some(false));
            }
            heads.push(head);
            self.expect(Kind::Colon);
            self.expressions.unevaluated += u32::from(truth == Some(true));
            first = self.operand_from(LOGICAL_OR);
            if !self.at(Kind::Question) {
                break self.value(first);
            }
            question = self.take();
        };
        while let Some(head) = heads.pop() {
            let chosen = self.choose(head.question, head.condition, head.then, result);
            result = self.after(head.setup, chosen);
        }
        self.expressions.unevaluated = outer;
        result
    }

    /// Builds a conditional from three values.
    pub(crate) fn choose(&mut self, loc: Loc, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        let Some(ty) = self.conditional_type(loc, then, otherwise) else {
            let at = at(loc).since(condition.loc);
            return invalid!(self, at, "type mismatch in conditional expression ({} and {})", then.ty, otherwise.ty);
        };
        let result = match self.known_truth(condition) {
            Some(truth) => {
                let (chosen, dropped) = if truth { (then, otherwise) } else { (otherwise, then) };
                let traits = self.constness(condition) | self.unevaluated_constness(dropped);
                self.converted(chosen, ty).with(traits)
            }
            None => {
                let arms = [self.convert(then, ty), self.convert(otherwise, ty)];
                let arms = self.body.expr_list(&arms);
                self.node(ty, ExprKind::Conditional(condition.expr, arms), loc)
            }
        };
        Operand { loc: condition.loc, form: Form::Binary(Kind::Question), ..result }
    }

    fn conditional_type(&mut self, loc: Loc, one: Operand, other: Operand) -> Option<Type> {
        use TypeKind::*;
        Some(match (self.kind(one.ty), self.kind(other.ty)) {
            _ if self.is_arithmetic(one.ty) && self.is_arithmetic(other.ty) => {
                let ty = self.common_type(one.ty, other.ty);
                self.check_arms(loc, ty, one, other);
                ty
            }
            (Void, Void) => Type::VOID,
            (Void, _) | (_, Void) => {
                self.extension(loc, "a conditional expression with only one void side");
                Type::VOID
            }
            (Pointer(_), Pointer(_)) if self.is_nullptr(other.ty) => one.ty,
            (Pointer(_), Pointer(_)) if self.is_nullptr(one.ty) => other.ty,
            (Pointer(_), _) if self.is_null_pointer_constant(other) && !self.is_nullptr(one.ty) => one.ty,
            (_, Pointer(_)) if self.is_null_pointer_constant(one) && !self.is_nullptr(other.ty) => other.ty,
            (Pointer(_), Pointer(_)) if one.ty == other.ty => one.ty,
            (Pointer(left), Pointer(right)) => {
                let pointee = self.common_pointee(loc, [one.ty, other.ty], left, right);
                self.unit.types.pointer_to(pointee)
            }
            _ if self.is_nullptr(one.ty) || self.is_nullptr(other.ty) => return None,
            (Pointer(_), Int { .. } | Bool) | (Int { .. } | Bool, Pointer(_)) => {
                let text = "pointer/integer type mismatch in conditional expression ({} and {})";
                warning!(self, IntConversion, loc, text, one.ty, other.ty);
                if self.is_pointer(one.ty) { one.ty } else { other.ty }
            }
            (Vector { .. }, Vector { .. }) if self.vectors_convert(one.ty, other.ty) => one.ty,
            _ if self.compatible(one.ty, other.ty) => one.ty,
            _ => return None,
        })
    }

    fn common_pointee(&mut self, loc: Loc, pointers: [Type; 2], left: Type, right: Type) -> Type {
        let qualifiers = self.deep_qualifiers(left) | self.deep_qualifiers(right);
        if self.pointees_agree(left, right) {
            self.check_array_qualifiers(loc, left, right);
            let [left, right] = [left, right].map(|ty| qualify(&mut self.unit.types, ty, qualifiers));
            return self.composite(left, right);
        }
        if !self.is_plain_void(left) && !self.is_plain_void(right) {
            let text = "pointer type mismatch in conditional expression ({} and {})";
            warning!(self, IncompatiblePointerTypes, loc, text, pointers[0], pointers[1]);
        } else if self.is_function(left) || self.is_function(right) {
            self.extension(loc, "a conditional expression between 'void *' and a function pointer");
        }
        let qualifiers =
            if self.standard >= Standard::C23 { qualifiers } else { left.qualifiers() | right.qualifiers() };
        Type::VOID.with(qualifiers - Qualifiers::ATOMIC)
    }
}
