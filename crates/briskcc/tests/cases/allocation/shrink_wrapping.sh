# The quick path branches away before anything is pushed.
cat > guarded.c <<'END'
long work(long *);
long guarded(long *p) {
    if (!p) return 0;
    return work(p) + *p;
}
END
$CC -O2 -S guarded.c -o guarded.s
grep -E '^\s(j[a-z]+|push)' guarded.s > order
grep -q push order
head -1 order | grep -qv push
