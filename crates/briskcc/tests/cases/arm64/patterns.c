// targets: aarch64
// mode: assembly
// has: ldr	w0, [x0, w1, sxtw #2]
// has: ldrsh	x0, [x0, #6]
// has: ldrb	w2, [x1, #1]!
// has: ldp	x1, x0, [x0]
// has: stp	x1, x2, [x0]
// has: smaddl	x0, w1, w2, x0
// has: msub	w0,
// has: eor	w0, w0, w1, lsr #7
// has: bic	x0, x0, x1
// has: and	x0, x0, #
// has: ubfx	w0, w0, #3, #5
// has: sbfx	w0, w0, #8, #12
// has: bfi	w0, w1, #4, #8
// has: extr	x0, x0, x1, #52
// has: csinc	w0, w0, w0,
// has: ccmp	w
// has: z	w0, #9,
// has: z	x0,
// has: fmov	d0, #2.5
// has: mla	v
// lacks: sxtw	x
// lacks: uxtb
int indexes(int *p, int i) { return p[i]; }
long extends(short *p) { return p[3]; }
long steps(const unsigned char *s) { const unsigned char *t = s; while (*t) t++; return t - s; }
long loads_pair(long *p) { return p[0] - p[1]; }
void stores_pair(long *p, long a, long b) { p[0] = a, p[1] = b; }
long multiplies(long sum, int a, int b) { return sum + (long)a * b; }
int remainder_of(int a, int b) { return a % b; }
unsigned shifts(unsigned a, unsigned b) { return a ^ b >> 7; }
long clears(long a, long b) { return a & ~b; }
long masks(long a) { return a & 0x00ff00ff00ff00ff; }
unsigned extracts(unsigned a) { return a >> 3 & 31; }
int extracts_signed(int a) { return (int)((unsigned)a << 12) >> 20; }
unsigned inserts(unsigned a, unsigned b) { return a & ~0xff0 | (b & 0xff) << 4; }
unsigned long joins(unsigned long a, unsigned long b) { return a << 12 | b >> 52; }
int counts(int n, int a, int b) { return n + (a < b); }
int chains(int a, int b) { return (a > 3) & (b < 9); }
void tests_bit(int bits, int *p) { if (bits & 512) *p = 1; }
void tests_pointer(int *p) { if (p) *p = 1; }
double constant(void) { return 2.5; }
void vectorizes(int *restrict a, int *b, int *c) { for (int i = 0; i < 64; i++) a[i] += b[i] * c[i]; }
