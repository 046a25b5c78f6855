# On AArch64 a disassembler can tell data from the code around it.
printf 'ldr w0, =0xd503201f\nb 1f\n.ltorg\n1: ret\n.word 0xd65f03c0\n' > pool.s
$CC --target=aarch64-linux-gnu -c pool.s
same 'ldr b .word ret .word' "$(aarch64-linux-gnu-objdump -d pool.o | awk -F'\t' 'NF > 2 { print $3 }' | xargs)"
echo '__asm__("nop; .word 1"); void f(void) {}' > unit.c
$CC --target=aarch64-linux-gnu -O2 -c unit.c
prints ret aarch64-linux-gnu-objdump -d unit.o
