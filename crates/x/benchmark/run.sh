#!/bin/bash
# Times X's numeric loops beside the same in C, both built by briskcc -O2: the least processor time of several turns.
# Usage: run.sh BRISKCC [TURNS]
set -eu
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
"$1" -O2 "$here/loops.x" -o "$scratch/x"
"$1" -O2 "$here/loops.c" -o "$scratch/c" -lm

TIMEFORMAT='%3U %3S'
for loop in mandelbrot collatz sieve matrix stencil bodies; do
    for _ in $(seq "${2:-7}"); do
        for language in x c; do
            printf '%s ' $language
            { time "$scratch/$language" $loop > "$scratch/$language.out"; } 2>&1
        done
    done | awk -v loop=$loop '
        !($1 in least) || $2 + $3 < least[$1] { least[$1] = $2 + $3 }
        END { printf "%-10s  X %.3f s  C %.3f s  %.2fx\n", loop, least["x"], least["c"], least["x"] / least["c"] }'
    cmp "$scratch/x.out" "$scratch/c.out"
done
