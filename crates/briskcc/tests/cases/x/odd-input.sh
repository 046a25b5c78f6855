# Files as people save them work, and extreme ones are compiled or refused, never a crash.
printf '\xef\xbb\xbf// caf\xe9\r\nfn main() {\r\n    print("ok");\r\n}' > 'my file.x'
$CC -g 'my file.x' -o program
same ok "$(./program)"
printf 'fn main() { print("caf\xe9"); }' > latin.x
refused 'latin.x:1:23: error: a string must be UTF-8' $CC latin.x
echo 'pub fn f() {}' > not-a-name.x
refused "'not-a-name' cannot be imported" $CC -c not-a-name.x
: > empty.x
$CC -c empty.x
refused 'missing.x' $CC -c missing.x

# Names that the C library also has are a program's own.
echo 'fn memcpy() -> int { return 1; } fn printf() -> int { return 2; } fn free() {} fn calloc() {}
fn main() { print("a" + "b", memcpy(), printf()); }' > names.x
$CC names.x -o program
same ab12 "$(./program)"

repeat() { yes -- "$2" | head -n "$1" | tr -d '\n' || true; }
echo "fn main() { let a = 1; print(0 $(repeat 20000 '+ a')); }" > long.x
$CC long.x -o program
same 20000 "$(./program)"
echo "fn main() { let a = 1; $(repeat 3000 'if a == 0 { } else ') { print(a); } }" > arms.x
$CC arms.x -o program
same 1 "$(./program)"
for opener in '(' '[' '-' 'fn() {' 'a.a('; do
    echo "fn main() { $(repeat 5000 "$opener")" > deep.x
    refused 'nested too deeply' $CC -c deep.x
done
