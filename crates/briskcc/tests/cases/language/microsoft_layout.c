// targets: x86_64
#include <stddef.h>
#include <string.h>

#define MS __attribute__((ms_struct))
struct MS mixed { char a : 3; int b : 4; short c : 2; char d; };
struct MS shared { int a : 20; unsigned b : 12; int c : 1; };
struct MS after_zero { char a : 1; long : 0; char b; };
struct MS ignored_zero { char a; long : 0; char b; };
struct MS __attribute__((packed)) packed { char a; int b : 3; char c; };
struct __attribute__((gcc_struct)) usual { char a : 3; int b : 4; };

_Static_assert(sizeof(struct mixed) == 12 && offsetof(struct mixed, d) == 10, "");
_Static_assert(sizeof(struct shared) == 8, "");
_Static_assert(sizeof(struct after_zero) == 16 && offsetof(struct after_zero, b) == 8, "");
_Static_assert(sizeof(struct ignored_zero) == 2, "");
_Static_assert(sizeof(struct packed) == 6 && offsetof(struct packed, c) == 5, "");
_Static_assert(sizeof(struct usual) == 4, "");

int main(void) {
    static struct mixed value = {.a = 1, .b = 5};
    value.c = 1;
    return memcmp(&value, "\1\0\0\0\5\0\0\0\1\0\0", 12);
}
