// targets: x86_64 aarch64
// with: support/paths.x support/vector.x
// stdout: line! 1.0 2
// stdout: 30 36
// stdout: 204
import paths;
import vector;

fn main() {
    let path: paths.Path = paths.line("line", 4);
    for round in 0..50 { path.next = paths.line(string(round), 4); }
    print(path.name, " ", paths.version, " ", vector.dimensions);
    let scale = 2.0;
    let wide = paths.measurer(fn(point: vector.Vector) -> float { return scale * point.x; });
    print(paths.measurer(vector.length)(path), " ", wide(path.next));
    print(vector.made);
}
