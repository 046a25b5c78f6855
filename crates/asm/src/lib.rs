//! The assembler of briskcc: directives, labels and macros.
