# Under -flto, units that the link takes become one, and whatever else is in the link still finds its symbols.
cat > main.c <<'END'
#include <stdio.h>
int twice(int), from_plain(void), dispatch(int);
extern const int table[];
extern _Thread_local int per_thread;
static int count = 1;
static int own(void) { static int calls; return count + calls++; }
int for_plain(void) { return own(); }
int main(int argc, char **argv) { printf("%d\n", twice(argc) + table[argc] + from_plain() + dispatch(argc) + per_thread++); }
END
cat > library.c <<'END'
static int count = 100;
__attribute__((noinline)) static int own(void) { return count++; }
const int table[] = {10, 20};
_Thread_local int per_thread = 1000;
int twice(int x) { return 2 * x; }
int never_called(void) { return 7; }
int dispatch(int x) { static void *ways[] = {&&a, &&b}; goto *ways[x]; a: return 0; b: return own(); }
END
echo 'int for_plain(void); int from_plain(void) { return for_plain(); }' > plain.c
echo '#include <stdlib.h>
int spare(void) { abort(); }' > spare.c
"$CC" -O2 -flto -fchecking -c main.c library.c spare.c
gcc -O2 -c plain.c
ar rc libwhole.a spare.o library.o
ar rcT libthin.a spare.o library.o

# merges COUNT ARGUMENTS...
merges() {
    local count=$1 said
    shift
    said=$("$CC" -v "$@" 2>&1 | sed -n 's/^Link-time optimization merges \([0-9]*\).*/\1/p; /linked apart/p')
    same "$count" "${said:-0}"
    same 1123 "$(./a.out)"
}

for rest in library.o libwhole.a libthin.a "-L. -lwhole" "-Wl,--whole-archive libwhole.a -Wl,--no-whole-archive -static"; do
    if [[ $rest == *whole-archive* ]]; then merges 3 main.o plain.o $rest; else merges 2 main.o plain.o $rest; fi
    lacks twice nm a.out
    lacks never_called nm a.out
    lacks .briskcc.unit readelf -SW a.out
done
merges 2 -O2 -flto=auto main.c library.c plain.o -s -ffunction-sections -Wl,--gc-sections
merges 2 main.o library.o plain.o -rdynamic
prints never_called nm -D a.out
merges 2 main.o library.o plain.o -Wl,-u,never_called
prints never_called nm a.out
merges 0 main.o library.o plain.o -fno-lto
merges 0 main.o library.o plain.o -fuse-ld=bfd
gcc main.o library.o plain.o
same 1123 "$(./a.out)"

# Units with other options keep them.
"$CC" -O2 -flto -fwrapv -c library.c -o wrapping.o
merges 2 main.o wrapping.o plain.o
prints twice nm a.out

# An object that a tool has changed is more than its unit.
ld -r library.o plain.o -o joined.o
merges 1 main.o joined.o
objcopy --weaken library.o weak.o
merges 1 main.o weak.o plain.o
echo 'int __real_twice(int); int __wrap_twice(int x) { return __real_twice(x) + 1; }' > wrapper.c
"$CC" -O2 -flto main.o library.o plain.o wrapper.c -Wl,--wrap=twice
same 1124 "$(./a.out)"

# A shared library keeps what it exports, and a program what a library needs.
"$CC" -O2 -flto -fPIC -shared library.c plain.c -o libshared.so
merges 1 main.o ./libshared.so

# Constructors run in the order of the link, and an asm may name a static.
for name in first second; do
    echo "int puts(const char *); __attribute__((constructor)) static void start(void) { puts(\"$name\"); }" > $name.c
done
echo '__attribute__((used)) static int count = 5; int by_name(void) { int x; asm("mov count(%%rip), %0" : "=r"(x)); return x; }' > named.c
echo 'int by_name(void); static volatile int count = 6; int main(void) { return by_name() + count - 11; }' > user.c
gcc -c first.c
"$CC" -O2 -flto user.c first.o second.c named.c
same "first second" "$(./a.out | xargs)"
./a.out
