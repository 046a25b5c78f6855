//! Static data as an array of one scalar type, which every back end's language can initialize.
//!
//! An object with addresses in it is an array of pointers, whatever else it holds. A table of distances
//! between labels is an array of integers. Any other object has its declared element, or else bytes.

use brisk_base::int::IntType;
use brisk_ir::Type;
use brisk_symbols::{Reference, Symbol};

use crate::{Kind, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// Bits, sign-extended as the IR's constants are.
    Number(i128),
    Address(Reference),
}

#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub element: Scalar,
    /// How many elements the object has room for.
    pub length: u64,
    bytes: &'a [u8],
    references: &'a [Reference],
}

impl<'a> Image<'a> {
    /// `None` if the references are not all aligned and of one kind.
    pub fn of(symbol: &'a Symbol, declared: Option<Scalar>) -> Option<Image<'a>> {
        let (bytes, references) =
            symbol.data.as_ref().map_or((&[][..], &[][..]), |data| (&data.bytes[..], &data.references[..]));
        let referenced = references.last().map_or(0, |last| last.offset + u64::from(last.size));
        let size = symbol.size.max(bytes.len() as u64).max(referenced);
        let element = match references.first() {
            Some(first) if first.minus.is_some() => Scalar::signed(Type::int(first.size.into())),
            Some(_) => Scalar::POINTER,
            None => declared.filter(|&element| holds_exactly(element, bytes, size)).unwrap_or(Scalar::plain(Type::I8)),
        };
        let width = u64::from(element.ty.size());
        let fits = |reference: &Reference| {
            u64::from(reference.size) == width
                && reference.offset.is_multiple_of(width)
                && reference.minus.is_none() == (element.kind == Kind::Pointer)
        };
        (references.iter().all(fits) && size.is_multiple_of(width)).then_some(Image {
            element,
            length: size / width,
            bytes,
            references,
        })
    }

    /// The first bytes, without the zeros at their end.
    pub fn bytes(&self) -> &'a [u8] {
        &self.bytes[..self.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
    }

    /// The elements up to the last that is not zero.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Element> + use<'a> {
        let (ty, bytes) = (self.element.ty, self.bytes());
        let width = ty.size() as usize;
        let referenced = self.references.last().map_or(0, |last| last.offset as usize / width + 1);
        let mut references = self.references.iter().peekable();
        (0..bytes.len().div_ceil(width).max(referenced)).map(move |index| {
            let start = index * width;
            match references.next_if(|reference| reference.offset == start as u64) {
                Some(&reference) => Element::Address(reference),
                None => Element::Number(number(ty, bytes.get(start..).unwrap_or_default())),
            }
        })
    }
}

fn number(ty: Type, bytes: &[u8]) -> i128 {
    let given = bytes.iter().take(ty.size() as usize);
    IntType::signed(ty.bits()).wrap(given.rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte)))
}

/// Whether plain constants of this type can spell the bytes. None spells a NaN's payload.
fn holds_exactly(element: Scalar, bytes: &[u8], size: u64) -> bool {
    let ty = element.ty;
    let is_finite = |chunk: &[u8]| match ty {
        Type::F32 => f32::from_bits(number(ty, chunk) as u32).is_finite(),
        _ => f64::from_bits(number(ty, chunk) as u64).is_finite(),
    };
    match ty {
        _ if !size.is_multiple_of(ty.size().max(1).into()) => false,
        Type::I8 | Type::I16 | Type::I32 | Type::I64 => true,
        Type::F32 | Type::F64 => bytes.chunks(ty.size() as usize).all(is_finite),
        _ => false,
    }
}
