//! The walk over a function: variables, the folding of values into their uses, memory and control flow.

use brisk_base::{HashSet, IdVec, Loc};
use brisk_ir::{BlockId, Cfg, Edge, Function, Inst, Op, Operand, OperandKind, SlotId, Type, Value};
use brisk_symbols::SymbolId;

use super::{Block, Body, Callee, Dialect, End, Expr, Jump, Memory, Node, Shape, Statement, Variable, VariableId};
use crate::{AliasTag, Kind, Kinds, Module, Places, Scalar};

/// An expression has at most about this many operations, so that lines stay readable and recursion shallow.
const LARGEST_EXPRESSION: u32 = 12;

/// What a use counts for outside the block that computes the value, so that it never looks like the only one.
const FOREIGN_USE: u32 = 2;

/// What can change the value of an expression that waits for its use.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    pub variables: bool,
    pub memory: bool,
    /// It has a call, so it must not move past anything that touches memory.
    pub calls: bool,
    size: u32,
}

#[derive(Clone, Default)]
enum State {
    #[default]
    Absent,
    Waiting(Node, Needs, Loc),
    Held(VariableId),
}

pub(super) struct Builder<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function,
    pub kinds: Kinds,
    pub dialect: Dialect,
    pub body: Body,
    states: IdVec<Value, State>,
    /// How often each value is used.
    uses: IdVec<Value, u32>,
    slots: IdVec<SlotId, Option<VariableId>>,
    labels: brisk_base::HashMap<SymbolId, BlockId>,
    /// The values that may be waiting and can be changed.
    fragile: Vec<Value>,
    /// What the operands that the present instruction has taken need.
    pub needs: Needs,
    statements: Vec<(Loc, Statement)>,
    loc: Loc,
    /// The record that the function returns, if the IR fills it through an address.
    pub result: Option<VariableId>,
    /// The variables that the `Result`s of the last call or `asm` stand for.
    pub results: Vec<Option<Node>>,
}

pub(super) fn node(ty: Scalar, expr: Expr) -> Node {
    Node { ty, expr: Box::new(expr) }
}

pub(super) fn number(ty: Scalar, value: i128) -> Node {
    if !ty.ty.is_vector() {
        return node(ty, Expr::Number(brisk_base::int::IntType::signed(ty.ty.bits()).wrap(value)));
    }
    let bits = ty.ty.lane().bits();
    let lane = |index: u32| number(ty.lane(), value.checked_shr(index * bits).unwrap_or(0));
    node(ty, Expr::Vector((0..ty.ty.lanes()).map(lane).collect()))
}

/// Converts as C does, but between a pointer and an integer only at full width.
pub fn cast(value: Node, to: Scalar) -> Node {
    let from = value.ty;
    let is_integer = from.ty.is_int() && to.ty.is_int();
    match *value.expr {
        _ if from == to => value,
        Expr::Number(bits) if is_integer => {
            let whole = brisk_base::int::IntType { bits: from.ty.bits(), signed: from.kind == Kind::Signed };
            number(to, whole.wrap(bits))
        }
        // A cast that lost nothing, or only changed the sign, need not come first.
        Expr::Cast(inner) if is_integer && inner.ty.ty.is_int() && from.ty == to.ty => cast(inner, to),
        Expr::Cast(inner) if is_integer && inner.ty.ty == from.ty && to.ty < from.ty => cast(inner, to),
        expr if from.ty != to.ty && (from.kind == Kind::Pointer || to.kind == Kind::Pointer) => {
            let between = node(Scalar::plain(Type::POINTER), Expr::Cast(node(from, expr)));
            node(to, Expr::Cast(between))
        }
        expr => node(to, Expr::Cast(node(from, expr))),
    }
}

impl Node {
    /// Calls `visit` on each variable whose value it reads.
    fn for_each_variable(&self, visit: &mut impl FnMut(VariableId)) {
        let mut each = |nodes: &[&Node]| nodes.iter().for_each(|node| node.for_each_variable(visit));
        match &*self.expr {
            &Expr::Variable(variable) | &Expr::Member(variable, _) | &Expr::Lane(variable, _) => visit(variable),
            Expr::Number(_) | Expr::Address(_) | Expr::AddressOf(_) | Expr::Label(_) => {}
            Expr::Load(Memory { address: only, .. })
            | Expr::Unary(_, only)
            | Expr::Cast(only)
            | Expr::Bitcast(only) => each(&[only]),
            Expr::Binary(_, a, b) | Expr::Compare(_, a, b) | Expr::Offset(a, b) => each(&[a, b]),
            Expr::Call(Callee::Pointer(callee, _), nodes) => each(&nodes.iter().chain([callee]).collect::<Vec<_>>()),
            Expr::Vector(nodes) | Expr::Builtin(_, nodes) | Expr::Atomic(_, _, nodes) | Expr::Call(_, nodes) => {
                each(&nodes.iter().collect::<Vec<_>>());
            }
        }
    }
}

fn count_uses(function: &Function) -> IdVec<Value, u32> {
    let mut uses: IdVec<Value, u32> = IdVec::filled(0, function.insts.len());
    let mut homes: IdVec<Value, Option<BlockId>> = IdVec::filled(None, function.insts.len());
    for &block in &function.layout {
        function[block].insts.iter().for_each(|&value| homes[value] = Some(block));
        function.for_each_use(block, |operand| {
            if let Some(value) = operand.as_value() {
                uses[value] = uses[value].saturating_add(if homes[value] == Some(block) { 1 } else { FOREIGN_USE });
            }
        });
        // A `Result` names its call without using its value.
        for result in function[block].insts.iter().map(|&value| &function[value]).filter(|inst| inst.op == Op::Result) {
            result.a.as_value().into_iter().for_each(|call| uses[call] -= 1);
        }
    }
    uses
}

/// The function must have passed [`super::check`].
pub fn translate(function: &Function, module: &Module<'_>, dialect: Dialect) -> Body {
    let mut builder = Builder {
        module,
        function,
        kinds: Kinds::of(function, module),
        dialect,
        body: Body { blocks: IdVec::filled(Block::default(), function.blocks.len()), ..Body::default() },
        states: IdVec::filled(State::Absent, function.insts.len()),
        uses: count_uses(function),
        slots: IdVec::filled(None, function.slots.len()),
        labels: function.layout.iter().filter_map(|&block| Some((function[block].label?, block))).collect(),
        fragile: Vec::new(),
        needs: Needs::default(),
        statements: Vec::new(),
        loc: Loc::NONE,
        result: None,
        results: Vec::new(),
    };
    builder.receive_parameters();
    builder.absorb_parameters();
    for &param in function.layout[1..].iter().flat_map(|&block| &function[block].params) {
        let variable = builder.temporary(Shape::Scalar(builder.scalar_of(param)));
        builder.hold(param, variable);
    }
    for &block in Cfg::new(function).order() {
        builder.block(block);
    }
    builder.body
}

impl Builder<'_> {
    pub fn scalar_of(&self, value: Value) -> Scalar {
        Scalar::new(self.function[value].ty, self.kinds.kind(value))
    }

    pub fn temporary(&mut self, shape: Shape) -> VariableId {
        self.body.variables.push(Variable { name: None, shape, is_volatile: false, is_restrict: false })
    }

    pub fn read(&self, variable: VariableId) -> Node {
        let ty = if let Shape::Scalar(scalar) = self.body.variables[variable].shape { scalar } else { Scalar::VOID };
        node(ty, Expr::Variable(variable))
    }

    pub fn hold(&mut self, value: Value, variable: VariableId) {
        self.states[value] = State::Held(variable);
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.uses[value] != 0
    }

    /// Adds a statement that changes nothing that a waiting expression reads.
    pub fn say(&mut self, statement: Statement) {
        self.statements.push((self.loc, statement));
    }

    /// Adds a statement with an effect on memory or on the world.
    pub fn act(&mut self, statement: Statement) {
        self.settle(|needs| needs.memory || needs.calls);
        self.say(statement);
    }

    /// Computes the waiting expressions that need this, into variables.
    pub fn settle(&mut self, is_due: impl Fn(Needs) -> bool) {
        for value in std::mem::take(&mut self.fragile) {
            match &self.states[value] {
                State::Waiting(_, needs, _) if is_due(*needs) => self.materialize(value),
                State::Waiting(..) => self.fragile.push(value),
                _ => {}
            }
        }
    }

    fn materialize(&mut self, value: Value) {
        if let State::Waiting(waiting, _, loc) = std::mem::take(&mut self.states[value]) {
            let variable = self.temporary(Shape::Scalar(waiting.ty));
            self.statements.push((loc, Statement::Assign(variable, waiting)));
            self.hold(value, variable);
        }
    }

    /// A variable with the node's value.
    pub fn variable_with(&mut self, value: Node) -> VariableId {
        if let Expr::Variable(variable) = *value.expr {
            return variable;
        }
        let variable = self.temporary(Shape::Scalar(value.ty));
        self.say(Statement::Assign(variable, value));
        variable
    }

    /// An expression that can be used several times.
    pub fn simple(&mut self, value: Node) -> Node {
        if let Expr::Number(_) = *value.expr {
            return value;
        }
        let variable = self.variable_with(value);
        self.read(variable)
    }

    /// Gives a value its expression, which needs what the operands that were taken for it need.
    pub fn define(&mut self, value: Value, result: Node) {
        let needs = Needs { size: self.needs.size + 1, ..self.needs };
        // A long list of fragile values would be searched at every statement.
        let may_wait = self.uses[value] == 1 && needs.size < LARGEST_EXPRESSION && self.fragile.len() < 64;
        let is_fragile = needs.variables || needs.memory || needs.calls;
        match *result.expr {
            _ if self.uses[value] == 0 && needs.calls => self.say(Statement::Evaluate(result)),
            _ if self.uses[value] == 0 => {}
            // A block's parameter may be assigned again while a copy of it is still wanted.
            Expr::Variable(variable) if !is_fragile && self.is_fresh(variable) => {
                self.hold(value, variable);
            }
            _ => {
                self.states[value] = State::Waiting(result, needs, self.loc);
                if !may_wait {
                    self.fragile.retain(|&other| matches!(self.states[other], State::Waiting(..)));
                    self.materialize(value);
                } else if is_fragile {
                    self.fragile.push(value);
                }
            }
        }
    }

    /// Whether it is the temporary that was made last, which only the present instruction assigns.
    fn is_fresh(&self, variable: VariableId) -> bool {
        variable.index() + 1 == self.body.variables.len()
            && matches!(self.statements.last(), Some((_, Statement::Assign(last, _) | Statement::Choose(last, ..))) if *last == variable)
    }

    fn as_variable(&self, slot: SlotId) -> Option<crate::kinds::Variable> {
        self.kinds.variable(slot).filter(|variable| !variable.is_volatile || self.dialect == Dialect::Gnu)
    }

    fn slot(&mut self, slot: SlotId) -> VariableId {
        let brisk_ir::Slot { size, align, name } = self.function.slots[slot];
        let (shape, is_volatile) = match self.as_variable(slot) {
            Some(variable) => (Shape::Scalar(variable.scalar), variable.is_volatile),
            None => (Shape::Bytes { size: size.max(1), align }, false),
        };
        *self.slots[slot]
            .get_or_insert_with(|| self.body.variables.push(Variable { name, shape, is_volatile, is_restrict: false }))
    }

    /// An operand in whichever kind it has. A constant has `kind`.
    pub fn natural(&mut self, operand: Operand, ty: Type, kind: Kind) -> Node {
        match operand.kind() {
            OperandKind::Value(value) => match std::mem::take(&mut self.states[value]) {
                State::Waiting(waiting, needs, _) => {
                    let all = &mut self.needs;
                    all.size += needs.size;
                    (all.variables, all.memory, all.calls) =
                        (all.variables | needs.variables, all.memory | needs.memory, all.calls | needs.calls);
                    waiting
                }
                State::Held(variable) => {
                    self.hold(value, variable);
                    self.read(variable)
                }
                State::Absent => unreachable!("a definition comes before its uses"),
            },
            OperandKind::Slot(slot) => node(Scalar::POINTER, Expr::AddressOf(self.slot(slot))),
            OperandKind::Symbol(id) => {
                node(Scalar::POINTER, self.labels.get(&id).map_or(Expr::Address(id), |&it| Expr::Label(it)))
            }
            _ => number(Scalar::new(ty, kind), self.function.constant_value(operand).unwrap_or(0)),
        }
    }

    pub fn operand(&mut self, operand: Operand, scalar: Scalar) -> Node {
        cast(self.natural(operand, scalar.ty, scalar.kind), scalar)
    }

    pub fn pointer(&mut self, operand: Operand) -> Node {
        self.operand(operand, Scalar::POINTER)
    }

    /// Two operands of one kind: that of the first that is no constant. A pointer counts only if `pointers`.
    pub fn alike(&mut self, operands: [Operand; 2], ty: Type, pointers: bool) -> [Node; 2] {
        let nodes = operands.map(|operand| self.natural(operand, ty, Kind::Signed));
        let leader = nodes.iter().find(|it| !matches!(*it.expr, Expr::Number(_))).unwrap_or(&nodes[0]).ty;
        let scalar = if leader.kind == Kind::Pointer && !pointers { Scalar::plain(ty) } else { leader };
        nodes.map(|it| cast(it, scalar))
    }

    fn memory(&mut self, inst: &Inst, kind: Kind) -> Memory {
        let mut address = self.pointer(inst.a);
        if inst.b != Operand::ZERO {
            let offset = inst.b.number().into();
            address = match *address.expr {
                Expr::Number(base) => number(Scalar::POINTER, base + offset),
                _ => node(Scalar::POINTER, Expr::Offset(address, number(Scalar::signed(Type::I64), offset))),
            };
        }
        let tag = AliasTag::of(inst);
        let ty = tag.map_or(Scalar::new(inst.ty, kind), |tag| tag.scalar);
        Memory { address, ty, tag, is_volatile: inst.access().is_volatile() }
    }

    fn variable_at(&mut self, inst: &Inst) -> Option<VariableId> {
        inst.a.as_slot().filter(|&slot| self.as_variable(slot).is_some()).map(|slot| self.slot(slot))
    }

    fn load(&mut self, value: Value, inst: &Inst) {
        let (loaded, is_volatile) = match self.variable_at(inst) {
            Some(variable) => {
                self.needs.variables = true;
                (self.read(variable), self.body.variables[variable].is_volatile)
            }
            None => {
                let memory = self.memory(inst, self.kinds.kind(value));
                self.settle(|needs| needs.calls);
                self.needs.memory = true;
                (node(memory.ty, Expr::Load(memory)), inst.access().is_volatile())
            }
        };
        let loaded = cast(loaded, self.scalar_of(value));
        if !is_volatile {
            return self.define(value, loaded);
        }
        let variable = self.temporary(Shape::Scalar(loaded.ty));
        self.act(Statement::Assign(variable, loaded));
        self.hold(value, variable);
    }

    fn store(&mut self, inst: &Inst) {
        let Some(variable) = self.variable_at(inst) else {
            let stored = self.natural(inst.c, inst.ty, Kind::Signed);
            let memory = self.memory(inst, stored.ty.kind);
            let stored = cast(stored, memory.ty);
            return self.act(Statement::Store(memory, stored));
        };
        let stored = self.operand(inst.c, self.read(variable).ty);
        let touches_memory = self.needs.calls || self.body.variables[variable].is_volatile;
        self.settle(|needs| needs.variables || needs.calls || needs.memory && touches_memory);
        if !matches!(*stored.expr, Expr::Variable(same) if same == variable) {
            self.say(Statement::Assign(variable, stored));
        }
    }

    /// Without optimization each parameter is first stored in its slot. Where nothing else uses the parameter,
    /// it can be that variable itself.
    fn absorb_parameters(&mut self) {
        let (function, mut seen) = (self.function, HashSet::default());
        for inst in function[function.entry()].insts.iter().map(|&value| &function[value]) {
            if let Some(slot) = inst.a.as_slot().filter(|&slot| seen.insert(slot) && inst.op == Op::Store)
                && self.kinds.variable(slot).is_some_and(|variable| !variable.is_volatile)
                && let Some(param) = inst.c.as_value().filter(|&param| self.uses[param] == FOREIGN_USE)
                && let State::Held(parameter) = self.states[param]
                && parameter.index() < self.body.parameter_count
            {
                self.slots[slot] = Some(parameter);
                self.body.variables[parameter].name = function.slots[slot].name;
            }
        }
    }

    fn jump(&mut self, edge: &Edge) -> Jump {
        let (mut first, mut last, mut assigned) = (Vec::new(), Vec::new(), HashSet::default());
        for (&arg, &param) in edge.args.iter().zip(&self.function[edge.target].params) {
            let State::Held(variable) = self.states[param] else { unreachable!("a parameter has a variable") };
            let mut source = self.operand(arg, self.read(variable).ty);
            if matches!(*source.expr, Expr::Variable(same) if same == variable) {
                continue;
            }
            let mut is_overwritten = false;
            source.for_each_variable(&mut |read| is_overwritten |= assigned.contains(&read));
            if is_overwritten {
                let saved = self.temporary(Shape::Scalar(source.ty));
                first.push((saved, std::mem::replace(&mut source, self.read(saved))));
            }
            assigned.insert(variable);
            last.push((variable, source));
        }
        first.append(&mut last);
        Jump { assignments: first, target: edge.target }
    }

    fn end(&mut self, block: BlockId, inst: &Inst) -> End {
        let (function, edges) = (self.function, &self.function[block].edges);
        let tested = match inst.op {
            Op::Return => return End::Return(self.returned(inst)),
            Op::Branch => Some(self.comparison(inst)),
            Op::Switch | Op::JumpTable => Some(self.operand(inst.a, Scalar::signed(inst.ty))),
            Op::IndirectJump => Some(self.pointer(inst.a)),
            _ => None,
        };
        // What is left waits for an edge, where it would run only sometimes, and after the test.
        let tested_calls = self.needs.calls;
        self.settle(|needs| needs.calls || needs.memory && tested_calls);
        let mut jumps = || edges.iter().map(|edge| self.jump(edge)).collect::<Vec<_>>();
        match (inst.op, tested) {
            (Op::Jump, _) => End::Jump(jumps().remove(0)),
            (Op::Branch, Some(tested)) => {
                let jumps = jumps().try_into().expect("a branch has two edges");
                End::Branch(tested, self.module.expectation(self.function, block), jumps)
            }
            (Op::IndirectJump, Some(tested)) => End::ComputedGoto(tested),
            (_, Some(tested)) => End::Switch(tested, function.cases(inst).to_vec(), jumps()),
            _ => End::Unreachable,
        }
    }

    fn block(&mut self, block: BlockId) {
        let function = self.function;
        for &value in &function[block].insts {
            let inst = &function[value];
            (self.needs, self.loc) = (Needs::default(), Places::source_of(function, value));
            match inst.op {
                Op::Load => self.load(value, inst),
                Op::Store => self.store(inst),
                _ if inst.op.is_terminator() => {
                    let end = self.end(block, inst);
                    self.body.blocks[block] =
                        Block { statements: std::mem::take(&mut self.statements), end, end_loc: self.loc };
                    self.fragile.clear();
                }
                _ if inst.op.is_pure() => {
                    let result = self.operation(value, inst);
                    self.define(value, result);
                }
                _ => self.effect(value, inst),
            }
        }
    }
}
