# Intrinsics that most processors refuse to run are at least the right instructions.
cat > state.c <<'END'
#include <immintrin.h>
#ifndef __SHSTK__
#error
#endif
unsigned transact(void) {
    unsigned status = _xbegin();
    if (status != _XBEGIN_STARTED) return _XABORT_CODE(status);
    if (_xtest()) _xabort(7);
    _xend();
    return 0;
}
void restore(void *area) { _xsavec(area, 3), _xsaveopt64(area, 3), _xrstor(area, 3), _fxrstor64(area); }
void bases(void) { _writefsbase_u64(_readgsbase_u64()), _writegsbase_u64(_readfsbase_u64()), _inc_ssp(1); }
int main(void) { return _get_ssp() != 0; }
END
$CC -O2 -mshstk -mrtm -Wall -Werror state.c -o state
./state
for name in xbegin xtest 'xabort $0x7' xend xsavec xsaveopt64 xrstor fxrstor64 {rd,wr}{fs,gs}base incsspq rdsspq; do
    prints "$name" objdump -d state
done
