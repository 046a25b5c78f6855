//! Machine IR and the register allocator of the optimizing tier.
