//! What attributes, and the C library's own rules, ask of a call's arguments.

use crate::declaration::attribute::FormatKind;
use crate::prelude::*;

#[derive(Clone, Copy, Default)]
pub(super) struct Rules {
    /// The numbers of the format and of the first value, from one. Zero values come in a `va_list`.
    format: Option<(FormatKind, u16, u16)>,
    /// The parameter that a function such as `gettext` gives back in another form.
    pub format_argument: Option<u16>,
    nonnull: u32,
    /// Its last argument is the size of what the others point to.
    takes_size: bool,
    forbidden: Option<(Name, bool)>,
}

impl Parser {
    fn rules_of(&mut self, symbol: SymbolId) -> &mut Rules {
        *self.facts_mut(symbol) |= Facts::CHECKED_CALLS;
        self.entities.remarks.calls.entry(symbol).or_default()
    }

    #[inline]
    pub(crate) fn note_call_attribute(&mut self, symbol: SymbolId, value: Valued) {
        match value {
            Valued::Nonnull(mask) if self.enabled(Warning::Nonnull) => self.rules_of(symbol).nonnull |= mask,
            Valued::Format { kind, string, first } if self.enabled(Warning::Format) => {
                self.rules_of(symbol).format = Some((kind, string, first));
            }
            Valued::FormatArgument(number) => self.rules_of(symbol).format_argument = Some(number),
            Valued::Forbidden { message, is_error } => self.rules_of(symbol).forbidden = Some((message, is_error)),
            _ => {}
        }
    }

    /// The C library's headers leave it to the compiler to know its formats.
    #[inline]
    pub(crate) fn note_first_reference(&mut self, symbol: SymbolId) {
        use FormatKind::*;
        let is_wanted = self.any_enabled([Warning::Format, Warning::SizeofPointerMemaccess]) && self.pp.options.hosted;
        if !is_wanted || self.unit.symbols[symbol].linkage == Linkage::Internal {
            return;
        }
        let format = match self.source_name(symbol).map_or(&b""[..], |name| self.pp.names.bytes(name)) {
            b"printf" => (Printf, 1, 2),
            b"fprintf" | b"sprintf" => (Printf, 2, 3),
            b"snprintf" => (Printf, 3, 4),
            b"vprintf" => (Printf, 1, 0),
            b"vfprintf" | b"vsprintf" => (Printf, 2, 0),
            b"vsnprintf" => (Printf, 3, 0),
            b"scanf" => (Scanf, 1, 2),
            b"fscanf" | b"sscanf" => (Scanf, 2, 3),
            b"gettext" => return self.rules_of(symbol).format_argument = Some(1),
            b"dgettext" | b"dcgettext" => return self.rules_of(symbol).format_argument = Some(2),
            b"memset" | b"memcpy" | b"memmove" | b"memcmp" | b"strncpy" | b"strncmp" | b"strncat" | b"bzero" => {
                return self.rules_of(symbol).takes_size = true;
            }
            _ => return,
        };
        if self.enabled(Warning::Format) {
            self.rules_of(symbol).format.get_or_insert(format);
        }
    }

    #[inline]
    pub(crate) fn check_call(&mut self, symbol: SymbolId, loc: Loc, arguments: &[Operand]) {
        if self.facts(symbol).contains(Facts::CHECKED_CALLS) {
            self.examine_call(symbol, loc, arguments);
        }
    }

    #[inline(never)]
    fn examine_call(&mut self, symbol: SymbolId, loc: Loc, arguments: &[Operand]) {
        let Some(&rules) = self.entities.remarks.calls.get(&symbol) else { return };
        if let Some((kind, string, first)) = rules.format
            && let Some(&format) = arguments.get(usize::from(string).wrapping_sub(1))
        {
            let values = usize::from(first).checked_sub(1).and_then(|first| arguments.get(first..));
            self.check_format(kind, format, values, first.into());
        }
        if !self.is_evaluated() {
            return;
        }
        for (index, &argument) in arguments.iter().enumerate().take(31) {
            if rules.nonnull >> (index + 1) & 1 != 0
                && self.known(argument) == Some(0)
                && self.is_pointer_parameter(symbol, index)
            {
                let (at, name) = (at(argument.loc), self.source_name(symbol));
                warning!(self, Nonnull, at, "argument {} of {} is null, where that is not allowed", index + 1, name);
            }
        }
        if let (true, Some((&size, pointers))) = (rules.takes_size, arguments.split_last()) {
            self.check_size_argument(symbol, size, pointers);
        }
        if let Some((message, is_error)) = rules.forbidden.filter(|_| self.function.name.is_some()) {
            self.note_forbidden_call(symbol, loc, message, is_error);
        }
    }

    /// Only a call that is emitted counts. With optimization that is known later, so the unit takes the message along.
    #[cold]
    fn note_forbidden_call(&mut self, symbol: SymbolId, loc: Loc, text: Name, is_error: bool) {
        let names = &self.pp.names;
        let message = format!(
            "call to '{}', which is declared with attribute {}: {}",
            self.source_name(symbol).map(|name| names.text(name)).unwrap_or_default(),
            if is_error { "error" } else { "warning" },
            names.text(text)
        );
        if self.pp.options.code.optimizes() {
            let first = brisk_tree::Forbidden { message, is_error, only_call: Some(loc) };
            self.unit.forbidden.entry(symbol).and_modify(|earlier| earlier.only_call = None).or_insert(first);
        } else if !self.facts(self.body.symbol).contains(Facts::INLINE) && !self.touches_macro(loc) {
            match is_error {
                true => error!(self, loc, "{}", &message),
                false => warning!(self, AttributeWarning, loc, "{}", &message),
            }
        }
    }

    fn is_pointer_parameter(&self, symbol: SymbolId, index: usize) -> bool {
        let function = self.as_function(self.unit.symbol_type(symbol));
        function
            .and_then(|function| self.unit.types.parameters(function).get(index))
            .is_some_and(|&ty| self.is_pointer(ty))
    }

    fn check_size_argument(&mut self, symbol: SymbolId, size: Operand, pointers: &[Operand]) {
        let Some(measured) = self.expressions.measured.filter(|it| size.form == Form::SizeOf && self.is_pointer(it.ty))
        else {
            return;
        };
        let points_to_other_size =
            self.unit.types.pointee(measured.ty).is_some_and(|pointee| !self.is_pointer(pointee));
        if points_to_other_size && pointers.iter().any(|pointer| self.is_same_place(pointer.expr, measured.expr)) {
            let name = self.source_name(symbol);
            warning!(
                self,
                SizeofPointerMemaccess,
                size.loc,
                "this gives {} the size of the pointer, not of what it points to",
                name
            );
        }
    }
}
