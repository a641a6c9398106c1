import pytest

from pytest_sopbench.core.clauses import clauses_of

LONG = "Read the logger, and note every spell in which the goods were above"


def ids(text, procedures=None):
    return [clause.id for clause in clauses_of(text, procedures)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"1. {LONG}\n8.0 °C. A spell counts once.\n2. Decide.", ["1", "2"]),
        (f"2.4 {LONG}\n2.5 °C. A spell counts once.\n2.5 Decide.", ["2.4", "2.5"]),
        (f"1. {LONG}\n400. Then stop.\n2. Decide.", ["1", "2"]),
        ("1. If it is late, go to step\n2. Else wait.\n2. Decide.", ["1", "2"]),
        ("1. Weigh it.\n\n12.5 kg is the most that we ship.\n\n2. Decide.", ["1", "2"]),
        ("1. Weigh it.\nStep 4 applies to crates.\n2. Decide.", ["1", "2"]),
        ("```\n1. code\n# comment\n```\n1. Decide.", ["1"]),
        ("7. Keep it at\n8.0 °C or\n8.0 bar.\n8. Decide.", ["7", "8"]),
        ("## 30 Day returns", ["30 Day returns"]),
        ("| Tier | Limit |\n|---|---|\n| 1 | 50 |", []),
    ],
)
def test_a_number_in_prose_is_no_clause(text, expected):
    assert ids(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"1. {LONG}\n2. {LONG}\n3. Decide", ["1", "2", "3"]),
        ("Follow these steps\n1. Look\n2. Go to the next step\n4. Decide", ["1", "2", "4"]),
        (f"5.1 {LONG}\n5.1.1 {LONG}\n5.2 eBay orders\n6.1 Close", ["5.1", "5.1.1", "5.2", "6.1"]),
        ("**Step 1:** Look.\n\nSection 2. Decide.\n\n3) Close.", ["1", "2", "3"]),
        ("3. Check:\n   1. the date\n   2. the sum\n4. Decide.", ["3", "3.1", "3.2", "4"]),
        (f"5.1 {LONG}; and\n5.2 the seal is whole.", ["5.1", "5.2"]),
        ("# A\n1. Look.\n# B\n1. Look.", ["A", "1", "B", "B.1"]),
        ("# 1 Purpose\n# 2 Steps\n1. Look.", ["1", "2", "2.1"]),
        ("| Step | Action |\n|---|---|\n| 1. | Look |\n| 2 | Decide |", ["1", "2"]),
    ],
)
def test_steps_however_they_are_written(text, expected):
    assert ids(text) == expected


def test_a_clause_knows_its_lines_its_parent_and_its_procedure():
    title, step, nested = clauses_of("# Refunds\n\n1. Look\nit up.", {"fraud": "1. Score."})
    assert (title.numbered, title.first_line, title.last_line) == (False, 1, 2)
    assert (step.parent, step.first_line, step.last_line) == ("Refunds", 3, 4)
    assert (nested.id, nested.procedure) == ("fraud:1", "fraud")
