// The ways of passing for which a back end has to make up a record, or must keep C from promoting.
#include <stdarg.h>

typedef struct { long a; double b; } mixed;
typedef struct { float a, b, c; } floats;
typedef struct { float only; } single;
typedef struct { char bytes[3]; } tiny;
typedef struct { long words[5]; } large;
typedef struct { long double value; } extended;

mixed swap(mixed);
floats scale(floats, float);
large reverse(large);
long late(long, long, long, long, long, mixed, __int128, tiny, extended);
double variadic(int, ...);

#ifdef CALLEE
mixed swap(mixed m) { return (mixed){m.b, m.a}; }
floats scale(floats f, float by) { return (floats){f.a * by, f.b * by, f.c * by}; }
large reverse(large l) { return (large){{l.words[4], l.words[3], l.words[2], l.words[1], l.words[0]}}; }

long late(long a, long b, long c, long d, long e, mixed m, __int128 wide, tiny t, extended x) {
    return a + b + c + d + e + m.a * 10 + m.b * 100 + (wide >> 64) * 1000 + t.bytes[2] * 10000 + x.value * 100000;
}

double variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = va_arg(list, single).only;
    sum += va_arg(list, large).words[4];
    return sum + va_arg(list, double) + count;
}
#else
int main(void) {
    mixed m = swap((mixed){1, 2});
    floats f = scale((floats){1, 2, 3}, 2);
    large l = reverse((large){{1, 2, 3, 4, 5}});
    if (m.a != 2 || m.b != 1 || f.a != 2 || f.c != 6 || l.words[0] != 5 || l.words[4] != 1) return 1;
    if (late(1, 1, 1, 1, 1, m, (__int128)3 << 64, (tiny){{0, 0, 4}}, (extended){5}) != 543125) return 2;
    return variadic(3, (single){0.5f}, l, 0.25) != 4.75;
}
#endif
