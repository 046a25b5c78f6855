# The answers that build systems look for.
hello hello.c
prints "Free Software Foundation" "$CC" --version
prints "briskcc version" "$CC" -v
lacks "gcc version" "$CC" -v
same "12 12.2.0 x86_64-linux-gnu" "$("$CC" -dumpversion) $("$CC" -dumpfullversion) $("$CC" -dumpmachine)"
same "$(gcc --print-multiarch)" "$("$CC" --print-multiarch)"
same "$(gcc -print-multi-os-directory)" "$("$CC" -print-multi-os-directory)"
same ld "$("$CC" -print-prog-name=ld)"
same /some/root "$("$CC" --sysroot /some/root -print-sysroot)"
test "$("$CC" -print-file-name=libc.so)" -ef "$(gcc -print-file-name=libc.so)"
same libabsent.so "$("$CC" -print-file-name=libabsent.so)"
prints "libraries: =/" "$CC" -print-search-dirs
prints "-fwrapv" "$CC" -v --help
prints "-o FILE" "$CC" --help
prints GNU "$CC" -Wl,--version
prints "GNU assembler version 2.40" "$CC" -Wa,-v -c -o empty.o -x assembler /dev/null
prints --noexecstack "$CC" -Wa,--help -c -o empty.o -x assembler /dev/null
test ! -e a.out

"$CC" -v hello.c 2> log
prints $'search starts here:\n /usr/' cat log
prints "End of search list." cat log
grep -q '^ ld .* -L/usr/lib' log
# CMake would hand an archive's path on to the C++ compiler, after -Bstatic.
lacks libgcc.a cat log

echo '#include <stddef.h>' > own.c
refused stddef.h "$CC" -c -nostdinc own.c
"$CC" -c -nostdinc -isystem "$("$CC" -print-file-name=include)" own.c
