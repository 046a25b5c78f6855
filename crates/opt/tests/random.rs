//! Optimizes random functions, and checks with an interpreter that each still does what it did.
//!
//! The functions are small and draw on few values, so the patterns that the passes look for are common.
//! `RANDOM_FUNCTIONS=1000000 cargo test -p brisk-opt --test random` tries more of them.

use brisk_base::int::{BinaryOp, IntType};
use brisk_base::{IdVec, Loc, Names};
use brisk_ir::{Access, BlockId, Builder, Case, Condition, Edge, Flags, Function, Inst, Op, Operand, OperandKind};
use brisk_ir::{Parameter, Slot, Type, Value, text};
use brisk_opt::analysis::{Summaries, fold};
use brisk_opt::{Optimizer, Options, Stage, Unit};
use brisk_symbols::{Linkage, Symbol, SymbolKind, SymbolTable};
use brisk_target::{CodeOptions, OptLevel, Target};

const WORDS: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64];
const NUMBERS: [i64; 24] =
    [0, 0, 1, 1, -1, 2, 3, 4, 7, 8, 8, 15, 16, 24, 31, 32, 48, 127, -128, 255, 0xff00, 65535, 1 << 31, i64::MAX];
/// The bytes of each object. The two pointer parameters point into the first, and each slot is one more.
const OBJECT: usize = 32;

struct Random(u64);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % count
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn number(&mut self) -> i64 {
        match self.below(8) {
            0 => (self.0 ^ self.0 >> 29) as i64,
            1 => !self.pick(&NUMBERS),
            _ => self.pick(&NUMBERS),
        }
    }
}

struct Generator<'f> {
    builder: Builder<'f>,
    random: Random,
    /// Those that dominate the current block.
    values: Vec<(Type, Operand)>,
    pointers: Vec<Operand>,
    ty: Type,
}

impl Generator<'_> {
    fn constant(&mut self, ty: Type) -> Operand {
        let number = self.random.number();
        self.builder.constant(ty, number.into())
    }

    fn value(&mut self, ty: Type) -> Operand {
        let reach = self.random.pick(&[1, 2, 3, 6, 100]).min(self.values.len());
        let (from, value) = self.values[self.values.len() - 1 - self.random.below(reach)];
        self.builder.resize(ty, from, self.random.below(3) == 0, value)
    }

    fn operand(&mut self, ty: Type) -> Operand {
        if self.random.below(2) == 0 { self.constant(ty) } else { self.value(ty) }
    }

    fn test(&mut self) -> Inst {
        let condition = self.random.pick(&Condition::ALL[..Condition::Unordered as usize]);
        let (a, b) = (self.value(self.ty), self.operand(self.ty));
        Inst::compare(self.random.pick(&[condition, condition, Condition::Equal, Condition::NotEqual]), self.ty, a, b)
    }

    fn place(&mut self, ty: Type) -> (Operand, i32) {
        (self.random.pick(&self.pointers), (self.random.below(2 + 4 / ty.size() as usize) * ty.size() as usize) as i32)
    }

    fn instruction(&mut self) {
        use Op::*;
        if self.random.below(5) == 0 {
            self.ty = self.random.pick(&WORDS);
        }
        let ty = self.ty;
        let inst = match self.random.below(20) {
            0..=7 => {
                let op = self.random.pick(&[Add, Add, Add, Sub, Sub, Mul, And, And, And, Or, Or, Xor, Xor, SMin, UMax]);
                let may_promise = matches!(op, Add | Sub | Mul) && self.random.below(3) == 0;
                let a = if op == Sub { self.operand(ty) } else { self.value(ty) };
                Inst::binary(op, ty, a, self.operand(ty)).with_flags(if may_promise {
                    Flags::NO_SIGNED_WRAP
                } else {
                    Flags::empty()
                })
            }
            8..=10 => {
                let count = Operand::int(self.random.pick(&[1, 3, 7, 8, 8, 16, 24, 25, 31, 32, 56]) % ty.bits() as i32);
                Inst::binary(self.random.pick(&[Shl, Shl, LShr, LShr, AShr, RotateLeft]), ty, self.value(ty), count)
            }
            11 => Inst::binary(
                self.random.pick(&[SDiv, UDiv, SRem, URem, Shl, LShr]),
                ty,
                self.value(ty),
                self.operand(ty),
            ),
            12 => Inst::unary(self.random.pick(&[Neg, Not, Abs]), ty, self.value(ty)),
            13 => self.test(),
            14 => {
                let test = self.test();
                let arms = [test.a, test.b, self.operand(ty), self.operand(ty)];
                Inst::new(Select, ty, self.builder.emit(test), self.random.pick(&arms), self.random.pick(&arms))
            }
            15 | 16 => {
                let (base, offset) = self.place(ty);
                Inst::load(ty, base, offset, Access::ANY)
            }
            17 | 18 => {
                let (base, offset) = self.place(ty);
                Inst::store(ty, base, offset, self.operand(ty), Access::ANY)
            }
            _ => {
                let size = Operand::int(self.random.pick(&[3, 4, 8, 12, 16]));
                match (self.random.pick(&self.pointers), self.random.pick(&self.pointers)) {
                    (a, b) if a.as_slot().or(b.as_slot()).is_some() => Inst::new(MemCopy, Type::Void, a, b, size),
                    (a, _) => Inst::new(MemSet, Type::Void, a, self.operand(Type::I8), size),
                }
            }
        };
        let value = self.builder.emit(inst);
        self.values.extend(inst.op.has_result().then_some((inst.ty, value)));
    }

    /// Sets the arguments of the current block's last edge.
    fn pass(&mut self, arg: Operand) {
        self.builder.function[self.builder.block].edges.last_mut().unwrap().args = vec![arg];
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.below(if depth == 0 { 12 } else { 4 }) {
            match self.random.below(if depth < 2 { 16 } else { 1 }) {
                1..=3 => self.choice(depth),
                4 => self.repetition(depth),
                _ => self.instruction(),
            }
        }
    }

    /// A chain of tests, each of which may leave for the join.
    fn choice(&mut self, depth: u32) {
        let (join, ty, dominating) = (self.builder.function.new_block(), self.ty, self.values.len());
        let mut arg = self.operand(ty);
        let tested = self.value(Type::I32);
        for _ in 0..=self.random.below(3) {
            let next = self.builder.function.new_block();
            match self.random.below(8) {
                0 => {
                    let cases = vec![Case { low: 0, high: 1, edge: 1 }, Case { low: 8, high: 8, edge: 1 }];
                    self.builder.switch(Op::Switch, Type::I32, tested, cases, vec![Edge::to(next), Edge::to(join)]);
                }
                kind => {
                    let mut test = self.test();
                    if kind < 4 {
                        test = Inst::compare(test.condition(), Type::I32, tested, self.constant(Type::I32));
                    }
                    self.builder.branch(test.condition(), test.source(), test.a, test.b, next, join);
                }
            }
            self.pass(arg);
            self.builder.start(next);
            if self.random.below(2) == 0 {
                self.statements(depth + 1);
                arg = self.operand(ty);
            }
        }
        let arg = self.operand(ty);
        self.builder.jump(join, &[arg]);
        self.builder.start(join);
        self.values.truncate(dominating);
        self.values.push((ty, self.builder.function.add_param(join, ty).into()));
    }

    fn repetition(&mut self, depth: u32) {
        let [head, done] = [(); 2].map(|_| self.builder.function.new_block());
        let (ty, first) = (self.ty, self.operand(self.ty));
        self.builder.jump(head, &[Operand::ZERO, first]);
        self.builder.start(head);
        let [counter, carried] = [Type::I32, ty].map(|ty| self.builder.function.add_param(head, ty).into());
        self.values.extend([(Type::I32, counter), (ty, carried)]);
        self.statements(depth + 1);
        let next = self
            .builder
            .emit(Inst::binary(Op::Add, Type::I32, counter, Operand::ONE).with_flags(Flags::NO_SIGNED_WRAP));
        let (again, bits) = (self.operand(ty), self.value(Type::I32));
        let limit = self.builder.binary(Op::And, Type::I32, bits, Operand::int(7));
        self.builder.branch(Condition::GreaterEqual, Type::I32, next, limit, done, head);
        self.builder.function[self.builder.block].edges[1].args = vec![next, again];
        self.builder.start(done);
    }
}

fn generate(function: &mut Function, seed: u64) {
    function.signature = function.new_signature(&[Parameter::direct(Type::I64); 4], [Type::I64, Type::Void]);
    let entry = function.new_block();
    let [a, b, p, q] = [(); 4].map(|_| Operand::from(function.add_param(entry, Type::I64)));
    let slots = [(); 2].map(|_| Operand::from(function.slots.push(Slot { size: 24, align: 8, name: None })));
    let mut builder = Builder::new(function, entry);
    builder.start(entry);
    builder.append(Inst::new(Op::MemSet, Type::Void, slots[0], Operand::ZERO, Operand::int(24)));
    builder.append(Inst::new(Op::MemCopy, Type::Void, slots[1], p, Operand::int(24)));
    let (values, pointers) = (vec![(Type::I64, a), (Type::I64, b)], vec![p, p, q, slots[0], slots[1]]);
    let mut generator = Generator { builder, random: Random(seed), values, pointers, ty: Type::I32 };
    generator.ty = generator.random.pick(&WORDS);
    (0..2).for_each(|_| generator.statements(0));
    let (ty, last) = generator.values[generator.values.len() - 1];
    let result = generator.builder.resize(Type::I64, ty, false, last);
    generator.builder.ret(&[result]);
}

/// `None` is an unspecified value, which does harm only when an effect depends on it.
struct Machine {
    values: IdVec<Value, Option<i128>>,
    memory: Vec<u8>,
}

impl Machine {
    fn get(&self, function: &Function, operand: Operand) -> Option<i128> {
        match operand.kind() {
            OperandKind::Value(value) => self.values[value],
            OperandKind::Slot(slot) => Some(((slot.index() + 2) * OBJECT) as i128),
            OperandKind::Undefined => Some(0x55),
            _ => Some(function.constant_value(operand).unwrap_or(0)),
        }
    }

    fn compute(&self, function: &mut Function, inst: &Inst) -> Option<i128> {
        let a = self.get(function, inst.a)?;
        match inst.op {
            Op::Copy => return Some(a),
            Op::Select => return self.get(function, if a != 0 { inst.b } else { inst.c }),
            _ => {}
        }
        let (b, signed) = (self.get(function, inst.b)?, IntType::signed(inst.ty.bits()));
        let breaks_promise = match inst.op {
            _ if !inst.op.has_flags() || !inst.flags().contains(Flags::NO_SIGNED_WRAP) => false,
            Op::Add => signed.overflows(BinaryOp::Add, a, b),
            Op::Sub => signed.overflows(BinaryOp::Subtract, a, b),
            Op::Mul => signed.overflows(BinaryOp::Multiply, a, b),
            Op::Neg => signed.overflows(BinaryOp::Subtract, 0, a),
            Op::Shl => signed.wrap(a << (b & 63)) != a << (b & 63),
            _ => a < 0,
        };
        let overflows = matches!(inst.op, Op::SDiv | Op::SRem) && signed.overflows(BinaryOp::Divide, a, b);
        let b = if inst.b == Operand::NONE { inst.b } else { function.constant(Type::I128, b) };
        let constants = Inst { a: function.constant(Type::I128, a), b, ..*inst };
        let result = fold(function, &constants).filter(|_| !breaks_promise && !overflows)?;
        function.constant_value(result)
    }

    /// Returns `None` for undefined behaviour.
    fn execute(&mut self, function: &mut Function, value: Value) -> Option<()> {
        let inst = function[value];
        if inst.op.is_pure() {
            self.values[value] = self.compute(function, &inst);
            return (self.values[value].is_some() || !inst.op.may_trap()).then_some(());
        }
        let [a, b, c] = [inst.a, inst.b, inst.c].map(|operand| self.get(function, operand));
        let (at, size) = (a? as usize, inst.ty.size() as usize);
        match inst.op {
            Op::Load => {
                let bytes = self.memory[at.wrapping_add(b? as usize)..][..size].iter().rev();
                let bits = bytes.fold(0, |bits, &byte| bits << 8 | i128::from(byte));
                self.values[value] = Some(IntType::signed(inst.ty.bits()).wrap(bits));
            }
            Op::Store => self.memory[at.wrapping_add(b? as usize)..][..size].copy_from_slice(&c?.to_le_bytes()[..size]),
            Op::MemCopy => self.memory.copy_within(b? as usize..(b? + c?) as usize, at),
            Op::MemSet => self.memory[at..][..c? as usize].fill(b? as u8),
            _ => {}
        }
        Some(())
    }
}

/// The result and the memory that the caller sees, unless the behaviour is undefined.
fn interpret(function: &mut Function, args: [i64; 4], is_strict: bool) -> Option<(i128, Vec<u8>)> {
    let memory = (0..(function.slots.len() + 2) * OBJECT).map(|at| (at * 73) as u8).collect();
    let mut machine = Machine { values: IdVec::filled(None, function.insts.len()), memory };
    let (mut block, mut args): (BlockId, Vec<_>) = (function.entry(), args.map(|arg| Some(arg.into())).to_vec());
    for _ in 0..10_000 {
        function[block].params.iter().zip(args).for_each(|(&param, arg)| machine.values[param] = arg);
        for at in 0..function[block].insts.len() - 1 {
            let value = function[block].insts[at];
            machine.execute(function, value)?;
            // As in C, a program may not even compute an overflow.
            (!is_strict || machine.values[value].is_some() || !function[value].op.has_result()).then_some(())?;
        }
        let inst = function[function.terminator(block)];
        let a = machine.get(function, inst.a)?;
        let edge = match inst.op {
            Op::Jump => 0,
            Op::Branch => usize::from(!inst.condition().holds(inst.ty, a, machine.get(function, inst.b)?)),
            Op::Switch => {
                let holds = |case: &&Case| (case.low..=case.high).contains(&(a as i64));
                function.cases(&inst).iter().find(holds).map_or(0, |case| case.edge as usize)
            }
            _ => {
                let result = machine.get(function, *function.list(inst.b).first()?)?;
                return Some((result, machine.memory[..2 * OBJECT].to_vec()));
            }
        };
        let edge = &function[block].edges[edge];
        (block, args) = (edge.target, edge.args.iter().map(|&arg| machine.get(function, arg)).collect());
    }
    None
}

#[test]
fn optimized_functions_do_what_they_did() {
    let count = std::env::var("RANDOM_FUNCTIONS").map_or(3000, |count| count.parse().expect("a number"));
    let mut names = Names::default();
    let mut symbols = SymbolTable::new(&mut names);
    let symbol =
        symbols.push(Symbol::new(Some(names.intern(b"f")), SymbolKind::Function, Linkage::External, Loc::NONE));
    let code = &CodeOptions { level: OptLevel::O2, checking: true, builtins: false, ..CodeOptions::default() };
    // The interpreter knows no vectors.
    let options = &Options { disabled: vec!["vectorize".into()], ..Options::default() };
    let (symbols, names, summaries) = (&symbols, &names, &Summaries::default());
    let unit = Unit { target: &Target::X86_64_LINUX, code, options, symbols, names, summaries };
    let (mut optimizer, mut compared) = (Optimizer::default(), 0);
    for seed in 0..count {
        let mut original = Function::new(symbol);
        generate(&mut original, seed);
        let mut random = Random(!seed);
        let inputs =
            [(); 12].map(|_| [random.number(), random.number(), OBJECT as i64, random.pick(&[32, 32, 36, 40, 8])]);
        let expected = inputs.map(|args| interpret(&mut original, args, true));
        let mut function = original.clone();
        for stage in Stage::ALL {
            let before = function.clone();
            optimizer.run(stage, &mut function, unit);
            let wrong = inputs.iter().zip(&expected).find(|&(&args, expected)| {
                compared += u64::from(expected.is_some());
                expected.is_some() && interpret(&mut function, args, false) != *expected
            });
            let show = |function| text::function(function, symbols, names);
            let (faults, wrong) = (&optimizer.report.faults, wrong.map(|(args, _)| args));
            assert!(
                faults.is_empty() && wrong.is_none(),
                "seed {seed}, {stage:?}: {faults:?} {wrong:?}\n{}\n{}",
                show(&before),
                show(&function)
            );
        }
    }
    assert!(compared > 20 * count, "most runs must be defined");
}
