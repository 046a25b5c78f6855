//! The directives that lay down data or skip over room.

use brisk_object::{Error, RelocationKind};
use brisk_target::Arch;
use gimli::leb128::write::Leb128;

use crate::layout::{Filler, LARGEST_SECTION};
use crate::{Assembler, Cursor, Expression, Result};

pub(crate) fn leb128(value: i64, is_signed: bool) -> Leb128 {
    if is_signed { Leb128::signed(value) } else { Leb128::unsigned(value as u64) }
}

impl Assembler<'_> {
    /// Returns whether the directive is one of these.
    pub(crate) fn data_directive(&mut self, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        let is_arm = self.object.target.arch == Arch::Aarch64;
        match name {
            b".word" if is_arm => self.list(cursor, |this, cursor| this.integer(cursor, 4)),
            b".xword" | b".dword" if is_arm => self.list(cursor, |this, cursor| this.integer(cursor, 8)),
            b".byte" | b".dc.b" => self.list(cursor, |this, cursor| this.integer(cursor, 1)),
            b".short" | b".word" | b".value" | b".hword" | b".2byte" | b".dc.w" => {
                self.list(cursor, |this, cursor| this.integer(cursor, 2))
            }
            b".long" | b".int" | b".4byte" | b".dc.l" => self.list(cursor, |this, cursor| this.integer(cursor, 4)),
            b".quad" | b".8byte" | b".dc.a" => self.list(cursor, |this, cursor| this.integer(cursor, 8)),
            b".octa" => self.list(cursor, Self::wide_integer),
            b".float" | b".single" => {
                self.list(cursor, |this, cursor| float(cursor).map(|value: f32| this.emit(&value.to_le_bytes())))
            }
            b".double" => {
                self.list(cursor, |this, cursor| float(cursor).map(|value: f64| this.emit(&value.to_le_bytes())))
            }
            b".ascii" => self.list(cursor, |this, cursor| this.string(cursor, b"")),
            b".asciz" | b".string" | b".string8" => self.list(cursor, |this, cursor| this.string(cursor, b"\0")),
            b".uleb128" | b".sleb128" => self.list(cursor, |this, cursor| {
                let (value, is_signed) = (this.expression(cursor)?, name == b".sleb128");
                match value.as_constant() {
                    Some(value) => this.repeat(leb128(value, is_signed).bytes(), 1),
                    None => this.leave_gap(Filler::Leb128(value, is_signed)),
                }
            }),
            b".zero" | b".skip" | b".space" | b".org" => {
                let (amount, byte) = (self.expression(cursor)?, self.optional(cursor)?.unwrap_or(0) as u8);
                match amount.as_constant() {
                    _ if name == b".org" => self.leave_gap(Filler::Until(amount, byte)),
                    Some(count) => self.repeat(&[byte], count.max(0) as u64),
                    None => self.leave_gap(Filler::Count(amount, byte)),
                }
            }
            b".fill" => {
                let (count, size) = (self.expression(cursor)?, self.optional(cursor)?.unwrap_or(1).clamp(0, 8));
                let pattern = u64::from(self.optional(cursor)?.unwrap_or(0) as u32).to_le_bytes();
                match count.as_constant() {
                    Some(count) => self.repeat(&pattern[..size as usize], count.max(0) as u64),
                    None if size == 1 => self.leave_gap(Filler::Count(count, pattern[0])),
                    None => Err(Error::unknown("expected a constant")),
                }
            }
            b".align" | b".balign" | b".p2align" => {
                let amount = self.constant(cursor)?;
                let align = if name == b".p2align" || name == b".align" && (is_arm || self.object.target.is_macos()) {
                    1u64.unbounded_shl(amount.try_into().unwrap_or(64))
                } else {
                    amount.max(1) as u64
                };
                let (byte, most) = (self.optional(cursor)?, self.optional(cursor)?);
                self.align(align, byte.map(|byte| byte as u8), most.unwrap_or(0) as u64)
            }
            b".incbin" => {
                let bytes = self.read_file(&cursor.string()?)?;
                let rest = bytes.get(self.optional(cursor)?.unwrap_or(0) as usize..);
                let count = self.optional(cursor)?.filter(|&count| count != 0);
                let wanted = rest.and_then(|rest| rest.get(..count.map_or(rest.len(), |count| count as usize)));
                wanted.map(|bytes| self.emit(bytes)).ok_or_else(|| Error::invalid("the file is too short"))
            }
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    /// Reads items with commas between them.
    pub fn list(&mut self, cursor: &mut Cursor, mut item: impl FnMut(&mut Self, &mut Cursor) -> Result) -> Result {
        while !cursor.is_at_end() {
            item(self, cursor)?;
            if !cursor.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    /// Reads a comma and a constant, either of which may be missing.
    fn optional(&mut self, cursor: &mut Cursor) -> Result<Option<i64>> {
        let is_given = cursor.eat(b',') && !matches!(cursor.peek(), None | Some(b','));
        is_given.then(|| self.constant(cursor)).transpose()
    }

    fn integer(&mut self, cursor: &mut Cursor, bytes: u8) -> Result {
        let value = self.expression(cursor)?;
        self.emit(&value.as_constant().unwrap_or(0).to_le_bytes()[..bytes.into()]);
        if value.as_constant().is_none() {
            self.fix(bytes, bytes, value, value.suffix.relocation(RelocationKind::plain(bytes, false))?);
        }
        Ok(())
    }

    fn wide_integer(&mut self, cursor: &mut Cursor) -> Result {
        let mut ahead = *cursor;
        let value = match crate::expression::number(ahead.word()).filter(|_| matches!(ahead.peek(), None | Some(b',')))
        {
            Some(value) => {
                *cursor = ahead;
                value
            }
            None => i128::from(self.constant(cursor)?) as u128,
        };
        self.repeat(&value.to_le_bytes(), 1)
    }

    fn string(&mut self, cursor: &mut Cursor, end: &[u8]) -> Result {
        self.emit(&cursor.string()?);
        while cursor.peek() == Some(b'"') {
            self.emit(&cursor.string()?);
        }
        self.repeat(end, 1)
    }

    pub(crate) fn repeat(&mut self, pattern: &[u8], count: u64) -> Result {
        const MOST_ZEROS_STORED: u64 = 4096;
        let size = count.saturating_mul(pattern.len() as u64);
        if size > MOST_ZEROS_STORED && self.present_section().is_zeros() && pattern.iter().all(|&byte| byte == 0) {
            return self.leave_gap(Filler::Count(Expression::constant(size.min(i64::MAX as u64) as i64), 0));
        }
        let bytes = &mut self.sections.present().bytes;
        if size.saturating_add(bytes.len() as u64) > LARGEST_SECTION {
            return Err(Error::invalid("the section is too large"));
        }
        bytes.extend(pattern.iter().cycle().take(size as usize));
        Ok(())
    }

    pub(crate) fn align(&mut self, align: u64, byte: Option<u8>, most: u64) -> Result {
        if !align.is_power_of_two() || align > 1 << 30 {
            return Err(Error::invalid("the alignment is not a power of two up to 2^30"));
        }
        let is_x86 = self.object.target.arch == Arch::X86_64;
        let section = self.present_section();
        section.align_log2 = section.align_log2.max(align.trailing_zeros() as u8);
        // In code, the one-byte no-op asks for no-ops of any length.
        let byte = byte.filter(|&byte| byte != 0x90 || !section.is_code() || !is_x86);
        if align == 1 { Ok(()) } else { self.leave_gap(Filler::Align(align, byte, most)) }
    }
}

fn float<T: std::str::FromStr>(cursor: &mut Cursor) -> Result<T> {
    let text = String::from_utf8_lossy(cursor.take_while(|byte| byte != b',')).replace([' ', '\t'], "");
    let digits = ["0f", "0d", "0r"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(&text);
    digits.parse().map_err(|_| Error::unknown("expected a floating-point number"))
}
