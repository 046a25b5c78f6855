//! Where the managed pointers are in an object of some type, and the table that tells the collector.
//!
//! They are described as *runs* of evenly spaced pointers, so an array costs no more than its element.

use std::rc::Rc;

use brisk_base::{HashMap, with_stack};
use brisk_symbols::{Data, Symbol, SymbolId};
use brisk_tree::{ArrayLength, ExprId, Type, TypeKind, Types, Variable};

use super::build::Builder;

/// The count of a run that goes on to the end of its object.
pub(super) const ENDLESS: u64 = u64::MAX;

/// The runtime's `struct run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub offset: u64,
    pub stride: u64,
    pub count: u64,
}

impl Run {
    pub fn offsets(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |number| self.offset + number * self.stride)
    }
}

#[derive(Default)]
pub(super) struct Layouts {
    runs: HashMap<Type, Rc<[Run]>>,
    tables: HashMap<Vec<Run>, SymbolId>,
}

/// The runs of `count` objects that are `size` bytes apart.
pub(super) fn repeated(runs: &[Run], size: u64, count: u64) -> Vec<Run> {
    let mut all = Vec::new();
    for &run in runs.iter().filter(|run| count > 0 && run.count != ENDLESS) {
        if run.stride * run.count == size {
            all.push(Run { count: run.count.saturating_mul(count), ..run });
        } else if run.count <= count {
            all.extend(run.offsets().map(|offset| Run { offset, stride: size, count }));
        } else {
            all.extend((0..count).map(|number| Run { offset: run.offset + number * size, ..run }));
        }
    }
    all
}

impl Layouts {
    fn of(&mut self, types: &Types, ty: Type, depth: u32) -> Rc<[Run]> {
        if let Some(known) = self.runs.get(&ty) {
            return known.clone();
        }
        let mut inner = |part| with_stack(depth, || self.of(types, part, depth + 1));
        let runs = match types.kind(ty) {
            TypeKind::Pointer(_) if types.is_managed(ty) => vec![Run { offset: 0, stride: 8, count: 1 }],
            TypeKind::Array(element) => {
                let count = if let ArrayLength::Fixed(count) = types.array_length(ty) { count } else { ENDLESS };
                repeated(&inner(element), types.size(element), count)
            }
            TypeKind::Record(record) if !types.records[record].complete => return Rc::default(),
            TypeKind::Record(record) => {
                let mut runs: Vec<Run> = Vec::new();
                for field in types.field_ids(record).map(|id| &types.fields[id]) {
                    for run in inner(field.ty).iter().map(|&run| Run { offset: run.offset + field.offset, ..run }) {
                        let follows = |last: &Run| last.count.checked_mul(8) == run.offset.checked_sub(last.offset);
                        match runs.last_mut().filter(|last| last.stride == 8 && last.count != ENDLESS) {
                            Some(last) if run.stride == 8 && follows(last) => {
                                last.count = last.count.saturating_add(run.count)
                            }
                            _ => runs.push(run),
                        }
                    }
                }
                runs
            }
            _ => Vec::new(),
        };
        self.runs.entry(ty).or_insert(runs.into()).clone()
    }
}

impl Builder<'_> {
    pub fn runs(&mut self, ty: Type) -> Rc<[Run]> {
        self.state.layouts.of(&self.unit.types, ty.unqualified(), 0)
    }

    pub fn holds_managed(&mut self, ty: Type) -> bool {
        matches!(self.unit.types.kind(ty), TypeKind::Pointer(_) | TypeKind::Array(_) | TypeKind::Record(_))
            && !self.runs(ty).is_empty()
    }

    /// The address of a table of these runs that ends with an empty one, or null if there are none.
    pub fn layout(&mut self, runs: &[Run]) -> ExprId {
        if runs.is_empty() {
            return self.null();
        }
        let table = self.state.layouts.tables.get(runs).copied().unwrap_or_else(|| {
            let words = runs.iter().flat_map(|run| [run.offset, run.stride, run.count]);
            let data = Data { bytes: words.flat_map(u64::to_le_bytes).collect(), references: Vec::new() };
            let count = 3 * (runs.len() as u64 + 1);
            let ty = self.words(count);
            let table = self.unit.add_symbol(Symbol::constant(data, 8 * count, 8), ty);
            self.state.layouts.tables.insert(runs.to_vec(), table);
            table
        });
        self.address_of(Variable::Global(table))
    }
}
