//! The safe side of the C interface.
//!
//! Calling across it needs `unsafe`. It is sound because the compiler checks every handle, because its strings
//! are copied at once, and because a [`Compiler`] is only lent, to the thread that the compiler called.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::raw::{self, Brisk};
use crate::{Flags, Handle, Level, Severity, Side};

/// What a plugin can do while it starts.
pub struct Setup(Compiler);

/// What a pass can do. After a mistake, which the compiler reports, nothing has any effect.
pub struct Compiler(*mut Brisk);

macro_rules! call {
    ($compiler:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: the table lasts, and the arguments live until the call returns.
        unsafe { ((*$compiler.0).$function)($compiler.0, $($argument),*) }
    };
}

/// C's strings end at the first zero.
fn c(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

fn copied(text: raw::Text) -> Option<String> {
    // SAFETY: the compiler has just given this string.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

fn some(handle: raw::Handle) -> Option<Handle> {
    (handle != 0).then_some(Handle(handle))
}

fn raw(handle: Option<Handle>) -> raw::Handle {
    handle.map_or(0, |handle| handle.0)
}

fn list(handles: &[Handle]) -> Vec<raw::Handle> {
    handles.iter().map(|handle| handle.0).collect()
}

impl Setup {
    /// # Safety
    /// `table` is what the compiler gave `brisk_plugin_start`.
    #[doc(hidden)]
    pub unsafe fn run(table: *mut Brisk, start: fn(&Setup) -> Result<(), String>) {
        let setup = Setup(Compiler(table));
        setup.0.guarded(|| start(&setup).unwrap_or_else(|message| setup.0.report(Severity::Error, None, &message)));
    }

    /// The keys and values of `-fplugin-arg-NAME-KEY=VALUE`.
    pub fn arguments(&self) -> Vec<(String, String)> {
        let keys = (0..).map_while(|index| copied(call!(self.0, argument_key(index))));
        keys.filter_map(|key| self.argument(&key).map(|value| (key, value))).collect()
    }

    pub fn argument(&self, key: &str) -> Option<String> {
        copied(call!(self.0, argument(c(key).as_ptr())))
    }

    /// Lets programs write this attribute, for [`Compiler::attribute`] to find.
    pub fn add_attribute(&self, name: &str) {
        call!(self.0, add_attribute(c(name).as_ptr()));
    }

    /// Places a pass beside the one named `anchor`. Passes run one at a time, and one unit at a time.
    pub fn add_pass<Run>(&self, name: &str, level: Level, side: Side, anchor: &str, run: Run)
    where
        Run: FnMut(&Compiler, Handle) + Send + 'static,
    {
        unsafe extern "C" fn enter<Run: FnMut(&Compiler, Handle)>(table: *mut Brisk, subject: u64, data: *mut c_void) {
            // SAFETY: `data` is the closure, which is never freed, and passes never overlap.
            let (compiler, run) = (Compiler(table), unsafe { &mut *data.cast::<Run>() });
            compiler.guarded(|| run(&compiler, Handle(subject)));
        }
        let (level, side, data) = (level as c_int, side as c_int, Box::into_raw(Box::new(run)).cast());
        call!(self.0, add_pass(c(name).as_ptr(), level, side, c(anchor).as_ptr(), Some(enter::<Run>), data));
    }
}

/// Reading.
impl Compiler {
    fn guarded(&self, work: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            self.report(Severity::Error, None, &format!("it panicked: {}", message.unwrap_or("for no stated reason")));
        }
    }

    pub fn report(&self, severity: Severity, place: impl Into<Option<Handle>>, message: &str) {
        call!(self, report(severity as c_int, raw(place.into()), c(message).as_ptr()));
    }

    /// Its children are its symbols.
    pub fn unit(&self) -> Handle {
        Handle(call!(self, unit()))
    }

    /// A word such as `call`, `if` or `pointer`.
    pub fn kind(&self, node: Handle) -> String {
        copied(call!(self, kind(node.0))).unwrap_or_default()
    }

    /// What it is called, what it names or calls, or its operator. It may be empty.
    pub fn name(&self, node: Handle) -> String {
        copied(call!(self, name(node.0))).unwrap_or_default()
    }

    pub fn children(&self, node: Handle) -> Vec<Handle> {
        (0..).map_while(|index| some(call!(self, child(node.0, index)))).collect()
    }

    /// All that is in a function or a part of one, in the order of the source, each before its children.
    pub fn descendants(&self, node: Handle) -> Vec<Handle> {
        let (mut found, mut stack) = (Vec::new(), Vec::from_iter(self.children(node).into_iter().rev()));
        while let Some(next) = stack.pop() {
            found.push(next);
            stack.extend(self.children(next).into_iter().rev());
        }
        found
    }

    /// Those of a function, of a function type or of a block.
    pub fn parameters(&self, node: Handle) -> Vec<Handle> {
        (0..).map_while(|index| some(call!(self, parameter(node.0, index)))).collect()
    }

    pub fn successors(&self, block: Handle) -> Vec<Handle> {
        (0..).map_while(|index| some(call!(self, successor(block.0, index)))).collect()
    }

    /// The instruction that computes an operand.
    pub fn definition(&self, operand: Handle) -> Option<Handle> {
        some(call!(self, definition(operand.0)))
    }

    pub fn type_of(&self, node: Handle) -> Handle {
        Handle(call!(self, type_of(node.0)))
    }

    pub fn size_of(&self, node: Handle) -> u64 {
        call!(self, size_of(node.0))
    }

    /// Asks for a property such as `public` or `signed`.
    pub fn is(&self, node: Handle, property: &str) -> bool {
        call!(self, is(node.0, c(property).as_ptr())) != 0
    }

    /// The low bits of an integer constant.
    pub fn integer(&self, node: Handle) -> Option<i64> {
        let mut value = 0;
        (call!(self, integer(node.0, &mut value)) != 0).then_some(value)
    }

    /// The text of a string constant, or of an attribute's argument.
    pub fn text(&self, node: Handle) -> Option<String> {
        copied(call!(self, text(node.0)))
    }

    /// The symbol that it names, points to or calls.
    pub fn symbol(&self, node: Handle) -> Option<Handle> {
        some(call!(self, symbol(node.0)))
    }

    pub fn find_symbol(&self, name: &str) -> Option<Handle> {
        some(call!(self, find_symbol(c(name).as_ptr())))
    }

    /// One of the plugins' attributes on a symbol, a local, a field or a record. Its children are its arguments.
    pub fn attribute(&self, node: Handle, name: &str) -> Option<Handle> {
        some(call!(self, attribute(node.0, c(name).as_ptr())))
    }

    pub fn file(&self, node: Handle) -> String {
        copied(call!(self, file(node.0))).unwrap_or_default()
    }

    pub fn line(&self, node: Handle) -> u32 {
        call!(self, line(node.0))
    }
}

/// Building types, expressions and statements. Operators and conversions are C's.
impl Compiler {
    /// One of `void`, `bool`, `i8` to `i64`, `u8` to `u64`, `f32`, `f64` and `ptr`.
    pub fn ty(&self, name: &str) -> Handle {
        Handle(call!(self, r#type(c(name).as_ptr())))
    }

    pub fn pointer_to(&self, ty: Handle) -> Handle {
        Handle(call!(self, pointer_to(ty.0)))
    }

    pub fn array_of(&self, ty: Handle, length: u64) -> Handle {
        Handle(call!(self, array_of(ty.0, length)))
    }

    pub fn function_type(&self, result: Handle, parameters: &[Handle], variadic: bool) -> Handle {
        Handle(call!(self, function_type(result.0, list(parameters).as_ptr(), parameters.len(), variadic.into())))
    }

    pub fn constant(&self, ty: Handle, value: i64) -> Handle {
        Handle(call!(self, constant(ty.0, value)))
    }

    pub fn real(&self, value: f64) -> Handle {
        Handle(call!(self, real(value)))
    }

    pub fn string(&self, text: &str) -> Handle {
        Handle(call!(self, string(c(text).as_ptr())))
    }

    /// A new variable of the pass's function, or of an added one.
    pub fn local(&self, function: Handle, ty: Handle) -> Handle {
        Handle(call!(self, local(function.0, ty.0)))
    }

    pub fn unary(&self, operator: &str, operand: Handle) -> Handle {
        Handle(call!(self, unary(c(operator).as_ptr(), operand.0)))
    }

    /// Assignments, `,` and `[]` are operators too.
    pub fn binary(&self, left: Handle, operator: &str, right: Handle) -> Handle {
        Handle(call!(self, binary(left.0, c(operator).as_ptr(), right.0)))
    }

    pub fn choose(&self, condition: Handle, then: Handle, otherwise: Handle) -> Handle {
        Handle(call!(self, choose(condition.0, then.0, otherwise.0)))
    }

    pub fn convert(&self, ty: Handle, operand: Handle) -> Handle {
        Handle(call!(self, convert(ty.0, operand.0)))
    }

    pub fn member(&self, record: Handle, name: &str) -> Handle {
        Handle(call!(self, member(record.0, c(name).as_ptr())))
    }

    pub fn call(&self, callee: Handle, arguments: &[Handle]) -> Handle {
        Handle(call!(self, call(callee.0, list(arguments).as_ptr(), arguments.len())))
    }

    pub fn block(&self, statements: &[Handle]) -> Handle {
        Handle(call!(self, block(list(statements).as_ptr(), statements.len())))
    }

    pub fn if_else(&self, condition: Handle, then: Handle, otherwise: Option<Handle>) -> Handle {
        Handle(call!(self, if_else(condition.0, then.0, raw(otherwise))))
    }

    pub fn while_do(&self, condition: Handle, body: Handle) -> Handle {
        Handle(call!(self, while_do(condition.0, body.0)))
    }

    pub fn return_from(&self, function: Handle, value: Option<Handle>) -> Handle {
        Handle(call!(self, return_from(function.0, raw(value))))
    }
}

/// Adding symbols, and editing the pass's function. Edits take effect when the pass returns.
impl Compiler {
    /// The unit's function or object of this name; or, if it has none, one that another unit defines.
    pub fn declare(&self, name: &str, ty: Handle) -> Handle {
        Handle(call!(self, declare(c(name).as_ptr(), ty.0)))
    }

    /// It starts as zero, or as `value`: a number, a string or the address of a symbol.
    pub fn add_global(&self, name: &str, ty: Handle, value: Option<Handle>, flags: Flags) -> Handle {
        Handle(call!(self, add_global(c(name).as_ptr(), ty.0, raw(value), flags.0)))
    }

    /// [`Compiler::define`] must give it a body before the pass returns.
    pub fn add_function(&self, name: &str, ty: Handle, flags: Flags) -> Handle {
        Handle(call!(self, add_function(c(name).as_ptr(), ty.0, flags.0)))
    }

    pub fn define(&self, function: Handle, body: Handle) {
        call!(self, define(function.0, body.0));
    }

    /// Keeps a static symbol as it is, so that passes after inlining may refer to it.
    pub fn keep(&self, symbol: Handle) {
        call!(self, keep(symbol.0));
    }

    /// Puts code beside a statement or an instruction, or at the start or the end of a basic block.
    pub fn insert(&self, side: Side, place: Handle, code: Handle) {
        call!(self, insert(side as c_int, place.0, code.0));
    }

    pub fn at_entry(&self, code: Handle) {
        call!(self, at_entry(code.0));
    }

    pub fn at_exit(&self, code: Handle) {
        call!(self, at_exit(code.0));
    }

    /// Replaces a statement, an expression, an instruction or an operand. `code` may use `old`.
    pub fn replace(&self, old: Handle, code: Handle) {
        call!(self, replace(old.0, code.0));
    }

    pub fn remove(&self, old: Handle) {
        call!(self, remove(old.0));
    }
}
