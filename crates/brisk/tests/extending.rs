//! A program that uses the library adds passes without any plugin, and carries types through metadata.

use std::sync::{Arc, Mutex};

use brisk::meta::{self, Module};
use brisk::metadata::{Exporter, Importer};
use brisk::passes::{Context, Level, Node, Side};
use brisk::target::OptLevel;
use brisk::{Compilation, FrontEnd, Language, Options, Source};

fn compile(text: &str, options: &Options) -> Compilation {
    Language::C.compile(Source { path: "test.c".as_ref(), text: Some(text.as_bytes()) }, options)
}

#[test]
fn passes_run_in_the_order_of_their_places() {
    let (mut options, seen) = (Options::default(), Arc::new(Mutex::new(Vec::new())));
    options.code.level = OptLevel::O2;
    for (name, side, anchor) in
        [("late", Side::After, "inline"), ("early", Side::After, "lower"), ("next", Side::After, "early")]
    {
        let seen = seen.clone();
        let count_calls = move |context: &mut Context<'_>, function: Node| {
            let calls =
                context.descendants(function)?.into_iter().filter(|&node| context.kind(node) == Ok("call")).count();
            seen.lock().unwrap().push(format!("{name} {} {calls}", context.name(function)?.escape_ascii()));
            Ok(())
        };
        options.extensions.add_pass("test", name, Level::Ir, side, anchor, count_calls).unwrap();
    }
    assert!(compile("static int f(void) { return 1; } int g(void) { return f(); }", &options).product.is_ok());
    assert_eq!(*seen.lock().unwrap(), ["early f 0", "early g 1", "next f 0", "next g 1", "late g 0"]);
}

#[test]
fn the_verifier_checks_what_a_pass_does_to_the_ir_itself() {
    let mut options = Options::default();
    let empty_the_entry = |context: &mut Context<'_>, _| {
        let function = context.ir_mut()?;
        function.blocks[function.layout[0]].insts.clear();
        Ok(())
    };
    options.extensions.add_pass("vandal", "empty", Level::Ir, Side::After, "lower", empty_the_entry).unwrap();
    let compilation = compile("void f(void) {}", &options);
    let messages = String::from_utf8(compilation.messages).unwrap();
    assert!(compilation.product.is_err());
    assert!(
        messages.contains("plugin 'vandal', in its pass 'empty' on 'f': the verifier finds the IR malformed"),
        "{messages}"
    );
}

#[test]
fn imported_types_export_as_they_were() {
    let text = "typedef const int loose __attribute__((aligned(2))); enum e { A = -1 };
        struct s { struct s *next; loose a[2]; unsigned b : 3; enum e c; union { float d; _Complex double e; }; };
        struct s f(volatile struct s *s, void (*g)(int, ...)) { return *s; }";
    let options = Options { metadata: true, ..Options::default() };
    let stored = meta::read(&compile(text, &options).product.unwrap().into_bytes()).unwrap().remove(0);

    let mut names = brisk_base::Names::default();
    let mut unit = brisk_tree::Unit::new(options.target, &mut names);
    let importer = Importer::new(&stored, &mut unit, &mut names).unwrap();
    let function = importer.declare(&stored.symbols[0], &mut unit, &mut names).unwrap();
    let sources = brisk::source::Diagnostics::new(Default::default()).sources;
    let mut exporter = Exporter::new("test.c", "c", &unit, &names, &sources);
    assert_eq!(Some(exporter.ty(unit.symbol_type(function))), stored.symbols[0].ty);
    assert_eq!(exporter.module, Module { symbols: Vec::new(), ..stored });
}
