//! Warns where a function that must not block calls one that may.
//!
//! ```c
//! __attribute__((blocking("it waits for the disk"))) void save(void);
//! __attribute__((realtime)) void on_audio(void) { save(); }
//! ```
//!
//! `-fplugin-arg-checker-blocking=malloc,free` names more functions that block.

use brisk_plugin::{Compiler, Handle, Level, Setup, Severity, Side};

fn check(compiler: &Compiler, function: Handle, named: &[String]) {
    if compiler.attribute(function, "realtime").is_none() {
        return;
    }
    for call in compiler.descendants(function).into_iter().filter(|&node| compiler.kind(node) == "call") {
        let Some(callee) = compiler.symbol(call) else { continue };
        let (name, attribute) = (compiler.name(callee), compiler.attribute(callee, "blocking"));
        if attribute.is_some() || named.contains(&name) {
            let message = format!("realtime function '{}' calls '{name}', which may block", compiler.name(function));
            compiler.report(Severity::Warning, call, &message);
        }
        for reason in attribute.iter().flat_map(|&attribute| compiler.children(attribute)) {
            compiler.report(Severity::Note, attribute, &compiler.text(reason).unwrap_or_default());
        }
    }
}

fn start(setup: &Setup) -> Result<(), String> {
    let mut named = Vec::new();
    for (key, value) in setup.arguments() {
        if key != "blocking" {
            return Err(format!("unknown argument '{key}'"));
        }
        named.extend(value.split(',').map(String::from));
    }
    setup.add_attribute("realtime");
    setup.add_attribute("blocking");
    setup.add_pass("realtime", Level::Tree, Side::After, "parse", move |compiler, function| {
        check(compiler, function, &named)
    });
    Ok(())
}

brisk_plugin::plugin!(start);
