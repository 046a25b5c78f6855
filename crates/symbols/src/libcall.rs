//! The functions that generated code may call although the program never named them. They are the C
//! library's, and the compiler runtime's under the names that libgcc documents.

use crate::{SymbolFlags, SymbolId};

macro_rules! libcalls {
    ($($variant:ident $name:literal $($flag:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Libcall {
            $($variant,)*
        }

        impl Libcall {
            pub(crate) const TABLE: &[(&str, SymbolFlags)] =
                &[$(($name, SymbolFlags::empty()$(.union(SymbolFlags::$flag))?),)*];
        }
    };
}

libcalls! {
    MemCopy "memcpy",
    MemMove "memmove",
    MemSet "memset",
    MemCompare "memcmp" PURE,
    StringLength "strlen" PURE,
    Abort "abort" NO_RETURN,
    Puts "puts",
    PutChar "putchar",
    FilePutChar "fputc",
    FilePuts "fputs",
    StackCheckFail "__stack_chk_fail" NO_RETURN,
    StackCheckGuard "__stack_chk_guard",
    TlsGetAddress "__tls_get_addr",
    DivideI128 "__divti3" CONST,
    DivideU128 "__udivti3" CONST,
    RemainderI128 "__modti3" CONST,
    RemainderU128 "__umodti3" CONST,
    MultiplyComplexF32 "__mulsc3",
    DivideComplexF32 "__divsc3",
    I128ToF32 "__floattisf" CONST,
    U128ToF32 "__floatuntisf" CONST,
    F32ToI128 "__fixsfti" CONST,
    F32ToU128 "__fixunssfti" CONST,
    MultiplyComplexF64 "__muldc3",
    DivideComplexF64 "__divdc3",
    I128ToF64 "__floattidf" CONST,
    U128ToF64 "__floatuntidf" CONST,
    F64ToI128 "__fixdfti" CONST,
    F64ToU128 "__fixunsdfti" CONST,
    MultiplyComplexF80 "__mulxc3",
    DivideComplexF80 "__divxc3",
    I128ToF80 "__floattixf" CONST,
    U128ToF80 "__floatuntixf" CONST,
    F80ToI128 "__fixxfti" CONST,
    F80ToU128 "__fixunsxfti" CONST,
    MultiplyComplexF128 "__multc3",
    DivideComplexF128 "__divtc3",
    I128ToF128 "__floattitf" CONST,
    U128ToF128 "__floatuntitf" CONST,
    F128ToI128 "__fixtfti" CONST,
    F128ToU128 "__fixunstfti" CONST,
    AddF128 "__addtf3" CONST,
    SubtractF128 "__subtf3" CONST,
    MultiplyF128 "__multf3" CONST,
    DivideF128 "__divtf3" CONST,
    EqualF128 "__eqtf2" CONST,
    LessF128 "__lttf2" CONST,
    LessEqualF128 "__letf2" CONST,
    UnorderedF128 "__unordtf2" CONST,
    F32ToF128 "__extendsftf2" CONST,
    F128ToF32 "__trunctfsf2" CONST,
    F64ToF128 "__extenddftf2" CONST,
    F128ToF64 "__trunctfdf2" CONST,
    F80ToF128 "__extendxftf2" CONST,
    F128ToF80 "__trunctfxf2" CONST,
    F16ToF32 "__extendhfsf2" CONST,
    F32ToF16 "__truncsfhf2" CONST,
    F64ToF16 "__truncdfhf2" CONST,
    F80ToF16 "__truncxfhf2" CONST,
    F128ToF16 "__trunctfhf2" CONST,
    AtomicLoad "__atomic_load",
    AtomicStore "__atomic_store",
    AtomicExchange "__atomic_exchange",
    AtomicCompareExchange "__atomic_compare_exchange",
}

impl Libcall {
    #[inline]
    pub const fn symbol(self) -> SymbolId {
        SymbolId::new(self as usize)
    }

    pub fn exists(name: &[u8]) -> bool {
        Self::TABLE.iter().any(|(its, _)| its.as_bytes() == name)
    }
}
