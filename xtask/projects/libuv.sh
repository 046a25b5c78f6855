# sources: libuv1
configure() { cmake -B out -DBUILD_TESTING=ON; }
build() { cmake --build out -j"$JOBS"; }
check() { out/uv_run_tests; }
findings() { grep -E 'INTERNAL=|FILEPATH=' out/CMakeCache.txt; }
failures() { grep '^not ok' | cut -d' ' -f5; }
