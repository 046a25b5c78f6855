//! The language-neutral tree, which is to briskcc what GENERIC is to GCC.
//!
//! A front end fills a [`Unit`] with types and symbols, and builds one [`Body`] for each function.
//! The tree is fully typed and every conversion in it is explicit, so lowering knows no language's
//! rules. Static initializers never become nodes: they are bytes in the symbol table.

mod attribute;
mod body;
mod expr;
mod high;
mod openmp;
mod print;
mod types;

pub use attribute::{Attribute, AttributeArgument, Declared};
pub use body::{AsmId, AsmStatement};
pub use body::{Body, Case, Label, LabelId, Local, LocalId, Stmt, StmtId, StmtKind, StmtList, Switch, SwitchId};
pub use brisk_base::int::{BinaryOp, Comparison};
pub use expr::{AtomicOp, ConstantId, Expr, ExprId, ExprKind, ExprList, Intrinsic, PackedInt, UnaryOp};
pub use high::{Heap, Lambda, LambdaId, Variable};
pub use openmp::{Construct, Directive, DirectiveId, LoopLevel, Reduction, Schedule, ScheduleKind, Sharing, Task};
pub use print::print_body;
pub use types::{
    ArrayLength, Enumeration, EnumerationId, Field, FieldId, FunctionType, Origin, Qualifiers, Record, RecordId, Type,
    TypeKind, Types,
};

use brisk_base::{HashMap, IdVec, Names};
use brisk_symbols::{Symbol, SymbolId, SymbolTable};
use brisk_target::{Features, Target};

/// How one function is to be compiled, where that differs from the rest of its unit.
#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionOptions {
    pub features: Option<Features>,
    /// Signed overflow wraps.
    pub wrapping_overflow: bool,
    /// An access of any type may reach an object of any other.
    pub any_aliasing: bool,
    pub no_stack_protector: bool,
}

/// A function that optimized code must not call, or should not.
#[derive(Clone, Debug)]
pub struct Forbidden {
    pub message: String,
    pub is_error: bool,
    /// Where the source calls it, if that is one place.
    pub only_call: Option<brisk_base::Loc>,
}

/// Everything in a translation unit but its function bodies.
pub struct Unit {
    pub target: Target,
    pub types: Types,
    pub symbols: SymbolTable,
    symbol_types: IdVec<SymbolId, Type>,
    /// The text of each file-scope `asm`, in source order.
    pub assembly: Vec<(brisk_base::Loc, Vec<u8>)>,
    pub function_options: HashMap<SymbolId, FunctionOptions>,
    pub forbidden: HashMap<SymbolId, Forbidden>,
    /// Its functions may use closures and managed memory.
    pub high_level: bool,
    pub attributes: Vec<Attribute>,
    /// What the source calls the symbols that the assembler knows by another name.
    pub source_names: Vec<(SymbolId, brisk_base::Name)>,
}

impl Unit {
    pub fn new(target: Target, names: &mut Names) -> Self {
        let symbols = SymbolTable::new(names);
        Self {
            target,
            types: Types::new(),
            symbols,
            symbol_types: IdVec::new(),
            assembly: Vec::new(),
            function_options: HashMap::default(),
            forbidden: HashMap::default(),
            high_level: false,
            attributes: Vec::new(),
            source_names: Vec::new(),
        }
    }

    #[inline]
    pub fn add_symbol(&mut self, symbol: Symbol, ty: Type) -> SymbolId {
        let id = self.symbols.push(symbol);
        self.set_symbol_type(id, ty);
        id
    }

    #[inline]
    pub fn set_symbol_type(&mut self, symbol: SymbolId, ty: Type) {
        if self.symbol_types.len() <= symbol.index() {
            self.symbol_types.resize(symbol.index() + 1, Type::VOID);
        }
        self.symbol_types[symbol] = ty;
    }

    /// `void` for a symbol that a later tier made.
    #[inline]
    pub fn symbol_type(&self, symbol: SymbolId) -> Type {
        self.symbol_types.get(symbol.index()).copied().unwrap_or(Type::VOID)
    }
}
