source "$HERE/support/build.sh"
rust_plugin checker
cat > audio.c <<'C'
#include <stdlib.h>
void save(void) __attribute__((blocking("it waits " "for the disk")));
void mix(void), (*later)(void) = save;
__attribute__((realtime)) void on_audio(int full) {
    mix();
    if (full)
        save();
    free(malloc(4));
}
void on_idle(void) { save(); }
C
check() { $CC -fplugin=./libchecker.so "$@" audio.c; }
for mode in -O0 -O2 -fsyntax-only; do
    check -c $mode 2> messages
    same 1 "$(grep -c 'warning:' messages)"
    prints "audio.c:7:9: warning: checker: realtime function 'on_audio' calls 'save', which may block [-Wplugin]" cat messages
    prints "audio.c:2:32: note: it waits for the disk" cat messages
done
prints "audio.c:8:5: warning: checker: realtime function 'on_audio' calls 'malloc'" check -c -fplugin-arg-checker-blocking=malloc
same "" "$(check -c -Wno-plugin 2>&1)"
refused "which may block" check -c -Werror=plugin
refused "cannot load the plugin './libchecker.so': unknown argument 'colour'" check -c -fplugin-arg-libchecker-colour
prints "'realtime' attribute directive ignored" $CC -c audio.c
