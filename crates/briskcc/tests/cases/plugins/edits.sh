# Every kind of edit gives the same program on the tree and on the IR, beside any pass and at any level.
source "$HERE/support/build.sh"
c_plugin "$HERE/support/editor.c" editor
cat > calls.c <<'C'
#include <stdio.h>
void surrounded(int times) { printf("call "); }
void removed(void) { printf("removed "); }
signed char doubled(int value) { return value; }
int replaced(int value) { return 0; }
double redirected(double value) { return 0; }
C
cat > main.c <<'C'
#include <stdio.h>
void surrounded(int), removed(void);
signed char doubled(int);
int replaced(int);
double redirected(double);
extern const char *greeting;
static struct { char tag; unsigned depth : 9; } totals[2] = {{0}, {1, 300}};
static double target(double value) { return value * 10; }
enum { STEP = 4 };
__attribute__((noinline, traced(branch, STEP + 1))) int branch(int which) {
    if (which) surrounded(which); else return doubled(-3);
    return replaced(which);
}
int main(int one, char **arguments) {
    int first = branch(one + 1), second = branch(one - 1);
    for (int round = 0; round < one + 2; round++) removed();
    printf("%d %d %d %g %g %s\n", first, second, doubled(doubled(one)), redirected(-2 * one), redirected(one), greeting);
}
C
$CC -c calls.c
try() {
    $CC -fchecking -fplugin=./editor.so "$@" main.c calls.o
    same "<branch 2 1 call after 305> <branch 310> -97 -6 4 20 5 hello" "$(./a.out)"
}
for level in -O0 -O2 "-O2 -g" "-O0 -g"; do
    try $level -fplugin-arg-editor-tree -fplugin-arg-editor-before=lower
    try $level -fplugin-arg-editor-after=lower
done
for level in -O0 -O1 -O3; do
    for place in after=promote before=simplify:2 before=inline after=inline before=vectorize after=optimized \
        after=legalize before=generate; do
        try $level -fplugin-arg-editor-$place
    done
done
for backend in c llvm; do
    try -O0 --backend=$backend -fplugin-arg-editor-after=lower
    try -O2 --backend=$backend -fplugin-arg-editor-after=layout
done
try -O2 -fplugin-arg-editor-after=ssa -fdump-tree-edit
prints triangle cat ./*.edit
