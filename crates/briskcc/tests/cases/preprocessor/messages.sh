printf '#define NUMBER(x) (x + 1.e)\n\tint größe = NUMBER(2);\n' > inner.h
printf '\n#include "inner.h"\n' > main.c
same "In file included from main.c:2:
inner.h:2:16: error: exponent has no digits
    2 |         int größe = NUMBER(2);
      |                     ^~~~~~
inner.h:1:24: note: in expansion of macro 'NUMBER'
    1 | #define NUMBER(x) (x + 1.e)
      |                        ^~~" "$($CC -fsyntax-only main.c 2>&1 || true)"
refused $'\e[01;31merror:' $CC -fsyntax-only -fdiagnostics-color=always main.c

# Nothing in the source can steer the terminal or break out of a JSON string.
printf '#error "a\e[2J\\\\" \xff\n' > odd.c
refused '"a<U+001B>[2J\\" <ff>' $CC -E odd.c
refused '"message": "#error \"a\u001b[2J\\\\\" ' $CC -E -fdiagnostics-format=json odd.c
refused '"region": {"startLine": 1, "startColumn": 2, "endColumn": 7}' $CC -E -fdiagnostics-format=sarif-stderr odd.c

printf '#error one\n#error two\n#error three\n' > many.c
same 2 "$($CC -E -fmax-errors=2 many.c 2>&1 | grep -c 'error: ' || true)"

echo "int x = 'ab';" > library.h
echo '#include <library.h>' > user.c
lacks warning $CC -fsyntax-only -isystem . user.c
prints '[-Wmultichar]' $CC -fsyntax-only -isystem . -Wsystem-headers user.c
refused '[-Werror=multichar]' $CC -fsyntax-only -I . -Werror user.c
prints warning $CC -fsyntax-only -I . -Wno-error=multichar -Werror user.c
lacks warning $CC -fsyntax-only -I . -Wno-multichar -Wall user.c
