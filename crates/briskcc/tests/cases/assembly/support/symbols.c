/* Every kind of symbol and of reference that an object file has. */
void abort(void);
#define CHECK(condition) ((condition) ? (void)0 : abort())

int zeros[100], initialized = 3, common __attribute__((common));
__attribute__((weak)) int weak_zero, weak_one = 1;
__attribute__((visibility("hidden"))) int hidden = 4;
__attribute__((used)) static int retained = 5;
__attribute__((section("__DATA,__mine"))) int placed = 6;
extern int other_name __attribute__((alias("initialized")));
static struct {} empty;
static const char *const words[] = { "zero", "one" + 1 };
int *inside = &zeros[50];
_Thread_local int thread_zero, thread_one = 1, *thread_pointer = &initialized;
static int order;

/* A function with assembly text comes first in an object, so it does here. */
__attribute__((noinline)) static int with_assembly(void) {
    int value;
#ifdef __aarch64__
    __asm__("adrp x9, _placed@PAGE\n ldr %w0, [x9, _placed@PAGEOFF] ; a comment" : "=r"(value) : : "x9");
#else
    __asm__("movl _placed(%%rip), %0" : "=r"(value));
#endif
    return value * 1.25;
}

__attribute__((constructor(200))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + 1; }
int never_called(int x) { return x * 1.5 + words[x][0]; }
__attribute__((weak)) int replaceable(void) { return 7; }

__attribute__((noinline)) static double choose(int x) {
    switch (x) {
    case 0: return 1.1;
    case 1: return replaceable();
    case 2: return zeros[3];
    case 3: return thread_one++;
    case 4: return words[1][x - 4];
    case 5: return -0.3 * hidden;
    }
    return 0;
}

__attribute__((noinline)) static int jump(int x) {
    static const int distances[] = { &&near - &&near, &&far - &&near };
    static void *const addresses[] = { &&near, &&far };
    goto *(x & 2 ? addresses[x & 1] : &&near + distances[x]);
near:
    return 10;
far:
    return 20;
}

int main(void) {
    zeros[3] = 9;
    CHECK(choose(0) == 1.1 && choose(1) == 7 && choose(2) == 9 && choose(3) == 1 && choose(4) == 'n' && choose(5) == -1.2);
    CHECK(jump(0) == 10 && jump(1) == 20 && jump(2) == 10 && jump(3) == 20);
    CHECK(thread_zero == 0 && thread_one == 2 && *thread_pointer == 3 && other_name == 3);
    CHECK(common + weak_zero + weak_one == 1 && inside - zeros == 50 && (void *volatile){ &empty } != 0);
    CHECK(order == 12 && with_assembly() == 7);
}
