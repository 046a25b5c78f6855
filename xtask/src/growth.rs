//! Compiles long, flat shapes of generated code at two sizes, and reports those whose time grows much faster than
//! their length, or that are refused.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::process::{self, limited};

/// After a line `=== NAME COUNT`, a shape is C. What stands between `«` and `»` is repeated, with `@` for its number,
/// `¢` for the next number and `§` for a scattered one below the count. `@` elsewhere is the count.
const SHAPES: &str = include_str!("../shapes.txt");
const PRELUDE: &str = "unsigned f(unsigned), g[64]; void use(void *); volatile unsigned one;\n";
const FACTOR: usize = 10;
/// Caches alone make the larger size slower by up to this much more.
const MOST_GROWTH: f64 = 2.5 * FACTOR as f64;
/// Less time than this is mostly noise.
const LEAST_SECONDS: f64 = 0.012;
const MOST_SECONDS: u32 = 6;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the shapes whose names contain one of these
    names: Vec<String>,
    /// The compiler to test [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    /// Sets of flags, with commas between them
    #[arg(long, allow_hyphen_values = true, value_delimiter = ',', default_value = "-O0 -g -Wall -Wextra,-O2 -g")]
    flags: Vec<String>,
    /// Write the larger size of each shape, and compile nothing
    #[arg(long)]
    print: bool,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = if arguments.print { PathBuf::new() } else { process::compiler(arguments.cc.as_deref())? };
    let (mut tried, mut passed) = (0, 0);
    for shape in SHAPES.split("=== ").skip(1) {
        let (heading, text) = shape.split_once('\n').unwrap_or_default();
        let (name, count) = heading.split_once(' ').unwrap_or_default();
        if !arguments.names.is_empty() && !arguments.names.iter().any(|wanted| name.contains(wanted)) {
            continue;
        }
        let [small, large] = [count.parse()?, FACTOR * count.parse::<usize>()?].map(|count| expanded(text, count));
        if arguments.print {
            print!("{large}");
            continue;
        }
        for flags in &arguments.flags {
            tried += 1;
            match (seconds(&compiler, flags, &small)?, seconds(&compiler, flags, &large)?) {
                (Ok(small), Ok(large)) if large <= MOST_GROWTH * small.max(LEAST_SECONDS) => passed += 1,
                (Ok(small), Ok(large)) => println!("{name}, {flags}: from {small:.3} s to {large:.3} s"),
                (Err(failure), _) | (_, Err(failure)) => println!("{name}, {flags}: {failure}"),
            }
        }
    }
    if !arguments.print {
        println!("{passed} of {tried} grow in step with their length");
    }
    Ok(passed == tried)
}

fn expanded(shape: &str, count: usize) -> String {
    let mut text = String::from(PRELUDE);
    for (at, part) in shape.split(['«', '»']).enumerate() {
        match at % 2 {
            0 => text += &part.replace('@', &count.to_string()),
            _ => text.extend((0..count).map(|number| {
                let [own, next, scattered] = [number, number + 1, number * 1009 % count].map(|it| it.to_string());
                part.replace('@', &own).replace('¢', &next).replace('§', &scattered) + "\n"
            })),
        }
    }
    text
}

/// The compiler's own time. The system's is left out, since it depends on where it finds fresh memory.
fn seconds(compiler: &Path, flags: &str, text: &str) -> Result<Result<f64, String>> {
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("shape.c"), text)?;
    let so_far = || anyhow::Ok(getrusage(UsageWho::RUSAGE_CHILDREN)?.user_time().num_microseconds() as f64 / 1e6);
    let (start, mut command) = (so_far()?, limited(MOST_SECONDS, compiler));
    let output = process::output(command.args(flags.split(' ')).args(["-c", "shape.c"]).current_dir(&scratch))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    Ok(match output.status.success() {
        true => Ok(so_far()? - start),
        false => {
            Err(messages.lines().find(|line| line.contains("error")).map_or(process::ending(&output), String::from))
        }
    })
}

#[test]
fn marked_parts_are_repeated() {
    assert_eq!(&expanded("a[@] = {«@ + ¢,»};", 2)[PRELUDE.len()..], "a[2] = {0 + 1,\n1 + 2,\n};");
}
