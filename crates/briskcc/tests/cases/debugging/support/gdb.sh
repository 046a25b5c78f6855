# debug PROGRAM COMMAND...: what gdb prints for the commands.
debug() {
    local program=$1 commands=()
    shift
    for command; do commands+=(-ex "$command"); done
    gdb -nx -q -batch "${commands[@]}" "$program" 2>&1
}

# shows OUTPUT TEXT...: the output has every text.
shows() {
    local output=$1
    shift
    for text; do prints "$text" echo "$output"; done
}
