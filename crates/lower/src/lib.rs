//! Translation from the tree to the IR: the only one, for every language and every back end.
//!
//! It is one recursive walk. A scalar expression becomes an operand that holds its value; a record,
//! array, complex number or vector becomes an operand that holds its address. Every local becomes a
//! stack slot. Nothing is optimized, except that code which cannot be reached is left out, because
//! real programs rely on that even at `-O0`.

mod arithmetic;
mod asm;
mod atomic;
mod bit_field;
mod bounds;
mod call;
mod cleanup;
mod complex;
mod condition;
mod debug;
mod expand;
mod expr;
mod flow;
mod intrinsic;
mod label_address;
mod overflow;
mod passing;
mod place;
mod signature;
mod slots;
mod stmt;
mod unwinding;
mod varargs;
mod vector;

use brisk_base::{IdVec, Loc};
use brisk_ir::debug::{Scope, ScopeId};
use brisk_ir::{BlockId, Builder, Function, Inst, Op, Operand, Parameter, Type as IrType};
use brisk_symbols::{SymbolFlags, SymbolTable};
use brisk_target::{CodeOptions, Target};
use brisk_tree::{Body, LabelId, LocalId, Types, Unit};

pub use expand::{Expander, RUNTIME, RUNTIME_PREFIX};

/// Something in a valid tree that no code can be made for.
#[derive(Clone, Debug)]
pub struct Error {
    pub loc: Loc,
    pub message: &'static str,
}

/// What lowering has noticed, which saves its caller a search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lowered {
    pub calls_always_inline: bool,
}

/// The order in which a call's arguments are evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArgumentOrder {
    #[default]
    LeftToRight,
    /// What gcc does on x86-64. C leaves it open, but programs come to depend on it.
    RightToLeft,
}

/// Lowers one function after another, reusing its buffers.
#[derive(Default)]
pub struct Lowerer {
    buffers: Buffers,
    argument_order: ArgumentOrder,
}

#[derive(Default)]
struct Buffers {
    locals: IdVec<LocalId, slots::Storage>,
    slots: slots::SlotPool,
    labels: IdVec<LabelId, flow::LabelState>,
    /// Whether any edge leads to each block yet.
    reached: IdVec<BlockId, bool>,
    cleanups: cleanup::Cleanups,
    /// The arguments of the calls that are being evaluated, innermost last.
    evaluated: Vec<Operand>,
    args: Vec<Operand>,
    parameters: Vec<Parameter>,
    pending_blocks: Vec<BlockId>,
}

struct Lowering<'a> {
    code: Builder<'a>,
    body: &'a Body,
    unit: &'a Unit,
    types: &'a Types,
    symbols: &'a SymbolTable,
    target: Target,
    argument_order: ArgumentOrder,
    optimizing: bool,
    strict_aliasing: bool,
    wrapping_overflow: bool,
    trapping_overflow: bool,
    local_fill: Option<u8>,
    state: Buffers,
    /// Whether control can be here: the current block has no terminator yet.
    open: bool,
    /// Whether some block was started without a known way into it.
    may_have_dead_blocks: bool,
    /// The block that every computed goto passes through.
    dispatch: Option<BlockId>,
    has_computed_goto: Option<bool>,
    result: signature::ResultPlace,
    loc: Loc,
    scope: ScopeId,
    depth: u32,
    noticed: Lowered,
    error: Option<Error>,
}

impl Lowerer {
    pub fn new(argument_order: ArgumentOrder) -> Self {
        Self { argument_order, ..Self::default() }
    }

    /// Replaces the contents of `function` with the code of `body`.
    pub fn lower(
        &mut self,
        unit: &Unit,
        body: &Body,
        options: &CodeOptions,
        function: &mut Function,
    ) -> Result<Lowered, Error> {
        function.reset(body.symbol);
        let own = unit.function_options.get(&body.symbol);
        function.features = own.and_then(|own| own.features).unwrap_or(unit.target.features);
        function.tracks_locations = options.debug_info;
        let target = Target { features: function.features, ..unit.target };
        let mut state = std::mem::take(&mut self.buffers);
        state.locals.refill(slots::Storage::Unassigned, body.locals.len());
        state.labels.refill(flow::LabelState::default(), body.labels.len());
        state.reached.refill(true, 1);
        state.slots.clear();
        state.cleanups.clear();
        let entry = function.new_block();
        let scope = function.debug.scopes.push(Scope { outer: None, inlined: None });
        let mut lowering = Lowering {
            code: Builder::new(function, entry),
            body,
            unit,
            types: &unit.types,
            symbols: &unit.symbols,
            target,
            argument_order: self.argument_order,
            optimizing: options.optimizes(),
            strict_aliasing: options.optimizes() && options.strict_aliasing && !own.is_some_and(|own| own.any_aliasing),
            wrapping_overflow: options.wrapping_overflow || own.is_some_and(|own| own.wrapping_overflow),
            trapping_overflow: options.trapping_overflow,
            local_fill: options.local_fill,
            state,
            open: true,
            may_have_dead_blocks: false,
            dispatch: None,
            has_computed_goto: None,
            result: signature::ResultPlace::Scalar,
            loc: Loc::NONE,
            scope,
            depth: 0,
            noticed: Lowered::default(),
            error: None,
        };
        lowering.code.start(entry);
        lowering.function(options);
        self.buffers = lowering.state;
        lowering.error.map_or(Ok(lowering.noticed), Err)
    }
}

impl Lowering<'_> {
    fn function(&mut self, options: &CodeOptions) {
        self.locate(self.symbols[self.body.symbol].loc);
        self.receive_parameters();
        let is_naked = self.symbols[self.body.symbol].has(SymbolFlags::NAKED);
        if is_naked && !self.optimizing {
            // No pass would take the parameters out of the frame again.
            self.code.function[self.code.block].insts.clear();
        }
        if options.exceptions {
            self.prepare_unwinding();
        }
        self.optional_statement(self.body.root);
        self.locate(self.body.end);
        if self.open && is_naked {
            self.code.append(Inst::nullary(Op::Trap, IrType::Void));
            self.unreachable();
        } else if self.open {
            self.return_statement(None);
        }
        self.finish_forward_exits();
        self.finish_blocks();
        if self.code.function.tracks_locations {
            self.describe_storage();
        }
    }

    #[cold]
    fn fail(&mut self, message: &'static str) {
        let loc = if self.loc == Loc::NONE { self.symbols[self.body.symbol].loc } else { self.loc };
        self.error.get_or_insert(Error { loc, message });
    }

    #[cold]
    fn unexpanded(&mut self) -> Operand {
        self.fail("closures, managed memory and directives must be expanded before they are lowered");
        Operand::UNDEFINED
    }

    /// Runs one level of the recursion, on a stack that is deep enough.
    #[inline(always)]
    fn nested<R>(&mut self, step: impl FnOnce(&mut Self) -> R) -> R {
        self.depth += 1;
        let result = brisk_base::with_stack(self.depth, || step(self));
        self.depth -= 1;
        result
    }
}
