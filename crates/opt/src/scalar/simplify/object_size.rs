//! Answers `ObjectSize`, on which `_FORTIFY_SOURCE` rests, once an address can be traced to its object.
//!
//! The address is followed back through additions to a slot, a symbol or an allocation. A `Within` on the way
//! gives the end of a member, which then stands as the answer unless the whole object ends sooner.

use brisk_ir::{Condition, Flags, Inst, Op, Operand, OperandKind, SizeKind, Type};
use brisk_symbols::{Linkage, SymbolFlags, SymbolKind};
use smallvec::SmallVec;

use super::{Rewrite, Walk, becomes, to};

const MOST_STEPS: usize = 16;

impl Walk<'_> {
    pub(super) fn object_size(&mut self, inst: &Inst) -> Option<Rewrite> {
        let kind = SizeKind::from_bits_truncate(inst.b.number());
        let is_dynamic = kind.contains(SizeKind::DYNAMIC);
        let (mut base, mut offset, mut indexes) = (inst.a, 0i64, SmallVec::<[Operand; 2]>::new());
        for _ in 0..MOST_STEPS {
            let step = self.definition(base);
            match (step.op, self.int(step.b)) {
                (Op::Add, Some(more)) => offset = offset.wrapping_add(more),
                (Op::Add, None) if is_dynamic && step.flags().contains(Flags::IN_OBJECT) => indexes.push(step.b),
                (Op::Within, Some(room))
                    if kind - SizeKind::DYNAMIC == SizeKind::MEMBER && offset >= 0 && indexes.is_empty() =>
                {
                    let (kind, room) = (kind - SizeKind::MEMBER, self.constant(Type::I64, (room - offset).max(0)));
                    return becomes(Inst::new(Op::ObjectSize, Type::I64, inst.a, Operand::int(kind.bits()), room));
                }
                (Op::Within | Op::Copy, _) => {}
                _ => break,
            }
            base = step.a;
        }
        // The least size of a member cannot be had from the whole object's, and a slot may be larger than its variable.
        if kind.contains(SizeKind::LEAST) && (kind.contains(SizeKind::MEMBER) || base.as_slot().is_some()) {
            return None;
        }
        let [count, each] =
            self.size_factors(base).filter(|all| is_dynamic || all.iter().all(|it| it.is_constant()))?;
        let size = self.build_binary(Op::Mul, Type::I64, count, each);
        let offset = self.constant(Type::I64, offset);
        let offset = indexes.into_iter().fold(offset, |sum, index| self.build_binary(Op::Add, Type::I64, sum, index));
        let used = self.lesser(offset, size);
        let left = self.build_binary(Op::Sub, Type::I64, size, used);
        to(if kind.contains(SizeKind::LEAST) || inst.c == Operand::int(-1) { left } else { self.lesser(left, inst.c) })
    }

    fn lesser(&mut self, first: Operand, second: Operand) -> Operand {
        let is_below = self.build(Inst::compare(Condition::Below, Type::I64, first, second));
        self.build(Inst::new(Op::Select, Type::I64, is_below, first, second))
    }

    /// Two numbers whose product is the size of the object that starts at `base`.
    fn size_factors(&mut self, base: Operand) -> Option<[Operand; 2]> {
        let size = match base.kind() {
            OperandKind::Slot(slot) => self.function.slots[slot].size.into(),
            OperandKind::Symbol(symbol) => {
                let symbol = &self.unit.symbols[symbol];
                // The linker may choose a larger definition.
                let may_grow = symbol.linkage == Linkage::Weak || symbol.has(SymbolFlags::COMMON);
                (symbol.kind == SymbolKind::Object && symbol.size != 0 && !may_grow).then_some(symbol.size)?
            }
            _ => return self.allocated_size(&self.definition(base)),
        };
        Some([self.constant(Type::I64, size as i64), Operand::ONE])
    }

    fn allocated_size(&self, allocation: &Inst) -> Option<[Operand; 2]> {
        if allocation.op != Op::Call {
            return (allocation.op == Op::Alloca).then_some([allocation.a, Operand::ONE]);
        }
        let numbers = match self.unit.library_callee(allocation) {
            Some(b"malloc") => [1, 0],
            Some(b"calloc") => [1, 2],
            _ => self.unit.symbols[allocation.a.as_symbol()?].details().size_factors,
        };
        let arguments = self.typed_arguments(allocation)?;
        let factor = |number: u8| {
            let &(ty, value) = arguments.get(usize::from(number).checked_sub(1)?)?;
            (ty == Type::I64 || ty == Type::I32 && value.as_int().is_some_and(|size| size >= 0)).then_some(value)
        };
        Some([factor(numbers[0])?, if numbers[1] == 0 { Operand::ONE } else { factor(numbers[1])? }])
    }
}
