//! Compiles the runtime of managed memory into the unit that needs it.
//!
//! Its C is read and lowered as a unit of its own, and its symbols are then moved into the other's table. From
//! there on it is code like any other: it is inlined, goes through any back end, and adds nothing to the link.

use brisk_base::{IdVec, Loc, Names};
use brisk_cpp::Preprocessor;
use brisk_ir::{Function, Operand};
use brisk_lower::{Expander, Lowerer, RUNTIME, RUNTIME_PREFIX};
use brisk_source::Diagnostics;
use brisk_symbols::{Linkage, Symbol, SymbolFlags, SymbolId};
use brisk_target::CodeOptions;
use brisk_tree::{Body, Unit};

use crate::Options;

/// The functions of the runtime, if the code that `expander` has made calls any.
pub(crate) fn functions(expander: &Expander, unit: &mut Unit, names: &mut Names, options: &Options) -> Vec<Function> {
    if !expander.uses_runtime() {
        return Vec::new();
    }
    let (mut functions, runtime, own_names) = lowered(unit, options);
    let mut moved: IdVec<SymbolId, Option<SymbolId>> = IdVec::filled(None, runtime.symbols.len());
    let mut import = |id: SymbolId| {
        *moved[id].get_or_insert_with(|| import_symbol(&runtime.symbols[id], &own_names, expander, unit, names))
    };
    for function in &mut functions {
        function.symbol = import(function.symbol);
        function.slots.iter_mut().for_each(|slot| slot.name = None);
        let mut map = |operand: Operand| operand.as_symbol().map_or(operand, |symbol| import(symbol).into());
        function.insts.ids().for_each(|value| function.map_operands(value, &mut map));
        let edges = function.blocks.iter_mut().flat_map(|block| &mut block.edges);
        edges.flat_map(|edge| &mut edge.args).for_each(|argument| *argument = map(*argument));
    }
    functions
}

fn lowered(unit: &Unit, options: &Options) -> (Vec<Function>, Unit, Names) {
    // The collector reads objects of every type.
    let code = CodeOptions { debug_info: false, strict_aliasing: false, ..options.code.clone() };
    let settings = brisk_cpp::Options { target: unit.target, code: code.clone(), ..Default::default() };
    let mut preprocessor = Preprocessor::new(&settings, Diagnostics::new(Default::default()));
    preprocessor.open_text("<runtime>".as_ref(), RUNTIME.as_bytes());
    let mut parser =
        brisk_c::Parser::new(preprocessor, brisk_c::Options { keep_inline_functions: true, ..Default::default() });
    let (mut body, mut lowerer, mut functions) = (Body::default(), Lowerer::default(), Vec::new());
    while parser.next_function(&mut body) {
        let mut function = Function::new(body.symbol);
        lowerer.lower(&parser.unit, &body, &code, &mut function).expect("the runtime is plain C");
        functions.push(function);
    }
    let (runtime, preprocessor) = parser.finish();
    assert!(!preprocessor.diagnostics.has_errors(), "the runtime is valid C");
    (functions, runtime, preprocessor.names)
}

fn import_symbol(
    symbol: &Symbol,
    own_names: &Names,
    expander: &Expander,
    unit: &mut Unit,
    names: &mut Names,
) -> SymbolId {
    let is_static = symbol.linkage == Linkage::Internal;
    let name = symbol.name.map(|name| [if is_static { RUNTIME_PREFIX } else { "" }, &own_names.text(name)].concat());
    let mut symbol = symbol.clone();
    (symbol.name, symbol.loc) = (name.as_ref().map(|name| names.intern(name.as_bytes())), Loc::NONE);
    symbol.flags.set(SymbolFlags::DISCARDABLE, is_static);
    // What the unit has by that name is the same thing, and a back end that writes source must declare it once.
    let same = |other: &Symbol| other.name == symbol.name && other.linkage != Linkage::Internal;
    let known = name.and_then(|name| {
        expander.symbol_named(&name).or_else(|| unit.symbols.entries().find(|(_, other)| same(other)).map(|(id, _)| id))
    });
    let Some(id) = known else { return unit.symbols.push(symbol) };
    if symbol.has(SymbolFlags::DEFINED) {
        unit.symbols[id] = symbol;
    }
    id
}
