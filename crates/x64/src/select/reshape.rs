//! Rewrites that pay only on x86, done just before the optimizing tier selects.

use brisk_base::IdVec;
use brisk_codegen::uses::{self, Uses};
use brisk_ir::{Function, Inst, Op, Operand, Type, Value};

use super::conversions;

pub(crate) fn run(function: &mut Function, uses: &mut Uses) {
    extend_at_loads(function);
    conversions::drop_free(function);
    uses::count(function, uses);
    for index in 0..function.insts.len() {
        shift_field_once(function, uses, Value::new(index));
    }
    function.remove_copies();
}

/// A load that is sign-extended anywhere extends as it loads, and its other users read the low bits.
fn extend_at_loads(function: &mut Function) {
    // `Void` for none, and `I128` for a load that is better left zero-extended.
    let mut widest: IdVec<Value, Type> = IdVec::filled(Type::Void, function.insts.len());
    for &value in function.layout.iter().flat_map(|&block| &function[block].insts) {
        let inst = &function[value];
        if let (Op::SignExtend | Op::ZeroExtend, Some(source), true) = (inst.op, inst.a.as_value(), inst.ty.is_int()) {
            widest[source] = widest[source].max(if inst.op == Op::SignExtend { inst.ty } else { Type::I128 });
        }
    }
    let is_wanted = |function: &Function, value: Value| {
        let wide = widest.get(value.index()).is_some_and(|ty| (Type::I32..=Type::I64).contains(ty));
        wide && function[value].op == Op::Load
    };
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        if !function[block].insts.iter().any(|&value| is_wanted(function, value)) {
            continue;
        }
        for value in std::mem::take(&mut function[block].insts) {
            if is_wanted(function, value) {
                let (inst, loc) = (function[value], function.location(value));
                let load = function.new_inst(inst, loc);
                let wide = function.new_inst(Inst::convert(Op::SignExtend, widest[value], inst.ty, load.into()), loc);
                function[value] = Inst::convert(Op::Truncate, inst.ty, widest[value], wide.into());
                function[block].insts.extend([load, wide]);
            }
            function[block].insts.push(value);
        }
    }
    for value in widest.ids() {
        let inst = function[value];
        let narrowed =
            inst.a.as_value().filter(|_| inst.op == Op::SignExtend && inst.ty.is_int()).map(|source| function[source]);
        let Some(wide) = narrowed.filter(|inst| inst.op == Op::Truncate).map(|inst| inst.a) else { continue };
        if function
            .definition(wide)
            .is_some_and(|wide| wide.op == Op::SignExtend && wide.ty >= inst.ty && wide.source() <= inst.source())
        {
            function[value] = Inst::convert(Op::Truncate, inst.ty, Type::I64, wide);
        }
    }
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
