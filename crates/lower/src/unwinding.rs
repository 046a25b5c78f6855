//! Running `cleanup` attributes when an exception or a cancelled thread unwinds the frame (`-fexceptions`).
//!
//! The IR has no edges for unwinding, and needs none. The cleanups in force are kept as a list in the frame,
//! each a function and its argument. One landing pad, written in assembly at the function's start, serves all
//! its calls: it takes each cleanup off the list, calls it, and lets the unwinding go on.

use brisk_ir::{Asm, Inst, Op, Operand, Slot, SlotId, Type as IrType};
use brisk_target::Arch;
use brisk_target::inline_asm::{Constraint, InlineAsm};
use brisk_tree::{ExprId, ExprKind, StmtKind, Type};

use crate::Lowering;
use crate::cleanup::Action;

/// A template that jumps over a landing pad's code. Operand 1 is the function. The table is in the Itanium ABI's form:
/// no type table, and one range of calls, from the pad's end on, in four-byte fields.
fn with_tables(code: &str) -> String {
    format!(
        r#".cfi_personality 0x9b, .Lpersonality%=
	.cfi_lsda 0x1b, .Lcalls%=
	{code}
	.pushsection .data.rel.ro, "aw"
	.balign 8
.Lpersonality%=:
	.quad __gcc_personality_v0
	.popsection
	.pushsection .gcc_except_table, "a"
.Lcalls%=:
	.byte 0xff, 0xff, 0x03, 13
	.long .Lbody%= - %c1, 0x7fffffff, .Lpad%= - %c1
	.byte 0
	.popsection
.Lbody%=:"#
    )
}

/// Operand 0 is the list's head, with a word after it for the exception.
const X86_PAD: &str = "jmp .Lbody%=
.Lpad%=:
	endbr64
	lea{q %0, %%rbx| rbx, %0}
	{|.att_syntax}
	movq %%rax, 8(%%rbx)
.Lnext%=:
	movq (%%rbx), %%rax
	testq %%rax, %%rax
	jz .Lresume%=
	movq (%%rax), %%rcx
	movq %%rcx, (%%rbx)
	movq 16(%%rax), %%rdi
	call *8(%%rax)
	jmp .Lnext%=
.Lresume%=:
	movq 8(%%rbx), %%rdi
	call _Unwind_Resume@PLT
	{|.intel_syntax noprefix}";

/// No operand can name a place in the frame here, so operand 0 is the head's distance from the frame pointer. That is
/// the same in every call, and a static word carries it to the pad.
const AARCH64_PAD: &str = "adrp x19, .Ldistance%=
	str %0, [x19, :lo12:.Ldistance%=]
	b .Lbody%=
.Lpad%=:
	adrp x19, .Ldistance%=
	ldr x19, [x19, :lo12:.Ldistance%=]
	add x19, x19, x29
	str x0, [x19, 8]
.Lnext%=:
	ldr x1, [x19]
	cbz x1, .Lresume%=
	ldp x2, x3, [x1]
	str x2, [x19]
	ldr x0, [x1, 16]
	blr x3
	b .Lnext%=
.Lresume%=:
	ldr x0, [x19, 8]
	bl _Unwind_Resume
	.pushsection .data
	.balign 8
.Ldistance%=:
	.quad 0
	.popsection";

impl Lowering<'_> {
    /// Starts a function whose cleanups must also run during unwinding.
    #[cold]
    pub(crate) fn prepare_unwinding(&mut self) {
        if !self.body.stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Defer(_))) {
            return;
        }
        if self.target.is_macos() {
            return self.fail("the 'cleanup' attribute under -fexceptions is only implemented for Linux");
        }
        let head = self.code.function.slots.push(Slot { size: 16, align: 8, name: None });
        self.code.store(IrType::POINTER, head.into(), 0, Operand::ZERO);
        let (pad, kept, constraint, place) = match self.target.arch {
            Arch::X86_64 => (X86_PAD, "rbx", "m", head.into()),
            Arch::Aarch64 => {
                let frame = self.code.emit(Inst::nullary(Op::FrameAddress, IrType::POINTER));
                (AARCH64_PAD, "x19", "r", self.code.binary(Op::Sub, IrType::POINTER, head.into(), frame))
            }
        };
        let asm = InlineAsm {
            template: with_tables(pad).into(),
            volatile: true,
            operands: [constraint, "i"]
                .iter()
                .flat_map(|text| Constraint::parse_for(self.target.arch, text.as_bytes()))
                .collect(),
            clobbers: self.target.arch.register(kept.as_bytes()).into_iter().collect(),
            clobbers_memory: true,
            ..InlineAsm::default()
        };
        let number = self.code.function.asms.push(Asm { asm, types: vec![IrType::POINTER; 2], loc: self.loc });
        let operands = self.code.function.new_list(&[place, self.body.symbol.into()]);
        self.code.emit(Inst::new(Op::Asm, IrType::Void, Operand::NONE, operands, Operand::int(number.index() as i32)));
        self.state.cleanups.list_head = Some(head);
    }

    /// Puts a cleanup that has just come into force on the list.
    #[cold]
    pub(crate) fn list_cleanup(&mut self, action: ExprId, head: SlotId) {
        let body = self.body;
        let result = body[action].ty;
        let (callee, argument) = match body[action].kind {
            ExprKind::Call(callee, args)
                if result == Type::VOID || self.is_scalar(result) && self.types.size(result) <= 8 =>
            {
                match body[args] {
                    [argument] => (callee, argument),
                    _ => return self.fail("under -fexceptions, a cleanup must take one argument"),
                }
            }
            _ => {
                return self.fail("under -fexceptions, a cleanup must return nothing or a scalar of up to eight bytes");
            }
        };
        let node = self.code.function.slots.push(Slot { size: 24, align: 8, name: None });
        let outer = self.state.cleanups.innermost_listed().map_or(Operand::ZERO, Operand::from);
        if self.open {
            let words = [outer, self.value(callee), self.value(argument)];
            words
                .into_iter()
                .zip([0, 8, 16])
                .for_each(|(word, offset)| self.code.store(IrType::POINTER, node.into(), offset, word));
            self.code.store(IrType::POINTER, head.into(), 0, node.into());
        }
        self.state.cleanups.push(Action::Unlist { head, node, outer });
    }
}
