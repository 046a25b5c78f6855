cat > main.c <<'END'
#include <stdio.h>
#include <stdlib.h>
static _Thread_local int local = 2;
static void leave(void) { printf(" %d", local); }
int main(int count, char **words) {
    volatile __int128 wide = (__int128)count << 100;
    printf("%d", (int)(wide / (wide >> count)));
    return atexit(leave);
}
END
shape() { readelf -hl program | grep -o 'EXEC\|DYN \|INTERP' | xargs; }
for target in x86_64-linux-gnu x86_64-linux-musl; do
    for linker in "" -fuse-ld=bfd; do
        while read -r flag expected; do
            "$CC" --target=$target $linker $flag main.c -o program
            same "2 2" "$(./program)"
            same "$expected" "$(shape)"
        done <<'END'
-pie DYN INTERP
-no-pie EXEC INTERP
-static EXEC
-static-pie DYN
END
    done
done

echo 'int other(void) { return 0; }' > other.c
"$CC" -r main.c other.c -o both.o
prints "T other" nm both.o
"$CC" both.o -o program
same "2 2" "$(./program)"

echo 'void begin(void) { __asm__ volatile("syscall" :: "a"(60), "D"(7)); }' > bare.c
"$CC" -nostdlib -static -e begin bare.c -o program
same 7 "$(./program || echo $?)"

# Old assembly, such as libffcall's, has unwind tables that the loader must relocate.
cat > tables.s <<'END'
.globl main
main: xor %eax, %eax; ret
.section .eh_frame, "aw"
common: .long 12, 0; .byte 1, 0, 1, 0x78, 16, 0x0c, 7, 8
.long 20, . - common; .quad main, 3
.section .note.GNU-stack
END
"$CC" tables.s -o program
./program
