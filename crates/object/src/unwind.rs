//! Unwind tables. `.eh_frame` has a description for each function: a small program that says, address
//! by address, how to find the caller's frame and its saved registers. Descriptions share a preamble,
//! the CIE. Both are written from byte templates, as in DWARF 5, section 6.4.

use brisk_target::{Arch, Target};
use gimli::constants::*;
use gimli::leb128::write::Leb128;

/// A change to the frame. Registers have their DWARF numbers. The frame address is the stack pointer before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cfi {
    /// The frame address is now `register + offset`.
    Frame {
        register: u8,
        offset: i32,
    },
    FrameRegister(u8),
    FrameOffset(i32),
    /// The caller's value of the register is at this offset from the frame address.
    Saved {
        register: u8,
        offset: i32,
    },
    /// The register holds the caller's value again.
    Restored(u8),
    /// Keeps the present rules, for the code after an epilogue.
    Remember,
    Recall,
    /// On AArch64: the return address has just been signed, or authenticated.
    SignatureToggled,
}

const SLOT: i32 = -8;

impl Cfi {
    #[inline]
    pub fn encode(self, program: &mut Vec<u8>) {
        // Nearly every operand is one byte.
        match self {
            Cfi::Frame { register: register @ ..128, offset: offset @ 0..128 } => {
                program.extend_from_slice(&[DW_CFA_def_cfa.0, register, offset as u8])
            }
            Cfi::FrameRegister(register @ ..128) => program.extend_from_slice(&[DW_CFA_def_cfa_register.0, register]),
            Cfi::FrameOffset(offset @ 0..128) => program.extend_from_slice(&[DW_CFA_def_cfa_offset.0, offset as u8]),
            Cfi::Saved { register: register @ ..64, offset: offset @ -1016..=0 } => {
                program.extend_from_slice(&[DW_CFA_offset.0 | register, (offset / SLOT) as u8])
            }
            _ => self.encode_any(program),
        }
    }

    #[inline(never)]
    fn encode_any(self, program: &mut Vec<u8>) {
        // The operands are a register or nothing, and then a number or nothing.
        let mut write = |opcode: u8, register: Option<u8>, number: Option<i32>, is_signed: bool| {
            program.push(opcode);
            let number = number
                .map(|number| if is_signed { Leb128::signed(number.into()) } else { Leb128::unsigned(number as u64) });
            for operand in [register.map(|register| Leb128::unsigned(register.into())), number].iter().flatten() {
                program.extend_from_slice(operand.bytes());
            }
        };
        match self {
            Cfi::Frame { register, offset: offset @ 0.. } => {
                write(DW_CFA_def_cfa.0, Some(register), Some(offset), false)
            }
            Cfi::Frame { register, offset } => write(DW_CFA_def_cfa_sf.0, Some(register), Some(offset / SLOT), true),
            Cfi::FrameRegister(register) => write(DW_CFA_def_cfa_register.0, Some(register), None, false),
            Cfi::FrameOffset(offset @ 0..) => write(DW_CFA_def_cfa_offset.0, None, Some(offset), false),
            Cfi::FrameOffset(offset) => write(DW_CFA_def_cfa_offset_sf.0, None, Some(offset / SLOT), true),
            Cfi::Saved { register: register @ ..64, offset: offset @ ..=0 } => {
                write(DW_CFA_offset.0 | register, None, Some(offset / SLOT), false);
            }
            Cfi::Saved { register, offset } => {
                write(DW_CFA_offset_extended_sf.0, Some(register), Some(offset / SLOT), true)
            }
            Cfi::Restored(register @ ..64) => program.push(DW_CFA_restore.0 | register),
            Cfi::Restored(register) => write(DW_CFA_restore_extended.0, Some(register), None, false),
            Cfi::Remember => program.push(DW_CFA_remember_state.0),
            Cfi::Recall => program.push(DW_CFA_restore_state.0),
            Cfi::SignatureToggled => program.push(DW_CFA_AARCH64_negate_ra_state.0),
        }
    }
}

/// As an assembler directive.
impl std::fmt::Display for Cfi {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Cfi::Frame { register, offset } => write!(out, ".cfi_def_cfa {register}, {offset}"),
            Cfi::FrameRegister(register) => write!(out, ".cfi_def_cfa_register {register}"),
            Cfi::FrameOffset(offset) => write!(out, ".cfi_def_cfa_offset {offset}"),
            Cfi::Saved { register, offset } => write!(out, ".cfi_offset {register}, {offset}"),
            Cfi::Restored(register) => write!(out, ".cfi_restore {register}"),
            Cfi::Remember => out.write_str(".cfi_remember_state"),
            Cfi::Recall => out.write_str(".cfi_restore_state"),
            Cfi::SignatureToggled => out.write_str(".cfi_negate_ra_state"),
        }
    }
}

/// Moves the program's address on.
#[inline]
pub fn write_advance(arch: Arch, program: &mut Vec<u8>, bytes: u32) {
    let units = bytes >> crate::instruction_unit(arch).trailing_zeros();
    let [a, b, c, d] = units.to_le_bytes();
    match units {
        0 => {}
        1..0x40 => program.push(DW_CFA_advance_loc.0 | a),
        0x40..0x100 => program.extend_from_slice(&[DW_CFA_advance_loc1.0, a]),
        0x100..0x1_0000 => program.extend_from_slice(&[DW_CFA_advance_loc2.0, a, b]),
        _ => program.extend_from_slice(&[DW_CFA_advance_loc4.0, a, b, c, d]),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cie {
    pub arch: Arch,
    /// Of a function's relative address and of its length. Linkers for macOS expect eight.
    pub address_bytes: u8,
    /// It starts without the rules that hold on entry to a function.
    pub is_simple: bool,
    pub is_signal_frame: bool,
    /// Return addresses are signed with the second of the keys of AArch64.
    pub uses_second_key: bool,
    pub return_register: u8,
    /// How the address of the personality routine is encoded, and in how many bytes.
    pub personality: Option<(u8, u8)>,
    /// How each description encodes the address of its table of handlers.
    pub handlers: Option<u8>,
}

impl Cie {
    pub fn new(target: &Target) -> Self {
        let (arch, address_bytes) = (target.arch, if target.is_macos() { 8 } else { 4 });
        let (is_simple, is_signal_frame, uses_second_key, personality, handlers) = Default::default();
        let return_register = if arch == Arch::X86_64 { 16 } else { 30 };
        Self {
            arch,
            address_bytes,
            is_simple,
            is_signal_frame,
            uses_second_key,
            return_register,
            personality,
            handlers,
        }
    }

    /// How far the frame address is from the stack pointer where a description starts.
    pub fn first_offset(&self) -> i32 {
        if self.is_simple || self.arch == Arch::Aarch64 { 0 } else { 8 }
    }

    /// Appends it, and returns where the address of the personality routine goes.
    pub fn write(&self, frames: &mut Vec<u8>) -> usize {
        let start = frames.len();
        frames.extend_from_slice(&[0, 0, 0, 0, 0, 0, 0, 0, 1, b'z']);
        frames.extend(self.personality.map(|_| b'P'));
        frames.extend(self.handlers.map(|_| b'L'));
        frames.push(b'R');
        frames.extend(self.uses_second_key.then_some(b'B'));
        frames.extend(self.is_signal_frame.then_some(b'S'));
        let data_length = 1 + self.personality.map_or(0, |(_, bytes)| 1 + bytes) + u8::from(self.handlers.is_some());
        let unit = crate::instruction_unit(self.arch) as u8;
        frames.extend_from_slice(&[0, unit, SLOT as u8 & 0x7f, self.return_register, data_length]);
        let personality_at = frames.len() + 1;
        if let Some((encoding, bytes)) = self.personality {
            frames.push(encoding);
            frames.resize(personality_at + usize::from(bytes), 0);
        }
        frames.extend(self.handlers);
        frames.push(DW_EH_PE_pcrel.0 | if self.address_bytes == 4 { DW_EH_PE_sdata4 } else { DW_EH_PE_absptr }.0);
        match self.arch {
            _ if self.is_simple => {}
            Arch::X86_64 => {
                Cfi::Frame { register: 7, offset: 8 }.encode(frames);
                Cfi::Saved { register: 16, offset: SLOT }.encode(frames);
            }
            Arch::Aarch64 => Cfi::Frame { register: 31, offset: 0 }.encode(frames),
        }
        close_entry(frames, start);
        personality_at
    }

    /// Appends a function's description, given where this is in `frames`. Returns where its relative address
    /// goes, and where that of its table of handlers does, of `handler_bytes`.
    #[inline]
    pub fn describe(
        &self,
        frames: &mut Vec<u8>,
        at: usize,
        code_size: u32,
        handler_bytes: u8,
        program: &[u8],
    ) -> [usize; 2] {
        let start = frames.len();
        let back = (start + 4 - at) as u32;
        match self.address_bytes {
            4 => frames.extend_from_slice([0, back, 0, code_size].map(u32::to_le_bytes).as_flattened()),
            _ => frames.extend_from_slice([0, back, 0, 0, code_size, 0].map(u32::to_le_bytes).as_flattened()),
        }
        frames.push(handler_bytes);
        let handlers = frames.len();
        frames.resize(handlers + usize::from(handler_bytes), 0);
        frames.extend_from_slice(program);
        close_entry(frames, start);
        [start + 8, handlers]
    }

    #[inline]
    pub fn address_relocation(&self) -> crate::RelocationKind {
        crate::RelocationKind::plain(self.address_bytes, true)
    }
}

fn close_entry(frames: &mut Vec<u8>, start: usize) {
    frames.resize(frames.len().next_multiple_of(4), DW_CFA_nop.0);
    let length = (frames.len() - start - 4) as u32;
    frames[start..][..4].copy_from_slice(&length.to_le_bytes());
}
