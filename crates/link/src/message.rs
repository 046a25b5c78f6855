//! libwild's errors, sorted and reworded. The faults that users commit every day get the words of GNU
//! ld, which they and their scripts know. Any other error may be a limit of libwild instead.

use crate::command::{Command, MEMORY_FOLDER};

pub fn asks_for_executable_stack(text: &str) -> bool {
    text.contains("requires executable stack")
}

/// The explanation, if no other linker would fare better.
pub fn fault_of_the_input(text: &str, command: &Command) -> Option<String> {
    let text = tidy(text);
    let after = |opening: &str| text.split_once(opening).map(|(_, rest)| rest);
    if let Some((symbol, places)) = after("Undefined symbol ").and_then(|rest| rest.split_once(", referenced by")) {
        let file = places.lines().nth(1).unwrap_or_default().trim();
        return Some(format!("{file}: undefined reference to '{symbol}'{}", advice(symbol, command)));
    }
    if let Some((name, _)) = after("Couldn't find library `").and_then(|rest| rest.split_once('`')) {
        return Some(format!("cannot find -l{name}: no such library on the search path"));
    }
    if let Some(details) = after("Duplicate symbols detected: ") {
        return Some(format!("multiple definition of {details}"));
    }
    text.contains("recompile with -fPIC").then_some(text)
}

fn advice(symbol: &str, command: &Command) -> &'static str {
    const MATH: &str = "sqrt cbrt pow exp exp2 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh \
                        floor ceil round trunc fmod hypot fmin fmax";
    let is_math = |name| symbol.strip_prefix(name).is_some_and(|suffix| matches!(suffix, "" | "f" | "l"));
    if MATH.split(' ').any(is_math) && !command.arguments.iter().any(|word| word == "-lm") {
        "; add -lm to link the math library"
    } else if command.lacks_runtime_archive && (symbol.starts_with("__") || symbol.starts_with("_Unwind")) {
        "; it may be in libgcc.a, which is not installed (libgcc-12-dev on Debian, gcc elsewhere)"
    } else {
        ""
    }
}

/// Calls objects in memory by their own names, and drops libwild's file numbers, as in `a.o (257 (1/1))`.
pub fn tidy(text: &str) -> String {
    let mut pieces = text.trim_end().split(MEMORY_FOLDER);
    let first = pieces.next().unwrap_or_default();
    let text: String =
        [first].into_iter().chain(pieces.map(|rest| rest.split_once('/').map_or(rest, |it| it.1))).collect();

    let is_file_number =
        |text: &str| text.contains('/') && text.chars().all(|c| c.is_ascii_digit() || " (/".contains(c));
    let mut tidied = String::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once(" (") {
        tidied += before;
        rest = match after.split_once("))") {
            Some((inside, after)) if is_file_number(inside) => after,
            _ => {
                tidied += " (";
                after
            }
        };
    }
    tidied + rest
}
