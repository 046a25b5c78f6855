//! The operations that have no operator.

use brisk_ir::{Condition, Inst, MemoryOrder, Op, Operand, Type as IrType};
use brisk_tree::{Comparison, ExprId, ExprKind, Intrinsic, Qualifiers, Type, TypeKind};

use crate::Lowering;
use crate::place::Place;

/// How deep an expression is searched for side effects before it is taken to have some.
const PURITY_DEPTH: u32 = 32;

impl Lowering<'_> {
    pub(crate) fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[ExprId], ty: Type) -> Operand {
        use Intrinsic::*;
        let (body, machine) = (self.body, self.types.machine_type(ty));
        let type_of = |number: usize| body[args[number]].ty.unqualified();
        let constant = |number: usize| body.constant_value(args[number]).unwrap_or(0) as i32;
        match intrinsic {
            Zero => {
                let place = self.place(args[0]);
                let (address, size) = (self.address(place), self.size_of(type_of(0)));
                let access = self.access(Place::punned(address, 0), body[args[0]].ty);
                self.code.emit(Inst::new(Op::MemSet, IrType::Void, address, Operand::ZERO, size).with_access(access))
            }
            Compose if matches!(self.types.kind(ty), TypeKind::Complex(_)) => {
                let parts = self.values(args);
                self.complex_from(ty, parts)
            }
            Compose => self.vector_from_lanes(ty, |this, lane| {
                args.get(lane as usize).map_or(Operand::ZERO, |&id| this.value(id))
            }),
            Splat => {
                let [lane] = self.values(args);
                self.splat(ty, lane)
            }
            ConvertLanes => self.convert_lanes(ty, args[0]),
            Shuffle => self.shuffle(ty, [args[0], args[1], args[2]]),
            Expect => self.values::<2>(args)[0],
            Unreachable | Trap => {
                if intrinsic == Trap {
                    self.code.append(Inst::nullary(Op::Trap, IrType::Void));
                }
                self.unreachable();
                self.reopen();
                Operand::UNDEFINED
            }
            IsConstant if self.optimizing && self.is_scalar(type_of(0)) && self.is_pure(args[0], PURITY_DEPTH) => {
                let [value] = self.values(args);
                self.code.convert(Op::IsConstant, IrType::I32, self.types.machine_type(type_of(0)), value)
            }
            IsConstant => Operand::ZERO,
            ObjectSize => {
                let unknown = Operand::int(if constant(1) & 2 == 0 { -1 } else { 0 });
                if !self.optimizing || !self.is_pure(args[0], PURITY_DEPTH) {
                    return unknown;
                }
                let [pointer, kind] = self.values(args);
                let pointer = self.bounded(args[0], pointer);
                self.code.emit(Inst::new(Op::ObjectSize, IrType::I64, pointer, kind, unknown))
            }
            LeadingZeros | TrailingZeros | PopCount => self.count_bits(intrinsic, args[0]),
            ByteSwap | Abs | Sqrt => {
                let [value] = self.values(args);
                let op = match intrinsic {
                    ByteSwap => Op::ByteSwap,
                    Sqrt => Op::FSqrt,
                    _ if machine.is_float() => Op::FAbs,
                    _ => Op::Abs,
                };
                self.code.unary(op, machine, value)
            }
            CopySign => {
                let [magnitude, sign] = self.values(args);
                let is_negative = self.sign_bit(ty, sign);
                let positive = self.code.unary(Op::FAbs, machine, magnitude);
                let negative = self.code.unary(Op::FNeg, machine, positive);
                self.code.select(machine, is_negative, negative, positive)
            }
            SignBit => {
                let [value] = self.values(args);
                self.sign_bit(type_of(0), value)
            }
            Unordered => {
                let [left, right] = self.values(args);
                self.code.compare(Condition::Unordered, self.types.machine_type(type_of(0)), left, right)
            }
            QuietCompare(comparison) => {
                let operands = self.values(args);
                self.quiet_compare(comparison, type_of(0), operands)
            }
            Overflows(op) => {
                let overflowed = self.checked_arithmetic(op, [args[0], args[1], args[2]]);
                self.code.resize(machine, IrType::I32, false, overflowed)
            }
            MemCopy | MemSet => {
                let [destination, mut source, size] = self.values(args);
                if intrinsic == MemSet {
                    source = self.code.resize(IrType::I8, self.types.machine_type(type_of(1)), false, source);
                }
                let op = if intrinsic == MemSet { Op::MemSet } else { Op::MemCopy };
                self.code.append(Inst::new(op, IrType::Void, destination, source, size));
                destination
            }
            Alloca => {
                self.state.cleanups.keep_stack();
                let [size, align] = self.values(args);
                self.code.binary(Op::Alloca, IrType::POINTER, size, align)
            }
            FrameAddress | ReturnAddress => {
                let own = self.code.emit(Inst::nullary(Op::FrameAddress, IrType::POINTER));
                let frame = (0..constant(0)).fold(own, |frame, _| self.code.load(IrType::POINTER, frame, 0));
                if intrinsic == FrameAddress { frame } else { self.code.load(IrType::POINTER, frame, 8) }
            }
            Prefetch => {
                let [address, is_write, locality] = self.values(args);
                self.code.emit(Inst::new(Op::Prefetch, IrType::Void, address, is_write, locality))
            }
            VaStart => {
                let [list] = self.values(args);
                self.code.unary(Op::VaStart, IrType::Void, list)
            }
            VaArg => {
                let [list] = self.values(args);
                self.va_arg(list, ty)
            }
            MicrosoftVaArg => {
                let [list] = self.values(args);
                self.microsoft_va_arg(list, ty)
            }
            VaArgPack => {
                self.fail("a pack of variadic arguments can only be the last argument of a call");
                Operand::UNDEFINED
            }
            VaArgPackLength => self.code.emit(Inst::nullary(Op::VariadicCount, IrType::I32)),
            AtomicLoad => {
                let ([address], order) = (self.values(args), self.memory_order(args[1]));
                self.atomic_load(address, ty.unqualified(), order)
            }
            AtomicStore => {
                let ([address, value], order) = (self.values(args), self.memory_order(args[2]));
                self.atomic_store(address, type_of(1), value, order);
                Operand::UNDEFINED
            }
            AtomicFetch(op) | AtomicUpdate(op) => {
                let ([address, value], order) = (self.values(args), self.memory_order(args[2]));
                self.atomic_update(op, address, type_of(1), value, order)[usize::from(intrinsic == AtomicUpdate(op))]
            }
            AtomicCompareExchange => {
                let ([address, expected, desired], order) = (self.values(args), self.memory_order(args[3]));
                self.compare_exchange([address, expected], type_of(2), desired, order)
            }
            ThreadFence | SignalFence => {
                let order = self.memory_order(args[0]);
                let order = if intrinsic == SignalFence { MemoryOrder::Relaxed } else { order };
                self.code.emit(Inst::nullary(Op::Fence, IrType::Void).with_order(order))
            }
            New(_) | SafePoint | Collect | PoolMark | PoolRelease => self.unexpanded(),
        }
    }

    /// Evaluates the first arguments.
    fn values<const COUNT: usize>(&mut self, args: &[ExprId]) -> [Operand; COUNT] {
        std::array::from_fn(|number| self.value(args[number]))
    }

    /// Whether evaluating it is sure to change nothing.
    fn is_pure(&self, id: ExprId, depth: u32) -> bool {
        use ExprKind::*;
        let pure = |inner: ExprId| depth > 0 && self.is_pure(inner, depth - 1);
        let reads_plainly = !self.body[id].ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC);
        match self.body[id].kind {
            Constant(_) | WideConstant(_) | LabelAddress(_) | SizeOf(_) => true,
            Local(_) | Global(_) => reads_plainly,
            Deref(inner) | Member(inner, _) | View(inner, _) => reads_plainly && pure(inner),
            Index(array, index) => reads_plainly && pure(array) && pure(index),
            AddressOf(inner) | Convert(inner) | Unary(_, inner) | Not(inner) => pure(inner),
            Binary(_, left, right) | Compare(_, left, right) | Offset(_, left, right) | Distance(left, right) => {
                pure(left) && pure(right)
            }
            AndThen(left, right) | OrElse(left, right) | Sequence(left, right) => pure(left) && pure(right),
            Conditional(condition, arms) => pure(condition) && self.body[arms].iter().all(|&arm| pure(arm)),
            Intrinsic(kind, _) => matches!(
                kind,
                brisk_tree::Intrinsic::IsConstant
                    | brisk_tree::Intrinsic::ObjectSize
                    | brisk_tree::Intrinsic::VaArgPackLength
            ),
            _ => false,
        }
    }

    fn count_bits(&mut self, intrinsic: Intrinsic, arg: ExprId) -> Operand {
        let ty = self.body[arg].ty;
        let (bits, narrow) = (self.int_type(ty).bits, self.types.machine_type(ty));
        let (value, wide) = (self.value(arg), narrow.max(IrType::I32));
        let value = self.code.resize(wide, narrow, false, value);
        let op = match intrinsic {
            Intrinsic::LeadingZeros => Op::LeadingZeros,
            Intrinsic::TrailingZeros => Op::TrailingZeros,
            _ => Op::PopCount,
        };
        let mut count = self.code.unary(op, wide, value);
        if op == Op::LeadingZeros && bits < wide.bits() {
            count = self.code.binary(Op::Sub, wide, count, Operand::int((wide.bits() - bits) as i32));
        }
        self.code.resize(IrType::I32, wide, false, count)
    }

    fn sign_bit(&mut self, ty: Type, value: Operand) -> Operand {
        let machine = self.types.machine_type(ty);
        let (top, bits) = match machine.float_format() {
            Some(format) if format.bits() > 64 => {
                let address = self.in_memory(ty, value);
                (IrType::I16, self.code.load(IrType::I16, address, format.bits() as i32 / 8 - 2))
            }
            _ => {
                let whole = IrType::int(machine.size().into());
                (whole, self.bits_of(whole, ty, value))
            }
        };
        self.code.compare(Condition::Less, top, bits, Operand::ZERO)
    }

    /// The ordered comparison only sees numbers, so it has no NaN to signal.
    fn quiet_compare(&mut self, comparison: Comparison, ty: Type, [left, right]: [Operand; 2]) -> Operand {
        let machine = self.types.machine_type(ty);
        let [ordered, unordered, join] = [(); 3].map(|()| self.new_block());
        self.branch(Condition::Ordered, machine, left, right, [ordered, unordered]);
        self.enter(unordered);
        self.jump_with(join, &[Operand::int(comparison.holds(None).into())]);
        self.enter(ordered);
        let holds = self.code.compare(self.condition_for(comparison, ty), machine, left, right);
        self.jump_with(join, &[holds]);
        self.enter(join);
        self.code.function.add_param(join, IrType::I32).into()
    }
}
