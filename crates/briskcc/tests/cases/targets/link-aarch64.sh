# AArch64 programs are linked in this process, against the cross C library, in every form.
cc="$CC --target=aarch64-linux-gnu"
cat > main.c <<'END'
#include <stdio.h>
volatile long double third = 3;
int main(void) { printf("%.25Lf\n", 1 / third); }
END
for form in "" -no-pie -static -static-pie; do
    PATH=/nowhere $cc $form main.c -o program
    same 0.3333333333333333333333333 "$(on_aarch64 ./program)"
done
$cc -fuse-ld=bfd main.c -o program
same 0.3333333333333333333333333 "$(on_aarch64 ./program)"

# A library's exit handlers run when it is unloaded.
cat > library.c <<'END'
#include <stdio.h>
#include <stdlib.h>
static void leave(void) { puts("unloaded"); }
__attribute__((constructor)) static void enter(void) { atexit(leave); }
END
cat > host.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(void) { dlclose(dlopen("./library.so", RTLD_NOW)); puts("after"); }
END
$cc -shared -fPIC library.c -o library.so
ln -s "$CC" aarch64-linux-gnu-briskcc
./aarch64-linux-gnu-briskcc host.c -o host
same 'unloaded after' "$(on_aarch64 ./host | xargs)"

mkdir empty
refused 'lacks the C library' $cc --sysroot=empty main.c
