//! What a unit does with its own static objects.
//!
//! If every use of an object's address ends in a load or a store, no pointer can reach it. If none is
//! a store, it is a constant, whatever its declaration said.

use brisk_base::{BitSet, IdVec};
use brisk_ir::{Flags, Function, Op, Operand, Value};
use brisk_symbols::{SymbolFlags, SymbolId, SymbolKind, SymbolTable};

use super::{Bodies, CallGraph, is_private};
use crate::analysis::Summaries;

pub(super) const NAME: &str = "globals";

#[derive(Default)]
struct Uses {
    written: BitSet<SymbolId>,
    escaped: BitSet<SymbolId>,
    /// The symbol that each value of the current function points into.
    objects: IdVec<Value, Option<SymbolId>>,
}

pub(super) fn mark(bodies: &Bodies, graph: &CallGraph, symbols: &mut SymbolTable, summaries: &mut Summaries) {
    let mut uses = Uses::default();
    bodies.functions().for_each(|function| uses.scan(function));
    for id in symbols.ids() {
        let is_plain_object = symbols[id].kind == SymbolKind::Object && symbols[id].details().alias.is_none();
        if is_plain_object && is_private(symbols, id) && !graph.is_exposed(id) && !uses.escaped.contains(id) {
            // Zeros stay out of read-only data, where they would take room in the file.
            if !uses.written.contains(id) && (symbols[id].data.is_some() || symbols[id].size <= 64) {
                symbols[id].flags |= SymbolFlags::READ_ONLY;
            } else {
                summaries.add_static(id);
            }
        }
    }
}

impl Uses {
    fn object(&self, operand: Operand) -> Option<SymbolId> {
        operand.as_symbol().or_else(|| self.objects[operand.as_value()?])
    }

    fn escape(&mut self, operand: Operand) {
        self.object(operand).map(|object| self.escaped.insert(object));
    }

    fn scan(&mut self, function: &Function) {
        self.objects.refill(None, function.insts.len());
        let values = || function.layout.iter().flat_map(|&block| &function[block].insts).copied();
        let follows =
            |value: Value| function[value].op == Op::Add && function[value].flags().contains(Flags::IN_OBJECT);
        for value in values().filter(|&value| follows(value)) {
            self.objects[value] = self.object(function[value].a);
        }
        for value in values() {
            let inst = &function[value];
            match inst.op {
                Op::Load if !inst.access().is_volatile() => {}
                Op::Store | Op::MemCopy | Op::MemSet if !inst.access().is_volatile() => {
                    self.object(inst.a).map(|object| self.written.insert(object));
                    self.escape(inst.c);
                }
                // An addition that the layout puts before its operand was not traced.
                Op::Add if self.objects[value].is_some() => self.escape(inst.b),
                _ => function.for_each_operand(value, |operand| self.escape(operand)),
            }
        }
        for edge in function.layout.iter().flat_map(|&block| &function[block].edges) {
            edge.args.iter().for_each(|&arg| self.escape(arg));
        }
    }
}
