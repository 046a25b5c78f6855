#include "shapes.h"

__thread int per_thread = 7;
const point origin[2] = {{1, 2}, {3, 4}};
static int private_value = 1;

void take_all(struct node *a, struct bits *b, struct tight *c, struct paired *d, struct wide *e, struct nested *f,
              union mixed *g, struct tail *point) {}
float add_spaced(struct spaced both) { return both.a + both.b; }
int renamed(int value) { return value + private_value; }
int print_to(FILE *file, const char *format, va_list arguments) { return vfprintf(file, format, arguments); }
div_t halve(int number) { return div(number, 2); }
double corner(int rows, int columns, double (*grids)[rows][columns]) { return grids[0][rows - 1][columns - 1]; }
int old_style(letter, weight) char letter; float weight; { return letter * weight; }
