# Each way of stopping writes its own file, and no other.
hello hello.c
"$CC" -c hello.c
"$CC" -S hello.c
"$CC" -E hello.c -o hello.i
same "hello.c hello.i hello.o hello.s" "$(echo *)"
for input in hello.c hello.i hello.s hello.o; do
    "$CC" "$input"
    same hello "$(./a.out)"
    rm a.out
done
rm hello.[ios]

# The earliest stage wins, in any order.
prints 'puts("hello")' "$CC" -E -c hello.c
for stage in --lex --parse --validate --tacky --codegen -fsyntax-only; do
    "$CC" $stage hello.c
    "$CC" -c $stage hello.c
done
same hello.c "$(echo *)"

echo 'int x = 1 @ 2;' > token.c
echo 'int main(void) { return 1 + ; }' > grammar.c
echo 'int main(void) { return undeclared; }' > meaning.c
refused error "$CC" --lex token.c
"$CC" --lex grammar.c
refused error "$CC" --parse grammar.c
"$CC" --parse meaning.c
refused undeclared "$CC" --validate meaning.c
