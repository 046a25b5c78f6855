//! Inlining: a call is replaced by a copy of the callee's blocks.
//!
//! The call's block is cut in two. The first half jumps to the copy of the entry, with the arguments
//! on the edge, and each return jumps to the second half, whose parameters replace the results. The
//! function is then simplified, which may turn calls through pointers into ones that the next round can
//! inline. `inline_cost.rs` chooses the calls.

use brisk_base::HashSet;
use brisk_ir::{
    BlockId, Builder, Cloner, Edge, Function, Inst, Op, Operand, Parameter, Passing, Slot, SlotId, Type, Value,
};
use brisk_symbols::{SymbolFlags, SymbolId};
use brisk_target::OptLevel;

use super::inline_cost::{Candidate, Heat, Shape, block_heats};
use super::tail_recursion::TailRecursion;
use super::variadic::Variadic;
use super::{Bodies, Body, CallGraph};
use crate::{Context, Optimizer, Pass, Stage, Unit};

pub(super) const NAME: &str = "inline";

/// This also ends a cycle of functions that must always be inlined.
const ROUNDS: usize = 6;
/// A function may grow by its own size, and by this much, through copies of functions that also stay.
const BASIC_ALLOWANCE: i32 = 300;
/// A recursive function is inlined into itself while it stays below this size.
const LARGEST_UNROLLED_RECURSION: u32 = 130;

/// A function below this size is looked at again in every round.
const TINY: u32 = 6;

pub(super) struct Inliner<'a> {
    bodies: &'a Bodies,
    graph: Option<&'a CallGraph>,
    unit: Unit<'a>,
}

struct Site<'a> {
    block: BlockId,
    at: usize,
    callee: &'a Function,
}

impl<'a> Inliner<'a> {
    pub fn new(bodies: &'a Bodies, graph: Option<&'a CallGraph>, unit: Unit<'a>) -> Self {
        Self { bodies, graph, unit }
    }

    pub fn run(&self, body: &mut Body, optimizer: &mut Optimizer) {
        let Body { function, shape } = body;
        let mut allowance = BASIC_ALLOWANCE + shape.size as i32;
        let mut declined = HashSet::default();
        for _ in 0..ROUNDS {
            let mut context = optimizer.context(self.unit);
            let sites = self.choose(function, shape, &mut allowance, &mut declined, &mut context);
            if !cut_after_exits(function, &self.unit) && sites.is_empty() {
                break;
            }
            self.expand(function, shape, &sites, optimizer);
        }
        self.unroll_recursion(function, shape, optimizer);
    }

    fn expand(&self, function: &mut Function, shape: &mut Shape, sites: &[Site<'_>], optimizer: &mut Optimizer) {
        optimizer.context(self.unit).with_buffers(|cloner: &mut Cloner, context| {
            // From the last call of a block to the first, so that the positions stay true.
            for site in sites.iter().rev() {
                if site.at < function[site.block].insts.len() - 1 {
                    splice(function, site, cloner);
                }
            }
            function.remove_copies();
            let cfg = context.cfg(function);
            function.remove_unreachable_blocks(&cfg);
        });
        optimizer.inspect(NAME, function, self.unit);
        optimizer.run(Stage::Inlined, function, self.unit);
        *shape = Shape { depth: shape.depth, ..Shape::of(function) };
    }

    /// The calls to inline, in the order of the layout. `declined` has the callees that an earlier round
    /// left, or saw left in a function that it inlined; a second look at those seldom pays.
    fn choose(
        &self,
        function: &Function,
        own: &mut Shape,
        allowance: &mut i32,
        declined: &mut HashSet<SymbolId>,
        context: &mut Context<'_>,
    ) -> Vec<Site<'a>> {
        let mut possible = Vec::new();
        for &block in &function.layout {
            for (at, &value) in function[block].insts.iter().enumerate() {
                if let Some(body) =
                    self.inlinable_callee(function, value).filter(|body| !declined.contains(&body.function.symbol))
                {
                    possible.push((Site { block, at, callee: &body.function }, &body.shape));
                }
            }
        }
        if possible.is_empty() {
            return Vec::new();
        }
        let heats = block_heats(function, context);
        let candidate = |&(Site { block, at, callee }, shape): &(Site<'a>, &'a Shape)| Candidate {
            caller: function,
            call: &function[function[block].insts[at]],
            heat: heats[block],
            callee,
            shape,
        };
        let mut by_merit: Vec<_> = possible.iter().map(candidate).enumerate().collect();
        by_merit.sort_by_cached_key(|(_, candidate)| {
            candidate.growth() / if candidate.heat == Heat::InLoop { 3 } else { 1 }
        });
        let mut chosen = vec![false; possible.len()];
        for (number, candidate) in by_merit {
            let callee = candidate.callee.symbol;
            let is_forced = self.unit.symbols[callee].has(SymbolFlags::ALWAYS_INLINE);
            let may_choose = self.unit.allows(NAME, function.symbol) && self.unit.allows(NAME, callee);
            chosen[number] =
                is_forced || may_choose && candidate.is_worthwhile(own, *allowance, self.graph, &self.unit);
            if !chosen[number] {
                declined.insert(callee);
                continue;
            }
            if !is_forced && self.graph.is_none_or(|graph| graph.only_calls(callee) != Some(1)) {
                *allowance -= candidate.growth();
            }
            own.size = own.size.saturating_add_signed(candidate.growth());
            own.depth = own.depth.max(candidate.shape.depth + 1);
            let calls =
                candidate.callee.insts.iter().filter(|inst| inst.op == Op::Call).filter_map(|call| call.a.as_symbol());
            let stays_open = |inner| {
                self.unit.symbols[inner].has(SymbolFlags::ALWAYS_INLINE)
                    || self.bodies.get(inner).is_some_and(|body| body.shape.size < TINY)
            };
            declined.extend(calls.filter(|&inner| !stays_open(inner)));
        }
        possible.into_iter().zip(chosen).filter_map(|((site, _), chosen)| chosen.then_some(site)).collect()
    }

    #[inline]
    fn inlinable_callee(&self, function: &Function, call: Value) -> Option<&'a Body> {
        let id = function[call].a.as_symbol().filter(|_| function[call].op == Op::Call)?;
        let (body, symbol) = (self.bodies.get(id)?, &self.unit.symbols[id]);
        let is_the_definition =
            self.unit.is_transparent(id) || symbol.has(SymbolFlags::INLINE_ONLY | SymbolFlags::ALWAYS_INLINE);
        let possible = is_the_definition
            && !symbol.has(SymbolFlags::NO_INLINE | SymbolFlags::NO_INTERPROCEDURAL | SymbolFlags::RETURNS_TWICE)
            && !body.shape.cannot_be_copied
            && function.features.contains(body.function.features)
            && matches_call(function, call, &body.function);
        possible.then_some(body)
    }

    /// A small function that calls itself spends its time on the calls; two levels in one frame halve them.
    fn unroll_recursion(&self, function: &mut Function, shape: &mut Shape, optimizer: &mut Optimizer) {
        let own = function.symbol;
        let recursive_calls = |function: &Function| {
            let positions =
                function.layout.iter().flat_map(|&block| (0..function[block].insts.len()).map(move |at| (block, at)));
            let is_recursive = |&(block, at): &(BlockId, usize)| {
                let value = function[block].insts[at];
                function[value].op == Op::Call
                    && function[value].a == own.into()
                    && matches_call(function, value, function)
            };
            positions.filter(is_recursive).collect::<Vec<_>>()
        };
        if shape.size > LARGEST_UNROLLED_RECURSION / 2
            || !matches!(self.unit.code.level, OptLevel::O2 | OptLevel::O3)
            || shape.cannot_be_copied
            || shape.allocates
            || shape.frame > 0
            || self.unit.symbols[own].has(SymbolFlags::NO_INLINE | SymbolFlags::COLD | SymbolFlags::ALWAYS_INLINE)
            || !(self.unit.is_transparent(own)
                && self.unit.allows(NAME, own)
                && self.unit.allows(TailRecursion::NAME, own))
            || recursive_calls(function).is_empty()
        {
            return;
        }
        optimizer.context(self.unit).run::<TailRecursion>(function);
        let (callee, size) = (function.compacted(), shape.size);
        for _ in 0..ROUNDS / 2 {
            let sites: Vec<_> =
                recursive_calls(function).into_iter().map(|(block, at)| Site { block, at, callee: &callee }).collect();
            if sites.is_empty() || shape.size + size * sites.len() as u32 > LARGEST_UNROLLED_RECURSION {
                break;
            }
            self.expand(function, shape, &sites, optimizer);
        }
    }
}

/// Whether a call passes and expects what the callee takes and gives. An old-style declaration or a
/// cast lets them differ.
pub(super) fn matches_call(caller: &Function, call: Value, callee: &Function) -> bool {
    let signature = caller.call_signature(&caller[call]);
    let (passed, taken) = (caller.parameters(signature), callee.parameters(&callee.signature));
    let plain = |parameter: &Parameter| match parameter.passing {
        Passing::Restrict => Parameter::direct(parameter.ty),
        _ => *parameter,
    };
    signature.results == callee.signature.results
        && (passed.len() == taken.len() || passed.len() > taken.len() && callee.signature.fixed.is_some())
        && passed.iter().zip(taken).all(|(passed, taken)| plain(passed) == plain(taken))
}

/// Ends each block at a call that has been found never to return. Returns whether any changed.
fn cut_after_exits(function: &mut Function, unit: &Unit<'_>) -> bool {
    let mut changed = false;
    for block in function.layout.clone() {
        let never_returns = |&value: &Value| {
            let inst = &function[value];
            inst.op == Op::Call
                && inst.a.as_symbol().is_some_and(|callee| unit.symbols[callee].has(SymbolFlags::NO_RETURN))
        };
        let terminator = function.terminator(block);
        if let Some(at) =
            function[block].insts.iter().position(never_returns).filter(|_| function[terminator].op != Op::Unreachable)
        {
            function[terminator] = Inst::nullary(Op::Unreachable, Type::Void);
            function[block].insts.truncate(at + 1);
            function[block].insts.push(terminator);
            function[block].edges.clear();
            changed = true;
        }
    }
    changed
}

fn splice(function: &mut Function, &Site { block, at, callee }: &Site<'_>, cloner: &mut Cloner) {
    let call = function[block].insts[at];
    let (inst, loc) = (function[call], function.location(call));
    let signature = *function.call_signature(&inst);
    let passed = function.parameters(&signature).to_vec();
    let mut args = function.list(inst.b).to_vec();
    let fixed = callee.parameters(&callee.signature).len();
    let variadic_args = args.split_off(fixed);

    let rest = function.split_block(block, at);
    let results: Vec<Operand> =
        callee.signature.results().iter().map(|&ty| function.add_param(rest, ty).into()).collect();
    if let Some(&second) = function[rest].insts.get(1).filter(|&&next| function[next].op == Op::Result) {
        function.replace(second, results[function[second].b.number() as usize]);
    }
    match results.first() {
        Some(&first) => function.replace(call, first),
        None => function[call] = Inst::NOP,
    }

    let first_slot = function.slots.len();
    function.before_terminator(block, |code: &mut Builder| {
        for (arg, parameter) in args.iter_mut().zip(&passed) {
            if let Passing::Copy { size, align_log2 } = parameter.passing {
                let copy = code.function.slots.push(Slot { size, align: 1 << align_log2, name: None }).into();
                let size = code.constant(Type::I64, size.into());
                code.append(Inst::new(Op::MemCopy, Type::Void, copy, std::mem::replace(arg, copy), size));
            }
        }
    });
    let first_value = function.insts.len();
    cloner.import(function, callee);
    if function.tracks_locations {
        let moved = function.debug.import(callee, cloner, Some(loc));
        function.locations.iter_mut().skip(first_value).for_each(|location| *location = moved(*location));
    }
    function.set_jump(block, Edge { args, ..Edge::to(cloner.block(callee.entry())) });
    let ends: Vec<_> = (first_slot..function.slots.len())
        .map(|slot| function.new_inst(Inst::unary(Op::SlotEnd, Type::Void, SlotId::new(slot).into()), loc))
        .collect();
    function[rest].insts.splice(0..0, ends);

    for copy in callee.layout.iter().map(|&original| cloner.block(original)) {
        if callee.signature.fixed.is_some() {
            let (named, parameters) = passed.split_at(fixed);
            Variadic { named, parameters, args: &variadic_args, pack: signature.pack }.forward(function, copy);
        }
        let last = function[function.terminator(copy)];
        if last.op == Op::Return {
            function.set_jump(copy, Edge { args: function.list(last.b).to_vec(), ..Edge::to(rest) });
        }
    }
}
