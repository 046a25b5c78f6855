// targets: aarch64
// flags: -fomit-frame-pointer -fstack-clash-protection -fstack-protector-all
#include "../allocation/support/unwinding.h"
