//! `__builtin_setjmp` and `__builtin_longjmp`, with gcc's buffer: the frame pointer, the place to go on at, and the
//! stack pointer.
//!
//! The buffer is all that a jump needs, so a program may copy it, and put back an earlier copy of the stack. No
//! other register is restored: the statement that fills the buffer clobbers them all.

use brisk_target::Arch;
use brisk_target::inline_asm::Register;

use super::Call;
use crate::prelude::*;

/// With a shadow stack its pointer comes third. It reads as zero where there is none.
const SAVE_SHADOW: &str = "xorl %%eax, %%eax; rdsspq %%rax; movq %%rax, 16(%1);";
const POP_SHADOW: &str = "xorl %%eax, %%eax; rdsspq %%rax; testq %%rax, %%rax; jz 2f; movl $1, %%ecx; \
    1: cmpq 16(%0), %%rax; jae 2f; incsspq %%rcx; addq $8, %%rax; jmp 1b; 2:";

impl Parser {
    /// The code for the shadow stack, if there is to be any, and the offset of the stack pointer in the buffer.
    fn with_shadow_stack(&self, code: &'static str) -> (&'static str, u32) {
        if self.pp.options.code.return_protection { (code, 24) } else { ("", 16) }
    }

    pub(super) fn set_jump(&mut self, call: Call<'_>) -> Operand {
        let buffer = self.argument(call, 0, Type::VOID_POINTER);
        let result = self.new_temporary(INT, call.loc);
        let (shadow, stack) = self.with_shadow_stack(SAVE_SHADOW);
        let (template, general, vectors): (_, Vec<u8>, _) = match self.unit.target.arch {
            Arch::X86_64 => (
                format!(
                    "%@{shadow} movq %%rbp, (%1); leaq 1f(%%rip), %%rax; movq %%rax, 8(%1); movq %%rsp, {stack}(%1); \
                     xorl %%eax, %%eax; jmp 2f; 1: endbr64; movl $1, %%eax; 2:"
                ),
                [1, 2, 3, 6].into_iter().chain(8..16).collect(),
                16,
            ),
            Arch::Aarch64 => (
                "adr x0, 1f\nstp x29, x0, [%1]\nmov x0, sp\nstr x0, [%1, 16]\nmov w0, 0\nb 2f\n1: hint 36\nmov w0, 1\n2:".into(),
                (2..=30).filter(|&number| number != 29 && (number != 18 || !self.unit.target.is_macos())).collect(),
                32,
            ),
        };
        let address = self.new_temporary(Type::VOID_POINTER, call.loc);
        let setup = self.body.expr(address.ty, ExprKind::Assign(address.expr, buffer.expr));
        let statement = self.asm_expression(&template, &[("=&r", result.expr), ("+r", address.expr)], None, call.loc);
        let clobbers = general.into_iter().map(Register::General).chain((0..vectors).map(Register::Vector));
        self.pin_last_asm(&[0, if self.unit.target.arch == Arch::X86_64 { 7 } else { 1 }], clobbers.collect());
        let reentry = self.point_of_reentry(call.loc);
        [setup, statement.expr, reentry.expr].into_iter().rfold(result, |rest, step| self.after(Some(step), rest))
    }

    pub(super) fn long_jump(&mut self, call: Call<'_>) -> Operand {
        let buffer = self.argument(call, 0, Type::VOID_POINTER);
        self.constant_argument(call, 1, 1..=1);
        let (shadow, stack) = self.with_shadow_stack(POP_SHADOW);
        let (template, register) = match self.unit.target.arch {
            Arch::X86_64 => {
                (format!("%@{shadow} movq 8(%0), %%rax; movq (%0), %%rbp; movq {stack}(%0), %%rsp; jmp *%%rax"), 7)
            }
            Arch::Aarch64 => ("ldp x29, x0, [%0]\nldr x1, [%0, 16]\nmov sp, x1\nbr x0".into(), 2),
        };
        let statement = self.asm_expression(&template, &[("r", buffer.expr)], None, call.loc);
        self.pin_last_asm(&[register], Vec::new());
        let end = self.statement_builtin(Intrinsic::Unreachable, call);
        self.after(Some(statement.expr), end)
    }
}
