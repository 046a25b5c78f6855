// flags: -fstack-protector-strong -fstack-clash-protection -fcf-protection -fno-plt
#include "support/frames.h"
