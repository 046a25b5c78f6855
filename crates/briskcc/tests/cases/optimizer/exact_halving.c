/* A division after a test of the low bits becomes a shift only where those bits are zero. */
__attribute__((noipa)) static long even(long x) { return x % 2 == 0 ? x / 2 : 3 * x + 1; }
__attribute__((noipa)) static long odd(long x) { return x & 1 ? x / 2 : x + 1; }
__attribute__((noipa)) static int too_few_bits(int x) { return x & 5 ? x + 1 : x / 4; }
__attribute__((noipa)) static int other(int x, int y) { return x % 4 ? x : y / 4; }

int main(void) {
    return even(-6) != -3 || even(-3) != -8 || odd(-3) != -1 || too_few_bits(-6) != -1 || other(4, -5) != -1;
}
