//! Writes one unit with every kind of symbol as an object and as text. GNU as must make the same object of the text.

use brisk_base::{Loc, Names};
use brisk_object::{Cfi, Format, Fragment, Writer};
use brisk_symbols::{
    Alias, Data, Libcall, Linkage, Reference, Symbol, SymbolFlags, SymbolId, SymbolKind, SymbolTable, Visibility,
};
use brisk_target::CodeOptions;
use brisk_x64::{Access, Cond, Emitter, Inst, Label, Layout, Mem, Op, Reg, Size};
use libtest_mimic::Failed;
use object::{Object, ObjectSymbol};

use crate::{X86_64, summary};

struct Unit {
    names: Names,
    symbols: SymbolTable,
    emitter: Emitter,
    writer: Writer,
}

impl Unit {
    fn declare(&mut self, name: &str, kind: SymbolKind, linkage: Linkage, flags: SymbolFlags) -> SymbolId {
        let name = Some(self.names.intern(name.as_bytes()));
        let mut symbol = Symbol::new(name, kind, linkage, Loc::NONE);
        symbol.flags = flags;
        self.symbols.push(symbol)
    }

    fn object(
        &mut self,
        name: &str,
        linkage: Linkage,
        flags: SymbolFlags,
        bytes: &[u8],
        references: &[Reference],
    ) -> SymbolId {
        let id = self.declare(name, SymbolKind::Object, linkage, flags | SymbolFlags::DEFINED);
        let symbol = &mut self.symbols[id];
        (symbol.size, symbol.align_log2) = (24, 3);
        symbol.data = Some(Box::new(Data { bytes: bytes.into(), references: references.into() }));
        id
    }

    fn function(
        &mut self,
        name: &str,
        linkage: Linkage,
        flags: SymbolFlags,
        body: impl FnOnce(&mut Emitter),
    ) -> SymbolId {
        let id = self.declare(name, SymbolKind::Function, linkage, flags | SymbolFlags::DEFINED);
        let (emitter, mut fragment) = (&mut self.emitter, Fragment::default());
        emitter.begin(id, Layout::Relaxed);
        emitter.align_function(4);
        body(emitter);
        emitter.emit(Inst::one(Op::Pop, Size::Qword, Reg::RBX));
        emitter.cfi(Cfi::FrameOffset(8));
        emitter.emit(Inst::new(Op::Ret, Size::Qword));
        emitter.start_prologue();
        emitter.emit(Inst::one(Op::Push, Size::Qword, Reg::RBX));
        emitter.cfi(Cfi::FrameOffset(16));
        emitter.cfi(Cfi::Saved { register: Reg::RBX.dwarf(), offset: -16 });
        emitter.finish(&mut fragment);
        self.writer.add(id, &fragment);
        id
    }
}

/// Blocks of many lengths that branch to each other, near and far, with a table of them all.
fn maze(emitter: &mut Emitter, label_symbol: SymbolId) {
    const BLOCKS: u32 = 200;
    let (first, table) = (emitter.new_labels(BLOCKS as usize).0, emitter.new_label());
    emitter.emit(Inst::two(Op::Lea, Size::Qword, Reg::RCX, Mem::label(table)));
    for block in 0..BLOCKS {
        emitter.bind(Label(first + block));
        let constant = emitter.constant(&u64::from(block % 3).to_le_bytes());
        (0..block * 7 % 5).for_each(|_| emitter.emit(Inst::two(Op::Addsd, Size::Xmm, Reg::XMM0, constant)));
        emitter.branch(Cond::from_number(block as u8), Label(first + (block + BLOCKS - 8 + block * 13 % 17) % BLOCKS));
    }
    emitter.align(4, 15);
    emitter.define_symbol(label_symbol);
    emitter.assembly(b"1: pause; jnz 1b");
    emitter.jump_table(table, (first..first + BLOCKS).map(Label));
}

fn write(options: &CodeOptions, format: Format) -> Result<Vec<u8>, Failed> {
    use {Linkage::*, SymbolFlags as Flags};
    let mut names = Names::default();
    let (symbols, none) = (SymbolTable::new(&mut names), Flags::empty());
    let mut unit = Unit {
        names,
        symbols,
        emitter: Emitter::new(format == Format::Assembly),
        writer: Writer::for_target(X86_64.target, options, format),
    };
    unit.emitter.set_intel_syntax(options.intel_syntax);
    let address = |offset, target| Reference { offset, size: 8, target, minus: None, addend: 1 };
    let call = |target| move |emitter: &mut Emitter| emitter.emit(Inst::to_symbol(Op::Call, target));

    // Functions with text come first in an object, so they do here.
    unit.writer.add_assembly(b".macro twice text; \\text; \\text; .endm", Loc::NONE);
    let early = unit.declare("helper", SymbolKind::Function, Internal, none);
    let text = unit.symbols.push(Symbol::constant(Data { bytes: b"a\"b\n\0".into(), references: Vec::new() }, 5, 1));
    unit.function("with_text", External, none, |emitter| {
        emitter.assembly(b"twice nop; .pushsection notes, \"a\"; .long 1f-.; .popsection; 1:");
        emitter.emit(Inst::two(Op::Lea, Size::Qword, Reg::RDI, Mem::symbol(text, Access::Direct, 0)));
        call(early)(emitter);
    });
    let never = unit.declare("never_needed", SymbolKind::Function, External, none);
    let lost = unit.declare("lost", SymbolKind::Label, Internal, none);
    unit.function("dropped", Internal, Flags::DISCARDABLE, |emitter| {
        emitter.define_symbol(lost);
        call(never)(emitter);
    });
    let helper = unit.function("helper", Internal, Flags::DISCARDABLE, call(Libcall::MemCopy.symbol()));
    let label = unit.declare("label", SymbolKind::Label, Internal, none);
    let mazy = unit.function("maze", Weak, none, |emitter| maze(emitter, label));
    let thread = unit.object("thread", External, Flags::THREAD_LOCAL, &[1], &[]);
    let optional = unit.declare("optional", SymbolKind::Object, Weak, none);
    let counter = unit.object("counter", Internal, Flags::SCOPED_NAME, &[], &[]);
    let start = unit.function("start", External, Flags::COLD, |emitter| {
        emitter.emit(Inst::two(Op::Mov, Size::Qword, Reg::RAX, Mem::symbol(thread, Access::TlsGotOffset, 0)));
        emitter.emit(Inst::two(Op::Mov, Size::Qword, Reg::RAX, Mem::symbol(optional, Access::Got, 0)));
        emitter.emit(Inst::two(Op::Add, Size::Dword, Mem::symbol(counter, Access::Direct, 4), 1000));
    });
    unit.symbols[start].visibility = Visibility::Hidden;
    unit.symbols[start].details_mut().constructor = Some(101);
    for (name, alias) in [("other_name", Alias::Of(mazy)), ("chosen", Alias::Indirect(helper))] {
        let id = unit.declare(name, SymbolKind::Function, External, Flags::DEFINED);
        unit.symbols[id].details_mut().alias = Some(alias);
    }
    let distance = Reference { size: 4, minus: Some(helper), ..address(16, label) };
    let references = [address(0, text), address(8, label), distance];
    unit.object("table", External, Flags::READ_ONLY, &[], &references[..if options.function_sections { 2 } else { 3 }]);
    unit.object("$odd name", External, none, &[1, 2, 255], &[address(8, counter)]);
    unit.object("shared", External, Flags::COMMON, &[], &[]);
    let placed = unit.object("placed", Internal, Flags::USED, &[], &[]);
    unit.symbols[placed].details_mut().section = Some(unit.names.intern(b"my-section"));
    let assemble = |text: &[u8]| brisk_x64::assemble_for(text, X86_64.target, &Default::default());
    Ok(unit.writer.finish(&unit.symbols, &unit.names, b"unit.c", &assemble)?.into_bytes())
}

pub fn check() -> Result<(), Failed> {
    let apart = CodeOptions {
        function_sections: true,
        data_sections: true,
        intel_syntax: true,
        branch_protection: true,
        ..Default::default()
    };
    for options in [CodeOptions::default(), apart] {
        let (object, text) = (write(&options, Format::Object)?, write(&options, Format::Assembly)?);
        summary::compare(&object, &X86_64.by_peer(&text)?)?;
        summary::compare(&object, &X86_64.built_in(&text)?)?;
        let has = |name| {
            object::File::parse(&*object).is_ok_and(|file| file.symbols().any(|symbol| symbol.name() == Ok(name)))
        };
        assert!(has("helper") && has("memcpy") && !has("dropped") && !has("never_needed") && !has("memset"));
    }
    Ok(())
}
