// flags: -fPIC -pthread
// library: support/thread_locals.c
#include <pthread.h>
#include "support/check.h"

extern __thread int general, initial __attribute__((tls_model("initial-exec")));
static __thread long own[3] = {1, 2, 3};
__thread int fixed __attribute__((tls_model("local-exec"))) = 4;
int bump(int by);

static void *run(void *argument) {
    int by = (intptr_t)argument;
    CHECK(bump(by) == 30 + by && general == 10 + by && initial == 20 + by);
    CHECK((own[by] += by) == 2 * by + 1 && (fixed += by) == 4 + by);
    return 0;
}

int main(void) {
    pthread_t thread;
    run((void *)1);
    CHECK(!pthread_create(&thread, 0, run, (void *)2) && !pthread_join(thread, 0));
    CHECK(general == 11 && own[2] == 3);
}
