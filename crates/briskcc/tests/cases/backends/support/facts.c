// It links only if the optimizer has removed every call to this function.
void fact_was_lost(void);

struct pair { int left, right; };

int types(int *a, float *b) {
    *a = 1, *b = 2;
    if (*a != 1) fact_was_lost();
    return 0;
}

int fields(struct pair *a, struct pair *b) {
    a->left = 1, b->right = 2;
    if (a->left != 1) fact_was_lost();
    return 0;
}

int overflow(int x) {
    if (x + 1 < x) fact_was_lost();
    return 0;
}

#ifdef RESTRICT
int restricted(int *restrict a, int *restrict b) {
    *a = 1, *b = 2;
    if (*a != 1) fact_was_lost();
    return 0;
}
#endif

int main(void) { return 0; }
