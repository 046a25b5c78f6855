#include <stdio.h>
enum colour { RED, GREEN = 5, BLUE };
typedef struct node { struct node *next; unsigned low : 3; int high : 9; union { float f; char text[4]; }; } Node;
struct big { long a, b, c; };
static _Thread_local int per_thread = 7;
const char *greeting = "hi";
static inline int square(int x) {
    return printf("%d\n", x * x);
}
static int work(int n, struct big big, long double wide) {
    static int calls = 40;
    int grid[n][2];
    Node node = {0, 5, -3, {1.5f}};
    _Alignas(256) enum colour colour = GREEN;
    for (int i = 0; i < n; i++) {
        int n = i * 2;
        grid[i][0] = grid[i][1] = n;
    }
    calls += per_thread;
    return square(grid[1][0] + big.c + wide + node.low + colour + calls);
}
int main(int argc, char **argv) {
    struct big big = {1, 2, 3};
    work(argc + 2, big, 2.5L);
    __asm__ volatile("nop");
    return 0;
}
