//! Copying blocks, within a function or from another one.
//!
//! The copies keep their parameters and go to the end of the layout, without labels. Nothing leads to
//! them until the caller redirects an edge. Within a function, an edge or an operand that refers outside
//! the set still does so in the copy, and uses after the set then need [`crate::SsaRepair`].

use brisk_base::IdVec;
use smallvec::SmallVec;

use crate::debug::Version;
use crate::{BlockId, Edge, Function, Inst, Op, Operand, OperandKind, Signature, SlotId, Value};

/// It remembers what the last copying made of each block, value and slot.
#[derive(Clone, Debug, Default)]
pub struct Cloner {
    values: IdVec<Value, Option<Value>>,
    blocks: IdVec<BlockId, Option<BlockId>>,
    slots: IdVec<SlotId, Option<SlotId>>,
    copied_values: Vec<Value>,
    copied_blocks: Vec<BlockId>,
}

impl Cloner {
    /// Copies some of a function's own blocks. The time depends on those blocks alone.
    pub fn clone_blocks(&mut self, function: &mut Function, blocks: &[BlockId]) {
        self.copy(function, None, blocks);
        if function.tracks_locations {
            for &value in &self.copied_values {
                let (copy, is_parameter) = (self.value(value), function[value].op == Op::Param);
                function.note_version(
                    value,
                    if is_parameter { Version::Parameter(copy) } else { Version::Operand(copy.into()) },
                );
            }
        }
    }

    /// Copies all the blocks of `source`, with the slots, constants and tables that they use.
    pub fn import(&mut self, function: &mut Function, source: &Function) {
        self.slots.refill(None, source.slots.len());
        self.copy(function, Some(source), &source.layout);
    }

    /// A block's copy, or itself if it was not copied.
    #[inline]
    pub fn block(&self, block: BlockId) -> BlockId {
        self.blocks.get(block.index()).copied().flatten().unwrap_or(block)
    }

    /// A value's copy, or itself if it was not copied.
    #[inline]
    pub fn value(&self, value: Value) -> Value {
        self.copy_of(value).unwrap_or(value)
    }

    #[inline]
    pub fn copy_of(&self, value: Value) -> Option<Value> {
        self.values.get(value.index()).copied().flatten()
    }

    /// The copy of a value; any other operand as it is.
    #[inline]
    pub fn operand(&self, operand: Operand) -> Operand {
        operand.as_value().map_or(operand, |value| self.value(value).into())
    }

    /// After an import, the slot that stands for one of the source's, if anything used it.
    pub fn slot(&self, slot: SlotId) -> Option<SlotId> {
        self.slots[slot]
    }

    fn copy(&mut self, function: &mut Function, source: Option<&Function>, blocks: &[BlockId]) {
        self.copied_values.drain(..).for_each(|value| self.values[value] = None);
        self.copied_blocks.drain(..).for_each(|block| self.blocks[block] = None);
        let from = source.unwrap_or(function);
        let (value_count, block_count) = (self.values.len(), self.blocks.len());
        self.values.resize(from.insts.len().max(value_count), None);
        self.blocks.resize(from.blocks.len().max(block_count), None);
        self.copied_blocks.extend_from_slice(blocks);

        // Everything is named first, since an operand may be defined in a later block.
        let mut next_value = function.insts.len();
        function.blocks.reserve(blocks.len());
        function.layout.reserve(blocks.len());
        for &block in blocks {
            let copy = function.new_block();
            function.layout.push(copy);
            self.blocks[block] = Some(copy);
            let original = &source.unwrap_or(function)[block];
            let (first, params, insts) = (next_value, original.params.len(), original.insts.len());
            for &value in original.params.iter().chain(&original.insts) {
                self.values[value] = Some(Value::new(next_value));
                self.copied_values.push(value);
                next_value += 1;
            }
            function[copy].params.extend((first..first + params).map(Value::new));
            function[copy].insts.extend((first + params..first + params + insts).map(Value::new));
        }
        function.insts.reserve(self.copied_values.len());
        for at in 0..self.copied_values.len() {
            let (value, from) = (self.copied_values[at], source.unwrap_or(function));
            let (inst, loc) = (from[value], from.location(value));
            let [a, b, c] = [inst.a, inst.b, inst.c].map(|operand| self.translate(function, source, operand));
            let c = copy_table(function, source, &inst).unwrap_or(c);
            function.new_inst(Inst { a, b, c, ..inst }, loc);
        }
        for &block in blocks {
            let mut edges = source.unwrap_or(function)[block].edges.clone();
            for Edge { target, args, .. } in &mut edges {
                *target = self.block(*target);
                args.iter_mut().for_each(|arg| *arg = self.translate(function, source, *arg));
            }
            function[self.block(block)].edges = edges;
        }
    }

    #[inline]
    fn translate(&mut self, function: &mut Function, source: Option<&Function>, operand: Operand) -> Operand {
        match (operand.kind(), source) {
            (OperandKind::Value(value), _) => self.value(value).into(),
            (OperandKind::List(_), _) => self.translate_list(function, source, operand),
            (OperandKind::Wide(_), Some(source)) => {
                source.constant_value(operand).map_or(operand, |bits| function.wide_constant(bits))
            }
            (OperandKind::Slot(slot), Some(source)) => {
                (*self.slots[slot].get_or_insert_with(|| function.slots.push(source.slots[slot]))).into()
            }
            _ => operand,
        }
    }

    fn translate_list(&mut self, function: &mut Function, source: Option<&Function>, list: Operand) -> Operand {
        let mut items = SmallVec::<[Operand; 16]>::from_slice(source.unwrap_or(function).list(list));
        items.iter_mut().for_each(|item| *item = self.translate(function, source, *item));
        function.new_list(&items)
    }
}

/// The number of the copy's table, if it needs a new one. A switch always does, as passes edit its cases.
fn copy_table(function: &mut Function, source: Option<&Function>, inst: &Inst) -> Option<Operand> {
    let number = match inst.op {
        Op::Switch | Op::JumpTable => {
            let cases = source.unwrap_or(function).cases(inst).to_vec();
            function.switches.push(cases).index()
        }
        Op::Call => {
            let signature = function.import_signature(source?, source?.call_signature(inst));
            function.signatures.push(signature).index()
        }
        Op::Asm => function.asms.push(source?.asm(inst).clone()).index(),
        _ => return None,
    };
    Some(Operand::int(number as i32))
}

impl Function {
    /// A signature of `source`, made valid in this function.
    pub fn import_signature(&mut self, source: &Function, signature: &Signature) -> Signature {
        signature.with_parameters_of(self.new_signature(source.parameters(signature), signature.results))
    }
}
