//! The definitions of `<arm_neon.h>`, from `table/neon.txt`.
//!
//! Each intrinsic is one short line that hands its types and its instruction or expression to a helper macro.
//! There is a helper for each *shape*: the kinds of operands that an instruction has, or an expression's count.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Output, rows};

/// An instruction that takes several vectors needs them in a row. They start at this register.
const FIRST_OF_TUPLE: usize = 16;

/// A class, which is `s`, `u`, `f` or `p`, and a width.
#[derive(Clone, Copy, PartialEq)]
struct Lane(char, usize);

#[derive(Clone, PartialEq)]
enum Type {
    Void,
    Scalar(Lane),
    /// `count` vectors of `bits` bits.
    Vector {
        lane: Lane,
        bits: usize,
        count: usize,
    },
    Pointer {
        lane: Lane,
        writes: bool,
    },
    /// With the number of lanes, if it chooses one.
    Constant(Option<usize>),
    Named(String),
}

/// One row for one lane and one vector length.
struct Intrinsic {
    lane: Lane,
    bits: usize,
    /// The second lane of a row that is made for every pair.
    other: Lane,
    result: Type,
    parameters: Vec<Type>,
}

impl Lane {
    /// The lanes of a list such as `i8-32,f,p8`.
    fn list(text: &str) -> Vec<Lane> {
        let mut lanes = Vec::new();
        for item in if text == "all" { "i,f16-64,p" } else { text }.split(',') {
            let (class, widths) = item.split_at(1);
            let (least, most) = match widths {
                "" => (if class == "f" { "32" } else { "8" }, "64"),
                _ => widths.split_once('-').unwrap_or((widths, widths)),
            };
            let range = least.parse::<usize>().expect(item)..=most.parse().expect(item);
            for class in if class == "i" { "su" } else { class }.chars() {
                lanes.extend(
                    [8, 16, 32, 64].into_iter().filter(|width| range.contains(width)).map(|width| Lane(class, width)),
                );
            }
        }
        lanes.retain(|&lane| lane != Lane('p', 32));
        lanes
    }

    /// The lane after letters that widen it, narrow it or change its class.
    fn changed(self, letters: &str) -> Lane {
        letters.chars().fold(self, |Lane(class, width), letter| match letter {
            'w' => Lane(class, width * 2),
            'n' => Lane(class, width / 2),
            class => Lane(class, width),
        })
    }

    fn stem(self) -> String {
        let class = match self.0 {
            's' => "int",
            'u' => "uint",
            'f' => "float",
            _ => "poly",
        };
        format!("{class}{}", self.1)
    }

    fn suffix(self) -> String {
        format!("_{}{}", self.0, self.1)
    }

    /// How assembly names its width.
    fn letter(self) -> char {
        ['b', 'h', 's', 'd'][self.1.ilog2() as usize - 3]
    }
}

impl Type {
    fn c(&self) -> String {
        match self {
            Type::Void => "void".into(),
            Type::Scalar(lane) => format!("{}_t", lane.stem()),
            Type::Vector { lane, bits, count: 1 } => format!("{}x{}_t", lane.stem(), bits / lane.1),
            Type::Vector { lane, bits, count } => format!("{}x{}x{count}_t", lane.stem(), bits / lane.1),
            Type::Pointer { lane, writes } => format!("{}{}_t*", if *writes { "" } else { "const " }, lane.stem()),
            Type::Constant(_) => "int".into(),
            Type::Named(name) => name.clone(),
        }
    }

    fn is_constant(&self) -> bool {
        matches!(self, Type::Constant(_))
    }

    /// Its part of a shape's name.
    fn kind(&self) -> char {
        match *self {
            Type::Void => 'v',
            Type::Scalar(_) => 'e',
            Type::Vector { count, .. } => char::from(b'0' + count as u8),
            Type::Pointer { writes: true, .. } => 'o',
            Type::Pointer { .. } => 'm',
            Type::Constant(_) => 'i',
            Type::Named(_) => panic!("no instruction takes {}", self.c()),
        }
    }

    /// How a template names operand `number` of this type, in the view that follows a dot in the table.
    fn operand(&self, number: usize, view: &str) -> String {
        let (lane, bits, count) = match *self {
            Type::Vector { lane, bits, count } => (lane, bits, count),
            Type::Scalar(lane) => return format!("%{}{number}", lane.letter()),
            _ => return format!("%{number}"),
        };
        let arrangement = match view {
            "q" => return format!("%q{number}"),
            "scalar" => return Type::Scalar(lane).operand(number, ""),
            "" if bits == lane.1 && count == 1 => return format!("%d{number}"),
            "b" => format!("{}b", bits / 8),
            "lane" => lane.letter().into(),
            _ => format!("{}{}", bits / lane.1, lane.letter()),
        };
        match count {
            1 => format!("%{number}.{arrangement}"),
            _ => format!("{{v{FIRST_OF_TUPLE}.{arrangement}-v{}.{arrangement}}}", FIRST_OF_TUPLE + count - 1),
        }
    }
}

impl Intrinsic {
    fn ty(&self, code: &str) -> Type {
        let Some(at) = code.find(['V', 'D', 'Q', 'E']) else {
            return match (code, self.parameters.last()) {
                ("void", _) => Type::Void,
                ("n", _) => Type::Constant(None),
                ("lane", Some(Type::Vector { lane, bits, .. })) => Type::Constant(Some(bits / lane.1)),
                ("other", _) => Type::Vector { lane: self.other, bits: self.bits, count: 1 },
                _ => Type::Named(code.into()),
            };
        };
        let (lane, count) =
            (self.lane.changed(code[..at].trim_start_matches(['&', '*'])), code[at + 1..].parse().unwrap_or(1));
        match &code[at..=at] {
            _ if code.starts_with(['&', '*']) => Type::Pointer { lane, writes: code.starts_with('*') },
            "E" => Type::Scalar(lane),
            "V" => Type::Vector { lane, bits: self.bits, count },
            length => Type::Vector { lane, bits: if length == "D" { 64 } else { 128 }, count },
        }
    }

    /// Replaces `@`, `$` and each `<word>`. `operand` names a parameter by its number, or the result.
    fn fill(&self, text: &str, operand: &dyn Fn(Option<usize>, &str) -> String) -> String {
        let text = text.replace('@', if self.bits == 128 { "q" } else { "" }).replace('$', &self.lane.0.to_string());
        let mut pieces = text.split('<');
        let mut filled = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let Some((word, rest)) = piece.split_once('>').filter(|(word, _)| !word.contains(' ')) else {
                filled += &format!("<{piece}");
                continue;
            };
            filled += &match word.split_once('.').unwrap_or((word, "")) {
                ("r", view) => operand(None, view),
                (name @ ("a" | "b" | "c" | "d"), view) => operand(Some(usize::from(name.as_bytes()[0] - b'a')), view),
                ("or", _) => "|".into(),
                ("high", _) => if self.bits == 128 { "_high" } else { "" }.into(),
                ("letter", _) => self.lane.letter().into(),
                ("bytes", _) => (self.lane.1 / 8).to_string(),
                ("everywhere", _) => vec![operand(Some(0), ""); self.bits / self.lane.1].join(","),
                ("_other", _) => self.other.suffix(),
                _ => word
                    .strip_prefix('_')
                    .map_or_else(|| self.ty(word).c(), |letters| self.lane.changed(letters).suffix()),
            };
            filled += rest;
        }
        filled
    }

    fn values(&self) -> impl Iterator<Item = (usize, &Type)> {
        self.parameters.iter().enumerate().filter(|(_, ty)| !ty.is_constant())
    }

    /// The statement that evaluates the arguments into `variable`, within a helper.
    fn gathering(&self, variable: &str) -> String {
        let members: String = self.values().map(|(number, _)| format!("T{number} __{number}; ")).collect();
        format!("struct {{ {members}__neon_end __end; }} {variable} = {{ __VA_ARGS__, (__neon_end){{}} }};")
    }

    /// The shape's name, its further parameters, its statements, and this intrinsic's arguments for them.
    fn as_expression(&self, expression: &str, row: usize) -> [String; 4] {
        // The expression may pass its variable to another intrinsic, so each row has its own.
        let operand = |number: Option<usize>, _: &str| match (number.expect(expression), &self.parameters) {
            (number, parameters) if parameters[number].is_constant() => self.constant(number),
            (number, _) => format!("__{row}.__{number}"),
        };
        let shape: String = self.values().map(|(number, _)| number.to_string()).collect();
        let arguments = format!("__{row},({})", self.fill(expression, &operand).replace(", ", ","));
        [format!("c{shape}"), "variable, value".into(), format!("{} (R)value;", self.gathering("variable")), arguments]
    }

    fn constant(&self, number: usize) -> String {
        match self.parameters[number] {
            Type::Constant(Some(count)) => format!("__neon_lane(p{number},{count})"),
            _ => format!("(p{number})"),
        }
    }

    /// The same for an instruction. After `+` it overwrites its first vector.
    fn as_instruction(&self, instruction: &str) -> [String; 4] {
        let is_vector = |ty: &Type| matches!(ty, Type::Vector { .. });
        let tied = self.parameters.iter().position(is_vector).filter(|_| instruction.starts_with('+'));
        let (mut statements, mut outputs, mut inputs) = (self.gathering("__in"), Vec::new(), Vec::new());
        let start = |part: &str| {
            tied.map_or(String::new(), |number| format!(" = (__typeof__(__out{part}))__in.__{number}{part}"))
        };
        let (output, mut value) = (if tied.is_some() { "+w" } else { "=w" }, "__out;".to_owned());
        let register = |at: usize| format!("__part{at} __asm__(\"v{}\")", FIRST_OF_TUPLE + at);
        match self.result {
            Type::Void => value.clear(),
            Type::Scalar(_) => {
                statements += " R __out __attribute__((__vector_size__(16)));";
                (outputs, value) = (vec!["\"=w\"(__out)".into()], "__out[0];".into());
            }
            Type::Vector { count: count @ 2.., .. } => {
                statements += " R __out;";
                for at in 0..count {
                    _ = write!(
                        statements,
                        " register __typeof__(__out.val[0]) {}{};",
                        register(at),
                        start(&format!(".val[{at}]"))
                    );
                    outputs.push(format!("\"{output}\"(__part{at})"));
                    value.insert_str(0, &format!("__out.val[{at}] = __part{at}; "));
                }
            }
            _ => {
                _ = write!(statements, " R __out{};", start(""));
                outputs.push(format!("\"{output}\"(__out)"));
            }
        }
        if self.result == Type::Void {
            outputs.push("\"+Q\"(*(__neon_bytes *)__in.__0)".into());
        }
        let (mut numbers, mut further, mut constants) = (Vec::new(), "text".to_owned(), String::new());
        for (number, ty) in self.parameters.iter().enumerate() {
            numbers.push(if ty.kind() == 'o' { 0 } else { outputs.len() + inputs.len() });
            match *ty {
                _ if tied == Some(number) || ty.kind() == 'o' => {}
                Type::Pointer { .. } => inputs.push(format!("\"Q\"(*(const __neon_bytes *)__in.__{number})")),
                Type::Constant(_) => {
                    _ = write!(further, ", number{number}");
                    _ = write!(constants, ",{}", self.constant(number));
                    inputs.push(format!("\"i\"(number{number})"));
                }
                Type::Vector { count: count @ 2.., .. } => {
                    for at in 0..count {
                        _ = write!(statements, " register __auto_type {} = __in.__{number}.val[{at}];", register(at));
                        inputs.push(format!("\"w\"(__part{at})"));
                    }
                }
                _ => inputs.push(format!("\"w\"(__in.__{number})")),
            }
        }
        _ = write!(statements, " __asm__(text : {} : {}); {value}", outputs.join(", "), inputs.join(", "));

        let template = match instruction.trim_start_matches('+') {
            quoted if quoted.starts_with('"') => quoted.to_owned(),
            mnemonic => {
                let sources = (0..self.parameters.len()).filter(|&number| tied != Some(number));
                format!(
                    "\"{mnemonic} <r>{}\"",
                    String::from_iter(sources.map(|number| format!(",<{}>", char::from(b'a' + number as u8))))
                )
            }
        };
        let operand = |number: Option<usize>, view: &str| match number {
            Some(number) => self.parameters[number].operand(numbers[number], view),
            None => self.result.operand(0, view),
        };
        let kinds: String = [&self.result].into_iter().chain(&self.parameters).map(Type::kind).collect();
        [
            format!("{}{kinds}", if tied.is_some() { 't' } else { 'a' }),
            further,
            statements,
            self.fill(&template, &operand) + &constants,
        ]
    }

    /// A line of the test's list, which draws each argument from a pool of its kind.
    fn call(&self, name: &str) -> String {
        let argument = |(place, ty): (usize, &Type)| match *ty {
            Type::Constant(count) => count.map_or(1, |count| count - 1).to_string(),
            Type::Pointer { .. } => format!("({})POINTER({place})", ty.c()),
            Type::Scalar(Lane('f', width @ 32..)) | Type::Vector { lane: Lane('f', width @ 32..), .. } => {
                format!("{}({}, {place})", if width == 32 { "FLOATS" } else { "DOUBLES" }, ty.c())
            }
            _ => format!("BITS({}, {place})", ty.c()),
        };
        let arguments = Vec::from_iter(self.parameters.iter().enumerate().map(argument)).join(", ");
        format!(
            "CALL{}({}, {name}, {name}({arguments}))\n",
            if self.result == Type::Void { "_VOID" } else { "" },
            self.result.c()
        )
    }
}

#[derive(Default)]
struct Header {
    helpers: BTreeMap<String, String>,
    definitions: String,
    calls: String,
    extension: Option<String>,
}

impl Header {
    fn add_row(&mut self, row: usize, line: &str) {
        let (head, expression) =
            line.split_once(" = ").map_or((line, None), |(head, expression)| (head, Some(expression)));
        let mut words = head.splitn(5, ' ');
        let [lengths, name, lanes, signature] = [(); 4].map(|()| words.next().expect(line));
        let (instruction, lanes) = (words.next(), Lane::list(lanes));
        let (result, parameters) = signature.trim_end_matches(')').split_once('(').expect(line);
        for bits in lengths.chars().map(|length| if length == 'd' { 64 } else { 128 }) {
            for &lane in &lanes {
                for &other in lanes.iter().filter(|&&other| (other != lane) == (result == "other")) {
                    let mut intrinsic = Intrinsic { lane, bits, other, result: Type::Void, parameters: Vec::new() };
                    intrinsic.result = intrinsic.ty(result);
                    parameters.split(',').for_each(|code| intrinsic.parameters.push(intrinsic.ty(code)));
                    // The compiler has registers for vectors of 128 bits alone, so only there is C as good.
                    let parts = match (instruction, expression) {
                        (Some(_), Some(expression)) if bits == 128 => intrinsic.as_expression(expression, row),
                        (Some(instruction), _) => intrinsic.as_instruction(instruction),
                        (None, expression) => intrinsic.as_expression(expression.expect(line), row),
                    };
                    let name = if name.contains("<_>") { name.to_owned() } else { format!("{name}<_>") };
                    self.define(&intrinsic.fill(&name, &|_, _| String::new()), &intrinsic, parts);
                }
            }
        }
    }

    fn define(&mut self, name: &str, intrinsic: &Intrinsic, [shape, further, statements, arguments]: [String; 4]) {
        let types: String = intrinsic.values().map(|(number, _)| format!("T{number}, ")).collect();
        let helper = format!("#define __neon_{shape}(R, {types}{further}, ...) __extension__({{ {statements} }})\n");
        assert_eq!(*self.helpers.entry(shape.clone()).or_insert_with(|| helper.clone()), helper);
        let named = |number: usize| format!("p{number}");
        let (parameters, values) = match intrinsic.parameters.iter().any(Type::is_constant) {
            true => (
                Vec::from_iter((0..intrinsic.parameters.len()).map(named)).join(","),
                Vec::from_iter(intrinsic.values().map(|(number, _)| named(number))).join(","),
            ),
            false => ("...".into(), "__VA_ARGS__".into()),
        };
        let types: String = intrinsic.values().map(|(_, ty)| ty.c() + ",").collect();
        let mut body = format!("__neon_{shape}({},{types}{arguments},{values})", intrinsic.result.c());
        if let Some(extension) = &self.extension {
            body = format!("(__brisk_needs_{extension}(),{body})");
        }
        _ = writeln!(self.definitions, "#define {name}({parameters}) {body}");
        if !name.starts_with('_') {
            self.calls += &intrinsic.call(name);
        }
    }
}

pub fn generate() -> std::io::Result<Output> {
    let (mut header, mut text) = (Header::default(), String::new());
    for (row, line) in rows("neon")?.iter().enumerate() {
        match line.strip_prefix("needs ") {
            Some(extension) => header.extension = Some(extension.into()),
            None => header.add_row(row, line),
        }
    }
    for (lane, bits) in Lane::list("all").into_iter().flat_map(|lane| [(lane, 64), (lane, 128)]) {
        let name = |count| Type::Vector { lane, bits, count }.c();
        _ = writeln!(
            text,
            "typedef {} {} __attribute__((__vector_size__({})));",
            Type::Scalar(lane).c(),
            name(1),
            bits / 8
        );
        (2..=4).for_each(|count| {
            _ = writeln!(text, "typedef struct {0} {{ {1} val[{count}]; }} {0};", name(count), name(1))
        });
    }
    text.extend(header.helpers.into_values().chain([header.definitions]));
    Ok(Output { definitions: [("arm_neon.h".into(), text)].into(), calls: header.calls })
}
