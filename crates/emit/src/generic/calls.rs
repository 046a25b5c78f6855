//! Parameters, results, calls, and the other operations with an effect.
//!
//! The IR has records cut into the registers that they travel in. Scalars in the same order get the same
//! registers from a C compiler; only results in several registers, and records in memory, need a record again.

use brisk_ir::{AtomicOp, Inst, MemoryOrder, Op, Operand, Passing, Type, Value};
use brisk_target::Target;

use super::build::{Builder, cast, node, number};
use super::operations::{binary, bitcast, builtin};
use super::{
    Asm, Binary, Callee, Expr, FunctionType, Memory, Node, Shape, Statement, Variable, VariableId, record_for,
};
use crate::{Kind, Scalar, asm, is_result_place};

const SIZE: Scalar = Scalar::plain(Type::I64);

fn int(value: impl Into<i128>) -> Node {
    number(Scalar::INT, value.into())
}

fn address_of(variable: VariableId) -> Node {
    node(Scalar::POINTER, Expr::AddressOf(variable))
}

fn copy(to: Node, from: Node, size: Node) -> Statement {
    Statement::Evaluate(builtin(Scalar::POINTER, "__builtin_memcpy", vec![to, from, size]))
}

/// C would turn a small float among the variadic arguments into a `double`, but this is a record's piece.
fn unpromoted(argument: Node) -> Node {
    if !matches!(argument.ty.ty, Type::F16 | Type::F32) {
        return if argument.ty.ty < Type::I32 { cast(argument, Scalar::INT) } else { argument };
    }
    let bits = Scalar::plain(Type::int(argument.ty.ty.size().into()));
    bitcast(cast(bitcast(argument, bits), SIZE), Scalar::plain(Type::F64))
}

impl Builder<'_> {
    pub(super) fn receive_parameters(&mut self) {
        let (function, entity) = (self.function, &self.module[self.function.symbol]);
        let parameters = || function[function.entry()].params.iter().copied().zip(&entity.prototype.parameters);
        let mut names = entity.declaration.parameters.iter().map(|&(name, _)| name);
        let (mut received, mut result) = (Vec::new(), None);
        for (param, &(scalar, passing)) in parameters() {
            match record_for(passing, self.module.target.arch) {
                Some(record) if is_result_place(passing) => result = Some((param, record)),
                record => {
                    let name = if is_result_place(passing) { None } else { names.next().flatten() };
                    let (shape, is_restrict) = (record.unwrap_or(Shape::Scalar(scalar)), passing == Passing::Restrict);
                    received.push((
                        param,
                        self.body.variables.push(Variable { name, shape, is_volatile: false, is_restrict }),
                    ));
                }
            }
        }
        self.body.parameter_count = received.len();
        if let Some((param, record)) = result {
            let variable = self.temporary(record);
            self.result = Some(variable);
            received.push((param, variable));
        }
        for (param, variable) in received {
            let is_scalar = matches!(self.body.variables[variable].shape, Shape::Scalar(_));
            let value = if is_scalar { self.read(variable) } else { address_of(variable) };
            // Only a declaration is surer of the kind than the uses are.
            let value = if self.kinds.kind(param) == Kind::Pointer { cast(value, Scalar::POINTER) } else { value };
            let variable = self.variable_with(value);
            self.hold(param, variable);
        }
    }

    pub(super) fn returned(&mut self, inst: &Inst) -> Option<Node> {
        let (values, types) = (self.function.list(inst.b), &self.module[self.function.symbol].prototype.results);
        match (values, &types[..]) {
            _ if self.result.is_some() => self.result.map(|result| self.read(result)),
            (&[value], &[scalar]) => Some(self.operand(value, scalar)),
            (&[first, second], &[first_type, second_type]) => {
                self.settle(|needs| needs.calls);
                let pair = self.temporary(Shape::Pair([first_type.ty, second_type.ty]));
                for (member, (value, ty)) in [(first, first_type.ty), (second, second_type.ty)].into_iter().enumerate()
                {
                    let value = self.operand(value, Scalar::plain(ty));
                    self.say(Statement::AssignMember(pair, member, value));
                }
                Some(self.read(pair))
            }
            _ => None,
        }
    }

    fn call(&mut self, value: Value, inst: &Inst) {
        let (function, arch) = (self.function, self.module.target.arch);
        let (prototype, named) = self.module.call(function, inst);
        let (ty, signature) = (FunctionType::of(&prototype, arch), function.call_signature(inst));
        let has_records = function.parameters(signature).iter().any(|it| record_for(it.passing, arch).is_some());
        if has_records || signature.returns_twice {
            self.settle(|_| true);
        }
        let (mut arguments, mut destination) = (Vec::new(), None);
        for (at, (&operand, parameter)) in function.list(inst.b).iter().zip(function.parameters(signature)).enumerate()
        {
            let argument = match (record_for(parameter.passing, arch), parameter.passing, prototype.parameters.get(at))
            {
                (Some(record), Passing::Copy { size, .. }, _) => {
                    let (variable, from) = (self.temporary(record), self.pointer(operand));
                    self.say(copy(address_of(variable), from, number(SIZE, size.into())));
                    self.read(variable)
                }
                (Some(_), ..) => {
                    destination = Some(self.pointer(operand));
                    continue;
                }
                (None, _, Some(&(scalar, _))) => self.operand(operand, scalar),
                (None, ..) => unpromoted(self.natural(operand, parameter.ty, Kind::Signed)),
            };
            arguments.push(argument);
        }
        let result = ty.result;
        let callee = match named {
            Some(entity) => Callee::Named(entity.id),
            None => Callee::Pointer(self.pointer(inst.a), ty),
        };
        self.settle(|needs| needs.memory || needs.calls);
        let call =
            node(if let Shape::Scalar(scalar) = result { scalar } else { Scalar::VOID }, Expr::Call(callee, arguments));
        if let Shape::Scalar(scalar) = result {
            self.needs.calls = true;
            if scalar == Scalar::VOID || !self.is_used(value) {
                return self.say(Statement::Evaluate(call));
            }
            let call = if named.is_some() { call } else { cast(call, self.scalar_of(value)) };
            self.define(value, call);
            return self.settle(|_| signature.returns_twice);
        }
        let record = self.temporary(result);
        self.say(Statement::Assign(record, call));
        match (result, destination) {
            (Shape::Pair(types), _) => {
                let [first, second] =
                    [0, 1].map(|member| node(Scalar::plain(types[member]), Expr::Member(record, member)));
                self.results = vec![None, Some(second)];
                self.needs = Default::default();
                self.define(value, cast(first, self.scalar_of(value)));
            }
            (Shape::InMemory { size, .. }, Some(to)) => {
                self.say(copy(to, address_of(record), number(SIZE, size.into())))
            }
            (Shape::Repeated(member, count), Some(to)) => {
                self.say(copy(to, address_of(record), number(SIZE, (member.size() * u32::from(count)).into())));
            }
            _ => unreachable!("a record has a place to go"),
        }
    }

    fn asm(&mut self, inst: &Inst) {
        let arch = self.module.target.arch;
        let source = asm::Statement::of(self.function, inst, arch, false).expect("the function was checked");
        self.settle(|_| true);
        let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
        self.results.clear();
        for operand in &source.operands {
            let (constraint, scalar) = (operand.constraint, Scalar::signed(operand.ty));
            let value = if constraint.is_memory() {
                let ty = if scalar == Scalar::VOID { Scalar::plain(Type::I8) } else { scalar };
                let address = self.pointer(operand.value);
                node(ty, Expr::Load(Memory { address, ty, tag: None, is_volatile: false }))
            } else if constraint.writes {
                let variable = self.temporary(Shape::Scalar(scalar));
                if constraint.reads {
                    let before = self.operand(operand.value, scalar);
                    self.say(Statement::Assign(variable, before));
                }
                self.read(variable)
            } else {
                self.natural(operand.value, operand.ty, Kind::Signed)
            };
            self.results.push((constraint.writes && !constraint.is_memory()).then(|| value.clone()));
            if constraint.writes { &mut outputs } else { &mut inputs }.push((operand.text(), value));
        }
        let (template, is_volatile) = (source.template(arch), source.is_volatile());
        self.say(Statement::Asm(Asm { template, is_volatile, outputs, inputs, clobbers: source.clobbers }));
    }

    fn atomic(&mut self, inst: &Inst) -> Node {
        let scalar = Scalar::plain(inst.ty);
        let order = int(crate::memory_order(inst) as u8);
        let mut arguments = vec![self.pointer(inst.a)];
        arguments
            .extend([inst.b, inst.c].into_iter().filter(|&it| it != Operand::NONE).map(|it| self.operand(it, scalar)));
        let name = match inst.op {
            Op::AtomicLoad => "__atomic_load",
            Op::AtomicStore => "__atomic_store",
            Op::AtomicUpdate if inst.atomic_op() == AtomicOp::Exchange => "__atomic_exchange",
            Op::AtomicUpdate => "__atomic_fetch_add",
            _ => return node(scalar, Expr::Atomic("__sync_val_compare_and_swap", scalar, arguments)),
        };
        arguments.push(order);
        node(if inst.op == Op::AtomicStore { Scalar::VOID } else { scalar }, Expr::Atomic(name, scalar, arguments))
    }

    fn alloca(&mut self, inst: &Inst) -> Node {
        let (size, align) = (self.operand(inst.a, SIZE), i128::from(inst.b.number()));
        if align <= Target::STACK_ALIGN.into() {
            return builtin(Scalar::POINTER, "__builtin_alloca", vec![size]);
        }
        let room = builtin(Scalar::POINTER, "__builtin_alloca", vec![binary(Binary::Add, size, number(SIZE, align))]);
        let past = binary(Binary::Add, cast(room, SIZE), number(SIZE, align - 1));
        cast(binary(Binary::And, past, number(SIZE, -align)), Scalar::POINTER)
    }

    pub(super) fn effect(&mut self, value: Value, inst: &Inst) {
        let &Inst { a, b, c, .. } = inst;
        let action = match inst.op {
            Op::Call => return self.call(value, inst),
            Op::Asm => return self.asm(inst),
            Op::Result => {
                let result = self.results[b.number() as usize].take().expect("a result follows its call");
                return self.define(value, cast(result, self.scalar_of(value)));
            }
            Op::VaStart => {
                let list = self.pointer(a);
                return self.act(Statement::VaStart(list));
            }
            Op::MemCopy => {
                let statement = copy(self.pointer(a), self.pointer(b), self.operand(c, SIZE));
                return self.act(statement);
            }
            Op::MemSet => {
                let (to, byte) = (self.pointer(a), cast(self.operand(b, Scalar::plain(Type::I8)), Scalar::INT));
                builtin(Scalar::POINTER, "__builtin_memset", vec![to, byte, self.operand(c, SIZE)])
            }
            Op::Fence if inst.order() == MemoryOrder::Relaxed => {
                builtin(Scalar::VOID, "__atomic_signal_fence", vec![int(MemoryOrder::Sequential as u8)])
            }
            Op::Fence => builtin(Scalar::VOID, "__atomic_thread_fence", vec![int(inst.order() as u8)]),
            Op::Prefetch => {
                builtin(Scalar::VOID, "__builtin_prefetch", vec![self.pointer(a), int(b.number()), int(c.number())])
            }
            Op::Alloca => self.alloca(inst),
            Op::FrameAddress => builtin(Scalar::POINTER, "__builtin_frame_address", vec![int(0)]),
            Op::Trap => builtin(Scalar::VOID, "__builtin_trap", Vec::new()),
            op if op.has_order() => self.atomic(inst),
            op => unreachable!("no back end is given '{}'", op.name()),
        };
        if !inst.op.has_result() || !self.is_used(value) {
            return self.act(Statement::Evaluate(action));
        }
        let variable = self.temporary(Shape::Scalar(action.ty));
        self.act(Statement::Assign(variable, action));
        self.hold(value, variable);
    }
}
