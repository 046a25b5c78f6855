//! The attributes that make one type of another: `mode`, `vector_size`, `ms_abi`, `aligned` and `may_alias`.

use brisk_base::float::FloatFormat;
use brisk_target::Arch;

use crate::prelude::*;
use crate::types::arithmetic::integer_of_size;

impl Parser {
    /// Applies the attributes that change the type of whatever is declared.
    #[inline(always)]
    pub(super) fn attributed_type(&mut self, ty: Type, attributes: &Attributes) -> Type {
        if attributes.has(Marks::CHANGES_TYPE) { self.changed_type(ty, attributes) } else { ty }
    }

    #[inline(never)]
    fn changed_type(&mut self, mut ty: Type, attributes: &Attributes) -> Type {
        for (value, loc) in self.attributes.values(attributes) {
            ty = match value {
                Valued::Mode(mode) => self.in_mode(ty, mode, loc),
                Valued::VectorSize(size) => self.vectorized(ty, size.into(), loc),
                Valued::MicrosoftConvention => self.in_microsoft_convention(ty, loc),
                _ => ty,
            };
        }
        ty
    }

    /// Applies those that, in a typedef or a type name, belong to the type and not to an object.
    #[inline(never)]
    pub(super) fn named_type(&mut self, mut ty: Type, attributes: &Attributes) -> Type {
        let align = self.attributes.alignment(attributes);
        if align > 0 && !self.is_function(ty) {
            ty = self.unit.types.with_alignment(ty, align);
        }
        if attributes.has(Marks::MAY_ALIAS) {
            ty = self.unit.types.alias(ty, None);
            self.unit.types.allow_aliasing(ty);
        }
        if let (true, TypeKind::Record(id)) = (attributes.has(Marks::TRANSPARENT), self.kind(ty)) {
            self.make_transparent(id);
        }
        ty
    }

    /// The type like `ty` that has one of gcc's machine modes.
    fn in_mode(&mut self, ty: Type, mode: Name, loc: Loc) -> Type {
        let text = self.pp.names.text(mode).into_owned();
        let digits =
            text.strip_prefix('V').map(|rest| rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count()));
        let (count, scalar) = digits.map_or((None, &*text), |(count, scalar)| (count.parse::<u64>().ok(), scalar));
        let signed = self.unit.types.is_signed(self.real_part(ty));
        let part = match scalar {
            "QI" | "byte" | "CQI" => integer_of_size(1, signed),
            "HI" | "CHI" => integer_of_size(2, signed),
            "SI" | "CSI" => integer_of_size(4, signed),
            "DI" | "CDI" | "word" | "pointer" | "unwind_word" | "libgcc_cmp_return" => integer_of_size(8, signed),
            "TI" | "CTI" => integer_of_size(16, signed),
            "HF" | "HC" => Type::F16,
            "SF" | "SC" => Type::F32,
            "DF" | "DC" => Type::F64,
            "XF" | "XC" if self.unit.target.long_double() == FloatFormat::X87 => LONG_DOUBLE,
            "TF" | "TC" if self.unit.target.long_double() == FloatFormat::Quad => LONG_DOUBLE,
            "TF" | "TC" => Type::F128,
            _ => return invalid!(self, loc, "unknown machine mode {}", mode).ty,
        };
        let is_complex = scalar.contains('C');
        if self.is_pointer(ty) && self.unit.types.size(part) == self.unit.types.size(ty) {
            return ty;
        }
        if !self.is_arithmetic(ty)
            || is_complex != self.is_complex(ty)
            || self.is_integer(part) != self.is_integer(self.real_part(ty))
        {
            return invalid!(self, loc, "mode {} does not suit the type {}", mode, ty).ty;
        }
        let result = match count {
            Some(count) => self.vectorized(part, count.saturating_mul(self.unit.types.size(part)), loc),
            None if is_complex => self.complex_type(part),
            None => part,
        };
        result.with(ty.qualifiers())
    }

    fn same_parameters(&mut self, function: FunctionType) -> Type {
        let parameters = self.unit.types.parameters(function).to_vec();
        self.unit.types.function_like(function, &parameters)
    }

    /// Changes the function type from which `ty` is derived.
    fn in_microsoft_convention(&mut self, ty: Type, loc: Loc) -> Type {
        let inner = |parser: &mut Self, ty| parser.nested(|parser| parser.in_microsoft_convention(ty, loc));
        let result = match self.kind(ty) {
            _ if self.unit.target.arch != Arch::X86_64 => {
                invalid!(self, loc, "the 'ms_abi' attribute is only for x86-64").ty
            }
            TypeKind::Pointer(pointee) => {
                let pointee = inner(self, pointee);
                self.unit.types.pointer_to(pointee)
            }
            TypeKind::Array(element) => {
                let element = inner(self, element);
                self.unit.types.array_of(element, self.unit.types.array_length(ty))
            }
            // Where in a declarator an attribute stood is not kept.
            TypeKind::Function(function) if self.spells_a_function(function.result) => {
                invalid!(self, loc, "'ms_abi' could mean either of two function types here; give one a typedef name").ty
            }
            TypeKind::Function(mut function) => {
                function.set_convention(Convention::Microsoft);
                self.same_parameters(function)
            }
            _ => {
                warning!(self, Attributes, loc, "the 'ms_abi' attribute only applies to function types");
                ty
            }
        };
        result.with(ty.qualifiers())
    }

    /// Whether it is derived from a function type with no typedef name between.
    fn spells_a_function(&self, mut ty: Type) -> bool {
        while self.unit.types.canonical(ty) == ty.unqualified() {
            match self.kind(ty) {
                TypeKind::Pointer(inner) | TypeKind::Array(inner) => ty = inner,
                kind => return matches!(kind, TypeKind::Function(_)),
            }
        }
        false
    }

    /// Makes a vector of the type from which `ty` is derived.
    fn vectorized(&mut self, ty: Type, size: u64, loc: Loc) -> Type {
        let inner = |parser: &mut Self, ty| parser.nested(|parser| parser.vectorized(ty, size, loc));
        let result = match self.kind(ty) {
            TypeKind::Pointer(pointee) => {
                let pointee = inner(self, pointee);
                self.unit.types.pointer_to(pointee)
            }
            TypeKind::Array(element) => {
                let element = inner(self, element);
                self.unit.types.array_of(element, self.unit.types.array_length(ty))
            }
            TypeKind::Function(mut function) => {
                function.result = inner(self, function.result);
                self.same_parameters(function)
            }
            TypeKind::Int { .. } | TypeKind::Float(_) if !self.is_bit_precise(ty) => {
                let lane = self.unit.types.size(ty);
                if !size.is_multiple_of(lane) || !(size / lane).is_power_of_two() || size > 1 << 28 {
                    return invalid!(self, loc, "a vector of {} cannot have the size {}", ty, size).ty;
                }
                self.vector_type(ty, (size / lane) as u32)
            }
            _ => invalid!(self, loc, "invalid vector type {} for the 'vector_size' attribute", ty).ty,
        };
        result.with(ty.qualifiers())
    }
}
