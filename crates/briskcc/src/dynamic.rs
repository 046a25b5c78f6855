//! briskcc, linked dynamically. The static executable hands over to it what needs a plugin or libgccjit.

mod languages;

fn main() -> std::process::ExitCode {
    languages::driver().main()
}
