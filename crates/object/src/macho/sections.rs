//! Sections of Mach-O. Each is named by its segment and itself, as in `__TEXT,__const`, and has a type and
//! attributes. It also gets the flags that it would have in ELF, which is what the rest of the crate asks.

use object::{elf, macho};

use crate::{Error, Section, put};

/// By number.
const TYPES: [&str; 22] = [
    "regular",
    "zerofill",
    "cstring_literals",
    "4byte_literals",
    "8byte_literals",
    "literal_pointers",
    "",
    "",
    "",
    "mod_init_funcs",
    "mod_term_funcs",
    "coalesced",
    "",
    "interposing",
    "16byte_literals",
    "",
    "",
    "thread_local_regular",
    "thread_local_zerofill",
    "thread_local_variables",
    "",
    "thread_local_init_function_pointers",
];
/// From the highest bit down.
const ATTRIBUTES: [&str; 7] = [
    "pure_instructions",
    "no_toc",
    "strip_static_syms",
    "no_dead_strip",
    "live_support",
    "self_modifying_code",
    "debug",
];

/// The sections with a type or attributes that need not be given, or that stand for one of ELF or for a directive.
const USUAL: [(&[&str], &str); 16] = [
    (&[".text", ".text.unlikely"], "__TEXT,__text,regular,pure_instructions"),
    (&[".rodata", ".const"], "__TEXT,__const"),
    (&[".cstring"], "__TEXT,__cstring,cstring_literals"),
    (&[".literal4"], "__TEXT,__literal4,4byte_literals"),
    (&[".literal8"], "__TEXT,__literal8,8byte_literals"),
    (&[".literal16"], "__TEXT,__literal16,16byte_literals"),
    (&[".eh_frame"], "__TEXT,__eh_frame,coalesced,no_toc+strip_static_syms+live_support"),
    (&[".data"], "__DATA,__data"),
    (&[".data.rel.ro", ".const_data"], "__DATA,__const"),
    (&[".bss"], "__DATA,__bss,zerofill"),
    (&[], "__DATA,__common,zerofill"),
    (&[".tdata"], "__DATA,__thread_data,thread_local_regular"),
    (&[".tbss"], "__DATA,__thread_bss,thread_local_zerofill"),
    (&[".tlv"], "__DATA,__thread_vars,thread_local_variables"),
    (&[".init_array", ".mod_init_func"], "__DATA,__mod_init_func,mod_init_funcs"),
    (&[".fini_array", ".mod_term_func"], "__DATA,__mod_term_func,mod_term_funcs"),
];
pub(super) const LONGEST_NAME: usize = 16;

impl Section {
    /// What stands in Mach-O for the section of ELF, or the directive, with this name.
    pub fn apple_for(name: &[u8]) -> Option<Section> {
        if let Some(kind) = name.strip_prefix(b".debug_") {
            let kind = &kind[..kind.len().min(LONGEST_NAME - "__debug_".len())];
            return Section::apple(&[b"__DWARF,__debug_", kind, b",regular,debug"].concat()).ok();
        }
        let usual = USUAL.iter().find(|(names, _)| names.iter().any(|known| known.as_bytes() == name))?;
        Section::apple(usual.1.as_bytes()).ok()
    }

    /// From `SEGMENT,SECTION[,TYPE[,ATTRIBUTE+...]]`.
    pub fn apple(description: &[u8]) -> Result<Section, Error> {
        let mut parts = description.splitn(4, |&byte| byte == b',').map(<[u8]>::trim_ascii);
        let mut name_part = || parts.next().filter(|part| (1..=LONGEST_NAME).contains(&part.len()));
        let (Some(segment), Some(own_name)) = (name_part(), name_part()) else {
            let shown = description.escape_ascii();
            return Err(Error::invalid(format!("'{shown}' is not 'SEGMENT,SECTION' with up to 16 bytes for each")));
        };
        let name = [segment, own_name].join(&b',');
        let is_longer =
            |usual: &&str| usual.as_bytes().strip_prefix(&name[..]).is_some_and(|rest| rest.starts_with(b","));
        let kind = match (parts.next(), USUAL.iter().map(|usual| usual.1).find(is_longer)) {
            (None, Some(usual)) => return Section::apple(usual.as_bytes()),
            (kind, _) => kind.unwrap_or(b"regular"),
        };
        let place_in = |names: &[&str], word: &[u8]| {
            let found = names.iter().position(|known| !known.is_empty() && known.as_bytes() == word.trim_ascii());
            found.ok_or_else(|| {
                Error::unknown(format!("'{}' is no type or attribute of a section", word.escape_ascii()))
            })
        };
        let mut apple_flags = macho::SectionFlags(place_in(&TYPES, kind)? as u32);
        for attribute in parts.next().into_iter().flat_map(|all| all.split(|&byte| byte == b'+')) {
            apple_flags.0 |= if attribute == b"none" { 0 } else { 1 << 31 >> place_in(&ATTRIBUTES, attribute)? };
        }
        let like: &[u8] = match apple_flags.typ() {
            _ if apple_flags.0 & macho::S_ATTR_PURE_INSTRUCTIONS.0 != 0 => b".text",
            _ if apple_flags.0 & macho::S_ATTR_DEBUG.0 != 0 => b".debug_info",
            macho::S_ZEROFILL | macho::S_THREAD_LOCAL_ZEROFILL => b".bss",
            _ => b".data",
        };
        let mut section = Section { name, apple_flags, ..Section::named(like) };
        if TYPES[usize::from(apple_flags.typ().0)].ends_with("_literals") {
            section.flags |= elf::SHF_MERGE;
        }
        Ok(section)
    }

    /// Writes what [`Section::apple`] reads.
    pub(crate) fn describe_for_apple(&self, text: &mut Vec<u8>) {
        text.extend_from_slice(&self.name);
        put!(text, ",{}", TYPES[usize::from(self.apple_flags.typ().0)]);
        let mut separator = ',';
        for (_, attribute) in ATTRIBUTES.iter().enumerate().filter(|(at, _)| self.apple_flags.0 << at >> 31 != 0) {
            put!(text, "{}{attribute}", std::mem::replace(&mut separator, '+'));
        }
    }

    pub(super) fn is_debug(&self) -> bool {
        self.apple_flags.0 & macho::S_ATTR_DEBUG.0 != 0
    }
}
