# For .github/workflows/. Put the owner and revision of your copy of bisect-driver in `uses`.
name: Bisect

on:
  workflow_dispatch:
    inputs:
      good:
        description: A commit where the test passes
        required: true

permissions:
  contents: read

jobs:
  bisect:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: OWNER/bisect-driver@main
        id: bisect
        with:
          good: ${{ inputs.good }}
          build: make
          cmd: make check
          max-time: 50m
          flags: --report=${{ runner.temp }}/bisect.html
      - name: Say that there is no answer
        if: steps.bisect.outputs.outcome != 'found'
        run: echo "::warning::No single culprit; the job summary says why."
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: bisect-report
          path: ${{ runner.temp }}/bisect.html
