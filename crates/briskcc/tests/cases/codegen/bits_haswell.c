// flags: -march=haswell
// needs-cpu: avx2
#include "support/bits.h"
