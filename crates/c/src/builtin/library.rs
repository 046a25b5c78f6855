//! The C library's functions that the compiler knows: their types, what they promise, and the calls
//! that gcc computes even without optimization, so that programs use them in initializers or link
//! without `-lm`.

use brisk_base::int::IntType;

use super::floating::SUFFIXES;
use super::integer::BitOperation;
use crate::expression::conversion::Purpose;
use brisk_base::float::FloatFormat;

use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Function {
    /// The result and then the parameters, a letter each: see [`Parser::library_type`].
    signature: &'static str,
    /// What `T` stands for in the signature.
    float: Type,
    /// They include `LIBRARY`.
    pub flags: SymbolFlags,
    expansion: Option<Expansion>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expansion {
    Alloca,
    Abs,
    FirstSet,
    CopySign,
    RealPart,
    ImaginaryPart,
    Conjugate,
    SquareRoot,
    /// To an integer: truncate, then step this far if that lost something in that direction.
    Round(i8),
    /// To the nearest integer, by some rule.
    Nearest,
    Length,
    CompareStrings,
    Copy,
    Fill,
}

impl Function {
    /// Whether [`Parser::expand_library_call`] may have something to do for it.
    pub fn is_expanded(&self) -> bool {
        self.expansion.is_some() || self.signature.starts_with("TT")
    }
}

pub fn find(name: &[u8]) -> Option<Function> {
    let row = |(signature, flags, expansion), float| Function {
        signature,
        float,
        flags: flags | SymbolFlags::LIBRARY,
        expansion,
    };
    let mathematical =
        || SUFFIXES.iter().find_map(|&(suffix, float)| Some(row(mathematics(name.strip_suffix(suffix)?)?, float)));
    general(name).map(|found| row(found, Type::F64)).or_else(mathematical)
}

type Row = (&'static str, SymbolFlags, Option<Expansion>);

const PLAIN: SymbolFlags = SymbolFlags::empty();
const CONST: SymbolFlags = SymbolFlags::CONST;
const PURE: SymbolFlags = SymbolFlags::PURE;

fn general(name: &[u8]) -> Option<Row> {
    use Expansion::*;
    let (signature, flags) = match name {
        b"alloca" => return Some(("pz", PLAIN, Some(Alloca))),
        b"abs" => return Some(("ii", CONST, Some(Abs))),
        b"labs" | b"imaxabs" => return Some(("ll", CONST, Some(Abs))),
        b"llabs" => return Some(("LL", CONST, Some(Abs))),
        b"ffs" => return Some(("ii", CONST, Some(FirstSet))),
        b"strlen" => return Some(("zS", PURE, Some(Length))),
        b"strcmp" => return Some(("iSS", PURE, Some(CompareStrings))),
        b"memcpy" => return Some(("ppPz", PLAIN, Some(Copy))),
        b"memset" => return Some(("ppiz", PLAIN, Some(Fill))),
        b"abort" => ("v", SymbolFlags::NO_RETURN | SymbolFlags::COLD),
        b"exit" | b"_exit" | b"_Exit" => ("vi", SymbolFlags::NO_RETURN),
        b"malloc" => ("pz", SymbolFlags::MALLOC),
        b"calloc" | b"aligned_alloc" => ("pzz", SymbolFlags::MALLOC),
        b"strdup" => ("sS", SymbolFlags::MALLOC),
        b"strndup" => ("sSz", SymbolFlags::MALLOC),
        b"realloc" => ("ppz", PLAIN),
        b"posix_memalign" => ("ipzz", PLAIN),
        b"strftime" => ("zszSP", PLAIN),
        b"free" => ("vp", PLAIN),
        b"memmove" | b"mempcpy" => ("ppPz", PLAIN),
        b"memcmp" | b"bcmp" => ("iPPz", PURE),
        b"memchr" => ("pPiz", PURE),
        b"bzero" => ("vpz", PLAIN),
        b"bcopy" => ("vPpz", PLAIN),
        b"strnlen" => ("zSz", PURE),
        b"strcpy" | b"stpcpy" | b"strcat" => ("ssS", PLAIN),
        b"strncpy" | b"stpncpy" | b"strncat" => ("ssSz", PLAIN),
        b"strncmp" | b"strncasecmp" => ("iSSz", PURE),
        b"strcasecmp" => ("iSS", PURE),
        b"strchr" | b"strrchr" | b"index" | b"rindex" => ("sSi", PURE),
        b"strstr" | b"strpbrk" => ("sSS", PURE),
        b"strspn" | b"strcspn" => ("zSS", PURE),
        b"isalnum" | b"isalpha" | b"isblank" | b"iscntrl" | b"isdigit" | b"isgraph" | b"islower" | b"isprint"
        | b"ispunct" | b"isspace" | b"isupper" | b"isxdigit" | b"tolower" | b"toupper" | b"isascii" | b"toascii" => {
            ("ii", PURE)
        }
        b"printf" | b"scanf" | b"printf_unlocked" => ("iS.", PLAIN),
        b"fprintf" | b"fscanf" | b"fprintf_unlocked" => ("ipS.", PLAIN),
        b"sprintf" => ("isS.", PLAIN),
        b"sscanf" => ("iSS.", PLAIN),
        b"snprintf" => ("iszS.", PLAIN),
        b"vprintf" | b"vscanf" => ("iSa", PLAIN),
        b"vfprintf" | b"vfscanf" => ("ipSa", PLAIN),
        b"vsprintf" => ("isSa", PLAIN),
        b"vsscanf" => ("iSSa", PLAIN),
        b"vsnprintf" => ("iszSa", PLAIN),
        b"puts" | b"puts_unlocked" => ("iS", PLAIN),
        b"putchar" | b"putchar_unlocked" => ("ii", PLAIN),
        b"fputs" | b"fputs_unlocked" => ("iSp", PLAIN),
        b"fputc" | b"putc" | b"fputc_unlocked" | b"putc_unlocked" => ("iip", PLAIN),
        b"fwrite" | b"fwrite_unlocked" => ("zPzzp", PLAIN),
        b"iswalnum" | b"iswalpha" | b"iswblank" | b"iswcntrl" | b"iswdigit" | b"iswgraph" | b"iswlower"
        | b"iswprint" | b"iswpunct" | b"iswspace" | b"iswupper" | b"iswxdigit" => ("iu", PURE),
        b"feclearexcept" | b"feraiseexcept" | b"fesetround" | b"fetestexcept" => ("ii", PLAIN),
        b"fegetround" => ("i", PLAIN),
        b"towlower" | b"towupper" => ("uu", PURE),
        b"__memcpy_chk" | b"__memmove_chk" | b"__mempcpy_chk" => ("ppPzz", PLAIN),
        b"__memset_chk" => ("ppizz", PLAIN),
        b"__strcpy_chk" | b"__stpcpy_chk" | b"__strcat_chk" => ("ssSz", PLAIN),
        b"__strncpy_chk" | b"__stpncpy_chk" | b"__strncat_chk" => ("ssSzz", PLAIN),
        b"__sprintf_chk" => ("isizS.", PLAIN),
        b"__snprintf_chk" => ("iszizS.", PLAIN),
        b"__vsprintf_chk" => ("isizSa", PLAIN),
        b"__vsnprintf_chk" => ("iszizSa", PLAIN),
        b"__printf_chk" => ("iiS.", PLAIN),
        b"__fprintf_chk" => ("ipiS.", PLAIN),
        b"__vprintf_chk" => ("iiSa", PLAIN),
        b"__vfprintf_chk" => ("ipiSa", PLAIN),
        _ => return None,
    };
    Some((signature, flags, None))
}

fn mathematics(stem: &[u8]) -> Option<Row> {
    use Expansion::*;
    Some(match stem {
        b"fabs" => ("TT", CONST, Some(Abs)),
        b"copysign" => ("TTT", CONST, Some(CopySign)),
        b"creal" => ("TC", CONST, Some(RealPart)),
        b"cimag" => ("TC", CONST, Some(ImaginaryPart)),
        b"conj" => ("CC", CONST, Some(Conjugate)),
        b"sqrt" => ("TT", PLAIN, Some(SquareRoot)),
        b"floor" => ("TT", CONST, Some(Round(-1))),
        b"ceil" => ("TT", CONST, Some(Round(1))),
        b"trunc" => ("TT", CONST, Some(Round(0))),
        b"round" | b"roundeven" => ("TT", CONST, Some(Nearest)),
        b"nearbyint" => ("TT", PLAIN, Some(Nearest)),
        b"j0" | b"j1" | b"y0" | b"y1" | b"gamma" | b"significand" => ("TT", PLAIN, None),
        b"jn" | b"yn" => ("TiT", PLAIN, None),
        b"drem" | b"scalb" => ("TTT", PLAIN, None),
        b"fmin" | b"fmax" => ("TTT", CONST, None),
        b"acos" | b"acosh" | b"asin" | b"asinh" | b"atan" | b"atanh" | b"cbrt" | b"cos" | b"cosh" | b"erf"
        | b"erfc" | b"exp" | b"exp10" | b"exp2" | b"expm1" | b"lgamma" | b"log" | b"log10" | b"log1p" | b"log2"
        | b"logb" | b"rint" | b"sin" | b"sinh" | b"tan" | b"tanh" | b"tgamma" => ("TT", PLAIN, None),
        b"atan2" | b"fdim" | b"fmod" | b"hypot" | b"nextafter" | b"pow" | b"remainder" => ("TTT", PLAIN, None),
        b"nexttoward" => ("TTD", PLAIN, None),
        b"fma" => ("TTTT", PLAIN, None),
        b"ldexp" | b"scalbn" => ("TTi", PLAIN, None),
        b"powi" => ("TTi", CONST, None),
        b"scalbln" => ("TTl", PLAIN, None),
        b"frexp" => ("TTI", PLAIN, None),
        b"modf" => ("TTt", PLAIN, None),
        b"remquo" => ("TTTI", PLAIN, None),
        b"sincos" => ("vTtt", PLAIN, None),
        b"ilogb" => ("iT", PLAIN, None),
        b"lrint" | b"lround" => ("lT", PLAIN, None),
        b"llrint" | b"llround" => ("LT", PLAIN, None),
        b"nan" => ("TS", PURE, None),
        b"cabs" | b"carg" => ("TC", PLAIN, None),
        b"cacos" | b"cacosh" | b"casin" | b"casinh" | b"catan" | b"catanh" | b"ccos" | b"ccosh" | b"cexp" | b"clog"
        | b"clog10" | b"cproj" | b"csin" | b"csinh" | b"csqrt" | b"ctan" | b"ctanh" => ("CC", PLAIN, None),
        b"cpow" => ("CCC", PLAIN, None),
        _ => return None,
    })
}

/// Whether a strictly conforming program may give this name to a function of its own.
fn is_unreserved(name: &[u8]) -> bool {
    matches!(
        name,
        b"alloca"
            | b"ffs"
            | b"index"
            | b"rindex"
            | b"bcmp"
            | b"bcopy"
            | b"bzero"
            | b"stpcpy"
            | b"stpncpy"
            | b"posix_memalign"
    )
}

/// Whether a function of this name returns twice, which gcc assumes even with `-fno-builtin`.
pub fn returns_twice(name: &[u8]) -> bool {
    let bare = name.strip_prefix(b"__").or(name.strip_prefix(b"_")).unwrap_or(name);
    matches!(bare, b"setjmp" | b"sigsetjmp") || matches!(name, b"savectx" | b"vfork" | b"getcontext")
}

impl Parser {
    /// What is known of the external function of this name, unless the options say to assume nothing.
    pub(crate) fn library_function(&self, name: Name) -> Option<Function> {
        let text = self.pp.names.bytes(name);
        let is_assumed =
            self.pp.options.code.builtins && !self.options.no_builtin.iter().any(|off| off.as_bytes() == text);
        find(text).filter(|_| {
            is_assumed && !text.starts_with(b"powi") && (self.pp.options.dialect.gnu || !is_unreserved(text))
        })
    }

    pub(crate) fn library_type(&mut self, function: &Function) -> Type {
        let mut types = SmallVec::<[Type; 8]>::new();
        for letter in function.signature.trim_end_matches('.').bytes() {
            let constant = Qualifiers::CONST;
            let (ty, is_pointer) = match letter {
                b'v' => (Type::VOID, false),
                b'i' => (INT, false),
                b'u' => (Type::U32, false),
                b'D' => (LONG_DOUBLE, false),
                b'l' => (Type::I64, false),
                b'L' => (LONG_LONG, false),
                b'z' => (SIZE, false),
                b'T' => (function.float, false),
                b'C' => (self.complex_type(function.float), false),
                b'p' => (Type::VOID, true),
                b'P' => (Type::VOID.with(constant), true),
                b's' => (CHAR, true),
                b'S' => (CHAR.with(constant), true),
                b'I' => (INT, true),
                b't' => (function.float, true),
                _ => (VA_LIST_STATE, self.is_array(VA_LIST)),
            };
            types.push(if is_pointer { self.unit.types.pointer_to(ty) } else { ty });
        }
        self.unit.types.function(types[0], &types[1..], function.signature.ends_with('.'), true)
    }

    /// Whether a declared type is close enough to the library's for a call to mean what the library's does.
    pub(crate) fn matches_library(&mut self, declared: Type, function: &Function) -> bool {
        let known = self.library_type(function);
        let (Some(declared), Some(known), types) =
            (self.as_function(declared), self.as_function(known), &self.unit.types)
        else {
            return false;
        };
        let alike = |(&one, &other): (&Type, &Type)| {
            types.machine_type(one) == types.machine_type(other) && types.size(one) == types.size(other)
        };
        let (given, wanted) = (types.parameters(declared), types.parameters(known));
        alike((&declared.result, &known.result))
            && declared.convention() == known.convention()
            && (!declared.prototyped || given.len() == wanted.len() && given.iter().zip(wanted).all(alike))
    }

    /// A function or object of the C library or the compiler's runtime, apart from any declaration of it.
    pub(super) fn runtime_symbol(&mut self, name: &[u8], ty: Type, flags: SymbolFlags, loc: Loc) -> Operand {
        let name = self.pp.names.intern(name);
        let kind = if self.is_function(ty) { SymbolKind::Function } else { SymbolKind::Object };
        let declare = || {
            let mut symbol = Symbol::new(Some(name), kind, Linkage::External, loc);
            symbol.flags = flags;
            (self.unit.add_symbol(symbol, ty), ty)
        };
        let (symbol, ty) = *self.builtins.declared.entry(name).or_insert_with(declare);
        self.node(ty, ExprKind::Global(symbol), loc).in_form(Form::Name)
    }

    /// `__builtin_NAME`, for the library's `NAME`.
    pub(super) fn reserved_library_name(&mut self, name: Name, loc: Loc) -> Option<Operand> {
        let plain = self.pp.names.bytes(name).strip_prefix(b"__builtin_")?.to_vec();
        let function = find(&plain)?;
        let linked: &[u8] = match &plain[..] {
            b"powi" => b"__powidf2",
            b"powif" => b"__powisf2",
            b"powil" => match self.unit.target.long_double() {
                FloatFormat::X87 => b"__powixf2",
                FloatFormat::Quad => b"__powitf2",
                _ => b"__powidf2",
            },
            other => other,
        };
        let ty = self.library_type(&function);
        let callee = self.runtime_symbol(linked, ty, function.flags, loc);
        let (ExprKind::Global(symbol), true) = (self.body[callee.expr].kind, self.at(Kind::LeftParen)) else {
            return Some(callee);
        };
        let arguments = self.argument_list();
        Some(self.expand(&function, symbol, &arguments).unwrap_or_else(|| self.build_call(callee, &arguments)))
    }

    /// What a call to one of the library's functions comes to, if it needs no call.
    pub(crate) fn expand_library_call(
        &mut self,
        symbol: SymbolId,
        _: Operand,
        arguments: &[Operand],
    ) -> Option<Operand> {
        let name = self.unit.symbols[symbol].name.filter(|_| self.unit.symbols[symbol].has(SymbolFlags::LIBRARY))?;
        let function = find(self.pp.names.bytes(name))?;
        // A fortified wrapper has checks to make first.
        let is_wrapped =
            self.unit.symbols[symbol].has(SymbolFlags::INLINE_ONLY | SymbolFlags::ALWAYS_INLINE | SymbolFlags::DEFINED);
        if is_wrapped && matches!(function.expansion, Some(Expansion::Copy | Expansion::Fill)) {
            None
        } else {
            self.expand(&function, symbol, arguments)
        }
    }

    fn expand(&mut self, function: &Function, symbol: SymbolId, arguments: &[Operand]) -> Option<Operand> {
        use Expansion::*;
        if self.expressions.is_static && matches!(function.expansion, None | Some(Nearest)) {
            let ty = self.library_type(function);
            return self.elementary_constant(symbol, ty, arguments);
        }
        let expansion = function.expansion.filter(|_| arguments.len() + 1 == function.signature.len())?;
        let mut text = |index: usize| {
            let pointer = self.value(arguments[index]);
            self.evaluator(true).string(pointer.expr).map(<[u8]>::to_vec)
        };
        let loc = arguments[0].loc;
        match expansion {
            Length => return text(0).map(|text| self.constant(SIZE, text.len() as i128, loc)),
            CompareStrings => return Some(text(0)?.cmp(&text(1)?)).map(|order| self.constant(INT, order as i128, loc)),
            Copy | Fill
                if !self
                    .known(arguments[2])
                    .is_some_and(|size| (0..=256).contains(&size) && self.is_integer(arguments[2].ty)) =>
            {
                return None;
            }
            Round(_) | Nearest
                if self.pp.options.code.optimizes()
                    && self.function.name.is_some_and(|own| find(self.pp.names.bytes(own)).is_none())
                    && function.float == Type::F64
                    && self.unit.types.canonical(arguments[0].ty) == Type::F32 =>
            {
                return self.round_as_float(function, symbol, arguments);
            }
            Nearest => return None,
            SquareRoot | Round(_) if !self.is_known(arguments[0].expr) || !self.is_real(arguments[0].ty) => {
                return None;
            }
            _ => {}
        }
        let ty = self.library_type(function);
        let signature = self.as_function(ty)?;
        let mut values = SmallVec::<[Operand; 3]>::new();
        for (index, &argument) in arguments.iter().enumerate() {
            let ty = self.unit.types.parameters(signature)[index];
            let expr = self.assignable(argument, ty, Purpose::Argument(index as u16 + 1, Some(symbol)));
            values.push(Operand::new(expr, ty, argument.loc));
        }
        let value = values[0];
        let result = match expansion {
            Alloca => self.alloca(value, 1),
            Abs if self.is_integer(value.ty) => self.absolute_integer(value),
            Abs => self.absolute_float(value),
            FirstSet => self.bit_operation(BitOperation::FirstSet, value),
            CopySign => self.copy_sign(value, values[1]),
            RealPart | ImaginaryPart => {
                let part = self.complex_part(loc, expansion == ImaginaryPart, value);
                self.value(part)
            }
            Conjugate => self.apply_unary(UnaryOp::Complement, value),
            SquareRoot => self.known_square_root(value)?,
            Round(direction) => self.known_rounding(value, direction)?,
            _ => {
                let intrinsic = if expansion == Copy { Intrinsic::MemCopy } else { Intrinsic::MemSet };
                self.intrinsic(Type::VOID_POINTER, intrinsic, &[value.expr, values[1].expr, values[2].expr], loc)
            }
        };
        Some(result.with(Traits::FOLDED).in_form(Form::Call))
    }

    /// A `float` that is rounded to an integer is still a `float`, so it need not be widened first.
    fn round_as_float(&mut self, function: &Function, symbol: SymbolId, arguments: &[Operand]) -> Option<Operand> {
        let (name, loc) = ([self.pp.names.bytes(self.unit.symbols[symbol].name?), b"f"].concat(), arguments[0].loc);
        let narrow = Function { float: Type::F32, ..*function };
        let ty = self.library_type(&narrow);
        let callee = self.runtime_symbol(&name, ty, narrow.flags, loc);
        let result = self.expand(&narrow, symbol, arguments).unwrap_or_else(|| self.build_call(callee, arguments));
        Some(self.converted(result, Type::F64))
    }

    fn known_square_root(&mut self, value: Operand) -> Option<Operand> {
        let bits = self.known_bits(value).filter(|_| self.may_round())?;
        let root: u128 = match self.unit.types.size(value.ty) {
            4 => Some(f32::from_bits(bits as u32)).filter(|&value| value >= 0.0)?.sqrt().to_bits().into(),
            8 => Some(f64::from_bits(bits as u64)).filter(|&value| value >= 0.0)?.sqrt().to_bits().into(),
            _ => return None,
        };
        Some(self.constant(value.ty, root as i128, value.loc))
    }

    fn known_rounding(&mut self, value: Operand, direction: i8) -> Option<Operand> {
        let (format, bits, wide) = (self.format_of(value.ty), self.known_bits(value)?, IntType::signed(127));
        let (truncated, true) = format.to_int(bits, wide) else { return None };
        let lost = format.order(bits, format.convert_int(truncated, wide).bits)? as i8;
        let whole = format.convert_int(truncated + if lost == direction { direction.into() } else { 0 }, wide).bits;
        Some(self.constant(value.ty, (whole | bits & format.sign_bit()) as i128, value.loc))
    }
}
