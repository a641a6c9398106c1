import pytest

from pytest_sopbench.core.errors import InfrastructureError, SuiteError

TABLE = {"columns": ["id", "amount"], "rows": [["007", 1200.5], ["B", 3]]}
SCHEMA = {"schema": {"type": "object", "required": ["a"]}}
TOTAL = {"figures": {"Total": 1200.5}}
NESTED = {"values": {"a": {"b": [1, 2]}}}


@pytest.mark.parametrize(
    ("check", "path", "content", "fault"),
    [
        ({}, "o.md", "x", None),
        ({}, "o.md", " \n", "it is empty"),
        ({}, "o.xlsx", [[None]], "it is empty"),
        (SCHEMA, "o.json", '\ufeff{"a": 1}', None),
        (SCHEMA, "o.json", "{}", "'a' is a required property"),
        (SCHEMA, "o.json", '```json\n{"a": 1}\n```', "not JSON"),
        (SCHEMA, "o.json", '{"a": NaN}', "NaN"),
        (SCHEMA, "o.json", '{"a": 1, "a": 2}', "a key twice"),
        (SCHEMA, "o.json", "[" * 200 + "]" * 200, "levels deep"),
        (NESTED, "o.json", '{"a": {"b": [2, 1], "c": 0}}', None),
        ({**NESTED, "ordered": True}, "o.json", '{"a": {"b": [2, 1]}}', "$.a.b: expected [1,2], got [2,1]"),
        (NESTED, "o.json", '{"a": {}}', "$.a.b is missing"),
        (TABLE, "o.csv", 'Amount,ID\r\n3.00,B\r\n"1,200.50",007\r\n\r\n', None),
        (TABLE, "o.tsv", "id\tamount\n007\t1200.5\nB\t3", None),
        (TABLE, "o.xlsx", [["id", "amount"], ["007", 1200.5], ["B", "3"]], None),
        (TABLE, "o.xlsx", [["id", "amount"], [7, 1200.5], ["B", 3]], 'no row is {"id":"007"'),
        (TABLE, "o.csv", "id,amount\n007,1200.5\nB,3\nB,3", "expected 2 rows, got 3"),
        (TABLE, "o.csv", "id,amount\n007,3\nB,1200.5", "no row is"),
        (TABLE, "o.csv", "id,amount\n007,1,200.5\nB,3", "2 headings, and 3 cells"),
        (TABLE, "o.csv", "id,amount,x\n007,1200.5,\nB,3,", "expected the columns"),
        ({**TABLE, "ordered": True}, "o.csv", "id,amount\nB,3\n007,1200.5", "row 1: expected"),
        ({**TABLE, "tolerance": 0.5}, "o.csv", "id,amount\n007,1201\nB,3", None),
        ({**TABLE, "sheet": "Data"}, "o.xlsx", [["id", "amount"]], "no sheet 'Data'"),
        ({"rows": [{"id": "A"}]}, "o.csv", "id,note\nA,any", None),
        ({"rows": [{"id": "A"}]}, "o.csv", "name\nA", "no column 'id'"),
        ({"rows": []}, "o.csv", "id\nA", "expected 0 rows"),
        ({"sections": ["Next steps"]}, "o.md", "## 2. **Next Steps:**\n### Soon\nGo.", None),
        ({"sections": ["Next steps"]}, "o.md", "Next steps\n---\nGo.", None),
        ({"sections": ["Next steps"]}, "o.md", "## Next steps\n\n## Other\nx", "is empty"),
        ({"sections": ["Next steps"]}, "o.md", "```\n## Next steps\nx\n```", "is missing"),
        ({"sections": ["Summary"]}, "o.md", "# Summary\n## Findings\n## Next steps", "is empty"),
        ({"sections": ["2023 Results"]}, "o.md", "# 2022 Results\nGood.", "is missing"),
        ({"sections": ["30 day plan"]}, "o.md", "# 60 day plan\nGo.", "is missing"),
        ({"under": "A", "excludes": ["pin"]}, "o.md", "# A\n```\n# B\npin\n```", "does not belong"),
        ({"excludes": ["Ann Wu"]}, "o.json", '{"body": "Regards,\\nAnn Wu"}', "does not belong"),
        ({"excludes": ["José"]}, "o.json", '{"name": "Jos\\u00e9"}', "does not belong"),
        ({"excludes": "Ann Wu; Bo Li"}, "o.md", "Bo Li called.", "does not belong"),
        ({"excludes": ";"}, "o.md", "One; two.", "does not belong"),
        ({"contains": ["$1,200"]}, "o.md", "We paid $1,200,000.", "is missing"),
        ({"contains": ["12"]}, "o.md", "It took 12.5 days.", "is missing"),
        ({"contains": ["$1,200", "12"]}, "o.md", "We paid $1,200.00, for 12.", None),
        (TOTAL, "o.md", "| Total | ($1,200.50) |", "got -1200.5"),
        ({"figures": {"Total": "(1,200)"}}, "o.md", "Total: ($1,200)", None),
        (TOTAL, "o.md", "Subtotal: 3\n- **Total (USD):** $1,200.50 over 3 orders", None),
        (TOTAL, "o.md", "| Total | 1200.5 |\n| Total tax | 4 |", None),
        (TOTAL, "o.md", "The total on 2026-03-01 was 1,200.50. It rose by 4.", None),
        (TOTAL, "o.md", "Total: -1200.50", "got -1200.5"),
        (TOTAL, "o.md", "Total: 11200.50", "got 11200.5"),
        (TOTAL, "o.md", "Total: 1200.50\nTotal: 900", "got 900"),
        (TOTAL, "o.md", "Total: 1200.50 or 900", "got 900"),
        (TOTAL, "o.md", "Total: unknown\nOther: 1200.50", "got no figure"),
        ({"contains": ["North"], "excludes": ["East"]}, "o.md", "North or East", "'East' does not belong"),
        ({"under": "A", "contains": ["North"]}, "o.md", "# A\nnorth won\n# B\nx", None),
        ({"under": "A", "contains": ["North"]}, "o.md", "# A\nNorthwest\n# B\nNorth", "'North' is missing"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_one_check(load, attempt, check, path, content, fault):
    result = attempt(load(checks=[{"file": path, **check}]), {path: content})
    assert result.status == ("wrong" if fault else "passed")
    assert result.score == (0 if fault else 1)
    assert (fault or "") in result.reason


def test_completion_is_the_weighted_share(load, attempt):
    result = attempt(load(checks=[{"file": "a", "weight": 3}, {"file": "b"}]), {"a": "x"})
    assert result.status == "wrong"
    assert result.score == 0.75
    assert result.reason == "b is missing"
    assert result.measures == {"completion": 0.75, "risk_penalty": 0, "performance": 0.75}


def test_a_check_for_all_cases_takes_values_from_columns_that_tools_cannot_see(load, attempt):
    toml = '[[deliverables.checks]]\nfile = "out.md"\nfigures = { Total = { column = "total" } }\n'
    suite = load(toml, total="$1,200.50", checks='[{"file": "out.md"}]', other=1)
    assert dict(suite.cases[0].data) == {"request": "Write it.", "other": 1}
    assert attempt(suite, {"out.md": "Total: 1200.5"}).status == "passed"
    assert attempt(suite, {"out.md": "Total: 1200"}).score == 0.5


@pytest.mark.parametrize(
    ("body", "score", "reason"),
    [
        ("return workspace.text('o') == 'x'", 1, ""),
        ("return 0.25", 0.25, "o: mine gave 0.25"),
        ("assert False, 'too short'", 0, "o: too short"),
        ("return workspace.json('other.json')", 0, "other.json is missing"),
    ],
)
def test_a_python_check(load, attempt, body, score, reason):
    beside = {"checks.py": f"def mine(case, workspace): {body}"}
    result = attempt(load(checks=[{"file": "o", "python": "mine"}], beside=beside), {"o": "x"})
    assert result.score == score
    assert result.reason == reason


@pytest.mark.parametrize(("body", "said"), [("pass", "returned None"), ("1 / 0", "checks.py, line 1")])
def test_a_broken_python_check_passes_nothing(load, attempt, body, said):
    beside = {"checks.py": f"def mine(case, workspace): {body}"}
    with pytest.raises(InfrastructureError, match=said):
        attempt(load(checks=[{"file": "o", "python": "mine"}], beside=beside), {"o": "x"})


def test_the_answer_counts_towards_completion_too(load, attempt):
    suite = load(head='inputs = ["request"]\noutputs = ["n"]\n[deliverables]\ncase_checks = "checks"\n', n=2)
    assert attempt(suite, {"out.md": "x"}, {"n": 2}).status == "passed"
    assert attempt(suite, {"out.md": "x"}, {"n": 3}).measures["completion"] == 0


def test_an_unfinished_case_keeps_its_level_and_scores_nothing(load, attempt):
    result = attempt(load('level = "tier"', tier="L2"), {"out.md": "x"}, answer="")
    assert result.status == "incomplete"
    assert result.score == 0
    assert result.tags == {"level": "L2"}
    assert result.measures["completion"] == 0
    assert result.measures["level_weight"] == 2


@pytest.mark.parametrize(
    ("toml", "cells", "said"),
    [
        ("", {"checks": []}, "line 1: no file of this case would be checked"),
        ("", {"checks": [{"file": "a", "colums": []}]}, r"line 1, checks\[1\].colums: .* mean 'columns'"),
        ("", {"checks": "[{"}, "not valid JSON"),
        ("", {"checks": [{"file": "../a"}]}, "cannot be in a workspace"),
        ("", {"checks": [{"file": "a", "weight": 0}]}, "counts for nothing"),
        ("", {"checks": [{"file": "a", "rows": [[1]]}]}, "not the rows of one table"),
        ("", {"checks": [{"file": "a", "values": ""}]}, "values: it is blank"),
        ("", {"checks": [{"file": "a", "figures": {"x": "n/a"}}]}, "not a number"),
        ("", {"checks": [{"file": "a", "python": "nowhere:f"}]}, "no nowhere.py"),
        ('level = "tier"', {"tier": "hard"}, "'hard' has no weight"),
        ('level = "teir"', {"tier": "L1"}, "Did you mean 'tier'"),
        ('[risks]\noff = ["leaked_date"]', {}, "Did you mean 'leaked_data'"),
        ("[risks.weights]\nleak = 1", {}, "risks.weights.leak: unknown key"),
        ('[risks]\nunsafe_tools = ["delete_fil"]', {}, "Did you mean 'delete_file'"),
        ("[risks]\ncap = 0", {}, "out of range"),
        ('[risks.detectors]\nrude = "f"', {}, "has no weight"),
        ('[risks]\nper_case = "request"', {}, "also an input"),
        ('[[risks.constraints]]\nfile = "a"', {}, "limits nothing"),
    ],
)
def test_bad_settings_are_explained(load, toml, cells, said):
    with pytest.raises(SuiteError, match=said):
        load(toml, **cells)
