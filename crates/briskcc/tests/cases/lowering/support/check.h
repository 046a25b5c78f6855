#include <stdio.h>
#include <stdlib.h>
#define CHECK(ok) ((ok) ? (void)0 : (printf("line %d: %s\n", __LINE__, #ok), exit(1)))
