//! Atomic operations on any type. A value of 1, 2, 4 or 8 bytes is handled as an integer; any other
//! goes through memory to the runtime's generic routines. What has no instruction is a loop around
//! compare-and-exchange.

use brisk_ir::{AtomicOp as IrAtomicOp, Condition, Inst, MemoryOrder, Op, Operand, Type as IrType};
use brisk_symbols::Libcall;
use brisk_tree::{AtomicOp, BinaryOp, ExprId, Type, TypeKind};

use crate::Lowering;
use crate::place::Place;

impl Lowering<'_> {
    /// An order that is only known at run time is taken as the strongest.
    pub(crate) fn memory_order(&mut self, order: ExprId) -> MemoryOrder {
        let number = self.value(order).as_int().map(|number| number as usize & 0xff);
        number.and_then(|number| MemoryOrder::ALL.get(number).copied()).unwrap_or(MemoryOrder::Sequential)
    }

    fn lock_free_type(&self, ty: Type) -> Option<IrType> {
        Some(self.types.size(ty)).filter(|size| matches!(size, 1 | 2 | 4 | 8)).map(IrType::int)
    }

    /// A value's bits as `bits`, a machine type of its size.
    pub(crate) fn bits_of(&mut self, bits: IrType, ty: Type, value: Operand) -> Operand {
        match self.types.machine_type(ty) {
            IrType::Void => self.code.load(bits, value, 0),
            machine if machine == bits => value,
            machine => self.code.convert(Op::Bitcast, bits, machine, value),
        }
    }

    pub(crate) fn value_of_bits(&mut self, bits: IrType, ty: Type, value: Operand) -> Operand {
        match self.types.machine_type(ty) {
            IrType::Void => {
                let room = self.temporary(ty);
                self.code.store(bits, room, 0, value);
                room
            }
            machine if machine == bits => value,
            machine => self.code.convert(Op::Bitcast, machine, bits, value),
        }
    }

    fn call_atomic_routine(&mut self, routine: Libcall, ty: Type, pointers: &[Operand], order: MemoryOrder) -> Operand {
        let mut args = vec![(Type::U64, self.size_of(ty))];
        args.extend(pointers.iter().map(|&pointer| (Type::VOID_POINTER, pointer)));
        let compares = routine == Libcall::AtomicCompareExchange;
        let order = if compares { MemoryOrder::Sequential } else { order };
        args.extend(std::iter::repeat_n((Type::I32, Operand::int(order as i32)), 1 + usize::from(compares)));
        self.call_library(routine, &args, if compares { Type::BOOL } else { Type::VOID })
    }

    pub(crate) fn atomic_load(&mut self, address: Operand, ty: Type, order: MemoryOrder) -> Operand {
        let Some(bits) = self.lock_free_type(ty) else {
            let room = self.temporary(ty);
            self.call_atomic_routine(Libcall::AtomicLoad, ty, &[address, room], order);
            return self.read(Place::punned(room, 0), ty);
        };
        let loaded = self.code.emit(Inst::unary(Op::AtomicLoad, bits, address).with_order(order));
        self.value_of_bits(bits, ty, loaded)
    }

    pub(crate) fn atomic_store(&mut self, address: Operand, ty: Type, value: Operand, order: MemoryOrder) {
        if let Some(bits) = self.lock_free_type(ty) {
            let value = self.bits_of(bits, ty, value);
            self.code.append(Inst::binary(Op::AtomicStore, bits, address, value).with_order(order));
        } else {
            let source = self.in_memory(ty, value);
            self.call_atomic_routine(Libcall::AtomicStore, ty, &[address, source], order);
        }
    }

    fn atomic_exchange(&mut self, address: Operand, ty: Type, value: Operand, order: MemoryOrder) -> Operand {
        let Some(bits) = self.lock_free_type(ty) else {
            let (source, room) = (self.in_memory(ty, value), self.temporary(ty));
            self.call_atomic_routine(Libcall::AtomicExchange, ty, &[address, source, room], order);
            return self.read(Place::punned(room, 0), ty);
        };
        let value = self.bits_of(bits, ty, value);
        let exchange = Inst::binary(Op::AtomicUpdate, bits, address, value).with_atomic_op(IrAtomicOp::Exchange);
        let old = self.code.emit(exchange.with_order(order));
        self.value_of_bits(bits, ty, old)
    }

    /// Gives a `Bool`. `expected` is an address, which is written only on failure.
    pub(crate) fn compare_exchange(
        &mut self,
        [address, expected]: [Operand; 2],
        ty: Type,
        desired: Operand,
        order: MemoryOrder,
    ) -> Operand {
        let Some(bits) = self.lock_free_type(ty) else {
            let source = self.in_memory(ty, desired);
            return self.call_atomic_routine(Libcall::AtomicCompareExchange, ty, &[address, expected, source], order);
        };
        let (wanted, desired) = (self.code.load(bits, expected, 0), self.bits_of(bits, ty, desired));
        let found =
            self.code.emit(Inst::new(Op::AtomicCompareExchange, bits, address, wanted, desired).with_order(order));
        let targets = [self.new_block(), self.new_block()];
        self.branch(Condition::NotEqual, bits, found, wanted, targets);
        self.enter(targets[0]);
        self.code.store(bits, expected, 0, found);
        self.enter(targets[1]);
        let succeeded = self.code.compare(Condition::Equal, bits, found, wanted);
        self.code.resize(IrType::I8, IrType::I32, false, succeeded)
    }

    /// Replaces the value with `change` of it, trying until no other thread got in between. Returns the
    /// old value and the new.
    fn atomic_loop(
        &mut self,
        address: Operand,
        ty: Type,
        order: MemoryOrder,
        change: impl FnOnce(&mut Self, Operand) -> Operand,
    ) -> [Operand; 2] {
        let first = self.atomic_load(address, ty, MemoryOrder::Relaxed);
        let expected = self.copy_to_temporary(ty, first);
        let targets = [self.new_block(), self.new_block()];
        self.enter(targets[0]);
        let old = self.read(Place::punned(expected, 0), ty);
        let new = change(self, old);
        let succeeded = self.compare_exchange([address, expected], ty, new, order);
        self.branch(Condition::Equal, IrType::I8, succeeded, Operand::ZERO, targets);
        self.enter(targets[1]);
        [old, new]
    }

    /// Returns the old value and the new. Arithmetic wraps, and a pointer counts bytes.
    pub(crate) fn atomic_update(
        &mut self,
        op: AtomicOp,
        address: Operand,
        ty: Type,
        value: Operand,
        order: MemoryOrder,
    ) -> [Operand; 2] {
        let machine = self.types.machine_type(ty);
        let operation = match op {
            AtomicOp::Exchange => return [self.atomic_exchange(address, ty, value, order), value],
            AtomicOp::Add if machine.is_float() => Op::FAdd,
            AtomicOp::Subtract if machine.is_float() => Op::FSub,
            AtomicOp::Add => Op::Add,
            AtomicOp::Subtract => Op::Sub,
            AtomicOp::And | AtomicOp::Nand => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
        };
        if matches!(operation, Op::Add | Op::Sub) && self.lock_free_type(ty).is_some() {
            let step = if operation == Op::Sub { self.code.unary(Op::Neg, machine, value) } else { value };
            let add = Inst::binary(Op::AtomicUpdate, machine, address, step).with_atomic_op(IrAtomicOp::Add);
            let old = self.code.emit(add.with_order(order));
            return [old, self.code.binary(Op::Add, machine, old, step)];
        }
        self.atomic_loop(address, ty, order, |this, old| {
            let new = this.code.binary(operation, machine, old, value);
            if op == AtomicOp::Nand { this.code.unary(Op::Not, machine, new) } else { new }
        })
    }

    pub(crate) fn atomic_compound_assignment(
        &mut self,
        op: BinaryOp,
        place: Place,
        ty: Type,
        (value, value_type): (Operand, Type),
        gives_old: bool,
    ) -> Operand {
        let (address, ty, order) = (self.address(place), ty.unqualified(), MemoryOrder::Sequential);
        let fills_register = matches!(self.types.kind(ty), TypeKind::Int { bits: 8 | 16 | 32 | 64, .. });
        let [old, new] = if fills_register
            && self.types.machine_type(value_type).is_int()
            && matches!(op, BinaryOp::Add | BinaryOp::Subtract)
        {
            let step = self.convert(value, value_type, ty);
            self.atomic_update(
                if op == BinaryOp::Add { AtomicOp::Add } else { AtomicOp::Subtract },
                address,
                ty,
                step,
                order,
            )
        } else {
            self.atomic_loop(address, ty, order, |this, old| this.updated(op, ty, old, (value, value_type)))
        };
        if gives_old { old } else { new }
    }
}
