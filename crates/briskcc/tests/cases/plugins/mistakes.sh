# Whatever a plugin gets wrong is an error that names it.
source "$HERE/support/build.sh"
c_plugin "$HERE/support/wrong.c" wrong
cat > two.c <<'C'
static int inner(int x) { return x; }
int outer(int x) { again: x = inner(x); if (x) goto again; return x; }
C
$CC -fplugin=./wrong.so -c two.c && rm two.o
while IFS='|' read -r mistake message; do
    for level in -O0 -O2; do
        refused "$message" $CC $level -fplugin=./wrong.so -fplugin-arg-wrong-$mistake -c two.c
    done
done <<'T'
zero|two.c:1:12: error: plugin 'wrong', in its pass 'on-tree' on 'inner': wrong call of 'child': the handle is zero
forged|0x3039 is not a handle
past|is not a handle
stale|on 'outer': wrong call of 'child': the handle is stale
kind|expected a type, but got something of the kind 'built'
null|a string is null
types|the operator takes integers
assign|this cannot be assigned to
count|the function takes 1 arguments, but is given 0
setup|the plugin has started already
undefined|it added 'added' without defining it
twice|the unit already defines 'outer'
foreign|the code belongs to another function
huge|the code has more than
error|error: wrong: no\u{1b}[2J
cycle|plugin 'wrong', in its pass 'on-tree' on 'outer': the verifier finds the tree malformed: an expression contains itself
label|it jumps to a label that is gone
copy|a statement is used twice
early|plugin 'wrong', in its pass 'on-ir' on 'outer': the verifier finds the IR malformed
used|the verifier finds the IR malformed
early-call|cannot load the plugin './wrong.so': wrong call of 'unit': only a pass can call it
tree-late|'late' needs the tree
same-name|there is already a pass 'on-tree'
after=parse|'on-ir' needs the IR
after=simplfy|there is no pass "simplfy"; the passes are parse, lower, split
after=lower:2|'lower' runs 1 times
after=allocate|'allocate' works on machine code
T
refused "'inner' may have been optimized away" $CC -O2 -fplugin=./wrong.so -fplugin-arg-wrong-{dropped,after=inline} -c two.c
test ! -e two.o

refused "cannot load the plugin 'missing.so'" $CC -fplugin=missing.so -c two.c
refused "cannot load the plugin 'two.c'" $CC -fplugin=two.c -c two.c
refused "'-fplugin-arg-other-key' is for no plugin" $CC -fplugin=./wrong.so -fplugin-arg-other-key -c two.c
$CC -shared -fPIC two.c -o plain.so
refused "it is not a plugin of briskcc's" $CC -fplugin=./plain.so -c two.c
for version in 2.0 1.9 0.1; do
    echo "const unsigned brisk_plugin_version = ${version%.*} << 16 | ${version#*.}; void brisk_plugin_start(void) {}" > other.c
    c_plugin other.c other
    refused "it was built for version $version of the plugin interface, and this compiler has 1." $CC -fplugin=./other.so -c two.c
done
