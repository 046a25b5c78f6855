//! Infers what a call to a function may read, write and capture, from its body and its callees' summaries.

use brisk_ir::{Access, Function, Inst, Op, Operand, Passing};

use crate::analysis::{self, AccessSet, Alias, Footprint, Object, Summary};
use crate::{Context, Unit};

pub(super) const NAME: &str = "effects";

struct Scan<'a> {
    function: &'a Function,
    alias: &'a Alias,
    unit: Unit<'a>,
}

pub(super) fn summarize(function: &Function, context: &mut Context<'_>) -> Summary {
    let alias = context.alias(function);
    let scan = Scan { function, alias: &alias, unit: context.unit };
    let removable = context.loops(function).is_empty();
    let mut summary = Summary { captures: alias.captured_parameters(), removable, ..Summary::NOTHING };
    for (number, parameter) in function.parameters(&function.signature).iter().enumerate() {
        if let Passing::Copy { .. } = parameter.passing {
            summary.captures |= Summary::bit(number);
            summary.reads = Footprint::ALL;
        }
    }
    for &block in &function.layout {
        let writes = summary.writes;
        for &value in &function[block].insts {
            scan.add(&mut summary, &function[value]);
        }
        // The caller never sees what is written on the way to an exit, unless through `setjmp`.
        if function[function.terminator(block)].op == Op::Unreachable {
            summary.writes = writes;
        }
    }
    if function.signature.fixed.is_some() {
        summary.captures = !0;
    }
    summary
}

impl Scan<'_> {
    fn add(&self, summary: &mut Summary, inst: &Inst) {
        let only = |access: Access| {
            let mut set = AccessSet::NONE;
            set.insert(access);
            set
        };
        match inst.op {
            Op::Load | Op::Store | Op::MemCopy | Op::MemSet if !inst.access().is_volatile() => {
                let footprint = if inst.op == Op::Load { &mut summary.reads } else { &mut summary.writes };
                self.touch(footprint, inst.a, &only(inst.access()));
                if inst.op == Op::MemCopy {
                    self.touch(&mut summary.reads, inst.b, &AccessSet::ALL);
                }
            }
            Op::Call => {
                let callee = self.unit.call_summary(self.function, inst);
                summary.removable &= callee.removable;
                for (own, theirs) in [(&mut summary.reads, &callee.reads), (&mut summary.writes, &callee.writes)] {
                    own.elsewhere.add(&theirs.elsewhere);
                    own.statics |= theirs.statics;
                    for (number, &arg) in self.function.list(inst.b).iter().enumerate() {
                        if theirs.parameters & Summary::bit(number) != 0 && !arg.is_constant() {
                            self.touch(own, arg, &theirs.through_parameters);
                        }
                    }
                }
            }
            Op::Trap => summary.removable = false,
            Op::SlotEnd | Op::Alloca | Op::StackRestore | Op::Prefetch => {}
            op if inst.has_effect() && !op.is_terminator() || op == Op::FrameAddress => {
                *summary = Summary { captures: summary.captures, ..Summary::UNKNOWN };
            }
            _ => {}
        }
    }

    fn touch(&self, footprint: &mut Footprint, pointer: Operand, accesses: &AccessSet) {
        match self.alias.object(self.function, pointer) {
            Object::Slot(_) => {}
            object if analysis::is_constant(&self.unit, object) => {}
            Object::Parameter(number) | Object::Restrict(number) => {
                footprint.parameters |= Summary::bit(number as usize);
                footprint.through_parameters.add(accesses);
            }
            Object::Symbol(symbol) if self.unit.summaries.static_bit(symbol) != 0 => {
                footprint.statics |= self.unit.summaries.static_bit(symbol);
            }
            object => {
                footprint.elsewhere.add(accesses);
                footprint.statics |= self.alias.statics_in(&self.unit, object);
            }
        }
    }
}
