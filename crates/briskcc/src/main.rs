//! A fast C compiler with gcc's command line.

fn main() {}
