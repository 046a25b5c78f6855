//! Finds a place for each operand of an `asm` statement, as its constraint allows.
//!
//! A constant is used where one is allowed, and otherwise a register. Where the constraint allows only
//! some registers, the selector chooses among them itself; the rest are the sink's choice.

use brisk_base::Loc;
use brisk_ir::{Asm, Inst, Op, Operand, Type, Value};
use brisk_target::inline_asm::{Constraint, Register as Named, Registers, tied_input};
use smallvec::SmallVec;

use super::Select;
use crate::isa::{Isa, Register, mask};
use crate::machine::{Mask, Role};
use crate::sink::Sink;
use crate::statement::{AsmOperand, AsmStatement, Place};

const IMPOSSIBLE: &str = "impossible constraint in 'asm'";

fn any_general<I: Isa>() -> Mask {
    I::CALLER_SAVED | I::CALLEE_SAVED
}

fn are_general<I: Isa>(registers: Mask) -> bool {
    registers >> I::FIRST_VECTOR.index() == 0
}

/// Chooses the registers of the operands that cannot take just any, the most particular first.
fn choose_fixed<I: Isa>(
    asm: &Asm,
    allowed: &[Option<Mask>],
    clobbers: Mask,
) -> Result<Vec<Option<I::Reg>>, &'static str> {
    let constraints = &asm.asm.operands;
    let mut order: Vec<(Mask, usize)> = (0..constraints.len())
        .filter_map(|number| Some((allowed[number]?, number)))
        .filter(|&(registers, _)| registers != any_general::<I>() && registers != I::VECTORS)
        .collect();
    order.sort_by_key(|&(registers, _)| registers.count_ones());
    let mut fixed = vec![None; constraints.len()];
    let (mut read, mut written) = (clobbers, clobbers);
    for (registers, number) in order {
        let constraint = &constraints[number];
        let is_tied = tied_input(constraints, number).is_some();
        let reads = constraint.reads || constraint.early_clobber || is_tied;
        let taken = if reads { read } else { 0 } | if constraint.writes { written } else { 0 };
        let choices = [registers & !read & !written, registers & !taken];
        let register =
            I::Reg::numbered(choices.into_iter().find(|&free| free != 0).ok_or(IMPOSSIBLE)?.trailing_zeros());
        read |= if reads { mask(register) } else { 0 };
        written |= if constraint.writes { mask(register) } else { 0 };
        fixed[number] = Some(register);
    }
    Ok(fixed)
}

pub trait SelectAsm<'a, I: Isa, S: Sink<Isa = I>>: Select<'a, I, S> {
    /// A register that the program names, if it is a general or a vector register that code can use.
    fn machine_register(register: Named) -> Option<I::Reg>;
    /// The general registers that a constraint's mask stands for.
    fn general_registers(registers: u16) -> Mask;
    /// The size of the largest vector register.
    fn widest_vector(&self) -> u32;
    /// A memory operand, from its address.
    fn asm_memory(&mut self, address: Operand) -> I::Mem;
    /// What takes a register for such an operand, if anything does.
    fn asm_pointer(&self, address: Operand) -> Option<Operand>;
    /// Moves the bits of a `ty` between a general and a vector register.
    fn move_bits(&mut self, to: I::Reg, from: I::Reg, ty: Type, is_to_general: bool);
    /// Makes a register zero or one by the condition with this number in encodings.
    fn set_from_condition(&mut self, result: I::Reg, code: u8);
    fn need_frame_pointer(&mut self);
    /// Notes a statement that is right only if the frame turns out not to need its pointer.
    fn clobber_frame_pointer(&mut self, loc: Loc);

    /// Puts inputs on a stack of registers, and returns how many the statement leaves there, below its outputs.
    fn push_inputs(&mut self, _asm: &Asm, _args: &[Operand], _operands: &mut [AsmOperand<I>]) -> usize {
        0
    }

    /// Takes the outputs from that stack, and then drops so many more.
    fn pop_outputs(&mut self, _asm: &Asm, _outputs: &[Option<Value>], _left: usize) {}

    /// The registers that an operand may be in, if it must be in a general or a vector register.
    fn allowed(constraint: &Constraint) -> Option<Mask> {
        match constraint.registers? {
            Registers::General(registers) => Some(Self::general_registers(registers)),
            Registers::Vector => Some(I::VECTORS),
            Registers::Exactly(Named::X87(_)) | Registers::Tied(_) | Registers::Flag(_) => None,
            Registers::Exactly(register) => Some(Self::machine_register(register).map_or(0, mask)),
        }
    }

    /// Returns what is left of the block after the statement and its results.
    #[cold]
    fn inline_asm<'v>(&mut self, value: Value, inst: &Inst, rest: &'v [Value]) -> &'v [Value] {
        let function = self.context().function;
        let asm = function.asm(inst);
        let (results, rest) = self.results(rest);
        let mut outputs = vec![None; asm.asm.operands.len()];
        for &result in results.iter().filter(|result| self.insts()[result.index()].op == Op::Result) {
            outputs[self.insts()[result.index()].b.number() as usize] = Some(result);
        }
        if let Err(message) = self.statement(value, asm, function.list(inst.b), &outputs) {
            self.fail(asm.loc, message);
        }
        rest
    }

    fn statement(
        &mut self,
        value: Value,
        asm: &Asm,
        args: &[Operand],
        outputs: &[Option<Value>],
    ) -> Result<(), &'static str> {
        let constraints = &asm.asm.operands;
        let clobbered = asm.asm.clobbers.iter().filter_map(|&register| Self::machine_register(register));
        let clobbers = clobbered.fold(0, |all, register| all | mask(register));
        let (stack_pointer, frame_pointer) = (mask(I::STACK_POINTER), mask(I::FRAME_POINTER));
        if clobbers & frame_pointer != 0 {
            self.clobber_frame_pointer(asm.loc);
        }
        let constants: Vec<_> =
            constraints.iter().zip(args).map(|(constraint, &arg)| self.asm_constant(constraint, arg)).collect();
        let allowed = constraints.iter().zip(&constants);
        let allowed: Vec<_> =
            allowed.map(|(each, constant)| Self::allowed(each).filter(|_| constant.is_none())).collect();
        let fixed = choose_fixed::<I>(asm, &allowed, clobbers)?;
        let named = fixed.iter().flatten().fold(clobbers, |all, &register| all | mask(register));
        if named & !(clobbers & frame_pointer) & (stack_pointer | frame_pointer) != 0 {
            self.need_frame_pointer();
        }
        self.check_demand(asm, args, &fixed, &allowed, named)?;
        self.sink().claim(named & !(stack_pointer | frame_pointer));

        let mut operands: SmallVec<[AsmOperand<I>; 4]> = SmallVec::new();
        for (number, constraint) in constraints.iter().enumerate() {
            let tied = tied_input(constraints, number);
            let input = tied.or(constraint.reads.then_some(number)).map(|source| (args[source], asm.types[source]));
            let place = match (constants[number], constraint.registers) {
                (Some(constant), _) => constant,
                (_, None) if constraint.memory => Place::Memory(self.asm_memory(args[number])),
                (_, None) => return Err(IMPOSSIBLE),
                (_, Some(Registers::Flag(_))) => Place::Flags,
                (_, Some(Registers::Tied(output))) if usize::from(output) < number => Place::Tied(output),
                // Until `push_inputs` names it.
                (_, Some(Registers::Exactly(Named::X87(_)))) => Place::Flags,
                _ => Place::Register(self.asm_register(constraint, asm.types[number], fixed[number], input)?),
            };
            let role = match (input, constraint.writes) {
                (_, false) => Role::READ,
                (None, true) => Role::WRITE,
                (Some(_), true) => Role::READ | Role::WRITE,
            };
            operands.push(AsmOperand { place, role: if constraint.early_clobber { role | Role::EARLY } else { role } });
        }
        let outcome = (asm.asm.label_count != 0).then(|| self.sink().temporary(Type::I32));
        operands.extend(
            outcome.map(|outcome| AsmOperand { place: Place::Register(outcome), role: Role::WRITE | Role::EARLY }),
        );
        let left_on_stack = self.push_inputs(asm, args, &mut operands);
        let places: Vec<Place<I>> = operands.iter().map(|operand| operand.place).collect();
        self.sink().inline_asm(AsmStatement { inst: value, operands, clobbers: clobbers & !stack_pointer });

        outcome.into_iter().for_each(|outcome| self.output_in(value, outcome));
        self.take_outputs(asm, &places, outputs);
        self.pop_outputs(asm, outputs, left_on_stack);
        Ok(())
    }

    /// Refuses a statement that needs more registers than there are, as the sinks count them.
    fn check_demand(
        &self,
        asm: &Asm,
        args: &[Operand],
        fixed: &[Option<I::Reg>],
        allowed: &[Option<Mask>],
        named: Mask,
    ) -> Result<(), &'static str> {
        let open = || asm.asm.operands.iter().enumerate().filter(|&(number, _)| fixed[number].is_none());
        let in_memory = open().filter(|(_, constraint)| constraint.is_memory());
        let mut pointers: Vec<_> = in_memory.filter_map(|(number, _)| self.asm_pointer(args[number])).collect();
        if S::OPTIMIZING {
            pointers.sort_unstable();
            pointers.dedup_by(|a, b| a == b && a.as_value().is_some());
        }
        let flags = open().filter(|(_, constraint)| matches!(constraint.registers, Some(Registers::Flag(_)))).count();
        let others = pointers.len() + flags + usize::from(asm.asm.label_count != 0);
        for (class, others) in [(any_general::<I>(), others), (I::VECTORS, 0)] {
            let demand = open().filter(|&(number, _)| allowed[number] == Some(class)).count() + others;
            if demand > (class & !named).count_ones() as usize {
                return Err("'asm' operand has impossible constraints");
            }
        }
        Ok(())
    }

    fn asm_constant(&self, constraint: &Constraint, arg: Operand) -> Option<Place<I>> {
        let function = self.context().function;
        let (least, greatest) = constraint.immediate.filter(|_| !constraint.writes && !constraint.is_memory())?;
        if let Some(bits) = function.constant_value(arg) {
            return (least..=greatest).contains(&(bits as i64)).then_some(Place::Immediate(bits as i64));
        }
        let (base, addend) = match function.definition(arg) {
            Some(sum) if sum.op == Op::Add => (sum.a, function.constant_value(sum.b)? as i64),
            _ => (arg, 0),
        };
        base.as_symbol().filter(|_| constraint.registers.is_none()).map(|symbol| Place::Address(symbol, addend))
    }

    /// The general or vector register of an operand, with its input in it.
    fn asm_register(
        &mut self,
        constraint: &Constraint,
        ty: Type,
        fixed: Option<I::Reg>,
        input: Option<(Operand, Type)>,
    ) -> Result<I::Reg, &'static str> {
        let is_general = are_general::<I>(Self::allowed(constraint).ok_or(IMPOSSIBLE)?);
        let widest = if is_general { 8 } else { self.widest_vector() };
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
            (_, Some(register)) if [I::STACK_POINTER, I::FRAME_POINTER].contains(&register) => register,
            (Some((arg, ty)), _) if ty.is_int() != is_general => {
                let source = self.register(arg, ty);
                let register = fixed.unwrap_or_else(|| self.sink().temporary(register_type));
                self.move_bits(register, source, ty, is_general);
                register
            }
            (Some((arg, ty)), Some(register)) => {
                self.put(register, arg, ty);
                register
            }
            (Some((arg, ty)), None) if constraint.writes => self.copied(arg, ty),
            (Some((arg, ty)), None) => self.register(arg, ty),
            (None, _) => fixed.unwrap_or_else(|| self.sink().temporary(register_type)),
        })
    }

    /// Those in registers come first, since the others need more registers.
    fn take_outputs(&mut self, asm: &Asm, places: &[Place<I>], outputs: &[Option<Value>]) {
        let mut others = Vec::new();
        for (number, constraint) in asm.asm.operands.iter().enumerate().filter(|(_, constraint)| constraint.writes) {
            let Some(output) = outputs[number] else { continue };
            let is_general = Self::allowed(constraint).map(are_general::<I>);
            match places[number] {
                Place::Register(register) if is_general == Some(asm.types[number].is_int()) => {
                    let is_frame = [I::STACK_POINTER, I::FRAME_POINTER].contains(&register);
                    let register = if is_frame { self.duplicate(register, Type::I64) } else { register };
                    self.output_in(output, register);
                }
                _ => others.push((output, number, is_general)),
            }
        }
        for (output, number, is_general) in others {
            match (asm.asm.operands[number].registers, places[number], is_general) {
                (Some(Registers::Flag(code)), ..) => {
                    let result = self.early_output(output);
                    self.set_from_condition(result, code);
                }
                (_, Place::Register(register), Some(is_general)) => {
                    let result = self.early_output(output);
                    self.move_bits(result, register, asm.types[number], !is_general);
                }
                _ => {}
            }
        }
    }
}
