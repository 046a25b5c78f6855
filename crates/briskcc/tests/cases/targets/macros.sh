# The predefined macros are the cross gcc's on AArch64 Linux, and for what they share, clang's on macOS.
macros() { "$@" -dM -E -xc /dev/null | sed 's/ *$//' | sort; }
ours_alone='BRISKCC|STDC_EMBED'
unannounced='DEC_EVAL|SPECULATION_SAFE'
for flags in "" "-O2 -fPIC" "-march=armv8.1-a+crypto -fsigned-char" -mcpu=cortex-a72; do
    diff <(macros $CC --target=aarch64-linux-gnu $flags | grep -Ev "$ours_alone") \
        <(macros aarch64-linux-gnu-gcc $flags | grep -Ev "$unannounced")
done

shared='APPLE|MACH|ELF|linux|unix|aarch64|arm64|x86_64|ENVIRONMENT|_TYPE__|SIZEOF_[^F]|LABEL_PREFIX|BIGGEST|CHAR_UNSIGNED'
shared+='|LDBL_M(ANT|AX_EXP)|__(PIC|PIE|DYNAMIC)__|SSE|ARM_NEON |ARM_NEON__|CRC32|CRYPTO'
chosen() { macros "$@" | grep -E "^#define [^ ]*($shared)" | grep -Ev 'SIG_ATOMIC|WITH_SSE|MACHO' | sed 's/\(short\) \(unsigned \)\?int$/\2\1/'; }
for target in arm64-apple-macos11 x86_64-apple-macos10.15; do
    diff <(chosen $CC --target=$target) <(chosen clang-19 --target=$target)
done
