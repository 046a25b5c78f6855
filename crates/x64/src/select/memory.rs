//! Loads and stores, short copies, atomics, thread-locals and the stack pointer.

use brisk_codegen::isa::Isa;
use brisk_codegen::select::Select;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_codegen::select::pieces;
use brisk_ir::{AtomicOp, Inst as Ir, MemoryOrder, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::{Features, TlsModel};

use super::Selector;
use super::folding::updated_load;
use super::integers::arithmetic_op;
use crate::backend::context::{exact_size, full_size};
use crate::backend::{Manner, Sink, Transfer, X64, mask};
use crate::{Access, Anchor, Inst, Mem, Op, Operand, Reg, Size};

pub(crate) const LONGEST_INLINE_COPY: i32 = 256;

impl<S: Sink> Selector<'_, S> {
    #[inline(always)]
    pub(super) fn load(&mut self, value: Value, inst: &Ir) {
        if !matches!(inst.ty, Type::I32 | Type::I64) {
            let address = self.address(inst.a, inst.b.number());
            return self.load_other(value, inst.ty, address);
        }
        self.at_address(
            inst.a,
            inst.b.number(),
            #[inline(always)]
            |this, address| {
                let result = this.output(value);
                this.sink.emit(Inst::two(Op::Mov, full_size(inst.ty), result, address));
            },
        );
    }

    #[inline(never)]
    pub(super) fn load_other(&mut self, value: Value, ty: Type, address: Mem) {
        if ty == Type::F80 {
            self.emit(Inst::one(Op::Fldt, Size::Dword, address));
            return self.pop_float(Some(value), ty);
        }
        if !ty.is_int() && self.context.has(Features::NO_SSE) {
            self.refuse_sse();
        }
        let result = self.output(value);
        self.emit(X64::load(&self.context, ty, result, address));
    }

    #[inline(always)]
    pub(super) fn store(&mut self, inst: &Ir) {
        let ty = inst.ty;
        let (size, offset) = (exact_size(ty), inst.b.number());
        match (inst.c.as_int(), inst.c.as_value()) {
            _ if !ty.is_int() => self.store_other(inst),
            (Some(constant), _) => self.at_address(
                inst.a,
                offset,
                #[inline(always)]
                |this, address| {
                    this.sink.emit(Inst::two(Op::Mov, size, address, i64::from(constant)));
                },
            ),
            (_, Some(value)) if !self.uses[value.index()].deferred || self.insts[value.index()].op == IrOp::Load => {
                let source = self.register(inst.c, ty);
                self.at_address(
                    inst.a,
                    offset,
                    #[inline(always)]
                    |this, address| {
                        this.sink.emit(Inst::two(Op::Mov, size, address, source));
                    },
                );
            }
            _ => self.store_other(inst),
        }
    }

    #[inline(never)]
    fn store_other(&mut self, inst: &Ir) {
        let address = self.address(inst.a, inst.b.number());
        let update = self.folded(inst.c).and_then(|update| {
            let (load, other) = updated_load(self.context.function, inst, update)?;
            self.folded(load).map(|_| (update.op, other))
        });
        let Some((op, other)) = update else { return self.store_operand(address, inst.c, inst.ty) };
        if !S::OPTIMIZING && inst.a.as_value().is_some() {
            // Counts the load's use of the address.
            self.register(inst.a, Type::I64);
        }
        let source = self.immediate(other).map_or_else(|| self.register(other, inst.ty).into(), Operand::Imm);
        self.emit(Inst::two(arithmetic_op(op), exact_size(inst.ty), address, source));
    }

    #[inline(always)]
    pub(super) fn store_operand(&mut self, address: Mem, operand: IrOperand, ty: Type) {
        match self.immediate(operand) {
            Some(constant) if ty.size() <= 8 => {
                self.sink.emit(Inst::two(Op::Mov, Size::of(ty.size()), address, constant));
            }
            _ if ty == Type::F80 => {
                self.push_float(operand, ty);
                self.emit(Inst::one(Op::Fstpt, Size::Dword, address));
            }
            _ => {
                let source = self.register(operand, ty);
                self.emit(X64::store(&self.context, ty, address, source));
            }
        }
    }

    fn pieces(&self, size: i32, in_words: bool) -> impl Iterator<Item = (Type, i32)> + use<S> {
        pieces(size, if in_words || self.context.has(Features::NO_SSE) { 8 } else { 16 })
    }

    pub(super) fn copy_memory(&mut self, inst: &Ir) {
        let (to, from) = (self.address(inst.a, 0), self.address(inst.b, 0));
        self.copy_bytes(to, from, inst.c.number(), inst.a.as_slot().or(inst.b.as_slot()).is_some());
    }

    /// A record that is copied to or from a local has probably just been written field by field. A wider
    /// load could not take its bytes from those stores, and would wait for them to finish.
    pub(super) fn copy_bytes(&mut self, to: Mem, from: Mem, size: i32, is_local: bool) {
        let mut registers = [None; 2];
        for (ty, offset) in self.pieces(size, is_local && size <= 32) {
            let register = *registers[usize::from(ty.is_int())].get_or_insert_with(|| self.sink.temporary(ty));
            self.emit(X64::load(&self.context, ty, register, from.offset(offset)));
            self.emit(X64::store(&self.context, ty, to.offset(offset), register));
        }
    }

    pub(super) fn fill_memory(&mut self, inst: &Ir) {
        const EVERY_BYTE: i64 = 0x0101_0101_0101_0101;
        let address = self.address(inst.a, 0);
        let pattern = self.immediate(inst.b).map(|byte| (byte & 0xff).wrapping_mul(EVERY_BYTE));
        let (mut general, mut vector) = (None, None);
        for (ty, offset) in self.pieces(inst.c.number(), false) {
            let place = address.offset(offset);
            if let Some(pattern) =
                pattern.filter(|&pattern| ty < Type::I64 || ty == Type::I64 && matches!(pattern, 0 | -1))
            {
                self.emit(Inst::two(Op::Mov, exact_size(ty), place, pattern >> (64 - ty.bits())));
                continue;
            }
            let mut word = |this: &mut Self| {
                *general.get_or_insert_with(|| {
                    let word = this.sink.temporary(Type::I64);
                    this.emit(X64::move_immediate(Type::I64, word, pattern.unwrap_or(EVERY_BYTE)));
                    if pattern.is_none() {
                        let (byte, wide) = (this.register(inst.b, Type::I8), this.sink.temporary(Type::I64));
                        this.emit(Inst::two(Op::Movzxb, Size::Dword, wide, byte));
                        this.emit(Inst::two(Op::Imul, Size::Qword, word, wide));
                    }
                    word
                })
            };
            let source = match (ty.is_int(), vector) {
                (true, _) => word(self),
                (false, Some(vector)) => vector,
                (false, None) if pattern == Some(0) => *vector.insert(self.register(IrOperand::ZERO, ty)),
                (false, None) => {
                    let word = word(self);
                    *vector.insert(self.broadcast_word(word))
                }
            };
            self.emit(X64::store(&self.context, ty, place, source));
        }
    }

    /// Every x86 load acquires and every store releases, so only sequential consistency costs anything.
    pub(super) fn atomic(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, exact_size(inst.ty));
        let is_sequential = inst.order() == MemoryOrder::Sequential;
        match inst.op {
            IrOp::Fence if is_sequential => self.emit(Inst::two(Op::Or, Size::Qword, Mem::at(Reg::RSP, 0), 0).locked()),
            IrOp::Fence => {}
            IrOp::AtomicLoad => {
                let address = self.address(inst.a, 0);
                self.load_other(value, ty, address);
            }
            IrOp::AtomicStore if !is_sequential => {
                let address = self.address(inst.a, 0);
                self.store_operand(address, inst.b, ty);
            }
            IrOp::AtomicCompareExchange => {
                self.put(Reg::RAX, inst.b, ty);
                let (address, new) = (self.address(inst.a, 0), self.register(inst.c, ty));
                self.emit(Inst::two(Op::Cmpxchg, size, address, new).locked());
                self.output_in(value, Reg::RAX);
            }
            _ => {
                let (address, register) = (self.address(inst.a, 0), self.copied(inst.b, ty));
                let adds = inst.op == IrOp::AtomicUpdate && inst.atomic_op() == AtomicOp::Add;
                let exchange = Inst::two(if adds { Op::Xadd } else { Op::Xchg }, size, address, register);
                self.emit(if adds { exchange.locked() } else { exchange });
                if inst.op == IrOp::AtomicUpdate {
                    self.output_in(value, register);
                }
            }
        }
    }

    pub(super) fn prefetch(&mut self, inst: &Ir) {
        let op = match inst.c.as_int() {
            _ if inst.b == IrOperand::ONE && self.context.has(Features::PRFCHW) => Op::Prefetchw,
            Some(0) => Op::Prefetchnta,
            Some(1) => Op::Prefetcht2,
            Some(2) => Op::Prefetcht1,
            _ => Op::Prefetcht0,
        };
        let address = self.address(inst.a, 0);
        self.emit(Inst::one(op, Size::Byte, address));
    }

    pub(super) fn thread_local(&mut self, value: Value, inst: &Ir) {
        let Some(symbol) = inst.a.as_symbol() else { return self.refuse(inst) };
        let manner = Manner { clears_upper: false };
        if self.context.target.is_macos() {
            // A descriptor starts with the function that finds the variable, given the descriptor.
            self.sink.claim(mask(Reg::RDI));
            self.emit(Inst::two(Op::Mov, Size::Qword, Reg::RDI, Mem::symbol(symbol, Access::TlsVariable, 0)));
            let inst = Inst::one(Op::Call, Size::Qword, Mem::at(Reg::RDI, 0));
            self.sink.call(Transfer { inst, uses: mask(Reg::RDI), manner });
            self.sink.claim(mask(Reg::RAX));
            return self.output_in(value, Reg::RAX);
        }
        let model = self.context.tls_model(symbol);
        let base = if model <= TlsModel::LocalDynamic {
            let access = if model == TlsModel::GlobalDynamic { Access::TlsGeneral } else { Access::TlsModule };
            let inst = Inst::two(Op::Lea, Size::Qword, Reg::RDI, Mem::symbol(symbol, access, 0));
            self.sink.call(Transfer { inst, uses: 0, manner });
            self.sink.claim(mask(Reg::RAX));
            self.duplicate_if_optimizing(Reg::RAX)
        } else {
            let base = self.sink.temporary(Type::I64);
            self.emit(Inst::two(Op::Mov, Size::Qword, base, Mem::thread(0)));
            base
        };
        let offset = |access| Mem { anchor: Anchor::Symbol(symbol, access), ..Mem::at(base, 0) };
        match model {
            TlsModel::GlobalDynamic => {}
            TlsModel::LocalDynamic => self.emit(Inst::two(Op::Lea, Size::Qword, base, offset(Access::TlsModuleOffset))),
            TlsModel::InitialExec => {
                self.emit(Inst::two(Op::Add, Size::Qword, base, Mem::symbol(symbol, Access::TlsGotOffset, 0)))
            }
            TlsModel::LocalExec => self.emit(Inst::two(Op::Lea, Size::Qword, base, offset(Access::TlsOffset))),
        }
        self.output_in(value, base);
    }

    fn duplicate_if_optimizing(&mut self, register: Reg) -> Reg {
        if S::OPTIMIZING { self.duplicate(register, Type::I64) } else { register }
    }

    /// The area for stack arguments stays at the stack pointer, below whatever is allocated.
    pub(super) fn stack(&mut self, value: Value, inst: &Ir) {
        self.need_frame_pointer();
        let needs = self.context.needs;
        match inst.op {
            IrOp::Alloca => {
                let align = needs.outgoing_align.max(self.immediate(inst.b).unwrap_or(1) as u64);
                let size = self.source(inst.a, Type::I64);
                let result = self.early_output(value);
                self.emit(Inst::two(Op::Lea, Size::Qword, result, Mem::at(Reg::RSP, needs.outgoing as i32)));
                self.emit(Inst::two(Op::Sub, Size::Qword, result, size));
                self.emit(Inst::two(Op::And, Size::Qword, result, -(align as i64)));
                self.emit(Inst::two(Op::Lea, Size::Qword, Reg::RSP, Mem::at(result, -(needs.outgoing as i32))));
            }
            IrOp::StackRestore => {
                let saved = self.register(inst.a, Type::I64);
                self.emit(Inst::two(Op::Mov, Size::Qword, Reg::RSP, saved));
            }
            _ => {
                let result = self.output(value);
                self.emit(Inst::two(
                    Op::Mov,
                    Size::Qword,
                    result,
                    if inst.op == IrOp::StackSave { Reg::RSP } else { Reg::RBP },
                ));
            }
        }
    }
}
