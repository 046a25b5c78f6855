# What has the attribute `retain` outlasts --gc-sections, and its neighbours do not.
cat > main.c <<'END'
#define RETAIN __attribute__((retain))
RETAIN static int kept_function(void) { return 1; }
RETAIN int kept_data = 1, kept_zeros;
RETAIN static const char kept_text[] = "text";
RETAIN __attribute__((section("named"))) int kept_named = 1;
__attribute__((section("named"))) int beside = 1;
__attribute__((used)) int lost_function(void) { return 1; }
__attribute__((used)) int lost_data = 1;
int main(void) { RETAIN static int kept_local = 1; }
END
check() {
    $CC -Wl,--gc-sections "$@" -o main
    same 6 "$(nm main | grep -c kept_)"
    lacks lost_ nm main
}
apart='-ffunction-sections -fdata-sections'
for flags in -O0 '-O2 -fcommon' '-O2 -flto' -fuse-ld=bfd; do check $apart $flags main.c; done
$CC $apart -S main.c
check main.s
as main.s -o main.o
check main.o
$CC -O2 --backend=c -Wl,--gc-sections main.c -o main
same 6 "$(nm main | grep -c kept_)"
