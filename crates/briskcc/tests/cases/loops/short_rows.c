// Rows of four or eight narrow elements fill part of a vector, and must touch nothing beyond them.
#include <stdlib.h>

__attribute__((noinline)) static int distance(const unsigned char *a, const unsigned char *b) {
    int total = 0;
    for (int i = 0; i < 8; i++) total += abs(a[i] - b[i]);
    return total;
}

__attribute__((noinline)) static int product(const short *a, const short *b) {
    int total = 0;
    for (int i = 0; i < 4; i++) total += a[i] * b[i];
    return total;
}

__attribute__((noinline)) static void clamp(unsigned char *restrict to, const short *from) {
    for (int i = 0; i < 8; i++) to[i] = from[i] < 0 ? 0 : from[i] > 255 ? 255 : from[i];
}

int main(void) {
    unsigned char bytes[17] = {1, 2, 3, 4, 5, 6, 7, 255, 0, 9, 9, 9, 9, 9, 9, 9, 9};
    short words[] = {-5, 300, 7, 32767, -32768, 255, 256, 0, 1};
    if (distance(bytes, bytes + 1) != 6 + 248 + 255) return 1;
    if (product(words, words + 1) != -1500 + 2100 + 7 * 32767 - 32767 * 32768) return 2;
    clamp(bytes + 1, words);
    return __builtin_memcmp(bytes, "\1\0\377\7\377\0\377\377\0\11", 10) != 0;
}
