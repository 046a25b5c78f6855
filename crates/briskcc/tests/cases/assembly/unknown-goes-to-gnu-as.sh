# What the built-in assembler does not know is assembled by GNU as, from a file and from inline assembly.
printf '.altmacro\n.globl main\nmain: xor %%eax, %%eax\nret\n.section .note.GNU-stack\n' > file.s
$CC file.s -o file
./file
echo 'int main(void) { asm(".altmacro; .noaltmacro"); return 0; }' > inline.c
$CC inline.c -o inline
./inline
