// targets: x86_64
// flags: -lm
// An operation on 64 bits must not fault, or raise an exception, over the rest of an SSE register.
#include <fenv.h>
#include <sys/mman.h>
#include <xmmintrin.h>

int main(void) {
    char *pages = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *last = pages + 4088;
    volatile __m128 half_valid = {1, 2, __builtin_nanf(""), 1e30f};
    mprotect(pages + 4096, 4096, PROT_NONE);
    _mm_maskmove_si64(_mm_set1_pi8(7), _mm_setr_pi8(-1, 0, 0, 0, 0, 0, 1, -128), last);
    feclearexcept(FE_INVALID);
    volatile __m64 rounded = _mm_cvtps_pi32(half_valid), truncated = _mm_cvttps_pi32(half_valid);
    return !(*(long *)last == 0x0700000000000007 && (long)rounded == 0x200000001 && (long)truncated == 0x200000001
             && !fetestexcept(FE_INVALID));
}
