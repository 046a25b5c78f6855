# sources: curl
configure() { ./configure --with-openssl; }
check() { make -j"$JOBS" test-nonflaky TFLAGS="$(echo $ONLY)"; }
failures() { sed -n 's/^TESTFAIL: These test cases failed: //p' | tr ' ' '\n'; }
