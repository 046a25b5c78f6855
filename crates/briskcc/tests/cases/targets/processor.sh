# The builtins that ask about the processor answer as gcc's do, on several processors.
{
    printf '#include <stdio.h>\nint main(void) {\n'
    for name in intel amd atom slm core2 corei7 nehalem westmere sandybridge haswell skylake-avx512 icelake-server \
        amdfam10h amdfam15h amdfam17h amdfam19h znver1 znver2 znver3; do
        echo "if (__builtin_cpu_is(\"$name\")) puts(\"$name\");"
    done
    for name in sse2 ssse3 sse4.2 popcnt avx avx2 bmi2 fma aes sha movbe x86-64-v2 x86-64-v3; do
        echo "if (__builtin_cpu_supports(\"$name\")) puts(\"$name\");"
    done
    echo '}'
} > ask.c
$CC ask.c -o ours
gcc ask.c -o theirs
for cpu in core2duo Nehalem Haswell EPYC-Rome; do
    same "$(qemu-x86_64 -cpu $cpu theirs 2> /dev/null)" "$(qemu-x86_64 -cpu $cpu ours 2> /dev/null)"
done
prints haswell qemu-x86_64 -cpu Haswell ours
