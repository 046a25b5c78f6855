//! Narrows the constraints of an `asm` whose operands cannot each have a register of their own.
//!
//! The selector gives a register to every operand that allows one. So where there are too few, inputs are tied to
//! outputs here, and then those that also allow memory are put there.

use brisk_ir::Type as IrType;
use brisk_target::Arch;
use brisk_target::inline_asm::{ANY_GENERAL, Constraint, Register, Registers, tied_input};
use brisk_tree::{AsmStatement, ExprId, ExprKind};

use crate::Lowering;

fn put_in_memory(constraint: &mut Constraint) {
    (constraint.registers, constraint.immediate) = (None, None);
}

impl Lowering<'_> {
    pub(super) fn fitted_constraints(&self, statement: &AsmStatement) -> Vec<Constraint> {
        let mut constraints = statement.asm.operands.clone();
        for (number, &operand) in statement.operands.iter().enumerate() {
            let constraint = constraints[number];
            if constraint.memory
                && !self.fits_register(&constraint, operand)
                && tied_input(&constraints, number).is_none()
            {
                put_in_memory(&mut constraints[number]);
            }
        }
        // AArch64 has about as many registers as a statement can have operands.
        if self.target.arch == Arch::X86_64 {
            self.relieve_pressure(statement, &mut constraints);
        }
        constraints
    }

    fn fits_register(&self, constraint: &Constraint, operand: ExprId) -> bool {
        let bits = self.register_type(self.body[operand].ty, constraint);
        bits != IrType::Void && (bits.size() <= 8 || !matches!(constraint.registers, Some(Registers::General(_))))
    }

    fn relieve_pressure(&self, statement: &AsmStatement, constraints: &mut [Constraint]) {
        let takes_any = |constraint: &Constraint, operand: ExprId| {
            constraint.registers == Some(Registers::General(ANY_GENERAL))
                && (constraint.immediate.is_none() || self.body.constant_value(operand).is_none())
        };
        let open: Vec<usize> = (0..constraints.len())
            .filter(|&number| takes_any(&constraints[number], statement.operands[number]))
            .collect();
        let mut excess = open.len().saturating_sub(self.free_registers(statement));

        let is_integer = |number: usize| self.types.machine_type(self.body[statement.operands[number]].ty).is_int();
        let is_shareable = |&number: &usize| {
            let Constraint { reads, early_clobber, .. } = constraints[number];
            !reads && !early_clobber && tied_input(constraints, number).is_none() && is_integer(number)
        };
        let outputs = open.iter().copied().filter(is_shareable);
        let inputs = open.iter().copied().filter(|&number| !constraints[number].writes && is_integer(number));
        for (output, input) in Vec::from_iter(outputs.zip(inputs).take(excess)) {
            constraints[input] =
                Constraint { reads: true, registers: Some(Registers::Tied(output as u8)), ..Default::default() };
            excess -= 1;
        }
        for &number in open.iter().rev() {
            if excess > 0 && constraints[number].memory && tied_input(constraints, number).is_none() {
                put_in_memory(&mut constraints[number]);
                excess -= 1;
            }
        }
    }

    /// How many general registers are left for the operands that take any.
    fn free_registers(&self, statement: &AsmStatement) -> usize {
        let bit = |register: &Register| if let Register::General(number) = register { 1 << number } else { 0 };
        let mut named: u16 = statement.asm.clobbers.iter().map(bit).fold(0, |all, one| all | one);
        let mut others = usize::from(!statement.labels.is_empty());
        for (constraint, &operand) in statement.asm.operands.iter().zip(&statement.operands) {
            match constraint.registers {
                Some(Registers::General(ANY_GENERAL) | Registers::Vector | Registers::Tied(_)) => {}
                Some(Registers::General(one)) if one.is_power_of_two() => named |= one,
                Some(Registers::Exactly(register)) => named |= bit(&register),
                Some(Registers::General(_) | Registers::Flag(_)) => others += 1,
                None => {
                    others += usize::from(constraint.memory && !matches!(self.body[operand].kind, ExprKind::Local(_)))
                }
            }
        }
        ((ANY_GENERAL & !named).count_ones() as usize).saturating_sub(others)
    }
}
