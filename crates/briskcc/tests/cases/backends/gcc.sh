BACKEND=gcc
. "$HERE/support/common.sh"
works
keeps_facts

cat > sum.c <<'END'
#include <stdarg.h>
int square(int side) { return side * side; }
int first(int count, ...) {
    va_list list;
    va_start(list, count);
    return square(va_arg(list, int));
}
int main(void) { return first(1, 3) != 9; }
END
cc -O2 -c -fdump-tree-optimized -fbackend-report sum.c 2> report
prints ';; Function square' cat sum.c.*t.optimized
prints "first is compiled natively, because of variadic arguments" cat report
prints "1 of 3 functions" cat report

# Both parts have their lines, and the text is one file for any assembler.
cc -g -S sum.c
gcc sum.s -o program
./program
prints 'sum.c:2' gdb -batch -ex 'break square' -ex run -ex backtrace program
prints 'sum.c:6' gdb -batch -ex 'break square' -ex run -ex backtrace program

refused "needs libgccjit 12 or later; install" cc --backend-tool=/nowhere/libgccjit.so.0 -c sum.c
refused "does not generate code for arm64-apple-darwin" cc --target=arm64-apple-darwin -c sum.c
