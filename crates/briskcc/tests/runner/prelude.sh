# Read before every script case. The first command that fails ends the case, and is shown.
unset BASH_ENV
set -Eeu -o pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR

# refused TEXT COMMAND...: the command exits 1 and its messages contain TEXT.
refused() {
    local text=$1 messages status=0
    shift
    messages=$("$@" 2>&1) || status=$?
    [[ $status == 1 && $messages == *"$text"* ]] || { echo "exit $status, wanted 1 and '$text': $messages" >&2; return 1; }
}

# prints TEXT COMMAND...: the command succeeds, and its output and messages contain TEXT.
prints() {
    local text=$1 output
    shift
    output=$("$@" 2>&1) && [[ $output == *"$text"* ]] || { echo "wanted success and '$text': $output" >&2; return 1; }
}

# lacks TEXT COMMAND...: the command succeeds, and prints no TEXT.
lacks() {
    local text=$1 output
    shift
    output=$("$@" 2>&1) && [[ $output != *"$text"* ]] || { echo "wanted success and no '$text': $output" >&2; return 1; }
}

# same EXPECTED ACTUAL
same() {
    [[ $1 == "$2" ]] || { printf 'wanted: %s\n   got: %s\n' "$1" "$2" >&2; return 1; }
}

# hello FILE: writes a program that prints "hello".
hello() {
    printf '#include <stdio.h>\nint main(void) { puts("hello"); return 0; }\n' > "$1"
}

# on_aarch64 PROGRAM ARGUMENTS...: runs an AArch64 program under qemu.
on_aarch64() {
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$@"
}
