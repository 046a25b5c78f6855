//! Vectors of any size. They live in memory; an operation works on register-sized runs where the
//! target has an instruction for it, and lane by lane otherwise.

use brisk_ir::{Op, Operand, Type as IrType};
use brisk_tree::{BinaryOp, Comparison, ExprId, Type, TypeKind, UnaryOp};

use crate::Lowering;
use crate::arithmetic::{float_operation, int_operation};
use crate::condition::Test;

impl Lowering<'_> {
    fn shape(&self, ty: Type) -> (Type, u32) {
        let TypeKind::Vector { lane, count } = self.types.kind(ty) else { unreachable!("the tree has a vector here") };
        (lane, count)
    }

    fn lane_type(&self, ty: Type) -> IrType {
        self.types.machine_type(self.shape(ty).0)
    }

    fn lane(&mut self, ty: Type, vector: Operand, number: u32) -> Operand {
        let machine = self.lane_type(ty);
        self.code.load(machine, vector, (number * machine.size()) as i32)
    }

    /// A new vector of type `ty`, made of runs of type `run`.
    fn assemble(&mut self, ty: Type, run: IrType, mut make: impl FnMut(&mut Self, u32) -> Operand) -> Operand {
        let room = self.temporary(ty);
        for number in 0..self.types.size(ty) as u32 / run.size() {
            let value = make(self, number);
            self.code.store(run, room, (number * run.size()) as i32, value);
        }
        room
    }

    pub(crate) fn vector_from_lanes(&mut self, ty: Type, make: impl FnMut(&mut Self, u32) -> Operand) -> Operand {
        self.assemble(ty, self.lane_type(ty), make)
    }

    /// The widest register type that a vector is a whole number of.
    fn register_run(&self, ty: Type) -> Option<IrType> {
        self.lane_type(ty).vector(self.target.vector_size().min(self.types.size(ty) as u32))
    }

    pub(crate) fn vector_binary(&mut self, op: BinaryOp, ty: Type, left: Operand, right: Operand) -> Operand {
        use BinaryOp::*;
        let (lane, machine) = (self.shape(ty).0, self.lane_type(ty));
        let operation =
            if machine.is_float() { float_operation(op) } else { int_operation(op, self.types.is_signed(lane)) };
        let has_instruction = machine.is_float()
            || matches!((op, machine), (Add | Subtract | And | Or | Xor, _) | (Multiply, IrType::I16 | IrType::I32));
        let run = self.register_run(ty).filter(|_| has_instruction).unwrap_or(machine);
        self.assemble(ty, run, |this, number| {
            let [left, right] = [left, right].map(|vector| this.code.load(run, vector, (number * run.size()) as i32));
            this.code.binary(operation, run, left, right)
        })
    }

    pub(crate) fn vector_unary(&mut self, op: UnaryOp, ty: Type, vector: Operand) -> Operand {
        let machine = self.lane_type(ty);
        let operation = match op {
            UnaryOp::Complement => Op::Not,
            UnaryOp::Negate if machine.is_float() => Op::FNeg,
            UnaryOp::Negate => Op::Neg,
        };
        let run = self.register_run(ty).unwrap_or(machine);
        self.assemble(ty, run, |this, number| {
            let value = this.code.load(run, vector, (number * run.size()) as i32);
            this.code.unary(operation, run, value)
        })
    }

    pub(crate) fn compare_vectors(&mut self, comparison: Comparison, ty: Type, left: ExprId, right: ExprId) -> Operand {
        let (compared, mask) = (self.body[left].ty, self.lane_type(ty));
        let condition = self.condition_for(comparison, self.shape(compared).0);
        let vectors = [self.value(left), self.value(right)];
        self.vector_from_lanes(ty, |this, number| {
            let [left, right] = vectors.map(|vector| this.lane(compared, vector, number));
            let truth = this.truth_value(Test { condition, ty: this.lane_type(compared), left, right }, mask);
            this.code.unary(Op::Neg, mask, truth)
        })
    }

    pub(crate) fn splat(&mut self, ty: Type, value: Operand) -> Operand {
        let Some(run) = self.register_run(ty) else { return self.vector_from_lanes(ty, |_, _| value) };
        let filled = self.code.unary(Op::Splat, run, value);
        self.assemble(ty, run, |_, _| filled)
    }

    pub(crate) fn convert_lanes(&mut self, ty: Type, source: ExprId) -> Operand {
        let (from, vector) = (self.body[source].ty, self.value(source));
        self.vector_from_lanes(ty, |this, number| {
            let value = this.lane(from, vector, number);
            this.convert(value, this.shape(from).0, this.shape(ty).0)
        })
    }

    pub(crate) fn shuffle(&mut self, ty: Type, [first, second, indexes]: [ExprId; 3]) -> Operand {
        let (source_type, index_type) = (self.body[first].ty, self.body[indexes].ty);
        let [first, second, indexes] = [first, second, indexes].map(|id| self.value(id));
        let (count, machine) = (self.shape(source_type).1 as i32, self.lane_type(source_type));
        self.vector_from_lanes(ty, |this, number| {
            let index = this.lane(index_type, indexes, number);
            let index = this.code.resize(IrType::I32, this.lane_type(index_type), false, index);
            let in_second = this.code.binary(Op::And, IrType::I32, index, Operand::int(count));
            let vector = this.code.select(IrType::POINTER, in_second, second, first);
            let index = this.code.binary(Op::And, IrType::I32, index, Operand::int(count - 1));
            let offset = this.code.binary(Op::Mul, IrType::I32, index, Operand::int(machine.size() as i32));
            let offset = this.code.resize(IrType::I64, IrType::I32, false, offset);
            let address = this.add_to_pointer(vector, offset);
            this.code.load(machine, address, 0)
        })
    }
}
