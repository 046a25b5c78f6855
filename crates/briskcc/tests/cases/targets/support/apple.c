/* What code for Apple's systems asks of a compiler. */
int puts(const char *_Nonnull);
int renamed(const char *) __asm("_puts");
int bare __asm("no_underscore") = 4;
__private_extern__ int hidden = 5;
extern int later(void) __attribute__((availability(macos, introduced = 10.15.4)));
static _Thread_local int counter = 7, zero;
int (*table[])(const char *) = { puts };
static int started;
__attribute__((constructor)) static void start(void) { started = 1; }

int main(void) {
    if (__has_feature(no_such_thing) || bare + hidden + counter++ + zero++ + started != 17 || counter + zero != 9) return 1;
    renamed("first");
    table[zero - 1]("second");
}
