//! Constant expressions (C17 6.6).
//!
//! Operators fold scalar constants as they are parsed, so most constant expressions arrive as one
//! node. This evaluator handles the rest, which initializers need: addresses, complex numbers,
//! vectors, and, as gcc allows, values read from `const` objects and from literals.

pub mod fold;
pub mod image;

use std::cmp::Ordering;

use brisk_base::int::{BinaryOp, Comparison, IntType};
use brisk_base::with_stack;
use brisk_symbols::{Data, Linkage, Reference, SymbolFlags, SymbolId};
use brisk_tree::{Body, ExprId, ExprKind, Intrinsic, LocalId, Qualifiers, StmtKind, Type, TypeKind, UnaryOp, Unit};
use image::{Bits, Image};

use crate::types::CTypes;

#[derive(Clone, Debug)]
pub enum Value {
    Number(i128),
    Complex([i128; 2]),
    Address(Address),
    /// The contents of a record, an array or a vector.
    Aggregate(Data),
}

/// `symbol + addend`, less the address of `minus` if there is one.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub symbol: SymbolId,
    pub minus: Option<SymbolId>,
    pub addend: i64,
}

impl Value {
    /// The real and imaginary parts of a number.
    pub fn parts(&self) -> Option<[i128; 2]> {
        match *self {
            Value::Number(real) => Some([real, 0]),
            Value::Complex(parts) => Some(parts),
            _ => None,
        }
    }

    fn moved(self, bytes: i128) -> Option<Value> {
        match self {
            Value::Number(number) => Some(Value::Number(IntType::unsigned(64).wrap(number.wrapping_add(bytes)))),
            Value::Address(address) => {
                Some(Value::Address(Address { addend: address.addend.wrapping_add(bytes as i64), ..address }))
            }
            _ => None,
        }
    }

    /// Puts it in an image, as an object of `size` bytes.
    pub fn store(&self, image: &mut Image, offset: u64, size: u64) {
        match *self {
            // An expression with an error stands as a number, whatever it was to initialize.
            Value::Number(_) if size > 16 => {}
            Value::Number(number) => image.write_scalar(offset, size, number),
            Value::Complex([real, imaginary]) => {
                image.write_scalar(offset, size / 2, real);
                image.write_scalar(offset + size / 2, size / 2, imaginary);
            }
            Value::Address(Address { symbol, minus, addend }) => {
                image.write_reference(Reference { offset, size: size as u8, target: symbol, minus, addend });
            }
            Value::Aggregate(ref data) => image.write_data(offset, size, data),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    unit: &'a Unit,
    body: &'a Body,
    /// Whether `const` objects may be read.
    reads: bool,
    locals: &'a [(LocalId, ExprId)],
    /// A local that is taken to be at address zero, while distances within it are measured.
    origin: Option<LocalId>,
    depth: u32,
}

impl<'a> Evaluator<'a> {
    /// Objects are read only if the values of the `const` locals are given.
    pub fn new(unit: &'a Unit, body: &'a Body, locals: Option<&'a [(LocalId, ExprId)]>) -> Self {
        Self { unit, body, reads: locals.is_some(), locals: locals.unwrap_or_default(), origin: None, depth: 0 }
    }

    pub fn number(self, expr: ExprId) -> Option<i128> {
        if let Value::Number(number) = self.value(expr)? { Some(number) } else { None }
    }

    pub fn value(self, expr: ExprId) -> Option<Value> {
        with_stack(self.depth, || Self { depth: self.depth + 1, ..self }.compute(expr))
    }

    /// The bytes, up to the first zero, of the constant string that a pointer points into.
    pub fn string(self, pointer: ExprId) -> Option<&'a [u8]> {
        let Value::Address(Address { symbol, minus: None, addend }) = self.value(pointer)? else { return None };
        let data = Self { reads: false, ..self }.constant_data(symbol).filter(|data| data.references.is_empty())?;
        let start = u64::try_from(addend).ok().filter(|&start| start < self.unit.symbols[symbol].size)?;
        let rest = data.bytes.get(start as usize..).unwrap_or_default();
        match memchr::memchr(0, rest) {
            Some(end) => Some(&rest[..end]),
            None => ((data.bytes.len() as u64) < self.unit.symbols[symbol].size).then_some(rest),
        }
    }

    fn truth(self, expr: ExprId) -> Option<bool> {
        self.is_true(self.body[expr].ty, &self.value(expr)?)
    }

    fn is_true(self, ty: Type, value: &Value) -> Option<bool> {
        let types = &self.unit.types;
        match *value {
            Value::Number(number) => Some(fold::is_true(types, ty, number)),
            Value::Complex(parts) => Some(parts.iter().any(|&part| fold::is_true(types, types.real_part(ty), part))),
            Value::Address(Address { symbol, minus: None, .. }) => {
                (self.unit.symbols[symbol].linkage != Linkage::Weak).then_some(true)
            }
            _ => None,
        }
    }

    fn compute(self, expr: ExprId) -> Option<Value> {
        let (types, ty) = (&self.unit.types, self.body[expr].ty);
        let boolean = |holds: bool| Some(Value::Number(holds.into()));
        match self.body[expr].kind {
            ExprKind::Constant(_) | ExprKind::WideConstant(_) => self.body.constant_value(expr).map(Value::Number),
            ExprKind::AddressOf(place) => self.locate(place),
            ExprKind::LabelAddress(label) => Some(address_of(self.body.labels[label].symbol?)),
            ExprKind::Convert(operand) => self.convert(self.body[operand].ty, ty, self.value(operand)?),
            ExprKind::Unary(op, operand) => self.unary(op, ty, self.value(operand)?),
            ExprKind::Binary(op, left, right) => self.binary(op, ty, self.value(left)?, self.value(right)?),
            ExprKind::Compare(comparison, left, right) => {
                boolean(self.compare(comparison, self.body[left].ty, self.value(left)?, self.value(right)?)?)
            }
            ExprKind::Offset(op, pointer, index) => {
                let bytes = self.number(index)?.wrapping_mul(self.fixed_size(types.pointee(ty)?)?);
                self.value(pointer)?.moved(if op == BinaryOp::Add { bytes } else { bytes.wrapping_neg() })
            }
            ExprKind::Distance(left, right) => {
                let size = self.fixed_size(types.pointee(self.body[left].ty)?)?;
                let origin = self.root(left).filter(|&local| self.root(right) == Some(local));
                let within = Self { origin, ..self };
                match self.binary(BinaryOp::Subtract, ty, within.value(left)?, within.value(right)?)? {
                    Value::Number(bytes) => bytes.checked_div(size).map(Value::Number),
                    difference => (size == 1).then_some(difference),
                }
            }
            ExprKind::Not(operand) => boolean(!self.truth(operand)?),
            ExprKind::AndThen(left, right) => boolean(self.truth(left)? && self.truth(right)?),
            ExprKind::OrElse(left, right) => boolean(self.truth(left)? || self.truth(right)?),
            ExprKind::Conditional(condition, arms) => self.value(self.body[arms][usize::from(!self.truth(condition)?)]),
            ExprKind::Intrinsic(intrinsic, arguments) => self.intrinsic(intrinsic, ty, &self.body[arguments]),
            ExprKind::Statements(block) if self.reads => {
                let StmtKind::Block(list) = self.body.stmts[block].kind else { return None };
                let [only] = self.body[list] else { return None };
                if let StmtKind::Evaluate(result) = self.body.stmts[only].kind { self.value(result) } else { None }
            }
            ExprKind::View(whole, offset) if types.is_complex(self.body[whole].ty) => {
                let Value::Complex(parts) = self.value(whole)? else { return None };
                Some(Value::Number(parts[usize::from(offset != 0)]))
            }
            ExprKind::Local(local) => {
                let index = self.locals.binary_search_by_key(&local, |&(own, _)| own).ok()?;
                // Only earlier ones are looked at, so that no value can depend on itself.
                Self { locals: &self.locals[..index], ..self }.value(self.locals[index].1)
            }
            ExprKind::Global(_) | ExprKind::Deref(_) | ExprKind::Member(..) | ExprKind::Index(..) => self.read(expr),
            _ => None,
        }
    }

    fn fixed_size(self, ty: Type) -> Option<i128> {
        (!self.unit.types.has_runtime_size(ty)).then(|| self.unit.types.size(ty).into())
    }

    /// The local that a pointer is written as a part of.
    fn root(self, mut expr: ExprId) -> Option<LocalId> {
        // A local that is read for its value says nothing of where the pointer points.
        let mut is_place = false;
        loop {
            (expr, is_place) = match self.body[expr].kind {
                ExprKind::Local(local) => return is_place.then_some(local),
                ExprKind::AddressOf(place) => (place, true),
                ExprKind::Convert(value) | ExprKind::Deref(value) | ExprKind::Offset(_, value, _) => (value, false),
                ExprKind::Member(whole, _) | ExprKind::Index(whole, _) => {
                    (whole, is_place && !self.unit.types.is_pointer(self.body[whole].ty))
                }
                _ => return None,
            };
        }
    }

    /// The address of a place.
    fn locate(self, place: ExprId) -> Option<Value> {
        let deeper = |place| with_stack(self.depth, || Self { depth: self.depth + 1, ..self }.locate(place));
        match self.body[place].kind {
            ExprKind::Global(symbol) if !self.unit.symbols[symbol].has(SymbolFlags::THREAD_LOCAL) => {
                Some(address_of(symbol))
            }
            ExprKind::Local(local) if self.origin == Some(local) => Some(Value::Number(0)),
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::View(whole, offset) => deeper(whole)?.moved(offset.into()),
            ExprKind::Member(record, field) => {
                let field = &self.unit.types.fields[field];
                field.runtime_offset.is_none().then_some(())?;
                deeper(record)?.moved(field.offset.into())
            }
            ExprKind::Index(base, index) => {
                let bytes = self.number(index)?.wrapping_mul(self.fixed_size(self.body[place].ty)?);
                if self.unit.types.is_pointer(self.body[base].ty) { self.value(base) } else { deeper(base) }?
                    .moved(bytes)
            }
            _ => None,
        }
    }

    fn constant_data(self, symbol: SymbolId) -> Option<&'a Data> {
        let symbol = &self.unit.symbols[symbol];
        // A compound literal has no name, and holds its first value until the program runs.
        let fixed = symbol.has(SymbolFlags::READ_ONLY) && symbol.linkage != Linkage::Weak;
        symbol.data.as_deref().filter(|_| fixed || self.reads && symbol.name.is_none())
    }

    fn read(self, place: ExprId) -> Option<Value> {
        let (types, ty) = (&self.unit.types, self.body[place].ty);
        (self.reads && !ty.has(Qualifiers::VOLATILE)).then_some(())?;
        let Value::Address(Address { symbol, minus: None, addend }) = self.locate(place)? else { return None };
        let (data, offset) = (self.constant_data(symbol)?, u64::try_from(addend).ok()?);
        if let ExprKind::Member(_, field) = self.body[place].kind
            && let Some(width) = types.fields[field].bit_width
        {
            let bits = Bits { offset, first_bit: types.fields[field].bit_offset, width };
            let int = IntType { bits: width.into(), signed: types.is_signed(types.fields[field].ty) };
            return Some(Value::Number(int.wrap(image::read_bits(&data.bytes, bits))));
        }
        (offset.checked_add(types.size(ty))? <= self.unit.symbols[symbol].size).then_some(())?;
        self.load(data, offset, ty)
    }

    fn load(self, data: &Data, offset: u64, ty: Type) -> Option<Value> {
        let (types, size) = (&self.unit.types, self.unit.types.size(ty));
        let before = |limit| data.references.partition_point(|reference| reference.offset < limit);
        let references = &data.references[before(offset)..before(offset + size)];
        let number = |offset, ty| {
            let width = if let TypeKind::Float(format) = types.kind(ty) { format.bits() } else { 128 };
            let width = u64::from(width).min(types.size(ty) * 8) as u8;
            let bits = image::read_bits(&data.bytes, Bits { offset, first_bit: 0, width });
            types.int_type(ty).map_or(bits, |int| int.wrap(bits))
        };
        Some(match (types.kind(ty), references) {
            (TypeKind::Record(_) | TypeKind::Array(_) | TypeKind::Vector { .. }, _) => {
                Value::Aggregate(image::slice(&data.bytes, references.iter(), offset, size))
            }
            (TypeKind::Void | TypeKind::Function(_), _) => return None,
            (TypeKind::Complex(part), []) => Value::Complex([number(offset, part), number(offset + size / 2, part)]),
            (_, []) => Value::Number(number(offset, ty)),
            (_, [only]) if (only.offset, u64::from(only.size)) == (offset, size) => {
                Value::Address(Address { symbol: only.target, minus: only.minus, addend: only.addend })
            }
            _ => return None,
        })
    }

    fn convert(self, from: Type, to: Type, value: Value) -> Option<Value> {
        let types = &self.unit.types;
        let part = |number| Some(fold::convert(types, types.real_part(from), types.real_part(to), number)?.value);
        Some(match (types.kind(to), value) {
            (TypeKind::Void, _) => return None,
            (TypeKind::Bool, value) => Value::Number(self.is_true(from, &value)?.into()),
            (_, value) if types.is_vector(from) || types.is_vector(to) => {
                let mut image = Image::default();
                value.store(&mut image, 0, types.size(from));
                return self.load(&image.into_data(), 0, to);
            }
            (TypeKind::Complex(_), Value::Complex([real, imaginary])) => {
                Value::Complex([part(real)?, part(imaginary)?])
            }
            (TypeKind::Complex(_), Value::Number(real)) => Value::Complex([part(real)?, 0]),
            (_, Value::Number(real) | Value::Complex([real, _])) => Value::Number(part(real)?),
            (TypeKind::Int { bits: 64, .. } | TypeKind::Pointer(_), value @ Value::Address(_))
            | (TypeKind::Int { bits: ..64, .. }, value @ Value::Address(Address { minus: Some(_), .. }))
            | (TypeKind::Record(_), value) => value,
            _ => return None,
        })
    }

    /// Builds a vector whose lanes are what `lane` gives for each offset.
    fn lanes(self, vector: Type, lane: impl Fn(u64, Type) -> Option<Value>) -> Option<Value> {
        let TypeKind::Vector { lane: ty, count } = self.unit.types.kind(vector) else { return None };
        let (mut image, size) = (Image::default(), self.unit.types.size(ty));
        for offset in (0..u64::from(count)).map(|index| index * size) {
            lane(offset, ty)?.store(&mut image, offset, size);
        }
        Some(Value::Aggregate(image.into_data()))
    }

    fn unary(self, op: UnaryOp, ty: Type, value: Value) -> Option<Value> {
        let types = &self.unit.types;
        let negate = |part| fold::unary(types, UnaryOp::Negate, types.real_part(ty), part);
        match value {
            Value::Number(number) => fold::unary(types, op, ty, number).map(Value::Number),
            Value::Complex([real, imaginary]) => {
                Some(Value::Complex([if op == UnaryOp::Negate { negate(real)? } else { real }, negate(imaginary)?]))
            }
            Value::Aggregate(data) => self.lanes(ty, |at, lane| self.unary(op, lane, self.load(&data, at, lane)?)),
            Value::Address(_) => None,
        }
    }

    fn binary(self, op: BinaryOp, ty: Type, left: Value, right: Value) -> Option<Value> {
        use BinaryOp::{Add, Subtract};
        let types = &self.unit.types;
        match (op, left, right) {
            (_, Value::Number(left), Value::Number(right)) => {
                Some(Value::Number(fold::binary(types, op, ty, left, right)?.value))
            }
            (_, Value::Complex(left), Value::Complex(right)) => {
                fold::complex(types, op, types.real_part(ty), left, right).map(Value::Complex)
            }
            (_, Value::Aggregate(left), Value::Aggregate(right)) => self
                .lanes(ty, |at, lane| self.binary(op, lane, self.load(&left, at, lane)?, self.load(&right, at, lane)?)),
            (Add, address, Value::Number(bytes)) | (Add, Value::Number(bytes), address) => address.moved(bytes),
            (Subtract, address, Value::Number(bytes)) => address.moved(bytes.wrapping_neg()),
            (Subtract, Value::Address(left @ Address { minus: None, .. }), Value::Address(right)) => {
                let addend = left.addend.wrapping_sub(right.addend);
                let is_label = |symbol| self.unit.symbols[symbol].kind == brisk_symbols::SymbolKind::Label;
                match right.minus {
                    None if left.symbol == right.symbol => Some(Value::Number(types.int_type(ty)?.wrap(addend.into()))),
                    None if is_label(left.symbol) && is_label(right.symbol) => {
                        Some(Value::Address(Address { minus: Some(right.symbol), addend, ..left }))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn compare(self, comparison: Comparison, ty: Type, left: Value, right: Value) -> Option<bool> {
        let types = &self.unit.types;
        let equality = |equal: bool| match comparison {
            Comparison::Equal => Some(equal),
            Comparison::NotEqual => Some(!equal),
            _ => None,
        };
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => fold::compare(types, comparison, ty, left, right),
            (Value::Complex(left), Value::Complex(right)) => {
                let equal =
                    |at: usize| fold::compare(types, Comparison::Equal, types.real_part(ty), left[at], right[at]);
                equality(equal(0)? && equal(1)?)
            }
            (Value::Address(left), Value::Address(right))
                if (left.symbol, left.minus) == (right.symbol, right.minus) =>
            {
                Some(comparison.holds(Some(left.addend.cmp(&right.addend))))
            }
            (Value::Address(left), Value::Address(right)) => {
                let is_apart = |address: Address| {
                    let symbol = &self.unit.symbols[address.symbol];
                    address.minus.is_none()
                        && (address.addend as u64) < symbol.size.max(1)
                        && (symbol.is_final(false) || self.reads && symbol.linkage != Linkage::Weak)
                        && symbol.details().alias.is_none()
                };
                equality(false).filter(|_| is_apart(left) && is_apart(right))
            }
            (address, Value::Number(0)) => {
                self.is_true(ty, &address).map(|_| comparison.holds(Some(Ordering::Greater)))
            }
            (Value::Number(0), address) => self.is_true(ty, &address).map(|_| comparison.holds(Some(Ordering::Less))),
            _ => None,
        }
    }

    fn intrinsic(self, intrinsic: Intrinsic, ty: Type, arguments: &[ExprId]) -> Option<Value> {
        let types = &self.unit.types;
        match (intrinsic, arguments) {
            (Intrinsic::Compose, &[real, imaginary]) if types.is_complex(ty) => {
                Some(Value::Complex([self.number(real)?, self.number(imaginary)?]))
            }
            (Intrinsic::Compose, _) => {
                self.lanes(ty, |offset, lane| self.value(arguments[(offset / types.size(lane)) as usize]))
            }
            (Intrinsic::Splat, &[lane]) => self.lanes(ty, |_, _| self.value(lane)),
            (Intrinsic::Expect, &[value, _]) => self.value(value),
            // Where a constant is required, there is no later chance to find one.
            (Intrinsic::IsConstant, _) if self.reads => Some(Value::Number(0)),
            _ => None,
        }
    }
}

fn address_of(symbol: SymbolId) -> Value {
    Value::Address(Address { symbol, minus: None, addend: 0 })
}
