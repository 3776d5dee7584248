#!/bin/sh
# Makes the directory $1 a small repository with a bug and a broken build in its history.
set -eu

# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars)
export HOME="$1" XDG_CONFIG_HOME="$1" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init --quiet --initial-branch=main "$1"
cd "$1"
git config user.name Demo
git config user.email demo@example.invalid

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
