//! Calls. All arguments are evaluated first, and then cut up as the target passes them.

use brisk_ir::{Operand, Pack, Parameter, Passing, Type as IrType};
use brisk_symbols::{Libcall, SymbolFlags, SymbolId};
use brisk_target::Arch;
use brisk_target::abi::{self, ArgumentRegisters, Convention, aapcs64};
use brisk_tree::{ExprId, ExprKind, Intrinsic, Type};

use crate::passing::{is_direct, is_direct_in, result_types, widened};
use crate::place::Place;
use crate::{ArgumentOrder, Lowering};

/// Where the caller would like a result that is not a scalar, and whether the callee cannot see that place.
pub(crate) type Destination = Option<(Operand, bool)>;

/// A call whose arguments are being added.
struct Call {
    registers: ArgumentRegisters,
    result: Type,
    outcome: Outcome,
    fixed: Option<u32>,
    convention: Convention,
    pack: Option<Pack>,
}

enum Outcome {
    Scalar,
    Registers(brisk_target::abi::Pieces, Operand),
    /// With what the callee returns beside.
    Memory(Operand, IrType),
}

impl Lowering<'_> {
    pub(crate) fn call(&mut self, callee: ExprId, args: &[ExprId], result: Type, destination: Destination) -> Operand {
        let body = self.body;
        let function = self.function_type(body[callee].ty);
        let is_pack = |&last: &ExprId| matches!(body[last].kind, ExprKind::Intrinsic(Intrinsic::VaArgPack, _));
        let has_pack = args.last().is_some_and(is_pack);
        let args = &args[..args.len() - usize::from(has_pack)];

        let backward = self.argument_order == ArgumentOrder::RightToLeft && self.follows_gcc_on_x86();
        let first = self.state.evaluated.len();
        let address = self.value(callee);
        for number in 0..args.len() {
            let value = self.value(args[if backward { args.len() - 1 - number } else { number }]);
            self.state.evaluated.push(value);
        }
        if backward {
            self.state.evaluated[first..].reverse();
        }
        if self.may_check_bounds(address) {
            for (at, &arg) in (first..).zip(args) {
                self.state.evaluated[at] = self.bounded(arg, self.state.evaluated[at]);
            }
        }

        let mut call = self.begin_call(function.convention(), result, destination);
        let fixed = if function.variadic { function.parameter_count.into() } else { usize::MAX };
        let mut places = aapcs64::Places::new(&self.target);
        for (number, &arg) in args.iter().enumerate() {
            if number == fixed {
                call.fixed = Some(self.state.args.len() as u32);
                places.start_variadic();
            }
            self.add_argument(&mut call, &mut places, body[arg].ty, self.state.evaluated[first + number]);
            if number >= fixed && self.is_always_inlined(address) {
                self.note_packed(&mut call, &places, body[arg].ty, args.len() - fixed);
            }
        }
        self.state.evaluated.truncate(first);
        if function.variadic || !function.prototyped {
            call.fixed.get_or_insert(self.state.args.len() as u32);
        }
        if has_pack {
            if call.fixed.is_none() {
                self.fail("a pack of variadic arguments can only be passed to a variadic function");
            }
            self.pass(Parameter { ty: IrType::I32, passing: Passing::VariadicPack }, Operand::ZERO);
        }
        self.finish_call(call, address)
    }

    fn is_always_inlined(&self, callee: Operand) -> bool {
        callee.as_symbol().is_some_and(|symbol| self.symbols[symbol].has(SymbolFlags::ALWAYS_INLINE))
    }

    /// Follows one of `count` variadic arguments that a pack in the callee may hand on.
    #[cold]
    fn note_packed(&mut self, call: &mut Call, places: &aapcs64::Places, ty: Type, count: usize) {
        if is_direct(self.types.machine_type(ty)) || call.convention == Convention::Microsoft {
            return;
        }
        let pieces = self.classify(ty.unqualified()).unwrap_or_default();
        let is_copied = matches!(self.state.parameters.last(), Some(Parameter { passing: Passing::Copy { .. }, .. }));
        let spare = |is_int: bool| match self.target.arch {
            Arch::X86_64 if self.types.size(ty) > 16 => u32::MAX,
            Arch::X86_64 if is_copied => 0,
            Arch::X86_64 if is_int => abi::INTEGER_REGISTERS - call.registers.integer,
            Arch::X86_64 => abi::VECTOR_REGISTERS - call.registers.vector,
            Arch::Aarch64 if self.types.align(ty) >= 16 => 0,
            Arch::Aarch64 if self.target.is_macos() => u32::MAX,
            Arch::Aarch64 => aapcs64::REGISTERS - if is_int { places.integer } else { places.vector },
        };
        let least = pieces.iter().filter(|piece| piece.ty != IrType::F80).map(|piece| spare(piece.ty.is_int())).min();
        let pack = call.pack.get_or_insert(Pack::of_scalars(count));
        pack.leeway = least.and_then(|least| u16::try_from(least).ok()).map_or(pack.leeway, |it| it.min(pack.leeway));
    }

    pub(crate) fn call_library(&mut self, callee: Libcall, args: &[(Type, Operand)], result: Type) -> Operand {
        let mut call = self.begin_call(Convention::Native, result, None);
        let mut places = aapcs64::Places::new(&self.target);
        for &(ty, value) in args {
            self.add_argument(&mut call, &mut places, ty, value);
        }
        self.finish_call(call, callee.symbol().into())
    }

    /// The usual compilers of the other targets evaluate arguments from left to right.
    #[inline]
    fn follows_gcc_on_x86(&self) -> bool {
        self.target.arch == Arch::X86_64 && !self.target.is_macos()
    }

    #[inline]
    pub(crate) fn pass(&mut self, parameter: Parameter, value: Operand) {
        self.state.parameters.push(parameter);
        self.state.args.push(value);
    }

    #[inline]
    fn begin_call(&mut self, convention: Convention, result: Type, destination: Destination) -> Call {
        self.state.parameters.clear();
        self.state.args.clear();
        let (registers, outcome) = (ArgumentRegisters::default(), Outcome::Scalar);
        let mut call = Call { registers, result, outcome, fixed: None, convention, pack: None };
        if is_direct_in(convention, self.types.machine_type(result)) || self.is_void(result) {
            return call;
        }
        let pieces = self.classify_result(convention, result);
        let returned = pieces.as_ref().filter(|pieces| pieces.len() <= 2);
        let address = match destination {
            Some((address, fresh)) if returned.map_or(fresh, |pieces| self.pieces_fit(result, pieces)) => address,
            _ => self.temporary(result),
        };
        call.outcome = match pieces {
            Some(pieces) if pieces.len() <= 2 => Outcome::Registers(pieces, address),
            pieces => {
                call.registers.take(IrType::POINTER);
                let (parameter, returned) = self.result_address(result, pieces.as_ref());
                self.pass(parameter, address);
                Outcome::Memory(address, returned)
            }
        };
        call
    }

    #[inline]
    fn add_argument(&mut self, call: &mut Call, places: &mut aapcs64::Places, ty: Type, value: Operand) {
        if self.target.arch == Arch::Aarch64 {
            return self.add_aapcs64_argument(places, ty, value);
        }
        let machine = self.types.machine_type(ty);
        if !is_direct_in(call.convention, machine) {
            return self.add_composite_argument(call, ty, value);
        }
        call.registers.take(machine);
        let value = self.code.resize(widened(machine), machine, self.types.is_signed(ty), value);
        self.pass(Parameter::direct(widened(machine)), value);
    }

    fn add_composite_argument(&mut self, call: &mut Call, ty: Type, value: Operand) {
        if call.convention == Convention::Microsoft {
            return self.add_microsoft_argument(ty, value);
        }
        // psABI 3.5.7: the registers that a variadic callee saves are of 16 bytes, so what is wider goes on the stack.
        let is_wide_and_unnamed = call.fixed.is_some() && self.types.size(ty) > 16;
        let in_registers =
            (!is_wide_and_unnamed).then(|| self.classify_argument(ty.unqualified(), &mut call.registers));
        let Some(pieces) = in_registers.flatten() else {
            let address = self.in_memory(ty, value);
            return self.pass(self.copied_parameter(ty), address);
        };
        for (piece, value) in pieces.iter().zip(self.split(ty, value, &pieces)) {
            self.pass(Parameter::direct(piece.ty), value);
        }
    }

    fn note_required_inlining(&mut self, callee: SymbolId) {
        self.noticed.calls_always_inline = true;
        let needed = self.unit.function_options.get(&callee).and_then(|options| options.features);
        if needed.is_some_and(|needed| !self.target.features.contains(needed)) {
            self.fail("inlining failed in call to an 'always_inline' function: target specific option mismatch");
        }
    }

    #[inline]
    fn finish_call(&mut self, call: Call, callee: Operand) -> Operand {
        let machine = self.types.machine_type(call.result);
        let results = match &call.outcome {
            Outcome::Scalar => [self.returned_as(machine), IrType::Void],
            Outcome::Registers(pieces, _) => result_types(pieces),
            &Outcome::Memory(_, returned) => [returned, IrType::Void],
        };
        let flags = callee.as_symbol().map_or(SymbolFlags::empty(), |symbol| self.symbols[symbol].flags);
        let mut signature = self.code.function.new_signature(&self.state.parameters, results);
        (signature.fixed, signature.convention, signature.pack) = (call.fixed, call.convention, call.pack);
        signature.returns_twice = flags.contains(SymbolFlags::RETURNS_TWICE);
        if let Some(symbol) = callee.as_symbol().filter(|_| flags.contains(SymbolFlags::ALWAYS_INLINE)) {
            self.note_required_inlining(symbol);
        }
        let values = self.code.call(callee, signature, &self.state.args);
        if flags.contains(SymbolFlags::NO_RETURN) {
            self.unreachable();
            self.reopen();
        }
        match call.outcome {
            Outcome::Scalar => {
                let value = self.code.resize(machine, results[0], false, values[0]);
                self.normalized(call.result, value)
            }
            Outcome::Registers(pieces, address) => {
                let value = self.join(call.result, address, &pieces, &values);
                self.normalized(call.result, value)
            }
            Outcome::Memory(address, _) => self.read(Place::punned(address, 0), call.result.unqualified()),
        }
    }
}
