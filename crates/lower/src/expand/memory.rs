//! The intrinsics of managed memory, which become calls of the runtime in `runtime/memory.c`.

use brisk_base::Loc;
use brisk_symbols::{Linkage, SymbolFlags, SymbolId, SymbolKind};
use brisk_tree::*;

use super::RUNTIME_PREFIX;
use super::build::Builder;
use super::layout::{ENDLESS, Run, repeated};

/// The size of the runtime's `struct roots`, in words.
pub(super) const LINK_WORDS: u64 = 3;

const MOST_ALIGNMENT: u64 = 16;

/// Earlier than any constructor that a program may ask for.
const CONSTRUCTOR_PRIORITY: u16 = 100;

impl Builder<'_> {
    pub fn new_object(&mut self, ty: Type, heap: Heap) -> ExprId {
        let pointer = self.unit.types.managed_pointer_to(ty);
        self.intrinsic(pointer, Intrinsic::New(heap), &[])
    }

    /// The head of one of the runtime's chains of roots. Every object that uses it has a weak definition.
    fn chain(&mut self, name: &str) -> SymbolId {
        self.named_symbol(&format!("{RUNTIME_PREFIX}{name}"), |make, name| {
            make.static_words(Some(name), Linkage::Weak, 1)
        })
    }

    pub fn stack_chain(&mut self) -> Variable {
        Variable::Global(self.chain("stack_roots"))
    }

    fn static_chain(&mut self) -> Variable {
        Variable::Global(self.chain("static_roots"))
    }

    /// Emits the code that fills a `struct roots` for an object, and puts it at the head of a chain.
    pub fn link(&mut self, chain: Variable, link: Variable, object: Variable, runs: &[Run]) {
        let values = [self.word(chain, 0), self.layout(runs), self.address_of(object)];
        for (number, value) in (0..).zip(values) {
            let field = self.word(link, 8 * number);
            self.assign(field, value);
        }
        let (head, address) = (self.word(chain, 0), self.address_of(link));
        self.assign(head, address);
    }

    pub fn static_roots(&mut self) -> Option<Body> {
        let mut objects: Vec<_> = self.unit.symbols.ids().collect();
        objects.retain(|&id| {
            let symbol = &self.unit.symbols[id];
            let is_writable = symbol.has(SymbolFlags::DEFINED) && !symbol.has(SymbolFlags::READ_ONLY);
            symbol.kind == SymbolKind::Object && is_writable && self.holds_managed(self.unit.symbol_type(id))
        });
        if objects.is_empty() {
            return None;
        }
        let (ty, chain) = (self.unit.types.function(Type::VOID, &[], false, true), self.static_chain());
        self.body = self.new_function(b"register_roots", ty, Loc::NONE);
        let constructor = &mut self.unit.symbols[self.body.symbol];
        constructor.flags = (constructor.flags - SymbolFlags::DISCARDABLE) | SymbolFlags::USED;
        constructor.details_mut().constructor = Some(CONSTRUCTOR_PRIORITY);
        for object in objects {
            let (size, mut runs) = (self.unit.symbols[object].size, self.runs(self.unit.symbol_type(object)).to_vec());
            for run in runs.iter_mut().filter(|run| run.count == ENDLESS) {
                run.count = size.saturating_sub(run.offset).div_ceil(run.stride);
            }
            let link = self.static_words(None, Linkage::Internal, LINK_WORDS);
            self.link(chain, Variable::Global(link), Variable::Global(object), &runs);
        }
        self.body.root = Some(self.block_from(0));
        Some(std::mem::take(&mut self.body))
    }

    fn call_runtime(&mut self, result: Type, name: &str, arguments: &[ExprId]) -> ExprId {
        let name = format!("{RUNTIME_PREFIX}{name}");
        let call = self.call_named(result, &name, arguments);
        let symbol = &mut self.unit.symbols[self.state.named[&name]];
        (symbol.linkage, symbol.flags) = (Linkage::Internal, SymbolFlags::DEFINED | SymbolFlags::DISCARDABLE);
        if !std::mem::replace(&mut self.state.uses_runtime, true) {
            self.stack_chain();
            self.static_chain();
        }
        call
    }

    /// Replaces each intrinsic of managed memory in the function.
    pub fn call_runtime_for_intrinsics(&mut self) {
        for id in self.body.exprs.ids() {
            let Expr { ty, kind: ExprKind::Intrinsic(intrinsic, list) } = self.body[id] else { continue };
            let argument = self.body[list].first().copied();
            let call = match intrinsic {
                Intrinsic::New(heap) => self.allocation(heap, self.unit.types.pointee(ty).unwrap_or(ty), argument),
                Intrinsic::SafePoint => self.call_runtime(Type::VOID, "safe_point", &[]),
                Intrinsic::Collect => self.call_runtime(Type::U64, "collect", &[]),
                Intrinsic::PoolMark => self.call_runtime(Type::VOID_POINTER, "pool_mark", &[]),
                Intrinsic::PoolRelease => self.call_runtime(Type::VOID, "pool_release", argument.as_slice()),
                _ => continue,
            };
            self.body.exprs[id].kind = self.body[call].kind;
        }
    }

    /// The offset and the element of the array of unknown length that a type is or ends with.
    fn open_end(&self, mut ty: Type) -> Option<(u64, Type)> {
        let (types, mut offset) = (&self.unit.types, 0);
        while let TypeKind::Record(record) = types.kind(ty) {
            let last = types.fields[types.field_ids(record).next_back()?];
            (ty, offset) = (last.ty, offset + last.offset);
        }
        let TypeKind::Array(element) = types.kind(ty) else { return None };
        (types.array_length(ty) == ArrayLength::Unknown).then_some((offset, element))
    }

    fn allocation(&mut self, heap: Heap, ty: Type, count: Option<ExprId>) -> ExprId {
        let (size, align, mut runs) = (self.unit.types.size(ty), self.unit.types.align(ty), self.runs(ty).to_vec());
        if align > MOST_ALIGNMENT || self.unit.types.has_runtime_size(ty) {
            let loc = self.unit.symbols[self.body.symbol].loc;
            self.fail(loc, "a managed object must have a type of fixed size, aligned to at most 16 bytes");
        }
        let (fixed, stride) = match (count, self.open_end(ty)) {
            (None, _) => (size, 0),
            (Some(_), Some((offset, element))) => (size.max(offset), self.unit.types.size(element)),
            (Some(_), None) => {
                runs = repeated(&runs, size, ENDLESS);
                (0, size)
            }
        };
        let [fixed, stride, align] = [fixed, stride, align.max(8)].map(|bytes| self.number(Type::U64, bytes));
        let bytes = match count {
            Some(count) => self.call_runtime(Type::U64, "measure", &[fixed, stride, count]),
            None => fixed,
        };
        let layout = self.layout(&runs);
        let name = if heap == Heap::Traced { "allocate" } else { "pool_allocate" };
        self.call_runtime(Type::VOID_POINTER, name, &[layout, bytes, align])
    }
}
