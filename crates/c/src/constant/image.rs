//! The bytes and references of an object, while its initializer is read.
//!
//! Initializers mostly go forward, so a write is usually an append. Only one that goes back over
//! what has been written pays for removing the references under it.

use std::collections::BTreeMap;

use brisk_symbols::{Data, Reference};

/// The most bytes, up to the last one that is not zero, that an initializer may fill.
pub const LARGEST: u64 = 1 << 31;

/// A run of bits in an object.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub offset: u64,
    pub first_bit: u8,
    pub width: u8,
}

#[derive(Default)]
pub struct Image {
    bytes: Vec<u8>,
    references: BTreeMap<u64, Reference>,
    /// Something was to be written past [`LARGEST`].
    pub too_large: bool,
}

impl Image {
    pub fn into_data(self) -> Data {
        Data { bytes: self.bytes, references: self.references.into_values().collect() }
    }

    #[inline]
    pub fn clear(&mut self, offset: u64, size: u64) {
        if offset < self.bytes.len() as u64 {
            self.clear_written(offset, offset.saturating_add(size).min(self.bytes.len() as u64));
        }
    }

    fn clear_written(&mut self, start: u64, end: u64) {
        self.bytes[start as usize..end as usize].fill(0);
        while let Some((&offset, reference)) = self.references.range(..end).next_back()
            && offset + u64::from(reference.size) > start
        {
            self.references.remove(&offset);
        }
    }

    #[inline]
    fn window(&mut self, offset: u64, size: usize) -> Option<&mut [u8]> {
        let end = offset.saturating_add(size as u64);
        if end > LARGEST {
            self.too_large = true;
            return None;
        }
        if self.bytes.len() < end as usize {
            self.bytes.resize(end as usize, 0);
        }
        Some(&mut self.bytes[offset as usize..end as usize])
    }

    #[inline]
    pub fn write_scalar(&mut self, offset: u64, size: u64, value: i128) {
        if offset == self.bytes.len() as u64 && value != 0 {
            // A copy of a known size is much quicker than one of the right size.
            self.bytes.extend_from_slice(&value.to_le_bytes());
            self.bytes.truncate((offset + size) as usize);
            return;
        }
        self.clear(offset, size);
        if value != 0 {
            self.write_bytes(offset, &value.to_le_bytes()[..size as usize]);
        }
    }

    /// Writes over bytes that hold no reference.
    fn write_bytes(&mut self, offset: u64, bytes: &[u8]) {
        if let Some(window) = self.window(offset, bytes.len()) {
            window.copy_from_slice(bytes);
        }
    }

    pub fn write_bits(&mut self, bits: Bits, value: i128) {
        let (first, width) = (usize::from(bits.first_bit), usize::from(bits.width));
        let Some(window) = self.window(bits.offset, (first + width).div_ceil(8)) else { return };
        for index in 0..width {
            let (byte, shift) = (&mut window[(first + index) / 8], (first + index) % 8);
            *byte = *byte & !(1 << shift) | ((value >> index) as u8 & 1) << shift;
        }
    }

    pub fn write_reference(&mut self, reference: Reference) {
        self.clear(reference.offset, reference.size.into());
        if self.window(reference.offset, reference.size.into()).is_some() {
            self.references.insert(reference.offset, reference);
        }
    }

    /// Makes `size` bytes hold as much of `data` as fits.
    pub fn write_data(&mut self, offset: u64, size: u64, data: &Data) {
        self.clear(offset, size);
        if size > 0 && !data.bytes.is_empty() {
            self.write_bytes(offset, &data.bytes[..size.min(data.bytes.len() as u64) as usize]);
        }
        for reference in data.references.iter().filter(|reference| reference.offset < size) {
            self.write_reference(Reference { offset: offset + reference.offset, ..*reference });
        }
    }

    pub fn read_data(&self, offset: u64, size: u64) -> Data {
        slice(&self.bytes, self.references.range(offset..offset + size).map(|(_, reference)| reference), offset, size)
    }

    pub fn read_bits(&self, bits: Bits) -> i128 {
        read_bits(&self.bytes, bits)
    }
}

/// The part of an object's contents that starts at `offset`, given the references in that part.
pub fn slice<'a>(bytes: &[u8], references: impl Iterator<Item = &'a Reference>, offset: u64, size: u64) -> Data {
    let clamp = |position: u64| position.min(bytes.len() as u64) as usize;
    Data {
        bytes: bytes[clamp(offset)..clamp(offset.saturating_add(size))].to_vec(),
        references: references.map(|reference| Reference { offset: reference.offset - offset, ..*reference }).collect(),
    }
}

/// Bits past the end of `bytes` are zero.
pub fn read_bits(bytes: &[u8], bits: Bits) -> i128 {
    (0..usize::from(bits.width)).fold(0, |value, index| {
        let position = usize::from(bits.first_bit) + index;
        let byte = bytes.get((bits.offset as usize).saturating_add(position / 8)).copied().unwrap_or(0);
        value | i128::from(byte >> (position % 8) & 1) << index
    })
}
