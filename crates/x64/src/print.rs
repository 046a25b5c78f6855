//! Instructions as AT&T text, which GNU as and the built-in assembler turn into the encoder's own bytes.

use brisk_asm::emit::Style;
use brisk_object::put;
use smallvec::SmallVec;

use crate::table::{Class, Flags, Place, Row, Spec, Width};
use crate::{Access, Anchor, Inst, Mem, Op, Operand, Prefixes, Reg, Segment, Size};

pub(crate) const LEGACY_NAMES: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
/// Intel's words for the size of what is in memory.
pub(crate) const SIZE_NAMES: [(&str, u8); 10] = [
    ("BYTE", 1),
    ("WORD", 2),
    ("DWORD", 4),
    ("QWORD", 8),
    ("MMWORD", 8),
    ("TBYTE", 10),
    ("XMMWORD", 16),
    ("OWORD", 16),
    ("YMMWORD", 32),
    ("ZMMWORD", 64),
];
pub(crate) const SEGMENT_NAMES: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

#[derive(Clone, Copy, Debug, Default)]
pub struct Printer(pub Style);

/// Writes a register's name without the `%`. A virtual one is `v` and its number.
pub fn write_register(text: &mut Vec<u8>, register: Reg, size: Size) {
    let number = register.number();
    let legacy = LEGACY_NAMES[usize::from(number & 7)];
    match (Class::of(register), size) {
        _ if register.is_virtual() => put!(text, "v{}", register.0),
        (Class::General, _) if register >= Reg::AH => put!(text, "{}h", &LEGACY_NAMES[usize::from(number & 3)][..1]),
        (Class::General, _) if number >= 8 => put!(text, "r{number}{}", ["b", "w", "d", ""][(size as usize).min(3)]),
        (Class::General, Size::Byte) => put!(text, "{}l", legacy.trim_end_matches('x')),
        (Class::General, Size::Word) => put!(text, "{legacy}"),
        (Class::General, Size::Dword) => put!(text, "e{legacy}"),
        (Class::General, _) => put!(text, "r{legacy}"),
        (Class::Vector, Size::Zmm) => put!(text, "zmm{number}"),
        (Class::Vector, Size::Ymm) => put!(text, "ymm{number}"),
        (Class::Vector, _) => put!(text, "xmm{number}"),
        (Class::X87, _) => put!(text, "st({number})"),
        (Class::Mask, _) => put!(text, "k{number}"),
        (Class::Mmx, _) => put!(text, "mm{number}"),
        (Class::Segment, _) => put!(text, "{}", SEGMENT_NAMES[usize::from(number)]),
        (Class::Control, _) => put!(text, "cr{number}"),
        (Class::Debug, _) => put!(text, "dr{number}"),
        _ => put!(text, "rip"),
    }
}

impl Row {
    /// The size by which a register in this place is named.
    pub(crate) fn register_size(&self, spec: &Spec, size: Size) -> Size {
        let bytes = self.bytes(spec, size as u8).max(if spec.class == Class::General { 1 } else { 16 });
        Size::of(bytes.into())
    }
}

impl Printer {
    /// Writes `anchor + addend` without any `$`.
    pub fn write_anchor(self, text: &mut Vec<u8>, anchor: Anchor, addend: i64) {
        match anchor {
            Anchor::None => return put!(text, "{addend}"),
            Anchor::Label(label) => self.0.write_label(text, label),
            Anchor::Symbol(symbol, access) => {
                brisk_object::write_symbol(text, symbol);
                text.extend_from_slice(match access {
                    Access::Direct => b"",
                    Access::Plt if self.0.is_darwin => b"",
                    Access::Plt => b"@PLT",
                    Access::Got => b"@GOTPCREL",
                    Access::TlsGeneral => b"@tlsgd",
                    Access::TlsModule => b"@tlsld",
                    Access::TlsModuleOffset => b"@dtpoff",
                    Access::TlsGotOffset => b"@gottpoff",
                    Access::TlsOffset => b"@tpoff",
                    Access::TlsVariable => b"@TLVP",
                });
            }
        }
        if addend != 0 {
            put!(text, "{addend:+}");
        }
    }

    /// `size` names a register, or the vector that indexes an address.
    pub fn write_operand(self, text: &mut Vec<u8>, operand: Operand, size: Size) {
        match operand {
            Operand::Reg(register) => {
                text.push(b'%');
                write_register(text, register, size);
            }
            Operand::Imm(value) => put!(text, "${value}"),
            Operand::Mem(address) => self.write_address(text, &address, size),
        }
    }

    fn write_address(self, text: &mut Vec<u8>, address: &Mem, index_size: Size) {
        let Mem { base, index, scale_log2, segment, displacement, anchor } = *address;
        text.extend_from_slice(match segment {
            Segment::None => b"",
            Segment::Fs => b"%fs:",
            Segment::Gs => b"%gs:",
        });
        if displacement != 0 || anchor != Anchor::None || base == Reg::NONE {
            self.write_anchor(text, anchor, displacement.into());
        }
        if (base, index) == (Reg::NONE, Reg::NONE) {
            return;
        }
        text.push(b'(');
        if base != Reg::NONE {
            self.write_operand(text, base.into(), Size::Qword);
        }
        if index != Reg::NONE {
            text.push(b',');
            self.write_operand(text, index.into(), if index.is_vector() { index_size } else { Size::Qword });
            put!(text, ",{}", 1 << scale_log2);
        }
        text.push(b')');
    }

    /// Writes the instruction without indentation or a line end.
    pub fn write_inst(self, text: &mut Vec<u8>, inst: &Inst) {
        let row = inst.row();
        write_prefixes_and_name(text, row, inst, inst.op.name());
        // A length needs no suffix where the other register is of half of it, and so tells it.
        let hides_length = || inst.size != Size::Zmm || row.written().any(|spec| spec.class == Class::Mask);
        let needs_length = row.has(Flags::SUFFIX_LENGTH) && inst.shape.memory_position().is_some() && hides_length();
        if needs_length || row.is_sized() && !row.has(Flags::BARE) {
            text.push(b"bwlqxyz"[inst.size as usize]);
        }
        for (at, (spec, operand)) in inst.written_operands(row).into_iter().rev().enumerate() {
            text.extend_from_slice(if at == 0 { b"\t" } else { b", " });
            text.extend(row.has(Flags::STAR).then_some(b'*'));
            match operand {
                Operand::Imm(addend) if spec.place == Place::Target => self.write_anchor(text, inst.anchor(), addend),
                _ => self.write_operand(text, operand, row.register_size(spec, inst.size)),
            }
        }
    }
}

impl Inst {
    /// Its operands as assembly has them, in Intel's order.
    pub(crate) fn written_operands(&self, row: &Row) -> SmallVec<[(&'static Spec, Operand); 4]> {
        let mut own = (0..4).filter_map(|position| self.operand(position));
        let written = |spec: &'static Spec| match (spec.place, spec.width) {
            (Place::Hidden(number), _) => Some((spec, Operand::Reg(Reg(number.into())))),
            (Place::Immediate, Width::SignedByte | Width::UpToDword) => {
                own.next().map(|_| (spec, self.size.sign_extend(self.immediate).into()))
            }
            _ => own.next().map(|operand| (spec, operand)),
        };
        row.written().filter_map(written).collect()
    }
}

pub(crate) fn write_prefixes_and_name(text: &mut Vec<u8>, row: &Row, inst: &Inst, name: &str) {
    for (prefix, name) in [(Prefixes::LOCK, "lock "), (Prefixes::REPEAT, "rep "), (Prefixes::NO_TRACK, "notrack ")] {
        if inst.prefixes.contains(prefix) {
            text.extend_from_slice(name.as_bytes());
        }
    }
    let (name, rest) = match (inst.op, inst.size) {
        (Op::Movd | Op::Vmovd, Size::Qword) => (name.trim_end_matches('d'), "q"),
        _ if row.has(Flags::CONDITION) => (name.trim_end_matches('c'), inst.cond().name()),
        _ => (name, ""),
    };
    text.extend_from_slice(name.as_bytes());
    text.extend_from_slice(rest.as_bytes());
}

/// For dumps. A symbol appears as its number.
impl std::fmt::Display for Inst {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = Vec::new();
        Printer::default().write_inst(&mut text, self);
        brisk_object::show_instruction(&text, out)
    }
}
