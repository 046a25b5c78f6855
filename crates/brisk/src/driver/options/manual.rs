//! The option table, written out for people and shells: `--help`, the manual page, the reference under
//! `docs`, and completions.

use crate::source::Warning;

use super::table::{self, Flag, Form, SECTIONS, Section};

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Man,
    Markdown,
    Bash,
    Zsh,
    Fish,
}

const SUMMARY: &str = "A fast C compiler with gcc's command line";
const INPUTS: &str = "Files are C (.c), preprocessed C (.i) and assembly (.s, .S); any other goes to the linker. \
    The name - is standard input or output, and @FILE stands for the arguments in FILE.";
const OTHER_FLAGS: &str = "Flags that only tune gcc are accepted and do nothing. Flags that would change what a \
    program means, and that briskcc lacks, are errors.";
const ENVIRONMENT: [(&str, &str); 6] = [
    ("CPATH", "Folders to search for headers, after those of -I"),
    ("C_INCLUDE_PATH", "Folders to search for system headers, after those of -isystem"),
    ("LIBRARY_PATH", "Folders to search for libraries, after those of -L"),
    ("SOURCE_DATE_EPOCH", "The time for __DATE__ and __TIME__, in seconds since 1970"),
    ("NO_COLOR", "If set, messages on a terminal have no colour"),
    ("MAKEFLAGS", "Under make -j, threads stay within make's limit"),
];

pub fn short_help() -> String {
    text(&SECTIONS[..1]) + "\nFor all options, run briskcc --help=all.\n"
}

pub fn write(format: Format) -> String {
    match format {
        Format::Text => text(SECTIONS) + "\n" + OTHER_FLAGS + "\n",
        Format::Man => man_page(),
        Format::Markdown => markdown(),
        Format::Bash => {
            let words = Vec::from_iter(spellings()).join(" ");
            let reply = format!("COMPREPLY=($(compgen -W '{words}' -- \"$2\"))");
            format!("_briskcc() {{ [[ $2 != -* ]] || {reply}; }}\ncomplete -o default -F _briskcc briskcc\n")
        }
        Format::Zsh => {
            let words = Vec::from_iter(spellings()).join(" ");
            format!("#compdef briskcc\nif [[ $PREFIX == -* ]]; then compadd -- {words}; else _files; fi\n")
        }
        Format::Fish => spellings().map(|word| format!("complete -c briskcc -o {}\n", &word[1..])).collect(),
    }
}

/// Every flag that has a name, as far as its value.
pub fn spellings() -> impl Iterator<Item = String> {
    let warnings = Warning::ALL.iter().map(|warning| warning.name()).filter(|name| !name.is_empty()).chain(["error"]);
    let flags = table::flags().flat_map(|flag| [flag.name.to_owned()].into_iter().chain(flag.negation()));
    flags.chain(warnings.flat_map(|name| [format!("-W{name}"), format!("-Wno-{name}")]))
}

fn entries(section: &Section) -> impl Iterator<Item = (String, &'static str)> {
    section.flags.iter().filter(|flag| !flag.help.is_empty()).map(|flag| (synopsis(flag), flag.help))
}

fn synopsis(flag: &Flag) -> String {
    let Flag { name, value, .. } = flag;
    match flag.form() {
        None if flag.negation().is_some() => format!("{name}, {}", flag.negation().unwrap_or_default()),
        None | Some(Form::Joined) => format!("{name}{value}"),
        Some(Form::Optional) => format!("{name}[{value}]"),
        Some(Form::Separate | Form::Either) => format!("{name} {value}"),
        Some(Form::Long) => format!("{name}={value}"),
    }
}

fn text(sections: &[Section]) -> String {
    const COLUMN: usize = 20;
    let entry = |(synopsis, help): (String, &str)| match synopsis.len() < COLUMN {
        true => format!("  {synopsis:COLUMN$}{help}\n"),
        false => format!("  {synopsis}\n  {:COLUMN$}{help}\n", ""),
    };
    let section =
        |section: &Section| format!("\n{}:\n{}", section.title, String::from_iter(entries(section).map(entry)));
    format!("{SUMMARY}.\n\nUsage: briskcc [OPTION]... FILE...\n{}", String::from_iter(sections.iter().map(section)))
}

/// Each section of the reference, with the environment as the last.
fn reference() -> impl Iterator<Item = (&'static str, Vec<(String, &'static str)>)> {
    let environment = ENVIRONMENT.map(|(name, help)| (name.to_owned(), help)).into();
    SECTIONS.iter().map(|section| (section.title, entries(section).collect())).chain([("Environment", environment)])
}

fn man_page() -> String {
    let escape = |text: &str| format!("\\&{}", text.replace('-', "\\-"));
    let mut page =
        format!(".TH BRISKCC 1 \"\" \"briskcc {}\"\n.SH NAME\nbriskcc \\- {SUMMARY}\n", crate::driver::query::VERSION);
    page += &format!(
        ".SH SYNOPSIS\n.B briskcc\n[OPTION]... FILE...\n.SH DESCRIPTION\n{}\n.PP\n{OTHER_FLAGS}\n",
        escape(INPUTS)
    );
    for (title, entries) in reference() {
        page += &format!(".SH {}\n", title.to_uppercase());
        page.extend(
            entries.iter().map(|(synopsis, help)| format!(".TP\n\\fB{}\\fR\n{}\n", escape(synopsis), escape(help))),
        );
    }
    page + ".SH EXIT STATUS\n0 on success, 1 after any error.\n"
}

fn markdown() -> String {
    let escape = |text: &str| text.replace("__", "\\_\\_");
    let mut page = format!("# Options\n\n`briskcc --help=markdown` writes this page.\n\n{INPUTS}\n\n{OTHER_FLAGS}\n");
    for (title, entries) in reference() {
        page += &format!("\n## {title}\n\n| name | meaning |\n|---|---|\n");
        page.extend(entries.iter().map(|(synopsis, help)| format!("| `{synopsis}` | {} |\n", escape(help))));
    }
    page
}
