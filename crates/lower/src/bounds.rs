//! Tells the optimizer where a member ends, which addresses alone do not show. `_FORTIFY_SOURCE=2` needs that.

use brisk_ir::{Op, Operand, Type as IrType};
use brisk_symbols::SymbolFlags;
use brisk_tree::{BinaryOp, ExprId, ExprKind, Type, TypeKind};

use crate::Lowering;

impl Lowering<'_> {
    /// Whether a callee is like the C library's wrappers, which ask for the sizes of what their arguments point to.
    #[inline]
    pub(crate) fn may_check_bounds(&self, callee: Operand) -> bool {
        let is_wrapper =
            |symbol| self.symbols[symbol].flags.contains(SymbolFlags::ALWAYS_INLINE | SymbolFlags::ARTIFICIAL);
        self.optimizing && callee.as_symbol().is_some_and(is_wrapper)
    }

    /// `value` is that of `pointer`.
    #[cold]
    pub(crate) fn bounded(&mut self, pointer: ExprId, value: Operand) -> Operand {
        match self.room_in_member(pointer).and_then(|room| i32::try_from(room).ok()) {
            Some(room) => self.code.binary(Op::Within, IrType::POINTER, value, Operand::int(room)),
            None => value,
        }
    }

    /// The bytes from where a pointer points to the end of the array member that it is written as a part of.
    fn room_in_member(&self, mut id: ExprId) -> Option<u64> {
        let distance = |index: ExprId, element: Type| {
            let index = u64::try_from(self.body.constant_value(index)?).ok()?;
            index.checked_mul(self.types.size(element)).filter(|_| !self.types.has_runtime_size(element))
        };
        let (mut offset, mut is_place) = (0u64, false);
        loop {
            let ty = self.body[id].ty;
            let (inner, more) = match self.body[id].kind {
                _ if !is_place && self.types.pointee(ty).is_none() => return None,
                ExprKind::Convert(inner) if !is_place => (inner, 0),
                ExprKind::Offset(BinaryOp::Add, inner, index) => (inner, distance(index, self.types.pointee(ty)?)?),
                ExprKind::AddressOf(place) => {
                    is_place = true;
                    (place, 0)
                }
                ExprKind::Index(array, index) if is_place && self.types.pointee(self.body[array].ty).is_none() => {
                    (array, distance(index, ty)?)
                }
                ExprKind::Member(_, field) if is_place && matches!(self.types.kind(ty), TypeKind::Array(_)) => {
                    // Programs reach past a last member, a member of a union, and one of no length.
                    let (record, size) = (self.types.fields[field].record, self.types.size(ty));
                    let is_open =
                        self.types.records[record].is_union || self.types.field_ids(record).last() == Some(field);
                    return (!is_open && size != 0 && !self.types.has_runtime_size(ty))
                        .then(|| size.saturating_sub(offset));
                }
                _ => return None,
            };
            (id, offset) = (inner, offset.checked_add(more)?);
        }
    }
}
