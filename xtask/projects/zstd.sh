# sources: libzstd
configure() { :; }
check() { make check; }
findings() { :; }
