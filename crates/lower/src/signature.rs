//! The function's own side of a call: receiving its parameters, and returning.

use brisk_ir::{Operand, Parameter, Passing, Type as IrType};
use brisk_target::Arch;
use brisk_target::abi::{ArgumentRegisters, Convention, Pieces, aapcs64};
use brisk_tree::{ExprId, FunctionType, LocalId, Qualifiers, Type, TypeKind};

use crate::Lowering;
use crate::passing::{is_direct_in, result_types, widened};
use crate::place::Place;
use crate::slots::Storage;

#[derive(Clone)]
pub(crate) enum ResultPlace {
    /// Or nothing at all.
    Scalar,
    /// A narrow integer, extended to `int`.
    Extended,
    Registers(Pieces),
    Memory(Operand),
}

impl Lowering<'_> {
    /// The function type of a function or of a pointer to one.
    #[inline]
    pub(crate) fn function_type(&self, ty: Type) -> FunctionType {
        match self.types.kind(self.types.pointee(ty).unwrap_or(ty)) {
            TypeKind::Function(function) => function,
            _ => unreachable!("the tree has a function here"),
        }
    }

    #[inline]
    pub(crate) fn parameter(&mut self, parameter: Parameter) -> Operand {
        self.state.parameters.push(parameter);
        self.code.function.add_param(self.code.block, parameter.ty).into()
    }

    pub(crate) fn receive_parameters(&mut self) {
        let function = self.function_type(self.body.ty);
        let mut registers = ArgumentRegisters::default();
        self.state.parameters.clear();
        let machine = self.types.machine_type(function.result);
        let mut results = [self.returned_as(machine), IrType::Void];
        if results[0] != machine {
            self.result = ResultPlace::Extended;
        } else if !is_direct_in(function.convention(), machine) && !self.is_void(function.result) {
            (self.result, results) = match self.classify_result(function.convention(), function.result) {
                Some(pieces) if pieces.len() <= 2 => (ResultPlace::Registers(pieces.clone()), result_types(&pieces)),
                pieces => {
                    registers.take(IrType::POINTER);
                    let (address, returned) = self.result_address(function.result, pieces.as_ref());
                    (ResultPlace::Memory(self.parameter(address)), [returned, IrType::Void])
                }
            };
        }
        let parameters = self.body.parameters.iter().zip(self.types.parameters(function));
        if self.target.arch == Arch::X86_64 {
            parameters
                .for_each(|(&local, &ty)| self.receive(function.convention(), local, ty.unqualified(), &mut registers));
        } else {
            let mut places = aapcs64::Places::new(&self.target);
            parameters.for_each(|(&local, &ty)| self.receive_aapcs64(&mut places, local, ty.unqualified()));
        }
        let mut signature = self.code.function.new_signature(&self.state.parameters, results);
        signature.fixed = function.variadic.then_some(self.state.parameters.len() as u32);
        signature.convention = function.convention();
        self.code.function.signature = signature;
    }

    fn receive(&mut self, convention: Convention, local: LocalId, ty: Type, registers: &mut ArgumentRegisters) {
        let machine = self.types.machine_type(ty);
        if is_direct_in(convention, machine) {
            registers.take(machine);
            return self.receive_scalar(local, ty, widened(machine));
        }
        if convention == Convention::Microsoft {
            return self.receive_microsoft(local, ty);
        }
        let value = if let Some(pieces) = self.classify_argument(ty, registers) {
            let values = [0, 1]
                .map(|at| pieces.get(at).map_or(Operand::NONE, |piece| self.parameter(Parameter::direct(piece.ty))));
            let address = self.local_address(local);
            self.join(ty, address, &pieces, &values)
        } else {
            let address = self.parameter(self.copied_parameter(ty));
            if self.types.align(self.body.locals[local].ty) <= self.stack_alignment(ty) {
                return self.state.locals[local] = Storage::At(address);
            }
            self.read(Place::punned(address, 0), ty)
        };
        self.initialize_parameter(local, ty, value);
    }

    #[inline]
    pub(crate) fn receive_scalar(&mut self, local: LocalId, ty: Type, passed: IrType) {
        let is_restrict = self.body.locals[local].ty.has(Qualifiers::RESTRICT) && self.optimizing;
        let passing = if is_restrict { Passing::Restrict } else { Passing::Direct };
        let value = self.parameter(Parameter { ty: passed, passing });
        let value = self.code.resize(self.types.machine_type(ty), passed, false, value);
        let value = self.normalized(ty, value);
        self.initialize_parameter(local, ty, value);
    }

    #[inline]
    pub(crate) fn initialize_parameter(&mut self, local: LocalId, ty: Type, value: Operand) {
        let local_type = self.body.locals[local].ty;
        let value = self.convert(value, ty, local_type);
        let address = self.local_address(local);
        self.write(
            Place::at(address),
            local_type.unqualified().with(local_type.qualifiers() & Qualifiers::VOLATILE),
            value,
        );
    }

    /// Another compiler may leave anything in the unused bits of a bit-precise integer.
    #[inline]
    pub(crate) fn normalized(&mut self, ty: Type, value: Operand) -> Operand {
        self.types.int_type(ty).map_or(value, |int| self.wrap(self.types.machine_type(ty), int, value))
    }

    pub(crate) fn return_statement(&mut self, value: Option<ExprId>) {
        let count = self.code.function.signature.results().len();
        let results = match (&self.result, value) {
            (&ResultPlace::Memory(address), value) => {
                [value.map_or(address, |value| self.evaluate_into(value, address, true)); 2]
            }
            (_, None) => [Operand::UNDEFINED; 2],
            (ResultPlace::Scalar, Some(value)) => [self.value(value); 2],
            (ResultPlace::Extended, Some(id)) => {
                let (ty, value) = (self.body[id].ty, self.value(id));
                [self.code.resize(IrType::I32, self.types.machine_type(ty), self.types.is_signed(ty), value); 2]
            }
            (ResultPlace::Registers(pieces), Some(id)) => {
                let pieces = pieces.clone();
                let value = self.value(id);
                self.split(self.body[id].ty, value, &pieces)
            }
        };
        self.run_cleanups(None, true);
        self.code.ret(&results[..count]);
        self.open = false;
    }
}
