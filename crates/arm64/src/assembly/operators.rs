//! What asks for a part of an address: `:lo12:` and its like before an expression, or Apple's `@PAGEOFF` in it.

use brisk_asm::{Assembler, Cursor, Expression, Result, Suffix};
use brisk_object::{Error, RelocationKind};

use crate::Access;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    /// The page or the whole, whichever the instruction takes.
    Outer(Access),
    InPage(Access),
    /// It suits an instruction that has the first relocation without it. The number is the instruction's shift.
    Only(RelocationKind, RelocationKind, u8),
}

const OPERATORS: [(&str, Operator); 33] = {
    use Operator::{Only, Outer};
    use RelocationKind::*;
    [
        ("lo12", Operator::InPage(Access::Direct)),
        ("got", Outer(Access::Got)),
        ("got_lo12", Operator::InPage(Access::Got)),
        ("tlsdesc", Outer(Access::TlsDescriptor)),
        ("tlsdesc_lo12", Operator::InPage(Access::TlsDescriptor)),
        ("gottprel", Outer(Access::TlsGotOffset)),
        ("gottprel_lo12", Operator::InPage(Access::TlsGotOffset)),
        ("tprel_hi12", Only(InPage, TlsOffsetHigh, 12)),
        ("tprel_lo12", Only(InPage, TlsOffsetLow, 0)),
        ("tprel_lo12_nc", Only(InPage, TlsOffsetLowCut, 0)),
        ("pg_hi21", Only(Page, Page, 0)),
        ("pg_hi21_nc", Only(Page, PageCut, 0)),
        ("gotpage_lo15", Only(InPage64, GotFromTablePage, 0)),
        ("tlsgd", Only(Page, TlsGeneralPage, 0)),
        ("tlsgd_lo12", Only(InPage, TlsGeneralInPage, 0)),
        ("tlsldm", Only(Page, TlsModulePage, 0)),
        ("tlsldm_lo12_nc", Only(InPage, TlsModuleInPage, 0)),
        ("dtprel_hi12", Only(InPage, TlsModuleOffsetHigh, 12)),
        ("dtprel_lo12", Only(InPage, TlsModuleOffsetLow, 0)),
        ("dtprel_lo12_nc", Only(InPage, TlsModuleOffsetLowCut, 0)),
        ("abs_g0", Only(Wide0, Wide0, 0)),
        ("abs_g0_nc", Only(Wide0, Wide0Cut, 0)),
        ("abs_g1", Only(Wide0, Wide1, 16)),
        ("abs_g1_nc", Only(Wide0, Wide1Cut, 16)),
        ("abs_g2", Only(Wide0, Wide2, 32)),
        ("abs_g2_nc", Only(Wide0, Wide2Cut, 32)),
        ("abs_g3", Only(Wide0, Wide3, 48)),
        ("tprel", Only(InPage, TlsOffsetLow, 0)),
        ("tprel_g0", Only(Wide0, TlsOffsetWide0, 0)),
        ("tprel_g0_nc", Only(Wide0, TlsOffsetWide0Cut, 0)),
        ("tprel_g1", Only(Wide0, TlsOffsetWide1, 16)),
        ("tprel_g1_nc", Only(Wide0, TlsOffsetWide1Cut, 16)),
        ("tprel_g2", Only(Wide0, TlsOffsetWide2, 32)),
    ]
};

impl Operator {
    pub const NONE: Operator = Operator::Outer(Access::Direct);

    /// Reads an expression, with the `#` and the operator that it may have.
    pub fn read(assembler: &mut Assembler, cursor: &mut Cursor) -> Result<(Operator, Expression)> {
        let unknown = || Error::unknown("unknown relocation");
        cursor.eat(b'#');
        let mut operator = Operator::NONE;
        if cursor.eat(b':') {
            operator = OPERATORS.iter().find(|(name, _)| cursor.eat_word(name)).ok_or_else(unknown)?.1;
            cursor.expect(b':')?;
        }
        let value = assembler.expression(cursor)?;
        let operator = match value.suffix {
            Suffix::None => operator,
            _ if operator != Operator::NONE => return Err(unknown()),
            Suffix::Page => Operator::Only(RelocationKind::Page, RelocationKind::Page, 0),
            Suffix::InPage => Operator::InPage(Access::Direct),
            Suffix::GotPage => Operator::Outer(Access::Got),
            Suffix::GotInPage => Operator::InPage(Access::Got),
            Suffix::TlsVariablePage => Operator::Outer(Access::TlsDescriptor),
            Suffix::TlsVariableInPage => Operator::InPage(Access::TlsDescriptor),
            _ => return Err(unknown()),
        };
        Ok((operator, value))
    }

    pub fn shift(self) -> u8 {
        if let Operator::Only(.., shift) = self { shift } else { 0 }
    }

    /// For an instruction that would have `direct` for the plain address.
    pub fn relocation(self, direct: RelocationKind) -> Result<RelocationKind> {
        let is_outer = direct.is_distance() || direct == RelocationKind::Page;
        match self {
            Operator::Outer(access) if is_outer => access.relocation(direct),
            Operator::InPage(access) if !is_outer && direct != RelocationKind::Wide0 => access.relocation(direct),
            Operator::Only(plain, kind, _) if plain == direct => Some(kind),
            _ => None,
        }
        .ok_or_else(|| Error::unknown("the relocation does not suit the instruction"))
    }
}
