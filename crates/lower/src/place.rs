//! Places: finding an object's address, reading it and writing it.
//!
//! A constant offset is carried beside the base until a load or a store takes it, and so is the path
//! that led to the object, from which alias analysis learns what the access may touch.

use brisk_base::int::IntType;
use brisk_ir::{Access, AliasClass, Flags, Inst, MemoryOrder, Op, Operand, Type as IrType};
use brisk_symbols::SymbolFlags;
use brisk_tree::{ArrayLength, BinaryOp, ExprId, ExprKind, FieldId, LocalId, Qualifiers, Type, TypeKind};

use crate::Lowering;

/// Leaves room for the pieces of a record to be counted from an offset.
const OFFSET_LIMIT: i64 = 1 << 27;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub base: Operand,
    pub offset: i32,
    path: Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Path {
    Plain,
    /// A record's field at this offset, or an element of it.
    Field(u16),
    /// Through a union, or another way of seeing an object as a different type.
    Punned,
}

/// A place that may be a bit-field.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub place: Place,
    pub bit_field: Option<FieldId>,
}

impl Place {
    #[inline]
    pub fn at(base: Operand) -> Place {
        Place { base, offset: 0, path: Path::Plain }
    }

    /// A place that is accessed as any type.
    pub fn punned(base: Operand, offset: i32) -> Place {
        Place { base, offset, path: Path::Punned }
    }
}

impl Lowering<'_> {
    /// Any expression that is not a scalar has a place, if only a temporary one.
    #[inline]
    pub(crate) fn place(&mut self, id: ExprId) -> Place {
        match self.body[id].kind {
            ExprKind::Local(local) => Place::at(self.local_address(local)),
            ExprKind::Deref(pointer) => Place::at(self.value(pointer)),
            _ => self.nested(|this| this.compound_place(id)),
        }
    }

    fn compound_place(&mut self, id: ExprId) -> Place {
        let ty = self.body[id].ty;
        match self.body[id].kind {
            ExprKind::Global(symbol) if self.symbols[symbol].has(SymbolFlags::THREAD_LOCAL) => {
                Place::at(self.code.unary(Op::ThreadLocal, IrType::POINTER, symbol.into()))
            }
            ExprKind::Global(symbol) => Place::at(symbol.into()),
            ExprKind::Member(record, field) => self.member(record, field),
            ExprKind::Index(array, index) => self.element(ty, array, index),
            ExprKind::View(object, offset) => {
                let place = self.place(object);
                self.advance(Place { path: Path::Punned, ..place }, offset.into())
            }
            ExprKind::Sequence(first, second) => {
                self.effect(first);
                self.place(second)
            }
            _ => {
                let value = self.value(id);
                Place::at(self.in_memory(ty, value))
            }
        }
    }

    #[inline]
    fn member(&mut self, record: ExprId, field: FieldId) -> Place {
        let mut place = self.place(record);
        let field = &self.types.fields[field];
        if self.strict_aliasing && place.path != Path::Punned {
            let punned = self.types.records[field.record].is_union || self.types.may_alias(self.body[record].ty);
            place.path = if punned { Path::Punned } else { Path::Field(field.offset as u16) };
        }
        match field.runtime_offset {
            None => self.advance(place, field.offset as i64),
            Some(offset) => {
                let offset = self.hidden_size(offset);
                Place { base: self.add_to_pointer(place.base, offset), ..place }
            }
        }
    }

    fn element(&mut self, ty: Type, array: ExprId, index: ExprId) -> Place {
        let mut place = match self.types.kind(self.body[array].ty) {
            TypeKind::Pointer(_) => Place::at(self.value(array)),
            TypeKind::Array(_) => self.place(array),
            _ => Place { path: Path::Punned, ..self.place(array) },
        };
        if self.strict_aliasing && self.types.size(ty) == 1 {
            // An array of bytes is often storage for something else.
            place.path = Path::Punned;
        }
        let count = self.value(index);
        let bytes = self.scaled(ty, count, self.body[index].ty);
        match bytes.as_int() {
            Some(bytes) => self.advance(place, bytes.into()),
            None => Place { base: self.add_to_pointer(place.base, bytes), ..place },
        }
    }

    #[inline]
    pub(crate) fn target(&mut self, id: ExprId) -> Target {
        match self.body[id].kind {
            ExprKind::Member(record, field) => {
                let place = self.nested(|this| this.member(record, field));
                Target { place, bit_field: self.types.fields[field].bit_width.map(|_| field) }
            }
            ExprKind::Sequence(first, second) => {
                self.effect(first);
                self.nested(|this| this.target(second))
            }
            _ => Target { place: self.place(id), bit_field: None },
        }
    }

    #[inline]
    pub(crate) fn advance(&mut self, place: Place, bytes: i64) -> Place {
        let offset = bytes.wrapping_add(place.offset.into());
        if (-OFFSET_LIMIT..OFFSET_LIMIT).contains(&offset) {
            return Place { offset: offset as i32, ..place };
        }
        let offset = self.code.constant(IrType::I64, offset.into());
        Place { base: self.add_to_pointer(place.base, offset), offset: 0, ..place }
    }

    #[inline]
    pub(crate) fn address(&mut self, place: Place) -> Operand {
        self.add_to_pointer(place.base, Operand::int(place.offset))
    }

    #[inline]
    pub(crate) fn add_to_pointer(&mut self, pointer: Operand, bytes: Operand) -> Operand {
        if bytes == Operand::ZERO {
            return pointer;
        }
        self.code.emit(Inst::binary(Op::Add, IrType::POINTER, pointer, bytes).with_flags(Flags::IN_OBJECT))
    }

    /// The size of `count` elements, in bytes.
    fn scaled(&mut self, element: Type, count: Operand, count_type: Type) -> Operand {
        let count =
            self.code.resize(IrType::I64, self.types.machine_type(count_type), self.types.is_signed(count_type), count);
        let size = self.size_of(element);
        let scale = match (count.as_int(), size.as_int()) {
            (_, Some(1)) => return count,
            (Some(count), Some(size)) => {
                return self.code.constant(IrType::I64, (i64::from(count) * i64::from(size)).into());
            }
            (_, Some(size)) if (size as u32).is_power_of_two() => {
                Inst::binary(Op::Shl, IrType::I64, count, Operand::int(size.trailing_zeros() as i32))
            }
            _ => Inst::binary(Op::Mul, IrType::I64, count, size),
        };
        self.code.emit(scale)
    }

    pub(crate) fn offset_pointer(
        &mut self,
        op: BinaryOp,
        ty: Type,
        pointer: Operand,
        count: Operand,
        count_type: Type,
    ) -> Operand {
        let mut bytes = self.scaled(self.types.pointee(ty).unwrap_or(Type::U8), count, count_type);
        if op == BinaryOp::Subtract {
            bytes = match bytes.as_int() {
                Some(bytes) => self.code.constant(IrType::I64, -i128::from(bytes)),
                None => self.code.unary(Op::Neg, IrType::I64, bytes),
            };
        }
        self.add_to_pointer(pointer, bytes)
    }

    pub(crate) fn distance(&mut self, pointer_type: Type, end: Operand, start: Operand) -> Operand {
        let bytes = self.code.binary(Op::Sub, IrType::I64, end, start);
        let size = self.size_of(self.types.pointee(pointer_type).unwrap_or(Type::U8));
        let (op, by) = match size.as_int() {
            Some(0 | 1) => return bytes,
            Some(size) if (size as u32).is_power_of_two() => (Op::AShr, Operand::int(size.trailing_zeros() as i32)),
            _ => (Op::SDiv, size),
        };
        self.code.emit(Inst::binary(op, IrType::I64, bytes, by).with_flags(Flags::EXACT))
    }

    #[inline]
    pub(crate) fn size_of(&mut self, ty: Type) -> Operand {
        if self.types.has_runtime_size(ty) {
            self.runtime_size(ty)
        } else {
            self.code.constant(IrType::I64, self.types.size(ty).into())
        }
    }

    #[cold]
    fn runtime_size(&mut self, ty: Type) -> Operand {
        match self.types.kind(ty) {
            TypeKind::Record(record) if let Some(size) = self.types.records[record].runtime_size => {
                self.hidden_size(size)
            }
            TypeKind::Array(element) => {
                let length = match self.types.array_length(ty) {
                    ArrayLength::Variable(length) => self.hidden_size(length),
                    ArrayLength::Fixed(length) => self.code.constant(IrType::I64, length.into()),
                    ArrayLength::Unknown => Operand::ZERO,
                };
                self.scaled(element, length, Type::U64)
            }
            _ => unreachable!("only arrays and records vary in size"),
        }
    }

    fn hidden_size(&mut self, local: LocalId) -> Operand {
        let address = self.local_address(local);
        self.code.load(IrType::I64, address, 0)
    }

    #[inline]
    pub(crate) fn access(&self, place: Place, ty: Type) -> Access {
        match () {
            _ if ty.has(Qualifiers::VOLATILE) => Access::VOLATILE,
            _ if self.strict_aliasing => self.typed_access(place.path, ty),
            _ => Access::ANY,
        }
    }

    #[inline(never)]
    fn typed_access(&self, path: Path, ty: Type) -> Access {
        let class = match (self.types.kind(ty), self.types.machine_type(ty)) {
            _ if path == Path::Punned || self.types.may_alias(ty) => return Access::ANY,
            (TypeKind::Pointer(_), _) => AliasClass::Pointer,
            (kind, IrType::I8) if kind == TypeKind::Bool || path != Path::Plain => AliasClass::Byte,
            (_, IrType::I16) => AliasClass::Short,
            (_, IrType::I32) => AliasClass::Int,
            (_, IrType::I64 | IrType::I128) => AliasClass::Long,
            (_, IrType::F16 | IrType::F32) => AliasClass::Float,
            (_, IrType::F64 | IrType::F80 | IrType::F128) => AliasClass::Double,
            _ => return Access::ANY,
        };
        if let Path::Field(offset) = path { Access::of(class).in_field(offset.into()) } else { Access::of(class) }
    }

    /// Bit-fields overlap each other in many widths, but nothing else that has a type.
    pub(crate) fn bit_field_access(&self, place: Place, ty: Type) -> Access {
        self.access(
            Place { path: if place.path == Path::Punned { Path::Punned } else { Path::Plain }, ..place },
            Type::BOOL.with(ty.qualifiers()),
        )
    }

    #[inline]
    pub(crate) fn read(&mut self, place: Place, ty: Type) -> Operand {
        let machine = self.types.machine_type(ty);
        if machine == IrType::Void || ty.has(Qualifiers::ATOMIC) {
            return self.read_unusual(place, ty);
        }
        self.code.emit(Inst::load(machine, place.base, place.offset, self.access(place, ty)))
    }

    #[inline(never)]
    fn read_unusual(&mut self, place: Place, ty: Type) -> Operand {
        let address = self.address(place);
        let is_object = !matches!(self.types.kind(ty), TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_));
        match () {
            _ if is_object && ty.has(Qualifiers::ATOMIC) => {
                self.atomic_load(address, ty.unqualified(), MemoryOrder::Sequential)
            }
            _ if is_object && ty.has(Qualifiers::VOLATILE) => self.copy_to_temporary(ty, address),
            _ => address,
        }
    }

    #[inline]
    pub(crate) fn write(&mut self, place: Place, ty: Type, value: Operand) {
        let machine = self.types.machine_type(ty);
        if machine == IrType::Void || ty.has(Qualifiers::ATOMIC) {
            return self.write_unusual(place, ty, value);
        }
        self.code.append(Inst::store(machine, place.base, place.offset, value, self.access(place, ty)));
    }

    #[inline(never)]
    fn write_unusual(&mut self, place: Place, ty: Type, value: Operand) {
        let address = self.address(place);
        if ty.has(Qualifiers::ATOMIC) {
            return self.atomic_store(address, ty.unqualified(), value, MemoryOrder::Sequential);
        }
        let (size, access) = (self.size_of(ty), self.access(Place::punned(address, 0), ty));
        if size != Operand::ZERO && address != value && !self.copy_vector(ty, address, value, access) {
            self.code.append(Inst::new(Op::MemCopy, IrType::Void, address, value, size).with_access(access));
        }
    }

    #[inline]
    pub(crate) fn read_target(&mut self, target: Target, ty: Type) -> Operand {
        match target.bit_field {
            None => self.read(target.place, ty),
            Some(field) => self.read_bit_field(target.place, field, ty),
        }
    }

    /// If `wanted`, returns the value that the target then has.
    #[inline]
    pub(crate) fn write_target(&mut self, target: Target, ty: Type, value: Operand, wanted: bool) -> Operand {
        let Some(field) = target.bit_field else {
            self.write(target.place, ty, value);
            return value;
        };
        self.write_bit_field(target.place, field, ty, value);
        let field = &self.types.fields[field];
        if !wanted {
            return Operand::UNDEFINED;
        }
        let stored = IntType { bits: field.bit_width.unwrap_or(0).into(), signed: self.types.is_signed(field.ty) };
        self.wrap(self.types.machine_type(ty), stored, value)
    }

    /// Returns the address of the copy.
    pub(crate) fn copy_to_temporary(&mut self, ty: Type, value: Operand) -> Operand {
        let room = self.temporary(ty);
        self.write(Place::punned(room, 0), ty.unqualified().with(ty.qualifiers() & Qualifiers::VOLATILE), value);
        room
    }

    /// The address of a value, which for a scalar means storing it.
    pub(crate) fn in_memory(&mut self, ty: Type, value: Operand) -> Operand {
        if self.is_scalar(ty) { self.copy_to_temporary(ty.unqualified(), value) } else { value }
    }
}
