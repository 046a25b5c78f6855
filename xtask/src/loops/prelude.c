/* What every random loop program starts with. */
int printf(const char *, ...);
int abs(int);
void *memcpy(void *, const void *, unsigned long);

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned u32;
typedef int i32;
typedef unsigned long u64;
typedef long i64;
typedef unsigned __int128 u128;
typedef float f32;
typedef double f64;

struct state {
    int count;
    u32 total;
    union { u8 bytes[8]; u64 word; } both;
    u128 wide;
};

static u64 checksum, noise, global;

#define KERNEL __attribute__((noinline)) void
#define MIN(x, y) ({ __auto_type first = (x); __auto_type second = (y); first < second ? first : second; })
#define MAX(x, y) ({ __auto_type first = (x); __auto_type second = (y); first > second ? first : second; })
#define TO_INT(x) ({ __auto_type real = (x); (int)((real > -1e6f) & (real < 1e6f) ? real : 0); })
#define SAVE_POINTERS typeof(&*a) from = a; typeof(&*b) from_b = b; typeof(&*c) from_c = c;
#define RESTORE_POINTERS a = from, b = from_b, c = from_c;
#define KEEP(x) _Generic((x), f32: keep_real, f64: keep_real, default: keep)(x)

KERNEL keep(u64 bits) { checksum = (checksum ^ bits ^ checksum >> 29) * 0x9e3779b97f4a7c15; }

KERNEL keep_real(f64 real) {
    u64 bits = 1;
    if (real == real) memcpy(&bits, &real, sizeof bits);
    keep(bits);
}

KERNEL touch(struct state *s) { global += s->total++; }

static u64 draw(void) {
    noise = noise * 6364136223846793005 + 1442695040888963407;
    return noise >> 61 ? noise ^ noise >> 32 : (noise >> 40) % 5 - 2;
}

/* Three areas of each type, for pointers that must be apart. A pointer starts in the middle of one. */
enum { AREA = 1400, MIDDLE = 420, TABLE = 128 };
#define POOL(type, value) \
    static type pool_##type[3 * AREA], table_##type[TABLE]; \
    KERNEL fill_##type(void) { \
        for (int i = 0; i < 3 * AREA; i++) table_##type[i % TABLE] = pool_##type[i] = value; \
    } \
    KERNEL keep_##type(void) { \
        for (int i = 0; i < 3 * AREA; i++) KEEP(pool_##type[i]); \
        for (int i = 0; i < TABLE; i++) KEEP(table_##type[i]); \
    }
POOL(u8, draw()) POOL(i8, draw()) POOL(u16, draw()) POOL(i16, draw())
POOL(u32, draw()) POOL(i32, draw()) POOL(u64, draw()) POOL(i64, draw())
POOL(f32, (i8)draw() / 3.0f) POOL(f64, (i16)draw() / 7.0)

static const struct { int n, k, b, c; } calls[] = {
    {0, 0, AREA, 2 * AREA},  {1, 3, AREA, 2 * AREA},  {7, 1, AREA, 2 * AREA},  {16, 0, AREA, 2 * AREA},
    {33, 2, AREA, 2 * AREA}, {64, 0, AREA, 2 * AREA}, {95, 5, AREA, 2 * AREA}, {65, 1, AREA, 2 * AREA},
    {40, 0, 0, 0},           {37, 1, 1, -1},          {70, 4, -3, 3},          {50, 2, 4, -8},
    {67, 0, -15, 16},        {90, 7, 31, -32},        {48, 0, 47, -48},        {35, 1, -7, AREA},
};

#define TEST(number, A, B, C, apart) \
    static void test##number(void) { \
        checksum = global = noise = 0; \
        for (int call = 0; call < (apart ? 8 : 16); call++) { \
            struct state s = {calls[call].n / 4 * 3, call, {{call}}}; \
            if (call % 2 == 0) fill_##A(), fill_##B(), fill_##C(); \
            kernel##number(pool_##A + MIDDLE, pool_##B + MIDDLE + calls[call].b, pool_##C + MIDDLE + calls[call].c, \
                           calls[call].n, calls[call].k, &s); \
            keep(s.total), keep(s.both.word), keep(s.wide), keep(s.wide >> 64), keep(global); \
            if (call % 2) keep_##A(), keep_##B(), keep_##C(); \
        } \
        printf("kernel %d = %lx\n", number, checksum); \
    }
