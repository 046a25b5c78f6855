//! Chooses among the alternatives of an `asm` statement's constraints, as in `"=r,m"`.
//!
//! One alternative serves all operands. gcc takes the one that needs the fewest copies once it has allocated
//! registers; this goes by what each operand is as written.

use brisk_target::inline_asm::{Constraint, Registers};

use crate::prelude::*;

/// An operand as the program has it.
pub struct Written {
    pub text: Vec<u8>,
    pub loc: Loc,
    pub operand: Operand,
    pub is_output: bool,
}

const COPY: u32 = 2;
const OTHER_REGISTER_FILE: u32 = 3;
const DISPARAGED: u32 = 100;
/// Inlining may still make it a constant.
const DOUBTFUL: u32 = 10_000;
const IMPOSSIBLE: u32 = 1_000_000;

impl Written {
    fn alternatives(&self) -> impl Iterator<Item = &[u8]> {
        self.text.split(|&byte| byte == b',')
    }

    /// The `=` or `+` at the start holds for them all.
    pub fn alternative(&self, index: usize) -> Vec<u8> {
        let direction = self.text.iter().filter(|byte| index > 0 && b"=+".contains(byte)).take(1);
        direction.chain(self.alternatives().nth(index).unwrap_or_default()).copied().collect()
    }
}

impl Parser {
    pub(super) fn best_alternative(&mut self, operands: &[Written]) -> usize {
        let count = operands.first().map_or(1, |first| first.alternatives().count());
        if let Some(other) = operands.iter().find(|operand| operand.alternatives().count() != count) {
            error!(self, other.loc, "the constraints of an 'asm' differ in their number of alternatives");
            return 0;
        }
        let cost = |&index: &usize| -> u64 {
            operands.iter().map(|operand| u64::from(self.cost_of(operand.operand, &operand.alternative(index)))).sum()
        };
        if count == 1 { 0 } else { (0..count).min_by_key(cost).unwrap_or(0) }
    }

    fn cost_of(&self, operand: Operand, text: &[u8]) -> u32 {
        let Ok(constraint) = Constraint::parse_for(self.unit.target.arch, text) else { return IMPOSSIBLE };
        let (ty, known) = (operand.ty, self.known(operand));
        let is_local = matches!(self.body[operand.expr].kind, ExprKind::Local(_));
        let size = if self.is_array(ty) || self.is_function(ty) { 8 } else { self.unit.types.size(ty) };
        let is_whole_register = size.is_power_of_two();
        let is_for_vectors = self.is_floating(ty) || self.is_vector(ty);
        let is_in_memory = operand.has(Traits::LVALUE) && !(is_local && (self.is_scalar(ty) || self.is_vector(ty)));

        let as_constant = constraint.immediate.map(|(least, most)| match known {
            Some(value) if (least..=most).contains(&(value as i64)) => 0,
            Some(_) => IMPOSSIBLE,
            None => DOUBTFUL,
        });
        let in_memory = constraint.memory.then_some(match operand.has(Traits::BIT_FIELD) {
            true => IMPOSSIBLE,
            false if is_in_memory => 0,
            false => COPY + 1,
        });
        let copy = if is_in_memory || known.is_some() { COPY } else { 0 };
        let in_register = constraint.registers.map(|registers| match registers {
            Registers::General(_) if size > 8 || !is_whole_register => IMPOSSIBLE,
            Registers::Vector if !is_whole_register => IMPOSSIBLE,
            Registers::General(_) if is_for_vectors => copy + OTHER_REGISTER_FILE,
            Registers::Vector if !is_for_vectors => copy + OTHER_REGISTER_FILE,
            _ => copy,
        });
        let penalty = |letter: &u8| match letter {
            b'?' | b'^' => COPY,
            b'!' | b'$' => DISPARAGED,
            _ => 0,
        };
        let least = [as_constant, in_memory, in_register].into_iter().flatten().min().unwrap_or(IMPOSSIBLE);
        least + text.iter().take(16).map(penalty).sum::<u32>()
    }
}
