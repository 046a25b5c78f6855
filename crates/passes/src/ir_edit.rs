//! Edits of the IR. Built code becomes a small function, whose parameters are the values that it uses. That is
//! lowered like any other, and copied in. One sweep makes each block's list of instructions again.

use brisk_base::{HashMap, Loc};
use brisk_ir::{BlockId, Builder, Cfg, Cloner, Edge, Flags, Function, Inst, Op, Operand, Type as IrType, Value};
use brisk_tree::{Body, StmtKind, Type};

use crate::draft::{Draft, DraftId, Form, Maker, passed_as};
use crate::query::{SCALARS, tree_type};
use crate::{Context, Result, Side};

#[derive(Default)]
struct InstructionEdits {
    before: Vec<DraftId>,
    operands: Vec<(u32, DraftId)>,
    replacement: Option<DraftId>,
    after: Vec<DraftId>,
}

#[derive(Default)]
pub(crate) struct IrEdits {
    at_start: HashMap<BlockId, Vec<DraftId>>,
    instructions: HashMap<Value, InstructionEdits>,
    pub has_new_slots: bool,
}

impl Context<'_> {
    fn edits_of(&mut self, value: Value) -> &mut InstructionEdits {
        self.work.ir.instructions.entry(value).or_default()
    }

    pub(crate) fn insert_in_block(&mut self, side: Side, block: BlockId, code: DraftId) -> Result {
        if side == Side::After {
            return self.insert_in_ir(Side::Before, self.ir()?.terminator(block), code);
        }
        self.work.ir.at_start.entry(block).or_default().push(code);
        Ok(())
    }

    pub(crate) fn insert_in_ir(&mut self, side: Side, value: Value, code: DraftId) -> Result {
        match (side, self.ir()?[value].op) {
            (_, Op::Param) => return Err("code cannot stand among a block's parameters".into()),
            (Side::Before, Op::Result) => return Err("code cannot stand between an instruction and its results".into()),
            (Side::After, op) if op.is_terminator() => return Err("code cannot follow the end of a block".into()),
            (Side::Before, _) => self.edits_of(value).before.push(code),
            (Side::After, _) => self.edits_of(value).after.push(code),
        }
        Ok(())
    }

    pub(crate) fn at_ir_exits(&mut self, code: DraftId) -> Result {
        let function = self.ir()?;
        let ends = function.layout.iter().map(|&block| function.terminator(block));
        let returns: Vec<_> = ends.filter(|&end| function[end].op == Op::Return).collect();
        returns.into_iter().try_for_each(|end| self.insert_in_ir(Side::Before, end, code))
    }

    fn as_ir_value(&mut self, ty: IrType, code: DraftId) -> Result<DraftId> {
        match tree_type(ty) {
            Type::VOID => Err("code can give only numbers of up to 64 bits to the IR".into()),
            ty => self.converted(ty, code),
        }
    }

    pub(crate) fn replace_instruction(&mut self, value: Value, mut code: DraftId) -> Result {
        let function = self.ir()?;
        let inst = function[value];
        let has_results =
            inst.op == Op::Asm || inst.op == Op::Call && function.call_signature(&inst).results().len() > 1;
        if inst.op.is_terminator() || matches!(inst.op, Op::Param | Op::Result) || has_results {
            return Err(format!("this '{}' cannot be replaced, though its operands can", inst.op.name()));
        } else if inst.result_type() != IrType::Void && self[code].form != Form::Statement {
            code = self.as_ir_value(inst.ty, code)?;
        }
        match self.edits_of(value).replacement.replace(code) {
            Some(_) => Err("the instruction has been replaced already".into()),
            None => Ok(()),
        }
    }

    pub(crate) fn replace_operand(&mut self, value: Value, number: u32, code: DraftId) -> Result {
        let code = self.as_ir_value(self.operand(value, number)?.1, code)?;
        self.edits_of(value).operands.push((number, code));
        Ok(())
    }
}

/// Lowers a body, given its result and parameter types, to the state that the edited function is in.
pub(crate) type Lower<'a> = &'a mut dyn FnMut(&mut Body, Type, &[Type]) -> Result<Function>;

struct Sweep<'a> {
    code: Builder<'a>,
    drafts: &'a [Draft],
    lower: Lower<'a>,
    cloner: Cloner,
    layout: Vec<BlockId>,
    /// The call that the block has just made as its last act.
    tail_call: Option<Value>,
}

/// Built code, ready to be copied in.
struct Piece {
    function: Function,
    arguments: Vec<(Operand, Type)>,
    result: Type,
}

fn ir_type(ty: Type) -> IrType {
    SCALARS.iter().find(|scalar| scalar.1 == ty).map_or(IrType::POINTER, |scalar| scalar.0)
}

impl IrEdits {
    pub fn is_empty(&self) -> bool {
        self.at_start.is_empty() && self.instructions.is_empty()
    }

    /// It leaves `Copy`s, and perhaps blocks that nothing reaches.
    pub fn apply<'a>(mut self, drafts: &'a [Draft], function: &'a mut Function, lower: Lower<'a>) -> Result {
        let blocks = function.layout.clone();
        let code = Builder::new(function, blocks[0]);
        let mut sweep = Sweep { code, drafts, lower, cloner: Cloner::default(), layout: Vec::new(), tail_call: None };
        for block in blocks {
            let insts = std::mem::take(&mut sweep.code.function[block].insts);
            let edges = std::mem::take(&mut sweep.code.function[block].edges);
            sweep.enter(block);
            (sweep.code.loc, sweep.tail_call) = (sweep.code.function.location(insts[0]), None);
            let mut waiting = self.at_start.remove(&block).unwrap_or_default();
            for value in insts {
                let edits = self.instructions.remove(&value).unwrap_or_default();
                if sweep.code.function[value].op != Op::Result {
                    waiting.drain(..).try_for_each(|code| sweep.run(code))?;
                }
                waiting.extend(&edits.after);
                sweep.instruction(value, edits)?;
                // The callee may now see a slot of this frame.
                if self.has_new_slots {
                    sweep.cancel_tail_call();
                }
            }
            let last = sweep.code.block;
            sweep.code.function[last].edges = edges;
        }
        sweep.code.function.layout = sweep.layout;
        Ok(())
    }
}

/// Clears away what [`IrEdits::apply`] has left, in a function that the verifier has passed.
pub(crate) fn tidy(function: &mut Function) {
    function.remove_unreachable_blocks(&Cfg::new(function));
    function.remove_copies();
}

impl Sweep<'_> {
    fn enter(&mut self, block: BlockId) {
        self.layout.push(block);
        self.code.block = block;
    }

    fn push(&mut self, value: Value) {
        let (block, inst) = (self.code.block, self.code.function[value]);
        self.code.function[block].insts.push(value);
        if inst.op == Op::Call && inst.flags().contains(Flags::TAIL) {
            self.tail_call = Some(value);
        }
    }

    fn cancel_tail_call(&mut self) {
        if let Some(call) = self.tail_call.take() {
            let call = &mut self.code.function[call];
            *call = call.with_flags(call.flags() - Flags::TAIL);
        }
    }

    fn instruction(&mut self, value: Value, edits: InstructionEdits) -> Result {
        self.code.loc = self.code.function.location(value);
        edits.before.into_iter().try_for_each(|code| self.run(code))?;
        for (number, code) in edits.operands {
            let piece = self.prepare(code, true)?;
            let (new, inst) = (self.copy_in(piece), &mut self.code.function[value]);
            match number {
                0 => inst.a = new,
                1 => inst.b = new,
                2 => inst.c = new,
                _ => {
                    let list = inst.b;
                    self.code.function.list_mut(list)[number as usize - 3] = new;
                }
            }
        }
        if let Some(code) = edits.replacement {
            let inst = self.code.function[value];
            let mut piece = self.prepare(code, inst.result_type() != IrType::Void)?;
            let mut uses = piece.arguments.iter_mut().filter(|argument| argument.0 == value.into()).peekable();
            if uses.peek().is_some() {
                let moved = self.code.function.new_inst(inst, self.code.loc);
                self.push(moved);
                uses.for_each(|argument| argument.0 = moved.into());
            }
            self.code.function[value] = match self.copy_in(piece) {
                Operand::NONE => Inst::NOP,
                new => Inst::unary(Op::Copy, inst.ty, new),
            };
        }
        self.push(value);
        Ok(())
    }

    fn run(&mut self, code: DraftId) -> Result {
        self.prepare(code, false).map(|piece| _ = self.copy_in(piece))
    }

    fn prepare(&mut self, code: DraftId, wants_value: bool) -> Result<Piece> {
        let mut body = Body::default();
        body.symbol = self.code.function.symbol;
        let mut maker = Maker::new(self.drafts, &mut body, Loc::NONE);
        let result = if wants_value { maker.draft(code).ty } else { Type::VOID };
        let statement = if result == Type::VOID {
            maker.statement(code)
        } else {
            let value = maker.expression(code);
            let passed = maker.body.expr(passed_as(result), brisk_tree::ExprKind::Convert(value));
            maker.body.stmt(Loc::NONE, StmtKind::Return(Some(passed)))
        };
        maker.body.root = Some(maker.block(&[statement]));
        let arguments = maker.operands;
        if arguments.len() > u16::MAX.into() {
            return Err("the code uses too many of the function's values".into());
        }
        let parameters: Vec<_> = arguments.iter().map(|argument| passed_as(argument.1)).collect();
        Ok(Piece { function: (self.lower)(&mut body, passed_as(result), &parameters)?, arguments, result })
    }

    /// Gives the piece's value, if it has one.
    fn copy_in(&mut self, piece: Piece) -> Operand {
        self.cancel_tail_call();
        let widened =
            |&(operand, ty): &(Operand, Type)| self.code.resize(ir_type(passed_as(ty)), ir_type(ty), true, operand);
        let arguments: Vec<_> = piece.arguments.iter().map(widened).collect();
        let (first, function) = (self.code.function.insts.len(), &mut *self.code.function);
        self.cloner.import(function, &piece.function);
        function.locations.iter_mut().skip(first).for_each(|location| *location = self.code.loc);

        // The piece's first block continues the current one.
        let entry = std::mem::take(&mut function[self.cloner.block(piece.function.entry())]);
        for (&param, argument) in entry.params.iter().zip(arguments) {
            function[param] = Inst::unary(Op::Copy, function[param].ty, argument);
        }
        let current = &mut function[self.code.block];
        current.insts.extend(entry.params.into_iter().chain(entry.insts));
        current.edges = entry.edges;
        let mut blocks = vec![self.code.block];
        blocks.extend(piece.function.layout[1..].iter().map(|&block| self.cloner.block(block)));
        self.layout.extend(&blocks[1..]);

        let end = function[function.terminator(self.code.block)];
        let value = if end.op == Op::Return {
            function[self.code.block].insts.pop();
            function.list(end.b).first().copied()
        } else {
            let rest = function.new_block();
            for block in blocks {
                let end = function[function.terminator(block)];
                if end.op == Op::Return {
                    function.set_jump(block, Edge { args: function.list(end.b).to_vec(), ..Edge::to(rest) });
                }
            }
            let value = piece.function.signature.results().first().map(|&ty| function.add_param(rest, ty).into());
            self.enter(rest);
            value
        };
        value.map_or(Operand::NONE, |value| {
            self.code.resize(ir_type(piece.result), ir_type(passed_as(piece.result)), true, value)
        })
    }
}
