//! Finding an LLVM that is new enough, and running it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use brisk_emit::tool::{self, Input};
use brisk_emit::{Goal, Module};
use brisk_target::{OptLevel, Position};

use crate::LlvmBackend;

/// The first in which pointers have no type by default.
const OLDEST: u32 = 15;

/// From the file's name where that has it, as Debian's do, or else by asking.
fn version(program: &Path) -> Result<u32, String> {
    let by_name = |path: &Path| path.file_name()?.to_str()?.rsplit_once('-')?.1.parse().ok();
    if let Some(version) = by_name(program) {
        return Ok(version);
    }
    let answer = Command::new(program).arg("--version").output();
    let answer = answer.map_err(|error| format!("cannot run '{}': {error}", program.display()))?;
    let text = String::from_utf8_lossy(&answer.stdout);
    let number = text.split_once("clang version ").or(text.split_once("LLVM version "));
    let number = number.and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    number.ok_or_else(|| format!("'{}' is neither clang nor llc", program.display()))
}

/// Gives its version too.
fn find() -> Result<(PathBuf, u32), String> {
    let mut candidates = ["clang", "llc"].into_iter().flat_map(tool::versions_of);
    let usable = |program: PathBuf| {
        version(&program).ok().filter(|&version| version >= OLDEST).map(|version| (program, version))
    };
    candidates.find_map(usable).ok_or_else(|| {
        format!("the LLVM back end needs LLVM {OLDEST} or later; install clang or llvm, or name 'clang' or 'llc' with '--backend-tool='")
    })
}

/// Version 19 no longer gives each handler of an interpreter its own indirect jump, unless it is told to.
fn code_generator_flags(version: u32) -> &'static [&'static str] {
    if version == 19 { &["-tail-dup-pred-size=1000", "-tail-dup-succ-size=1000"] } else { &[] }
}

fn words(flags: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<OsString> {
    flags.into_iter().map(Into::into).collect()
}

impl LlvmBackend {
    pub(crate) fn compile(&self, module: &Module<'_>, text: &[u8], goal: Goal) -> Result<Vec<u8>, String> {
        let (command, version) = match self.command.first() {
            None => find().map(|(program, version)| (vec![program.into()], version))?,
            Some(program) => match version(program.as_ref())? {
                version @ OLDEST.. => (self.command.clone(), version),
                old => return Err(format!("'{}' is of LLVM {old}; install LLVM {OLDEST} or later", program.display())),
            },
        };
        let input = Input { module, suffix: "ll", text };
        if tool::is_called(&command[0], "llc") {
            return self.run_llc(&command, version, input, goal);
        }
        let mut flags = words(tool::compiler_flags(module).into_iter().filter(|flag| flag != "-g"));
        flags.extend(words([if goal == Goal::Text { "-S" } else { "-c" }, "-w", "-Qunused-arguments", "-fno-addrsig"]));
        flags.push(format!("--target={}", tool::llvm_triple(module.target)).into());
        flags.extend(self.emit_llvm.then(|| "-emit-llvm".into()));
        flags.extend((module.code.checking && version >= 19).then(|| "-fverify-intermediate-code".into()));
        flags.extend(words(code_generator_flags(version).iter().flat_map(|&flag| ["-mllvm", flag])));
        tool::run(&command, &[flags, self.arguments.clone()].concat(), input)
    }

    fn run_llc(&self, command: &[OsString], version: u32, input: Input<'_>, goal: Goal) -> Result<Vec<u8>, String> {
        let (code, llc) = (input.module.code, Path::new(&command[0]));
        let opt = llc.with_file_name(llc.file_name().unwrap_or_default().to_string_lossy().replacen("llc", "opt", 1));
        let bitcode = tool::run(&[opt.into()], &words([tool::level_flag(code.level)]), input)?;
        if self.emit_llvm {
            return Ok(bitcode);
        }
        let mut flags = words([
            tool::level_flag(if code.level == OptLevel::Size { OptLevel::O2 } else { code.level }),
            if goal == Goal::Text { "-filetype=asm" } else { "-filetype=obj" },
            if code.position == Position::Fixed { "-relocation-model=static" } else { "-relocation-model=pic" },
        ]);
        flags.extend(words(code_generator_flags(version)));
        flags.extend(code.function_sections.then(|| "-function-sections".into()));
        flags.extend(code.data_sections.then(|| "-data-sections".into()));
        tool::run(command, &[flags, self.arguments.clone()].concat(), Input { suffix: "bc", text: &bitcode, ..input })
    }
}
