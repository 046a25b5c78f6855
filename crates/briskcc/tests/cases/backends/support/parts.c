// A unit with a function that every back end leaves to the native one, which shares statics with the rest.
#define JOIN(a, b) a##b
#define NAME(a, b) JOIN(a, b)

static int total = 5;
static _Thread_local int calls;
static const char *const words[] = {"zero", "one"};

static int helper(int unused, int x) {
    static int count;
    return total += x + count++ + calls++;
}

__attribute__((noinline)) static int leaps(int x) {
    asm goto("" : : : : never);
    return helper(0, x) + words[x][0] + calls;
never:
    return -1;
}

int UNIT(int x) {
    int before = helper(0, 1);
    return before + leaps(x) + total;
}

int NAME(UNIT, _alias)(int x) __attribute__((alias("entry")));
static int entry(int x) { return x + 100; }

__attribute__((weak)) int NAME(UNIT, _weak)(void) { return 1; }
