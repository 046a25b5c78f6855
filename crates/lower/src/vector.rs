//! Vectors of any size. They live in memory; an operation works on register-sized runs where the
//! target has an instruction for it, and lane by lane otherwise. Copies go by runs too, so that the
//! optimizer sees a variable only as whole registers and can keep it in them.

use brisk_ir::{Access, Inst, Op, Operand, Type as IrType};
use brisk_target::{Arch, Features};
use brisk_tree::{BinaryOp, Comparison, ExprId, ExprKind, Intrinsic, Type, TypeKind, UnaryOp};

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

    pub(crate) fn vector_from_lanes(&mut self, ty: Type, mut make: impl FnMut(&mut Self, u32) -> Operand) -> Operand {
        let lane = self.lane_type(ty);
        let Some(run) = lane.vector(16).filter(|_| self.types.size(ty) >= 16) else {
            return self.assemble(ty, lane, make);
        };
        let lanes: Vec<_> = (0..self.shape(ty).1).map(|number| make(self, number)).collect();
        if self.is_repeated(&lanes) {
            return self.splat(ty, lanes[0]);
        }
        self.assemble(ty, run, |this, number| {
            this.gather(run, &lanes[(number * run.lanes()) as usize..][..run.lanes() as usize])
        })
    }

    /// A 16-byte register with these lanes.
    fn gather(&mut self, run: IrType, lanes: &[Operand]) -> Operand {
        let (bits, function) = (run.lane().bits(), &*self.code.function);
        let (known, unknown): (Vec<_>, Vec<_>) =
            (0..).zip(lanes).partition(|(_, lane)| function.constant_value(**lane).is_some());
        let placed = |&(at, &lane): &(u32, &Operand)| {
            (function.constant_value(lane).unwrap_or(0) & ((1 << bits) - 1)) << (at * bits)
        };
        let constant = known.iter().map(placed).fold(0, |all, lane| all | lane);
        // Every processor can interleave, where the older ones cannot insert 32 bits.
        if let (&[a, b, c, d], false) = (lanes, unknown.is_empty()) {
            let [low, high] = [[a, b], [c, d]].map(|pair| {
                let [first, second] = pair.map(|lane| self.code.unary(Op::Splat, run, lane));
                let both = self.code.binary(Op::InterleaveLow, run, first, second);
                self.code.convert(Op::Bitcast, IrType::I64x2, run, both)
            });
            let all = self.code.binary(Op::InterleaveLow, IrType::I64x2, low, high);
            return self.code.convert(Op::Bitcast, run, IrType::I64x2, all);
        }
        let start = self.code.constant(run, constant);
        let insert = |vector, (at, &lane): (u32, _)| {
            self.code.emit(Inst::new(Op::InsertLane, run, vector, Operand::int(at as i32), lane))
        };
        unknown.into_iter().fold(start, insert)
    }

    /// The widest register type that a vector is a whole number of, and that there is arithmetic for.
    fn register_run(&self, ty: Type) -> Option<IrType> {
        let lane = self.lane_type(ty);
        let widest = if lane.is_float() { self.widest_register().min(32) } else { self.target.vector_size() };
        lane.vector(widest.min(self.types.size(ty) as u32))
    }

    fn widest_register(&self) -> u32 {
        let has = |features| u32::from(self.target.features.contains(features));
        16 << has(Features::AVX) << has(Features::AVX512F)
    }

    /// Returns whether `ty` is a vector of a few registers, and so has been copied.
    pub(crate) fn copy_vector(&mut self, ty: Type, to: Operand, from: Operand, access: Access) -> bool {
        const MOST_RUNS: u64 = 4;
        let TypeKind::Vector { lane, .. } = self.types.kind(ty) else { return false };
        let size = self.types.size(ty);
        let run = match size {
            // AArch64 keeps a short vector where it keeps a double.
            8 if self.target.arch == Arch::Aarch64 => Some(IrType::F64),
            _ => self.types.machine_type(lane).vector(size.min(self.widest_register().into()) as u32),
        };
        let has_registers = !self.target.features.contains(Features::NO_SSE);
        let Some(run) = run.filter(|run| has_registers && size <= MOST_RUNS * u64::from(run.size())) else {
            return false;
        };
        for offset in (0..size as i32).step_by(run.size() as usize) {
            let value = self.code.emit(Inst::load(run, from, offset, access));
            self.code.append(Inst::store(run, to, offset, value, access));
        }
        true
    }

    /// The scalar in every lane of `vector`, if the last instruction finished making it so.
    fn just_splatted(&self, vector: Operand) -> Option<Operand> {
        let function = &*self.code.function;
        let store = function[*function[self.code.block].insts.last()?];
        let stored = (store.op == Op::Store && store.a == vector).then(|| function.definition(store.c))??;
        (stored.op == Op::Splat).then_some(stored.a)
    }

    /// Whether the lanes are one variable, read again and again with nothing in between.
    fn is_repeated(&self, lanes: &[Operand]) -> bool {
        let function = &*self.code.function;
        let is_read = |(at, lane): (usize, &Operand)| {
            let (first, value) = (lanes[0].as_value()?, lane.as_value()?);
            let inst = function[value];
            Some(
                value.index() == first.index() + at
                    && inst == function[first]
                    && inst.op == Op::Load
                    && inst.access() != Access::VOLATILE,
            )
        };
        lanes.iter().enumerate().all(|lane| is_read(lane) == Some(true))
    }

    pub(crate) fn vector_binary(&mut self, op: BinaryOp, ty: Type, left: Operand, right: Operand) -> Operand {
        use BinaryOp::*;
        let (lane, machine) = (self.shape(ty).0, self.lane_type(ty));
        let operation =
            if machine.is_float() { float_operation(op) } else { int_operation(op, self.types.is_signed(lane)) };
        if let (ShiftLeft | ShiftRight, Some(run), Some(count)) = (op, self.register_run(ty), self.just_splatted(right))
        {
            let count = self.code.resize(IrType::I32, machine, false, count);
            return self.assemble(ty, run, |this, number| {
                let value = this.code.load(run, left, (number * run.size()) as i32);
                this.code.binary(operation, run, value, count)
            });
        }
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
        if let Some(run) = self.register_run(compared) {
            return self.assemble(ty, brisk_ir::mask_type(run), |this, number| {
                let [left, right] = vectors.map(|vector| this.code.load(run, vector, (number * run.size()) as i32));
                this.code.emit(Inst { ty: brisk_ir::mask_type(run), ..Inst::compare(condition, run, left, right) })
            });
        }
        self.vector_from_lanes(ty, |this, number| {
            let [left, right] = vectors.map(|vector| this.lane(compared, vector, number));
            let truth = this.truth_value(Test { condition, ty: this.lane_type(compared), left, right }, mask);
            this.code.unary(Op::Neg, mask, truth)
        })
    }

    pub(crate) fn splat(&mut self, ty: Type, value: Operand) -> Operand {
        let Some(run) = self.register_run(ty) else { return self.assemble(ty, self.lane_type(ty), |_, _| value) };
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
        let constants: Option<Vec<_>> = match self.body[indexes].kind {
            ExprKind::Intrinsic(Intrinsic::Compose, lanes) => {
                self.body[lanes].iter().map(|&lane| self.body.constant_value(lane)).collect()
            }
            _ => None,
        };
        let [first, second, indexes] = [first, second, indexes].map(|id| self.value(id));
        let (count, machine) = (self.shape(source_type).1 as i32, self.lane_type(source_type));
        self.vector_from_lanes(ty, |this, number| {
            if let Some(constants) = &constants {
                let index = constants.get(number as usize).map_or(0, |&index| index as i32);
                return this.lane(
                    source_type,
                    if index & count == 0 { first } else { second },
                    (index & (count - 1)) as u32,
                );
            }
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
