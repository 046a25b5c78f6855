static inline __attribute__((always_inline, target("avx2"))) int wide(int x) { return x + 1; }
int narrow(int x) {
    return wide(x); // error: target specific option mismatch
}
