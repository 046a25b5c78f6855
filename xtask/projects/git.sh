# sources: git
features="NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_TCLTK=1"
configure() { :; }
build() { make -j"$JOBS" CC="$CC" $features; }
check() { make -C t -j"$JOBS" -k $features GIT_TEST_OPTS=--no-chain-lint; }
findings() { :; }
failures() { grep '^not ok' | grep -v '# TODO'; }
