//! Building a program as a tree, for any language. `docs/library.md` is the tour.
//!
//! A [`Module`] is one object file in the making. Its methods make types, symbols, expressions and statements,
//! and give back small handles that can be copied. They take `&self`, so calls nest.
//!
//! ```
//! use brisk::tree::{BinaryOp, Flags, Module, Type};
//!
//! let module = Module::new("example", &brisk::Options::default());
//! let square = module.function("square", module.signature(&[Type::I32], Type::I32), Flags::PUBLIC);
//! let x = module.begin_function(square, &["x"])[0];
//! module.return_value(module.binary(BinaryOp::Multiply, x, x));
//! module.end();
//!
//! let program = module.load(&[])?;
//! let square = program.function::<unsafe extern "C" fn(i32) -> i32>("square")?;
//! assert_eq!(unsafe { square(7) }, 49);
//! # Ok::<(), brisk::tree::Error>(())
//! ```
//!
//! Each call is checked as it is made. The first [`Mistake`] is kept, later calls do nothing, and the method that
//! finishes the module returns it. So there is one error to handle, and it points at the line that caused it.

mod data;
mod draft;
mod error;
mod expressions;
mod managed;
mod metadata;
mod output;
mod places;
mod program;
mod source;
mod statements;
mod symbols;
mod types;

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use brisk_base::{HashMap, Loc, Name, Names};
use brisk_source::Diagnostics;
use brisk_symbols::SymbolId;
use brisk_tree::{Body, Unit};

pub use brisk_tree::{BinaryOp, Comparison, Heap};
pub use data::Constant;
pub use draft::Expr;
pub use error::{Error, Mistake};
pub use expressions::Builtin;
pub use program::{Entry, FunctionPointer, Program, Scalar};
pub use source::{File, Location, Note};
pub use statements::{Label, Loop};
pub use symbols::{Flags, Symbol};
pub use types::{Kind, Type};

use crate::Options;

/// One object file in the making.
pub struct Module(RefCell<State>);

struct State {
    /// Marks this module's handles, so that another's are recognized. It never reaches the output.
    owner: u32,
    path: PathBuf,
    options: Options,
    names: Names,
    unit: Unit,
    diagnostics: Diagnostics,
    /// Where in the source the next things come from.
    loc: Loc,
    /// The line of the caller that is being served.
    caller: &'static std::panic::Location<'static>,
    mistake: Option<Mistake>,
    types: types::Interned,
    declarations: HashMap<SymbolId, symbols::Declaration>,
    /// The first symbol of each name that the linker sees.
    linked_names: HashMap<Name, SymbolId>,
    /// The functions that are begun and not ended, the current one last.
    drafts: Vec<draft::Draft>,
    bodies: Vec<Body>,
    link_inputs: Vec<crate::link::Input>,
}

/// An error says what the caller did wrong.
type Checked<T> = Result<T, String>;

/// What a method gives once the module has a mistake. Nothing looks at it again.
trait Placeholder {
    const PLACEHOLDER: Self;
}

impl Placeholder for () {
    const PLACEHOLDER: () = ();
}

impl Placeholder for u64 {
    const PLACEHOLDER: u64 = 0;
}

impl<T> Placeholder for Vec<T> {
    const PLACEHOLDER: Self = Vec::new();
}

/// Gives up with a message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use require;

impl Module {
    /// An empty module, which debuggers know by `name`. The options give its target and how it is optimized.
    #[track_caller]
    pub fn new(name: impl Into<PathBuf>, options: &Options) -> Module {
        let mut names = Names::default();
        Module(RefCell::new(State {
            owner: RandomState::new().hash_one(()) as u32 | 1,
            path: name.into(),
            options: options.clone(),
            unit: Unit::new(options.target, &mut names),
            names,
            diagnostics: Diagnostics::new(options.diagnostics.clone()),
            loc: Loc::NONE,
            caller: std::panic::Location::caller(),
            mistake: None,
            types: Default::default(),
            declarations: Default::default(),
            linked_names: Default::default(),
            drafts: Vec::new(),
            bodies: Vec::new(),
            link_inputs: Vec::new(),
        }))
    }

    /// The first mistake so far.
    pub fn mistake(&self) -> Option<Mistake> {
        self.0.borrow().mistake.clone()
    }

    /// Carries out one method, unless nothing can come of the module any more.
    #[track_caller]
    fn attempt<T: Placeholder>(&self, method: &'static str, work: impl FnOnce(&mut State) -> Checked<T>) -> T {
        let state = &mut *self.0.borrow_mut();
        if state.mistake.is_some() || state.diagnostics.has_errors() {
            return T::PLACEHOLDER;
        }
        state.caller = std::panic::Location::caller();
        work(state).unwrap_or_else(|message| {
            state.blame(method, message);
            T::PLACEHOLDER
        })
    }
}

impl State {
    fn blame(&mut self, method: &'static str, message: String) {
        let function = self.drafts.last().map(|draft| self.symbol_name(draft.body.symbol));
        self.mistake = Some(Mistake { method, message, function, caller: self.caller });
    }

    /// The empty text is no name.
    fn name(&mut self, text: &str) -> Checked<Option<Name>> {
        require!(!text.contains('\0'), "the name {text:?} holds a NUL");
        Ok((!text.is_empty()).then(|| self.names.intern(text.as_bytes())))
    }
}
