//! From a function's IR to its machine code: legalization, then the selector with the sink of a tier.

use brisk_asm::emit::Layout;
use brisk_ir::Function;
use brisk_object::Fragment;
use brisk_symbols::{SymbolFlags, SymbolTable};
use brisk_target::{CodeOptions, StackProtector, Target};

use crate::frame::FrameNeeds;
use crate::machine::{Inspector, Mask};
use crate::optimizing::{EVERYTHING, Optimizable, Optimizer};
use crate::quick::{self, Quick, QuickAllocator};
use crate::uses::Uses;
use crate::{Context, Error, harden, legalize};

/// Compiles one function after another, reusing its buffers. Each thread needs its own.
pub trait NativeBackend: Send {
    /// Rewrites what the machine lacks, and returns whether there was anything. [`NativeBackend::compile`]
    /// does it in any case, but an optimizer that calls it first can clean up after it.
    fn legalize(&self, function: &mut Function) -> bool;

    /// Replaces what `fragment` holds. The function is left in a state that is of no further use. Returns the
    /// registers that a call to it changes; `clobbers` has those of other functions, by symbol.
    fn compile(
        &mut self,
        function: &mut Function,
        symbols: &SymbolTable,
        clobbers: &[Mask],
        fragment: &mut Fragment,
    ) -> Result<Mask, Error>;

    /// Says which passes of the optimizing tier to dump and time, and holds the outcome.
    fn inspector(&mut self) -> &mut Inspector;
}

/// The [`NativeBackend`] of the instruction set `I`.
pub struct Backend<I: Quick + Optimizable> {
    target: Target,
    options: CodeOptions,
    emitter: I::Emitter,
    uses: Uses,
    allocator: QuickAllocator,
    optimizer: Optimizer<I>,
}

impl<I: Quick + Optimizable> Backend<I> {
    /// With `listing`, fragments hold assembly text.
    pub fn new(target: &Target, options: &CodeOptions, listing: bool) -> Self {
        Self {
            target: *target,
            options: options.clone(),
            emitter: I::new_emitter(target, options, listing),
            uses: Uses::new(),
            allocator: QuickAllocator::default(),
            optimizer: Optimizer::default(),
        }
    }
}

impl<I: Quick + Optimizable> NativeBackend for Backend<I> {
    fn legalize(&self, function: &mut Function) -> bool {
        legalize::run(function, &I::abilities(function, &self.options))
    }

    fn compile(
        &mut self,
        function: &mut Function,
        symbols: &SymbolTable,
        clobbers: &[Mask],
        fragment: &mut Fragment,
    ) -> Result<Mask, Error> {
        self.legalize(function);
        let Self { target, options, emitter, uses, allocator, optimizer } = self;
        // Only the optimizing tier can do without a frame.
        let is_naked = symbols[function.symbol].has(SymbolFlags::NAKED);
        let frameless = is_naked.then(|| CodeOptions {
            keep_frame_pointer: false,
            stack_protector: StackProtector::None,
            ..options.clone()
        });
        let (optimizes, options) = (options.optimizes() || is_naked, frameless.as_ref().unwrap_or(options));
        let realigns = symbols[function.symbol].has(SymbolFlags::REALIGNS_STACK) && !is_naked;
        legalize::pad_slots(function, if realigns { 8 } else { Target::STACK_ALIGN });
        let guard = harden::protect_stack(function, target, options.stack_protector);
        if options.stack_clash_protection {
            harden::probe_allocations(function);
        }
        if optimizes {
            I::reshape(function, uses);
        }
        let needs = FrameNeeds::of::<I>(function, target, realigns);
        let context = Context { function, symbols, target, options, guard, needs, clobbers };
        let is_one_pass = function.asms.is_empty() && !optimizes;
        emitter.begin(function.symbol, if is_one_pass { Layout::OnePass } else { Layout::Relaxed });
        if optimizes {
            let description = optimizer.compile(&context, uses, emitter)?;
            I::finish(emitter, fragment);
            let is_direct = symbols[function.symbol].is_called_directly();
            let changed = if is_direct { optimizer.clobbers(&context) } else { EVERYTHING };
            if let Some(description) = description {
                description.apply(&mut function.debug, fragment);
            }
            return Ok(changed);
        }
        quick::compile::<I>(&context, uses, allocator, emitter, fragment).map(|()| EVERYTHING)
    }

    fn inspector(&mut self) -> &mut Inspector {
        self.optimizer.inspector()
    }
}
