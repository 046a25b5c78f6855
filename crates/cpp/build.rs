//! Lists the files in `include`, so that a new built-in header costs one file.

use std::fmt::Write;
use std::{env, fs, io, path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=include");
    let mut paths =
        fs::read_dir("include")?.map(|entry| path::absolute(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let mut arms = String::new();
    for path in &paths {
        _ = writeln!(arms, "b{:?} => Some(include_str!({path:?})),", path.file_name().unwrap_or_default());
    }
    let out = path::PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("headers.rs"), format!("match name {{\n{arms}_ => None,\n}}\n"))
}
