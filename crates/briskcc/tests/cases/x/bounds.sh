# Checks leave a loop only where nothing can make them fail: each loop here does at -O2 what it does at -O0.
agrees() {
    cat > loop.x <<X
record Grid { cells: [int], width: int }
fn main() {
    var a = [1, 2, 3, 4, 5, 6];
    var k = 0;
    let short = [7];
    let rows = [a, a, short];
    let grid = Grid(cells: a, width: 2);
    let same = grid;
    let none: Grid = nil;
    let shrink = fn() { a = short; };
    var sum = 0;
    $2
    print(sum);
}
X
    for level in -O0 -O2; do
        $CC $level -fchecking loop.x -o loop
        [[ $(./loop 2>&1 || true) == *"$1" ]] || { echo "$level: wanted '$1' of: $2" >&2; return 1; }
    done
}
agrees 33 'for i in 1..4 { sum += a[i - 1] + rows[k + 1][grid.width + i] + grid.cells[1 * 2 - 2 + i] + a[k]; }'
agrees 0 'for i in 4..2 { sum += a[i] + none.cells[i]; }'
agrees 21 'for i in 0..100 { if i == len(a) { break; } sum += a[i]; }'
agrees 'index 6 is out of range for length 6' 'for i in 0..6 { sum += a[i + 1]; }'
agrees 'index -1 is out of range for length 6' 'for i in 0..6 { sum += a[i - 1]; }'
agrees 'index -1 is out of range for length 6' 'for i in 0..2 { sum += a[0 - i]; }'
agrees 'index 6 is out of range for length 6' 'for i in 0..4 { sum += a[i + i]; }'
agrees 'index 6 is out of range for length 6' 'for i in 0..4 { sum += a[i + k]; k += 1; }'
agrees 'index 6 is out of range for length 6' 'for i in 0..2 { let i = 6 * i; sum += a[i]; }'
agrees 'index 6 is out of range for length 6' 'let least = -9223372036854775808; for i in least..-1 - least { sum += a[i - least]; }'
agrees 'index 9 is out of range for length 6' 'for i in 0..2 { sum += a[a[0]]; rows[0][0] = 9; }'
agrees 'index 1 is out of range for length 1' 'for i in 0..6 { sum += a[i]; a = short; }'
agrees 'index 1 is out of range for length 1' 'for i in 0..6 { sum += a[i]; shrink(); }'
agrees 'index 1 is out of range for length 1' 'for i in 0..6 { let a = short; sum += a[i]; }'
agrees 'index 1 is out of range for length 1' 'for i in 0..6 { sum += grid.cells[i]; same.cells = short; }'
agrees 'index 1 is out of range for length 1' 'for i in 0..6 { sum += rows[0][i]; let alias = rows; alias[0] = short; }'
agrees "nil has no field 'cells'" 'for i in 0..2 { sum += none.cells[i]; }'

# With no checks left, the loop is vectorized.
echo 'pub fn scale(rows: [[float]], by: float) { for i in 0..len(rows) { for j in 0..len(rows[i]) { rows[i][j] *= by; } } }' > scale.x
prints mulpd $CC -O2 -S scale.x -o -
