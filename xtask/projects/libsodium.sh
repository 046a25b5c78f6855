# sources: libsodium
configure() { autoreconf -fi && ./configure; }
