//! Finishing a module: as an object, assembly, an executable, or code in this process.

use std::path::Path;
use std::sync::Arc;

use brisk_base::{HashMap, Loc};
use brisk_lower::ArgumentOrder;
use brisk_symbols::Linkage;
use brisk_target::{Position, Target};
use brisk_tree::Type as Inner;

use super::program::Signature;
use super::{Checked, Error, File, Module, Program, State};
use crate::generator::Generator;
use crate::{Compilation, Failure, Goal, Options, Source, link};

/// Finishing. Each of these consumes the module, and reports its first mistake.
impl Module {
    /// The whole of a [`FrontEnd::compile`](crate::FrontEnd::compile): reads the source, lets `build` fill a module
    /// from it, and compiles that.
    #[track_caller]
    pub fn translate(source: Source<'_>, options: &Options, build: impl FnOnce(&Module, &File)) -> Compilation {
        let module = Module::new(source.path, options);
        match source.read() {
            Ok(contents) => build(&module, &module.add_file(source.path, &contents)),
            Err(error) => {
                let message = format!("{}: {error}", source.path.display());
                module.0.borrow_mut().diagnostics.fatal(Loc::NONE, message);
            }
        }
        module.compile()
    }

    /// Has the driver, or [`Module::executable`], link the program with this too.
    pub fn link_with(&self, input: link::Input) {
        self.0.borrow_mut().link_inputs.push(input);
    }

    /// Goes as far as the options' goal, and gives all that came of it, with the warnings and dumps.
    /// A mistake is one of its errors.
    pub fn compile(self) -> Compilation {
        let mut state = self.0.into_inner();
        if let Err(error) = state.settle() {
            state.diagnostics.error(state.loc, error);
        }
        state.generate()
    }

    /// The contents of an object file.
    pub fn object(self) -> Result<Vec<u8>, Error> {
        self.0.into_inner().product(Goal::Object)
    }

    pub fn assembly(self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.0.into_inner().product(Goal::Assembly)?).into_owned())
    }

    /// The contents of an executable, linked with the C library. It starts at the public function `main`.
    pub fn executable(self) -> Result<Vec<u8>, Error> {
        let mut state = self.0.into_inner();
        let (name, Options { target, code, library_directories, .. }) = (state.path.clone(), state.options.clone());
        let mut inputs = std::mem::take(&mut state.link_inputs);
        inputs.insert(0, link::Input::Object { name, bytes: Arc::new(state.product(Goal::Object)?) });
        let mut options = link::Options { directories: library_directories, in_memory: true, ..Default::default() };
        if code.position == Position::Fixed {
            options.product = link::Product::FixedExecutable;
        }
        let platform = link::Platform::find(target.arch, Some(target.system), None);
        match link::link(&platform, &options, &inputs, Path::new("a.out"), &mut link::Report::default()) {
            Ok(link::Linked::Image(image)) => Ok(image),
            Ok(link::Linked::Done) => Err(Error::Link("the linker has made no executable".into())),
            Err(message) => Err(Error::Link(message)),
        }
    }

    /// Places the code in this process. An `EXTERN` symbol is sought in `symbols`, which gives names with their
    /// addresses, and then among what the process and its libraries export.
    pub fn load(self, symbols: &[(&str, *const ())]) -> Result<Program, Error> {
        let mut state = self.0.into_inner();
        let (target, code) = (state.options.target, &mut state.options.code);
        if target.arch != Target::HOST.arch || target.is_macos() {
            return Err(Error::Link(format!("code for {} cannot be loaded into this process", target.triple())));
        }
        // The process's variables may be any distance away, as a shared library's are.
        (code.position, code.semantic_interposition) = (Position::SharedLibrary, false);
        (code.unwind_tables, code.debug_info) = (false, false);
        let (signatures, given) = (state.signatures(), HashMap::from_iter(symbols.iter().copied()));
        let resolve = |name: &str| {
            given.get(name).map(|address| address.expose_provenance()).or_else(|| brisk_jit::process_symbol(name))
        };
        let image = brisk_jit::Image::load(&[&state.product(Goal::Object)?], &resolve);
        Ok(Program::new(image.map_err(|error| Error::Link(error.to_string()))?, signatures))
    }
}

impl State {
    /// Makes the checks that wait for the end. Once the source has errors, the tree need not be whole.
    fn settle(&mut self) -> Result<(), Error> {
        if self.mistake.is_none()
            && !self.diagnostics.has_errors()
            && let Err(message) = self.check_ended().and_then(|()| self.settle_symbols())
        {
            self.blame("finish", message);
        }
        self.mistake.take().map_or(Ok(()), |mistake| Err(Error::Malformed(mistake)))
    }

    fn check_ended(&mut self) -> Checked<()> {
        let Some(frame) = self.drafts.last().and_then(|draft| draft.frames.last()) else { return Ok(()) };
        (self.caller, self.loc) = (frame.caller, frame.loc);
        Err("something is begun and never ended".into())
    }

    fn product(mut self, goal: Goal) -> Result<Vec<u8>, Error> {
        self.settle()?;
        self.options.goal = goal;
        let Compilation { product, messages, .. } = self.generate();
        product.map(crate::Product::into_bytes).map_err(|failure| match failure {
            Failure::Internal(fault) => Error::Internal(fault),
            _ => Error::Reported(String::from_utf8_lossy(&messages).into_owned()),
        })
    }

    fn generate(self) -> Compilation {
        let State { path, options, mut names, mut unit, mut diagnostics, bodies, link_inputs, .. } = self;
        let mut compilation = Compilation { link_inputs, ..Compilation::new() };
        if diagnostics.has_errors() {
            compilation.product = Err(Failure::Errors);
        } else if matches!(options.goal, Goal::Ir | Goal::Assembly | Goal::Object) {
            let mut generator = Generator::new(&options, ArgumentOrder::LeftToRight);
            for mut body in bodies {
                generator.add_body(&mut body, &mut unit, &mut names, &options);
            }
            compilation.product = generator.finish(&mut unit, &mut names, &path, &mut diagnostics, &options);
            generator.conclude(&mut compilation, &unit, &names);
        }
        compilation.messages = diagnostics.render();
        compilation
    }

    fn signatures(&self) -> HashMap<String, Signature> {
        let types = &self.unit.types;
        let passed = |&ty: &Inner| self.outer(if types.pointee(ty).is_some() { Inner::VOID_POINTER } else { ty });
        let public = self.bodies.iter().filter(|body| self.unit.symbols[body.symbol].linkage != Linkage::Internal);
        let describe = |body: &brisk_tree::Body| {
            let function = types.callable(body.ty)?;
            let types = types.parameters(function).iter().chain([&function.result]).map(passed).collect();
            Some((self.symbol_name(body.symbol), Signature { types, spelling: self.spell(body.ty) }))
        };
        public.filter_map(describe).collect()
    }
}
