/* Integer types of given widths (C23 7.22): the C library's, if there is one. */
#ifndef _BRISKCC_STDINT_H
#define _BRISKCC_STDINT_H
#if __STDC_HOSTED__ && __has_include_next(<stdint.h>)
#include_next <stdint.h>
#else
#include <stdint-gcc.h>
#endif
#endif
