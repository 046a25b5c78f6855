//! Builtins whose types follow their arguments': `<tgmath.h>`'s dispatch, and the vector shuffles.

use super::Call;
use crate::prelude::*;

impl Parser {
    /// The first arguments are the variants of a function, and the rest are the call's (C17 7.25).
    pub(super) fn type_generic_call(&mut self, call: Call<'_>) -> Operand {
        let signature = |operand: &Operand| self.as_function(self.unit.types.pointee(operand.ty).unwrap_or(operand.ty));
        let count = signature(&call.arguments[0]).map_or(0, |function| usize::from(function.parameter_count));
        let (variants, arguments) = call.arguments.split_at(call.arguments.len().saturating_sub(count));
        let signatures: Option<Vec<_>> = variants
            .iter()
            .map(|variant| signature(variant).filter(|it| usize::from(it.parameter_count) == count))
            .collect();
        let Some(signatures) = signatures.filter(|all| count > 0 && all.len() > 1) else {
            return invalid!(
                self,
                call.loc,
                "{} needs two or more functions with one number of parameters, then the arguments",
                call.name
            );
        };
        let parameter = |parser: &Parser, variant: usize, index: usize| {
            parser.unit.types.canonical(parser.unit.types.parameters(signatures[variant])[index])
        };
        let varies = |index: &usize| {
            (1..variants.len())
                .any(|variant| !self.compatible(parameter(self, 0, *index), parameter(self, variant, *index)))
        };
        let generic: Vec<usize> = (0..count).filter(varies).collect();
        let Some(&first) = generic.first() else {
            return invalid!(self, call.loc, "the functions given to {} are all of one type", call.name);
        };

        let is_extended =
            |argument: &Operand| [FLOAT32X, FLOAT64X].contains(&self.unit.types.canonical(self.real_part(argument.ty)));
        // A function that rounds to a narrower type has no variant for the narrow types.
        let narrows = signatures.iter().all(|function| self.compatible(function.result, signatures[0].result));
        let result = self.unit.types.canonical(signatures[0].result);
        let for_integers = match result {
            _ if arguments.iter().any(is_extended) => FLOAT32X,
            FLOAT32 | FLOAT64 | FLOAT32X | FLOAT64X | Type::F128 if narrows => FLOAT64,
            _ => Type::F64,
        };
        let (mut real, mut is_complex) =
            (None, (0..variants.len()).all(|variant| self.is_complex(parameter(self, variant, first))));
        for &index in &generic {
            let ty = arguments[index].ty.unqualified();
            if !self.is_arithmetic(ty) {
                return self.wrong_argument(call, variants.len() + index, "a number");
            }
            is_complex |= self.is_complex(ty);
            let own = Some(self.real_part(ty)).filter(|&part| self.is_floating(part)).unwrap_or(for_integers);
            real = Some(real.map_or(own, |before| self.common_real_type(before, own)));
        }
        let real = real.unwrap_or(Type::F64);
        let takes = |variant: usize| {
            Some(parameter(self, variant, first))
                .filter(|&ty| self.is_complex(ty) == is_complex)
                .map(|ty| self.real_part(ty))
        };
        let exact = (0..variants.len()).find(|&variant| takes(variant).is_some_and(|ty| self.compatible(ty, real)));
        let wider = || {
            (0..variants.len())
                .find(|&variant| narrows && takes(variant).is_some_and(|ty| self.format_of(ty) >= self.format_of(real)))
        };
        match exact.or_else(wider) {
            Some(variant) => self.build_call(variants[variant], arguments),
            None => invalid!(self, call.loc, "no matching function for a type-generic call with {}", real),
        }
    }

    pub(super) fn shuffle(&mut self, call: Call<'_>) -> Operand {
        let last = call.arguments.len() - 1;
        let [first, second, indexes] = [0, last - 1, last].map(|index| self.value(call.arguments[index]));
        let Some((lane, count)) = self.lanes(first.ty).filter(|_| self.vectors_convert(first.ty, second.ty)) else {
            return self.wrong_argument(call, last - 1, "a vector like the first");
        };
        let fits = |(index, indexes_count)| {
            self.is_integer(index)
                && indexes_count == count
                && self.unit.types.size(index) == self.unit.types.size(lane)
        };
        if !self.lanes(indexes.ty).is_some_and(fits) {
            return self.wrong_argument(call, last, "an integer vector of the same shape");
        }
        if last == 2 {
            return self.intrinsic(first.ty, Intrinsic::Shuffle, &[first.expr, second.expr, indexes.expr], call.loc);
        }
        let only = self.save(first);
        let result =
            self.intrinsic(first.ty, Intrinsic::Shuffle, &[only.value.expr, only.value.expr, indexes.expr], call.loc);
        self.after(only.setup, result)
    }

    pub(super) fn shuffle_by_constants(&mut self, call: Call<'_>) -> Operand {
        let sources = [0, 1].map(|index| self.value(call.arguments[index]));
        let [Some((lane, first_count)), Some((other_lane, second_count))] = sources.map(|source| self.lanes(source.ty))
        else {
            return self.wrong_argument(call, usize::from(self.is_vector(sources[0].ty)), "a vector");
        };
        let count = call.arguments.len() as u32 - 2;
        if self.kind(lane) != self.kind(other_lane) || !count.is_power_of_two() {
            return invalid!(
                self,
                call.loc,
                "{} needs vectors of one element type, and a power of two of indexes",
                call.name
            );
        }
        let total = i128::from(first_count + second_count);
        let indexes: Vec<_> =
            (2..call.arguments.len()).map(|index| self.constant_argument(call, index, -1..=total - 1).max(0)).collect();
        let ty = self.vector_type(lane, count);
        if [first_count, second_count] == [count; 2] {
            let index_type = crate::types::arithmetic::integer_of_size(self.unit.types.size(lane), false);
            let (mask_type, lanes) = (
                self.vector_type(index_type, count),
                indexes.iter().map(|&index| self.body.constant(index_type, index)).collect::<Vec<_>>(),
            );
            let mask = self.intrinsic(mask_type, Intrinsic::Compose, &lanes, call.loc);
            return self.intrinsic(ty, Intrinsic::Shuffle, &[sources[0].expr, sources[1].expr, mask.expr], call.loc);
        }
        let saved = sources.map(|source| self.save(source));
        let mut pick = |index: i128| {
            let in_second = index >= first_count.into();
            let number = self.body.constant(INT, index - if in_second { first_count.into() } else { 0 });
            self.body.expr(lane, ExprKind::Index(saved[usize::from(in_second)].value.expr, number))
        };
        let lanes: Vec<_> = indexes.into_iter().map(&mut pick).collect();
        let result = self.intrinsic(ty, Intrinsic::Compose, &lanes, call.loc);
        saved.iter().rfold(result, |result, source| self.after(source.setup, result))
    }

    pub(super) fn convert_vector(&mut self, name: Token) -> Operand {
        let operand = self.assignment_expression();
        let value = self.value(operand);
        self.expect(Kind::Comma);
        let ty = self.type_name().unqualified();
        match (self.lanes(value.ty), self.lanes(ty)) {
            (Some((_, from)), Some((_, to))) if from == to => {
                self.intrinsic(ty, Intrinsic::ConvertLanes, &[value.expr], name.loc)
            }
            _ => invalid!(self, name.loc, "{} needs a vector, and a vector type with as many elements", name.name()),
        }
    }
}
