//! Checked arithmetic whose two operands and result may each have any integer type.
//!
//! Where the operands fit the result's type, the machine's flag gives the answer. Otherwise each
//! number gets a second word for its sign, which makes the arithmetic exact, and the answer is whether
//! the wrapped result has the same two words.

use brisk_base::int::IntType;
use brisk_ir::{Condition, Inst, Op, Operand, Type as IrType};
use brisk_symbols::Libcall;
use brisk_tree::{BinaryOp, ExprId, Type};

use crate::Lowering;
use crate::arithmetic::int_operation;
use crate::place::Place;

impl Lowering<'_> {
    /// Stores the wrapped result, and gives an `I32` that says whether it differs from the exact one.
    pub(crate) fn checked_arithmetic(&mut self, op: BinaryOp, [left, right, pointer]: [ExprId; 3]) -> Operand {
        let ty = self.types.pointee(self.body[pointer].ty).unwrap_or(Type::I32);
        let (int, machine) = (self.int_type(ty), self.types.machine_type(ty));
        let operands = [left, right].map(|id| (self.value(id), self.body[id].ty));
        let address = self.value(pointer);
        let fits = |id: ExprId| {
            let own = self.int_type(self.body[id].ty);
            let (least, greatest) = self.body.constant_value(id).map_or((own.min(), own.max()), |known| (known, known));
            own.bits < 128 && least >= int.min() && greatest <= int.max()
        };
        let (result, overflowed) = if matches!(int.bits, 32 | 64) && fits(left) && fits(right) {
            let [left, right] = operands.map(|(value, own)| self.convert(value, own, ty));
            let result = self.code.binary(int_operation(op, int.signed), machine, left, right);
            (result, self.machine_overflows(op, int.signed, machine, [left, right, result]))
        } else {
            self.exact_arithmetic(op, ty, operands)
        };
        self.write(Place::at(address), ty, result);
        overflowed
    }

    /// Signed arithmetic under `-ftrapv`.
    #[cold]
    pub(crate) fn trapping_arithmetic(&mut self, op: BinaryOp, ty: Type, [left, right]: [Operand; 2]) -> Operand {
        let machine = self.types.machine_type(ty);
        let (result, overflowed) = if matches!(self.int_type(ty).bits, 32 | 64) {
            let result = self.code.binary(int_operation(op, true), machine, left, right);
            (result, self.machine_overflows(op, true, machine, [left, right, result]))
        } else {
            self.exact_arithmetic(op, ty, [(left, ty), (right, ty)])
        };
        let [failed, passed] = [(); 2].map(|()| self.new_block());
        self.branch(Condition::NotEqual, IrType::I32, overflowed, Operand::ZERO, [failed, passed]);
        self.enter(failed);
        self.code.call_scalars(Libcall::Abort.symbol().into(), &[], [IrType::Void; 2]);
        self.unreachable();
        self.enter(passed);
        result
    }

    fn machine_overflows(
        &mut self,
        op: BinaryOp,
        signed: bool,
        ty: IrType,
        [left, right, result]: [Operand; 3],
    ) -> Operand {
        let check = match (op, signed) {
            (BinaryOp::Add, false) => return self.code.compare(Condition::Below, ty, result, left),
            (BinaryOp::Subtract, false) => return self.code.compare(Condition::Below, ty, left, right),
            (BinaryOp::Add, true) => Op::SAddOverflows,
            (BinaryOp::Subtract, true) => Op::SSubOverflows,
            (_, true) => Op::SMulOverflows,
            (_, false) if ty != IrType::I128 => Op::UMulOverflows,
            (_, false) => {
                let is_nonzero = self.code.compare(Condition::NotEqual, ty, left, Operand::ZERO);
                let divisor = self.code.select(ty, is_nonzero, left, Operand::ONE);
                let largest = self.code.binary(Op::UDiv, ty, Operand::int(-1), divisor);
                return self.code.compare(Condition::Above, ty, right, largest);
            }
        };
        self.code.emit(Inst::binary(check, IrType::I32, left, right).with_source(ty))
    }

    /// An `I32` that is 1 for a negative number.
    fn is_negative(&mut self, word: IrType, int: IntType, value: Operand) -> Operand {
        if int.signed { self.code.compare(Condition::Less, word, value, Operand::ZERO) } else { Operand::ZERO }
    }

    fn exact_arithmetic(&mut self, op: BinaryOp, ty: Type, operands: [(Operand, Type); 2]) -> (Operand, Operand) {
        const FLAG: IrType = IrType::I32;
        let word = [ty, operands[0].1, operands[1].1]
            .iter()
            .fold(IrType::I64, |word, &ty| word.max(self.types.machine_type(ty)));
        // The second word is kept negated: 1 stands for all ones.
        let [(left, left_sign), (right, right_sign)] = operands.map(|(value, own)| {
            let int = self.int_type(own);
            let low = self.code.resize(word, self.types.machine_type(own), int.signed, value);
            (low, self.is_negative(word, int, low))
        });
        let low = self.code.binary(int_operation(op, false), word, left, right);
        let (sign, lost) = if op == BinaryOp::Multiply {
            let [left, right] = [(left, left_sign), (right, right_sign)].map(|(value, sign)| {
                let negated = self.code.unary(Op::Neg, word, value);
                self.code.select(word, sign, negated, value)
            });
            let signs_differ = self.code.binary(Op::Xor, FLAG, left_sign, right_sign);
            let is_nonzero = self.code.compare(Condition::NotEqual, word, low, Operand::ZERO);
            (
                self.code.binary(Op::And, FLAG, signs_differ, is_nonzero),
                self.machine_overflows(op, false, word, [left, right, low]),
            )
        } else {
            let signs = self.code.binary(int_operation(op, false), FLAG, left_sign, right_sign);
            let carry = self.machine_overflows(op, false, word, [left, right, low]);
            (self.code.binary(if op == BinaryOp::Add { Op::Sub } else { Op::Add }, FLAG, signs, carry), Operand::ZERO)
        };
        let int = self.int_type(ty);
        let wrapped = self.wrap(word, int, low);
        let wrapped_sign = self.is_negative(word, int, wrapped);
        let low_differs = self.code.compare(Condition::NotEqual, word, wrapped, low);
        let sign_differs = self.code.compare(Condition::NotEqual, FLAG, wrapped_sign, sign);
        let differs = self.code.binary(Op::Or, FLAG, low_differs, sign_differs);
        (
            self.code.resize(self.types.machine_type(ty), word, false, wrapped),
            self.code.binary(Op::Or, FLAG, differs, lost),
        )
    }
}
