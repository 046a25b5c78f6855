//! Which memory accesses may overlap.
//!
//! Each pointer is traced to the [`Object`] that it points into. An object *escapes* when a pointer
//! into it goes where the tracing does not follow; until then, no unknown pointer and no callee can
//! reach it. Two accesses are apart if they have one base and different offsets, if their objects
//! differ, or if their types do.
//!
//! The answers stay right while a pass rewrites the function without changing what its values mean.
//! They are about one execution of each base: across iterations of a loop, only for invariant bases.

use brisk_base::{BitSet, IdVec};
use brisk_ir::{Access, BlockId, Cfg, Flags, Function, Inst, Op, Operand, OperandKind, Passing, SlotId, Type, Value};
use brisk_symbols::{Linkage, SymbolFlags, SymbolId};

use super::{Footprint, Summary};
use crate::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// The null pointer, or none at all.
    Nothing,
    Slot(SlotId),
    Symbol(SymbolId),
    /// What this call, `Alloca` or parameter passed by copy has made.
    Fresh(Value),
    /// What the `restrict` parameter with this number points into.
    Restrict(u32),
    /// What the parameter with this number points into: an object that is older than this call.
    Parameter(u32),
    /// Any object that has escaped.
    Escaped,
    /// Any object at all: the pointer was made after the analysis.
    Any,
}

impl Object {
    fn join(self, other: Object) -> Object {
        match (self, other) {
            (Object::Nothing, object) | (object, Object::Nothing) => object,
            _ if self == other => self,
            _ => Object::Escaped,
        }
    }
}

/// `size` bytes at `base + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub base: Operand,
    pub offset: i64,
    pub size: u32,
    pub access: Access,
    pub object: Object,
}

impl Location {
    /// A size that is not known.
    pub const UNBOUNDED: u32 = u32::MAX;

    #[inline]
    pub fn end(&self) -> i64 {
        if self.size == Self::UNBOUNDED { i64::MAX } else { self.offset + i64::from(self.size) }
    }

    /// Whether every byte of `other` is certainly one of these.
    #[inline]
    pub fn contains(&self, other: &Location) -> bool {
        self.base == other.base
            && self.size != Self::UNBOUNDED
            && self.offset <= other.offset
            && other.end() <= self.end()
    }
}

/// Splits an address into a base and the constants that were added to it.
#[inline]
pub fn split_address(function: &Function, mut address: Operand) -> (Operand, i64) {
    let mut offset = 0;
    for _ in 0..8 {
        let Some(inst) = address.as_value().map(|value| &function[value]) else { break };
        match (inst.op, inst.b.as_int()) {
            (Op::Add, Some(more)) => offset += i64::from(more),
            (Op::Copy | Op::Within, _) => {}
            _ => break,
        }
        address = inst.a;
    }
    (address, offset)
}

/// Whether the result points into the same object as `a`.
#[inline]
fn follows_first_operand(inst: &Inst) -> bool {
    matches!(inst.op, Op::Copy | Op::Within)
        || inst.op == Op::Add && (inst.flags().contains(Flags::IN_OBJECT) || inst.b.as_int().is_some())
}

#[derive(Default)]
pub struct Alias {
    objects: IdVec<Value, Object>,
    escaped_slots: BitSet<SlotId>,
    escaped_fresh: BitSet<Value>,
    /// A [`Summary::bit`] for each parameter that escapes.
    escaped_parameters: u32,
    /// Of the statics that no pointer from elsewhere reaches, those whose tracing is lost in this function.
    escaped_statics: u64,
    /// A second return from `setjmp` may see any slot, along an edge that the function does not show.
    returns_twice: bool,
}

impl Alias {
    const ROUNDS: usize = 8;

    pub(crate) fn compute(&mut self, unit: &Unit<'_>, function: &Function, cfg: &Cfg) {
        self.objects.refill(Object::Nothing, function.insts.len());
        self.escaped_slots.clear();
        self.escaped_fresh.clear();
        (self.escaped_parameters, self.escaped_statics) = (0, 0);
        self.returns_twice = function.signatures.iter().any(|signature| signature.returns_twice);
        let parameters = function[function.entry()].params.iter().zip(function.parameters(&function.signature));
        for (number, (&param, parameter)) in (0..).zip(parameters) {
            self.objects[param] = match parameter.passing {
                Passing::Restrict if number < 31 => Object::Restrict(number),
                Passing::Copy { .. } => Object::Fresh(param),
                _ if parameter.ty != Type::POINTER => Object::Escaped,
                _ => Object::Parameter(number),
            };
        }
        let round = |alias: &mut Alias| {
            cfg.order().iter().filter(|&&block| !alias.trace(unit, function, cfg, block)).count() == 0
        };
        if !(0..Self::ROUNDS).any(|_| round(self)) {
            for &param in cfg.order()[1..].iter().flat_map(|&block| &function[block].params) {
                self.objects[param] = Object::Escaped;
            }
            round(self);
        }
    }

    /// Carries objects through a block. Returns whether no parameter changed after its own block's turn.
    fn trace(&mut self, unit: &Unit<'_>, function: &Function, cfg: &Cfg, block: BlockId) -> bool {
        let edges = cfg.predecessors(block);
        for (position, &param) in function[block].params.iter().enumerate().filter(|_| !edges.is_empty()) {
            let mut object = if function[param].ty == Type::POINTER { self.objects[param] } else { Object::Escaped };
            for &edge in edges {
                let arg = function[edge].args[position];
                // Of a value that is yet to come around a loop, a glance often tells enough.
                object = match function.definition(arg) {
                    _ if object == Object::Escaped => break,
                    Some(Inst { op: Op::Load, .. }) => Object::Escaped,
                    _ => object.join(self.traced(arg)),
                };
            }
            self.objects[param] = if object == Object::Nothing { Object::Escaped } else { object };
            if self.objects[param] == Object::Escaped && function[param].ty == Type::POINTER {
                edges.iter().for_each(|&edge| self.escape(unit, function[edge].args[position]));
            }
        }
        for &value in &function[block].insts {
            self.objects[value] = self.trace_inst(unit, function, value);
        }
        let mut settled = true;
        for edge in function[block]
            .edges
            .iter()
            .filter(|edge| !edge.args.is_empty() && cfg.rank(edge.target) <= cfg.rank(block))
        {
            for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                let joined = self.objects[param].join(self.traced(arg));
                settled &= std::mem::replace(&mut self.objects[param], joined) == joined;
                if joined == Object::Escaped {
                    self.escape(unit, arg);
                }
            }
        }
        settled
    }

    /// Notes what escapes through an instruction, and returns the object of its result.
    #[inline(always)]
    fn trace_inst(&mut self, unit: &Unit<'_>, function: &Function, value: Value) -> Object {
        let inst = &function[value];
        match inst.op {
            Op::Load | Op::Store | Op::MemCopy | Op::MemSet if inst.access().is_volatile() => {
                [inst.a, inst.b, inst.c].into_iter().for_each(|operand| self.escape(unit, operand));
            }
            Op::Load | Op::MemCopy | Op::MemSet | Op::SlotEnd | Op::Prefetch | Op::ObjectSize => {}
            Op::Compare | Op::Branch | Op::Jump | Op::IsConstant => {}
            Op::Store => self.escape(unit, inst.c),
            _ if follows_first_operand(inst) => {
                self.escape(unit, inst.b);
                return self.displaced(inst.a);
            }
            Op::Select
                if let object = self.traced(inst.b).join(self.traced(inst.c))
                    && object != Object::Escaped =>
            {
                return object;
            }
            Op::Sub if self.traced(inst.a) == self.traced(inst.b) => {}
            Op::ThreadLocal => return self.traced(inst.a),
            Op::Alloca => return Object::Fresh(value),
            Op::Call => {
                let mut captures = None;
                for (number, &arg) in function.list(inst.b).iter().enumerate() {
                    if !matches!(self.traced(arg), Object::Escaped | Object::Nothing)
                        && *captures.get_or_insert_with(|| unit.call_summary(function, inst).captures)
                            & Summary::bit(number)
                            != 0
                        && !matches!(
                            function.parameters(function.call_signature(inst))[number].passing,
                            Passing::Copy { .. }
                        )
                    {
                        self.escape(unit, arg);
                    }
                }
                if inst.a.as_symbol().is_some_and(|callee| unit.symbols[callee].has(SymbolFlags::MALLOC)) {
                    return Object::Fresh(value);
                }
            }
            _ => function.for_each_operand(value, |operand| self.escape(unit, operand)),
        }
        Object::Escaped
    }

    #[inline]
    fn traced(&self, pointer: Operand) -> Object {
        match pointer.kind() {
            OperandKind::Value(value) => self.objects.get(value.index()).copied().unwrap_or(Object::Any),
            OperandKind::Slot(slot) => Object::Slot(slot),
            OperandKind::Symbol(symbol) => Object::Symbol(symbol),
            OperandKind::Int(0) | OperandKind::Undefined | OperandKind::None => Object::Nothing,
            _ => Object::Escaped,
        }
    }

    /// Programs do add an address to a null pointer.
    #[inline]
    fn displaced(&self, pointer: Operand) -> Object {
        match self.traced(pointer) {
            Object::Nothing => Object::Escaped,
            object => object,
        }
    }

    #[inline]
    fn escape(&mut self, unit: &Unit<'_>, pointer: Operand) {
        match self.traced(pointer) {
            Object::Symbol(symbol) => self.escaped_statics |= unit.summaries.static_bit(symbol),
            Object::Slot(slot) => _ = self.escaped_slots.insert(slot),
            Object::Fresh(value) => _ = self.escaped_fresh.insert(value),
            Object::Restrict(number) | Object::Parameter(number) => {
                self.escaped_parameters |= Summary::bit(number as usize);
            }
            _ => {}
        }
    }

    /// The object that a pointer points into.
    #[inline]
    pub fn object(&self, function: &Function, mut pointer: Operand) -> Object {
        for _ in 0..8 {
            match (self.traced(pointer), pointer.as_value()) {
                (Object::Any | Object::Nothing, Some(value)) if follows_first_operand(&function[value]) => {
                    pointer = function[value].a;
                }
                (Object::Nothing, _) => break,
                (object, _) => return object,
            }
        }
        Object::Any
    }

    /// A [`Summary::bit`] for each of the function's own parameters that it captures.
    pub fn captured_parameters(&self) -> u32 {
        self.escaped_parameters
    }

    /// Whether a pointer of unknown origin, or a callee that was not handed it, may reach the object.
    #[inline]
    pub fn escapes(&self, object: Object) -> bool {
        match object {
            _ if self.returns_twice => true,
            Object::Slot(slot) => self.escaped_slots.contains(slot),
            Object::Fresh(value) => self.escaped_fresh.contains(value),
            Object::Restrict(number) => self.escaped_parameters & Summary::bit(number as usize) != 0,
            _ => true,
        }
    }

    /// The bits of the statics, reached by no pointer from elsewhere, that an object may be.
    #[inline]
    pub fn statics_in(&self, unit: &Unit<'_>, object: Object) -> u64 {
        match object {
            Object::Symbol(symbol) => unit.summaries.static_bit(symbol),
            Object::Escaped => self.escaped_statics,
            Object::Any => !0,
            _ => 0,
        }
    }

    #[inline]
    pub fn objects_may_overlap(&self, unit: &Unit<'_>, first: Object, second: Object) -> bool {
        use Object::*;
        match (first, second) {
            _ if first == second => true,
            (Any, _) | (_, Any) => true,
            (Symbol(symbol), other @ (Escaped | Parameter(_))) | (other @ (Escaped | Parameter(_)), Symbol(symbol)) => {
                let bit = unit.summaries.static_bit(symbol);
                bit == 0 || bit & self.statics_in(unit, other) != 0
            }
            (Escaped, object) | (object, Escaped) => self.escapes(object),
            (Parameter(_), Parameter(_)) => true,
            (Symbol(first), Symbol(second)) => symbols_may_coincide(unit, first, second),
            _ => false,
        }
    }

    #[inline]
    pub fn location_at(
        &self,
        function: &Function,
        address: Operand,
        offset: i64,
        size: u32,
        access: Access,
    ) -> Location {
        let (base, more) = split_address(function, address);
        Location { base, offset: offset + more, size, access, object: self.object(function, base) }
    }

    /// What a `Load` reads, or what a `Store`, a `MemCopy` or a `MemSet` writes.
    #[inline]
    pub fn location(&self, function: &Function, inst: &Inst) -> Location {
        match inst.op {
            Op::Load | Op::Store => {
                self.location_at(function, inst.a, inst.b.number().into(), inst.ty.size(), inst.access())
            }
            _ => self.bytes_at(function, inst, inst.a),
        }
    }

    /// What a `MemCopy` reads.
    pub fn source(&self, function: &Function, copy: &Inst) -> Location {
        self.bytes_at(function, copy, copy.b)
    }

    fn bytes_at(&self, function: &Function, inst: &Inst, address: Operand) -> Location {
        let size = inst.c.as_int().and_then(|size| u32::try_from(size).ok()).unwrap_or(Location::UNBOUNDED);
        self.location_at(function, address, 0, size, inst.access())
    }

    #[inline]
    pub fn may_overlap(&self, unit: &Unit<'_>, first: &Location, second: &Location) -> bool {
        if first.base == second.base {
            return first.offset < second.end() && second.offset < first.end();
        }
        first.access.may_alias(second.access) && self.objects_may_overlap(unit, first.object, second.object)
    }

    /// Whether an instruction may change what a location holds, or lets another thread do so.
    #[inline]
    pub fn may_write(&self, unit: &Unit<'_>, function: &Function, inst: &Inst, location: &Location) -> bool {
        match inst.op {
            _ if !Self::writes_memory(inst) || is_constant(unit, location.object) => false,
            Op::Store | Op::MemCopy | Op::MemSet => self.may_overlap(unit, &self.location(function, inst), location),
            Op::SlotEnd => self.objects_may_overlap(unit, self.traced(inst.a), location.object),
            Op::Call => self.call_touches(unit, function, inst, &unit.call_summary(function, inst).writes, location),
            _ => self.barrier_touches(function, inst, location),
        }
    }

    /// Whether an instruction may observe what a location holds. Returning is not counted.
    #[inline]
    pub fn may_read(&self, unit: &Unit<'_>, function: &Function, inst: &Inst, location: &Location) -> bool {
        match inst.op {
            Op::Load => self.may_overlap(unit, &self.location(function, inst), location),
            Op::MemCopy => self.may_overlap(unit, &self.source(function, inst), location),
            Op::Store | Op::MemSet | Op::SlotEnd => false,
            Op::Call => {
                let summary = unit.call_summary(function, inst);
                let parameters = function.parameters(function.call_signature(inst));
                let mut copied = parameters.iter().zip(function.list(inst.b));
                // One that may not return lets `exit`'s handlers, or a `setjmp`'s caller, look.
                !summary.removable && self.outlives_frame(location.object)
                    || self.call_touches(unit, function, inst, &summary.reads, location)
                    || copied.any(|(parameter, &arg)| {
                        matches!(parameter.passing, Passing::Copy { .. })
                            && self.objects_may_overlap(unit, self.object(function, arg), location.object)
                    })
            }
            Op::Trap => self.outlives_frame(location.object),
            _ => Self::writes_memory(inst) && self.barrier_touches(function, inst, location),
        }
    }

    fn outlives_frame(&self, object: Object) -> bool {
        matches!(object, Object::Restrict(_)) || self.escapes(object)
    }

    /// False for the instructions of which [`Alias::may_write`] is always false.
    #[inline]
    pub fn writes_memory(inst: &Inst) -> bool {
        inst.op.has_effect() && !inst.op.is_terminator() && !matches!(inst.op, Op::Prefetch | Op::Trap | Op::Alloca)
    }

    fn barrier_touches(&self, function: &Function, inst: &Inst, location: &Location) -> bool {
        match inst.op {
            Op::Asm => {
                let asm = &function.asm(inst).asm;
                (asm.clobbers_memory || asm.basic || asm.operands.iter().any(|operand| operand.memory))
                    && self.outlives_frame(location.object)
            }
            Op::StackRestore => matches!(location.object, Object::Fresh(_) | Object::Escaped | Object::Any),
            _ => self.outlives_frame(location.object),
        }
    }

    #[inline]
    fn call_touches(
        &self,
        unit: &Unit<'_>,
        function: &Function,
        call: &Inst,
        footprint: &Footprint,
        location: &Location,
    ) -> bool {
        let is_handed = |(number, &arg): (usize, &Operand)| {
            footprint.parameters & Summary::bit(number) != 0
                && arg != Operand::ZERO
                && self.objects_may_overlap(unit, self.object(function, arg), location.object)
        };
        let statics = self.statics_in(unit, location.object);
        let is_static = statics != 0 && matches!(location.object, Object::Symbol(_));
        footprint.statics & statics != 0
            || !is_static && footprint.elsewhere.may_alias(location.access) && self.escapes(location.object)
            || footprint.through_parameters.may_alias(location.access)
                && function.list(call.b).iter().enumerate().any(is_handed)
    }
}

/// Whether the object is never written.
#[inline]
pub fn is_constant(unit: &Unit<'_>, object: Object) -> bool {
    matches!(object, Object::Symbol(symbol) if unit.symbols[symbol].has(SymbolFlags::READ_ONLY))
}

/// Whether a load from the location cannot fault, wherever it is placed.
pub fn is_dereferenceable(unit: &Unit<'_>, function: &Function, location: &Location) -> bool {
    let size = match location.base.kind() {
        OperandKind::Slot(slot) => function.slots[slot].size.into(),
        OperandKind::Symbol(symbol) if unit.symbols[symbol].linkage != Linkage::Weak => unit.symbols[symbol].size,
        _ => 0,
    };
    location.offset >= 0 && location.end() as u64 <= size
}

/// The name that disables what [`dereferenced`] concludes.
pub const NULL_CHECKS: &str = "null-checks";

/// The pointer that a load or a store shows not to be null, since no program maps the first page.
#[inline]
pub fn dereferenced(unit: &Unit<'_>, inst: &Inst) -> Option<Value> {
    let is_access = matches!(inst.op, Op::Load | Op::Store) && !inst.access().is_volatile();
    inst.a
        .as_value()
        .filter(|_| is_access && (0..4096).contains(&inst.b.number()) && !unit.options.is_disabled(NULL_CHECKS))
}

/// The pointer to the record that this points to a field of, or itself. If that is not null, nor is this.
pub fn record_of(function: &Function, pointer: Operand) -> Option<Value> {
    match function.definition(pointer)? {
        inst @ Inst { op: Op::Add, .. } if inst.flags().contains(Flags::IN_OBJECT) && inst.b.as_int() > Some(0) => {
            inst.a.as_value()
        }
        _ => pointer.as_value(),
    }
}

/// Whether two symbols may be names for one object.
pub fn symbols_may_coincide(unit: &Unit<'_>, first: SymbolId, second: SymbolId) -> bool {
    let (first, second) = (&unit.symbols[first], &unit.symbols[second]);
    first.details().alias.is_some()
        || second.details().alias.is_some()
        || first.name.is_some() && first.name == second.name && !first.has(SymbolFlags::SCOPED_NAME)
}
