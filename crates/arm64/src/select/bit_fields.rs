//! Pairs of shifts and masks that are one instruction on a field of bits.
//!
//! | IR | instruction |
//! |---|---|
//! | `x >> 4 & 0xff`, `x << 20 >> 24` | `ubfx`, `sbfx` |
//! | `(x & 0xff) << 4`, `x << 4 & 0xff0`, `(long) i << 4` | `ubfiz`, `sbfiz` |
//! | `x & ~0xff0 \| (y & 0xff) << 4` | `bfi`, `bfxil` |
//! | `x << 8 \| y >> 24` | `extr` |

use brisk_codegen::select::Select;
use brisk_ir::{Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};

use super::Selector;
use super::operands::{count_of, register_bits};
use crate::backend::{Sink, full_size};
use crate::{Inst, Op, Size};

/// `width` bits of `source` that move from bit `from` to bit `to`, one of which is zero. The bits below
/// are clear, and those above are clear or copies of the sign.
#[derive(Clone, Copy)]
struct Field {
    source: IrOperand,
    from: u32,
    to: u32,
    width: u32,
    is_signed: bool,
    size: Size,
}

/// The lowest bit and the length of a mask that is one run of ones.
fn run_of(mask: u64) -> Option<(u32, u32)> {
    let low = mask.trailing_zeros();
    let width = mask.checked_shr(low)?.trailing_ones();
    (width == mask.count_ones()).then_some((low, width))
}

pub(super) fn ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl<S: Sink> Selector<'_, S> {
    /// The bits of `inst.a` that an `And` or a `ZeroExtend` keeps, if they are known.
    pub(super) fn mask_of(&self, inst: &Ir) -> Option<u64> {
        match inst.op {
            _ if !inst.ty.is_int() => None,
            IrOp::And => Some(self.constant(inst.b)? as u64 & ones(inst.ty.bits())),
            IrOp::ZeroExtend => Some(ones(inst.source().bits())),
            _ => None,
        }
    }

    /// The run of bits that a mask or an extension keeps, and whether it extends their sign.
    fn kept(&self, inst: &Ir) -> Option<(u32, u32, bool)> {
        if inst.op == IrOp::SignExtend && inst.ty.is_int() {
            return Some((0, inst.source().bits(), true));
        }
        run_of(self.mask_of(inst)?).map(|(low, width)| (low, width, false))
    }

    /// What `inst` and the instruction before it come to together.
    fn field(&self, inst: &Ir) -> Option<Field> {
        let (inner, ty, bits) = (self.peek(inst.a)?, inst.ty, register_bits(inst.ty));
        let field = Field { source: inner.a, from: 0, to: 0, width: 0, is_signed: false, size: full_size(ty) };
        match (inst.op, inner.op) {
            (IrOp::And | IrOp::ZeroExtend | IrOp::SignExtend, IrOp::LShr | IrOp::AShr) => {
                let ((low, width, is_signed), from) = (self.kept(inst)?, count_of(inner)?);
                // A signed field must be extended to no more than the result's own width.
                let size = if is_signed { field.size } else { full_size(inner.ty) };
                let fits = low == 0 && from + width <= inner.ty.bits().min(size.bytes() * 8);
                fits.then_some(Field { from, width, is_signed, size, ..field })
            }
            (IrOp::And, IrOp::Shl) => {
                let (to, width, _) = self.kept(inst)?;
                (count_of(inner)? == to && to + width <= inner.ty.bits()).then_some(Field { to, width, ..field })
            }
            (IrOp::Shl, _) => {
                let ((low, width, is_signed), to) = (self.kept(inner)?, count_of(inst)?);
                let width = width.min(bits - to);
                (low == 0 && (!is_signed || inner.ty >= ty)).then_some(Field { to, width, is_signed, ..field })
            }
            (IrOp::LShr | IrOp::AShr, IrOp::Shl) if inner.ty >= ty => {
                let (left, right) = (count_of(inner).filter(|&left| left < bits)?, count_of(inst)?);
                let (from, to) = (right.saturating_sub(left), left.saturating_sub(right));
                Some(Field { from, to, width: bits - left.max(right), is_signed: inst.op == IrOp::AShr, ..field })
            }
            _ => None,
        }
    }

    /// Emits a mask, a shift, an extension or an `Or`, if it completes one of the patterns.
    pub(super) fn bit_field(&mut self, value: Value, inst: &Ir) -> Option<()> {
        if matches!(inst.op, IrOp::Or | IrOp::Xor) {
            let mut orders = [(inst.a, inst.b), (inst.b, inst.a)].into_iter();
            return orders
                .find_map(|(a, b)| self.insert(value, inst.ty, a, b).or_else(|| self.join(value, inst.ty, a, b)));
        }
        let Field { source, from, to, width, is_signed, size } = self.field(inst)?;
        let op = [[Op::Ubfx, Op::Sbfx], [Op::Ubfiz, Op::Sbfiz]][usize::from(to != 0)][usize::from(is_signed)];
        let source = self.register(source, inst.ty);
        self.finish(value, |result| Inst::four(op, size, result, source, i64::from(from + to), i64::from(width)));
        Some(())
    }

    /// `holder` has a hole, which `filler` fills exactly.
    fn insert(&mut self, value: Value, ty: Type, holder: IrOperand, filler: IrOperand) -> Option<()> {
        let holder = self.peek_as(holder, IrOp::And, ty)?;
        let hole = run_of(!self.mask_of(holder)? & ones(ty.bits()))?;
        let filler = self.peek(filler).filter(|filler| filler.ty.is_int())?;
        let plain = || match (self.kept(filler), count_of(filler)) {
            (Some((0, width, false)), _) => Some((filler.a, 0, 0, width)),
            (_, Some(to)) if filler.op == IrOp::Shl && filler.ty >= ty => {
                Some((filler.a, 0, to, ty.bits().checked_sub(to)?))
            }
            _ => None,
        };
        let field = self.field(filler).filter(|field| !field.is_signed && field.to + field.width <= filler.ty.bits());
        let (source, from, to, width) = field.map(|it| (it.source, it.from, it.to, it.width)).or_else(plain)?;
        if (to, width) != hole || from + width > register_bits(ty) {
            return None;
        }
        let source = self.register(source, ty);
        let result = self.writable(value, holder.a, ty);
        let op = if to == 0 { Op::Bfxil } else { Op::Bfi };
        self.emit(Inst::four(op, full_size(ty), result, source, i64::from(from + to), i64::from(width)));
        Some(())
    }

    /// The low bits of one value above the high bits of another.
    fn join(&mut self, value: Value, ty: Type, upper: IrOperand, lower: IrOperand) -> Option<()> {
        let [upper, lower] = [(upper, IrOp::Shl), (lower, IrOp::LShr)].map(|(half, op)| self.peek_as(half, op, ty));
        let (upper, lower) = upper.zip(lower.filter(|lower| lower.ty == ty))?;
        let dropped = count_of(lower).filter(|&count| count != 0 && Some(ty.bits() - count) == count_of(upper))?;
        let [upper, lower] = [upper.a, lower.a].map(|half| self.register(half, ty));
        self.finish(value, |to| Inst::four(Op::Extr, full_size(ty), to, upper, lower, i64::from(dropped)));
        Some(())
    }
}
