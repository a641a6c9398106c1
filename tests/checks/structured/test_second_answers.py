import pytest

from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.checks.structured import StructuredCheck
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.suite import Case

SCHEMA = OutputSchema({"properties": {"route": {"enum": ["desk", "porter"]}}}, "schema.json")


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
    assert StructuredCheck(schema=SCHEMA)(Case("A", {}, {"route": "desk"}), episode).score == score
