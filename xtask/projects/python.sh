# sources: python3.11
# A network namespace does not confine VSOCK, and variables of the caller's Python change what the tests see.
# test_cppext hands C++ to $CC.
check() { env -u PYTHONUNBUFFERED -u PYTHONDONTWRITEBYTECODE ./python -m test -j"$JOBS" --timeout 1200 --ignore '*VSOCK*' ${ONLY:---exclude test_cppext}; }
failures() { sed -n '/ failed:$/,/^$/p' | grep -o 'test[_.][a-z_0-9.]*'; }
