// targets: x86_64
// A register variable with no initializer has what its register holds.
__attribute__((noipa, used)) static long chain(void) {
    register long value __asm__("r10");
    return value;
}

__asm__(".text\n"
        "with_chain:\n"
        "    mov %rdi, %r10\n"
        "    jmp chain");
long with_chain(long value);

int main(void) { return with_chain(1234) != 1234; }
