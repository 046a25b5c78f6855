//! Random records and signatures, with the caller built by one compiler and the callee by the other.
//!
//! The caller defines a global for each argument and each result. Both halves compare what they receive
//! with those globals, scalar by scalar, so a difference in layout shows as well as one in passing.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use fastrand::Rng;

use crate::{process, suite};

const RECORDS: usize = 40;
const SIGNATURES: usize = 100;
/// Each with its width, if a bit-field may have the type.
const SCALARS: &[(&str, u32)] = &[
    ("_Bool", 1),
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long", 64),
    ("float", 0),
    ("float", 0),
    ("float", 0),
    ("double", 0),
    ("double", 0),
    ("long double", 0),
    ("__int128", 0),
    ("_Float128", 0),
    ("_Float16", 0),
    ("_Complex float", 0),
    ("_Complex double", 0),
    ("_Complex long double", 0),
];
const VECTORS: &[(&str, usize)] = &[("float", 4), ("float", 2), ("double", 2), ("short", 8), ("int", 2)];

#[derive(clap::Args)]
pub struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    from: u64,
    /// How many seeds to try; each has 100 signatures
    #[arg(long, default_value_t = 20)]
    count: u64,
    #[command(flatten)]
    suite: suite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.suite.cc.as_deref())?;
    let folder = suite::gcc_results("abi")?;
    println!("The programs are {}/SEED.c, with halves under -DCALLER and -DCALLEE", folder.display());
    let seeds = Vec::from_iter(arguments.from..arguments.from + arguments.count);
    arguments.suite.map(&seeds, |&seed| prepare(&folder, seed))?;
    let cases = Vec::from_iter(seeds.iter().flat_map(|&seed| [(seed, "CALLER", "CALLEE"), (seed, "CALLEE", "CALLER")]));
    let mut passed = true;
    for level in &arguments.suite.levels {
        let results = arguments.suite.map(&cases, |(seed, ours, theirs)| {
            let other_half = folder.join(format!("{seed}-{theirs}.o")).display().to_string();
            let flags = [arguments.suite.flags_at(level), vec![format!("-D{ours}"), other_half]].concat();
            let outcome = suite::build_and_run(&compiler, &folder.join(format!("{seed}.c")), &flags, 10)?;
            Ok((format!("{seed}-{ours}"), outcome.err()))
        })?;
        passed &= suite::report(level, &results) == 100.0;
    }
    Ok(passed)
}

/// Writes a seed's program and gcc's build of each half, unless they are there already.
fn prepare(folder: &Path, seed: u64) -> Result<()> {
    let (path, text) = (folder.join(format!("{seed}.c")), Generator::program(seed)?);
    let is_current = std::fs::read_to_string(&path).is_ok_and(|old| old == text);
    std::fs::write(&path, text)?;
    for half in ["CALLER", "CALLEE"] {
        let object = folder.join(format!("{seed}-{half}.o"));
        if !is_current || !object.exists() {
            process::succeed(
                Command::new("gcc").args(["-w", "-Wno-psabi", "-c", "-D", half]).arg(&path).arg("-o").arg(object),
            )?;
        }
    }
    Ok(())
}

#[derive(Clone)]
struct Type {
    name: String,
    /// The paths to the scalars that are set and compared, such as `.m1[2].m0`.
    scalars: Vec<String>,
    /// Whether it keeps its type as a variadic argument.
    is_promoted: bool,
}

struct Generator {
    random: Rng,
    types: Vec<Type>,
    common: String,
    caller: String,
    callee: String,
}

impl Generator {
    fn program(seed: u64) -> Result<String> {
        let scalar = |&(name, bits): &(&str, u32)| Type {
            name: name.into(),
            scalars: vec![String::new()],
            is_promoted: !(1..32).contains(&bits) && name != "float",
        };
        let common = "int printf(const char *, ...);\nvoid exit(int);\n\
            #define CHECK(c) if (!(c)) printf(\"line %d: %s\\n\", __LINE__, #c), exit(1)\n";
        let (random, types) = (Rng::with_seed(seed), SCALARS.iter().map(scalar).collect());
        let mut this = Generator { random, types, common: common.into(), caller: String::new(), callee: String::new() };
        for (lane, count) in VECTORS {
            writeln!(
                this.common,
                "typedef {lane} {lane}{count} __attribute__((vector_size({count} * sizeof({lane}))));"
            )?;
            let scalars = (0..*count).map(|index| format!("[{index}]")).collect();
            this.types.push(Type { name: format!("{lane}{count}"), scalars, is_promoted: true });
        }
        (0..RECORDS).try_for_each(|number| this.record(number))?;
        (0..SIGNATURES).try_for_each(|number| this.signature(number))?;
        let calls: String = (0..SIGNATURES).map(|number| format!("    call{number}();\n")).collect();
        let Generator { common, caller, callee, .. } = this;
        Ok(format!("{common}#ifdef CALLER\n{caller}int main(void) {{\n{calls}}}\n#else\n{callee}#endif\n"))
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    /// Small types are the interesting ones, since they travel in registers.
    fn pick(&mut self) -> Type {
        loop {
            let limit = if self.one_in(3) { SCALARS.len() - 7 } else { self.types.len() };
            let chosen = self.types[self.random.usize(..limit)].clone();
            if chosen.scalars.len() <= 12 {
                return chosen;
            }
        }
    }

    fn record(&mut self, number: usize) -> std::fmt::Result {
        let is_union = self.one_in(5);
        let (mut body, mut members) = (String::new(), Vec::new());
        for index in 0..[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 6][self.random.usize(..12)] {
            let (declaration, scalars) =
                self.member(&format!("m{index}"), members.iter().any(|scalars: &Vec<_>| !scalars.is_empty()));
            write!(body, " {declaration};")?;
            members.push(scalars);
        }
        let scalars = if is_union { self.random.choice(members).unwrap_or_default() } else { members.concat() };
        let attribute = self.attribute();
        let name = format!("{} r{number}", if is_union { "union" } else { "struct" });
        let definition = format!("{name} {{{body} }}{attribute};");
        match self.one_in(12) {
            true => writeln!(self.common, "#pragma pack({})\n{definition}\n#pragma pack()", 1 << self.random.u32(..4))?,
            false => writeln!(self.common, "{definition}")?,
        }
        self.types.push(Type { name, scalars, is_promoted: true });
        Ok(())
    }

    fn attribute(&mut self) -> String {
        match self.random.u32(..24) {
            0 | 1 => " __attribute__((packed))".into(),
            2 => format!(" __attribute__((aligned({})))", 1 << self.random.u32(1..6)),
            _ => String::new(),
        }
    }

    /// A record of nothing but unnamed bit-fields is undefined in C, so those come only `after_data`.
    fn member(&mut self, name: &str, after_data: bool) -> (String, Vec<String>) {
        if self.one_in(6) {
            let (ty, bits) = SCALARS[self.random.usize(..8)];
            return match self.random.u32(..=bits) {
                width if width == 0 || after_data && self.one_in(5) => (format!("{ty} : {width}"), Vec::new()),
                width => (format!("{ty} {name} : {width}"), vec![format!(".{name}")]),
            };
        }
        let ty = self.pick();
        let (bound, elements) = match self.one_in(6).then(|| self.random.usize(1..4)) {
            Some(length) => (format!("[{length}]"), (0..length).map(|index| format!("[{index}]")).collect()),
            None => (String::new(), vec![String::new()]),
        };
        let paths = elements
            .iter()
            .flat_map(|element| ty.scalars.iter().map(move |scalar| format!(".{name}{element}{scalar}")));
        let scalars = paths.collect();
        (format!("{} {name}{bound}{}", ty.name, self.attribute()), scalars)
    }

    /// Declares a global, and returns the statements that fill it and those that compare `copy` with it.
    fn global(&mut self, ty: &Type, name: &str, copy: &str) -> Result<[String; 2], std::fmt::Error> {
        writeln!(self.common, "extern {} {name};\nextern const int {name}_shape;", ty.name)?;
        let shape = format!("sizeof({0}) * 100 + _Alignof({0})", ty.name);
        writeln!(self.caller, "{} {name};\nconst int {name}_shape = {shape};", ty.name)?;
        let [mut fill, mut compare] = [String::new(), format!("    CHECK({name}_shape == {shape});\n")];
        for scalar in &ty.scalars {
            writeln!(fill, "    {name}{scalar} = {} + {}i;", self.random.i8(..), self.random.u8(1..))?;
            writeln!(compare, "    CHECK({copy}{scalar} == {name}{scalar});")?;
        }
        Ok([fill, compare])
    }

    fn signature(&mut self, number: usize) -> std::fmt::Result {
        let count = self.random.usize(1..14);
        let fixed = if self.one_in(4) { self.random.usize(1..=count) } else { count };
        let (mut parameters, mut arguments, mut fills, mut body) =
            (Vec::new(), Vec::new(), String::new(), String::new());
        for index in 0..count {
            let mut ty = self.pick();
            while index >= fixed && !ty.is_promoted {
                ty = self.pick();
            }
            let (global, local) = (format!("g{number}_{index}"), format!("p{index}"));
            if index < fixed {
                parameters.push(format!("{} {local}", ty.name));
            } else {
                if index == fixed {
                    parameters.push("...".into());
                    writeln!(body, "    __builtin_va_list list;\n    __builtin_va_start(list, p{});", fixed - 1)?;
                }
                writeln!(body, "    {0} {local} = __builtin_va_arg(list, {0});", ty.name)?;
            }
            let [fill, compare] = self.global(&ty, &global, &local)?;
            fills += &fill;
            body += &compare;
            arguments.push(global);
        }
        let result = self.pick();
        let [fill, compare] = self.global(&result, &format!("g{number}"), "result")?;
        let (head, arguments) = (format!("{} f{number}({})", result.name, parameters.join(", ")), arguments.join(", "));
        writeln!(self.common, "{head};")?;
        writeln!(self.callee, "{head} {{\n{body}    return g{number};\n}}")?;
        let call = format!("    {} result = f{number}({arguments});\n", result.name);
        writeln!(self.caller, "static void call{number}(void) {{\n{fills}{fill}{call}{compare}}}")
    }
}
