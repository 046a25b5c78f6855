// flags: -fno-omit-frame-pointer -fstack-clash-protection
#include "support/unwinding.h"
