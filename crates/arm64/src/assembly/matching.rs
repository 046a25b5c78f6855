//! Finds the instruction that a statement means. Each row of its mnemonic is tried at each of its sizes:
//! the operands are put in an [`Inst`] if they are written as the row would print them, and then the
//! encoder says whether their values fit.

use brisk_asm::{Assembler, Cursor, Expression, Result, lower_case};
use brisk_object::Error;

use super::operands::{Form, Operands, Written, arrangement};
use super::operators::Operator;
use crate::table::{Kind, Row, Spec, Tail, View, names};
use crate::{Anchor, Cond, Inst, Label, Mem, Modifier, Op, Operand, Reg, Shape, Size};

/// An operand whose value is not known yet.
#[derive(Clone, Copy)]
pub(super) enum Unknown {
    /// The immediate or the displacement at this position.
    Number(usize, Expression),
    Address(Kind, Operator, Expression),
}

pub(super) struct Match {
    pub inst: Inst,
    pub word: u32,
    pub unknown: Option<Unknown>,
}

/// Stands for whatever the linker will put in an address.
const SOME_ANCHOR: Anchor = Anchor::Label(Label(0));

fn condition(name: &[u8]) -> Option<Cond> {
    let mut buffer = [0; 2];
    match lower_case(name, &mut buffer) {
        b"cs" => Some(Cond::Hs),
        b"cc" => Some(Cond::Lo),
        name => (0..16).map(Cond::from_number).find(|cond| cond.name().as_bytes() == name),
    }
}

/// `name` is in lower case.
pub(super) fn find(assembler: &mut Assembler, mut name: &[u8], mut operands: Operands) -> Result<Match> {
    let mut cond = Cond::Al;
    if let Some(found) = name.strip_prefix(b"b.").or(name.strip_prefix(b"b")).and_then(condition) {
        (name, cond) = (Op::Bcc.name().as_bytes(), found);
    } else if let Some(dot) = name.iter().position(|&byte| byte == b'.') {
        let size = arrangement(&name[dot + 1..]).ok_or_else(|| Error::unknown("unknown instruction"))?;
        give_size_to_first_vector(&mut operands, size);
        name = &name[..dot];
    }
    let mut modifier = (Modifier::None, 0);
    if let Some(&Written { form: Form::Modifier(kind, amount), .. }) = operands.last() {
        modifier = (kind, amount);
        operands.pop();
    }
    let (mut binder, mut fault) = (Binder { assembler, unknown: None, extra_bits: 0 }, None);
    for (op, row) in Op::named(name).flat_map(|op| op.rows().iter().map(move |row| (op, row))) {
        fault.get_or_insert_with(|| Error::unknown("the operands do not suit the instruction"));
        for size in Size::ALL.into_iter().filter(|&size| row.has_size(size)) {
            let blank = Inst::new(op, size).when(cond).modified(modifier.0, modifier.1);
            let Some(inst) = binder.bind(blank, row, &mut operands)? else { continue };
            let unknown = binder.unknown;
            match inst.encode(row) {
                _ if matches!(unknown, Some(Unknown::Number(..))) => return Ok(Match { inst, word: 0, unknown }),
                Some(word) => return Ok(Match { inst, word: word | binder.extra_bits, unknown }),
                None => fault = Some(Error::unknown("an operand is out of range")),
            }
        }
    }
    Err(fault.unwrap_or_else(|| Error::unknown("unknown instruction")))
}

/// For Apple's `add.4s v0, v1, v2`. The other vectors then suit whatever the row asks for.
fn give_size_to_first_vector(operands: &mut [Written], given: Size) {
    for operand in operands {
        if let Form::Register(_, size @ None) | Form::Lane(_, size @ None, _) | Form::List { size: size @ None, .. } =
            &mut operand.form
        {
            *size = Some(given);
            break;
        }
    }
}

struct Binder<'a, 'b> {
    assembler: &'a mut Assembler<'b>,
    unknown: Option<Unknown>,
    /// For what can be written in two ways that mean the same.
    extra_bits: u32,
}

impl Binder<'_, '_> {
    fn bind(&mut self, mut inst: Inst, row: &Row, mut operands: &mut [Written]) -> Result<Option<Inst>> {
        let form = row.form();
        let written_count = |spec: &Spec| match spec.kind {
            Kind::Even => 2,
            Kind::SystemOperation => 4,
            _ => 1,
        };
        if let Tail::Condition | Tail::Opposite = form.tail {
            let Some(cond) = operands.split_off_last_mut().and_then(|last| condition(last.text)) else {
                return Ok(None);
            };
            inst = inst.when(cond);
        }
        if form.operands().iter().map(written_count).sum::<usize>() != operands.len() {
            return Ok(None);
        }
        (self.unknown, self.extra_bits) = (None, 0);
        for (position, spec) in form.operands().iter().enumerate() {
            let own;
            (own, operands) = operands.split_at_mut(written_count(spec));
            let operand = match spec.kind.class() {
                Shape::REGISTER | Shape::LANE => register(&inst, spec, own),
                Shape::MEMORY => self.address(&inst, spec, position, own[0].form),
                Shape::TARGET => self.target(&mut inst, spec, &mut own[0])?,
                _ if spec.kind == Kind::SystemOperation => self.system_operation(own)?.map(Operand::Imm),
                _ => self.immediate(&inst, spec.kind, position, &mut own[0])?.map(Operand::Imm),
            };
            let Some(operand) = operand else { return Ok(None) };
            inst = inst.with(position, operand);
        }
        Ok(Some(inst))
    }

    fn address(&mut self, inst: &Inst, spec: &Spec, position: usize, form: Form) -> Option<Operand> {
        let Form::Address { mut address, offset, has_amount } = form else { return None };
        self.extra_bits = u32::from(has_amount && inst.scale_log2(spec) == 0) << 12;
        match offset {
            None => {}
            Some((Operator::NONE, value)) => self.unknown = Some(Unknown::Number(position, value)),
            Some((operator, value)) => {
                address = Mem { anchor: SOME_ANCHOR, ..address };
                self.unknown = Some(Unknown::Address(spec.kind, operator, value));
            }
        }
        let has_room = position < 3 || address.index == Reg::NONE;
        (inst.modifier == Modifier::None && has_room).then_some(address.into())
    }

    fn target(&mut self, inst: &mut Inst, spec: &Spec, written: &mut Written) -> Result<Option<Operand>> {
        let needs_operator = matches!(spec.kind, Kind::PageOffset | Kind::WideTarget);
        let is_literal = written.text.starts_with(b"=");
        match written.form {
            _ if is_literal && !(matches!(inst.op, Op::Ldr | Op::Ldrsw) && inst.size != Size::Q) => return Ok(None),
            Form::Other => {}
            // A symbol may be called `x1`.
            Form::Register(..) if !needs_operator => {}
            _ => return Ok(None),
        }
        let (operator, mut value) = written.value(self.assembler)?;
        if needs_operator && operator == Operator::NONE {
            return Ok(None);
        } else if is_literal {
            value = self.assembler.literal(value, if inst.op == Op::Ldrsw { 4 } else { inst.size.bytes() as u8 });
        }
        if inst.modifier == Modifier::None && operator.shift() != 0 {
            *inst = inst.modified(Modifier::Lsl, operator.shift());
        }
        self.unknown = Some(Unknown::Address(spec.kind, operator, value));
        Ok(Some(SOME_ANCHOR.into()))
    }

    fn immediate(&mut self, inst: &Inst, kind: Kind, position: usize, written: &mut Written) -> Result<Option<i64>> {
        if !matches!(written.form, Form::Other) || written.text.starts_with(b"=") {
            return Ok(None);
        } else if let Kind::Float | Kind::FloatZero = kind {
            return Ok(float(written.text, inst.size).map(|value| value.to_bits() as i64));
        } else if kind >= Kind::Barrier {
            let named = names::members(kind).find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(written.text));
            match (named, kind) {
                (Some((_, value)), _) => return Ok(Some(value)),
                (None, Kind::Barrier | Kind::Prefetch) => {}
                (None, Kind::SystemRegister) => return Ok(numbered_system_register(written.text)),
                _ => return Ok(None),
            }
        }
        Ok(match written.value(self.assembler)? {
            (Operator::NONE, value) if value.as_constant().is_some() => Some(value.addend),
            (Operator::NONE, value) if self.unknown.is_none() => {
                self.unknown = Some(Unknown::Number(position, value));
                Some(0)
            }
            _ => None,
        })
    }

    /// `#op1, cN, cM, #op2`
    fn system_operation(&mut self, written: &mut [Written]) -> Result<Option<i64>> {
        let mut fields = [Some(0); 5];
        for (at, operand) in (1..).zip(written) {
            fields[at] = match (at, operand.form) {
                (2 | 3, _) => field_number(operand.text, "c"),
                (_, Form::Other) => operand.value(self.assembler)?.1.as_constant(),
                _ => None,
            };
        }
        Ok(pack(fields))
    }
}

fn register(inst: &Inst, spec: &Spec, written: &[Written]) -> Option<Operand> {
    let wanted = spec.view.size(inst);
    let is_wanted = |size: Option<Size>| size.map_or(wanted.has_lanes(), |size| size == wanted);
    let is_lane_wanted = |size: Option<Size>| size.is_none_or(|size| size == wanted);
    match (spec.kind, written[0].form, written.get(1).map(|second| second.form)) {
        (Kind::Even, Form::Register(first, size), Some(Form::Register(second, second_size))) => {
            let follows = second == if first == Reg::LR { Reg::ZR } else { Reg(first.0 + 1) };
            (is_wanted(size) && size == second_size && follows).then_some(first.into())
        }
        (Kind::Register | Kind::Sp | Kind::Twice, Form::Register(register, size), _) => {
            // What an extension leaves out may as well be named.
            (is_wanted(size) || spec.view == View::Extended && size == Some(inst.size)).then_some(register.into())
        }
        (Kind::List, Form::List { first, count, size, lane: None }, _) => {
            (count == spec.count && is_wanted(size)).then_some(first.into())
        }
        (Kind::ListLane, Form::List { first, count, size, lane: Some(lane) }, _) => {
            (count == spec.count && is_lane_wanted(size)).then_some(Operand::Lane(first, lane))
        }
        (Kind::Lane | Kind::SourceLane | Kind::UpperLane | Kind::Element, Form::Lane(register, size, lane), _) => {
            is_lane_wanted(size).then_some(Operand::Lane(register, lane))
        }
        _ => None,
    }
}

/// In decimal, or as its bits in hexadecimal.
fn float(text: &[u8], size: Size) -> Option<f64> {
    let mut cursor = Cursor::new(text);
    cursor.eat(b'#');
    let text = str::from_utf8(cursor.take_rest()).ok()?;
    match text.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16)) {
        Some(bits) if size.lane_log2() == 3 => bits.ok().map(f64::from_bits),
        Some(bits) => Some(f32::from_bits(bits.ok()?.try_into().ok()?).into()),
        None => text.parse().ok(),
    }
}

fn field_number(text: &[u8], prefix: &str) -> Option<i64> {
    let (start, digits) = str::from_utf8(text).ok()?.split_at_checked(prefix.len())?;
    digits.parse().ok().filter(|_| start.eq_ignore_ascii_case(prefix))
}

fn pack(fields: [Option<i64>; 5]) -> Option<i64> {
    let mut checked = [0; 5];
    for ((checked, field), bits) in checked.iter_mut().zip(fields).zip(names::FIELD_BITS) {
        *checked = field.filter(|&field| field >> bits == 0)?;
    }
    Some(names::pack(checked))
}

/// `s3_3_c13_c0_2`
fn numbered_system_register(text: &[u8]) -> Option<i64> {
    let mut parts = text.splitn(5, |&byte| byte == b'_');
    pack(["s", "", "c", "c", ""].map(|prefix| field_number(parts.next()?, prefix)))
}
