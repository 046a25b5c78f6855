#include <math.h>

typedef struct { int x, y; } Point;
struct shape { const char *name; Point corner; int flags : 3; short sides[4]; };
enum color { RED, GREEN };

int counter = 41;
const enum color favorite = GREEN;

int next(void) { return ++counter; }
float length(Point point) { return sqrtf(point.x * point.x + point.y * point.y); }
void shift(Point *point, short by) { point->x += by, point->y += by; }
Point middle(Point one, Point other) { return (Point){(one.x + other.x) / 2, (one.y + other.y) / 2}; }
int apply(int (*function)(int), int value) { return function(value); }
_Complex double unusual(void) { return 1; }

double sum(const double *items, long count) {
    double total = 0;
    while (count--) total += items[count];
    return total;
}

struct shape *unit_shape(void) {
    static struct shape square = {"square", {1, 1}, 1};
    return &square;
}
