# sources: fribidi
configure() { meson setup out -Ddocs=false; }
build() { ninja -C out -j"$JOBS"; }
check() { meson test -C out --num-processes "$JOBS" --timeout-multiplier 10; }
findings() { cat out/config.h; }
failures() { grep -E '^ *[0-9]+/[0-9]+ .* (FAIL|TIMEOUT)' | awk '{ print $2 }'; }
