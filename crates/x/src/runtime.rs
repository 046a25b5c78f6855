//! What a program needs at run time. There is no library to link: it calls the C library, and builds the rest on demand.

use std::collections::HashMap;

use brisk::tree::{Expr, Flags, Location, Symbol, Type};

use crate::compiler::Compiler;

/// How many numbers the message of a failed check can show.
const DETAILS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Library {
    Dprintf,
    Exit,
    Fflush,
    Memcpy,
    Printf,
    Snprintf,
    Strcmp,
    Strlen,
}

#[derive(Default)]
pub struct Runtime {
    declared: HashMap<Library, Symbol>,
    fail: Option<Symbol>,
}

impl Compiler<'_> {
    pub fn call_library(&mut self, function: Library, arguments: &[Expr]) -> Expr {
        const POINTER: Type = Type::POINTER;
        let module = self.module;
        let symbol = self.runtime.declared.entry(function).or_insert_with(|| {
            let (name, signature, flags) = match function {
                Library::Dprintf => ("dprintf", module.variadic_signature(&[Type::I32, POINTER], Type::I32), None),
                Library::Exit => ("exit", module.signature(&[Type::I32], Type::VOID), Some(Flags::NO_RETURN)),
                Library::Fflush => ("fflush", module.signature(&[POINTER], Type::I32), None),
                Library::Memcpy => ("memcpy", module.signature(&[POINTER, POINTER, Type::U64], POINTER), None),
                Library::Printf => ("printf", module.variadic_signature(&[POINTER], Type::I32), None),
                Library::Snprintf => {
                    ("snprintf", module.variadic_signature(&[POINTER, Type::U64, POINTER], Type::I32), None)
                }
                Library::Strcmp => ("strcmp", module.signature(&[POINTER, POINTER], Type::I32), Some(Flags::PURE)),
                Library::Strlen => ("strlen", module.signature(&[POINTER], Type::U64), Some(Flags::PURE)),
            };
            module.function(name, signature, Flags::EXTERN | Flags::LIBRARY | flags.unwrap_or_default())
        });
        module.call(*symbol, arguments)
    }

    /// A statement that ends the program with a message if the condition holds. `format` shows the ints in `details`.
    pub fn fail_if(&mut self, condition: Expr, at: &str, format: &str, details: &[Expr]) {
        let (module, fail) = (self.module, self.runtime.fail.unwrap_or_else(|| self.define_fail()));
        let (line, column) = module.line_and_column(self.file.find(at));
        let mut arguments =
            vec![module.convert(module.string(format!("%s:{line}:{column}: error: {format}\n")), Type::POINTER)];
        arguments
            .extend((0..DETAILS).map(|index| details.get(index).copied().unwrap_or_else(|| module.zero(Type::I64))));
        module.begin_if(module.expect(condition, false));
        module.evaluate(module.call(fail, &arguments));
        module.end();
    }

    /// The function that every failed check calls. It is defined in the middle of the one that first needs it.
    fn define_fail(&mut self) -> Symbol {
        let module = self.module;
        let signature = module.signature(&[&[Type::POINTER][..], &[Type::I64; DETAILS]].concat(), Type::VOID);
        let fail =
            module.function("x_fail", signature, Flags::NO_RETURN | Flags::COLD | Flags::NO_INLINE | Flags::ARTIFICIAL);
        let given = module.begin_function(fail, &[""; 1 + DETAILS]);
        module.locate(Location::NONE);
        module.evaluate(self.call_library(Library::Fflush, &[module.zero(Type::POINTER)]));
        let start = [module.int(Type::I32, 2), given[0], module.string(self.path.as_os_str().as_encoded_bytes())];
        module.evaluate(self.call_library(Library::Dprintf, &[&start, &given[1..]].concat()));
        module.evaluate(self.call_library(Library::Exit, &[module.int(Type::I32, 1)]));
        module.end();
        *self.runtime.fail.insert(fail)
    }
}
