mkdir first second 'with space' sub
printf 'first\n#include_next <both.h>\n' > first/both.h
printf 'second\n#if __has_include_next(<both.h>)\nagain\n#endif\n' > second/both.h
printf '#pragma once\nonce\n' > once.h
printf '/* */\n#ifndef GUARD\n#define GUARD\nguarded\n#endif\n' > guarded.h
printf '#ifndef HALF\n#define HALF\n#else\nelse\n#endif\n' > half.h
printf '#include "beside.h"\n' > sub/outer.h
printf 'beside\n' > sub/beside.h
printf 'spaced\n' > 'with space/a$.h'
cat > main.c <<'END'
#include <both.h>
#include "once.h"
#include "sub/../once.h"
#include "guarded.h"
#include "guarded.h"
#undef GUARD
#define NAME "guarded.h"
#include NAME
#include "half.h"
#include "half.h"
#include "sub/outer.h"
#include "with space/a$.h"
END
same 'first second once guarded guarded else beside spaced' "$($CC -E -P -Ifirst -Ifirst/ -Isecond main.c | xargs)"
prints 'with\ space/a$$.h' $CC -MM -Ifirst -Isecond main.c
prints '# 1 "sub/beside.h" 1' $CC -E -Ifirst -Isecond main.c
prints '# 12 "main.c" 2' $CC -E -Ifirst -Isecond main.c
echo '#include <stddef.h>' > inner.c
prints '# 1 "<built-in>" 1' $CC -E inner.c
lacks '<briskcc' $CC -E inner.c

echo '#include "self.c"' > self.c
refused 'nested depth exceeds maximum of 200' $CC -E self.c
echo '#include "absent.h"' > absent.c
refused 'absent.c:1:10: fatal error: absent.h: No such file or directory' $CC -E absent.c
prints 'absent.h' $CC -M -MG absent.c

printf 'ab' > data
: > empty
cat > embed.c <<'END'
#embed "data" prefix(0,) suffix(,1)
#embed "data" limit(2 - 1)
#embed "empty" prefix(wrong) if_empty(none)
#if __has_embed("data") == 1 && __has_embed("empty") == 2 && !__has_embed("absent") && !__has_embed("data" a::b)
probed
#endif
END
same '0,97,98,197noneprobed' "$($CC -E -P embed.c | tr -d ' \n')"

echo '__DATE__ __TIME__ __FILE__' > sub/date.c
same '"Jan  2 1970" "00:00:01" "elsewhere/date.c"' "$(SOURCE_DATE_EPOCH=86401 $CC -E -P -fmacro-prefix-map=sub=elsewhere sub/date.c)"

# A file that is large enough to be mapped, with a macro that is used long after its pages were given back.
{ echo '#define EARLY "early"'; seq -f 'int filler%g;' 100000; printf 'EARLY __LINE__'; } > large.c
same '"early" 100002' "$($CC -E -P large.c | tail -1)"

# As Meson does it: only the folder of the precompiled header is searched.
mkdir 'pre "compiled"' built
echo '#define ANSWER 42' > 'pre "compiled"/all.h'
$CC -c 'pre "compiled"/all.h' -o built/all.h.gch
same 42 "$(cd built && echo ANSWER | $CC -E -P -I. -include all.h -)"
echo 'gpch' > built/all.h.gch
refused 'all.h: No such file' $CC -E -Ibuilt -include all.h inner.c
