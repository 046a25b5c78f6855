# A signal at any moment leaves the output whole or absent, and no other file.
mkdir work
echo 'char large[1 << 25] = {[(1 << 25) - 1] = 1}; int main(void) { return 0; }' > large.c
for mode in -c ""; do
    "$CC" $mode large.c -o whole
    for signal in INT TERM; do
        # The signal comes as soon as anything appears in the folder.
        env --default-signal "$CC" $mode large.c -o work/output &
        until [[ $(ls -A work) ]] || ! kill -0 $! 2> /dev/null; do :; done
        kill -$signal $! 2> /dev/null || true
        wait $! || true
        if [[ $(ls -A work) ]]; then
            same output "$(ls -A work)"
            cmp whole work/output
            rm work/output
        fi
    done
done
