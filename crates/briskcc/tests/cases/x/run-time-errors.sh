# A failed check names its place, after what the program has printed.
fails() {
    printf 'record R { a: int }\nfn main() { let zero = 0; let r: R = nil; print("first");\n%s }\n' "$2" > 'a%s.x'
    for level in -O0 -O2; do
        $CC $level 'a%s.x' -o program
        refused "first"$'\n'"a%s.x:3:$1" ./program
    done
}
fails '13: error: index 2 is out of range for length 2' 'print([1, 2][2]);'
fails '11: error: index -1 is out of range for length 2' 'print("ab"[zero - 1]);'
fails '11: error: 2..1 is out of range for length 2' 'print("ab"[2..1]);'
fails '9: error: division by zero' 'print(1 % zero);'
fails "3: error: nil has no field 'a'" 'r.a = 1;'
fails '15: error: the length -1 is negative' 'print(len([0; -1]));'
fails '7: error: the float does not fit in an int' 'print(int(1e19));'
fails '1: error: the assertion is false' 'assert(zero == 1);'
