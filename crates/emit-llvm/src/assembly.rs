//! Inline assembly in LLVM's notation: `$` marks operands, and constraints are one string.

use brisk_emit::Refusal;
use brisk_emit::asm::Statement;
use brisk_ir::{Function, Inst};
use brisk_target::Arch;

pub struct Assembly<'a> {
    pub statement: Statement<'a>,
    pub template: String,
    pub constraints: String,
    /// The operand that each argument of the call is.
    pub arguments: Vec<usize>,
}

fn template(text: &str, arch: Arch, operands: usize) -> Option<String> {
    let (is_x86, mut out, mut rest) = (arch == Arch::X86_64, String::new(), text.chars().peekable());
    let modifiers = if is_x86 { "abchknqwxtgP" } else { "abcdhnqswx" };
    while let Some(next) = rest.next() {
        match next {
            '$' => out.push_str("$$"),
            '{' | '|' | '}' if is_x86 => out.push_str(["$(", "$|", "$)"]["{|}".find(next)?]),
            '%' => match rest.next()? {
                plain @ ('%' | '{' | '|' | '}') => out.push(plain),
                '=' => out.push_str("${:uid}"),
                first => {
                    let modifier = if modifiers.contains(first) { format!(":{first}") } else { String::new() };
                    let mut digits: String = modifier.is_empty().then_some(first).into_iter().collect();
                    digits.extend(std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)));
                    let number = digits.parse::<usize>().ok().filter(|&number| number < operands)?;
                    out.push_str(&format!("${{{number}{modifier}}}"));
                }
            },
            _ => out.push(next),
        }
    }
    Some(out)
}

pub fn translate<'a>(
    function: &'a Function,
    inst: &Inst,
    arch: Arch,
    intel_syntax: bool,
) -> Result<Assembly<'a>, Refusal> {
    let statement = Statement::of(function, inst, arch, intel_syntax)?;
    let template = template(&statement.template(arch), arch, statement.operands.len())
        .ok_or("an 'asm' with an unusual modifier")?;
    let (mut constraints, mut arguments, mut read_outputs) = (Vec::new(), Vec::new(), Vec::new());
    for (number, operand) in statement.operands.iter().enumerate() {
        let constraint = operand.constraint;
        let letters = match &operand.letters[..] {
            _ if constraint.is_memory() => format!("*{}", operand.letters),
            letter @ ("a" | "b" | "c" | "d") => format!("{{{letter}x}}"),
            letter @ ("S" | "D") => format!("{{{}i}}", letter.to_lowercase()),
            letters => letters.to_owned(),
        };
        let early = if constraint.early_clobber && !constraint.is_memory() { "&" } else { "" };
        constraints.push(if constraint.writes { format!("={early}{letters}") } else { letters.clone() });
        if constraint.is_memory() || !constraint.writes {
            arguments.push(number);
        }
        if constraint.writes && constraint.reads {
            read_outputs.push((number, if constraint.is_memory() { letters } else { number.to_string() }));
        }
    }
    for (number, letters) in read_outputs {
        arguments.push(number);
        constraints.push(letters);
    }
    let flags: &[&str] = if arch == Arch::X86_64 { &["dirflag", "fpsr", "flags"] } else { &["cc"] };
    let clobbers =
        statement.clobbers.iter().map(|name| if name == "x30" { "lr" } else { name }).chain(flags.iter().copied());
    constraints.extend(clobbers.map(|name| format!("~{{{name}}}")));
    Ok(Assembly { template, constraints: constraints.join(","), arguments, statement })
}
