//! Writes the headers of each architecture: every file of its folder in `headers`, followed by the definitions
//! that its tables have for that file.

mod aarch64;
mod x86_64;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs, io};

#[derive(Default)]
struct Output {
    /// By header.
    definitions: BTreeMap<String, String>,
    calls: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=table\ncargo::rerun-if-changed=headers");
    write_headers("x86_64", x86_64::generate()?)?;
    write_headers("aarch64", aarch64::generate()?)
}

fn write_headers(arch: &str, mut output: Output) -> Result<(), Box<dyn Error>> {
    let (source, folder) = (PathBuf::from("headers").join(arch), PathBuf::from(env::var("OUT_DIR")?).join(arch));
    fs::create_dir_all(&folder)?;
    let mut names = fs::read_dir(&source)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    let mut arms = String::new();
    for name in names.iter().map(|name| name.to_string_lossy()) {
        let (guard, path) = (guard(&name), folder.join(&*name));
        let (written, made) =
            (fs::read_to_string(source.join(&*name))?, output.definitions.remove(&*name).unwrap_or_default());
        let (before, after) = written.split_once("/* The table's definitions go here. */\n").unwrap_or((&written, ""));
        fs::write(&path, format!("#ifndef {guard}\n#define {guard}\n{before}{made}{after}#endif\n"))?;
        writeln!(arms, "b{name:?} => Some(include_str!({path:?})),")?;
    }
    let head = "/// The text of a header, if it is one of this architecture's.\npub fn header(name: &[u8]) -> Option<&'static str>";
    fs::write(folder.join("headers.rs"), format!("{head} {{ match name {{\n{arms}_ => None,\n}} }}\n"))?;
    Ok(fs::write(folder.join("calls.h"), output.calls)?)
}

/// The rows of a table, with their alternatives written out.
fn rows(table: &str) -> io::Result<Vec<String>> {
    let text = fs::read_to_string(format!("table/{table}.txt"))?;
    Ok(text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(alternatives).collect())
}

/// gcc's name for it, which some programs test.
fn guard(header: &str) -> String {
    format!("_{}_INCLUDED", header.to_uppercase().replace('.', "_"))
}

/// `{a|b} {1|2}` stands for two lines, `a 1` and `b 2`.
fn alternatives(line: &str) -> Vec<String> {
    let (mut pieces, mut rest) = (Vec::<Vec<&str>>::new(), line);
    while let Some(start) = rest.find('{') {
        let list =
            rest[start + 1..].split_once('}').filter(|(list, _)| list.contains('|') && !list.contains([' ', '{']));
        pieces.push(vec![&rest[..start + usize::from(list.is_none())]]);
        pieces.extend(list.map(|(list, _)| list.split('|').collect()));
        rest = list.map_or(&rest[start + 1..], |(_, after)| after);
    }
    pieces.push(vec![rest]);
    let count = pieces.iter().map(Vec::len).max().unwrap_or(1);
    assert!(pieces.iter().all(|piece| [1, count].contains(&piece.len())), "the lists differ in length: {line}");
    (0..count).map(|at| pieces.iter().map(|piece| piece[at % piece.len()]).collect()).collect()
}
