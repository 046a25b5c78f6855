// The probes of a large frame must not destroy a value that was computed before the prologue.
// flags: -fstack-clash-protection
__attribute__((noinline)) void fill(volatile char *bytes) { bytes[9000] = 3; }

__attribute__((noinline)) long late(volatile long *p, long a, long b, long c, long d, long e) {
    long v = p[0], w = p[1], x = p[2];
    if (v + w == x) return 0;
    volatile char bytes[10000];
    fill(bytes);
    return bytes[9000] + p[0] + a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * v + 13 * w + 17 * x;
}

int main(void) {
    long values[] = {1, 2, 4};
    return late(values, 1, 1, 1, 1, 1) != 127;
}
