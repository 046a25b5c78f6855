// mode: assembly
// has: vpshufb %ymm
// has: vpaddd
// has: vpmovmskb
// lacks: call
// lacks: (%rsp)
#include <immintrin.h>

__attribute__((target("avx2"))) int search(const __m256i *p, const __m256i *q) {
    __m256i a = _mm256_loadu_si256(p), b = _mm256_slli_epi32(_mm256_loadu_si256(q), 3);
    return _mm256_movemask_epi8(_mm256_add_epi32(_mm256_shuffle_epi8(a, b), a));
}
