//! Function types. The IR has one for each call; a back end's language wants one for each function too.

use brisk_base::HashMap;
use brisk_ir::{Function, Op, Passing, Signature, Type};
use brisk_symbols::{SymbolFlags, SymbolId};

use crate::{Entity, Kind, Module, Role, Scalar, instructions};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prototype {
    /// The fixed ones.
    pub parameters: Vec<(Scalar, Passing)>,
    pub results: Vec<Scalar>,
    pub is_variadic: bool,
}

/// What a call does to memory, as far as the function's attributes promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    None,
    Reads,
    Any,
}

/// The result and the parameters of the functions that briskcc itself calls without a declaration.
fn library_kinds(name: &[u8]) -> &'static [Kind] {
    use Kind::*;
    match name {
        b"memcpy" | b"memmove" => &[Pointer, Pointer, Pointer],
        b"memset" => &[Pointer, Pointer, Signed],
        b"memcmp" => &[Signed, Pointer, Pointer],
        b"strlen" => &[Unsigned, Pointer],
        b"puts" => &[Signed, Pointer],
        b"putchar" => &[Signed, Signed],
        b"fputc" => &[Signed, Signed, Pointer],
        b"fputs" => &[Signed, Pointer, Pointer],
        _ => &[],
    }
}

/// Whether it says where the result goes, and is no parameter of the source.
pub fn is_result_place(passing: Passing) -> bool {
    matches!(passing, Passing::ResultAddress { .. } | Passing::ResultInRegisters { .. })
}

impl Prototype {
    /// The type of a signature, with the kinds that `callee` was declared with.
    pub fn of(function: &Function, signature: &Signature, callee: Option<&Entity>) -> Prototype {
        let all = function.parameters(signature);
        let fixed = &all[..signature.fixed.map_or(all.len(), |count| count as usize)];
        let hidden = usize::from(all.first().is_some_and(|first| is_result_place(first.passing)));
        let known = callee.map_or(&[][..], |callee| library_kinds(&callee.name));
        let declared = |number: usize| {
            let own = callee.and_then(|callee| callee.declaration.parameters.get(number - hidden));
            own.map(|&(_, kind)| kind).or(known.get(number + 1).copied()).unwrap_or_default()
        };
        let parameter = |(number, parameter): (usize, &brisk_ir::Parameter)| {
            let kind = if parameter.passing == Passing::Direct { declared(number) } else { Kind::Pointer };
            (Scalar::new(parameter.ty, kind), parameter.passing)
        };
        let result_kind = match callee.and_then(|callee| callee.declaration.value) {
            _ if hidden != 0 => Kind::Pointer,
            Some(value) => value.kind,
            None => known.first().copied().unwrap_or_default(),
        };
        Prototype {
            parameters: fixed.iter().enumerate().map(parameter).collect(),
            results: signature.results().iter().map(|&ty| Scalar::new(ty, result_kind)).collect(),
            is_variadic: signature.fixed.is_some(),
        }
    }

    /// Whether a call that was made for `call` may go to a function of this type as it is.
    fn takes(&self, call: &Prototype, arguments: usize) -> bool {
        let shape = |&(scalar, passing): &(Scalar, Passing)| {
            (scalar.ty, if passing == Passing::Restrict { Passing::Direct } else { passing })
        };
        let types = |results: &[Scalar]| results.iter().map(|result| result.ty).collect::<Vec<Type>>();
        self.parameters.iter().map(shape).eq(call.parameters.iter().map(shape))
            && types(&self.results) == types(&call.results)
            && if self.is_variadic { call.is_variadic } else { arguments == self.parameters.len() }
    }
}

impl Module<'_> {
    /// A function has the type of its definition, or else of its first call.
    pub(crate) fn settle_prototypes(&mut self) {
        let mut found: HashMap<SymbolId, Prototype> = HashMap::default();
        for function in &self.functions {
            found.insert(function.symbol, Prototype::of(function, &function.signature, self.find(function.symbol)));
        }
        for function in &self.functions {
            for call in instructions(function).filter(|inst| inst.op == Op::Call) {
                if let Some(callee) = self.callee(call) {
                    found
                        .entry(callee.id)
                        .or_insert_with(|| Prototype::of(function, function.call_signature(call), Some(callee)));
                }
            }
        }
        for entity in &mut self.entities {
            entity.prototype = found.remove(&entity.id).unwrap_or_default();
        }
    }

    fn callee(&self, call: &brisk_ir::Inst) -> Option<&Entity> {
        self.find(call.a.as_symbol()?).filter(|entity| entity.is_function())
    }

    /// The type by which to make a call, and the callee if it can be called by name, because it has that type.
    pub fn call(&self, function: &Function, call: &brisk_ir::Inst) -> (Prototype, Option<&Entity>) {
        let (callee, signature) = (self.callee(call), function.call_signature(call));
        let own = Prototype::of(function, signature, callee);
        match callee.filter(|callee| callee.prototype.takes(&own, function.parameters(signature).len())) {
            Some(callee) => (callee.prototype.clone(), Some(callee)),
            None => (own, None),
        }
    }
}

impl Entity {
    /// A record that travels through memory is read or written even by a function that the source calls
    /// `const`. What the C library's functions do, other compilers know better.
    pub fn effects(&self) -> Effects {
        let Prototype { parameters, results, is_variadic } = &self.prototype;
        let all_are_scalars = !is_variadic && self.declaration.parameters.len() == parameters.len();
        match () {
            _ if self.symbol.has(SymbolFlags::LIBRARY | SymbolFlags::NO_RETURN | SymbolFlags::RETURNS_TWICE)
                || results.is_empty()
                || parameters.first().is_some_and(|&(_, passing)| is_result_place(passing)) =>
            {
                Effects::Any
            }
            // Inside, stores to a parameter's copy or to the roots of a collector would contradict the promise.
            _ if self.role == Role::Defined && !all_are_scalars => Effects::Any,
            _ if self.symbol.has(SymbolFlags::CONST) && all_are_scalars => Effects::None,
            _ if self.symbol.has(SymbolFlags::CONST | SymbolFlags::PURE) => Effects::Reads,
            _ => Effects::Any,
        }
    }
}
