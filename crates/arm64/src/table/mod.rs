//! The instruction table: for each mnemonic, the rows that say how its forms are encoded and what they
//! read and write. The rows are written in the crate's `table` folder.

pub(crate) mod names;
mod row;

pub use row::Role;
use row::size_bits;
pub(crate) use row::{Form, Kind, Spec, Tail, View};

use crate::{Inst, Shape, Size, Traits};

/// Its first row, how many rows it has, and the start and the length of its name.
struct Mnemonic(u16, u8, u16, u8);

#[derive(Debug)]
pub(crate) struct Row {
    bits: u32,
    /// A bit for each `Size`.
    sizes: u16,
    /// That of its form, here so that a search stays among the rows.
    shape: Shape,
    form: u16,
    scheme: u8,
}

include!(concat!(env!("OUT_DIR"), "/table.rs"));

impl Row {
    const fn new(bits: u32, sizes: u16, scheme: u8, form: u16) -> Row {
        Row { bits, sizes, shape: FORMS[form as usize].shape, form, scheme }
    }

    #[inline(always)]
    pub const fn form(&self) -> &'static Form {
        &FORMS[self.form as usize]
    }

    #[inline(always)]
    pub const fn has_size(&self, size: Size) -> bool {
        self.sizes as u32 >> size as u32 & 1 != 0
    }

    #[inline(always)]
    const fn is_for(&self, shape: Shape, size: Size) -> bool {
        self.shape.0 == shape.0 && self.has_size(size)
    }

    /// The instruction without its operands.
    #[inline(always)]
    pub const fn bits(&self, size: Size) -> u32 {
        self.bits ^ SCHEMES[self.scheme as usize][size as usize & 15]
    }
}

impl Op {
    /// Every one, in the order of the names.
    pub fn all() -> &'static [Op] {
        &BY_NAME
    }

    pub fn name(self) -> &'static str {
        let Mnemonic(_, _, start, length) = MNEMONICS[self as usize];
        &TEXT[start.into()..][..length.into()]
    }

    /// The kinds of operands and the sizes that it has rows for.
    pub fn forms(self) -> impl Iterator<Item = (Shape, Size)> {
        let forms =
            |row: &'static Row| Size::ALL.into_iter().filter(|&size| row.has_size(size)).map(|size| (row.shape, size));
        self.rows().iter().flat_map(forms)
    }

    /// Those with this mnemonic, which is in lower case.
    pub(crate) fn named(name: &[u8]) -> impl Iterator<Item = Op> + Clone {
        let first = BY_NAME.partition_point(|op| op.name().as_bytes() < name);
        BY_NAME[first..].iter().copied().take_while(move |op| op.name().as_bytes() == name)
    }

    #[inline(always)]
    pub(crate) fn rows(self) -> &'static [Row] {
        let Mnemonic(first, count, ..) = MNEMONICS[self as usize];
        &ROWS[first.into()..][..count.into()]
    }
}

impl Inst {
    /// The rows for its size and its kinds of operand. The values of those choose among them.
    #[inline(always)]
    pub(crate) fn rows(&self) -> impl Iterator<Item = &'static Row> + use<> {
        let (shape, size) = (self.shape, self.size);
        self.op.rows().iter().filter(move |row| row.is_for(shape, size))
    }

    /// All of its rows agree on what it reads and writes.
    #[inline(always)]
    pub(crate) fn form(&self) -> &'static Form {
        match self.rows().next() {
            Some(row) => row.form(),
            None => self.refuse(),
        }
    }

    #[cold]
    pub(crate) fn refuse(&self) -> ! {
        panic!("no instruction of AArch64 is {self:?}")
    }
}

/// The first row for a mnemonic, a shape and a size, as the quick encoders need it.
#[derive(Clone, Copy)]
pub(crate) struct Template {
    pub bits: u32,
    /// The fields of the first two operands.
    pub at: [u8; 2],
    /// That of the last operand, or `Address` if there is no row.
    pub kind: Kind,
    /// Of the bytes that a load or a store accesses.
    pub scale_log2: u8,
}

const fn template(op: usize, shape: Shape, size: Size) -> Template {
    let Mnemonic(first, count, ..) = MNEMONICS[op];
    let mut at = first as usize;
    while at < first as usize + count as usize {
        if ROWS[at].is_for(shape, size) {
            let specs = &ROWS[at].form().specs;
            let Spec { kind, count, .. } = specs[shape.count().saturating_sub(1)];
            let scale_log2 = if count == 0 { size.lane_log2() } else { count.trailing_zeros() } as u8;
            return Template { bits: ROWS[at].bits(size), at: [specs[0].at, specs[1].at], kind, scale_log2 };
        }
        at += 1;
    }
    NO_TEMPLATE
}

const NO_TEMPLATE: Template = Template { bits: 0, at: [0; 2], kind: Kind::Address, scale_log2: 0 };

const fn templates<const OPS: usize, const SIZES: usize>(shape: Shape) -> [[Template; SIZES]; OPS] {
    let (mut all, mut step) = ([[NO_TEMPLATE; SIZES]; OPS], 0);
    while step < OPS * SIZES {
        all[step / SIZES][step % SIZES] = template(step / SIZES, shape, Size::ALL[step % SIZES]);
        step += 1;
    }
    all
}

/// Those of its first row with this shape, at the size `X`.
pub(crate) const fn bits_of(op: Op, shape: Shape) -> u32 {
    template(op as usize, shape, Size::X).bits
}

pub(crate) type Templates = [[Template; 2]; QUICK_COUNT];

pub(crate) static QUICK_RR: Templates = templates(Shape::RR);
pub(crate) static QUICK_RRR: Templates = templates(Shape::RRR);
pub(crate) static QUICK_RI: Templates = templates(Shape::RI);
pub(crate) static QUICK_RRI: Templates = templates(Shape::RRI);
/// The table starts with the plain loads and stores.
pub(crate) static QUICK_RM: [[Template; 8]; Op::Ldrsw as usize + 1] = templates(Shape::RM);
