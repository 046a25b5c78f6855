//! Hands each directive to the module that knows it, and has the few that belong to none.

use std::path::Path;

use brisk_object::Error;

use crate::reader::Kind;
use crate::{Assembler, Cursor, InstructionSet, Result};

impl Assembler<'_> {
    pub(crate) fn directive(
        &mut self,
        name: &[u8],
        cursor: &mut Cursor,
        instructions: &mut dyn InstructionSet,
    ) -> Result {
        if let Some(name) = name.strip_prefix(b".cfi_") {
            return self.frame_directive(name, cursor, instructions);
        }
        if self.object.target.is_macos() && self.apple_directive(name, cursor)?
            || self.data_directive(name, cursor)?
            || self.symbol_directive(name, cursor)?
            || self.section_directive(name, cursor)?
            || self.macro_directive(name, cursor)?
            || instructions.directive(self, name, cursor)?
        {
            return Ok(());
        }
        match name {
            b".file" if cursor.peek() == Some(b'"') => self.object.source_name = cursor.string()?,
            b".file" => self.numbered_file(cursor)?,
            b".loc" => self.location(cursor)?,
            b".ident" => {
                let (text, before) = (cursor.string()?, self.sections.choice);
                self.section_directive(b".section", &mut Cursor::new(b".comment,\"MS\",@progbits,1"))?;
                let is_first = self.sections.present().bytes.is_empty();
                self.emit(&[if is_first { &b"\0"[..] } else { b"" }, &text, b"\0"].concat());
                self.sections.choice = before;
            }
            b".include" => {
                let path = cursor.string()?;
                let text = self.read_file(&path)?;
                self.reader.push(text, Kind::File(Some(String::from_utf8_lossy(&path).into_owned())))?;
            }
            b".error" | b".err" | b".abort" => return Err(Error::invalid("the assembly asks for an error")),
            b".end" => self.reader.stop(),
            // These change nothing in the object: every undefined symbol is external, and there is no listing.
            b".extern" | b".addrsig" | b".addrsig_sym" | b".list" | b".nolist" | b".title" | b".sbttl" | b".psize"
            | b".eject" => {
                cursor.take_rest();
            }
            _ => return Err(Error::unknown("unknown directive")),
        }
        Ok(())
    }

    pub(crate) fn read_file(&mut self, name: &[u8]) -> Result<Vec<u8>> {
        let name = str::from_utf8(name).map_err(|_| Error::unknown("the name of the file is not UTF-8"))?;
        let elsewhere = self.options.include_directories.iter().map(|directory| directory.join(name));
        let path = std::iter::once(Path::new(name).into()).chain(elsewhere).find(|path| path.is_file());
        let path = path.ok_or_else(|| Error::invalid("there is no such file"))?;
        std::fs::read(path).map_err(|error| Error::invalid(format!("the file cannot be read: {error}")))
    }
}
