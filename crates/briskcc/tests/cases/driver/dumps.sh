# Dumps and temporaries have gcc's names.
mkdir out
echo 'int twice(int x) { return x + x; } int main(void) { return twice(0); }' > main.c
"$CC" -c main.c -fdump-tree-original -fdump-tree-gimple
prints twice cat main.c.005t.original
prints twice cat main.c.006t.gimple
"$CC" -O2 -c main.c -o out/x.o -fdump-tree-ssa -fdump-tree-optimized-graph
prints twice cat out/x.c.023t.ssa
prints digraph cat out/x.c.252t.optimized.dot
"$CC" main.c -fdump-tree-gimple
test -f a-main.c.006t.gimple
"$CC" -O2 -c main.c -o out/y.o -fdump-rtl-all
prints twice cat out/y.c.300r.allocate
test ! -e out/y.c.252t.optimized
prints " ms" "$CC" -O2 -c main.c -ftime-report

for flag in --debug -save-temps; do
    "$CC" $flag main.c -o program
    ./program
    prints "return x + x" cat main.i
    as main.s -o main.o
    rm main.i main.s
done
