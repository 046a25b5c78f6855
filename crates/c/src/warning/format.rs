//! The format strings of `printf` and `scanf` against the arguments that follow them (C23 7.23.6), with
//! glibc's additions. As in gcc, an integer's signedness does not matter, but `long` is not `long long`.

use crate::declaration::attribute::FormatKind;
use crate::prelude::*;

/// What a conversion takes.
#[derive(Clone, Copy)]
enum Wanted {
    Value(Type),
    PointerTo(Type),
    AnyPointer,
}

/// A conversion specification, without its `%`.
struct Conversion {
    length: usize,
    /// The number of `*` that take an `int`.
    stars: usize,
    wanted: Option<Wanted>,
}

enum Fault {
    /// Arguments are taken by number, which is not checked.
    Numbered,
    Unfinished,
    Unknown(usize),
}

fn conversion(kind: FormatKind, text: &[u8]) -> Result<Conversion, Fault> {
    use Wanted::*;
    let scans = kind == FormatKind::Scanf;
    let prefix_bytes: &[u8] = if scans { b"0123456789*'Im$" } else { b"0123456789*'I$.-+ #" };
    let (prefix, rest) = text.split_at(text.iter().take_while(|byte| prefix_bytes.contains(byte)).count());
    if prefix.contains(&b'$') {
        return Err(Fault::Numbered);
    }
    let (modifier, rest) = rest.split_at(rest.iter().take_while(|byte| b"hlLqjzZt".contains(byte)).count());
    let (&letter, rest) = rest.split_first().ok_or(Fault::Unfinished)?;
    let mut length = prefix.len() + modifier.len() + 1;
    let unknown = Fault::Unknown(length);
    let integer = match modifier {
        b"hh" => Type::I8,
        b"h" => Type::I16,
        b"" => INT,
        b"l" | b"j" | b"z" | b"Z" | b"t" => Type::I64,
        b"ll" | b"q" | b"L" => LONG_LONG,
        _ => return Err(unknown),
    };
    let scalar = |ty: Type| if scans { PointerTo(ty) } else { Value(ty) };
    let wanted = match (letter, modifier) {
        (b'%', b"") => None,
        (b'm', b"") if !scans => None,
        (b'n', _) => Some(PointerTo(integer)),
        (b'd' | b'i', _) if scans => Some(PointerTo(integer)),
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' | b'B', b"h" | b"hh") if !scans => Some(Value(INT)),
        (b'd' | b'i', _) => Some(Value(integer)),
        (b'o' | b'u' | b'x' | b'X' | b'b' | b'B', _) => Some(scalar(unsigned(integer))),
        (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', b"" | b"l" | b"L") => Some(scalar(match modifier {
            b"L" => LONG_DOUBLE,
            b"" if scans => Type::F32,
            _ => Type::F64,
        })),
        (b'c' | b'C', b"" | b"l") if !scans => Some(Value(INT)),
        (b's' | b'c' | b'[' | b'S' | b'C', _) if scans && prefix.contains(&b'm') => Some(AnyPointer),
        (b's' | b'c' | b'[', b"") if scans || letter == b's' => Some(PointerTo(CHAR)),
        (b's' | b'c' | b'[', b"l") | (b'S' | b'C', b"") if scans || letter != b'[' => Some(PointerTo(INT)),
        (b'p', b"") => Some(AnyPointer),
        _ => return Err(unknown),
    };
    if letter == b'[' {
        // The set's first character may be a bracket.
        let first = 1 + usize::from(rest.starts_with(b"^"));
        length += first + rest.iter().skip(first).position(|&byte| byte == b']').ok_or(Fault::Unfinished)? + 1;
    }
    let stars = prefix.iter().filter(|&&byte| byte == b'*').count();
    Ok(if scans {
        Conversion { length, stars: 0, wanted: wanted.filter(|_| stars == 0) }
    } else {
        Conversion { length, stars, wanted }
    })
}

fn unsigned(ty: Type) -> Type {
    match ty {
        Type::I8 => Type::U8,
        Type::I16 => Type::U16,
        INT => Type::U32,
        Type::I64 => Type::U64,
        _ => UNSIGNED_LONG_LONG,
    }
}

impl Parser {
    /// `values` is `None` if they come in a `va_list`; `first` is the number of the first of them.
    pub(super) fn check_format(&mut self, kind: FormatKind, format: Operand, values: Option<&[Operand]>, first: usize) {
        let mut pending = vec![self.value(format).expr];
        let mut is_only_choice = true;
        while let Some(expr) = pending.pop().filter(|_| kind != FormatKind::Strftime) {
            let expr = self.without_conversions(expr);
            if let Some(text) = self.evaluator(true).string(expr).map(<[u8]>::to_vec) {
                self.check_conversions(kind, &text, format.loc, values, first, is_only_choice);
            } else if let ExprKind::Conditional(_, arms) = self.body[expr].kind {
                pending.extend_from_slice(&self.body[arms]);
                is_only_choice = false;
            } else if let Some(original) = self.translated_format(expr) {
                pending.push(original);
                is_only_choice = false;
            } else if let Some(values) = values.filter(|_| !self.may_be_fixed_text(expr)) {
                if values.is_empty() && self.enabled(Warning::FormatSecurity) {
                    warning!(self, FormatSecurity, format.loc, "format not a string literal and no format arguments");
                } else {
                    warning!(
                        self,
                        FormatNonliteral,
                        format.loc,
                        "format not a string literal, so the arguments are not checked"
                    );
                }
            }
        }
    }

    /// The argument of a call such as `gettext("...")`.
    fn translated_format(&self, expr: ExprId) -> Option<ExprId> {
        let ExprKind::Call(callee, arguments) = self.body[expr].kind else { return None };
        let ExprKind::Global(symbol) = self.body[callee].kind else { return None };
        let number = self.entities.remarks.calls.get(&symbol)?.format_argument?;
        self.body[arguments].get(usize::from(number).checked_sub(1)?).copied()
    }

    /// A null pointer, a constant array or a constant pointer, which gcc would look into.
    fn may_be_fixed_text(&self, expr: ExprId) -> bool {
        let place = if let ExprKind::AddressOf(place) = self.body[expr].kind { place } else { expr };
        let is_variable = matches!(self.body[place].kind, ExprKind::Local(_) | ExprKind::Global(_));
        let is_parameter =
            matches!(self.body[place].kind, ExprKind::Local(local) if self.body.parameters.contains(&local));
        self.is_known(expr)
            || is_variable && !is_parameter && self.deep_qualifiers(self.body[place].ty).contains(Qualifiers::CONST)
    }

    fn check_conversions(
        &mut self,
        kind: FormatKind,
        mut text: &[u8],
        loc: Loc,
        values: Option<&[Operand]>,
        first: usize,
        is_only_choice: bool,
    ) {
        if text.is_empty() && is_only_choice {
            warning!(self, FormatZeroLength, loc, "zero-length format string");
        }
        let mut rest = values.map(|values| values.iter().copied().zip(first..));
        while let Some(percent) = text.iter().position(|&byte| byte == b'%') {
            text = &text[percent..];
            let shown = |length: usize| String::from_utf8_lossy(&text[..=length]).into_owned();
            let Conversion { length, stars, wanted } = match conversion(kind, &text[1..]) {
                Ok(conversion) => conversion,
                Err(Fault::Numbered) => return,
                Err(Fault::Unfinished) => {
                    return warning!(self, Format, loc, "the format ends in the middle of a conversion");
                }
                Err(Fault::Unknown(length)) => {
                    return warning!(self, Format, loc, "unknown conversion '{}' in the format", &shown(length));
                }
            };
            for wanted in std::iter::repeat_n(Wanted::Value(INT), stars).chain(wanted) {
                match rest.as_mut().map(Iterator::next) {
                    Some(Some((value, number))) if !self.suits(value, wanted) => {
                        let (expected, given) = (self.wanted_type(wanted), self.value(value).ty);
                        warning!(
                            self,
                            Format,
                            value.loc,
                            "format '{}' expects {}, but argument {} has type {}",
                            &shown(length),
                            expected,
                            number,
                            given
                        );
                    }
                    Some(None) => {
                        let expected = self.wanted_type(wanted);
                        return warning!(
                            self,
                            Format,
                            loc,
                            "format '{}' expects a matching {} argument",
                            &shown(length),
                            expected
                        );
                    }
                    _ => {}
                }
            }
            text = &text[1 + length..];
        }
        if let Some((extra, _)) = rest.and_then(|mut rest| rest.next()).filter(|_| is_only_choice) {
            warning!(self, FormatExtraArgs, extra.loc, "too many arguments for the format");
        }
    }

    fn wanted_type(&mut self, wanted: Wanted) -> Type {
        match wanted {
            Wanted::Value(ty) => ty,
            Wanted::PointerTo(ty) => self.unit.types.pointer_to(ty),
            Wanted::AnyPointer => Type::VOID_POINTER,
        }
    }

    fn suits(&mut self, argument: Operand, wanted: Wanted) -> bool {
        let ty = self.value(argument).ty;
        let is_pack = matches!(self.body[argument.expr].kind, ExprKind::Intrinsic(Intrinsic::VaArgPack, _));
        match wanted {
            _ if is_pack || self.unit.types.canonical(ty) == ERROR => true,
            Wanted::Value(wanted) => self.is_alike(self.argument_promoted(ty), wanted),
            Wanted::PointerTo(wanted) => {
                self.unit.types.pointee(ty).is_some_and(|pointee| self.is_alike(pointee, wanted))
            }
            Wanted::AnyPointer => self.is_pointer(ty),
        }
    }

    fn is_alike(&self, given: Type, wanted: Type) -> bool {
        let types = &self.unit.types;
        let is_long_long = |ty| matches!(types.canonical(ty), LONG_LONG | UNSIGNED_LONG_LONG);
        match (types.kind(given), types.kind(wanted)) {
            (TypeKind::Int { .. }, TypeKind::Int { .. }) => {
                types.size(given) == types.size(wanted)
                    && (is_long_long(given) == is_long_long(wanted) || self.as_enumeration(given).is_some())
            }
            (one, other) => one == other,
        }
    }
}
