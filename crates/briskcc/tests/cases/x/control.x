// targets: x86_64 aarch64
// args: one two
// stdout: 25
// stdout: 111
// stdout: 0 1 2 inner outer
// stdout: 6765
// stdout: 3 one two
fn fibonacci(n: int) -> int {
    if n < 2 { return n; }
    return fibonacci(n - 1) + fibonacci(n - 2);
}

fn steps(from: int) -> int {
    var value = from;
    var taken = 0;
    while true {
        if value == 1 { return taken; }
        if value % 2 == 0 { value /= 2; } else { value = 3 * value + 1; }
        taken += 1;
    }
}

fn main(arguments: [string]) {
    var sum = 0;
    for i in 0..100 {
        if i % 2 == 0 { continue; }
        if i > 10 { break; }
        for unused in 5..5 { sum = -1000; }
        sum += i;
    }
    print(sum);
    print(steps(27));
    var end = 3;
    var line = "";
    for i in 0..end {
        end += 1;
        line += string(i, " ");
    }
    let word = "outer";
    { let word = "inner "; line += word; }
    print(line, word);
    print(fibonacci(20));
    print(len(arguments), " ", arguments[1], " ", arguments[2]);
}
