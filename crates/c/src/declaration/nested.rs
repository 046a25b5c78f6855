//! GNU C's nested functions, which become ordinary ones.
//!
//! A function that contains others has a *frame*: an array of pointers to what they use of it. A call
//! leaves the address of the frame in a thread-local *chain* variable, which the callee reads first of
//! all, so a nested function keeps the type that it was declared with. To take its address makes a
//! trampoline on the stack, which sets the chain and jumps. A `goto` out of one is a `longjmp`.

use brisk_symbols::TlsModel;
use brisk_target::Arch;

use super::declarator::Declarator;
use super::function::Definition;
use super::specifier::{Specifiers, Storage};
use crate::prelude::*;
use crate::statement::FunctionState;

/// What an element of a frame points to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    /// The frame of the next function out.
    Outer,
    Local(LocalId),
    /// A way to call this nested function.
    Function(SymbolId),
    /// The `jmp_buf` that leads to a label.
    Exit(LabelId),
}

/// One function's part in nesting.
#[derive(Default)]
pub struct Nesting {
    frame: Option<LocalId>,
    entries: Vec<Entry>,
    /// The local that holds the address of the enclosing function's frame.
    chain: Option<LocalId>,
    /// It, or a function within it, uses that frame.
    uses_chain: bool,
    /// The locals that hold the lengths of variably modified types.
    pub lengths: Vec<LocalId>,
    /// An empty statement after each declaration of an object of variable size.
    pub allocations: Vec<(LocalId, StmtId)>,
    /// The `jmp_buf` of each label that is jumped to from within.
    exits: Vec<(LabelId, LocalId)>,
    /// Control can come back to it from a `longjmp`, and every local must then be as it was left.
    pub is_reentered: bool,
    declared: Vec<SymbolId>,
}

#[derive(Default)]
pub struct Enclosing {
    /// The functions around the current one, from the outermost in.
    functions: Vec<(FunctionState, Body)>,
    chain: Option<SymbolId>,
    /// For each nested function, how many are around the one that declares it, and whether it needs a chain.
    levels: HashMap<SymbolId, (usize, bool)>,
}

/// Room for the `jmp_buf` of any C library.
const JUMP_BUFFER_WORDS: u64 = 48;

/// Given the chain's address, a buffer, the frame and the target, this writes into the buffer
/// `endbr64; movabs $frame, %r10; mov %r10, %fs:offset; movabs $target, %r11; jmp *%r11`.
const X86_TRAMPOLINE: &str = "subq %%fs:0, %q0\nmovl $0xfa1e0ff3, (%q1)\nmovw $0xba49, 4(%q1)\nmovq %q2, 6(%q1)\n\
    movl $0x14894c64, 14(%q1)\nmovb $0x25, 18(%q1)\nmovl %k0, 19(%q1)\nmovw $0xbb49, 23(%q1)\nmovq %q3, 25(%q1)\n\
    movl $0x90e3ff41, 33(%q1)\n.pushsection .note.GNU-stack,\"x\",@progbits\n.popsection";

/// The same with a scratch register as the second operand. It copies the code at its label 1, and puts the
/// chain's offset, the frame and the target after it.
const AARCH64_TRAMPOLINE: &str = "mrs %1, tpidr_el0\nsub %0, %0, %1\nstp %0, %3, [%2, 32]\nstr %4, [%2, 48]\n\
    adr %0, 1f\nldp %0, %1, [%0]\nstp %0, %1, [%2]\nadr %0, 1f\nldp %0, %1, [%0, 16]\nstp %0, %1, [%2, 16]\nb 2f\n\
    1: mrs x16, tpidr_el0\nldr x17, .+28\nadd x16, x16, x17\nldr x17, .+28\nstr x17, [x16]\nldr x16, .+28\nbr x16\nnop\n\
    2:\n.pushsection .note.GNU-stack,\"x\",%%progbits\n.popsection";

impl Parser {
    pub(super) fn declare_nested_function(&mut self, declarator: &Declarator, name: Name) -> SymbolId {
        let loc = declarator.loc;
        self.extension(loc, "nested functions");
        if let Some(Binding { meaning: Meaning::Global(symbol), ty, .. }) =
            self.scopes.find_here(name).map(|id| self.scopes[id])
            && self.facts(symbol).contains(Facts::NESTED)
            && self.compatible(ty, declarator.ty)
        {
            return symbol;
        }
        self.check_not_declared(name, loc);
        let mut entry = Symbol::new(Some(name), SymbolKind::Function, Linkage::Internal, loc);
        entry.flags = SymbolFlags::SCOPED_NAME;
        let symbol = self.unit.add_symbol(entry, declarator.ty);
        *self.facts_mut(symbol) |= Facts::NESTED;
        self.apply_symbol_attributes(symbol, declarator);
        // It reads the chain and its parent's variables, whatever it promises.
        self.unit.symbols[symbol].flags -= SymbolFlags::CONST;
        self.enclosing.levels.insert(symbol, (self.enclosing.functions.len(), true));
        self.function.nesting.declared.push(symbol);
        let binding =
            Binding { flags: BindingFlags::NESTED, ..Binding::new(name, loc, declarator.ty, Meaning::Global(symbol)) };
        self.bind_declared(binding, &declarator.attributes);
        symbol
    }

    pub(super) fn nested_function(&mut self, specifiers: &Specifiers, declarator: &Declarator, name: Name) {
        let (symbol, loc) = (self.declare_nested_function(declarator, name), declarator.loc);
        if !matches!(specifiers.storage, Storage::None | Storage::Auto) {
            error!(self, loc, "invalid storage class for nested function {}", name);
        } else if self.facts(symbol).contains(Facts::HAS_BODY) {
            error!(self, loc, "redefinition of {}", name);
        }
        *self.facts_mut(symbol) |= Facts::HAS_BODY;
        self.define(symbol);
        let definition = Definition {
            symbol,
            name,
            loc,
            ty: declarator.ty,
            prototype: std::mem::take(&mut self.declarators.prototype),
        };
        // The types in scope name the parent's locals by number, so the numbering carries on from there.
        let mut body = self.body.clone();
        body.parameters.clear();
        body.labels.iter_mut().for_each(|label| label.symbol = None);
        let own: Vec<_> = definition.prototype.bindings.iter().map(|binding| binding.meaning).collect();
        for id in body.locals.ids().filter(|&id| !own.contains(&Meaning::Local(id))) {
            body.locals[id] = Local { name: None, ty: SIZE, loc, align_log2: 0 };
        }
        let chain = body.locals.push(Local { name: None, ty: self.frame_type(), loc, align_log2: 0 });
        let nesting =
            Nesting { chain: Some(chain), lengths: self.function.nesting.lengths.clone(), ..Nesting::default() };
        let mut state = FunctionState::default();
        (state.first_own_binding, state.nesting) = (self.scopes.all().len(), nesting);
        let known_exits = self.function.nesting.entries.len();
        let outer = (std::mem::replace(&mut self.function, state), std::mem::replace(&mut self.body, body));
        self.enclosing.functions.push(outer);
        self.capture_in_parameters(&definition.prototype.lengths, &own);
        self.nested(|parser| parser.function_body(&definition));
        let Some((state, body)) = self.enclosing.functions.pop() else { return };
        let uses_chain = std::mem::replace(&mut self.function, state).nesting.uses_chain;
        self.enclosing.levels.insert(symbol, (self.enclosing.functions.len(), uses_chain));
        self.schedule.nested.push(std::mem::replace(&mut self.body, body));
        // Coming back restores the stack pointer, so under an object of variable size it is saved here.
        for index in (known_exits..self.function.nesting.entries.len())
            .filter(|_| !self.function.nesting.allocations.is_empty())
            .collect::<Vec<_>>()
        {
            if let Entry::Exit(label) = self.function.nesting.entries[index] {
                self.arm_exit(label, loc);
            }
        }
    }

    /// The lengths of parameters were read before the function was known to be one, as the parent's code.
    fn capture_in_parameters(&mut self, lengths: &[ExprId], own: &[Meaning]) {
        let (mut pending, level) = (lengths.to_vec(), self.enclosing.functions.len() - 1);
        while let Some(expr) = pending.pop() {
            let node = self.body[expr];
            match node {
                Expr { ty, kind: ExprKind::Local(local) }
                    if !own.contains(&Meaning::Local(local))
                        && self.function_at(level).1.locals[local].name.is_some() =>
                {
                    let place = self.through_frame(level, Entry::Local(local), ty, Loc::NONE);
                    self.body.exprs[expr] = self.body[place.expr];
                }
                _ => self.body.for_each_operand(expr, |operand| pending.push(operand)),
            }
        }
    }

    fn frame_type(&mut self) -> Type {
        self.unit.types.pointer_to(Type::VOID_POINTER)
    }

    fn chain_variable(&mut self) -> ExprId {
        let ty = self.frame_type();
        let symbol = *self.enclosing.chain.get_or_insert_with(|| {
            let mut symbol = Symbol::new(
                Some(self.pp.names.intern(b"static_chain")),
                SymbolKind::Object,
                Linkage::Internal,
                Loc::NONE,
            );
            symbol.flags =
                SymbolFlags::DEFINED | SymbolFlags::THREAD_LOCAL | SymbolFlags::SCOPED_NAME | SymbolFlags::USED;
            (symbol.size, symbol.align_log2) = (8, 3);
            // Its distance from the thread pointer is then the same in every thread.
            symbol.details_mut().tls_model = Some(TlsModel::InitialExec);
            self.unit.add_symbol(symbol, ty)
        });
        self.body.expr(ty, ExprKind::Global(symbol))
    }

    fn function_at(&mut self, level: usize) -> (&mut FunctionState, &mut Body) {
        self.enclosing
            .functions
            .get_mut(level)
            .map_or((&mut self.function, &mut self.body), |(state, body)| (state, body))
    }

    /// The address of the frame of the function at a level, from within the current one.
    fn frame_at(&mut self, level: usize) -> ExprId {
        let (ty, current) = (self.frame_type(), self.enclosing.functions.len());
        let Some(chain) = self.function.nesting.chain.filter(|_| level < current) else {
            let unsized_frame = Local { name: None, ty, loc: Loc::NONE, align_log2: 0 };
            let frame = *self.function.nesting.frame.get_or_insert_with(|| self.body.locals.push(unsized_frame));
            let place = self.body.expr(Type::VOID_POINTER, ExprKind::Local(frame));
            return self.body.expr(ty, ExprKind::AddressOf(place));
        };
        self.function.nesting.uses_chain = true;
        let mut frame = self.body.expr(ty, ExprKind::Local(chain));
        for inner in (level + 1..current).rev() {
            self.function_at(inner).0.nesting.uses_chain = true;
            let outer = self.frame_element(frame, inner, Entry::Outer);
            frame = self.body.expr(ty, ExprKind::Convert(outer));
        }
        frame
    }

    fn frame_element(&mut self, frame: ExprId, level: usize, entry: Entry) -> ExprId {
        let entries = &mut self.function_at(level).0.nesting.entries;
        let index = entries.iter().position(|&own| own == entry).unwrap_or_else(|| {
            entries.push(entry);
            entries.len() - 1
        });
        let index = self.body.constant(SIZE, index as i128);
        self.body.expr(Type::VOID_POINTER, ExprKind::Index(frame, index))
    }

    /// What an entry of the frame at a level points to.
    fn through_frame(&mut self, level: usize, entry: Entry, ty: Type, loc: Loc) -> Operand {
        let frame = self.frame_at(level);
        let (element, pointer) = (self.frame_element(frame, level, entry), self.unit.types.pointer_to(ty));
        let pointer = self.body.expr(pointer, ExprKind::Convert(element));
        self.node(ty, ExprKind::Deref(pointer), loc)
    }

    /// A local of an enclosing function.
    pub(crate) fn captured(&mut self, binding: BindingId, local: LocalId, loc: Loc) -> Operand {
        let level = self
            .enclosing
            .functions
            .iter()
            .rposition(|(state, _)| state.first_own_binding <= binding.index())
            .unwrap_or(0);
        self.through_frame(level, Entry::Local(local), self.scopes[binding].ty, loc)
    }

    /// The current token, which names a nested function.
    pub(crate) fn nested_function_name(&mut self, symbol: SymbolId, ty: Type, loc: Loc) -> Operand {
        let (function, (level, uses_chain)) = (self.global(symbol, ty, loc), self.enclosing.levels[&symbol]);
        if !uses_chain || self.peek().kind == Kind::LeftParen {
            function
        } else {
            self.through_frame(level, Entry::Function(symbol), ty, loc)
        }
    }

    /// Makes a direct call of a nested function set the chain once its arguments are computed.
    pub(crate) fn chained_call(&mut self, symbol: SymbolId, call: Operand) -> Operand {
        let (ExprKind::Call(callee, list), (level, true)) = (self.body[call.expr].kind, self.enclosing.levels[&symbol])
        else {
            return call;
        };
        let (mut arguments, mut setup) = (self.body[list].to_vec(), Vec::new());
        for argument in &mut arguments {
            let saved = self.save(Operand::new(*argument, self.body[*argument].ty.unqualified(), call.loc));
            setup.extend(saved.setup);
            *argument = saved.value.expr;
        }
        let (chain, frame) = (self.chain_variable(), self.frame_at(level));
        setup.push(self.assign(chain, frame));
        let list = self.body.expr_list(&arguments);
        let call = self.node(call.ty, ExprKind::Call(callee, list), call.loc).in_form(Form::Call);
        setup.into_iter().rfold(call, |result, effect| self.after(Some(effect), result))
    }

    fn assign(&mut self, place: ExprId, value: ExprId) -> ExprId {
        self.body.expr(self.body[place].ty, ExprKind::Assign(place, value))
    }

    /// The label of this name that an enclosing function has declared with `__label__`, and its level.
    pub(crate) fn enclosing_label(&mut self, name: Token) -> Option<(usize, LabelId)> {
        if self.enclosing.functions.is_empty() || self.function.jumps.local_label(name.name()).is_some() {
            return None;
        }
        let mut functions = self.enclosing.functions.iter_mut().enumerate().rev();
        functions.find_map(|(level, (state, _))| Some((level, state.jumps.use_local_label(name)?)))
    }

    pub(crate) fn enclosing_label_address(&mut self, (level, label): (usize, LabelId), loc: Loc) -> Operand {
        let known = self.function_at(level).1.labels[label].symbol;
        let symbol = known.unwrap_or_else(|| self.label_symbol(loc));
        self.function_at(level).1.labels[label].symbol = Some(symbol);
        let place = self.body.expr(Type::U8, ExprKind::Global(symbol));
        self.node(Type::VOID_POINTER, ExprKind::AddressOf(place), loc)
    }

    pub(crate) fn nonlocal_goto(&mut self, (level, label): (usize, LabelId), loc: Loc) {
        let buffer = self.through_frame(level, Entry::Exit(label), Type::U8, loc);
        let address = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(buffer.expr));
        let jump = self.jump_function(false, address, loc);
        self.emit(loc, StmtKind::Evaluate(jump.expr));
    }

    /// Calls `_setjmp`, or else `_longjmp`.
    fn jump_function(&mut self, sets: bool, buffer: ExprId, loc: Loc) -> Operand {
        let arguments = [buffer, self.body.constant(INT, 1)];
        let (name, result, flags, count) = match sets {
            true => ("_setjmp", INT, SymbolFlags::RETURNS_TWICE, 1),
            false => ("_longjmp", Type::VOID, SymbolFlags::NO_RETURN, 2),
        };
        self.function.nesting.is_reentered |= sets;
        let ty = self.unit.types.function(result, &[Type::VOID_POINTER, INT][..count], false, true);
        let mut symbol =
            Symbol::new(Some(self.pp.names.intern(name.as_bytes())), SymbolKind::Function, Linkage::External, loc);
        symbol.flags = flags;
        let callee = self.body.expr(ty, ExprKind::Global(self.unit.add_symbol(symbol, ty)));
        let list = self.body.expr_list(&arguments[..count]);
        self.node(result, ExprKind::Call(callee, list), loc)
    }

    fn word_array(&mut self, words: u64, loc: Loc) -> LocalId {
        let ty = self.unit.types.array_of(Type::VOID_POINTER, ArrayLength::Fixed(words));
        self.temporary(ty, loc)
    }

    fn address_of_local(&mut self, local: LocalId) -> ExprId {
        let place = self.body.expr(self.body.locals[local].ty, ExprKind::Local(local));
        self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(place))
    }

    /// A call that tells every pass and back end that control may come here again. Nothing jumps to its buffer.
    pub(crate) fn point_of_reentry(&mut self, loc: Loc) -> Operand {
        let unused = self.word_array(JUMP_BUFFER_WORDS, loc);
        let address = self.address_of_local(unused);
        self.jump_function(true, address, loc)
    }

    /// Emits the `_setjmp` by which nested functions reach a label, and gives its buffer.
    fn arm_exit(&mut self, label: LabelId, loc: Loc) -> LocalId {
        let buffer = self.word_array(JUMP_BUFFER_WORDS, loc);
        self.function.nesting.exits.push((label, buffer));
        let address = self.address_of_local(buffer);
        let (condition, then) =
            (self.jump_function(true, address, loc).expr, Some(self.body.stmt(loc, StmtKind::Goto(label))));
        self.emit(loc, StmtKind::If { condition, then, otherwise: None });
        buffer
    }

    /// Puts what nesting needs before a function's statements, which begin at `start`.
    #[inline]
    pub(super) fn finish_nesting(&mut self, start: usize, loc: Loc) {
        let nesting = &self.function.nesting;
        if nesting.chain.is_some() || !nesting.declared.is_empty() || nesting.is_reentered {
            let end = self.function.statements.len();
            self.nesting_prologue(loc);
            self.function.statements[start..].rotate_left(end - start);
        } else {
            self.function.nesting.lengths.clear();
            self.function.nesting.allocations.clear();
        }
    }

    fn nesting_prologue(&mut self, loc: Loc) {
        let (level, ty) = (self.enclosing.functions.len(), self.frame_type());
        for symbol in std::mem::take(&mut self.function.nesting.declared) {
            if !self.facts(symbol).contains(Facts::HAS_BODY) {
                error!(
                    self,
                    self.unit.symbols[symbol].loc,
                    "nested function {} is declared but never defined",
                    self.source_name(symbol)
                );
            }
        }
        let inherited = self.enclosing.functions.last().map_or(Vec::new(), |(outer, _)| outer.nesting.lengths.clone());
        let chain = self.function.nesting.chain.map(|chain| self.body.expr(ty, ExprKind::Local(chain)));
        if let Some(chain) = chain.filter(|_| self.function.nesting.uses_chain || !inherited.is_empty()) {
            let value = self.chain_variable();
            self.emit_assignment(chain, value, loc);
        }
        for length in inherited {
            let (place, value) = (
                self.body.expr(SIZE, ExprKind::Local(length)),
                self.through_frame(level - 1, Entry::Local(length), SIZE, loc),
            );
            self.emit_assignment(place, value.expr, loc);
        }
        let entries = self.function.nesting.entries.clone();
        for &entry in &entries {
            let frame = self.frame_at(level);
            let element = self.frame_element(frame, level, entry);
            let value = match entry {
                Entry::Outer => chain.unwrap_or(frame),
                Entry::Local(local) => self.address_of_local(local),
                Entry::Function(symbol) => self.trampoline(symbol, frame, loc),
                Entry::Exit(label) => {
                    let armed =
                        self.function.nesting.exits.iter().find(|&&(own, _)| own == label).map(|&(_, buffer)| buffer);
                    let buffer = armed.unwrap_or_else(|| self.arm_exit(label, loc));
                    self.address_of_local(buffer)
                }
            };
            match self.function.nesting.allocations.iter().find(|&&(local, _)| entry == Entry::Local(local)) {
                Some(&(_, statement)) => {
                    self.body.stmts[statement].kind = StmtKind::Evaluate(self.assign(element, value))
                }
                None => self.emit_assignment(element, value, loc),
            }
        }
        if let Some(frame) = self.function.nesting.frame {
            self.body.locals[frame].ty =
                self.unit.types.array_of(Type::VOID_POINTER, ArrayLength::Fixed(entries.len().max(1) as u64));
        }
        if self.function.nesting.is_reentered {
            let places =
                self.body.exprs.iter_mut().filter(|node| {
                    matches!(node.kind, ExprKind::Local(_) | ExprKind::Member(..) | ExprKind::Index(..))
                });
            places.for_each(|node| node.ty = node.ty.with(Qualifiers::VOLATILE));
            self.body.locals.iter_mut().for_each(|local| local.ty = local.ty.with(Qualifiers::VOLATILE));
        }
        self.function.nesting =
            Nesting { uses_chain: self.function.nesting.uses_chain && level > 0, ..Nesting::default() };
    }

    fn emit_assignment(&mut self, place: ExprId, value: ExprId, loc: Loc) {
        let assignment = self.assign(place, value);
        self.emit(loc, StmtKind::Evaluate(assignment));
    }

    /// Emits code that writes a trampoline, and gives its address.
    fn trampoline(&mut self, function: SymbolId, frame: ExprId, loc: Loc) -> ExprId {
        let place = self.body.expr(self.unit.symbol_type(function), ExprKind::Global(function));
        let target = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(place));
        if self.unit.target.is_macos() {
            error!(self, loc, "a nested function that uses its parent's variables has no address on macOS");
            return target;
        }
        let (code, chain) = (self.word_array(7, loc), self.chain_variable());
        let (address, chain) =
            (self.address_of_local(code), self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(chain)));
        let offset = self.save(Operand::new(chain, Type::VOID_POINTER, loc));
        let operands = [("+&r", offset.value.expr), ("r", address), ("r", frame), ("r", target)];
        let result = Operand::new(address, Type::VOID_POINTER, loc);
        let write = match self.unit.target.arch {
            Arch::X86_64 => self.asm_expression(X86_TRAMPOLINE, &operands, None, loc),
            Arch::Aarch64 => {
                let scratch = self.new_temporary(Type::VOID_POINTER, loc);
                let (place, start) =
                    (self.body.expr(self.body.locals[code].ty, ExprKind::Local(code)), self.address_of_local(code));
                let data = self.view(place, 32, Type::VOID_POINTER);
                let end = self.body.expr(Type::VOID_POINTER, ExprKind::AddressOf(data));
                let operands = [&operands[..1], &[("=&r", scratch.expr)], &operands[1..]].concat();
                let write = self.asm_expression(AARCH64_TRAMPOLINE, &operands, None, loc);
                let flush =
                    self.clear_cache([start, end].map(|address| Operand::new(address, Type::VOID_POINTER, loc)), loc);
                self.after(Some(write.expr), flush)
            }
        };
        let result = self.after(Some(write.expr), result);
        self.after(offset.setup, result).expr
    }
}
