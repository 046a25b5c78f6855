//! Random programs for a made-up machine with six registers, run before and after all the passes.
//!
//! Every instruction hashes what it reads into what it writes, so any value that goes astray shows.

use brisk_base::{HashMap, Loc};
use brisk_ir::{self as ir, Probability, Type};
use brisk_symbols::SymbolId;
use brisk_target::{CodeOptions, OptLevel};

use super::*;

const VOLATILE: Mask = 0b1111;
const CALLEE_SAVED: Mask = 0b11_0000;

struct Toy;

impl Machine for Toy {
    fn registers(&self) -> RegisterFile {
        RegisterFile {
            general: &[0, 1, 2, 3, 4, 5],
            vector: &[],
            wide: &[],
            callee_saved: CALLEE_SAVED,
            has_three_operands: true,
        }
    }

    fn can_fold(&self, _: &Function, inst: &Inst, _: usize, constant: Option<ConstantId>) -> bool {
        matches!(inst.kind, Kind::Native(number) if number % 3 == 0) && constant.is_none()
    }

    fn can_store(&self, _: &Function, constant: ConstantId, _: Variable) -> bool {
        constant.index() == 0
    }

    fn are_same(&self, _: &Function, _: &Inst, _: &Inst) -> bool {
        false
    }

    fn register_name(&self, number: u8) -> String {
        format!("r{number}")
    }

    fn describe(&self, function: &Function, inst: &Inst) -> String {
        format!("{:?} {:?}", inst.kind, function.operands(inst))
    }

    fn describe_constant(&self, _: &Function, constant: ConstantId) -> String {
        constant.to_string()
    }
}

fn mix(state: u64, more: u64) -> u64 {
    (state ^ more).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_add(1)
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = mix(self.0, 7);
        (self.0 >> 8) as usize % limit
    }
}

fn random_shape(random: &mut Random) -> ir::Function {
    let mut source = ir::Function::new(SymbolId::new(0));
    let count = 2 + random.below(24);
    source.layout = (0..count).map(|_| source.new_block()).collect();
    for (number, block) in source.layout.clone().into_iter().enumerate().take(count - 1) {
        for edge in 0..[1, 2, 2, 2, 4][random.below(5)] {
            let near = (number + random.below(8)).saturating_sub(3).clamp(1, count - 1);
            let target = source.layout[if edge == 0 { number + 1 } else { near }];
            let probability = Some(Probability::percent([2, 30, 50, 90][random.below(4)]));
            source[block].edges.push(ir::Edge { probability, ..ir::Edge::to(target) });
        }
    }
    source
}

fn fill(builder: &mut Builder, random: &mut Random) {
    let variables: Vec<Place> =
        (0..2 + random.below(14)).map(|_| Place::Variable(builder.temporary(Type::I64))).collect();
    let function = &mut builder.function;
    let constants = [0, 1].map(|native| Place::Constant(function.constants.push(Constant { native, slot: None })));
    let (update, call_rarity) = (Role::READ | Role::WRITE, 1 + random.below(6));
    // The first few keep their first values.
    let fixed = variables.len() / 3;
    for block in function.blocks.ids() {
        let native =
            |function: &mut Function, number: usize, traits, masks: (Mask, Mask), operands: &[(Place, Role)]| {
                let mut inst = function.new_inst(Kind::Native(number as u32), traits | Traits::EFFECT, Loc::NONE);
                (inst.reads, inst.writes) = masks;
                operands.iter().for_each(|&(place, role)| function.add_operand(&mut inst, place, role));
                function[block].insts.push(inst);
            };
        let copy = |function: &mut Function, to, from| {
            let copy = function.copy(Type::I64, to, from, Loc::NONE);
            function[block].insts.push(copy);
        };
        for (index, &variable) in variables.iter().enumerate().filter(|_| block.index() == 0) {
            copy(function, variable, [Place::Register(0), Place::Register(2), constants[0], constants[1]][index % 4]);
        }
        for _ in 0..random.below(7) {
            let to = variables[fixed + random.below(variables.len() - fixed)];
            let [a, b] = [0; 2].map(|_| (variables[random.below(variables.len())], Role::READ));
            let number = random.below(1000);
            match random.below(7) {
                0 => copy(function, to, a.0),
                1 => copy(function, to, constants[number % 2]),
                2 => native(function, number, Traits::empty(), (0, FLAGS), &[(to, update), a]),
                3 if to != a.0 => {
                    native(function, number, Traits::OPAQUE, (0, 0b10), &[(to, Role::WRITE | Role::EARLY), a])
                }
                4 if number.is_multiple_of(call_rarity) => {
                    copy(function, Place::Register(1), a.0);
                    native(function, number, Traits::CALL, (0b10, VOLATILE | FLAGS), &[b]);
                    copy(function, to, Place::Register(0));
                }
                _ => native(function, number, Traits::empty(), (0, 0), &[(to, Role::WRITE), a, b]),
            }
        }
        let tested = variables[random.below(variables.len())];
        match function[block].edges.len() {
            0 => {
                copy(function, Place::Register(0), tested);
                native(function, 1, Traits::EXIT, (1, 0), &[]);
            }
            1 => {
                let jump = function.jump();
                function[block].insts.push(jump);
            }
            2 => {
                native(function, random.below(1000), Traits::empty(), (0, FLAGS), &[(tested, Role::READ)]);
                native(function, 1, Traits::empty(), (FLAGS, 0), &[]);
            }
            _ => native(function, 1, Traits::DISPATCH, (0, 0), &[(tested, Role::READ)]),
        }
    }
}

/// What the first few hundred instructions of the machine read.
fn run(function: &Function, input: u64) -> Vec<u64> {
    let room = |place: Place| match place {
        Place::Slot(slot) => Place::Register(100 + (function.slots[slot].offset / 8) as u8),
        _ => place,
    };
    let mut values: HashMap<Place, u64> =
        [0, 2].map(|number| (Place::Register(number), input + u64::from(number))).into_iter().collect();
    values.extend(function.constants.ids().map(|constant| (Place::Constant(constant), constant.index() as u64)));
    let (mut block, mut trace) = (function.layout[0], Vec::new());
    while trace.len() < 400 {
        for inst in &function[block].insts {
            let places = |role: Role, mask: Mask| {
                let named = function.operands(inst).iter().filter(move |operand| operand.role.contains(role));
                named.map(|operand| room(operand.place)).chain(registers_in(mask).map(Place::Register))
            };
            let needs_frame = function.masks(inst).1 & CALLEE_SAVED != 0 || inst.traits.contains(Traits::CALL);
            assert!(function[block].framed || !needs_frame);
            let mut inputs = places(Role::READ, inst.reads).map(|place| values.get(&place).copied().unwrap_or(0xdead));
            let result = match inst.kind {
                Kind::Jump => continue,
                Kind::Copy(_) => inputs.next().unwrap(),
                Kind::Native(number) => inputs.fold(mix(trace.len() as u64, number.into()), mix),
            };
            trace.extend((!inst.is_copy()).then_some(result));
            values.extend(places(Role::WRITE, inst.writes).zip(result..));
        }
        let edges = &function[block].edges;
        if edges.is_empty() {
            break;
        }
        block = edges[(trace.last().unwrap_or(&0) >> 20) as usize % edges.len()].target;
    }
    trace.truncate(400);
    trace
}

fn random_function(generator: &mut Generator, seed: u64) -> ir::Function {
    let mut random = Random(seed);
    let source = random_shape(&mut random);
    generator.builder.start(&source);
    fill(&mut generator.builder, &mut random);
    source
}

#[test]
fn random_programs_compute_the_same_after_allocation() {
    let options = CodeOptions { level: OptLevel::O2, checking: true, ..CodeOptions::default() };
    let mut generator = Generator::default();
    for seed in 0..4000 {
        let source = random_function(&mut generator, seed);
        let before = generator.builder.function.clone();
        let outcome = generator.finish(&source, &Toy, &options, FrameRules::default());
        let after = &generator.builder.function;
        let both = || [&before, after].map(|function| inspect::text(source.symbol, function, &Toy)).concat();
        assert_eq!(outcome, Ok(()), "seed {seed}\n{}", both());
        for input in 0..3 {
            assert!(run(&before, input) == run(after, input), "seed {seed}\n{}", both());
        }
    }
}

#[test]
fn the_check_refuses_a_value_that_a_call_destroys() {
    let mut function = Function::default();
    let block = function.new_block(1.0, None, 0);
    function.layout.push(block);
    let variable = Place::Variable(function.variables.push(Type::I64));
    let [keep, fetch] = [(variable, Place::Register(0)), (Place::Register(0), variable)]
        .map(|(to, from)| function.copy(Type::I64, to, from, Loc::NONE));
    let [mut call, mut exit] =
        [Traits::CALL, Traits::EXIT].map(|traits| function.new_inst(Kind::Native(0), traits, Loc::NONE));
    (call.writes, exit.reads) = (VOLATILE, 1);
    function[block].insts = vec![keep, call, fetch, exit];
    let original = function.operands.clone();
    for (register, is_right) in [(4, true), (3, false)] {
        function.operands_mut(&keep)[0].place = Place::Register(register);
        function.operands_mut(&fetch)[1].place = Place::Register(register);
        assert_eq!(check::check(&function, &original).is_ok(), is_right);
    }
}
