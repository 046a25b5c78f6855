pub record Vector { x: float, y: float }

pub let dimensions = 2;
pub var made = 0;

pub fn make(x: float, y: float) -> Vector {
    made += 1;
    return Vector(x: x, y: y);
}

pub fn length(vector: Vector) -> float { return sqrt(square(vector.x) + square(vector.y)); }

fn square(x: float) -> float { return x * x; }
