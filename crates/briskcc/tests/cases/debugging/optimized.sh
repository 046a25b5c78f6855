# Optimized code has lines, inlined frames and a stack that unwinds, and shows no variable wrongly.
source "$HERE/support/gdb.sh"
cp "$HERE/support/program.c" .
$CC -O2 -g program.c -o program
output=$(debug program 'set breakpoint pending on' 'break printf' run backtrace 'frame 2' 'print calls' 'print colour')
shows "$output" 'square (x=<optimized out>) at program.c:8' ') at program.c:20' ') at program.c:24' '$1 = 47' '$2 = GREEN'
prints 'program.c:22' addr2line -e program "$(nm program | awk '$3 == "main" { print $1 }')"
