//! The C interface as `brisk-plugin.h` declares it, which documents each function.
//!
//! Within a major version, functions are only added, at the end.

use std::ffi::{c_char, c_int, c_void};

pub const MAJOR: u32 = 1;
pub const MINOR: u32 = 0;

pub type Handle = u64;
pub type Text = *const c_char;
pub type Pass = unsafe extern "C" fn(*mut Brisk, Handle, *mut c_void);

/// Gives the list of functions to another macro, so that the compiler's side is made from the same list.
#[macro_export]
#[doc(hidden)]
macro_rules! with_interface {
    ($make:ident) => {
        $make! {
            argument(key: Text) -> Text;
            argument_key(index: usize) -> Text;
            add_attribute(name: Text) -> ();
            add_pass(name: Text, level: c_int, side: c_int, anchor: Text, run: Option<Pass>, data: *mut c_void) -> ();
            report(severity: c_int, place: Handle, message: Text) -> ();
            unit() -> Handle;
            kind(node: Handle) -> Text;
            name(node: Handle) -> Text;
            child(node: Handle, index: usize) -> Handle;
            parameter(node: Handle, index: usize) -> Handle;
            successor(node: Handle, index: usize) -> Handle;
            definition(node: Handle) -> Handle;
            type_of(node: Handle) -> Handle;
            size_of(node: Handle) -> u64;
            is(node: Handle, property: Text) -> c_int;
            integer(node: Handle, value: *mut i64) -> c_int;
            text(node: Handle) -> Text;
            symbol(node: Handle) -> Handle;
            find_symbol(name: Text) -> Handle;
            attribute(node: Handle, name: Text) -> Handle;
            file(node: Handle) -> Text;
            line(node: Handle) -> u32;
            r#type(name: Text) -> Handle;
            pointer_to(ty: Handle) -> Handle;
            array_of(ty: Handle, length: u64) -> Handle;
            function_type(result: Handle, parameters: *const Handle, count: usize, variadic: c_int) -> Handle;
            constant(ty: Handle, value: i64) -> Handle;
            real(value: f64) -> Handle;
            string(text: Text) -> Handle;
            local(function: Handle, ty: Handle) -> Handle;
            unary(operator: Text, operand: Handle) -> Handle;
            binary(left: Handle, operator: Text, right: Handle) -> Handle;
            choose(condition: Handle, then: Handle, otherwise: Handle) -> Handle;
            convert(ty: Handle, operand: Handle) -> Handle;
            member(record: Handle, name: Text) -> Handle;
            call(callee: Handle, arguments: *const Handle, count: usize) -> Handle;
            block(statements: *const Handle, count: usize) -> Handle;
            if_else(condition: Handle, then: Handle, otherwise: Handle) -> Handle;
            while_do(condition: Handle, body: Handle) -> Handle;
            return_from(function: Handle, value: Handle) -> Handle;
            declare(name: Text, ty: Handle) -> Handle;
            add_global(name: Text, ty: Handle, value: Handle, flags: c_int) -> Handle;
            add_function(name: Text, ty: Handle, flags: c_int) -> Handle;
            define(function: Handle, body: Handle) -> ();
            keep(symbol: Handle) -> ();
            insert(side: c_int, place: Handle, code: Handle) -> ();
            at_entry(code: Handle) -> ();
            at_exit(code: Handle) -> ();
            replace(old: Handle, code: Handle) -> ();
            remove(old: Handle) -> ();
        }
    };
}

macro_rules! table {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {
        #[repr(C)]
        pub struct Brisk {
            $(pub $name: unsafe extern "C" fn(*mut Brisk, $($parameter: $ty),*) -> $result,)*
        }

        #[test]
        fn the_header_has_the_same_table() {
            let table = crate::HEADER.split_once("struct brisk {").unwrap().1;
            let declared = table.split("(*").skip(1).map(|rest| {
                let (name, rest) = rest.split_once(")(").unwrap();
                (name, rest.split_once(");").unwrap().0.matches(',').count())
            });
            let own = [$((stringify!($name).trim_start_matches("r#"), <[&str]>::len(&[$(stringify!($parameter)),*])),)*];
            assert_eq!(Vec::from_iter(declared), own);
            assert!(crate::HEADER.contains(&format!("MAJOR {MAJOR}\n#define BRISK_PLUGIN_MINOR {MINOR}\n")));
        }
    };
}

with_interface!(table);
