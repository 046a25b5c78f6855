// An integer argument counts as double, or as _Float64 where the result is narrowed to a _FloatN type.
// stdout: 1 2 3 3 2
int printf(const char *, ...);
_Float32 from_float(float x) { return 1; }
_Float32 from_double(double x) { return 2; }
_Float32 from_float64(_Float64 x) { return 3; }
float plain_double(double x) { return 2; }
float plain_float64(_Float64 x) { return 3; }
#define NARROW(x) (int)__builtin_tgmath(from_float, from_double, from_float64, x)
int main(void) {
    printf("%d %d %d %d ", NARROW(1.0f), NARROW(1.0), NARROW(1.0f64), NARROW(1));
    printf("%d\n", (int)__builtin_tgmath(plain_float64, plain_double, 1));
}
