# Optimized variables are found in registers, in spill slots and as constants, also in inlined calls.
source "$HERE/support/gdb.sh"
cp "$HERE/support/values.c" .
for level in -O1 -O2 -Os; do
    $CC $level -g values.c -o values
    output=$(debug values 'break *work' 'break look' run continue up 'info locals' continue backtrace up 'print product' \
        continue up 'print step' 'print sum' continue continue up 'print sum' 'print weight')
    shows "$output" "work (count=2, letter=99 'c', weight=0.5)" 'step = 5' 'text = "seen' 'limit = 41' 'sum = 100' \
        'scaled (base=5, factor=99)' '$2 = 6' '$3 = 699' '$4 = 7' '$5 = 0.5'
    # The product may not be computed yet, but is never wrong.
    [[ $output == *'$1 = 495'* || $output == *'$1 = <optimized out>'* ]]
done
