//! What instruction sets of four-byte words need. An instruction is aligned by itself. An immediate may be
//! known only at the end, and the instruction is then encoded again. A constant that fits no instruction
//! goes in a pool nearby, which `.ltorg` or the end of the text lays down. In ELF, the symbols `$x` and `$d`
//! mark where code and data start, for disassemblers and for linkers that work round faults of processors.

use brisk_base::HashMap;
use brisk_object::{CODE_MARK, DATA_MARK, Error, RelocationKind};

use crate::sections::{Part, Position};
use crate::symbols::Definition;
use crate::{Assembler, Expression, InstructionSet, Result};

struct Literal {
    value: Expression,
    bytes: u8,
    label: u32,
}

#[derive(Default)]
pub(crate) struct Words {
    /// Each instruction that waits for a value, with its line.
    late: Vec<(Position, Expression, u32)>,
    marks: Vec<(&'static [u8], Position)>,
    /// By the part that they will go in.
    pools: Vec<Vec<Literal>>,
    /// The label of each value that waits in a pool, by its part and its size.
    labels: HashMap<(u32, u8, Expression), u32>,
}

impl Assembler<'_> {
    pub fn emit_word(&mut self, word: u32) -> Result {
        let part = self.sections.present();
        let is_aligned = (part.bytes.len() as u64 - part.gaps.last().map_or(0, |gap| gap.offset)).is_multiple_of(4);
        let section = self.present_section();
        if section.is_code() {
            section.align_log2 = section.align_log2.max(2);
            if !is_aligned {
                self.align(4, None, 0)?;
            }
            let here = self.sections.position();
            match self.sections.present().end_of_code.replace(Position { offset: here.offset + 4, ..here }) {
                Some(end) if end.offset == here.offset => {}
                end => self.words.marks.extend(end.map(|end| (DATA_MARK, end)).into_iter().chain([(CODE_MARK, here)])),
            }
        }
        self.emit(&word.to_le_bytes());
        Ok(())
    }

    pub(crate) fn place_marks(&mut self) {
        let data_after = |part: &Part| part.end_of_code.filter(|end| end.offset != part.bytes.len() as u64);
        self.words.marks.extend(self.sections.parts.iter().filter_map(data_after).map(|end| (DATA_MARK, end)));
        for (name, position) in std::mem::take(&mut self.words.marks) {
            if !self.object.target.is_macos() {
                self.new_symbol(name, Definition::Label(position));
            }
        }
    }

    /// Adds an instruction that [`InstructionSet::encode_late`] will make.
    pub fn emit_late(&mut self, value: Expression) -> Result {
        self.emit_word(0)?;
        let position = self.sections.position();
        self.words.late.push((Position { offset: position.offset - 4, ..position }, value, self.reader.line));
        Ok(())
    }

    pub(crate) fn encode_late(&mut self, instructions: &dyn InstructionSet) -> Result {
        for (number, (position, value, line)) in std::mem::take(&mut self.words.late).into_iter().enumerate() {
            self.reader.line = line;
            let value = self.evaluate(value)?.as_constant().ok_or_else(|| Error::unknown("expected a constant"))?;
            let word = instructions.encode_late(number, value);
            let word = word.ok_or_else(|| Error::invalid(format!("{value} does not fit the instruction")))?;
            let (section, offset) = self.sections.address(position);
            self.object.sections[section as usize].set_bits(offset, word);
        }
        Ok(())
    }

    /// The address that this value will have in the next pool. It has four or eight bytes.
    pub fn literal(&mut self, value: Expression, bytes: u8) -> Expression {
        let part = self.sections.position().part;
        if let Some(&label) = self.words.labels.get(&(part, bytes, value)) {
            return Expression::symbol(label);
        }
        let label = self.future_label();
        self.words.labels.insert((part, bytes, value), label);
        let pools = &mut self.words.pools;
        pools.resize_with(pools.len().max(part as usize + 1), Vec::new);
        pools[part as usize].push(Literal { value, bytes, label });
        Expression::symbol(label)
    }

    /// Lays down the pool of the present section.
    pub fn place_pool(&mut self) -> Result {
        let part = self.sections.position().part;
        let mut pool = self.words.pools.get_mut(part as usize).map(std::mem::take).unwrap_or_default();
        pool.sort_by_key(|literal| literal.bytes);
        for same_size in pool.chunk_by(|a, b| a.bytes == b.bytes) {
            self.align(same_size[0].bytes.into(), Some(0), 0)?;
            for &Literal { value, bytes, label } in same_size {
                self.words.labels.remove(&(part, bytes, value));
                self.place_label(label);
                self.emit(&[0; 8][..bytes.into()]);
                self.fix(bytes, bytes, value, RelocationKind::plain(bytes, false));
            }
        }
        Ok(())
    }

    pub(crate) fn place_last_pools(&mut self) -> Result {
        (0..self.words.pools.len() as u32).try_for_each(|part| {
            self.sections.return_to(part);
            self.place_pool()
        })
    }
}
