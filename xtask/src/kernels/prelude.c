/* What every program of random kernels starts with. Unused inline functions cost gcc nothing. */
int printf(const char *, ...);
int abs(int);
int memcmp(const void *, const void *, unsigned long);
void *memcpy(void *, const void *, unsigned long);
void *memmove(void *, const void *, unsigned long);
void *memset(void *, int, unsigned long);
void *malloc(unsigned long);
void free(void *);
int _setjmp(long *) __attribute__((returns_twice));
void _longjmp(long *, int) __attribute__((noreturn));

#define NAME(name, type) \
    typedef type name, name##_v8 __attribute__((vector_size(8))), name##_v16 __attribute__((vector_size(16))), \
        name##_v32 __attribute__((vector_size(32))), name##_loose __attribute__((may_alias, aligned(1)));
NAME(u8, unsigned char) NAME(i8, signed char) NAME(u16, unsigned short) NAME(i16, short)
NAME(u32, unsigned) NAME(i32, int) NAME(u64, unsigned long) NAME(i64, long) NAME(f32, float) NAME(f64, double)
typedef unsigned __int128 u128;
typedef __int128 i128;

static u64 checksum, noise, global;

#define KERNEL __attribute__((noinline)) void
#define APART static inline __attribute__((noinline))
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define WIDE(high, low) ((u128)high << 64 | low)
#define MIN(x, y) ({ __auto_type first = (x); __auto_type second = (y); first < second ? first : second; })
#define MAX(x, y) ({ __auto_type first = (x); __auto_type second = (y); first > second ? first : second; })
#define TO_INT(x) ({ __auto_type real = (x); (int)((real > -1e6f) & (real < 1e6f) ? real : 0); })
/* The bits of a NaN are not specified, so none may be looked at. */
#define ORDERED(x) ({ __auto_type real = (x); real == real ? real : 1; })
#define KEEP(x) _Generic((x), f32: keep_real, f64: keep_real, default: keep)(x)

static inline void mix(u64 bits) { checksum = (checksum ^ bits ^ checksum >> 29) * 0x9e3779b97f4a7c15; }
APART void keep(u64 bits) { mix(bits); }
APART void keep_wide(u128 bits) { mix(bits), mix(bits >> 64); }
APART void keep_on_exit(u32 *variable) { mix(*variable); }

APART void keep_real(f64 real) {
    u64 bits = 1;
    if (real == real) memcpy(&bits, &real, sizeof bits);
    mix(bits);
}

APART void keep_bytes(const void *bytes, int count) {
    for (int i = 0; i < count; i++) checksum = checksum * 1000003 + ((const u8 *)bytes)[i];
}

APART void *hide(void *volatile pointer) { return pointer; }
APART void jump_if(long *buffer, int is_wanted) { if (is_wanted) _longjmp(buffer, 2); }

/* Small numbers and those beside a power of two are where faults are. */
APART u64 draw(void) {
    noise = noise * 6364136223846793005 + 1442695040888963407;
    u64 near = (noise >> 40) % 5 - 2, power = 1ul << ((noise >> 50 & 63) | (noise >> 56 & 1) * 7);
    switch (noise >> 61) {
    case 0: return near;
    case 1: return (noise >> 40) % 20;
    case 2: return power + near;
    case 3: return near - power;
    default: return noise ^ noise >> 32;
    }
}

APART u128 draw_wide(void) {
    u128 low = (i64)draw();
    return noise >> 33 & 1 ? low : low + ((u128)draw() << 64);
}

APART f64 draw_real(void) {
    static const f64 odd[] = {0.0, -0.0, __builtin_inf(), -__builtin_inf(), __builtin_nan(""), 1e-310, 1e300, 0.5};
    i64 whole = draw();
    return (noise >> 33 & 7) == 0 ? odd[whole & 7] : noise >> 36 & 1 ? whole : (i16)whole / 7.0;
}

/* The rest is for the kernels of loops. */
struct state {
    int count;
    u32 total;
    union { u8 bytes[8]; u64 word; } both;
    u128 wide;
};

#define SAVE_POINTERS typeof(&*a) from = a; typeof(&*b) from_b = b; typeof(&*c) from_c = c;
#define RESTORE_POINTERS a = from, b = from_b, c = from_c;

APART void touch(struct state *s) { global += s->total++; }

/* Three areas of each type, for pointers that must be apart. A pointer starts in the middle of one. */
enum { AREA = 1400, MIDDLE = 420, TABLE = 128 };
#define POOL(type, value) \
    static type pool_##type[3 * AREA], table_##type[TABLE]; \
    APART void fill_##type(void) { \
        for (int i = 0; i < 3 * AREA; i++) table_##type[i % TABLE] = pool_##type[i] = value; \
    } \
    APART void keep_##type(void) { \
        for (int i = 0; i < 3 * AREA; i++) KEEP(pool_##type[i]), KEEP(table_##type[i % TABLE]); \
    }

static const struct { int n, k, b, c; } calls[] = {
    {0, 0, AREA, 2 * AREA},  {1, 3, AREA, 2 * AREA},  {7, 1, AREA, 2 * AREA},  {16, 0, AREA, 2 * AREA},
    {33, 2, AREA, 2 * AREA}, {64, 0, AREA, 2 * AREA}, {95, 5, AREA, 2 * AREA}, {65, 1, AREA, 2 * AREA},
    {40, 0, 0, 0},           {37, 1, 1, -1},          {70, 4, -3, 3},          {50, 2, 4, -8},
    {67, 0, -15, 16},        {90, 7, 31, -32},        {48, 0, 47, -48},        {35, 1, -7, AREA},
};

#define TEST(number, A, B, C, apart) \
    static void test##number(void) { \
        for (int call = 0; call < (apart ? 8 : 16); call++) { \
            struct state s = {calls[call].n / 4 * 3, call, {{call}}}; \
            if (call % 4 == 0) fill_##A(), fill_##B(), fill_##C(); \
            kernel##number(pool_##A + MIDDLE, pool_##B + MIDDLE + calls[call].b, pool_##C + MIDDLE + calls[call].c, \
                           calls[call].n, calls[call].k, &s); \
            keep_bytes(&s, sizeof s), keep(global); \
            if (call % 4 == 3) keep_##A(), keep_##B(), keep_##C(); \
        } \
    }

static void report(int number, void test(void)) {
    checksum = global = noise = 0;
    test();
    printf("kernel %d = %lx\n", number, checksum);
}
