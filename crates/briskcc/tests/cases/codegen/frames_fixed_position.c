// flags: -fno-pic -no-pie
#include "support/frames.h"
