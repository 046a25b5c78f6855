// targets: x86_64 aarch64
#ifdef __aarch64__
#define VECTOR "w"
#define DOUBLE "add %0.2d, %0.2d, %0.2d"
#else
#define VECTOR "x"
#define DOUBLE "paddq %0, %0"
#endif

int main(void) {
    unsigned __int128 value = (unsigned __int128)3 << 64 | 1ul << 63 | 5, again;
    __asm__(DOUBLE : "+" VECTOR(value));
    __asm__(DOUBLE : "=" VECTOR(again) : "0"(value));
    return again != ((unsigned __int128)12 << 64 | 20);
}
