//! Builds Lua for both macOS targets, without Apple's headers or libraries. Its sources are preprocessed for Linux.
//! The script that the end-to-end cases use then checks our objects against clang's, links them, and runs the result
//! on Linux's C library.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::corpus::{Source, matching};
use crate::process::{self, limited, succeed};

/// It prints nothing, since Apple passes the arguments of `printf` in its own way.
const MAIN: &str = r#"#include "lauxlib.h"
#include "lualib.h"
int main(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    return luaL_dostring(state, "local t = {} for i = 1, 999 do t[i] = i * 7 % 1000 / 4 end table.sort(t) "
        "assert(t[500] == 125 and not pcall(error, 'x') and ('abc'):gsub('%a', string.upper) == 'ABC' "
        "and coroutine.wrap(function() coroutine.yield(math.floor(2 ^ 10)) end)() == 1024)");
}
"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// The compiler to test, in place of a fresh release build
    #[arg(long)]
    cc: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let (compiler, scratch) = (process::compiler(arguments.cc.as_deref())?, tempfile::tempdir()?);
    let lua = Source::Crate("lua-src@551.1.1").fetch()?.join("lua-5.4.9");
    let script = crate::repository().join("crates/briskcc/tests/cases/assembly/support/both-ways.sh");
    let mut sources = matching(&lua, "*.c")?;
    std::fs::write(sources.push_mut(scratch.path().join("main.c")), MAIN)?;
    for (arch, linux) in [("arm64", "--target=aarch64-linux-gnu"), ("x86_64", "--target=x86_64-linux-gnu")] {
        for source in &sources {
            let preprocessed = scratch.path().join(source.file_name().unwrap_or_default()).with_extension("i");
            succeed(
                Command::new(&compiler).args([linux, "-E", "-I"]).arg(&lua).arg(source).arg("-o").arg(preprocessed),
            )?;
        }
        for level in ["-O0", "-O2"] {
            let mut command = limited(600, "bash");
            command.arg(&script).args([arch, level]).args(matching(scratch.path(), "*.i")?);
            succeed(command.env("CC", &compiler).current_dir(&scratch))?;
            println!("{arch} {level}: the objects agree with clang's, and link and run");
        }
    }
    Ok(true)
}
