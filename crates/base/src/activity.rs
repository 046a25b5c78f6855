//! What this thread is working on, so that an internal error can name the function and the pass.
//!
//! A release build aborts on a panic, and its hook is handed nothing but the message, so this is kept beside the
//! thread. It is only ever read for that report, and has no effect on any result.

use std::cell::{Cell, RefCell};

/// A longer name is cut.
const LONGEST_NAME: usize = 96;

thread_local! {
    static PASS: Cell<&'static str> = const { Cell::new("") };
    static FUNCTION: RefCell<(usize, [u8; LONGEST_NAME])> = const { RefCell::new((0, [0; LONGEST_NAME])) };
}

#[inline]
pub fn set_pass(name: &'static str) {
    PASS.set(name);
}

/// An empty name says that the work is on no one function.
#[inline]
pub fn set_function(name: &[u8]) {
    FUNCTION.with_borrow_mut(|(length, bytes)| {
        *length = name.len().min(LONGEST_NAME);
        bytes[..*length].copy_from_slice(&name[..*length]);
    });
}

/// The start of a message, such as `in the pass 'inline' on 'main': `. It is empty before any work.
pub fn describe() -> String {
    let function = FUNCTION.with_borrow(|(length, bytes)| String::from_utf8_lossy(&bytes[..*length]).into_owned());
    match (PASS.get(), function.as_str()) {
        ("", _) => String::new(),
        (pass, "") => format!("in the pass '{pass}': "),
        (pass, function) => format!("in the pass '{pass}' on '{function}': "),
    }
}

#[test]
fn the_description_follows_the_work() {
    assert_eq!(describe(), "");
    set_pass("inline");
    set_function(&[b'f'; 200]);
    assert_eq!(describe(), format!("in the pass 'inline' on '{}': ", "f".repeat(LONGEST_NAME)));
    set_function(b"");
    assert_eq!(describe(), "in the pass 'inline': ");
}
