//! How a value of a tree type crosses a call: the target classifies the scalars that this finds in it.

mod aapcs64;
mod microsoft;

use brisk_ir::{Operand, Parameter, Passing, Type as IrType};
use brisk_target::Arch;
use brisk_target::abi::{ArgumentRegisters, Classifier, Convention, LARGEST_IN_REGISTERS, Piece, Pieces};
use brisk_tree::{Type, TypeKind};

use crate::Lowering;
use crate::place::Place;

/// Whether a value of this machine type is passed as itself.
#[inline]
pub(crate) fn is_direct(machine: IrType) -> bool {
    machine != IrType::Void && machine != IrType::I128
}

#[inline]
pub(crate) fn is_direct_in(convention: Convention, machine: IrType) -> bool {
    is_direct(machine) && (convention == Convention::Native || microsoft::is_direct(machine))
}

/// An argument narrower than `int` is extended, which gcc does and clang counts on.
#[inline]
pub(crate) fn widened(machine: IrType) -> IrType {
    machine.max(IrType::I32)
}

impl Lowering<'_> {
    /// The pieces of a value that is not direct, or `None` if it belongs in memory.
    pub(crate) fn classify(&mut self, ty: Type) -> Option<Pieces> {
        self.check_passable(ty);
        if self.target.arch == Arch::Aarch64 {
            return self.aapcs64_pieces(ty);
        }
        let size = self.types.size(ty);
        if size > LARGEST_IN_REGISTERS {
            return None;
        }
        let mut classifier = Classifier::new(size);
        self.describe(&mut classifier, ty, 0);
        classifier.finish(&self.target)
    }

    fn check_passable(&mut self, ty: Type) {
        if self.types.has_runtime_size(ty) || self.types.size(ty) > i32::MAX as u64 {
            self.fail("an object this large, or whose size is not fixed, cannot be passed or returned by value");
        }
    }

    pub(crate) fn classify_result(&mut self, convention: Convention, ty: Type) -> Option<Pieces> {
        match self.types.kind(ty) {
            _ if convention == Convention::Microsoft => self.microsoft_result(ty),
            TypeKind::Complex(part) if self.types.machine_type(part) == IrType::F80 => {
                Some([0, 16].map(|offset| Piece { offset, ty: IrType::F80 })[..].into())
            }
            _ => self.classify(ty),
        }
    }

    /// The first parameter of a function whose result the IR has in memory, and what is then returned.
    pub(crate) fn result_address(&self, ty: Type, pieces: Option<&Pieces>) -> (Parameter, IrType) {
        let passing = match pieces {
            Some(pieces) => Passing::ResultInRegisters { member: pieces[0].ty, count: pieces.len() as u8 },
            None => Passing::result_address(self.types.size(ty) as u32),
        };
        let returned = if self.target.arch == Arch::X86_64 { IrType::POINTER } else { IrType::Void };
        (Parameter { ty: IrType::POINTER, passing }, returned)
    }

    /// Apple's functions extend a narrow result, and their callers count on that.
    #[inline]
    pub(crate) fn returned_as(&self, machine: IrType) -> IrType {
        if matches!(machine, IrType::I8 | IrType::I16) && self.target.is_macos() { IrType::I32 } else { machine }
    }

    /// The argument's pieces if registers are left for them all.
    pub(crate) fn classify_argument(&mut self, ty: Type, registers: &mut ArgumentRegisters) -> Option<Pieces> {
        self.classify(ty).filter(|pieces| registers.take_all(pieces))
    }

    pub(crate) fn copied_parameter(&self, ty: Type) -> Parameter {
        let align_log2 = self.stack_alignment(ty).trailing_zeros() as u8;
        Parameter { ty: IrType::POINTER, passing: Passing::Copy { size: self.types.size(ty) as u32, align_log2 } }
    }

    /// An alignment that only a typedef asks for does not move an argument.
    pub(crate) fn stack_alignment(&self, ty: Type) -> u64 {
        self.types.align(self.types.canonical(ty)).max(8)
    }

    fn describe(&self, classifier: &mut Classifier, ty: Type, offset: u64) {
        let size = self.types.size(ty);
        match self.types.kind(ty) {
            _ if size == 0 => {}
            TypeKind::Record(record) => {
                let mut inner = Classifier::new(size);
                for field in self.types.field_ids(record).map(|id| &self.types.fields[id]) {
                    let at = offset + field.offset;
                    match field.bit_width.map(u64::from) {
                        None => self.describe(&mut inner, field.ty, at),
                        // Apple's compiler skips what has no name, and gcc sees a union's bit-field as an integer.
                        Some(_) if self.target.is_macos() && field.name.is_none() => {}
                        Some(width) if !self.target.is_macos() && self.types.records[record].is_union => {
                            inner.scalar(at, IrType::int(width.div_ceil(8)));
                        }
                        Some(0) => {}
                        Some(width) => inner.bit_field(at * 8 + u64::from(field.bit_offset), width),
                    }
                }
                classifier.record(&inner);
            }
            TypeKind::Array(part) | TypeKind::Complex(part) => {
                for at in (0..size).step_by(self.types.size(part) as usize) {
                    self.describe(classifier, part, offset + at);
                }
            }
            TypeKind::Vector { lane, count } => {
                let lane = self.types.machine_type(lane);
                match size {
                    _ if count == 1 && lane.is_float() => classifier.memory(),
                    ..=4 if lane.is_int() => classifier.scalar(offset, IrType::int(size)),
                    ..=4 => classifier.scalar(offset, IrType::F32),
                    8 if count == 1 && self.target.is_macos() => classifier.scalar(offset, IrType::I64),
                    8 => classifier.scalar(offset, IrType::F64),
                    _ => match lane.vector(size as u32).or(IrType::I64.vector(size as u32)) {
                        Some(vector) => classifier.scalar(offset, vector),
                        None => classifier.memory(),
                    },
                }
            }
            _ => classifier.scalar(offset, self.types.machine_type(ty)),
        }
    }

    /// Whether the pieces stay inside the value, so that they can be moved to or from any object.
    pub(crate) fn pieces_fit(&self, ty: Type, pieces: &[Piece]) -> bool {
        pieces.last().is_none_or(|last| u64::from(last.offset) + u64::from(last.ty.size()) <= self.types.size(ty))
    }

    /// An address from which the pieces of a value can be loaded.
    fn address_of_pieces(&mut self, ty: Type, value: Operand, pieces: &[Piece]) -> Operand {
        let ty = ty.unqualified();
        if self.pieces_fit(ty, pieces) { self.in_memory(ty, value) } else { self.copy_to_temporary(ty, value) }
    }

    /// Cuts a value into at most two pieces.
    pub(crate) fn split(&mut self, ty: Type, value: Operand, pieces: &[Piece]) -> [Operand; 2] {
        let address = self.address_of_pieces(ty, value, pieces);
        [0, 1].map(|number| {
            pieces.get(number).map_or(Operand::NONE, |piece| self.code.load(piece.ty, address, piece.offset.into()))
        })
    }

    /// Stores pieces at `address`, which has room for them, and gives the value that they make.
    pub(crate) fn join(&mut self, ty: Type, address: Operand, pieces: &[Piece], values: &[Operand]) -> Operand {
        for (piece, &value) in pieces.iter().zip(values) {
            self.code.store(piece.ty, address, piece.offset.into(), value);
        }
        self.read(Place::punned(address, 0), ty.unqualified())
    }
}

/// The result types of a signature that returns these pieces.
pub(crate) fn result_types(pieces: &[Piece]) -> [IrType; 2] {
    [0, 1].map(|number| pieces.get(number).map_or(IrType::Void, |piece| piece.ty))
}
