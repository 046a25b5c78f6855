// targets: x86_64 aarch64
// stdout: 511 25550
// stdout: item 0, item 39
// stdout: true true
// stdout: 6300 true
record Tree { left: Tree, right: Tree }
record Cell { value: int, name: string, next: Cell }

fn grow(depth: int) -> Tree {
    if depth == 0 { return Tree(left: nil, right: nil); }
    return Tree(left: grow(depth - 1), right: grow(depth - 1));
}

fn size(tree: Tree) -> int {
    if tree == nil { return 0; }
    return 1 + size(tree.left) + size(tree.right);
}

fn label(number: int) -> string { return string("item ", number); }

fn main() {
    let kept = grow(8);
    var total = 0;
    for round in 0..50 { total += size(grow(8)); }
    print(size(kept), " ", total);

    let makers = [fn() -> string { return ""; }; 40];
    for i in 0..len(makers) {
        let name = label(i);
        makers[i] = fn() -> string { return name; };
    }
    let before = collect();
    print(makers[0]() + ", " + makers[39]());

    var large = [0; 100000];
    let during = collect();
    large = [];
    print(during >= before + 800000, " ", collect() < before + 1000);

    // The pool's cells hold the only pointers to collected strings.
    total = 0;
    for round in 0..10 {
        pool {
            var list: Cell = nil;
            for i in 0..30 { list = Cell(value: i, name: label(i), next: list); }
            collect();
            while list != nil {
                assert(list.name == label(list.value));
                total += 21;
                list = list.next;
            }
            if round % 2 == 0 { continue; }
        }
    }
    print(total, " ", collect() < before + 1000);
}
