//! The verifier: it checks what the documentation of [`Op`] and [`Function`] promises.
//!
//! It first checks the shape, so that the later checks can index freely, then each instruction's types,
//! and that each definition dominates its uses. It never panics, whatever it is given.

use std::fmt;

use brisk_base::int::IntType;
use brisk_base::{BitSet, HashSet, IdVec};
use brisk_symbols::{SymbolFlags, SymbolTable};

use crate::{BlockId, Cfg, Condition, Dominators, Flags, Function, Inst, Op, Operand, OperandKind, Passing};
use crate::{Type, Value, mask_type};

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub block: Option<BlockId>,
    pub value: Option<Value>,
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.block.iter().try_for_each(|block| write!(out, "{block}: "))?;
        self.value.iter().try_for_each(|value| write!(out, "{value}: "))?;
        out.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}

type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

/// Returns the first fault.
pub fn verify(function: &Function, symbols: &SymbolTable) -> Result<(), Fault> {
    let mut verifier = Verifier {
        function,
        symbols,
        places: IdVec::filled(None, function.insts.len()),
        dominators: Dominators::default(),
        lists: HashSet::default(),
        block: None,
        value: None,
    };
    verifier.run().map_err(|message| Fault { block: verifier.block, value: verifier.value, message })
}

struct Verifier<'a> {
    function: &'a Function,
    symbols: &'a SymbolTable,
    /// Each value's block, and its position among that block's parameters and instructions.
    places: IdVec<Value, Option<(BlockId, u32)>>,
    dominators: Dominators,
    lists: HashSet<Operand>,
    block: Option<BlockId>,
    value: Option<Value>,
}

impl Verifier<'_> {
    fn run(&mut self) -> Check {
        let function = self.function;
        require!(!function.layout.is_empty(), "there is no entry block");
        let located = if function.tracks_locations { function.insts.len() } else { 0 };
        require!(function.locations.len() == located, "the locations do not match the instructions");
        let mut laid_out = BitSet::default();
        for &block in &function.layout {
            self.block = Some(block);
            require!(block.index() < function.blocks.len() && laid_out.insert(block), "wrongly in the layout");
            self.place_values(block)?;
        }
        self.value = None;
        self.check_targets(&laid_out)?;
        self.block = Some(function.entry());
        let types = function[function.entry()].params.iter().map(|&param| function[param].ty);
        let declared = function.parameters(&function.signature).iter().map(|parameter| parameter.ty);
        require!(types.eq(declared), "the entry's parameters do not match the signature");
        self.dominators.compute(&Cfg::new(function));
        for &block in &function.layout {
            self.block = Some(block);
            for (at, &value) in function[block].insts.iter().enumerate() {
                self.value = Some(value);
                let inst = &function[value];
                self.check_operands(inst)?;
                check_types(inst)?;
                self.check_special(inst, &function[block].insts[..at])?;
            }
            self.check_edges(block)?;
        }
        Ok(())
    }

    fn place_values(&mut self, id: BlockId) -> Check {
        let block = &self.function[id];
        require!(!block.insts.is_empty(), "the block is empty");
        for (at, &value) in block.params.iter().chain(&block.insts).enumerate() {
            self.value = Some(value);
            require!(value.index() < self.places.len(), "there is no such value");
            require!(self.places[value].replace((id, at as u32)).is_none(), "it is in two places");
            let (op, is_last) = (self.function[value].op, at + 1 == block.params.len() + block.insts.len());
            require!((op == Op::Param) == (at < block.params.len()), "a {} cannot stand here", op.name());
            require!(op.is_terminator() == is_last, "a block must end at its only terminator");
            require!(op != Op::Param || self.function[value].ty != Type::Void, "a parameter has no type");
        }
        Ok(())
    }

    fn check_targets(&mut self, laid_out: &BitSet<BlockId>) -> Check {
        let function = self.function;
        let (mut direct, mut indirect) = (BitSet::default(), BitSet::default());
        for &block in &function.layout {
            self.block = Some(block);
            let is_indirect = function[function.terminator(block)].op == Op::IndirectJump;
            for target in function[block].edges.iter().map(|edge| edge.target) {
                require!(laid_out.contains(target), "{target} is not in the layout");
                require!(target != function.entry(), "an edge reaches the entry");
                if is_indirect { &mut indirect } else { &mut direct }.insert(target);
                require!(!(direct.contains(target) && indirect.contains(target)), "{target} is also reached directly");
                let is_plain_label = function[target].label.is_some() && function[target].params.is_empty();
                require!(!is_indirect || is_plain_label, "{target} needs a label and no parameters");
            }
        }
        Ok(())
    }

    fn check_edges(&self, block: BlockId) -> Check {
        let function = self.function;
        let (terminator, edges) = (&function[function.terminator(block)], &function[block].edges);
        let count_fits = match terminator.op {
            Op::Jump => edges.len() == 1,
            Op::Branch => edges.len() == 2,
            Op::Switch | Op::JumpTable => !edges.is_empty(),
            Op::IndirectJump => true,
            _ => edges.is_empty(),
        };
        require!(count_fits, "a {} cannot have {} edges", terminator.op.name(), edges.len());
        for edge in edges {
            let params = &function[edge.target].params;
            require!(edge.args.len() == params.len(), "{} takes {} arguments", edge.target, params.len());
            edge.args.iter().zip(params).try_for_each(|(&arg, &param)| self.check_use(arg, function[param].ty))?;
        }
        if matches!(terminator.op, Op::Switch | Op::JumpTable) {
            require!(is_below(terminator.c, function.switches.len()), "there is no such table");
            let (cases, mut next) = (function.cases(terminator), 0);
            require!(cases.windows(2).all(|pair| pair[0].high < pair[1].low), "the cases are not in order");
            for case in cases {
                require!(case.low <= case.high && (case.edge as usize) < edges.len(), "case {} is wrong", case.low);
                require!(terminator.op == Op::Switch || case.low == next, "the table lacks {next}");
                next = case.high.wrapping_add(1);
            }
        }
        Ok(())
    }

    /// Checks an operand of the current instruction that must be a `ty`.
    fn check_use(&self, operand: Operand, ty: Type) -> Check {
        let function = self.function;
        let found = match operand.kind() {
            OperandKind::Value(value) => {
                self.check_dominance(value)?;
                function[value].result_type()
            }
            OperandKind::Int(_) | OperandKind::Wide(_) => {
                let bits = function.constant_value(operand).unwrap_or(0);
                let fits =
                    if ty.size() > 16 { bits == 0 } else { IntType::signed(ty.bits().max(1)).wrap(bits) == bits };
                require!(fits, "{bits} is not a sign-extended {}", ty.name());
                ty
            }
            OperandKind::Slot(slot) => {
                require!(slot.index() < function.slots.len(), "there is no {slot}");
                require!(function.slots[slot].align.is_power_of_two(), "{slot} has no valid alignment");
                Type::POINTER
            }
            OperandKind::Symbol(symbol) => {
                require!(symbol.index() < self.symbols.len(), "there is no {symbol}");
                let op = self.value.map(|value| function[value].op);
                let fits = self.symbols[symbol].has(SymbolFlags::THREAD_LOCAL) == (op == Some(Op::ThreadLocal));
                require!(fits, "thread_local, and nothing else, takes a thread-local symbol");
                Type::POINTER
            }
            OperandKind::Undefined => ty,
            OperandKind::List(_) | OperandKind::None => return Err(format!("an {} operand is missing", ty.name())),
        };
        require!(found == ty, "{operand:?} is {} where {} is needed", found.name(), ty.name());
        Ok(())
    }

    fn check_dominance(&self, value: Value) -> Check {
        let place = |value: Value| self.places.get(value.index()).copied().flatten();
        let (Some((home, defined)), Some((block, used))) = (place(value), self.value.and_then(place)) else {
            return Err(format!("{value} is in no block"));
        };
        let is_unreachable = !self.dominators.dominates(block, block);
        let comes_first = if home == block { defined < used } else { self.dominators.dominates(home, block) };
        require!(comes_first || is_unreachable, "{value} does not dominate this use");
        Ok(())
    }

    fn check_operands(&mut self, inst: &Inst) -> Check {
        use Op::*;
        let has_list = matches!(inst.op, Call | Asm | Return);
        require!(!inst.b.is_list() || has_list && self.lists.insert(inst.b), "the list is not its own");
        let b_is_number = matches!(
            inst.op,
            Result | ExtractLane | InsertLane | WidenToDoubles | Load | Store | Prefetch | Alloca | ObjectSize | Within
        );
        let c_is_number = matches!(inst.op, Prefetch | Call | Asm | Switch | JumpTable);
        let fields = [(inst.a, false), (inst.b, b_is_number), (inst.c, c_is_number)];
        for ((operand, is_number), ty) in fields.into_iter().zip(inst.operand_types()) {
            if ty != Type::Void {
                self.check_use(operand, ty)?;
            } else if is_number {
                require!(operand.as_int().is_some(), "{operand:?} is not a small constant");
            } else {
                let is_allowed =
                    operand == Operand::NONE || operand == inst.b && operand.is_list() || inst.op == Result;
                require!(is_allowed, "{operand:?} is in an unused field");
            }
        }
        Ok(())
    }

    /// The rules that involve tables or neighbours. `before` is the block up to the instruction.
    fn check_special(&self, inst: &Inst, before: &[Value]) -> Check {
        let (function, items) = (self.function, self.function.list(inst.b));
        match inst.op {
            Op::Call => {
                require!(is_below(inst.c, function.signatures.len()), "there is no such signature");
                let signature = function.call_signature(inst);
                let parameters = function.parameters(signature);
                require!(items.len() == parameters.len(), "the arguments do not match the signature");
                require!(inst.ty == signature.results[0], "the type is not the first result's");
                require!(signature.fixed.is_none_or(|fixed| fixed as usize <= items.len()), "too few arguments");
                let real = items.iter().zip(parameters).filter(|(_, its)| its.passing != Passing::VariadicPack);
                real.into_iter().try_for_each(|(&arg, parameter)| self.check_use(arg, parameter.ty))?;
            }
            Op::Return => {
                let results = function.signature.results();
                require!(items.len() == results.len(), "the results do not match the signature");
                items.iter().zip(results).try_for_each(|(&item, &ty)| self.check_use(item, ty))?;
            }
            Op::Asm => {
                require!(is_below(inst.c, function.asms.len()), "there is no such asm");
                let asm = function.asm(inst);
                let counts_match = items.len() == asm.asm.operands.len() && items.len() == asm.types.len();
                require!(counts_match, "the operands do not match the constraints");
                for ((&item, constraint), &ty) in items.iter().zip(&asm.asm.operands).zip(&asm.types) {
                    if item != Operand::NONE {
                        self.check_use(item, if constraint.is_memory() { Type::POINTER } else { ty })?;
                    }
                }
            }
            Op::Result => self.check_result(inst, before)?,
            Op::SlotEnd => {
                require!(inst.a.as_slot().is_some(), "the operand is not a slot");
            }
            Op::ThreadLocal => {
                require!(inst.a.as_symbol().is_some(), "the operand is not a symbol");
            }
            _ => {}
        }
        if !matches!(inst.op, Op::Result | Op::Nop | Op::Return) {
            let mut earlier = before.iter().rev().map(|&value| &function[value]);
            let last = earlier.find(|inst| !matches!(inst.op, Op::Result | Op::Nop));
            let is_tail_call = |inst: &Inst| inst.op == Op::Call && inst.flags().contains(Flags::TAIL);
            require!(!last.is_some_and(is_tail_call), "it follows a tail call");
        }
        Ok(())
    }

    fn check_result(&self, inst: &Inst, before: &[Value]) -> Check {
        let function = self.function;
        let previous = before.iter().rev().find(|&&value| function[value].op != Op::Nop);
        let follows = previous.is_some_and(|&previous| {
            let Inst { op, a, b, .. } = function[previous];
            inst.a == previous.into() || op == Op::Result && a == inst.a && b.number() < inst.b.number()
        });
        require!(follows, "a result must follow its call, in order");
        let types = match function.definition(inst.a) {
            Some(call) if call.op == Op::Call => function.call_signature(call).results(),
            Some(asm) if asm.op == Op::Asm => &function.asm(asm).types,
            _ => &[],
        };
        require!(types.get(inst.b.number() as usize) == Some(&inst.ty), "there is no such result");
        Ok(())
    }
}

fn is_below(number: Operand, count: usize) -> bool {
    number.as_int().is_some_and(|number| (number as usize) < count)
}

/// Checks that the operation exists on the instruction's types, and the ranges of its numbers.
fn check_types(inst: &Inst) -> Check {
    use Op::*;
    let (ty, source) = (inst.ty, if inst.op.has_source() { inst.source() } else { inst.ty });
    let (to, from, same_lanes) = (ty.lane(), source.lane(), ty.lanes() == source.lanes());
    let same_size = ty.is_vector() && source.is_vector() && ty.size() == source.size();
    let is_wide_int = |ty: Type| ty.is_int() && ty >= Type::I32;
    let is_word = |ty: Type| matches!(ty, Type::I32 | Type::I64);
    let compares = || {
        let condition = inst.condition();
        let is_unsigned = (Condition::Below..=Condition::Above).contains(&condition);
        if from.is_float() { !is_unsigned } else { from.is_int() && condition < Condition::Unordered }
    };
    let fits = match inst.op {
        Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | LShr | AShr | RotateLeft => to.is_int(),
        SMulHigh | UMulHigh | SMin | SMax | UMin | UMax | Neg | Not | Abs | ByteSwap => to.is_int(),
        LeadingZeros | TrailingZeros | PopCount => is_wide_int(to),
        SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows => ty == Type::I32 && is_word(source),
        FAdd | FSub | FMul | FDiv | FNeg | FAbs | FSqrt => to.is_float(),
        Compare => ty == mask_type(source) && compares(),
        Branch => ty == source && !ty.is_vector() && compares(),
        Truncate => same_lanes && to.is_int() && from.is_int() && to < from,
        SignExtend | ZeroExtend => same_lanes && to.is_int() && from.is_int() && to > from,
        Bitcast => ty != Type::Void && ty.size() == source.size(),
        SignedToFloat | UnsignedToFloat => same_lanes && to.is_float() && is_wide_int(from),
        FloatToSigned | FloatToUnsigned => same_lanes && is_wide_int(to) && from.is_float(),
        FloatConvert => same_lanes && to.is_float() && from.is_float() && to != from,
        Splat | InterleaveLow | InterleaveHigh | EvenLanes | OddLanes | ReverseLanes => ty.is_vector(),
        WidenToDoubles => same_size && to == Type::F64 && from.size() == 4 && is_below(inst.b, 2),
        NarrowDoubles => same_size && to.size() == 4 && from == Type::F64,
        MultiplyAddPairs => same_size && (to, from) == (Type::I32, Type::I16),
        SumDistances => same_size && (to, from) == (Type::I64, Type::I8),
        ExtractLane => source.is_vector() && ty == from && is_below(inst.b, source.lanes() as usize),
        InsertLane => ty.is_vector() && is_below(inst.b, ty.lanes() as usize),
        Copy | Select | Load | Store | Result | Param => ty != Type::Void,
        AtomicLoad | AtomicStore | AtomicUpdate | AtomicCompareExchange => ty.is_int() && ty <= Type::I64,
        ThreadLocal | StackSave | FrameAddress | ObjectSize | Within | JumpTable => ty == Type::I64,
        Alloca => ty == Type::POINTER && (inst.b.number() as u32).is_power_of_two(),
        Prefetch => is_below(inst.b, 2) && is_below(inst.c, 4),
        IsConstant | VariadicCount => ty == Type::I32,
        Switch => is_word(ty),
        Nop | MemCopy | MemSet | Fence | StackRestore | SlotEnd | VaStart | Call | Asm | Trap => true,
        Jump | IndirectJump | Return | Unreachable => true,
    };
    require!(fits, "there is no such {} of {} to {}", inst.op.name(), source.name(), ty.name());
    Ok(())
}
