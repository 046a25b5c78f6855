//! A function as typed variables, expression trees and statements, much as GCC's GENERIC has it. The back end
//! that writes C prints this form, and the one for libgccjit builds it.
//!
//! Every conversion is explicit, and nothing here is undefined where the IR is defined: arithmetic that may
//! wrap is unsigned, and narrow integers are computed in 32 bits. A value with one use becomes part of that
//! use's expression, if nothing in between could change it. Block parameters become assignments on the edges.

mod build;
mod calls;
mod operations;

use brisk_base::{IdVec, Loc, Name, define_id};
use brisk_ir::{BlockId, Function, Op, Passing, Type};
use brisk_symbols::SymbolId;
use brisk_target::Arch;
pub use build::{cast, translate};

use crate::{AliasTag, Prototype, Refusal, Scalar, Unit, asm, instructions};

define_id!(pub VariableId, "variable");

/// How much the language has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Vectors are compared lane by lane, and volatile variables are reached through their addresses.
    Least,
    Gnu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    Scalar(Scalar),
    /// Storage that is reached through its address.
    Bytes {
        size: u32,
        align: u32,
    },
    /// A record of two results. Their kinds are unsigned.
    Pair([Type; 2]),
    /// A record of floats or vectors that is returned in that many registers.
    Repeated(Type, u8),
    /// A record that never travels in registers. A result, whose alignment is not known, has one.
    InMemory {
        size: u32,
        align: u32,
    },
}

/// A [`Prototype`] as C has to declare it for the same registers to be used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Shape,
    pub parameters: Vec<Shape>,
    pub is_variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub name: Option<Name>,
    pub shape: Shape,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// `Void` for a record.
    pub ty: Scalar,
    pub expr: Box<Expr>,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Variable(VariableId),
    /// One of a `Pair`.
    Member(VariableId, usize),
    /// A scalar's bits, sign-extended.
    Number(i128),
    Address(SymbolId),
    AddressOf(VariableId),
    Label(BlockId),
    Load(Memory),
    /// The operands of these two have the node's type, which is not narrow.
    Unary(Unary, Node),
    Binary(Binary, Node, Node),
    /// An `int`, or a mask for vectors. Both operands have one type.
    Compare(Comparison, Node, Node),
    /// A pointer plus a 64-bit number of bytes.
    Offset(Node, Node),
    /// Between numbers; between a pointer and a 64-bit integer; or between vectors of one size, keeping the bits.
    Cast(Node),
    /// Between scalars of one size.
    Bitcast(Node),
    Lane(VariableId, u32),
    Vector(Vec<Node>),
    /// One of GCC's built-in functions.
    Builtin(&'static str, Vec<Node>),
    /// The same, without the suffix for the size of the integer that the first argument points to.
    Atomic(&'static str, Scalar, Vec<Node>),
    Call(Callee, Vec<Node>),
}

#[derive(Clone, Debug)]
pub enum Callee {
    Named(SymbolId),
    Pointer(Node, FunctionType),
}

/// A scalar or a vector in memory, at any alignment. With a tag, it has the tag's type.
#[derive(Clone, Debug)]
pub struct Memory {
    pub address: Node,
    pub ty: Scalar,
    pub tag: Option<AliasTag>,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Xor,
    Or,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(VariableId, Node),
    AssignMember(VariableId, usize, Node),
    /// Assigns the second node if the first, an `int`, is not zero, and else the third.
    Choose(VariableId, Node, Node, Node),
    Store(Memory, Node),
    Evaluate(Node),
    /// Sets up the `va_list` at this address.
    VaStart(Node),
    Asm(Asm),
}

#[derive(Clone, Debug)]
pub struct Asm {
    pub template: String,
    pub is_volatile: bool,
    /// Each with its constraint. An output is a `Variable` or a `Load`.
    pub outputs: Vec<(String, Node)>,
    pub inputs: Vec<(String, Node)>,
    pub clobbers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Jump {
    /// They run in order, before the jump.
    pub assignments: Vec<(VariableId, Node)>,
    pub target: BlockId,
}

#[derive(Clone, Debug, Default)]
pub enum End {
    Jump(Jump),
    /// Takes the first jump if an `int` is not zero, which may be expected to be so or not to be.
    Branch(Node, Option<bool>, [Jump; 2]),
    /// On a signed integer. A case is its least and greatest value and its jump's number; the first is the default.
    Switch(Node, Vec<brisk_ir::Case>, Vec<Jump>),
    ComputedGoto(Node),
    Return(Option<Node>),
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub statements: Vec<(Loc, Statement)>,
    pub end: End,
    pub end_loc: Loc,
}

/// Its blocks are those of the IR's function.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The parameters come first.
    pub variables: IdVec<VariableId, Variable>,
    pub parameter_count: usize,
    pub blocks: IdVec<BlockId, Block>,
}

/// The record that stands for a parameter, where a pointer would not travel in the same place.
fn record_for(passing: Passing, arch: Arch) -> Option<Shape> {
    let in_memory = |size: u32, align: u32| Shape::InMemory { size: size.max(1).next_multiple_of(align), align };
    match passing {
        Passing::Copy { size, align_log2 } => Some(in_memory(size, 8.max(1 << align_log2))),
        Passing::ResultAddress { size } if arch == Arch::Aarch64 => Some(in_memory(size, 1)),
        Passing::ResultInRegisters { member, count } => Some(Shape::Repeated(member, count)),
        _ => None,
    }
}

impl Shape {
    /// The alignment that a local variable needs beyond that of its type.
    pub fn extra_alignment(self) -> Option<u32> {
        match self {
            Shape::Bytes { align: align @ 2.., .. } => Some(align),
            Shape::InMemory { align: 1, .. } => Some(brisk_target::Target::STACK_ALIGN as u32),
            _ => None,
        }
    }
}

impl FunctionType {
    pub fn of(prototype: &Prototype, arch: Arch) -> FunctionType {
        let mut result = match prototype.results[..] {
            [] => Shape::Scalar(Scalar::VOID),
            [only] => Shape::Scalar(only),
            [first, second, ..] => Shape::Pair([first.ty, second.ty]),
        };
        let mut parameters = Vec::new();
        for &(scalar, passing) in &prototype.parameters {
            match record_for(passing, arch) {
                Some(record) if crate::is_result_place(passing) => result = record,
                record => parameters.push(record.unwrap_or(Shape::Scalar(scalar))),
            }
        }
        FunctionType { result, parameters, is_variadic: prototype.is_variadic }
    }
}

/// Says whether [`translate`] takes a function.
pub fn check(function: &Function, unit: Unit<'_>) -> Result<(), Refusal> {
    use Op::*;
    let is_complex = |signature: &brisk_ir::Signature| signature.results == [Type::F80; 2];
    if is_complex(&function.signature) {
        return Err("a complex 'long double' result");
    }
    if function.signature.fixed.is_some()
        && function.parameters(&function.signature).iter().all(|it| crate::is_result_place(it.passing))
    {
        return Err("variadic arguments without a named one");
    }
    for inst in instructions(function) {
        let is_wide = inst.ty == Type::I128;
        match inst.op {
            Call if is_complex(function.call_signature(inst)) => return Err("a complex 'long double' result"),
            StackSave | StackRestore => return Err("an array of variable length in a loop"),
            MemCopy | MemSet if inst.access().is_volatile() => return Err("a volatile record"),
            Asm => _ = asm::Statement::of(function, inst, unit.target.arch, unit.code.intel_syntax)?,
            LeadingZeros | TrailingZeros | PopCount | ByteSwap | SMulHigh | UMulHigh
                if is_wide || inst.ty.is_vector() =>
            {
                return Err("a bit operation on a wide type");
            }
            SMin | SMax | UMin | UMax | Abs | RotateLeft if inst.ty.is_vector() => {
                return Err(crate::RARE_VECTOR_OPERATION);
            }
            FSqrt | FAbs if inst.ty.lane() == Type::F16 => return Err("an operation on '_Float16'"),
            _ => {}
        }
    }
    Ok(())
}
