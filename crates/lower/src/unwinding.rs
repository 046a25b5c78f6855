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

/// Operand 0 is the list's head, with a word after it for the exception; operand 1 is the function. The table is
/// in the Itanium ABI's form: no type table, and one range of calls, from the pad's end on, in four-byte fields.
const LANDING_PAD: &str = r#".cfi_personality 0x9b, .Lpersonality%=
	.cfi_lsda 0x1b, .Lcalls%=
	jmp .Lbody%=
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
	{|.intel_syntax noprefix}
.Lbody%=:"#;

impl Lowering<'_> {
    /// Starts a function whose cleanups must also run during unwinding.
    #[cold]
    pub(crate) fn prepare_unwinding(&mut self) {
        if !self.body.stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Defer(_))) {
            return;
        }
        let Some(rbx) =
            self.target.arch.register(b"rbx").filter(|_| self.target.arch == Arch::X86_64 && !self.target.is_macos())
        else {
            return self.fail("the 'cleanup' attribute under -fexceptions is only implemented for x86-64 Linux");
        };
        let head = self.code.function.slots.push(Slot { size: 16, align: 8, name: None });
        self.code.store(IrType::POINTER, head.into(), 0, Operand::ZERO);
        let input = Constraint { reads: true, ..Constraint::default() };
        let asm = InlineAsm {
            template: LANDING_PAD.into(),
            volatile: true,
            operands: vec![
                Constraint { memory: true, ..input },
                Constraint { immediate: Some((i64::MIN, i64::MAX)), ..input },
            ],
            clobbers: vec![rbx],
            clobbers_memory: true,
            ..InlineAsm::default()
        };
        let number = self.code.function.asms.push(Asm { asm, types: vec![IrType::POINTER; 2], loc: self.loc });
        let operands = self.code.function.new_list(&[head.into(), self.body.symbol.into()]);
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
