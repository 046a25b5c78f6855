# Several inputs, standard input, languages and odd names.
echo 'int one(void) { return 1; }' > one.c
printf '#define VALUE 2\n.globl two\ntwo: movl $VALUE, %%eax\nret\n' > two.S
printf '.globl three\nthree: movl $3, %%eax\nret\n' > three.s
echo 'int one(void), two(void), three(void); int main(void) { return one() + two() + three() - 6; }' > main.txt
"$CC" one.c two.S three.s -x c main.txt -o sum
./sum
"$CC" -c one.c two.S three.s
"$CC" -xc - -x none one.o two.o three.o < main.txt
./a.out
same 42 "$(echo ANSWER | "$CC" -E -P -DANSWER=42 - | tr -d ' \n')"
"$CC" -c -x c /dev/null -o empty.o

# Two sources of one name.
mkdir a b
echo 'int f(void) { return 0; }' > a/same.c
echo 'int f(void); int main(void) { return f(); }' > b/same.c
"$CC" a/same.c b/same.c
./a.out

latin1=$(printf 'caf\351')
hello "$latin1 1.c"
"$CC" "$latin1 1.c" -o "$latin1"
same hello "$("./$latin1")"
"$CC" -c "$latin1 1.c"
"$CC" "$latin1 1.o"
same hello "$(./a.out)"

refused "no input files" "$CC"
refused "no input files" "$CC" -c -O2
refused "absent.c" "$CC" -c absent.c
refused "absent.o: No such file" "$CC" absent.o
refused "multiple files" "$CC" -c one.c a/same.c -o x.o
refused "cannot compile this language" "$CC" -c other.cpp
prints "unused because linking not done" "$CC" -c one.o

# Every source is tried, and messages come in order.
for number in 1 2 3 4 5 6; do echo "int f = bad$number;" > bad$number.c; done
same "bad1.c bad2.c bad3.c bad4.c bad5.c bad6.c" "$("$CC" -c bad?.c a/same.c 2>&1 | grep -o '^bad..c' | uniq | xargs)"
test -f same.o
