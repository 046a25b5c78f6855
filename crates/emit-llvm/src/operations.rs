//! The operations that only compute a value.

use brisk_emit::{Scalar, cannot_wrap, is_offset, shuffled_lane};
use brisk_ir::{Condition, Flags, Inst, Op, Operand, Type, Value, mask_type};

use crate::function::{Writer, compute, perform};
use crate::module::{constant, type_name, vector};

fn name(ty: Type) -> String {
    type_name(Scalar::plain(ty))
}

/// The end of the name of an intrinsic for this type.
fn suffix(ty: Type) -> String {
    if ty.is_vector() { format!("v{}{}", ty.lanes(), ty.lane().name()) } else { ty.name().to_owned() }
}

/// `i1`, or a vector of them.
fn truth(ty: Type) -> String {
    if ty.is_vector() { format!("<{} x i1>", ty.lanes()) } else { "i1".to_owned() }
}

impl Writer<'_, '_> {
    /// Calls an intrinsic with arguments that start with their types. Gives nothing for a `void` one.
    pub fn intrinsic(&mut self, result: &str, name: &str, arguments: &[String]) -> String {
        let end_of_type =
            |argument: &str| argument.find(if argument.starts_with('<') { '>' } else { ' ' }).map_or(0, |at| at + 1);
        let types: Vec<&str> = arguments.iter().map(|argument| argument[..end_of_type(argument)].trim_end()).collect();
        self.shared.intrinsics.insert(format!("{result} @llvm.{name}({})", types.join(", ")));
        let call = format!("call {result} @llvm.{name}({})", arguments.join(", "));
        if result != "void" {
            return compute!(self, "{call}");
        }
        perform!(self, "{call}");
        String::new()
    }

    fn plain(&mut self, operand: Operand, ty: Type) -> String {
        self.typed(operand, Scalar::plain(ty))
    }

    /// An intrinsic on operands of the instruction's own type, perhaps with a flag after them.
    fn overloaded(&mut self, stem: &str, ty: Type, operands: &[Operand], flag: Option<bool>) -> String {
        let mut arguments: Vec<String> = operands.iter().map(|&operand| self.plain(operand, ty)).collect();
        arguments.extend(flag.map(|flag| format!("i1 {flag}")));
        self.intrinsic(&name(ty), &format!("{stem}.{}", suffix(ty)), &arguments)
    }

    fn math_flags(&self) -> String {
        let code = self.module.code;
        let flags =
            [(code.associative_math, " reassoc arcp"), (code.finite_math, " nnan ninf"), (!code.signed_zeros, " nsz")];
        flags.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }

    fn shuffle(&mut self, ty: Type, first: &str, second: &str, lane: impl Fn(u32) -> u32) -> String {
        let mask = vector(Scalar::INT, (0..ty.lanes()).map(|index| lane(index).to_string()));
        compute!(self, "shufflevector {0} {first}, {0} {second}, <{1} x i32> {mask}", name(ty), ty.lanes())
    }

    fn splat(&mut self, ty: Type, lane: &str) -> String {
        let first = compute!(self, "insertelement {} poison, {} {lane}, i32 0", name(ty), name(ty.lane()));
        self.shuffle(ty, &first, "poison", |_| 0)
    }

    /// The count of a shift, in the type of what is shifted.
    fn count(&mut self, inst: &Inst) -> String {
        if !inst.ty.is_vector() {
            return self.operand(inst.b, Scalar::plain(inst.ty));
        }
        let (lane, mut count) = (inst.ty.lane(), self.operand(inst.b, Scalar::INT));
        if lane != Type::I32 {
            count = compute!(self, "{} i32 {count} to {}", if lane < Type::I32 { "trunc" } else { "zext" }, name(lane));
        }
        self.splat(inst.ty, &count)
    }

    /// Gives an `i1`, or a vector of them.
    pub fn comparison(&mut self, inst: &Inst) -> String {
        const INTEGER: [&str; 10] = ["eq", "ne", "slt", "sge", "sle", "sgt", "ult", "uge", "ule", "ugt"];
        const FLOATING: [&str; 12] =
            ["oeq", "une", "olt", "oge", "ole", "ogt", "olt", "oge", "ole", "ogt", "uno", "ord"];
        let (condition, ty) = (inst.condition(), inst.source());
        let is_pointer = |operand: Operand| self.natural(operand, ty) == Scalar::POINTER;
        let are_pointers = is_pointer(inst.a) && (is_pointer(inst.b) || inst.b == Operand::ZERO);
        let is_signed = (Condition::Less..Condition::Below).contains(&condition);
        let scalar = if are_pointers && !is_signed { Scalar::POINTER } else { Scalar::plain(ty) };
        let (a, b) = (self.typed(inst.a, scalar), self.operand(inst.b, scalar));
        match ty.lane().is_float() {
            true => compute!(self, "fcmp {} {a}, {b}", FLOATING[condition as usize]),
            false => compute!(self, "icmp {} {a}, {b}", INTEGER[condition as usize]),
        }
    }

    fn multiply_high(&mut self, inst: &Inst) -> String {
        let (ty, bits) = (inst.ty, inst.ty.lane().bits());
        let shaped = |lane: String| if ty.is_vector() { format!("<{} x {lane}>", ty.lanes()) } else { lane };
        let (double, extend) =
            (shaped(format!("i{}", 2 * bits)), if inst.op == Op::SMulHigh { "sext" } else { "zext" });
        let [a, b] = [inst.a, inst.b].map(|operand| {
            let operand = self.plain(operand, ty);
            compute!(self, "{extend} {operand} to {double}")
        });
        let product = compute!(self, "mul {double} {a}, {b}");
        let count = if ty.is_vector() {
            format!("<{}>", vec![format!("i{} {bits}", 2 * bits); ty.lanes() as usize].join(", "))
        } else {
            bits.to_string()
        };
        let high = compute!(self, "lshr {double} {product}, {count}");
        compute!(self, "trunc {double} {high} to {}", name(ty))
    }

    fn overflows(&mut self, inst: &Inst) -> String {
        let (ty, stem) = (inst.source(), &inst.op.name()[..4]);
        let (pair, arguments) = (format!("{{ {}, i1 }}", name(ty)), [inst.a, inst.b].map(|it| self.plain(it, ty)));
        let both = self.intrinsic(&pair, &format!("{stem}.with.overflow.{}", suffix(ty)), &arguments);
        let flag = compute!(self, "extractvalue {pair} {both}, 1");
        compute!(self, "zext i1 {flag} to i32")
    }

    fn conversion(&mut self, inst: &Inst) -> String {
        let (to, from) = (inst.ty, inst.source());
        let operation = match inst.op {
            _ if to == from => return self.operand(inst.a, Scalar::plain(from)),
            Op::SignedToFloat => "sitofp",
            Op::UnsignedToFloat => "uitofp",
            Op::FloatToSigned => "fptosi",
            Op::FloatToUnsigned => "fptoui",
            Op::FloatConvert if to.lane() > from.lane() => "fpext",
            Op::FloatConvert => "fptrunc",
            op => op.name(),
        };
        let mut operand = self.plain(inst.a, from);
        // To LLVM the type has 80 bits, without the padding.
        if inst.op == Op::Bitcast && (from == Type::F80 || to == Type::F80) {
            let steps = if from == Type::F80 {
                [("bitcast", "i80"), ("zext", "i128")]
            } else {
                [("bitcast", "i128"), ("trunc", "i80")]
            };
            for (step, ty) in steps {
                operand = format!("{ty} {}", compute!(self, "{step} {operand} to {ty}"));
            }
        }
        compute!(self, "{operation} {operand} to {}", name(to))
    }

    pub fn operation(&mut self, value: Value, inst: &Inst) {
        use Op::*;
        let &Inst { op, ty, a, b, c, .. } = inst;
        let mut scalar = Scalar::plain(ty);
        let promise = match op {
            FAdd | FSub | FMul | FDiv => self.math_flags(),
            Add | Sub | Mul | Neg | Shl if cannot_wrap(inst) => " nsw".to_owned(),
            SDiv | UDiv | LShr | AShr if inst.flags().contains(Flags::EXACT) => " exact".to_owned(),
            _ => String::new(),
        };
        let result = match op {
            Add if is_offset(inst) => {
                scalar = Scalar::POINTER;
                self.offset(a, b, Some(value))
            }
            ThreadLocal => {
                scalar = Scalar::POINTER;
                self.operand(a, scalar)
            }
            Add | Sub | Mul | SDiv | UDiv | SRem | URem | And | Or | Xor | FAdd | FSub | FMul | FDiv => {
                let (a, b) = (self.plain(a, ty), self.operand(b, scalar));
                compute!(self, "{}{promise} {a}, {b}", op.name())
            }
            Shl | LShr | AShr => {
                let (a, count) = (self.plain(a, ty), self.count(inst));
                compute!(self, "{}{promise} {a}, {count}", op.name())
            }
            RotateLeft => {
                let (a, count) = (self.plain(a, ty), format!("{} {}", name(ty), self.count(inst)));
                self.intrinsic(&name(ty), &format!("fshl.{}", suffix(ty)), &[a.clone(), a, count])
            }
            Neg => {
                let a = self.operand(a, scalar);
                compute!(self, "sub{promise} {} {}, {a}", name(ty), constant(scalar, 0))
            }
            Not => {
                let ones = if ty.is_vector() {
                    vector(scalar.lane(), (0..ty.lanes()).map(|_| "-1".to_owned()))
                } else {
                    "-1".to_owned()
                };
                let a = self.plain(a, ty);
                compute!(self, "xor {a}, {ones}")
            }
            FNeg => {
                let a = self.plain(a, ty);
                compute!(self, "fneg {a}")
            }
            SMulHigh | UMulHigh => self.multiply_high(inst),
            SMin | SMax | UMin | UMax => self.overloaded(op.name(), ty, &[a, b], None),
            Abs => self.overloaded("abs", ty, &[a], Some(false)),
            LeadingZeros => self.overloaded("ctlz", ty, &[a], Some(true)),
            TrailingZeros => self.overloaded("cttz", ty, &[a], Some(true)),
            PopCount => self.overloaded("ctpop", ty, &[a], None),
            ByteSwap if ty.lane() == Type::I8 => self.operand(a, scalar),
            ByteSwap | FAbs => self.overloaded(op.name(), ty, &[a], None),
            FSqrt => self.overloaded("sqrt", ty, &[a], None),
            SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows => self.overflows(inst),
            Compare => {
                let holds = self.comparison(inst);
                compute!(self, "{} {} {holds} to {}", if ty.is_vector() { "sext" } else { "zext" }, truth(ty), name(ty))
            }
            Select => {
                scalar = self.scalar_of(value);
                let mask = self.plain(a, mask_type(ty));
                let holds = compute!(self, "icmp ne {mask}, {}", constant(Scalar::plain(mask_type(ty)), 0));
                let [then, otherwise] = [b, c].map(|arm| self.typed(arm, scalar));
                compute!(self, "select {} {holds}, {then}, {otherwise}", truth(ty))
            }
            Splat => {
                let lane = self.operand(a, scalar.lane());
                self.splat(ty, &lane)
            }
            ExtractLane => {
                let a = self.plain(a, inst.source());
                compute!(self, "extractelement {a}, i32 {}", b.number())
            }
            InsertLane => {
                let (a, lane) = (self.plain(a, ty), self.plain(c, ty.lane()));
                compute!(self, "insertelement {a}, {lane}, i32 {}", b.number())
            }
            InterleaveLow | InterleaveHigh | EvenLanes | OddLanes | ReverseLanes => {
                let [a, b] = [a, b].map(|operand| self.operand(operand, scalar));
                self.shuffle(ty, &a, &b, |index| shuffled_lane(op, ty.lanes(), index))
            }
            _ if op.is_conversion() => self.conversion(inst),
            _ => unreachable!("no back end is given '{}'", op.name()),
        };
        self.define(value, result, scalar);
    }
}
