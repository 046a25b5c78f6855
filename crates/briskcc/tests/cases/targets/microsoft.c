// mode: abi
// targets: x86_64
#include "../lowering/support/check.h"
#include <string.h>
#define MS __attribute__((ms_abi))
typedef struct { char c; } One;
typedef struct { char c[3]; } Three;
typedef struct { float x; } Float;
typedef struct { float x, y; } Floats;
typedef struct { long a, b; } Large;
typedef int Vector __attribute__((vector_size(16)));
typedef short Small __attribute__((vector_size(8)));
typedef int MS Callback(int, double);

double MS mixed(int a, double b, char c, float d, long e, float f, double g, short h);
MS Large records(One a, Three b, Float c, Floats d, Large e, One f);
Floats MS swapped(Floats pair);
long double MS extended(long double a, __int128 b, _Complex float c, _Complex double d, _Float16 e);
__int128 MS wide(long a);
Vector MS vectors(Vector a, Small b);
double MS total(const char *kinds, ...);
int call_back(int (MS *first)(int, double), Callback *const others[], double *kept);

#ifdef CALLEE
double MS mixed(int a, double b, char c, float d, long e, float f, double g, short h) {
    return a + 10 * b + 100 * c + 1e3 * d + 1e4 * e + 1e5 * f + 1e6 * g + 1e7 * h;
}
MS Large records(One a, Three b, Float c, Floats d, Large e, One f) {
    e.a += a.c + b.c[2] + c.x;
    e.b += d.y + f.c;
    return e;
}
Floats MS swapped(Floats pair) { return (Floats){pair.y, pair.x}; }
long double MS extended(long double a, __int128 b, _Complex float c, _Complex double d, _Float16 e) {
    return a + (long)(b >> 64) + __imag__ c + __imag__ d + e;
}
__int128 MS wide(long a) { return (__int128)a << 64 | 7; }
Vector MS vectors(Vector a, Small b) { return a + b[3]; }
double MS total(const char *kinds, ...) {
    __builtin_ms_va_list list, copy;
    __builtin_ms_va_start(list, kinds);
    __builtin_ms_va_copy(copy, list);
    double sum = 0;
    for (; *kinds; kinds++)
        sum += *kinds == 'd' ? __builtin_va_arg(list, double) : *kinds == 'i' ? __builtin_va_arg(list, int) : __builtin_va_arg(list, Floats).y;
    sum += 1000 * __builtin_va_arg(copy, double);
    __builtin_ms_va_end(list);
    return sum;
}
/* With this many values alive, gcc keeps some in the registers that only this convention preserves. */
int call_back(int (MS *first)(int, double), Callback *const others[], double *kept) {
    double a = kept[0] + 1, b = kept[1] + 2, c = kept[2] + 3;
    int sum = first(1, 2);
    for (int i = 0; i < 2; i++) sum += others[i](i, a);
    kept[0] = a, kept[1] = b, kept[2] = c;
    return sum;
}
#endif

#ifdef CALLER
static int MS clobbering(int a, double b) {
    __asm__ volatile("xor %%esi, %%esi; xor %%edi, %%edi; pxor %%xmm6, %%xmm6; pxor %%xmm7, %%xmm7; pxor %%xmm8, %%xmm8; pxor %%xmm15, %%xmm15"
                     ::: "rsi", "rdi", "xmm6", "xmm7", "xmm8", "xmm15");
    return a + b;
}
static int MS last_call(int a, double b) { return strlen(a ? "abc" : (const char *volatile){"abcd"}); }

/* Whether rsi, rdi, xmm6 and xmm15 survive a call. */
int preserves(Callback *callee);
__asm__(".text; .type preserves, @function; preserves: sub $40, %rsp; mov %rdi, %rax; mov $1, %esi; mov $2, %edi\n"
        "movq %rsi, %xmm6; movq %rdi, %xmm15; xor %ecx, %ecx; pxor %xmm1, %xmm1; call *%rax\n"
        "movq %xmm6, %rax; movq %xmm15, %rcx; add %esi, %eax; add %edi, %eax; add %ecx, %eax; sub $5, %eax; add $40, %rsp; ret");

int main(void) {
    CHECK(mixed(1, 2, 3, 4, 5, 6, 7, 8) == 87654321);
    Large given = {100, 200}, got = records((One){1}, (Three){{0, 0, 2}}, (Float){3}, (Floats){0, 4}, given, (One){5});
    CHECK(got.a == 106 && got.b == 209 && given.a == 100);
    CHECK(swapped((Floats){1, 2}).x == 2);
    CHECK(extended(1, (__int128)2 << 64, 3.0fi, 4.0i, 5) == 15);
    CHECK(wide(3) == ((__int128)3 << 64 | 7));
    CHECK(vectors((Vector){1, 2, 3, 4}, (Small){0, 0, 0, 10})[3] == 14);
    CHECK(total("didpd", 1.0, 2, 3.0, (Floats){0, 4}, 5.0) == 1015);
    double kept[3] = {1, 2, 3};
    CHECK(call_back(clobbering, (Callback *[]){clobbering, last_call}, kept) == 8 && kept[0] == 2 && kept[2] == 6);
    CHECK(preserves(clobbering) == 1 && preserves(last_call) == 1);
    CHECK(!__builtin_types_compatible_p(Callback, int(int, double)));
}
#endif
