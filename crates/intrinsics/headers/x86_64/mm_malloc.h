#include <stdlib.h>

/* <stdlib.h> hides it in a strict dialect. */
extern int posix_memalign(void **, size_t, size_t);

static __inline void *_mm_malloc(size_t __size, size_t __alignment) {
    void *__memory;
    int __is_small = __alignment == 1 || __alignment == 2 || __alignment == 4;
    return posix_memalign(&__memory, __is_small ? sizeof(void *) : __alignment, __size) == 0 ? __memory : (void *)0;
}

static __inline void _mm_free(void *__memory) { free(__memory); }
