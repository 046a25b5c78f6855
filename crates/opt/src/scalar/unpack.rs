//! Takes apart the words that only carry a record's fields from one place to another.
//!
//! A record crosses a call in eight-byte pieces, so after inlining, two floats are packed into a word and
//! unpacked again. Simplification cancels that unless a parameter, a load or a store is in between. Here
//! such a parameter becomes one for each field, and such a load or store becomes narrow ones.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Builder, Cfg, Function, Inst, Op, Operand, Type, Value};

use super::{rebuild, reinterpret};
use crate::{Changed, Context, Pass};

const ROUNDS: usize = 4;
const HALF: Operand = Operand::int(32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Halves([Type; 2]),
    /// An `I64` that holds a double.
    Double,
}

#[derive(Clone, Copy, Default)]
struct Word {
    /// How the fields that some edge brings were packed.
    packed: Option<Shape>,
    is_unpacked: bool,
    uses: u32,
}

#[derive(Default)]
pub struct Unpack {
    words: IdVec<Value, Word>,
    params: Vec<(BlockId, usize)>,
    /// The narrow loads that go before a wide one.
    loads: Vec<(Value, Value)>,
    spare: Vec<Value>,
}

fn source(function: &Function, op: Op, operand: Operand) -> Option<Operand> {
    function.definition(operand).filter(|inst| inst.op == op).map(|inst| inst.a)
}

fn uncast(function: &Function, operand: Operand) -> Operand {
    source(function, Op::Bitcast, operand).unwrap_or(operand)
}

/// The two fields that a word was packed from, with their types.
fn halves(function: &Function, word: Operand) -> Option<[(Type, Operand); 2]> {
    let or = function.definition(uncast(function, word)).filter(|inst| (inst.op, inst.ty) == (Op::Or, Type::I64))?;
    let field = |extended| {
        let half =
            function.definition(extended).filter(|inst| inst.op == Op::ZeroExtend && inst.source() == Type::I32)?.a;
        Some(source(function, Op::Bitcast, half).map_or((Type::I32, half), |float| (Type::F32, float)))
    };
    let shifted = function.definition(or.b).filter(|inst| (inst.op, inst.b) == (Op::Shl, HALF))?;
    Some([field(or.a)?, field(shifted.a)?])
}

/// The word that an instruction takes a field from, and the field's offset.
fn field_of(function: &Function, inst: &Inst) -> Option<(Value, i32)> {
    let half = match (inst.op, inst.ty) {
        (Op::Bitcast, Type::F64) => return Some((inst.a.as_value()?, 0)),
        (Op::Bitcast, Type::F32) => function.definition(inst.a)?,
        _ => inst,
    };
    (half.op == Op::Truncate && (half.ty, half.source()) == (Type::I32, Type::I64)).then_some(())?;
    match function.definition(half.a)? {
        &Inst { op: Op::LShr, a, b: HALF, .. } => Some((uncast(function, a).as_value()?, 4)),
        _ => Some((uncast(function, half.a).as_value()?, 0)),
    }
}

impl Pass for Unpack {
    const NAME: &'static str = "unpack";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if !function.insts.iter().any(|inst| inst.op == Op::Bitcast || (inst.op, inst.b) == (Op::Shl, HALF)) {
            return Changed::Nothing;
        }
        let cfg = context.pruned_cfg(function);
        self.survey(function, &cfg);
        let mut changed = self.narrow_accesses(function, &cfg);
        for (block, position) in std::mem::take(&mut self.params) {
            if let Word { packed: Some(shape), is_unpacked: true, .. } = self.words[function[block].params[position]] {
                split_param(function, &cfg, block, position, shape);
                changed = true;
            }
        }
        if changed {
            function.remove_copies();
        }
        Changed::Instructions.when(changed)
    }
}

impl Unpack {
    fn survey(&mut self, function: &Function, cfg: &Cfg) {
        self.words.refill(Word::default(), function.insts.len());
        for &block in cfg.order() {
            function.for_each_use(block, |operand| {
                operand.as_value().into_iter().for_each(|value| self.words[value].uses += 1)
            });
            for inst in function[block].insts.iter().map(|&value| &function[value]) {
                if let Some((word, _)) = field_of(function, inst) {
                    self.words[word].is_unpacked = true;
                }
            }
            let params = function[block].params.iter().enumerate().filter(|_| block != function.entry());
            self.params.extend(
                params.filter(|&(_, &param)| function[param].ty.size() == 8).map(|(position, _)| (block, position)),
            );
        }
        for &(block, position) in (0..ROUNDS).flat_map(|_| &self.params) {
            let param = function[block].params[position];
            let (mut shape, mut are_doubles) = (None, function[param].ty == Type::I64);
            for arg in cfg.predecessors(block).iter().map(|&edge| function[edge].args[position]) {
                let Some(value) = arg.as_value() else { continue };
                let inst = &function[value];
                let is_double = inst.op == Op::Bitcast && inst.source() == Type::F64;
                let own = halves(function, arg).map(|[low, high]| Shape::Halves([low.0, high.0]));
                shape = shape.or(own).or(is_double.then_some(Shape::Double)).or(self.words[value].packed);
                are_doubles &= is_double || inst.op == Op::Load || self.words[value].packed.is_some() || value == param;
                self.words[value].is_unpacked |= self.words[param].is_unpacked;
            }
            self.words[param].packed = shape.filter(|&shape| shape != Shape::Double || are_doubles);
        }
    }

    /// Only floats are worth it: an integer field costs a shift, not a move between register files.
    fn narrow_accesses(&mut self, function: &mut Function, cfg: &Cfg) -> bool {
        let mut has_stores = false;
        for &block in cfg.order() {
            for at in 0..function[block].insts.len() {
                let (value, inst) = (function[block].insts[at], function[function[block].insts[at]]);
                has_stores |= stored_floats(function, &inst).is_some();
                if inst.op == Op::Bitcast
                    && let Some((word, offset)) = field_of(function, &inst)
                    && let load @ Inst { op: Op::Load, .. } = function[word]
                    && !load.has_effect()
                    && (inst.ty == Type::F32 || self.words[word].uses == 1)
                    && let Some(offset) = Operand::try_int(i64::from(load.b.number() + offset))
                {
                    let narrow = function.new_inst(Inst { ty: inst.ty, b: offset, ..load }, function.location(word));
                    function.replace(value, narrow.into());
                    self.loads.push((word, narrow));
                }
            }
        }
        if self.loads.is_empty() && !has_stores {
            return false;
        }
        self.loads.sort_unstable();
        for &block in cfg.order() {
            rebuild(function, block, &mut self.spare, |builder, value| {
                // Before the wide load, or they would be forwarded from it again.
                let narrow = self.loads[self.loads.partition_point(|&(word, _)| word < value)..].iter();
                builder.function[block]
                    .insts
                    .extend(narrow.take_while(|&&(word, _)| word == value).map(|&(_, narrow)| narrow));
                let inst = builder.function[value];
                let Some(fields) = stored_floats(builder.function, &inst) else {
                    return builder.function[block].insts.push(value);
                };
                for ((ty, field), offset) in fields.into_iter().zip([0, 4]) {
                    builder.append(Inst::store(ty, inst.a, inst.b.number() + offset, field, inst.access()));
                }
            });
        }
        self.loads.clear();
        true
    }
}

fn stored_floats(function: &Function, inst: &Inst) -> Option<[(Type, Operand); 2]> {
    let is_plain = inst.op == Op::Store && !inst.access().is_volatile() && inst.b.number() < 1 << 27;
    is_plain.then(|| halves(function, inst.c))?.filter(|fields| fields.iter().any(|field| field.0 == Type::F32))
}

/// Gives the block a parameter for each field, and packs the old one from them.
fn split_param(function: &mut Function, cfg: &Cfg, block: BlockId, position: usize, shape: Shape) {
    let param = function[block].params[position];
    let ty = function[param].ty;
    for &edge in cfg.predecessors(block) {
        let arg = function[edge].args[position];
        let fields = function.before_terminator(edge.block, |builder| {
            let Shape::Halves(types) = shape else { return vec![reinterpret(builder, Type::F64, ty, arg)] };
            let word = reinterpret(builder, Type::I64, ty, arg);
            let words = [word, builder.binary(Op::LShr, Type::I64, word, HALF)];
            let field = |(word, ty)| {
                let half = builder.convert(Op::Truncate, Type::I32, Type::I64, word);
                reinterpret(builder, ty, Type::I32, half)
            };
            words.into_iter().zip(types).map(field).collect()
        });
        function[edge].args.extend(fields);
    }
    let rest = std::mem::take(&mut function[block].insts);
    let mut builder = Builder::new(function, block);
    let word = match shape {
        Shape::Double => {
            let double = builder.function.add_param(block, Type::F64).into();
            reinterpret(&mut builder, ty, Type::F64, double)
        }
        Shape::Halves(types) => {
            let [low, high] = types.map(|ty| {
                let field = builder.function.add_param(block, ty).into();
                let half = reinterpret(&mut builder, Type::I32, ty, field);
                builder.convert(Op::ZeroExtend, Type::I64, Type::I32, half)
            });
            let high = builder.binary(Op::Shl, Type::I64, high, HALF);
            let word = builder.binary(Op::Or, Type::I64, low, high);
            reinterpret(&mut builder, ty, Type::I64, word)
        }
    };
    function[block].insts.extend(rest);
    function.replace(param, word);
}
