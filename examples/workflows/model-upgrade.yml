# Started by hand: runs a new model against the baseline, and keeps its recordings for you to commit.
# OWNER/pytest-sopbench@REF is a placeholder: put in the repository and the commit that you use.
# requirements.txt stands for however you install your project together with pytest-sopbench.
name: SOP model upgrade

on:
  workflow_dispatch:
    inputs:
      model:
        description: The model to try
        required: true

permissions:
  contents: read

jobs:
  upgrade:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - id: sop
        uses: OWNER/pytest-sopbench@REF
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          model: ${{ inputs.model }}
          record: missing
          baseline: baseline.json
          # Passes only if a drop is ruled out, not merely unproven.
          args: --sop-fail-inconclusive --sop-concurrency=4 --sop-budget=40
      - name: Take the report as the new baseline
        env:
          REPORTS: ${{ steps.sop.outputs.reports }}
        run: cp "$REPORTS/report.json" baseline.json
      # Also after a failure, since the recordings are paid for.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: recordings-and-baseline
          path: |
            baseline.json
            **/cassettes
          overwrite: true
