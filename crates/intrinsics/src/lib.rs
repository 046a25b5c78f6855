//! `<immintrin.h>`, `<arm_neon.h>` and their families. The build script writes them from the folders `headers`
//! and `table`, whose README explains how.

macro_rules! architecture {
    ($arch:ident) => {
        pub mod $arch {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($arch), "/headers.rs"));

            /// A line `CALL(result, name, call)` for each intrinsic of the tables, from which a test can call them all.
            pub const CALLS: &str = include_str!(concat!(env!("OUT_DIR"), "/", stringify!($arch), "/calls.h"));
        }
    };
}

architecture!(aarch64);
architecture!(x86_64);
