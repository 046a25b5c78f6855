//! Reading functions. A value or a block is made at its first mention, and must be defined by the end.

use brisk_base::{HashMap, Loc, Names};
use brisk_symbols::{SymbolFlags, SymbolKind, SymbolTable};
use brisk_target::Features;
use brisk_target::abi::Convention;
use brisk_target::inline_asm::{Constraint, InlineAsm, Register, Registers};

use super::parse_symbol::SymbolReader;
use super::scanner::{ParseError, Parsed, Scanner};
use super::{FLAGS, probability_of};
use crate::{Access, AliasClass, Asm, AtomicOp, BlockId, Case, Condition, Edge, Function, Inst, MemoryOrder, Op};
use crate::{Operand, Pack, Parameter, Passing, Signature, Slot, Type, Value, mask_type};

/// Reads a module, adding its symbols to the table. The functions are compact, but not verified.
pub fn parse(text: &str, names: &mut Names, symbols: &mut SymbolTable) -> Result<Vec<Function>, ParseError> {
    let (mut scanner, mut reader) = (Scanner::new(text), SymbolReader::new(names, symbols));
    let (mut functions, mut defined) = (Vec::new(), brisk_base::BitSet::default());
    while !scanner.at_end() {
        if scanner.eat("symbol") {
            reader.declaration(&mut scanner)?;
            continue;
        }
        scanner.expect("function")?;
        let symbol = reader.mention(&mut scanner, SymbolKind::Function)?;
        if !defined.insert(symbol) {
            return Err(scanner.error("the function is defined twice".to_owned()));
        }
        reader.symbols[symbol].kind = SymbolKind::Function;
        reader.symbols[symbol].flags |= SymbolFlags::DEFINED;
        let (function, (operands, blocks)) = (Function::new(symbol), Default::default());
        let mut parser = Parser { scanner, reader: &mut reader, function, operands, blocks };
        parser.function()?;
        functions.push(parser.function.compacted());
        scanner = parser.scanner;
    }
    Ok(functions)
}

/// What a name stands for, and where it was first mentioned if it is not yet defined.
type Binding<'t, T> = (T, Option<Scanner<'t>>);

struct Parser<'t, 'r, 'a> {
    scanner: Scanner<'t>,
    reader: &'r mut SymbolReader<'a>,
    function: Function,
    operands: HashMap<&'t str, Binding<'t, Operand>>,
    blocks: HashMap<&'t str, Binding<'t, BlockId>>,
}

impl<'t> Parser<'t, '_, '_> {
    fn function(&mut self) -> Parsed<()> {
        self.function.signature = self.signature(None)?;
        while let Some(feature) = self.scanner.eat_flag::<Features>() {
            self.function.features |= feature;
        }
        self.scanner.expect("{")?;
        self.scanner.end_line()?;
        while self.scanner.eat("slot") {
            self.slot()?;
        }
        while self.function.layout.is_empty() || !self.scanner.eat("}") {
            self.block()?;
        }
        let operands = self.operands.iter().map(|(name, binding)| (name, binding.1));
        let names = operands.chain(self.blocks.iter().map(|(name, binding)| (name, binding.1)));
        let missing = names.filter_map(|(name, mention)| Some(mention?.error(format!("'{name}' is not defined"))));
        missing.min_by_key(|error| error.offset).map_or_else(|| self.scanner.end_line(), Err)
    }

    /// Reads items between parentheses.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.scanner.expect("(")?;
        let mut items = Vec::new();
        while !self.scanner.eat(")") {
            if !items.is_empty() {
                self.scanner.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.scanner.eat_named(Type::ALL, Type::name).ok_or_else(|| self.scanner.expected("a type"))
    }

    fn slot(&mut self) -> Parsed<()> {
        let word = self.scanner.word()?;
        let (size, align) = (self.scanner.number_after("size")?, 1 << self.scanner.alignment()?);
        let name = if self.scanner.at("\"") { Some(self.reader.names.intern(&self.scanner.string()?)) } else { None };
        let slot = self.function.slots.push(Slot { size, align, name });
        if self.operands.insert(word, (slot.into(), None)).is_some() {
            return Err(self.defined_twice(word));
        }
        self.scanner.end_line()
    }

    fn defined_twice(&self, name: &str) -> ParseError {
        self.scanner.error(format!("'{name}' is defined twice"))
    }

    /// A call's signature has an argument after each parameter.
    fn signature(&mut self, mut args: Option<&mut Vec<Operand>>) -> Parsed<Signature> {
        let (mut parameters, mut fixed) = (Vec::new(), None);
        self.list(|parser| {
            if parser.scanner.eat("...") {
                fixed = Some(parameters.len() as u32);
                return Ok(());
            }
            parameters.push(Parameter { ty: parser.ty()?, passing: parser.passing()? });
            args.iter_mut().try_for_each(|args| parser.operand().map(|arg| args.push(arg)))
        })?;
        let mut results = [Type::Void; 2];
        if self.scanner.eat("->") {
            results = [self.ty()?, if self.scanner.eat(",") { self.ty()? } else { Type::Void }];
        }
        let mut signature = self.function.new_signature(&parameters, results);
        (signature.fixed, signature.returns_twice) = (fixed, self.scanner.eat("returns_twice"));
        if self.scanner.eat("microsoft") {
            signature.convention = Convention::Microsoft;
        }
        if self.scanner.eat("pack") {
            signature.pack = Some(Pack { count: self.scanner.number()?, leeway: self.scanner.number_after("leeway")? });
        }
        Ok(signature)
    }

    fn passing(&mut self) -> Parsed<Passing> {
        if self.scanner.eat("by_copy") {
            return Ok(Passing::Copy { size: self.scanner.number()?, align_log2: self.scanner.alignment()? });
        }
        if self.scanner.eat("result_address") {
            return Ok(Passing::ResultAddress { size: self.scanner.number()? });
        }
        if self.scanner.eat("result_in_registers") {
            return Ok(Passing::ResultInRegisters { count: self.scanner.number()?, member: self.ty()? });
        }
        let words = &[("restrict", Passing::Restrict), ("variadic_pack", Passing::VariadicPack)];
        Ok(self.scanner.eat_one_of(words).unwrap_or(Passing::Direct))
    }

    fn named_block(&mut self, name: &'t str) -> &mut Binding<'t, BlockId> {
        self.blocks.entry(name).or_insert_with(|| (self.function.new_block(), Some(self.scanner)))
    }

    fn named_operand(&mut self, name: &'t str) -> &mut Binding<'t, Operand> {
        let placeholder = || (self.function.new_inst(Inst::NOP, Loc::NONE).into(), Some(self.scanner));
        self.operands.entry(name).or_insert_with(placeholder)
    }

    fn define(&mut self, name: &'t str, inst: Inst) -> Parsed<Value> {
        let (operand, mention) = self.named_operand(name);
        let value = mention.take().and(operand.as_value()).ok_or_else(|| self.defined_twice(name))?;
        self.function[value] = inst;
        Ok(value)
    }

    fn block(&mut self) -> Parsed<()> {
        let name = self.scanner.word()?;
        let (block, mention) = self.named_block(name);
        let block = mention.take().map(|_| *block).ok_or_else(|| self.defined_twice(name))?;
        self.function.layout.push(block);
        if self.scanner.at("(") {
            self.function[block].params = self.list(|parser| {
                let name = parser.scanner.word()?;
                parser.scanner.expect(":")?;
                let ty = parser.ty()?;
                parser.define(name, Inst::nullary(Op::Param, ty))
            })?;
        }
        if self.scanner.at("@") {
            let label = self.reader.mention(&mut self.scanner, SymbolKind::Label)?;
            self.reader.symbols[label].kind = SymbolKind::Label;
            self.function[block].label = Some(label);
        }
        self.scanner.expect(":")?;
        self.scanner.end_line()?;
        loop {
            let mut ahead = self.scanner;
            let name = ahead.word().ok().filter(|_| ahead.eat("=")).inspect(|_| self.scanner = ahead);
            let inst = self.instruction(block)?;
            let value = match name {
                Some(name) => self.define(name, inst)?,
                None => self.function.new_inst(inst, Loc::NONE),
            };
            self.function[block].insts.push(value);
            self.scanner.end_line()?;
            if inst.op.is_terminator() {
                return Ok(());
            }
        }
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if self.scanner.at("@") {
            return Ok(self.reader.mention(&mut self.scanner, SymbolKind::Object)?.into());
        }
        if self.scanner.at_number() {
            return Ok(self.function.constant(Type::I128, self.scanner.number()?));
        }
        let special = self.scanner.eat_one_of(&[("undefined", Operand::UNDEFINED), ("none", Operand::NONE)]);
        special.map_or_else(|| self.scanner.word().map(|name| self.named_operand(name).0), Ok)
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let name = self.scanner.word()?;
        let mut edge = Edge::to(self.named_block(name).0);
        if self.scanner.at("(") {
            edge.args = self.list(Self::operand)?;
        }
        if self.scanner.at_number() {
            let percent = self.scanner.eat_with(|word| word.parse::<f64>().ok().filter(|&percent| percent <= 100.0));
            let percent = percent.ok_or_else(|| self.scanner.expected("a percentage"))?;
            edge.probability = Some(probability_of((percent * 1000.0).round() as u64));
            self.scanner.expect("%")?;
        }
        Ok(edge)
    }

    fn instruction(&mut self, block: BlockId) -> Parsed<Inst> {
        let op = self.scanner.eat_named(Op::ALL, Op::name).ok_or_else(|| self.scanner.expected("an operation"))?;
        let mut inst = Inst::nullary(op, self.scanner.eat_named(Type::ALL, Type::name).unwrap_or(Type::Void));
        if matches!(op, Op::Compare | Op::Branch) {
            let condition = self.scanner.eat_named(Condition::ALL, Condition::name);
            inst = inst
                .with_source(inst.ty)
                .with_condition(condition.ok_or_else(|| self.scanner.expected("a condition"))?);
            inst.ty = if op == Op::Compare { mask_type(inst.ty) } else { inst.ty };
        } else if op.has_source() {
            self.scanner.expect("from")?;
            inst = inst.with_source(self.ty()?);
        }
        match op {
            Op::Call => self.call(&mut inst)?,
            Op::Asm => self.asm(&mut inst)?,
            Op::Load | Op::Store => {
                self.scanner.expect("[")?;
                inst.a = self.operand()?;
                inst.b = if self.scanner.eat("+") { self.operand()? } else { Operand::ZERO };
                self.scanner.expect("]")?;
                inst.c = if self.scanner.eat(",") { self.operand()? } else { Operand::NONE };
            }
            Op::Fence => {}
            _ => self.operands_and_edges(&mut inst, block)?,
        }
        if matches!(op, Op::Switch | Op::JumpTable) {
            self.scanner.expect("cases")?;
            let cases = self.list(|Parser { scanner, .. }| {
                let low = scanner.number()?;
                let high = if scanner.eat("to") { scanner.number()? } else { low };
                Ok(Case { low, high, edge: scanner.number_after("->")? })
            })?;
            inst.c = Operand::int(self.function.switches.push(cases).index() as i32);
        }
        self.attributes(inst)
    }

    fn operands_and_edges(&mut self, inst: &mut Inst, block: BlockId) -> Parsed<()> {
        let most = match inst.op {
            Op::Jump => 0,
            Op::Switch | Op::JumpTable | Op::IndirectJump => 1,
            Op::Branch | Op::Return => 2,
            _ => 3,
        };
        let (mut operands, mut more) = (Vec::new(), !self.scanner.at_line_end());
        while more {
            if operands.len() < most {
                operands.push(self.operand()?);
            } else if inst.op.is_terminator() {
                let edge = self.edge()?;
                self.function[block].edges.push(edge);
            } else {
                return Err(self.scanner.error("there are too many operands".to_owned()));
            }
            more = self.scanner.eat(",");
        }
        if inst.op == Op::Return {
            inst.b = self.function.new_list(&operands);
        } else {
            [inst.a, inst.b, inst.c] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(Operand::NONE));
        }
        Ok(())
    }

    fn attributes(&mut self, mut inst: Inst) -> Parsed<Inst> {
        let scanner = &mut self.scanner;
        while inst.op.has_flags()
            && let Some(flag) = scanner.eat_one_of(FLAGS)
        {
            inst = inst.with_flags(inst.flags() | flag);
        }
        if inst.op.has_access() {
            let volatile = if scanner.eat("volatile") { Access::VOLATILE } else { Access::ANY };
            let class = scanner.eat_named(AliasClass::ALL, AliasClass::name).unwrap_or(AliasClass::Any);
            let access = Access(Access::of(class).0 | volatile.0);
            inst = inst.with_access(if scanner.eat("field") { access.in_field(scanner.number()?) } else { access });
        }
        if inst.op == Op::AtomicUpdate {
            let op = scanner.eat_named(AtomicOp::ALL, AtomicOp::name);
            inst = inst.with_atomic_op(op.ok_or_else(|| scanner.expected("an atomic operation"))?);
        }
        if inst.op.has_order() {
            let order = scanner.eat_named(MemoryOrder::ALL, MemoryOrder::name);
            inst = inst.with_order(order.ok_or_else(|| scanner.expected("a memory order"))?);
        }
        Ok(inst)
    }

    fn call(&mut self, inst: &mut Inst) -> Parsed<()> {
        inst.a = match self.scanner.at("@") {
            true => self.reader.mention(&mut self.scanner, SymbolKind::Function)?.into(),
            false => self.operand()?,
        };
        let mut args = Vec::new();
        let signature = self.signature(Some(&mut args))?;
        (inst.ty, inst.b) = (signature.results[0], self.function.new_list(&args));
        inst.c = Operand::int(self.function.signatures.push(signature).index() as i32);
        Ok(())
    }

    fn asm(&mut self, inst: &mut Inst) -> Parsed<()> {
        let mut asm = InlineAsm { template: self.scanner.string()?, ..InlineAsm::default() };
        let (mut types, mut items) = (Vec::new(), Vec::new());
        asm.operands = self.list(|parser| {
            types.push(parser.ty()?);
            items.push(parser.operand()?);
            constraint(&mut parser.scanner)
        })?;
        self.scanner.expect("clobbers")?;
        asm.clobbers =
            self.list(|Parser { scanner, .. }| register(scanner)?.ok_or_else(|| scanner.expected("a register")))?;
        [asm.clobbers_memory, asm.basic, asm.volatile] =
            ["memory", "basic", "volatile"].map(|word| self.scanner.eat(word));
        asm.label_count = if self.scanner.eat("labels") { self.scanner.number()? } else { 0 };
        inst.b = self.function.new_list(&items);
        inst.c = Operand::int(self.function.asms.push(Asm { asm, types, loc: Loc::NONE }).index() as i32);
        Ok(())
    }
}

fn register(scanner: &mut Scanner<'_>) -> Parsed<Option<Register>> {
    let words: super::Words<fn(u8) -> Register> =
        &[("general", Register::General), ("vector", Register::Vector), ("x87", Register::X87)];
    scanner.eat_one_of(words).map(|class| scanner.number().map(class)).transpose()
}

fn constraint(scanner: &mut Scanner<'_>) -> Parsed<Constraint> {
    let [reads, writes, early_clobber, memory] = ["reads", "writes", "early", "memory"].map(|word| scanner.eat(word));
    let registers = if scanner.eat("any_general") {
        Some(Registers::General(scanner.number()?))
    } else if scanner.eat("any_vector") {
        Some(Registers::Vector)
    } else if scanner.eat("tied") {
        Some(Registers::Tied(scanner.number()?))
    } else if scanner.eat("flag") {
        Some(Registers::Flag(scanner.number()?))
    } else {
        register(scanner)?.map(Registers::Exactly)
    };
    let immediate =
        if scanner.eat("immediate") { Some((scanner.number()?, scanner.number_after("to")?)) } else { None };
    Ok(Constraint { reads, writes, early_clobber, registers, memory, immediate })
}
