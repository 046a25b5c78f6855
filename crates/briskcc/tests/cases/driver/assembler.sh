# The assembler's flags, and the hand-over to GNU as.
mkdir first second
echo '.set ONE, 1' > first/one.inc
echo '.set TWO, 2' > second/two.inc
printf '.include "one.inc"\n.include "two.inc"\n.globl main\nmain: movl $ONE + TWO + MORE, %%eax\nret\n' > sum.s
for how in -fintegrated-as -fno-integrated-as; do
    "$CC" $how sum.s -Ifirst -Wa,-I,second -Wa,--defsym,MORE=4
    same 7 "$(./a.out || echo $?)"
done
PATH=/absent "$CC" -c sum.s -Ifirst -Wa,-Isecond,--defsym=MORE=4,--noexecstack

# 3DNow! is unknown to the built-in assembler.
echo 'pfadd %mm0, %mm1' > old.s
echo 'void f(void) { __asm__("pfadd %mm0, %mm1"); }' > old.c
cp old.s old.S
for source in old.s old.S old.c; do
    prints "Assembling with" "$CC" -v -c $source
    prints pfadd objdump -d old.o
    rm old.o
    PATH=/absent refused "this needs GNU as, and 'as' is not installed" "$CC" -c $source
done
echo 'nonsense %eax' > wrong.s
refused nonsense "$CC" -c wrong.s
test ! -e wrong.o
refused such-flag "$CC" -c old.s -Wa,--such-flag
