// targets: x86_64
struct large { long words[5]; };

#define KEEP(value) __asm__ volatile("" : "+r,m"(value) : : "memory")
#define ADD(sum, more) __asm__("addl %1, %0" : "+m,r"(sum) : "ir,irm"(more))

static int shifted(int value, int count) {
    __asm__("shll %b1, %0" : "+r,r"(value) : "I,c"(count) : "cc");
    return value;
}

static int tied_by_name(int value) {
    int result;
    __asm__("incl %0" : [out] "=m,r"(result) : "!i,[out]"(value));
    return result;
}

int total = 1, other = 2;

int main(void) {
    struct large large = {{1, 2, 3, 4, 5}};
    struct { unsigned low : 3, high : 5; } bits = {1, 9};
    int local = 10, doubled = 21;
    KEEP(large);
    KEEP(local);
    __asm__ volatile("" : "+m,r"(bits.high));
    __asm__ volatile("" : : ""(local));
    ADD(total, 4);
    ADD(total, other);
    ADD(local, total);
    __asm__("shll %b1, %0" : "+r,r"(doubled) : "c,I"(1) : "cc");
    return !(large.words[4] == 5 && bits.high == 9 && total == 7 && local == 17 && doubled == 42 && shifted(3, other) == 12
             && tied_by_name(6) == 7);
}
