echo 'int value;' > one.c
$CC -c one.c -o plain.o
$CC -fmetadata -c one.c
refused "plain.o: it has no metadata" $CC --symbols plain.o
refused "one.c: not a 64-bit ELF or Mach-O file" $CC --symbols one.c
refused "missing.o: No such file" $CC --symbols missing.o
refused "needs an object" $CC --symbols
refused "expected json or header" $CC --symbols=xml one.o

sed 's/"value"/"valve"/' one.o > changed.o
refused "changed.o: cannot read the metadata, as the file is damaged: the checksum is wrong" $CC --symbols changed.o
ar rc changed.a one.o changed.o
refused 'changed.a: member "changed.o": cannot read' $CC --symbols changed.a
head -c 200 one.o > short.o
refused "the file is damaged" $CC --symbols short.o

$CC --target=aarch64-linux-gnu -fmetadata -c one.c -o other.o
prints aarch64-linux-gnu $CC --symbols one.o other.o
refused "different targets" $CC --symbols=header one.o other.o
