// Unwinds from every kind of frame.
// targets: aarch64
#include "../allocation/support/unwinding.h"
