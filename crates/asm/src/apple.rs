//! The directives of Apple's assembler, which on macOS come before those of the same name for ELF.

use brisk_object::{Binding, Error, Section};
use brisk_symbols::Visibility;
use brisk_target::Version;

use crate::{Assembler, Cursor, Result};

impl Assembler<'_> {
    /// Returns whether the directive is one of these.
    pub(crate) fn apple_directive(&mut self, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        match name {
            b".section" | b".pushsection" => {
                if name == b".pushsection" {
                    self.sections.remember_choice();
                }
                self.enter(Section::apple(cursor.take_rest())?, None, 0);
            }
            b".zerofill" => {
                let segment = cursor.take_item();
                cursor.expect(b',')?;
                let section = Section::apple(&[segment, cursor.take_item(), b"zerofill"].join(&b','))?;
                if cursor.eat(b',') {
                    self.zeros_directive(section, cursor)?;
                }
            }
            b".tbss" => self.zeros_directive(self.object.usual_section(name), cursor)?,
            b".lcomm" => self.zeros_directive(self.object.usual_section(b".bss"), cursor)?,
            b".private_extern" => self.describe_symbols(cursor, |symbol| {
                symbol.visibility = Visibility::Hidden;
                symbol.binding = if symbol.binding == Binding::Weak { Binding::Weak } else { Binding::Global };
            })?,
            b".weak_definition" | b".weak_def_can_be_hidden" | b".weak_reference" => {
                self.describe_symbols(cursor, |symbol| symbol.binding = Binding::Weak)?
            }
            b".no_dead_strip" => self.describe_symbols(cursor, |symbol| symbol.is_retained = true)?,
            b".subsections_via_symbols" => self.object.has_atoms = true,
            b".build_version" | b".macosx_version_min" => {
                if name == b".build_version" && !(cursor.eat_word("macos") && cursor.eat(b',')) {
                    return Err(Error::unknown("the platform is not macOS"));
                }
                let numbers = cursor.take_while(|byte| !byte.is_ascii_alphabetic());
                let text = String::from_utf8_lossy(numbers).replace([' ', '\t'], "").replace(',', ".");
                self.object.target.macos_version =
                    Version::parse(&text).ok_or_else(|| Error::invalid("expected a version"))?;
                // What follows is the version of the SDK, which the linker is told again.
                cursor.take_rest();
            }
            // These serve only a disassembler, or a reader.
            b".data_region" | b".end_data_region" | b".ident" => _ = cursor.take_rest(),
            b".type" | b".size" | b".symver" => return Err(Error::unknown("unknown directive")),
            _ => match Section::apple_for(name).filter(|_| cursor.is_at_end()) {
                Some(section) => self.enter(section, None, 0),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    /// `name, size [, log2 of the alignment]`
    fn zeros_directive(&mut self, section: Section, cursor: &mut Cursor) -> Result {
        let name = cursor.expect_name()?;
        cursor.expect(b',')?;
        let (size, align) = self.size_and_alignment(cursor)?;
        self.place_zeros(section, 0, &name, size, align.unwrap_or(1))
    }
}
