"""Which cases are made."""

import json
import shutil
from datetime import date
from importlib.resources import files

import pytest

from pytest_sopbench.authoring.generating.goals import MAX_ASSIGNMENTS, assignments
from pytest_sopbench.constraints import chain, predicate


def keys(*inputs, outputs='["decision"]'):
    return f'id = "id"\ninputs = {list(inputs)}\noutputs = {outputs}\n'


def test_a_threshold_that_is_stated_nowhere_gets_a_case_on_each_side(folder):
    said = folder.make().settle()
    assert sorted(folder.rows("amount", "decision")) == [("137.50", "approve"), ("137.51", "escalate")]
    assert [case.id for case in folder.cases()] == ["case-001", "case-002"]
    assert "amount 137.50 | 137.51" in said


def test_the_sample_suite_from_nothing(folder):
    shutil.copytree(files("pytest_sopbench.authoring.scaffold") / "sample", folder.path, dirs_exist_ok=True)
    values = """
        claim_id = "C-{n:3}"
        category = ["meals", "travel", "hotel"]
        amount = {min = 1.00, max = 900.00}
        receipt = ["yes", "no"]
    """
    settings = 'id = "claim_id"\ninputs = ["claim_id"]\noutputs = ["decision"]\n'
    sop = (folder.path / "sop.md").read_text()
    said = folder.make(values, None, settings, sop, cases_csv="claim_id,decision\n").settle()
    amounts = {amount for (amount,) in folder.rows("amount")}
    assert amounts >= {"25.00", "25.01", "60.00", "60.01", "180.00", "180.01", "300.00", "300.01"}
    assert len(folder.cases()) <= 14
    assert "Clauses reached: 1, 2, 3, 4, 5" in said


def test_a_seed_fixes_the_cases_and_a_dry_run_writes_none(folder):
    before = folder.make("amount = {min = 137.49, max = 137.52}\nother = {min = 0, max = 9999}").files()
    first, again, other = (folder.generate("--dry-run", f"--seed={seed}") for seed in (1, 1, 2))
    assert first == again != other
    assert '"amount":"137.51"' in first
    assert folder.files() == before


def test_each_condition_of_plain_code_is_broken_alone(folder):
    body = """
        yes = {name: value == "true" for name, value in case.items()}
        return {"decision": yes["a"] and yes["b"] and (yes["c"] or yes["d"])}
    """
    folder.make("\n".join(f"{name} = [true, false]" for name in "abcd"), body, keys(*"abcd")).settle()
    made = {"".join(cell[0] for cell in row) for row in folder.rows(*"abcd")}
    assert made >= {"tttf", "ttft", "ttff"}
    assert any(row[:2] == "ft" and "t" in row[2:] for row in made)
    assert any(row[:2] == "tf" and "t" in row[2:] for row in made)
    assert len(made) <= 6


def test_a_threshold_between_two_dates_is_one_threshold(folder):
    values = "\n".join(f"{name} = {{min = 2025-01-01, max = 2025-06-30}}" for name in ("bought", "asked"))
    body = """
        from datetime import date
        days = (date.fromisoformat(case["asked"]) - date.fromisoformat(case["bought"])).days
        if days < 0:
            raise ValueError("asked too soon")
        return {"decision": "late" if days > 30 else "in time"}
    """
    said = folder.make(values, body, keys("bought", "asked")).settle()
    gaps = [(date.fromisoformat(b) - date.fromisoformat(a)).days for a, b in folder.rows("bought", "asked")]
    assert set(gaps) == {30, 31}
    assert len(gaps) == 2
    assert "asked too soon" in said


def test_a_threshold_is_found_under_every_pair_of_choices_that_shifts_it(folder):
    values = "amount = {min = 0, max = 99999}\nkind = [11, 222, 3333]\ntier = [1, 5, 7]"
    body = 'return {"decision": int(case["amount"]) > int(case["kind"]) * int(case["tier"])}'
    folder.make(values, body, keys("amount", "kind", "tier")).settle()
    amounts = {int(amount) for (amount,) in folder.rows("amount")}
    assert amounts == {
        kind * tier + side for kind in (11, 222, 3333) for tier in (1, 5, 7) for side in (0, 1)
    }


@pytest.mark.parametrize(
    ("fee", "sides"),
    [
        ("amount * (0.1 if amount < 321 else 0.05)", {"320.99", "321.00"}),
        ("0 if amount <= 200 else amount", {"200.00", "200.01"}),
    ],
)
def test_a_computed_amount_has_a_threshold_only_where_its_rule_changes(folder, fee, sides):
    body = f'amount = float(case["amount"])\nreturn {{"decision": round({fee}, 2)}}'
    folder.make(body=body).settle()
    assert {amount for (amount,) in folder.rows("amount")} == sides


def test_a_single_value_is_found_once_it_is_stated(folder):
    body = 'return {"decision": case["amount"] == "77777"}'
    said = folder.make("amount = {min = 0, max = 999999, thresholds = [77777, 5]}", body).settle()
    assert {("77776", "false"), ("77777", "true"), ("77778", "false")} <= set(
        folder.rows("amount", "decision")
    )
    assert "the stated threshold amount 5: nothing was seen to change" in said
    assert "threshold amount 77777" not in said


def test_existing_cases_count_and_what_is_out_of_reach_is_said(folder):
    cases = "id,amount,note,decision\nA-07,137.5,kept,approve\n"
    sop = "1. Read.\n2. Approve.\n3. Escalate.\n4. Call the police.\n"
    said = folder.make(sop=sop, cases_csv=cases).settle()
    assert folder.files()["cases.csv"].decode() == f"{cases}A-08,137.51,kept,escalate\n"
    assert "clause 4 (4. Call the police.)" in said
    assert "copied from existing cases: note" in said


def test_fields_and_the_column_of_clauses_are_filled(folder):
    values = 'text = "Pay {amount} for {id} {please}"\namount = {min = 0.0, max = 500.0}'
    folder.make(values, keys=keys("amount", "text") + 'clauses = "steps"').settle()
    case = next(case for case in folder.cases() if case.inputs["amount"] == "137.50")
    assert case.inputs["text"] == f"Pay 137.50 for {case.id} {{please}}"
    assert case.clauses == ("1", "2")


def test_an_action_tree_needs_no_reference_agent(folder):
    policy = """
        from pytest_sopbench.constraints import predicate
        adult = predicate(lambda now: now.state["age"] >= 18, name="adult")
        member = predicate(lambda now: now.data["member"], name="member")
        guest = predicate(lambda now: now.data["guest"], name="guest")
        ancient = predicate(lambda now: now.state["age"] > 500, name="ancient")
        allowed = adult & (member | guest) & ~ancient
    """
    tools = (
        'from pytest_sopbench import tool\n@tool\ndef admit() -> str:\n    """Admit."""\n    return "ok"\n'
    )
    settings = keys("id", outputs="[]") + 'cases = "cases.jsonl"\ncase_state = "records"\n'
    settings += '[[actions]]\ncall = "admit"\nallowed = "policy.allowed"\n'
    values = """
        age = {min = 0, max = 40}
        member = [true, false]
        guest = [true, false]
        records = [{age = "{age}"}]
    """
    said = folder.make(values, None, settings, policy_py=policy, tools_py=tools).settle()
    made = {(age >= 18, member, guest) for age, member, guest in folder.rows("age", "member", "guest")}
    assert made >= {(True, True, False), (True, False, True), (True, False, False), (False, True, False)}
    assert {17, 18} <= {age for (age,) in folder.rows("age")}
    assert "admit with adult, member, not guest, ancient: no values" in said


def test_a_case_that_breaks_the_suites_own_rules_is_not_kept(folder):
    checks = """
        from pytest_sopbench import Verdict
        def small(case, episode):
            return Verdict("small", float(case.inputs["amount"]) <= 137.5, "too large")
    """
    said = folder.make(keys=keys("amount") + 'checks = ["checks.py"]', checks_py=checks).settle()
    assert folder.rows("amount") == [("137.50",)]
    assert "a case on each side" not in said
    assert "clause 3: the reference agent fails the suite's checks" in said


A, B, C = (predicate(bool, name=name) for name in "abc")


@pytest.mark.parametrize(
    ("tree", "passing", "failing"),
    [
        (A & B & C, "ABC", "aBC AbC ABc"),
        (A | B, "Ab aB", "ab"),
        (chain(A, B, C), "ABC", "a Ab ABc"),
        (A & ~(B | C), "Abc", "abc ABc AbC"),
        ((A | B) & ~A, "aB", "ab Ab"),
    ],
    ids=str,
)
def test_assignments(tree, passing, failing):
    def spelled(each):
        return "".join(leaf.name.upper() if each[leaf] else leaf.name for leaf in (A, B, C) if leaf in each)

    for holds, wanted in ((True, passing), (False, failing)):
        assert sorted(map(spelled, assignments(tree, holds))) == sorted(wanted.split())


def test_a_wide_tree_is_bounded_and_still_breaks_every_part():
    parts = [predicate(bool, name=f"x{n}") | predicate(bool, name=f"y{n}") for n in range(12)]
    tree = parts[0]
    for part in parts[1:]:
        tree &= part
    failing = assignments(tree, False)
    assert len(failing) <= MAX_ASSIGNMENTS
    assert all(any(not any(map(each.get, part.leaves)) for each in failing) for part in parts)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"values": ""}, "declares no values"),
        ({"values": "amount = []"}, "generate.amount: the list is empty"),
        ({"values": "amount = {min = 5, max = 1}"}, "generate.amount.max: 1 is less than min"),
        ({"values": "amount = {min = 0, maxx = 1}"}, "Did you mean 'max'?"),
        ({"values": "amount = {min = 0, max = inf}"}, "wrong kind of value"),
        ({"values": "amount = {min = 2025-01-01, max = 9}"}, "all of one kind"),
        ({"values": "amount = {min = 0, max = 9, step = 0}"}, "above 0"),
        ({"values": "amount = {min = 0, max = 1e300}"}, "Narrow it"),
        ({"values": "amount = {min = 0, max = 9, thresholds = [10]}"}, "outside the range"),
        ({"values": 'amount = [1]\ndecision = ["x"]'}, "the reference agent fills this column"),
        ({"values": "other = [1]"}, "generate.amount: this input has no values"),
        ({"values": "amont = [1]", "cases_csv": "id,amount,decision\n1,2,x\n"}, "Did you mean 'amount'?"),
        ({"values": 'amount = ["many"]'}, "could not convert string to float"),
        ({"body": None}, "has no reference.py"),
        ({"body": 'return {"verdict_text": 1, "x": 2}'}, "answer has no decision"),
        ({"body": 'return task.model.complete("?")'}, "needs a model"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(folder, changes, message):
    assert message in folder.make(**changes).refuses()


def test_a_folder_that_is_no_suite(folder):
    assert "has no suite.toml" in folder.refuses()


def test_a_suite_with_a_schema_gets_structured_labels_and_no_false_twin(folder):
    schema = '{"type": "object", "properties": {"decision": {"type": "object"}}, "required": ["decision"]}'
    row = '{"id": "A%d", "amount": 1, "twin": "%s", "decision": {"pay": true}}\n'
    settings = keys("amount") + 'output_schema = "schema.json"\ntwin = "twin"\n'
    body = 'return {"decision": {"pay": case["amount"] < 5}}'
    old = row % (1, "A2") + row % (2, "")
    folder.make("amount = {min = 0, max = 9}", body, settings, schema_json=schema, cases_jsonl=old).settle()
    added = [json.loads(line) for line in folder.files()["cases.jsonl"].splitlines()[2:]]
    assert sorted((each["amount"], each["decision"]["pay"], each["twin"]) for each in added) == [
        (4, True, ""),
        (5, False, ""),
    ]
