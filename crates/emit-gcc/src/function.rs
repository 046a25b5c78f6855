//! A function's statements and expressions, as libgccjit's.

use std::ffi::c_int;

use brisk_base::IdVec;
use brisk_emit::generic::{Asm, Binary, Body, Callee, End, Expr, Jump, Memory, Node, Statement, VariableId};
use brisk_emit::{Kind, Module, Scalar};
use brisk_ir::{BlockId, Type as Machine};

use crate::library::{Absent, Block, Function, Jit, Location, Place, Type, Value};
use crate::types::{BITWISE_OR, NOWHERE, SHIFT_LEFT, SIZE};
use crate::unit::{Handle, Unit};

const NOT_EQUAL: c_int = 1;

struct Builder<'c, 'u> {
    jit: Jit<'c>,
    unit: &'u mut Unit<'c>,
    body: &'u Body,
    function: Function<'c>,
    variables: IdVec<VariableId, Place<'c>>,
    blocks: IdVec<BlockId, Option<Block<'c>>>,
    block: Block<'c>,
    at: Location<'c>,
}

pub fn variable_name(module: &Module<'_>, body: &Body, variable: VariableId) -> Vec<u8> {
    body.variables[variable]
        .name
        .map_or_else(|| format!("t{}", variable.index()).into_bytes(), |name| module.names.bytes(name).to_vec())
}

/// Its number in `enum gcc_jit_binary_op`.
fn operator(op: Binary) -> c_int {
    match op {
        Binary::Add => 0,
        Binary::Subtract => 1,
        Binary::Multiply => 2,
        Binary::Divide => 3,
        Binary::Remainder => 4,
        Binary::And => 5,
        Binary::Xor => 6,
        Binary::Or => BITWISE_OR,
        Binary::ShiftLeft => SHIFT_LEFT,
        Binary::ShiftRight => 11,
    }
}

impl<'c> Builder<'c, '_> {
    fn ty(&mut self, scalar: Scalar) -> Type<'c> {
        self.unit.types.scalar(scalar)
    }

    fn new_block(&self) -> Block<'c> {
        self.jit.function_new_block(self.function, Absent)
    }

    /// libgccjit has no cast between pointers and integers, but their bits can be taken for each other's.
    fn convert(&mut self, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        let (jit, from) = (self.jit, self.jit.rvalue_get_type(value));
        let size = self.ty(SIZE);
        match [from, to].map(|ty| jit.type_is_pointer(ty).exists()) {
            _ if from == to => value,
            [true, false] => self.convert(jit.context_new_bitcast(self.at, value, size), to),
            [false, true] => jit.context_new_bitcast(self.at, self.convert(value, size), to),
            _ => jit.context_new_cast(self.at, value, to),
        }
    }

    fn address_of(&mut self, place: Place<'c>) -> Value<'c> {
        self.jit.context_new_cast(self.at, self.jit.lvalue_get_address(place, self.at), self.ty(Scalar::POINTER))
    }

    /// The arguments are converted to its parameters' types.
    fn call_builtin(&mut self, builtin: Function<'c>, mut arguments: Vec<Value<'c>>) -> Value<'c> {
        let jit = self.jit;
        for (number, argument) in (0..).zip(&mut arguments).take(jit.function_get_param_count(builtin)) {
            *argument = self
                .convert(*argument, jit.rvalue_get_type(jit.param_as_rvalue(jit.function_get_param(builtin, number))));
        }
        jit.context_new_call(self.at, builtin, &arguments)
    }

    fn builtin(&mut self, name: &str, arguments: Vec<Value<'c>>) -> Value<'c> {
        let builtin = self.unit.builtin(name);
        self.call_builtin(builtin, arguments)
    }

    fn place(&mut self, memory: &Memory) -> Place<'c> {
        let (jit, address, types) = (self.jit, self.value(&memory.address), &mut self.unit.types);
        let cast = |ty| jit.context_new_cast(self.at, address, jit.type_get_pointer(ty));
        match memory.tag.and_then(|tag| Some((tag, tag.field?))) {
            Some((tag, offset)) => {
                let (record, field) = types.field(tag, offset);
                jit.rvalue_dereference_field(cast(record), self.at, field)
            }
            None => jit.rvalue_dereference(cast(types.unaligned(memory.ty)), self.at),
        }
    }

    /// No type of libgccjit's may overlap all others, not even `char`. GCC makes such an access of a short `memcpy`.
    fn buffer_for(&mut self, memory: &Memory) -> Option<Place<'c>> {
        let code = self.unit.module.code;
        let is_untyped = memory.is_volatile || memory.tag.is_none() && code.optimizes() && code.strict_aliasing;
        is_untyped.then(|| self.jit.function_new_local(self.function, NOWHERE, self.ty(memory.ty), b"bits"))
    }

    fn copy(&mut self, address: Value<'c>, buffer: Place<'c>, ty: Scalar, is_store: bool) {
        let own = self.address_of(buffer);
        let [to, from] = if is_store { [address, own] } else { [own, address] };
        let size = self.unit.types.number(SIZE, ty.ty.size().into());
        self.jit.block_add_eval(self.block, self.at, self.builtin("__builtin_memcpy", vec![to, from, size]));
    }

    /// Makes GCC take it that anything reads and writes this memory here.
    fn expose(&mut self, address: Value<'c>) {
        let asm = self.jit.block_add_extended_asm(self.block, self.at, b"");
        self.jit.extended_asm_set_volatile_flag(asm, 1);
        self.jit.extended_asm_add_input_operand(asm, Absent, b"r", address);
        self.jit.extended_asm_add_clobber(asm, b"memory");
    }

    /// Moves a value between a buffer and memory. libgccjit accepts volatile types but optimizes their accesses like
    /// any other, so a volatile access is a relaxed atomic one, which GCC neither merges nor drops.
    fn transfer(&mut self, memory: &Memory, buffer: Place<'c>, is_store: bool) {
        let (jit, at, size) = (self.jit, self.at, memory.ty.ty.size());
        let address = self.value(&memory.address);
        if !memory.is_volatile {
            return self.copy(address, buffer, memory.ty, is_store);
        }
        if size > 8 {
            // The address is used twice, and computing it may call something.
            let saved = jit.function_new_local(self.function, NOWHERE, self.ty(Scalar::POINTER), b"address");
            jit.block_add_assignment(self.block, at, saved, address);
            let address = jit.lvalue_as_rvalue(saved);
            self.expose(address);
            self.copy(address, buffer, memory.ty, is_store);
            let written = if is_store { address } else { self.address_of(buffer) };
            return self.expose(written);
        }
        let (bits, relaxed) =
            (self.ty(Scalar::plain(Machine::int(size.into()))), self.unit.types.number(Scalar::INT, 0));
        if is_store {
            let value = jit.context_new_bitcast(at, jit.lvalue_as_rvalue(buffer), bits);
            return jit.block_add_eval(
                self.block,
                at,
                self.builtin(&format!("__atomic_store_{size}"), vec![address, value, relaxed]),
            );
        }
        let loaded = self.builtin(&format!("__atomic_load_{size}"), vec![address, relaxed]);
        let loaded = jit.context_new_bitcast(at, self.convert(loaded, bits), self.ty(memory.ty));
        jit.block_add_assignment(self.block, at, buffer, loaded);
    }

    fn load(&mut self, memory: &Memory) -> Value<'c> {
        let buffer = self.buffer_for(memory);
        buffer.into_iter().for_each(|buffer| self.transfer(memory, buffer, false));
        self.jit.lvalue_as_rvalue(buffer.unwrap_or_else(|| self.place(memory)))
    }

    fn store(&mut self, memory: &Memory, node: &Node) {
        let (value, buffer) = (self.value(node), self.buffer_for(memory));
        let place = buffer.unwrap_or_else(|| self.place(memory));
        self.jit.block_add_assignment(self.block, self.at, place, value);
        buffer.into_iter().for_each(|buffer| self.transfer(memory, buffer, true));
    }

    fn member(&mut self, variable: VariableId, number: usize) -> Place<'c> {
        let field = self.unit.types.member(self.body.variables[variable].shape, number);
        self.jit.lvalue_access_field(self.variables[variable], self.at, field)
    }

    fn values(&mut self, nodes: &[Node]) -> Vec<Value<'c>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    /// A `bool`.
    fn test(&mut self, node: &Node) -> Value<'c> {
        let (op, a, b) = match &*node.expr {
            Expr::Compare(comparison, a, b) => (*comparison as c_int, self.value(a), self.value(b)),
            _ => (NOT_EQUAL, self.value(node), self.unit.types.number(node.ty, 0)),
        };
        self.jit.context_new_comparison(self.at, op, a, b)
    }

    /// A call. One of a built-in function has that function's own type.
    fn call(&mut self, node: &Node) -> (Value<'c>, bool) {
        let (jit, Expr::Builtin(_, nodes) | Expr::Atomic(_, _, nodes) | Expr::Call(_, nodes)) = (self.jit, &*node.expr)
        else {
            return (self.value(node), false);
        };
        let arguments = self.values(nodes);
        match &*node.expr {
            Expr::Builtin(name, _) => (self.builtin(name, arguments), true),
            Expr::Atomic(name, scalar, _) => (self.builtin(&format!("{name}_{}", scalar.ty.size()), arguments), true),
            Expr::Call(Callee::Named(id), _) => match self.unit.handles[id] {
                Handle::Builtin(builtin) => (self.call_builtin(builtin, arguments), true),
                Handle::Function(function) => (jit.context_new_call(self.at, function, &arguments), false),
                _ => unreachable!("only a function is called by name"),
            },
            Expr::Call(Callee::Pointer(address, ty), _) => {
                let callee = jit.context_new_cast(self.at, self.value(address), self.unit.types.function_pointer(ty));
                (jit.context_new_call_through_ptr(self.at, callee, &arguments), false)
            }
            _ => unreachable!("it is a call"),
        }
    }

    fn value(&mut self, node: &Node) -> Value<'c> {
        let (jit, at, ty) = (self.jit, self.at, self.ty(node.ty));
        match &*node.expr {
            &Expr::Variable(variable) => jit.lvalue_as_rvalue(self.variables[variable]),
            &Expr::Member(variable, number) => jit.lvalue_as_rvalue(self.member(variable, number)),
            &Expr::Number(bits) => self.unit.types.number(node.ty, bits),
            &Expr::Address(id) => self.unit.address(id),
            &Expr::AddressOf(variable) => self.address_of(self.variables[variable]),
            Expr::Label(_) => unreachable!("labels have become numbers"),
            Expr::Load(memory) => self.load(memory),
            Expr::Unary(op, a) => jit.context_new_unary_op(at, *op as c_int, ty, self.value(a)),
            Expr::Binary(op, a, b) => jit.context_new_binary_op(at, operator(*op), ty, self.value(a), self.value(b)),
            Expr::Compare(..) => jit.context_new_cast(at, self.test(node), ty),
            Expr::Offset(base, bytes) => {
                let (base, bytes) = (self.value(base), self.value(&brisk_emit::generic::cast(bytes.clone(), SIZE)));
                jit.lvalue_get_address(jit.context_new_array_access(at, base, bytes), at)
            }
            Expr::Cast(a) if !node.ty.ty.is_vector() && node.ty.kind != Kind::Pointer && a.ty.kind != Kind::Pointer => {
                jit.context_new_cast(at, self.value(a), ty)
            }
            Expr::Cast(a) | Expr::Bitcast(a) => jit.context_new_bitcast(at, self.value(a), ty),
            &Expr::Lane(variable, lane) => {
                let first = jit.context_new_cast(
                    at,
                    jit.lvalue_get_address(self.variables[variable], at),
                    jit.type_get_pointer(ty),
                );
                jit.lvalue_as_rvalue(jit.context_new_array_access(at, first, self.unit.types.number(SIZE, lane.into())))
            }
            Expr::Vector(lanes) => jit.context_new_rvalue_from_vector(at, ty, &self.values(lanes)),
            Expr::Builtin(..) | Expr::Atomic(..) | Expr::Call(..) => match self.call(node) {
                (result, true) => self.convert(result, ty),
                (result, false) => result,
            },
        }
    }

    fn assign(&mut self, variable: VariableId, node: &Node) {
        let value = self.value(node);
        self.jit.block_add_assignment(self.block, self.at, self.variables[variable], value);
    }

    fn asm(&mut self, source: &Asm) {
        let jit = self.jit;
        let mut output = |node: &Node| match &*node.expr {
            Expr::Load(memory) => self.place(memory),
            &Expr::Variable(variable) => self.variables[variable],
            _ => unreachable!("an output is a place"),
        };
        let outputs: Vec<_> = source.outputs.iter().map(|(_, node)| output(node)).collect();
        let input = |(constraint, node): &(String, Node)| match &*node.expr {
            Expr::Load(memory) if constraint.ends_with(['m', 'Q']) => jit.lvalue_as_rvalue(self.place(memory)),
            _ => self.value(node),
        };
        let inputs: Vec<_> = source.inputs.iter().map(input).collect();
        let asm = jit.block_add_extended_asm(self.block, self.at, source.template.as_bytes());
        jit.extended_asm_set_volatile_flag(asm, source.is_volatile.into());
        source
            .outputs
            .iter()
            .zip(outputs)
            .for_each(|((text, _), place)| jit.extended_asm_add_output_operand(asm, Absent, text.as_bytes(), place));
        source
            .inputs
            .iter()
            .zip(inputs)
            .for_each(|((text, _), value)| jit.extended_asm_add_input_operand(asm, Absent, text.as_bytes(), value));
        source
            .clobbers
            .iter()
            .map(String::as_str)
            .chain(["cc"])
            .for_each(|name| jit.extended_asm_add_clobber(asm, name.as_bytes()));
    }

    fn statement(&mut self, statement: &Statement) {
        let (jit, at) = (self.jit, self.at);
        match statement {
            Statement::Assign(variable, node) => self.assign(*variable, node),
            Statement::AssignMember(variable, number, node) => {
                let value = self.value(node);
                jit.block_add_assignment(self.block, at, self.member(*variable, *number), value);
            }
            Statement::Choose(variable, test, then, otherwise) => {
                let (test, [first, second, join]) = (self.test(test), [(); 3].map(|()| self.new_block()));
                jit.block_end_with_conditional(self.block, at, test, first, second);
                for (block, arm) in [(first, then), (second, otherwise)] {
                    self.block = block;
                    self.assign(*variable, arm);
                    jit.block_end_with_jump(block, at, join);
                }
                self.block = join;
            }
            Statement::Store(memory, node) => self.store(memory, node),
            Statement::Evaluate(node) => jit.block_add_eval(self.block, at, self.call(node).0),
            Statement::VaStart(_) => unreachable!("such a function is compiled natively"),
            Statement::Asm(asm) => self.asm(asm),
        }
    }

    /// The block to go to for a jump, which is a new one if the jump assigns anything.
    fn target(&mut self, jump: &Jump) -> Block<'c> {
        let target = self.blocks[jump.target].expect("a jump's target exists");
        if jump.assignments.is_empty() {
            return target;
        }
        let (from, edge) = (self.block, self.new_block());
        self.block = edge;
        jump.assignments.iter().for_each(|(variable, node)| self.assign(*variable, node));
        self.jit.block_end_with_jump(edge, self.at, target);
        self.block = from;
        edge
    }

    fn end(&mut self, end: &End) {
        let (jit, at, block) = (self.jit, self.at, self.block);
        match end {
            End::Jump(jump) => jit.block_end_with_jump(block, at, self.target(jump)),
            End::Branch(test, expected, [then, otherwise]) => {
                let mut test = self.test(test);
                if let &Some(expected) = expected {
                    let expected = self.unit.types.number(SIZE, expected.into());
                    test = jit.context_new_cast(
                        at,
                        self.builtin("__builtin_expect", vec![test, expected]),
                        self.unit.types.bool(),
                    );
                }
                jit.block_end_with_conditional(block, at, test, self.target(then), self.target(otherwise));
            }
            End::Switch(node, cases, jumps) => {
                // The cases must have the very type of the value, which may be an unaligned one.
                let value = jit.context_new_cast(at, self.value(node), self.ty(node.ty));
                let targets: Vec<_> = jumps.iter().map(|jump| self.target(jump)).collect();
                let case = |case: &brisk_ir::Case| {
                    let [least, greatest] =
                        [case.low, case.high].map(|bits| self.unit.types.number(node.ty, bits.into()));
                    jit.context_new_case(least, greatest, targets[case.edge as usize])
                };
                jit.block_end_with_switch(block, at, value, targets[0], &cases.iter().map(case).collect::<Vec<_>>());
            }
            End::ComputedGoto(_) => unreachable!("computed gotos have become switches"),
            End::Return(Some(node)) => jit.block_end_with_return(block, at, self.value(node)),
            End::Return(None) => jit.block_end_with_void_return(block, at),
            End::Unreachable => {
                jit.block_add_eval(block, at, self.builtin("__builtin_unreachable", Vec::new()));
                jit.block_end_with_jump(block, at, block);
            }
        }
    }
}

pub fn build<'c>(unit: &mut Unit<'c>, source: &brisk_ir::Function, function: Function<'c>, body: &Body) {
    let (jit, at) = (unit.jit, unit.location(unit.module[source.symbol].symbol.loc));
    let mut variables = IdVec::new();
    for (id, variable) in body.variables.entries() {
        let ty = unit.types.shape(variable.shape);
        let place = match id.index() < body.parameter_count {
            true => jit.param_as_lvalue(jit.function_get_param(function, id.index() as c_int)),
            false => jit.function_new_local(function, at, ty, &variable_name(unit.module, body, id)),
        };
        variable.shape.extra_alignment().into_iter().for_each(|align| jit.lvalue_set_alignment(place, align));
        variables.push(place);
    }
    let mut blocks = IdVec::filled(None, source.blocks.len());
    source.layout.iter().for_each(|&block| blocks[block] = Some(jit.function_new_block(function, Absent)));
    let block = blocks[source.entry()].expect("the entry is in the layout");
    let mut builder = Builder { jit, unit, body, function, variables, blocks, block, at };
    for &id in &source.layout {
        builder.block = builder.blocks[id].expect("it is in the layout");
        for (loc, statement) in &body.blocks[id].statements {
            builder.at = builder.unit.location(*loc);
            builder.statement(statement);
        }
        builder.at = builder.unit.location(body.blocks[id].end_loc);
        builder.end(&body.blocks[id].end);
    }
}
