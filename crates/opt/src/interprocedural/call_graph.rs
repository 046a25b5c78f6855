//! Which symbols each function and each object refers to, from the unit's roots down.

use brisk_base::{BitSet, IdVec};
use brisk_ir::{Groups, Op};
use brisk_symbols::{Alias, SymbolFlags, SymbolId, SymbolTable};

use super::{Bodies, is_private};

pub(super) struct CallGraph {
    /// What each symbol refers to, and whether by a call.
    references: Groups<SymbolId, (SymbolId, bool)>,
    /// The symbols that a root reaches, each after what it refers to, unless they form a cycle.
    postorder: Vec<SymbolId>,
    reached: BitSet<SymbolId>,
    /// How many calls name each symbol.
    calls: IdVec<SymbolId, u32>,
    /// Symbols that code uses in another way than calling them.
    named_by_code: BitSet<SymbolId>,
    /// Symbols that data, an alias or the world outside refers to.
    exposed: BitSet<SymbolId>,
}

impl CallGraph {
    pub fn new(bodies: &Bodies, symbols: &SymbolTable) -> CallGraph {
        let mut graph = CallGraph {
            references: Groups::default(),
            postorder: Vec::new(),
            reached: BitSet::default(),
            calls: IdVec::filled(0, symbols.len()),
            named_by_code: BitSet::default(),
            exposed: BitSet::default(),
        };
        let is_root = |&id: &SymbolId| {
            symbols[id].has(SymbolFlags::DEFINED)
                && !symbols[id].has(SymbolFlags::DISCARDABLE)
                && !is_private(symbols, id)
        };
        let roots: Vec<_> = symbols.ids().filter(is_root).collect();
        let mut pending = roots.clone();
        for &root in &roots {
            graph.exposed.insert(root);
        }
        while let Some(id) = pending.pop() {
            if graph.reached.insert(id) {
                graph.scan(id, bodies, symbols, &mut pending);
            }
        }
        graph.references.finish(symbols.len());
        graph.postorder = graph.order_from(&roots, |_, _| true);
        graph
    }

    fn scan(&mut self, id: SymbolId, bodies: &Bodies, symbols: &SymbolTable, found: &mut Vec<SymbolId>) {
        let first = found.len();
        let symbol = &symbols[id];
        found.extend(symbol.details().alias.map(|(Alias::Of(other) | Alias::Indirect(other))| other));
        found.extend(
            symbol.data.iter().flat_map(|data| &data.references).flat_map(|to| [Some(to.target), to.minus]).flatten(),
        );
        for &other in &found[first..] {
            self.exposed.insert(other);
            self.references.push(id, (other, false));
        }
        if let Some(function) = bodies.get(id).map(|body| &body.function) {
            for block in function.layout.iter().map(|&block| &function[block]) {
                for &value in &block.insts {
                    let mut is_callee = function[value].op == Op::Call;
                    function.for_each_operand(value, |operand| {
                        operand.as_symbol().into_iter().for_each(|other| self.note(id, other, is_callee, found));
                        is_callee = false;
                    });
                }
                for other in block.edges.iter().flat_map(|edge| &edge.args).filter_map(|arg| arg.as_symbol()) {
                    self.note(id, other, false, found);
                }
            }
        }
    }

    fn note(&mut self, user: SymbolId, used: SymbolId, is_call: bool, found: &mut Vec<SymbolId>) {
        if is_call {
            self.calls[used] += 1;
        } else {
            self.named_by_code.insert(used);
        }
        self.references.push(user, (used, is_call));
        found.push(used);
    }

    /// The postorder of a search that takes only some references.
    fn order_from(&self, roots: &[SymbolId], follows: impl Fn(SymbolId, bool) -> bool) -> Vec<SymbolId> {
        let (mut seen, mut path, mut postorder) = (BitSet::default(), Vec::new(), Vec::new());
        for &root in roots {
            path.extend(seen.insert(root).then_some((root, 0)));
            while let Some((id, next)) = path.pop() {
                let Some(&(other, is_call)) = self.references[id].get(next) else {
                    postorder.push(id);
                    continue;
                };
                path.push((id, next + 1));
                path.extend((follows(other, is_call) && seen.insert(other)).then_some((other, 0)));
            }
        }
        postorder
    }

    pub fn drop_unreached(&self, bodies: &mut Bodies) {
        bodies.0.iter_mut().for_each(|slot| _ = slot.take_if(|body| !self.reached.contains(body.function.symbol)));
    }

    /// Each function comes in a later wave than those it refers to. In a cycle, one reference is left out: if
    /// possible one that is no call, or else a call that will not be inlined.
    pub fn waves(&self, bodies: &Bodies) -> Vec<Vec<SymbolId>> {
        let mut first_free_wave = IdVec::<SymbolId, u32>::filled(0, self.calls.len());
        let mut waves: Vec<Vec<SymbolId>> = Vec::new();
        let may_be_inlined =
            |id| self.only_calls(id) == Some(1) || bodies.get(id).is_some_and(|body| body.shape.is_small());
        let by_calls = self.order_from(&self.postorder, |_, is_call| is_call);
        for id in self.order_from(&by_calls, |callee, is_call| is_call && may_be_inlined(callee)) {
            let wave = self.references[id].iter().map(|&(other, _)| first_free_wave[other]).max().unwrap_or(0);
            first_free_wave[id] = wave;
            if bodies.get(id).is_some() {
                first_free_wave[id] += 1;
                waves.resize(waves.len().max(wave as usize + 1), Vec::new());
                waves[wave as usize].push(id);
            }
        }
        waves
    }

    pub fn callers_first(&self) -> impl Iterator<Item = SymbolId> {
        self.postorder.iter().rev().copied()
    }

    /// Whether anything but this unit's code can name the symbol.
    pub fn is_exposed(&self, id: SymbolId) -> bool {
        self.exposed.contains(id)
    }

    pub fn call_count(&self, id: SymbolId) -> u32 {
        self.calls[id]
    }

    /// The number of calls to a function, if those are its only uses.
    pub fn only_calls(&self, id: SymbolId) -> Option<u32> {
        (!self.is_exposed(id) && !self.named_by_code.contains(id)).then(|| self.calls[id])
    }
}
