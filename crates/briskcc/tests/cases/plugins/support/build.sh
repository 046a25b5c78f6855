PLUGIN_CRATE=$HERE/../../../../plugin
LEVELS="-O0 -O1 -O2 -O3 -Os"

# c_plugin SOURCE NAME: builds NAME.so.
c_plugin() {
    $CC -Wall -Werror -shared -fPIC "$1" -o "$2.so"
}

# rust_plugin EXAMPLE: builds libEXAMPLE.so from the wrapper alone.
rust_plugin() {
    rustc --edition 2024 --crate-type rlib --crate-name brisk_plugin "$PLUGIN_CRATE/src/lib.rs"
    rustc --edition 2024 --crate-type cdylib --extern brisk_plugin=libbrisk_plugin.rlib "$PLUGIN_CRATE/examples/$1.rs"
}
