# The header of a library gives the layouts and the calls that its own header gives.
sed -n '/^#define RECORDS/,/^$/p' "$HERE/support/shapes.h" > lists.h
check() {
    local target=$1 gcc=$2 run=$3
    $CC --target=$target -fmetadata -w -fPIC -c "$HERE/support/shapes.c"
    $CC --symbols=header shapes.o > made.h
    $gcc -Wall -Werror -fsyntax-only -xc made.h
    $gcc -w -I. -DHEADER="\"$HERE/support/shapes.h\"" "$HERE/support/user.c" shapes.o -o own
    $gcc -w -I. -DHEADER='"made.h"' "$HERE/support/user.c" shapes.o -o made
    prints "7 4 3 5 1 9 6" $run ./own
    same "$($run ./own)" "$($run ./made)"
}
check aarch64-linux-gnu aarch64-linux-gnu-gcc on_aarch64
check x86_64-linux-gnu gcc ""
$CC -w -I. -DHEADER='"made.h"' "$HERE/support/user.c" shapes.o -o made
same "$(./own)" "$(./made)"
prints "float add_spaced(struct spaced both);" cat made.h
lacks private_value cat made.h
lacks padding cat made.h
