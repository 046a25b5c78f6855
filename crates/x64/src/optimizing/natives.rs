//! The x86-64 instructions behind machine IR, and how its operands go back into them.
//!
//! A native instruction keeps the registers that the selector gave it, and machine IR has an operand for
//! each, in the order of `visit_registers`. An address in the frame has a made-up base that names its slot.

use brisk_base::HashMap;
use brisk_codegen::machine::{self, ConstantId, Function, Kind, Machine, Place, RegisterFile, Variable};
use brisk_ir::{BlockId as IrBlockId, SlotId, Type};

use crate::backend::context::Context;
use crate::backend::inline_asm::AsmStatement;
use crate::backend::sink::{Branch, CALLEE_SAVED, Transfer, mask};
use crate::{Anchor, Inst, Label, Mem, Op, Operand, Reg, Role, Shape, Size, write_register};

/// The base of the first argument on the stack. Those of the slots follow it.
pub const INCOMING: Reg = Reg(1 << 31);

pub fn slot_base(slot: SlotId) -> Reg {
    Reg(INCOMING.0 + 1 + slot.index() as u32)
}

pub fn slot_at(base: Reg) -> Option<SlotId> {
    base.0.checked_sub(INCOMING.0 + 1).map(|index| SlotId::new(index as usize))
}

pub fn register_for(variable: Variable) -> Reg {
    Reg(Reg::FIRST_VIRTUAL + variable.index() as u32)
}

/// None for what the allocator has no say in, such as the x87 stack and the bases of slots.
#[inline]
pub fn place_of(register: Reg) -> Option<Place> {
    match register.0 {
        0..32 => Some(Place::Register(register.0 as u8)),
        number if register.is_virtual() && register < INCOMING => {
            Some(Place::Variable(Variable::new((number - Reg::FIRST_VIRTUAL) as usize)))
        }
        _ => None,
    }
}

pub enum Native {
    Plain(Inst),
    Transfer(Transfer),
    Asm(Box<AsmStatement>),
    Branch(Branch),
    /// The jump through the table for the `JumpTable` that ends this block.
    Table(Inst, Label, IrBlockId),
    Unreachable,
}

#[derive(Default)]
pub struct Natives {
    pub list: Vec<Native>,
    /// Each by the instruction that loads it into `rax` or `xmm0`.
    pub constants: HashMap<Inst, ConstantId>,
    /// The selector moves `rsp` or reads `rbp`.
    pub moves_stack: bool,
}

const fn numbers<const COUNT: usize>(registers: [Reg; COUNT]) -> [u8; COUNT] {
    let (mut numbers, mut index) = ([0; COUNT], 0);
    while index < COUNT {
        numbers[index] = registers[index].0 as u8;
        index += 1;
    }
    numbers
}

/// Those that need no prefix come first, but for `rbp`, which a frame pointer takes off the end.
const GENERAL: [u8; 15] = numbers([
    Reg::RAX,
    Reg::RCX,
    Reg::RDX,
    Reg::RSI,
    Reg::RDI,
    Reg::R8,
    Reg::R9,
    Reg::R10,
    Reg::R11,
    Reg::RBX,
    Reg::R14,
    Reg::R15,
    Reg::R12,
    Reg::R13,
    Reg::RBP,
]);
const GENERAL_WITH_RBP: [u8; 15] = {
    let mut order = GENERAL;
    order.split_at_mut(10).1.rotate_right(1);
    order
};
const VECTOR: [u8; 16] = [16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

pub struct Target<'a> {
    pub context: &'a Context<'a>,
    pub natives: &'a Natives,
}

impl Target<'_> {
    pub fn has_frame_pointer(&self) -> bool {
        self.natives.moves_stack || self.context.options.keep_frame_pointer
    }

    pub fn native(&self, inst: &machine::Inst) -> Option<&Native> {
        if let Kind::Native(number) = inst.kind { Some(&self.natives.list[number as usize]) } else { None }
    }

    fn loader(&self, function: &Function, constant: ConstantId) -> Inst {
        match self.natives.list[function.constants[constant].native as usize] {
            Native::Plain(inst) => inst,
            _ => unreachable!("a constant is one instruction"),
        }
    }

    /// The instruction that puts a constant in a register.
    pub fn load_constant(&self, function: &Function, constant: ConstantId, to: Reg) -> Inst {
        let mut inst = self.loader(function, constant);
        let named = if inst.shape().memory_position().is_some() { 1 } else { inst.shape().count() };
        for position in 0..named {
            if matches!(inst.operand(position), Some(Operand::Reg(_))) {
                inst.set_register(position, to);
            }
        }
        inst
    }

    /// Where a constant is kept in memory, and how many bytes.
    fn constant_in_memory(&self, function: &Function, constant: ConstantId) -> Option<(Mem, u32)> {
        let load = self.loader(function, constant);
        // Linkers rewrite the instructions that read the global offset table, and know only some.
        let is_plain =
            !matches!(load.op, Op::Lea | Op::Movzxb | Op::Movzxw) && !matches!(load.anchor(), Anchor::Symbol(..));
        load.address().filter(|_| is_plain).zip(load.memory_size())
    }

    /// A constant as the immediate of a store of `size` bytes.
    pub fn immediate(&self, function: &Function, constant: ConstantId, size: u32) -> Option<i64> {
        let load = self.loader(function, constant);
        let value = match (load.op, load.shape(), load.size) {
            (Op::Mov, Shape::RI, Size::Dword) if size == 8 => i64::from(load.immediate() as u32),
            (Op::Mov, Shape::RI, _) => load.immediate(),
            (Op::Xorps | Op::Vxorps, ..) => 0,
            _ => return None,
        };
        (size <= 8 && i32::try_from(value).is_ok()).then_some(value)
    }

    /// An instruction with the places of `operands` in it.
    #[inline]
    pub fn fill(&self, function: &Function, mut inst: Inst, operands: &[machine::Operand]) -> Inst {
        let (mut places, mut folded) = (operands.iter().map(|operand| operand.place), None);
        for position in 0..inst.shape().count() {
            match inst.operand(position) {
                Some(Operand::Reg(register)) if place_of(register).is_some() => match places.next() {
                    Some(Place::Slot(slot)) => folded = Some((position, Mem::at(slot_base(slot), 0))),
                    Some(Place::Constant(constant)) => {
                        folded = self.constant_in_memory(function, constant).map(|(address, _)| (position, address));
                    }
                    place => inst.set_register(position, register_of(place)),
                },
                Some(Operand::Mem(mut address)) => {
                    for register in [&mut address.base, &mut address.index] {
                        if place_of(*register).is_some() {
                            *register = register_of(places.next());
                        }
                    }
                    inst.replace_address(address);
                }
                _ => {}
            }
        }
        folded.map_or(inst, |(position, address)| inst.with(position, address))
    }

    pub fn fill_asm(&self, statement: &AsmStatement, operands: &[machine::Operand]) -> AsmStatement {
        let (mut statement, mut places) = (statement.clone(), operands.iter().map(|operand| operand.place));
        statement.visit_registers(|register, _, _| {
            if place_of(*register).is_some() {
                *register = register_of(places.next());
            }
        });
        statement
    }

    /// With the made-up bases replaced by names.
    fn readable(&self, inst: Inst) -> String {
        let mut text = Vec::new();
        crate::Printer::default().write_inst(&mut text, &inst);
        let text = String::from_utf8_lossy(&text).replace('\t', " ");
        let mut parts = text.split("%v");
        let mut readable = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (digits, rest) = part.split_at(part.find(|next: char| !next.is_ascii_digit()).unwrap_or(part.len()));
            let register = Reg(digits.parse().unwrap_or(INCOMING.0));
            readable += &match (place_of(register), slot_at(register)) {
                (Some(Place::Variable(variable)), _) => format!("%{variable}{rest}"),
                (_, Some(slot)) => format!("{slot}{rest}"),
                _ => format!("incoming{rest}"),
            };
        }
        readable
    }
}

#[inline]
fn register_of(place: Option<Place>) -> Reg {
    match place {
        Some(Place::Register(number)) => Reg(number.into()),
        Some(Place::Variable(variable)) => register_for(variable),
        _ => unreachable!("{place:?} stands where only a register can"),
    }
}

/// The position of the register that is operand number `operand` in machine IR.
fn position_of(inst: &Inst, operand: usize) -> Option<usize> {
    let is_named =
        |position: &usize| matches!(inst.operand(*position), Some(Operand::Reg(each)) if place_of(each).is_some());
    (0..inst.shape().count()).filter(is_named).nth(operand).filter(|_| inst.address().is_none())
}

impl Machine for Target<'_> {
    fn registers(&self) -> RegisterFile {
        let (general, rbp) =
            if self.has_frame_pointer() { (&GENERAL[..14], 0) } else { (&GENERAL_WITH_RBP[..], mask(Reg::RBP)) };
        RegisterFile { general, vector: &VECTOR, callee_saved: (CALLEE_SAVED | rbp).into() }
    }

    fn can_fold(
        &self,
        function: &Function,
        inst: &machine::Inst,
        operand: usize,
        constant: Option<ConstantId>,
    ) -> bool {
        let native = match self.native(inst) {
            Some(Native::Plain(native) | Native::Transfer(Transfer { inst: native, .. })) => native,
            _ => return false,
        };
        let machine::Operand { place, role } = function.operands(inst)[operand];
        let (Some(position), Some(variable)) = (position_of(native, operand), place.variable()) else { return false };
        let Some(accessed) = native.with_memory(position, Mem::at(Reg::RSP, 0)).and_then(|folded| folded.memory_size())
        else {
            return false;
        };
        let ty = function.variables[variable];
        // A move between a vector register and memory is another operation than one between two registers.
        let is_merge = matches!(native.op, Op::Movss | Op::Movsd | Op::Vmovss | Op::Vmovsd | Op::Movhlps | Op::Movlhps);
        match constant {
            // Slots are aligned to 16 bytes at most.
            _ if accessed > 16 && matches!(native.op, Op::Vmovaps | Op::Vmovapd | Op::Vmovdqa) => false,
            _ if is_merge || native.anchor() != Anchor::None => false,
            Some(constant) => self.constant_in_memory(function, constant).is_some_and(|(address, size)| {
                !role.writes() && accessed <= size && (accessed < 16 || address.base == Reg::RIP)
            }),
            // A narrower write would leave the rest unclear, and stall the next load.
            None if role.writes() => accessed == ty.size() && (ty.is_int() || ty == Type::F64 || ty == Type::F32),
            None => accessed <= ty.size(),
        }
    }

    fn can_store(&self, function: &Function, constant: ConstantId, variable: Variable) -> bool {
        self.immediate(function, constant, function.variables[variable].size()).is_some()
    }

    fn are_same(&self, function: &Function, first: &machine::Inst, second: &machine::Inst) -> bool {
        let filled = |inst| match self.native(inst) {
            Some(&Native::Plain(native)) => Some(self.fill(function, native, function.operands(inst))),
            _ => None,
        };
        function.operands(first) == function.operands(second)
            && filled(first).is_some_and(|first| Some(first) == filled(second))
    }

    fn register_name(&self, number: u8) -> String {
        let mut name = b"%".to_vec();
        write_register(&mut name, Reg(number.into()), Size::Qword);
        String::from_utf8_lossy(&name).into_owned()
    }

    fn describe(&self, function: &Function, inst: &machine::Inst) -> String {
        let operands = function.operands(inst);
        match self.native(inst) {
            Some(
                &(Native::Plain(native) | Native::Transfer(Transfer { inst: native, .. }) | Native::Table(native, ..)),
            ) => self.readable(self.fill(function, native, operands)),
            Some(Native::Asm(statement)) => {
                let mut names = Vec::new();
                self.fill_asm(statement, operands).visit_registers(|register, role, _| {
                    let mut name = if role == Role::Use { b"%".to_vec() } else { b"=%".to_vec() };
                    write_register(&mut name, *register, Size::Qword);
                    names.push(String::from_utf8_lossy(&name).into_owned());
                });
                format!("asm {}", names.join(", "))
            }
            Some(Native::Branch(Branch { cond, or_parity, taken })) => {
                format!(
                    "j{}{}",
                    if *taken == 0 { *cond } else { cond.negated() }.name(),
                    if *or_parity { " with parity" } else { "" }
                )
            }
            Some(Native::Unreachable) | None => "unreachable".to_owned(),
        }
    }

    fn describe_constant(&self, function: &Function, constant: ConstantId) -> String {
        let load = self.readable(self.loader(function, constant));
        load.rsplit_once(", ").map_or(load.clone(), |(source, _)| source.to_owned())
    }
}
