// targets: aarch64
// flags: -pthread -march=armv8.1-a
#include "support/atomics.h"
