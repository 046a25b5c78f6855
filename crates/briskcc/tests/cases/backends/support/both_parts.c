int first(int), second(int), first_alias(int), second_weak(void);

int first_weak(void) { return 2; }

int main(void) {
    int expected = 6 + (9 + 'o' + 2) + 9;
    return first(1) != expected || second(1) != expected || first_alias(1) != 101 || first_weak() != 2 || second_weak() != 1;
}
