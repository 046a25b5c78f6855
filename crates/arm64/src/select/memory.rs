//! Loads and stores, short copies, atomics, thread-locals and the stack pointer.

use brisk_codegen::isa::Isa;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_codegen::select::{Select, pieces};
use brisk_ir::{AtomicOp, Inst as Ir, MemoryOrder, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::{Features, TlsModel};

use super::Selector;
use super::operands::Family;
use crate::backend::{Arm64, Manner, Sink, Transfer, access_size, full_size, mask, sequences};
use crate::optimizing::{BARRIER, exactly};
use crate::{Access, Anchor, Inst, Mem, Op, Reg, Size, TPIDR_EL0};

pub(crate) const LONGEST_INLINE_COPY: i32 = 256;
/// Less than this is copied or filled through general registers.
const SHORTEST_IN_VECTORS: i32 = 32;
/// The options of `dmb`: all accesses in the inner shareable domain, or only its loads.
const ALL_ACCESSES: i64 = 11;
const LOADS: i64 = 9;

impl<S: Sink> Selector<'_, S> {
    #[inline(always)]
    fn emit_access(&mut self, inst: &Ir, access: Inst) {
        self.sink.emit(if S::OPTIMIZING && inst.access().is_volatile() { exactly(access) } else { access });
    }

    #[inline(always)]
    pub(super) fn load(&mut self, value: Value, inst: &Ir) {
        if !matches!(inst.ty, Type::I32 | Type::I64) {
            return self.load_other(value, inst);
        }
        self.at_address(
            inst,
            #[inline(always)]
            |this, address| {
                let result = this.output(value);
                this.emit_access(inst, Arm64::load_word(inst.ty, result, address));
            },
        );
    }

    #[inline(never)]
    fn load_other(&mut self, value: Value, inst: &Ir) {
        if !inst.ty.is_int() {
            self.check_registers(inst);
        }
        let address = self.accessed(inst);
        let result = self.output(value);
        self.emit_access(inst, Arm64::load(&self.context, inst.ty, result, address));
    }

    #[inline(always)]
    pub(super) fn store(&mut self, inst: &Ir) {
        if !matches!(inst.ty, Type::I32 | Type::I64) {
            return self.store_other(inst);
        }
        let source = self.register_or_zero(inst.c, inst.ty);
        self.at_address(
            inst,
            #[inline(always)]
            |this, address| this.emit_access(inst, Arm64::store_word(inst.ty, address, source)),
        );
    }

    #[inline(never)]
    fn store_other(&mut self, inst: &Ir) {
        if inst.ty.size() > 16 {
            return self.refuse(inst);
        }
        let address = self.accessed(inst);
        let store = self.store_of(address, inst.c, inst.ty);
        self.emit_access(inst, store);
    }

    /// The instruction that stores an operand. A float that is a constant needs no vector register.
    pub(super) fn store_of(&mut self, address: Mem, operand: IrOperand, ty: Type) -> Inst {
        let is_short = |bits: i64| crate::move_length(bits, Size::general(ty.size())) <= 2;
        let ty = if ty.size() <= 8 && self.constant(operand).is_some_and(is_short) {
            Type::int(ty.size().into())
        } else {
            ty
        };
        let source = if ty.is_int() { self.register_or_zero(operand, ty) } else { self.register(operand, ty) };
        Arm64::store(&self.context, ty, address, source)
    }

    /// The moves that cover `size` bytes: each a type, an offset, and whether it is a pair.
    fn moves(&self, size: i32) -> impl Iterator<Item = (Type, i32, bool)> + use<S> {
        let in_vectors = size >= SHORTEST_IN_VECTORS && !self.context.has(Features::NO_SSE);
        let mut pieces = pieces(size, if in_vectors { 16 } else { 8 }).peekable();
        std::iter::from_fn(move || {
            let (ty, offset) = pieces.next()?;
            let is_pair = ty.size() >= 4 && pieces.next_if_eq(&(ty, offset + ty.size() as i32)).is_some();
            Some((ty, offset, is_pair))
        })
    }

    pub(super) fn copy_memory(&mut self, inst: &Ir) {
        let (to, from) = (self.address(inst.a, 0, 0), self.address(inst.b, 0, 0));
        let mut registers = [None; 2];
        for (ty, offset, is_pair) in self.moves(inst.c.number()) {
            let (to, from) = (to.offset(offset), from.offset(offset));
            // The quick tier has few registers, and the other has better use for new ones.
            let known = registers[usize::from(ty.is_int())].filter(|_| !S::OPTIMIZING);
            let [first, second] = known.unwrap_or_else(|| [ty; 2].map(|ty| self.sink.temporary(ty)));
            registers[usize::from(ty.is_int())] = Some([first, second]);
            if is_pair {
                self.emit(Inst::three(Op::Ldp, access_size(ty), first, second, from));
                self.emit(Inst::three(Op::Stp, access_size(ty), first, second, to));
            } else {
                self.emit(Arm64::load(&self.context, ty, first, from));
                self.emit(Arm64::store(&self.context, ty, to, first));
            }
        }
    }

    pub(super) fn fill_memory(&mut self, inst: &Ir) {
        const EVERY_BYTE: i64 = 0x0101_0101_0101_0101;
        let address = self.address(inst.a, 0, 0);
        let word_of = |this: &mut Self, bits| this.compute(Type::I64, |to| Arm64::move_immediate(Type::I64, to, bits));
        let word = match self.constant(inst.b) {
            Some(0) => Reg::ZR,
            Some(byte) => word_of(self, (byte & 0xff).wrapping_mul(EVERY_BYTE)),
            None => {
                let (byte, ones) = (self.register(inst.b, Type::I8), word_of(self, EVERY_BYTE));
                let byte = self.compute(Type::I64, |to| Inst::two(Op::Uxtb, Size::W, to, byte));
                self.compute(Type::I64, |to| Inst::three(Op::Mul, Size::X, to, byte, ones))
            }
        };
        let mut vector = None;
        for (ty, offset, is_pair) in self.moves(inst.c.number()) {
            let source = match vector {
                _ if ty.is_int() => word,
                Some(vector) => vector,
                None if word == Reg::ZR => *vector.insert(self.bits_in_register(ty, 0)),
                None => *vector.insert(self.compute(ty, |to| Inst::two(Op::Dup, Size::V2D, to, word))),
            };
            self.emit(match is_pair {
                true => Inst::three(Op::Stp, access_size(ty), source, source, address.offset(offset)),
                false => Arm64::store(&self.context, ty, address.offset(offset), source),
            });
        }
    }

    /// An acquiring load never passes a releasing store, so those two are sequentially consistent already.
    pub(super) fn atomic(&mut self, value: Value, inst: &Ir) {
        use MemoryOrder::*;
        let (ty, size, width) = (inst.ty, full_size(inst.ty), inst.ty.size().clamp(1, 4).ilog2() as usize);
        let (acquires, releases) = (!matches!(inst.order(), Relaxed | Release), inst.order() >= Release);
        if inst.op == IrOp::Fence {
            if acquires || releases {
                self.emit(Inst::one(Op::Dmb, Size::X, if releases { ALL_ACCESSES } else { LOADS }));
            } else if S::OPTIMIZING {
                self.emit(BARRIER);
            }
            return;
        }
        let place = Mem::at(self.register(inst.a, Type::I64), 0);
        let forms =
            |operation: usize| sequences::ATOMICS[operation][usize::from(acquires) + 2 * usize::from(releases)][width];
        let has_atomics = self.context.has(Features::ARM_LSE);
        let as_available = |atomic: Inst| if has_atomics { atomic } else { sequences::looped(atomic) };
        match inst.op {
            IrOp::AtomicLoad => {
                let result = self.output(value);
                self.emit(match inst.order() {
                    Relaxed => exactly(Arm64::load(&self.context, ty, result, place)),
                    _ => Inst::two([Op::Ldarb, Op::Ldarh, Op::Ldar][width], size, result, place),
                });
            }
            IrOp::AtomicStore => {
                let source = self.register_or_zero(inst.b, ty);
                self.emit(match inst.order() {
                    Relaxed => exactly(Arm64::store(&self.context, ty, place, source)),
                    _ => Inst::two([Op::Stlrb, Op::Stlrh, Op::Stlr][width], size, source, place),
                });
            }
            IrOp::AtomicCompareExchange => {
                let (new, old) = (self.register_or_zero(inst.c, ty), self.copied(inst.b, ty));
                self.emit(as_available(Inst::three(forms(sequences::COMPARE_EXCHANGE), size, old, new, place)));
                self.output_in(value, old);
            }
            _ => {
                let op = forms(if inst.atomic_op() == AtomicOp::Add { sequences::ADD } else { sequences::EXCHANGE });
                let source = self.register(inst.b, ty);
                self.finish(value, |old| as_available(Inst::three(op, size, source, old, place)));
            }
        }
    }

    pub(super) fn prefetch(&mut self, inst: &Ir) {
        // The level of the cache counts in twos, and one more says that the data is used only once.
        let policy = match inst.c.as_int() {
            Some(0) => 1,
            Some(1) => 4,
            Some(2) => 2,
            _ => 0,
        };
        let address = self.address(inst.a, 0, 0);
        self.emit(Inst::two(Op::Prfm, Size::X, policy + if inst.b == IrOperand::ONE { 16 } else { 0 }, address));
    }

    pub(super) fn thread_local(&mut self, value: Value, inst: &Ir) {
        let Some(symbol) = inst.a.as_symbol() else { return self.refuse(inst) };
        let (model, is_apple) = (self.context.tls_model(symbol), self.context.target.is_macos());
        let anchor = |access| Anchor::Symbol(symbol, access);
        let thread = |this: &mut Self| this.compute(Type::I64, |to| Inst::two(Op::Mrs, Size::X, to, TPIDR_EL0));
        let distance = if is_apple || model <= TlsModel::LocalDynamic {
            let manner = if is_apple { Manner::AppleDescriptor } else { Manner::Descriptor };
            self.sink.call(Transfer {
                inst: Inst::one(Op::Bl, Size::X, anchor(Access::TlsDescriptor)),
                uses: 0,
                manner,
            });
            self.sink.claim(mask(Reg::X0));
            if is_apple {
                return self.output_in(value, Reg::X0);
            }
            Reg::X0
        } else if model == TlsModel::InitialExec {
            self.compute(Type::I64, |to| {
                Inst::two(Op::Ldr, Size::X, to, sequences::whole(anchor(Access::TlsGotOffset)))
            })
        } else {
            let thread = thread(self);
            let near =
                self.compute(Type::I64, |to| Inst::three(Op::Add, Size::X, to, thread, anchor(Access::TlsOffsetHigh)));
            return self.finish(value, |to| Inst::three(Op::Add, Size::X, to, near, anchor(Access::TlsOffset)));
        };
        let thread = thread(self);
        self.finish(value, |to| Inst::three(Op::Add, Size::X, to, thread, distance));
    }

    /// The area for stack arguments stays at the stack pointer, below whatever is allocated.
    pub(super) fn stack(&mut self, value: Value, inst: &Ir) {
        self.need_frame_pointer();
        let needs = self.context.needs;
        match inst.op {
            IrOp::Alloca => {
                let (align, outgoing) =
                    (self.constant(inst.b).unwrap_or(1).max(needs.outgoing_align as i64), needs.outgoing as i64);
                let size = self.last(inst.a, Family::Arithmetic, Type::I64);
                let top = self.compute(Type::I64, |to| Inst::three(Op::Add, Size::X, to, Reg::SP, outgoing));
                let start = self.compute(Type::I64, |to| size.complete(Inst::two(Op::Sub, Size::X, to, top)));
                let result = self.output(value);
                self.emit(Inst::three(Op::And, Size::X, result, start, -align));
                self.emit(Inst::three(Op::Sub, Size::X, Reg::SP, result, outgoing));
            }
            IrOp::StackRestore => {
                let saved = self.register(inst.a, Type::I64);
                self.emit(Inst::two(Op::Mov, Size::X, Reg::SP, saved));
            }
            op => self.finish(value, |to| {
                Inst::two(Op::Mov, Size::X, to, if op == IrOp::StackSave { Reg::SP } else { Reg::FP })
            }),
        }
    }
}
