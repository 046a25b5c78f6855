//! Dumps of machine IR after each pass, as text or for Graphviz, and the time that each pass takes.

use std::fmt::Write;
use std::time::{Duration, Instant};

use brisk_symbols::SymbolId;

use super::Machine;
use super::function::{BlockId, Function, Inst, Kind, Place};

/// The passes of the optimizing code generator, in order.
pub const PASSES: [&str; 7] = ["expand", "prepare", "coalesce", "allocate", "tidy", "final", "emit"];

#[derive(Clone, Debug)]
pub struct Dump {
    pub function: SymbolId,
    pub pass: &'static str,
    pub is_graph: bool,
    /// It starts with the function's name, and names symbols as `brisk_object::write_symbol` does.
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Inspector {
    /// Each is a pass, or `all`, and whether its dump is a graph.
    pub wanted: Vec<(String, bool)>,
    pub measures: bool,
    pub dumps: Vec<Dump>,
    /// For each of [`PASSES`].
    pub times: [Duration; PASSES.len()],
    current: Option<(SymbolId, Option<Instant>)>,
}

impl Inspector {
    pub fn start(&mut self, function: SymbolId) {
        self.current = Some((function, self.measures.then(Instant::now)));
    }

    /// Says that a pass has just ended.
    pub fn after(&mut self, pass: &'static str, function: &Function, machine: &dyn Machine) {
        let Some((symbol, start)) = self.current else { return };
        if let Some((start, number)) = start.zip(PASSES.iter().position(|&name| name == pass)) {
            self.times[number] += start.elapsed();
        }
        for &(_, is_graph) in self.wanted.iter().filter(|(name, _)| pass != "emit" && (name == pass || name == "all")) {
            let text = if is_graph { graph(symbol, function, machine) } else { text(symbol, function, machine) };
            self.dumps.push(Dump { function: symbol, pass, is_graph, text });
        }
        self.start(symbol);
    }
}

fn name_of(symbol: SymbolId) -> String {
    let mut name = Vec::new();
    brisk_object::write_symbol(&mut name, symbol);
    String::from_utf8_lossy(&name).into_owned()
}

fn describe(function: &Function, machine: &dyn Machine, inst: &Inst) -> String {
    let place = |place: Place| match place {
        Place::Register(number) => machine.register_name(number),
        Place::Variable(variable) => format!("%{variable}"),
        Place::Slot(slot) => format!("({slot})"),
        Place::Constant(constant) => format!("[{}]", machine.describe_constant(function, constant)),
        Place::Nowhere => "_".to_owned(),
    };
    match inst.kind {
        Kind::Copy(ty) => {
            format!("copy.{} {}, {}", ty.name(), place(function.ends(inst).1), place(function.ends(inst).0))
        }
        Kind::Jump => "jump".to_owned(),
        Kind::Native(_) => machine.describe(function, inst),
    }
}

/// Those that run, in the order of the output once there is one.
fn blocks(function: &Function) -> Vec<BlockId> {
    match function.schedule.is_empty() {
        true => function.blocks.ids().filter(|&block| !function[block].insts.is_empty()).collect(),
        false => function.schedule.iter().map(|visit| visit.block).collect(),
    }
}

fn lines(function: &Function, machine: &dyn Machine, id: BlockId) -> Vec<String> {
    let block = &function[id];
    let in_loop = block.innermost.map_or(String::new(), |innermost| format!(", {innermost}"));
    let frame = if block.framed { "" } else { ", no frame" };
    let head = format!("{id}: ; frequency {:.3}{in_loop}{frame}", block.frequency);
    let is_shown = |inst: &&Inst| !inst.is_copy() || function.ends(inst).0 != Place::Nowhere;
    let body = block.insts.iter().filter(is_shown).map(|inst| format!("    {}", describe(function, machine, inst)));
    std::iter::once(head).chain(body).collect()
}

// Writing to a string cannot fail.

pub(super) fn text(symbol: SymbolId, function: &Function, machine: &dyn Machine) -> String {
    let mut text = format!("function {}\n", name_of(symbol));
    for block in blocks(function) {
        text += &lines(function, machine, block).join("\n");
        for (index, edge) in function[block].edges.iter().enumerate() {
            let _ = write!(text, "{}{}", if index == 0 { " -> " } else { ", " }, edge.target);
        }
        text.push('\n');
    }
    text + "\n"
}

fn graph(symbol: SymbolId, function: &Function, machine: &dyn Machine) -> String {
    let mut text = format!("digraph \"{}\" {{\n  node [shape=box, fontname=monospace];\n", name_of(symbol));
    let mut blocks = blocks(function);
    blocks.sort_unstable();
    blocks.dedup();
    for block in blocks {
        let escaped = lines(function, machine, block)
            .into_iter()
            .map(|line| line.replace('\\', "\\\\").replace('"', "\\\"") + "\\l");
        let _ = writeln!(text, "  {block} [label=\"{}\"];", escaped.collect::<String>());
        for edge in &function[block].edges {
            let _ = writeln!(text, "  {block} -> {} [label=\"{:.3}\"];", edge.target, edge.frequency);
        }
    }
    text + "}\n"
}
