//! Finds the row of the table that a statement means. A name may carry more than the mnemonic: a suffix
//! for the size, a condition, or a comparison that is really an immediate. Each reading of the name is
//! tried with each size and each row, until the operands fit.

use brisk_asm::{Expression, Result};
use brisk_object::Error;
use brisk_target::inline_asm::condition_code;

use super::operands::{Address, Statement, Written};
use crate::encode::decoration;
use crate::table::{Class, Flags, Place, Row, Spec, Width};
use crate::{Anchor, Inst, Label, Mem, Op, Prefixes, Reg, Segment, Size};

#[derive(Clone, Copy)]
pub(super) struct Match {
    pub row: &'static Row,
    pub inst: Inst,
    /// The values that are not known yet. A branch's target is always one.
    pub immediate: Option<Expression>,
    pub displacement: Option<Expression>,
    /// For a segment other than `fs` and `gs`.
    pub segment_prefix: Option<u8>,
}

/// The predicates of `cmpps` and its like, by number. The first sixteen have a longer name too.
const PREDICATES: &str = "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true \
    eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us";
const LONG_PREDICATES: &str =
    "eq_oq lt_os le_os unord_q neq_uq nlt_us nle_us ord_q eq_uq nge_us ngt_us false_oq neq_oq ge_os gt_os true_uq";

/// For a name like `cmpltps`, the real mnemonic and its immediate.
fn with_immediate(name: &[u8]) -> Option<(String, i64)> {
    let name = str::from_utf8(name).ok()?;
    let position = |list: &str, word| list.split(' ').position(|known| known == word).map(|at| at as i64);
    let (prefix, rest) = name.split_at(usize::from(name.starts_with('v')));
    if let Some(halves) = rest.strip_prefix("pclmul") {
        let at = position("lqlqdq hqlqdq lqhqdq hqhqdq", halves)?;
        return Some((format!("{prefix}pclmulqdq"), at & 1 | (at & 2) << 3));
    }
    let (stem, rest) = rest.split_at(rest.find("cmp").filter(|&at| at < 2)? + 3);
    let kind_length = if stem == "cmp" || rest.as_bytes().iter().nth_back(1) == Some(&b'u') { 2 } else { 1 };
    let (predicate, kind) = rest.split_at_checked(rest.len().checked_sub(kind_length)?)?;
    let number = position(PREDICATES, predicate).or_else(|| position(LONG_PREDICATES, predicate))?;
    (number < 8 || prefix == "v" && stem == "cmp").then(|| (format!("{prefix}{stem}{kind}"), number))
}

struct Search<'a> {
    statement: &'a Statement,
    is_intel: bool,
    encoding: Flags,
    suffix: Option<Size>,
    is_name_known: bool,
}

pub(super) fn find(name: &[u8], mut statement: Statement, is_intel: bool, encoding: Flags) -> Result<Match> {
    let mut suffix = None;
    match (name, &statement.operands[..]) {
        ([b'i', b'm', b'u', b'l', ..], &[destination, Written::Immediate(_)]) => {
            statement.operands.insert(0, destination)
        }
        (
            b"div" | b"idiv" | [b'd', b'i', b'v', b'b' | b'w' | b'l' | b'q'] | [b'i', b'd', b'i', b'v', _],
            &[Written::Register(Reg::RAX, size), _],
        ) => {
            suffix = Some(size);
            statement.operands.remove(0);
        }
        (_, [first, ..]) if is_string_instruction(name, &statement.operands) => {
            suffix =
                [first, &statement.operands[statement.operands.len() - 1]].into_iter().find_map(
                    |operand| match *operand {
                        Written::Register(Reg::RAX, size) => Some(size),
                        Written::Memory(Address { bytes: Some(bytes @ ..=8), .. }) => Some(Size::of(bytes.into())),
                        _ => None,
                    },
                );
            statement.operands.clear();
        }
        _ => {}
    }
    let mut search = Search { statement: &statement, is_intel, encoding, suffix, is_name_known: false };
    if let Some(found) = search.by_name(name) {
        return Ok(found);
    }
    // Intel's syntax has suffixes only on the string instructions.
    let letters = if is_intel { b"bwdq\0\0\0" } else { b"bwlqxyz" };
    if let [stem @ .., last] = name
        && let Some(size) = letters.iter().position(|letter| letter == last)
    {
        search.suffix = Some(Size::ALL[size]);
        if let Some(found) = search.by_name(stem) {
            return Ok(found);
        }
    }
    let is_name_known = search.is_name_known;
    if let Some((name, number)) = with_immediate(name) {
        statement.operands.push(Written::Immediate(Expression::constant(number)));
        return find(name.as_bytes(), statement, is_intel, encoding);
    }
    Err(Error::unknown(if is_name_known { "the operands do not fit the instruction" } else { "unknown instruction" }))
}

/// Whether it is `movs` or its like with the operands written out, which say no more than the size.
fn is_string_instruction(name: &[u8], operands: &[Written]) -> bool {
    let is_implied = |operand: &Written| match *operand {
        Written::Memory(Address {
            base: Some((Reg::RSI | Reg::RDI, Size::Qword)),
            index: None,
            segment,
            displacement,
            ..
        }) => displacement.as_constant() == Some(0) && segment.is_none_or(|segment| segment.number() < 4),
        Written::Register(Reg::RDX, Size::Word) => matches!(name[0], b'i' | b'o'),
        Written::Register(Reg::RAX, _) => !matches!(name[0], b'm' | b'c'),
        _ => false,
    };
    ["movs", "cmps", "stos", "lods", "scas", "ins", "outs"]
        .iter()
        .any(|stem| name.strip_prefix(stem.as_bytes()).is_some_and(|suffix| suffix.len() <= 1))
        && operands.iter().all(is_implied)
}

impl Search<'_> {
    fn by_name(&mut self, name: &[u8]) -> Option<Match> {
        for (stem, op) in [(&b"j"[..], Op::Jcc), (b"set", Op::Setcc), (b"cmov", Op::Cmovcc)] {
            if let Some(number) = name.strip_prefix(stem).and_then(condition_code) {
                return self.by_op(op, number);
            }
        }
        // The other syntax's names are understood too, where they do not mean something else.
        let named = Op::named(name, self.is_intel).filter(|(op, _)| !matches!(op, Op::Jcc | Op::Setcc | Op::Cmovcc));
        [true, false]
            .into_iter()
            .find_map(|own| named.clone().filter(|found| found.1 == own).find_map(|(op, _)| self.by_op(op, 0)))
    }

    fn by_op(&mut self, op: Op, condition: u8) -> Option<Match> {
        use Size::*;
        self.is_name_known = true;
        let allowed =
            op.rows().iter().fold(0, |sizes, row| sizes | if row.sizes == 0 { 1 << Dword as u8 } else { row.sizes });
        // Where nothing tells the size, the first that the instruction has is meant.
        [Dword, Qword, Word, Byte, Xmm, Ymm, Zmm].into_iter().filter(|&size| allowed >> size as u8 & 1 != 0).find_map(
            |size| {
                let mut inst = Inst::new(op, size);
                inst.detail = condition | self.statement.decorations;
                let has_size =
                    |row: &&Row| if row.sizes == 0 { size == Dword } else { row.sizes >> size as u8 & 1 != 0 };
                op.rows()
                    .iter()
                    .filter(has_size)
                    .filter(|row| self.allows(row, size))
                    .find_map(|row| self.by_row(row, inst))
            },
        )
    }

    /// Checks all but the operands.
    fn allows(&self, row: &Row, size: Size) -> bool {
        let Statement { decorations, only_suppresses, ref operands, .. } = *self.statement;
        let has_suffix =
            |suffix: Size| match row.written().find(|spec| spec.class == Class::General).map(|spec| spec.width) {
                _ if row.is_sized() || row.has(Flags::SUFFIX_LENGTH) => suffix == size,
                _ if row.has(Flags::SUFFIX_Q) => suffix == Size::Qword,
                Some(Width::Bytes(bytes)) => suffix.bytes() == bytes.into(),
                width => width == Some(Width::Loose) && matches!(suffix, Size::Dword | Size::Qword),
            };
        let can_embed = || match operands.iter().any(|operand| matches!(operand, Written::Memory(_))) {
            true => row.has(Flags::BROADCAST),
            false => {
                row.has(if only_suppresses { Flags::NO_EXCEPTIONS } else { Flags::ROUNDING })
                    && !matches!(size, Size::Xmm | Size::Ymm)
            }
        };
        self.suffix.is_none_or(has_suffix)
            && row.flags.contains(self.encoding)
            && (decorations == 0 || row.has(Flags::EVEX))
            && (decorations & decoration::EMBEDDED == 0 || can_embed())
    }

    fn by_row(&self, row: &'static Row, inst: Inst) -> Option<Match> {
        let mut found = Match { row, inst, immediate: None, displacement: None, segment_prefix: None };
        let (mut operands, mut position) = (self.statement.operands.iter(), 0);
        // An operand that can be only one thing may be left out.
        let mut missing = row.written().count().checked_sub(operands.len())?;
        // But `fsub %st(1)` works on the top of the stack, never on `st(1)`.
        if missing != 0 && (row.map, row.opcode) == (0, 0xdc) {
            return None;
        }
        for spec in row.written() {
            let is_hidden = matches!(spec.place, Place::Hidden(_));
            if missing != 0 && (is_hidden || spec.place == Place::One) {
                missing -= 1;
                found.inst = if is_hidden { found.inst } else { found.inst.with(position, 1) };
            } else {
                self.add_operand(&mut found, spec, position, operands.next()?)?;
            }
            position += usize::from(!is_hidden);
        }
        row.accepts(&found.inst).then_some(found)
    }

    fn add_operand(&self, found: &mut Match, spec: &Spec, position: usize, operand: &Written) -> Option<()> {
        let Match { row, inst, .. } = *found;
        found.inst = match (*operand, spec.place) {
            (Written::Register(register, size), place) => {
                let has_size = match spec.width {
                    _ if !matches!(spec.class, Class::General | Class::Vector) => true,
                    Width::Loose => size >= Size::Dword,
                    _ => size == row.register_size(spec, inst.size),
                };
                (has_size && Class::of(register) == spec.class).then_some(())?;
                match place {
                    Place::Hidden(number) => (register.0 == number.into()).then_some(inst)?,
                    _ => inst.with(position, register),
                }
            }
            (Written::Memory(Address { is_bare: true, displacement: target, .. }), Place::Target) => {
                found.immediate = Some(target);
                inst.with(position, 0)
            }
            (Written::Immediate(target), Place::Target) if self.is_intel => {
                found.immediate = Some(target);
                inst.with(position, 0)
            }
            (Written::Immediate(value), Place::Immediate | Place::One) => {
                let can_wait = spec.place == Place::Immediate && spec.width != Width::SignedByte;
                found.immediate = value.as_constant().is_none().then_some(value);
                inst.with(position, value.as_constant().or(can_wait.then_some(0))?)
            }
            (Written::Memory(address), Place::Rm) if spec.memory => {
                return self.add_address(found, spec, position, &address);
            }
            _ => return None,
        };
        Some(())
    }

    fn add_address(&self, found: &mut Match, spec: &Spec, position: usize, address: &Address) -> Option<()> {
        let Match { row, inst, .. } = *found;
        let Address { base, index, scale_log2, segment, displacement, bytes, .. } = *address;
        let (whole, element) = (row.bytes(spec, inst.size as u8), if row.has(Flags::W) { 8 } else { 4 });
        let fits = match self.statement.broadcast_count {
            _ if spec.class == Class::VectorIndex => index?.1 == row.register_size(spec, inst.size),
            _ if inst.detail & decoration::EMBEDDED == 0 || !row.has(Flags::EVEX) => {
                whole == 0 || bytes.is_none_or(|bytes| bytes == whole)
            }
            count => bytes.is_none_or(|bytes| bytes == element) && (count == 0 || count == whole / element),
        };
        let is_narrow = [base, index].iter().flatten().any(|&(_, size)| size == Size::Dword);
        let number = displacement.as_constant().unwrap_or(0);
        let may_wrap =
            (is_narrow || inst.op == Op::Lea && inst.size <= Size::Dword) && number.unsigned_abs() <= u32::MAX.into();
        (fits && (may_wrap || i32::try_from(number).is_ok())).then_some(())?;

        let [base, index] = [base, index].map(|register| register.map_or(Reg::NONE, |found| found.0));
        let usual_segment = if matches!(base, Reg::RSP | Reg::RBP) { 2 } else { 3 };
        let segment = segment.map(Reg::number).filter(|&number| number != usual_segment);
        found.segment_prefix = segment.filter(|&number| number < 4).map(|number| 0x26 + number * 8);
        found.displacement = displacement.as_constant().is_none().then_some(displacement);
        let memory = Mem {
            segment: segment.map_or(Segment::None, |number| {
                [Segment::None, Segment::Fs, Segment::Gs][usize::from(number.saturating_sub(3))]
            }),
            // Any anchor makes the encoder leave four bytes.
            anchor: if found.displacement.is_some() { Anchor::Label(Label(0)) } else { Anchor::None },
            ..Mem::indexed(base, index, if index == Reg::NONE { 0 } else { scale_log2 }, number as i32)
        };
        found.inst =
            inst.with(position, memory).prefixed(if is_narrow { Prefixes::ADDRESS_32 } else { Prefixes::empty() });
        Some(())
    }
}
