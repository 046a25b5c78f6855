// mode: abi
// targets: x86_64 aarch64
/* Each kind of argument is passed after every count of others that matters: in registers, where they run out, and on
   the stack between narrow neighbours; as a fixed and as a variadic argument; and as a result. */
int printf(const char *, ...);
void exit(int);

typedef float float2 __attribute__((vector_size(8)));
typedef int int4 __attribute__((vector_size(16)));
#define RECORD(name, ...) typedef struct { __VA_ARGS__ } name;
RECORD(one_byte, signed char a;)
RECORD(three_bytes, signed char a[3];)
RECORD(twelve_bytes, int a[3];)
RECORD(mixed, long a; double b;)
RECORD(large, long a[5];)
RECORD(aligned_member, _Alignas(16) long a; long b;)
typedef struct { long a, b; } __attribute__((aligned(16))) aligned_record;
RECORD(one_float, float a;)
RECORD(three_floats, float a, b[2];)
RECORD(four_doubles, _Complex double a; double b[2];)
RECORD(five_floats, float a[5];)
RECORD(two_long_doubles, long double a[2];)
RECORD(short_vectors, float2 a[3];)
RECORD(long_vectors, int4 a[2];)
typedef union { float a[2]; _Complex float b; } float_union;
typedef union { float a; unsigned : 0; } gapped_union;
RECORD(gapped_floats, float a; int : 0; float b;)

/* A name, an initializer, and a sum of the parts of `v`. */
#define KINDS(X) \
    X(long, -5, v) X(double, 2.5, v) WIDE(X) \
    X(float2, (float2){ 1 COMMA 2 }, v[0] * 3 + v[1]) X(int4, (int4){ 1 COMMA 2 COMMA 3 COMMA 4 }, v[0] * 9 + v[3]) \
    X(one_byte, { -3 }, v.a) X(three_bytes, { { 1 COMMA 2 COMMA -3 } }, v.a[0] * 7 + v.a[2]) \
    X(twelve_bytes, { { 4 COMMA 5 COMMA 6 } }, v.a[0] * 7 + v.a[2]) X(mixed, { 7 COMMA 1.5 }, v.a * 2 + v.b) \
    X(large, { { 1 COMMA [4] = 9 } }, v.a[0] + v.a[4]++ * 3) X(aligned_member, { 3 COMMA 4 }, v.a * 5 + v.b) \
    X(aligned_record, { 5 COMMA 6 }, v.a * 5 + v.b) X(one_float, { 1.25 }, v.a) \
    X(three_floats, { 1 COMMA { 2 COMMA 3 } }, v.a * 16 + v.b[0] * 4 + v.b[1]) \
    X(four_doubles, { 1 + 2i COMMA { 3 COMMA 4 } }, __real__ v.a * 64 + __imag__ v.a * 16 + v.b[0] * 4 + v.b[1]) \
    X(five_floats, { { 1 COMMA [4] = 2 } }, v.a[0] * 3 + v.a[4]) X(two_long_doubles, { { 3 COMMA 4 } }, v.a[0] * 5 + v.a[1]) \
    X(short_vectors, { { { 1 } COMMA [2] = { 0 COMMA 6 } } }, v.a[0][0] * 7 + v.a[2][1]) \
    X(long_vectors, { { { 1 } COMMA { 0 COMMA 0 COMMA 0 COMMA 8 } } }, v.a[0][0] * 9 + v.a[1][3]) \
    X(gapped_union, { 3 }, v.a) X(gapped_floats, { 3 COMMA 4 }, v.a * 5 + v.b) \
    X(float_union, { { 2 COMMA 5 } }, v.a[0] * 7 + v.a[1])
#define COMMA ,
/* clang 19 disagrees with itself on x86-64 when one register is left for it. */
#if defined __APPLE__ && defined __x86_64__
#define WIDE(X)
#else
#define WIDE(X) X(__int128, (__int128)77 << 64 | 3, (long)(v >> 64) * 2 + (long)v)
#endif

/* Before the argument come so many integers and as many floats, and then a byte. */
#define COUNTS(X, type) X(type, 0, ) X(type, 4, 1, 2, 3, 4, 1., 2., 3., 4., ) X(type, 6, 1, 2, 3, 4, 5, 6, 1., 2., 3., 4., 5., 6., ) \
    X(type, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1., 2., 3., 4., 5., 6., 7., 8., 9., )
#define BEFORE_0
#define BEFORE_4 long a1, long a2, long a3, long a4, float b1, float b2, float b3, float b4,
#define BEFORE_6 long a5, long a6, long a1, long a2, long a3, long a4, float b1, float b2, float b3, float b4, float b5, float b6,
#define BEFORE_9 long a7, long a8, int a9, long a5, long a6, long a1, long a2, long a3, short a4, \
    float b1, float b2, float b3, float b4, float b5, float b6, float b7, float b8, float b9,
#define FIXED(type, count) type fixed_##type##count(BEFORE_##count signed char byte, type value, short after, float last)
#define VARIADIC(type, count) type variadic_##type##count(BEFORE_##count int byte, ...)

static void check(int is_right, const char *what) {
    if (!is_right) printf("%s\n", what), exit(1);
}
#define SAMPLE(type, initializer, sum) \
    static double sum_##type(type v) { return sum; } \
    static type sample_##type = initializer;
KINDS(SAMPLE)
#define IS_SAMPLE(type, value) (sum_##type(value) == sum_##type(sample_##type))

signed char narrow_signed(int);
unsigned short narrow_unsigned(int);

#ifdef CALLEE
#define DEFINE(type, count, ...) \
    FIXED(type, count) { \
        check(byte == -7 && IS_SAMPLE(type, value) && after == -300 && last == .5, __func__); \
        return value; \
    } \
    VARIADIC(type, count) { \
        __builtin_va_list list; \
        __builtin_va_start(list, byte); \
        type value = __builtin_va_arg(list, type); \
        check(byte == -7 && IS_SAMPLE(type, value) && __builtin_va_arg(list, int) == -300, __func__); \
        check(__builtin_va_arg(list, double) == .5, __func__); \
        return value; \
    }
#define DEFINE_ALL(type, ...) COUNTS(DEFINE, type)
KINDS(DEFINE_ALL)
signed char narrow_signed(int value) { return value; }
unsigned short narrow_unsigned(int value) { return value; }
#else
#define CALL(type, count, ...) { \
        FIXED(type, count); \
        VARIADIC(type, count); \
        check(IS_SAMPLE(type, fixed_##type##count(__VA_ARGS__ -7, sample_##type, -300, .5)), "fixed " #type); \
        check(IS_SAMPLE(type, variadic_##type##count(__VA_ARGS__ -7, sample_##type, -300, .5)), "variadic " #type); \
    }
#define CALL_ALL(type, ...) COUNTS(CALL, type)
int main(void) {
    KINDS(CALL_ALL)
    check(narrow_signed(0x1234f0) == -16 && narrow_unsigned(0x12fff0) == 0xfff0, "narrow results");
}
#endif
