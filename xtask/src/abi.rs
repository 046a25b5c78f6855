//! Random records and signatures, with the caller built by one compiler and the callee by the other.
//!
//! The caller defines a few sample values of each type, and both halves pass those. Each compares what it receives
//! with the sample, scalar by scalar, so a difference in layout shows as well as one in passing. A program prints
//! the first signature that goes wrong.

use std::fmt::Write;
use std::fs;

use anyhow::Result;
use fastrand::Rng;

use crate::dice::Dice;
use crate::process;
use crate::suite::{self, Case, Suite};

const RECORDS: usize = 40;
const SIGNATURES: usize = 100;
const SAMPLES: usize = 3;
/// Each with its width.
const INTEGERS: &[(&str, u32)] = &[
    ("_Bool", 1),
    ("char", 8),
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("enum colour", 32),
    ("long", 64),
    ("unsigned long", 64),
    ("__int128", 128),
];
const FLOATS: &[&str] = &[
    "float",
    "double",
    "long double",
    "_Float128",
    "_Float16",
    "_Complex float",
    "_Complex double",
    "_Complex long double",
];
const VECTORS: &[(&str, usize)] = &[("float", 4), ("float", 2), ("double", 2), ("short", 8), ("int", 2), ("char", 8)];
const PRELUDE: &str = r#"int printf(const char *, ...);
void exit(int);
enum colour { RED, BLUE = 70000 };
extern int signature;
static void check(int is_right, int line) {
    if (!is_right) printf("signature %d fails at line %d\n", signature, line), exit(1);
}
#define CHECK(condition) check(condition, __LINE__)
#define SHAPE(type) (sizeof(type) * 100 + _Alignof(type))
"#;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    seeds: suite::Seeds,
    #[command(flatten)]
    suite: suite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let suite = Suite::new("abi", &arguments.suite)?;
    let folder = suite::results_of(&suite.gcc, "abi")?;
    println!("Each seed has {SIGNATURES} signatures, which are called in both directions");
    let score = suite.run(&arguments.suite.levels, &arguments.seeds.list(), |&seed| {
        let source = suite::store(&folder, seed, Generator::program(seed)?)?;
        let half = |(ours, theirs): (&str, &str)| {
            let object = source.with_extension(format!("{theirs}.o"));
            if !object.exists() {
                let fresh = object.with_extension(std::process::id().to_string());
                let flags = ["-w", "-Wno-psabi", "-Wno-packed-bitfield-compat", "-c", "-D", theirs, "-o"];
                process::succeed(suite.gcc.command().arg(&source).args(flags).arg(&fresh))?;
                fs::rename(fresh, &object)?;
            }
            let flags = vec![format!("-D{ours}"), object.display().to_string()];
            Ok(Case { source: source.clone(), flags, expected: None })
        };
        [("CALLER", "CALLEE"), ("CALLEE", "CALLER")].into_iter().map(half).collect()
    })?;
    Ok(score == 100.0)
}

/// A number inside a value, which is set and compared.
#[derive(Clone)]
struct Scalar {
    /// The way to it, such as `.m1[2].m0`.
    path: String,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Integer,
    Float,
    Pointer,
}

#[derive(Clone)]
struct Type {
    name: String,
    scalars: Vec<Scalar>,
    /// Whether it keeps its type as a variadic argument.
    is_promoted: bool,
}

struct Generator {
    random: Rng,
    types: Vec<Type>,
    /// Whether a type has its samples yet.
    is_sampled: Vec<bool>,
    common: String,
    /// What the caller does before its first call.
    setup: String,
    caller: String,
    callee: String,
}

impl Dice for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.random
    }
}

impl Generator {
    fn program(seed: u64) -> Result<String> {
        let scalar = |name: &str, kind, is_promoted| Type {
            name: name.into(),
            scalars: vec![Scalar { path: String::new(), kind }],
            is_promoted,
        };
        let mut types = Vec::from_iter(INTEGERS.iter().map(|&(name, bits)| scalar(name, Kind::Integer, bits >= 32)));
        types.extend(FLOATS.iter().map(|&name| scalar(name, Kind::Float, name != "float")));
        let mut common = String::from(PRELUDE);
        for (lane, count) in VECTORS {
            let name = format!("{lane}{count}");
            writeln!(common, "typedef {lane} {name} __attribute__((vector_size({count} * sizeof({lane}))));")?;
            let scalars = (0..*count).map(|index| Scalar { path: format!("[{index}]"), kind: Kind::Float }).collect();
            types.push(Type { name, scalars, is_promoted: true });
        }
        types.push(scalar("void *", Kind::Pointer, true));
        let (random, is_sampled) = (Rng::with_seed(seed), vec![false; types.len() + RECORDS]);
        let [setup, caller, callee] = Default::default();
        let mut this = Generator { random, types, is_sampled, common, setup, caller, callee };
        (0..RECORDS).try_for_each(|number| this.record(number))?;
        (0..SIGNATURES).try_for_each(|number| this.signature(number))?;
        let calls: String =
            (0..SIGNATURES).map(|number| format!("    signature = {number}, call{number}();\n")).collect();
        let Generator { common, setup, caller, callee, .. } = this;
        let main = format!("int signature;\nint main(void) {{\n{setup}{calls}}}\n");
        Ok(format!("{common}#ifdef CALLER\n{caller}{main}#else\n{callee}#endif\n"))
    }

    /// Small types are the interesting ones, since they travel in registers.
    fn pick_type(&mut self) -> usize {
        loop {
            let chosen = match self.roll(..6) {
                0 => self.random.usize(..INTEGERS.len()),
                1 => INTEGERS.len() + self.random.usize(..2),
                _ => self.random.usize(..self.types.len()),
            };
            if self.types[chosen].scalars.len() <= 12 {
                return chosen;
            }
        }
    }

    fn record(&mut self, number: usize) -> std::fmt::Result {
        let is_union = self.one_in(5);
        // AArch64 has rules of its own for records whose members are all of one floating or vector type.
        let only = self.one_in(4).then(|| INTEGERS.len() + self.random.usize(..FLOATS.len() + VECTORS.len()));
        let (mut body, mut members) = (String::new(), Vec::<Vec<Scalar>>::new());
        for index in 0..self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5, 6]) {
            let after_data = members.iter().any(|scalars| !scalars.is_empty());
            let (declaration, scalars) = self.member(&format!("m{index}"), only, after_data);
            match self.one_in(16) && !scalars.is_empty() {
                true => write!(body, " struct {{ {declaration}; }};")?,
                false => write!(body, " {declaration};")?,
            }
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
        match self.roll(..24) {
            0 | 1 => " __attribute__((packed))".into(),
            2 => format!(" __attribute__((aligned({})))", 1 << self.roll(1..6)),
            _ => String::new(),
        }
    }

    /// A record of nothing but unnamed bit-fields is undefined in C, so those come only `after_data`.
    fn member(&mut self, name: &str, only: Option<usize>, after_data: bool) -> (String, Vec<Scalar>) {
        if self.one_in(if only.is_some() { 24 } else { 5 }) {
            let (ty, bits) = self.pick(INTEGERS);
            return match self.roll(1..=bits) {
                _ if self.one_in(8) => (format!("{ty} : 0"), Vec::new()),
                width if after_data && self.one_in(5) => (format!("{ty} : {width}"), Vec::new()),
                width => (
                    format!("{ty} {name} : {width}{}", self.attribute()),
                    vec![Scalar { path: format!(".{name}"), kind: Kind::Integer }],
                ),
            };
        }
        let ty = only.unwrap_or_else(|| self.pick_type());
        let ty = self.types[ty].clone();
        let (bound, elements) = match self.one_in(6).then(|| self.roll(1..4)) {
            Some(length) => (format!("[{length}]"), (0..length).map(|index| format!("[{index}]")).collect()),
            None => (String::new(), vec![String::new()]),
        };
        let scalars = elements.iter().flat_map(|element| {
            ty.scalars.iter().map(move |it| Scalar { path: format!(".{name}{element}{}", it.path), ..*it })
        });
        let scalars = scalars.collect();
        (format!("{} {name}{bound}{}", ty.name, self.attribute()), scalars)
    }

    /// Defines the samples of a type, and `same{ty}`, which tells whether a value equals one of them.
    fn sample(&mut self, ty: usize) -> std::fmt::Result {
        if std::mem::replace(&mut self.is_sampled[ty], true) {
            return Ok(());
        }
        let Type { name, scalars, .. } = self.types[ty].clone();
        writeln!(self.common, "extern {name} sample{ty}[{SAMPLES}];\nextern const int shape{ty};")?;
        writeln!(self.caller, "{name} sample{ty}[{SAMPLES}];\nconst int shape{ty} = SHAPE({name});")?;
        writeln!(self.common, "static int same{ty}({name} *value, {name} *sample) {{")?;
        write!(self.common, "    return (shape{ty} == SHAPE({name}))")?;
        writeln!(self.setup, "    for (int i = 0; i < {SAMPLES}; i++) {{")?;
        for Scalar { path, kind } in scalars {
            let value = match kind {
                Kind::Integer => format!("(unsigned __int128){:#x}u * -(i + 1ul) >> i * 3", self.random.u64(..)),
                Kind::Float => format!("i + ({} + {}.0i) / 3", self.random.i8(..), self.random.u8(1..)),
                Kind::Pointer => format!("(char *){:#x} + i", self.random.u64(..)),
            };
            writeln!(self.setup, "        sample{ty}[i]{path} = {value};")?;
            write!(self.common, " & ((*value){path} == (*sample){path})")?;
        }
        writeln!(self.setup, "    }}")?;
        writeln!(self.common, ";\n}}")
    }

    fn signature(&mut self, number: usize) -> std::fmt::Result {
        let count = if self.one_in(6) { self.roll(12..22) } else { self.roll(1..12) } as usize;
        let fixed = if self.one_in(4) { self.random.usize(1..=count) } else { count };
        let (mut parameters, mut arguments, mut body) = (Vec::new(), Vec::new(), String::new());
        let mut chosen = Vec::new();
        while chosen.len() < count {
            // Runs of one type use up its registers.
            let ty = chosen.last().copied().filter(|_| self.one_in(5)).unwrap_or_else(|| self.pick_type());
            chosen.extend((chosen.len() < fixed || self.types[ty].is_promoted).then_some(ty));
        }
        for (index, ty) in chosen.into_iter().enumerate() {
            self.sample(ty)?;
            let (name, sample) = (&self.types[ty].name, format!("sample{ty}[{}]", index % SAMPLES));
            if index < fixed {
                parameters.push(format!("{name} p{index}"));
            } else {
                if index == fixed {
                    parameters.push("...".into());
                    writeln!(body, "    __builtin_va_list list;\n    __builtin_va_start(list, p{});", fixed - 1)?;
                }
                writeln!(body, "    {name} p{index} = __builtin_va_arg(list, {name});")?;
            }
            writeln!(body, "    CHECK(same{ty}(&p{index}, &{sample}));")?;
            arguments.push(sample);
        }
        let ty = self.pick_type();
        self.sample(ty)?;
        let (result, sample) = (self.types[ty].name.clone(), format!("sample{ty}[{}]", count % SAMPLES));
        let head = format!("{result} f{number}({})", parameters.join(", "));
        writeln!(self.common, "{head};")?;
        writeln!(self.callee, "{head} {{\n{body}    return {sample};\n}}")?;
        let (qualifier, arguments) = (self.pick(&["const", "const", "volatile"]), arguments.join(", "));
        writeln!(
            self.caller,
            "static void call{number}(void) {{\n    __typeof__(f{number}) *{qualifier} callee = f{number};\n    \
             {result} result = callee({arguments});\n    CHECK(same{ty}(&result, &{sample}));\n}}"
        )
    }
}
