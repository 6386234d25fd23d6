#!/bin/bash
# Builds VERSION/plugins into VERSION/components, against the WIT and the SDK of that release's commit.
# Usage: build.sh VERSION COMMIT
set -euo pipefail

kept=$(cd "$(dirname "$0")/$1" && pwd)
export_dir=$(mktemp -d)
trap 'rm -rf "$export_dir"' EXIT
git -C "$(git -C "$kept" rev-parse --show-toplevel)" archive "$2" | tar -x -C "$export_dir"
cd "$export_dir"

# The plugins take the place of the release's examples. A small program wraps them into components.
rm -rf tests/fixtures/frozen
cp -r "$kept"/plugins/* plugins/examples
mkdir -p plugins/examples/wrap/src
cat > plugins/examples/wrap/Cargo.toml <<'END'
[package]
name = "wrap"
edition = "2024"

[dependencies]
wit-component.workspace = true
END
cat > plugins/examples/wrap/src/main.rs <<'END'
fn main() {
    let files = Vec::from_iter(std::env::args());
    let module = std::fs::read(&files[1]).unwrap();
    let component = wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
    std::fs::write(&files[2], component).unwrap();
}
END
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$export_dir/target}
cargo build --quiet --package wrap

flags=(-Clink-arg=-zstack-size=262144 "--remap-path-prefix=$PWD=")
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
    flags+=("--remap-path-prefix=$registry=")
done
# Link-time optimisation only makes the kept files smaller.
export CARGO_PROFILE_PLUGIN_LTO=true CARGO_PROFILE_PLUGIN_OPT_LEVEL=z CARGO_PROFILE_PLUGIN_CODEGEN_UNITS=1
mkdir -p "$kept/components"
for folder in "$kept"/plugins/*; do
    name=$(basename "$folder")
    CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") \
        cargo build --quiet --target wasm32-unknown-unknown --profile plugin --package "$name"
    "$CARGO_TARGET_DIR/debug/wrap" "$CARGO_TARGET_DIR/wasm32-unknown-unknown/plugin/${name//-/_}.wasm" \
        "$kept/components/$name.wasm"
done
