# Headers that builds expect of gcc, beyond the standard's.
cat > quad.c <<'END'
#include <quadmath.h>
#include <stdio.h>
int main(void) {
    char text[40];
    quadmath_snprintf(text, sizeof text, "%.30Qf", sqrtq(2) + M_PIq - 4 * atanq(1));
    puts(text);
}
END
$CC -Wall -Werror quad.c -lquadmath -o quad
same 1.414213562373095048801688724210 "$(./quad)"
refused 'quadmath.h: No such file' $CC -nostdinc -E quad.c

printf '#include <cet.h>\n#include <cet.h>\nentry: _CET_ENDBR\n ret\n' > entry.S
$CC -fcf-protection -c entry.S
prints 'x86 feature: IBT, SHSTK' readelf -n entry.o
prints endbr64 objdump -d entry.o
$CC -c entry.S
lacks 'x86 feature: IBT' readelf -n entry.o
lacks endbr64 objdump -d entry.o

cat > cross.c <<'END'
#include <cross-stdarg.h>
__attribute__((ms_abi)) int first(int count, ...) {
    ms_va_list list;
    __ms_va_start(list, count);
    count = __ms_va_arg(list, int);
    __ms_va_end(list);
    return count;
}
int main(void) { return first(1, 7) != 7; }
END
$CC cross.c -o cross
./cross
