/* Prints every layout, and calls the library, through whichever header it is given. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include HEADER
#include "lists.h"

static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_to(stdout, format, arguments);
    va_end(arguments);
}

int main(void) {
#define RECORD(type) say(#type " %zu %zu\n", sizeof(type), _Alignof(type));
    RECORDS(RECORD)
#define FIELD(type, field) { \
        static type object; \
        object.field = -1; \
        for (size_t at = 0; at < sizeof object; at++) say("%02x", ((unsigned char *)&object)[at]); \
        say(" " #field " %d\n", object.field < 0); \
    }
    FIELDS(FIELD)
    double grid[2][3] = {{0}, {0, 0, 9}};
    say("%d %g %g %d %d %g %d\n", per_thread, origin[1].y, add_spaced((struct spaced){1, 2}), renamed(4), halve(7).rem,
        corner(2, 3, &grid), old_style(3, 2.0));
    say("%d %ld %ld\n", FEW, LEAST, MOST);
}
