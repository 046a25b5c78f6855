//! Folding, algebra, value numbering and load forwarding, in one walk down the dominator tree.
//!
//! Each instruction is met after its operands have their final form. Rules rewrite it until none
//! applies; a rule builds what it needs through the same path, so that is simplified too. What remains is
//! looked up among the equal instructions that dominate it. Along the way the walk learns the range of
//! each value and the conditions that led to each block, and it skips the blocks that no edge can reach.
//!
//! The canonical forms: a constant is the second operand; `x - c` is `x + -c`; a multiplication by a power
//! of two is a shift; constants move outward in a sum, until they become the offset of a load or a store;
//! extended values are compared at their own width.

mod arithmetic;
mod bits;
mod calls;
mod compare;
mod control;
mod convert;
mod facts;
mod float;
mod memory;
mod object_size;
mod scoped;

use brisk_base::{IdVec, Loc};
use brisk_ir::{BlockId, Cfg, Dominators, Flags, Function, Inst, Op, Operand, OperandKind, Type, Value};
pub(super) use facts::{outcomes, verdict_of};

use self::scoped::Scoped;
use super::retain_params;
use crate::analysis::{Alias, Known, fold, is_word};
use crate::{Changed, Context, Pass, Unit};

/// How many times one instruction is rewritten, and how deeply rules may build on rules.
const MOST_REWRITES: u32 = 8;
const DEEPEST_BUILD: u32 = 12;

#[derive(Default)]
pub struct Simplify {
    known: IdVec<Value, Known>,
    /// An estimate, for judging whether a rule pays. No rule's correctness depends on it.
    uses: IdVec<Value, u32>,
    /// A block that has accessed memory through a pointer, which is therefore not null.
    dereferenced: IdVec<Value, Option<BlockId>>,
    expressions: Scoped<Value>,
    facts: Scoped<facts::Fact>,
    arrivals: control::Arrivals,
    memory: memory::Memory,
    /// The block's instructions so far.
    placed: Vec<Value>,
}

impl Pass for Simplify {
    const NAME: &'static str = "simplify";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        self.walk(function, context, false)
    }
}

/// Follows legalization, whose calls it keeps. It also makes the rewrites that suit the machine but would
/// hide from the loop passes what a value means.
#[derive(Default)]
pub struct SimplifyLate;

impl Pass for SimplifyLate {
    const NAME: &'static str = "simplify-late";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        context.with_buffers(|tables: &mut Simplify, context| tables.walk(function, context, true))
    }
}

impl Simplify {
    fn walk(&mut self, function: &mut Function, context: &mut Context<'_>, is_late: bool) -> Changed {
        let (cfg, dominators, alias) = (context.cfg(function), context.dominators(function), context.alias(function));
        self.known.resize(function.insts.len(), Known::NOTHING);
        self.uses.refill(0, function.insts.len());
        self.dereferenced.refill(None, function.insts.len());
        let mut size = 0;
        for &block in cfg.order() {
            size += function[block].insts.len();
            function
                .for_each_use(block, |operand| operand.as_value().into_iter().for_each(|value| self.uses[value] += 1));
        }
        self.expressions.reset(size);
        self.facts.reset(0);
        self.arrivals.reset(function);
        self.memory.reset(function, size);
        let mut walk = Walk {
            block: function.entry(),
            function,
            unit: context.unit,
            cfg: &cfg,
            dominators: &dominators,
            alias: &alias,
            tables: self,
            loc: Loc::NONE,
            depth: 0,
            is_late,
            changed: Changed::Nothing,
        };
        dominators.preorder().iter().for_each(|&block| walk.visit_block(block));
        let changed = walk.changed;
        drop((cfg, dominators, alias));
        if changed == Changed::Flow {
            context.flow_changed();
        }
        let cfg = context.pruned_cfg(function);
        for &block in cfg.order() {
            retain_params(function, &cfg, block, |function, param| function[param].op == Op::Param);
        }
        // The graph that is cached now is the new one.
        changed.min(Changed::Instructions)
    }
}

enum Rewrite {
    /// The instruction goes, and this stands for it.
    To(Operand),
    /// The instruction becomes this one, which has the same value.
    As(Inst),
}

const DELETE: Option<Rewrite> = Some(Rewrite::To(Operand::UNDEFINED));

fn to(operand: Operand) -> Option<Rewrite> {
    Some(Rewrite::To(operand))
}

fn becomes(inst: Inst) -> Option<Rewrite> {
    Some(Rewrite::As(inst))
}

fn binary(op: Op, ty: Type, a: Operand, b: Operand) -> Option<Rewrite> {
    becomes(Inst::binary(op, ty, a, b))
}

fn cannot_wrap(inst: &Inst) -> bool {
    inst.flags().contains(Flags::NO_SIGNED_WRAP)
}

struct Walk<'a> {
    function: &'a mut Function,
    unit: Unit<'a>,
    cfg: &'a Cfg,
    /// As it was before the walk. Dropping edges never makes it false.
    dominators: &'a Dominators,
    alias: &'a Alias,
    tables: &'a mut Simplify,
    block: BlockId,
    loc: Loc,
    depth: u32,
    is_late: bool,
    changed: Changed,
}

impl Walk<'_> {
    fn visit_block(&mut self, block: BlockId) {
        self.block = block;
        self.tables.expressions.enter(self.dominators, block);
        self.tables.facts.enter(self.dominators, block);
        if !self.arrive() {
            return;
        }
        self.tables.memory.enter(self.dominators, block);
        for at in 0..self.function[block].insts.len() - 1 {
            let value = self.function[block].insts[at];
            self.loc = self.function.location(value);
            self.update_operands(value);
            let mut inst = self.function[value];
            if let Some(replacement) = self.settle(&mut inst, Some(value)) {
                self.replace(value, replacement);
            }
        }
        let terminator = self.function.terminator(block);
        self.loc = self.function.location(terminator);
        self.update_operands(terminator);
        self.leave(terminator);
        self.tables.memory.leave(block);
        let insts = &mut self.function[block].insts;
        insts.clear();
        insts.append(&mut self.tables.placed);
        insts.push(terminator);
    }

    /// Looks through replaced values, and puts in the constants that conditions have proved.
    #[inline]
    fn update_operands(&mut self, value: Value) {
        let Inst { a, b, c, .. } = self.function[value];
        let (a, b, c) = (self.current(a), self.current(b), self.current(c));
        let inst = &mut self.function[value];
        (inst.a, inst.b, inst.c) = (a, b, c);
        for item in 0..self.function.list(b).len() {
            self.function.list_mut(b)[item] = self.current(self.function.list(b)[item]);
        }
    }

    #[inline(always)]
    fn current(&mut self, operand: Operand) -> Operand {
        if operand.as_value().is_none() {
            return operand;
        }
        let operand = self.function.resolve(operand);
        let fact = operand.as_value().and_then(|value| self.tables.facts.list(value.index()).next());
        match fact.and_then(|fact| fact.known.as_constant()) {
            Some(constant) => self.constant(Type::I64, constant),
            None => operand,
        }
    }

    /// Returns what stands for the instruction; or places it, as `existing`, and returns `None`.
    #[inline]
    fn settle(&mut self, inst: &mut Inst, existing: Option<Value>) -> Option<Operand> {
        for _ in 0..if self.depth < DEEPEST_BUILD { MOST_REWRITES } else { 0 } {
            match self.rewrite(inst) {
                Some(Rewrite::To(operand)) => return Some(operand),
                Some(Rewrite::As(better)) => *inst = better,
                None => break,
            }
        }
        if !inst.op.is_pure() {
            let value = self.place(inst, existing, Known::any(inst.ty));
            self.note_memory(value, inst);
            return existing.is_none().then_some(value.into());
        }
        let known = Known::of_inst(inst, |operand, ty| self.known(operand, ty));
        if let Some(constant) = known.as_constant() {
            return Some(self.constant(inst.ty, constant));
        }
        let list = self.list_of(inst);
        if let Some(equal) = self.find_expression(list, inst) {
            return Some(equal);
        }
        let value = self.place(inst, existing, known);
        self.tables.expressions.push(list, self.block, value);
        existing.is_none().then_some(value.into())
    }

    /// The list that holds the instructions equal to this one. It lies near the number of the newest operand, so
    /// that a huge function's look-ups stay in the cache.
    #[inline]
    fn list_of(&self, inst: &Inst) -> usize {
        let spread = self.tables.expressions.list_for(expression_key(inst));
        inst.a.as_value().max(inst.b.as_value()).map_or(spread, |newest| newest.index() + spread % 1024)
    }

    #[inline]
    fn find_expression(&self, list: usize, inst: &Inst) -> Option<Operand> {
        let mut candidates = self.tables.expressions.list(list).take(8);
        candidates.find(|&&value| stands_for(&self.function[value], inst)).map(|&value| value.into())
    }

    /// The value of an instruction that is already computed on the way here.
    fn existing(&self, inst: &Inst) -> Option<Operand> {
        self.find_expression(self.list_of(inst), inst)
    }

    #[inline(always)]
    fn place(&mut self, inst: &Inst, existing: Option<Value>, known: Known) -> Value {
        let value = existing.unwrap_or_else(|| self.new_value());
        if self.function[value] != *inst {
            self.overwrite(value, inst);
        }
        self.tables.known[value] = known;
        self.tables.placed.push(value);
        value
    }

    #[inline(never)]
    fn overwrite(&mut self, value: Value, inst: &Inst) {
        self.count_uses(value, -1);
        self.function[value] = *inst;
        self.count_uses(value, 1);
        self.changed |= Changed::Instructions;
    }

    fn new_value(&mut self) -> Value {
        let value = self.function.new_inst(Inst::NOP, self.loc);
        self.tables.uses.push(0);
        self.tables.dereferenced.push(None);
        self.tables.known.push(Known::NOTHING);
        value
    }

    fn count_uses(&mut self, user: Value, change: i32) {
        self.function.for_each_operand(user, |operand| {
            if let Some(value) = operand.as_value() {
                self.tables.uses[value] = self.tables.uses[value].saturating_add_signed(change);
            }
        });
    }

    fn replace(&mut self, value: Value, with: Operand) {
        self.count_uses(value, -1);
        if let Some(with) = with.as_value() {
            self.tables.uses[with] = self.tables.uses[with].saturating_add(self.tables.uses[value]);
        }
        self.function.replace(value, with);
        self.changed |= Changed::Instructions;
    }

    #[inline]
    fn rewrite(&mut self, inst: &Inst) -> Option<Rewrite> {
        match inst.op {
            Op::Nop => DELETE,
            Op::Copy => to(inst.a),
            Op::Load => self.load(inst),
            Op::Store => self.store(inst),
            Op::MemCopy | Op::MemSet => self.block_write(inst),
            Op::Call => self.call(inst),
            Op::IsConstant => inst.a.is_constant().then_some(Rewrite::To(Operand::ONE)),
            Op::ObjectSize => self.object_size(inst),
            Op::Select => self.select(inst),
            Op::Bitcast if inst.a == Operand::UNDEFINED => to(inst.a),
            op if !op.is_pure() => None,
            op if inst.a == Operand::UNDEFINED && op != Op::InsertLane => becomes(Inst { a: Operand::ZERO, ..*inst }),
            _ if inst.b == Operand::UNDEFINED => becomes(Inst { b: Operand::ZERO, ..*inst }),
            _ if self.unit.code.rounding_math && inst.ty.lane().is_float() && inst.op != Op::Bitcast => None,
            _ if let Some(constant) = fold(self.function, inst) => to(constant),
            op if op.commutes() && inst.a.is_constant() && !inst.b.is_constant() => {
                becomes(Inst { a: inst.b, b: inst.a, ..inst.with_flags(inst.flags() - Flags::IN_OBJECT) })
            }
            Op::Bitcast | Op::ExtractLane => self.reinterpretation(inst),
            Op::InsertLane => self.insert_lane(inst),
            _ if inst.ty.is_vector() => self.identity(inst),
            Op::Compare => self.compare(inst),
            Op::Truncate | Op::SignExtend | Op::ZeroExtend => self.resizing(inst),
            op if op.is_conversion() || inst.ty.is_float() => self.float(inst),
            _ if !is_word(inst.ty) => self.identity(inst),
            Op::And | Op::Or | Op::Xor | Op::Not | Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft | Op::ByteSwap => {
                self.bitwise(inst)
            }
            _ => self.arithmetic(inst),
        }
    }

    /// The simplest operand for a new instruction, which is placed here if nothing else will do.
    #[inline(never)]
    fn build(&mut self, mut inst: Inst) -> Operand {
        self.depth += 1;
        let operand = self.settle(&mut inst, None);
        self.depth -= 1;
        operand.unwrap_or(Operand::UNDEFINED)
    }

    fn build_binary(&mut self, op: Op, ty: Type, a: Operand, b: Operand) -> Operand {
        self.build(Inst::binary(op, ty, a, b))
    }

    fn with_constant(&mut self, op: Op, ty: Type, a: Operand, constant: i64) -> Inst {
        Inst::binary(op, ty, a, self.constant(ty, constant))
    }

    fn build_with_constant(&mut self, op: Op, ty: Type, a: Operand, constant: i64) -> Operand {
        let inst = self.with_constant(op, ty, a, constant);
        self.build(inst)
    }

    fn build_resized(&mut self, to: Type, from: Type, extend: Op, a: Operand) -> Operand {
        if to == from {
            a
        } else {
            self.build(Inst::convert(if to < from { Op::Truncate } else { extend }, to, from, a))
        }
    }

    fn constant(&mut self, ty: Type, value: i64) -> Operand {
        self.function.constant(ty, value.into())
    }

    /// A constant that fits in 64 bits.
    #[inline]
    fn int(&self, operand: Operand) -> Option<i64> {
        match operand.kind() {
            OperandKind::Int(value) => Some(value.into()),
            OperandKind::Wide(_) => self.function.constant_value(operand)?.try_into().ok(),
            _ => None,
        }
    }

    /// What computes an operand: a `Nop` if no instruction does.
    #[inline]
    fn definition(&self, operand: Operand) -> Inst {
        self.function.definition(operand).copied().unwrap_or(Inst::NOP)
    }

    /// The first operand and the constant second one, if `op` computes this.
    #[inline]
    fn constant_operation(&self, op: Op, operand: Operand) -> Option<(Operand, i64)> {
        let inst = self.function.definition(operand).filter(|inst| inst.op == op)?;
        Some((inst.a, self.int(inst.b)?))
    }

    /// Whether the instruction that computes this will go if its user does without it.
    #[inline]
    fn is_used_once(&self, operand: Operand) -> bool {
        operand.as_value().is_some_and(|value| self.tables.uses[value] <= 1)
    }
}

/// The same for two instructions that differ in their flags or the order of their operands.
#[inline]
fn expression_key(inst: &Inst) -> u64 {
    let bits = |operand: Operand| std::hash::BuildHasher::hash_one(&brisk_base::FxBuildHasher, operand);
    let operands = bits(inst.a).wrapping_add(bits(inst.b)) ^ bits(inst.c).rotate_left(17);
    operands.wrapping_add((inst.op as u64) << 8 | inst.ty as u64)
}

/// Whether `earlier` gives the value of `later`, and promises nothing that `later` does not.
#[inline]
fn stands_for(earlier: &Inst, later: &Inst) -> bool {
    if (earlier.op, earlier.ty, earlier.c) != (later.op, later.ty, later.c) {
        return false;
    }
    let is_swappable = earlier.op.commutes() && !earlier.flags().contains(Flags::IN_OBJECT);
    ((earlier.a, earlier.b) == (later.a, later.b) || is_swappable && (earlier.a, earlier.b) == (later.b, later.a))
        && (earlier.extra == later.extra || earlier.op.has_flags() && later.flags().contains(earlier.flags()))
}
