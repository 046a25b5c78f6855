# sources: python3.11
check() { ./python -m test -j"$JOBS" --timeout 1200; }
failures() { sed -n '/ failed:$/,/^$/p' | grep -o 'test[_.][a-z_0-9.]*'; }
