# Closures, imports and collection through this back end.
source "$HERE/support/back-end.sh"
through command --backend=llvm
through on_aarch64 --backend=llvm --target=aarch64-linux-gnu
