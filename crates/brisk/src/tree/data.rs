//! The first values of static variables, which become bytes and references at once.

use brisk_base::with_stack;
use brisk_symbols::{Data, Reference, SymbolFlags, SymbolId, SymbolKind};
use brisk_tree::{Type as Inner, TypeKind};

use super::{Checked, Module, State, Symbol, require};

/// The bytes before the last one that is not zero are held in memory.
const LARGEST_DATA: u64 = 1 << 31;

/// A value that is known before the program starts.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// All zeros, for any type.
    Zero,
    /// For an integer or a `BOOL`.
    Int(i128),
    Float(f64),
    /// For a pointer, the address of these bytes and a NUL. For an array of bytes, its first elements.
    Bytes(Vec<u8>),
    /// For a pointer.
    Address(Symbol),
    /// For an array or a record, its first elements or fields. The rest are zero.
    List(Vec<Constant>),
}

impl Module {
    /// Gives a static variable its first value.
    #[track_caller]
    pub fn initialize(&self, variable: Symbol, value: &Constant) {
        self.attempt("initialize", |state| {
            let id = state.symbol(variable)?;
            let (symbol, name) = (&state.unit.symbols[id], state.symbol_name(id));
            require!(symbol.kind == SymbolKind::Object, "'{name}' is not a variable");
            require!(symbol.has(SymbolFlags::DEFINED), "'{name}' is EXTERN");
            require!(symbol.data.is_none(), "'{name}' is initialized twice");
            let mut data = Data::default();
            state.encode(value, state.unit.symbol_type(id), 0, &mut data, 0)?;
            state.unit.symbols[id].data = Some(Box::new(data));
            Ok(())
        })
    }
}

/// Values come in the order of their offsets.
fn append(data: &mut Data, offset: u64, bytes: &[u8]) -> Checked<()> {
    require!(offset < LARGEST_DATA, "the value is too large");
    data.bytes.resize(offset as usize, 0);
    data.bytes.extend_from_slice(bytes);
    Ok(())
}

impl State {
    /// An anonymous array of the bytes and a NUL.
    pub(super) fn string(&mut self, bytes: &[u8]) -> SymbolId {
        let data = Data { bytes: [bytes, &[0]].concat(), references: Vec::new() };
        let size = data.bytes.len() as u64;
        let ty = self.unit.types.array_of(Inner::U8, brisk_tree::ArrayLength::Fixed(size));
        self.unit.add_symbol(brisk_symbols::Symbol::constant(data, size, 1), ty)
    }

    /// The value itself, if the type is an integer or a `BOOL` that holds it.
    pub(super) fn int_bits(&self, ty: Inner, value: i128) -> Checked<i128> {
        let fits = match (self.kind(ty), self.unit.types.int_type(ty)) {
            (TypeKind::Bool, _) => matches!(value, 0 | 1),
            (TypeKind::Int { signed, .. }, Some(int)) => int.wrap(value) == value && (signed || value >= 0),
            _ => return Err(format!("{} is not an integer type", self.spell(ty))),
        };
        require!(fits, "{value} does not fit in {}", self.spell(ty));
        Ok(value)
    }

    pub(super) fn float_bits(&self, ty: Inner, value: f64) -> Checked<i128> {
        let TypeKind::Float(format) = self.kind(ty) else {
            return Err(format!("{} is not a floating type", self.spell(ty)));
        };
        Ok(brisk_base::float::FloatFormat::Double.convert(value.to_bits().into(), format).bits as i128)
    }

    fn encode(&mut self, value: &Constant, ty: Inner, offset: u64, data: &mut Data, depth: u32) -> Checked<()> {
        let size = self.unit.types.size(ty) as usize;
        let target = match (value, self.kind(ty)) {
            (Constant::Zero, _) => return Ok(()),
            (&Constant::Int(value), _) => {
                return append(data, offset, &self.int_bits(ty, value)?.to_le_bytes()[..size]);
            }
            (&Constant::Float(value), _) => {
                return append(data, offset, &self.float_bits(ty, value)?.to_le_bytes()[..size]);
            }
            (Constant::Bytes(bytes), TypeKind::Array(Inner::U8 | Inner::I8)) => {
                require!(bytes.len() <= size, "{} bytes do not fit in {}", bytes.len(), self.spell(ty));
                return append(data, offset, bytes);
            }
            (Constant::List(items), _) => {
                return with_stack(depth, || self.encode_list(items, ty, offset, data, depth + 1));
            }
            (Constant::Bytes(bytes), TypeKind::Pointer(_)) => self.string(bytes),
            (&Constant::Address(symbol), TypeKind::Pointer(_)) => self.symbol(symbol)?,
            _ => return Err(format!("an address cannot initialize {}", self.spell(ty))),
        };
        let is_constant = !self.unit.symbols[target].has(SymbolFlags::THREAD_LOCAL);
        require!(is_constant, "the address of '{}' differs between threads", self.symbol_name(target));
        data.references.push(Reference { offset, size: size as u8, target, minus: None, addend: 0 });
        append(data, offset, &[0; 8])
    }

    fn encode_list(&mut self, items: &[Constant], ty: Inner, offset: u64, data: &mut Data, depth: u32) -> Checked<()> {
        let parts = self.parts(ty, items.len())?;
        for (item, part) in items.iter().zip(parts) {
            let (ty, start) = match part {
                Part::Element(ty, index) => (ty, index * self.unit.types.size(ty)),
                Part::Field(field) => {
                    require!(self.unit.types.fields[field].bit_width.is_none(), "a bit-field cannot be initialized");
                    (self.field_type(field), self.unit.types.fields[field].offset)
                }
            };
            self.encode(item, ty, offset + start, data, depth)?;
        }
        Ok(())
    }

    /// The first `count` elements or fields of a type. A union has only its first.
    pub(super) fn parts(&self, ty: Inner, count: usize) -> Checked<Vec<Part>> {
        let parts = match self.kind(ty) {
            TypeKind::Array(element) => {
                Vec::from_iter((0..self.length(ty)).take(count).map(|index| Part::Element(element, index)))
            }
            TypeKind::Record(id) if self.unit.types.records[id].is_union => {
                self.fields(ty)?.take(count.min(1)).map(Part::Field).collect()
            }
            _ => self.fields(ty)?.take(count).map(Part::Field).collect(),
        };
        require!(parts.len() == count, "{count} values are too many for {}", self.spell(ty));
        Ok(parts)
    }
}

pub(super) enum Part {
    Element(Inner, u64),
    Field(brisk_tree::FieldId),
}
