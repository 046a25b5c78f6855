# The modules of one library share the types that agree, and keep apart those that only share a name.
cat > a.c <<'C'
struct shared { struct hidden *inside; struct shared *next; };
struct state { int count; };
typedef int number;
enum { LIMIT = 1 } limit_a;
number a(struct shared *shared, struct state *state) { return state->count; }
C
cat > b.c <<'C'
struct hidden { char secret; };
struct shared { struct hidden *inside; struct shared *next; };
struct state { double sum; };
typedef double number;
enum { LIMIT = 2 } limit_b;
number b(struct shared *shared, struct state *state) { return state->sum; }
C
$CC -fmetadata -shared -fPIC a.c b.c -o libboth.so
$CC --symbols=header libboth.so > both.h
same 1 "$(grep -c '^struct shared.* {' both.h)"
cat > main.c <<'C'
#include "both.h"
#include "both.h"
int main(void) {
    struct shared shared = {&(struct hidden){1}};
    return !(a(&shared, &(struct state){3}) == 3 && b(&shared, &(struct state_2){0.5}) == 0.5 && LIMIT_2 == 2);
}
C
gcc -Wall -Werror main.c ./libboth.so && ./a.out

# Names stay text, whatever is in them.
odd=$'odd*"\\\n\xe9.c'
printf 'int unix = 1, café = 2; int latin __asm__("l\\351") = 3;\n' > "$odd"
$CC -std=c11 -fmetadata -c "$odd" -o odd.o
$CC --symbols=header odd.o > odd.h
prints '"name": "odd*\"\\\n' $CC --symbols odd.o
printf '#include "odd.h"\nint main(void) { return unix_ + café + latin - 6; }\n' > main.c
gcc -Wall -Werror main.c odd.o && ./a.out
