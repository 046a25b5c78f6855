//! Joins a chain of branches that test one value against constants and share a target.
//!
//! `c >= '0' && c <= '9'` becomes one unsigned comparison. `c == ' ' || c == '\t' || c == '\n'` becomes a
//! `Switch`, of which the back end makes a test of one bit.

use brisk_ir::{BlockId, Case, Cfg, Condition, Edge, Function, Inst, Op, Operand, Probability, Type};
use smallvec::{SmallVec, smallvec};

use crate::analysis::{Known, is_word, signed, unsigned};
use crate::{Changed, Context, Pass};

const LONGEST_CHAIN: usize = 16;
const FEWEST_FOR_BITS: usize = 3;

/// Signed, inclusive ranges, in order and apart.
type Ranges = SmallVec<[(i64, i64); 8]>;

#[derive(Default)]
pub struct JoinTests;

impl Pass for JoinTests {
    const NAME: &'static str = "join-tests";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let cfg = context.pruned_cfg(function);
        let mut changed = false;
        for as_bits in [false, true] {
            for at in 0..cfg.order().len() {
                // Ranges are joined from the inside out, and a set from its first test on.
                let block = cfg.order()[if as_bits { at } else { cfg.order().len() - 1 - at }];
                changed |= (0..2).any(|shared| join(function, &cfg, block, shared, as_bits).is_some());
            }
        }
        Changed::Flow.when(changed)
    }
}

/// The value that a block's branch tests, and the ranges of it that take an edge.
fn ranges_taking(function: &Function, block: BlockId, edge: usize) -> Option<(Operand, Type, Ranges)> {
    let branch = Some(function[function.terminator(block)]).filter(|inst| inst.op == Op::Branch && is_word(inst.ty))?;
    let (ty, constant, any) = (branch.ty, function.constant_value(branch.b)? as i64, Known::any(branch.ty));
    let (before, after) = (constant.wrapping_sub(1), constant.wrapping_add(1));
    // A run that may wrap around, which a test that is always or never true would not give.
    let (first, last) = match if edge == 0 { branch.condition() } else { branch.condition().negated() } {
        condition if Known::compare(any, condition, Known::constant(constant)).is_some() => return None,
        Condition::Equal => (constant, constant),
        Condition::NotEqual => (after, before),
        Condition::Less => (any.low, before),
        Condition::LessEqual => (any.low, constant),
        Condition::Greater => (after, any.high),
        Condition::GreaterEqual => (constant, any.high),
        Condition::Below => (0, before),
        Condition::BelowEqual => (0, constant),
        Condition::Above => (after, -1),
        _ => (constant, -1),
    };
    let (value, added) = match function.definition(branch.a) {
        Some(&Inst { op: Op::Add, a, b, .. }) if let Some(added) = b.as_int() => (a, added.into()),
        _ => (branch.a, 0),
    };
    let [first, last] = [first, last].map(|end| signed(ty, end.wrapping_sub(added)));
    Some((
        value,
        ty,
        if first <= last { smallvec![(first, last)] } else { smallvec![(any.low, last), (first, any.high)] },
    ))
}

fn add_ranges(ranges: &mut Ranges, more: &Ranges) {
    ranges.extend_from_slice(more);
    ranges.sort_unstable();
    ranges.dedup_by(|next, range| {
        let touches = next.0 <= range.1.saturating_add(1);
        range.1 = if touches { range.1.max(next.1) } else { range.1 };
        touches
    });
}

/// Joins the branches from `block` on that can lead where its edge number `shared` does.
fn join(function: &mut Function, cfg: &Cfg, block: BlockId, shared: usize, as_bits: bool) -> Option<()> {
    let [_, _] = function[block].edges[..] else { return None };
    let common = &function[block].edges[shared];
    let (mut chain, mut onward) =
        (SmallVec::<[(BlockId, usize); LONGEST_CHAIN]>::new(), &function[block].edges[1 - shared]);
    while chain.len() < if as_bits { LONGEST_CHAIN } else { 1 } {
        let next = &function[onward.target];
        let is_bare = match next.insts[..] {
            [_] => true,
            [sum, branch] => function[sum].op == Op::Add && function[branch].a == sum.into(),
            _ => false,
        };
        if !is_bare || next.edges.len() != 2 || !next.params.is_empty() || cfg.predecessors(onward.target).len() != 1 {
            break;
        }
        let Some(index) = next.edges.iter().position(|edge| edge.target == common.target && edge.args == common.args)
        else {
            break;
        };
        chain.push((onward.target, index));
        onward = &next.edges[1 - index];
    }
    chain.first()?;
    let (value, ty, mut ranges) = ranges_taking(function, block, shared)?;
    let fits_word = |ranges: &Ranges| ranges[ranges.len() - 1].1.abs_diff(ranges[0].0) < 64;
    let joins = |&&(next, index): &&(BlockId, usize)| {
        let mut wider = ranges.clone();
        let more = ranges_taking(function, next, index).filter(|more| (more.0, more.1) == (value, ty));
        let joins = more.inspect(|more| add_ranges(&mut wider, &more.2)).is_some() && (!as_bits || fits_word(&wider));
        ranges = if joins { wider } else { std::mem::take(&mut ranges) };
        joins
    };
    let chain = &chain[..chain.iter().take_while(joins).count()];
    let (&(last, last_index), any) = (chain.last()?, Known::any(ty));
    let run = match ranges[..] {
        _ if as_bits => (ranges.len() >= FEWEST_FOR_BITS).then_some(None)?,
        [(first, last)] => Some((first, last, true)),
        [(low, before), (after, high)] if (low, high) == (any.low, any.high) => Some((before + 1, after - 1, false)),
        _ => return None,
    };

    let chances = || {
        std::iter::once(&(block, shared))
            .chain(chain)
            .map(|&(block, index)| function[block].edges[index].probability)
            .collect::<SmallVec<[_; 8]>>()
    };
    let chances = chances();
    let missing: f32 = chances.iter().map(|chance| 1.0 - chance.map_or(0.3, Probability::fraction)).product();
    let missing = chances.iter().any(Option::is_some).then_some(Probability((missing * f32::from(u16::MAX)) as u16));
    let common = Edge { probability: missing.map(Probability::complement), ..function[block].edges[shared].clone() };
    let other = Edge { probability: missing, ..function[last].edges[1 - last_index].clone() };
    let terminator = function.terminator(block);
    for &(next, _) in chain {
        // Blocks further on may use the sum, so it moves up. The rest is unreachable now.
        if let [sum, _] = function[next].insts[..] {
            function[next].insts.remove(0);
            function[sum].extra = 0;
            let at = function[block].insts.len() - 1;
            function[block].insts.insert(at, sum);
        }
        function[next].edges.clear();
        let branch = function.terminator(next);
        function[branch] = Inst::nullary(Op::Unreachable, Type::Void);
    }
    let (inst, edges) = function.before_terminator(block, |builder| match run {
        Some((first, last, is_common)) => {
            let [bias, span] = [first.wrapping_neg(), unsigned(ty, last.wrapping_sub(first)) as i64]
                .map(|bits| builder.constant(ty, bits.into()));
            let distance = builder.binary(Op::Add, ty, value, bias);
            (
                Inst::branch(Condition::BelowEqual, ty, distance, span),
                if is_common { vec![common, other] } else { vec![other, common] },
            )
        }
        None => {
            let wide = ty.max(Type::I32);
            let cases = ranges.iter().map(|&(low, high)| Case { low, high, edge: 1 }).collect();
            let table = Operand::int(builder.function.switches.push(cases).index() as i32);
            (
                Inst::new(Op::Switch, wide, builder.resize(wide, ty, true, value), Operand::NONE, table),
                vec![other, common],
            )
        }
    });
    (function[terminator], function[block].edges) = (inst, edges);
    Some(())
}
