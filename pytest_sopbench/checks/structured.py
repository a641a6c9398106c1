"""A structured decision: 0 for an invalid reply, 0.2 for a valid one and 1 for the right one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pytest_sopbench.answers import matches, read_answer
from pytest_sopbench.answers.decision import UnreadableError, offered_objects
from pytest_sopbench.answers.literals import parse_literal
from pytest_sopbench.answers.reasoning import without_reasoning
from pytest_sopbench.checks.answer import AnswerCheck, Leeway
from pytest_sopbench.checks.differences import ABSENT, Comparer, Mismatch, first_few, path_text, same_scalar
from pytest_sopbench.checks.miss_kind import INVALID, KIND_TAG, TWIN_TAG, miss_kind
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.suite import Case

VALID_SCORE = 0.2
_DIFFERENCES_SHOWN = 5


@dataclass(frozen=True)
class StructuredCheck(AnswerCheck):
    """Without a schema, the answer is read and compared as in any suite, and there is no partial credit."""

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
        answered = self.schema or any(name in answer for name in case.expected)
        tags = {KIND_TAG: miss_kind(differences, answer, self.schema) if answered else INVALID}
        if case.id in self.twins:
            tags[TWIN_TAG] = self.twins[case.id]
        reason = first_few(differences, _DIFFERENCES_SHOWN)
        return Verdict("answer", False, reason, VALID_SCORE if self.schema else 0.0, tags=tags)

    def read(self, case: Case, episode: Episode) -> Any:
        """The answer as JSON values."""
        if self.schema is None:
            given = plain(episode.outputs).items()
            return {name: parse_literal(each) if isinstance(each, str) else each for name, each in given}
        if not isinstance(episode.answer, str):
            return plain(episode.answer)
        keys = {*case.expected, *self.schema.document.get("properties", ())}
        answer, *rivals = offered_objects(episode.answer, keys)
        for rival in rivals:
            exact = replace(
                self, leeway={name: Leeway(ordered=each.ordered) for name, each in self.leeway.items()}
            )
            shared = {name: rival[name] for name in case.expected if name in rival}
            if clash := next(exact.differences(shared, answer), None):
                raise UnreadableError(f"the reply offers two answers for {path_text(clash.path)}")
        afterwards = without_reasoning(episode.answer).rpartition("}")[2].strip("` \n")
        for name, later in read_answer(afterwards, list(case.expected)).items() if afterwards else ():
            others = (each for each in self.schema.choices if not matches(each, answer.get(name)))
            if any(matches(each, later) for each in others if each):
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
        leeway = self.leeway.get(name, Leeway())
        is_amount = isinstance(expected, str) and (leeway.tolerance or leeway.relative_tolerance)
        return bool(self.schema is None or is_amount) and _loose(leeway, expected, given)

    def comparer(self, output: str) -> Comparer:
        leeway = self.leeway.get(output, Leeway())
        return Comparer(self.ignored, leeway.ordered, partial(_typed if self.schema else _loose, leeway))


def _loose(leeway: Leeway, expected: Any, given: Any) -> bool:
    return expected is not ABSENT and given is not ABSENT and matches(expected, given, **vars(leeway))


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
