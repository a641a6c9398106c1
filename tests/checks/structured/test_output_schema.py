import json

import pytest

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.runner.play import run_offline


def with_step(step):
    return {"type": "object", "properties": {"step": step}}


def test_the_model_is_told_the_schema_after_the_suites_own_instruction(make_suite):
    suite = make_suite([{"step": "1"}], 'instruction = "Be brief."', schema=with_step({"enum": ["1", "é"]}))
    assert suite.instruction == (
        "Be brief.\nEnd your last reply with exactly one JSON object that satisfies this JSON Schema:\n"
        '{"type":"object","properties":{"step":{"enum":["1","é"]}}}'
    )


def test_worked_examples_ask_for_the_same_form(make_suite):
    suite = make_suite([{"step": "1"}], "[[examples]]\ninputs = {id = 'E'}\nanswer = '{\"step\": \"2\"}'")
    assert suite.examples[0].text.endswith(suite.instruction)


@pytest.mark.parametrize(
    "written",
    ['{properties = {step = {enum = ["1"]}}}', """'{"properties": {"step": {"enum": ["1"]}}}'"""],
)
def test_a_schema_may_stand_in_suite_toml(make_suite, written):
    suite = make_suite([{"step": "1"}], f"output_schema = {written}", schema=None)
    assert run_offline(suite, suite.cases[0], lambda task: {"step": "2"})[1].failed_checks == ["schema"]


def test_cells_take_the_type_that_the_schema_gives(make_suite):
    suite = make_suite(
        "id,step,count,urgent,queue,items,refund\n"
        'A,1.10,"1,200",TRUE,,a; b,"{""amount"": 5}"\n'
        'B,[x],0,no,sales,"[1, 2]",\n'
    )
    assert [list(case.expected.values()) for case in suite.cases] == [
        ["1.10", 1200, True, None, ["a", "b"], {"amount": 5}],
        ["[x]", 0, False, "sales", [1, 2], None],
    ]


def test_one_column_may_hold_whole_answers(make_suite):
    suite = make_suite([{"answer": {"step": "1", "count": 2}}, {"answer": '{"step": "2"}'}])
    scores = [
        run_offline(suite, suite.cases[1], lambda task, reply=reply: reply)[1].score
        for reply in ({"step": "2"}, {"step": "2", "count": 2})
    ]
    assert suite.outputs == ("step", "count")
    assert scores == [1, 0.2]


def test_a_label_that_no_valid_reply_can_give_is_flagged(make_suite):
    suite = make_suite([{"queue": "sales"}, {"queue": "legal"}])
    assert suite.notes == ("Expected values that break the schema: C1 at $.queue.",)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (with_step({"type": "text"}), r"schema.json, at \$.properties.step.type: .*Use one of: array, "),
        (with_step({"pattern": "("}), r"at \$.properties.step.pattern: not a valid schema"),
        (with_step({"$ref": "#/$defs/gone"}), r"at \$.properties.step: '#/\$defs/gone' is not in this"),
        (with_step({"$ref": "other.json"}), "Nothing is fetched"),
        ({"$ref": "#"}, "leads back to itself"),
        ({"$schema": 7}, r"at \$schema"),
        ({"type": "array"}, "must be an object"),
        (["step"], "a schema is a JSON object"),
        ({"properties": {"steps": {}}}, "no property 'step'. Did you mean 'steps'"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_at_load(make_suite, schema, message):
    with pytest.raises(SuiteError, match=message):
        make_suite([{"step": "1"}], schema=schema)


def test_a_reference_that_could_be_fetched_is_not(make_suite, tmp_path):
    elsewhere = tmp_path / "step.json"
    elsewhere.write_text(json.dumps({"type": "string"}))
    with pytest.raises(SuiteError, match="Nothing is fetched"):
        make_suite([{"step": "1"}], schema=with_step({"$ref": elsewhere.as_uri()}))


@pytest.mark.parametrize(
    ("cases", "settings", "message"),
    [
        ('id,refund\nA,"{""amount"": "\n', "", "cases.csv, line 2: refund is .* not the JSON"),
        ([{"step": "1"}], 'not_compared = ["notes"]', "no answer has a key 'notes'. Did you mean 'note'"),
        ([{"step": "1"}], 'not_compared = ["step"]', "no output is left to compare"),
        ([{"step": "1", "twin": "C9"}], 'twin = "twin"', "line 1: twin is 'C9', and no case has that id"),
    ],
)
def test_bad_cases_and_settings_are_named(make_suite, cases, settings, message):
    with pytest.raises(SuiteError, match=message):
        make_suite(cases, settings)
