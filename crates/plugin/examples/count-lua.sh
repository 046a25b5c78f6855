#!/bin/bash
# count-lua.sh BRISKCC LUA_SOURCES [LEVELS...]
#
# Builds Lua 5.4 with the call counter, and checks its counts against those of gcc's -finstrument-functions.
# LUA_SOURCES is the folder that has lapi.c.
set -eu -o pipefail
cc=$1 lua=$2 here=$(dirname "$0") work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
(($# > 2)) && levels=("${@:3}") || levels=(-O0 -O2)

cat > "$work/main.c" <<'C'
#include "lauxlib.h"
#include "lualib.h"
static const char script[] =
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end assert(fib(22) == 17711)\n"
    "local words = {} for i = 1, 20000 do words[i] = ('%x'):format(i * 7919 % 10007):rep(2) end\n"
    "table.sort(words, function(a, b) return a < b end)\n"
    "local counts = {} for word in table.concat(words, ' '):gmatch('%w+') do counts[word] = (counts[word] or 0) + 1 end\n"
    "local next = coroutine.wrap(function() for i = 1, 1000 do coroutine.yield(math.sqrt(i)) end end)\n"
    "for i = 1, 1000 do assert(not pcall(error, next())) end\n"
    "assert(load(string.dump(load('return utf8.char(228) .. string.pack(\"i4\", 7)')))()) collectgarbage()";
int main(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    int failed = luaL_dostring(state, script);
    lua_close(state);
    return failed;
}
C
# Lua's work depends on addresses and on the clock, by way of its seeds and its cache of strings.
flags=(-I"$lua" -DLUA_USE_POSIX '-Dluai_makeseed(L)=0' '-Dl_randomizePivot()=0' -DSTRCACHE_N=1 -DSTRCACHE_M=1 "$work/main.c")
for source in "$lua"/l*.c; do
    [[ $source == */lua.c || $source == */luac.c ]] || flags+=("$source")
done
"$here/count-with-gcc.sh" "${flags[@]}" -lm > "$work/gcc"
"$cc" -shared -fPIC "$here/call-counter.c" -o "$work/counter.so"
for level in "${levels[@]}"; do
    "$cc" "$level" -fplugin="$work/counter.so" "${flags[@]}" -lm -o "$work/lua"
    "$work/lua" 2>&1 | sort | diff "$work/gcc" -
    awk -v level="$level" '{ calls += $2 } END { print level ": the same " calls " calls of " NR " functions" }' "$work/gcc"
done
