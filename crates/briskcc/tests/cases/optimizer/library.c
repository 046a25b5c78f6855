// Calls to the C library give the same results when they are done in line.
// flags: -lm
// stdout: plain
// stdout: x!line
// stdout: stream
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noipa)) static int order(const char *word) { return strcmp(word, "if"); }
__attribute__((noipa)) static int is_option(const char *word) { return !strncmp("--", word, 2); }
__attribute__((noipa)) static int starts_well(const char *bytes) { return memcmp(bytes, "abcdefg", 7) == 0; }
__attribute__((noipa)) static double root(double x) { return sqrt(x); }

int main(void) {
    if (order("if") || order("a") >= 0 || order("iz") <= 0 || order("\xe9") <= 0 || order("") >= 0) abort();
    if (!is_option("--x") || is_option("-x") || is_option("")) abort();
    if (!starts_well("abcdefgh") || starts_well("abcdefx") || starts_well("xbcdefg")) abort();
    if (root(9) != 3 || errno || !isnan(root(-1)) || errno != EDOM) abort();
    printf("plain\n");
    printf("%c", 'x');
    printf("!");
    printf("%s\n", "line");
    fprintf(stdout, "stream\n");
    return 0;
}
