# The reference under docs is what the option table gives.
"$CC" --help=markdown | diff - "$HERE/../../../../../docs/options.md"
prints '.TH BRISKCC 1' "$CC" --help=man
source <("$CC" --help=bash)
_briskcc briskcc -fno-wr
same -fno-wrapv "${COMPREPLY[*]}"
