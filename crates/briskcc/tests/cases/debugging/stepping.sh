# gdb steps through lines in their order, into calls and out of them.
source "$HERE/support/gdb.sh"
cp "$HERE/support/program.c" .
$CC -g program.c -o program
output=$(debug program 'break main' run next step next next next next next next 'until 19' next step backtrace finish)
same '23 24 12 13 14 15 16 17 15 19 20 8 20' "$(grep -oP '^\d+(?=\t)' <<< "$output" | xargs)"
shows "$output" '#0  square (x=64)' 'in work (n=3' 'in main (argc=1' 'Value returned is $1 = 5'

printf '.globl main\nmain:\n  xor %%eax, %%eax\n  ret\n' > plain.s
$CC -g plain.s -o plain
shows "$(debug plain 'break *main' run next)" 'plain.s:3' $'4\t  ret'
