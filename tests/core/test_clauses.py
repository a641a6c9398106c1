import pytest

from pytest_sopbench.authoring.drafting.stages import clause_ids
from pytest_sopbench.core.clauses import clauses_of, ids_by_name
from pytest_sopbench.reports.coverage import unreached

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


CONTENTS = "# Refunds\n1. [Check](#1-check)\n2. [Decide](#2-decide)\n### 1. Check\n### 2. Decide"
TIPS = "# Refunds\n### 1. Check\n#### Tips\n1. Be quick.\n2. Be kind.\n### 2. Decide"
POLICY = """# Shop
- Be kind.
## Returns
- Ask for the order.
* Check the date:
  - food, 2 days
  - tools, 30 days

* * *
## Gifts
- Wrap them."""


def gaps(text, *marks):
    return [clause.id for clause in unreached(clauses_of(text), [marks])]


@pytest.mark.parametrize("text", [CONTENTS, TIPS])
def test_numbered_headings_keep_their_numbers(text):
    words = {clause.id: clause.text for clause in clauses_of(text)}
    assert words["1"] == "1. Check"
    assert words["2"] == "2. Decide"


def test_a_table_of_contents_is_no_gap():
    assert gaps(CONTENTS, "1") == ["2"]
    assert ids("# Shop\n- [Gifts](#gifts)\n## Gifts") == ["Shop", "Gifts"]


def test_ids_of_the_first_release_still_name_their_clauses():
    assert ids_by_name(clauses_of(TIPS))["Refunds.2"] == "2"
    assert gaps(TIPS, "Tips.1", "Refunds.2") == ["Tips.2"]


def test_a_draft_is_told_the_ids_that_its_recordings_hold():
    assert clause_ids(TIPS) == ["Refunds", "1", "Tips", "Tips.1", "2", "Refunds.2"]
    assert clause_ids(POLICY) == ["Shop", "Returns", "Gifts"]


def test_bullets_are_counted_under_their_heading():
    returns = ["Returns", "Returns.1", "Returns.2", "Returns.2.1", "Returns.2.2"]
    assert ids(POLICY) == ["Shop", "Shop.1", *returns, "Gifts", "Gifts.1"]
    assert ids("", {"vip": "- Smile.\n- Wave."}) == ["vip:bullet.1", "vip:bullet.2"]
    assert ids("1. Check:\n- the date\n2. Decide.") == ["1", "2"]


def test_unreached_bullets_are_gaps_unless_a_mark_covers_them_all():
    assert gaps(POLICY, "Shop.1", "Returns", "Returns.2") == ["Returns.1", "Gifts.1"]
    assert gaps(POLICY, "Returns") == ["Shop.1", "Gifts.1"]


def test_bullets_beside_numbered_steps_count_once_one_is_marked():
    text = "# Steps\n1. Look.\n# Notes\n- Be kind.\n- Be quick."
    assert gaps(text, "1") == []
    assert gaps(text, "1", "Notes.1") == ["Notes.2"]
