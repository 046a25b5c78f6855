// targets: x86_64 aarch64
// stdout: 1 2 1 3
// stdout: 0 10 20
// stdout: 11 42 9
// stdout: 3628800
// stdout: hello, a! hello, b!
// stdout: 6 shared
record Button { label: string, press: fn(string) -> string }

fn counter() -> fn() -> int {
    var count = 0;
    return fn() -> int {
        count += 1;
        return count;
    };
}

fn compose(first: fn(int) -> int, second: fn(int) -> int) -> fn(int) -> int {
    return fn(x: int) -> int { return second(first(x)); };
}

fn double(x: int) -> int { return 2 * x; }

fn each(items: [int], visit: fn(int)) {
    for item in items { visit(item); }
}

fn main() {
    let one = counter();
    let other = counter();
    print(one(), " ", one(), " ", other(), " ", one());

    var tens: [fn() -> int] = [];
    for i in 0..3 { tens += [fn() -> int { return 10 * i; }]; }
    print(tens[0](), " ", tens[1](), " ", tens[2]());

    let add = fn(a: int) -> fn(int) -> int { return fn(b: int) -> int { return a + b; }; };
    let named = double;
    print(compose(double, add(1))(5), " ", named(21), " ", add(4)(5));

    fn factorial(n: int) -> int {
        if n == 0 { return 1; }
        return n * factorial(n - 1);
    }
    print(factorial(10));

    let prefix = "hello" + ", ";
    let button = Button(label: "a", press: fn(name: string) -> string { return prefix + name + "!"; });
    print(button.press(button.label), " ", button.press("b"));

    var sum = 0;
    var note = "";
    each([1, 2, 3], fn(item: int) {
        each([item], fn(inner: int) { sum += inner; note = string("sha", "red"); });
    });
    print(sum, " ", note);
}
