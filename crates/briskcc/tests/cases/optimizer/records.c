// Records keep their values when they are split, packed for calls and taken apart again.
#include <stdlib.h>
#include <string.h>

typedef struct { float x, y, z; } Vector;
typedef struct { int count; float weight; } Mixed;
typedef struct { union { int number; double real; void *pointer; } u; long tag; } Value;
typedef struct { long a, b, c; } Large;

static Vector add(Vector p, Vector q) { return (Vector){p.x + q.x, p.y + q.y, p.z + q.z}; }
static Mixed bump(Mixed m, int up) { if (up) m.count++; else m.weight *= 2; return m; }
static Value make(double real) { return real == (int)real ? (Value){{.number = real}, 0} : (Value){{.real = real}, 1}; }
__attribute__((noipa)) static long total(Large l) { l.a += l.b; return l.a + l.c; }

__attribute__((noipa)) static Vector sum(const Vector *v, int n) {
    Vector s = {0};
    for (int i = 0; i < n; i++) s = add(s, v[i]);
    return s;
}

__attribute__((noipa)) static void bump_all(Mixed *m, unsigned bits) {
    Mixed local = *m;
    for (; bits; bits >>= 1) local = bump(local, bits & 1);
    *m = local;
}

__attribute__((noipa)) static double round_trip(double real) {
    Value v = make(real);
    return v.tag ? v.u.real : v.u.number;
}

__attribute__((noipa)) static long passes_copy(long x) {
    Large l = {x, 2, 3};
    return (l.a > 5 ? total(l) : 0) + l.a;
}

__attribute__((noipa)) static void through_buffer(char *to, const char *from) {
    char buffer[16];
    memcpy(buffer, from, 16);
    memcpy(to, buffer, 16);
}

int main(void) {
    Vector s = sum((Vector[]){{1, 2, 3}, {10, 20, 30}}, 2);
    if (s.x != 11 || s.y != 22 || s.z != 33) abort();
    Mixed m = {-1, 1.5f};
    bump_all(&m, 0x13);
    if (m.count != 2 || m.weight != 6) abort();
    if (round_trip(-3) != -3 || round_trip(0.5) != 0.5) abort();
    if (passes_copy(10) != 25 || passes_copy(1) != 1) abort();
    char text[] = "0123456789abcdefgh";
    through_buffer(text + 1, text);
    return strcmp(text, "00123456789abcdefh");
}
