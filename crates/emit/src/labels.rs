//! Labels as values, for a back end that has none: each label gets a number, and a computed goto becomes a switch.
//!
//! An interpreter goes to `table[opcode]`, with a constant table. The switch then tests the opcode itself, and the
//! numbers of the labels, for any other way to it, start after the table's length.

use brisk_base::HashMap;
use brisk_ir::{BlockId, Builder, Case, Cfg, Edge, EdgeId, Function, Inst, Op, Operand, Type};
use brisk_symbols::{Data, SymbolFlags, SymbolId, SymbolTable};

/// The table and the index, if the operand is `table[index]`.
fn element(function: &Function, operand: Operand) -> Option<(SymbolId, Operand)> {
    let load =
        function.definition(operand).filter(|it| it.op == Op::Load && it.b == Operand::ZERO && !it.has_effect())?;
    let address = function.definition(load.a).filter(|it| crate::is_offset(it))?;
    let offset = function.definition(address.b).filter(|it| it.op == Op::Shl && it.b == Operand::int(3))?;
    Some((address.a.as_symbol()?, offset.a))
}

/// Makes the ways to a computed goto pass their index in a table. Gives that table's labels, and whether all do.
fn pass_indexes(
    function: &mut Function,
    block: BlockId,
    symbols: &SymbolTable,
) -> Option<(Vec<(i64, SymbolId)>, bool)> {
    let &Inst { a: address, .. } =
        &function[*function[block].insts.first().filter(|&&it| function[it].op == Op::IndirectJump)?];
    let position = function[block].params.iter().position(|&param| address == param.into())?;
    let mut uses = 0;
    function.layout.iter().for_each(|&block| function.for_each_use(block, |it| uses += usize::from(it == address)));
    let entries: Vec<EdgeId> = Cfg::new(function).predecessors(block).to_vec();
    let (table, _) = entries.iter().find_map(|&edge| element(function, function[edge].args[position]))?;
    let symbol = Some(&symbols[table]).filter(|it| it.has(SymbolFlags::READ_ONLY) && it.is_final(true) && uses == 1)?;
    let label = |it: &brisk_symbols::Reference| {
        (it.size == 8 && it.offset.is_multiple_of(8) && it.minus.is_none() && it.addend == 0)
            .then_some((it.offset as i64 / 8, it.target))
    };
    let (labels, mut all) = (symbol.data.as_ref()?.references.iter().map(label).collect::<Option<_>>()?, true);
    for edge in entries {
        match element(function, function[edge].args[position]).filter(|&(other, _)| other == table) {
            Some((_, index)) => function[edge].args[position] = index,
            None => all = false,
        }
    }
    Some((labels, all))
}

/// Adds the numbers of the function's labels to `numbers`. None is zero.
pub(crate) fn number_labels(function: &mut Function, symbols: &SymbolTable, numbers: &mut HashMap<SymbolId, i64>) {
    let jumps =
        function.layout.iter().copied().filter(|&block| function[function.terminator(block)].op == Op::IndirectJump);
    let jumps: Vec<_> =
        jumps.collect::<Vec<_>>().into_iter().map(|block| (block, pass_indexes(function, block, symbols))).collect();
    let indexes = jumps.iter().flat_map(|(_, table)| table).flat_map(|(labels, _)| labels);
    let mut last = indexes.map(|&(index, _)| index).max().unwrap_or(0);
    let mut labels = HashMap::default();
    for block in function.layout.clone() {
        if let Some(label) = function[block].label.take() {
            last += 1;
            labels.insert(block, label);
            numbers.insert(label, last);
        }
    }
    for (block, table) in jumps {
        let (jump, nowhere) = (function.terminator(block), function.new_block());
        let mut builder = Builder::new(function, nowhere);
        builder.start(nowhere);
        builder.append(Inst::nullary(Op::Unreachable, Type::Void));
        let edges: Vec<Edge> =
            [Edge::to(nowhere)].into_iter().chain(std::mem::take(&mut function[block].edges)).collect();
        let edge_to: HashMap<SymbolId, u32> =
            (0..).zip(&edges).filter_map(|(at, it)| Some((*labels.get(&it.target)?, at))).collect();
        let (mut values, only_indexes) = table.unwrap_or_default();
        values.extend(edge_to.keys().filter(|_| !only_indexes).map(|label| (numbers[label], *label)));
        values.sort_unstable();
        let cases = values
            .iter()
            .filter_map(|&(low, label)| Some(Case { low, high: low, edge: *edge_to.get(&label)? }))
            .collect();
        function[block].insts.pop();
        let (address, loc) = (function[jump].a, function.location(jump));
        Builder { function, block, loc }.switch(Op::Switch, Type::POINTER, address, cases, edges);
    }
}

/// Writes numbers over the references to the labels that have them.
pub(crate) fn fill_in_labels(data: &mut Data, number: impl Fn(SymbolId) -> Option<i64>) {
    let Data { bytes, references } = data;
    references.retain(|reference| {
        let (Some(target), Some(minus)) = (number(reference.target), reference.minus.map_or(Some(0), &number)) else {
            return true;
        };
        let (start, size) = (reference.offset as usize, usize::from(reference.size));
        bytes.resize(bytes.len().max(start + size), 0);
        bytes[start..][..size].copy_from_slice(&i128::from(target - minus + reference.addend).to_le_bytes()[..size]);
        false
    });
}
