//! Finds a place for each operand of an `asm` statement, as its constraint allows.
//!
//! A constant is used where one is allowed, and otherwise a register. Where the constraint allows only
//! some registers, the selector chooses among them itself; the rest are the sink's choice.

use brisk_ir::{Asm, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::Features;
use brisk_target::inline_asm::{Constraint, Register, Registers};
use smallvec::SmallVec;

use super::Selector;
use crate::backend::inline_asm::{AsmOperand, AsmStatement, Place};
use crate::backend::sink::{CALLEE_SAVED, CALLER_SAVED, Sink, VECTOR_REGISTERS, mask};
use crate::{Cond, Reg, Role};

const ANY_GENERAL: u32 = CALLER_SAVED | CALLEE_SAVED;
const IMPOSSIBLE: &str = "impossible constraint in 'asm'";

fn machine_register(register: Register) -> Reg {
    match register {
        Register::General(number) => Reg(number.into()),
        Register::Vector(number) => Reg::xmm(number),
        Register::X87(depth) => Reg::st(depth),
    }
}

/// The registers that an operand may be in, if it must be in a general or a vector register.
fn allowed(constraint: &Constraint) -> Option<u32> {
    match constraint.registers? {
        Registers::General(registers) => Some(registers.into()),
        Registers::Vector => Some(VECTOR_REGISTERS),
        Registers::Exactly(Register::X87(_)) | Registers::Tied(_) | Registers::Flag(_) => None,
        Registers::Exactly(register) => Some(1u32.checked_shl(machine_register(register).0).unwrap_or(0)),
    }
}

fn x87_depth(constraint: &Constraint) -> Option<u8> {
    if let Some(Registers::Exactly(Register::X87(depth))) = constraint.registers { Some(depth) } else { None }
}

/// Chooses the registers of the operands that cannot take just any, the most particular first.
fn choose_fixed(asm: &Asm, needs_register: &[bool], clobbers: u32) -> Result<Vec<Option<Reg>>, &'static str> {
    let constraints = &asm.asm.operands;
    let mut order: Vec<(u32, usize)> = (0..constraints.len())
        .filter(|&number| needs_register[number])
        .filter_map(|number| Some((allowed(&constraints[number])?, number)))
        .filter(|&(registers, _)| registers != ANY_GENERAL && registers != VECTOR_REGISTERS)
        .collect();
    order.sort_by_key(|&(registers, _)| registers.count_ones());
    let mut fixed = vec![None; constraints.len()];
    let (mut read, mut written) = (clobbers, clobbers);
    for (registers, number) in order {
        let constraint = &constraints[number];
        let is_tied = constraints.iter().any(|other| other.registers == Some(Registers::Tied(number as u8)));
        let reads = constraint.reads || constraint.early_clobber || is_tied;
        let taken = if reads { read } else { 0 } | if constraint.writes { written } else { 0 };
        let choices = [registers & !read & !written, registers & !taken];
        let register = Reg(choices.into_iter().find(|&free| free != 0).ok_or(IMPOSSIBLE)?.trailing_zeros());
        read |= if reads { mask(register) } else { 0 };
        written |= if constraint.writes { mask(register) } else { 0 };
        fixed[number] = Some(register);
    }
    Ok(fixed)
}

impl<S: Sink> Selector<'_, S> {
    /// Returns what is left of the block after the statement and its results.
    #[cold]
    pub(super) fn inline_asm<'v>(&mut self, value: Value, inst: &Ir, rest: &'v [Value]) -> &'v [Value] {
        let asm = self.context.function.asm(inst);
        let (results, rest) = self.results(rest);
        let mut outputs = vec![None; asm.asm.operands.len()];
        for &result in results.iter().filter(|result| self.insts[result.index()].op == IrOp::Result) {
            outputs[self.insts[result.index()].b.number() as usize] = Some(result);
        }
        if let Err(message) = self.statement(value, asm, self.context.function.list(inst.b), &outputs) {
            self.fail(asm.loc, message);
        }
        rest
    }

    fn statement(
        &mut self,
        value: Value,
        asm: &Asm,
        args: &[IrOperand],
        outputs: &[Option<Value>],
    ) -> Result<(), &'static str> {
        let constraints = &asm.asm.operands;
        let clobbered = asm.asm.clobbers.iter().filter_map(|&register| 1u32.checked_shl(machine_register(register).0));
        let clobbers = clobbered.fold(0, |all, one| all | one);
        if clobbers & mask(Reg::RBP) != 0 {
            self.clobbers_frame_pointer = Some(asm.loc);
        }
        let constants: Vec<_> =
            constraints.iter().zip(args).map(|(constraint, &arg)| self.asm_constant(constraint, arg)).collect();
        let needs_register: Vec<_> = constants.iter().map(Option::is_none).collect();
        let fixed = choose_fixed(asm, &needs_register, clobbers)?;
        let frame_registers = mask(Reg::RSP) | mask(Reg::RBP);
        let named = fixed.iter().flatten().fold(clobbers, |all, &register| all | mask(register));
        if named & !(clobbers & mask(Reg::RBP)) & frame_registers != 0 {
            self.need_frame_pointer();
        }
        self.check_demand(asm, args, &fixed, &needs_register, named)?;
        self.sink.claim(named & !frame_registers);

        let mut operands: SmallVec<[AsmOperand; 4]> = SmallVec::new();
        for (number, constraint) in constraints.iter().enumerate() {
            let tied = constraints.iter().position(|other| other.registers == Some(Registers::Tied(number as u8)));
            let input = tied.or(constraint.reads.then_some(number)).map(|source| (args[source], asm.types[source]));
            let place = match (constants[number], constraint.registers) {
                (Some(constant), _) => constant,
                (_, None) if constraint.memory => {
                    let (base, offset) = self.asm_address(args[number]);
                    Place::Memory(self.address(base, offset))
                }
                (_, None) => return Err(IMPOSSIBLE),
                (_, Some(Registers::Flag(_))) => Place::Flags,
                (_, Some(Registers::Tied(output))) if usize::from(output) < number => Place::Tied(output),
                (_, Some(Registers::Exactly(Register::X87(depth)))) => Place::Register(Reg::st(depth)),
                _ => Place::Register(self.asm_register(constraint, asm.types[number], fixed[number], input)?),
            };
            let role = match (input, constraint.writes) {
                (_, false) => Role::Use,
                (None, true) => Role::Def,
                (Some(_), true) => Role::UseDef,
            };
            operands.push(AsmOperand { place, role, early: constraint.early_clobber });
        }
        let outcome = (asm.asm.label_count != 0).then(|| self.sink.temporary(Type::I32));
        operands.extend(outcome.map(|outcome| AsmOperand {
            place: Place::Register(outcome),
            role: Role::Def,
            early: true,
        }));
        let left_on_stack = self.push_x87_inputs(asm, args, &mut operands);
        let places: Vec<Place> = operands.iter().map(|operand| operand.place).collect();
        self.sink.inline_asm(AsmStatement { inst: value, operands, clobbers: clobbers & !mask(Reg::RSP) });

        outcome.into_iter().for_each(|outcome| self.output_in(value, outcome));
        self.take_outputs(asm, &places, outputs);
        (0..left_on_stack).for_each(|_| self.pop_float(None, Type::F80));
        Ok(())
    }

    /// Refuses a statement that needs more registers than there are, as the sinks count them.
    fn check_demand(
        &self,
        asm: &Asm,
        args: &[IrOperand],
        fixed: &[Option<Reg>],
        needs_register: &[bool],
        named: u32,
    ) -> Result<(), &'static str> {
        let open = || {
            asm.asm.operands.iter().enumerate().filter(|&(number, _)| fixed[number].is_none() && needs_register[number])
        };
        let needs_pointer = |base: &IrOperand| match base.as_symbol() {
            Some(symbol) => !self.context.is_near(symbol),
            None => base.as_slot().is_none(),
        };
        let in_memory = open().filter(|(_, constraint)| constraint.is_memory());
        let mut pointers: Vec<_> =
            in_memory.map(|(number, _)| self.asm_address(args[number]).0).filter(needs_pointer).collect();
        if S::OPTIMIZING {
            pointers.sort_unstable();
            pointers.dedup_by(|a, b| a == b && a.as_value().is_some());
        }
        let flags = open().filter(|(_, constraint)| matches!(constraint.registers, Some(Registers::Flag(_)))).count();
        let others = pointers.len() + flags + usize::from(asm.asm.label_count != 0);
        for (class, others) in [(ANY_GENERAL, others), (VECTOR_REGISTERS, 0)] {
            let demand = open().filter(|(_, constraint)| allowed(constraint) == Some(class)).count() + others;
            if demand > (class & !named).count_ones() as usize {
                return Err("'asm' operand has impossible constraints");
            }
        }
        Ok(())
    }

    /// A memory operand's base and offset, so that the members of one object share a register.
    fn asm_address(&self, arg: IrOperand) -> (IrOperand, i32) {
        let is_offset =
            |sum: &&Ir| S::OPTIMIZING && (sum.op, sum.ty) == (IrOp::Add, Type::I64) && self.folded(sum.a).is_none();
        let sum = self.context.function.definition(arg).filter(is_offset);
        sum.and_then(|sum| Some((sum.a, sum.b.as_int()?))).unwrap_or((arg, 0))
    }

    fn asm_constant(&self, constraint: &Constraint, arg: IrOperand) -> Option<Place> {
        let function = self.context.function;
        let (least, greatest) = constraint.immediate.filter(|_| !constraint.writes && !constraint.is_memory())?;
        if let Some(bits) = function.constant_value(arg) {
            return (least..=greatest).contains(&(bits as i64)).then_some(Place::Immediate(bits as i64));
        }
        let (base, addend) = match function.definition(arg) {
            Some(sum) if sum.op == IrOp::Add => (sum.a, function.constant_value(sum.b)? as i64),
            _ => (arg, 0),
        };
        base.as_symbol().filter(|_| constraint.registers.is_none()).map(|symbol| Place::Address(symbol, addend))
    }

    /// The general or vector register of an operand, with its input in it.
    fn asm_register(
        &mut self,
        constraint: &Constraint,
        ty: Type,
        fixed: Option<Reg>,
        input: Option<(IrOperand, Type)>,
    ) -> Result<Reg, &'static str> {
        let is_general = allowed(constraint).ok_or(IMPOSSIBLE)? & VECTOR_REGISTERS == 0;
        let widest = match () {
            _ if is_general => 8,
            _ if self.context.has(Features::AVX512F) => 64,
            _ if self.context.has(Features::AVX) => 32,
            _ => 16,
        };
        let fits = |ty: Type| ty.size() <= widest && !matches!(ty, Type::F80 | Type::I128);
        if !fits(ty) || input.is_some_and(|(_, ty)| !fits(ty)) {
            return Err(IMPOSSIBLE);
        }
        let register_type = if is_general == ty.is_int() {
            ty
        } else if is_general {
            Type::I64
        } else {
            Type::F64
        };
        Ok(match (input, fixed) {
            (_, Some(register @ (Reg::RSP | Reg::RBP))) => register,
            (Some((arg, ty)), _) if ty.is_int() != is_general => {
                let source = self.register(arg, ty);
                let register = fixed.unwrap_or_else(|| self.sink.temporary(register_type));
                self.move_across(register, source, ty);
                register
            }
            (Some((arg, ty)), Some(register)) => {
                self.put(register, arg, ty);
                register
            }
            (Some((arg, ty)), None) if constraint.writes => self.copied(arg, ty),
            (Some((arg, ty)), None) => self.register(arg, ty),
            (None, _) => fixed.unwrap_or_else(|| self.sink.temporary(register_type)),
        })
    }

    /// Returns how many inputs the statement leaves on the stack, below its outputs. It pops those that
    /// are also outputs or clobbered.
    fn push_x87_inputs(&mut self, asm: &Asm, args: &[IrOperand], operands: &mut [AsmOperand]) -> usize {
        let constraints = &asm.asm.operands;
        let mut inputs: Vec<(u8, bool, usize)> = Vec::new();
        for (number, constraint) in constraints.iter().enumerate().filter(|(_, constraint)| constraint.reads) {
            let place = if let Some(Registers::Tied(output)) = constraint.registers {
                &constraints[usize::from(output)]
            } else {
                constraint
            };
            inputs.extend(x87_depth(place).map(|depth| (depth, !place.writes, number)));
        }
        inputs.sort_unstable();
        let mut left = 0;
        for (depth, &(_, is_only_input, number)) in inputs.iter().enumerate().rev() {
            self.push_float(args[number], asm.types[number]);
            if is_only_input {
                operands[number].place = Place::Register(Reg::st(depth as u8));
                left += usize::from(!asm.asm.clobbers.contains(&Register::X87(depth as u8)));
            }
        }
        left
    }

    /// Those in registers come first, since the others need more registers.
    fn take_outputs(&mut self, asm: &Asm, places: &[Place], outputs: &[Option<Value>]) {
        let mut others = Vec::new();
        for (number, constraint) in asm.asm.operands.iter().enumerate().filter(|(_, constraint)| constraint.writes) {
            let is_general = allowed(constraint).map(|registers| registers & VECTOR_REGISTERS == 0);
            match (places[number], outputs[number]) {
                (Place::Register(register), Some(output)) if is_general == Some(asm.types[number].is_int()) => {
                    let is_frame = matches!(register, Reg::RSP | Reg::RBP);
                    let register = if is_frame { self.duplicate(register, Type::I64) } else { register };
                    self.output_in(output, register);
                }
                _ => others.push((x87_depth(constraint), number)),
            }
        }
        others.sort_unstable();
        for (depth, number) in others {
            match (outputs[number], asm.asm.operands[number].registers, places[number]) {
                (output, ..) if depth.is_some() => self.pop_float(output, asm.types[number]),
                (Some(output), Some(Registers::Flag(code)), _) => {
                    let result = self.early_output(output);
                    self.set_register(result, Cond::from_number(code).into());
                }
                (Some(output), _, Place::Register(register)) => {
                    let result = self.early_output(output);
                    self.move_across(result, register, asm.types[number]);
                }
                _ => {}
            }
        }
    }
}
