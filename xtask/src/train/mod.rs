//! Watches briskcc compile, and writes the two files of `crates/briskcc/profile` that guide a release build. Files
//! that have gone stale cost only time and memory.

mod counts;
mod order;

use std::path::PathBuf;

use anyhow::Result;

use crate::process;

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep the counts, and only list the functions that this release build runs
    #[arg(long, value_name = "BRISKCC")]
    order_of: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let profile = crate::repository().join("crates/briskcc/profile");
    if arguments.order_of.is_none() {
        counts::write(&profile.join("counts.profdata"))?;
    }
    // The counts decide what is inlined, and so which functions there are.
    order::write(&process::compiler(arguments.order_of.as_deref())?, &profile.join("first.txt"))?;
    Ok(true)
}
