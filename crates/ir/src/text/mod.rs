//! The IR as text, for dumps, tests and `.ir` files. What is printed can be read back, less locations.
//!
//! ```text
//! symbol @total object defined size 8 align 8      ; a symbol that is not declared is external
//!
//! function @sum(i64 restrict, i64) -> i32 {
//!   slot slot0 size 4 align 4 "x"
//! b0(v0: i64, v1: i64):
//!   jump b1(0, 0)
//! b1(v3: i64, v4: i32):
//!   v5 = add i64 v0, v3 in_object                   ; attributes follow the operands
//!   v6 = load i32 [v5 + 8] int field 8
//!   v7 = call @combine(i32 v4, i32 v6) -> i32
//!   v8 = add i64 v3, 4 nsw
//!   branch i64 ult v8, v1, b1(v8, v7) 90%, b2 10%
//! b2:
//!   return v7
//! }
//! ```
//!
//! When reading, any word can name a value, a block or a slot. `1.5` is an `f64` and `1.5f` an `f32`.

mod parse;
mod parse_symbol;
mod print;
mod print_symbol;
mod scanner;

use brisk_symbols::{Linkage, SymbolKind, TlsModel, Visibility};
pub use parse::parse;
pub use print::{function, graph, instruction};
pub use print_symbol::module;
pub use scanner::ParseError;

use crate::{Flags, Probability};

type Words<T> = &'static [(&'static str, T)];

const FLAGS: Words<Flags> =
    &[("nsw", Flags::NO_SIGNED_WRAP), ("in_object", Flags::IN_OBJECT), ("exact", Flags::EXACT), ("tail", Flags::TAIL)];
const KINDS: Words<SymbolKind> =
    &[("function", SymbolKind::Function), ("object", SymbolKind::Object), ("label", SymbolKind::Label)];
const LINKAGES: Words<Linkage> = &[("internal", Linkage::Internal), ("weak", Linkage::Weak)];
const VISIBILITIES: Words<Visibility> = &[
    ("protected", Visibility::Protected),
    ("hidden", Visibility::Hidden),
    ("internal_visibility", Visibility::Internal),
];
const TLS_MODELS: Words<TlsModel> = &[
    ("global_dynamic", TlsModel::GlobalDynamic),
    ("local_dynamic", TlsModel::LocalDynamic),
    ("initial_exec", TlsModel::InitialExec),
    ("local_exec", TlsModel::LocalExec),
];

fn word_for<T: PartialEq>(words: Words<T>, item: T) -> Option<&'static str> {
    words.iter().find(|(_, its)| *its == item).map(|&(word, _)| word)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// Thousandths of a percent are fine enough to name every probability.
fn probability_of(thousandths: u64) -> Probability {
    Probability((thousandths * u64::from(u16::MAX) / 100_000) as u16)
}
