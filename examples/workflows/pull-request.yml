# Replays the committed recordings on every pull request. It needs no key and calls no model.
# OWNER/pytest-sopbench@REF is a placeholder: put in the repository and the commit that you use.
# requirements.txt stands for however you install your project together with pytest-sopbench.
name: SOP gate

on: pull_request

permissions:
  contents: read
  pull-requests: write

# An older run must not finish last and overwrite the comment.
concurrency:
  group: sop-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  replay:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: OWNER/pytest-sopbench@REF
        with:
          model: claude-sonnet-4-6
          record: none
          min-tsr: 85%
          baseline: baseline.json
          comment: true
