// targets: x86_64 aarch64
// stdout: 7 -3 1 -1 14 20
// stdout: -9223372036854775808 -9223372036854775808 0 -9223372036854775808
// stdout: 2 -1 255 -6 6 1000000
// stdout: 1.5 0.333333333333333 1e+20 inf -inf nan
// stdout: 3 -3 1 2.5 5 1.4142135623731
// stdout: true false true false true
// stdout: 3 one two
// stdout: 100%d 12
// exit: 3
let least = -9223372036854775808;
var calls = 0;

fn same(value: int) -> int { return value; }

fn count(result: bool) -> bool {
    calls += 1;
    return result;
}

fn name(number: int) -> string {
    if number == 0 { return "zero"; } else if number == 1 { return "one"; } else { return "two"; }
}

fn main() -> int {
    print(15 / same(2), " ", -7 / 2, " ", 7 % same(-2), " ", -7 % 2, " ", 2 + 3 * 4, " ", (2 + 3) * 4);
    print(same(9223372036854775807) + 1, " ", least / same(-1), " ", least % same(-1), " ", abs(least));
    print(1 << same(65), " ", -1 >> 63, " ", 0xff & -1, " ", !5, " ", 5 ^ 3 | 2, " ", 1_000_000);
    let zero = 0.0;
    print(3.0 / 2.0, " ", 1.0 / 3.0, " ", 1e20, " ", 1.0 / zero, " ", -1.0 / zero, " ", zero / zero);
    print(int(3.9), " ", int(-3.9), " ", int(true), " ", abs(-2.5), " ", float(5), " ", sqrt(2.0));
    print(1 < 2, " ", !true, " ", 1 & 3 == 1, " ", zero / zero == zero / zero, " ", true != false);
    if count(false) && count(true) || count(true) || count(true) { count(true); }
    print(calls, " ", name(1), " ", name(7));
    var value = 100;
    print(value, "%d ", 10 - 2 - 3 + 7);
    value /= 7;
    value %= 4;
    value <<= 1;
    value -= 1;
    return value;
}
