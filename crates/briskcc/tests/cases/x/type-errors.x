record Point { x: int, y: int }
record Twice { a: int, a: int } // error: 'a' is declared twice
record Wrong { a: Pointt } // error: unknown type 'Pointt'; did you mean 'Point'?
var name = "text"; // error: the value must be a number, a bool or, with 'let', a string
fn narrow(x: i32) {} // error: 'i32' is only for 'extern' functions
extern fn gives() -> [int]; // error: C cannot give X an array or a function
extern fn takes(callback: fn(i32));
fn add(a: int, b: int) -> int { return a + b; }
fn nothing() { return 1; } // error: the function has no result
fn something() -> int { return; } // error: the function must return int

fn main(count: int) { // error: 'main' takes nothing or one [string]
    let total = 1;
    total = 2; // error: 'total' cannot be assigned
    print(totl); // error: 'totl' is not declared; did you mean 'total'?
    let mixed = 1 + 2.0; // error: '+' does not take int and float
    print(mixed + 1, mixed.x, mixed[0], mixed());
    let real: float = 1; // error: expected float, found int; convert it with float()
    if total { } // error: expected bool, found int
    add(1); // error: this takes 2 arguments, not 1
    add(a: 1, b: 2); // error: only the fields of a record are given by name
    total(); // error: int cannot be called
    let point = Point(x: 1); // error: no value is given for 'y'
    point.z = 1; // error: Point has no field 'z'
    Point(1, 2); // error: a field is given with its name
    let none = nothing(); // error: this call gives no value
    let unknown = nil; // error: the type of this 'nil' is not known
    let empty = []; // error: the type of this empty array is not known
    let items = [1, "two"]; // error: expected int, found string
    print(items); // error: [int] cannot be shown as text
    print(items.length); // error: [int] has no fields; its length is len(...)
    "text"[0] = 1; // error: a string cannot be changed
    for i in 5 { } // error: 'for' takes an array, a string or a range
    break; // error: 'break' is not inside a loop
    while true { fn() { continue; }(); } // error: 'continue' is not inside a loop
    let function: fn(int) = add; // error: expected fn(int), found fn(int, int) -> int
    takes(fn(x: int) {}); // error: C can only be given a function that is declared outside any other
    let printer = print; // error: 'print' is built in
    total == 1; // warning: this value is not used
}
