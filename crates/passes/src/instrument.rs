//! `-finstrument-functions`, as a pass on the tree: each function calls a hook of the program's when it is entered
//! and when it returns, with its own address and its caller's.

use brisk_symbols::SymbolFlags;
use brisk_tree::{Body, ExprId, ExprKind, Intrinsic, Type};

use crate::draft::{Form, Shape};
use crate::{Context, Level, Node, Registry, Result, Side};

const NAME: &str = "instrument-functions";
const EXEMPT: &str = "no_instrument_function";

/// What is left out. Each is a part of a name, as in gcc.
#[derive(Clone, Debug, Default)]
pub struct Instrumentation {
    pub excluded_functions: Vec<String>,
    pub excluded_files: Vec<String>,
}

impl Registry {
    pub fn instrument_functions(&mut self, options: Instrumentation) -> Result {
        self.add_attribute("gnu", EXEMPT)?;
        let run = move |context: &mut Context<'_>, function| options.instrument(context, function);
        self.add_pass("briskcc", NAME, Level::Tree, Side::Before, "lower", run)
    }
}

impl Instrumentation {
    fn instrument(&self, context: &mut Context<'_>, function: Node) -> Result {
        let has_any = |text: &str, parts: &[String]| parts.iter().any(|part| text.contains(part));
        // Such a function has no address, as no unit defines it.
        let only_inlined = SymbolFlags::INLINE_ONLY | SymbolFlags::ALWAYS_INLINE;
        if context.unit.symbols[context.body()?.symbol].flags.contains(only_inlined)
            || context.attribute(function, EXEMPT)?.is_some()
            || has_any(&String::from_utf8_lossy(&context.name(function)?), &self.excluded_functions)
            || has_any(&context.file_and_line(function)?.0.to_string_lossy(), &self.excluded_files)
        {
            return Ok(());
        }
        let return_address = |body: &mut Body, _: &[ExprId]| {
            let depth = body.constant(Type::I32, 0);
            ExprKind::Intrinsic(Intrinsic::ReturnAddress, body.expr_list(&[depth]))
        };
        let caller = context.draft(Type::VOID_POINTER, Form::Value, Shape::Joined(Box::new(return_address)), &[])?;
        let ty = context.function_type(Type::VOID, &[Type::VOID_POINTER; 2], false)?;
        let [enter, exit] = ["__cyg_profile_func_enter", "__cyg_profile_func_exit"].map(|name| {
            let hook = context.declare(name.as_bytes(), ty)?;
            context.call(hook, &[function, Node::Built(caller)])
        });
        context.at_entry(enter?)?;
        context.at_exit(exit?)
    }
}
