//! Recovers what the IR forgets: which integers are pointers, and which of the others are signed.
//!
//! Other optimizers follow pointers to tell accesses apart, and need a counter's own type to be signed to know
//! that it does not wrap. Most operations fix the kind of their result. The other values (parameters, loads,
//! selections, variables) are joined into classes wherever one flows into another, and each use or source of a
//! member casts a vote. Any answer gives right code, since back ends convert wherever kinds differ.

use brisk_base::IdVec;
use brisk_ir::{AliasClass, Condition, Flags, Function, Inst, Op, Operand, OperandKind, SlotId, Type, Value};

use crate::{Kind, Module, Scalar};

pub struct Kinds {
    values: IdVec<Value, Kind>,
    variables: IdVec<SlotId, Option<Variable>>,
}

/// A slot that is only ever read and written whole, as one type.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub scalar: Scalar,
    pub is_volatile: bool,
}

/// Whether an addition is pointer arithmetic.
pub fn is_offset(inst: &Inst) -> bool {
    inst.op == Op::Add && inst.flags().contains(Flags::IN_OBJECT) && !inst.a.is_constant()
}

/// Whether an operation is known not to overflow as a signed one.
pub fn cannot_wrap(inst: &Inst) -> bool {
    inst.op.has_flags() && inst.op != Op::Call && inst.flags().contains(Flags::NO_SIGNED_WRAP)
}

/// The kind that an operation gives its result, and takes its operands in.
fn fixed_kind(inst: &Inst) -> Option<Kind> {
    use Op::*;
    match inst.op {
        Add if is_offset(inst) => Some(Kind::Pointer),
        Alloca | ThreadLocal | FrameAddress | StackSave => Some(Kind::Pointer),
        Add | Sub | Mul | Neg | Shl if cannot_wrap(inst) => Some(Kind::Signed),
        SDiv | SRem | AShr | SMin | SMax | Abs | SignExtend | SignedToFloat | FloatToSigned => Some(Kind::Signed),
        Add | Sub | Mul | Neg | UDiv | URem | LShr | UMin | UMax | RotateLeft => Some(Kind::Unsigned),
        ZeroExtend | UnsignedToFloat | FloatToUnsigned => Some(Kind::Unsigned),
        _ => None,
    }
}

fn is_open(inst: &Inst) -> bool {
    matches!(inst.op, Op::Param | Op::Load | Op::Select | Op::Call | Op::Result)
}

/// Finds the slots that are variables.
fn variables(function: &Function) -> IdVec<SlotId, Option<Variable>> {
    let mut found: IdVec<SlotId, Option<Variable>> = IdVec::filled(None, function.slots.len());
    let mut spoiled = Vec::new();
    for &block in &function.layout {
        for &value in &function[block].insts {
            let inst = &function[value];
            let (Op::Load | Op::Store, Some(slot)) = (inst.op, inst.a.as_slot()) else {
                function.for_each_operand(value, |operand| spoiled.extend(operand.as_slot()));
                continue;
            };
            spoiled.extend(inst.c.as_slot());
            let variable = found[slot].get_or_insert(Variable { scalar: Scalar::plain(inst.ty), is_volatile: false });
            variable.is_volatile |= inst.access().is_volatile();
            if variable.scalar.ty != inst.ty || inst.b != Operand::ZERO {
                spoiled.push(slot);
            }
        }
        spoiled.extend(function[block].edges.iter().flat_map(|edge| &edge.args).filter_map(|arg| arg.as_slot()));
    }
    spoiled.into_iter().for_each(|slot| found[slot] = None);
    found
}

/// A union-find forest over the values and then the slots.
struct Election<'a> {
    function: &'a Function,
    parents: Vec<u32>,
    votes: Vec<(u32, Kind, i32)>,
}

/// What a value is made from says more than one of its uses does.
const SOURCE: i32 = 4;
const DECLARED: i32 = 64;

impl Election<'_> {
    fn root(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let above = self.parents[self.parents[member as usize] as usize];
            (self.parents[member as usize], member) = (above, above);
        }
        member
    }

    fn member(&self, operand: Operand) -> Option<u32> {
        operand.as_value().filter(|&value| is_open(&self.function[value])).map(|value| value.index() as u32)
    }

    fn used(&mut self, operand: Operand, kind: Kind) {
        self.votes.extend(self.member(operand).map(|member| (member, kind, 1)));
    }

    fn flows(&mut self, from: Operand, to: u32) {
        if let Some(member) = self.member(from) {
            let [from, to] = [member, to].map(|member| self.root(member));
            self.parents[from as usize] = to;
            return;
        }
        let kind = match from.kind() {
            OperandKind::Value(value) => fixed_kind(&self.function[value]),
            OperandKind::Slot(_) | OperandKind::Symbol(_) => Some(Kind::Pointer),
            _ => None,
        };
        self.votes.extend(kind.map(|kind| (to, kind, SOURCE)));
    }

    fn instruction(&mut self, value: Value, variables: &IdVec<SlotId, Option<Variable>>, module: &Module<'_>) {
        let (function, own) = (self.function, value.index() as u32);
        let inst = &function[value];
        let variable = inst.a.as_slot().filter(|&slot| variables[slot].is_some());
        let variable = variable.map(|slot| (function.insts.len() + slot.index()) as u32);
        match inst.op {
            Op::Load | Op::Store => {
                let moved = if inst.op == Op::Load { value.into() } else { inst.c };
                self.used(inst.a, Kind::Pointer);
                variable.into_iter().for_each(|variable| self.flows(moved, variable));
                if inst.access().class() == AliasClass::Pointer {
                    self.used(moved, Kind::Pointer);
                    self.votes.extend(variable.map(|variable| (variable, Kind::Pointer, 1)));
                }
            }
            Op::Select => [inst.b, inst.c].into_iter().for_each(|arm| self.flows(arm, own)),
            Op::Compare | Op::Branch => {
                let kind = match inst.condition() {
                    Condition::Equal | Condition::NotEqual => return,
                    condition if condition < Condition::Below => Kind::Signed,
                    _ => Kind::Unsigned,
                };
                [inst.a, inst.b].into_iter().for_each(|operand| self.used(operand, kind));
            }
            Op::Call => {
                let (prototype, callee) = module.call(function, inst);
                self.used(inst.a, Kind::Pointer);
                for (&argument, (scalar, _)) in function.list(inst.b).iter().zip(&prototype.parameters) {
                    if scalar.kind != Kind::Unsigned {
                        self.used(argument, scalar.kind);
                    }
                }
                self.votes.extend(callee.and(prototype.results.first()).map(|result| (own, result.kind, SOURCE)));
            }
            Op::Return => {
                let results = module[function.symbol].prototype.results.iter();
                function.list(inst.b).iter().zip(results).for_each(|(&result, scalar)| self.used(result, scalar.kind));
            }
            Op::MemCopy => [inst.a, inst.b].into_iter().for_each(|operand| self.used(operand, Kind::Pointer)),
            Op::MemSet | Op::Prefetch | Op::IndirectJump | Op::StackRestore | Op::VaStart => {
                self.used(inst.a, Kind::Pointer)
            }
            _ if inst.op.has_order() || is_offset(inst) => self.used(inst.a, Kind::Pointer),
            _ => fixed_kind(inst)
                .into_iter()
                .for_each(|kind| [inst.a, inst.b].into_iter().for_each(|it| self.used(it, kind))),
        }
    }
}

impl Kinds {
    pub fn of(function: &Function, module: &Module<'_>) -> Kinds {
        let mut variables = variables(function);
        let count = function.insts.len() + function.slots.len();
        let mut election = Election { function, parents: (0..count as u32).collect(), votes: Vec::new() };
        let parameters = function[function.entry()].params.iter().zip(&module[function.symbol].prototype.parameters);
        election.votes.extend(parameters.map(|(param, (scalar, _))| (param.index() as u32, scalar.kind, DECLARED)));
        for &block in &function.layout {
            function[block].insts.iter().for_each(|&value| election.instruction(value, &variables, module));
            for edge in &function[block].edges {
                let moves = edge.args.iter().zip(&function[edge.target].params);
                moves.for_each(|(&arg, param)| election.flows(arg, param.index() as u32));
            }
        }
        // Whether anything says pointer, and by how much signed leads.
        let mut tallies = vec![(false, 0i64); count];
        for (member, kind, weight) in std::mem::take(&mut election.votes) {
            let tally = &mut tallies[election.root(member) as usize];
            tally.0 |= kind == Kind::Pointer;
            tally.1 += i64::from(if kind == Kind::Signed { weight } else { -weight });
        }
        let mut elected = |member: usize, ty: Type| match tallies[election.root(member as u32) as usize] {
            (true, _) if ty == Type::POINTER => Kind::Pointer,
            (_, lead) if lead > 0 || lead == 0 && ty >= Type::I32 => Scalar::signed(ty).kind,
            _ => Kind::Unsigned,
        };
        let kind = |(value, inst): (Value, &Inst)| match is_open(inst) {
            true => elected(value.index(), inst.ty),
            false => Scalar::new(inst.ty, fixed_kind(inst).unwrap_or_default()).kind,
        };
        let values = function.insts.entries().map(kind).collect();
        for slot in function.slots.ids() {
            if let Some(variable) = &mut variables[slot] {
                variable.scalar.kind = elected(function.insts.len() + slot.index(), variable.scalar.ty);
            }
        }
        Kinds { values, variables }
    }

    pub fn kind(&self, value: Value) -> Kind {
        self.values[value]
    }

    pub fn variable(&self, slot: SlotId) -> Option<Variable> {
        self.variables[slot]
    }
}

/// What a load or a store may overlap, in a form that C's and LLVM's rules can say. An access without one may
/// overlap anything. Two others are apart if their classes differ, or if both have fields and those differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasTag {
    /// The one type that stands for its class.
    pub scalar: Scalar,
    /// The field's offset in its record.
    pub field: Option<u16>,
}

impl AliasTag {
    pub fn of(inst: &Inst) -> Option<AliasTag> {
        let access = inst.access();
        let scalar = match access.class() {
            AliasClass::Any => return None,
            AliasClass::Byte => Scalar::plain(Type::I8),
            AliasClass::Short => Scalar::plain(Type::I16),
            AliasClass::Int => Scalar::INT,
            AliasClass::Long => Scalar::signed(Type::I64),
            AliasClass::Float => Scalar::plain(Type::F32),
            AliasClass::Double => Scalar::plain(Type::F64),
            AliasClass::Pointer => Scalar::POINTER,
        };
        (scalar.ty == inst.ty && !access.is_volatile())
            .then_some(AliasTag { scalar, field: access.field().checked_sub(1) })
    }
}
