//! Builtins for hints, the stack, variadic arguments and the processor.

use brisk_target::Arch;
use brisk_target::inline_asm::Register;

use super::Call;
use crate::prelude::*;

/// The features of `__builtin_cpu_supports`, by their bit in libgcc's `__cpu_model` and, from the
/// thirty-third on, in `__cpu_features2`.
const PROCESSOR_FEATURES: &str = "cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f \
    bmi bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma avx5124vnniw \
    avx5124fmaps avx512vpopcntdq avx512vbmi2 gfni vpclmulqdq avx512vnni avx512bitalg avx512bf16 avx512vp2intersect \
    3dnow 3dnowp adx abm cldemote clflushopt clwb clzero cmpxchg16b cmpxchg8b enqcmd f16c fsgsbase fxsave hle ibt \
    lahf_lm lm lwp lzcnt movbe movdir64b movdiri mwaitx osxsave pconfig pku prefetchwt1 prfchw ptwrite rdpid rdrnd \
    rdseed rtm serialize sgx sha shstk tbm tsxldtrk vaes waitpkg wbnoinvd xsave xsavec xsaveopt xsaves amx-tile \
    amx-int8 amx-bf16 uintr hreset kl aeskle widekl avxvnni avx512fp16 x86-64 x86-64-v2 x86-64-v3 x86-64-v4";

/// The names of `__builtin_cpu_is`: vendors, types and subtypes, which are the first three words of `__cpu_model`.
/// Each counts from one.
const PROCESSORS: [&str; 3] = [
    "intel amd",
    "atom|bonnell core2 corei7 amdfam10h amdfam15h slm|silvermont knl btver1 btver2 amdfam17h knm goldmont \
    goldmont-plus tremont amdfam19h",
    "nehalem westmere sandybridge barcelona shanghai istanbul bdver1 bdver2 bdver3 bdver4 znver1 ivybridge haswell \
    broadwell skylake skylake-avx512 cannonlake icelake-client icelake-server znver2 cascadelake tigerlake \
    cooperlake sapphirerapids alderlake znver3 rocketlake",
];

impl Parser {
    pub(super) fn statement_builtin(&mut self, intrinsic: Intrinsic, call: Call<'_>) -> Operand {
        self.intrinsic(Type::VOID, intrinsic, &[], call.loc)
    }

    pub(super) fn only_effects(&mut self, call: Call<'_>) -> Operand {
        let nothing = self.nothing(call.loc);
        self.after_arguments(call.arguments, nothing)
    }

    pub(super) fn expect_value(&mut self, call: Call<'_>) -> Operand {
        let [value, expected] = [0, 1].map(|index| self.argument(call, index, Type::I64));
        let chance = (call.arguments.len() > 2).then(|| self.argument(call, 2, Type::F64));
        let is_likely =
            chance.is_none_or(|chance| self.known_bits(chance).is_some_and(|bits| f64::from_bits(bits as u64) >= 0.8));
        if self.is_known(value.expr) || !self.is_known(expected.expr) || !is_likely {
            return self.after_arguments(&[expected], value);
        }
        self.intrinsic(Type::I64, Intrinsic::Expect, &[value.expr, expected.expr], call.loc)
    }

    pub(super) fn assume_aligned(&mut self, call: Call<'_>) -> Operand {
        let any = self.unit.types.pointer_to(Type::VOID.with(Qualifiers::CONST));
        let pointer = self.argument(call, 0, any);
        let result = self.node(Type::VOID_POINTER, ExprKind::Convert(pointer.expr), call.loc);
        self.after_arguments(&call.arguments[1..], result)
    }

    pub(super) fn speculation_safe_value(&mut self, call: Call<'_>) -> Operand {
        let barrier = if self.unit.target.arch == Arch::X86_64 { "lfence" } else { "isb\ndsb sy" };
        let (value, fence) = (self.value(call.arguments[0]), self.instruction(barrier, call.loc));
        let result = self.after(Some(fence.expr), value);
        self.after_arguments(&call.arguments[1..], result)
    }

    pub(super) fn prefetch(&mut self, call: Call<'_>) -> Operand {
        let any = self.unit.types.pointer_to(Type::VOID.with(Qualifiers::CONST | Qualifiers::VOLATILE));
        let address = self.argument(call, 0, any);
        let [is_write, locality] = [(1, 0, 1), (2, 3, 3)].map(|(index, default, most)| {
            let value =
                if index < call.arguments.len() { self.constant_argument(call, index, 0..=most) } else { default };
            self.body.constant(INT, value)
        });
        self.intrinsic(Type::VOID, Intrinsic::Prefetch, &[address.expr, is_write, locality], call.loc)
    }

    pub(super) fn alloca(&mut self, size: Operand, align: u64) -> Operand {
        let align = self.body.constant(SIZE, align.max(brisk_target::Target::STACK_ALIGN).into());
        self.intrinsic(Type::VOID_POINTER, Intrinsic::Alloca, &[size.expr, align], size.loc)
    }

    pub(super) fn aligned_alloca(&mut self, call: Call<'_>) -> Operand {
        let (size, bits) = (self.argument(call, 0, SIZE), self.constant_argument(call, 1, 8..=1 << 30) as u64);
        if !bits.is_power_of_two() {
            return self.wrong_argument(call, 1, "a power of two");
        }
        self.alloca(size, bits / 8)
    }

    pub(super) fn frame_builtin(&mut self, intrinsic: Intrinsic, call: Call<'_>) -> Operand {
        let depth = self.constant_argument(call, 0, 0..=0xffff);
        let depth = self.body.constant(INT, depth);
        self.intrinsic(Type::VOID_POINTER, intrinsic, &[depth], call.loc)
    }

    fn own_frame(&mut self, loc: Loc) -> Operand {
        let depth = self.body.constant(INT, 0);
        self.intrinsic(Type::VOID_POINTER, Intrinsic::FrameAddress, &[depth], loc)
    }

    /// On x86-64 the caller's stack starts above the saved frame pointer and the return address.
    pub(super) fn canonical_frame_address(&mut self, call: Call<'_>) -> Operand {
        let frame = self.own_frame(call.loc);
        let frame = self.converted(frame, SIZE);
        let above = self.with_number(BinaryOp::Add, frame, 16);
        self.converted(above, Type::VOID_POINTER)
    }

    /// An instruction with no operands, which no memory access is moved across.
    pub(super) fn instruction(&mut self, mnemonic: &str, loc: Loc) -> Operand {
        self.asm_expression(mnemonic, &[], None, loc)
    }

    pub(super) fn time_stamp(&mut self, call: Call<'_>) -> Operand {
        let [low, high] = [(); 2].map(|()| self.new_temporary(UNSIGNED_LONG_LONG, call.loc));
        let shifted = self.with_number(BinaryOp::ShiftLeft, high, 32);
        let whole = self.compute(BinaryOp::Or, UNSIGNED_LONG_LONG, shifted, low);
        self.asm_expression("rdtsc", &[("=a", low.expr), ("=d", high.expr)], Some(whole), call.loc)
    }

    pub(super) fn thread_pointer(&mut self, call: Call<'_>) -> Operand {
        let result = self.new_temporary(Type::VOID_POINTER, call.loc);
        let template = match self.unit.target.arch {
            _ if self.unit.target.is_macos() => {
                return invalid!(self, call.loc, "{} is not supported on macOS", call.name);
            }
            Arch::X86_64 => "{movq %%fs:0, %0|mov %0, QWORD PTR fs:0}",
            Arch::Aarch64 => "mrs %0, tpidr_el0",
        };
        self.asm_expression(template, &[("=r", result.expr)], Some(result), call.loc)
    }

    pub(super) fn clear_cache_builtin(&mut self, call: Call<'_>) -> Operand {
        if self.unit.target.arch == Arch::X86_64 {
            return self.only_effects(call);
        }
        let range = [0, 1].map(|index| self.argument(call, index, Type::VOID_POINTER));
        self.clear_cache(range, call.loc)
    }

    /// Makes the processor see code that has just been written between two addresses.
    pub(crate) fn clear_cache(&mut self, range: [Operand; 2], loc: Loc) -> Operand {
        let ty = self.unit.types.function(Type::VOID, &[Type::VOID_POINTER; 2], false, true);
        let function = self.runtime_symbol(b"__clear_cache", ty, SymbolFlags::empty(), loc);
        self.build_call(function, &range)
    }

    pub(super) fn cpu_init(&mut self, call: Call<'_>) -> Operand {
        let ty = self.unit.types.function(INT, &[], false, true);
        let function = self.runtime_symbol(b"__cpu_indicator_init", ty, SymbolFlags::empty(), call.loc);
        self.build_call(function, &[])
    }

    pub(super) fn cpu_supports(&mut self, call: Call<'_>) -> Operand {
        let name = self.value(call.arguments[0]);
        let name = self.evaluator(false).string(name.expr);
        let Some(bit) = PROCESSOR_FEATURES.split_whitespace().position(|feature| Some(feature.as_bytes()) == name)
        else {
            return self.wrong_argument(call, 0, "a string constant that names a processor feature");
        };
        let (table, word): (&[u8], _) = if bit < 32 { (b"__cpu_model", 3) } else { (b"__cpu_features2", bit / 32 - 1) };
        let word = self.runtime_word(table, word, call.loc);
        let masked = self.with_number(BinaryOp::And, word, 1 << (bit % 32));
        self.compared_with(Comparison::NotEqual, masked, 0)
    }

    pub(super) fn cpu_is(&mut self, call: Call<'_>) -> Operand {
        let name = self.value(call.arguments[0]);
        let name = self.evaluator(false).string(name.expr);
        let is_named = |names: &str| names.split('|').any(|it| Some(it.as_bytes()) == name);
        let found = (0..).zip(PROCESSORS).find_map(|(word, all)| Some((word, all.split(' ').position(is_named)?)));
        let Some((word, position)) = found else {
            return self.wrong_argument(call, 0, "a string constant that names a processor");
        };
        let word = self.runtime_word(b"__cpu_model", word, call.loc);
        self.compared_with(Comparison::Equal, word, position as i128 + 1)
    }

    fn runtime_word(&mut self, table: &[u8], word: usize, loc: Loc) -> Operand {
        let words = self.unit.types.array_of(Type::U32, ArrayLength::Unknown);
        let table = self.runtime_symbol(table, words, SymbolFlags::empty(), loc);
        Operand::new(self.view(table.expr, word as u64 * 4, Type::U32), Type::U32, loc)
    }

    /// Has the prologue save every register that a caller may keep a value in, for a collector that scans the stack.
    pub(super) fn save_all_registers(&mut self, call: Call<'_>) -> Operand {
        let clobbers = match self.unit.target.arch {
            Arch::X86_64 => [3, 12, 13, 14, 15].map(Register::General).into(),
            Arch::Aarch64 => (19..=28).map(Register::General).chain((8..=15).map(Register::Vector)).collect(),
        };
        // Asking for the frame's address saves the frame pointer.
        let frame = self.own_frame(call.loc);
        let statement = self.asm_expression("", &[("r", frame.expr)], None, call.loc);
        self.pin_last_asm(&[], clobbers);
        statement
    }

    /// The DWARF number of a register in which a personality routine hands a value to a landing pad.
    pub(super) fn exception_register(&mut self, call: Call<'_>) -> Operand {
        let index = self.constant_argument(call, 0, 0..=i32::MAX.into());
        let count = if self.unit.target.arch == Arch::X86_64 { 2 } else { 4 };
        self.constant(INT, if index < count { index } else { -1 }, call.loc)
    }

    /// A pointer to the state of a `va_list`.
    fn variadic_list(&mut self, operand: Operand, builtin: Name) -> Operand {
        let value = match self.unit.target.arch {
            Arch::Aarch64 if operand.has(Traits::LVALUE) => self.address_of(operand.loc, operand),
            Arch::Aarch64 if operand.ty != ERROR => {
                return invalid!(self, operand.loc, "{} needs an object of type 'va_list'", builtin);
            }
            _ => self.value(operand),
        };
        if value.ty != ERROR
            && self.unit.types.pointee(value.ty).is_none_or(|ty| self.unit.types.canonical(ty) != VA_LIST_STATE)
        {
            return invalid!(self, operand.loc, "{} needs a 'va_list', not {}", builtin, operand.ty);
        }
        value
    }

    fn is_microsoft_list(&self, operand: Operand) -> bool {
        self.unit.target.arch == Arch::X86_64
            && operand.has(Traits::LVALUE)
            && matches!(self.kind(operand.ty), TypeKind::Pointer(to) if self.unit.types.size(to) == 1)
    }

    /// A pointer to a `__builtin_ms_va_list`.
    fn microsoft_list(&mut self, operand: Operand, builtin: Name) -> Operand {
        if !self.is_microsoft_list(operand) {
            return invalid!(self, operand.loc, "{} needs a '__builtin_ms_va_list', not {}", builtin, operand.ty);
        }
        self.address_of(operand.loc, operand)
    }

    pub(super) fn va_start(&mut self, call: Call<'_>) -> Operand {
        self.start_variadic(call, Convention::Native)
    }

    pub(super) fn microsoft_va_start(&mut self, call: Call<'_>) -> Operand {
        self.start_variadic(call, Convention::Microsoft)
    }

    fn start_variadic(&mut self, call: Call<'_>, convention: Convention) -> Operand {
        let function = self.as_function(self.body.ty).filter(|it| it.variadic && !self.scopes.at_file_scope());
        let list = match function.map(|function| function.convention()) {
            None => return invalid!(self, call.loc, "'va_start' used in a function with fixed arguments"),
            Some(own) if own != convention => {
                return invalid!(self, call.loc, "{} used in a function of another calling convention", call.name);
            }
            Some(Convention::Native) => self.variadic_list(call.arguments[0], call.name),
            Some(Convention::Microsoft) => self.microsoft_list(call.arguments[0], call.name),
        };
        self.intrinsic(Type::VOID, Intrinsic::VaStart, &[list.expr], call.loc)
    }

    pub(super) fn microsoft_va_copy(&mut self, call: Call<'_>) -> Operand {
        let (to, ty) = (self.microsoft_list(call.arguments[0], call.name), call.arguments[0].ty);
        if to.ty == ERROR {
            return to;
        }
        let (to, from) = (self.body.expr(ty, ExprKind::Deref(to.expr)), self.argument(call, 1, ty));
        let copy = self.body.expr(ty, ExprKind::Assign(to, from.expr));
        self.node(Type::VOID, ExprKind::Convert(copy), call.loc)
    }

    pub(super) fn va_copy(&mut self, call: Call<'_>) -> Operand {
        let [to, from] = [0, 1].map(|index| {
            let list = call.arguments[index];
            if index == 1
                && self.unit.target.arch == Arch::Aarch64
                && self.unit.types.canonical(list.ty) == VA_LIST_STATE
            {
                return self.value(list).expr;
            }
            let list = self.variadic_list(list, call.name);
            self.body.expr(VA_LIST_STATE, ExprKind::Deref(list.expr))
        });
        let copy = self.body.expr(VA_LIST_STATE, ExprKind::Assign(to, from));
        self.node(Type::VOID, ExprKind::Convert(copy), call.loc)
    }

    pub(super) fn va_arg(&mut self, name: Token) -> Operand {
        let (operand, mark) = (self.assignment_expression(), self.expressions.lengths.len());
        let (intrinsic, list) = match self.is_microsoft_list(operand) {
            true => (Intrinsic::MicrosoftVaArg, self.microsoft_list(operand, name.name())),
            false => (Intrinsic::VaArg, self.variadic_list(operand, name.name())),
        };
        self.expect(Kind::Comma);
        let ty = self.type_name().unqualified();
        if !self.is_complete(ty) || self.is_array(ty) {
            return invalid!(self, name.loc, "'va_arg' needs a complete type that can be passed, not {}", ty);
        }
        let passed = self.argument_promoted(ty);
        if self.kind(passed) != self.kind(ty) {
            warning!(self, Always, name.loc, "{} is promoted to {} when passed through '...'", ty, passed);
        }
        let value = self.intrinsic(passed, intrinsic, &[list.expr], name.loc);
        let value = self.converted(value, ty);
        self.after_lengths(mark, value)
    }
}
