// targets: x86_64
// Steps through functions with every kind of frame, and unwinds at each instruction.
#include "support/unwinding.h"
