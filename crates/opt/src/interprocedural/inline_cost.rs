//! Which calls are worth inlining.
//!
//! A call is inlined if the code grows by less than a limit that rises with how hot the call is and
//! with the `inline` keyword. Constant arguments count against the growth, by how much of the callee
//! they decide. A static function's only call is inlined unless the result would be huge, since the
//! original then goes away.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Function, Inst, Op, Operand, Probability, Value};
use brisk_symbols::SymbolFlags;
use brisk_target::OptLevel;
use smallvec::SmallVec;

use super::CallGraph;
use crate::{Context, Unit};

/// Limits on growth for a plain call and for one in a loop, without and with the keyword.
const GROWTH: [[i32; 2]; 2] = [[18, 70], [45, 110]];
/// No function is made larger than this by calls that it could as well make.
const LARGEST_CALLER: u32 = 24_000;
/// A function that would add more than this, over all its calls, is inlined only in loops or on request.
const MOST_TOTAL_GROWTH: i64 = 1200;
const SMALL_CALLER: u32 = 40;
const LARGEST_ONLY_CALLEE: u32 = 3000;
const LARGEST_COLD_ONLY_CALLEE: u32 = 60;
/// Each level of inlining simplifies the code again, so the levels are bounded to keep time linear.
const DEEPEST: u32 = 12;
/// A frame this large is not added to a caller's, which may recurse.
const LARGE_FRAME: u32 = 512;

/// What the decision needs to know of a function.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    /// Roughly, machine instructions.
    pub size: u32,
    pub frame: u32,
    /// How many levels of calls were inlined into it.
    pub depth: u32,
    pub returns: bool,
    /// How many calls it makes that may return.
    pub calls: u32,
    /// It has labels, reads variadic arguments or calls `setjmp`.
    pub cannot_be_copied: bool,
    /// It takes stack that only its return gives back.
    pub allocates: bool,
    /// For each parameter, the size that a constant argument saves.
    pub savings: SmallVec<[u16; 8]>,
}

fn size_of(function: &Function, inst: &Inst) -> u32 {
    match inst.op {
        Op::Nop | Op::Copy | Op::Result | Op::Truncate | Op::SlotEnd | Op::Jump | Op::Return | Op::Unreachable => 0,
        Op::SignExtend | Op::ZeroExtend if function.definition(inst.a).is_some_and(|source| source.op == Op::Load) => 0,
        Op::Call => call_size(function, inst),
        Op::Switch => 4 + function.cases(inst).len() as u32 / 2,
        Op::MemCopy | Op::MemSet | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 3,
        Op::Branch | Op::Select => 2,
        _ => 1,
    }
}

fn call_size(function: &Function, call: &Inst) -> u32 {
    2 + function.list(call.b).len() as u32
}

impl Shape {
    pub fn is_small(&self) -> bool {
        self.size <= GROWTH[1][0] as u32
    }

    pub fn of(function: &Function) -> Shape {
        let params = &function[function.entry()].params;
        let mut shape = Shape { savings: SmallVec::from_elem(0, params.len()), ..Shape::default() };
        // The parameter, if any, that alone decides each value.
        let mut sources = IdVec::<Value, u8>::filled(u8::MAX, function.insts.len());
        params.iter().zip(0..u8::MAX).for_each(|(&param, number)| sources[param] = number);
        for block in function.layout.iter().map(|&block| &function[block]) {
            shape.cannot_be_copied |= block.label.is_some();
            for &value in &block.insts {
                let inst = &function[value];
                shape.size += size_of(function, inst);
                match inst.op {
                    Op::Return => shape.returns = true,
                    Op::VaStart | Op::IndirectJump => shape.cannot_be_copied = true,
                    Op::Call => {
                        shape.cannot_be_copied |= function.call_signature(inst).returns_twice;
                        shape.calls += u32::from(function[block.insts[block.insts.len() - 1]].op != Op::Unreachable);
                    }
                    // A personality routine is the whole function's.
                    Op::Asm => {
                        shape.cannot_be_copied |= function.asm(inst).asm.template.starts_with(b".cfi_personality")
                    }
                    Op::Alloca => shape.allocates = true,
                    _ => {}
                }
                let source = |operand: Operand| operand.as_value().map_or(u8::MAX, |value| sources[value]);
                let (number, saving) = match inst.op {
                    Op::Branch if inst.b.is_constant() => (source(inst.a), 6),
                    Op::Switch => (source(inst.a), 3 * block.edges.len().min(1000) as u16),
                    Op::Call => (source(inst.a), 20),
                    Op::IsConstant => (source(inst.a), 30),
                    Op::MemCopy | Op::MemSet => (source(inst.c), 8),
                    Op::SDiv | Op::UDiv | Op::SRem | Op::URem => (source(inst.b), 6),
                    op if op.is_pure() && inst.b.as_value().is_none() && inst.c.as_value().is_none() => {
                        sources[value] = source(inst.a);
                        (sources[value], 1)
                    }
                    _ => continue,
                };
                if let Some(total) = shape.savings.get_mut(usize::from(number)) {
                    *total = total.saturating_add(saving);
                }
            }
        }
        shape.frame = function.slots.iter().fold(0, |total, slot| total.saturating_add(slot.size));
        shape
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Heat {
    Cold,
    Plain,
    InLoop,
}

/// A block is cold if it leads to no return, or if the program expects not to get there.
pub(super) fn block_heats(function: &Function, context: &mut Context<'_>) -> IdVec<BlockId, Heat> {
    const UNLIKELY: Probability = Probability::percent(10);
    let mut heats = IdVec::filled(Heat::Cold, function.blocks.len());
    if !context.unit.symbols[function.symbol].has(SymbolFlags::COLD) {
        heats[function.entry()] = Heat::Plain;
    }
    let loops = context.loops(function);
    for &block in loops.order() {
        if function[function.terminator(block)].op == Op::Unreachable {
            heats[block] = Heat::Cold;
        }
        if heats[block] == Heat::Cold {
            continue;
        }
        heats[block] = if loops.depth(block) > 0 { Heat::InLoop } else { Heat::Plain };
        for edge in function[block].edges.iter().filter(|edge| edge.probability.is_none_or(|chance| chance > UNLIKELY))
        {
            heats[edge.target] = heats[edge.target].max(Heat::Plain);
        }
    }
    heats
}

/// A call that may be inlined.
pub(super) struct Candidate<'a> {
    pub caller: &'a Function,
    pub call: &'a Inst,
    pub heat: Heat,
    pub callee: &'a Function,
    pub shape: &'a Shape,
}

impl Candidate<'_> {
    /// By how much the caller would grow.
    pub fn growth(&self) -> i32 {
        let args = self.caller.list(self.call.b).iter().zip(&self.shape.savings);
        let saved: u32 = args
            .map(|(arg, &saving)| match arg.as_value() {
                Some(_) => 0,
                // The slot may be promoted once nothing takes its address.
                None if arg.as_slot().is_some() => 6,
                None => saving.into(),
            })
            .sum();
        (self.shape.size - saved.min(self.shape.size * 3 / 4)) as i32 - call_size(self.caller, self.call) as i32
    }

    /// `own` is the caller's shape so far, and `allowance` how much more it may grow by copies.
    pub fn is_worthwhile(&self, own: &Shape, allowance: i32, graph: Option<&CallGraph>, unit: &Unit<'_>) -> bool {
        let (callee, growth) = (&unit.symbols[self.callee.symbol], self.growth());
        if self.shape.allocates || self.shape.frame > LARGE_FRAME.max(own.frame.saturating_mul(2)) {
            return false;
        }
        if growth <= 0 && self.shape.size < 40 {
            return true;
        }
        if own.size + self.shape.size > LARGEST_CALLER || self.shape.depth >= DEEPEST {
            return false;
        }
        let is_cold = self.heat == Heat::Cold || callee.has(SymbolFlags::COLD | SymbolFlags::NO_RETURN);
        let caller_is_copied =
            unit.symbols[self.caller.symbol].has(SymbolFlags::ALWAYS_INLINE | SymbolFlags::INLINE_ONLY);
        if !caller_is_copied && graph.is_some_and(|graph| graph.only_calls(self.callee.symbol) == Some(1)) {
            // A small wrapper is better inlined into its own callers, without its large slow path.
            let is_wrapper = own.size < 30 && self.shape.size > 50 && self.heat != Heat::InLoop;
            let keeps_apart = is_wrapper && graph.is_some_and(|graph| graph.call_count(self.caller.symbol) > 1);
            return !keeps_apart
                && self.shape.size <= if is_cold { LARGEST_COLD_ONLY_CALLEE } else { LARGEST_ONLY_CALLEE };
        }
        // A small function that loses its only call also stops saving registers, and may be inlined itself.
        let makes_leaf = own.calls == 1 && self.shape.calls == 0 && own.size < SMALL_CALLER;
        let pays_more = self.heat == Heat::InLoop || makes_leaf;
        let limit = GROWTH[usize::from(callee.has(SymbolFlags::INLINE_HINT))][usize::from(pays_more)];
        let limit = match unit.code.level {
            _ if is_cold => 0,
            OptLevel::O0 | OptLevel::Size => 0,
            OptLevel::O1 => limit / 4,
            OptLevel::O2 => limit,
            OptLevel::O3 => limit * 2,
        };
        let is_popular = graph.is_some_and(|graph| {
            i64::from(graph.call_count(self.callee.symbol)) * i64::from(growth) > MOST_TOTAL_GROWTH
        });
        growth <= limit.min(allowance)
            && (!is_popular || growth <= 5 || self.heat == Heat::InLoop || callee.has(SymbolFlags::INLINE_HINT))
    }
}
