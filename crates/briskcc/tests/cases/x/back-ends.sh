# Programs print the same through every back end and on both targets, also when every safe point collects.
check() {
    local program=$1 run=$2 others
    shift 2
    others=$(sed -n 's|^// with: ||p' "$HERE/$program.x")
    (cd "$HERE" && $CC "$@" -fchecking $program.x $others -o "$OLDPWD/program")
    same "$(sed -n 's|^// stdout: ||p' "$HERE/$program.x")" "$(BRISK_GC_STRESS=1 $run ./program)"
}
for program in closures collection imports; do
    for level in -O0 -O2; do
        for backend in native c llvm gcc; do
            check $program command $level --backend=$backend
        done
        for backend in native c llvm; do
            check $program on_aarch64 $level --backend=$backend --target=aarch64-linux-gnu
        done
    done
done
