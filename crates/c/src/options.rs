//! The choices that only the C front end reads. The dialect, the target and the choices about code
//! are the preprocessor's too, so they come from its options.

use brisk_symbols::{TlsModel, Visibility};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Reports only what breaks the grammar, and hands out no function.
    pub syntax_only: bool,
    /// `-fcommon`: the linker merges tentative definitions.
    pub common: bool,
    /// `-fno-builtin-NAME`: functions about which nothing is assumed.
    pub no_builtin: Vec<String>,
    /// `-fvisibility`: that of definitions which name none.
    pub visibility: Visibility,
    /// `-ftls-model`: that of thread-local objects which name none.
    pub tls_model: Option<TlsModel>,
    pub short_enums: bool,
    /// `-funsigned-bitfields`.
    pub unsigned_bit_fields: bool,
    /// `-mms-bitfields`.
    pub ms_bit_fields: bool,
    /// `-mstackrealign`.
    pub realigns_stack: bool,
    /// `-fpack-struct=N`, a power of two.
    pub pack_struct: Option<u64>,
    /// `-fms-extensions`: a tag or a typedef name may declare an anonymous member.
    pub ms_extensions: bool,
    /// `-fkeep-inline-functions`.
    pub keep_inline_functions: bool,
    /// `-flax-vector-conversions`.
    pub lax_vector_conversions: bool,
}
