"""What kind of miss a set of differences is, and the tags that carry this to reports."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pytest_sopbench.answers import field_key

if TYPE_CHECKING:
    from pytest_sopbench.checks.differences import Mismatch
    from pytest_sopbench.checks.output_schema import OutputSchema

KIND_TAG, TWIN_TAG = "miss_kind", "plain_twin"
ROUTE, CALCULATION, OTHER, INVALID = "route", "calculation", "other", "invalid"

_BRANCH_KEY = re.compile(r"(?:next|final)?(?:step|rule|route|branch|clause|action|decision)(?:id|e?s)?")
_UNIT = r"[ap]\.?m\.?|utc|(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year)s?|[tzhms]"
_QUANTITY = re.compile(rf"(?=\D*+\d)(?:[\d\s.,:/+%$€£¥~–年月日时点分秒天元-]|{_UNIT})++", re.IGNORECASE)
_NO_CHOICE = "\0"


def miss_kind(differences: Sequence[Mismatch], answer: Any, schema: OutputSchema | None) -> str:
    """A wrong branch outranks a wrong figure, which usually follows from it."""
    if any(map(_names_a_branch, differences)) or (schema and _is_a_choice(differences, answer, schema)):
        return ROUTE
    figures = all(_is_quantity(each.expected) and _is_quantity(each.given) for each in differences)
    return CALCULATION if figures else OTHER


def _names_a_branch(difference: Mismatch) -> bool:
    key = next((step for step in reversed(difference.path) if isinstance(step, str)), "")
    return isinstance(difference.expected, bool) or bool(_BRANCH_KEY.fullmatch(field_key(key)))


def _is_a_choice(differences: Sequence[Mismatch], answer: Any, schema: OutputSchema) -> bool:
    """Asks the validator about a value that no list holds, and so follows ``$ref``, ``anyOf`` and ``if``."""
    probe, spoiled = copy.deepcopy(answer), set()
    for difference in filter(lambda each: each.path, differences):
        *above, last = difference.path
        parent = probe
        for step in above:
            parent = parent[step]
        is_list = isinstance(difference.expected, list)
        parent[last] = [_NO_CHOICE] if is_list else _NO_CHOICE
        spoiled |= {difference.path, (*difference.path, 0)}
    return not spoiled.isdisjoint(schema.unlisted(probe))


def _is_quantity(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_quantity, value.values() if isinstance(value, dict) else value))
    return type(value) in (int, float) or (isinstance(value, str) and bool(_QUANTITY.fullmatch(value)))
