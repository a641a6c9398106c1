# Dependencies move while this repository stands still, so both ends of their ranges are tested every week.
name: Dependencies

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - releases: oldest
            python: "3.11"
          - releases: newest
            python: "3.13"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/test-dependencies "$RELEASES"
        env:
          RELEASES: ${{ matrix.releases }}
