# For .github/workflows/. When the nightly suite is red, the job's summary gets a table from culprit to tests.
# Put the owner and revision of your copy of bisect-driver in `uses`.
name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  suite:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: astral-sh/setup-uv@v7
      - id: tests
        run: uv run pytest
      - if: failure() && steps.tests.outcome == 'failure'
        uses: OWNER/bisect-driver@main
        with:
          # Without `good`, the search steps back until each test passes.
          cmd: uv run pytest --junitxml=report.xml
          junit: report.xml
          max-time: 2h
          # Whatever the suite has left in the tree is then no reason to refuse.
          flags: --worktree
