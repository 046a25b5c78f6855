//! The project's long-running tools, as `cargo xtask COMMAND`. They download other people's programs
//! and tests into a cache, and compare briskcc with gcc on them.

mod abi;
mod bench;
mod corpus;
mod csmith;
mod dice;
mod fuzz;
mod growth;
mod kernels;
mod macos;
mod macros;
mod package;
mod plant;
mod process;
mod projects;
mod reduce;
mod suite;
mod toolchain;
mod torture;
mod train;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build and run real programs with several compilers, and print ratios to the first
    Bench(bench::Arguments),
    /// Time every way of calling the compiler, beside the quickest peer
    Calls(bench::calls::Arguments),
    /// Run GCC's gcc.c-torture/execute tests
    Torture(torture::Arguments),
    /// Compare with gcc on random programs from Csmith
    Csmith(csmith::Arguments),
    /// Call between our code and gcc's, with random records and signatures
    Abi(abi::Arguments),
    /// Compare with gcc on random programs of what Csmith leaves out
    Kernels(kernels::Arguments),
    /// Compare -E with gcc on random macros, or on the files of real programs
    Macros(macros::Arguments),
    /// Feed damaged input to the readers of C, assembly, IR, metadata and the command line
    Fuzz(fuzz::Arguments),
    /// Check that long, flat code compiles in linear time
    Growth(growth::Arguments),
    /// Put faults in a copy of the compiler, and check that each search finds its own
    Plant,
    /// Build Lua for both macOS targets, compare with clang, link and run
    Macos(macos::Arguments),
    /// Build real projects with CC=briskcc, and run their tests
    Projects(projects::Arguments),
    /// Watch the compiler work, and write the profile that guides a release build
    Train(train::Arguments),
    /// Build a tarball and a .deb
    Package(package::Arguments),
}

fn main() -> anyhow::Result<ExitCode> {
    let passed = match Task::parse() {
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Calls(arguments) => bench::calls::run(&arguments),
        Task::Torture(arguments) => torture::run(&arguments),
        Task::Abi(arguments) => abi::run(&arguments),
        Task::Csmith(arguments) => csmith::run(&arguments),
        Task::Kernels(arguments) => kernels::run(&arguments),
        Task::Macros(arguments) => macros::run(&arguments),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Growth(arguments) => growth::run(&arguments),
        Task::Plant => plant::run(),
        Task::Macos(arguments) => macos::run(&arguments),
        Task::Projects(arguments) => projects::run(&arguments),
        Task::Train(arguments) => train::run(&arguments),
        Task::Package(arguments) => package::run(&arguments),
    }?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

#[test]
fn the_command_line_is_consistent() {
    <Task as clap::CommandFactory>::command().debug_assert();
}
