// Numeric loops. loops.c has the same ones, line for line.

record Body { x: float, y: float, z: float, vx: float, vy: float, vz: float, mass: float }

fn mandelbrot(size: int) -> int {
    var total = 0;
    for row in 0..size {
        for column in 0..size {
            let cx = 3.0 * float(column) / float(size) - 2.0;
            let cy = 2.0 * float(row) / float(size) - 1.0;
            var x = 0.0;
            var y = 0.0;
            var steps = 0;
            while steps < 100 && x * x + y * y <= 4.0 {
                let next = x * x - y * y + cx;
                y = 2.0 * x * y + cy;
                x = next;
                steps += 1;
            }
            total += steps;
        }
    }
    return total;
}

fn collatz(limit: int) -> int {
    var total = 0;
    for start in 1..limit {
        var value = start;
        while value != 1 {
            if value % 2 == 0 { value /= 2; } else { value = 3 * value + 1; }
            total += 1;
        }
    }
    return total;
}

fn sieve(limit: int) -> int {
    let composite = [false; limit];
    var count = 0;
    for round in 0..200 {
        for i in 0..limit { composite[i] = false; }
        for i in 2..limit {
            if composite[i] { continue; }
            count += 1;
            var multiple = i * i;
            while multiple < limit {
                composite[multiple] = true;
                multiple += i;
            }
        }
    }
    return count;
}

fn matrix(n: int) -> int {
    let a = [0.0; n * n];
    let b = [0.0; n * n];
    let c = [0.0; n * n];
    for i in 0..n * n {
        a[i] = float(i % 7);
        b[i] = float(i % 5);
    }
    for round in 0..100 {
        for i in 0..n {
            for k in 0..n {
                let factor = a[i * n + k];
                for j in 0..n { c[i * n + j] += factor * b[k * n + j]; }
            }
        }
    }
    return int(c[n + 1] + c[n * n - 1]);
}

fn stencil(n: int) -> int {
    var old = [0.0; n];
    var new = [0.0; n];
    old[n / 2] = 1e9;
    for i in 0..n { old[i] += 1.0; }
    for round in 0..100000 {
        for i in 1..n - 1 { new[i] = 0.25 * (old[i - 1] + old[i + 1]) + 0.5 * old[i]; }
        let swap = old;
        old = new;
        new = swap;
    }
    return int(old[n / 2]);
}

fn bodies(count: int) -> int {
    let all: [Body] = [nil; count];
    for i in 0..count {
        all[i] = Body(x: float(i), y: float(i * i % 7), z: float(i % 3), vx: 0.0, vy: 0.0, vz: 0.0, mass: 1.0);
    }
    for round in 0..10000 {
        for i in 0..count {
            let one = all[i];
            for j in i + 1..count {
                let other = all[j];
                let dx = one.x - other.x;
                let dy = one.y - other.y;
                let dz = one.z - other.z;
                let square = dx * dx + dy * dy + dz * dz + 0.01;
                let pull = 0.001 / (square * sqrt(square));
                one.vx -= dx * other.mass * pull;
                one.vy -= dy * other.mass * pull;
                one.vz -= dz * other.mass * pull;
                other.vx += dx * one.mass * pull;
                other.vy += dy * one.mass * pull;
                other.vz += dz * one.mass * pull;
            }
        }
        for body in all {
            body.x += 0.001 * body.vx;
            body.y += 0.001 * body.vy;
            body.z += 0.001 * body.vz;
        }
    }
    return int(1000.0 * all[0].x);
}

fn main(arguments: [string]) {
    let name = arguments[1];
    // The sizes are not constants to the compiler.
    let unit = len(arguments) - 1;
    if name == "mandelbrot" { print(mandelbrot(1200 * unit)); }
    if name == "collatz" { print(collatz(600000 * unit)); }
    if name == "sieve" { print(sieve(200000 * unit)); }
    if name == "matrix" { print(matrix(150 * unit)); }
    if name == "stencil" { print(stencil(2000 * unit)); }
    if name == "bodies" { print(bodies(60 * unit)); }
}
