// flags: -fopenmp
// mode: abi
// A named lock, a threadprivate variable and an orphaned loop are the same to both compilers.
#include "support/check.h"

extern int own;
#pragma omp threadprivate(own)
void work(int *count, omp_nest_lock_t *lock);

#ifdef CALLEE
int own;
void work(int *count, omp_nest_lock_t *lock) {
    CHECK(own == omp_get_thread_num() + 1 && sizeof *lock == 16);
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 3000; i++)
#pragma omp critical(counting)
        ++*count;
}
#endif

#ifdef CALLER
int main(void) {
    int count = 0;
    omp_nest_lock_t lock;
#pragma omp parallel num_threads(3)
    {
        own = omp_get_thread_num() + 1;
        work(&count, &lock);
        for (int i = 0; i < 1000; i++)
#pragma omp critical(counting)
            count++;
    }
    CHECK(count == 6000);
}
#endif
