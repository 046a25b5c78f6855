# Many tests that jump into many labels make more dominance frontiers than are kept.
{
    echo 'volatile int stop; unsigned run(unsigned x) { unsigned y = 1;'
    for i in $(seq 400); do echo "x += y; y ^= x + $i; if (stop == $i) goto step$((i * 173 % 400));"; done
    for i in $(seq 0 399); do echo "step$i: if (x & 1) y += 3 * x; else x = x / 2 + $i;"; done
    echo 'return x + y; }'
    echo 'int printf(const char *, ...); int main(void) { for (; stop < 410; stop += 7) printf("%u\n", run(stop)); }'
} > ladder.c
"$CC" ladder.c -o plain
"$CC" -O2 -fchecking ladder.c -o optimized
same "$(./plain)" "$(./optimized)"
