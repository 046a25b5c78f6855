//! Turns a switch that only chooses constants into arithmetic or look-ups.
//!
//! The cases must all lead to one block and give its parameters constants. After a check of the range,
//! each parameter comes from a linear formula, from a bit of one word, or from a table.

use brisk_ir::{Access, Flags};
use brisk_ir::{BlockId, Builder, Condition, Edge, Function, Inst, Op, Operand, Type};
use brisk_symbols::{Data, Reference, Symbol, SymbolFlags, SymbolTable};

use crate::analysis::{Known, is_word, signed, unsigned};

pub const NAME: &str = "switch-tables";

const FEWEST_CASES: usize = 3;
/// The most entries that a table has for each case, and the most tables for a switch.
const SPARSEST: u64 = 8;
const MOST_COLUMNS: usize = 4;

/// Unlike a row of the pass table it adds symbols, so it runs on one function at a time. Returns whether
/// it changed anything.
pub fn run(function: &mut Function, symbols: &mut SymbolTable) -> bool {
    let blocks = if function.switches.is_empty() { 0 } else { function.layout.len() };
    (0..blocks).filter(|&at| convert(function, symbols, function.layout[at]).is_some()).count() > 0
}

fn convert(function: &mut Function, symbols: &mut SymbolTable, block: BlockId) -> Option<()> {
    let switch = Some(function[function.terminator(block)]).filter(|inst| inst.op == Op::Switch)?;
    let (cases, edges) = (function.cases(&switch), &function[block].edges);
    let (low, high) = (cases.first()?.low, cases.last()?.high);
    let (span, join) = (high.abs_diff(low), edges[cases[0].edge as usize].target);
    if cases.len() < FEWEST_CASES || span >= SPARSEST * cases.len() as u64 {
        return None;
    }
    let has_no_default = function[function[edges[0].target].insts[0]].op == Op::Unreachable;
    let row = |value: i64| {
        let case = cases[cases.partition_point(|case| case.high < value)];
        Some(&edges[if case.low <= value || has_no_default { case.edge as usize } else { 0 }])
            .filter(|edge| edge.target == join)
    };
    let rows: Vec<&Edge> = (low..=high).map(row).collect::<Option<_>>()?;
    let types: Vec<Type> = function[join].params.iter().map(|&param| function[param].ty).collect();
    let columns: Vec<Vec<Operand>> = (0..types.len()).map(|at| rows.iter().map(|row| row.args[at]).collect()).collect();
    let varying = || columns.iter().zip(&types).filter(|(column, _)| column.iter().any(|&entry| entry != column[0]));
    // A label's address may be named only by its own function.
    let is_data = |entry: &Operand| {
        entry.is_constant()
            || entry.as_symbol().is_some_and(|id| {
                symbols[id].kind != brisk_symbols::SymbolKind::Label && !symbols[id].has(SymbolFlags::THREAD_LOCAL)
            })
    };
    if varying().count() > MOST_COLUMNS || !varying().all(|(column, ty)| ty.size() <= 8 && column.iter().all(is_data)) {
        return None;
    }

    let (default, ty) = (edges[0].clone(), switch.ty);
    let (look_up, loc) = (function.new_block(), function.location(function.terminator(block)));
    function[block].insts.pop();
    function[block].edges.clear();
    let mut builder = Builder { function, block, loc };
    let [bias, span] = [low.wrapping_neg(), span as i64].map(|bits| builder.constant(ty, bits.into()));
    let index = builder.binary(Op::Add, ty, switch.a, bias);
    builder.branch(Condition::BelowEqual, ty, index, span, look_up, default.target);
    builder.function[block].edges[0].probability = default.probability.map(brisk_ir::Probability::complement);
    builder.function[block].edges[1] = default;
    builder.start(look_up);
    let index = builder.resize(Type::I64, ty, false, index);
    let args: Vec<_> =
        columns.iter().zip(types).map(|(column, ty)| entry(&mut builder, symbols, column, ty, index)).collect();
    builder.jump(join, &args);
    Some(())
}

/// Entry number `index` of a column.
fn entry(
    builder: &mut Builder<'_>,
    symbols: &mut SymbolTable,
    column: &[Operand],
    ty: Type,
    index: Operand,
) -> Operand {
    if column.iter().all(|&entry| entry == column[0]) {
        return column[0];
    }
    let bits: Vec<i64> =
        column.iter().map(|&entry| builder.function.constant_value(entry).unwrap_or(0) as i64).collect();
    let are_numbers = is_word(ty) && column.iter().all(|entry| entry.is_constant());
    let range = bits.iter().map(|&bits| Known::constant(bits)).reduce(Known::join).unwrap_or(Known::NOTHING);
    let step = bits[1].wrapping_sub(bits[0]);
    if are_numbers && bits.windows(2).all(|pair| signed(ty, pair[0].wrapping_add(step)) == pair[1]) {
        let [step, first] = [step, bits[0]].map(|bits| builder.constant(ty, bits.into()));
        let index = builder.resize(ty, Type::I64, false, index);
        let scaled = builder.binary(Op::Mul, ty, index, step);
        return builder.binary(Op::Add, ty, scaled, first);
    }
    if are_numbers && range.is_boolean() && bits.len() <= 64 {
        let mask = builder.constant(Type::I64, bits.iter().rev().fold(0, |mask, &bit| mask << 1 | i128::from(bit)));
        let shifted = builder.binary(Op::LShr, Type::I64, mask, index);
        let bit = builder.binary(Op::And, Type::I64, shifted, Operand::ONE);
        return builder.resize(ty, Type::I64, false, bit);
    }
    let fits =
        |&narrow: &Type| are_numbers && narrow < ty && (range.fits_signed(narrow) || range.fits_unsigned(narrow));
    let stored = [Type::I8, Type::I16, Type::I32].into_iter().find(fits).unwrap_or(ty);
    let size = stored.size() as usize;
    let bytes = bits.iter().flat_map(|&bits| unsigned(Type::I64, bits).to_le_bytes().into_iter().take(size)).collect();
    let reference = |(offset, entry): (u64, &Operand)| {
        Some(Reference { offset, size: 8, target: entry.as_symbol()?, minus: None, addend: 0 })
    };
    let references = (0..).step_by(size).zip(column).filter_map(reference).collect();
    let table = symbols.push(Symbol::constant(Data { bytes, references }, (size * column.len()) as u64, size as u64));
    let offset = builder.binary(Op::Mul, Type::I64, index, Operand::int(size as i32));
    let address = builder.emit(Inst::binary(Op::Add, Type::POINTER, table.into(), offset).with_flags(Flags::IN_OBJECT));
    let loaded = builder.emit(Inst::load(stored, address, 0, Access::ANY));
    builder.resize(ty, stored, range.low < 0, loaded)
}
