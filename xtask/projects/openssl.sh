# sources: openssl
configure() { ./Configure; }
check() { make test HARNESS_JOBS="$JOBS"; }
findings() { grep -E '^(CNF_|LIB_|BIN_)[A-Z_]*FLAGS=' Makefile; find . -name '*.s' | sort | xargs wc -l; }
failures() { grep '(Wstat: ' | cut -d' ' -f1; }
