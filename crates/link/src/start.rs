//! Our stand-in for gcc's `crtbegin.o`. The C library's `atexit` tags each handler with the address in
//! `__dso_handle`, which every module must define for itself. A shared library must also, as it is
//! unloaded, have the handlers with its tag run, while their code is still there.

use brisk_target::Arch;
use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, elf};
use object::{SymbolFlags, SymbolKind, SymbolScope};

use crate::Product;

/// An object that has nothing, and takes no protection away from the program.
pub fn blank(arch: Arch) -> Object<'static> {
    let architecture = if arch == Arch::X86_64 { Architecture::X86_64 } else { Architecture::Aarch64 };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    if arch == Arch::X86_64 {
        let protections = elf::GNU_PROPERTY_X86_FEATURE_1_IBT | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK;
        object.add_elf_gnu_property_u32(elf::GNU_PROPERTY_X86_FEATURE_1_AND, protections);
    }

    object
}

pub fn object(arch: Arch, product: Product) -> Vec<u8> {
    let mut object = blank(arch);
    // Without any `.data`, libwild writes an empty segment, on which musl's loader crashes.
    let data = section(&mut object, ".data", SectionKind::Data, &[0; 8]);
    let handle = weak_symbol(&mut object, "__dso_handle", SymbolScope::Linkage, SymbolSection::Section(data));
    if product != Product::FixedExecutable {
        relocate(&mut object, data, 0, handle, address(arch), 0);
    }
    if product == Product::SharedLibrary {
        add_finalizer(&mut object, arch, handle);
    }
    object.write().expect("the start object is well formed")
}

fn address(arch: Arch) -> elf::RelocationType {
    if arch == Arch::X86_64 { elf::R_X86_64_64 } else { elf::R_AARCH64_ABS64 }
}

/// `if (__cxa_finalize) __cxa_finalize(__dso_handle);`, as the last destructor without a priority.
fn add_finalizer(object: &mut Object, arch: Arch, handle: SymbolId) {
    #[rustfmt::skip]
    const X86_64: &[u8] = &[
        0xf3, 0x0f, 0x1e, 0xfa,         // endbr64
        0x48, 0x8b, 0x05, 0, 0, 0, 0,   // mov __cxa_finalize@GOTPCREL(%rip), %rax
        0x48, 0x8b, 0x3d, 0, 0, 0, 0,   // mov __dso_handle(%rip), %rdi
        0x48, 0x85, 0xc0,               // test %rax, %rax
        0x74, 0x02,                     // jz 1f
        0xff, 0xe0,                     // jmp *%rax
        0xc3,                           // 1: ret
    ];
    #[rustfmt::skip]
    const AARCH64: [u32; 7] = [
        0x9000_0010,    // adrp x16, :got:__cxa_finalize
        0xf940_0210,    // ldr x16, [x16, :got_lo12:__cxa_finalize]
        0x9000_0000,    // adrp x0, __dso_handle
        0xf940_0000,    // ldr x0, [x0, :lo12:__dso_handle]
        0xb400_0050,    // cbz x16, 1f
        0xd61f_0200,    // br x16
        0xd65f_03c0,    // 1: ret
    ];
    let finalize = weak_symbol(object, "__cxa_finalize", SymbolScope::Dynamic, SymbolSection::Undefined);
    let words = AARCH64.map(u32::to_le_bytes);
    let (code, references): (_, &[_]) = match arch {
        Arch::X86_64 => (X86_64, &[(7, finalize, elf::R_X86_64_GOTPCREL, -4), (14, handle, elf::R_X86_64_PC32, -4)]),
        Arch::Aarch64 => (
            words.as_flattened(),
            &[
                (0, finalize, elf::R_AARCH64_ADR_GOT_PAGE, 0),
                (4, finalize, elf::R_AARCH64_LD64_GOT_LO12_NC, 0),
                (8, handle, elf::R_AARCH64_ADR_PREL_PG_HI21, 0),
                (12, handle, elf::R_AARCH64_LDST64_ABS_LO12_NC, 0),
            ],
        ),
    };
    let text = section(object, ".text", SectionKind::Text, code);
    for &(offset, symbol, kind, addend) in references {
        relocate(object, text, offset, symbol, kind, addend);
    }

    let destructors = section(object, ".fini_array", SectionKind::Data, &[0; 8]);
    object.section_mut(destructors).flags =
        SectionFlags::Elf { sh_type: elf::SHT_FINI_ARRAY, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
    let start = object.section_symbol(text);
    relocate(object, destructors, 0, start, address(arch), 0);
}

fn section(object: &mut Object, name: &str, kind: SectionKind, contents: &[u8]) -> SectionId {
    let section = object.add_section(Vec::new(), name.into(), kind);
    object.append_section_data(section, contents, 8);
    section
}

fn weak_symbol(object: &mut Object, name: &str, scope: SymbolScope, section: SymbolSection) -> SymbolId {
    let kind = if section == SymbolSection::Undefined { SymbolKind::Text } else { SymbolKind::Data };
    let flags = SymbolFlags::None;
    object.add_symbol(Symbol { name: name.into(), value: 0, size: 0, kind, scope, weak: true, section, flags })
}

fn relocate(
    object: &mut Object,
    section: SectionId,
    offset: u64,
    symbol: SymbolId,
    r_type: elf::RelocationType,
    addend: i64,
) {
    let relocation = Relocation { offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
    object.add_relocation(section, relocation).expect("the relocation is one of the architecture's");
}
