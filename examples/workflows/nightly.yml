# Calls the live model every night in four shards, and applies the gates to the whole.
# OWNER/pytest-sopbench@REF is a placeholder: put in the repository and the commit that you use.
# requirements.txt stands for however you install your project together with pytest-sopbench.
name: SOP nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: OWNER/pytest-sopbench@REF
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          model: claude-sonnet-4-6
          record: "off"
          shard: ${{ matrix.shard }}/4
          min-tsr: 85%
          baseline: baseline.json
          args: --sop-concurrency=4 --sop-budget=10

  merge:
    needs: shard
    # Also after a shard has failed: merge then says what is wrong, or which shard is missing.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: actions/download-artifact@v7
        with:
          pattern: sop-reports-*
          path: shards
      # Each artifact gets a folder of its own, unless it is the only one.
      - run: |
          shopt -s globstar
          sopbench merge shards/**/report.json \
            -o merged/report.json --markdown merged/report.md --html merged/report.html
      - if: ${{ !cancelled() && hashFiles('merged/report.md') != '' }}
        run: |
          cat merged/report.md >> "$GITHUB_STEP_SUMMARY"
          sopbench report merged/report.json --annotations
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: sop-merged
          path: merged
          overwrite: true
