# Each case writes as many bytes as it is told to, and is stopped only past the end of its object or member.

cat > fortify.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct user { int id; char name[8], rest[24]; struct { char rows[2][4]; int end; } inner; char tail[1]; };
struct user global;
__attribute__((alloc_size(2, 3), noinline)) static void *get(char unused, int count, size_t each, long more) {
    return malloc(count * each + more);
}
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
int main(int count, char **words) {
    int length = atoi(words[2]), eight = count + 5;
    char text[64] = "", variable[eight], array[10], *fixed = realloc(malloc(1), 8), *dynamic = calloc(eight, 1);
    struct user local, *volatile hidden = malloc(200), *far = hidden;
    memset(text, 'x', length - 1);
    switch (atoi(words[1])) {
    case 0: strcpy(array + 2, text); break;
    case 1: strcpy(fixed, text); break;
    case 2: strcpy(local.name, text); break;
    case 3: sprintf(global.name, "%s", text); break;
    case 4: strcpy(far->name, text); break;
    case 5: snprintf(&far->rest[16], length, "%s", text); break;
    case 6: strncpy(far->rest + 16, text, length); break;
    case 7: memcpy(dynamic, text, length); break;
    case 8: strcpy(variable, text); break;
    case 9: memset(array + (count - 1), 1, length); break;
    case 10: strcpy(fixed = get(0, 2, 4, count), text); break;
    case 11: strcpy(far->tail, text); memcpy(far->name, text, length); memset(local.name, 1, length); break;
    }
    USE(&local); USE(array); USE(variable); USE(fixed); USE(dynamic);
}
END

# stopped LEVEL: the cases that a ninth byte stops.
stopped() {
    $CC -O2 -fchecking -D_FORTIFY_SOURCE=$1 fortify.c -o fortify
    for case in {0..11}; do
        ./fortify $case 8 || echo "false alarm in $case"
        (./fortify $case 9) 2> messages || { grep -q 'buffer overflow' messages && echo -n "$case "; }
    done 2> more_messages
}
same '0 1 10 ' "$(stopped 1)"
same '0 1 2 3 4 5 6 10 ' "$(stopped 2)"
same '0 1 2 3 4 5 6 7 8 9 10 ' "$(stopped 3)"
