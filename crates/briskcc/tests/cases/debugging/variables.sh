# gdb prints every kind of variable, from each DWARF version and by each road to an object file.
source "$HERE/support/gdb.sh"
cp "$HERE/support/program.c" .
$CC -g program.c -o version5
$CC -gdwarf-4 program.c -o version4
$CC -g -S program.c
gcc program.s -o assembled
for program in version5 version4 assembled; do
    output=$(debug $program 'break work' 'break 17' 'break square' run 'print big' continue continue 'info locals' \
        'delete 2' continue up 'info locals' 'print per_thread' 'print greeting' 'whatis node' 'print (int)BLUE')
    shows "$output" 'work (n=3, big=..., wide=2.5) at program.c:12' '$1 = {a = 1, b = 2, c = 3}' $'n = 2\ni = 1' \
        'square (x=64) at program.c:8' 'calls = 47' 'grid = {{0, 0}, {2, 2}, {4, 4}}' \
        'node = {next = 0x0, low = 5, high = -3, {f = 1.5,' 'colour = GREEN' '$2 = 7' '"hi"' 'type = Node' '$4 = 6'
done
