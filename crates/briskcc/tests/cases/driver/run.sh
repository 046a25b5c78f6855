# -run takes flags before the file, and gives what follows it to the program.
cat > script <<END
#!$CC -run -lm
#include <math.h>
#include <stdio.h>
int main(int count, char **words) {
    printf("%s %s %g %d %c", words[0], words[1], sqrt(count * 8), __LINE__, getchar());
    return 3;
}
END
chmod +x script
same "./script -o 4 5 x, exit 3" "$(./script -o <<< x || echo ", exit $?")"
hello hello.c
same hello "$("$CC" -O2 -run hello.c @absent)"
same hello "$("$CC" -fuse-ld=bfd -run hello.c)"
same "hello.c script" "$(ls -A | xargs)"
refused "no input files" "$CC" -run
