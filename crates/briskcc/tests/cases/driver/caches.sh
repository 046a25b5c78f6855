# ccache finds its earlier result, and distcc has a server on loopback compile for it.
hello hello.c
export CCACHE_DIR=$PWD/cache
for round in first second; do
    ccache "$CC" -O2 -g -MD -c hello.c -o hello.o
    mv hello.o $round.o
done
cmp first.o second.o
prints $'direct_cache_hit\t1' ccache --print-stats
prints stdio.h cat hello.d

cat > remote.sh <<'END'
PATH=$PATH:/usr/sbin ip link set lo up
unshare --map-user=1000 --map-group=1000 distccd --daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 \
    --enable-tcp-insecure --log-file "$PWD/server.log" &
trap "kill $!" EXIT
until (: < /dev/tcp/127.0.0.1/3632) 2>> waiting.log; do kill -0 $!; sleep 0.1; done
DISTCC_DIR=$PWD DISTCC_HOSTS=127.0.0.1 DISTCC_FALLBACK=0 distcc "$CC" -O2 -g -c hello.c -o remote.o
END
unshare --net --map-root-user bash -e remote.sh
"$CC" remote.o
same hello "$(./a.out)"
