#define SIZE 16
#include "support/vectors.h"
