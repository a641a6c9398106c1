"""From an episode to its result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple, TypedDict, Unpack

from pytest_sopbench.answers import canonical
from pytest_sopbench.checks.answer import AnswerCheck
from pytest_sopbench.core.episode import Call, Episode, Verdict
from pytest_sopbench.core.errors import (
    CaseEnded,
    InfrastructureError,
    SopError,
    error_text,
    is_a_skip,
    raised_at,
)
from pytest_sopbench.core.json_data import canonical_json, digest
from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import CaseResult, Row, Status
from pytest_sopbench.core.suite import Case, Check, Suite


class NotAsked(CaseEnded):
    """Ends a check that turns to the judge where none is to be asked. That check then has no verdict."""


def without_judge(episode: Episode) -> Episode:
    """The episode, for those checks alone that need no judge."""
    return replace(episode, judged_by=_not_asked)


def _not_asked(episode: Episode, criterion: str) -> Verdict:
    raise NotAsked


def verdicts_on(case: Case, episode: Episode, checks: Iterable[Check]) -> list[Verdict]:
    """Every check's findings. A check that breaks leaves the case unjudged; it never passes it."""
    verdicts: list[Verdict] = []
    for check in checks:
        try:
            verdicts += _findings(check(case, episode))
        except NotAsked:
            continue
        except SopError as error:
            raise InfrastructureError(str(error)) from None
        except BaseException as error:
            if is_a_skip(error):
                raise InfrastructureError(
                    f"a check cannot skip its case ({error}); return None instead"
                ) from None
            if not isinstance(error, Exception):
                raise
            name = getattr(check, "__name__", type(check).__name__)
            raise InfrastructureError(
                f"the check {name} raised {error_text(error)}{raised_at(error)}. Correct the check."
            ) from None
    return verdicts


def _findings(found: object) -> list[Verdict]:
    if found is None:
        return []
    if isinstance(found, Verdict):
        return [found]
    findings = list(found) if isinstance(found, Iterable) else [found]
    verdicts = [finding for finding in findings if isinstance(finding, Verdict)]
    if len(verdicts) < len(findings):
        raise TypeError(f"it must return a Verdict, several or None, not {found!r}")
    return verdicts


class RunFacts(TypedDict, total=False):
    """The fields of a result that tell how its episode was played, which no check decides."""

    replies_digest: str
    recording_digest: str
    warnings: Sequence[str]
    transcript: Sequence[Mapping[str, Any]]
    usage: Usage
    user_usage: Usage
    called_models: Sequence[str]
    live_calls: int


def evaluate(
    suite: Suite,
    case: Case,
    episode: Episode,
    row: Row | None = None,
    trial: int = 0,
    **facts: Unpack[RunFacts],
) -> CaseResult:
    """Judge an episode, wherever it comes from. Raise ``InfrastructureError`` if it cannot be judged."""
    verdicts = verdicts_on(case, episode, suite.checks)
    tags = dict(case.tags)
    measures: dict[str, float] = {}
    failed = []
    for verdict in verdicts:
        tags |= verdict.tags
        for name, value in verdict.measures.items():
            measures[name] = float(value)
        if not verdict.passed and (episode.finished or verdict.critical):
            failed.append(verdict)
    reasons = [verdict.reason or f"{verdict.check} failed" for verdict in failed]

    status: Status = "wrong" if failed else "passed"
    score = min((verdict.credit for verdict in verdicts), default=1.0)
    if not episode.finished:
        status, score = "incomplete", 0.0
        reasons.insert(0, episode.unfinished or "")

    path = _Path()
    if episode.reference is not None and episode.reference.finished:
        path = _against_reference(episode, episode.reference, missed=status != "passed")
    return CaseResult(
        *(row or Row(suite.name, None, "", suite.variant)),
        case.id,
        trial,
        status,
        score=score,
        reason="; ".join(filter(None, reasons)),
        calls=described(episode.log),
        constant=constant_answer(suite, case, episode.reference),
        failed_checks=list(dict.fromkeys(verdict.check for verdict in failed)),
        critical=any(verdict.critical for verdict in failed),
        tags=tags,
        measures={**measures, **path.measures},
        clauses=list(case.clauses or path.clauses),
        left_at=path.left_at,
        reference_calls=path.reference_calls,
        label_digest=label_digest(case),
        **facts,
    )


def fails_without_judge(suite: Suite, case: Case, episode: Episode) -> bool:
    """Whether the episode is a miss whatever a judge says."""
    if not episode.finished:
        return True
    return not all(verdict.passed for verdict in verdicts_on(case, without_judge(episode), suite.checks))


def constant_answer(suite: Suite, case: Case, reference: Episode | None) -> str | None:
    """Names the case's label, if saying it and doing nothing else would pass."""
    if suite.constant is not None:
        return suite.constant(case)
    if not suite.outputs and any(rule.applies(case) for rule in suite.judged_rules):
        return None
    if others := checks_beyond_the_answer(suite):
        state = suite.tools(case).context.state
        idle = Episode(dict(case.expected), state=state, output_names=suite.outputs, reference=reference)
        try:
            if not all(verdict.passed for verdict in verdicts_on(case, without_judge(idle), others)):
                return None
        except CaseEnded:
            return None
    return label_of(case)


def checks_beyond_the_answer(suite: Suite) -> list[Check]:
    return [check for check in suite.checks if not isinstance(check, AnswerCheck)]


def label_of(case: Case) -> str:
    """A short name for the case's expected answer, equal where the answers are."""
    return digest("\0".join(map(canonical, case.expected.values())), 8)


def label_digest(case: Case) -> str:
    """Changes when the case's expected answer does, or a private object such as its expected state."""
    parts = [label_of(case)]
    for _, value in sorted(case.private.items()):
        # Other objects, such as a loaded policy, have no text that is the same in every process.
        if isinstance(value, dict):
            with suppress(TypeError):
                parts.append(canonical_json(value))
    return digest("\0".join(parts), 8)


def described(calls: Sequence[Call]) -> list[dict[str, Any]]:
    return [{"tool": call.tool, "arguments": call.arguments} for call in calls]


class _Path(NamedTuple):
    """The fields of a result that compare its calls with the reference agent's."""

    measures: Mapping[str, float] = MappingProxyType({})
    clauses: Sequence[str] = ()
    left_at: str | None = None
    reference_calls: list[dict[str, Any]] | None = None


def _against_reference(episode: Episode, reference: Episode, missed: bool) -> _Path:
    skipped = _skipped(episode.log, reference.log)
    shared = len(reference.log) - len(skipped)
    measures = {}
    if episode.log:
        measures["tool_precision"] = round(shared / len(episode.log), 4)
    if reference.log:
        measures["tool_recall"] = round(shared / len(reference.log), 4)
    clauses = list(dict.fromkeys(reference.clauses))
    if not missed:
        return _Path(measures, clauses)
    # With every call made, the paths can only have parted at the decision.
    left_at = skipped[0].clause if skipped else next(reversed(reference.clauses), None)
    return _Path(measures, clauses, left_at, described(reference.log))


def _skipped(made: Sequence[Call], wanted: Sequence[Call]) -> list[Call]:
    """The wanted calls that were not made, in any order."""
    if [(call.tool, call.arguments) for call in made] == [(call.tool, call.arguments) for call in wanted]:
        return []
    unused = Counter(map(_identity, made))
    skipped = []
    for call in wanted:
        identity = _identity(call)
        unused[identity] -= 1
        if unused[identity] < 0:
            skipped.append(call)
    return skipped


def _identity(call: Call) -> str:
    return canonical_json([call.tool, {name: canonical(value) for name, value in call.arguments.items()}])
