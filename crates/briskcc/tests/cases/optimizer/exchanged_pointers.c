/* What a loop loads through one pointer is, in the next round, what it would load through the other. */
#include "../lowering/support/check.h"
struct node { int key, rank; };

__attribute__((noipa)) int in_one_block(struct node *x, struct node *y, int rounds) {
    int sum = x->key + y->key;
    do {
        sum = sum * 10 + x->key;
        sum = sum * 10 + y->key;
        struct node *other = x;
        x = y, y = other;
    } while (--rounds);
    return sum;
}

__attribute__((noipa)) int in_two_blocks(struct node *x, struct node *y) {
    int sum = x->key * y->key;
    for (;;) {
        sum += x->key;
        if (x->rank > 100) return -1;
        sum = sum * 10 + y->key;
        if (x->rank > y->rank) return sum;
        struct node *other = x;
        x = y, y = other;
    }
}

int main(void) {
    struct node a = {1, 1}, b = {2, 2};
    CHECK(in_one_block(&a, &b, 3) == 3122112);
    CHECK(in_two_blocks(&a, &b) == 341);
}
