"""``sopbench draft`` on scripted replies. No model takes part."""

import json
import re
import tomllib

import pytest
from support.loopback import KEY, Fault, Reply
from support.project import MODEL, REFERENCE, SOP, TOOLS

from pytest_sopbench.authoring.drafting import code, shapes

COLUMNS = [
    {"name": "order_id", "type": "text", "role": "id", "description": "The order."},
    {"name": "amount", "type": "integer", "role": "data", "description": "Its total."},
    {"name": "decision", "type": "text", "role": "output", "description": "What to do."},
]
COLUMNS[2]["values"] = ["approve", "escalate"]
PARAMETER = {"name": "order_id", "type": "text", "description": "The order."}
SPECS = [{"name": "get_order", "description": "Look up an order.", "parameters": [PARAMETER]}]
QUESTION = {"clause": "2", "question": "With | tax? <script>\n# [x](http://x)", "assumed": "Yes."}
MARK_THE_RUN = 'create = open\ncreate("ran", "w").close()\n'
SCHEMA = shapes.Schema(tuple(COLUMNS))


def fenced(text):
    return f"Here it is.\n```python\n{text}```"


def cases(*amounts, **changes):
    rows = [
        {"order_id": f"A{n}", "amount": n, "decision": "approve" if n <= 100 else "escalate"} | changes
        for n in amounts
    ]
    return json.dumps({"cases": rows})


REPLIES = {
    "schema": json.dumps({"columns": COLUMNS}),
    "tool-specs": f"```json\n{json.dumps({'tools': SPECS})}\n```",
    "tools": fenced(TOOLS + MARK_THE_RUN),
    "reference": fenced(REFERENCE),
    "ordinary-cases": cases(20, 300),
    "edge-cases": cases(100, 101),
    "failing-cases": cases(900),
    "ambiguities": json.dumps({"ambiguities": [QUESTION]}),
}


@pytest.fixture
def draft(project):
    """Runs the command. Each keyword is a stage, with the replies that come before its good one."""
    project.write("refunds.md", SOP)

    def run(*options, model="claude-sonnet-4-6", **first):
        def script(request):
            stage = re.match(r"Stage: ([\w-]+)", request.user)[1]
            waiting = first.get(stage.replace("-", "_"))
            return waiting.pop(0) if waiting else REPLIES[stage]

        project.server.script, before = script, len(project.server.requests)
        status, said = project.sopbench("draft", "refunds.md", "--model", model, "--cases=2", *options)
        return status, said, len(project.server.requests) - before

    run.out = project.path / "refunds_suite"
    run.names = lambda: sorted(path.name for path in run.out.iterdir())
    return run


@pytest.mark.slow
def test_nothing_runs_the_code_until_a_person_accepts_it(draft, project):
    status, said, calls = draft()
    assert status == 0, said
    assert calls == 8, said
    assert project.run(MODEL).calls == 0
    assert "refunds_suite" not in project.sopbench("list")[1]
    assert project.sopbench("check", "refunds_suite")[0] == 2
    assert not list(project.path.rglob("*.py"))
    assert not (project.path / "ran").exists()

    for path in draft.out.glob("*.draft"):
        path.rename(path.with_suffix(""))
    result = project.run("--sop-agent=reference")
    assert list(result.statuses.values()) == ["passed"] * 5
    assert "model-labelled and unreviewed" in result.text
    assert (project.path / "ran").exists()
    project.edit("refunds_suite/suite.toml", "reviewed = false", "reviewed = true")
    assert "unreviewed" not in project.run("--sop-agent=reference").text


def test_the_review_sheet_keeps_the_models_words_as_text(draft):
    draft()
    row = next(line for line in (draft.out / "review.md").read_text().splitlines() if "tax" in line)
    assert row == r"| 2 | With \| tax? &lt;script&gt; \# `[x](http://x)` | Yes. |  |"
    provenance = tomllib.loads((draft.out / "suite.toml.draft").read_text())["provenance"]
    assert provenance == {"drafted_by": "claude-sonnet-4-6", "labels": "model-labelled", "reviewed": False}


@pytest.mark.parametrize("model", ["openai:gpt-x", "bedrock:claude-4-opus"])
def test_a_rerun_pays_only_for_what_is_missing(draft, project, model):
    status, said, calls = draft(model=model, edge_cases=[Fault(401)])
    assert status == 2, said
    assert calls == 6, said
    assert draft.names() == ["drafting"], said
    assert draft(model=model)[::2] == (0, 3)
    files = {path: path.read_bytes() for path in draft.out.rglob("*") if path.is_file()}
    assert not any(KEY.encode() in content for content in files.values())
    project.without_keys()
    assert draft(model=model)[::2] == (0, 0)
    assert {path: path.read_bytes() for path in files} == files


def test_a_missing_key(draft, project):
    project.without_keys()
    status, said, calls = draft()
    assert status == 2
    assert calls == 0
    assert said.count("\n") == 1
    assert "Set ANTHROPIC_API_KEY" in said


def test_bad_replies_go_back_with_their_faults_a_bounded_number_of_times(draft, project):
    bad = ["", Reply(REPLIES["schema"], stop="cut_off"), "I would rather not."]
    status, said, calls = draft(schema=bad)
    assert status == 2
    assert calls == 3
    assert draft.names() == ["drafting"]
    assert "the stage schema still fails at attempt 3" in said
    assert "cut off" in project.server.requests[-1].texts[-1]
    status, said, calls = draft("--attempts=5")
    assert status == 0
    assert calls == 8
    assert "schema: ok at attempt 4" in said


def test_run_code_mends_crashes_and_leaves_disputed_labels_to_a_person(draft, project):
    first = {
        "tools": [fenced(TOOLS + "1 / 0\n")],
        "reference": [fenced(REFERENCE.replace('["amount"]', '["total"]'))],
        "failing_cases": [cases(900, decision="approve")],
    }
    assert draft(**first)[0] == 0
    status, said, calls = draft("--run-code", mend=[fenced(TOOLS), fenced(REFERENCE)])
    assert status == 0, said
    assert calls == 2, said
    assert "KeyError: 'total'" in project.server.requests[-1].user
    assert "disagrees with 1 label: A900" in said
    assert "expected 'approve', got 'escalate'" in (draft.out / "review.md").read_text()
    assert (draft.out / "reference.py").read_text() == REFERENCE
    assert not list(draft.out.glob("*.draft"))
    assert draft("--run-code")[::2] == (0, 0)
    assert "Give that again" in draft()[1]


def test_code_that_stays_broken_is_not_left_ready_to_run(draft):
    broken = fenced(TOOLS.replace("int(", "len("))
    status, said, _ = draft("--run-code", tools=[broken], mend=[broken] * 2)
    assert status == 2
    assert draft.names() == ["drafting"]
    assert "get_order raised TypeError" in said


@pytest.mark.parametrize("name", ["tools.py", "suite.toml", "review.md", "sop.md", "cases.jsonl"])
def test_a_file_of_the_users_stops_the_draft_before_any_call(draft, project, name):
    mine = project.write(f"refunds_suite/{name}", "mine")
    status, said, calls = draft()
    assert status == 2
    assert calls == 0
    assert mine.read_text() == "mine"
    assert draft.names() == [name]
    assert "nothing is overwritten" in said


def test_an_edited_draft_is_the_users(draft, project):
    draft()
    project.edit("refunds_suite/reference.py.draft", "100", "150")
    assert draft("--run-code")[0] == 2
    assert "150" in (draft.out / "reference.py.draft").read_text()


def test_a_procedure_that_lies_in_the_folder_stays_as_it_was_saved(draft, project):
    draft()
    (saved := project.path / "own" / "sop.md").parent.mkdir()
    saved.write_bytes(SOP.encode("utf-16"))
    assert project.sopbench("draft", saved, "--model=claude-sonnet-4-6", "--cases=2", "--out=own")[0] == 0
    assert saved.read_bytes() == SOP.encode("utf-16")


def columns(**changes):
    return json.dumps({"columns": [COLUMNS[0], COLUMNS[1] | changes, COLUMNS[2]]})


READERS = {
    "schema": shapes.read_schema,
    "specs": shapes.read_tool_specs,
    "cases": lambda reply: shapes.read_cases(reply, SCHEMA, 2, json.loads(cases(7))["cases"]),
    "tools": lambda reply: code.read_tools(reply, SCHEMA, SPECS),
    "reference": lambda reply: code.read_reference(reply, SCHEMA, SPECS, ["1", "2", "3"]),
    "ambiguities": lambda reply: shapes.read_ambiguities(reply, ["1"]),
}


@pytest.mark.parametrize(
    ("stage", "reply", "fault"),
    [
        ("schema", columns()[:-9], "no complete JSON object"),
        ("schema", columns(name="../x"), "columns[1].name"),
        ("schema", columns(name="x\n"), "columns[1].name"),
        ("schema", columns(name="orderid"), "already taken"),
        ("schema", columns(name="case_kind"), "already taken"),
        ("schema", columns(role="id"), "exactly one column"),
        ("schema", '{"columns": [1, null]}', "its type must be"),
        ("specs", json.dumps({"tools": [SPECS[0] | {"name": "import"}]}), "reserved"),
        ("specs", json.dumps({"tools": [SPECS[0] | {"name": "a(); b"}]}), "tools[0].name"),
        ("cases", cases(), "has 0 items"),
        ("cases", cases(1, order_id="../../x"), "cases[0].order_id"),
        ("cases", cases(1, order_id="a7"), "already taken"),
        ("cases", cases(7, order_id="B"), "same facts as A7"),
        ("cases", cases(1, amount="1"), 'must be "integer"'),
        ("cases", cases(1, decision=None), "cases[0].decision"),
        ("cases", cases(1, extra=1), 'must not have ["extra"]'),
        ("cases", '{"cases": [{"order_id": "B"}]}', "lacks amount, decision"),
        ("tools", "Sorry, I cannot.", "not valid Python"),
        ("tools", TOOLS + "return 1", "not valid Python"),
        ("tools", "x = " + "-" * 9000 + "1", "nested too deeply"),
        ("tools", "import os\n" + TOOLS, "imports os"),
        ("tools", TOOLS + "open('x')", "calls open"),
        ("tools", "# coding: utf-7\n" + TOOLS, "no encoding declaration"),
        ("tools", TOOLS + "# \u202e", "no invisible characters"),
        ("tools", TOOLS.replace("@tool", ""), "no function get_order"),
        ("tools", TOOLS.replace(" ToolError,", ""), "ToolError is not imported"),
        ("tools", TOOLS.replace("order_id: str", "number: str"), "must take (ctx, order_id)"),
        ("tools", TOOLS.replace('data["amount"]', 'data.get("decision")'), "reads 'decision'"),
        ("reference", REFERENCE.replace("agent", "run"), "agent(task)"),
        ("reference", REFERENCE.replace("get_order", "get"), "which is no tool"),
        ("reference", REFERENCE.replace("clause(1)", "clause(9)"), "which is no clause"),
        ("reference", REFERENCE.replace('inputs["order_id"]', 'inputs["amount"]'), "reads 'amount'"),
        ("ambiguities", REPLIES["ambiguities"], "ambiguities[0].clause"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_reply_is_rejected_with_its_fault(stage, reply, fault):
    with pytest.raises(shapes.Rejected, match=re.escape(fault)):
        READERS[stage](reply)
