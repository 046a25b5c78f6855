source "$HERE/support/build.sh"
c_plugin "$HERE/support/reader.c" reader
cat > read.c <<'C'
static struct __attribute__((shown(1))) pair { int a, b __attribute__((shown(word))); } pair;
int puts(const char *) __asm__("other");
int test(int n __attribute__((__shown__("text", -2)))) {
    if (n > pair.b)
        puts("yes");
    return n += 2;
}
[[gnu::shown]] int test(int);
C
$CC -fplugin=./reader.so -c read.c > seen
cat > wanted <<'T'
pair static defined 8 (record pair(attribute shown(constant 1))(field a)(field b(attribute shown(word 'word'))))
puts public 0 (signature(integer))
test public defined shown 0 (signature(integer))
tree read.c:3 (function test(attribute shown)(block(if(binary >(local n(attribute shown(string 'text')(constant -2)))(member b(attribute shown(word 'word'))(global pair)))(evaluate(call puts(global puts)(address 'yes'(global 'yes'))))(nothing))(return(assign +=(local n(attribute shown(string 'text')(constant -2)))(constant 2)))))
branch at 4 of load, two ways
T
diff wanted seen
echo 'int size = sizeof(int __attribute__((shown)));' > stray.c
prints "'shown' attribute ignored, as it is not on a declaration" $CC -fplugin=./reader.so -c stray.c
