import json

import pytest

from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.checks.structured import StructuredCheck
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.suite import Case
from pytest_sopbench.gates.summary import summarize
from pytest_sopbench.runner.play import run_offline

RIGHT = {"step": "1.10", "queue": "sales", "refund": {"amount": 19.99, "due": "14:30"}, "note": "Sent."}
TEXT = json.dumps(RIGHT)
OTHER = json.dumps({**RIGHT, "step": "2"})
ROUTES = OutputSchema({"properties": {"route": {"enum": ["desk", "porter"]}}}, "schema.json")


def judged(suite, reply, index=0):
    return run_offline(suite, suite.cases[index], lambda task: reply)[1]


@pytest.fixture
def suite(make_suite):
    return make_suite([RIGHT], 'not_compared = ["note"]')


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        TEXT,
        repr(RIGHT),
        f"The caller wants a refund.\n```json\n{TEXT}\n```\nThat is all.",
        f"<think>{OTHER}</think>{TEXT}",
        f"{TEXT}\nOnce more: {json.dumps({**RIGHT, 'note': 'Done.'})}",
        f'The order is {{"order": 7, "step": "packed"}}.\n{TEXT}',
        f"See [1], and the {{name}} field.\n{TEXT}",
        {**RIGHT, "note": "Anything."},
        {**RIGHT, "count": 3},
    ],
)
def test_the_right_decision_scores_one(suite, reply):
    result = judged(suite, reply)
    assert result.status == "passed", result.reason
    assert result.score == 1.0, result.reason


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Step 1.10, sales.", "no JSON object"),
        (TEXT[:-1], "cut off"),
        (f"{TEXT}\n{OTHER[:-9]}", "cut off"),
        (f"{TEXT}\nFinal answer:\n{{", "cut off"),
        (f"{TEXT},", "cut off"),
        (f"[{TEXT}]", "a list"),
        (f"{OTHER}\n{TEXT}", "two answers for $.step"),
        (f"{TEXT}\nMy answer is {OTHER}", "two answers for $.step"),
        (f'{TEXT}\nFinal: {{"step": "2"}}', "two answers for $.step"),
        (f"{TEXT} or a transfer", "hedges"),
        (f"{TEXT}\nActually, that is wrong.", "withdraws"),
        (f"The answer is not {TEXT}", "hedges"),
        ({**RIGHT, "queue": "legal"}, "schema at $.queue"),
        ({**RIGHT, "note": 5}, "schema at $.note"),
        ({**RIGHT, "refund": {"amount": 19.991}}, "schema at $.refund.amount"),
        (TEXT.replace("19.99", "1e999"), "schema at $.refund.amount"),
        ("", "empty reply"),
    ],
)
def test_an_invalid_reply_scores_zero(suite, reply, reason):
    result = judged(suite, reply)
    assert result.score == 0
    assert result.status != "passed"
    assert reason in result.reason


def test_a_key_given_twice_does_not_pass(suite):
    assert judged(suite, '{"step": "2", ' + TEXT[1:]).status == "wrong"


@pytest.mark.parametrize(
    ("change", "reason", "kind"),
    [
        ({"step": "1.1"}, "$.step: expected '1.10', got '1.1'", "route"),
        ({"queue": "support"}, "$.queue: expected 'sales', got 'support'", "route"),
        (
            {"refund": {"amount": 20, "due": "14:30"}},
            "$.refund.amount: expected 19.99, got 20",
            "calculation",
        ),
        ({"refund": {"amount": 19.99, "due": "2:30 pm"}}, "$.refund.due", "calculation"),
        ({"queue": None, "refund": {"amount": 1, "due": "14:30"}}, "$.refund.amount", "route"),
        ({"refund": {"amount": 1, "due": "soon"}}, "$.refund.due", "other"),
        ({"refund": {"amount": 19.99}}, "$.refund.due: expected '14:30', got nothing", "other"),
        ({"refund": {**RIGHT["refund"], "a b": 1}}, '$.refund["a b"]: expected nothing, got 1', "other"),
    ],
)
def test_a_valid_miss_names_its_path_and_kind(suite, change, reason, kind):
    result = judged(suite, json.dumps({**RIGHT, **change}))
    assert result.status == "wrong"
    assert result.score == 0.2
    assert result.tags["miss_kind"] == kind
    assert reason in result.reason


@pytest.mark.parametrize(
    ("compare", "items", "reason"),
    [
        ("", [{"n": 1}, {"n": 2}], ""),
        ("", [{"n": 2}, {"n": 1}], "$.items[0].n"),
        ("", [{"n": True}, {"n": 2}], "$.items[0].n"),
        ("", [{"n": 1}], "$.items: expected"),
        ("ordered = false", [{"n": 2}, {"n": 1.0}], ""),
        ("ordered = false", [{"n": 2}, {"n": 2}], "$.items[1].n: expected 1, got 2"),
        ("tolerance = 0.5", [{"n": 1.5}, {"n": 2}], ""),
        ("tolerance = 0.5", [{"n": 1.51}, {"n": 2}], "$.items[0].n"),
        ("tolerance = 1\nordered = false", [{"n": 1}, {"n": 0}], ""),
    ],
)
def test_tolerance_and_order_hold_at_every_depth(make_suite, compare, items, reason):
    suite = make_suite([{"step": "1", "items": [{"n": 1}, {"n": 2}]}], f"[compare.items]\n{compare}")
    result = judged(suite, {"step": "1", "items": items})
    assert result.score == (0.2 if reason else 1)
    assert reason in result.reason


@pytest.mark.parametrize(
    ("name", "score"), [("why", 1), ("items.why", 1), ("$.items[*].why", 1), ("note", 0.2)]
)
def test_a_key_is_left_out_by_name_or_path(make_suite, name, score):
    suite = make_suite([{"step": "1", "items": [{"n": 1, "why": "a"}]}], f'not_compared = ["{name}"]')
    assert judged(suite, {"step": "1", "items": [{"n": 1, "why": "b"}]}).score == score


def test_the_floor_counts_only_what_is_compared(make_suite):
    cases = [{"step": "1", "items": items, "note": str(items)} for items in ([1, 2], [2, 1], [1, 2], [3])]
    suite = make_suite(cases, 'not_compared = ["note"]\n[compare.items]\nordered = false')
    summary = summarize([judged(suite, cases[0], index) for index in range(4)])
    assert summary.floor == summary.tsr == 0.75


def test_without_a_schema_answers_are_read_as_usual(make_suite):
    cases = [{"decision": "in_review", "refund": {"amount": 5, "why": "late"}, "twin": t} for t in ("C1", "")]
    suite = make_suite(cases, 'twin = "twin"\nnot_compared = ["why"]', schema=None)
    reply = '<decision>In review</decision><refund>{"amount": "$5", "why": "slow"}</refund>'
    assert judged(suite, reply).status == "passed"
    miss = judged(suite, reply.replace("$5", "6"))
    assert miss.score == 0
    assert miss.tags == {"miss_kind": "calculation", "plain_twin": "C1"}


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ('{"refund": {"amount": 10.4, "due": "1.1"}}', 1),
        ('{"refund": {"amount": 10, "due": "1.2"}}', 0.2),
        ('{"refund": {"amount": 10.8, "due": "1.1"}}\n{"refund": {"amount": 10.4, "due": "1.1"}}', 0),
    ],
)
def test_a_tolerance_reaches_neither_codes_nor_a_second_answer(make_suite, reply, score):
    cases = [{"answer": {"refund": {"amount": 10, "due": "1.1"}}}]
    suite = make_suite(cases, "[compare.answer]\ntolerance = 0.5", schema={"properties": {"refund": {}}})
    assert judged(suite, reply).score == score


def test_an_amount_written_as_text_can_have_a_tolerance(make_suite):
    suite = make_suite([{"step": "$10.00"}], "[compare.step]\ntolerance = 0.01")
    assert [judged(suite, {"step": amount}).score for amount in ("$10.01", "$10.02")] == [1, 0.2]


def test_a_long_list_of_dates_that_is_an_item_short_is_a_calculation(make_suite):
    days = [{"from": f"2026/03/{day:02}", "days": 1} for day in range(1, 13)]
    result = judged(make_suite([{"step": "1", "items": days}]), {"step": "1", "items": days[:-1]})
    assert result.tags["miss_kind"] == "calculation"
    assert "(length 12), got" in result.reason


@pytest.mark.parametrize(
    ("afterwards", "score"),
    [
        ("Final answer: porter", 0),
        ("<route>porter</route>", 0),
        ("Route: desk", 1),
        ("Route: chosen by step 2, since no porter is free.", 1),
        ("<think>Route: porter</think>", 1),
    ],
)
def test_another_choice_after_the_object_is_a_second_answer(afterwards, score):
    episode = Episode(f'```json\n{{"route": "desk"}}\n```\n{afterwards}')
    assert StructuredCheck(schema=ROUTES)(Case("A", {}, {"route": "desk"}), episode).score == score
