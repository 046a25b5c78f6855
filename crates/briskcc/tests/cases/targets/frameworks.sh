# Headers are found in frameworks: the user's, the SDK's, and those packed inside another.
system=sdk/System/Library/Frameworks/Outer.framework
mkdir -p sdk/usr/include mine/Own.framework/Headers $system/Headers $system/Frameworks/Inner.framework/Headers
echo 'own' > mine/Own.framework/Headers/Own.h
echo '#include <Inner/Inner.h>' > $system/Headers/Outer.h
echo 'inner' > $system/Frameworks/Inner.framework/Headers/Inner.h
printf '#include <Own/Own.h>\n#include <Outer/Outer.h>\n' > use.c
same 'own inner' "$($CC --target=arm64-apple-darwin -isysroot sdk -Fmine -E -P use.c | xargs)"
echo '#include <Inner/Inner.h>' > direct.c
refused 'Inner/Inner.h' $CC --target=arm64-apple-darwin -isysroot sdk -E direct.c

# Nothing of the host's C library is seen.
hello hello.c
refused "-isysroot" env -u SDKROOT $CC --target=arm64-apple-darwin -c hello.c
