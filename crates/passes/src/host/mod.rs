//! Loading plugins, and calling into them.
//!
//! A shared library can be reached only through `unsafe`, which this folder holds. A plugin gets one table of
//! functions for its whole life, and [`table`] checks each thing that comes back through it.
#![allow(unsafe_code)]

mod handles;
mod table;

use std::cell::RefCell;
use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use brisk_plugin::raw::{self, Brisk};
use libloading::Library;

use self::handles::Handles;
use crate::{Context, Node, Registry, Result};

/// The plugin knows it by its first field.
#[repr(C)]
struct Plugin {
    table: Brisk,
    name: String,
    arguments: Vec<(CString, CString)>,
    /// The thread on which the compiler is calling the plugin. No other touches `state`.
    caller: Mutex<Option<ThreadId>>,
    state: RefCell<State>,
}

// SAFETY: `caller` gives `state` to one thread at a time.
unsafe impl Sync for Plugin {}

#[derive(Default)]
struct State {
    /// Each is set only while the call that lent it lasts.
    registry: Option<NonNull<Registry>>,
    context: Option<NonNull<Context<'static>>>,
    handles: Handles,
    /// The first mistake in this call.
    failure: Option<String>,
}

/// What a plugin gave with a pass, to be given back to it.
struct Data(*mut c_void);

// SAFETY: the interface tells plugins that passes run on any thread, one at a time.
unsafe impl Send for Data {}

impl Plugin {
    /// Runs the plugin's code, between `prepare` and the end of what that lent.
    fn enter<R>(&self, prepare: impl FnOnce(&mut State) -> R, run: impl FnOnce(*mut Brisk, R)) -> Result {
        let set_caller = |caller| self.caller.lock().map(|mut own| *own = caller).map_err(|error| error.to_string());
        set_caller(Some(thread::current().id()))?;
        let prepared = prepare(&mut self.state.borrow_mut());
        run(std::ptr::from_ref(self).cast::<Brisk>().cast_mut(), prepared);
        let mut state = self.state.borrow_mut();
        (state.registry, state.context) = (None, None);
        let failure = state.failure.take();
        drop(state);
        set_caller(None)?;
        failure.map_or(Ok(()), Err)
    }

    fn run_pass(&self, pass: raw::Pass, data: &Data, context: &mut Context<'_>, subject: Node) -> Result {
        let prepare = |state: &mut State| {
            state.handles.begin_visit(context.memory);
            state.context = Some(NonNull::from(context).cast());
            state.handles.handle(subject)
        };
        // SAFETY: the plugin gave this function, with this data.
        self.enter(prepare, |table, subject| unsafe { pass(table, subject, data.0) })
    }
}

/// A plugin is called by its file's name, without `lib` and the suffix. Arguments may keep the `lib`.
fn names_of(path: &Path) -> [String; 2] {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    [stem.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(&stem).into(), stem.into()]
}

impl Registry {
    /// Loads and starts plugins, which stay loaded. Each of `arguments` is `NAME-KEY=VALUE` or `NAME-KEY`.
    ///
    /// A plugin is code, which runs with all the rights of this process.
    pub fn load_plugins(&mut self, paths: &[PathBuf], arguments: &[&[u8]]) -> Result {
        let mut plugins: Vec<(&Path, Vec<(CString, CString)>)> = Vec::new();
        for path in paths {
            match plugins.iter().find(|(earlier, _)| names_of(earlier)[0] == names_of(path)[0]) {
                None => plugins.push((path, Vec::new())),
                Some((earlier, _)) if earlier == path => {}
                Some((earlier, _)) => return Err(format!("the plugins {earlier:?} and {path:?} have the same name")),
            }
        }
        for argument in arguments {
            // A name may have dashes in it too, so the longest wins.
            let rest =
                |path| names_of(path).iter().find_map(|name| argument.strip_prefix(format!("{name}-").as_bytes()));
            let takers = plugins.iter_mut().filter_map(|(path, own)| Some((rest(path)?, own)));
            let Some((rest, own)) = takers.min_by_key(|(rest, _)| rest.len()) else {
                return Err(format!(
                    "'-fplugin-arg-{}' is for no plugin that '-fplugin' names",
                    argument.escape_ascii()
                ));
            };
            let mut parts = rest.splitn(2, |&byte| byte == b'=');
            let [key, value] = [(); 2].map(|()| CString::new(parts.next().unwrap_or_default()).unwrap_or_default());
            own.retain(|(earlier, _)| *earlier != key);
            own.push((key, value));
        }
        plugins.into_iter().try_for_each(|(path, arguments)| {
            self.load_plugin(path, arguments)
                .map_err(|why| format!("cannot load the plugin '{}': {why}", path.display()))
        })
    }

    fn load_plugin(&mut self, path: &Path, arguments: Vec<(CString, CString)>) -> Result {
        let describe =
            |error: libloading::Error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        // Without a folder, the loader would search the system's.
        let path = Path::new(".").join(path);
        // SAFETY: the user has asked for this code to be run. The two symbols have these types in every version.
        let (version, start) = unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(&path).map_err(describe)?));
            let missing =
                |_| "it is not a plugin of briskcc's, which BRISK_PLUGIN or brisk_plugin::plugin! makes".to_owned();
            let version = **library.get::<*const u32>("brisk_plugin_version").map_err(missing)?;
            (version, *library.get::<unsafe extern "C" fn(*mut Brisk)>("brisk_plugin_start").map_err(missing)?)
        };
        let (major, minor) = (version >> 16, version & 0xffff);
        if major != raw::MAJOR || !(0..=raw::MINOR).contains(&minor) {
            let own = format!("{}.{}", raw::MAJOR, raw::MINOR);
            return Err(format!(
                "it was built for version {major}.{minor} of the plugin interface, and this compiler has {own}"
            ));
        }
        let [name, _] = names_of(&path);
        let (caller, state) = Default::default();
        let plugin = Box::leak(Box::new(Plugin { table: table::TABLE, name, arguments, caller, state }));
        // SAFETY: as above.
        plugin.enter(|state| state.registry = Some(self.into()), |table, ()| unsafe { start(table) })
    }
}
