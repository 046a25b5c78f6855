//! Compatible types and their composite (C17 6.2.7).

use brisk_base::with_stack;

use crate::prelude::*;

/// Where a comparison has got to.
#[derive(Clone, Copy, Default)]
struct Comparing<'a> {
    depth: u32,
    /// The types must be the same, as when a typedef is repeated.
    exactly: bool,
    /// The records that are being compared, which count as compatible where they refer to themselves.
    assumed: Option<&'a Assumption<'a>>,
}

struct Assumption<'a> {
    records: (RecordId, RecordId),
    outer: Option<&'a Assumption<'a>>,
}

impl Parser {
    #[inline]
    pub(crate) fn compatible(&self, left: Type, right: Type) -> bool {
        left == right || self.agree(left, right, Comparing::default())
    }

    /// Compatible but for the outermost qualifiers, or those of the elements of arrays.
    #[inline]
    pub(crate) fn compatible_unqualified(&self, left: Type, right: Type) -> bool {
        let types = &self.unit.types;
        types.canonical(left) == types.canonical(right) || self.agree_unqualified(left, right)
    }

    fn agree_unqualified(&self, mut left: Type, mut right: Type) -> bool {
        while let (TypeKind::Array(one), TypeKind::Array(other)) = (self.kind(left), self.kind(right)) {
            if !self.lengths_agree(left, right, false) {
                return false;
            }
            (left, right) = (one, other);
        }
        self.compatible(left.unqualified(), right.unqualified())
    }

    pub(crate) fn same_type(&self, left: Type, right: Type) -> bool {
        self.agree(left, right, Comparing { exactly: true, ..Default::default() })
    }

    fn agree(&self, mut left: Type, mut right: Type, state: Comparing) -> bool {
        let types = &self.unit.types;
        let state = Comparing { depth: state.depth + 1, ..state };
        loop {
            let (one, other) = (types.canonical(left), types.canonical(right));
            if one == ERROR || other == ERROR {
                return true;
            }
            if left.qualifiers() != right.qualifiers() {
                return false;
            }
            if one == other {
                return true;
            }
            (left, right) = match (types.kind(left), types.kind(right)) {
                (TypeKind::Pointer(_), _) if self.is_nullptr(left) || self.is_nullptr(right) => return false,
                (TypeKind::Pointer(left), TypeKind::Pointer(right)) => (left, right),
                (TypeKind::Array(one), TypeKind::Array(other)) if self.lengths_agree(left, right, state.exactly) => {
                    (one, other)
                }
                (TypeKind::Function(left), TypeKind::Function(right)) => {
                    if !with_stack(state.depth, || self.parameters_agree(left, right, state)) {
                        return false;
                    }
                    (left.result, right.result)
                }
                (TypeKind::Record(left), TypeKind::Record(right)) if self.standard >= Standard::C23 => {
                    return with_stack(state.depth, || self.records_agree(left, right, state));
                }
                (TypeKind::Int { .. } | TypeKind::Bool, _) if !state.exactly => {
                    let underlying = |ty| self.as_enumeration(ty).map(|id| &types.enumerations[id]);
                    let stands_for = |ty, other| underlying(ty).is_some_and(|it| it.complete && it.underlying == other);
                    return stands_for(one, other) || stands_for(other, one);
                }
                _ => return false,
            };
        }
    }

    fn lengths_agree(&self, left: Type, right: Type, exactly: bool) -> bool {
        match (self.unit.types.array_length(left), self.unit.types.array_length(right)) {
            (ArrayLength::Fixed(left), ArrayLength::Fixed(right)) => left == right,
            (left, right) => !exactly || std::mem::discriminant(&left) == std::mem::discriminant(&right),
        }
    }

    /// C17 6.7.6.3p15.
    fn parameters_agree(&self, left: FunctionType, right: FunctionType, state: Comparing) -> bool {
        let types = &self.unit.types;
        if left.convention() != right.convention() {
            return false;
        } else if left.prototyped != right.prototyped {
            let prototype = if left.prototyped { left } else { right };
            let survives = |&ty: &Type| self.compatible_unqualified(ty, self.argument_promoted(ty));
            return !state.exactly && !prototype.variadic && types.parameters(prototype).iter().all(survives);
        }
        let mut pairs = types.parameters(left).iter().zip(types.parameters(right));
        !left.prototyped
            || (left.parameter_count, left.variadic) == (right.parameter_count, right.variadic)
                && pairs.all(|(&left, &right)| {
                    self.agree(left, right, state) || self.stands_in(left, right) || self.stands_in(right, left)
                })
    }

    /// A parameter of a transparent union's type agrees with one of a member's.
    fn stands_in(&self, union: Type, member: Type) -> bool {
        let TypeKind::Record(id) = self.kind(union) else { return false };
        let types = &self.unit.types;
        self.records.is_transparent(id)
            && types.field_ids(id).any(|id| self.compatible_unqualified(types.fields[id].ty, member))
    }

    /// Whether two definitions of a tag say the same (C23 6.2.7p1).
    pub(crate) fn same_members(&self, left: RecordId, right: RecordId) -> bool {
        self.members_agree(left, right, Comparing { exactly: true, ..Default::default() })
    }

    fn records_agree(&self, left: RecordId, right: RecordId, state: Comparing) -> bool {
        let mut assumptions = std::iter::successors(state.assumed, |assumption| assumption.outer);
        assumptions.any(|assumption| assumption.records == (left, right))
            || self.unit.types.records[left].name.is_some() && self.members_agree(left, right, state)
    }

    fn members_agree(&self, left: RecordId, right: RecordId, state: Comparing) -> bool {
        let types = &self.unit.types;
        let summary = |id| {
            let record = &types.records[id];
            (record.name, record.is_union, record.complete, record.size, record.align, types.field_ids(id).len())
        };
        let assumption = Assumption { records: (left, right), outer: state.assumed };
        let state = Comparing { assumed: Some(&assumption), ..state };
        summary(left) == summary(right)
            && types.records[left].complete
            && types.field_ids(left).zip(types.field_ids(right)).all(|(left, right)| {
                let (left, right) = (&types.fields[left], &types.fields[right]);
                (left.name, left.offset, left.bit_width) == (right.name, right.offset, right.bit_width)
                    && match (left.name, types.kind(left.ty), types.kind(right.ty)) {
                        (None, TypeKind::Record(left), TypeKind::Record(right)) => {
                            self.members_agree(left, right, state)
                        }
                        _ => self.agree(left.ty, right.ty, state),
                    }
            })
    }

    /// The type that says all that two compatible ones say. It is `newer` unless `older` adds something.
    #[inline]
    pub(crate) fn composite(&mut self, newer: Type, older: Type) -> Type {
        self.combine(newer, older, 0)
    }

    fn combine(&mut self, newer: Type, older: Type, depth: u32) -> Type {
        if self.unit.types.canonical(newer) == self.unit.types.canonical(older) {
            return newer;
        }
        let inner = |parser: &mut Self, newer, older| with_stack(depth, || parser.combine(newer, older, depth + 1));
        match (self.kind(newer), self.kind(older)) {
            (TypeKind::Pointer(pointee), TypeKind::Pointer(other)) => match inner(self, pointee, other) {
                same if same == pointee => newer,
                combined => self.unit.types.pointer_to(combined).with(newer.qualifiers()),
            },
            (TypeKind::Array(element), TypeKind::Array(other)) => {
                let combined = inner(self, element, other);
                let own = self.unit.types.array_length(newer);
                let length = match (own, self.unit.types.array_length(older)) {
                    (ArrayLength::Unknown, length) | (_, length @ ArrayLength::Fixed(_)) => length,
                    _ => own,
                };
                if (combined, length) == (element, own) { newer } else { self.unit.types.array_of(combined, length) }
            }
            (TypeKind::Function(function), TypeKind::Function(other)) => {
                let result = inner(self, function.result, other.result);
                let mut source = if function.prototyped || !other.prototyped { function } else { other };
                let mut parameters: SmallVec<[Type; 16]> = self.unit.types.parameters(source).into();
                if function.prototyped && other.prototyped {
                    // After an error, the two may differ in length.
                    for (index, parameter) in parameters.iter_mut().take(other.parameter_count.into()).enumerate() {
                        let older = self.unit.types.parameters(other)[index];
                        *parameter = inner(self, *parameter, older);
                    }
                }
                if source == function && result == function.result && self.unit.types.parameters(source) == &*parameters
                {
                    return newer;
                }
                source.result = result;
                self.unit.types.function_like(source, &parameters)
            }
            _ => newer,
        }
    }

    /// The qualifiers that a pointer to `to` would lose of one to `from`.
    #[inline]
    pub(crate) fn lost_qualifiers(&self, to: Type, from: Type) -> Qualifiers {
        self.deep_qualifiers(from) - self.deep_qualifiers(to) - Qualifiers::ATOMIC
    }
}
