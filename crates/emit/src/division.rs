//! Divides a unit between a back end and the native code generator.
//!
//! Functions choose their side one by one. When the unit ends, this finds what is needed at all, gives
//! every symbol one id and a name that both sides can spell, and puts each object on a side. A symbol that
//! the other side mentions is *pinned*, so that no optimizer drops it or changes how it is called.

use brisk_base::{BitSet, HashMap, HashSet, IdVec, Name, Names};
use brisk_ir::{Function, Op, Operand, Passing};
use brisk_object::is_name_byte;
use brisk_symbols::{Alias, Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind, SymbolTable, Visibility};

use crate::data::Image;
use brisk_target::abi::Convention;

use crate::{Backend, Declaration, Entity, Module, Places, Refusal, Role, Unit, labels, rewrite};

const UNRESOLVED_PACK: Refusal = "variadic arguments that were not inlined";

#[derive(Default)]
pub struct Division {
    taken: Vec<Function>,
    /// Why each native function is, and the symbols that it mentions.
    refused: HashMap<SymbolId, (Refusal, Vec<SymbolId>)>,
    /// The function that each label is in.
    owners: HashMap<SymbolId, SymbolId>,
}

pub struct Divided<'a> {
    /// Its assembly is yet to be set.
    pub module: Module<'a>,
    /// The unit as the native writer is to see it: what the back end defines is undefined here.
    pub native_symbols: SymbolTable,
    pub native_names: Names,
    /// The functions that go through the native back end.
    pub native_functions: Vec<(SymbolId, Refusal)>,
}

/// The symbols that a function's code refers to.
pub fn mentions(function: &Function) -> Vec<SymbolId> {
    let mut symbols = Vec::new();
    for &block in &function.layout {
        function.for_each_use(block, |operand| symbols.extend(operand.as_symbol()));
    }
    symbols
}

fn references(symbol: &Symbol) -> impl Iterator<Item = SymbolId> {
    let references = symbol.data.iter().flat_map(|data| &data.references);
    references.flat_map(|reference| [Some(reference.target), reference.minus]).flatten()
}

/// The function as the back end would get it, if it can express that.
fn prepared(backend: &dyn Backend, function: &Function, unit: Unit<'_>) -> Result<Function, Refusal> {
    let mut function = function.clone();
    rewrite::tidy(&mut function);
    rewrite::keep_variables_in_memory(&mut function);
    if !unit.code.debug_info {
        rewrite::skip_empty_blocks(&mut function);
    }
    if !backend.abilities().stack_restore {
        rewrite::drop_stack_restores(&mut function);
    }
    // Aliases are always written by the native side, so the other optimizer would take them for separate objects.
    let is_loose_alias = |id: SymbolId| {
        let symbol = &unit.symbols[id];
        symbol.kind == SymbolKind::Object
            && symbol.details().alias.is_some()
            && !symbol.is_final(unit.code.interposable())
    };
    if mentions(&function).into_iter().any(is_loose_alias) {
        return Err("an alias of an object that the linker may replace");
    }
    if unit.symbols[function.symbol].has(SymbolFlags::RETAINED | SymbolFlags::REALIGNS_STACK | SymbolFlags::NAKED) {
        return Err("the attribute 'naked', 'retain' or 'force_align_arg_pointer'");
    }
    let signatures = function.signatures.iter().chain([&function.signature]);
    if signatures.clone().any(|it| it.convention != Convention::Native) {
        return Err("the Microsoft calling convention");
    }
    // LLVM leaves such an argument misaligned, and libgccjit fails over GCC's note on it.
    if signatures
        .flat_map(|it| function.parameters(it))
        .any(|it| matches!(it.passing, Passing::Copy { align_log2: 5.., .. }))
    {
        return Err("an argument that is aligned beyond the stack");
    }
    // Without a computed goto, a label's address is wanted for where it is, so no number can stand for it.
    if !backend.abilities().label_addresses
        && function.layout.iter().any(|&block| function[block].label.is_some())
        && rewrite::instructions(&function).all(|inst| inst.op != Op::IndirectJump)
    {
        return Err("the address of a label");
    }
    for inst in rewrite::instructions(&function) {
        let passes_pack =
            || function.parameters(function.call_signature(inst)).iter().any(|it| it.passing == Passing::VariadicPack);
        match inst.op {
            // The native back end has the words for the error.
            Op::VariadicCount => return Err(UNRESOLVED_PACK),
            Op::Call if passes_pack() => return Err(UNRESOLVED_PACK),
            Op::WidenToDoubles | Op::NarrowDoubles | Op::MultiplyAddPairs | Op::SumDistances => {
                return Err(crate::RARE_VECTOR_OPERATION);
            }
            _ => {}
        }
    }
    backend.check_function(&function, unit).map(|()| function)
}

impl Division {
    /// Returns whether the back end takes a function. If not, the caller generates its code natively.
    /// `optimize` is called first if it is likely to be taken. The symbols must be final.
    pub fn offer(
        &mut self,
        backend: &dyn Backend,
        function: &mut Function,
        unit: Unit<'_>,
        optimize: impl FnOnce(&mut Function),
    ) -> bool {
        let verdict = prepared(backend, function, unit).and_then(|_| {
            optimize(function);
            prepared(backend, function, unit)
        });
        // Of two bodies for one symbol, the later counts.
        self.refused.remove(&function.symbol);
        let labels = verdict.as_ref().unwrap_or(function);
        self.owners.extend(labels.layout.iter().filter_map(|&block| Some((labels[block].label?, labels.symbol))));
        match verdict {
            Ok(function) => self.taken.push(function),
            Err(reason) => _ = self.refused.insert(function.symbol, (reason, mentions(function))),
        }
        !self.refused.contains_key(&function.symbol)
    }

    /// `assembly` is the text of the program's `asm`s at file scope. An error names a symbol and its fault.
    pub fn finish<'a>(
        self,
        backend: &dyn Backend,
        unit: Unit<'a>,
        places: Places<'a>,
        assembly: &[&[u8]],
        declare: &dyn Fn(SymbolId) -> Declaration,
    ) -> Result<Divided<'a>, (SymbolId, &'static str)> {
        let Division { taken, refused, owners } = self;
        let taken = taken.into_iter().filter(|function| !refused.contains_key(&function.symbol));
        let (symbols, bodies) = (unit.symbols.clone(), taken.map(|function| (function.symbol, function)).collect());
        let (by_name, words, reached, required, native, pinned) = Default::default();
        let mut whole =
            Whole { unit, symbols, bodies, refused, owners, by_name, words, reached, required, native, pinned };
        whole.merge_names()?;
        whole.reach(assembly);
        whole.settle_labels(backend);
        whole.place_objects(backend);
        Ok(whole.into_sides(places, declare))
    }
}

struct Whole<'a> {
    unit: Unit<'a>,
    symbols: SymbolTable,
    bodies: HashMap<SymbolId, Function>,
    refused: HashMap<SymbolId, (Refusal, Vec<SymbolId>)>,
    owners: HashMap<SymbolId, SymbolId>,
    /// The id that stands for each name: its definition, or else its first declaration.
    by_name: HashMap<Name, SymbolId>,
    /// The words of the program's assembly.
    words: HashSet<Vec<u8>>,
    reached: BitSet<SymbolId>,
    /// Those with an ordinary reference, beside any weak ones.
    required: BitSet<SymbolId>,
    native: BitSet<SymbolId>,
    pinned: BitSet<SymbolId>,
}

impl<'a> Whole<'a> {
    fn is_definition(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        let has_contents = match symbol.kind {
            SymbolKind::Function => self.bodies.contains_key(&id) || self.refused.contains_key(&id),
            SymbolKind::Object => symbol.has(SymbolFlags::DEFINED),
            SymbolKind::Label => false,
        };
        has_contents && !symbol.has(SymbolFlags::INLINE_ONLY) || symbol.details().alias.is_some()
    }

    fn merge_names(&mut self) -> Result<(), (SymbolId, &'static str)> {
        for (id, symbol) in self.symbols.entries() {
            let Some(name) = symbol.shared_name() else { continue };
            match self.by_name.get(&name) {
                Some(&first) if self.is_definition(first) && self.is_definition(id) => {
                    return Err((id, "is already defined"));
                }
                // The front end's declaration of a library function knows more than the table's own.
                Some(&first)
                    if !self.is_definition(id) && (self.is_definition(first) || self.symbols[first].loc.0 != 0) => {}
                _ => _ = self.by_name.insert(name, id),
            }
        }
        Ok(())
    }

    fn canonical(&self, id: SymbolId) -> SymbolId {
        self.symbols[id].shared_name().map_or(id, |name| self.by_name[&name])
    }

    /// The same, but through aliases that are sure to stay what they are.
    fn resolved(&self, id: SymbolId) -> SymbolId {
        let (mut id, interposable) = (self.canonical(id), self.unit.code.interposable());
        // Aliases may form a cycle, which the native writer reports.
        for _ in 0..16 {
            let Some(Alias::Of(target)) = self.symbols[id].details().alias else { break };
            let target = self.canonical(target);
            let [alias, aliased] = [id, target].map(|id| &self.symbols[id]);
            if !alias.is_final(interposable) || !aliased.is_final(interposable) || alias.kind != aliased.kind {
                break;
            }
            id = target;
        }
        id
    }

    /// What a definition refers to.
    fn uses(&self, id: SymbolId) -> Vec<SymbolId> {
        match (self.symbols[id].details().alias, self.bodies.get(&id), self.refused.get(&id)) {
            _ if !self.is_definition(id) => Vec::new(),
            (Some(Alias::Of(target) | Alias::Indirect(target)), ..) => vec![target],
            (_, Some(function), _) => mentions(function),
            (_, _, Some((_, mentioned))) => mentioned.clone(),
            _ => references(&self.symbols[id]).collect(),
        }
    }

    fn reach(&mut self, assembly: &[&[u8]]) {
        let words = assembly.iter().flat_map(|text| text.split(|&byte| !is_name_byte(byte)));
        self.words = words.map(<[u8]>::to_vec).collect();
        let mut pending = Vec::new();
        for (id, symbol) in self.symbols.entries() {
            if !self.is_definition(id) {
                continue;
            }
            let is_spoken_of = symbol.shared_name().is_some_and(|name| {
                let name = self.unit.names.bytes(name);
                self.words.contains(name)
                    || self.words.contains(&[self.unit.target.symbol_prefix().as_bytes(), name].concat())
            });
            if is_spoken_of || symbol.has(SymbolFlags::USED) {
                self.pinned.insert(id);
            }
            let runs_by_itself = symbol.details().constructor.or(symbol.details().destructor).is_some();
            if self.pinned.contains(id) || runs_by_itself || !symbol.has(SymbolFlags::DISCARDABLE) {
                pending.push(id);
            }
        }
        while let Some(mentioned) = pending.pop() {
            let id = self.canonical(mentioned);
            if self.symbols[mentioned].linkage != Linkage::Weak {
                self.required.insert(id);
            }
            if self.symbols[id].visibility == Visibility::Default {
                self.symbols[id].visibility = self.symbols[mentioned].visibility;
            }
            if self.reached.insert(id) {
                pending.extend(self.uses(id));
            }
        }
        let needed = |id: &SymbolId| self.reached.contains(*id) && !self.symbols[*id].has(SymbolFlags::INLINE_ONLY);
        self.bodies.retain(|id, _| needed(id));
        self.refused.retain(|id, _| needed(id));
        self.refused.keys().for_each(|&id| _ = self.native.insert(id));
    }

    fn objects(&self) -> Vec<SymbolId> {
        let is_object = |&id: &SymbolId| self.symbols[id].kind == SymbolKind::Object && self.is_definition(id);
        self.reached.iter().filter(is_object).collect()
    }

    /// A back end may keep labels as values where only their function sees them, itself or in its own tables.
    fn settle_labels(&mut self, backend: &dyn Backend) {
        if !self.reached.iter().any(|id| self.symbols[id].kind == SymbolKind::Label) && self.owners.is_empty() {
            return;
        }
        let owner = |id: SymbolId| self.owners.get(&id).copied();
        let mut numbered = BitSet::default();
        let mut tables: HashMap<SymbolId, Vec<SymbolId>> = HashMap::default();
        for id in self.objects() {
            let symbol = &self.symbols[id];
            let functions: Vec<_> = references(symbol).filter_map(owner).collect();
            let has_dropped_label =
                references(symbol).any(|it| self.symbols[it].kind == SymbolKind::Label && owner(it).is_none());
            if symbol.linkage != Linkage::Internal
                || self.pinned.contains(id)
                || has_dropped_label
                    && symbol.data.iter().flat_map(|data| &data.references).any(|it| it.minus.is_some())
                || Image::of(symbol, None).is_none()
                || backend.check_object(symbol, self.unit).is_err()
            {
                functions.iter().for_each(|&function| _ = numbered.insert(function));
            }
            tables.insert(id, functions);
        }
        for user in self.reached.iter() {
            for used in self.uses(user) {
                let direct = owner(used).filter(|_| self.symbols[user].kind == SymbolKind::Function);
                let functions = tables.get(&used).into_iter().flatten().copied().chain(direct);
                functions.filter(|&function| function != user).for_each(|function| _ = numbered.insert(function));
            }
        }
        let mut numbers = HashMap::default();
        for (&id, function) in &mut self.bodies {
            if numbered.contains(id) || !backend.abilities().label_addresses {
                labels::number_labels(function, &self.symbols, &mut numbers);
            }
        }
        // A label whose code is gone needs only to differ from a null pointer.
        let is_gone = |label| owner(label).is_none_or(|it| !self.bodies.contains_key(&it) && !self.native.contains(it));
        let labels = self.reached.iter().filter(|&id| self.symbols[id].kind == SymbolKind::Label);
        let gone: HashSet<SymbolId> = labels.filter(|&label| is_gone(label)).collect();
        let number = |label| numbers.get(&label).copied().or(gone.contains(&label).then_some(-1));
        for function in self.bodies.values_mut() {
            for block in function.layout.clone() {
                function.map_uses(block, |it| it.as_symbol().and_then(number).map_or(it, |it| Operand::int(it as i32)));
            }
        }
        for id in self.objects() {
            let has_native_label = references(&self.symbols[id]).filter_map(owner).any(|it| self.native.contains(it));
            if has_native_label {
                self.native.insert(id);
            } else if let Some(data) = &mut self.symbols[id].data {
                labels::fill_in_labels(data, number);
            }
        }
    }

    fn place_objects(&mut self, backend: &dyn Backend) {
        for id in self.reached.iter().collect::<Vec<_>>() {
            let symbol = &self.symbols[id];
            if let Some(Alias::Of(target) | Alias::Indirect(target)) = symbol.details().alias {
                self.native.insert(id);
                let target = self.canonical(target);
                self.symbols[target].flags -= SymbolFlags::COMMON;
            } else if symbol.kind == SymbolKind::Object && self.is_definition(id) {
                let mut distances =
                    symbol.data.iter().flat_map(|data| &data.references).filter(|it| it.minus.is_some());
                if Image::of(symbol, None).is_none_or(|image| image.length == 0)
                    || distances.any(|it| self.symbols[it.target].kind != SymbolKind::Label)
                    || symbol.has(SymbolFlags::RETAINED)
                    || backend.check_object(symbol, self.unit).is_err()
                {
                    self.native.insert(id);
                }
            }
        }
        let used: Vec<_> = self.native.iter().flat_map(|id| self.uses(id)).map(|id| self.canonical(id)).collect();
        used.into_iter().for_each(|id| _ = self.pinned.insert(id));
    }

    /// A name for every symbol that is needed. Those that the source did not fix are C identifiers.
    fn spellings(&self) -> IdVec<SymbolId, Vec<u8>> {
        let names = self.unit.names;
        let mut counts: HashMap<Vec<u8>, u32> = HashMap::default();
        let spell = |(id, symbol): (SymbolId, &Symbol)| {
            if let Some(name) = symbol.shared_name() {
                return names.bytes(name).to_vec();
            }
            if !self.reached.contains(id) || symbol.kind == SymbolKind::Label {
                return Vec::new();
            }
            let stem = symbol.name.map_or(&b"constant"[..], |name| names.bytes(name));
            let stem: Vec<u8> =
                stem.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' }).collect();
            let count = counts.entry(stem.clone()).or_default();
            loop {
                *count += 1;
                let name = [&stem[..], format!("_{count}").as_bytes()].concat();
                if !self.words.contains(&name) && !names.find(&name).is_some_and(|it| self.by_name.contains_key(&it)) {
                    return name;
                }
            }
        };
        self.symbols.entries().map(spell).collect()
    }

    fn into_sides(mut self, places: Places<'a>, declare: &dyn Fn(SymbolId) -> Declaration) -> Divided<'a> {
        let Unit { target, code, names, .. } = self.unit;
        let spellings = self.spellings();
        let defined: Vec<SymbolId> =
            self.reached.iter().filter(|&id| self.is_definition(id) && !self.native.contains(id)).collect();
        let mut known = BitSet::default();
        let mut functions = Vec::new();
        let mut symbols: IdVec<SymbolId, Symbol> = IdVec::clone(&self.symbols);
        for &id in &defined {
            known.insert(id);
            let mut refer = |used: SymbolId| {
                let used = self.resolved(used);
                known.insert(used);
                used
            };
            if let Some(mut function) = self.bodies.get(&id).cloned() {
                for block in function.layout.clone() {
                    function.map_uses(block, |it| it.as_symbol().map_or(it, |used| refer(used).into()));
                }
                functions.push(function);
            }
            for reference in symbols[id].data.iter_mut().flat_map(|data| &mut data.references) {
                reference.target = refer(reference.target);
            }
        }
        functions.sort_by_key(|function| (self.symbols[function.symbol].loc, function.symbol));

        let mut entities = Vec::new();
        for id in known.iter().filter(|&id| symbols[id].kind != SymbolKind::Label) {
            let mut symbol = symbols[id].clone();
            let role = match () {
                _ if self.native.contains(id) => Role::Native,
                _ if self.is_definition(id) => Role::Defined,
                _ => Role::Imported,
            };
            if role == Role::Imported {
                symbol.linkage = if self.required.contains(id) { Linkage::External } else { Linkage::Weak };
            }
            let (name, is_pinned) = (spellings[id].clone(), self.pinned.contains(id));
            entities.push(Entity {
                id,
                name,
                symbol,
                role,
                is_pinned,
                declaration: declare(id),
                prototype: Default::default(),
            });
        }
        let positions = entities.iter().enumerate().map(|(position, entity)| (entity.id, position)).collect();
        let (assembly, null_is_valid) = Default::default();
        let mut module = Module {
            target,
            code,
            names,
            symbols: self.unit.symbols,
            places,
            entities,
            functions,
            assembly,
            null_is_valid,
            positions,
        };
        module.settle_prototypes();

        let mut native_names = Names::default();
        for (id, spelling) in spellings.entries() {
            let (is_native, is_reached) = (self.native.contains(id), self.reached.contains(id));
            let is_elsewhere = !is_native && self.is_definition(self.canonical(id));
            let symbol = &mut symbols[id];
            symbol.name = (!spelling.is_empty()).then(|| native_names.intern(spelling));
            symbol.flags -= SymbolFlags::SCOPED_NAME;
            if let Some(section) = symbol.details().section {
                symbol.details_mut().section = Some(native_names.intern(names.bytes(section)));
            }
            if is_native {
                symbol.flags |= SymbolFlags::USED;
                symbol.data = self.symbols[id].data.take();
            } else if is_elsewhere || !is_reached {
                symbol.flags = (symbol.flags | SymbolFlags::INLINE_ONLY) - SymbolFlags::DEFINED;
                if symbol.details().alias.is_some() {
                    symbol.details_mut().alias = None;
                }
            }
            if is_elsewhere {
                (symbol.linkage, symbol.visibility) = (Linkage::External, Visibility::Default);
            }
        }
        *self.symbols = symbols;
        let mut native_functions: Vec<_> = self.refused.iter().map(|(&id, &(reason, _))| (id, reason)).collect();
        native_functions.sort_unstable();
        Divided { module, native_symbols: self.symbols, native_names, native_functions }
    }
}

impl Module<'_> {
    /// Takes the native writer's text, less the lines that every file has once and the back end writes itself.
    pub fn set_assembly(&mut self, text: &[u8]) {
        const FRAME: [&[u8]; 5] = [
            b"\t.file\t\"",
            b"\t.ident\t",
            b"\t.section\t.note.GNU-stack,\"\",",
            b"\t.build_version",
            b"\t.subsections_via",
        ];
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let body: Vec<&[u8]> = lines.filter(|line| !FRAME.iter().any(|start| line.starts_with(start))).collect();
        self.assembly =
            if body.is_empty() { Vec::new() } else { [b"\t.text\n", &body.concat()[..], b"\t.text\n"].concat() };
    }
}
