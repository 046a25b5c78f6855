//! Calls on AArch64 (AAPCS64 6.8.2 and 10.1.5, and Apple's variant).
//!
//! Up to four floating or vector members of one type travel in vector registers. Any other value of up to
//! sixteen bytes travels in general ones, and a larger one as the address of a copy. A value never straddles
//! registers and the stack. All of that is settled here, so a signature holds only scalars that take their
//! places in order, with dummies where the standard skips one.

use brisk_base::with_stack;
use brisk_ir::{Condition, Op, Operand, Parameter, Passing, Slot, Type as IrType};
use brisk_target::abi::aapcs64::{Places, REGISTERS, va_list};
use brisk_target::abi::{Piece, Pieces};
use brisk_tree::{ArrayLength, LocalId, Type, TypeKind};
use smallvec::SmallVec;

use super::{is_direct, widened};
use crate::Lowering;
use crate::place::Place;
use crate::slots::Storage;

const MOST_MEMBERS: u64 = 4;
const LARGEST_IN_GENERAL_REGISTERS: u64 = 16;

/// How a value that is not a plain scalar is passed.
struct Plan {
    /// The dummies that come first.
    skipped: SmallVec<[IrType; 8]>,
    /// `None` for the address of a copy.
    pieces: Option<Pieces>,
    /// No integer piece is passed as less than this.
    least_integer: IrType,
}

impl Plan {
    fn passed(&self, piece: &Piece) -> IrType {
        piece.ty.max(self.least_integer)
    }
}

fn pieces_of(ty: IrType, count: u64) -> Pieces {
    (0..count).map(|number| Piece { offset: (number * u64::from(ty.size())) as u8, ty }).collect()
}

impl Lowering<'_> {
    /// The pieces of a value that is not direct, or `None` if it belongs in memory.
    pub(super) fn aapcs64_pieces(&self, ty: Type) -> Option<Pieces> {
        let size = self.types.size(ty);
        let mut member = None;
        if let (Some(count @ 1..), Some((member, _))) = (self.count_members(ty, &mut member, 0), member) {
            return Some(pieces_of(member, count));
        }
        let piece = |offset: u64| Piece { offset: offset as u8, ty: IrType::int((size - offset).min(8)) };
        (size <= LARGEST_IN_GENERAL_REGISTERS).then(|| (0..size).step_by(8).map(piece).collect())
    }

    /// How many members a homogeneous aggregate has (AAPCS64 5.10.5). `member` becomes the register type of
    /// the first, and whether it is a vector: all vectors of one size count as one type.
    fn count_members(&self, ty: Type, member: &mut Option<(IrType, bool)>, depth: u32) -> Option<u64> {
        let size = Some(self.types.size(ty)).filter(|&size| size <= MOST_MEMBERS * 16)?;
        let mut one = |ty: IrType, is_vector: bool| {
            let first = *member.get_or_insert((ty, is_vector));
            ((first.0.size(), first.1) == (ty.size(), is_vector)).then_some(1)
        };
        let count = match self.types.kind(ty) {
            TypeKind::Float(_) => one(self.types.machine_type(ty), false)?,
            TypeKind::Vector { .. } if size == 8 => one(IrType::F64, true)?,
            TypeKind::Vector { lane, .. } if size == 16 => {
                one(self.types.machine_type(lane).vector(16).unwrap_or(IrType::I64x2), true)?
            }
            TypeKind::Complex(part) => 2 * self.count_members(part, member, depth)?,
            TypeKind::Array(element) => match self.types.array_length(ty) {
                ArrayLength::Fixed(length @ 1..) => {
                    length.saturating_mul(with_stack(depth, || self.count_members(element, member, depth + 1))?)
                }
                _ => return None,
            },
            TypeKind::Record(record) => {
                let fields = self.types.field_ids(record).map(|id| &self.types.fields[id]);
                // In a union, gcc counts even a bit-field of no width as an integer.
                let counts_all = self.types.records[record].is_union && !self.target.is_macos();
                fields.filter(|field| counts_all || field.bit_width != Some(0)).try_fold(0, |count: u64, field| {
                    let own = with_stack(depth, || self.count_members(field.ty, member, depth + 1))?;
                    Some(if self.types.records[record].is_union { count.max(own) } else { count + own })
                })?
            }
            _ => return None,
        };
        let has_no_padding = || size == count * member.map_or(0, |(ty, _)| ty.size().into());
        (count <= MOST_MEMBERS && has_no_padding()).then_some(count)
    }

    /// Whether an argument is aligned to sixteen bytes. In the standard only a record's members count, and
    /// not what is asked of the record itself.
    fn is_aligned_argument(&self, ty: Type, pieces: &[Piece]) -> bool {
        let (ty, is_apple) = (self.types.canonical(ty), self.target.is_macos());
        match (self.types.kind(ty), pieces) {
            (_, [first, ..]) if is_apple && !first.ty.is_int() => first.ty.size() == 16,
            (TypeKind::Record(record), _) if !is_apple => self.types.field_ids(record).any(|id| {
                let field = &self.types.fields[id];
                field.align_log2 >= 4 || field.bit_width.is_some() && self.types.align(field.ty) >= 16
            }),
            _ => self.types.align(ty) >= 16,
        }
    }

    fn plan(&mut self, ty: Type, places: &mut Places) -> Plan {
        let mut plan = Plan { skipped: SmallVec::new(), pieces: self.classify(ty), least_integer: IrType::I32 };
        let Some(pieces) = &mut plan.pieces else {
            places.next(IrType::POINTER);
            return plan;
        };
        let Some(first) = pieces.first().map(|piece| piece.ty) else { return plan };
        let (is_aligned, is_apple) = (self.is_aligned_argument(ty, pieces), self.target.is_macos());
        let dummy = if first.is_int() { IrType::I64 } else { IrType::F64 };
        let used = |places: &Places| if first.is_int() { places.integer } else { places.vector };
        let mut skip = |places: &mut Places| {
            places.next(dummy);
            plan.skipped.push(dummy);
        };
        if first.is_int() && is_aligned && !is_apple && pieces.len() == 2 && places.integer % 2 == 1 {
            skip(places);
        }
        if used(places) + pieces.len() as u32 > REGISTERS {
            while used(places) < REGISTERS {
                skip(places);
            }
            if is_aligned && first.size() < 16 && !places.stack_size.next_multiple_of(8).is_multiple_of(16) {
                skip(places);
            }
            if first.is_int() && !matches!(self.types.kind(ty), TypeKind::Vector { .. }) {
                plan.least_integer = IrType::I64;
            } else if !first.is_int() && !places.packs() && (first.size() < 8 || first.size() == 16 && !is_aligned) {
                // Each scalar would take a slot of its own alignment, but the members must lie as in memory.
                *pieces = pieces_of(IrType::F64, self.types.size(ty).div_ceil(8));
            }
        }
        for piece in plan.pieces.iter().flatten() {
            places.next(plan.passed(piece));
        }
        plan
    }

    /// The type that a plain scalar is passed as, in the next place.
    #[inline]
    fn place_scalar(machine: IrType, places: &mut Places) -> IrType {
        let passed = if places.packs() && places.integer == REGISTERS { machine } else { widened(machine) };
        places.next(passed);
        passed
    }

    pub(crate) fn add_aapcs64_argument(&mut self, places: &mut Places, ty: Type, value: Operand) {
        let machine = self.types.machine_type(ty);
        if is_direct(machine) {
            let passed = Self::place_scalar(machine, places);
            let value = self.code.resize(passed, machine, self.types.is_signed(ty), value);
            return self.pass(Parameter::direct(passed), value);
        }
        let plan = self.plan(ty.unqualified(), places);
        for &dummy in &plan.skipped {
            self.pass(Parameter::direct(dummy), Operand::UNDEFINED);
        }
        let Some(pieces) = &plan.pieces else {
            let copy = self.copy_to_temporary(ty, value);
            return self.pass(Parameter::direct(IrType::POINTER), copy);
        };
        let address = self.address_of_pieces(ty, value, pieces);
        for piece in pieces {
            let value = self.code.load(piece.ty, address, piece.offset.into());
            let value = self.code.resize(plan.passed(piece), piece.ty, false, value);
            self.pass(Parameter::direct(plan.passed(piece)), value);
        }
    }

    pub(crate) fn receive_aapcs64(&mut self, places: &mut Places, local: LocalId, ty: Type) {
        let machine = self.types.machine_type(ty);
        if is_direct(machine) {
            return self.receive_scalar(local, ty, Self::place_scalar(machine, places));
        }
        let plan = self.plan(ty, places);
        for &dummy in &plan.skipped {
            self.parameter(Parameter::direct(dummy));
        }
        let Some(pieces) = &plan.pieces else { return self.receive_reference(local, ty) };
        let passed: SmallVec<[Operand; 4]> =
            pieces.iter().map(|piece| self.parameter(Parameter::direct(plan.passed(piece)))).collect();
        let narrowed = |(piece, value): (&Piece, Operand)| self.code.resize(piece.ty, plan.passed(piece), false, value);
        let values: SmallVec<[Operand; 4]> = pieces.iter().zip(passed).map(narrowed).collect();
        let address = self.local_address(local);
        let value = self.join(ty, address, pieces, &values);
        self.initialize_parameter(local, ty, value);
    }

    /// The caller's copy is the parameter.
    pub(super) fn receive_reference(&mut self, local: LocalId, ty: Type) {
        let passing = if self.optimizing { Passing::Restrict } else { Passing::Direct };
        let address = self.parameter(Parameter { ty: IrType::POINTER, passing });
        if self.types.align(self.body.locals[local].ty) > self.types.align(self.types.canonical(ty)).min(16) {
            let value = self.read(Place::punned(address, 0), ty);
            return self.initialize_parameter(local, ty, value);
        }
        self.state.locals[local] = Storage::At(address);
        // A debugger can follow a pointer in the frame.
        if self.code.function.tracks_locations && !self.optimizing {
            let slot = self.code.function.slots.push(Slot { size: 8, align: 8, name: None });
            self.code.store(IrType::POINTER, slot.into(), 0, address);
            self.state.locals[local] = Storage::Through(slot);
        }
    }

    pub(crate) fn aapcs64_va_arg(&mut self, list: Operand, ty: Type) -> Operand {
        let address = match self.classify(ty) {
            Some(pieces) if pieces.is_empty() => self.temporary(ty),
            Some(pieces) => self.next_variadic(list, ty, &pieces),
            None => {
                let pointer = self.next_variadic(list, Type::VOID_POINTER, &pieces_of(IrType::POINTER, 1));
                self.code.load(IrType::POINTER, pointer, 0)
            }
        };
        let value = self.read(Place::punned(address, 0), ty);
        self.normalized(ty, value)
    }

    /// The address of the next variadic argument.
    fn next_variadic(&mut self, list: Operand, ty: Type, pieces: &[Piece]) -> Operand {
        let (size, is_aligned) = (self.types.size(ty), self.is_aligned_argument(ty, pieces));
        let stack_align = if is_aligned { 16 } else { 8 };
        if self.target.is_macos() {
            return self.next_on_stack(list, va_list::STACK, size, stack_align);
        }
        let is_integer = pieces[0].ty.is_int();
        let (top, cursor, stride) = match is_integer {
            true => (va_list::INTEGER_TOP, va_list::INTEGER_OFFSET, 8),
            false => (va_list::VECTOR_TOP, va_list::VECTOR_OFFSET, 16),
        };
        let mut offset = self.code.load(IrType::I32, list, cursor);
        if is_integer && is_aligned && pieces.len() == 2 {
            let past = self.code.binary(Op::Add, IrType::I32, offset, Operand::int(15));
            offset = self.code.binary(Op::And, IrType::I32, past, Operand::int(-16));
        }
        // Once the offset is past zero it stays so, and every later argument of its class is on the stack.
        let after = self.code.binary(Op::Add, IrType::I32, offset, Operand::int(stride * pieces.len() as i32));
        self.code.store(IrType::I32, list, cursor, after);
        let [saved, on_stack, join] = [(); 3].map(|()| self.new_block());
        self.branch(Condition::LessEqual, IrType::I32, after, Operand::ZERO, [saved, on_stack]);

        self.enter(saved);
        let (top, offset) =
            (self.code.load(IrType::POINTER, list, top), self.code.resize(IrType::I64, IrType::I32, true, offset));
        let mut address = self.add_to_pointer(top, offset);
        if !is_integer && pieces.len() > 1 {
            let room = self.temporary(ty);
            for (number, piece) in (0..).zip(pieces) {
                let member = self.code.load(piece.ty, address, number * stride);
                self.code.store(piece.ty, room, piece.offset.into(), member);
            }
            address = room;
        }
        self.jump_with(join, &[address]);

        self.enter(on_stack);
        let address = self.next_on_stack(list, va_list::STACK, size, stack_align);
        self.jump_with(join, &[address]);
        self.enter(join);
        self.code.function.add_param(join, IrType::POINTER).into()
    }
}
