//! Calls by Microsoft's x64 convention, as gcc's `ms_abi` has it.
//!
//! Every argument takes one place of eight bytes. An integer, a `float` or a `double` travels as itself, any other
//! value of 1, 2, 4 or 8 bytes as an integer, and the rest as the address of a copy.

use brisk_ir::{Operand, Parameter, Type as IrType};
use brisk_target::abi::{Piece, Pieces};
use brisk_tree::{LocalId, Type, TypeKind};

use crate::Lowering;
use crate::place::Place;

pub(super) fn is_direct(machine: IrType) -> bool {
    machine.is_int() || matches!(machine, IrType::F32 | IrType::F64)
}

impl Lowering<'_> {
    fn microsoft_piece(&mut self, ty: Type) -> Option<Piece> {
        self.check_passable(ty);
        let size = self.types.size(ty);
        matches!(size, 1 | 2 | 4 | 8).then(|| Piece { offset: 0, ty: IrType::int(size) })
    }

    pub(super) fn microsoft_result(&mut self, ty: Type) -> Option<Pieces> {
        let piece = match self.types.kind(ty) {
            TypeKind::Int { .. } | TypeKind::Vector { .. } if self.types.size(ty) == 16 => {
                Piece { offset: 0, ty: IrType::I64x2 }
            }
            _ => self.microsoft_piece(ty)?,
        };
        Some(Pieces::from_slice(&[piece]))
    }

    pub(crate) fn add_microsoft_argument(&mut self, ty: Type, value: Operand) {
        let (passed, value) = match self.microsoft_piece(ty) {
            Some(piece) => (piece.ty, self.split(ty, value, &[piece])[0]),
            None => (IrType::POINTER, self.copy_to_temporary(ty, value)),
        };
        self.pass(Parameter::direct(passed), value);
    }

    pub(crate) fn receive_microsoft(&mut self, local: LocalId, ty: Type) {
        let Some(piece) = self.microsoft_piece(ty) else { return self.receive_reference(local, ty) };
        let (bits, address) = (self.parameter(Parameter::direct(piece.ty)), self.local_address(local));
        let value = self.join(ty, address, &[piece], &[bits]);
        self.initialize_parameter(local, ty, value);
    }

    pub(crate) fn microsoft_va_arg(&mut self, list: Operand, ty: Type) -> Operand {
        let mut address = self.next_on_stack(list, 0, 8, 8);
        if self.microsoft_piece(ty).is_none() {
            address = self.code.load(IrType::POINTER, address, 0);
        }
        let value = self.read(Place::punned(address, 0), ty.unqualified());
        self.normalized(ty, value)
    }
}
