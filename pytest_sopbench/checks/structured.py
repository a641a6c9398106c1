"""A structured decision: 0 for an invalid reply, 0.2 for a valid one and 1 for the right one."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pytest_sopbench.answers import field_key, matches, read_answer
from pytest_sopbench.answers.decision import UnreadableError, offered_objects
from pytest_sopbench.answers.literals import parse_literal
from pytest_sopbench.answers.reasoning import without_reasoning
from pytest_sopbench.checks.answer import EXACT, AnswerCheck, Leeway
from pytest_sopbench.checks.differences import ABSENT, Comparer, Mismatch, first_few, path_text, same_scalar
from pytest_sopbench.checks.miss_kinds import CALCULATION, INVALID, KIND_TAG, OTHER, ROUTE, TWIN_TAG
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.suite import Case

VALID_SCORE = 0.2
_DIFFERENCES_SHOWN = 5

_BRANCH_KEY = re.compile(r"(?:next|final)?(?:step|rule|route|branch|clause|action|decision)(?:id|e?s)?")
_UNIT = r"[ap]\.?m\.?|utc|(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year)s?|[tzhms]"
_QUANTITY = re.compile(rf"(?=\D*+\d)(?:[\d\s.,:/+%$€£¥~–年月日时点分秒天元-]|{_UNIT})++", re.IGNORECASE)
_NO_CHOICE = "\0"


@dataclass(frozen=True)
class StructuredCheck(AnswerCheck):
    """Compares an answer path by path. With no schema it is read as usual, and earns no partial credit."""

    schema: OutputSchema | None = None
    ignored: tuple[str, ...] = ()
    twins: Mapping[str, str] = field(default_factory=dict)
    """For a case's id, that of its plainly worded twin."""

    def __call__(self, case: Case, episode: Episode) -> Verdict:
        try:
            answer = self.read(case, episode)
        except UnreadableError as error:
            return _invalid(str(error))
        if self.schema and (fault := self.schema.fault(answer)):
            return _invalid(f"the reply breaks the schema at {fault}")
        differences = list(self.differences(case.expected, answer))
        if not differences:
            return Verdict("answer", True, score=1.0)
        tags = {KIND_TAG: INVALID}
        if self.schema or any(name in answer for name in case.expected):
            tags[KIND_TAG] = miss_kind(differences, answer, self.schema)
        if case.id in self.twins:
            tags[TWIN_TAG] = self.twins[case.id]
        reason = first_few(differences, _DIFFERENCES_SHOWN)
        return Verdict("answer", False, reason, VALID_SCORE if self.schema else 0.0, tags=tags)

    def read(self, case: Case, episode: Episode) -> Any:
        """The answer as JSON values."""
        if self.schema is None:
            given = plain(episode.outputs).items()
            return {name: parse_literal(value) if isinstance(value, str) else value for name, value in given}
        if not isinstance(episode.answer, str):
            return plain(episode.answer)
        keys = {*case.expected, *self.schema.document.get("properties", ())}
        answer, *rivals = offered_objects(episode.answer, keys)
        no_tolerance = {name: Leeway(ordered=leeway.ordered) for name, leeway in self.leeway.items()}
        for rival in rivals:
            shared = {name: rival[name] for name in case.expected if name in rival}
            for clash in replace(self, leeway=no_tolerance).differences(shared, answer):
                raise UnreadableError(f"the reply offers two answers for {path_text(clash.path)}")
        afterwards = without_reasoning(episode.answer).rpartition("}")[2].strip("` \n")
        for name, later in read_answer(afterwards, list(case.expected)).items():
            for choice in self.schema.choices:
                if choice and matches(choice, later) and not matches(choice, answer.get(name)):
                    raise UnreadableError(f"the reply offers two answers for {path_text([name])}")
        return answer

    def differences(self, expected: Mapping[str, Any], answer: Any) -> Iterator[Mismatch]:
        """Keys of the answer that are not outputs are left to the schema."""
        for name, value in expected.items():
            comparer, given = self.comparer(name), answer.get(name, ABSENT)
            if not comparer.ignores((name,)) and not self._matches_loosely(name, value, given):
                yield from comparer.differences(value, given, (name,))

    def _matches_loosely(self, name: str, expected: Any, given: Any) -> bool:
        """Under a schema, text is an amount only where that very output has a tolerance."""
        leeway = self.leeway.get(name, EXACT)
        is_amount = isinstance(expected, str) and (leeway.tolerance or leeway.relative_tolerance)
        return bool(self.schema is None or is_amount) and _loose(leeway, expected, given)

    def comparer(self, output: str) -> Comparer:
        leeway = self.leeway.get(output, EXACT)
        return Comparer(self.ignored, leeway.ordered, partial(_typed if self.schema else _loose, leeway))


def _loose(leeway: Leeway, expected: Any, given: Any) -> bool:
    return expected is not ABSENT and given is not ABSENT and leeway.matches(expected, given)


def _typed(leeway: Leeway, expected: Any, given: Any) -> bool:
    if expected is ABSENT:
        return given is None
    if given is ABSENT:
        return expected in (None, "", [])
    if same_scalar(expected, given):
        return True
    # A cell has no type, so its text may stand for a number or a null. Two texts are two codes.
    may_be_near = isinstance(expected, str | int | float) and not isinstance(given, str)
    return may_be_near and _loose(leeway, expected, given)


def _invalid(reason: str) -> Verdict:
    return Verdict("schema", False, reason, 0.0, tags={KIND_TAG: INVALID})


def miss_kind(differences: Sequence[Mismatch], answer: Any, schema: OutputSchema | None) -> str:
    """A wrong branch outranks a wrong figure, which usually follows from it."""
    if any(map(_names_a_branch, differences)) or (schema and _is_a_choice(differences, answer, schema)):
        return ROUTE
    figures = all(_is_quantity(miss.expected) and _is_quantity(miss.given) for miss in differences)
    return CALCULATION if figures else OTHER


def _names_a_branch(difference: Mismatch) -> bool:
    key = next((step for step in reversed(difference.path) if isinstance(step, str)), "")
    return isinstance(difference.expected, bool) or bool(_BRANCH_KEY.fullmatch(field_key(key)))


def _is_a_choice(differences: Sequence[Mismatch], answer: Any, schema: OutputSchema) -> bool:
    """Asks the validator about a value that no list holds, and so follows ``$ref``, ``anyOf`` and ``if``."""
    probe, spoiled = copy.deepcopy(answer), set()
    for difference in filter(lambda miss: miss.path, differences):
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
