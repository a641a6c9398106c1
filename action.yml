name: pytest-sopbench
description: Run SOP suites with pytest, and report on them in the job summary, annotations and a comment.
branding:
  icon: check-square
  color: green

inputs:
  suites:
    description: Paths of suites, names of bundled ones, or all. By default, what pytest collects.
  model:
    description: One or more models, as for --sop-model.
  agent:
    description: One or more agents, as for --sop-agent.
  min-tsr:
    description: The least task success rate, as 0.8, 80% or SUITE=80%. Several may be given.
  min-ecr:
    description: The least execution completion rate, written in the same way.
  baseline:
    description: An earlier JSON report to compare with.
  max-lost:
    description: Fail if more than this many cases that passed in the baseline now miss.
  record:
    description: missing, none, all or off. By default the project's setting, or else none.
  shard:
    description: I/N, to run one shard and leave the gates to sopbench merge.
  args:
    description: More arguments for pytest. Quotes group words; nothing is expanded.
  comment:
    description: true keeps one comment on the pull request up to date. Needs the pull-requests write permission.
    default: "false"
  token:
    description: The token that writes the comment. pytest is not given it.
    default: ${{ github.token }}
  name:
    description: Names the artifact and the comment. Give each use in one workflow run its own.
    default: sop-reports
  python:
    description: The interpreter of the environment that has the project and pytest-sopbench.
    default: python
  working-directory:
    description: Where pytest runs.
    default: .

outputs:
  exit-code:
    description: pytest's exit status.
    value: ${{ steps.pytest.outputs.exit-code }}
  reports:
    description: The folder with summary.md and, if pytest got that far, report.json, report.md and report.html.
    value: ${{ steps.pytest.outputs.reports }}

# Inputs reach the scripts only through env: an expression inside run would be pasted into a shell.
runs:
  using: composite
  steps:
    - id: pytest
      name: Run the suites
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SOP_ACTION_PYTHON: ${{ inputs.python }}
        SOP_ACTION_SUITES: ${{ inputs.suites }}
        SOP_ACTION_MODEL: ${{ inputs.model }}
        SOP_ACTION_AGENT: ${{ inputs.agent }}
        SOP_ACTION_MIN_TSR: ${{ inputs.min-tsr }}
        SOP_ACTION_MIN_ECR: ${{ inputs.min-ecr }}
        SOP_ACTION_BASELINE: ${{ inputs.baseline }}
        SOP_ACTION_MAX_LOST: ${{ inputs.max-lost }}
        SOP_ACTION_RECORD: ${{ inputs.record }}
        SOP_ACTION_SHARD: ${{ inputs.shard }}
        SOP_ACTION_ARGS: ${{ inputs.args }}
        SOP_ACTION_NAME: ${{ inputs.name }}
      run: '"$SOP_ACTION_PYTHON" "$GITHUB_ACTION_PATH/.github/action/run_suites.py"'

    - name: Upload the reports
      if: always() && steps.pytest.outputs.reports != ''
      continue-on-error: true
      uses: actions/upload-artifact@v6
      with:
        name: ${{ steps.pytest.outputs.name }}
        path: ${{ steps.pytest.outputs.reports }}
        overwrite: true

    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.pytest.outputs.reports != '' }}
      continue-on-error: true
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SOP_ACTION_PYTHON: ${{ inputs.python }}
        SOP_ACTION_TOKEN: ${{ inputs.token }}
        SOP_ACTION_NAME: ${{ steps.pytest.outputs.name }}
        SOP_ACTION_REPORTS: ${{ steps.pytest.outputs.reports }}
      run: '"$SOP_ACTION_PYTHON" "$GITHUB_ACTION_PATH/.github/action/keep_comment.py"'
