#!/bin/sh
# Finds the bug in a small, temporary repository.
# Usage: sh examples/demo.sh [BINARY]   (without BINARY, it builds one with cargo)
set -eu

if [ $# -eq 0 ]; then
    project=$(cd "$(dirname "$0")/.." && pwd)
    cargo build --quiet --release --manifest-path "$project/Cargo.toml" --target-dir "$project/target"
    set -- "$project/target/release/bisect-driver"
fi
driver=$(command -v "$1")
case $driver in /* | ?:*) ;; *) driver=$PWD/$driver ;; esac

demo=$(mktemp -d)
trap 'rm -rf "$demo"' EXIT
sh "$(dirname "$0")/demo-repository.sh" "$demo/sum"

# shellcheck disable=SC2016
"$driver" --dir "$demo/sum" v1.0 --build 'sh -n sum.sh 2> /dev/null' --cmd 'test $(sh sum.sh 2 3) = 5'
