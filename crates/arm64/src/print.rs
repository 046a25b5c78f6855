//! Instructions as text, which GNU as, Apple's assembler and the built-in one turn into the encoder's own bytes.

use brisk_asm::emit::Style;
use brisk_object::put;

use crate::table::{Form, Kind, Spec, Tail, names};
use crate::{Access, Anchor, Inst, Mem, Modifier, Op, Operand, Reg, Size, Update};

#[derive(Clone, Copy, Debug, Default)]
pub struct Printer(pub Style);

/// A virtual register is a `%` and its number after the letter.
pub fn write_register(text: &mut Vec<u8>, register: Reg, size: Size) {
    match (register, size) {
        (Reg::SP, Size::W) => put!(text, "wsp"),
        (Reg::SP, _) => put!(text, "sp"),
        (Reg::ZR, _) => put!(text, "{}zr", size.name()),
        _ if size.has_lanes() => put!(text, "v{}.{}", Number(register), size.name()),
        _ => put!(text, "{}{}", size.name(), Number(register)),
    }
}

struct Number(Reg);

impl std::fmt::Display for Number {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_virtual() { write!(out, "%{}", self.0.0) } else { self.0.number().fmt(out) }
    }
}

/// Which part of an address an instruction takes.
#[derive(Clone, Copy)]
enum Part {
    Whole,
    Page,
    InPage,
}

impl Printer {
    /// Writes `anchor + addend` without any operator.
    pub fn write_anchor(self, text: &mut Vec<u8>, anchor: Anchor, addend: i64) {
        self.write_part(text, anchor, addend, Part::Whole);
    }

    fn write_part(self, text: &mut Vec<u8>, anchor: Anchor, addend: i64, part: Part) {
        let access = if let Anchor::Symbol(_, access) = anchor { access } else { Access::Direct };
        let [page, in_page, apple] = match access {
            Access::Direct => ["", ":lo12:", ""],
            Access::Got => [":got:", ":got_lo12:", "GOT"],
            Access::TlsDescriptor => [":tlsdesc:", ":tlsdesc_lo12:", "TLVP"],
            Access::TlsGotOffset => [":gottprel:", ":gottprel_lo12:", ""],
            Access::TlsOffsetHigh => ["", ":tprel_hi12:", ""],
            Access::TlsOffset => ["", ":tprel_lo12_nc:", ""],
        };
        match part {
            Part::Page if !self.0.is_darwin => text.extend_from_slice(page.as_bytes()),
            Part::InPage if !self.0.is_darwin => text.extend_from_slice(in_page.as_bytes()),
            _ => {}
        }
        match anchor {
            Anchor::None => return put!(text, "{addend}"),
            Anchor::Label(label) => self.0.write_label(text, label),
            Anchor::Symbol(symbol, _) => brisk_object::write_symbol(text, symbol),
        }
        match part {
            Part::Page if self.0.is_darwin => put!(text, "@{apple}PAGE"),
            Part::InPage if self.0.is_darwin => put!(text, "@{apple}PAGEOFF"),
            _ => {}
        }
        if addend != 0 {
            put!(text, "{addend:+}");
        }
    }

    /// As it stands in inline assembly, where an immediate has no `#`. `size` names a register or a lane.
    pub fn write_operand(self, text: &mut Vec<u8>, operand: Operand, size: Size) {
        match operand {
            Operand::Reg(register) => write_register(text, register, size),
            Operand::Lane(register, lane) => put!(text, "v{}.{}[{lane}]", Number(register), size.name()),
            Operand::Imm(value) => put!(text, "{value}"),
            Operand::Mem(address) => self.write_address(text, &address),
            Operand::Target(anchor, addend) => self.write_anchor(text, anchor, addend.into()),
        }
    }

    fn write_address(self, text: &mut Vec<u8>, address: &Mem) {
        let Mem { base, index, extension, shift, update, displacement, anchor } = *address;
        text.push(b'[');
        write_register(text, base, Size::X);
        text.extend((update == Update::After).then_some(b']'));
        if index != Reg::NONE {
            text.extend_from_slice(b", ");
            write_register(text, index, if extension.is_narrow() { Size::W } else { Size::X });
            match extension {
                Modifier::None | Modifier::Lsl if shift == 0 => {}
                Modifier::None => write_modifier(text, Modifier::Lsl, shift),
                _ => write_modifier(text, extension, shift),
            }
        }
        if anchor != Anchor::None {
            text.extend_from_slice(b", ");
            self.write_part(text, anchor, displacement.into(), Part::InPage);
        } else if displacement != 0 || update != Update::None && index == Reg::NONE {
            put!(text, ", #{displacement}");
        }
        text.extend_from_slice(["]", "]!", ""][update as usize].as_bytes());
    }

    /// Writes the instruction as it stands, without indentation or a line end.
    pub fn write_inst(self, text: &mut Vec<u8>, inst: &Inst) {
        let form = inst.encoded().map_or_else(|| inst.form(), |(row, _)| row.form());
        if inst.op == Op::Blr && inst.anchor() != Anchor::None {
            text.extend_from_slice(b".tlsdesccall ");
            self.write_anchor(text, inst.anchor(), 0);
            text.extend_from_slice(b"\n\t");
        }
        match form.tail {
            Tail::InName => put!(text, "b.{}", inst.cond().name()),
            _ => text.extend_from_slice(inst.op.name().as_bytes()),
        }
        for (position, spec) in form.operands().iter().enumerate() {
            text.extend_from_slice(if position == 0 { b"\t" } else { b", " });
            inst.operand(position).into_iter().for_each(|operand| self.write_field(text, inst, spec, operand));
        }
        write_tail(text, inst, form);
    }

    fn write_field(self, text: &mut Vec<u8>, inst: &Inst, spec: &Spec, operand: Operand) {
        let size = spec.view.size(inst);
        match (spec.kind, operand) {
            // These extend a 32-bit register by writing one.
            (_, Operand::Reg(register)) if matches!(inst.op, Op::Uxtb | Op::Uxth | Op::Uxtw) => {
                let is_move = inst.op == Op::Uxtw && spec.at == 0;
                write_register(text, register, if is_move { Size::X } else { Size::W });
            }
            (Kind::Even, Operand::Reg(first)) => {
                write_register(text, first, size);
                text.extend_from_slice(b", ");
                write_register(text, if first == Reg::LR { Reg::ZR } else { Reg(first.0 + 1) }, size);
            }
            (Kind::List | Kind::ListLane, Operand::Reg(first) | Operand::Lane(first, _)) => {
                put!(text, "{{v{}.{}", Number(first), size.name());
                (1..spec.count).for_each(|at| put!(text, ", v{}.{}", (first.number() + at) % 32, size.name()));
                text.push(b'}');
                if let Operand::Lane(_, lane) = operand {
                    put!(text, "[{lane}]");
                }
            }
            (Kind::Page, Operand::Target(anchor, addend)) => self.write_part(text, anchor, addend.into(), Part::Page),
            (Kind::PageOffset, Operand::Target(anchor, addend)) => {
                self.write_part(text, anchor, addend.into(), Part::InPage);
                if matches!(anchor, Anchor::Symbol(_, Access::TlsOffsetHigh)) && inst.modifier == Modifier::None {
                    write_modifier(text, Modifier::Lsl, 12);
                }
            }
            (Kind::Relative | Kind::Near, Operand::Target(Anchor::None, distance)) => put!(text, ".{distance:+}"),
            (Kind::Barrier, Operand::Imm(value)) if inst.op == Op::Isb => put!(text, "#{value}"),
            (kind, Operand::Imm(value)) => write_immediate(text, kind, value, size),
            _ => self.write_operand(text, operand, size),
        }
    }
}

fn write_immediate(text: &mut Vec<u8>, kind: Kind, value: i64, size: Size) {
    if kind >= Kind::Barrier
        && let Some((name, _)) = names::members(kind).find(|member| member.1 == value)
    {
        return text.extend_from_slice(name.as_bytes());
    }
    let [op0, op1, n, m, op2] = names::unpack(value);
    match kind {
        Kind::Float | Kind::FloatZero => put!(text, "#{:?}", f64::from_bits(value as u64)),
        Kind::Logical if size == Size::W => put!(text, "#{:#x}", value as u32),
        Kind::Logical | Kind::ByteMask => put!(text, "#{value:#x}"),
        Kind::ShiftedByte => put!(text, "#{}", value as u8),
        Kind::SystemRegister => put!(text, "s{op0}_{op1}_c{n}_c{m}_{op2}"),
        Kind::SystemOperation => put!(text, "#{op1}, c{n}, c{m}, #{op2}"),
        _ => put!(text, "#{value}"),
    }
}

fn write_modifier(text: &mut Vec<u8>, modifier: Modifier, amount: u8) {
    put!(text, ", {}", modifier.name());
    if amount != 0 || !modifier.is_extension() {
        put!(text, " #{amount}");
    }
}

fn write_tail(text: &mut Vec<u8>, inst: &Inst, form: &Form) {
    if matches!(form.tail, Tail::Condition | Tail::Opposite) {
        put!(text, ", {}", inst.cond().name());
    } else if inst.modifier != Modifier::None && inst.shape.memory_position().is_none() {
        write_modifier(text, inst.modifier, inst.amount);
    }
}

/// For dumps. A symbol appears as its number.
impl std::fmt::Display for Inst {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = Vec::new();
        Printer::default().write_inst(&mut text, self);
        brisk_object::show_instruction(&text, out)
    }
}
