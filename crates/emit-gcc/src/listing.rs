//! Puts right, in GCC's assembly text, what libgccjit has no words for: symbols that are weak, hidden, or local
//! yet kept, names that are no identifiers, and the name of the source.

use brisk_base::HashMap;
use brisk_emit::{Module, Role};
use brisk_object::{is_name_byte, write_name, write_string};
use brisk_symbols::{Linkage, Visibility};

/// The real name of each name that was made up for libgccjit.
pub type Renames = HashMap<Vec<u8>, Vec<u8>>;

/// What libgccjit calls every source. The folder is its temporary one.
const SOURCE: &[u8] = b"fake.c";
const FOLDER: &[u8] = b"/libgccjit-";

fn contains(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len()).any(|window| window == part)
}

/// The line with the source's name in place of libgccjit's, if it is one of those that name the source.
fn with_source(module: &Module<'_>, line: &[u8], in_debug_section: bool) -> Option<Vec<u8>> {
    let (directive, quoted) = line.split_at(line.iter().position(|&byte| byte == b'"')?);
    let name = match directive.trim_ascii() {
        b".file" => module.places.source.file_name()?.as_encoded_bytes().to_vec(),
        b".string" if in_debug_section && quoted.trim_ascii_end().ends_with(&[SOURCE, b"\""].concat()) => {
            module.places.mapped(module.places.source)
        }
        b".string" if in_debug_section && contains(quoted, FOLDER) => b".".to_vec(),
        _ => return None,
    };
    let mut line = directive.to_vec();
    write_string(&mut line, &name);
    line.push(b'\n');
    Some(line)
}

/// GCC writes the debugger's strings in the order of a hash table, which the temporary folder's name disturbs.
fn sorted_lines(text: &[u8]) -> Vec<&[u8]> {
    let (mut lines, mut at): (Vec<&[u8]>, _) = (text.split_inclusive(|&byte| byte == b'\n').collect(), 0);
    while at < lines.len() {
        let (pairs, _) = lines[at..].as_chunks_mut::<2>();
        let count = pairs
            .iter()
            .take_while(|[label, text]| label.starts_with(b".LASF") && text.starts_with(b"\t.string"))
            .count();
        pairs[..count].sort_unstable();
        at += (2 * count).max(1);
    }
    lines
}

fn directive(out: &mut Vec<u8>, directive: &str, name: &[u8]) {
    out.extend([b"\t", directive.as_bytes(), b"\t"].concat());
    write_name(out, name);
    out.push(b'\n');
}

pub fn finish(module: &Module<'_>, text: &[u8], renames: &Renames) -> Vec<u8> {
    let defined = module.entities.iter().filter(|entity| entity.role == Role::Defined);
    let linkages: HashMap<&[u8], Linkage> = defined.map(|entity| (&entity.name[..], entity.symbol.linkage)).collect();
    let (mut out, mut in_debug_section) = (module.assembly.clone(), false);
    for line in sorted_lines(text) {
        if let Some(section) = line.strip_prefix(b"\t.section\t") {
            in_debug_section = section.starts_with(b".debug_");
        }
        if let Some(name) =
            line.strip_prefix(b"\t.globl\t").or(line.strip_prefix(b"\t.global\t")).map(<[u8]>::trim_ascii)
        {
            let name = renames.get(name).map_or(name, |real| real);
            match linkages.get(name) {
                Some(Linkage::Internal) => {}
                linkage => directive(&mut out, if linkage == Some(&Linkage::Weak) { ".weak" } else { ".globl" }, name),
            }
        } else if line.contains(&b'"') {
            out.extend(with_source(module, line, in_debug_section).as_deref().unwrap_or(line));
        } else {
            // A `$` before a name makes it an immediate.
            for word in line.chunk_by(|&a, &b| is_name_byte(a) && is_name_byte(b) && a != b'$') {
                match renames.get(word) {
                    Some(real) => write_name(&mut out, real),
                    None => out.extend(word),
                }
            }
        }
    }
    for entity in module.entities.iter().filter(|entity| !entity.is_local()) {
        match entity.symbol.visibility {
            Visibility::Default => {}
            Visibility::Protected => directive(&mut out, ".protected", &entity.name),
            Visibility::Hidden => directive(&mut out, ".hidden", &entity.name),
            Visibility::Internal => directive(&mut out, ".internal", &entity.name),
        }
    }
    out
}
