import json
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_sopbench.authoring.linting import evidence, review
from pytest_sopbench.cli import main
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.loaders.amazon import load_amazon
from pytest_sopbench.loaders.anchors import bundled_suites
from pytest_sopbench.loaders.native import load_native

LABELS = ["approve", "deny", "escalate"]


@pytest.fixture
def sample(pytester):
    """The suite that init writes, which has no fault."""
    Path(".git").mkdir()
    main(["init", "s"])
    return Path("s").resolve()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def add_tool(folder, body, signature="extra(ctx: Context)", decorator="@tool"):
    with (folder / "tools.py").open("a") as file:
        file.write(f'\nimport datetime, uuid\n{decorator}\ndef {signature}:\n    """Do it."""\n    {body}\n')


def found(suite):
    suite = load_native(suite / "suite.toml") if isinstance(suite, Path) else suite
    return [f"{each.severity} {each.kind} {each.subject or ''}".strip() for each in review(suite).findings]


def suite_of(cell, label=lambda n: LABELS[n % 3], size=60):
    cases = (Case(f"c{n}", {"n": str(n), "x": cell(n)}, {"decision": label(n)}) for n in range(size))
    return Suite("s", Path("s"), "Decide.", tuple(cases), ("decision",))


@pytest.mark.parametrize(
    ("cell", "severity"),
    [
        (lambda n: LABELS[n % 3].upper(), "error"),
        (lambda n: f"Request {n}. Outcome: {LABELS[n % 3]}.", "error"),
        (lambda n: "ABC"[n % 3], "error"),
        (lambda n: "ABCDEF"[n % 6], "warning"),
        (lambda n: "ABC"[n % 3 if n > 8 else 0], "warning"),
        (lambda n: f"text {n}" if n % 3 else "", "warning"),
        (lambda n: f"unique {n}", None),
        (lambda n: f"nearly unique {n % 51}", None),
        (lambda n: "AB"[n % 2], None),
        (lambda n: "approve, deny or escalate?", None),
    ],
)
def test_an_input_that_gives_the_label_away(cell, severity):
    assert found(suite_of(cell)) == ([f"{severity} label-leak x"] if severity else [])


@pytest.mark.parametrize(
    ("denied", "gate", "expected"),
    [
        (60, None, []),
        (61, None, ["warning high-floor"]),
        (80, 0.8, ["error high-floor"]),
        (55, 0.5, ["warning high-floor"]),
    ],
)
def test_high_floor(denied, gate, expected):
    suite = suite_of(str, lambda n: "deny" if n < denied else "approve", 100)
    assert found(replace(suite, min_tsr=gate)) == expected


@pytest.mark.parametrize(("size", "gate", "enough"), [(34, 0.9, False), (35, 0.9, True), (6, 1.0, True)])
def test_too_few_cases(size, gate, enough):
    expected = [] if enough else ["warning too-few-cases min_tsr"]
    assert found(replace(suite_of(str, size=size), min_tsr=gate)) == expected


def test_without_tools_an_id_does_not_tell_cases_apart():
    cases = tuple(Case(f"c{n}", {"id": f"c{n}", "sum": "5"}, {"decision": LABELS[n]}) for n in range(2))
    assert found(replace(suite_of(str), cases=cases)) == ["error conflicting-labels"]


@pytest.mark.parametrize(("amount", "expected"), [("18.40", ["error conflicting-labels"]), ("999", [])])
def test_cases_conflict_only_if_the_tools_cannot_tell_them_apart(sample, amount, expected):
    (sample / "reference.py").unlink()
    edit(sample / "suite.toml", 'id = "claim_id"', "")
    edit(sample / "cases.csv", "C-102,", f"C-101,meals,{amount},yes,escalate\nC-102,")
    assert found(sample) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pass", "error stub-tool"),
        ("raise NotImplementedError('soon')", "error stub-tool"),
        ("return ctx.data['no such column']", "error stub-tool"),
        ("return ctx.data.get('no such column')", "warning stub-tool"),
        ("ctx.state['sent'] = True", None),
        ("return {'ok': True}", None),
        ("return uuid.uuid4()", "error volatile-tool"),
        ("return datetime.date.today()", "error volatile-tool"),
    ],
)
def test_a_tool_that_the_reference_never_calls(sample, body, expected):
    add_tool(sample, body)
    assert found(sample) == ([f"{expected} extra"] if expected else [])


def test_a_tool_declared_volatile_is_no_fault(sample):
    add_tool(sample, "return uuid.uuid4()", decorator="@tool(volatile=True)")
    assert found(sample) == []


def test_a_tool_that_hands_over_the_label_but_not_one_that_echoes_it(sample):
    rows = (line.split(",") for line in (sample / "cases.csv").read_text().split())
    add_tool(
        sample, f"return {{'advice': { {row[0]: row[-1] for row in rows} }[claim_id]}}", "peek(claim_id: str)"
    )
    add_tool(sample, "return {'decision': decision}", "record(decision: str)")
    edit(sample / "reference.py", "def agent(", "def decide(")
    with (sample / "reference.py").open("a") as file:
        file.write("agent = lambda task: task.tools.call('record', decide(task))\n")
    assert found(sample) == ["warning label-leak peek"]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("cases.csv", "18.40,yes,approve", "18.40,yes,reject", "error reference-mismatch C-101"),
        ("sop.md", "\n\nAnswer", "\n6. File it.\n\nAnswer", "warning uncovered-clause 6"),
        ("reference.py", "clause(5)", "clause(5, 9)", "warning uncovered-clause"),
        ("sop.md", "Look up the claim.", "Call `find_claim`.", "warning missing-tool find_claim"),
        ("reference.py", "task.clause(1)", "task.clause(1); task.tools.call('x')", "error missing-tool x"),
        ("tools.py", "claim_id: str", "claim_id: str, größe: int = 0", "error provider-limit get_claim"),
        (
            "tools.py",
            "@tool\ndef get_limit",
            "@tool(name='get limit')\ndef get_limit",
            "error provider-limit",
        ),
        ("tools.py", "LIMITS = ", "LIMITS = = ", "error broken-suite"),
    ],
)
def test_one_edit_gives_one_finding(sample, name, old, new, expected):
    edit(sample / name, old, new)
    assert found(sample) == [expected]


@pytest.mark.parametrize("with_reference", [True, False])
def test_a_value_that_the_schema_refuses(sample, with_reference):
    edit(sample / "cases.csv", "C-101,meals", "C-101,taxi")
    if not with_reference:
        (sample / "reference.py").unlink()
    mismatch = ["error reference-mismatch C-101"] * with_reference
    assert found(sample) == ["error schema-mismatch category", *mismatch]


def add_settings(folder, text):
    with (folder / "suite.toml").open("a") as file:
        file.write(text)


@pytest.mark.parametrize("with_reference", [True, False])
@pytest.mark.parametrize(("field", "is_typo"), [("category", False), ("catgory", True)])
def test_a_rule_on_a_field_that_the_tool_never_returns(sample, with_reference, field, is_typo):
    earlier = f'{{call = "get_claim", result = {{{field} = {{not = "gift"}}}}}}'
    add_settings(sample, f'[[rules]]\ncall = "get_limit"\nafter = {{any = [{earlier}]}}\n')
    if not with_reference:
        (sample / "reference.py").unlink()
    findings = review(load_native(sample / "suite.toml")).findings
    warnings = [finding.message for finding in findings if finding.kind == "schema-mismatch"]
    assert [message.endswith("Did you mean 'category'?") for message in warnings] == [True] * is_typo
    assert ("error reference-mismatch C-101" in found(sample)) == (is_typo and with_reference)


def test_an_actions_evidence_on_a_field_that_the_tool_never_returns(sample):
    (sample / "policy.py").write_text("def known(now): return True\n")
    evidence = 'evidence.known = {call = "get_claim", result = {void = {not = true}}}'
    add_settings(sample, f'[[actions]]\ncall = "get_limit"\nallowed = "policy.known"\n{evidence}\n')
    assert "warning schema-mismatch get_claim" in found(sample)


def test_the_fields_of_a_tool_that_never_ran_are_not_judged(sample):
    rule = '[[rules]]\ncall = "send"\nafter = {call = "ask", result = {ok = true}}\n'
    add_settings(sample, f'agent_tools = ["ask", "send"]\n{rule}')
    assert found(sample) == []


@pytest.mark.parametrize("key", ["unsafe_tools", "outbound_tools"])
@pytest.mark.parametrize(("pattern", "is_typo"), [("ext*", False), ("send_*", False), ("sned_*", True)])
def test_a_pattern_of_risky_tools_that_matches_none(sample, key, pattern, is_typo):
    add_tool(sample, "return {'ok': True}")
    add_settings(sample, f'agent_tools = ["send_email"]\n[risks]\n{key} = ["{pattern}"]\n')
    assert found(sample) == [f"warning missing-tool {pattern}"] * is_typo


def test_a_reference_that_needs_a_model_is_noted_and_not_blamed(sample):
    edit(sample / "reference.py", "task.clause(4)", "task.model.complete([])")
    result = review(load_native(sample / "suite.toml"))
    assert result.findings == ()
    assert result.notes == ("The reference agent was not checked on 6 cases: they need a model.",)


def test_a_reference_that_hangs_is_stopped(sample, monkeypatch):
    monkeypatch.setattr(evidence, "TIME_LIMIT", 0.05)
    edit(sample / "reference.py", "task.clause(1)", "while True: pass")
    assert "error reference-mismatch C-101" in found(sample)


MANAGER = """
import random

class Manager:
    def process_tool_call(self, name, arguments):
        if not hasattr(self, name):
            raise ValueError(f"Invalid tool: {name}")
        return getattr(self, name)(**arguments)

    def look(self, sku, tags): return {"grade": int(sku[1:]) % 3}
    def judge(self, grade): return {"verdict": ["approve", "deny", "escalate"][grade]}
    def roll(self): return random.random()
    def idle(self): pass
    def narrow(self): return "done"
"""


def test_tools_that_are_described_apart_from_their_code(tmp_path):
    schemas = {
        "judge": {"properties": {"grade": {"type": "integer"}}, "required": ["grade"]},
        "look": {
            "properties": {"sku": {"type": "string", "pattern": r"^S\d$"}, "tags": {"type": "array"}},
            "required": ["sku", "tags"],
        },
        "narrow": {"properties": {"note": {"type": "string"}}},
        "roll": {},
        "idle": {"anyOf": [{}]},
        "absent": {"properties": {"a": {"type": "text"}}},
    }
    specs = [
        {"name": name, "inputSchema": {"json": {"type": "object", **it}}} for name, it in schemas.items()
    ]
    files = {
        "sop.txt": "Decide.",
        "tools.py": MANAGER,
        "toolspecs.json": json.dumps([{"toolSpec": spec} for spec in specs]),
        "metadata.json": '{"output_columns": ["decision"]}',
        "test_set_with_outputs.csv": "sku,tags,decision\n"
        + "".join(f"S{n},['a'],{LABELS[n % 3]}\n" for n in range(12)),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert sorted(found(load_amazon(tmp_path / "sop.txt"))) == [
        *("error missing-tool absent", "error provider-limit absent", "error provider-limit idle"),
        *("error schema-mismatch narrow", "error stub-tool idle"),
        *("warning label-leak decision", "warning label-leak judge"),
        *("warning schema-mismatch sku", "warning volatile-tool roll"),
    ]


def test_the_command_goes_on_past_a_broken_suite(sample, pytester, capsys):
    pytester.makefile(".toml", **{"broken/suite": "inputs = ["})
    edit(sample / "suite.toml", "0.8", "0.9\n[provenance]\nreviewed = false")
    capsys.readouterr()
    assert main(["check", "s"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("This check calls each suite's tools")
    assert "model-labelled and unreviewed" in printed
    assert main(["check", "broken", "s", "--json", "out.json"]) == 1
    findings = json.loads(Path("out.json").read_text())["findings"]
    assert [(each["suite"], each["kind"], each["severity"]) for each in findings] == [
        ("broken", "broken-suite", "error"),
        ("s", "too-few-cases", "warning"),
    ]
    assert "35 cases" in findings[1]["message"]


@pytest.mark.parametrize("name", bundled_suites())
def test_a_bundled_suite_has_no_finding(name):
    assert review(load_native(bundled_suites()[name])).findings == ()
