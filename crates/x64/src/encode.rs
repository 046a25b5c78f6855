//! The general encoder: any instruction, by its row of the table, in the bytes that GNU as would choose.
//!
//! An encoding is prefixes, then REX, VEX or EVEX, the opcode, a ModRM byte with its SIB byte and
//! displacement, and an immediate. The row says which operand goes in which field.

use brisk_object::RelocationKind;

use crate::table::{Class, Flags, Place, Row};
use crate::{Access, Anchor, Inst, Mem, Op, Prefixes, Reg, Shape};

/// The decorations of an AVX-512 instruction, in its `detail`. The mask register is in the low three bits.
pub(crate) mod decoration {
    pub const MASK: u8 = 7;
    pub const ZEROING: u8 = 1 << 3;
    /// A broadcast from memory; on registers, no exceptions and the rounding mode in the next two bits.
    pub const EMBEDDED: u8 = 1 << 4;
    pub const ROUNDING_SHIFT: u8 = 5;
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Encoded {
    /// Room for the longest that a row can make, which is more than the machine's limit of 15.
    pub bytes: [u8; 24],
    pub length: u8,
    /// Where a four-byte displacement starts.
    pub displacement_at: u8,
    /// The size of the immediate or the branch offset, which comes last.
    pub immediate_bytes: u8,
    pub has_rex: bool,
}

impl Encoded {
    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.length.into()..][..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len() as u8;
    }

    fn push_if(&mut self, condition: bool, byte: u8) {
        self.bytes[usize::from(self.length)] = byte;
        self.length += u8::from(condition);
    }

    /// `unit` is what a one-byte displacement counts.
    fn push_address(&mut self, reg: u8, address: &Mem, unit: i32) {
        let Mem { base, index, scale_log2, displacement, anchor, .. } = *address;
        let index_bits = scale_log2 << 6 | if index == Reg::NONE { 4 } else { index.number() & 7 } << 3;
        let reg = (reg & 7) << 3;
        let mode = match base {
            Reg::RIP | Reg::NONE => 0,
            _ if anchor != Anchor::None => 0x80,
            _ if displacement == 0 && base.0 & 7 != 5 => 0,
            _ if displacement % unit == 0 && i8::try_from(displacement / unit).is_ok() => 0x40,
            _ => 0x80,
        };
        match base {
            Reg::RIP => self.push(&[reg | 5]),
            Reg::NONE => self.push(&[reg | 4, index_bits | 5]),
            _ if index == Reg::NONE && base.0 & 7 != 4 => self.push(&[mode | reg | base.number() & 7]),
            _ => self.push(&[mode | reg | 4, index_bits | base.number() & 7]),
        }
        self.push_if(mode == 0x40, (displacement / unit) as u8);
        if mode == 0x80 || matches!(base, Reg::RIP | Reg::NONE) {
            self.displacement_at = self.length;
            self.push(&displacement.to_le_bytes());
        }
    }
}

/// The operands, sorted into the fields of the encoding.
#[derive(Default)]
struct Fields {
    reg: u8,
    vvvv: u8,
    /// A register in `r/m` or in the opcode, or the base of the address.
    rm: u8,
    has_rm: bool,
    address: Option<Mem>,
    /// What a one-byte displacement counts under EVEX.
    unit: u8,
    immediate: i64,
    immediate_bytes: u8,
    /// `spl`, `bpl`, `sil` and `dil` exist only after a REX prefix.
    needs_rex: bool,
}

fn sort_operands(row: &Row, inst: &Inst) -> Fields {
    let size = inst.size as u8;
    let mut fields = Fields { reg: row.modrm, ..Fields::default() };
    for (position, spec) in row.specs() {
        let (register, bytes) = (inst.register(position), row.bytes(spec, size));
        let kind = inst.shape.kind(position);
        fields.needs_rex |= kind == Shape::REGISTER && bytes == 1 && (4..8).contains(&register.0);
        fields.has_rm |= spec.place == Place::Rm;
        match spec.place {
            Place::Reg => fields.reg = register.number(),
            Place::Vvvv => fields.vvvv = register.number(),
            Place::Rm if kind == Shape::MEMORY => {
                let is_broadcast = inst.detail & decoration::EMBEDDED != 0;
                let by_element = is_broadcast || row.has(Flags::ELEMENT) || spec.class == Class::VectorIndex;
                let element = if row.has(Flags::NARROW) { 1 } else { 4 } << u8::from(row.has(Flags::W));
                fields.unit = if by_element { element } else { bytes };
                fields.rm = if register.is_general() { register.number() } else { 0 };
                fields.address = Some(inst.address_at(position));
            }
            Place::Rm | Place::Opcode => fields.rm = register.number(),
            Place::Trailing => (fields.immediate, fields.immediate_bytes) = (i64::from(register.number()) << 4, 1),
            Place::Immediate | Place::Target => (fields.immediate, fields.immediate_bytes) = (inst.immediate, bytes),
            _ => {}
        }
    }
    fields
}

/// `long_vex` asks for the three-byte VEX prefix even where two would do.
pub(crate) fn encode(row: &Row, inst: &Inst, long_vex: bool) -> Encoded {
    let (size, fields) = (inst.size as u8, sort_operands(row, inst));
    let Fields { reg, vvvv, rm, address, .. } = fields;
    let index = if inst.index == Reg::NONE || address.is_none() { 0 } else { inst.index.number() };
    let wide = u8::from(row.is_wide(size));
    // EVEX has the fifth bit of a register in `r/m` where an address has the fourth of its index.
    let extensions = (reg >> 3 & 1) << 2 | (index >> 3 & 1 | rm >> 4) << 1 | rm >> 3 & 1;

    let mut out = Encoded::default();
    let has = |prefix| inst.prefixes.contains(prefix);
    out.push_if(row.prefix == 0x9b, 0x9b);
    out.push_if(has(Prefixes::FS), 0x64);
    out.push_if(has(Prefixes::GS), 0x65);
    out.push_if(has(Prefixes::NO_TRACK), 0x3e);
    out.push_if(has(Prefixes::ADDRESS_32), 0x67);
    if row.has(Flags::VEX | Flags::EVEX) {
        let prefix = [0x66, 0xf3, 0xf2].iter().position(|&byte| byte == row.prefix).map_or(0, |at| at as u8 + 1);
        let has_length = row.sizes != 0 && !row.is_sized();
        let length = if has_length { size - 4 } else { u8::from(row.has(Flags::L)) };
        let middle = (!vvvv & 15) << 3 | prefix;
        if row.has(Flags::EVEX) {
            let embedded = inst.detail & decoration::EMBEDDED;
            let length =
                if embedded != 0 && address.is_none() { inst.detail >> decoration::ROUNDING_SHIFT } else { length };
            let zeroing = u8::from(inst.detail & decoration::ZEROING != 0);
            let first = !extensions << 5 | !reg & 0x10 | row.map;
            let last =
                zeroing << 7 | length << 5 | embedded | (!(vvvv | index) & 0x10) >> 1 | inst.detail & decoration::MASK;
            out.push(&[0x62, first, wide << 7 | middle | 4, last]);
        } else if extensions & 3 == 0 && wide == 0 && row.map == 1 && !long_vex {
            out.push(&[0xc5, !extensions << 5 & 0x80 | middle | length << 2]);
        } else {
            out.push(&[0xc4, !extensions << 5 | row.map, wide << 7 | middle | length << 2]);
        }
    } else {
        out.push_if(row.has_word_prefix(size) || row.has(Flags::WORD_REGISTER) && address.is_none(), 0x66);
        out.push_if(has(Prefixes::REPEAT), 0xf3);
        out.push_if(has(Prefixes::LOCK), 0xf0);
        out.push_if(!matches!(row.prefix, 0 | 0x9b), row.prefix);
        let rex = if row.has(Flags::FIXED_MODRM) { 0 } else { extensions } | wide << 3;
        out.has_rex = rex != 0 || fields.needs_rex;
        out.push_if(out.has_rex, 0x40 | rex);
        out.push(row.escape());
    }

    let opcode = row.opcode_for(size) + if row.has(Flags::CONDITION) { inst.detail } else { 0 };
    match address {
        Some(address) => {
            out.push(&[opcode]);
            out.push_address(reg, &address, if row.has(Flags::EVEX) { fields.unit.into() } else { 1 });
        }
        None if fields.has_rm => out.push(&[opcode, 0xc0 | (reg & 7) << 3 | rm & 7]),
        None if row.has(Flags::FIXED_MODRM) => out.push(&[opcode, row.modrm + rm]),
        None => out.push(&[opcode + (rm & 7)]),
    }
    out.immediate_bytes = fields.immediate_bytes;
    out.push(&fields.immediate.to_le_bytes()[..fields.immediate_bytes.into()]);
    out
}

/// The relocation for a symbol in an address.
#[inline]
pub(crate) fn address_relocation(access: Access, base: Reg, op: Op, has_rex: bool) -> RelocationKind {
    // The linker may replace a load from the GOT by the address itself, in the instructions that it knows.
    let is_relaxable = || {
        use Op::*;
        matches!(op, Mov | Call | Jmp | Test | Add | Or | Adc | Sbb | And | Sub | Xor | Cmp)
    };
    match access {
        Access::Direct if base == Reg::RIP => RelocationKind::Relative32,
        Access::Direct => RelocationKind::Absolute32Signed,
        Access::Plt => RelocationKind::Plt32,
        Access::Got if !is_relaxable() => RelocationKind::Got,
        Access::Got if has_rex => RelocationKind::GotRelaxableRex,
        Access::Got => RelocationKind::GotRelaxable,
        Access::TlsGeneral => RelocationKind::TlsGeneral,
        Access::TlsModule => RelocationKind::TlsModule,
        Access::TlsModuleOffset => RelocationKind::TlsModuleOffset32,
        Access::TlsGotOffset => RelocationKind::TlsGotOffset,
        Access::TlsOffset => RelocationKind::TlsOffset32,
        Access::TlsVariable => RelocationKind::TlsVariable,
    }
}
