//! The `briskcc` command: the library's driver in a process that is made to start and end quickly.
//! `main` itself is in `process`.
#![no_main]

mod allocator;
mod languages;
mod process;

fn run(words: &[brisk::driver::Word]) -> bool {
    let driver = languages::driver();
    if cfg!(linked_statically) { driver.with_dynamic_twin("briskcc-dynamic") } else { driver }.run(words)
}
