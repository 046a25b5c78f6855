//! The entries of a function: its blocks, the calls that were inlined into it, and its variables.

use std::ops;

use brisk_base::{IdVec, Loc};
use brisk_ir::debug::{Home, ScopeId, Variable};
use brisk_symbols::{Linkage, SymbolFlags, SymbolId};
use brisk_tree::{Type, TypeKind};
use gimli::write::{AttributeValue, Expression, Range, RangeList, UnitEntryId};
use gimli::{Register, constants as dw};

use crate::{Builder, Code};

/// For each scope, the runs of marks that are inside it.
fn scope_runs(code: &Code) -> IdVec<ScopeId, Vec<ops::Range<usize>>> {
    let mut runs = IdVec::<ScopeId, Vec<ops::Range<usize>>>::filled(Vec::new(), code.info.scopes.len());
    let mut run_start = 0;
    let scope_at = |number: usize| code.info.site(code.marks.get(number)?.1).map(|site| site.scope);
    for end in (1..=code.marks.len()).filter(|&end| scope_at(end) != scope_at(end - 1) || end == code.marks.len()) {
        let start = std::mem::replace(&mut run_start, end);
        if code.size.is_some_and(|size| code.marks[start].0 == code.marks.get(end).map_or(size, |next| next.0)) {
            continue;
        }
        for scope in std::iter::successors(scope_at(start), |&scope| code.info.scopes[scope].outer) {
            match runs[scope].last_mut() {
                Some(last)
                    if last.end == start || code.size.is_some() && code.marks[last.end].0 == code.marks[start].0 =>
                {
                    last.end = end
                }
                _ => runs[scope].push(start..end),
            }
        }
    }
    runs
}

impl Builder<'_> {
    /// Returns the addresses that it covers.
    pub(crate) fn function(&mut self, code: &Code) -> Range {
        self.add_lines(code);
        let (begin, end) = (self.addresses.symbol(code.symbol, 0), self.addresses.mark(code, code.marks.len()));
        let entry = self.subprogram(code.symbol);
        self.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(begin));
        self.set(
            entry,
            dw::DW_AT_high_pc,
            code.size.map_or(AttributeValue::Address(end), |size| AttributeValue::Udata(size.into())),
        );
        let mut frame_base = Expression::new();
        frame_base.op(dw::DW_OP_call_frame_cfa);
        self.set(entry, dw::DW_AT_frame_base, AttributeValue::Exprloc(frame_base));

        let runs = scope_runs(code);
        let mut scopes = IdVec::<ScopeId, Option<UnitEntryId>>::new();
        for (id, scope) in code.info.scopes.entries() {
            let parent = scope.outer.map(|outer| scopes[outer].filter(|_| !runs[id].is_empty()));
            scopes.push(parent.map_or(Some(entry), |parent| Some(self.scope(parent?, code, id, &runs[id]))));
        }

        self.lengths.clear();
        for hidden in code.info.variables.iter().filter(|variable| variable.name.is_none() && !variable.is_parameter) {
            if let Some(mut length) = self.location(code, hidden) {
                length.op_deref();
                self.lengths.insert(hidden.local, length);
            }
        }
        let stays = crate::locations::stays(code);
        for (index, variable) in code.info.variables.iter().enumerate() {
            if let Some(parent) = scopes[variable.scope].filter(|_| variable.name.is_some() || variable.is_parameter) {
                let entry = self.variable(parent, code, variable);
                self.set_location_list(entry, code, stays.get(index).map_or(&[], Vec::as_slice));
            }
        }
        if matches!(self.unit.types.kind(self.unit.symbol_type(code.symbol)), TypeKind::Function(function) if function.variadic)
        {
            self.add(entry, dw::DW_TAG_unspecified_parameters, None);
        }
        code.size.map_or(Range::StartEnd { begin, end }, |size| Range::StartLength { begin, length: size.into() })
    }

    fn subprogram(&mut self, id: SymbolId) -> UnitEntryId {
        let symbol = &self.unit.symbols[id];
        let entry = self.add_at_top(dw::DW_TAG_subprogram, symbol.name);
        self.set_declared_at(entry, symbol.loc);
        self.set_flag(entry, dw::DW_AT_external, symbol.linkage != Linkage::Internal);
        self.set_flag(entry, dw::DW_AT_noreturn, symbol.has(SymbolFlags::NO_RETURN) && self.options.version >= 5);
        if let TypeKind::Function(function) = self.unit.types.kind(self.unit.symbol_type(id)) {
            self.set_flag(entry, dw::DW_AT_prototyped, function.prototyped);
            self.set_type(entry, function.result);
        }
        entry
    }

    fn scope(&mut self, parent: UnitEntryId, code: &Code, id: ScopeId, runs: &[ops::Range<usize>]) -> UnitEntryId {
        let inlined = code.info.scopes[id].inlined;
        let entry = self.add(
            parent,
            if inlined.is_some() { dw::DW_TAG_inlined_subroutine } else { dw::DW_TAG_lexical_block },
            None,
        );
        if let Some((callee, call)) = inlined {
            let origin = self.inlined.get(&callee).copied().unwrap_or_else(|| {
                let origin = self.subprogram(callee);
                self.set(origin, dw::DW_AT_inline, AttributeValue::Inline(dw::DW_INL_inlined));
                *self.inlined.entry(callee).or_insert(origin)
            });
            self.set(entry, dw::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            self.set_place(
                entry,
                [dw::DW_AT_call_file, dw::DW_AT_call_line],
                code.info.site(call).map_or(Loc::NONE, |site| site.loc),
            );
        }
        let mut ends = |run: &ops::Range<usize>| [run.start, run.end].map(|number| self.addresses.mark(code, number));
        if let [only] = runs {
            let [begin, end] = ends(only);
            self.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(begin));
            self.set(entry, dw::DW_AT_high_pc, AttributeValue::Address(end));
        } else {
            let ranges = runs.iter().map(ends).map(|[begin, end]| Range::StartEnd { begin, end }).collect();
            let list = self.dwarf.unit.ranges.add(RangeList(ranges));
            self.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
        entry
    }

    fn variable(&mut self, parent: UnitEntryId, code: &Code, variable: &Variable) -> UnitEntryId {
        let tag = if variable.is_parameter { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
        let entry = self.add(parent, tag, variable.name);
        self.set_type(entry, Type::from_bits(variable.ty));
        if let Some(location) = self.location(code, variable) {
            self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
        }
        entry
    }

    fn location(&mut self, code: &Code, variable: &Variable) -> Option<Expression> {
        let mut location = Expression::new();
        match variable.home {
            Home::Slot(slot) | Home::WithinSlot(slot, _) | Home::ThroughSlot(slot) => {
                let &(register, offset) = code.slots.get(slot.index())?;
                location.op_breg(Register(register.into()), offset.into());
                match variable.home {
                    Home::ThroughSlot(_) => location.op_deref(),
                    Home::WithinSlot(_, align) => {
                        location.op_plus_uconst(u64::from(align) - 1);
                        location.op_consts(-i64::from(align));
                        location.op(dw::DW_OP_and);
                    }
                    _ => {}
                }
            }
            Home::Argument(offset) => location.op_fbreg(offset.into()),
            Home::Static(symbol) => return self.static_location(symbol),
            Home::Bound | Home::OptimizedOut => return None,
        }
        Some(location)
    }
}
