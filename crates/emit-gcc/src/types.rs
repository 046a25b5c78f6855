//! Types and constants. libgccjit tells types apart by their handles, so each is made once.

use std::ffi::c_int;

use brisk_base::HashMap;
use brisk_base::float::FloatFormat;
use brisk_base::int::IntType;
use brisk_emit::generic::{FunctionType, Shape};
use brisk_emit::{AliasTag, Kind, Scalar};
use brisk_ir::Type as Machine;

use crate::library::{Field, Jit, Location, Type, Value};

pub const SIZE: Scalar = Scalar::plain(Machine::I64);
pub const NOWHERE: Location<'static> = Location::NONE;

/// Numbers of `enum gcc_jit_types`.
const BOOL: c_int = 2;
const CHAR: c_int = 3;

/// Numbers of `enum gcc_jit_binary_op`.
pub const BITWISE_OR: c_int = 7;
pub const SHIFT_LEFT: c_int = 10;

pub struct Types<'c> {
    jit: Jit<'c>,
    shapes: HashMap<Shape, (Type<'c>, Vec<Field<'c>>)>,
    unaligned: HashMap<Scalar, Type<'c>>,
    fields: HashMap<AliasTag, (Type<'c>, Field<'c>)>,
    functions: HashMap<FunctionType, Type<'c>>,
    numbers: HashMap<(Scalar, i128), Value<'c>>,
}

impl<'c> Types<'c> {
    pub fn new(jit: Jit<'c>) -> Self {
        let (shapes, unaligned, fields, functions, numbers) = Default::default();
        Self { jit, shapes, unaligned, fields, functions, numbers }
    }

    pub fn bool(&self) -> Type<'c> {
        self.jit.context_get_type(BOOL)
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Type<'c> {
        self.shape(Shape::Scalar(scalar))
    }

    fn new_scalar(&mut self, scalar: Scalar) -> Type<'c> {
        let (jit, unsigned) = (self.jit, c_int::from(scalar.kind == Kind::Unsigned));
        jit.context_get_type(match scalar.ty {
            _ if scalar.kind == Kind::Pointer => return jit.type_get_pointer(jit.context_get_type(CHAR)),
            Machine::Void => 0,
            Machine::I8 => 4 + unsigned,
            Machine::I16 => 6 + unsigned,
            Machine::I32 => 8 + unsigned,
            Machine::I64 => 10 + unsigned,
            Machine::I128 => 32 - 5 * unsigned,
            Machine::F32 => 14,
            Machine::F64 => 15,
            Machine::F16 | Machine::F80 | Machine::F128 => 16,
            vector => return jit.type_get_vector(self.scalar(scalar.lane()), vector.lanes() as usize),
        })
    }

    pub fn array(&mut self, element: Scalar, length: u64) -> Type<'c> {
        self.jit.context_new_array_type(NOWHERE, self.scalar(element), length as c_int)
    }

    pub fn record(&self, name: &str, members: &[Type<'c>]) -> (Type<'c>, Vec<Field<'c>>) {
        let field = |(number, &ty)| self.jit.context_new_field(NOWHERE, ty, format!("member{number}").as_bytes());
        let fields: Vec<_> = members.iter().enumerate().map(field).collect();
        (self.jit.struct_as_type(self.jit.context_new_struct_type(NOWHERE, name.as_bytes(), &fields)), fields)
    }

    pub fn shape(&mut self, shape: Shape) -> Type<'c> {
        if let Some(&(ty, _)) = self.shapes.get(&shape) {
            return ty;
        }
        let byte = Scalar::plain(Machine::I8);
        let made = match shape {
            Shape::Scalar(scalar) => (self.new_scalar(scalar), Vec::new()),
            Shape::Bytes { size, .. } => (self.array(byte, size.into()), Vec::new()),
            Shape::Pair(members) => {
                let members = members.map(|ty| self.scalar(Scalar::plain(ty)));
                self.record("pair", &members)
            }
            Shape::Repeated(member, count) => {
                let members = self.array(Scalar::plain(member), count.into());
                self.record("repeated", &[members])
            }
            // A misaligned member keeps even a small record out of the registers.
            Shape::InMemory { size, align } => {
                let first = self.jit.type_get_aligned(self.scalar(byte), align as usize);
                let members =
                    [first, self.unaligned(Scalar::plain(Machine::I16)), self.array(byte, u64::from(size) - 3)];
                self.record("in_memory", &members)
            }
        };
        self.shapes.entry(shape).or_insert(made).0
    }

    /// The shape must have been asked for.
    pub fn member(&self, shape: Shape, number: usize) -> Field<'c> {
        self.shapes[&shape].1[number]
    }

    pub fn unaligned(&mut self, scalar: Scalar) -> Type<'c> {
        let ty = self.scalar(scalar);
        *self.unaligned.entry(scalar).or_insert_with(|| self.jit.type_get_aligned(ty, 1))
    }

    /// A record whose one member stands for the fields of this type at this offset, in any record.
    pub fn field(&mut self, tag: AliasTag, offset: u16) -> (Type<'c>, Field<'c>) {
        if !self.fields.contains_key(&tag) {
            let member = self.unaligned(tag.scalar);
            let (record, fields) = self.record(&format!("field_at_{offset}"), &[member]);
            self.fields.insert(tag, (record, fields[0]));
        }
        self.fields[&tag]
    }

    pub fn function_pointer(&mut self, ty: &FunctionType) -> Type<'c> {
        if !self.functions.contains_key(ty) {
            let parameters: Vec<_> = ty.parameters.iter().map(|&shape| self.shape(shape)).collect();
            let made = self.jit.context_new_function_ptr_type(
                NOWHERE,
                self.shape(ty.result),
                &parameters,
                ty.is_variadic.into(),
            );
            self.functions.insert(ty.clone(), made);
        }
        self.functions[ty]
    }

    pub fn number(&mut self, scalar: Scalar, bits: i128) -> Value<'c> {
        if let Some(&value) = self.numbers.get(&(scalar, bits)) {
            return value;
        }
        let value = self.new_number(scalar, bits);
        *self.numbers.entry((scalar, bits)).or_insert(value)
    }

    fn new_number(&mut self, scalar: Scalar, bits: i128) -> Value<'c> {
        let (jit, ty) = (self.jit, self.scalar(scalar));
        if let Some(format) = scalar.ty.float_format() {
            // Constants enter as doubles, which lack some values of `long double` and the payloads of NaNs.
            let own = IntType::unsigned(format.bits()).wrap(bits) as u128;
            let double = format.convert(own, FloatFormat::Double).bits;
            if !format.is_nan(own) && FloatFormat::Double.convert(double, format).bits == own {
                return jit.context_new_rvalue_from_double(ty, f64::from_bits(double as u64));
            }
            let holder = Scalar::plain(Machine::int(scalar.ty.size().into()));
            return jit.context_new_bitcast(NOWHERE, self.number(holder, own as i128), ty);
        }
        match scalar.ty {
            _ if scalar.kind == Kind::Pointer => jit.context_new_rvalue_from_ptr(ty, bits as usize),
            Machine::I128 if !(0..=i64::MAX.into()).contains(&bits) => {
                let wide = self.scalar(Scalar::plain(Machine::I128));
                let [high, low, count] =
                    [bits >> 64, bits, 64].map(|half| jit.context_new_cast(NOWHERE, self.number(SIZE, half), wide));
                let high = jit.context_new_binary_op(NOWHERE, SHIFT_LEFT, wide, high, count);
                jit.context_new_cast(NOWHERE, jit.context_new_binary_op(NOWHERE, BITWISE_OR, wide, high, low), ty)
            }
            _ => jit.context_new_rvalue_from_long(ty, bits as i64),
        }
    }
}
