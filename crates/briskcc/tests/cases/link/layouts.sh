# The C library is found by looking, and nothing else need be installed. Each sysroot here is made of links to
# this machine's files.
hello hello.c
glibc=$(dirname "$("$CC" -print-file-name=crt1.o)")
musl=$(dirname "$("$CC" -mmusl -print-file-name=crt1.o)")

mkdir -p fedora/usr/{include,lib64} alpine/usr prefix empty
ln -s /usr/include/x86_64-linux-gnu/* /usr/include/*.h fedora/usr/include 2> /dev/null || true
ln -s "$glibc"/{Scrt1.o,crti.o,crtn.o,libc.so.6,libc_nonshared.a} fedora/usr/lib64
echo 'GROUP ( /usr/lib64/libc.so.6 /usr/lib64/libc_nonshared.a )' > fedora/usr/lib64/libc.so
cp -a fedora arch
mv arch/usr/lib64 arch/usr/lib
ln -s lib arch/usr/lib64
for root in alpine/usr prefix; do
    ln -s /usr/include/x86_64-linux-musl $root/include
    ln -s "$musl" $root/lib
done

while read -r root triple folder; do
    PATH=/absent "$CC" --sysroot="$PWD/$root" hello.c
    same hello "$(./a.out)"
    same "$triple $folder" "$("$CC" --sysroot=$root -dumpmachine -print-multi-os-directory | xargs)"
done <<'END'
fedora x86_64-linux-gnu ../lib64
arch x86_64-linux-gnu ../lib
alpine x86_64-linux-musl ../lib
prefix x86_64-linux-musl ../lib
END

echo 'int main(void) { return 0; }' > bare.c
"$CC" --sysroot=empty -c bare.c
refused "lacks the C library's development files" "$CC" --sysroot=empty bare.c
refused "lacks the C library's development files" "$CC" --sysroot=empty -c hello.c
refused "install GNU ld" env PATH=/absent "$CC" hello.c -Wl,--cref
