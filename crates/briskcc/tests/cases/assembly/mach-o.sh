# Objects for macOS say what clang's say of the same text, and carry what a linker and a debugger need.
for arch in arm64 x86_64; do
    for level in -O0 -O2; do
        bash "$HERE/support/both-ways.sh" $arch "$level -g" "$HERE/support/symbols.c"
        prints _retained llvm-nm-19 direct
        lacks _never_called llvm-nm-19 direct
        prints 'weak external _replaceable' llvm-nm-19 -m direct
        prints 'private external _hidden' llvm-nm-19 -m objects/symbols.c.o
        main=$(llvm-nm-19 direct | awk '$3 == "_main" { print substr($1, 8) }')
        prints "pc=$main..." llvm-dwarfdump-19 --eh-frame direct
        dsymutil-19 --flat direct -o direct.dwarf
        prints 'symbols.c:55' llvm-symbolizer-19 --obj=direct.dwarf "0x$main"
    done
    for goal in -c -S; do
        echo '__attribute__((section(".mine"))) int x;' > section.c
        refused "is not 'SEGMENT,SECTION'" $CC --target=$arch-apple-darwin $goal section.c
    done
done
