//! Appending instructions to the end of a block.

use brisk_base::Loc;

use crate::{Access, BlockId, Case, Condition, Edge, Function, Inst, Op, Operand, Parameter, Signature, Type, Value};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: BlockId,
    /// The location that new instructions get.
    pub loc: Loc,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: BlockId) -> Self {
        Self { function, block, loc: Loc::NONE }
    }

    /// Puts a block at the end of the layout and continues in it.
    #[inline]
    pub fn start(&mut self, block: BlockId) {
        self.function.layout.push(block);
        self.block = block;
    }

    #[inline(always)]
    pub fn append(&mut self, inst: Inst) -> Value {
        // With every rare case behind one call, the caller has no registers to save.
        let (all, own) = (&mut self.function.insts, &mut self.function.blocks[self.block].insts);
        if all.len() == all.capacity() || own.len() == own.capacity() || self.function.tracks_locations {
            return self.append_slowly(inst);
        }
        let value = all.next_id();
        own.push(value);
        all.push(inst)
    }

    #[inline(never)]
    fn append_slowly(&mut self, inst: Inst) -> Value {
        let value = self.function.new_inst(inst, self.loc);
        self.function.blocks[self.block].insts.push(value);
        value
    }

    #[inline(always)]
    pub fn emit(&mut self, inst: Inst) -> Operand {
        self.append(inst).into()
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, value: i128) -> Operand {
        self.function.constant(ty, value)
    }

    pub fn unary(&mut self, op: Op, ty: Type, a: Operand) -> Operand {
        self.emit(Inst::unary(op, ty, a))
    }

    pub fn binary(&mut self, op: Op, ty: Type, a: Operand, b: Operand) -> Operand {
        self.emit(Inst::binary(op, ty, a, b))
    }

    pub fn convert(&mut self, op: Op, to: Type, from: Type, a: Operand) -> Operand {
        self.emit(Inst::convert(op, to, from, a))
    }

    /// Truncates or extends an integer, as its two types need.
    #[inline]
    pub fn resize(&mut self, to: Type, from: Type, signed: bool, a: Operand) -> Operand {
        if to == from {
            return a;
        }
        if let Some(value) = self.function.constant_value(a) {
            return self.constant(to, brisk_base::int::IntType { bits: from.bits(), signed }.wrap(value));
        }
        let extend = if signed { Op::SignExtend } else { Op::ZeroExtend };
        self.convert(if to < from { Op::Truncate } else { extend }, to, from, a)
    }

    pub fn compare(&mut self, condition: Condition, source: Type, a: Operand, b: Operand) -> Operand {
        self.emit(Inst::compare(condition, source, a, b))
    }

    pub fn select(&mut self, ty: Type, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.emit(Inst::new(Op::Select, ty, condition, then, otherwise))
    }

    /// A load that may alias anything.
    pub fn load(&mut self, ty: Type, base: Operand, offset: i32) -> Operand {
        self.emit(Inst::load(ty, base, offset, Access::ANY))
    }

    /// A store that may alias anything.
    pub fn store(&mut self, ty: Type, base: Operand, offset: i32, value: Operand) {
        self.append(Inst::store(ty, base, offset, value, Access::ANY));
    }

    /// Returns the call's results, `Operand::NONE` where there are fewer.
    #[inline]
    pub fn call(&mut self, callee: Operand, signature: Signature, args: &[Operand]) -> [Operand; 2] {
        let number = Operand::int(self.function.signatures.push(signature).index() as i32);
        let args = self.function.new_list(args);
        let call = self.emit(Inst::new(Op::Call, signature.results[0], callee, args, number));
        match signature.results {
            [Type::Void, _] => [Operand::NONE; 2],
            [_, Type::Void] => [call, Operand::NONE],
            [_, second] => [call, self.binary(Op::Result, second, call, Operand::ONE)],
        }
    }

    /// Calls a function that takes plain scalars, such as a `Libcall`.
    pub fn call_scalars(&mut self, callee: Operand, args: &[(Type, Operand)], results: [Type; 2]) -> [Operand; 2] {
        let (parameters, values): (Vec<_>, Vec<_>) = args.iter().map(|&(ty, arg)| (Parameter::direct(ty), arg)).unzip();
        let signature = self.function.new_signature(&parameters, results);
        self.call(callee, signature, &values)
    }

    #[inline]
    pub fn jump(&mut self, target: BlockId, args: &[Operand]) {
        self.append(Inst::nullary(Op::Jump, Type::Void));
        self.function.blocks[self.block].edges.push(Edge { args: args.to_vec(), ..Edge::to(target) });
    }

    #[inline]
    pub fn branch(
        &mut self,
        condition: Condition,
        ty: Type,
        a: Operand,
        b: Operand,
        then: BlockId,
        otherwise: BlockId,
    ) {
        self.append(Inst::branch(condition, ty, a, b));
        self.function.blocks[self.block].edges.extend([Edge::to(then), Edge::to(otherwise)]);
    }

    /// Ends the block in a `Switch` or a `JumpTable`.
    pub fn switch(&mut self, op: Op, ty: Type, value: Operand, cases: Vec<Case>, edges: Vec<Edge>) {
        let table = Operand::int(self.function.switches.push(cases).index() as i32);
        self.append(Inst::new(op, ty, value, Operand::NONE, table));
        self.function.blocks[self.block].edges = edges;
    }

    #[inline]
    pub fn ret(&mut self, results: &[Operand]) {
        let results = self.function.new_list(results);
        self.append(Inst::binary(Op::Return, Type::Void, Operand::NONE, results));
    }
}
