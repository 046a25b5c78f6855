//! Turns the text files in `table` into static arrays, so that the compiler parses nothing at start-up.
//! The arrays hold no pointers, which the loader would have to relocate.

#[path = "src/table/row.rs"]
mod row;

use std::fmt::Write;

use row::{Class, Flags, Place, Role, Row, Spec, Template, Width};

const FILES: [&str; 4] = ["integer", "x87", "vector", "avx512"];
const NO_OPERAND: Spec =
    Spec { place: Place::None, class: Class::None, width: Width::Bytes(0), role: Role::Use, memory: false };

/// A row as it is written, after the repetitions of `for`.
#[derive(Clone)]
struct Line {
    name: String,
    operands: Vec<String>,
    encoding: String,
    attributes: Vec<String>,
}

struct Mnemonic {
    name: String,
    att: String,
    intel: String,
    rows: Vec<Row>,
}

#[derive(Default)]
struct Table {
    mnemonics: Vec<Mnemonic>,
    operand_lists: Vec<[Spec; 4]>,
    aliases: Vec<(String, String)>,
    quick_count: usize,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=table");
    let (mut table, mut twins) = (Table::default(), Vec::new());
    for file in FILES {
        let text = std::fs::read_to_string(format!("table/{file}.txt"))?;
        for line in repeat(&text) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["end-of-quick"] => table.quick_count = table.mnemonics.len(),
                ["alias", name, of] => table.aliases.push((name.into(), of.into())),
                [name, operands, encoding, ref attributes @ ..] => {
                    let operands = operands.split(',').filter(|&text| text != "-").map(String::from).collect();
                    let attributes = attributes.iter().flat_map(|text| split_attributes(text)).collect();
                    let line = Line { name: name.into(), operands, encoding: encoding.into(), attributes };
                    twins.extend(line.twins());
                    // Mnemonics of AVX wait until the quick ones have their numbers.
                    if line.name.starts_with('v') { twins.push(line) } else { table.add(&line) }
                }
                _ => return Err(format!("{file}.txt: a row is too short: {line}").into()),
            }
        }
    }
    // VEX is shorter than EVEX, so it is tried first, unless it came later and must be asked for.
    twins.sort_by_key(|line| line.encoding.starts_with("E.") && !line.has("first"));
    twins.iter().for_each(|line| table.add(line));
    std::fs::write(std::env::var("OUT_DIR")? + "/table.rs", table.source()?)?;
    Ok(())
}

/// Expands each `for`, and drops comments.
fn repeat(text: &str) -> Vec<String> {
    let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let mut expanded = Vec::new();
    while let Some(line) = lines.next() {
        let Some(items) = line.strip_prefix("for ") else {
            expanded.push(line.into());
            continue;
        };
        let body: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(' '))).collect();
        for item in items.split_whitespace() {
            let fill = |line: String, (at, part)| line.replace(&format!("${at}"), part);
            expanded.extend(body.iter().map(|&line| item.split(':').enumerate().fold(line.into(), fill)));
        }
    }
    expanded
}

fn split_attributes(text: &str) -> Vec<String> {
    if text.contains(':') { vec![text.into()] } else { text.split(',').map(String::from).collect() }
}

impl Line {
    fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|present| present == attribute)
    }

    fn vex_repeats(&self) -> bool {
        self.has("v") && self.operands.first().is_some_and(|first| first.starts_with(['+', '~']))
    }

    /// The MMX, VEX and EVEX rows that its attributes ask for.
    fn twins(&self) -> Vec<Line> {
        let mut twins = Vec::new();
        if self.has("m") {
            let narrow = |operand: &String| match operand.contains(['V', 'W', 'U']) {
                true => operand.replace('V', "P").replace('W', "Q").replace('U', "N").replace(['x', 'o'], "q"),
                false => operand.clone(),
            };
            let operands = self.operands.iter().map(narrow).collect();
            twins.push(Line { operands, encoding: self.encoding.replacen("66.", "", 1), ..self.clone() });
        }
        let mut vex = self.clone();
        if self.has("v") {
            (vex.name, vex.encoding) = (format!("v{}", self.name), format!("V.{}", self.encoding));
            if self.vex_repeats() {
                let first = self.operands[0][1..].to_string();
                let held_apart = format!("H{}", &first[1..]);
                let pair = if first.starts_with('U') { [held_apart, first] } else { [first, held_apart] };
                vex.operands.splice(..1, [format!("={}", pair[0]), pair[1].clone()]);
            }
            twins.push(vex.clone());
        }
        if ["e", "e0", "e1"].iter().any(|attribute| self.has(attribute)) {
            let encoding = vex.encoding.replacen("V.", if self.has("e1") { "E.W1." } else { "E." }, 1);
            twins.push(Line { encoding, ..vex });
        }
        twins
    }
}

fn parse_operand(text: &str) -> Spec {
    let role = match text.as_bytes()[0] {
        b'=' | b'~' => Role::Def,
        b'+' => Role::UseDef,
        _ => Role::Use,
    };
    let text = text.trim_start_matches(['=', '~', '+']);
    let hidden =
        |number, class, bytes| Spec { place: Place::Hidden(number), class, width: Width::Bytes(bytes), ..NO_OPERAND };
    match text {
        "cl" => return hidden(1, Class::General, 1),
        "dx" => return hidden(2, Class::General, 2),
        "xmm0" => return hidden(16, Class::Vector, 16),
        "st" => return hidden(48, Class::X87, 0),
        _ => {}
    }
    let (letter, width) = text.split_at(1);
    let classes = [
        ("GERBZA", Class::General),
        ("VWUHL", Class::Vector),
        ("PQN", Class::Mmx),
        ("KYOF", Class::Mask),
        ("T", Class::X87),
        ("S", Class::Segment),
        ("C", Class::Control),
        ("D", Class::Debug),
        ("X", Class::VectorIndex),
        ("MI1J", Class::None),
    ];
    let places = [
        ("GVPKSCD", Place::Reg),
        ("ERWUQNYOMX", Place::Rm),
        ("BHF", Place::Vvvv),
        ("ZT", Place::Opcode),
        ("L", Place::Trailing),
        ("A", Place::Accumulator),
        ("I", Place::Immediate),
        ("1", Place::One),
        ("J", Place::Target),
    ];
    let width = match width {
        "" | "n" => Width::Bytes(0),
        "t" => Width::Bytes(10),
        "v" | "y" | "a" => Width::Size,
        "l" => Width::Loose,
        "s" => Width::SignedByte,
        "z" => Width::UpToDword,
        _ => match ("bwdqou".find(width), "xhfe".find(width)) {
            (Some(log2), _) => Width::Bytes(1 << log2),
            (_, shift) => Width::Length(shift.expect(text) as u8),
        },
    };
    let class = classes.iter().find(|(letters, _)| letters.contains(letter)).expect(text).1;
    let place = places.iter().find(|(letters, _)| letters.contains(letter)).expect(text).1;
    Spec { place, class, width, role, memory: "EWQYMX".contains(letter) }
}

fn hexadecimal_sum(text: &str) -> u8 {
    text.split('+').map(|part| u8::from_str_radix(part, 16).expect(text)).sum()
}

fn parse_encoding(text: &str, row: &mut Row) {
    let (parts, last) = text.rsplit_once('.').unwrap_or(("", text));
    for part in parts.split_terminator('.') {
        match part {
            "V" => row.flags |= Flags::VEX,
            "E" => row.flags |= Flags::EVEX,
            "W0" => {}
            "W1" => row.flags |= Flags::W,
            "L1" => row.flags |= Flags::L,
            "0F" => row.map = 1,
            "0F38" => row.map = 2,
            "0F3A" => row.map = 3,
            _ => row.prefix = hexadecimal_sum(part),
        }
    }
    let (opcode, modrm) = last.split_once('/').unwrap_or((last, ""));
    row.opcode = hexadecimal_sum(opcode);
    if !modrm.is_empty() {
        row.modrm = hexadecimal_sum(modrm);
        row.flags |= if modrm.len() == 1 { Flags::DIGIT } else { Flags::FIXED_MODRM };
    }
    if row.map == 0 && (0xd8..=0xdf).contains(&row.opcode) {
        row.flags |= Flags::VOLATILE;
    }
}

fn apply_attribute(text: &str, row: &mut Row) {
    let registers = |list: &str| {
        let names = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
        let number =
            |name| if name == "xmm0" { 16 } else { names.iter().position(|&known| known == name).expect(text) };
        list.split(',').fold(0, |mask, name| mask | 1 << number(name))
    };
    let is_vector_encoded = row.has(Flags::VEX | Flags::EVEX);
    match text.split_once(':') {
        Some(("use", list)) => row.uses |= registers(list),
        Some(("def", list)) => row.defs |= registers(list),
        Some(("size", "a")) => (row.sizes, row.flags) = (row::INTEGER_SIZES, row.flags | Flags::BYTE_OPCODE),
        Some(("size", letters)) if letters.contains(['x', 'y', 'z']) && !is_vector_encoded => {}
        Some(("size", letters)) => {
            let sizes = letters.chars().fold(0, |mask, letter| mask | 1 << "bwdqxyz".find(letter).expect(text));
            row.sizes = if row.has(Flags::VEX) { sizes & 0x3f } else { sizes };
        }
        _ => {
            row.flags |= match text {
                "v" | "e" | "e0" | "e1" | "m" | "first" => Flags::empty(),
                "bc" | "er" | "sae" if !row.has(Flags::EVEX) => Flags::empty(),
                "load" if !row.has(Flags::VEX) => Flags::empty(),
                "xy" if !is_vector_encoded => Flags::empty(),
                "f" => Flags::WRITES_FLAGS,
                "rf" => Flags::READS_FLAGS,
                "vol" => Flags::VOLATILE,
                "com" => Flags::COMMUTATIVE,
                "nofold" => Flags::NO_FOLD,
                "cc" => Flags::CONDITION,
                "bc" => Flags::BROADCAST,
                "er" => Flags::ROUNDING,
                "sae" => Flags::NO_EXCEPTIONS,
                "load" => Flags::LOAD_FORM,
                "q" => Flags::SUFFIX_Q,
                "xy" => Flags::SUFFIX_LENGTH,
                "word" => Flags::WORD_REGISTER,
                "stack" => {
                    row.sizes = 0b1010;
                    Flags::STACK | Flags::VOLATILE
                }
                _ => Flags::from_name(&text.to_uppercase()).expect(text),
            }
        }
    }
}

impl Table {
    fn add(&mut self, line: &Line) {
        let flags = if line.vex_repeats() { Flags::VEX_REPEATS } else { Flags::empty() };
        let mut row =
            Row { flags, uses: 0, defs: 0, operands: 0, kinds: 0, sizes: 0, prefix: 0, map: 0, opcode: 0, modrm: 0 };
        parse_encoding(&line.encoding, &mut row);
        let (mut specs, mut position) = ([NO_OPERAND; 4], 0);
        for (spec, text) in specs.iter_mut().zip(&line.operands) {
            *spec = parse_operand(text);
            match (spec.width, text.chars().last()) {
                (Width::Size, Some('a')) => apply_attribute("size:a", &mut row),
                (Width::Size, Some('v')) => apply_attribute("size:wdq", &mut row),
                (Width::Size, _) => apply_attribute("size:dq", &mut row),
                (Width::Length(_), _) => apply_attribute("size:xyz", &mut row),
                _ => {}
            }
            if let Place::Hidden(number) = spec.place {
                row.uses |= 1u32.checked_shl(number.into()).unwrap_or(0);
                continue;
            }
            let is_register = !matches!(spec.class, Class::None | Class::VectorIndex);
            let is_number = !is_register && !spec.memory;
            row.kinds |= (u16::from(is_register) << 1 | u16::from(spec.memory) << 2 | u16::from(is_number) << 3)
                << (position * 4);
            position += 1;
        }
        (position..4).for_each(|absent| row.kinds |= 1 << (absent * 4));
        line.attributes.iter().for_each(|text| apply_attribute(text, &mut row));
        row.operands = find_or_push(&mut self.operand_lists, |list| *list == specs, || specs) as u16;
        let names: Vec<_> = line.name.split('=').collect();
        let spelling = |at: usize| names.get(at).unwrap_or(&names[0]).to_string();
        let new = || Mnemonic { name: spelling(0), att: spelling(1), intel: spelling(2), rows: Vec::new() };
        let at = find_or_push(&mut self.mnemonics, |mnemonic| mnemonic.name == names[0], new);
        self.mnemonics[at].rows.push(row);
    }

    /// The encoding that the general encoder would choose for any registers (or for the accumulator) and this value.
    fn template(&self, mnemonic: &Mnemonic, shape: u8, size: u8, accumulator: bool, value: i64) -> Option<Template> {
        let specs = |row: &Row| &self.operand_lists[usize::from(row.operands)];
        let allows = |spec: &Spec| match spec.place {
            Place::Accumulator => accumulator,
            Place::Immediate | Place::One => spec.holds(value, size),
            _ => matches!(spec.class, Class::None | Class::General | Class::Vector),
        };
        let mut rows = mnemonic.rows.iter().filter(|row| row.fits(shape, size) && specs(row).iter().all(allows));
        let row = rows.next()?;
        let classes = |row: &Row| specs(row).map(|spec| spec.class);
        // Where the classes of two registers choose the row, as for `movd`, the general encoder must look.
        let is_ambiguous = shape == 0b01_01 && rows.any(|other| classes(other) != classes(row));
        let is_target = specs(row)[0].place == Place::Target;
        if is_ambiguous || is_target || row.map > 1 || row.has_word_prefix(size) && row.prefix != 0 {
            return None;
        }
        let opcode = [row.escape(), &[row.opcode_for(size), 0]].concat();
        let mut template = Template {
            opcode: [opcode[0], opcode[1]],
            length: row.map + 1,
            prefix: if row.has_word_prefix(size) { 0x66 } else { row.prefix },
            rex: if row.is_wide(size) { 0x48 } else { 0 },
            digit: row.modrm,
            immediate_bytes: 0,
            traits: if specs(row)[0].place == Place::Rm { Template::FIRST_IN_RM } else { 0 },
        };
        for spec in specs(row) {
            let is_byte = spec.class == Class::General && row.bytes(spec, size) == 1;
            match spec.place {
                Place::Reg if is_byte => template.traits |= Template::BYTE_REG,
                Place::Rm | Place::Opcode if is_byte => template.traits |= Template::BYTE_RM,
                Place::Immediate => template.immediate_bytes = row.bytes(spec, size),
                _ => {}
            }
        }
        if specs(row).iter().all(|spec| spec.place != Place::Rm) {
            template.traits |= Template::NO_MODRM;
        }
        Some(template)
    }

    /// A table indexed by mnemonic and size, with a template for each of the given cases.
    fn write_templates(&self, out: &mut String, name: &str, shape: u8, cases: &[(bool, i64)]) -> std::fmt::Result {
        let mut entries = Vec::new();
        for mnemonic in &self.mnemonics[..self.quick_count] {
            for size in 0..4 {
                let bits = |&(accumulator, value)| {
                    let Template { opcode, length, prefix, rex, digit, immediate_bytes, traits } =
                        self.template(mnemonic, shape, size, accumulator, value).unwrap_or_default();
                    u64::from_le_bytes([opcode[0], opcode[1], length, prefix, rex, digit, immediate_bytes, traits])
                };
                entries.extend(cases.iter().map(bits));
            }
        }
        entries.truncate(entries.iter().rposition(|&bits| bits != 0).map_or(0, |last| last + 1));
        writeln!(out, "pub(crate) static {name}: [Template; {}] = templates({entries:?});", entries.len())
    }

    fn source(&self) -> Result<String, std::fmt::Error> {
        let mut out = String::new();
        let variant = |mnemonic: &Mnemonic| mnemonic.name[..1].to_uppercase() + &mnemonic.name[1..];
        let variants: Vec<_> = self.mnemonics.iter().map(variant).collect();
        let count = variants.len();
        writeln!(out, "/// A mnemonic.\n#[derive(Clone, Copy, PartialEq, Eq, Hash)]\n#[repr(u16)]")?;
        writeln!(out, "pub enum Op {{ {} }}", variants.join(", "))?;
        writeln!(out, "static OPS: [Op; {count}] = {{ use Op::*; [{}] }};", variants.join(", "))?;

        let number_of = |name: &str| self.mnemonics.iter().position(|mnemonic| mnemonic.name == name);
        let mut text = String::new();
        let mut span = |name: &str| {
            text += name;
            (text.len() - name.len(), name.len())
        };
        let (mut rows, mut spellings) = (Vec::<&Row>::new(), Vec::new());
        writeln!(out, "static MNEMONICS: [Mnemonic; {count}] = [")?;
        for (number, Mnemonic { name, att, intel, rows: own }) in self.mnemonics.iter().enumerate() {
            let (vex, att_span) = (number_of(&format!("v{name}")).unwrap_or(0), span(att));
            let intel_span = if att == intel { att_span } else { span(intel) };
            writeln!(out, "Mnemonic({}, {}, {vex}, {att_span:?}, {intel_span:?}),", rows.len(), own.len())?;
            rows.extend(own);
            spellings.push((att, number, att_span, if att == intel { 3 } else { 1 }));
            spellings.extend((att != intel).then_some((intel, number, intel_span, 2)));
        }
        spellings.extend(self.aliases.iter().map(|(name, of)| (name, number_of(of).expect(of), span(name), 3)));
        let bucket = |name: &str| row::bucket_of(name.as_bytes());
        spellings.sort_by_key(|&(name, number, ..)| (bucket(name), number));
        let starts: Vec<_> =
            (0..=row::BUCKETS).map(|at| spellings.partition_point(|found| bucket(found.0) < at)).collect();
        writeln!(out, "];\nstatic BUCKET_STARTS: [u16; {}] = {starts:?};", starts.len())?;
        writeln!(out, "static TEXT: &str = {text:?};\nstatic SPELLINGS: [Spelling; {}] = [", spellings.len())?;
        for (_, number, (start, length), syntaxes) in spellings {
            writeln!(out, "Spelling({number}, {start}, {length}, {syntaxes}),")?;
        }

        writeln!(out, "];\nstatic ROWS: [Row; {}] = [", rows.len())?;
        for &Row { flags, uses, defs, operands, kinds, sizes, prefix, map, opcode, modrm } in rows {
            let bytes = u64::from_le_bytes([sizes, prefix, map, opcode, modrm, 0, 0, 0]);
            writeln!(out, "row({}, {uses}, {defs}, {operands}, {kinds}, {bytes}),", flags.bits())?;
        }
        writeln!(out, "];\nstatic OPERAND_LISTS: [[Spec; 4]; {}] = operand_lists([", self.operand_lists.len())?;
        let mut specs = Vec::new();
        for list in &self.operand_lists {
            writeln!(out, "{:?},", list.map(|spec| find_or_push(&mut specs, |known| *known == spec, || spec)))?;
        }
        writeln!(out, "], &[")?;
        for Spec { place, class, width, role, memory } in specs {
            let kind = format!("place: Place::{place:?}, class: Class::{class:?}, width: Width::{width:?}");
            writeln!(out, "Spec {{ {kind}, role: Role::{role:?}, memory: {memory} }},")?;
        }
        writeln!(out, "]);")?;

        let plain = [("NONE", 0), ("R", 0b01), ("M", 0b10), ("RR", 0b01_01), ("RM", 0b10_01), ("MR", 0b01_10)];
        for (name, shape) in plain {
            self.write_templates(&mut out, &format!("QUICK_{name}"), shape, &[(false, 0)])?;
        }
        let values = [(false, 1), (false, 2), (false, 0x1234), (true, 1), (true, 2), (true, 0x1234)];
        self.write_templates(&mut out, "QUICK_RI", 0b11_01, &values)?;
        self.write_templates(&mut out, "QUICK_MI", 0b11_10, &values[..3])?;
        Ok(out)
    }
}

fn find_or_push<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> usize {
    items.iter().position(is_it).unwrap_or_else(|| {
        items.push(make());
        items.len() - 1
    })
}
