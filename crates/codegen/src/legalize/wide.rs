//! `I128` as two `I64`s.
//!
//! An `I128` value leaves its block, and the legalizer remembers the operands that hold its halves.
//! Where a use comes before the definition in the layout, it gets two values that are filled in later.

use brisk_base::{HashMap, Loc};
use brisk_ir::{BlockId, Condition, Inst, Op, Operand, Type, Value};
use brisk_symbols::Libcall;

use super::Legalizer;

const HALF: Type = Type::I64;
const WIDE: Type = Type::I128;

impl Legalizer<'_> {
    pub(super) fn split(&mut self, operand: Operand) -> [Operand; 2] {
        let function = &mut *self.builder.function;
        if let Some(bits) = function.constant_value(operand) {
            return [bits, bits >> 64].map(|half| function.constant(HALF, half));
        }
        let Some(value) = operand.as_value() else { return [operand; 2] };
        *self.halves.entry(value).or_insert_with(|| [(); 2].map(|()| function.new_inst(Inst::NOP, Loc::NONE).into()))
    }

    /// A name for two halves, that only [`Legalizer::split`] will see.
    pub(super) fn join(&mut self, halves: [Operand; 2]) -> Operand {
        let value = self.builder.function.new_inst(Inst::NOP, Loc::NONE);
        self.halves.insert(value, halves);
        value.into()
    }

    pub(super) fn define_halves(&mut self, value: Value, halves: [Operand; 2]) {
        let Some(promised) = self.halves.insert(value, halves) else { return };
        for (promise, half) in promised.into_iter().filter_map(Operand::as_value).zip(halves) {
            self.builder.function[promise] = Inst::unary(Op::Copy, HALF, half);
            self.builder.function[self.builder.block].insts.push(promise);
        }
    }

    /// Returns, for each block that had `I128` parameters, their positions.
    pub(super) fn split_parameters(&mut self, blocks: &[BlockId]) -> HashMap<BlockId, Vec<usize>> {
        let function = &mut *self.builder.function;
        let mut positions: HashMap<BlockId, Vec<usize>> = HashMap::default();
        for &block in blocks {
            for position in 0..function[block].params.len() {
                let param = function[block].params[position];
                if function[param].ty == WIDE {
                    function[param].ty = HALF;
                    self.halves.insert(param, [param.into(), function.add_param(block, HALF).into()]);
                    positions.entry(block).or_default().push(position);
                }
            }
        }
        positions
    }

    pub(super) fn split_arguments(&mut self, blocks: &[BlockId], positions: HashMap<BlockId, Vec<usize>>) {
        for &block in blocks.iter().filter(|_| !positions.is_empty()) {
            let mut edges = std::mem::take(&mut self.builder.function[block].edges);
            for edge in &mut edges {
                for &position in positions.get(&edge.target).into_iter().flatten() {
                    let [low, high] = self.split(edge.args[position]);
                    edge.args[position] = low;
                    edge.args.push(high);
                }
            }
            self.builder.function[block].edges = edges;
        }
    }

    pub(super) fn rewrite_wide(&mut self, inst: Inst) -> Operand {
        use Op::*;
        let Inst { op, ty, a, b, c, .. } = inst;
        let halves = match op {
            Truncate => {
                let [low, _] = self.split(a);
                return self.resize(ty, HALF, false, low);
            }
            Compare => return self.compare_wide(inst.condition(), a, b),
            SDiv | UDiv | SRem | URem => return self.divide_wide(op, a, b),
            UMulHigh | SMulHigh => return self.multiply_high_wide(op, a, b),
            Neg => return self.emit(Inst::binary(Sub, ty, Operand::ZERO, a)),
            SignExtend | ZeroExtend => {
                let low = self.resize(HALF, inst.source(), op == SignExtend, a);
                [low, if op == SignExtend { self.with_constant(AShr, HALF, low, 63) } else { Operand::ZERO }]
            }
            Load | Store => {
                let values = if op == Store { self.split(c) } else { [c; 2] };
                let half = |index: usize| Inst {
                    ty: HALF,
                    b: Operand::int(b.number() + 8 * index as i32),
                    c: values[index],
                    ..inst
                };
                [self.emit(half(0)), self.emit(half(1))]
            }
            Select => {
                let (then, otherwise) = (self.split(b), self.split(c));
                [0, 1].map(|index| self.select(HALF, a, then[index], otherwise[index]))
            }
            _ => {
                let (left, right) = (self.split(a), self.split(b));
                self.on_halves(op, left, right)
            }
        };
        self.join(halves)
    }

    fn on_halves(&mut self, op: Op, a: [Operand; 2], b: [Operand; 2]) -> [Operand; 2] {
        use Op::*;
        match op {
            And | Or | Xor => [0, 1].map(|index| self.binary(op, HALF, a[index], b[index])),
            Not => a.map(|half| self.unary(Not, HALF, half)),
            ByteSwap => [a[1], a[0]].map(|half| self.unary(ByteSwap, HALF, half)),
            Add | Sub => {
                let high = self.binary(op, HALF, a[1], b[1]);
                let low = self.binary(op, HALF, a[0], b[0]);
                let carry = self.compare(Condition::Below, HALF, if op == Add { low } else { a[0] }, b[0]);
                let carry = self.resize(HALF, Type::I32, false, carry);
                [low, self.binary(op, HALF, high, carry)]
            }
            Mul if self.is_sign_extended(a) && self.is_sign_extended(b) => {
                [Mul, SMulHigh].map(|op| self.binary(op, HALF, a[0], b[0]))
            }
            Mul => {
                let [low, mut high] = [Mul, UMulHigh].map(|op| self.binary(op, HALF, a[0], b[0]));
                for (left, right) in [(a[0], b[1]), (a[1], b[0])] {
                    let cross = self.binary(Mul, HALF, left, right);
                    high = self.binary(Add, HALF, high, cross);
                }
                [low, high]
            }
            Shl => self.shift_wide(op, a, b[0]),
            LShr | AShr => {
                let [high, low] = self.shift_wide(op, [a[1], a[0]], b[0]);
                [low, high]
            }
            PopCount => {
                let [low, high] = a.map(|half| self.unary(PopCount, HALF, half));
                [self.binary(Add, HALF, low, high), Operand::ZERO]
            }
            LeadingZeros | TrailingZeros => {
                let [first, second] = if op == LeadingZeros { [a[1], a[0]] } else { a };
                let [near, far] = [first, second].map(|half| self.unary(op, HALF, half));
                let far = self.with_constant(Add, HALF, far, 64);
                let is_empty = self.compare(Condition::Equal, HALF, first, Operand::ZERO);
                [self.select(HALF, is_empty, far, near), Operand::ZERO]
            }
            _ => a,
        }
    }

    fn is_sign_extended(&self, [low, high]: [Operand; 2]) -> bool {
        let function = &*self.builder.function;
        match function.constant_value(low) {
            Some(low) => function.constant_value(high) == Some(low >> 63),
            None => function
                .definition(high)
                .is_some_and(|inst| (inst.op, inst.a, inst.b) == (Op::AShr, low, Operand::int(63))),
        }
    }

    /// Bits move from the half `from` into the half `into`. The result is in that order too.
    fn shift_wide(&mut self, op: Op, [from, into]: [Operand; 2], count: Operand) -> [Operand; 2] {
        let (forward, backward) = if op == Op::Shl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
        let fill =
            |this: &mut Self| if op == Op::AShr { this.with_constant(op, HALF, from, 63) } else { Operand::ZERO };
        let constant = count.as_int().map(|count| count & 127);
        let (count_in_half, crossing) = match constant {
            Some(0) => return [from, into],
            Some(count @ 64..) => return [fill(self), self.binary(op, HALF, from, Operand::int(count - 64))],
            Some(count) => (Operand::int(count), self.binary(backward, HALF, from, Operand::int(64 - count))),
            None => {
                // Two steps, since a count of zero would need a shift by 64.
                let count = self.with_constant(Op::And, HALF, count, 63);
                let rest = self.with_constant(Op::Xor, HALF, count, 63);
                let first_step = self.with_constant(backward, HALF, from, 1);
                (count, self.binary(backward, HALF, first_step, rest))
            }
        };
        let moved = self.binary(forward, HALF, into, count_in_half);
        let near = [self.binary(op, HALF, from, count_in_half), self.binary(Op::Or, HALF, moved, crossing)];
        if constant.is_some() {
            return near;
        }
        let far = [fill(self), near[0]];
        let whole_half = self.with_constant(Op::And, HALF, count, 64);
        let is_far = self.resize(Type::I32, HALF, false, whole_half);
        [0, 1].map(|index| self.select(HALF, is_far, far[index], near[index]))
    }

    fn compare_wide(&mut self, condition: Condition, a: Operand, b: Operand) -> Operand {
        use Condition::*;
        let (a, b) = (self.split(a), self.split(b));
        let unsigned = match condition {
            Equal | NotEqual => {
                let [low, high] = [0, 1].map(|index| self.binary(Op::Xor, HALF, a[index], b[index]));
                let difference = self.binary(Op::Or, HALF, low, high);
                return self.compare(condition, HALF, difference, Operand::ZERO);
            }
            Less => Below,
            LessEqual => BelowEqual,
            Greater => Above,
            GreaterEqual => AboveEqual,
            _ => condition,
        };
        let by_low = self.compare(unsigned, HALF, a[0], b[0]);
        let by_high = self.compare(condition, HALF, a[1], b[1]);
        let is_tied = self.compare(Equal, HALF, a[1], b[1]);
        self.select(Type::I32, is_tied, by_low, by_high)
    }

    fn divide_wide(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let power = self.builder.function.constant_value(b).filter(|&bits| bits.count_ones() == 1);
        let callee = match (op, power) {
            (Op::UDiv, Some(power)) => return self.with_constant(Op::LShr, WIDE, a, power.trailing_zeros().into()),
            (Op::URem, Some(power)) => return self.with_constant(Op::And, WIDE, a, power.wrapping_sub(1)),
            (Op::SDiv, _) => Libcall::DivideI128,
            (Op::UDiv, _) => Libcall::DivideU128,
            (Op::SRem, _) => Libcall::RemainderI128,
            _ => Libcall::RemainderU128,
        };
        self.call(callee, &[(WIDE, a), (WIDE, b)], WIDE)
    }

    /// Long multiplication with two digits. A negative factor was read as `2^128` too large.
    fn multiply_high_wide(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let [left, right] = [a, b].map(|factor| self.split(factor).map(|digit| self.join([digit, Operand::ZERO])));
        let multiply_add = |this: &mut Self, left, right, addend| {
            let product = this.binary(Op::Mul, WIDE, left, right);
            let sum = this.binary(Op::Add, WIDE, product, addend);
            this.split(sum).map(|digit| this.join([digit, Operand::ZERO]))
        };
        let [_, carry] = multiply_add(self, left[0], right[0], Operand::ZERO);
        let [middle, first_carry] = multiply_add(self, left[1], right[0], carry);
        let [_, second_carry] = multiply_add(self, left[0], right[1], middle);
        let product = self.binary(Op::Mul, WIDE, left[1], right[1]);
        let carries = self.binary(Op::Add, WIDE, first_carry, second_carry);
        let mut high = self.binary(Op::Add, WIDE, product, carries);
        for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| op == Op::SMulHigh) {
            let sign = self.with_constant(Op::AShr, WIDE, factor, 127);
            let excess = self.binary(Op::And, WIDE, sign, other);
            high = self.binary(Op::Sub, WIDE, high, excess);
        }
        high
    }
}
