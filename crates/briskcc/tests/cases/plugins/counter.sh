# The call counter, built by briskcc, counts what gcc's -finstrument-functions counts.
source "$HERE/support/build.sh"
c_plugin "$PLUGIN_CRATE/examples/call-counter.c" counter
cat > main.c <<'C'
#include <setjmp.h>
#if __has_attribute(uncounted) && __has_c_attribute(counter::uncounted)
#define UNCOUNTED [[counter::uncounted]]
#else
#define UNCOUNTED __attribute__((no_instrument_function))
#endif
int fibonacci(int);
static jmp_buf back;
static inline __attribute__((always_inline)) int twice(int x) { return x + x; }
static void leave(void) { longjmp(back, 1); }
UNCOUNTED static int quiet(void) { return twice(2); }
void never(void) {}
int main(void) { if (!setjmp(back)) leave(); return fibonacci(10) + twice(quiet()) != 63; }
C
echo 'int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }' > other.c
expected=$'fibonacci 177\nleave 1\nmain 1\ntwice 2'
"$PLUGIN_CRATE/examples/count-with-gcc.sh" main.c other.c > gcc.txt
same "$expected" "$(cat gcc.txt)"
for level in $LEVELS "-O2 -g"; do
    $CC $level -fchecking -fplugin=counter.so main.c other.c
    same "$expected" "$(./a.out 2>&1 | sort)"
done
$CC -fplugin=./counter.so -fplugin-arg-counter-fd=3 main.c other.c
same "$expected" "$(./a.out 3>&1 | sort)"

# Another compiler can build it too.
$CC -print-plugin-header > brisk-plugin.h
gcc -I. -Wall -Werror -fvisibility=hidden -shared -fPIC "$PLUGIN_CRATE/examples/call-counter.c" -o counter.so
$CC -fplugin=./counter.so main.c other.c
same "$expected" "$(./a.out 2>&1 | sort)"
$CC -fplugin=./counter.so -fdisable-pass=count-calls main.c other.c
same "" "$(./a.out 2>&1)"
