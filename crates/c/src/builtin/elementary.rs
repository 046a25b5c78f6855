//! The functions of `<math.h>` where a constant is required, as in `static double pi = 4 * atan(1);`.
//!
//! gcc rounds their results correctly. So does `pxfm`, and unlike the host's library it gives the same bits everywhere.

use brisk_base::float::FloatFormat;

use crate::prelude::*;

/// `stem` is the name of the function for `double`.
fn evaluate(stem: &[u8], arguments: &[f64]) -> Option<f64> {
    Some(match (stem, arguments) {
        (b"acos", &[x]) => pxfm::f_acos(x),
        (b"acosh", &[x]) => pxfm::f_acosh(x),
        (b"asin", &[x]) => pxfm::f_asin(x),
        (b"asinh", &[x]) => pxfm::f_asinh(x),
        (b"atan", &[x]) => pxfm::f_atan(x),
        (b"atan2", &[y, x]) => pxfm::f_atan2(y, x),
        (b"atanh", &[x]) => pxfm::f_atanh(x),
        (b"cbrt", &[x]) => pxfm::f_cbrt(x),
        (b"cos", &[x]) => pxfm::f_cos(x),
        (b"cosh", &[x]) => pxfm::f_cosh(x),
        (b"exp", &[x]) => pxfm::f_exp(x),
        (b"exp10", &[x]) => pxfm::f_exp10(x),
        (b"exp2", &[x]) => pxfm::f_exp2(x),
        (b"expm1", &[x]) => pxfm::f_expm1(x),
        (b"fmax", &[x, y]) => x.max(y),
        (b"fmin", &[x, y]) => x.min(y),
        (b"fmod", &[x, y]) => x % y,
        (b"hypot", &[x, y]) => pxfm::f_hypot(x, y),
        (b"ldexp" | b"scalbn", &[x, power]) if power.abs() < 1023.0 => x * pxfm::f_exp2(power),
        (b"log", &[x]) => pxfm::f_log(x),
        (b"log10", &[x]) => pxfm::f_log10(x),
        (b"log1p", &[x]) => pxfm::f_log1p(x),
        (b"log2", &[x]) => pxfm::f_log2(x),
        (b"pow", &[x, y]) => pxfm::f_pow(x, y),
        (b"round", &[x]) => x.round(),
        (b"sin", &[x]) => pxfm::f_sin(x),
        (b"sinh", &[x]) => pxfm::f_sinh(x),
        (b"tan", &[x]) => pxfm::f_tan(x),
        (b"tanh", &[x]) => pxfm::f_tanh(x),
        _ => return None,
    })
}

impl Parser {
    /// The value of a call to the library's function, if that is a finite constant of a `float` or a `double`.
    #[cold]
    pub(super) fn elementary_constant(&mut self, symbol: SymbolId, ty: Type, arguments: &[Operand]) -> Option<Operand> {
        let function = self.as_function(ty).filter(|function| self.is_floating(function.result))?;
        let mut values = SmallVec::<[f64; 2]>::new();
        for (index, &argument) in arguments.iter().enumerate() {
            let parameter = *self.unit.types.parameters(function).get(index)?;
            let value = self.is_real(argument.ty).then(|| self.value(argument))?;
            let value = self.converted(value, parameter);
            let value = self.converted(value, Type::F64);
            values.push(f64::from_bits(self.evaluator(true).number(value.expr)? as u64));
        }
        let name = self.pp.names.bytes(self.unit.symbols[symbol].name?);
        let stem = match self.format_of(function.result) {
            FloatFormat::Single => name.strip_suffix(b"f")?,
            FloatFormat::Double => name,
            _ => return None,
        };
        let result = evaluate(stem, &values).filter(|result| result.is_finite())?;
        let result = self.constant(Type::F64, result.to_bits().into(), arguments[0].loc);
        Some(self.converted(result, function.result).with(Traits::FOLDED).in_form(Form::Call))
    }
}
