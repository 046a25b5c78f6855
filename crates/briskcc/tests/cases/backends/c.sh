BACKEND=c
. "$HERE/support/common.sh"
works
keeps_facts -DRESTRICT
works_on_aarch64
compiles_for_macos

# The text is complete, with the native part in it, and right at whatever level it is compiled.
cc -S -DUNIT=first "$HERE/support/parts.c"
cc -S -O2 -DUNIT=second "$HERE/support/parts.c" -o second.c
gcc -O2 parts.out.c second.c "$HERE/support/both_parts.c" -o program
./program
cc -S "$HERE/support/program.c"
gcc -O2 -fsanitize=undefined -fno-sanitize=alignment,object-size -fno-sanitize-recover program.out.c -o program
./program

# It has the source's names and loops, and is ISO C where the program is.
cat > sum.c <<'END'
int sum(const int *items, int count) {
    int total = 0;
    for (int at = 0; at < count; at++) total += items[at];
    return total;
}
END
cc -S sum.c
prints 'int sum(char *items, int count) {' cat sum.out.c
prints 'while (at < count) {' cat sum.out.c
gcc -U__GNUC__ -std=c11 -pedantic-errors -Wall -Werror -c sum.out.c

hello hello.c
printf '#!/bin/sh\necho "$@" > arguments\nexec gcc "$@"\n' > named && chmod +x named
cc -O2 --backend-tool='./named -DFIRST' -Xbackend -DLAST hello.c -o hello
prints hello ./hello
prints -DFIRST cat arguments
prints -DLAST cat arguments
refused "cannot run 'no-such-compiler'" cc --backend-tool=no-such-compiler -c hello.c
refused "needs a C compiler; install gcc or clang" env PATH=/nowhere "$CC" --backend=c -c sum.c
printf '#!/bin/sh\necho first >&2; echo second >&2; exit 1\n' > failing && chmod +x failing
refused $'note: first\nbriskcc: note: second' cc --backend-tool=./failing -c hello.c
