//! Gives a machine function the shape of its IR function, for a target's sink to fill with instructions.
//!
//! Afterwards the arguments of edges become copies, each edge's in a block of its own.

use brisk_base::{IdVec, Loc};
use brisk_ir::{self as ir, Cfg, Dominators, Frequencies, Loops, Type, Value};
use smallvec::SmallVec;

use super::function::{BlockId, Edge, Function, Kind, LEAST_FREQUENCY, Loop, Place, UNREACHED, Variable};
use super::moves::{self, Step};

#[derive(Default)]
pub struct Builder {
    pub function: Function,
    cfg: Cfg,
    dominators: Dominators,
    pub(super) loops: Loops,
    frequencies: Frequencies,
    variables: IdVec<Value, Option<Variable>>,
}

/// Until the function is finished, its blocks have the numbers of the IR's.
pub fn block_for(block: ir::BlockId) -> BlockId {
    BlockId::new(block.index())
}

/// The type of a variable that holds a value of type `ty`.
fn widened(ty: Type) -> Type {
    match ty {
        Type::I8 | Type::I16 => Type::I32,
        Type::F16 => Type::F32,
        _ => ty,
    }
}

impl Builder {
    pub fn start(&mut self, source: &ir::Function) {
        let Self { function, cfg, dominators, loops, frequencies, variables } = self;
        cfg.compute(source);
        dominators.compute(cfg);
        loops.compute(cfg, dominators);
        frequencies.compute(source, loops);
        variables.refill(None, source.insts.len());
        function.clear();
        for (id, block) in source.blocks.entries() {
            if !cfg.is_reachable(id) {
                function.new_block(0.0, None, UNREACHED);
                continue;
            }
            let new = function.new_block(frequencies[id], loops.innermost(id), 4 * loops.position(id));
            function[new].label = block.label;
            function[new].edges.extend(block.edges.iter().zip(block.edge_fractions()).map(|(edge, fraction)| Edge {
                target: block_for(edge.target),
                frequency: (frequencies[id] * fraction).max(LEAST_FREQUENCY),
            }));
        }
        function.layout.extend(source.layout.iter().copied().map(block_for));
        function.loops.extend(loops.ids().map(|id| {
            let ir::Loop { header, parent, .. } = loops[id];
            let dominator = block_for(dominators.parent(header).unwrap_or(header));
            Loop { header: block_for(header), parent, dominator, entries: frequencies[header] / frequencies.trips(id) }
        }));
        source.slots.iter().for_each(|slot| _ = function.new_slot(slot.size, slot.align));
    }

    #[inline]
    pub fn temporary(&mut self, ty: Type) -> Variable {
        self.function.variables.push(widened(ty))
    }

    #[inline]
    pub fn variable(&mut self, source: &ir::Function, value: Value) -> Variable {
        *self.variables[value].get_or_insert_with(|| self.function.variables.push(widened(source[value].ty)))
    }

    pub(super) fn existing_variable(&self, value: Value) -> Option<Variable> {
        self.variables[value]
    }

    /// Makes a value that is computed anew for each user start over with another variable.
    pub fn forget(&mut self, value: Value) {
        self.variables[value] = None;
    }

    /// Says that an instruction reads all 64 bits of a variable.
    #[inline]
    pub fn read_whole(&mut self, variable: Variable) {
        if self.function.variables[variable] == Type::I32 {
            self.function.variables[variable] = Type::I64;
        }
    }

    /// `constant` gives the place of an operand that is not a value.
    pub fn finish(
        &mut self,
        source: &ir::Function,
        mut constant: impl FnMut(&mut Function, Type, ir::Operand) -> Place,
    ) {
        let mut copies: Vec<(Place, Place)> = Vec::new();
        for &block in &source.layout {
            let id = block_for(block);
            if self.function[id].rank == UNREACHED || self.function[id].edges.is_empty() {
                continue;
            }
            for (index, edge) in source[block].edges.iter().enumerate().filter(|(_, edge)| !edge.args.is_empty()) {
                copies.clear();
                for (&param, &arg) in source[edge.target].params.iter().zip(&edge.args) {
                    let to = Place::Variable(self.variable(source, param));
                    let from = match arg.as_value() {
                        Some(value) => Place::Variable(self.variable(source, value)),
                        None if arg == ir::Operand::UNDEFINED => Place::Nowhere,
                        None => constant(&mut self.function, source[param].ty, arg),
                    };
                    copies.extend((to != from).then_some((to, from)));
                }
                let is_plain = self.function[id].terminator().kind == Kind::Jump;
                let holder = if is_plain || copies.is_empty() { id } else { self.function.split_edge(id, index) };
                self.append_copies(holder, &mut copies);
            }
        }
        for id in self.loops.ids() {
            let sources = self.cfg.predecessors(self.loops[id].header).iter();
            let mut entering = sources.filter(|edge| !self.loops.contains(id, edge.block));
            if let (Some(only), None) = (entering.next(), entering.next()) {
                let Some(edge) = self.function[block_for(only.block)].edges.get(only.index as usize) else { continue };
                if edge.target != self.function.loops[id].header {
                    self.function.loops[id].dominator = edge.target;
                }
            }
        }
        self.widen_through_copies();
    }

    fn append_copies(&mut self, block: BlockId, copies: &mut [(Place, Place)]) {
        // Constants last, since their destinations then overlap the least.
        copies.sort_by_key(|(_, from)| from.variable().is_none());
        let function = &mut self.function;
        let mut spare = Place::Nowhere;
        let mut insts: SmallVec<[_; 8]> = SmallVec::new();
        moves::sequence(copies, |step| {
            let (Step::Move(index) | Step::SetAside(index) | Step::Restore(index)) = step;
            let (to, from) = copies[index];
            let ty = to.variable().map_or(Type::I64, |variable| function.variables[variable]);
            let (to, from) = match step {
                Step::Move(_) => (to, from),
                Step::SetAside(_) => {
                    spare = Place::Variable(function.variables.push(ty));
                    (spare, from)
                }
                Step::Restore(_) => (to, spare),
            };
            insts.push(function.copy(ty, to, from, Loc::NONE));
        });
        let end = function[block].insts.len() - 1;
        function[block].insts.splice(end..end, insts);
    }

    /// Whatever is copied into a variable that is read whole is read whole too.
    fn widen_through_copies(&mut self) {
        let function = &self.function;
        let copies = function.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.is_copy());
        let pairs = copies.filter_map(|copy| function.ends(copy).0.variable().zip(function.ends(copy).1.variable()));
        let mut pairs: Vec<_> = pairs.filter(|&(_, from)| function.variables[from] == Type::I32).collect();
        let mut work: Vec<Variable> =
            pairs.iter().map(|pair| pair.0).filter(|&to| function.variables[to] == Type::I64).collect();
        if !work.is_empty() {
            pairs.sort_unstable();
        }
        while let Some(wide) = work.pop() {
            let first = pairs.partition_point(|pair| pair.0 < wide);
            for &(_, from) in pairs[first..].iter().take_while(|pair| pair.0 == wide) {
                if std::mem::replace(&mut self.function.variables[from], Type::I64) == Type::I32 {
                    work.push(from);
                }
            }
        }
    }
}
