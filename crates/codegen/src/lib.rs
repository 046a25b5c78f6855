//! Frames, machine IR and register allocation for briskcc.
