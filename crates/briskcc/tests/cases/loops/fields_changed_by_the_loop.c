// A vector loop reads the bound and the pointer once, which is right only if its stores miss them.
#include <stddef.h>

struct row {
    unsigned char *pixels;
    unsigned char before[40];
    int width;
    unsigned char after[200];
};

__attribute__((noinline)) static int brighten(struct row *row) {
    int x;
    for (x = 0; x < row->width; x++) row->pixels[x] = (row->pixels[x] >> 1) + (row->width >> 7);
    return x;
}

int main(void) {
    static unsigned char apart[256] = {[199] = 8, [200] = 8};
    struct row row = {apart, .width = 200};
    if (brighten(&row) != 200 || apart[199] != 5 || apart[200] != 8) return 1;
    row.pixels = (unsigned char *)&row + offsetof(struct row, before);
    return brighten(&row) != 101 || row.width != 101;
}
