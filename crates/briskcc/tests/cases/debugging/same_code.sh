# Debug information never changes the code, and its paths follow the prefix map.
for source in "$HERE/support/program.c" "$HERE"/../lowering/{cleanups,bit_fields,complex}.c "$HERE/../interprocedural/effects.c"; do
    for level in -O0 -O2; do
        $CC -w $level -c "$source" -o plain.o
        $CC -w $level -g -c "$source" -o debug.o
        same "$(readelf -x .text plain.o)" "$(readelf -x .text debug.o)"
    done
done
mkdir one two
for folder in one two; do
    cp "$HERE/support/program.c" $folder
    (cd $folder && $CC -g -ffile-prefix-map="$PWD"=. -c "$PWD/program.c")
done
cmp one/program.o two/program.o
