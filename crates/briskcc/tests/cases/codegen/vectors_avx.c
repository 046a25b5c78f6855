// flags: -mavx
// needs-cpu: avx
#define SIZE 32
#include "support/vectors.h"
