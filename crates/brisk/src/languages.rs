//! The built-in front ends: the way from C, assembly and IR text to the generator or the assembler.

use brisk_c::Parser;
use brisk_cpp::{Input, Preprocessor, PrintOptions};
use brisk_lower::ArgumentOrder;
use brisk_source::Diagnostics;
use brisk_tree::{Body, Unit};

use crate::generator::{Generator, timed};
use crate::{Compilation, Failure, FrontEnd, Goal, Options, Product, Source, Steps};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Header,
    /// C that has been through the preprocessor.
    Preprocessed,
    Assembly,
    AssemblyWithMacros,
    /// The text form of the IR.
    Ir,
}

impl Language {
    pub const ALL: [Self; 6] =
        [Self::C, Self::Header, Self::Preprocessed, Self::Assembly, Self::AssemblyWithMacros, Self::Ir];
}

impl FrontEnd for Language {
    fn name(&self) -> &str {
        ["c", "c-header", "cpp-output", "assembler", "assembler-with-cpp", "ir"][*self as usize]
    }

    fn suffixes(&self) -> &[&str] {
        [&["c"][..], &["h"], &["i"], &["s"], &["S", "sx"], &["ir"]][*self as usize]
    }

    fn steps(&self) -> Steps {
        Steps {
            preprocess: matches!(self, Self::C | Self::Header | Self::AssemblyWithMacros),
            translate: !matches!(self, Self::Assembly | Self::AssemblyWithMacros),
            object: *self != Self::Header,
        }
    }

    fn compile(&self, source: Source<'_>, options: &Options) -> Compilation {
        compile(*self, source, options)
    }
}

/// Reports an error in text that the preprocessor has not read.
fn report(file: &[u8], line: impl std::fmt::Display, message: &str, compilation: &mut Compilation) {
    compilation.messages.extend(file);
    compilation.messages.extend(format!(":{line}: error: {message}\n").bytes());
}

fn compile(language: Language, source: Source<'_>, options: &Options) -> Compilation {
    let mut compilation = Compilation::new();
    let mut diagnostics = Diagnostics::new(options.diagnostics.clone());
    let input = match language {
        Language::C | Language::Header if !options.preprocessed => Input::C,
        Language::C | Language::Header | Language::Preprocessed => Input::Preprocessed,
        Language::AssemblyWithMacros => Input::Assembly,
        Language::Assembly | Language::Ir => {
            match source.read() {
                Ok(text) if language == Language::Ir => {
                    compile_ir(source, &text, &mut diagnostics, options, &mut compilation)
                }
                Ok(text) => assemble(source, text.into_owned(), options, &mut compilation),
                Err(error) => {
                    diagnostics.fatal(brisk_base::Loc::NONE, format_args!("{}: {error}", source.path.display()));
                    compilation.product = Err(Failure::Errors);
                }
            }
            compilation.messages.extend(diagnostics.render());
            return compilation;
        }
    };

    let mut preprocessor = start_preprocessor(source, input, diagnostics, options);
    match options.goal {
        Goal::Preprocess(print) => compilation.product = Ok(Product::Text(preprocess(&mut preprocessor, print))),
        Goal::Tokens => preprocessor.drain(),
        _ if input == Input::Assembly => {
            let text = preprocess(&mut preprocessor, PrintOptions::default());
            if !preprocessor.diagnostics.has_errors() {
                assemble(source, text, options, &mut compilation);
            }
        }
        _ => preprocessor = compile_c(source, preprocessor, options, &mut compilation),
    }
    if preprocessor.diagnostics.has_errors() && compilation.product.is_ok() {
        compilation.product = Err(Failure::Errors);
    }
    compilation.rule = options
        .dependencies
        .as_ref()
        .filter(|_| language != Language::Preprocessed)
        .map(|rule| preprocessor.make_rule(rule));
    compilation.messages.splice(0..0, preprocessor.header_outline.drain(..).chain(preprocessor.diagnostics.render()));
    compilation.remains.push(Box::new(preprocessor));
    compilation
}

fn start_preprocessor(source: Source<'_>, input: Input, diagnostics: Diagnostics, options: &Options) -> Preprocessor {
    let (target, code, answer) = (options.target, options.code.clone(), brisk_c::answer);
    let extra_attributes = options.extensions.attributes().to_vec();
    let mut preprocessor = Preprocessor::new(
        &brisk_cpp::Options { input, target, code, answer, extra_attributes, ..options.preprocessor.clone() },
        diagnostics,
    );
    match source.text {
        Some(text) => preprocessor.open_text(source.path, text),
        None => preprocessor.open(source.path),
    }
    preprocessor
}

fn preprocess(preprocessor: &mut Preprocessor, options: PrintOptions) -> Vec<u8> {
    let mut text = Vec::new();
    preprocessor.print(options, &mut text).expect("a vector takes any bytes");
    text
}

fn compile_c(
    source: Source<'_>,
    preprocessor: Preprocessor,
    options: &Options,
    compilation: &mut Compilation,
) -> Preprocessor {
    let language = brisk_c::Options { syntax_only: options.goal == Goal::Syntax, ..options.language.clone() };
    let mut parser = Parser::new(preprocessor, language);
    let mut generator = Box::new(Generator::new(options, ArgumentOrder::RightToLeft));
    let generates = !matches!(options.goal, Goal::Syntax | Goal::Check);
    let mut body = Body::default();
    while timed(options, generator.report(), "parse", || parser.next_function(&mut body)) {
        if generates {
            generator.add_body(&mut body, &mut parser.unit, &mut parser.pp.names, options);
        }
    }
    let (mut unit, mut preprocessor) = parser.finish();
    if generates {
        compilation.product =
            generator.finish(&mut unit, &mut preprocessor.names, source.path, &mut preprocessor.diagnostics, options);
    }
    generator.conclude(compilation, &unit, &preprocessor.names);
    compilation.remains.push(Box::new((unit, generator, body)));
    preprocessor
}

fn compile_ir(
    source: Source<'_>,
    text: &[u8],
    diagnostics: &mut Diagnostics,
    options: &Options,
    compilation: &mut Compilation,
) {
    let mut names = brisk_base::Names::default();
    let mut unit = Unit::new(options.target, &mut names);
    let parsed = brisk_ir::text::parse(&String::from_utf8_lossy(text), &mut names, &mut unit.symbols);
    let checked = parsed.map_err(|error| (error.line, error.message)).and_then(|functions| {
        let fault = functions.iter().find_map(|function| brisk_ir::verify(function, &unit.symbols).err());
        fault.map_or(Ok(functions), |fault| Err((1, fault.to_string())))
    });
    let functions = match checked {
        Ok(functions) => functions,
        Err((line, message)) => {
            compilation.product = Err(Failure::Errors);
            return report(source.path.as_os_str().as_encoded_bytes(), line, &message, compilation);
        }
    };
    let mut generator = Generator::new(options, ArgumentOrder::default());
    functions.into_iter().for_each(|function| generator.add_function(function, &unit, &names, options));
    compilation.product = generator.finish(&mut unit, &mut names, source.path, diagnostics, options);
    generator.conclude(compilation, &unit, &names);
}

fn assemble(source: Source<'_>, text: Vec<u8>, options: &Options, compilation: &mut Compilation) {
    let debug_origin = options.code.debug_info.then(|| {
        let debug = options.for_debugger(source.path);
        let [file, directory] =
            [source.path, &debug.directory].map(|path| String::from_utf8_lossy(&debug.mapped(path)).into_owned());
        brisk_asm::Origin { file, directory }
    });
    compilation.product = match options.goal {
        Goal::Object => {
            crate::native::assemble(&text, options, &brisk_asm::Options { debug_origin, ..options.assembler.clone() })
                .and_then(|object| object.into_file())
                .map(Product::Code)
                .map_err(|error| {
                    match &error.origin {
                        Some((file, line)) => report(file.as_bytes(), line, &error.message, compilation),
                        None => {
                            report(source.path.as_os_str().as_encoded_bytes(), error.line, &error.message, compilation)
                        }
                    }
                    Failure::from(&error)
                })
        }
        Goal::Assembly | Goal::Preprocess(_) => Ok(Product::Text(text)),
        _ => Ok(Product::EMPTY),
    };
}
