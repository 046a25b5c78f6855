# A module is imported from its binary alone: an object, a stripped archive or a shared library.
expected() { sed -n 's|^// stdout: ||p' "$HERE/$1"; }
mkdir build archives shared
cp "$HERE"/support/{vector.x,paths.x,util.c} build
cp "$HERE"/{imports,calling-c}.x .
(cd build && $CC -O2 -fPIC -c vector.x && $CC -O2 -fPIC -c paths.x && $CC -fPIC -fmetadata -c util.c && rm ./*.x)
for name in vector paths util; do
    ar rc archives/lib$name.a build/$name.o
    $CC -shared build/$name.o -o shared/lib$name.so -lm
done
strip --strip-unneeded archives/* shared/*
for folder in build archives shared; do
    for program in imports calling-c; do
        $CC -L $folder $program.x -o program
        same "$(expected $program.x)" "$(cd build && BRISK_GC_STRESS=1 ../program)"
    done
done

# What a module imports is linked too.
echo 'import paths; fn main() { print(paths.line("a", 2).points[1].y); }' > indirect.x
$CC -L archives indirect.x -o program
same 4 "$(./program)"

# C can call X, through the header that the metadata gives.
$CC --symbols=header build/vector.o > vector.h
echo '#include "vector.h"
int main(void) { return length(make(3, 4)) != 5 || made != 1; }' > caller.c
$CC caller.c build/vector.o -o program
./program

uses() { echo "import $1; fn main() { $2 }" > main.x; }
uses vector 'vector.square(1.0);'
refused "module 'vector' exports no 'square'" $CC -L build main.x
refused "there is no vector.o, libvector.so or libvector.a" $CC main.x
refused "for different targets" $CC --target=aarch64-linux-gnu -L build -c main.x
uses vector 'vector.dimensions = 3;'
refused "this cannot be assigned" $CC -L build main.x
uses util 'util.unusual(); util.unit_shape().sides; util.unit_shape().name = "x"; util.nxt();'
refused "'unusual' has a type that X lacks" $CC -L build main.x
refused "field 'sides' has a C type that X lacks" $CC -L build main.x
refused "'name' cannot be set from X" $CC -L build main.x
refused "did you mean 'next'?" $CC -L build main.x
$CC -c build/util.c
refused "build it with -fmetadata" $CC main.x
echo 'not an object' > util.o
refused "util.o: not a 64-bit" $CC main.x

echo 'import other;' > one.x
echo 'import one;' > other.x
refused "compile other.x first" $CC -c one.x
refused "the imports form a cycle: one -> other -> one" $CC one.x other.x

echo 'pub record Vector { x: int }' > vector.x
echo 'import vector; import paths;' > stale.x
$CC -c vector.x
refused "differ on the fields of vector.Vector" $CC -L build -c stale.x
