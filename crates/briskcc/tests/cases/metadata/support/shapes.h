/* Types whose layouts are hard to get right. FIELDS lists what a program compares. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

typedef struct { float x, y; } point;
struct node { struct node *next; const char *const names[2]; int (*(*table)[3])(point, ...); struct opaque *rest; };
struct bits { unsigned a : 3; int : 0; signed char b : 5; long long c : 40; _Bool d : 1; short : 7; unsigned e : 9; };
struct __attribute__((packed)) tight { char a; int b; unsigned c : 20; long d : 50; };
#pragma pack(push, 2)
struct paired { char a; long b; int c : 17; int d : 17; struct { char e; double f; }; };
#pragma pack(pop)
struct spaced { float a; float b __attribute__((aligned(8))); };
struct __attribute__((aligned(64))) wide { char a; _Alignas(16) short b; _Atomic struct { char c[2]; } pair; };
struct __attribute__((packed)) nested { char a; union { int b; struct { char c; short d; }; }; };
typedef int loose __attribute__((aligned(1)));
typedef float lanes __attribute__((vector_size(16)));
enum __attribute__((packed)) small { NONE, FEW = 200 };
enum large { LEAST = -0x7fffffffffffffff - 1, MOST = 0x7fffffffffffffff };
union mixed { char a; loose b; enum small c : 8; long double d; };
struct tail { char a; loose b; lanes c; enum small d; enum large e; _Complex double f; struct timeval g; uint16_t h[]; };

#define RECORDS(X) X(point) X(struct node) X(struct bits) X(struct tight) X(struct paired) X(struct spaced) \
    X(struct wide) X(struct nested) X(union mixed) X(struct tail) X(loose) X(lanes) X(enum small) X(enum large)
#define FIELDS(X) X(struct bits, a) X(struct bits, b) X(struct bits, c) X(struct bits, d) X(struct bits, e) \
    X(struct tight, b) X(struct tight, c) X(struct tight, d) X(struct paired, b) X(struct paired, c) \
    X(struct paired, d) X(struct paired, f) X(struct spaced, b) X(struct wide, b) X(struct nested, b) \
    X(struct nested, d) X(union mixed, c) X(struct tail, b) X(struct tail, d) X(struct tail, e) X(struct tail, g.tv_usec)

extern __thread int per_thread;
extern const point origin[2];
void take_all(struct node *, struct bits *, struct tight *, struct paired *, struct wide *, struct nested *,
              union mixed *, struct tail *);
float add_spaced(struct spaced both);
int renamed(int value) __asm__("other.name");
int print_to(FILE *file, const char *format, va_list arguments);
div_t halve(int);
double corner(int rows, int columns, double (*grids)[rows][columns]);
int old_style();
