# Closures, imports and collection through this back end.
source "$HERE/support/back-end.sh"
through command --backend=c
through on_aarch64 --backend=c --target=aarch64-linux-gnu
