#include "support/bits.h"
