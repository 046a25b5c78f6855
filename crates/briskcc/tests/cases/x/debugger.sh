# gdb steps through X's lines, and shows its variables.
cat > shapes.x <<'X'
record Point { x: int, y: float }

fn scale(point: Point, by: int) -> int {
    let name = "corner";
    let result = point.x * by;
    return result;
}

fn main() {
    let items = [4, 5, 6];
    var total = scale(Point(x: 3, y: 0.5), items[1]);
    let add = fn(more: int) {
        total += more;
    };
    add(2);
    print(total);
}
X
$CC -g shapes.x -o shapes
gdb -q -batch -nx ./shapes -ex 'break scale' -ex run -ex next -ex next -ex 'info locals' -ex 'print *point' -ex backtrace \
    -ex finish -ex 'print items.data[2]' -ex 'break 13' -ex continue -ex 'print more' -ex 'print total' -ex next -ex next \
    > session 2>&1
for text in 'by=5) at shapes.x:4' '5	    let result' '"corner", length = 6}' 'result = 15' '{x = 3, y = 0.5}' \
    'in main () at shapes.x:11' '$3 = 6' '$4 = 2' '$5 = 15' '16	    print(total);'; do
    prints "$text" cat session
done
