# Configure scripts read the exit status, and Cargo's cc crate wants silence too.
echo 'int x;' > x.c
for flag in -Wall -Wextra -Wno-such-warning -Werror=format-security -Wformat=2 -pipe -m64 -mtune=native -march=x86-64 \
    -funroll-loops -fno-guess-branch-probability -falign-functions=1 -malign-data=abi -finline-limit=0 -flto=auto \
    -fexcess-precision=standard -mno-omit-leaf-frame-pointer -Og -Ofast -g3 -ggdb -gdwarf-4 -std=c1x --std=gnu99 \
    --param=ssp-buffer-size=4 -fno-builtin-printf -fcf-protection -fno-trapv; do
    same "" "$("$CC" -c x.c $flag 2>&1 || echo "$flag failed")"
done
for flag in -Wsuch-warning -Werror=such -fsuch -msuch -V -qversion -version -std=c3000 --such; do
    refused "unrecognized command-line option '$flag'" "$CC" -c x.c $flag
done
for flag in -m32 -fsanitize=address --coverage -fsplit-stack -mcmodel=large; do
    refused "unsupported command-line option '$flag'" "$CC" -c x.c $flag
done
refused "invalid argument" "$CC" -c x.c -march=armv8-a+crc
refused "expected default, hidden" "$CC" -c x.c -fvisibility=secret
refused "missing argument to '-o'" "$CC" -c x.c -o
refused "did you mean '-fwrapv'?" "$CC" -c x.c -fwarpv
refused "did you mean '-Wshadow'?" "$CC" -c x.c -Wshadwo
refused "did you mean '-fvisibility=hidden'?" "$CC" -c x.c -fvisiblity=hidden
refused "there is no pass 'such'" "$CC" -c x.c -fdisable-pass=such

defines() { "$CC" -E -dM "$@" x.c; }
prints "_REENTRANT 1" defines -pthread
prints "__CHAR_UNSIGNED__" defines -funsigned-char
prints "__AVX2__" defines -mavx2 -march=x86-64
lacks "__AVX2__" defines -mno-avx2 -march=haswell
lacks "__OPTIMIZE__" defines -O2 -O0
lacks "__PIC__" defines -fno-pie
prints "FROM_WP 3" defines -Wp,-DFROM_WP=3,-DOTHER
lacks "GONE" defines -D GONE -U GONE

for flag in -Woverloaded-virtual -Werror=reorder -fno-rtti -std=c++17; do
    prints "warning: command-line option '$flag' is valid for C++/ObjC++ but not for C" "$CC" -c x.c $flag
done
refused "is valid for C++" "$CC" -c x.c -Werror -fvisibility-inlines-hidden
same "" "$("$CC" -c x.c -mno-xop -mno-fma4 -w -fno-rtti 2>&1)"
