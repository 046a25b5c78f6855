import vector;

pub record Path { name: string, points: [vector.Vector], next: Path }

pub let version = "1.0";

pub fn line(name: string, count: int) -> Path {
    let points: [vector.Vector] = [nil; count];
    for i in 0..count { points[i] = vector.make(3.0 * float(i), 4.0 * float(i)); }
    return Path(name: name + "!", points: points, next: nil);
}

pub fn measurer(measure: fn(vector.Vector) -> float) -> fn(Path) -> float {
    return fn(path: Path) -> float {
        var total = 0.0;
        for point in path.points { total += measure(point); }
        return total;
    };
}
