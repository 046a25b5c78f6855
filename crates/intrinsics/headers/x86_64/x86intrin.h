#include <ammintrin.h>
#include <immintrin.h>

#define _m_prefetch(address) __builtin_prefetch((address), 0, 3)
#define _m_prefetchw(address) __builtin_prefetch((address), 1, 3)
