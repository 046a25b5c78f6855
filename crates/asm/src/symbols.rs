//! Labels, assignments, and the directives that describe a symbol.

use brisk_base::HashMap;
use brisk_object::{Binding, Error, Home, Section, Symbol, SymbolType};
use brisk_symbols::Visibility;

use crate::expression::Base;
use crate::layout::Filler;
use crate::sections::Position;
use crate::{Assembler, Cursor, Expression, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Definition {
    None,
    Label(Position),
    Equal(Expression),
    Common,
}

#[derive(Default)]
pub(crate) struct Symbols {
    by_name: HashMap<Box<[u8]>, u32>,
    /// For each of the object's symbols.
    pub definitions: Vec<Definition>,
    /// For each number, the last label with it and the next.
    pub numbered: HashMap<Box<[u8]>, [Option<u32>; 2]>,
    /// Each `.size`, with its line.
    pub sizes: Vec<(u32, Expression, u32)>,
    /// The names that were assigned a register, as it was written.
    registers: HashMap<Box<[u8]>, Box<[u8]>>,
}

impl Assembler<'_> {
    pub(crate) fn new_symbol(&mut self, name: &[u8], definition: Definition) -> u32 {
        self.symbols.definitions.push(definition);
        self.object.add_symbol(name)
    }

    pub(crate) fn symbol(&mut self, name: &[u8]) -> u32 {
        if let Some(&symbol) = self.symbols.by_name.get(name) {
            return symbol;
        }
        let symbol = self.new_symbol(name, Definition::None);
        self.symbols.by_name.insert(name.into(), symbol);
        symbol
    }

    fn entry(&mut self, symbol: u32) -> &mut Symbol {
        &mut self.object.symbols[symbol as usize]
    }

    pub(crate) fn label_here(&mut self) -> u32 {
        self.new_symbol(b"", Definition::Label(self.sections.position()))
    }

    pub(crate) fn future_label(&mut self) -> u32 {
        self.new_symbol(b"", Definition::None)
    }

    pub(crate) fn place_label(&mut self, label: u32) {
        self.symbols.definitions[label as usize] = Definition::Label(self.sections.position());
    }

    /// A section's name stands for its start, unless it is also a symbol's.
    pub(crate) fn name_section(&mut self, part: usize) {
        let name = &self.object.sections[self.sections.parts[part].section as usize].name;
        let Some(&symbol) = self.symbols.by_name.get(&name[..]).filter(|_| !self.is_defined(name)) else { return };
        if self.entry(symbol).binding == Binding::Temporary {
            self.symbols.definitions[symbol as usize] =
                Definition::Label(Position { part: part as u32, gaps_before: 0, offset: 0 });
            self.entry(symbol).name = (0, 0);
        }
    }

    /// Whether a label with this name is left out of the object.
    pub(crate) fn is_local_name(&self, name: &[u8]) -> bool {
        name.is_empty() || name.starts_with(brisk_object::local_prefix(self.object.target.is_macos()).as_bytes())
    }

    pub(crate) fn is_defined(&self, name: &[u8]) -> bool {
        self.symbols
            .by_name
            .get(name)
            .is_some_and(|&symbol| self.symbols.definitions[symbol as usize] != Definition::None)
    }

    #[inline]
    pub fn has_named_registers(&self) -> bool {
        !self.symbols.registers.is_empty()
    }

    /// The text of the register that this name stands for.
    #[inline]
    pub fn register_named(&self, name: &[u8]) -> Option<&[u8]> {
        self.symbols.registers.get(name).map(|text| &text[..])
    }

    /// Makes a name stand for the register with this text, or for none.
    pub fn name_register(&mut self, name: &[u8], register: Option<&[u8]>) {
        match register {
            Some(register) => self.symbols.registers.insert(name.into(), register.into()),
            None => self.symbols.registers.remove(name),
        };
    }

    fn define(&mut self, name: &[u8], definition: Definition) -> Result<u32> {
        let symbol = self.symbol(name);
        match std::mem::replace(&mut self.symbols.definitions[symbol as usize], definition) {
            Definition::None => Ok(symbol),
            before if before == definition => Ok(symbol),
            _ => Err(Error::invalid(format!("symbol '{}' is already defined", name.escape_ascii()))),
        }
    }

    pub(crate) fn define_label(&mut self, name: &[u8]) -> Result {
        if !name.iter().all(u8::is_ascii_digit) {
            return self.define(name, Definition::Label(self.sections.position())).map(drop);
        }
        let symbol = self.numbered_label(name, true)?;
        self.place_label(symbol);
        self.symbols.numbered.insert(name.into(), [Some(symbol), None]);
        Ok(())
    }

    pub(crate) fn numbered_label(&mut self, digits: &[u8], is_forward: bool) -> Result<u32> {
        let [last, next] = self.symbols.numbered.get(digits).copied().unwrap_or_default();
        if !is_forward {
            return last
                .ok_or_else(|| Error::invalid(format!("there is no label '{}' before this", digits.escape_ascii())));
        }
        let next = next.unwrap_or_else(|| self.future_label());
        self.symbols.numbered.insert(digits.into(), [last, Some(next)]);
        Ok(next)
    }

    /// Reads what follows `name =`.
    pub(crate) fn assignment(&mut self, name: &[u8], cursor: &mut Cursor) -> Result {
        let rest = cursor.rest().trim_ascii_end();
        if let Some(register) = self.register_named(rest).or(rest.starts_with(b"%").then_some(rest)).map(Box::from) {
            self.symbols.registers.insert(name.into(), register);
            cursor.take_rest();
            return Ok(());
        }
        let value = self.expression(cursor)?;
        if name == b"." { self.leave_gap(Filler::Until(value, 0)) } else { self.assign(name, value) }
    }

    /// What used the name before keeps the old value.
    pub(crate) fn assign(&mut self, name: &[u8], value: Expression) -> Result {
        let old = self.symbol(name);
        if let Definition::Equal(_) = self.symbols.definitions[old as usize] {
            let new = self.new_symbol(b"", Definition::None);
            self.object.symbols.swap(old as usize, new as usize);
            self.symbols.by_name.insert(name.into(), new);
        }
        self.define(name, Definition::Equal(value)).map(drop)
    }

    /// The distance between two labels, if no gap is between them.
    pub(crate) fn fixed_distance(&self, to: Base, from: Base) -> Option<i64> {
        let position = |mut base| {
            let mut addend = 0i64;
            // The bound keeps a circle of definitions from holding it.
            for _ in 0..16 {
                let Base::Symbol(symbol) = base else { break };
                match self.symbols.definitions[symbol as usize] {
                    Definition::Label(position) => {
                        return Some((position, addend.wrapping_add_unsigned(position.offset)));
                    }
                    Definition::Equal(value) => (base, addend) = (value.base, addend.wrapping_add(value.addend)),
                    _ => break,
                }
            }
            None
        };
        let ((to, to_offset), (from, from_offset)) = (position(to)?, position(from)?);
        ((to.part, to.gaps_before) == (from.part, from.gaps_before)).then(|| to_offset.wrapping_sub(from_offset))
    }

    /// Returns whether the directive is one that describes a symbol.
    pub(crate) fn symbol_directive(&mut self, directive: &[u8], cursor: &mut Cursor) -> Result<bool> {
        let describe: fn(&mut Symbol) = match directive {
            b".globl" | b".global" => {
                |symbol| symbol.binding = if symbol.binding == Binding::Weak { Binding::Weak } else { Binding::Global }
            }
            b".weak" => |symbol| symbol.binding = Binding::Weak,
            b".local" => |symbol| symbol.binding = Binding::Local,
            b".hidden" => |symbol| symbol.visibility = Visibility::Hidden,
            b".protected" => |symbol| symbol.visibility = Visibility::Protected,
            b".internal" => |symbol| symbol.visibility = Visibility::Internal,
            b".set" | b".equ" | b".equiv" | b".size" | b".type" | b".comm" | b".lcomm" | b".symver" | b".weakref" => {
                let name = cursor.expect_name()?;
                cursor.eat(b',');
                return self.define_with(directive, &name, cursor).map(|()| true);
            }
            _ => return Ok(false),
        };
        self.describe_symbols(cursor, describe).map(|()| true)
    }

    pub(crate) fn describe_symbols(&mut self, cursor: &mut Cursor, describe: fn(&mut Symbol)) -> Result {
        loop {
            let symbol = self.symbol(&cursor.expect_name()?);
            describe(self.entry(symbol));
            if !cursor.eat(b',') || cursor.is_at_end() {
                return Ok(());
            }
        }
    }

    fn define_with(&mut self, directive: &[u8], name: &[u8], cursor: &mut Cursor) -> Result {
        if let b".set" | b".equ" = directive {
            return self.assignment(name, cursor);
        }
        let symbol = self.symbol(name);
        match directive {
            b".equiv" => {
                let value = self.expression(cursor)?;
                self.define(name, Definition::Equal(value))?;
            }
            b".size" => {
                let size = self.expression(cursor)?;
                self.symbols.sizes.push((symbol, size, self.reader.line));
            }
            b".type" => {
                _ = cursor.eat(b'@') || cursor.eat(b'%');
                let entry = self.entry(symbol);
                entry.kind = match &*cursor.expect_name()? {
                    b"function" | b"STT_FUNC" if entry.kind == SymbolType::Indirect => SymbolType::Indirect,
                    b"function" | b"STT_FUNC" => SymbolType::Function,
                    b"object" | b"STT_OBJECT" | b"common" | b"STT_COMMON" => SymbolType::Object,
                    b"tls_object" | b"STT_TLS" => SymbolType::ThreadLocal,
                    b"gnu_indirect_function" | b"STT_GNU_IFUNC" => SymbolType::Indirect,
                    b"notype" | b"STT_NOTYPE" => SymbolType::None,
                    b"gnu_unique_object" => {
                        entry.binding = Binding::Unique;
                        SymbolType::Object
                    }
                    _ => return Err(Error::invalid("unknown type of symbol")),
                };
            }
            b".symver" => {
                let versioned = self.new_symbol(&cursor.loose_name()?, Definition::Common);
                self.object.versions.push((symbol, versioned));
            }
            b".weakref" => {
                let target = cursor.expect_name()?;
                let is_new = !self.symbols.by_name.contains_key(&*target);
                let target = self.symbol(&target);
                if is_new {
                    self.entry(target).binding = Binding::Weak;
                }
                self.define(name, Definition::Equal(Expression::symbol(target)))?;
            }
            _ => self.common(name, symbol, directive == b".lcomm", cursor)?,
        }
        Ok(())
    }

    pub(crate) fn size_and_alignment(&mut self, cursor: &mut Cursor) -> Result<(u64, Option<u64>)> {
        let size = u64::try_from(self.constant(cursor)?).map_err(|_| Error::invalid("the size is negative"))?;
        let is_power = self.object.target.is_macos();
        let in_bytes = |align: i64| if is_power { 1 << align.clamp(0, 63) } else { align.max(1) as u64 };
        Ok((size, cursor.eat(b',').then(|| self.constant(cursor)).transpose()?.map(in_bytes)))
    }

    fn common(&mut self, name: &[u8], symbol: u32, is_local: bool, cursor: &mut Cursor) -> Result {
        let (size, align) = self.size_and_alignment(cursor)?;
        let align = align.unwrap_or(1 << size.clamp(1, if is_local { 8 } else { 16 }).ilog2());
        let entry = self.entry(symbol);
        (entry.size, entry.kind) = (size, SymbolType::Object);
        if !is_local && entry.binding != Binding::Local {
            (entry.home, entry.value, entry.binding) = (Home::Common, align, Binding::Global);
            return self.define(name, Definition::Common).map(drop);
        }
        self.place_zeros(self.object.usual_section(b".bss"), 1, name, size, align)
    }

    pub(crate) fn place_zeros(
        &mut self,
        section: Section,
        subsection: i64,
        name: &[u8],
        size: u64,
        align: u64,
    ) -> Result {
        let before = self.sections.choice;
        self.enter(section, None, subsection);
        self.align(align, None, 0)?;
        self.define_label(name)?;
        self.repeat(&[0], size)?;
        self.sections.choice = before;
        Ok(())
    }
}
