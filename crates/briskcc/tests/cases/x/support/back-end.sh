# through RUNNER FLAGS...: programs print what they should at -O0 and -O2, also when every safe point collects.
through() {
    local run=$1 program level others
    shift
    for program in closures collection imports; do
        others=$(sed -n 's|^// with: ||p' "$HERE/$program.x")
        for level in -O0 -O2; do
            (cd "$HERE" && $CC "$@" $level -fchecking $program.x $others -o "$OLDPWD/program")
            same "$(sed -n 's|^// stdout: ||p' "$HERE/$program.x")" "$(BRISK_GC_STRESS=1 $run ./program)"
        done
    done
}
