# What every back end must do. The case that reads this has set $BACKEND.
cc() { "$CC" --backend="$BACKEND" -fchecking "$@"; }

# Self-checking programs, most of them written for the native back end.
runs_programs() {
    local program
    for program in "$@"; do
        for level in -O0 -O2; do
            cc $level -w "$HERE/../$program.c" -lm -o program
            ./program > /dev/null || { echo "$program at $level failed" >&2; return 1; }
        done
    done
}

# Two units have statics of the same names, which both their native and their other part use.
joins_the_parts() {
    for level in -O0 -O2 '-O2 -fPIC' '-O2 -g'; do
        cc $level -DUNIT=first -fbackend-report -c "$HERE/support/parts.c" -o first.o 2> report
        cc $level -DUNIT=second -c "$HERE/support/parts.c" -o second.o
        prints "leaps is compiled natively, because of an 'asm goto'" cat report
        prints "functions went through the native back end" cat report
        same "first first_alias first_weak" "$(nm -g --defined-only first.o | awk '{print $3}' | xargs)"
        prints " W first_weak" nm first.o
        cc $level "$HERE/support/both_parts.c" first.o second.o -o program
        ./program
    done
}

# Each half of a call is built by gcc in turn.
keeps_the_calling_convention() {
    local source=$HERE/support/passing.c
    for level in -O0 -O2; do
        for half in CALLER CALLEE; do
            cc $level -D$half -c "$source" -o ours.o
            gcc -O1 -Wno-psabi -D"$([[ $half == CALLER ]] && echo CALLEE || echo CALLER)" "$source" ours.o -o program
            ./program
        done
    done
}

has_line_numbers() {
    printf '// One.\nint twice(int x)\n{\n    return x + x;\n}\nint main(void) { return twice(0); }\n' > 'odd "name".c'
    cc -g 'odd "name".c' -o program
    prints 'odd "name".c, line 4.' gdb -batch -ex 'break "odd \"name\".c":4' -ex 'break 4' program
    cc -g -c 'odd "name".c' -o once.o
    cc -g -c 'odd "name".c' -o again.o
    cmp once.o again.o
}

# The other optimizer can only remove these calls if it was told about types, fields, `restrict` and overflow.
# Our own simplifier, which would do that first, is switched off.
keeps_facts() {
    cc -O2 -fdisable-pass=simplify -fdisable-pass=constants "$@" "$HERE/support/facts.c" -o program
    ./program
    refused "fact_was_lost" cc -O2 -fno-strict-aliasing -fdisable-pass=simplify "$@" "$HERE/support/facts.c" -o program
    refused "fact_was_lost" cc -O2 -fwrapv -fdisable-pass=simplify "$@" "$HERE/support/facts.c" -o program
}

# Each access is one instruction that mentions the pointer.
keeps_volatile_accesses() {
    echo 'void poke(volatile int *p) { *p = 1; *p = 2; *p; *p; }' > poke.c
    cc -O2 -c poke.c
    same 4 "$(objdump -d poke.o | grep -c '(%rdi)')"
}

works() {
    runs_programs language/builtin_setjmp assembly/naked assembly/mmx_side_effects
    runs_programs backends/support/program codegen/{bits,frames,switches,wide_integers,float_conversions,inline_asm} \
        lowering/{atomics,checked_arithmetic,complex,label_addresses,variable_length_scopes} language/nested_functions
    joins_the_parts
    keeps_the_calling_convention
    keeps_volatile_accesses
    has_line_numbers
}

works_on_aarch64() {
    for level in -O0 -O2; do
        cc --target=aarch64-linux-gnu $level "$HERE/support/program.c" -o program
        on_aarch64 ./program
        cc --target=aarch64-linux-gnu $level -DCALLEE -c "$HERE/support/passing.c" -o callee.o
        cc --target=aarch64-linux-gnu $level -DCALLER -c "$HERE/support/passing.c" -o caller.o
        aarch64-linux-gnu-gcc -O1 -DCALLER "$HERE/support/passing.c" callee.o -o program
        on_aarch64 ./program
        aarch64-linux-gnu-gcc -O1 -DCALLEE "$HERE/support/passing.c" caller.o -o program
        on_aarch64 ./program
    done
}

compiles_for_macos() {
    for arch in arm64 x86_64; do
        cc --target=$arch-apple-darwin -O2 -DUNIT=first -c "$HERE/support/parts.c" -o first.o
        same cffaedfe "$(od -An -tx1 -N4 first.o | tr -d ' ')"
        prints _first_weak grep -ao _first_weak first.o
    done
}
