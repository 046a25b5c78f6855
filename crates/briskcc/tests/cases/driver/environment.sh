mkdir headers
echo '#define FOUND yes' > headers/found.h
printf '#include <found.h>\nFOUND __DATE__\n' > x.c
export SOURCE_DATE_EPOCH=86400
CPATH=headers prints 'yes "Jan  2 1970"' "$CC" -E x.c
C_INCLUDE_PATH=absent:headers prints yes "$CC" -E x.c
prints yes "$CC" -E x.c --sysroot="$PWD" -I=/headers
SOURCE_DATE_EPOCH=soon refused SOURCE_DATE_EPOCH "$CC" -E x.c
echo __FILE__ > headers/name.c
prints '"./name.c"' "$CC" -E -ffile-prefix-map=headers=. headers/name.c
echo 'int x = y;' > bad.c
refused $'\e[' "$CC" -c bad.c -fdiagnostics-color=always
