//! The real instructions behind machine IR, and how its operands go back into them.
//!
//! A native instruction keeps the registers that the selector gave it, and machine IR has an operand for
//! each, in order. An address in the frame has a made-up base that names its slot.

use brisk_asm::emit::Label;
use brisk_base::HashMap;
use brisk_ir::{BlockId as IrBlockId, SlotId};

use super::Optimizable;
use crate::Context;
use crate::isa::{Address, Branch, FIRST_VIRTUAL, Isa, Register, Transfer};
use crate::machine::{self, ConstantId, Function, Kind, Machine, Place, RegisterFile, Variable};
use crate::statement::AsmStatement;

/// The number of the base of the first argument on the stack. Those of the slots follow it.
pub const INCOMING: u32 = 1 << 31;

#[inline]
pub fn slot_home<I: Isa>(slot: SlotId) -> I::Mem {
    I::Mem::based(I::Reg::numbered(INCOMING + 1 + slot.index() as u32), 0)
}

#[inline]
pub(super) fn slot_at(base: impl Register) -> Option<SlotId> {
    base.index().checked_sub(INCOMING + 1).map(|index| SlotId::new(index as usize))
}

#[inline]
pub(super) fn register_for<R: Register>(variable: Variable) -> R {
    R::numbered(FIRST_VIRTUAL + variable.index() as u32)
}

/// None for what the allocator has no say in, such as the x87 stack and the bases of slots.
#[inline]
pub fn place_of<I: Isa>(register: I::Reg) -> Option<Place> {
    match register.index() {
        number if number <= I::VECTORS.ilog2() => Some(Place::Register(number as u8)),
        number @ FIRST_VIRTUAL..INCOMING => Some(Place::Variable(Variable::new((number - FIRST_VIRTUAL) as usize))),
        _ => None,
    }
}

#[inline]
pub fn register_of<R: Register>(place: Option<Place>) -> R {
    match place {
        Some(Place::Register(number)) => R::numbered(number.into()),
        Some(Place::Variable(variable)) => register_for(variable),
        _ => unreachable!("{place:?} stands where only a register can"),
    }
}

pub(super) enum Native<I: Isa> {
    Plain(I::Inst),
    Transfer(Transfer<I>),
    Asm(Box<AsmStatement<I>>),
    Branch(Branch<I>),
    /// The jump through the table for the `JumpTable` that ends this block.
    Table(I::Inst, Label, IrBlockId),
    Unreachable,
}

pub(super) struct Natives<I: Isa> {
    pub list: Vec<Native<I>>,
    /// Each by the instruction that loads it into the first register of its class.
    pub constants: HashMap<I::Inst, ConstantId>,
    /// The selector moves the stack pointer or reads the frame pointer.
    pub moves_stack: bool,
}

/// A function that is being allocated, as its instruction set sees it.
pub struct Allocation<'a, I: Isa> {
    pub context: &'a Context<'a>,
    pub(super) natives: &'a Natives<I>,
}

impl<I: Optimizable> Allocation<'_, I> {
    /// Whether the frame must be reached from the frame pointer.
    pub fn moves_stack(&self) -> bool {
        self.natives.moves_stack
    }

    pub(super) fn native(&self, inst: &machine::Inst) -> Option<&Native<I>> {
        if let Kind::Native(number) = inst.kind { Some(&self.natives.list[number as usize]) } else { None }
    }

    /// The instruction that loads a constant into the first register of its class.
    pub fn loader(&self, function: &Function, constant: ConstantId) -> I::Inst {
        match self.natives.list[function.constants[constant].native as usize] {
            Native::Plain(inst) => inst,
            _ => unreachable!("a constant is one instruction"),
        }
    }

    pub(super) fn fill_asm(&self, statement: &AsmStatement<I>, operands: &[machine::Operand]) -> AsmStatement<I> {
        let (mut statement, mut places) = (statement.clone(), operands.iter().map(|operand| operand.place));
        statement.visit_registers(|register, _| {
            if place_of::<I>(*register).is_some() {
                *register = register_of(places.next());
            }
        });
        statement
    }

    #[inline]
    pub(super) fn fill_branch(&self, mut branch: Branch<I>, operands: &[machine::Operand]) -> Branch<I> {
        if let Some(((register, _), operand)) = I::tested(&mut branch.test).zip(operands.first()) {
            *register = register_of(Some(operand.place));
        }
        branch
    }

    /// With the made-up bases replaced by names.
    fn readable(&self, inst: I::Inst) -> String {
        let mut text = Vec::new();
        I::write_inst(&mut text, &inst);
        let text = String::from_utf8_lossy(&text).replace('\t', " ");
        let mut parts = text.split('%');
        let mut readable = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let named = part.strip_prefix('v').unwrap_or(part);
            let (digits, rest) = named.split_at(named.find(|next: char| !next.is_ascii_digit()).unwrap_or(named.len()));
            let Ok(register) = digits.parse().map(I::Reg::numbered) else {
                readable += &format!("%{part}");
                continue;
            };
            readable += &match (place_of::<I>(register), slot_at(register)) {
                (Some(Place::Variable(variable)), _) => format!("%{variable}{rest}"),
                (_, Some(slot)) => format!("{slot}{rest}"),
                _ => format!("incoming{rest}"),
            };
        }
        readable
    }
}

impl<I: Optimizable> Machine for Allocation<'_, I> {
    fn registers(&self) -> RegisterFile {
        I::registers(self)
    }

    fn can_fold(
        &self,
        function: &Function,
        inst: &machine::Inst,
        operand: usize,
        constant: Option<ConstantId>,
    ) -> bool {
        match self.native(inst) {
            Some(Native::Plain(native) | Native::Transfer(Transfer { inst: native, .. })) => {
                I::can_fold(self, function, (inst, native), operand, constant)
            }
            _ => false,
        }
    }

    fn can_store(&self, function: &Function, constant: ConstantId, variable: Variable) -> bool {
        let anywhere = I::Mem::based(I::STACK_POINTER, 0);
        I::store_constant(&self.loader(function, constant), function.variables[variable], anywhere).is_some()
    }

    fn are_same(&self, function: &Function, first: &machine::Inst, second: &machine::Inst) -> bool {
        let filled = |inst| match self.native(inst) {
            Some(&Native::Plain(native)) => Some(I::fill(self, function, native, function.operands(inst))),
            _ => None,
        };
        function.operands(first) == function.operands(second)
            && filled(first).is_some_and(|first| Some(first) == filled(second))
    }

    fn register_name(&self, number: u8) -> String {
        I::register_name(I::Reg::numbered(number.into()))
    }

    fn describe(&self, function: &Function, inst: &machine::Inst) -> String {
        let operands = function.operands(inst);
        match self.native(inst) {
            Some(
                &(Native::Plain(native) | Native::Transfer(Transfer { inst: native, .. }) | Native::Table(native, ..)),
            ) => self.readable(I::fill(self, function, native, operands)),
            Some(Native::Asm(statement)) => {
                let mut names = Vec::new();
                self.fill_asm(statement, operands).visit_registers(|register, role| {
                    names.push(format!("{}{}", if role.writes() { "=" } else { "" }, I::register_name(*register)));
                });
                format!("asm {}", names.join(", "))
            }
            Some(&Native::Branch(branch)) => {
                let Branch { test, or, taken } = self.fill_branch(branch, operands);
                let name = I::test_name(if taken == 0 { test } else { I::negated(test) });
                or.map_or(name.clone(), |or| format!("{name} with {}", I::test_name(or)))
            }
            Some(Native::Unreachable) | None => "unreachable".to_owned(),
        }
    }

    fn describe_constant(&self, function: &Function, constant: ConstantId) -> String {
        self.readable(self.loader(function, constant))
    }
}
