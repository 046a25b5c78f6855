configure() { ./configure; }
build() { make -j"$JOBS"; }
check() { make -j"$JOBS" -k check; }
findings() { grep -E '^[a-z]+_cv_' config.log; }
failures() { grep -E '^(FAIL|ERROR|XPASS):' | cut -d' ' -f2; }
