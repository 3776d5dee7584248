name: bisect-driver
description: Finds the commit that broke a test. Check out with fetch-depth 0 first.

inputs:
  good:
    description: A commit where the test passes
  bad:
    description: A commit where the test fails; HEAD if left out
  build:
    description: A command that builds; commits where it fails are skipped
  cmd:
    description: The test
  recipe:
    description: A recipe file, instead of the inputs above or beneath them
  max-time:
    description: When to stop and report; keep it below the job's timeout-minutes
    default: 5h30m
  flags:
    description: More flags, one on each line, such as --flaky or --jobs=4

outputs:
  outcome:
    description: found, inconclusive or unreliable; any other outcome fails the step
    value: ${{ steps.search.outputs.outcome }}
  culprit:
    description: The full hash, or nothing
    value: ${{ steps.search.outputs.culprit }}

runs:
  using: composite
  steps:
    - name: Install bisect-driver
      shell: bash
      # From the action's own directory, so that a rust-toolchain.toml in the project does not apply.
      working-directory: ${{ github.action_path }}
      run: |
        cargo install --locked --quiet --path . --root "$RUNNER_TEMP/bisect-driver"
        echo "$RUNNER_TEMP/bisect-driver/bin" >> "$GITHUB_PATH"
    - name: Search
      id: search
      shell: bash
      # Inputs travel in the environment, so that their text is never read as part of a script.
      env:
        INPUT_GOOD: ${{ inputs.good }}
        INPUT_BAD: ${{ inputs.bad }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_CMD: ${{ inputs.cmd }}
        INPUT_RECIPE: ${{ inputs.recipe }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_FLAGS: ${{ inputs.flags }}
      run: bash "$GITHUB_ACTION_PATH/action.sh"
