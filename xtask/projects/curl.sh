# sources: curl
configure() { ./configure --with-openssl; }
# -n: without valgrind, under which they take an hour.
check() { make -j"$JOBS" test-nonflaky TFLAGS="-n $(echo $ONLY)"; }
failures() { sed -n 's/^TESTFAIL: These test cases failed: //p' | tr ' ' '\n'; }
