//! Inline assembly. An operand goes by value unless its constraint allows only memory. An `asm goto`
//! reports which label it took, and a switch then goes there, so its outputs are stored on every path.

mod fit;

use brisk_ir::{Asm, Case, Edge, Inst, Op, Operand, Type as IrType};
use brisk_target::inline_asm::{Constraint, InlineAsm, Register, Registers};
use brisk_tree::{AsmStatement, Type, TypeKind};

use crate::Lowering;
use crate::place::Place;

impl Lowering<'_> {
    pub(crate) fn asm_statement(&mut self, statement: &AsmStatement) {
        let constraints = self.fitted_constraints(statement);
        let (mut args, mut types, mut outputs, mut in_rooms) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (number, (constraint, &id)) in constraints.iter().zip(&statement.operands).enumerate() {
            let ty = self.body[id].ty;
            let place = match constraint.registers {
                Some(Registers::Tied(output)) => constraints.get(usize::from(output)).unwrap_or(constraint),
                _ => constraint,
            };
            let bits = self.register_type(ty, place);
            types.push(bits);
            if statement.asm.operands[number].is_memory() {
                let place = self.place(id);
                args.push(self.address(place));
                continue;
            }
            if bits == IrType::Void && !constraint.is_memory() {
                return self.fail("an operand of this size does not fit a register");
            }
            let target = constraint.writes.then(|| self.target(id));
            let value = match target {
                _ if !constraint.reads => None,
                Some(target) => Some(self.read_target(target, ty)),
                None => Some(self.value(id)),
            };
            // It was written as one that may be in a register, so it need not have an address.
            if constraint.is_memory() {
                let room = Place::at(self.temporary(ty));
                value.into_iter().for_each(|value| self.write(room, ty.unqualified(), value));
                in_rooms.extend(target.map(|target| (room, target, ty)));
                args.push(room.base);
                continue;
            }
            outputs.extend(target.map(|target| (number, target, ty)));
            args.push(value.map_or(Operand::NONE, |value| match self.is_wide_integer_in_vector(bits, ty) {
                true => {
                    let address = self.in_memory(ty, value);
                    self.code.load(bits, address, 0)
                }
                false => self.bits_of(bits, ty, value),
            }));
        }

        let asm = InlineAsm { operands: constraints, ..statement.asm.clone() };
        let number = self.code.function.asms.push(Asm { asm, types: types.clone(), loc: self.loc });
        let (list, jumps) = (self.code.function.new_list(&args), !statement.labels.is_empty());
        let own_type = if jumps { IrType::I32 } else { IrType::Void };
        let asm =
            self.code.emit(Inst::new(Op::Asm, own_type, Operand::NONE, list, Operand::int(number.index() as i32)));
        let results: Vec<_> = outputs
            .iter()
            .map(|&(number, ..)| self.code.binary(Op::Result, types[number], asm, Operand::int(number as i32)))
            .collect();
        for ((number, target, ty), result) in outputs.into_iter().zip(results) {
            let value = if self.is_wide_integer_in_vector(types[number], ty) {
                let room = self.temporary(ty);
                self.code.store(types[number], room, 0, result);
                self.code.load(IrType::I128, room, 0)
            } else {
                self.value_of_bits(types[number], ty, result)
            };
            self.write_target(target, ty, value, false);
        }
        for (room, target, ty) in in_rooms {
            let value = self.read(room, ty.unqualified());
            self.write_target(target, ty, value, false);
        }
        if jumps {
            self.follow_asm_goto(statement, asm);
        }
    }

    /// Such an operand changes its form through memory, since it is a pair of registers everywhere else.
    fn is_wide_integer_in_vector(&self, bits: IrType, ty: Type) -> bool {
        bits.is_vector() && self.types.machine_type(ty) == IrType::I128
    }

    /// `Void` if no register holds it.
    fn register_type(&self, ty: Type, constraint: &Constraint) -> IrType {
        let size = self.types.size(ty);
        let wants_vector =
            matches!(constraint.registers, Some(Registers::Vector | Registers::Exactly(Register::Vector(_))));
        match self.types.kind(ty) {
            TypeKind::Int { .. } if size == 16 && wants_vector => IrType::I64x2,
            _ if self.is_scalar(ty) => self.types.machine_type(ty),
            TypeKind::Vector { lane, .. } if size >= 16 => {
                let lane = self.types.machine_type(lane);
                lane.vector(size as u32).or(IrType::I64.vector(size as u32)).unwrap_or_default()
            }
            _ if size == 8 && wants_vector => IrType::F64,
            _ if matches!(size, 1 | 2 | 4 | 8) => IrType::int(size),
            _ => IrType::Void,
        }
    }

    fn follow_asm_goto(&mut self, statement: &AsmStatement, taken: Operand) {
        let blocks: Vec<_> = (0..=statement.labels.len()).map(|_| self.new_block()).collect();
        let cases = (1..blocks.len() as u32).map(|edge| Case { low: edge.into(), high: edge.into(), edge }).collect();
        self.code.switch(Op::Switch, IrType::I32, taken, cases, blocks.iter().copied().map(Edge::to).collect());
        self.open = false;
        blocks.iter().for_each(|&block| self.state.reached[block] = true);
        for (&label, &block) in statement.labels.iter().zip(&blocks[1..]) {
            self.enter(block);
            self.goto(label);
        }
        self.enter(blocks[0]);
    }
}
