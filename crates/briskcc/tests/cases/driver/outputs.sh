# An output appears whole or not at all, and never at the cost of an input, a device or a pipe.
hello hello.c
cp hello.c original
ln -s hello.c link.c
for mode in -c -S -E ""; do
    refused "same as output" "$CC" $mode hello.c -o hello.c
    refused "same as output" "$CC" $mode hello.c -o link.c
    refused "absent/out" "$CC" $mode hello.c -o absent/out
done
refused "same as output" "$CC" -c -MD -MF hello.c hello.c
cmp hello.c original
rm link.c original

echo 'int main(void) { return undeclared; }' > bad.c
echo 'int missing(void); int main(void) { return missing(); }' > unlinked.c
refused undeclared "$CC" -c bad.c
refused missing "$CC" unlinked.c
(trap '' XFSZ; ulimit -f 0; refused "File too large" "$CC" hello.c)
same "bad.c hello.c unlinked.c" "$(ls -A | xargs)"

mkfifo pipe
"$CC" hello.c -o pipe &
cat pipe > program
wait $!
test -p pipe
chmod +x program
same hello "$(./program)"
prints main "$CC" -S hello.c -o -

# A new file replaces the old, so that other names for the old one keep it.
"$CC" hello.c -o first
ln first second
echo 'int main(void) { return 0; }' | "$CC" -x c - -o first
same hello "$(./second)"
(umask 027; "$CC" hello.c -o private; "$CC" -c hello.c -o private.o)
same "750 640" "$(stat -c %a private private.o | xargs)"
