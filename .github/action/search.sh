#!/usr/bin/env bash
# The search step of action.yml. A search without an answer has still done its job, so only an error fails.
set -u

flags=()
add() { [ -z "$2" ] || flags+=("--$1=$2"); }
# Like a `run:` step, a script of several commands stops at the first that fails.
add_script() {
    local script=${2%$'\n'}
    case $script in *[$'\n;']*) script=$'set -e\n'$script ;; esac
    add "$1" "$script"
}
add_each() { while read -r line; do add "$1" "$line"; done <<< "$2"; }
add good "${INPUT_GOOD-}"
add bad "${INPUT_BAD-}"
add_each values "${INPUT_VALUES-}"
add_script install "${INPUT_INSTALL-}"
add_script build "${INPUT_BUILD-}"
add_script cmd "${INPUT_CMD-}"
add_each junit "${INPUT_JUNIT-}"
add_each carry "${INPUT_CARRY-}"
add_each clue "${INPUT_CLUE-}"
add jobs "${INPUT_JOBS-}"
add recipe "${INPUT_RECIPE-}"
add max-time "${INPUT_MAX_TIME-}"
while read -r flag; do
    [ -z "$flag" ] || flags+=("$flag")
done <<< "${INPUT_FLAGS-}"

# Cancelling a job signals only this shell, which can pass that on only while it waits for a background job.
# Without job control, that job and the tests would ignore SIGINT.
set -m
bisect-driver "${flags[@]}" &
driver=$!
set +m
trap 'signalled=1; kill -TERM "$driver"' INT TERM
signalled=1
while [ "$signalled" = 1 ]; do
    signalled=0
    wait "$driver"
    status=$?
done
[ "$status" = 0 ] || grep -Eqx 'outcome=(inconclusive|unreliable)' "$GITHUB_OUTPUT"
