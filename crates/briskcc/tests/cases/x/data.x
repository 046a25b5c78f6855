// targets: x86_64 aarch64
// stdout: héllo, "world" 15 104 llo
// stdout: true true false true
// stdout: 1 2 3 40 50 | 2 3
// stdout: 0 7 0
// stdout: 3 4 true false
// stdout: c b a
// stdout: 1 2 3 5 8 9
// stdout: before after
// stdout: 11 1
let greeting = "héllo";

record Point { x: float, y: float }
record List { item: string, next: List }
record Tree { left: Tree, key: int, right: Tree }

fn join(items: [int]) -> string {
    var text = "";
    for item in items { text += string(" ", item); }
    return text[1..len(text)];
}

fn insert(tree: Tree, key: int) -> Tree {
    if tree == nil { return Tree(key: key, left: nil, right: nil); }
    if key < tree.key { tree.left = insert(tree.left, key); } else { tree.right = insert(tree.right, key); }
    return tree;
}

fn keys(tree: Tree) -> [int] {
    if nil == tree { return []; }
    return keys(tree.left) + [tree.key] + keys(tree.right);
}

fn both(first: string, second: string) -> string { return first + " " + second; }

fn main() {
    let text = greeting + ", \"world\"";
    print(text, " ", len(text), " ", text[0], " ", text[3..6]);
    print("a" < "b", " ", "ab" == "a" + "b", " ", "b" <= "ab", " ", "" != "a");

    let numbers = [1, 2, 3] + [4, 5];
    let part = numbers[1..3];
    for i in 3..len(numbers) { numbers[i] *= 10; }
    print(join(numbers), " | ", join(part));

    let grid = [[0; 2]; 3];
    grid[1][1] = 7;
    print(grid[0][1], " ", grid[1][1], " ", grid[2][1]);

    let point = Point(y: 4.0, x: 1.0);
    let alias = point;
    alias.x += 2.0;
    print(point.x, " ", point.y, " ", point == alias, " ", point == Point(x: 3.0, y: 4.0));

    var list: List = nil;
    for item in ["a", "b", "c"] { list = List(item: item, next: list); }
    print(list.item, " ", list.next.item, " ", list.next.next.item);

    var tree: Tree = nil;
    for key in [5, 2, 8, 1, 9, 3] { tree = insert(tree, key); }
    print(join(keys(tree)));

    // Arguments are read from left to right, and the place of `+=` is found once.
    var word = "before";
    print(both(word, fn() -> string { word = "after"; return word; }()));
    var found = 0;
    numbers[fn() -> int { found += 1; return 0; }()] += 10;
    print(numbers[0], " ", found);
}
