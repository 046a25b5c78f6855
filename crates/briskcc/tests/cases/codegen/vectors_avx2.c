// flags: -mavx2
// needs-cpu: avx2
#define SIZE 32
#include "support/vectors.h"
