//! Drops the integer conversions that need no instruction, before the optimizing tier selects.
//!
//! A truncation changes no bit that matters. A zero extension has nothing to do if the selector's
//! instruction for its operand has cleared the upper bits already, as every 32-bit operation does.
//! Their users then read the operand itself, at their own width, so the IR is no longer well typed.

use brisk_base::IdVec;
use brisk_ir::{Function, Inst, Op, Operand, Type, Value};

use super::folding::is_scale;

pub fn simplify(function: &mut Function) {
    extend_at_loads(function);
    drop_free(function);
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

fn drop_free(function: &mut Function) {
    let widths = Widths::of(function);
    let is_free = |value: &Value| {
        let inst = &function[*value];
        let is_needless = match inst.op {
            Op::Truncate => true,
            Op::ZeroExtend => inst.ty.is_int() && widths.of_operand(function, inst.a) <= inst.source().bits(),
            _ => false,
        };
        is_needless && inst.ty.is_int() && inst.a.as_value().is_some()
    };
    let free: Vec<Value> =
        function.layout.iter().flat_map(|&block| &function[block].insts).copied().filter(is_free).collect();
    // A shift that cannot overflow 32 bits is the same in 64, where an address can absorb it.
    let scales = |value: &Value| {
        let inst = &function[*value];
        inst.ty == Type::I32 && is_scale(inst) && widths.of_operand(function, inst.a) + inst.b.number() as u32 <= 32
    };
    let widened: Vec<Value> = function.insts.ids().filter(scales).collect();
    for value in widened {
        function[value].ty = Type::I64;
    }
    for value in free {
        function.replace(value, function[value].a);
    }
    function.remove_copies();
}

/// For each block parameter, whether its register may hold something above its own bits.
struct Widths {
    is_wide: IdVec<Value, bool>,
}

impl Widths {
    /// Assumes the best of every parameter of up to 32 bits, and then follows the arguments that prove otherwise.
    fn of(function: &Function) -> Widths {
        let mut widths = Widths { is_wide: IdVec::filled(true, function.insts.len()) };
        for &param in function.layout[1..].iter().flat_map(|&block| &function[block].params) {
            widths.is_wide[param] = !matches!(function[param].ty, Type::I8 | Type::I16 | Type::I32);
        }
        // Pairs of an argument that is a parameter, and the parameter that it is passed to.
        let (mut flows, mut spreading) = (Vec::new(), Vec::new());
        for edge in function.layout.iter().flat_map(|&block| &function[block].edges) {
            for (&arg, &param) in edge.args.iter().zip(&function[edge.target].params) {
                let source = through_truncations(function, arg);
                let bits = function[param].ty.bits();
                let fits = match function.constant_value(source) {
                    Some(constant) => bits == 32 || (0..1 << bits.min(32)).contains(&constant),
                    None => widths.of_operand(function, source) <= bits,
                };
                if !fits {
                    spreading.push(param);
                }
                flows.extend(
                    source.as_value().filter(|&source| function[source].op == Op::Param).map(|source| (source, param)),
                );
            }
        }
        flows.sort_unstable();
        while let Some(param) = spreading.pop() {
            if !std::mem::replace(&mut widths.is_wide[param], true) {
                let from_it =
                    flows[flows.partition_point(|flow| flow.0 < param)..].iter().take_while(|flow| flow.0 == param);
                spreading.extend(from_it.map(|flow| flow.1));
            }
        }
        widths
    }

    /// How many low bits of the operand's register may be set.
    fn of_operand(&self, function: &Function, operand: Operand) -> u32 {
        use Op::*;
        let Some(value) = through_truncations(function, operand).as_value() else { return 64 };
        let inst = &function[value];
        let (bits, constant) = (inst.ty.bits(), function.constant_value(inst.b));
        match (inst.op, constant) {
            (Param, _) if !self.is_wide[value] => bits,
            (Load, _) => bits,
            (ZeroExtend, _) => inst.source().bits(),
            (Compare, _) => 1,
            (ByteSwap, _) if bits == 16 && function.definition(inst.a).is_some_and(|load| load.op == Load) => 16,
            (And, Some(mask @ 0..)) => i128::BITS - mask.leading_zeros(),
            (LShr, Some(count @ 1..)) if bits >= 32 && count < bits.into() => bits - count as u32,
            (
                Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | LShr | AShr | RotateLeft | SMin
                | SMax | UMin | UMax | Neg | Not | Abs | PopCount | ByteSwap | Select | SignExtend | FloatToSigned,
                _,
            ) if inst.ty == Type::I32 => 32,
            _ => 64,
        }
    }
}

fn through_truncations(function: &Function, mut operand: Operand) -> Operand {
    while let Some(inst) = function.definition(operand).filter(|inst| matches!(inst.op, Op::Truncate | Op::Copy)) {
        if inst.a.as_value().is_none() {
            break;
        }
        operand = inst.a;
    }
    operand
}
