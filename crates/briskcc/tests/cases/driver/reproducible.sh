# The same input gives the same bytes, whatever the folder, the time or the number of threads.
mkdir -p first/include second/deeper/include
{
    echo '#include "name.h"'
    echo 'const char *stamp = __FILE__ __DATE__ __TIME__; extern int table[];'
    # Enough code for several threads.
    for i in $(seq 400); do
        echo "static int step$i(int x) { for (int i = 0; i < x; i++) x += table[i] * $i ^ x >> 3; return x; }"
        echo "int call$i(int x) { return x > $i ? step$i(x) + step$(((i + 1) / 2))(x - 1) : name()[x]; }"
    done
    echo 'int table[9]; int main(void) { return 0; }'
} | tee first/unit.c > second/deeper/unit.c
echo 'static inline const char *name(void) { return __FILE__; }' | tee first/include/name.h > second/deeper/include/name.h
touch -d 2001-01-01 first/unit.c
export SOURCE_DATE_EPOCH=86400
one_core=$(taskset -cp $$ | grep -oP ': \K\d+')
for flags in "-O0" "-O2 -c"; do
    build() { "$@" "$CC" -g $flags -ffile-prefix-map="$PWD"=. -I "$PWD/include" "$PWD/unit.c" -o output; }
    (cd first; TZ=Asia/Tokyo build taskset -c "$one_core")
    (cd second/deeper; build env)
    cmp first/output second/deeper/output
done
