#!/bin/bash
# Builds a copy of this crate in a scratch folder, against the packages that `cargo publish` would upload, and runs it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
scratch=$CARGO_TARGET_DIR/tiny-from-packages

(cd "$root" && cargo package --quiet --workspace --exclude xtask --exclude briskcc --exclude '*example*' --no-verify --allow-dirty)
rm -rf "$scratch"
mkdir -p "$scratch/packages"
cp -r "$here/src" "$root/Cargo.lock" "$scratch"
cd "$scratch"
sed 's/, path = "[^"]*"//' "$here/Cargo.toml" > Cargo.toml
printf 'exclude = ["packages"]\n[profile.dev]\ndebug = false\n[patch.crates-io]\n' >> Cargo.toml
for package in "$CARGO_TARGET_DIR"/package/brisk*.crate; do
    tar -xf "$package" -C packages
    folder=$(basename "$package" .crate)
    echo "${folder%-*} = { path = \"packages/$folder\" }" >> Cargo.toml
done

cargo run --quiet -- -O2 "$here/primes.tiny" -o primes
[[ $(./primes) == "2 3 5 7 11 13 17 19 23 29 " ]]
echo "tiny builds from the packages, and its program runs"
