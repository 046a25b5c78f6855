# With gcc's folder hidden and no program on the path, the runtime comes from the system's shared libraries.
cat > main.c <<'END'
#include <stdlib.h>
static void leave(void) {}
int main(int count, char **words) {
    volatile __int128 wide = (__int128)count << 100;
    _Atomic struct { long parts[4]; } large;
    large = large;
    return atexit(leave) + (wide / (wide >> count) != 2);
}
END
alone() {
    unshare --mount --map-root-user sh -c 'mount -t tmpfs none /usr/lib/gcc && PATH=/absent exec "$@"' alone "$CC" "$@"
}
alone main.c
./a.out
prints libgcc_s.so.1 readelf -d a.out
refused "libgcc.a, which is not installed" alone -static main.c
