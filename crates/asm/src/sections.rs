//! Which section is being filled. Each subsection is a part with bytes and gaps of its own, and at the
//! end a section's parts are joined in the order of their numbers.

use brisk_base::HashMap;
use brisk_object::{Error, Section};
use object::elf::{self, SectionFlags, SectionType};

use crate::layout::Gap;
use crate::{Assembler, Cursor, Result};

#[derive(Default)]
pub(crate) struct Part {
    pub section: u32,
    pub subsection: i64,
    /// Everything but the gaps.
    pub bytes: Vec<u8>,
    pub gaps: Vec<Gap>,
    /// Its offset in the section.
    pub start: u64,
    /// Where its last instruction of four bytes ends.
    pub end_of_code: Option<Position>,
}

/// A place among a part's bytes, and how many of its gaps come before that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    pub part: u32,
    pub gaps_before: u32,
    pub offset: u64,
}

/// The present part, and the one that `.previous` returns to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choice(u32, u32);

/// What tells sections apart: the name, the group and the number after `unique`.
type Identity = (Vec<u8>, Option<u32>, Option<i64>);

#[derive(Default)]
pub(crate) struct Sections {
    pub parts: Vec<Part>,
    pub choice: Choice,
    stack: Vec<Choice>,
    numbers: HashMap<Identity, u32>,
    part_numbers: HashMap<(u32, i64), u32>,
}

impl Sections {
    #[inline]
    pub fn present(&mut self) -> &mut Part {
        &mut self.parts[self.choice.0 as usize]
    }

    #[inline]
    pub fn position(&self) -> Position {
        let part = &self.parts[self.choice.0 as usize];
        Position { part: self.choice.0, gaps_before: part.gaps.len() as u32, offset: part.bytes.len() as u64 }
    }

    /// Its section and its offset there, with the gaps as they are sized now.
    pub fn address(&self, position: Position) -> (u32, u64) {
        let part = &self.parts[position.part as usize];
        let gaps = part.gaps[..position.gaps_before as usize].last().map_or(0, |gap| gap.total);
        (part.section, part.start.wrapping_add(position.offset).wrapping_add(gaps))
    }

    /// For `.popsection`.
    pub fn remember_choice(&mut self) {
        self.stack.push(self.choice);
    }

    pub fn return_to(&mut self, part: u32) {
        self.choice = Choice(part, self.choice.0);
    }

    fn enter(&mut self, section: u32, subsection: i64) {
        let part = *self.part_numbers.entry((section, subsection)).or_insert_with(|| {
            self.parts.push(Part { section, subsection, ..Part::default() });
            self.parts.len() as u32 - 1
        });
        self.return_to(part);
    }
}

impl Assembler<'_> {
    pub(crate) fn present_section(&mut self) -> &mut Section {
        &mut self.object.sections[self.sections.present().section as usize]
    }

    pub(crate) fn enter_named(&mut self, name: &[u8], subsection: i64) {
        self.enter(self.object.usual_section(name), None, subsection);
    }

    /// A section keeps the type and the flags that it was first given.
    pub(crate) fn enter(&mut self, section: Section, unique: Option<i64>, subsection: i64) {
        let key = (section.name.clone(), section.group.map(|group| group.0), unique);
        let number = *self.sections.numbers.entry(key).or_insert_with(|| self.object.add_section(section));
        self.sections.enter(number, subsection);
    }

    /// Returns whether the directive is one that chooses a section.
    pub(crate) fn section_directive(&mut self, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        match name {
            b".text" | b".data" | b".bss" => {
                let subsection = if cursor.is_at_end() { 0 } else { self.constant(cursor)? };
                self.enter_named(name, subsection);
            }
            b".subsection" => {
                let (section, subsection) = (self.sections.present().section, self.constant(cursor)?);
                self.sections.enter(section, subsection);
            }
            b".section" => self.read_section(cursor)?,
            b".pushsection" => {
                self.sections.remember_choice();
                self.read_section(cursor)?;
            }
            b".popsection" => {
                self.sections.choice =
                    self.sections.stack.pop().ok_or_else(|| Error::invalid("there is no '.pushsection'"))?;
            }
            b".previous" => self.sections.choice = Choice(self.sections.choice.1, self.sections.choice.0),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `name [, subsection] [, "flags" [, @type [, entry size] [, linked symbol] [, group [, comdat]] [, unique, number]]]`
    fn read_section(&mut self, cursor: &mut Cursor) -> Result {
        let (mut section, mut subsection) = (Section::named(&cursor.loose_name()?), 0);
        let mut has_more = cursor.eat(b',');
        if has_more && cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            (subsection, has_more) = (self.constant(cursor)?, cursor.eat(b','));
        }
        let letters = if has_more { cursor.string()? } else { Vec::new() };
        for letter in &letters {
            section.flags |= match letter {
                b'a' => elf::SHF_ALLOC,
                b'w' => elf::SHF_WRITE,
                b'x' => elf::SHF_EXECINSTR,
                b'M' => elf::SHF_MERGE,
                b'S' => elf::SHF_STRINGS,
                b'T' => elf::SHF_TLS,
                b'o' => elf::SHF_LINK_ORDER,
                b'e' => elf::SHF_EXCLUDE,
                b'R' => elf::SHF_GNU_RETAIN,
                b'G' => SectionFlags(0),
                b'?' => {
                    section.group = self.present_section().group;
                    SectionFlags(0)
                }
                _ => return Err(Error::unknown("unknown flag of a section")),
            };
        }
        if cursor.eat(b',') {
            _ = cursor.eat(b'@') || cursor.eat(b'%');
            let kind = section_type(&cursor.expect_name()?)?;
            // Old compilers call the arrays of constructors plain data.
            section.kind = if kind == elf::SHT_PROGBITS && section.entry_size != 0 { section.kind } else { kind };
        }
        if letters.contains(&b'M') {
            cursor.expect(b',')?;
            section.entry_size = self.constant(cursor)? as u64;
        }
        if letters.contains(&b'o') {
            cursor.expect(b',')?;
            section.linked_to = Some(self.symbol(&cursor.expect_name()?));
        }
        let eat_after_comma = |cursor: &mut Cursor, word| {
            let mut ahead = *cursor;
            (ahead.eat(b',') && ahead.eat_word(word)).then(|| *cursor = ahead).is_some()
        };
        if letters.contains(&b'G') {
            cursor.expect(b',')?;
            section.group = Some((self.symbol(&cursor.loose_name()?), eat_after_comma(cursor, "comdat")));
        }
        let unique =
            if eat_after_comma(cursor, "unique") && cursor.eat(b',') { Some(self.constant(cursor)?) } else { None };
        self.enter(section, unique, subsection);
        Ok(())
    }
}

fn section_type(name: &[u8]) -> Result<SectionType> {
    Ok(match name {
        b"progbits" => elf::SHT_PROGBITS,
        b"nobits" => elf::SHT_NOBITS,
        b"note" => elf::SHT_NOTE,
        b"init_array" => elf::SHT_INIT_ARRAY,
        b"fini_array" => elf::SHT_FINI_ARRAY,
        b"preinit_array" => elf::SHT_PREINIT_ARRAY,
        b"unwind" => elf::SHT_X86_64_UNWIND,
        _ => {
            SectionType(crate::expression::number(name).ok_or_else(|| Error::unknown("unknown type of section"))? as u32)
        }
    })
}
