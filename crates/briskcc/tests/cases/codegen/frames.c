#include "support/frames.h"
