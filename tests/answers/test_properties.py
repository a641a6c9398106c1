import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_sopbench.answers import canonical, json_objects, matches, read_answer

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

FORMS = (
    "<grade>{}</grade>",
    "<final_decision>\n{}\n</final_decision>",
    '```json\n{{"grade": "{}"}}\n```',
    "{{'result': {{'Grade': '{}'}}}}",
    "- **Grade:** {}",
    "## Grade\n{}",
    "| Grade | Page |\n|---|---|\n| {} | 2 |",
    "Final Answer: {}",
)
PIECES = [
    *"{}[]<>|*\"':,.\n -=#`\\&",
    "grade",
    "<grade>",
    "</grade>",
    "<think>",
    "</think>",
    "a",
    "1",
    " or ",
]

forms = st.sampled_from(FORMS)
labels = st.from_regex(r"[a-z]{2,8}[0-9]( [A-Z])?", fullmatch=True)
noise = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | noise,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(forms, labels, forms, labels)
def test_the_last_statement_wins_unless_a_firmer_form_came_first(first_form, first, last_form, last):
    reply = f"{first_form.format(first)}\n\nI checked again.\n\n{last_form.format(last)}"
    # Tags come first in FORMS, then objects, then the rest.
    first_rank, last_rank = (min(FORMS.index(form) // 2, 2) for form in (first_form, last_form))
    assert read_answer(reply, ["grade"]) == {"grade": first if first_rank < last_rank else last}


@seeded
@given(forms, labels, forms, labels)
def test_two_values_offered_at_once_match_neither(first_form, first, last_form, last):
    reply = f"{first_form.format(first + 'x')}\n\nor\n\n{last_form.format(last)}"
    answer = read_answer(reply, ["grade"]).get("grade")
    assert not matches(first + "x", answer)
    assert not matches(last, answer)


@seeded
@given(forms, labels)
def test_reasoning_is_never_the_answer(form, label):
    assert read_answer(f"<thinking>{form.format(label)}</thinking>", ["grade"]) == {}


@seeded
@given(st.sampled_from(["<grade>{}</grade>", '{{\n"grade": "{}",\n"page": 2\n}}']), labels)
def test_no_cut_off_tag_or_object_passes(form, label):
    reply = form.format(label)
    for size in range(len(reply)):
        assert not matches(label, read_answer(reply[:size], ["grade"]).get("grade"))


@seeded
@given(st.dictionaries(st.text(max_size=4), values, max_size=3), st.booleans(), st.sampled_from([None, 2]))
def test_valid_json_is_read_as_the_standard_parser_reads_it(value, ascii_only, indent):
    assert json_objects("Here: " + json.dumps(value, ensure_ascii=ascii_only, indent=indent)) == [value]


@seeded
@given(values, values)
def test_matching_is_reflexive_and_agrees_with_canonical(first, second):
    assert matches(first, first)
    assert not matches(first, second) or canonical(first) == canonical(second)


@seeded
@given(noise)
def test_noise_gives_no_label_that_it_lacks(reply):
    assert not matches("zebra", read_answer(reply, ["grade"]).get("grade"))


@pytest.mark.parametrize(
    "piece",
    ["{", "[", '{"a":', '{"grade":[', "<a>", "<grade>", "|", "*", '"', "9", "grade:", "\\boxed{", "!"],
)
def test_deep_or_long_repetition_is_no_answer_and_no_error(piece):
    reply = piece * 5000
    assert not matches("zebra", read_answer(reply, ["grade"]).get("grade"))
    assert not matches([1], reply)
    assert json_objects(reply) == []


def test_a_mapping_that_holds_itself():
    reply = {"grade": "b"}
    reply["again"] = reply
    assert read_answer(reply, ["grade", "page"]) == {"grade": "b"}
    assert not matches({"grade": "b"}, reply)
