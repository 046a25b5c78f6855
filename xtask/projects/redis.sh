# sources: redis
configure() { :; }
check() { ./runtest --clients "$JOBS" --durable --dont-clean; }
findings() { cat src/.make-settings deps/jemalloc/include/jemalloc/internal/jemalloc_internal_defs.h; }
failures() { sed 's/\x1b[[0-9;]*m//g' | grep -E '^\[(err|exception)\]' | cut -c1-100; }
