// mode: assembly
// lacks: call
// lacks: helper
// lacks: limit
// has: $42
static int limit = 6;
static inline int apply(int (*helper)(int), int x) { return helper(x); }
static int helper_seven(int x) { return x * 7; }
int answer(void) { return apply(helper_seven, limit); }
