name: bisect-driver
description: Finds the commit that broke a test. Check out with fetch-depth 0 first.

inputs:
  good:
    description: A commit or date where the test passes; one is sought if left out
  bad:
    description: A commit where the test fails; HEAD if left out
  values:
    description: Values to search instead of commits, such as 1.0,1.1,1.2 or one on each line
  install:
    description: A command that installs the dependencies, whenever their files change
  build:
    description: A command that builds; commits where it fails are skipped
  cmd:
    description: The test
  junit:
    description: The JUnit reports that the test writes, one on each line; each failing test then gets a culprit
  carry:
    description: Paths to lay over every commit, one on each line
  clue:
    description: Words of the commits to look at first
  jobs:
    description: How many commits to test at once
  recipe:
    description: A recipe file, instead of the inputs above or beneath them
  max-time:
    description: When to stop and report; keep it below the job's timeout-minutes
    default: 5h30m
  flags:
    description: More flags, one on each line, such as --flaky or --timeout=5m

outputs:
  outcome:
    description: found, inconclusive or unreliable; any other outcome fails the step
    value: ${{ steps.search.outputs.outcome }}
  culprit:
    description: The full hash, or nothing; of a suite, the oldest
    value: ${{ steps.search.outputs.culprit }}

runs:
  using: composite
  steps:
    - name: Install bisect-driver
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"
    - name: Search
      id: search
      shell: bash
      # Inputs travel in the environment, so that their text is never read as part of a script.
      env:
        INPUT_GOOD: ${{ inputs.good }}
        INPUT_BAD: ${{ inputs.bad }}
        INPUT_VALUES: ${{ inputs.values }}
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_CMD: ${{ inputs.cmd }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_CARRY: ${{ inputs.carry }}
        INPUT_CLUE: ${{ inputs.clue }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_RECIPE: ${{ inputs.recipe }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_FLAGS: ${{ inputs.flags }}
      # Cancelling signals only the step's first process.
      run: exec bash "$GITHUB_ACTION_PATH/.github/action/search.sh"
