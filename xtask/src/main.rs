//! Benchmarks and long test suites of briskcc.

fn main() {}
