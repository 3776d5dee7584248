#!/usr/bin/env bash
# The install step of action.yml.
set -eu
cd "$(dirname "$0")/../.."

# The job's default Rust may be too old, and its flags are meant for another project.
unset RUSTFLAGS CARGO_BUILD_TARGET CARGO_TARGET_DIR
cargo=(cargo)
if command -v rustup > /dev/null; then
    rust=$(sed -n 's/^rust-version = "\([0-9.]*\)".*/\1/p' Cargo.toml)
    rustup toolchain install "$rust" --profile minimal --no-self-update
    cargo=(rustup run "$rust" cargo)
fi
"${cargo[@]}" install --locked --quiet --path . --root "$RUNNER_TEMP/bisect-driver"
echo "$RUNNER_TEMP/bisect-driver/bin" >> "$GITHUB_PATH"
