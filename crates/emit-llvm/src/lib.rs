//! The back end that writes LLVM IR.
