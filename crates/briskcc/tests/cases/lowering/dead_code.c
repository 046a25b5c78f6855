/* What cannot run is not linked, at any level; a label inside dead code still works. */
extern int missing(void);
static inline int unused(void) { return missing(); }
static inline int only_in_dead_code(void) { return missing(); }
static int into_dead_loop(int n) {
    goto inside;
    missing();
    while (0) {
        missing();
    inside:
        n++;
    }
    return n;
}
int main(void) {
    if (0) only_in_dead_code();
    if (sizeof(int) == 4) ; else missing();
    switch (sizeof(long)) { case 4: missing(); case 8: break; default: missing(); }
    for (; 0;) missing();
    int n = 0 && missing();
    n += 1 ? 2 : missing();
    do { break; missing(); } while (missing());
    return into_dead_loop(n) - 3;
    missing();
}
