//! Turns the text files in `table` into static arrays, so that the compiler parses nothing at start-up.
//! The arrays hold no pointers, which the loader would have to relocate.

use std::fmt::Write;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// In the order of `Size`.
const SIZES: [&str; 18] =
    ["w", "x", "b", "h", "s", "d", "q", "1q", "8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d", "4b", "2h"];
const FULL_VECTORS: u16 = 0xaa00;

/// Lists without repeats, whose items are named by their place.
#[derive(Default)]
struct Table {
    /// Each `Op`, with its rows as source text.
    ops: Vec<(String, Vec<String>)>,
    /// Operands and attributes, as source text.
    forms: Vec<String>,
    schemes: Vec<String>,
    quick_count: usize,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=table");
    let mut table = Table::default();
    for file in ["integer", "float", "vector"] {
        let text = std::fs::read_to_string(format!("table/{file}.txt"))?;
        let mut form = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line == "end-of-quick" {
                table.quick_count = table.ops.len();
            } else if line.starts_with(' ') {
                table.add(&form, line).map_err(|error| format!("{file}.txt: {error}: {line}"))?;
            } else {
                form = line.split_whitespace().collect();
            }
        }
    }
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/table.rs", table.source()?)?)
}

fn place_in(list: &mut Vec<String>, item: String) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

fn name_and_bits(item: &str) -> Result<(String, u32)> {
    let (name, bits) = item.split_once(':').unwrap_or((item, "0"));
    Ok((name.into(), u32::from_str_radix(bits, 16)?))
}

fn size_mask(names: &str) -> Result<u16> {
    let mask_of = |name: &str| match name {
        "vb" => Ok(3 << 8),
        "vh" => Ok(3 << 10),
        "vs" => Ok(3 << 12),
        _ => SIZES.iter().position(|&known| known == name).map(|at| 1 << at).ok_or("unknown size"),
    };
    names.split(',').try_fold(0, |mask, name| Ok(mask | mask_of(name)?))
}

fn operand_source(text: &str) -> String {
    let role = ["Def", "UseDef", "Use"]["=+".find(&text[..1]).unwrap_or(2)];
    let text = text.trim_start_matches(['=', '+']);
    let (text, view) = text.split_once(':').unwrap_or((text, "Same"));
    let (text, count) = text.split_once('*').unwrap_or((text, "0"));
    let (field, kind) = text.split_once('.').unwrap_or(if text.len() == 1 { (text, "Register") } else { ("d", text) });
    let at = "dnam".find(field).map_or(field, |at| ["0", "5", "10", "16"][at]);
    let view = SIZES.iter().position(|&size| size == view).map_or(view.into(), |at| format!("Fixed(Size::ALL[{at}])"));
    format!("Spec {{ kind: Kind::{kind}, at: {at}, count: {count}, view: View::{view}, role: Role::{role} }}")
}

impl Table {
    fn add(&mut self, form: &[&str], items: &str) -> Result<()> {
        let [operands, sizes, scheme, ref attributes @ ..] = *form else { return Err("the form is too short".into()) };
        let mut items = items.split_whitespace().map(name_and_bits).collect::<Result<Vec<_>>>()?;
        let (mut tail, mut flags) = ("None", String::new());
        for &attribute in attributes.iter().filter(|&&attribute| attribute != "high") {
            if let Some(suffixes) = attribute.strip_prefix("suffix=") {
                let suffixes = suffixes.split(',').map(name_and_bits).collect::<Result<Vec<_>>>()?;
                let with_each = |(name, bits): (String, u32)| {
                    suffixes.iter().map(move |(suffix, flipped)| (format!("{name}{suffix}"), bits ^ flipped))
                };
                items = items.into_iter().flat_map(with_each).collect();
            } else if attribute.starts_with(char::is_uppercase) {
                tail = attribute;
            } else {
                write!(flags, ".union(Traits::{})", attribute.to_uppercase())?;
            }
        }
        let (sizes, scheme) = (size_mask(sizes)?, place_in(&mut self.schemes, scheme.into()));
        // What narrows into the upper half keeps the lower.
        let halves =
            [("", sizes & !FULL_VECTORS, operands.into()), ("2", sizes & FULL_VECTORS, operands.replace("=d,", "+d,"))];
        let whole = [("", sizes, operands.to_string())];
        for (suffix, sizes, operands) in if attributes.contains(&"high") { &halves[..] } else { &whole } {
            let specs: Vec<_> = operands.split(',').filter(|&text| text != "-").map(operand_source).collect();
            let form = format!("Form::new(&[{}], Tail::{tail}, Traits::empty(){flags})", specs.join(", "));
            let form = place_in(&mut self.forms, form);
            for (name, bits) in &items {
                let name = format!("{name}{suffix}");
                let known = self.ops.iter().position(|op| op.0 == name).unwrap_or_else(|| {
                    self.ops.push((name, Vec::new()));
                    self.ops.len() - 1
                });
                self.ops[known].1.push(format!("Row::new({bits}, {sizes}, {scheme}, {form})"));
            }
        }
        Ok(())
    }

    fn source(&self) -> Result<String> {
        let mnemonic = |op: usize| self.ops[op].0.split(char::is_uppercase).next().unwrap_or_default();
        let variant = |op: usize| self.ops[op].0[..1].to_uppercase() + &self.ops[op].0[1..];
        let (mut rows, mut text, mut mnemonics) = (Vec::new(), String::new(), Vec::new());
        for (op, (_, own_rows)) in self.ops.iter().enumerate() {
            mnemonics.push(format!(
                "Mnemonic({}, {}, {}, {})",
                rows.len(),
                own_rows.len(),
                text.len(),
                mnemonic(op).len()
            ));
            rows.extend_from_slice(own_rows);
            text.push_str(mnemonic(op));
        }
        let mut sorted: Vec<_> = (0..self.ops.len()).collect();
        let variants: Vec<_> = sorted.iter().map(|&op| variant(op)).collect();
        sorted.sort_by_key(|&op| mnemonic(op));
        let sorted: Vec<_> = sorted.into_iter().map(|op| format!("Op::{}", variant(op))).collect();
        let schemes: Vec<_> = self.schemes.iter().map(|letters| format!("size_bits(b{letters:?})")).collect();

        let mut out =
            String::from("/// A mnemonic of the table.\n#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n");
        writeln!(out, "pub enum Op {{ {} }}", variants.join(", "))?;
        writeln!(out, "static TEXT: &str = {text:?};\nconst QUICK_COUNT: usize = {};", self.quick_count)?;
        for (name, item, items) in [
            ("FORMS", "Form", &self.forms),
            ("ROWS", "Row", &rows),
            ("MNEMONICS", "Mnemonic", &mnemonics),
            ("BY_NAME", "Op", &sorted),
            ("SCHEMES", "[u32; 16]", &schemes),
        ] {
            writeln!(out, "static {name}: [{item}; {}] = [\n{}\n];", items.len(), items.join(",\n"))?;
        }
        Ok(out)
    }
}
