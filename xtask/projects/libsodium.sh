# sources: libsodium
