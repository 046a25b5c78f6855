// targets: aarch64
// flags: -pthread
#include "support/atomics.h"
