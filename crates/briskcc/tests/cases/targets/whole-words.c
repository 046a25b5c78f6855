// targets: x86_64
// An int on the stack fills its word, so a plain 0 can end a list of pointers.
#include <stdarg.h>

__attribute__((noipa)) static int count(const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int found = 1;
    while (found < 9 && va_arg(rest, char *)) found++;
    return found;
}

int main(int argc, char **argv) {
    char *a = argv[0];
    if (count(a, a, a, a, a, a, a, a, a) != 9 || count(a, a, a, a, a, a, a, 0) != 7) return 1;
    return count(a, a, a, a, a, a, a, a, a) != 9 || count(a, a, a, a, a, a, a, argc - 1) != 7;
}
