// The inner loop is entered from above and, around a cycle with two entries, from below.
struct state {
    int left, copies, total;
};

__attribute__((noinline)) static void drain(struct state *s, const short *runs, short *out) {
    if (!s->copies) goto next;
    for (;;) {
        while (s->copies-- > 0) *out++ = 1;
    next:
        if (--s->left < 0) return;
        s->total += *runs;
        s->copies = *runs++;
        if (!s->copies) goto next;
    }
}

int main(void) {
    static const short runs[] = {2, 0, 0, 3, 1};
    for (int copies = 0; copies < 2; copies++) {
        struct state s = {5, copies, 100};
        short out[9] = {0};
        drain(&s, runs, out);
        if (s.total != 106 || s.left != -1 || !out[5 + copies] || out[6 + copies]) return 1;
    }
    return 0;
}
