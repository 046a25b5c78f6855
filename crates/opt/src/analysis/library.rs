//! What the C library's functions are known to do, and what any call may do.

use brisk_ir::{Access, AliasClass, Function, Inst};
use brisk_symbols::SymbolFlags;

use super::{AccessSet, Footprint, Summary};
use crate::Unit;

/// A function that reads and writes only through the given parameters, and may return `captures`.
const fn through(reads: u32, writes: u32, captures: u32) -> Summary {
    let (reads, writes) = (Footprint::of_parameters(reads), Footprint::of_parameters(writes));
    Summary { reads, writes, captures, removable: true }
}

const PURE: Summary = Summary { reads: Footprint::ALL, captures: !0, ..Summary::NOTHING };
const CONST: Summary = Summary { captures: !0, ..Summary::NOTHING };
/// A `pure` or `const` function that is given the address of its result.
const FILLS_RESULT: Summary = Summary { writes: Footprint::of_parameters(1), ..PURE };
const SETS_ERRNO: Summary = Summary {
    writes: Footprint { elsewhere: AccessSet::outside_records(Access::of(AliasClass::Int)), ..Footprint::NONE },
    ..Summary::NOTHING
};
const ALLOCATES: Summary = Summary { removable: false, ..SETS_ERRNO };

fn library_summary(name: &[u8], math_errno: bool) -> Option<&'static Summary> {
    Some(match name {
        b"memcpy" | b"memmove" | b"mempcpy" | b"strcpy" | b"stpcpy" | b"strncpy" => &const { through(2, 1, 1) },
        b"strcat" | b"strncat" => &const { through(3, 1, 1) },
        b"memset" => &const { through(0, 1, 1) },
        b"strlen" | b"strnlen" => &const { through(1, 0, 0) },
        b"memcmp" | b"bcmp" | b"strcmp" | b"strncmp" | b"strspn" | b"strcspn" => &const { through(3, 0, 0) },
        b"memchr" | b"memrchr" | b"strchr" | b"strrchr" => &const { through(1, 0, 1) },
        b"strstr" | b"strpbrk" => &const { through(3, 0, 1) },
        b"malloc" | b"calloc" | b"aligned_alloc" => &ALLOCATES,
        b"free" => &const { Summary { removable: false, ..through(0, 1, 0) } },
        _ => match name.strip_suffix(b"f").unwrap_or(name) {
            b"fabs" | b"floor" | b"ceil" | b"trunc" | b"round" | b"copysign" | b"fmin" | b"fmax" => &Summary::NOTHING,
            b"sqrt" | b"cbrt" | b"sin" | b"cos" | b"tan" | b"asin" | b"acos" | b"atan" | b"atan2" | b"sinh"
            | b"cosh" | b"tanh" | b"exp" | b"exp2" | b"expm1" | b"log" | b"log2" | b"log10" | b"log1p" | b"pow"
            | b"fmod" | b"hypot" | b"ldexp" => {
                if math_errno {
                    &SETS_ERRNO
                } else {
                    &Summary::NOTHING
                }
            }
            _ => return None,
        },
    })
}

impl<'a> Unit<'a> {
    /// The name of the C library's function that a `Call` calls, if it is one.
    #[inline]
    pub fn library_callee(&self, call: &Inst) -> Option<&'a [u8]> {
        let callee = call.a.as_symbol()?;
        let flags = self.symbols[callee].flags & (SymbolFlags::LIBRARY | SymbolFlags::DEFINED);
        (flags == SymbolFlags::LIBRARY).then(|| self.name(callee))
    }

    /// What a `Call` may do: from the callee's body, its name or its attributes.
    pub fn call_summary(&self, function: &Function, call: &Inst) -> &'a Summary {
        let Some(callee) = call.a.as_symbol() else { return &Summary::UNKNOWN };
        if function.call_signature(call).returns_twice {
            return &Summary::UNKNOWN;
        }
        if let Some(summary) = self.library_callee(call).and_then(|name| library_summary(name, self.code.math_errno)) {
            return summary;
        }
        let (symbol, inferred) = (&self.symbols[callee], self.summaries.get(callee));
        let promises = symbol.has(SymbolFlags::CONST | SymbolFlags::PURE) && !symbol.has(SymbolFlags::NO_RETURN);
        let first = || function.parameters(function.call_signature(call)).first();
        match inferred {
            Some(inferred) if inferred.removable && inferred.writes.is_empty() => inferred,
            _ if promises && first().is_some_and(|first| first.passing.is_result()) => &FILLS_RESULT,
            _ if promises && symbol.has(SymbolFlags::CONST) => &CONST,
            _ if promises => &PURE,
            _ => inferred.unwrap_or(&Summary::UNKNOWN),
        }
    }
}
