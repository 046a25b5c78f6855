# Among a call's unnamed arguments a vector of 32 bytes goes on the stack, though a named one has a register.
cat > both.c <<'END'
#include <stdarg.h>
typedef int Wide __attribute__((vector_size(32)));
typedef struct { Wide only; } Wrapped;
int sum(Wide named, ...);
#ifdef CALLEE
int sum(Wide named, ...) {
    va_list list;
    va_start(list, named);
    Wide bare = va_arg(list, Wide);
    double between = va_arg(list, double);
    Wrapped wrapped = va_arg(list, Wrapped);
    return named[7] + bare[7] + (int)between + wrapped.only[6];
}
#else
int main(void) {
    return sum((Wide){0, 0, 0, 0, 0, 0, 0, 1}, (Wide){0, 0, 0, 0, 0, 0, 0, 20}, 300., (Wrapped){{0, 0, 0, 0, 0, 0, 4000}}) != 4321;
}
#endif
END
for level in -O0 -O2; do
    for pair in "$CC:gcc" "gcc:$CC" "$CC:$CC"; do
        "${pair%:*}" $level -mavx2 -c both.c -o caller.o
        "${pair#*:}" $level -mavx2 -DCALLEE -c both.c -o callee.o
        "$CC" caller.o callee.o
        ./a.out
    done
done
