#include <string.h>
__attribute__((noipa)) void look(void) {}
__attribute__((noipa)) int opaque(int value) { return value; }

static inline int scaled(int base, int factor) {
    int product = base * factor;
    look();
    return product + base + factor;
}

__attribute__((noipa)) double work(int count, char letter, double weight) {
    char text[8];
    int limit = 41, sum = opaque(100);
    strcpy(text, "seen");
    opaque(text[count]);
    for (int step = opaque(5); step < count + 5; step = opaque(step + 1)) {
        look();
        sum += scaled(step, letter);
    }
    if (opaque(sum) > limit)
        sum = opaque(7);
    look();
    return sum * weight + opaque((int)strlen(text));
}

int main(void) { return work(2, 'c', 0.5) != 7.5; }
