"""The sheet that a person works through before signing a draft off."""

import re
from collections.abc import Iterator, Sequence

from pytest_sopbench.authoring.drafting.shapes import KIND_COLUMN
from pytest_sopbench.authoring.drafting.stages import Draft
from pytest_sopbench.authoring.drafting.trial import CodeRun
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.reports.markdown import escaped


def review_sheet(draft: Draft, model: str, run: CodeRun | None) -> str:
    return "\n\n".join(_parts(draft, model, run)) + "\n"


def _parts(draft: Draft, model: str, run: CodeRun | None) -> Iterator[str]:
    yield "# Review sheet"
    yield f"This suite was drafted by {escaped(model)}. Its cases are model-labelled and unreviewed."
    reading = (
        "Read `tools.py` and `reference.py`, which have been run on the cases."
        if run
        else "Read `tools.py.draft` and `reference.py.draft`. They have not been run, and will run with your "
        "rights. Then take `.draft` off their names, and off `suite.toml.draft`."
    )
    steps = (
        reading,
        "Answer the questions below, and correct `sop.md` and the code to match.",
        "Check every label in `cases.jsonl` against the procedure.",
        "Run `sopbench check` on this folder.",
        "Set `reviewed = true` under `[provenance]` in `suite.toml`.",
    )
    yield "\n".join(f"- [ ] {step}" for step in steps)
    yield "## Ambiguities"
    questions = [(item["clause"], item["question"], item["assumed"], "") for item in draft.ambiguities]
    header = ("Clause", "Question", "The draft assumes", "Your answer")
    yield (
        _table(header, questions)
        if questions
        else "The model named none, which does not mean that there are none."
    )
    yield "## Cases"
    yield _cases(draft, run)
    if run and run.unreached:
        yield "## Clauses that no case reaches"
        yield _table(("Clause", "Text"), [(clause.id, clause.text) for clause in run.unreached])
    yield "## Columns"
    keys = ("name", "role", "type", "description")
    yield _table(
        [key.title() for key in keys], [[column[key] for key in keys] for column in draft.schema.columns]
    )


def _cases(draft: Draft, run: CodeRun | None) -> str:
    rows = []
    for case in draft.cases:
        name = case[draft.schema.id]
        label = ", ".join(
            f"{output} = {compact_json(case[output])}" for output in draft.schema.named("output")
        )
        verdict = "not run" if run is None else run.disputed.get(name, "agrees")
        rows.append((name, case[KIND_COLUMN], label, verdict))
    rows.sort(key=lambda row: row[-1] == "agrees")
    return _table(("Case", "Kind", "Label", "Reference code"), rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = ([escaped(re.sub(r"\s+", " ", cell), in_table=True) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))
