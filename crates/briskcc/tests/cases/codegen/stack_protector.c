// flags: -fstack-protector-strong -w
// signal: 6
static volatile int length = 32;

__attribute__((noinline)) static void fill(volatile char *buffer) {
    for (int i = 0; i < length; i++)
        buffer[i] = 1;
}

int main(void) {
    char buffer[16];
    fill(buffer);
}
