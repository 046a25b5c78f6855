// flags: -finstrument-functions -finstrument-functions-exclude-function-list=skip,other
// stdout: >main >outer >inner <inner >clean <clean <outer 7 <main
#include <stdio.h>

int main(void);
static inline int inner(int x) { return x + 1; }
static void clean(int *unused) {}
static int skipped(void) { return 1; }

static int outer(int x) {
    int held __attribute__((cleanup(clean))) = x;
    if (x)
        return inner(held) + skipped();
    return 0;
}

__attribute__((no_instrument_function)) static const char *name(void *function, void *caller) {
    return !caller ? "?" : function == main ? "main" : function == outer ? "outer" : function == inner ? "inner" : "clean";
}

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *caller) {
    printf(">%s ", name(function, caller));
}

void __cyg_profile_func_exit(void *function, void *caller) { printf("<%s%c", name(function, caller), function == main ? '\n' : ' '); }
void __cyg_profile_func_exit(void *, void *) __attribute__((__no_instrument_function__));

int main(void) { printf("%d ", outer(5)); }
