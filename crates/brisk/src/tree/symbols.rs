//! Functions and static variables: their names, their linkage and what they promise.

use brisk_base::{HashMap, Loc};
use brisk_symbols::{Linkage, SymbolFlags, SymbolId, SymbolKind};
use brisk_tree::{FunctionOptions, Type as Inner};

use super::{Checked, Module, Placeholder, State, Type, require};

/// A function or a static variable. `.into()` makes an [`Expr`](super::Expr) of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub(super) owner: u32,
    pub(super) id: SymbolId,
}

impl Placeholder for Symbol {
    const PLACEHOLDER: Symbol = Symbol { owner: 0, id: SymbolId::new(0) };
}

bitflags::bitflags! {
    /// A broken promise makes the behaviour undefined, as in C.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// Other modules can refer to it.
        const PUBLIC = 1 << 0;
        /// Another module or a library defines it.
        const EXTERN = 1 << 1;
        /// With `PUBLIC`, another definition may replace it. With `EXTERN`, its address is null if there is none.
        const WEAK = 1 << 2;
        /// A variable that never changes.
        const READ_ONLY = 1 << 3;
        /// A variable of which each thread has its own.
        const THREAD_LOCAL = 1 << 4;
        /// Promises that the function writes no memory that its caller can see.
        const PURE = 1 << 5;
        /// Promises that the function's result depends on its arguments alone.
        const CONST = 1 << 6;
        const NO_RETURN = 1 << 7;
        /// The function is not in the source: the front end made it up. Debuggers are told so.
        const ARTIFICIAL = 1 << 8;
        /// Asks that the function be inlined.
        const INLINE = 1 << 9;
        const NO_INLINE = 1 << 10;
        /// The function is seldom called.
        const COLD = 1 << 11;
        /// Promises that signed arithmetic in the function does not overflow. Without this, it wraps.
        const NO_OVERFLOW = 1 << 12;
        /// Promises that the function reads memory only as the type that it was written as, by C's rules.
        const STRICT_ALIASING = 1 << 13;
        /// With `EXTERN`, it is the C library's function of this name, and never calls back into managed code.
        const LIBRARY = 1 << 14;
    }
}

impl Flags {
    /// Only this module can refer to it, so its name need not be unique.
    pub const STATIC: Flags = Flags::empty();
}

const FOR_VARIABLES: Flags = Flags::READ_ONLY.union(Flags::THREAD_LOCAL);
const LINKAGE: Flags = Flags::PUBLIC.union(Flags::EXTERN).union(Flags::WEAK);

const TRANSLATION: [(Flags, SymbolFlags); 10] = [
    (Flags::READ_ONLY, SymbolFlags::READ_ONLY),
    (Flags::THREAD_LOCAL, SymbolFlags::THREAD_LOCAL),
    (Flags::PURE, SymbolFlags::PURE),
    (Flags::CONST, SymbolFlags::CONST),
    (Flags::NO_RETURN, SymbolFlags::NO_RETURN),
    (Flags::ARTIFICIAL, SymbolFlags::ARTIFICIAL.union(SymbolFlags::DISCARDABLE)),
    (Flags::INLINE, SymbolFlags::INLINE_HINT),
    (Flags::NO_INLINE, SymbolFlags::NO_INLINE),
    (Flags::COLD, SymbolFlags::COLD),
    (Flags::LIBRARY, SymbolFlags::LIBRARY),
];

/// Calls of these need care that no flag of this interface asks for.
const RETURNING_TWICE: [&str; 6] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork", "getcontext"];

pub(super) struct Declaration {
    pub flags: Flags,
    pub caller: &'static std::panic::Location<'static>,
}

/// Declarations. They may come at any time, also in the middle of a function.
impl Module {
    /// Declares a function. Unless it is `EXTERN`, [`Module::begin_function`] must define it sooner or later.
    #[track_caller]
    pub fn function(&self, name: &str, signature: Type, flags: Flags) -> Symbol {
        self.attempt("function", |state| {
            let signature = state.inner(signature)?;
            state.function_type(signature)?;
            require!(!flags.intersects(FOR_VARIABLES), "a function cannot be {}", names(flags & FOR_VARIABLES));
            let symbol = state.declare(name, SymbolKind::Function, signature, flags)?;
            let options = FunctionOptions {
                wrapping_overflow: !flags.contains(Flags::NO_OVERFLOW),
                any_aliasing: !flags.contains(Flags::STRICT_ALIASING),
                ..FunctionOptions::default()
            };
            state.unit.function_options.insert(symbol.id, options);
            Ok(symbol)
        })
    }

    /// Declares a static variable. It is all zeros until [`Module::initialize`].
    #[track_caller]
    pub fn variable(&self, name: &str, ty: Type, flags: Flags) -> Symbol {
        self.attempt("variable", |state| {
            let (ty, misplaced) = (state.sized(state.inner(ty)?)?, flags - FOR_VARIABLES - LINKAGE);
            require!(misplaced.is_empty(), "a variable cannot be {}", names(misplaced));
            let is_hidden = flags.contains(Flags::THREAD_LOCAL) && state.holds_managed(ty, 0);
            require!(!is_hidden, "the collector cannot follow a pointer in a thread-local variable");
            let variable = state.declare(name, SymbolKind::Object, ty, flags)?;
            let symbol = &mut state.unit.symbols[variable.id];
            symbol.size = state.unit.types.size(ty);
            symbol.align_log2 = state.unit.types.align(ty).trailing_zeros() as u8;
            symbol.flags.set(SymbolFlags::DEFINED, !flags.contains(Flags::EXTERN));
            Ok(variable)
        })
    }
}

/// Whether every assembler and back end takes this as a name.
pub(super) fn is_name(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.' | '$');
    text.starts_with(|first: char| first.is_alphabetic() || first == '_') && text.chars().all(is_letter)
}

fn names(flags: Flags) -> String {
    Vec::from_iter(flags.iter_names().map(|(name, _)| name)).join(" and ")
}

impl State {
    pub(super) fn symbol(&self, symbol: Symbol) -> Checked<SymbolId> {
        require!(symbol.owner == self.owner, "the symbol belongs to another module");
        Ok(symbol.id)
    }

    pub(super) fn symbol_name(&self, id: SymbolId) -> String {
        self.unit.symbols[id].name.map(|name| self.names.text(name).into_owned()).unwrap_or_default()
    }

    fn declare(&mut self, text: &str, kind: SymbolKind, ty: Inner, flags: Flags) -> Checked<Symbol> {
        require!(is_name(text), "{text:?} cannot name a symbol: use letters, digits, '_', '.' and '$'");
        for pair in [Flags::PUBLIC | Flags::EXTERN, Flags::INLINE | Flags::NO_INLINE] {
            require!(!flags.contains(pair), "'{text}' cannot be both {}", names(pair));
        }
        require!(flags.contains(Flags::EXTERN) || !flags.contains(Flags::LIBRARY), "LIBRARY needs EXTERN");
        let linkage = match flags & LINKAGE {
            Flags::STATIC => Linkage::Internal,
            Flags::WEAK => return Err("WEAK needs PUBLIC or EXTERN".into()),
            Flags::PUBLIC | Flags::EXTERN => Linkage::External,
            _ => Linkage::Weak,
        };
        let name = self.names.intern(text.as_bytes());
        let mut symbol = brisk_symbols::Symbol::new(Some(name), kind, linkage, self.loc);
        symbol.flags = TRANSLATION.iter().filter(|(own, _)| flags.contains(*own)).map(|(_, flags)| *flags).collect();
        symbol.flags.set(SymbolFlags::RETURNS_TWICE, flags.contains(Flags::EXTERN) && RETURNING_TWICE.contains(&text));
        if linkage != Linkage::Internal {
            symbol.flags.remove(SymbolFlags::DISCARDABLE);
            let first = *self.linked_names.entry(name).or_insert(self.unit.symbols.next_id());
            // Two parts of a front end may each declare what they need of a library.
            let agrees = |first: &Declaration| (first.flags & flags).contains(Flags::EXTERN);
            require!(self.declarations.get(&first).is_none_or(agrees), "'{text}' is declared twice");
        }
        let id = self.unit.add_symbol(symbol, ty);
        self.declarations.insert(id, Declaration { flags, caller: self.caller });
        Ok(Symbol { owner: self.owner, id })
    }

    /// Checks that every function has come, and keeps static names apart from all others.
    pub(super) fn settle_symbols(&mut self) -> Checked<()> {
        let mut uses = HashMap::<_, u32>::default();
        for name in self.unit.symbols.iter().filter_map(|symbol| symbol.name) {
            *uses.entry(name).or_default() += 1;
        }
        for id in self.unit.symbols.ids() {
            let (Some(declaration), symbol) = (self.declarations.get(&id), &mut self.unit.symbols[id]) else {
                continue;
            };
            // The runtime for managed memory has yet to declare the functions that it calls.
            let may_clash = self.unit.high_level && symbol.kind == SymbolKind::Function;
            if symbol.linkage == Linkage::Internal && (may_clash || symbol.name.is_some_and(|name| uses[&name] > 1)) {
                symbol.flags |= SymbolFlags::SCOPED_NAME;
            }
            if !declaration.flags.contains(Flags::EXTERN) && !symbol.has(SymbolFlags::DEFINED) {
                (self.caller, self.loc) = (declaration.caller, symbol.loc);
                return Err(format!("'{}' is never defined, and is not EXTERN", self.symbol_name(id)));
            }
        }
        self.loc = Loc::NONE;
        Ok(())
    }
}
