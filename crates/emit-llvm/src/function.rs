//! A function's body: values, memory, and blocks, whose parameters become phis.

use std::fmt::{Arguments, Write};

use brisk_base::{BitSet, IdVec};
use brisk_emit::{AliasTag, Kind, Kinds, Module, Scalar, is_offset};
use brisk_ir::{BlockId, Cfg, Function, Inst, Op, Operand, OperandKind, SlotId, Type, Value};

use crate::metadata::Lines;
use crate::module::{Shared, constant, identifier, type_name};

pub const SIZE: Scalar = Scalar::plain(Type::I64);

/// A range of cases with more values than this is found by a comparison.
const LONGEST_LISTED_RANGE: i64 = 64;

/// Appends an instruction, and gives the name of its result.
macro_rules! compute {
    ($writer:expr, $($format:tt)*) => { $writer.compute(format_args!($($format)*)) };
}

/// Appends an instruction without a result.
macro_rules! perform {
    ($writer:expr, $($format:tt)*) => { $writer.perform(format_args!($($format)*)) };
}

pub(crate) use {compute, perform};

pub struct Writer<'a, 'b> {
    pub shared: &'b mut Shared<'a>,
    pub module: &'a Module<'a>,
    pub function: &'a Function,
    pub kinds: Kinds,
    /// What stands for each value, and whether that is a `ptr`.
    values: IdVec<Value, (String, bool)>,
    /// The additions whose result may be outside the object, because a constant is yet to be added.
    partial_addresses: BitSet<Value>,
    /// The entries of each parameter's phi.
    incoming: IdVec<Value, Vec<String>>,
    /// The text of the present block, and the name of its last part.
    out: String,
    label: String,
    count: u32,
    /// What ends each line.
    location: String,
    lines: Option<Lines>,
    /// Lines for the start of the function.
    pub allocations: String,
    /// What the `Result`s of the last call or `asm` are.
    pub results: Vec<(String, Scalar)>,
}

pub fn block_name(block: BlockId) -> String {
    format!("b{}", block.index())
}

fn partial_addresses(function: &Function, module: &Module<'_>) -> BitSet<Value> {
    let mut partial = BitSet::default();
    for inst in brisk_emit::instructions(function).filter(|_| module.code.optimizes()) {
        let adds_constant =
            matches!(inst.op, Op::Load | Op::Store | Op::Add) && inst.b.is_constant() && inst.b != Operand::ZERO;
        if let Some(base) = inst
            .a
            .as_value()
            .filter(|&base| adds_constant && is_offset(&function[base]) && !function[base].b.is_constant())
        {
            partial.insert(base);
        }
    }
    partial
}

impl Writer<'_, '_> {
    pub fn compute(&mut self, text: Arguments<'_>) -> String {
        self.count += 1;
        let _ = writeln!(self.out, "  %t{} = {text}{}", self.count, self.location);
        format!("%t{}", self.count)
    }

    pub fn perform(&mut self, text: Arguments<'_>) {
        let _ = writeln!(self.out, "  {text}{}", self.location);
    }

    /// A value's own type.
    pub fn scalar_of(&self, value: Value) -> Scalar {
        Scalar::new(self.function[value].ty, self.kinds.kind(value))
    }

    pub fn define(&mut self, value: Value, text: String, scalar: Scalar) {
        self.values[value] = (text, scalar.kind == Kind::Pointer);
    }

    fn slot_name(&self, slot: SlotId) -> String {
        let name = self.function.slots[slot].name.map_or(&b"slot"[..], |name| self.module.names.bytes(name));
        format!("%{}", identifier(&[name, format!(".{}", slot.index()).as_bytes()].concat()))
    }

    /// `ty`, as a pointer if the operand is one.
    pub fn natural(&self, operand: Operand, ty: Type) -> Scalar {
        let is_pointer = match operand.kind() {
            OperandKind::Value(value) => self.values[value].1,
            kind => matches!(kind, OperandKind::Slot(_) | OperandKind::Symbol(_)),
        };
        if is_pointer { Scalar::POINTER } else { Scalar::plain(ty) }
    }

    pub fn operand(&mut self, operand: Operand, scalar: Scalar) -> String {
        let text = match operand.kind() {
            OperandKind::Value(value) => self.values[value].0.clone(),
            OperandKind::Slot(slot) => self.slot_name(slot),
            OperandKind::Symbol(id) => self.shared.address(id),
            _ => {
                return self.function.constant_value(operand).map_or("undef".to_owned(), |bits| constant(scalar, bits));
            }
        };
        match (self.natural(operand, scalar.ty).kind, scalar.kind) {
            (Kind::Pointer, Kind::Pointer) => text,
            (Kind::Pointer, _) => compute!(self, "ptrtoint ptr {text} to i64"),
            (_, Kind::Pointer) => compute!(self, "inttoptr i64 {text} to ptr"),
            _ => text,
        }
    }

    /// With its type before it.
    pub fn typed(&mut self, operand: Operand, scalar: Scalar) -> String {
        format!("{} {}", type_name(scalar), self.operand(operand, scalar))
    }

    pub fn pointer(&mut self, operand: Operand) -> String {
        self.typed(operand, Scalar::POINTER)
    }

    /// `own` is the addition, if it is one.
    pub fn offset(&mut self, base: Operand, bytes: Operand, own: Option<Value>) -> String {
        let is_partial =
            [own, base.as_value()].into_iter().flatten().any(|value| self.partial_addresses.contains(value));
        let stays =
            !is_partial && self.natural(base, Type::I64) == Scalar::POINTER && !self.module.code.wrapping_overflow;
        if let Some(own) = own.filter(|_| is_partial && !bytes.is_constant()) {
            self.partial_addresses.insert(own);
        }
        let (base, bytes) = (self.pointer(base), self.typed(bytes, SIZE));
        compute!(self, "getelementptr {}i8, {base}, {bytes}", if stays { "inbounds " } else { "" })
    }

    fn access(&mut self, value: Value, inst: &Inst) {
        let address = if inst.b == Operand::ZERO {
            self.pointer(inst.a)
        } else {
            format!("ptr {}", self.offset(inst.a, inst.b, None))
        };
        let variable = inst.a.as_slot().and_then(|slot| self.kinds.variable(slot));
        let tag = AliasTag::of(inst).filter(|_| variable.is_none());
        let tag = tag.map_or_else(String::new, |tag| format!(", !tbaa !{}", self.shared.metadata.alias_tag(tag)));
        let volatile = if inst.access().is_volatile() { "volatile " } else { "" };
        if inst.op == Op::Store {
            let stored = self.typed(inst.c, variable.map_or(self.natural(inst.c, inst.ty), |variable| variable.scalar));
            return perform!(self, "store {volatile}{stored}, {address}, align 1{tag}");
        }
        let scalar = variable.map_or(self.scalar_of(value), |variable| variable.scalar);
        let loaded = compute!(self, "load {volatile}{}, {address}, align 1{tag}", type_name(scalar));
        self.define(value, loaded, scalar);
    }

    /// Notes that the present block takes an edge, and gives the target's label.
    fn edge(&mut self, block: BlockId, edge: usize) -> String {
        let edge = &self.function[block].edges[edge];
        for (&arg, &param) in edge.args.iter().zip(&self.function[edge.target].params) {
            let entry = format!("[ {}, %{} ]", self.operand(arg, self.scalar_of(param)), self.label);
            self.incoming[param].push(entry);
        }
        format!("label %{}", block_name(edge.target))
    }

    fn new_label(&mut self) -> String {
        self.count += 1;
        format!("edge{}", self.count)
    }

    fn start(&mut self, label: String) {
        let _ = writeln!(self.out, "{label}:");
        self.label = label;
    }

    /// A phi has one value for each block, so an edge with arguments among others gets a block of its own.
    fn fork(&mut self, block: BlockId, terminate: impl FnOnce(&mut Self, &[String])) {
        let edges = &self.function[block].edges;
        let is_direct =
            self.function[self.function.terminator(block)].op == Op::Branch && edges[0].target != edges[1].target;
        let detours: Vec<Option<String>> =
            edges.iter().map(|edge| (!is_direct && !edge.args.is_empty()).then(|| self.new_label())).collect();
        let target = |(edge, detour): (usize, &Option<String>)| {
            detour.as_ref().map_or_else(|| self.edge(block, edge), |label| format!("label %{label}"))
        };
        let targets: Vec<String> = detours.iter().enumerate().map(target).collect();
        terminate(self, &targets);
        for (edge, label) in detours.into_iter().enumerate().filter_map(|(edge, label)| Some((edge, label?))) {
            self.start(label);
            let target = self.edge(block, edge);
            perform!(self, "br {target}");
        }
    }

    fn switch(&mut self, inst: &Inst, targets: &[String]) {
        let (ty, value, mut listed) = (inst.ty.name(), self.operand(inst.a, Scalar::plain(inst.ty)), String::new());
        for case in self.function.cases(inst) {
            let target = &targets[case.edge as usize];
            if let Some(..LONGEST_LISTED_RANGE) = case.high.checked_sub(case.low) {
                listed.extend((case.low..=case.high).map(|number| format!("\n    {ty} {number}, {target}")));
                continue;
            }
            let distance = compute!(self, "sub {ty} {value}, {}", case.low);
            let span = constant(Scalar::plain(inst.ty), i128::from(case.high) - i128::from(case.low));
            let (is_inside, rest) = (compute!(self, "icmp ule {ty} {distance}, {span}"), self.new_label());
            perform!(self, "br i1 {is_inside}, {target}, label %{rest}");
            self.start(rest);
        }
        perform!(self, "switch {ty} {value}, {} [{listed}\n  ]", targets[0]);
    }

    fn terminator(&mut self, block: BlockId, inst: &Inst) {
        match inst.op {
            Op::Jump => {
                let target = self.edge(block, 0);
                perform!(self, "br {target}");
            }
            Op::Branch => {
                let weights = self.module.expectation(self.function, block).map_or_else(String::new, |is_first| {
                    let [first, second] = if is_first { [2000, 1] } else { [1, 2000] };
                    format!(
                        ", !prof !{}",
                        self.shared.metadata.node(format!("!{{!\"branch_weights\", i32 {first}, i32 {second}}}"))
                    )
                });
                let holds = self.comparison(inst);
                self.fork(block, |writer, targets| perform!(writer, "br i1 {holds}, {}{weights}", targets.join(", ")));
            }
            Op::Switch | Op::JumpTable => self.fork(block, |writer, targets| writer.switch(inst, targets)),
            Op::IndirectJump => {
                let address = self.pointer(inst.a);
                self.fork(block, |writer, targets| perform!(writer, "indirectbr {address}, [{}]", targets.join(", ")));
            }
            Op::Return => self.leave(inst),
            _ => perform!(self, "unreachable"),
        }
    }

    fn block(&mut self, block: BlockId) -> String {
        let function = self.function;
        self.label = block_name(block);
        for &value in &function[block].insts {
            if let Some(lines) = &mut self.lines {
                self.location =
                    format!(", !dbg !{}", lines.location(&mut self.shared.metadata, self.module, function, value));
            }
            let inst = &function[value];
            match inst.op {
                Op::Load | Op::Store => self.access(value, inst),
                op if op.is_terminator() => self.terminator(block, inst),
                op if op.is_pure() => self.operation(value, inst),
                _ => self.effect(value, inst),
            }
        }
        std::mem::take(&mut self.out)
    }

    fn allocate_slots(&mut self) {
        let (function, mut used) = (self.function, BitSet::default());
        function
            .layout
            .iter()
            .for_each(|&block| function.for_each_use(block, |it| _ = it.as_slot().map(|slot| used.insert(slot))));
        for id in used.iter() {
            let slot = function.slots[id];
            let ty = self
                .kinds
                .variable(id)
                .map_or(format!("[{} x i8]", slot.size.max(1)), |variable| type_name(variable.scalar));
            self.allocations += &format!("  {} = alloca {ty}, align {}\n", self.slot_name(id), slot.align);
        }
    }
}

pub fn write<'a>(shared: &mut Shared<'a>, function: &'a Function, out: &mut String) {
    let (module, count) = (shared.module, function.insts.len());
    let entity = &module[function.symbol];
    let lines = shared.metadata.begin_function(module, entity, function);
    let subprogram = lines.as_ref().map_or_else(String::new, |lines| format!(" !dbg !{}", lines.subprogram()));
    let mut writer = Writer {
        shared,
        module,
        function,
        kinds: Kinds::of(function, module),
        values: IdVec::filled(Default::default(), count),
        partial_addresses: partial_addresses(function, module),
        incoming: IdVec::filled(Vec::new(), count),
        out: String::new(),
        label: String::new(),
        count: 0,
        location: String::new(),
        lines,
        allocations: String::new(),
        results: Vec::new(),
    };
    writer.allocate_slots();
    let parameters = writer.receive_parameters();
    for &param in function.layout[1..].iter().flat_map(|&block| &function[block].params) {
        writer.define(param, format!("%v{}", param.index()), writer.scalar_of(param));
    }
    let mut texts: IdVec<BlockId, String> = IdVec::filled(String::new(), function.blocks.len());
    Cfg::new(function).order().iter().for_each(|&block| texts[block] = writer.block(block));
    out.extend(["\ndefine ", &writer.shared.function_head(entity, Some(function), &parameters), &subprogram, " {\n"]);
    for &block in &function.layout {
        out.extend([&block_name(block), ":\n", &std::mem::take(&mut writer.allocations)]);
        for &param in function[block].params.iter().filter(|_| block != function.entry()) {
            let (ty, entries) = (type_name(writer.scalar_of(param)), writer.incoming[param].join(", "));
            let _ = writeln!(out, "  %v{} = phi {ty} {entries}", param.index());
        }
        out.push_str(&texts[block]);
    }
    out.push_str("}\n");
}
