# Rules for make have the names, the targets and the contents that gcc gives them.
mkdir sources
touch sources/plain.h 'sources/with space.h'
printf '#include "plain.h"\n#include "with space.h"\nint main(void) { return 0; }\n' > sources/main.c
rules() {
    rm -rf run
    mkdir -p run/out
    (cd run && "$@" -nostdinc ../sources/main.c && grep -rI '' --include='*.d' --include='*.rule' . || true) |
        sed 's/^[^:]*: \(\.\.\)/ \1/' | tr -d '\n' | sed 's/ *\\ *\.\./ ../g'
}
while read -r flags; do
    same "$(rules gcc $flags)" "$(rules "$CC" $flags)"
done <<'END'
-M
-MM -MP
-M -MT a$b -MQ c$d
-M -o out/x.rule
-M -MF out/x.rule
-c -MD
-c -MMD -o out/x.o
-c -MD -MP -MF out/x.rule -o out/x.o
-c -Wp,-MD,out/x.rule -o out/x.o
-S -MD -o out/x.s
-E -MD -o out/x.i
-MD
-MD -o out/program
END

hello hello.c
prints stdio.h "$CC" -M hello.c
lacks stdio.h "$CC" -MM hello.c
echo '#include "generated.h"' > needs.c
same "needs.o: needs.c generated.h" "$("$CC" -MM -MG needs.c)"
echo 'call puts@PLT' > stray.S
same "stray.o: stray.S" "$("$CC" -MM stray.S)"

mkdir outline
printf '#pragma once\n#include "inner.h"\n' > outline/outer.h
: > outline/inner.h
printf '#include "outer.h"\n#include "outer.h"\n#include "inner.h"\nint x;\n' > outline/main.c
same $'. outline/outer.h\n.. outline/inner.h\n. outline/inner.h' "$($CC -H -fsyntax-only outline/main.c 2>&1)"
