//! Printing a function, as text or for Graphviz.

use brisk_base::Names;
use brisk_symbols::{SymbolFlags, SymbolId, SymbolTable};
use brisk_target::abi::Convention;
use brisk_target::inline_asm::{Constraint, Register, Registers};

use super::{FLAGS, is_word_byte, probability_of};
use crate::{AliasClass, BlockId, Edge, Function, Inst, Op, Operand, OperandKind, Passing, Signature, Type, Value};

pub fn function(function: &Function, symbols: &SymbolTable, names: &Names) -> String {
    let printer = Printer { function, symbols, names };
    let mut text = format!("function {}", symbol_name(function.symbol, symbols, names));
    text += &printer.signature(&function.signature, &[]);
    text += &flag_words(function.features.iter_names());
    text += " {\n";
    for (id, slot) in function.slots.entries() {
        let name = slot.name.map_or(String::new(), |name| format!(" {}", quoted(names.bytes(name))));
        text += &format!("  slot {id} size {} align {}{name}\n", slot.size, slot.align);
    }
    function.layout.iter().for_each(|&block| text += &printer.block(block));
    text + "}\n"
}

/// One instruction, without its edges.
pub fn instruction(function: &Function, value: Value, symbols: &SymbolTable, names: &Names) -> String {
    Printer { function, symbols, names }.instruction(value, &[])
}

/// The flow graph in Graphviz's language.
pub fn graph(function: &Function, symbols: &SymbolTable, names: &Names) -> String {
    let printer = Printer { function, symbols, names };
    let escape =
        |text: String| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l");
    let name = escape(symbol_name(function.symbol, symbols, names));
    let mut text = format!("digraph \"{name}\" {{\n  label=\"{name}\"\n  node [shape=box fontname=monospace]\n");
    for &block in &function.layout {
        text += &format!("  {block} [label=\"{}\"]\n", escape(printer.block(block)));
        for edge in &function[block].edges {
            text += &format!("  {block} -> {} [label=\"{}\"]\n", edge.target, probability(edge).trim());
        }
    }
    text + "}\n"
}

/// A symbol whose name is absent or may repeat gets its number too.
pub(super) fn symbol_name(id: SymbolId, symbols: &SymbolTable, names: &Names) -> String {
    let symbol = symbols.get(id.index());
    let name = symbol.and_then(|symbol| symbol.name).map_or(&[][..], |name| names.bytes(name));
    let is_plain = name.iter().copied().all(is_word_byte);
    let text = if is_plain { String::from_utf8_lossy(name).into_owned() } else { quoted(name) };
    let is_unique = !name.is_empty() && symbol.is_some_and(|symbol| !symbol.has(SymbolFlags::SCOPED_NAME));
    // Counting from the end of the library's functions keeps the numbers from changing with the compiler.
    let first = || symbols.iter().take(id.index()).take_while(|symbol| symbol.has(SymbolFlags::LIBRARY)).count();
    if is_unique { format!("@{text}") } else { format!("@{text}#{}", id.index() - first()) }
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii())
}

pub(super) fn flag_words<T>(flags: impl Iterator<Item = (&'static str, T)>) -> String {
    flags.map(|(name, _)| format!(" {}", name.to_lowercase())).collect()
}

pub(super) fn word_if(condition: bool, word: &str) -> String {
    if condition { format!(" {word}") } else { String::new() }
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// In the fewest digits that read back the same.
fn probability(edge: &Edge) -> String {
    edge.probability.map_or(String::new(), |chance| {
        let least = (u64::from(chance.0) * 100_000).div_ceil(u16::MAX.into());
        let mut rounded = [1000, 100, 10].into_iter().map(|step| least.next_multiple_of(step));
        let thousandths = rounded.find(|&thousandths| probability_of(thousandths) == chance).unwrap_or(least);
        format!(" {}%", thousandths as f64 / 1000.0)
    })
}

fn register(register: Register) -> String {
    match register {
        Register::General(number) => format!("general {number}"),
        Register::Vector(number) => format!("vector {number}"),
        Register::X87(number) => format!("x87 {number}"),
    }
}

fn constraint(constraint: &Constraint) -> String {
    let Constraint { reads, writes, early_clobber, registers, memory, immediate } = *constraint;
    let words = [(reads, "reads"), (writes, "writes"), (early_clobber, "early"), (memory, "memory")];
    let mut text: String = words.into_iter().map(|(is_set, word)| word_if(is_set, word)).collect();
    text += &match registers {
        Some(Registers::General(mask)) => format!(" any_general {mask:#x}"),
        Some(Registers::Vector) => " any_vector".to_owned(),
        Some(Registers::Exactly(exact)) => format!(" {}", register(exact)),
        Some(Registers::Tied(number)) => format!(" tied {number}"),
        Some(Registers::Flag(number)) => format!(" flag {number}"),
        None => String::new(),
    };
    text + &immediate.map_or(String::new(), |(least, most)| format!(" immediate {least} to {most}"))
}

fn attributes(inst: &Inst) -> String {
    let mut text = String::new();
    if inst.op.has_flags() {
        text.extend(FLAGS.iter().map(|&(word, flag)| word_if(inst.flags().contains(flag), word)));
    }
    if inst.op.has_access() {
        let access = inst.access();
        text += &word_if(access.is_volatile(), "volatile");
        text += &word_if(access.class() != AliasClass::Any, access.class().name());
        text.extend(access.field().checked_sub(1).map(|offset| format!(" field {offset}")));
    }
    if inst.op == Op::AtomicUpdate {
        text += &format!(" {}", inst.atomic_op().name());
    }
    if inst.op.has_order() {
        text += &format!(" {}", inst.order().name());
    }
    text
}

struct Printer<'a> {
    function: &'a Function,
    symbols: &'a SymbolTable,
    names: &'a Names,
}

impl Printer<'_> {
    fn block(&self, id: BlockId) -> String {
        let block = &self.function[id];
        let mut text = id.to_string();
        if !block.params.is_empty() {
            let params = block.params.iter().map(|&param| format!("{param}: {}", self.function[param].ty.name()));
            text += &format!("({})", joined(params));
        }
        text.extend(block.label.map(|label| format!(" {}", symbol_name(label, self.symbols, self.names))));
        text += ":\n";
        for &value in &block.insts {
            let edges = if self.function[value].op.is_terminator() { &block.edges[..] } else { &[] };
            text += &format!("  {}\n", self.instruction(value, edges));
        }
        text
    }

    fn operand(&self, operand: Operand, ty: Type) -> String {
        match operand.kind() {
            OperandKind::Value(value) => value.to_string(),
            OperandKind::Slot(slot) => slot.to_string(),
            OperandKind::Symbol(symbol) => symbol_name(symbol, self.symbols, self.names),
            OperandKind::Undefined => "undefined".to_owned(),
            OperandKind::None | OperandKind::List(_) => "none".to_owned(),
            OperandKind::Int(_) | OperandKind::Wide(_) => {
                let bits = self.function.constant_value(operand).unwrap_or(0);
                let float = match ty {
                    Type::F32 => format!("{:?}f", f32::from_bits(bits as u32)),
                    Type::F64 => format!("{:?}", f64::from_bits(bits as u64)),
                    _ => String::new(),
                };
                match bits {
                    _ if float.contains('.') && !float.contains('e') => float,
                    -0xff_ffff..=0xff_ffff => bits.to_string(),
                    _ if bits < 0 => format!("-{:#x}", bits.unsigned_abs()),
                    _ => format!("{bits:#x}"),
                }
            }
        }
    }

    /// With a call's arguments, if there are any.
    fn signature(&self, signature: &Signature, args: &[Operand]) -> String {
        let describe = |(at, parameter): (usize, &crate::Parameter)| {
            let passing = match parameter.passing {
                Passing::Direct => String::new(),
                Passing::Restrict => " restrict".to_owned(),
                Passing::ResultAddress { size } => format!(" result_address {size}"),
                Passing::ResultInRegisters { member, count } => {
                    format!(" result_in_registers {count} {}", member.name())
                }
                Passing::Copy { size, align_log2 } => format!(" by_copy {size} align {}", 1u64 << align_log2),
                Passing::VariadicPack => " variadic_pack".to_owned(),
            };
            let arg = args.get(at).map_or(String::new(), |&arg| format!(" {}", self.operand(arg, parameter.ty)));
            format!("{}{passing}{arg}", parameter.ty.name())
        };
        let mut items: Vec<_> = self.function.parameters(signature).iter().enumerate().map(describe).collect();
        if let Some(fixed) = signature.fixed {
            items.insert(items.len().min(fixed as usize), "...".to_owned());
        }
        let results = joined(signature.results().iter().map(|ty| ty.name().to_owned()));
        let results = word_if(!results.is_empty(), &format!("-> {results}"));
        let twice = word_if(signature.returns_twice, "returns_twice");
        let convention = word_if(signature.convention == Convention::Microsoft, "microsoft");
        let pack = signature.pack.map_or(String::new(), |it| format!(" pack {} leeway {}", it.count, it.leeway));
        format!("({}){results}{twice}{convention}{pack}", joined(items))
    }

    fn edge(&self, edge: &Edge) -> String {
        let params = &self.function[edge.target].params;
        let ty = |at: usize| params.get(at).map_or(Type::Void, |&param| self.function[param].ty);
        let args = joined(edge.args.iter().enumerate().map(|(at, &arg)| self.operand(arg, ty(at))));
        let args = if args.is_empty() { args } else { format!("({args})") };
        format!("{}{args}{}", edge.target, probability(edge))
    }

    fn instruction(&self, value: Value, edges: &[Edge]) -> String {
        let (function, inst) = (self.function, &self.function[value]);
        let is_named = inst.result_type() != Type::Void || inst.op == Op::Asm;
        let mut text = if is_named { format!("{value} = {}", inst.op.name()) } else { inst.op.name().to_owned() };
        text += &match inst.op {
            Op::Call => String::new(),
            Op::Compare | Op::Branch => format!(" {} {}", inst.source().name(), inst.condition().name()),
            op if op.has_source() => format!(" {} from {}", inst.ty.name(), inst.source().name()),
            _ => word_if(inst.ty != Type::Void, inst.ty.name()),
        };
        let fields = [inst.a, inst.b, inst.c].into_iter().zip(inst.operand_types());
        let mut items: Vec<_> = fields.map(|(operand, ty)| self.operand(operand, ty)).collect();
        let list = function.list(inst.b);
        match inst.op {
            Op::Call => items = vec![format!("{}{}", items[0], self.signature(function.call_signature(inst), list))],
            Op::Asm => items = vec![self.asm(inst)],
            Op::Return => {
                let types = function.signature.results.into_iter().chain(std::iter::repeat(Type::Void));
                items = list.iter().zip(types).map(|(&item, ty)| self.operand(item, ty)).collect();
            }
            Op::Load | Op::Store => {
                let offset = items.remove(1);
                items[0] = format!("[{}{}]", items[0], word_if(offset != "0", &format!("+ {offset}")));
            }
            Op::Switch | Op::JumpTable => items.truncate(1),
            _ => {}
        }
        while inst.op != Op::Return && items.pop_if(|item| item == "none").is_some() {}
        items.extend(edges.iter().map(|edge| self.edge(edge)));
        text += &word_if(!items.is_empty(), &joined(items));
        if matches!(inst.op, Op::Switch | Op::JumpTable) {
            let cases = function.cases(inst).iter().map(|case| {
                format!("{}{} -> {}", case.low, word_if(case.high != case.low, &format!("to {}", case.high)), case.edge)
            });
            text += &format!(" cases ({})", joined(cases));
        }
        text + &attributes(inst)
    }

    fn asm(&self, inst: &Inst) -> String {
        let crate::Asm { asm, types, .. } = self.function.asm(inst);
        let operands = self.function.list(inst.b).iter().zip(types).zip(&asm.operands);
        let operands =
            operands.map(|((&item, &ty), its)| format!("{} {}{}", ty.name(), self.operand(item, ty), constraint(its)));
        let clobbers = joined(asm.clobbers.iter().copied().map(register));
        let mut text = format!("{} ({}) clobbers ({clobbers})", quoted(&asm.template), joined(operands));
        text += &word_if(asm.clobbers_memory, "memory");
        text += &word_if(asm.basic, "basic");
        text += &word_if(asm.volatile, "volatile");
        text + &word_if(asm.label_count != 0, &format!("labels {}", asm.label_count))
    }
}
