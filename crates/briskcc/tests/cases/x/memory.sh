# A program that allocates 10 GB over its life, in objects of many sizes, stays under 100 MB.
cat > churn.x <<'X'
extern fn atol(text: string) -> int;

record Cell { items: [int], count: fn() -> int, next: Cell }

fn main(arguments: [string]) {
    let kept: [Cell] = [nil; 100];
    var bytes = 0;
    var round = 0;
    while bytes < atol(arguments[1]) {
        let items = [0; 1 + round * 37 % 2000];
        items[len(items) - 1] = round;
        let old = kept[round % 100];
        assert(old == nil || old.count() == round - 100 && old.next.items[0] == 7);
        let next = Cell(items: [7], count: fn() -> int { return 0; }, next: nil);
        kept[round % 100] = Cell(items: items, count: fn() -> int { return items[len(items) - 1]; }, next: next);
        bytes += 8 * len(items);
        round += 1;
    }
    print("done");
}
X
$CC -O2 churn.x -o churn
# The limit is on the address space, which is stricter than one on resident memory.
ulimit -v 100000
same done "$(./churn 10000000000)"
same done "$(BRISK_GC_STRESS=1 ./churn 150000000)"
