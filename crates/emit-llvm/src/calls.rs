//! Parameters, results, calls, and the other operations with an effect.
//!
//! LLVM hands out registers to scalars in order, just as the IR expects, so signatures carry over as they are.

use brisk_emit::{Prototype, Scalar};
use brisk_ir::{AtomicOp, Inst, MemoryOrder, Op, Operand, Passing, Type, Value};
use brisk_target::Arch;

use crate::assembly;
use crate::function::{SIZE, Writer, compute, perform};
use crate::module::{identifier, quoted, type_name};

/// The type of a result that the IR has in memory though it travels in registers.
fn repeated(prototype: &Prototype) -> Option<String> {
    let &(_, Passing::ResultInRegisters { member, count }) = prototype.parameters.first()? else { return None };
    Some(format!("[{count} x {}]", type_name(Scalar::plain(member))))
}

fn aggregate(types: &[String]) -> String {
    match types {
        [] => "void".to_owned(),
        [only] => only.clone(),
        several => format!("{{ {} }}", several.join(", ")),
    }
}

pub fn result_type(prototype: &Prototype) -> String {
    repeated(prototype)
        .unwrap_or_else(|| aggregate(&prototype.results.iter().copied().map(type_name).collect::<Vec<_>>()))
}

/// A parameter's type and attributes, or `None` if LLVM has it as the result.
pub fn parameter(scalar: Scalar, passing: Passing, arch: Arch) -> Option<String> {
    Some(match passing {
        Passing::Restrict => "ptr noalias".to_owned(),
        Passing::ResultAddress { size } if arch == Arch::Aarch64 => format!("ptr sret([{size} x i8])"),
        Passing::ResultInRegisters { .. } => return None,
        Passing::Copy { size, align_log2 } => format!("ptr byval([{size} x i8]) align {}", 8.max(1u32 << align_log2)),
        _ => type_name(scalar),
    })
}

impl Writer<'_, '_> {
    fn prototype(&self) -> &Prototype {
        &self.module[self.function.symbol].prototype
    }

    /// Gives their names.
    pub fn receive_parameters(&mut self) -> Vec<String> {
        let (function, entity) = (self.function, &self.module[self.function.symbol]);
        let (mut sources, mut names) = (entity.declaration.parameters.iter(), Vec::new());
        for (&param, &(scalar, passing)) in function[function.entry()].params.iter().zip(&entity.prototype.parameters) {
            let source =
                if brisk_emit::is_result_place(passing) { None } else { sources.next().and_then(|&(name, _)| name) };
            let stem = source.map_or(&b"argument"[..], |name| self.module.names.bytes(name));
            let name = format!("%{}", identifier(&[stem, format!(".in{}", names.len()).as_bytes()].concat()));
            self.define(param, name.clone(), scalar);
            names.push(name);
        }
        if let Some(ty) = repeated(&entity.prototype) {
            self.allocations += &format!("  {} = alloca {ty}, align 16\n", names[0]);
        }
        names
    }

    pub fn leave(&mut self, inst: &Inst) {
        let (function, ty) = (self.function, result_type(self.prototype()));
        let values = function.list(inst.b).iter().zip(self.prototype().results.clone());
        let values: Vec<String> = values.map(|(&value, scalar)| self.typed(value, scalar)).collect();
        let mut result = "poison".to_owned();
        match &values[..] {
            _ if repeated(self.prototype()).is_some() => {
                let place = self.pointer(function[function.entry()].params[0].into());
                result = compute!(self, "load {ty}, {place}, align 1");
            }
            [] => return perform!(self, "ret void"),
            [only] => return perform!(self, "ret {only}"),
            _ => values
                .iter()
                .enumerate()
                .for_each(|(at, value)| result = compute!(self, "insertvalue {ty} {result}, {value}, {at}")),
        }
        perform!(self, "ret {ty} {result}");
    }

    /// Makes a call that gives `count` results of this type, and returns those.
    fn results_of(&mut self, call: &str, ty: &str, count: usize) -> Vec<String> {
        if ty == "void" {
            perform!(self, "{call}");
            return Vec::new();
        }
        let whole = compute!(self, "{call}");
        if count < 2 {
            vec![whole]
        } else {
            (0..count).map(|at| compute!(self, "extractvalue {ty} {whole}, {at}")).collect()
        }
    }

    fn call(&mut self, value: Value, inst: &Inst) {
        let (function, arch) = (self.function, self.module.target.arch);
        let ((prototype, _), signature) = (self.module.call(function, inst), function.call_signature(inst));
        let mut arguments = Vec::new();
        for (at, (&operand, own)) in function.list(inst.b).iter().zip(function.parameters(signature)).enumerate() {
            let natural = if own.passing == Passing::Direct { self.natural(operand, own.ty) } else { Scalar::POINTER };
            let scalar = prototype.parameters.get(at).map_or(natural, |&(scalar, _)| scalar);
            arguments.extend(
                parameter(scalar, own.passing, arch).map(|ty| format!("{ty} {}", self.operand(operand, scalar))),
            );
        }
        let result = result_type(&prototype);
        let mut ty = result.clone();
        if prototype.is_variadic {
            let fixed =
                prototype.parameters.iter().filter(|&&(scalar, passing)| parameter(scalar, passing, arch).is_some());
            ty += &format!(" ({}...)", fixed.map(|&(scalar, _)| type_name(scalar) + ", ").collect::<String>());
        }
        let (callee, twice) =
            (self.operand(inst.a, Scalar::POINTER), if signature.returns_twice { " returns_twice" } else { "" });
        let results = self.results_of(
            &format!("call {ty} {callee}({}){twice}", arguments.join(", ")),
            &result,
            prototype.results.len(),
        );
        if repeated(&prototype).is_some() {
            let place = self.pointer(function.list(inst.b)[0]);
            return perform!(self, "store {result} {}, {place}, align 1", results[0]);
        }
        self.results = results.into_iter().zip(prototype.results).collect();
        self.results.first().cloned().into_iter().for_each(|(first, scalar)| self.define(value, first, scalar));
    }

    fn asm(&mut self, inst: &Inst) {
        let asm =
            assembly::translate(self.function, inst, self.module.target.arch, false).expect("the function was checked");
        let operands = &asm.statement.operands;
        let argument = |&number: &usize| {
            let operand = &operands[number];
            if !operand.constraint.is_memory() {
                return self.typed(operand.value, Scalar::plain(operand.ty));
            }
            let ty = type_name(Scalar::plain(operand.ty.max(Type::I8)));
            format!("ptr elementtype({ty}) {}", self.operand(operand.value, Scalar::POINTER))
        };
        let arguments = asm.arguments.iter().map(argument).collect::<Vec<_>>().join(", ");
        let is_result =
            |&number: &usize| operands[number].constraint.writes && !operands[number].constraint.is_memory();
        let outputs: Vec<usize> = (0..operands.len()).filter(is_result).collect();
        let ty =
            aggregate(&outputs.iter().map(|&number| type_name(Scalar::plain(operands[number].ty))).collect::<Vec<_>>());
        // Without these attributes LLVM takes every statement to touch memory.
        let (effects, attributes) = match asm.statement.is_volatile() {
            true => ("sideeffect ", ""),
            false if asm.constraints.contains("~{memory}") => ("", ""),
            false => ("", " readnone"),
        };
        let [template, constraints] = [&asm.template, &asm.constraints].map(|text| quoted(text.as_bytes()));
        let call = format!("call {ty} asm {effects}{template}, {constraints}({arguments}) nounwind{attributes}");
        self.results = vec![Default::default(); operands.len()];
        for (result, &number) in self.results_of(&call, &ty, outputs.len()).into_iter().zip(&outputs) {
            self.results[number] = (result, Scalar::plain(operands[number].ty));
        }
    }

    fn atomic(&mut self, inst: &Inst) -> String {
        const ORDERS: [&str; 6] = ["monotonic", "acquire", "acquire", "release", "acq_rel", "seq_cst"];
        let (scalar, address) = (Scalar::plain(inst.ty), self.pointer(inst.a));
        let (ty, order, align) = (type_name(scalar), ORDERS[brisk_emit::memory_order(inst) as usize], inst.ty.size());
        if inst.op == Op::AtomicLoad {
            return compute!(self, "load atomic volatile {ty}, {address} {order}, align {align}");
        }
        let operand = self.typed(inst.b, scalar);
        match inst.op {
            Op::AtomicStore => {
                perform!(self, "store atomic volatile {operand}, {address} {order}, align {align}");
                String::new()
            }
            Op::AtomicUpdate => {
                let operation = if inst.atomic_op() == AtomicOp::Exchange { "xchg" } else { "add" };
                compute!(self, "atomicrmw volatile {operation} {address}, {operand} {order}, align {align}")
            }
            _ => {
                let failure = match inst.order() {
                    MemoryOrder::Release => "monotonic",
                    MemoryOrder::AcquireRelease => "acquire",
                    _ => order,
                };
                let new = self.typed(inst.c, scalar);
                let both =
                    compute!(self, "cmpxchg volatile {address}, {operand}, {new} {order} {failure}, align {align}");
                compute!(self, "extractvalue {{ {ty}, i1 }} {both}, 0")
            }
        }
    }

    fn fill_or_copy(&mut self, inst: &Inst) -> String {
        let (name, second) = match inst.op {
            Op::MemCopy => ("memcpy.p0.p0.i64", self.pointer(inst.b)),
            _ => ("memset.p0.i64", self.typed(inst.b, Scalar::plain(Type::I8))),
        };
        let arguments =
            [self.pointer(inst.a), second, self.typed(inst.c, SIZE), format!("i1 {}", inst.access().is_volatile())];
        self.intrinsic("void", name, &arguments)
    }

    pub fn effect(&mut self, value: Value, inst: &Inst) {
        let &Inst { a, b, c, .. } = inst;
        let int = |operand: Operand| format!("i32 {}", operand.number());
        let result = match inst.op {
            Op::Call => return self.call(value, inst),
            Op::Asm => return self.asm(inst),
            Op::Result => {
                let (result, scalar) = self.results[b.number() as usize].clone();
                return self.define(value, result, scalar);
            }
            Op::MemCopy | Op::MemSet => self.fill_or_copy(inst),
            Op::Fence => {
                let orders =
                    ["syncscope(\"singlethread\") seq_cst", "acquire", "acquire", "release", "acq_rel", "seq_cst"];
                return perform!(self, "fence {}", orders[inst.order() as usize]);
            }
            Op::Prefetch => {
                let arguments = [self.pointer(a), int(b), int(c), int(Operand::ONE)];
                self.intrinsic("void", "prefetch.p0", &arguments)
            }
            Op::Alloca => {
                let size = self.typed(a, SIZE);
                compute!(self, "alloca i8, {size}, align {}", b.number().max(16))
            }
            Op::StackSave => self.intrinsic("ptr", "stacksave", &[]),
            Op::StackRestore | Op::VaStart => {
                let address = self.pointer(a);
                self.intrinsic("void", if inst.op == Op::VaStart { "va_start" } else { "stackrestore" }, &[address])
            }
            Op::FrameAddress => self.intrinsic("ptr", "frameaddress.p0", &[int(Operand::ZERO)]),
            Op::Trap => self.intrinsic("void", "trap", &[]),
            op if op.has_order() => self.atomic(inst),
            op => unreachable!("no back end is given '{}'", op.name()),
        };
        self.define(value, result, if inst.op.has_order() { Scalar::plain(inst.ty) } else { Scalar::POINTER });
    }
}
