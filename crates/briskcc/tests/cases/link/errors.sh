echo 'int first(void), second(void); int unused(void) { return first() + second(); } int main(void) {}' > undefined.c
refused "undefined.c: undefined reference to 'first'" "$CC" undefined.c
refused "undefined.c: undefined reference to 'second'" "$CC" undefined.c
"$CC" -shared -fPIC undefined.c -o allowed.so
refused "undefined reference" "$CC" -shared -fPIC undefined.c -Wl,--no-undefined
"$CC" undefined.c -ffunction-sections -Wl,--gc-sections -o collected

echo 'double cbrt(double); int main(int count, char **words) { return cbrt(count); }' > math.c
refused "add -lm" "$CC" math.c
hello hello.c
refused "multiple definition of main" "$CC" hello.c math.c -lm
refused "cannot find -labsent" "$CC" hello.c -labsent
refused "install absent" "$CC" hello.c -fuse-ld=absent
echo 'not an object' > text.o
refused text.o "$CC" hello.c text.o
test ! -e a.out
