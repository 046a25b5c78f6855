// flags: -masm=intel
// The intrinsics work whatever the dialect is.
#include <cpuid.h>
#include <x86intrin.h>

asm(".globl nine\nnine: mov eax, 9\nret");
int nine(void);

int main(void) {
    int x = 1, y = 20;
    asm("add %0, %1" : "+r"(x) : "m"(y));
    unsigned a, b, c, d, sum;
    __m128i lanes = _mm_sub_epi32(_mm_max_epu8(_mm_set1_epi32(x), _mm_setr_epi32(0, 30, 0, 0)), _mm_set1_epi32(nine()));
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(d & bit_SSE2) || !_addcarry_u32(1, -1, 5, &sum) || sum != 5) return 1;
    return !(_mm_cvtsi128_si32(lanes) == 12 && _mm_extract_epi16(lanes, 2) == 21);
}
