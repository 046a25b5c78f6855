#!/bin/bash
# count-with-gcc.sh GCC_ARGUMENTS... [-- PROGRAM_ARGUMENTS...]
#
# Builds a program with gcc's -finstrument-functions, runs it, and lists how often each function was called, in
# the call counter's form, sorted. The program's own output is dropped.
set -eu -o pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
flags=()
while (($#)) && [[ $1 != -- ]]; do flags+=("$1"); shift; done

cat > "$work/hooks.c" <<'C'
#include <stdio.h>
enum { SIZE = 1 << 16 };
static struct { void *function; unsigned long calls; } table[SIZE];

void __cyg_profile_func_enter(void *function, void *caller) {
    unsigned long at = (unsigned long)function % SIZE;
    while (table[at].function && table[at].function != function)
        at = (at + 1) % SIZE;
    table[at].function = function;
    table[at].calls++;
}

void __cyg_profile_func_exit(void *function, void *caller) {}

__attribute__((destructor)) static void list(void) {
    for (int at = 0; at < SIZE; at++)
        if (table[at].function)
            dprintf(3, "%016lx %lu\n", (unsigned long)table[at].function, table[at].calls);
}
C
gcc -O2 -c "$work/hooks.c" -o "$work/hooks.o"
gcc -no-pie -finstrument-functions "$work/hooks.o" "${flags[@]}" -o "$work/program"
(exec -a program "$work/program" "${@:2}" 3> "$work/counts" > "$work/output")
nm "$work/program" | awk 'NR == FNR { name[$1] = $3; next } { print name[$1], $2 }' - "$work/counts" | sort
