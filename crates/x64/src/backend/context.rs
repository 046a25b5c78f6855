//! What the selector and both sinks know of a function, and the single instructions that all of them
//! need: copies, loads, stores, constants and addresses. None of these changes the flags.

use brisk_codegen::frame::FrameNeeds;
use brisk_codegen::harden::PAGE;
use brisk_ir::{Function, Operand, OperandKind, SlotId, Type};
use brisk_object::Cfi;
use brisk_symbols::{Alias, Linkage, SymbolFlags, SymbolId, SymbolKind, SymbolTable, Visibility};
use brisk_target::{CodeOptions, Features, Position};

use crate::{Access, Cond, Emitter, Inst, Label, Mem, Op, Reg, Size};

/// The bytes below the stack pointer that a signal leaves alone.
pub const RED_ZONE: u64 = 128;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub function: &'a Function,
    pub symbols: &'a SymbolTable,
    pub options: &'a CodeOptions,
    pub needs: FrameNeeds,
    /// The stack protector's slot, which shares with no other and lies above them all.
    pub guard: Option<SlotId>,
}

/// The size at which an integer is computed: narrow ones use whole 32-bit registers.
#[inline(always)]
pub fn full_size(ty: Type) -> Size {
    if ty == Type::I64 { Size::Qword } else { Size::Dword }
}

/// The size of an integer in memory.
#[inline(always)]
pub fn exact_size(ty: Type) -> Size {
    match ty {
        Type::I8 => Size::Byte,
        Type::I16 => Size::Word,
        Type::I32 => Size::Dword,
        _ => Size::Qword,
    }
}

/// The size of the register that holds a float or a vector.
#[inline]
pub fn vector_size(ty: Type) -> Size {
    Size::of(ty.size().max(16))
}

/// The shortest move of an integer constant.
#[inline(always)]
pub fn move_immediate(ty: Type, to: Reg, value: i64) -> Inst {
    match u32::try_from(value) {
        Err(_) if ty == Type::I64 => Inst::two(Op::Mov, Size::Qword, to, value),
        _ => Inst::two(Op::Mov, Size::Dword, to, i64::from(value as i32)),
    }
}

impl Context<'_> {
    #[inline(always)]
    pub fn has(&self, features: Features) -> bool {
        self.function.features.contains(features)
    }

    /// An SSE instruction, in its AVX form if the function has those: mixing the two is slow.
    #[inline]
    pub fn vector(&self, inst: Inst) -> Inst {
        if !self.has(Features::AVX) {
            return inst;
        }
        let mut vex = inst.to_vex();
        vex.size = if inst.size >= Size::Ymm { inst.size } else { vex.size };
        vex
    }

    pub fn copy(&self, ty: Type, to: Reg, from: Reg) -> Inst {
        match ty.is_int() {
            true => Inst::two(Op::Mov, Size::Qword, to, from),
            false => self.vector(Inst::two(Op::Movaps, vector_size(ty), to, from)),
        }
    }

    /// An `F16` takes four bytes here and in [`Context::store`], so only spills and arguments are moved so.
    pub fn load(&self, ty: Type, to: Reg, from: Mem) -> Inst {
        match ty {
            Type::I8 => Inst::two(Op::Movzxb, Size::Dword, to, from),
            Type::I16 => Inst::two(Op::Movzxw, Size::Dword, to, from),
            Type::I32 | Type::I64 => Inst::two(Op::Mov, full_size(ty), to, from),
            _ => self.vector(Inst::two(vector_move(ty), vector_size(ty), to, from)),
        }
    }

    pub fn store(&self, ty: Type, to: Mem, from: Reg) -> Inst {
        match ty.is_int() {
            true => Inst::two(Op::Mov, exact_size(ty), to, from),
            false => self.vector(Inst::two(vector_move(ty), vector_size(ty), to, from)),
        }
    }

    /// Puts a constant, a symbol's address or an undefined value in a register. A slot's address is
    /// the sink's own business.
    pub fn constant(&self, emitter: &mut Emitter, ty: Type, to: Reg, operand: Operand) -> Inst {
        if let OperandKind::Symbol(symbol) = operand.kind() {
            return self.address_of(symbol, ty, to);
        }
        match self.function.constant_value(operand).unwrap_or(0) {
            bits if ty.is_int() => move_immediate(ty, to, bits as i64),
            0 => self.vector(Inst::two(Op::Xorps, Size::Xmm, to, to)),
            bits => self.load(ty, to, emitter.constant(&bits.to_le_bytes()[..ty.size().clamp(4, 16) as usize])),
        }
    }

    #[inline]
    pub fn address_of(&self, symbol: SymbolId, ty: Type, to: Reg) -> Inst {
        match self.is_near(symbol) {
            true => Inst::two(Op::Lea, full_size(ty), to, Mem::symbol(symbol, Access::Direct, 0)),
            false => Inst::two(Op::Mov, Size::Qword, to, Mem::symbol(symbol, Access::Got, 0)),
        }
    }

    /// Whether a symbol is sure to be in this module, within reach of the instruction pointer. What a
    /// later declaration could still make weak or foreign goes through the global offset table; the
    /// linker takes that step out again where it is needless.
    #[inline]
    pub fn is_near(&self, symbol: SymbolId) -> bool {
        let symbol = &self.symbols[symbol];
        if symbol.kind == SymbolKind::Function && matches!(symbol.details().alias, Some(Alias::Indirect(_))) {
            return false;
        }
        let defined = symbol.has(SymbolFlags::DEFINED) && !symbol.has(SymbolFlags::INLINE_ONLY);
        let hidden = matches!(symbol.visibility, Visibility::Hidden | Visibility::Internal);
        match (symbol.linkage, self.options.position) {
            (Linkage::Internal, _) | (_, Position::Fixed) => true,
            (Linkage::Weak, _) if !defined => false,
            (_, Position::SharedLibrary) => hidden,
            // The linker copies a library's object into the executable. Only the optimizing tier has
            // seen every declaration, and so knows that the object will not turn out to be weak.
            _ => defined || hidden || symbol.kind == SymbolKind::Object && self.options.optimizes(),
        }
    }

    /// Starts a function or a block that is reached through a pointer.
    #[inline]
    pub fn mark_indirect_target(&self, emitter: &mut Emitter) {
        if self.options.branch_protection {
            emitter.emit_any(&Inst::new(Op::Endbr64, Size::Qword));
        }
    }

    /// Moves the stack pointer down in a prologue, where `r11` and the flags are free. Without a frame
    /// pointer, `frame_offset` is the distance from `rsp` up to the frame's address, which is kept true.
    #[inline]
    pub fn grow_stack(&self, emitter: &mut Emitter, mut size: u32, frame_offset: Option<i32>) {
        let new_offset = frame_offset.map(|offset| offset + size as i32);
        if self.options.stack_clash_protection && size >= PAGE {
            probe_pages(emitter, size / PAGE * PAGE, frame_offset);
            size %= PAGE;
        }
        emitter.emit(Inst::two(Op::Sub, Size::Qword, Reg::RSP, i64::from(size)));
        if let Some(offset) = new_offset {
            emitter.cfi(Cfi::FrameOffset(offset as _));
        }
    }

    /// Jumps to entry `index` of a table from [`Emitter::jump_table`]. It changes both registers and the flags.
    pub fn table_jump(&self, table: Label, index: Reg, spare: Reg) -> [Inst; 4] {
        let jump = Inst::one(Op::Jmp, Size::Qword, index);
        [
            Inst::two(Op::Lea, Size::Qword, spare, Mem::label(table)),
            Inst::two(Op::Movsxd, Size::Qword, index, Mem::indexed(spare, index, 2, 0)),
            Inst::two(Op::Add, Size::Qword, index, spare),
            if self.options.branch_protection { jump.untracked() } else { jump },
        ]
    }
}

/// Grows the stack a page at a time, so that it cannot step over the guard page.
#[cold]
fn probe_pages(emitter: &mut Emitter, size: u32, frame_offset: Option<i32>) {
    let describe = |emitter: &mut Emitter, register: Reg| {
        if let Some(offset) = frame_offset {
            emitter.cfi(Cfi::Frame { register: register.dwarf(), offset: (offset + size as i32) as _ });
        }
    };
    emitter.emit_any(&Inst::two(Op::Lea, Size::Qword, Reg::R11, Mem::at(Reg::RSP, -(size as i32))));
    describe(emitter, Reg::R11);
    let again = emitter.new_label();
    emitter.bind(again);
    emitter.emit_any(&Inst::two(Op::Sub, Size::Qword, Reg::RSP, i64::from(PAGE)));
    emitter.emit_any(&Inst::two(Op::Or, Size::Qword, Mem::at(Reg::RSP, 0), 0));
    emitter.emit_any(&Inst::two(Op::Cmp, Size::Qword, Reg::RSP, Reg::R11));
    emitter.branch(Cond::Ne, again);
    describe(emitter, Reg::RSP);
}

fn vector_move(ty: Type) -> Op {
    match ty {
        Type::F16 | Type::F32 => Op::Movss,
        Type::F64 => Op::Movsd,
        _ if ty.lane().is_int() && ty.size() < 64 => Op::Movdqu,
        _ => Op::Movups,
    }
}
