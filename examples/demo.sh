#!/bin/sh
# Makes a small repository with a bug and a broken build in its history, and finds the bug.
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
cd "$demo"
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars)
export HOME="$demo" XDG_CONFIG_HOME="$demo" GIT_CONFIG_GLOBAL="$demo/.gitconfig" GIT_CONFIG_NOSYSTEM=1
git config --global user.name Demo
git config --global user.email demo@example.invalid
git init --quiet --initial-branch=main sum
cd sum

day=10
commit() { # SUBJECT START CLOSER
    day=$((day + 1))
    # shellcheck disable=SC2016
    printf 'total=%s\nfor n; do total=$((total + n)); %s\necho $total\n' "$2" "$3" > sum.sh
    echo "$1" >> NEWS
    git add .
    date="2026-03-${day}T12:00:00+01:00"
    GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit --quiet --message "$1"
}
commit "Add up the arguments" 0 "done"
git tag v1.0
commit "Describe the usage" 0 "done"
commit "Mention negative numbers" 0 "done"
commit "Reword the news" 0 "done"
commit "Tidy the whitespace" 0 "dnoe"
commit "Mend a typo" 0 "done"
commit "Simplify the loop" 1 "done"
commit "Credit the shell" 1 "done"
commit "Prepare the release" 1 "done"

# shellcheck disable=SC2016
"$driver" --good v1.0 --build 'sh -n sum.sh 2> /dev/null' --cmd 'test $(sh sum.sh 2 3) = 5'
