//! Rewrites what the machine lacks in terms of what it has, so that a selector needs no control flow.
//!
//! Afterwards there is no `Switch`, no `I128`, no arithmetic on `F16` or `F128`, no unsigned float
//! conversion, no narrow or constant division, no long `MemCopy` or `MemSet`, and no block parameter or
//! `Select` of type `F80`. Each rewrite builds with [`Legalizer::emit`], which rewrites in turn, so it
//! need only take one step. A function that has none of these costs one table look-up an instruction.

mod division;
mod floats;
mod integers;
mod switch;
mod vectors;
mod wide;

use brisk_base::{HashMap, Loc};
use brisk_ir::debug::Home;
use brisk_ir::{BlockId, Builder, Condition, Function, Inst, Op, Operand, Slot, SlotId, Type, Value};
use brisk_symbols::Libcall;
use brisk_target::{Features, Target};

/// What differs between machines.
#[derive(Clone, Copy)]
pub struct Machine {
    /// For each operation, the types on which it may need rewriting. See [`suspects`].
    pub suspects: &'static [u32; 256],
    /// Comparisons, right shifts and their like work on 8 and 16 bits.
    pub has_narrow_arithmetic: bool,
    /// It converts between floats and unsigned integers, and loads, stores and converts an `F16`.
    pub has_all_conversions: bool,
    pub has_population_count: bool,
    /// The most bytes that the selector copies or fills in line.
    pub longest_inline_copy: i32,
    pub prefers_small_code: bool,
    pub jump_tables: bool,
    /// Whether the selector takes an instruction on vectors.
    pub has_vector_operation: fn(&Inst, Features) -> bool,
}

/// Returns whether it changed anything.
pub fn run(function: &mut Function, machine: &Machine) -> bool {
    let rewrites = function.insts.iter().any(|inst| !machine.takes(function, inst));
    if rewrites {
        Legalizer::run(function, machine);
    }
    let had_switches = !function.switches.is_empty() && switch::lower_all(function, machine);
    rewrites || had_switches
}

/// Replaces each slot that is aligned beyond the stack by an aligned address within a larger slot.
pub fn pad_slots(function: &mut Function, stack_align: u64) {
    let is_over_aligned = |slot: &Slot| u64::from(slot.align) > stack_align;
    if !function.slots.iter().any(is_over_aligned) {
        return;
    }
    for variable in &mut function.debug.variables {
        if let Home::Slot(slot) = variable.home
            && is_over_aligned(&function.slots[slot])
        {
            variable.home = Home::WithinSlot(slot, function.slots[slot].align);
        }
    }
    let mut aligned: HashMap<Operand, Operand> = HashMap::default();
    let mut prefix = Vec::new();
    for id in function.slots.ids() {
        let slot = function.slots[id];
        if is_over_aligned(&slot) {
            let (size, align) = (slot.size.saturating_add(slot.align - 1), stack_align as u32);
            function.slots[id] = Slot { size, align, ..slot };
            let [last, mask] =
                [i128::from(slot.align) - 1, -i128::from(slot.align)].map(|n| function.constant(Type::I64, n));
            let end = function.new_inst(Inst::binary(Op::Add, Type::I64, id.into(), last), Loc::NONE);
            let address = function.new_inst(Inst::binary(Op::And, Type::I64, end.into(), mask), Loc::NONE);
            prefix.extend([end, address]);
            aligned.insert(id.into(), address.into());
        }
    }
    for inst in function.insts.iter_mut().filter(|inst| inst.op == Op::SlotEnd && aligned.contains_key(&inst.a)) {
        *inst = Inst::NOP;
    }
    for block in function.layout.clone() {
        function.map_uses(block, |operand| aligned.get(&operand).copied().unwrap_or(operand));
    }
    let entry = function.entry();
    function[entry].insts.splice(..0, prefix);
}

/// Whether an operation on a narrow integer would see the bits above it in a register.
const fn sees_upper_bits(op: Op) -> bool {
    use Op::*;
    matches!(op, Compare | Branch | LShr | AShr | RotateLeft | SMin | SMax | UMin | UMax | Abs)
}

/// For each operation, the types on which it may need rewriting, as a mask.
pub const fn suspects(has_narrow_arithmetic: bool) -> [u32; 256] {
    let unusual = !0 << Type::F80 as u32 | 1 << Type::I128 as u32 | 1 << Type::F16 as u32;
    let mut table = [unusual; 256];
    let mut index = 0;
    while index < Op::ALL.len() {
        use Op::*;
        if let SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh | PopCount | Compare | Truncate | Bitcast
        | UnsignedToFloat | SignedToFloat | FloatToUnsigned | FloatToSigned | FloatConvert | MemCopy | MemSet =
            Op::ALL[index]
        {
            table[index] = !0;
        }
        if !has_narrow_arithmetic && sees_upper_bits(Op::ALL[index]) {
            table[index] |= 1 << Type::I8 as u32 | 1 << Type::I16 as u32;
        }
        index += 1;
    }
    table
}

const fn is_soft(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::F128)
}

const fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

/// The type of the operands.
fn operand_type(inst: &Inst) -> Type {
    if inst.op.is_conversion() || inst.op == Op::Compare { inst.source() } else { inst.ty }
}

impl Machine {
    #[inline(always)]
    fn takes(&self, function: &Function, inst: &Inst) -> bool {
        self.suspects[inst.op as usize] >> inst.ty as u32 & 1 == 0 || self.takes_suspect(function, inst)
    }

    #[inline(never)]
    fn takes_suspect(&self, function: &Function, inst: &Inst) -> bool {
        use Op::*;
        let (ty, source) = (inst.ty, operand_type(inst));
        match inst.op {
            // The selector refuses these where their types are wrong.
            Call | Result | Asm | Nop => true,
            _ if ty == Type::I128 || source == Type::I128 => false,
            Param | Select if ty == Type::F80 => false,
            Bitcast => ty != Type::F80 && source != Type::F80,
            Load | Store => ty != Type::F16 || self.has_all_conversions,
            Param | Copy => true,
            _ if ty.is_vector() => (self.has_vector_operation)(inst, function.features),
            SDiv | UDiv | SRem | URem => ty >= Type::I32 && division::divisor(function, inst, self).is_none(),
            SMulHigh | UMulHigh => ty == Type::I64,
            PopCount => self.has_population_count,
            UnsignedToFloat | FloatToUnsigned => self.has_all_conversions && !is_soft(ty) && !is_soft(source),
            FloatConvert if self.has_all_conversions => ty != Type::F128 && source != Type::F128,
            op if !self.has_narrow_arithmetic && sees_upper_bits(op) && is_narrow(source) => false,
            MemCopy | MemSet => inst.c.as_int().is_some_and(|size| (0..=self.longest_inline_copy).contains(&size)),
            FAdd | FSub | FMul | FDiv | Compare | Branch | SignedToFloat | FloatToSigned | FloatConvert => {
                !is_soft(ty) && !is_soft(source)
            }
            FSqrt => ty != Type::F16,
            _ => true,
        }
    }
}

struct Legalizer<'a> {
    builder: Builder<'a>,
    machine: &'a Machine,
    /// The low and the high half of each `I128`.
    halves: HashMap<Value, [Operand; 2]>,
}

impl Legalizer<'_> {
    fn run(function: &mut Function, machine: &Machine) {
        let blocks = function.layout.clone();
        let mut legalizer =
            Legalizer { builder: Builder::new(function, blocks[0]), machine, halves: HashMap::default() };
        let wide_blocks = legalizer.split_parameters(&blocks);
        for &block in &blocks {
            legalizer.block(block);
        }
        legalizer.split_arguments(&blocks, wide_blocks);
        floats::pass_extended_in_slots(function, &blocks);
    }

    fn block(&mut self, block: BlockId) {
        let function = &mut *self.builder.function;
        if function[block].insts.iter().all(|&value| self.machine.takes(function, &function[value])) {
            return;
        }
        self.builder.block = block;
        for value in std::mem::take(&mut function[block].insts) {
            let function = &mut *self.builder.function;
            let inst = function[value];
            if self.machine.takes(function, &inst) {
                function[block].insts.push(value);
                continue;
            }
            self.builder.loc = function.location(value);
            let first_new = function.insts.next_id();
            let result = self.rewrite(inst);
            if inst.result_type() == Type::I128 {
                let halves = self.split(result);
                self.define_halves(value, halves);
            }
            let function = &mut *self.builder.function;
            let last = function[block].insts.last().copied().filter(|&last| last >= first_new && result == last.into());
            function[value] = match (inst.result_type(), last) {
                (Type::I128 | Type::Void, _) => Inst::NOP,
                (_, Some(last)) => {
                    function[block].insts.pop();
                    std::mem::replace(&mut function[last], Inst::NOP)
                }
                (ty, None) => Inst::unary(Op::Copy, ty, result),
            };
            if function[value].op != Op::Nop {
                function[block].insts.push(value);
            }
        }
    }

    fn rewrite(&mut self, inst: Inst) -> Operand {
        use Op::*;
        let (ty, source) = (inst.ty, operand_type(&inst));
        match inst.op {
            Bitcast => {
                let slot = self.scratch(ty);
                self.store(source, slot, 0, inst.a);
                self.load(ty, slot, 0)
            }
            Branch | Compare if is_narrow(source) => {
                let signed = (Condition::Less..Condition::Below).contains(&inst.condition());
                let [a, b] = [inst.a, inst.b].map(|operand| self.resize(Type::I32, source, signed, operand));
                self.emit(Inst { ty: Type::I32, a, b, ..inst.with_source(Type::I32) })
            }
            Branch => {
                let holds = self.compare(inst.condition(), ty, inst.a, inst.b);
                self.emit(Inst::branch(Condition::NotEqual, Type::I32, holds, Operand::ZERO))
            }
            MemCopy => self.memory_call(Libcall::MemCopy, inst, (Type::I64, inst.b)),
            MemSet => {
                let byte = self.resize(Type::I32, Type::I8, false, inst.b);
                self.memory_call(Libcall::MemSet, inst, (Type::I32, byte))
            }
            SMin | SMax | UMin | UMax | Abs | RotateLeft => self.rewrite_composite(inst),
            _ if ty.is_vector() => self.rewrite_vector(inst),
            _ if ty.is_float() || source.is_float() => self.rewrite_float(inst),
            _ if ty == Type::I128 || source == Type::I128 => self.rewrite_wide(inst),
            PopCount => self.population_count(ty, inst.a),
            _ => match division::divisor(self.builder.function, &inst, self.machine) {
                Some(divisor) if ty >= Type::I32 => self.divide(inst, divisor),
                _ => self.widen(inst),
            },
        }
    }

    fn memory_call(&mut self, callee: Libcall, inst: Inst, second: (Type, Operand)) -> Operand {
        self.call(callee, &[(Type::I64, inst.a), second, (Type::I64, inst.c)], Type::Void)
    }

    /// Appends an instruction, or what stands for it.
    fn emit(&mut self, inst: Inst) -> Operand {
        if self.machine.takes(self.builder.function, &inst) { self.builder.emit(inst) } else { self.rewrite(inst) }
    }

    fn constant(&mut self, ty: Type, value: i128) -> Operand {
        let lane = self.builder.constant(ty.lane(), value);
        if ty.is_vector() && value != 0 { self.unary(Op::Splat, ty, lane) } else { lane }
    }

    fn unary(&mut self, op: Op, ty: Type, a: Operand) -> Operand {
        self.emit(Inst::unary(op, ty, a))
    }

    /// Leaves out what a zero makes needless, since the halves of an `I128` are often zero.
    fn binary(&mut self, op: Op, ty: Type, a: Operand, b: Operand) -> Operand {
        use Op::*;
        match (op, a, b) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, other, Operand::ZERO)
            | (Add | Or | Xor, Operand::ZERO, other) => other,
            (Mul | And | UMulHigh, _, Operand::ZERO) | (Mul | And | UMulHigh | Shl | LShr | AShr, Operand::ZERO, _) => {
                Operand::ZERO
            }
            _ => self.emit(Inst::binary(op, ty, a, b)),
        }
    }

    fn with_constant(&mut self, op: Op, ty: Type, a: Operand, b: i128) -> Operand {
        let b = self.builder.constant(ty, b);
        self.binary(op, ty, a, b)
    }

    fn convert(&mut self, op: Op, to: Type, from: Type, a: Operand) -> Operand {
        self.emit(Inst::convert(op, to, from, a))
    }

    fn resize(&mut self, to: Type, from: Type, signed: bool, a: Operand) -> Operand {
        match to {
            _ if to == from || a.is_constant() => self.builder.resize(to, from, signed, a),
            _ if to < from => self.convert(Op::Truncate, to, from, a),
            _ => self.convert(if signed { Op::SignExtend } else { Op::ZeroExtend }, to, from, a),
        }
    }

    /// On integer vectors too.
    fn compare(&mut self, condition: Condition, ty: Type, a: Operand, b: Operand) -> Operand {
        let compare = Inst::compare(condition, ty, a, b);
        self.emit(if ty.is_vector() { Inst { ty, ..compare } } else { compare })
    }

    fn select(&mut self, ty: Type, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.emit(Inst::new(Op::Select, ty, condition, then, otherwise))
    }

    fn load(&mut self, ty: Type, base: Operand, offset: i32) -> Operand {
        self.emit(Inst::load(ty, base, offset, brisk_ir::Access::ANY))
    }

    fn store(&mut self, ty: Type, base: Operand, offset: i32, value: Operand) {
        self.emit(Inst::store(ty, base, offset, value, brisk_ir::Access::ANY));
    }

    fn scratch(&mut self, ty: Type) -> Operand {
        new_slot(self.builder.function, ty).into()
    }

    /// An `I128` travels as its halves.
    fn call(&mut self, callee: Libcall, args: &[(Type, Operand)], result: Type) -> Operand {
        let mut pieces = Vec::new();
        for &(ty, arg) in args {
            match ty {
                Type::I128 => pieces.extend(self.split(arg).map(|half| (Type::I64, half))),
                _ => pieces.push((ty, arg)),
            }
        }
        let types = if result == Type::I128 { [Type::I64; 2] } else { [result, Type::Void] };
        let results = self.builder.call_scalars(callee.symbol().into(), &pieces, types);
        if result == Type::I128 { self.join(results) } else { results[0] }
    }
}

fn new_slot(function: &mut Function, ty: Type) -> SlotId {
    function.slots.push(Slot { size: ty.size(), align: ty.size().min(Target::STACK_ALIGN as u32), name: None })
}
