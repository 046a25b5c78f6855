//! Rewrites that pay only on x86, done just before the optimizing tier selects.

use brisk_codegen::select::conversions;
use brisk_codegen::uses::{self, Uses};
use brisk_ir::{Function, Inst, Op, Operand, Type, Value};

pub(crate) fn run(function: &mut Function, uses: &mut Uses) {
    conversions::simplify(function);
    uses::count(function, uses);
    for index in 0..function.insts.len() {
        shift_field_once(function, uses, Value::new(index));
    }
    function.remove_copies();
}

/// `(x >> 7 & 0xff) << 4`, which indexes an array by a bit-field, becomes `x >> 3 & 0xff0`.
fn shift_field_once(function: &mut Function, uses: &Uses, value: Value) -> Option<()> {
    let only_here = |operand: Operand| operand.as_value().filter(|value| uses[*value].count == 1);
    let inst = function[value];
    // A smaller shift is free in an address.
    let left = inst.b.as_int().filter(|left| inst.op == Op::Shl && inst.ty.is_int() && (4..28).contains(left))?;
    let field = only_here(inst.a).filter(|_| uses[value].count != 0)?;
    let mask = match function[field] {
        Inst { op: Op::And, ty: Type::I32 | Type::I64, b, .. } => b.as_int().filter(|&mask| mask >= 0)?,
        extension if extension.op == Op::ZeroExtend && extension.source() <= Type::I16 => {
            (1 << extension.source().bits()) - 1
        }
        _ => return None,
    };
    let mask = Operand::try_int(i64::from(mask) << left)?;
    let shift = only_here(function[field].a).filter(|&shift| function[shift].op == Op::LShr)?;
    let right = function[shift]
        .b
        .as_int()
        .filter(|&right| right > left && matches!(function[shift].ty, Type::I32 | Type::I64))?;
    function[shift] = Inst::binary(Op::LShr, function[shift].ty, function[shift].a, Operand::int(right - left));
    function[field] = Inst::binary(Op::And, Type::I32, shift.into(), mask);
    function.replace(value, field.into());
    Some(())
}
