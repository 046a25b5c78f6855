//! Turns a `printf` or an `fprintf` that formats nothing, and whose result is unused, into a plainer call.

use brisk_base::{BitSet, Names};
use brisk_ir::{Function, Inst, Op, Operand, Parameter, Type, Value};
use brisk_symbols::{Data, Libcall, Symbol, SymbolFlags, SymbolTable};

use crate::analysis::constant_string;

pub const NAME: &str = "printing";

/// What a call prints.
enum Output {
    Nothing,
    Character(Operand),
    String(Operand),
    /// The string, and a newline.
    Line(Operand),
    Literal(Vec<u8>),
}

/// It adds strings to the unit, so it runs on one function at a time.
pub fn run(function: &mut Function, symbols: &mut SymbolTable, names: &Names) {
    let calls = function
        .layout
        .iter()
        .flat_map(|&block| &function[block].insts)
        .filter(|&&value| function[value].op == Op::Call);
    let found: Vec<_> = calls.filter_map(|&call| Some((call, output_of(function, symbols, names, call)?))).collect();
    if found.is_empty() {
        return;
    }
    let mut used = BitSet::with_capacity(function.insts.len());
    for &block in &function.layout {
        function.for_each_use(block, |operand| _ = operand.as_value().map(|value| used.insert(value)));
    }
    for (call, (stream, output)) in found.into_iter().filter(|&(call, _)| !used.contains(call)) {
        let (callee, ty, printed) = match (output, stream) {
            (Output::Nothing, _) => {
                function[call] = Inst::NOP;
                continue;
            }
            (Output::Character(character), None) => (Libcall::PutChar, Type::I32, character),
            (Output::Character(character), _) => (Libcall::FilePutChar, Type::I32, character),
            (Output::String(text), _) => (Libcall::FilePuts, Type::POINTER, text),
            (Output::Line(text), _) => (Libcall::Puts, Type::POINTER, text),
            (Output::Literal(bytes), _) => {
                let size = bytes.len() as u64 + 1;
                (
                    Libcall::Puts,
                    Type::POINTER,
                    symbols.push(Symbol::constant(Data { bytes, references: Vec::new() }, size, 1)).into(),
                )
            }
        };
        let count = 1 + usize::from(stream.is_some());
        let signature =
            function.new_signature(&[ty, Type::POINTER].map(Parameter::direct)[..count], [Type::I32, Type::Void]);
        let number = Operand::int(function.signatures.push(signature).index() as i32);
        let args = function.new_list(&[printed, stream.unwrap_or(Operand::NONE)][..count]);
        function[call] = Inst::new(Op::Call, Type::I32, callee.symbol().into(), args, number);
    }
    function.remove_copies();
}

/// The stream that a call names, if any, and what it prints, if a plainer call can print that.
fn output_of(
    function: &Function,
    symbols: &SymbolTable,
    names: &Names,
    call: Value,
) -> Option<(Option<Operand>, Output)> {
    let call = &function[call];
    let callee = Some(&symbols[call.a.as_symbol()?]).filter(|callee| callee.has(SymbolFlags::LIBRARY))?;
    let name = names.bytes(callee.name?);
    let checked = name.strip_prefix(b"__").and_then(|name| name.strip_suffix(b"_chk"));
    let (has_stream, has_list) = match checked.unwrap_or(name) {
        b"printf" => (false, false),
        b"fprintf" => (true, false),
        b"vprintf" => (false, true),
        b"vfprintf" => (true, true),
        _ => return None,
    };
    let (args, parameters) = (function.list(call.b), function.parameters(function.call_signature(call)));
    let at = usize::from(has_stream) + usize::from(checked.is_some());
    let string = |address| constant_string(symbols, true, function, address);
    let literal = |address, text: &[u8]| match text {
        [] => Some(Output::Nothing),
        &[character] => Some(Output::Character(Operand::int(character.into()))),
        _ if has_stream => Some(Output::String(address)),
        _ => Some(Output::Literal(text.strip_suffix(b"\n")?.to_vec())),
    };
    let format = string(*args.get(at)?)?;
    let only_argument = |ty| (!has_list && parameters[at + 1..] == [Parameter::direct(ty)]).then(|| args[at + 1]);
    let output = match format {
        _ if !format.contains(&b'%') => literal(args[at], format)?,
        b"%c" => Output::Character(only_argument(Type::I32)?),
        b"%s" if has_stream => Output::String(only_argument(Type::POINTER)?),
        b"%s" => only_argument(Type::POINTER).and_then(|text| literal(text, string(text)?))?,
        b"%s\n" if !has_stream => Output::Line(only_argument(Type::POINTER)?),
        _ => return None,
    };
    (call.ty == Type::I32 && parameters[0].ty == if at == 1 && !has_stream { Type::I32 } else { Type::POINTER })
        .then_some((has_stream.then_some(args[0]), output))
}
