//! A function: its blocks, instructions, slots and the tables that its instructions index.

use std::ops::{Index, IndexMut};

use brisk_base::int::IntType;
use brisk_base::{HashMap, IdVec, Loc, Name, define_id};
use brisk_symbols::SymbolId;
use brisk_target::Features;
use brisk_target::abi::Convention;
use brisk_target::inline_asm::InlineAsm;
use serde::{Deserialize, Serialize};

use crate::{Inst, Op, Operand, OperandKind, Type, Value};

define_id!(pub BlockId, "b");
define_id!(pub SlotId, "slot");
define_id!(pub SignatureId, "signature");
define_id!(pub SwitchId, "table");
define_id!(pub AsmId, "asm");
brisk_base::store_ids!(BlockId, Value);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block {
    pub params: Vec<Value>,
    /// The last is a terminator, and no other is.
    pub insts: Vec<Value>,
    /// Where the terminator can go. Several edges may have one target.
    pub edges: Vec<Edge>,
    /// The symbol that stands for this block's address. Such a block is never copied or merged, since
    /// data may refer to it. If nothing reaches it, it may be dropped.
    pub label: Option<SymbolId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub target: BlockId,
    /// `None` until the program or an estimate says.
    pub probability: Option<Probability>,
    /// One for each parameter of the target.
    pub args: Vec<Operand>,
}

impl Edge {
    #[inline]
    pub fn to(target: BlockId) -> Edge {
        Edge { target, probability: None, args: Vec::new() }
    }
}

/// The chance that an edge is taken, in 65,535ths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Probability(pub u16);

impl Probability {
    /// What a program means when it says that it expects an outcome.
    pub const EXPECTED: Probability = Probability::percent(97);

    pub const fn percent(percent: u32) -> Probability {
        Probability((percent * u16::MAX as u32 / 100) as u16)
    }

    pub const fn complement(self) -> Probability {
        Probability(u16::MAX - self.0)
    }

    pub fn fraction(self) -> f32 {
        f32::from(self.0) / f32::from(u16::MAX)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub size: u32,
    pub align: u32,
    /// The variable that it was made for, to make dumps readable.
    #[serde(skip)]
    pub name: Option<Name>,
}

/// The values from `low` to `high`, inclusive and signed, take the block's edge number `edge`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    pub low: i64,
    pub high: i64,
    pub edge: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asm {
    pub asm: InlineAsm,
    /// The type of each operand's value. For a memory operand it is that of the object, or `Void`.
    pub types: Vec<Type>,
    #[serde(skip)]
    pub loc: Loc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    /// In the next free register of its class, else on the stack. An integer is `I32` or `I64`.
    Direct,
    /// `Direct`, for a pointer that is the only way to the memory that the function reaches through it,
    /// if that memory is written at all.
    Restrict,
    /// The first parameter, when it is the address where the result of `size` bytes goes. x86-64 also returns it.
    ResultAddress { size: u32 },
    /// The first parameter, when the result travels in `count` vector registers though the IR has it in memory.
    /// The caller gives the address that receives them, and the callee gets that of a place which it fills.
    ResultInRegisters { member: Type, count: u8 },
    /// The value is the address of `size` bytes. The call copies them to the stack, and the callee
    /// receives the address of the copy.
    Copy { size: u32, align_log2: u8 },
    /// As the last argument of a call: the variadic arguments of the enclosing function, once inlined.
    VariadicPack,
}

impl Passing {
    pub const fn result_address(size: u32) -> Passing {
        Passing::ResultAddress { size }
    }

    /// Whether the callee writes its result through this parameter.
    pub const fn is_result(self) -> bool {
        matches!(self, Passing::ResultAddress { .. } | Passing::ResultInRegisters { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub ty: Type,
    pub passing: Passing,
}

impl Parameter {
    #[inline]
    pub const fn direct(ty: Type) -> Parameter {
        Parameter { ty, passing: Passing::Direct }
    }
}

/// How a function is called. A record that the target passes in registers appears as its scalar
/// pieces, so the optimizer keeps it in registers across calls; one passed in memory stays whole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Signature {
    first_parameter: u32,
    parameter_count: u32,
    /// `Void` where there are fewer.
    pub results: [Type; 2],
    /// For a variadic function, how many parameters are fixed. A call's signature lists all its arguments.
    pub fixed: Option<u32>,
    pub returns_twice: bool,
    pub convention: Convention,
    /// In a call that must be inlined, if its variadic arguments are not all scalars.
    pub pack: Option<Pack>,
}

/// What inlining must know to hand on a call's variadic arguments, which are cut to suit the places they have there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pack {
    /// How many the source has.
    pub count: u16,
    /// By how many registers they can move, and still be cut in the same way.
    pub leeway: u16,
}

impl Pack {
    pub const fn of_scalars(count: usize) -> Pack {
        Pack { count: count as u16, leeway: u16::MAX }
    }
}

impl Signature {
    /// This one, with the parameters of another.
    pub fn with_parameters_of(self, Signature { first_parameter, parameter_count, .. }: Signature) -> Signature {
        Signature { first_parameter, parameter_count, ..self }
    }

    #[inline]
    pub fn results(&self) -> &[Type] {
        &self.results[..self.results.iter().filter(|&&ty| ty != Type::Void).count()]
    }
}

/// Its stored form has no names and no places. One that is read back must be [compacted](Function::compacted).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub symbol: SymbolId,
    /// The entry block has a parameter for each of its parameters.
    pub signature: Signature,
    /// The instruction set extensions that this function may use.
    pub features: Features,
    pub insts: IdVec<Value, Inst>,
    /// Where each instruction came from, as a site of `debug`. It is empty unless `tracks_locations` is set.
    #[serde(skip)]
    pub locations: IdVec<Value, Loc>,
    #[serde(skip)]
    pub tracks_locations: bool,
    #[serde(skip)]
    pub debug: crate::debug::DebugInfo,
    pub blocks: IdVec<BlockId, Block>,
    /// The blocks that exist, in the order of the output. The first is the entry, which no edge reaches.
    pub layout: Vec<BlockId>,
    pub slots: IdVec<SlotId, Slot>,
    pub signatures: IdVec<SignatureId, Signature>,
    /// Each table is sorted, and its cases do not overlap.
    pub switches: IdVec<SwitchId, Vec<Case>>,
    pub asms: IdVec<AsmId, Asm>,
    parameters: Vec<Parameter>,
    /// Each list is its length, as a small constant, and then its items.
    lists: Vec<Operand>,
    constants: Vec<i128>,
    #[serde(skip)]
    constant_operands: HashMap<i128, Operand>,
    /// Emptied blocks, kept for their buffers.
    #[serde(skip)]
    spare_blocks: Vec<Block>,
}

impl Function {
    pub fn new(symbol: SymbolId) -> Self {
        Self {
            symbol,
            signature: Signature::default(),
            features: Features::empty(),
            insts: IdVec::new(),
            locations: IdVec::new(),
            tracks_locations: false,
            debug: Default::default(),
            blocks: IdVec::new(),
            layout: Vec::new(),
            slots: IdVec::new(),
            signatures: IdVec::new(),
            switches: IdVec::new(),
            asms: IdVec::new(),
            parameters: Vec::new(),
            lists: Vec::new(),
            constants: Vec::new(),
            constant_operands: HashMap::default(),
            spare_blocks: Vec::new(),
        }
    }

    /// Empties it for another function, keeping the buffers.
    pub fn reset(&mut self, symbol: SymbolId) {
        self.symbol = symbol;
        self.insts.clear();
        self.locations.clear();
        self.debug.clear();
        self.spare_blocks.extend(self.blocks.drain(..).rev());
        self.layout.clear();
        self.slots.clear();
        self.signatures.clear();
        self.switches.clear();
        self.asms.clear();
        self.parameters.clear();
        self.lists.clear();
        self.constants.clear();
        self.constant_operands.clear();
    }

    #[inline]
    pub fn entry(&self) -> BlockId {
        self.layout[0]
    }

    /// An empty block, not yet in the layout.
    #[inline]
    pub fn new_block(&mut self) -> BlockId {
        let mut block = self.spare_blocks.pop().unwrap_or_default();
        block.params.clear();
        block.insts.clear();
        block.edges.clear();
        block.label = None;
        self.blocks.push(block)
    }

    /// An instruction that is not yet in a block.
    #[inline(always)]
    pub fn new_inst(&mut self, inst: Inst, loc: Loc) -> Value {
        if self.tracks_locations {
            self.locations.push(loc);
        }
        self.insts.push(inst)
    }

    #[inline]
    pub fn location(&self, value: Value) -> Loc {
        self.locations.get(value.index()).copied().unwrap_or(Loc::NONE)
    }

    #[inline]
    pub fn add_param(&mut self, block: BlockId, ty: Type) -> Value {
        let param = self.new_inst(Inst::nullary(Op::Param, ty), Loc::NONE);
        self.blocks[block].params.push(param);
        param
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> Value {
        *self.blocks[block].insts.last().expect("a block ends in a terminator")
    }

    /// The operand for the low bits of `value` as a `ty`. A vector constant, of 16 bytes at most or
    /// else zero, has its first lane in the lowest bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, value: i128) -> Operand {
        let value = IntType::signed(ty.bits().min(128)).wrap(value);
        i64::try_from(value).ok().and_then(Operand::try_int).unwrap_or_else(|| self.wide_constant(value))
    }

    pub(crate) fn wide_constant(&mut self, value: i128) -> Operand {
        *self.constant_operands.entry(value).or_insert_with(|| {
            self.constants.push(value);
            Operand::wide(self.constants.len() - 1)
        })
    }

    /// A constant's bits, sign-extended.
    #[inline]
    pub fn constant_value(&self, operand: Operand) -> Option<i128> {
        match operand.kind() {
            OperandKind::Int(value) => Some(value.into()),
            OperandKind::Wide(index) => Some(self.constants[index as usize]),
            _ => None,
        }
    }

    #[inline]
    pub fn new_list(&mut self, items: &[Operand]) -> Operand {
        let list = Operand::list(self.lists.len());
        self.lists.push(Operand::int(items.len() as i32));
        self.lists.extend_from_slice(items);
        list
    }

    #[inline]
    fn list_range(&self, list: Operand) -> std::ops::Range<usize> {
        list.as_list().map_or(0..0, |at| at + 1..at + 1 + self.lists[at].number() as usize)
    }

    /// A list's items; none if the operand is not a list. Only an instruction's `b` can be one.
    #[inline]
    pub fn list(&self, list: Operand) -> &[Operand] {
        &self.lists[self.list_range(list)]
    }

    #[inline]
    pub fn list_mut(&mut self, list: Operand) -> &mut [Operand] {
        let range = self.list_range(list);
        &mut self.lists[range]
    }

    #[inline]
    pub fn new_signature(&mut self, parameters: &[Parameter], results: [Type; 2]) -> Signature {
        let (first_parameter, parameter_count) = (self.parameters.len() as u32, parameters.len() as u32);
        self.parameters.extend_from_slice(parameters);
        Signature { first_parameter, parameter_count, results, ..Signature::default() }
    }

    #[inline]
    pub fn parameters(&self, signature: &Signature) -> &[Parameter] {
        &self.parameters[signature.first_parameter as usize..][..signature.parameter_count as usize]
    }

    #[inline]
    pub fn call_signature(&self, call: &Inst) -> &Signature {
        &self.signatures[SignatureId::new(call.c.number() as usize)]
    }

    /// The cases of a `Switch` or a `JumpTable`.
    pub fn cases(&self, switch: &Inst) -> &[Case] {
        &self.switches[SwitchId::new(switch.c.number() as usize)]
    }

    pub fn asm(&self, asm: &Inst) -> &Asm {
        &self.asms[AsmId::new(asm.c.number() as usize)]
    }

    /// Visits an instruction's operands, those in its list too, but not the arguments of its edges.
    #[inline(always)]
    pub fn for_each_operand(&self, value: Value, mut visit: impl FnMut(Operand)) {
        let inst = self.insts[value];
        visit(inst.a);
        if inst.b.is_list() {
            self.list(inst.b).iter().copied().for_each(visit);
        } else {
            visit(inst.b);
            visit(inst.c);
        }
    }

    /// Replaces each operand that [`Function::for_each_operand`] would visit.
    #[inline(always)]
    pub fn map_operands(&mut self, value: Value, mut map: impl FnMut(Operand) -> Operand) {
        let inst = &mut self.insts[value];
        inst.a = map(inst.a);
        let list = inst.b;
        if list.is_list() {
            self.list_mut(list).iter_mut().for_each(|item| *item = map(*item));
        } else {
            (inst.b, inst.c) = (map(inst.b), map(inst.c));
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline(always)]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline(always)]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    #[inline(always)]
    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl IndexMut<BlockId> for Function {
    #[inline(always)]
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block]
    }
}
