//! Joins narrow loads and stores into wide ones, and finds byte swaps.
//!
//! Portable code builds a word from bytes with shifts and ors, and takes it apart likewise. Tracing where
//! each byte of a value comes from shows when they are neighbours, in order or reversed.

use brisk_base::IdVec;
use brisk_ir::{Access, Builder, Function, Inst, Op, Operand, Type, Value};

use super::rebuild;
use crate::analysis::{Alias, is_word};
use crate::{Changed, Context, Pass};

/// How many instructions are traced for one value, and how many stores wait to be joined.
const BUDGET: u32 = 48;
const MOST_STORES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Constant(u8),
    /// Byte number so-and-so of a value, from the low end.
    Of(Value, u8),
    Unknown,
}

const ZERO: Byte = Byte::Constant(0);

/// Where each byte of a word comes from. Those past its width are zero.
fn trace(function: &Function, operand: Operand, ty: Type, budget: &mut u32) -> [Byte; 8] {
    let size = ty.size() as usize;
    let each = |byte: &dyn Fn(usize) -> Byte| std::array::from_fn(|at| if at < size { byte(at) } else { ZERO });
    let Some(value) = operand.as_value() else {
        let bits = function.constant_value(operand);
        return each(&|at| bits.map_or(Byte::Unknown, |bits| Byte::Constant((bits >> (8 * at)) as u8)));
    };
    let inst = &function[value];
    let count = inst
        .b
        .as_int()
        .filter(|count| count % 8 == 0 && (0..ty.bits() as i32).contains(count))
        .map(|count| count as usize / 8);
    *budget = budget.saturating_sub(1);
    let traced: [Byte; 8] = match (inst.op, count) {
        _ if *budget == 0 => each(&|_| Byte::Unknown),
        (Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft, Some(count)) => {
            let bytes = trace(function, inst.a, ty, budget);
            each(&|at| match inst.op {
                Op::Shl => at.checked_sub(count).map_or(ZERO, |from| bytes[from]),
                Op::RotateLeft => bytes[(at + size - count) % size],
                _ if at + count < size => bytes[at + count],
                Op::LShr => ZERO,
                _ => Byte::Unknown,
            })
        }
        (Op::ByteSwap, _) => {
            let bytes = trace(function, inst.a, ty, budget);
            each(&|at| bytes[size - 1 - at])
        }
        (Op::ZeroExtend | Op::SignExtend | Op::Truncate, _) if is_word(inst.source()) => {
            let bytes = trace(function, inst.a, inst.source(), budget);
            each(&|at| {
                if inst.op == Op::SignExtend && at >= inst.source().size() as usize { Byte::Unknown } else { bytes[at] }
            })
        }
        (Op::And | Op::Or | Op::Xor | Op::Add, _)
            if inst.op == Op::And && inst.b.is_constant() || joins_bytes(function, inst) =>
        {
            let (left, right) = (trace(function, inst.a, ty, budget), trace(function, inst.b, ty, budget));
            let bytes: [Byte; 8] = each(&|at| match (inst.op, left[at], right[at]) {
                (Op::And, _, ZERO) | (Op::And, ZERO, _) => ZERO,
                (Op::And, byte, Byte::Constant(0xff)) => byte,
                (Op::And, ..) => Byte::Unknown,
                (_, byte, ZERO) | (_, ZERO, byte) => byte,
                _ => Byte::Unknown,
            });
            // A byte that is a true sum may carry into the next.
            if inst.op == Op::Add && bytes.contains(&Byte::Unknown) { each(&|_| Byte::Unknown) } else { bytes }
        }
        _ => each(&|_| Byte::Unknown),
    };
    if traced[..size].iter().all(|&byte| byte == Byte::Unknown || byte == ZERO) {
        each(&|at| if traced[at] == ZERO { ZERO } else { Byte::Of(value, at as u8) })
    } else {
        traced
    }
}

/// Whether both operands of an `Or`, or of its like, may have whole bytes that are zero.
fn joins_bytes(function: &Function, inst: &Inst) -> bool {
    let has_gaps = |operand| match function.definition(operand) {
        Some(Inst { op: Op::Shl | Op::LShr, b, .. }) => b.as_int().is_some_and(|count| count % 8 == 0),
        Some(Inst { op: Op::And, b, .. }) => b.is_constant(),
        other => other
            .is_some_and(|other| other.op == inst.op || matches!(other.op, Op::ZeroExtend | Op::SignExtend | Op::Or)),
    };
    matches!(inst.op, Op::Or | Op::Xor | Op::Add) && has_gaps(inst.a) && has_gaps(inst.b)
}

/// The least of some positions, and whether they run down to it, if they are consecutive.
fn run_of(positions: &[i64]) -> Option<(i64, bool)> {
    let steps_by = |step| positions.windows(2).all(|pair| pair[1] - pair[0] == step);
    if steps_by(1) { Some((positions[0], false)) } else { steps_by(-1).then(|| (positions[positions.len() - 1], true)) }
}

/// The word that these bytes make, if they are neighbours in one value: the value, and their [`run_of`].
fn from_one_value(bytes: &[Byte]) -> Option<(Value, i64, bool)> {
    let (Byte::Of(source, _), mut positions) = (bytes[0], [0; 8]) else { return None };
    for (position, byte) in positions.iter_mut().zip(bytes) {
        *position = match *byte {
            Byte::Of(value, at) if value == source => at.into(),
            _ => return None,
        };
    }
    run_of(&positions[..bytes.len()]).map(|(first, reversed)| (source, first, reversed))
}

fn part_of(builder: &mut Builder<'_>, source: Value, first: i64, ty: Type) -> Operand {
    let whole = builder.function[source].ty;
    let shifted = if first == 0 {
        source.into()
    } else {
        builder.binary(Op::LShr, whole, source.into(), Operand::int(8 * first as i32))
    };
    builder.resize(ty, whole, false, shifted)
}

fn in_order(builder: &mut Builder<'_>, word: Operand, ty: Type, reversed: bool) -> Operand {
    if reversed { builder.unary(Op::ByteSwap, ty, word) } else { word }
}

#[derive(Default)]
pub struct MergeLoads {
    /// For a load, a number that it shares with those that no write or block boundary parts it from.
    spans: IdVec<Value, u32>,
    merged: Vec<(Value, Operand)>,
    spare: Vec<Value>,
}

impl Pass for MergeLoads {
    const NAME: &'static str = "merge-loads";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let mut span = 0;
        self.spans.refill(0, function.insts.len());
        for &block in context.cfg(function).order() {
            let moves_bytes = |&value: &Value| {
                function[value].op == Op::Shl && function[value].b.as_int().is_some_and(|count| count % 8 == 0)
            };
            if !function[block].insts.iter().any(moves_bytes) {
                continue;
            }
            span += 1;
            rebuild(function, block, &mut self.spare, |builder, value| {
                let inst = builder.function[value];
                span += u32::from(Alias::writes_memory(&inst));
                self.spans[value] = span;
                if is_word(inst.ty)
                    && joins_bytes(builder.function, &inst)
                    && let Some(merged) = merge_word(builder, value, |load| self.spans.get(load.index()) == Some(&span))
                {
                    self.merged.push((value, merged));
                }
                builder.function[block].insts.push(value);
            });
        }
        if self.merged.is_empty() {
            return Changed::Nothing;
        }
        // Not before, so that a wider word could still be traced through these to its bytes.
        self.merged.drain(..).for_each(|(value, merged)| function.replace(value, merged));
        function.remove_copies();
        Changed::Instructions
    }
}

/// A quicker way to compute a value whose bytes are zero but for a run of neighbours.
fn merge_word(builder: &mut Builder<'_>, value: Value, is_fresh: impl Fn(Value) -> bool) -> Option<Operand> {
    let (function, whole) = (&*builder.function, builder.function[value].ty);
    let bytes = trace(function, value.into(), whole, &mut { BUDGET });
    let (start, end) =
        (bytes.iter().position(|&byte| byte != ZERO)?, bytes.iter().rposition(|&byte| byte != ZERO)? + 1);
    let (bytes, ty) = (&bytes[start..end], Type::int((end - start) as u64));
    if ty == Type::I8 || ty.size() as usize != bytes.len() {
        return None;
    }
    let word = match from_one_value(bytes) {
        Some((source, first, reversed)) => {
            reversed.then_some(())?;
            let part = part_of(builder, source, first, ty);
            in_order(builder, part, ty, true)
        }
        None => {
            let (mut base, mut addresses) = (None, [0; 8]);
            for (address, &byte) in addresses.iter_mut().zip(bytes) {
                let Byte::Of(source, at) = byte else { return None };
                let load = function[source];
                let is_suitable = load.op == Op::Load && !load.has_effect() && is_fresh(source);
                *address = (is_suitable && *base.get_or_insert(load.a) == load.a)
                    .then(|| i64::from(load.b.number()) + i64::from(at))?;
            }
            let (first, reversed) = run_of(&addresses[..bytes.len()])?;
            let word = builder.load(ty, base?, Operand::try_int(first)?.number());
            in_order(builder, word, ty, reversed)
        }
    };
    let word = builder.resize(whole, ty, false, word);
    Some(if start == 0 { word } else { builder.binary(Op::Shl, whole, word, Operand::int(8 * start as i32)) })
}

/// It runs late, since a joined store no longer says which fields it writes.
#[derive(Default)]
pub struct MergeStores {
    /// Stores to different bytes of one base, with nothing between them that may see those bytes.
    waiting: Vec<Value>,
    spare: Vec<Value>,
    changed: Changed,
}

impl Pass for MergeStores {
    const NAME: &'static str = "merge-stores";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        self.changed = Changed::Nothing;
        let mut spare = std::mem::take(&mut self.spare);
        for &block in context.cfg(function).order() {
            if function[block].insts.iter().filter(|&&value| function[value].op == Op::Store).nth(1).is_none() {
                continue;
            }
            rebuild(function, block, &mut spare, |builder, value| {
                let (function, inst) = (&*builder.function, builder.function[value]);
                let is_apart = |&store: &Value| {
                    let (store, start) = (&function[store], inst.b.number());
                    store.a == inst.a
                        && (start + inst.ty.size() as i32 <= store.b.number()
                            || store.b.number() + store.ty.size() as i32 <= start)
                };
                let is_plain = matches!(inst.op, Op::Load | Op::Store) && !inst.access().is_volatile();
                let may_pass = inst.op.is_pure()
                    || is_plain && self.waiting.len() < MOST_STORES && self.waiting.iter().all(is_apart);
                if !may_pass && !self.waiting.is_empty() {
                    self.flush(builder);
                }
                builder.function[block].insts.push(value);
                if is_plain && inst.op == Op::Store && (is_word(inst.ty) || inst.c.is_constant() && inst.ty.size() <= 8)
                {
                    self.waiting.push(value);
                }
            });
        }
        self.spare = spare;
        if self.changed != Changed::Nothing {
            function.remove_copies();
        }
        self.changed
    }
}

impl MergeStores {
    fn flush(&mut self, builder: &mut Builder<'_>) {
        self.waiting.sort_unstable_by_key(|&store| builder.function[store].b.number());
        let mut rest = &self.waiting[..];
        while rest.len() > 1 {
            let joined = [16, 8, 4, 2].into_iter().find_map(|size| join_stores(builder, rest, size));
            self.changed |= Changed::Instructions.when(joined.is_some());
            rest = &rest[joined.unwrap_or(1)..];
        }
        self.waiting.clear();
    }
}

/// Replaces the first stores by one of `size` bytes, and returns how many they were.
fn join_stores(builder: &mut Builder<'_>, stores: &[Value], size: usize) -> Option<usize> {
    let function = &*builder.function;
    let (base, start) = (function[stores[0]].a, function[stores[0]].b.number());
    let mut end = start;
    let adjoins = |&&store: &&Value| {
        let is_next = function[store].b.number() == end && end < start + size as i32;
        end += if is_next { function[store].ty.size() as i32 } else { 0 };
        is_next
    };
    let stores = &stores[..stores.iter().take_while(adjoins).count()];
    if stores.len() < 2 || end != start + size as i32 {
        return None;
    }
    let mut bytes = [ZERO; 16];
    for store in stores.iter().map(|&store| &function[store]) {
        let (at, size) = ((store.b.number() - start) as usize, store.ty.size() as usize);
        bytes[at..at + size].copy_from_slice(&trace(function, store.c, Type::int(size as u64), &mut 6)[..size]);
    }
    let constant = bytes[..size].iter().rev().try_fold(0, |bits: i128, byte| match byte {
        Byte::Constant(byte) => Some(bits << 8 | i128::from(*byte)),
        _ => None,
    });
    let ty = if size == 16 { Type::I64x2 } else { Type::int(size as u64) };
    let word = match constant {
        Some(0) => Operand::ZERO,
        _ if size == 16 => return None,
        Some(bits) => builder.constant(ty, bits),
        None => {
            let (source, first, reversed) = from_one_value(&bytes[..size])?;
            let part = part_of(builder, source, first, ty);
            in_order(builder, part, ty, reversed)
        }
    };
    builder.append(Inst::store(ty, base, start, word, Access::ANY));
    stores.iter().for_each(|&store| builder.function[store] = Inst::NOP);
    Some(stores.len())
}
