fn one() {
    let a = 1 // error: expected ';' before 'print'
    print(a);
}
fn two() { print("open); } // error: the string has no closing quote
fn three() { print("\q"); } // error: unknown escape
fn four() { print(1 @ 2); } // error: stray '@'
fn five() { print(9223372036854775808); } // error: too large for an int
fn six() { print(12ab); } // error: '12ab' is not a valid number
fn seven(a) {} // error: expected ':' before ')'
record Eight { a: 1 } // error: expected a type before '1'
pub import nine; // error: expected 'fn', 'record', 'let' or 'var'
fn fine() {}
fn ten() { // error: expected '}' at the end of the file
