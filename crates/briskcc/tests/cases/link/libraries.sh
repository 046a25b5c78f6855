cat > plugin.c <<'END'
#include <stdio.h>
#include <stdlib.h>
static void leave(void) { printf("unloaded "); }
int secret(void) { return 1; }
int start(void) { return atexit(leave); }
END
cat > host.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);
    ((int (*)(void))dlsym(plugin, "start"))();
    printf("%s ", dlsym(plugin, "secret") ? "exposed" : "hidden");
    dlclose(plugin);
    printf("end");
}
END
echo '{ global: start; local: *; };' > versions
"$CC" -shared -fPIC plugin.c -o libplugin.so -Wl,-soname,libplugin.so -Wl,--version-script=versions
"$CC" host.c -ldl
same "hidden unloaded end" "$(./a.out)"

mkdir lib
mv libplugin.so lib
echo 'int start(void); int main(void) { return start(); }' > user.c
"$CC" user.c -Llib -lplugin -Xlinker -rpath -Xlinker '$ORIGIN/lib'
prints unloaded ./a.out
"$CC" -c plugin.c
ar rcs lib/libarchive.a plugin.o
LIBRARY_PATH=lib "$CC" user.c -l archive
prints unloaded ./a.out

# Debian's defaults and hardening; a library that is not used is not needed.
hello hello.c
"$CC" hello.c -lm -Wl,-z,relro,-z,now
readelf -ldnW a.out > layout
for text in GNU_RELRO GNU_EH_FRAME GNU_HASH "Build ID" NOW; do prints "$text" cat layout; done
same "[libc.so.6]" "$(grep NEEDED layout | grep -o '\[.*')"
"$CC" hello.c -rdynamic
prints " main" nm -D a.out

# What libwild lacks goes to the installed linker.
"$CC" hello.c -Wl,-Map=map
prints puts cat map
