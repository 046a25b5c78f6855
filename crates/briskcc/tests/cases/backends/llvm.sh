BACKEND=llvm
. "$HERE/support/common.sh"
works
keeps_facts -DRESTRICT
works_on_aarch64
compiles_for_macos

cat > scale.c <<'END'
void scale(float *restrict to, const float *from, int count) {
    if (__builtin_expect(count > 1000, 0)) return;
    for (int at = 0; at < count; at++) to[at] = from[at] * 3;
}
END
cc -O2 -S -emit-llvm scale.c
for fact in 'ptr noalias %to' 'getelementptr inbounds' 'add nsw' '!tbaa' branch_weights; do
    prints "$fact" cat scale.ll
done
cc -O2 -S scale.c
prints mulps cat scale.s
cc -O2 -c -emit-llvm scale.c
same BC "$(head -c 2 scale.bc)"

# Without clang, `opt` and `llc` do the work.
mkdir tools
for tool in llc opt; do
    ln -s "$(compgen -c | grep -E "^$tool-(1[5-9]|[2-9][0-9])$" | sort | tail -1 | xargs which)" tools/$tool
done
env PATH="$PWD/tools" "$CC" --backend=llvm -O2 "$HERE/support/program.c" -o program
./program

printf '#!/bin/sh\necho "Debian clang version 14.0.6"\n' > clang && chmod +x clang
refused "is of LLVM 14; install LLVM 15 or later" cc --backend-tool=./clang -c scale.c
refused "needs LLVM 15 or later; install clang" env PATH="$PWD" "$CC" --backend=llvm -c scale.c
env PATH=/nowhere "$CC" --backend=llvm -S -emit-llvm scale.c
