# Flags that change what a program does.

cat > overflow.c <<'END'
#include <stdlib.h>
int main(int count, char **words) {
    volatile int big = 2147483647, small = -big - 1, sum = big;
    volatile long wide = 1L << 62;
    volatile __int128 widest = (__int128)1 << 126;
    volatile short narrow = 32767;
    switch (atoi(words[1])) {
    case 0: narrow++; return (big + small) * 2 + 2 + (int)(2u * big + 2) + (wide - 1 + wide < 0) + (-widest * 2 > 0);
    case 1: return big + 1;
    case 2: return small - 1;
    case 3: return -small;
    case 4: return wide * 2 != 0;
    case 5: sum++; return 0;
    default: return widest + widest != 0;
    }
}
END
for level in -O0 -O2; do
    $CC $level -fchecking -ftrapv overflow.c -o overflow
    ./overflow 0
    for case in 1 2 3 4 5 6; do
        same 134 "$(./overflow $case 2> messages || echo $?)"
    done
    $CC $level -ftrapv -fwrapv overflow.c -o overflow
    ./overflow 5
done

cat > fresh.c <<'END'
#include <stdio.h>
__attribute__((noinline)) static void show(int length, const char *fill) {
    for (int round = 0; round < 2; round++) {
        unsigned char scalar, array[100], variable[length];
        struct { char set; long unset; } record;
        int given = 7;
        record.set = 1;
        printf("%x %x %x %x %d,", scalar, array[99], variable[length - 1], (unsigned char)record.unset, given);
        scalar = array[99] = variable[length - 1] = record.unset = *fill;
    }
}
int main(void) { show(9, "x"); }
END
for level in -O0 -O2; do
    $CC $level -fchecking -ftrivial-auto-var-init=zero fresh.c -o fresh
    same '0 0 0 0 7,0 0 0 0 7,' "$(./fresh)"
    $CC $level -fchecking -ftrivial-auto-var-init=pattern fresh.c -o fresh
    same 'fe fe fe fe 7,fe fe fe fe 7,' "$(./fresh)"
done

cat > layout.c <<'END'
_Static_assert(sizeof(struct { char a : 1; int b : 1; }) == 8, "");
_Static_assert(sizeof(struct __attribute__((gcc_struct)) { char a : 1; int b : 1; }) == 4, "");
void use(void *);
void function(void) { _Alignas(16) char buffer[16]; use(buffer); }
END
prints 'andq' $CC -O2 -mms-bitfields -mstackrealign -S layout.c -o -

printf '#define TEXT(x) #x\n#define SHOW(x) TEXT(x)\n#define SLASHES //\nSHOW(SLASHES)\n' > slashes.c
prints '"//"' $CC -std=c89 -E slashes.c
prints '""' $CC -std=gnu89 -E slashes.c
