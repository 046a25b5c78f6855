// targets: x86_64
#include <string.h>

struct inner { char tag; short number; };
struct outer {
    unsigned low : 3, : 6, high : 9;
    union { char small; struct inner large; } either;
    struct inner list[2];
    long double real;
};

int main(void) {
    struct outer objects[2], *next = objects;
    memset(objects, 0xff, sizeof objects);
    __builtin_clear_padding(next++);
    const char *expected = "\x07\xfe\x03\0" "\xff\0\xff\xff" "\xff\0\xff\xff\xff\0\xff\xff"
                           "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0" "\xff\xff";
    return next != objects + 1 || memcmp(objects, expected, sizeof *objects + 2);
}
