# Each handler of an interpreter ends in its own indirect jump, and the dumps show the passes that get there.
cat > machine.c <<'END'
long threaded(const unsigned char *pc, long x) {
    static const void *const table[] = {&&add, &&twice, &&negate, &&mix, &&stop};
    goto *table[*pc++];
add: x += *pc++; goto *table[*pc++];
twice: x *= 2; goto *table[*pc++];
negate: x = -x; goto *table[*pc++];
mix: x ^= x >> 1; goto *table[*pc++];
stop: return x;
}

long switched(const unsigned char *pc, long x) {
    for (;;) switch (*pc++) {
        case 0: x += *pc++; break;
        case 1: x *= 2; break;
        case 2: x = -x; break;
        case 3: x ^= x >> 1; break;
        case 4: return x;
        case 5: x *= x; break;
        case 6: x |= 64; break;
        default: __builtin_unreachable();
    }
}

int main(void) {
    static const unsigned char program[] = {0, 5, 1, 3, 2, 4};
    const unsigned char *volatile start = program;
    return threaded(start, 1) != -10 || switched(start, 1) != -10;
}
END
$CC -O2 -fchecking machine.c -o machine
./machine
$CC -O2 -S machine.c -fdump-rtl-expand -fdump-rtl-final -fdump-rtl-allocate-graph
for name in threaded switched; do
    (($(sed -n "/^$name:/,/\.size/p" machine.s | grep -c 'jmp.\*') >= 4))
done
prints 'function threaded' cat ./*.expand
prints '%v' cat ./*.expand
lacks '%v' cat ./*.final
prints 'digraph "switched"' cat ./*.allocate.dot
