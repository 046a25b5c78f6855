# caught: line 3 failed
hello hello.c
refused error "$CC" -c hello.c
true
