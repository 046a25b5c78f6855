//! GNU C's `asm`: basic, extended, with labels, and at file scope.

use brisk_target::Arch;
use brisk_target::inline_asm::{Constraint, InlineAsm, Register, Registers};

use super::alternatives::Written;
use crate::prelude::*;

const MOST_OPERANDS: usize = 30;

/// A statement while it is read.
#[derive(Default)]
struct Reading {
    asm: InlineAsm,
    written: Vec<Written>,
    operands: Vec<ExprId>,
    labels: Vec<LabelId>,
    /// What `%[name]` may say, for each operand and then each label.
    names: Vec<Option<Name>>,
    /// The operands that only the first so many vector registers can hold.
    limited: Vec<(usize, u8)>,
}

impl Parser {
    pub(crate) fn file_scope_asm(&mut self) {
        let loc = self.take().loc;
        self.eat(Kind::Volatile);
        self.expect(Kind::LeftParen);
        let text = self.plain_string().to_vec();
        self.unit.assembly.push((loc, text));
        self.expect(Kind::RightParen);
        self.expect(Kind::Semicolon);
    }

    #[inline(never)]
    pub(super) fn asm_statement(&mut self) {
        let (loc, mut reading, mut is_goto) = (self.take().loc, Reading::default(), false);
        while matches!(self.token.kind, Kind::Volatile | Kind::Inline | Kind::Goto) {
            let qualifier = self.take().kind;
            reading.asm.volatile |= qualifier != Kind::Inline;
            is_goto |= qualifier == Kind::Goto;
        }
        self.expect(Kind::LeftParen);
        let template = self.plain_string().to_vec();
        let mut section = 0;
        while section < if is_goto { 4 } else { 3 } && matches!(self.token.kind, Kind::Colon | Kind::ColonColon) {
            section += if self.take().kind == Kind::Colon { 1 } else { 2 };
            let mut has_item = !matches!(self.token.kind, Kind::Colon | Kind::ColonColon | Kind::RightParen);
            while has_item {
                match section {
                    1 | 2 => self.asm_operand(&mut reading, section == 1),
                    3 => self.clobber(&mut reading.asm),
                    _ => self.asm_label(&mut reading),
                }
                has_item = self.eat(Kind::Comma);
            }
        }
        if is_goto != (section == 4) {
            self.expected(if is_goto { "':'" } else { "')'" });
        }
        self.expect(Kind::RightParen);
        if reading.names.len() > MOST_OPERANDS {
            error!(self, loc, "more than {} operands in 'asm'", MOST_OPERANDS);
        }
        let written = std::mem::take(&mut reading.written);
        let alternative = self.best_alternative(&written);
        for operand in &written {
            self.add_asm_operand(&mut reading, operand, alternative);
        }
        for &(number, limit) in &reading.limited {
            let asm = &mut reading.asm;
            let is_taken = |register: &Register| {
                asm.clobbers.contains(register)
                    || asm.operands.iter().any(|operand| operand.registers == Some(Registers::Exactly(*register)))
            };
            match (0..limit).map(Register::Vector).find(|register| !is_taken(register)) {
                Some(register) => asm.operands[number].registers = Some(Registers::Exactly(register)),
                None => error!(self, loc, "'asm' operand has impossible constraints"),
            }
        }
        reading.asm.basic = section == 0;
        reading.asm.volatile |= !reading.asm.operands.iter().any(|operand| operand.writes);
        reading.asm.template = if section == 0 { template } else { self.numbered_template(&template, &reading, loc) };
        let Reading { asm, operands, labels, .. } = reading;
        let id = self.body.asms.push(AsmStatement { asm, operands, labels });
        self.emit(loc, StmtKind::Asm(id));
        self.expect(Kind::Semicolon);
    }

    fn asm_label(&mut self, reading: &mut Reading) {
        if let Some((name, label)) = self.used_label(true) {
            reading.names.push(Some(name));
            reading.labels.push(label);
            reading.asm.label_count += 1;
        }
    }

    fn clobber(&mut self, asm: &mut InlineAsm) {
        let (loc, name) = (self.token.loc, self.interned_string());
        let text = self.pp.names.bytes(name);
        match (text.strip_prefix(b"%").unwrap_or(text), self.register_named(name)) {
            (b"memory", _) => asm.clobbers_memory = true,
            (_, Some(register)) => asm.clobbers.push(register),
            // No value is ever kept in these.
            (
                b""
                | b"cc"
                | b"flags"
                | b"fpsr"
                | b"fpcr"
                | b"dirflag"
                | [b'm', b'm', b'0'..=b'7']
                | [b'k', b'0'..=b'7'],
                _,
            ) => {}
            _ => error!(self, loc, "unknown register name {} in 'asm'", name),
        }
    }

    fn asm_operand(&mut self, reading: &mut Reading, is_output: bool) {
        let mut name = None;
        if self.eat(Kind::LeftBracket) {
            name = self.expect_identifier().map(Token::name);
            self.expect(Kind::RightBracket);
        }
        let (loc, mut text) = (self.token.loc, self.plain_string().to_vec());
        if name.is_some() && reading.names.contains(&name) {
            error!(self, loc, "duplicate 'asm' operand name {}", name);
        }
        while let Some(start) = memchr::memchr(b'[', &text)
            && let Some((number, length)) = self.operand_number(&text[start + 1..], reading, loc)
        {
            text.splice(start..=start + length, number.to_string().bytes());
        }
        self.expect(Kind::LeftParen);
        let operand = self.expression();
        self.expect(Kind::RightParen);
        reading.names.push(name);
        reading.written.push(Written { text, loc, operand, is_output });
    }

    fn add_asm_operand(&mut self, reading: &mut Reading, written: &Written, alternative: usize) {
        let (&Written { loc, operand, is_output, .. }, text) = (written, written.alternative(alternative));
        let limit = self.unit.target.arch.vector_limit(&text);
        let mut constraint = Constraint::parse_for(self.unit.target.arch, &text).unwrap_or_else(|letter| {
            let letter = letter.escape_ascii().to_string();
            error!(self, loc, "invalid or unsupported character '{}' in an 'asm' constraint", &letter);
            Constraint::default()
        });
        let outputs = reading.asm.operands.iter().filter(|operand| operand.writes).count();
        if constraint.writes != is_output {
            error!(self, loc, "the constraint of an output, and of no input, must begin with '=' or '+'");
        } else if matches!(constraint.registers, Some(Registers::Tied(number)) if is_output || usize::from(number) >= outputs)
        {
            error!(self, loc, "matching constraint does not name an output");
        }
        if let Some(register) = self.register_of(operand).filter(|_| constraint.registers.is_some()) {
            // The stack pointer is named only to order the statement, and nothing can be put in it.
            if register == self.unit.target.arch.stack_pointer()
                && is_output
                && matches!(self.body[operand.expr].kind, ExprKind::Statements(_))
            {
                let unused = self.save(operand).value;
                return reading.add(Constraint { reads: false, ..constraint }, unused.expr);
            }
            if !matches!(constraint.registers, Some(Registers::Tied(_))) && !self.is_fixed_register(register) {
                (constraint.registers, constraint.memory) = (Some(Registers::Exactly(register)), false);
            }
        }
        let expr = self.asm_operand_node(operand, &mut constraint);
        let limit = limit.filter(|_| constraint.registers == Some(Registers::Vector));
        reading.limited.extend(limit.map(|limit| (reading.operands.len(), limit)));
        reading.add(constraint, expr);
    }

    fn asm_operand_node(&mut self, operand: Operand, constraint: &mut Constraint) -> ExprId {
        let is_place = operand.has(Traits::LVALUE) && !operand.has(Traits::BIT_FIELD);
        if constraint.writes && !operand.has(Traits::LVALUE) {
            error!(self, operand.loc, "lvalue required as an output of 'asm'");
        } else if constraint.registers.is_some()
            && !constraint.memory
            && !self.is_complete(operand.ty)
            && constraint.writes
        {
            error!(self, operand.loc, "an output of 'asm' has the incomplete type {}", operand.ty);
        } else if constraint.writes && operand.ty.has(Qualifiers::CONST) {
            error!(self, operand.loc, "read-only location used as an output of 'asm'");
        } else if constraint.is_memory() && operand.has(Traits::BIT_FIELD) && constraint.immediate.is_none() {
            error!(self, operand.loc, "a bit-field is not addressable, as this 'asm' operand must be");
        }
        if constraint.writes || constraint.is_memory() && is_place {
            return operand.expr;
        }
        let value = self.value(operand);
        if self.is_void(value.ty) {
            error!(self, value.loc, "invalid use of a void expression");
        }
        if constraint.is_memory() && (constraint.immediate.is_none() || !self.is_known(value.expr)) {
            let place = self.new_temporary(value.ty, value.loc);
            let setup = self.body.expr(value.ty, ExprKind::Assign(place.expr, value.expr));
            return self.after(Some(setup), place).expr;
        }
        constraint.memory &= constraint.registers.is_some();
        value.expr
    }

    pub(crate) fn register_named(&self, name: Name) -> Option<Register> {
        self.unit.target.arch.register(self.pp.names.bytes(name))
    }

    /// Whether it is the stack or the frame pointer, which never holds anything else.
    pub(crate) fn is_fixed_register(&self, register: Register) -> bool {
        [self.unit.target.arch.stack_pointer(), self.unit.target.arch.frame_pointer()].contains(&register)
    }

    /// The register that a variable was declared to be in.
    fn register_of(&self, operand: Operand) -> Option<Register> {
        match self.body[operand.expr].kind {
            ExprKind::Local(local) => {
                self.function.register_locals.iter().find(|&&(own, _)| own == local).map(|&(_, register)| register)
            }
            ExprKind::Statements(_) if operand.form == Form::Name => Some(self.unit.target.arch.stack_pointer()),
            _ => None,
        }
    }

    /// The number of the operand whose name starts `text` and ends at a `]`, and the length with that.
    fn operand_number(&mut self, text: &[u8], reading: &Reading, loc: Loc) -> Option<(usize, usize)> {
        let length = memchr::memchr(b']', text).unwrap_or(text.len());
        let name = self.pp.names.intern(&text[..length]);
        let number = reading.names.iter().position(|&own| own == Some(name));
        if number.is_none() {
            error!(self, loc, "undefined named operand {}", name);
        }
        number.map(|number| (number, text.len().min(length + 1)))
    }

    /// Replaces each `%[name]` with a number. A label's number does not count `+` operands twice.
    fn numbered_template(&mut self, mut rest: &[u8], reading: &Reading, loc: Loc) -> Vec<u8> {
        let mut result = Vec::with_capacity(rest.len());
        let both_ways = reading.asm.operands.iter().filter(|operand| operand.reads && operand.writes).count();
        while let Some(percent) = memchr::memchr(b'%', rest) {
            let letter =
                rest.get(percent + 1).copied().filter(|&letter| letter.is_ascii_alphabetic() || letter == b'%');
            let (head, tail) = rest.split_at(percent + 1 + usize::from(letter.is_some()));
            result.extend_from_slice(head);
            rest = tail;
            let digits = tail.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let (number, length) = match tail {
                _ if letter == Some(b'%') => continue,
                [b'[', name @ ..] => {
                    self.operand_number(name, reading, loc).map_or((0, 1), |(number, length)| (number, length + 1))
                }
                _ => match str::from_utf8(&tail[..digits]).ok().and_then(|digits| digits.parse::<usize>().ok()) {
                    Some(number) if number >= reading.operands.len() + both_ways => (number - both_ways, digits),
                    _ => continue,
                },
            };
            if number >= reading.names.len() {
                error!(self, loc, "operand number out of range in 'asm'");
            }
            result.extend(number.to_string().bytes());
            rest = &tail[length..];
        }
        result.extend_from_slice(rest);
        result
    }

    /// An expression that runs an `asm` statement of the compiler's own, and then gives `result`.
    pub(crate) fn asm_expression(
        &mut self,
        template: &str,
        operands: &[(&str, ExprId)],
        result: Option<Operand>,
        loc: Loc,
    ) -> Operand {
        let arch = self.unit.target.arch;
        let constraints =
            operands.iter().filter_map(|(text, _)| Constraint::parse_for(arch, text.as_bytes()).ok()).collect();
        let asm = InlineAsm {
            template: template.into(),
            volatile: true,
            clobbers_memory: result.is_none(),
            operands: constraints,
            ..Default::default()
        };
        let id = self.body.asms.push(AsmStatement {
            asm,
            operands: operands.iter().map(|&(_, expr)| expr).collect(),
            labels: Vec::new(),
        });
        let start = self.function.statements.len();
        self.emit(loc, StmtKind::Asm(id));
        if let Some(result) = result {
            self.emit(loc, StmtKind::Evaluate(result.expr));
        }
        let block = self.block_from(start, loc);
        self.node(result.map_or(Type::VOID, |result| result.ty), ExprKind::Statements(block), loc)
    }

    /// Puts the first operands of the statement that was just made in these general registers, and gives it clobbers.
    pub(crate) fn pin_last_asm(&mut self, registers: &[u8], clobbers: Vec<Register>) {
        let asm = &mut self.body.asms.last_mut().expect("it was just added").asm;
        for (operand, &number) in asm.operands.iter_mut().zip(registers) {
            operand.registers = Some(Registers::Exactly(Register::General(number)));
        }
        asm.clobbers = clobbers;
    }

    /// Gives a register variable what its register holds. gcc does not promise that, but programs rely on it.
    pub(crate) fn start_with_register(&mut self, local: LocalId, register: Register, loc: Loc) {
        let ty = self.body.locals[local].ty;
        if !matches!(register, Register::General(_)) || !self.is_scalar(ty) || self.unit.types.size(ty) > 8 {
            return;
        }
        let output = Constraint { writes: true, registers: Some(Registers::Exactly(register)), ..Default::default() };
        let asm = InlineAsm { volatile: true, operands: vec![output], ..Default::default() };
        let operands = vec![self.node(ty, ExprKind::Local(local), loc).expr];
        let id = self.body.asms.push(AsmStatement { asm, operands, labels: Vec::new() });
        self.emit(loc, StmtKind::Asm(id));
    }

    /// Reads a variable that stands for the stack or frame pointer.
    pub(crate) fn global_register(&mut self, symbol: SymbolId, ty: Type, loc: Loc) -> Operand {
        let name = self.entities.registers.iter().find(|&&(own, _)| own == symbol).map(|&(_, name)| name);
        let arch = self.unit.target.arch;
        let is_stack = name.and_then(|name| self.register_named(name)) == Some(arch.stack_pointer());
        let place = self.new_temporary(ty.unqualified(), loc);
        let template = match (arch, is_stack) {
            (Arch::X86_64, true) => "{movq %%rsp, %q0|mov %q0, rsp}",
            (Arch::X86_64, false) => "{movq %%rbp, %q0|mov %q0, rbp}",
            (Arch::Aarch64, true) => "mov %x0, sp",
            (Arch::Aarch64, false) => "mov %x0, x29",
        };
        self.asm_expression(template, &[("=r", place.expr)], Some(place), loc).in_form(Form::Name)
    }
}

impl Reading {
    fn add(&mut self, constraint: Constraint, expr: ExprId) {
        self.asm.operands.push(constraint);
        self.operands.push(expr);
    }
}
