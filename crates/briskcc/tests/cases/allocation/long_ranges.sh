# Variables whose ranges have thousands of holes are coalesced in batches, and still checked.
states=3000
{
    echo 'unsigned run(unsigned h, unsigned fuel, volatile unsigned *seen) {'
    for ((i = 0; i < states; i++)); do
        echo "s$i: h = h * 31 + $i; if (h % 7 == 0) *seen = h; if (--fuel) goto s$(((i + 1009) % states));"
        echo "if (*seen == $i) return 0; goto done;"
    done
    echo 'done: return h + fuel; }'
    echo 'int printf(const char *, ...);'
    echo 'int main(int count, char **words) { unsigned seen = -1; printf("%u\n", run(count, 10000, &seen)); }'
} > states.c
expected=1
for ((i = 0; i < 10000; i++)); do
    expected=$(((expected * 31 + i * 1009 % states) & 0xffffffff))
done
$CC -O2 -fchecking states.c -o states
same "$expected" "$(./states)"
