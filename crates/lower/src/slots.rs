//! Stack slots for locals and temporaries.
//!
//! Without optimization, a slot whose scope has ended is handed out again, which keeps frames small
//! and offsets short. With it, every object has its own slot and `SlotEnd` marks the lifetimes.

use brisk_ir::{Inst, Op, Operand, Slot, SlotId, Type as IrType};
use brisk_tree::{ExprId, LocalId, Type, TypeKind};

use crate::Lowering;
use crate::cleanup::Action;

const LARGEST_SLOT: u64 = 1 << 31;
/// How many free slots a request looks at, which keeps the search constant in time.
const SEARCH_LIMIT: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Storage {
    Unassigned,
    At(Operand),
    /// The slot holds the object's address.
    Through(SlotId),
}

#[derive(Default)]
pub(crate) struct SlotPool {
    /// In use until the statement that took them ends, innermost last.
    held: Vec<SlotId>,
    free: Vec<SlotId>,
}

impl SlotPool {
    pub fn clear(&mut self) {
        self.held.clear();
        self.free.clear();
    }

    #[inline]
    pub fn mark(&self) -> usize {
        self.held.len()
    }
}

impl Lowering<'_> {
    /// An aggregate is padded to eight bytes, so that it can be moved as whole registers. An array never is,
    /// and `ObjectSize` goes by its slot.
    #[inline]
    fn slot_for(&mut self, ty: Type) -> Slot {
        let (mut size, mut align) = (self.types.size(ty), self.types.align(ty));
        if self.types.machine_type(ty) == IrType::Void {
            if size >= LARGEST_SLOT || self.types.has_runtime_size(ty) {
                self.fail("this object is too large for the stack, or its size is not fixed");
                size = 0;
            }
            // The psABI promises this of an array and gcc gives it to records too, so code written for SSE counts on it.
            align = align.max(if size >= 16 { 16 } else { 8 });
            let is_measured = self.optimizing && matches!(self.types.kind(ty), TypeKind::Array(_));
            size = size.max(1).next_multiple_of(if is_measured { 1 } else { 8 });
        }
        Slot { size: size as u32, align: align as u32, name: None }
    }

    #[inline]
    fn slot_for_local(&mut self, id: LocalId) -> Slot {
        let local = &self.body.locals[id];
        let slot = self.slot_for(local.ty);
        Slot { align: slot.align.max(1 << local.align_log2), name: local.name, ..slot }
    }

    fn hold(&mut self, wanted: Slot) -> SlotId {
        let (pool, slots) = (&mut self.state.slots, &mut self.code.function.slots);
        let fits = |&id: &SlotId| slots[id].size == wanted.size && slots[id].align >= wanted.align;
        let slot = match pool.free.iter().rev().take(SEARCH_LIMIT).position(fits) {
            Some(from_end) => pool.free.swap_remove(pool.free.len() - 1 - from_end),
            None => slots.push(wanted),
        };
        pool.held.push(slot);
        slot
    }

    /// The address of room for a value, until the end of the statement.
    pub(crate) fn temporary(&mut self, ty: Type) -> Operand {
        let slot = self.slot_for(ty);
        self.hold(slot).into()
    }

    #[inline]
    pub(crate) fn release_slots(&mut self, mark: usize) {
        while self.state.slots.held.len() > mark
            && let Some(slot) = self.state.slots.held.pop()
        {
            if !self.optimizing {
                self.state.slots.free.push(slot);
            } else if self.open {
                self.end_slot(slot);
            }
        }
    }

    pub(crate) fn end_slot(&mut self, slot: SlotId) {
        self.code.append(Inst::unary(Op::SlotEnd, IrType::Void, slot.into()));
    }

    /// Gives a local storage until the block that is being entered ends.
    #[inline]
    pub(crate) fn allocate_in_scope(&mut self, id: LocalId) {
        let ty = self.body.locals[id].ty;
        if self.types.has_runtime_size(ty) || !matches!(self.state.locals[id], Storage::Unassigned) {
            return;
        }
        let wanted = self.slot_for_local(id);
        let slot = if self.optimizing { self.code.function.slots.push(wanted) } else { self.hold(wanted) };
        if self.optimizing && self.types.machine_type(ty) == IrType::Void {
            self.state.cleanups.push(Action::EndSlot(slot));
        }
        self.state.locals[id] = Storage::At(slot.into());
    }

    #[inline]
    pub(crate) fn declare(&mut self, id: LocalId) {
        let ty = self.body.locals[id].ty;
        if self.types.has_runtime_size(ty) {
            self.allocate_variable_length(id);
        }
        if let Some(byte) = self.local_fill.filter(|_| self.open) {
            let (address, size) = (self.local_address(id), self.size_of(ty));
            self.code.append(Inst::new(
                Op::MemSet,
                IrType::Void,
                address,
                Operand::int(byte.cast_signed().into()),
                size,
            ));
        }
    }

    fn allocate_variable_length(&mut self, id: LocalId) {
        let local = self.body.locals[id];
        let [saved, pointer] = [(); 2].map(|()| self.code.function.slots.push(Slot { size: 8, align: 8, name: None }));
        self.state.locals[id] = Storage::Through(pointer);
        if self.open {
            let size = self.size_of(local.ty);
            let before = self.code.emit(Inst::nullary(Op::StackSave, IrType::POINTER));
            self.code.store(IrType::POINTER, saved.into(), 0, before);
            let align = Operand::int(self.types.align(local.ty).max(1 << local.align_log2) as i32);
            let address = self.code.binary(Op::Alloca, IrType::POINTER, size, align);
            self.code.store(IrType::POINTER, pointer.into(), 0, address);
            self.state.cleanups.push(Action::RestoreStack(saved));
        }
    }

    pub(crate) fn place_local(&mut self, id: LocalId, address: ExprId) {
        let pointer = self.code.function.slots.push(Slot { size: 8, align: 8, name: None });
        if self.open {
            let address = self.value(address);
            self.code.store(IrType::POINTER, pointer.into(), 0, address);
        }
        self.state.locals[id] = Storage::Through(pointer);
    }

    #[inline(always)]
    pub(crate) fn local_address(&mut self, id: LocalId) -> Operand {
        if let Storage::At(address) = self.state.locals[id] { address } else { self.first_or_indirect_address(id) }
    }

    fn first_or_indirect_address(&mut self, id: LocalId) -> Operand {
        if let Storage::Through(pointer) = self.state.locals[id] {
            return self.code.load(IrType::POINTER, pointer.into(), 0);
        }
        let wanted = self.slot_for_local(id);
        let address = self.code.function.slots.push(wanted).into();
        self.state.locals[id] = Storage::At(address);
        address
    }
}
