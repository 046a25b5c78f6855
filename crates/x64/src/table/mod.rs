//! The instruction table: for each mnemonic, the rows that say how its forms are encoded and what they
//! read and write. The rows are written in the crate's `table` folder.

mod row;

pub use row::Role;
pub(crate) use row::{Class, Flags, Place, Row, Spec, Template, Width};

use crate::{Inst, Reg, Shape, Size};

/// Its first row, how many rows it has, its VEX twin or zero, and the start and length of its AT&T and Intel names.
struct Mnemonic(u16, u8, u16, (u16, u8), (u16, u8));

/// A mnemonic, the start and length of one of its names, and 1 for AT&T plus 2 for Intel. Sorted by bucket.
struct Spelling(u16, u16, u8, u8);

include!(concat!(env!("OUT_DIR"), "/table.rs"));

// The generated file is mostly plain numbers, which compile quickly. These functions unpack them at build time.

const fn row(flags: u64, uses: u32, defs: u32, operands: u16, kinds: u16, bytes: u64) -> Row {
    let [sizes, prefix, map, opcode, modrm, ..] = bytes.to_le_bytes();
    Row { flags: Flags::from_bits_retain(flags), uses, defs, operands, kinds, sizes, prefix, map, opcode, modrm }
}

const fn operand_lists<const N: usize>(numbers: [[usize; 4]; N], specs: &[Spec]) -> [[Spec; 4]; N] {
    let (mut lists, mut at) = ([[specs[0]; 4]; N], 0);
    while at < N {
        let [a, b, c, d] = numbers[at];
        lists[at] = [specs[a], specs[b], specs[c], specs[d]];
        at += 1;
    }
    lists
}

const fn templates<const N: usize>(words: [u64; N]) -> [Template; N] {
    const fn unpack(word: u64) -> Template {
        let [escape, last, length, prefix, rex, digit, immediate_bytes, traits] = word.to_le_bytes();
        Template { opcode: [escape, last], length, prefix, rex, digit, immediate_bytes, traits }
    }
    let (mut templates, mut at) = ([unpack(0); N], 0);
    while at < N {
        templates[at] = unpack(words[at]);
        at += 1;
    }
    templates
}

fn text(start: u16, length: u8) -> &'static str {
    &TEXT[start.into()..][..length.into()]
}

impl Op {
    /// Its name in AT&T syntax, without a suffix for the size.
    pub fn name(self) -> &'static str {
        let (start, length) = MNEMONICS[self as usize].3;
        text(start, length)
    }

    pub fn intel_name(self) -> &'static str {
        let (start, length) = MNEMONICS[self as usize].4;
        text(start, length)
    }

    /// The AVX mnemonic that does what this SSE one does.
    #[inline]
    pub fn vex(self) -> Option<Op> {
        let twin = MNEMONICS[self as usize].2;
        (twin != 0).then(|| OPS[usize::from(twin)])
    }

    pub fn all() -> &'static [Op] {
        &OPS
    }

    /// The mnemonics with this name, each with whether the name belongs to that syntax.
    pub fn named(name: &[u8], intel: bool) -> impl Iterator<Item = (Op, bool)> + Clone {
        let bucket = row::bucket_of(name);
        SPELLINGS[BUCKET_STARTS[bucket].into()..BUCKET_STARTS[bucket + 1].into()]
            .iter()
            .filter(move |spelling| text(spelling.1, spelling.2).as_bytes() == name)
            .map(move |spelling| (OPS[usize::from(spelling.0)], spelling.3 >> u8::from(intel) & 1 != 0))
    }

    #[inline]
    pub(crate) fn rows(self) -> &'static [Row] {
        let Mnemonic(first, count, ..) = MNEMONICS[self as usize];
        &ROWS[first.into()..][..count.into()]
    }
}

impl std::fmt::Debug for Op {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl Class {
    #[inline]
    pub(crate) fn of(register: Reg) -> Class {
        match register.0 {
            0..16 | 76..80 => Class::General,
            16..48 => Class::Vector,
            48..56 => Class::X87,
            56..64 => Class::Mask,
            64..72 => Class::Mmx,
            80..86 => Class::Segment,
            96..112 => Class::Control,
            112..128 => Class::Debug,
            _ => Class::None,
        }
    }
}

impl Row {
    /// Its operands as assembly writes them.
    #[inline]
    pub(crate) fn written(&self) -> impl DoubleEndedIterator<Item = &'static Spec> + Clone + use<> {
        OPERAND_LISTS[usize::from(self.operands)].iter().filter(|spec| spec.place != Place::None)
    }

    /// Its operands as an [`Inst`] has them, with their positions.
    #[inline]
    pub(crate) fn specs(&self) -> impl Iterator<Item = (usize, &'static Spec)> + use<> {
        self.written().filter(|spec| !matches!(spec.place, Place::Hidden(_))).enumerate()
    }

    /// Whether it can encode the instruction. A virtual register fits wherever a general or vector one does.
    pub(crate) fn accepts(&self, inst: &Inst) -> bool {
        let is_upper = |register: Reg| (32..48).contains(&register.0) && !self.has(Flags::EVEX);
        let allows = |(position, spec): (usize, &Spec)| {
            let register = inst.register(position);
            match inst.shape.kind(position) {
                Shape::IMMEDIATE => spec.holds(inst.immediate, inst.size as u8),
                Shape::MEMORY if inst.index.is_virtual() => true,
                Shape::MEMORY => inst.index.is_vector() == (spec.class == Class::VectorIndex) && !is_upper(inst.index),
                // `xchg eax, eax` clears the upper half, which the one-byte form would not.
                _ if spec.place == Place::Accumulator => {
                    register == Reg::RAX && !(inst.size == Size::Dword && inst.registers[0] == inst.registers[1])
                }
                _ if register.is_virtual() => matches!(spec.class, Class::General | Class::Vector),
                _ => Class::of(register) == spec.class && !is_upper(register),
            }
        };
        self.fits(inst.shape.0, inst.size as u8)
            && (inst.detail == 0 || self.has(Flags::CONDITION | Flags::EVEX))
            && self.specs().all(allows)
            && !(self.has(Flags::LOAD_FORM) && store_form_is_shorter(inst))
    }
}

/// The two-byte VEX prefix can extend `reg` but not `r/m`.
fn store_form_is_shorter(inst: &Inst) -> bool {
    let source = inst.register(inst.shape.count() - 1);
    inst.shape.memory_position().is_none() && (24..32).contains(&source.0) && (16..24).contains(&inst.registers[0].0)
}

impl Inst {
    /// The row that encodes it best.
    #[inline]
    pub(crate) fn find_row(&self) -> Option<&'static Row> {
        self.op.rows().iter().find(|row| row.accepts(self))
    }

    /// The same, for an instruction that the compiler made.
    #[inline]
    pub(crate) fn row(&self) -> &'static Row {
        self.find_row().unwrap_or_else(|| panic!("x86-64 has no such instruction: {self:?}"))
    }

    /// Whether the machine has this instruction.
    pub fn is_valid(&self) -> bool {
        self.find_row().is_some()
    }
}
