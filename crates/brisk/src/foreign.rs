//! Compiling through a back end other than the native one.
//!
//! The generator keeps every function to the end of the unit and offers it here. Those that the back end
//! refuses are generated as usual, but as assembly text, which becomes part of the back end's module.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use brisk_base::{HashMap, Loc, Name, Names};
use brisk_emit::{Backend, Declaration, Divided, Division, Kind, Places, Scalar};
use brisk_ir::Function;
use brisk_object::{Error, Output};
use brisk_source::Diagnostics;
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_target::CodeOptions;
use brisk_tree::{Body, Type, TypeKind, Types, Unit};

use crate::{Failure, Goal, Options, Product};

/// How the command line sets up one of the back ends that come with briskcc.
#[derive(Clone, Debug, Default)]
pub struct BackendTool {
    /// The C compiler or the LLVM tool with its first arguments, or the path of libgccjit. Empty to search.
    pub command: Vec<OsString>,
    /// Further arguments for it, such as GCC's dump flags.
    pub arguments: Vec<OsString>,
    /// The product is LLVM's IR, as text or as bitcode.
    pub emit_llvm: bool,
}

impl BackendTool {
    /// The back end called `c`, `llvm` or `gcc`. Its tool is looked for only when it is needed.
    pub fn into_backend(self, name: &str) -> Option<Arc<dyn Backend>> {
        match (name, self) {
            #[cfg(feature = "backend-c")]
            ("c", Self { command, arguments, .. }) => Some(Arc::new(brisk_emit_c::CBackend { command, arguments })),
            #[cfg(feature = "backend-llvm")]
            ("llvm", Self { command, arguments, emit_llvm }) => {
                Some(Arc::new(brisk_emit_llvm::LlvmBackend { command, arguments, emit_llvm }))
            }
            #[cfg(feature = "backend-gcc")]
            ("gcc", Self { command, arguments, .. }) => {
                Some(Arc::new(brisk_emit_gcc::GccBackend { library: command.into_iter().next(), arguments }))
            }
            _ => None,
        }
    }
}

/// What a back end other than the native one has to tell, besides its product.
#[derive(Clone, Debug, Default)]
pub struct BackendReport {
    /// How many functions it compiled.
    pub functions: usize,
    /// Those that went through the native back end instead, each with words that follow "because of".
    pub native: Vec<(String, &'static str)>,
    /// The tool's own dumps, each with the end of its file's name, such as `252t.optimized`.
    pub dumps: Vec<(String, Vec<u8>)>,
}

pub(crate) struct Foreign {
    backend: Arc<dyn Backend>,
    division: Division,
    /// The type and the parameters' names of each definition.
    definitions: HashMap<SymbolId, (Type, Vec<Option<Name>>)>,
    pub report: BackendReport,
}

/// Writes the native part as assembly text, from these tables. The flag allows debugging information.
pub(crate) trait WriteNative: FnOnce(&SymbolTable, &Names, bool, &Diagnostics) -> Result<Output, Error> {}

impl<F: FnOnce(&SymbolTable, &Names, bool, &Diagnostics) -> Result<Output, Error>> WriteNative for F {}

impl Foreign {
    pub fn new(backend: Arc<dyn Backend>) -> Box<Foreign> {
        let (division, definitions, report) = Default::default();
        Box::new(Foreign { backend, division, definitions, report })
    }

    /// The options for the native writer. The back end writes the note on control-flow protection for both.
    pub fn writer_options(code: &CodeOptions) -> CodeOptions {
        CodeOptions { branch_protection: false, return_protection: false, ..code.clone() }
    }

    /// The optimizer's options for the whole-unit stage, and for the late stage of what the back end takes.
    pub fn passes(&self, options: &Options) -> brisk_opt::Options {
        let (mut passes, wanted) = (options.passes.clone(), self.backend.abilities().passes);
        let all = brisk_opt::pass_names().into_iter().chain(brisk_opt::interprocedural::PASSES);
        passes.disabled.extend(all.filter(|name| !wanted.contains(name)).map(str::to_owned));
        passes
    }

    pub fn add_body(&mut self, body: &Body) {
        let names = body.parameters.iter().map(|&local| body.locals[local].name).collect();
        self.definitions.insert(body.symbol, (body.ty, names));
    }

    /// Returns whether the back end takes the function. `optimize` runs first if that is likely.
    pub fn offer(
        &mut self,
        function: &mut Function,
        unit: brisk_opt::Unit<'_>,
        optimize: impl FnOnce(&mut Function),
    ) -> bool {
        let brisk_opt::Unit { target, code, symbols, names, .. } = unit;
        self.division.offer(&*self.backend, function, brisk_emit::Unit { target, code, symbols, names }, optimize)
    }

    pub fn finish(
        &mut self,
        unit: &Unit,
        names: &Names,
        source: &Path,
        diagnostics: &mut Diagnostics,
        options: &Options,
        write_native: impl WriteNative,
    ) -> Result<Product, Failure> {
        self.compile(unit, names, source, diagnostics, options, write_native).map_err(|error| {
            // What another tool said follows the first line.
            let mut lines = error.message.lines();
            let report = diagnostics.error(error.loc, lines.next().unwrap_or_default());
            lines.fold(report, |report, line| report.note(Loc::NONE, line));
            Failure::from(&error)
        })
    }

    fn compile(
        &mut self,
        unit: &Unit,
        names: &Names,
        source: &Path,
        diagnostics: &Diagnostics,
        options: &Options,
        write_native: impl WriteNative,
    ) -> Result<Product, Error> {
        let error = |loc: Loc, message: String| Error { loc, ..Error::invalid(message) };
        let name = |id: SymbolId| unit.symbols[id].name.map_or_else(String::new, |name| names.text(name).into_owned());
        let whole = brisk_emit::Unit { target: &options.target, code: &options.code, symbols: &unit.symbols, names };
        let places = Places { sources: &diagnostics.sources, source, prefix_map: &options.debug_prefix_map };
        let assembly: Vec<&[u8]> = unit.assembly.iter().map(|(_, text)| &text[..]).collect();
        let divided = std::mem::take(&mut self.division)
            .finish(&*self.backend, whole, places, &assembly, &|id| self.declaration(unit, id))
            .map_err(|(id, fault)| error(unit.symbols[id].loc, format!("symbol '{}' {fault}", name(id))))?;
        let Divided { mut module, native_symbols, native_names, native_functions } = divided;
        let describes = self.backend.abilities().native_debug_info && !native_functions.is_empty();
        module.set_assembly(&write_native(&native_symbols, &native_names, describes, diagnostics)?.into_bytes());
        module.null_is_valid = options.passes.is_disabled(brisk_opt::analysis::NULL_CHECKS);
        self.report.functions = module.functions.len();
        self.report.native = native_functions.into_iter().map(|(id, reason)| (name(id), reason)).collect();

        let goal = if options.goal == Goal::Assembly { brisk_emit::Goal::Text } else { brisk_emit::Goal::Object };
        let output = self.backend.emit(&module, goal).map_err(|message| error(Loc::NONE, message))?;
        self.report.dumps = output.dumps;
        Ok(Product::Code(match output.is_assembly && goal == brisk_emit::Goal::Object {
            true => crate::native::assemble(&output.bytes, options, &options.assembler)?.into_file()?,
            false => output.bytes.into(),
        }))
    }

    fn declaration(&self, unit: &Unit, id: SymbolId) -> Declaration {
        let (types, definition) = (&unit.types, self.definitions.get(&id));
        let mut ty = definition.map_or(unit.symbol_type(id), |definition| definition.0);
        if let TypeKind::Function(function) = types.kind(ty) {
            let names =
                definition.into_iter().flat_map(|definition| &definition.1).copied().chain(std::iter::repeat(None));
            let kinds = types.parameters(function).iter().map_while(|&ty| Some(scalar(types, ty)?.kind));
            let parameters = names.zip(kinds).collect();
            return Declaration { value: scalar(types, function.result), is_array: false, parameters };
        }
        let is_array = matches!(types.kind(ty), TypeKind::Array(_));
        while let TypeKind::Array(element) = types.kind(ty) {
            ty = element;
        }
        Declaration { value: scalar(types, ty), is_array, parameters: Vec::new() }
    }
}

fn scalar(types: &Types, ty: Type) -> Option<Scalar> {
    let kind = match types.kind(ty) {
        TypeKind::Pointer(_) => Kind::Pointer,
        TypeKind::Int { bits: ..=64, signed: true } => Kind::Signed,
        TypeKind::Int { bits: ..=64, .. } | TypeKind::Bool | TypeKind::Float(_) => Kind::Unsigned,
        _ => return None,
    };
    Some(Scalar::new(types.machine_type(ty), kind))
}
