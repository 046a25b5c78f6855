// targets: x86_64
// flags: -fno-omit-frame-pointer -fstack-clash-protection
#include "support/unwinding.h"
