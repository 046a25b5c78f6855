// targets: x86_64 aarch64
// with: support/util.c
// stdout: 3 -12 [  2.50] text
// stdout: 1 2 3 9
// stdout: 5 10 11 2 7
// stdout: square 6 12.5
// stdout: 1 -1 42 43
// stdout: 0.841470984807897 30 true
import util;

extern fn strlen(text: string) -> u64;
extern fn atoi(text: string) -> i32;
extern fn printf(format: string, ...) -> i32;
extern fn getenv(name: string) -> string;
extern fn sin(x: float) -> float;
extern fn qsort(base: [int], count: u64, size: u64, compare: fn(Box, Box) -> i32);

record Box { value: int }

fn by_value(left: Box, right: Box) -> int { return left.value - right.value; }
fn triple(x: int) -> int { return 3 * x; }

fn main() {
    printf("%lld %lld [%6.2f] %s\n", strlen("a" + "bc"), atoi("-12"), 2.5, "te" + "xt");
    let numbers = [9, 2, 3, 1];
    qsort(numbers, len(numbers), 8, by_value);
    print(numbers[0], " ", numbers[1], " ", numbers[2], " ", numbers[3]);

    let point = util.Point(x: 3, y: 4);
    let length = util.length(point);
    util.shift(point, 7);
    let middle = util.middle(point, util.Point(y: 3, x: -6));
    print(length, " ", point.x, " ", point.y, " ", middle.x, " ", middle.y);

    let shape = util.unit_shape();
    shape.corner.x += 5;
    print(shape.name, " ", shape.corner.x, " ", util.sum([10.0, 2.5], 2));
    shape.flags -= 2;
    util.counter += 1;
    print(util.GREEN, " ", shape.flags, " ", util.counter, " ", util.next());
    print(sin(1.0), " ", util.apply(triple, 10), " ", getenv("NO SUCH NAME") == "");
}
