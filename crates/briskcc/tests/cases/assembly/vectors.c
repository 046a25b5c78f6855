// Vectors that are built, copied, shifted, compared and shuffled as whole registers agree with their lanes.
#define CHECK(lane, bytes, ...) { \
    typedef lane V __attribute__((vector_size(bytes))); \
    enum { N = bytes / sizeof(lane) }; \
    lane p = seed, q = -seed - 1; \
    V built = {p, 2}, known = {-1, 2}, same = p - (V){0}, mixed, copy; \
    volatile V kept = built; \
    for (int i = 0; i < N; i++) mixed[i] = i % 3 ? q * i : p; \
    copy = kept; \
    __auto_type less = mixed < same; \
    __auto_type differs = mixed != built; \
    for (int i = 0; i < N; i++) { \
        if (copy[i] != (i == 0 ? p : i == 1 ? 2 : 0) || known[i] != (i == 0 ? (lane)-1 : i == 1 ? 2 : 0)) return __LINE__; \
        if (less[i] != -(mixed[i] < p) || differs[i] != -(mixed[i] != built[i])) return __LINE__; \
        __VA_ARGS__ \
    } \
}
#define SHIFTS if ((mixed >> 3)[i] != mixed[i] >> 3 || (same << (seed & 3))[i] != (lane_of(same))(p << (seed & 3))) return __LINE__;
#define lane_of(vector) __typeof__(vector[0])
#define ALL(lane, ...) CHECK(lane, 16, __VA_ARGS__) CHECK(lane, 32, __VA_ARGS__) CHECK(lane, 64, __VA_ARGS__) CHECK(lane, 128, __VA_ARGS__)

typedef int Four __attribute__((vector_size(16)));
typedef float Floats __attribute__((vector_size(16)));
volatile int source = 5;

static int check(int seed) {
    ALL(signed char, SHIFTS)
    ALL(unsigned char, SHIFTS)
    ALL(short, SHIFTS)
    ALL(unsigned, SHIFTS)
    ALL(long, SHIFTS)
    ALL(float)
    ALL(double)
    CHECK(short, 8, SHIFTS)
    return 0;
}

int main(void) {
    int n = source;
    Four a = {n, n + 1, 7, n + 3}, counted = {n++, n++, n++, n++}, repeated = {n, n, n, n};
    Four b = __builtin_shufflevector(a, repeated, 3, 4, 0, 2), c = __builtin_shuffle(a, (Four){1, 1, 7, 2});
    Floats f = __builtin_convertvector(b, Floats);
    if (b[0] != 8 || b[1] != 9 || b[2] != 5 || b[3] != 7 || c[0] != 6 || c[2] != 8 || f[1] != 9) return 1;
    if (counted[0] + counted[1] + counted[2] + counted[3] != 26) return 2;
    return check(source);
}
