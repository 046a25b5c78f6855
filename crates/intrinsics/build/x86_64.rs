//! The definitions of the `<immintrin.h>` family.
//!
//! An intrinsic is plain C where that says the same, and otherwise an `asm` of its one instruction.
//! It is an inline function, as in gcc, unless it needs a constant, lists lanes or belongs to MMX or AVX-512. Those
//! are macros, which cost almost nothing until they are used.

use std::fmt::Write;

use crate::{Output, guard, rows};

const TABLES: [&str; 5] = ["sse", "avx", "avx512", "rounding", "scalar"];
const NEWEST_HEADER: &str = "immintrin.h";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Void,
    Vector,
    Integer,
    Mask,
    Constant,
    /// The instruction reads or writes what it points to.
    Pointer,
    /// A result that is a condition of the flags.
    Flag,
}

#[derive(Clone)]
struct Type {
    c: String,
    kind: Kind,
    /// The code in the table.
    code: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Masking {
    None,
    Merge,
    Zero,
}

/// One row at one vector length.
#[derive(Clone)]
struct Intrinsic {
    name: String,
    bits: usize,
    result: Type,
    parameters: Vec<Type>,
    /// Without its `+` and its order.
    instruction: String,
    overwrites_first: bool,
    /// The parameters in the order of Intel's operands.
    order: Vec<usize>,
    mask: Option<Type>,
    expression: Option<String>,
}

pub fn generate() -> Result<Output, Box<dyn std::error::Error>> {
    let (mut output, mut place) = (Output::default(), String::new());
    for table in TABLES {
        for line in rows(table)? {
            match line.split_once(' ').ok_or("a row is too short")? {
                ("in", name) => place = name.into(),
                (lengths, row) => {
                    lengths.chars().try_for_each(|length| output.add(&Intrinsic::parse(length, row), &place))?
                }
            }
        }
    }
    Ok(output)
}

impl Type {
    fn parse(code: &str, bits: usize) -> Type {
        let (kind, c) = match code.as_bytes() {
            b"void" => (Kind::Void, "void".into()),
            b"m" => (Kind::Vector, "__m64".into()),
            b"float" | b"double" => (Kind::Vector, code.into()),
            b"imm" | b"n" | b"round" | b"sae" => (Kind::Constant, "int".into()),
            b"i64" => (Kind::Integer, "long long".into()),
            b"u64" => (Kind::Integer, "unsigned long long".into()),
            b"u32" | b"u16" | b"u8" => (
                Kind::Integer,
                ["unsigned char", "unsigned short", "", "unsigned"][code[1..].parse::<usize>().expect(code) / 8 - 1]
                    .into(),
            ),
            [b'?', ..] => (Kind::Flag, "int".into()),
            [b'k', ..] => (Kind::Mask, format!("__mmask{}", (bits / code[1..].parse::<usize>().expect(code)).max(8))),
            [b'K', ..] => (Kind::Mask, format!("__mmask{}", &code[1..])),
            [b'&', ..] => (Kind::Pointer, format!("const {} *", Type::parse(&code[1..], bits).c)),
            [b'*', ..] => (Kind::Pointer, format!("{} *", Type::parse(&code[1..], bits).c)),
            [lane @ (b'i' | b'f' | b'd' | b'b' | b'x'), length @ ..]
                if length.iter().all(|letter| b"12hqeu".contains(letter)) =>
            {
                let lengths = [(b'1', 128), (b'2', 256), (b'h', bits / 2), (b'q', bits / 4), (b'e', bits / 8)];
                let bits =
                    lengths.iter().find(|found| length.contains(&found.0)).map_or(bits, |found| found.1).max(128);
                let lane = match lane {
                    b'f' => "",
                    b'd' => "d",
                    b'b' => "bh",
                    _ => "i",
                };
                (Kind::Vector, format!("__m{bits}{lane}{}", if length.contains(&b'u') { "_u" } else { "" }))
            }
            _ => (Kind::Integer, code.into()),
        };
        Type { c, kind, code: code.into() }
    }

    /// The suffix of `kmov` for a mask.
    fn mask_suffix(&self) -> &str {
        match &self.c[7..] {
            "64" => "q",
            "32" => "d",
            _ => "w",
        }
    }

    /// How a template names operand `number` of this type.
    fn reference(&self, number: usize) -> String {
        let is_wide = self.c.ends_with("long") || self.c.ends_with("64");
        let modifier = if !matches!(self.kind, Kind::Integer | Kind::Mask) {
            ""
        } else if is_wide {
            "q"
        } else {
            "k"
        };
        format!("%{modifier}{number}")
    }
}

fn parameter_name(number: usize) -> String {
    if number < 10 { format!("__{}", char::from(b'a' + number as u8)) } else { format!("__a{number}") }
}

impl Intrinsic {
    fn parse(length: char, row: &str) -> Intrinsic {
        let (bits, prefix) = match length {
            '2' => (256, "_mm256_"),
            '5' => (512, "_mm512_"),
            '1' => (128, "_mm_"),
            _ => (128, ""),
        };
        let mut row = row.replace('#', &bits.to_string()).replace("@_", prefix);
        for (lane, size) in [
            ("qi", 8),
            ("hi", 16),
            ("si", 32),
            ("di", 64),
            ("qu", 8),
            ("hu", 16),
            ("su", 32),
            ("du", 64),
            ("sf", 32),
            ("df", 64),
        ] {
            row = row.replace(&format!("${lane}"), &format!("__v{}{lane}", bits / size));
            row = row.replace(&format!("$everywhere{size}"), &vec!["__a"; bits / size].join(", "));
        }
        let (words, expression) =
            row.split_once(" = ").map_or((&*row, None), |(words, expression)| (words, Some(expression.to_string())));
        let words: Vec<_> = words.split_whitespace().collect();
        let (result, parameters) = words[1].trim_end_matches(')').split_once('(').expect(&row);
        // `char/8` stands for as many as there are lanes of 8 bits.
        let repeated = |code| {
            let (code, count) = str::split_once(code, '/')
                .map_or((code, 1), |(code, lane)| (code, bits / lane.parse::<usize>().expect(lane)));
            vec![Type::parse(code, bits); count]
        };
        let parameters: Vec<_> = parameters.split_terminator(',').flat_map(repeated).collect();
        let word = words.get(2).unwrap_or(&"");
        let (instruction, order) =
            word.trim_start_matches('+').split_once(':').unwrap_or((word.trim_start_matches('+'), ""));
        let order = if order.is_empty() {
            (0..parameters.len()).collect()
        } else {
            order.bytes().map(|letter| usize::from(letter - b'a')).collect()
        };
        let mut names: Vec<_> = (0..parameters.len()).map(parameter_name).collect();
        let forwards = names.join(", ");
        names.reverse();
        Intrinsic {
            name: format!("{prefix}{}", words[0]),
            bits,
            result: Type::parse(result, bits),
            parameters,
            instruction: instruction.into(),
            overwrites_first: word.starts_with('+'),
            order,
            mask: words.get(3).map(|code| Type::parse(code, bits)),
            expression: expression
                .map(|text| text.replace("$forwards", &forwards).replace("$backwards", &names.join(", "))),
        }
    }

    /// Whether the destination is a source in the VEX form too.
    fn accumulates(&self) -> bool {
        self.overwrites_first && (self.instruction.starts_with('v') || self.result.kind != Kind::Vector)
    }

    /// The parameters of the form with this masking, each with its name.
    fn signature(&self, masking: Masking) -> Vec<(Type, String)> {
        let mut all: Vec<_> = self.parameters.iter().cloned().zip((0..).map(parameter_name)).collect();
        let Some(mask) = self.mask.clone().filter(|_| masking != Masking::None) else { return all };
        let keeps_first = masking == Masking::Merge && (self.accumulates() || self.result.kind == Kind::Void);
        all.insert(keeps_first.into(), (mask, "__k".into()));
        if masking == Masking::Merge && !keeps_first && self.result.kind == Kind::Vector {
            all.insert(0, (self.result.clone(), "__old".into()));
        }
        all
    }

    fn assembly(&self, masking: Masking, is_legacy: bool) -> String {
        let Intrinsic { result, instruction, .. } = self;
        let has_destination = !matches!(result.kind, Kind::Void | Kind::Flag);
        // Operand 0 is the result, or else the memory that is written.
        let (mut inputs, mut output, mut operands) = (Vec::new(), String::new(), Vec::new());
        let first_input = usize::from(
            result.kind != Kind::Void || self.parameters.first().is_some_and(|first| first.code.starts_with('*')),
        );
        let mut input = |constraint: &str, value: String| {
            inputs.push(format!("\"{constraint}\"({value})"));
            first_input + inputs.len() - 1
        };
        let mut rounding = None;
        let is_tied = self.accumulates() || self.overwrites_first && is_legacy;
        match result.kind {
            Kind::Mask => operands.push("%%k2".into()),
            Kind::Vector if is_tied && is_legacy && !instruction.starts_with("sha") => operands.push("%d0".into()),
            _ => operands.extend(has_destination.then(|| result.reference(0))),
        }
        for (position, &number) in self.order.iter().enumerate() {
            let (parameter, name) = (&self.parameters[number], parameter_name(number));
            let number = match parameter.kind {
                _ if position == 0 && is_tied => {
                    input("0", name);
                    continue;
                }
                Kind::Pointer if parameter.code.starts_with('*') => {
                    output = format!("\"+m\"(*(__brisk_bytes *)({name}))");
                    0
                }
                Kind::Pointer => input("m", format!("*(const __brisk_bytes *)({name})")),
                Kind::Constant => input("i", format!("{name} & 255")),
                Kind::Vector => input("x", name),
                _ => input("r", name),
            };
            if matches!(&*parameter.code, "round" | "sae") {
                rounding = Some((&parameter.code, number, operands.len()));
            } else {
                operands.push(parameter.reference(number));
            }
        }
        let (mut before, mut after) = (String::new(), String::new());
        if let Some(mask) = self.mask.as_ref().filter(|_| masking != Masking::None) {
            before = format!("kmov{} {}, %%k1; ", mask.mask_suffix(), mask.reference(input("r", "__k".into())));
            operands[0] += if masking == Masking::Zero { "%{%%k1%}%{z%}" } else { "%{%%k1%}" };
            if masking == Masking::Merge && result.kind == Kind::Vector && !is_tied {
                input("0", "__old".into());
            }
        }
        if result.kind == Kind::Mask {
            after = format!("; kmov{} %%k2, {}", result.mask_suffix(), result.reference(0));
        }
        let is_vector = self.parameters.iter().chain([result]).any(|found| found.kind == Kind::Vector);
        let prefix = if instruction.starts_with('v') || instruction.starts_with("sha") || !is_vector {
            ""
        } else if is_legacy {
            "%v"
        } else {
            "v"
        };
        operands.reverse();
        let (start, inputs) = (format!("{before}{prefix}{instruction} "), inputs.join(", "));
        let template = match rounding {
            None => format!("\"{start}{}{after}\"", operands.join(", ")),
            Some((kind, number, later)) => {
                let (head, tail) = operands.split_at(operands.len() - later);
                let head = String::from_iter(head.iter().flat_map(|operand| [operand, ", "]));
                format!("__brisk_{kind}(\"%c{number}\", \"{start}{head}\", \"{}{after}\")", tail.join(", "))
            }
        };
        match result.kind {
            Kind::Void => format!("__brisk_do({template} : {output} : {inputs})"),
            Kind::Flag => format!("__brisk_asm(int, \"=@cc{}\", {template}, {inputs})", &result.code[1..]),
            Kind::Vector => format!("__brisk_asm({}, \"=x\", {template}, {inputs})", result.c),
            _ => format!("__brisk_asm({}, \"=r\", {template}, {inputs})", result.c),
        }
    }
}

impl Output {
    /// `place` is a header, and after a space any extension that its functions need.
    fn add(&mut self, intrinsic: &Intrinsic, place: &str) -> std::fmt::Result {
        let forms = match (&intrinsic.mask, intrinsic.result.kind) {
            (None, _) => &[Masking::None][..],
            (_, Kind::Vector) => &[Masking::None, Masking::Merge, Masking::Zero],
            _ => &[Masking::None, Masking::Merge],
        };
        for &masking in forms {
            let is_oldest = intrinsic.bits == 128 && masking == Masking::None;
            // A name with `!` has only masked forms.
            let name = match (masking, intrinsic.name.replace('!', "")) {
                (Masking::None, name) if name != intrinsic.name => continue,
                (Masking::None, name) => name,
                (_, name) => {
                    let (prefix, rest) = name[1..].split_once('_').unwrap_or_default();
                    format!("_{prefix}_mask{}_{rest}", if masking == Masking::Zero { "z" } else { "" })
                }
            };
            let body = match &intrinsic.expression {
                Some(expression) if is_oldest || intrinsic.instruction.is_empty() => expression.clone(),
                _ => intrinsic.assembly(masking, is_oldest && !intrinsic.instruction.starts_with('v')),
            };
            self.define(
                if is_oldest { place } else { NEWEST_HEADER },
                &name,
                intrinsic,
                &intrinsic.signature(masking),
                &body,
            )?;
        }
        Ok(())
    }

    fn define(
        &mut self,
        place: &str,
        name: &str,
        intrinsic: &Intrinsic,
        parameters: &[(Type, String)],
        body: &str,
    ) -> std::fmt::Result {
        let (header, extension) = place.split_once(' ').unwrap_or((place, ""));
        let (out, result) = (self.definitions.entry(header.into()).or_default(), &intrinsic.result.c);
        let list = |item: fn(&(Type, String)) -> String| parameters.iter().map(item).collect::<Vec<_>>().join(", ");
        let words: Vec<_> = body.split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        let parameter_in = |word: &str| {
            parameters.iter().find(|(_, name)| word.trim_end_matches(|letter: char| !letter.is_alphanumeric()) == name)
        };
        let has =
            |wanted: fn(&Type) -> bool| parameters.iter().map(|found| &found.0).chain([&intrinsic.result]).any(wanted);
        let is_used_once = |(_, name): &(Type, String)| {
            words.iter().filter(|word| parameter_in(word).is_some_and(|found| found.1 == *name)).count() == 1
        };
        let is_rare = intrinsic.bits == 512 || has(|found| found.kind == Kind::Mask || found.code == "m");
        // A list of lanes is a constant of the program only if the compiler sees them where they are written.
        let lists_lanes = name.contains("_set") && !name.contains("_mask") && parameters.len() > 1;
        if has(|found| found.kind == Kind::Constant) || (is_rare || lists_lanes) && parameters.iter().all(is_used_once)
        {
            // Its arguments may come out of one macro.
            let name = if lists_lanes {
                writeln!(out, "#define {name}(...) __brisk{name}(__VA_ARGS__)")?;
                format!("__brisk{name}")
            } else {
                name.into()
            };
            let converted = |word: &&str| {
                parameter_in(word)
                    .map_or(word.to_string(), |(found, name)| word.replace(name, &format!("(({})({name}))", found.c)))
            };
            let body: String = words.iter().map(converted).collect();
            let needed = match intrinsic.bits {
                _ if lists_lanes => "",
                _ if intrinsic.bits == 512 || has(|found| found.kind == Kind::Mask) => "avx512f",
                256 => "avx",
                _ if extension.is_empty() && intrinsic.instruction.starts_with('v') => "avx",
                _ => extension,
            };
            let check = if needed.is_empty() {
                String::new()
            } else {
                format!("__brisk_needs_{}(), ", needed.replace('.', "_"))
            };
            writeln!(
                out,
                "#define {name}({}) ({check}__extension__({result})({body}))",
                list(|found| found.1.clone())
            )?;
        } else {
            let declared =
                if parameters.is_empty() { "void".into() } else { list(|(found, name)| format!("{} {name}", found.c)) };
            let action = if result == "void" { String::new() } else { format!("return ({result})") };
            // A wide vector is passed in a register only where there are such registers, so caller and callee must agree.
            let inline = match (intrinsic.bits, extension) {
                (128, "") => "__brisk_inline".into(),
                (128, _) => format!("__brisk_inline_for({extension})"),
                (bits, _) => format!("__brisk_inline_for({})", if bits == 256 { "avx" } else { "avx512f" }),
            };
            writeln!(out, "{inline} {result} {name}({declared}) {{ {action}({body}); }}")?;
        }
        let argument = |(place, (found, _)): (usize, &(Type, String))| {
            let pool = match (found.kind, &found.code[..1]) {
                (Kind::Constant, "r") => return "10".into(),
                (Kind::Constant, "s") => return "8".into(),
                (Kind::Constant, code) => return if code == "n" { "1" } else { "0x93" }.into(),
                (Kind::Pointer, _) => return format!("({})POINTER({place})", found.c),
                (_, "x") => "INDEXES",
                (_, "d") => "DOUBLES",
                (_, "f") => "FLOATS",
                _ => "BITS",
            };
            format!("{pool}({}, {place})", found.c)
        };
        let arguments = parameters.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ");
        let call =
            format!("CALL{}({result}, {name}, {name}({arguments}))", if result == "void" { "_VOID" } else { "" });
        writeln!(self.calls, "#ifdef {}\n{call}\n#endif", guard(header))
    }
}
