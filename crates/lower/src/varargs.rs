//! `va_arg`, by the System V algorithm (psABI 3.5.7): from the register save area while that lasts,
//! and from the stack after.

use brisk_ir::{Condition, Op, Operand, Type as IrType};
use brisk_target::Arch;
use brisk_target::abi::{ArgumentRegisters, va_list};
use brisk_tree::Type;

use crate::Lowering;
use crate::place::Place;

/// One class of registers in the save area.
struct Bank {
    /// Where the `va_list` keeps the offset of the next one.
    cursor: i32,
    end: u32,
    stride: u32,
}

const BANKS: [Bank; 2] = [
    Bank { cursor: va_list::INTEGER_OFFSET, end: va_list::INTEGER_END, stride: 8 },
    Bank { cursor: va_list::VECTOR_OFFSET, end: va_list::VECTOR_END, stride: 16 },
];

impl Lowering<'_> {
    pub(crate) fn va_arg(&mut self, list: Operand, ty: Type) -> Operand {
        let ty = ty.unqualified();
        if self.target.arch == Arch::Aarch64 {
            return self.aapcs64_va_arg(list, ty);
        }
        let (size, align) = (self.types.size(ty), self.stack_alignment(ty));
        let mut needed = ArgumentRegisters::default();
        let Some(pieces) = self.classify_argument(ty, &mut needed).filter(|_| size <= 16) else {
            let address = self.next_on_stack(list, va_list::OVERFLOW_AREA, size, align);
            return self.read(Place::punned(address, 0), ty);
        };
        let (on_stack, join) = (self.new_block(), self.new_block());
        for (bank, count) in BANKS.iter().zip([needed.integer, needed.vector]).filter(|&(_, count)| count > 0) {
            let (next, fits) = (self.code.load(IrType::I32, list, bank.cursor), self.new_block());
            let last = Operand::int((bank.end - count * bank.stride) as i32);
            self.branch(Condition::BelowEqual, IrType::I32, next, last, [fits, on_stack]);
            self.enter(fits);
        }
        let saved = self.code.load(IrType::POINTER, list, va_list::SAVE_AREA);
        let values = [0, 1].map(|number| {
            let Some(piece) = pieces.get(number) else { return Operand::NONE };
            let bank = &BANKS[usize::from(!piece.ty.is_int())];
            let next = self.code.load(IrType::I32, list, bank.cursor);
            let after = self.code.binary(Op::Add, IrType::I32, next, Operand::int(bank.stride as i32));
            self.code.store(IrType::I32, list, bank.cursor, after);
            let offset = self.code.resize(IrType::I64, IrType::I32, false, next);
            let address = self.add_to_pointer(saved, offset);
            self.code.load(piece.ty, address, 0)
        });
        let room = self.temporary(ty);
        self.join(ty, room, &pieces, &values);
        self.jump(join);
        self.enter(on_stack);
        if self.open {
            let address = self.next_on_stack(list, va_list::OVERFLOW_AREA, size, align);
            let value = self.read(Place::punned(address, 0), ty);
            self.write(Place::punned(room, 0), ty, value);
        }
        self.enter(join);
        let value = self.read(Place::punned(room, 0), ty);
        self.normalized(ty, value)
    }

    /// Steps the pointer at offset `field` of the list over one argument, and gives that argument's address.
    pub(crate) fn next_on_stack(&mut self, list: Operand, field: i32, size: u64, align: u64) -> Operand {
        let (mut address, align) = (self.code.load(IrType::POINTER, list, field), i128::from(align));
        if align > 8 {
            let [slack, mask] = [align - 1, -align].map(|bits| self.code.constant(IrType::I64, bits));
            let past = self.add_to_pointer(address, slack);
            address = self.code.binary(Op::And, IrType::POINTER, past, mask);
        }
        let size = self.code.constant(IrType::I64, size.next_multiple_of(8).into());
        let after = self.add_to_pointer(address, size);
        self.code.store(IrType::POINTER, list, field, after);
        address
    }
}
