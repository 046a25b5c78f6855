//! The functions that a plugin calls. Each checks its arguments and hands over to the [`Context`].

use std::borrow::Cow;
use std::ffi::{CStr, c_int, c_void};

use brisk_plugin::raw::{Brisk, Handle, Pass, Text};
use brisk_tree::Type;

use super::{Data, Plugin, State};
use crate::{Context, Flags, Level, Node, Registry, Result, Severity, Side};

/// One call from a plugin. Its pointers are trusted to be null or valid, as they are in C.
struct Call<'a> {
    plugin: &'static Plugin,
    state: &'a mut State,
}

/// What a call gives after a mistake, chosen so that the plugin's loops end and nothing crashes.
trait Fallback {
    const VALUE: Self;
}

macro_rules! fallbacks {
    ($($ty:ty = $value:expr),*) => { $(impl Fallback for $ty { const VALUE: Self = $value; })* };
}

fallbacks!(() = (), c_int = 0, u32 = 0, u64 = 0, Text = c"".as_ptr());

/// # Safety
/// `table` is null, or one that a plugin was given.
unsafe fn answer<R: Fallback>(table: *mut Brisk, name: &str, work: impl FnOnce(&mut Call<'_>) -> Result<R>) -> R {
    // SAFETY: the table is the first field of a plugin that is never freed.
    let Some(plugin) = (unsafe { table.cast::<Plugin>().as_ref() }) else { return R::VALUE };
    if !plugin.caller.lock().is_ok_and(|caller| *caller == Some(std::thread::current().id())) {
        return R::VALUE;
    }
    let state = &mut *plugin.state.borrow_mut();
    // The arguments can still be listed to their end.
    if state.failure.is_some() && !name.starts_with("argument") {
        return R::VALUE;
    }
    work(&mut Call { plugin, state }).unwrap_or_else(|why| {
        state.failure.get_or_insert(format!("wrong call of '{}': {why}", name.trim_start_matches("r#")));
        R::VALUE
    })
}

macro_rules! table {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {
        pub const TABLE: Brisk = Brisk {
            $($name: {
                unsafe extern "C" fn enter(table: *mut Brisk, $($parameter: $ty),*) -> $result {
                    // SAFETY: the plugin passes on the table that it was given.
                    unsafe { answer(table, stringify!($name), |call| call.$name($($parameter),*)) }
                }
                enter
            },)*
        };
    };
}

brisk_plugin::with_interface!(table);

fn bytes<'a>(text: Text) -> Result<&'a [u8]> {
    // SAFETY: see `Call`.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes()).ok_or_else(|| "a string is null".into())
}

fn string<'a>(text: Text) -> Result<Cow<'a, str>> {
    bytes(text).map(String::from_utf8_lossy)
}

fn choice<T: Copy>(choices: &[T], number: c_int, what: &str) -> Result<T> {
    choices.get(number as usize).copied().ok_or_else(|| format!("{number} is not a {what}"))
}

fn side_of(number: c_int) -> Result<Side> {
    choice(&[Side::Before, Side::After], number, "side")
}

/// Checking what comes in, and wrapping what goes out.
impl<'a> Call<'a> {
    fn registry(&self) -> Result<&'a mut Registry> {
        // SAFETY: it is lent for as long as it is set, and each call uses one reference at a time.
        self.state.registry.map(|mut it| unsafe { it.as_mut() }).ok_or_else(|| "the plugin has started already".into())
    }

    fn context(&self) -> Result<&'a mut Context<'static>> {
        // SAFETY: as above. Nothing with its lifetime is taken out of it.
        self.state.context.map(|mut it| unsafe { it.as_mut() }).ok_or_else(|| "only a pass can call it".into())
    }

    fn node(&self, handle: Handle) -> Result<Node> {
        self.state.handles.node(handle)
    }

    fn optional(&self, handle: Handle) -> Result<Option<Node>> {
        (handle != 0).then(|| self.node(handle)).transpose()
    }

    fn nodes(&self, handles: *const Handle, count: usize) -> Result<Vec<Node>> {
        if handles.is_null() && count != 0 {
            return Err("a list is null".into());
        }
        // SAFETY: see `Call`. A count that is too large ends at the first thing that is not a handle.
        (0..count).map(|at| self.node(unsafe { handles.add(at).read_unaligned() })).collect()
    }

    fn as_type(&self, node: Node) -> Result<Type> {
        if let Node::Type(ty) = node { Ok(ty) } else { Err(self.context()?.expected("a type", node)) }
    }

    fn ty(&self, handle: Handle) -> Result<Type> {
        self.as_type(self.node(handle)?)
    }

    fn give(&mut self, node: impl Into<Option<Node>>) -> Result<Handle> {
        Ok(node.into().map_or(0, |node| self.state.handles.handle(node)))
    }

    fn give_text(&mut self, text: impl Into<Vec<u8>>) -> Result<Text> {
        Ok(self.state.handles.text(text.into()))
    }

    fn give_item(
        &mut self,
        key: (&'static str, Node),
        index: usize,
        list: impl FnOnce(&mut Context<'_>, Node) -> Result<Vec<Node>>,
    ) -> Result<Handle> {
        if !self.state.handles.lists.contains_key(&key) {
            let items = list(self.context()?, key.1)?;
            self.state.handles.lists.insert(key, items);
        }
        self.give(self.state.handles.lists[&key].get(index).copied())
    }
}

/// Starting, and reading.
impl Call<'_> {
    fn argument(&mut self, key: Text) -> Result<Text> {
        let key = bytes(key)?;
        Ok(self.plugin.arguments.iter().find(|it| it.0.as_bytes() == key).map_or(std::ptr::null(), |it| it.1.as_ptr()))
    }

    fn argument_key(&mut self, index: usize) -> Result<Text> {
        Ok(self.plugin.arguments.get(index).map_or(std::ptr::null(), |it| it.0.as_ptr()))
    }

    fn add_attribute(&mut self, name: Text) -> Result {
        self.registry()?.add_attribute(&self.plugin.name, &string(name)?)
    }

    fn add_pass(
        &mut self,
        name: Text,
        level: c_int,
        side: c_int,
        anchor: Text,
        run: Option<Pass>,
        data: *mut c_void,
    ) -> Result {
        let (plugin, run, data) = (self.plugin, run.ok_or("the pass has no function")?, Data(data));
        let level = choice(&[Level::Unit, Level::Tree, Level::Ir], level, "level")?;
        let run = move |context: &mut Context<'_>, subject| plugin.run_pass(run, &data, context, subject);
        self.registry()?.add_pass(&plugin.name, &string(name)?, level, side_of(side)?, &string(anchor)?, run)
    }

    fn report(&mut self, severity: c_int, place: Handle, message: Text) -> Result {
        let severity = choice(&[Severity::Note, Severity::Warning, Severity::Error], severity, "severity")?;
        if self.state.registry.is_some() {
            self.state.failure = Some(string(message)?.replace(char::is_control, " "));
            return Ok(());
        }
        self.context()?.report(severity, self.optional(place)?, &string(message)?)
    }

    fn unit(&mut self) -> Result<Handle> {
        self.context().and_then(|_| self.give(Node::Unit))
    }

    fn kind(&mut self, node: Handle) -> Result<Text> {
        self.give_text(self.context()?.kind(self.node(node)?)?)
    }

    fn name(&mut self, node: Handle) -> Result<Text> {
        self.give_text(self.context()?.name(self.node(node)?)?)
    }

    fn child(&mut self, node: Handle, index: usize) -> Result<Handle> {
        self.give_item(("children", self.node(node)?), index, |context, node| context.children(node))
    }

    fn parameter(&mut self, node: Handle, index: usize) -> Result<Handle> {
        self.give_item(("parameters", self.node(node)?), index, |context, node| context.parameters(node))
    }

    fn successor(&mut self, node: Handle, index: usize) -> Result<Handle> {
        self.give_item(("successors", self.node(node)?), index, |context, node| context.successors(node))
    }

    fn definition(&mut self, node: Handle) -> Result<Handle> {
        self.give(self.context()?.definition(self.node(node)?)?)
    }

    fn type_of(&mut self, node: Handle) -> Result<Handle> {
        self.give(Node::Type(self.context()?.type_of(self.node(node)?)?))
    }

    fn size_of(&mut self, node: Handle) -> Result<u64> {
        self.context()?.size_of(self.node(node)?)
    }

    fn is(&mut self, node: Handle, property: Text) -> Result<c_int> {
        self.context()?.is(self.node(node)?, &string(property)?).map(c_int::from)
    }

    fn integer(&mut self, node: Handle, value: *mut i64) -> Result<c_int> {
        let found = self.context()?.integer(self.node(node)?)?;
        if let Some(found) = found.filter(|_| !value.is_null()) {
            // SAFETY: see `Call`.
            unsafe { value.write_unaligned(found as i64) };
        }
        Ok(found.is_some().into())
    }

    fn text(&mut self, node: Handle) -> Result<Text> {
        self.context()?.text(self.node(node)?)?.map_or(Ok(std::ptr::null()), |text| self.give_text(text))
    }

    fn symbol(&mut self, node: Handle) -> Result<Handle> {
        self.give(self.context()?.symbol(self.node(node)?)?)
    }

    fn find_symbol(&mut self, name: Text) -> Result<Handle> {
        self.give(self.context()?.find_symbol(bytes(name)?))
    }

    fn attribute(&mut self, node: Handle, name: Text) -> Result<Handle> {
        self.give(self.context()?.attribute(self.node(node)?, &string(name)?)?)
    }

    fn file(&mut self, node: Handle) -> Result<Text> {
        self.give_text(self.context()?.file_and_line(self.node(node)?)?.0.into_os_string().into_encoded_bytes())
    }

    fn line(&mut self, node: Handle) -> Result<u32> {
        Ok(self.context()?.file_and_line(self.node(node)?)?.1)
    }
}

/// Building.
impl Call<'_> {
    fn r#type(&mut self, name: Text) -> Result<Handle> {
        self.give(Node::Type(self.context()?.type_named(&string(name)?)?))
    }

    fn pointer_to(&mut self, ty: Handle) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(Node::Type(self.context()?.unit.types.pointer_to(ty)))
    }

    fn array_of(&mut self, ty: Handle, length: u64) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(Node::Type(self.context()?.array_of(ty, length)?))
    }

    fn function_type(
        &mut self,
        result: Handle,
        parameters: *const Handle,
        count: usize,
        variadic: c_int,
    ) -> Result<Handle> {
        let parameters = self.nodes(parameters, count)?.into_iter().map(|node| self.as_type(node));
        let (parameters, result) = (parameters.collect::<Result<Vec<_>>>()?, self.ty(result)?);
        self.give(Node::Type(self.context()?.function_type(result, &parameters, variadic != 0)?))
    }

    fn constant(&mut self, ty: Handle, value: i64) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(self.context()?.constant(ty, value)?)
    }

    fn real(&mut self, value: f64) -> Result<Handle> {
        self.give(self.context()?.real(value)?)
    }

    fn string(&mut self, text: Text) -> Result<Handle> {
        self.give(self.context()?.string(bytes(text)?)?)
    }

    fn local(&mut self, function: Handle, ty: Handle) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(self.context()?.local(self.node(function)?, ty)?)
    }

    fn unary(&mut self, operator: Text, operand: Handle) -> Result<Handle> {
        self.give(self.context()?.unary(&string(operator)?, self.node(operand)?)?)
    }

    fn binary(&mut self, left: Handle, operator: Text, right: Handle) -> Result<Handle> {
        self.give(self.context()?.binary(self.node(left)?, &string(operator)?, self.node(right)?)?)
    }

    fn choose(&mut self, condition: Handle, then: Handle, otherwise: Handle) -> Result<Handle> {
        self.give(self.context()?.choose(self.node(condition)?, self.node(then)?, self.node(otherwise)?)?)
    }

    fn convert(&mut self, ty: Handle, operand: Handle) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(self.context()?.convert(ty, self.node(operand)?)?)
    }

    fn member(&mut self, record: Handle, name: Text) -> Result<Handle> {
        self.give(self.context()?.member(self.node(record)?, bytes(name)?)?)
    }

    fn call(&mut self, callee: Handle, arguments: *const Handle, count: usize) -> Result<Handle> {
        self.give(self.context()?.call(self.node(callee)?, &self.nodes(arguments, count)?)?)
    }

    fn block(&mut self, statements: *const Handle, count: usize) -> Result<Handle> {
        self.give(self.context()?.block(&self.nodes(statements, count)?)?)
    }

    fn if_else(&mut self, condition: Handle, then: Handle, otherwise: Handle) -> Result<Handle> {
        self.give(self.context()?.if_else(self.node(condition)?, self.node(then)?, self.optional(otherwise)?)?)
    }

    fn while_do(&mut self, condition: Handle, body: Handle) -> Result<Handle> {
        self.give(self.context()?.while_do(self.node(condition)?, self.node(body)?)?)
    }

    fn return_from(&mut self, function: Handle, value: Handle) -> Result<Handle> {
        self.give(self.context()?.return_from(self.node(function)?, self.optional(value)?)?)
    }
}

/// Adding symbols, and editing.
impl Call<'_> {
    fn declare(&mut self, name: Text, ty: Handle) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(self.context()?.declare(bytes(name)?, ty)?)
    }

    fn add_global(&mut self, name: Text, ty: Handle, value: Handle, flags: c_int) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(self.context()?.add_global(bytes(name)?, ty, self.optional(value)?, Flags(flags))?)
    }

    fn add_function(&mut self, name: Text, ty: Handle, flags: c_int) -> Result<Handle> {
        let ty = self.ty(ty)?;
        self.give(self.context()?.add_function(bytes(name)?, ty, Flags(flags))?)
    }

    fn define(&mut self, function: Handle, body: Handle) -> Result {
        self.context()?.define(self.node(function)?, self.node(body)?)
    }

    fn keep(&mut self, symbol: Handle) -> Result {
        self.context()?.keep(self.node(symbol)?)
    }

    fn insert(&mut self, side: c_int, place: Handle, code: Handle) -> Result {
        self.context()?.insert(side_of(side)?, self.node(place)?, self.node(code)?)
    }

    fn at_entry(&mut self, code: Handle) -> Result {
        self.context()?.at_entry(self.node(code)?)
    }

    fn at_exit(&mut self, code: Handle) -> Result {
        self.context()?.at_exit(self.node(code)?)
    }

    fn replace(&mut self, old: Handle, code: Handle) -> Result {
        self.context()?.replace(self.node(old)?, self.node(code)?)
    }

    fn remove(&mut self, old: Handle) -> Result {
        self.context()?.remove(self.node(old)?)
    }
}
