# Closures, imports and collection through this back end.
source "$HERE/support/back-end.sh"
through command --backend=gcc
