# Closures, imports and collection through this back end.
source "$HERE/support/back-end.sh"
through command --backend=native
through on_aarch64 --backend=native --target=aarch64-linux-gnu
