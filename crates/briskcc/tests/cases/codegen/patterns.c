// mode: assembly
// has: movslq	4(%rdi), %r
// has: andl	$4080
// has: btl
// has: addl	$1, 12(%rdi,%rsi,4)
// has: testb	$2, 1(%rdi)
// has: adcq	%r
// has: rorl	%cl
// has: minsd
// lacks: imulq
// lacks: div
// lacks: cmpq
long extends(int *p, long *table) { return table[p[1]] + (p[1] > 3); }
char *indexes(char (*rows)[16], unsigned word) { return rows[word >> 7 & 0xff]; }
void tests_bit(unsigned bits, int n, int *p) { if (bits & 1u << n) *p = 1; }
void updates(int *p, long i) { p[i + 3]++; }
void tests_byte(int *flags, int *p) { if (*flags & 0x200) *p = 1; }
unsigned __int128 adds(unsigned __int128 a, unsigned __int128 b) { return a + b; }
unsigned __int128 multiplies(unsigned long a, unsigned long b) { return (unsigned __int128)a * b; }
unsigned rotates(unsigned x, unsigned n) { return x >> (n & 31) | x << (-n & 31); }
double least(double a, double b) { return a < b ? a : b; }
unsigned long tenth(unsigned long n) { return n / 10; }
