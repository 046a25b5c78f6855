//! The addresses of labels in a function that has no computed goto, where they only tell places apart.
//!
//! Such a label's symbol goes on the label's own block, which keeps the function from being inlined. The
//! usual use, though, is `here: ... &&here`, to ask where the code is running. With optimization that
//! reads the instruction pointer instead, so the function can be inlined and each copy has its own answer.

use brisk_ir::{Asm, Inst, Op, Operand, Type};
use brisk_target::Arch;
use brisk_target::inline_asm::{Constraint, InlineAsm};
use brisk_tree::{ExprKind, LabelId, StmtKind};

use crate::Lowering;

impl Lowering<'_> {
    /// Searches the body the first time, and counts the uses of each label's address on the way.
    pub(crate) fn has_computed_goto(&mut self) -> bool {
        *self.has_computed_goto.get_or_insert_with(|| {
            for expr in self.body.exprs.iter() {
                if let ExprKind::LabelAddress(label) = expr.kind {
                    self.state.labels[label].address_uses += 1;
                }
            }
            // A static object's initializer leaves no node, but may use any of them.
            if self.body.stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::DeclareStatic(_))) {
                self.state.labels.iter_mut().for_each(|label| label.address_uses += 1);
            }
            self.body.stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::ComputedGoto(_)))
        })
    }

    pub(crate) fn label_address(&mut self, label: LabelId) -> Operand {
        let only_tells_places_apart = self.optimizing && !self.has_computed_goto();
        let state = self.state.labels[label];
        if only_tells_places_apart && state.address_uses == 1 && state.block == Some(self.code.block) {
            self.code.function[self.code.block].label = None;
            return self.instruction_pointer();
        }
        self.body.labels[label].symbol.map_or(Operand::UNDEFINED, Operand::from)
    }

    fn instruction_pointer(&mut self) -> Operand {
        let operands = Constraint::parse_for(self.target.arch, b"=r").into_iter().collect();
        let template = match self.target.arch {
            Arch::X86_64 => "{leaq 0(%%rip), %0|lea %0, [rip]}",
            Arch::Aarch64 => "adr %0, .",
        };
        let asm = InlineAsm { template: template.into(), volatile: true, operands, ..Default::default() };
        let number = self.code.function.asms.push(Asm { asm, types: vec![Type::POINTER], loc: self.loc });
        let list = self.code.function.new_list(&[Operand::NONE]);
        let asm =
            self.code.emit(Inst::new(Op::Asm, Type::Void, Operand::NONE, list, Operand::int(number.index() as i32)));
        self.code.binary(Op::Result, Type::POINTER, asm, Operand::ZERO)
    }
}
