#!/usr/bin/env bash
# The search step of action.yml. A search without an answer has still done its job, so only an error fails.
set -u

flags=()
add() { [ -z "$2" ] || flags+=("--$1=$2"); }
add good "${INPUT_GOOD-}"
add bad "${INPUT_BAD-}"
add build "${INPUT_BUILD-}"
add cmd "${INPUT_CMD-}"
add recipe "${INPUT_RECIPE-}"
add max-time "${INPUT_MAX_TIME-}"
while read -r flag; do
    [ -z "$flag" ] || flags+=("$flag")
done <<< "${INPUT_FLAGS-}"

bisect-driver "${flags[@]}" || grep -Eqx 'outcome=(inconclusive|unreliable)' "$GITHUB_OUTPUT"
