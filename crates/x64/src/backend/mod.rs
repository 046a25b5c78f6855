//! From a function's IR to its machine code: legalization, then the selector with the sink of a tier.

pub(crate) mod context;
pub(crate) mod inline_asm;
mod quick;
pub(crate) mod sink;

use brisk_codegen::frame::FrameNeeds;
use brisk_codegen::legalize::{self, Machine};
use brisk_codegen::machine::Inspector;
use brisk_codegen::quick::QuickAllocator;
use brisk_codegen::uses::Uses;
use brisk_codegen::{Error, NativeBackend, harden};
use brisk_ir::Function;
use brisk_object::Fragment;
use brisk_symbols::SymbolTable;
use brisk_target::{CodeOptions, Features, OptLevel, Target};

use crate::optimizing::Optimizer;
use crate::{Emitter, Layout, Reg, select};
use context::Context;

/// Rewrites what x86-64 lacks, and returns whether there was anything. [`Backend::compile`] does it in
/// any case, but an optimizer that calls it first can clean up after it.
pub fn legalize(function: &mut Function, options: &CodeOptions) -> bool {
    let prefers_small_code = options.level == OptLevel::Size;
    let machine = Machine {
        has_population_count: function.features.contains(Features::POPCNT),
        longest_inline_copy: select::LONGEST_INLINE_COPY / if prefers_small_code { 4 } else { 1 },
        prefers_small_code,
        jump_tables: options.jump_tables,
        has_vector_operation: select::vectors::is_selectable,
    };
    legalize::run(function, &machine)
}

/// Compiles one function after another, reusing its buffers. Each thread needs its own.
pub struct Backend {
    options: CodeOptions,
    emitter: Emitter,
    uses: Uses,
    allocator: QuickAllocator,
    optimizer: Optimizer,
}

impl Backend {
    /// With `listing`, fragments hold assembly text.
    pub fn new(options: &CodeOptions, listing: bool) -> Self {
        let mut emitter = Emitter::new(listing);
        emitter.set_intel_syntax(options.intel_syntax);
        Self {
            options: options.clone(),
            emitter,
            uses: Uses::new(),
            allocator: QuickAllocator::default(),
            optimizer: Optimizer::default(),
        }
    }

    /// Says which passes of the optimizing tier to dump and time, and holds the outcome.
    pub fn inspector(&mut self) -> &mut Inspector {
        self.optimizer.inspector()
    }

    /// Replaces what `fragment` holds. The function is left in a state that is of no further use.
    pub fn compile(
        &mut self,
        function: &mut Function,
        symbols: &SymbolTable,
        fragment: &mut Fragment,
    ) -> Result<(), Error> {
        let Self { options, emitter, uses, allocator, optimizer } = self;
        legalize(function, options);
        legalize::pad_slots(function);
        let guard = harden::protect_stack(function, options.stack_protector);
        if options.stack_clash_protection {
            harden::probe_allocations(function);
        }
        if options.optimizes() {
            select::reshape::run(function, uses);
        }
        let context = Context { function, symbols, options, guard, needs: FrameNeeds::of(function) };
        let is_one_pass = function.asms.is_empty() && !options.optimizes();
        emitter.begin(function.symbol, if is_one_pass { Layout::OnePass } else { Layout::Relaxed });
        // Small functions are called often without optimization, and one that straddles a fetch block is slower.
        if !options.optimizes() {
            emitter.align_function(5);
        }
        let description = match options.optimizes() {
            true => optimizer.compile(&context, uses, emitter)?,
            false => quick::compile(&context, uses, allocator, emitter).map(|()| None)?,
        };
        emitter.finish(fragment);
        if let Some(description) = description {
            description.apply(&mut function.debug, fragment);
        } else if options.debug_info {
            fragment.slots.extend(allocator.frame.slots.iter().map(|&offset| (Reg::RBP.dwarf(), offset)));
        }
        Ok(())
    }
}

/// With `listing`, fragments hold assembly text.
pub fn new(_target: &Target, options: &CodeOptions, listing: bool) -> Box<dyn NativeBackend> {
    Box::new(Backend::new(options, listing))
}

impl NativeBackend for Backend {
    fn legalize(&self, function: &mut Function) -> bool {
        legalize(function, &self.options)
    }

    fn compile(
        &mut self,
        function: &mut Function,
        symbols: &SymbolTable,
        fragment: &mut Fragment,
    ) -> Result<(), Error> {
        Backend::compile(self, function, symbols, fragment)
    }

    fn inspector(&mut self) -> &mut Inspector {
        Backend::inspector(self)
    }
}
