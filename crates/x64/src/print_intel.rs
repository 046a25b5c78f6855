//! Instructions in Intel's syntax, for `-masm=intel`.

use brisk_object::put;

use crate::print::{SIZE_NAMES, write_prefixes_and_name};
use crate::table::{Class, Place};
use crate::{Anchor, Inst, Mem, Operand, Printer, Reg, Segment, Size, write_register};

impl Printer {
    /// `size` names a register, or the vector that indexes an address. Memory is said to have `bytes`, if there is a word for that.
    pub fn write_intel_operand(self, text: &mut Vec<u8>, operand: Operand, size: Size, bytes: u32) {
        let Mem { base, index, scale_log2, segment, displacement, anchor } = match operand {
            Operand::Reg(register) => return write_register(text, register, size),
            Operand::Imm(value) => return put!(text, "{value}"),
            Operand::Mem(address) => address,
        };
        if let Some((name, _)) = SIZE_NAMES.iter().find(|found| u32::from(found.1) == bytes) {
            put!(text, "{name} PTR ");
        }
        text.extend_from_slice(match segment {
            Segment::None => b"[",
            Segment::Fs => b"fs:[",
            Segment::Gs => b"gs:[",
        });
        let start = text.len();
        if base != Reg::NONE {
            write_register(text, base, Size::Qword);
        }
        if index != Reg::NONE {
            text.extend((text.len() != start).then_some(b'+'));
            write_register(text, index, if index.is_vector() { size } else { Size::Qword });
            put!(text, "*{}", 1 << scale_log2);
        }
        if anchor != Anchor::None || displacement != 0 || text.len() == start {
            text.extend((text.len() != start && (anchor != Anchor::None || displacement > 0)).then_some(b'+'));
            self.write_anchor(text, anchor, displacement.into());
        }
        text.push(b']');
    }

    /// Writes the instruction without indentation or a line end.
    pub fn write_intel_inst(self, text: &mut Vec<u8>, inst: &Inst) {
        let row = inst.row();
        write_prefixes_and_name(text, row, inst, inst.op.intel_name());
        if row.is_sized() && row.written().next().is_none() {
            text.push(b"bwdq"[inst.size as usize]);
        } else if inst.size == Size::Word && row.written().all(|spec| spec.place == Place::Immediate) && row.is_sized()
        {
            text.push(b'w');
        }
        for (at, (spec, operand)) in inst.written_operands(row).into_iter().enumerate() {
            text.extend_from_slice(if at == 0 { b"\t" } else { b", " });
            let bytes = if spec.class == Class::VectorIndex { 0 } else { row.bytes(spec, inst.size as u8) };
            match operand {
                Operand::Imm(addend) if spec.place == Place::Target => self.write_anchor(text, inst.anchor(), addend),
                _ => self.write_intel_operand(text, operand, row.register_size(spec, inst.size), bytes.into()),
            }
        }
    }
}
