# sources: postgresql-15
configure() { ./configure --without-readline; }
check() { make check; }
failures() { grep -E '\.\.\. FAILED' | sed 's/^test//' | awk '{ print $1 }'; }
