"""Where two sequences of tool calls part, and the cases that part at the same place."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pytest_sopbench.core.results import MISSES, CaseResult
from pytest_sopbench.gates.pairs import Pair

Calls = Sequence[Mapping[str, Any]]
Kind = Literal["argument", "tool", "missing", "extra", "order", "answer"]

_LABELS: Mapping[Kind, str] = {
    "argument": "{tool}({arguments})",
    "tool": "{instead} instead of {tool}",
    "missing": "{tool} not called",
    "extra": "extra call to {tool}",
    "order": "{instead} before {tool}",
    "answer": "the final answer",
}


@dataclass(frozen=True)
class StepDifference:
    """Where one case first left the old path."""

    step: int
    """From 1, among the old calls; for an extra call, among the new ones."""
    kind: Kind
    tool: str
    arguments: tuple[str, ...] = ()
    """The names of the arguments that differ."""
    instead: str = ""
    """The tool that was called in the place of ``tool``."""
    old_index: int | None = None
    """From 0, the call to mark on that side, if there is one."""
    new_index: int | None = None

    @property
    def label(self) -> str:
        arguments = ", ".join(self.arguments)
        return _LABELS[self.kind].format(tool=self.tool, instead=self.instead, arguments=arguments)


@dataclass(frozen=True)
class StepGroup:
    """The ids of the cases that first differ in the same way, those that now fail first."""

    step: int
    """Where most of them differ: paths through a procedure vary in length."""
    tool: str
    kind: Kind
    arguments: tuple[str, ...]
    label: str
    cases: tuple[str, ...]
    now_fail: tuple[str, ...]
    still_pass: tuple[str, ...]


class _CaseStep(NamedTuple):
    """One case's first difference, and how the case fares now."""

    case: str
    difference: StepDifference
    now_fails: bool
    still_passes: bool


def first_difference(old_calls: Calls, new_calls: Calls, *, order: bool = False) -> StepDifference | None:
    """The first call that is changed, left out or added, wherever the other calls moved.

    The same calls in another order are no difference, unless ``order`` is set.
    """
    if list(old_calls) == list(new_calls):
        return None
    old, new = list(map(frozen, old_calls)), list(map(frozen, new_calls))
    missing, extra = _unmatched(old, new), _unmatched(new, old)
    if missing or extra:
        return _first_change(old_calls, new_calls, missing, extra)
    at = next((index for index, call in enumerate(old) if call != new[index]), None)
    if at is None or not order:
        return None
    tool, instead = old_calls[at]["tool"], new_calls[at]["tool"]
    return StepDifference(at + 1, "order", tool, instead=instead, old_index=at, new_index=at)


def from_reference(result: CaseResult) -> StepDifference | None:
    """The first call that is not the reference agent's."""
    if result.reference_calls is None:
        return None
    # The reference's order is one of many right ones, unless a check on the path objects.
    order = any(check != "answer" for check in result.failed_checks)
    return first_difference(result.reference_calls, result.calls, order=order)


def at_answer(result: CaseResult) -> StepDifference:
    """The difference of a trial whose calls are the same."""
    return StepDifference(len(result.calls) + 1, "answer", "")


def against_baseline(pairs: Iterable[Pair]) -> tuple[StepGroup, ...]:
    """Group the cases whose calls changed or that were lost, largest group first."""
    findings = []
    for pair in pairs:
        if difference := _pair_difference(pair):
            passed_before = pair.tallies[0][0] > 0
            findings.append(_CaseStep(pair.case, difference, pair.lost, passed_before and not pair.lost))
    return _grouped(findings)


def against_reference(results: Iterable[CaseResult]) -> tuple[StepGroup, ...]:
    """Group one row's misses by where they left the reference agent's calls, largest group first."""
    findings: dict[str, _CaseStep] = {}
    for result in results:
        if result.status in MISSES and result.reference_calls is not None and result.case not in findings:
            difference = from_reference(result) or at_answer(result)
            findings[result.case] = _CaseStep(result.case, difference, now_fails=True, still_passes=False)
    return _grouped(findings.values())


def _pair_difference(pair: Pair) -> StepDifference | None:
    """With repeats, a path that the baseline took is no change; for a lost case, one that it passed on."""
    passes = [trial for trial in pair.old if trial.status == "passed"] or pair.old
    old, new = pair.old, pair.new
    if pair.lost:
        old, new = passes, [trial for trial in pair.new if trial.status != "passed"]
    for now in new:
        if all(then.calls != now.calls for then in old):
            difference = first_difference(passes[0].calls, now.calls, order=True)
            if difference is None and pair.lost:
                return at_answer(now)
            return difference
    return at_answer(new[0]) if pair.lost else None


def _first_change(old: Calls, new: Calls, missing: Sequence[int], extra: Sequence[int]) -> StepDifference:
    missing_tools = {old[index]["tool"] for index in missing}
    added = next((index for index in extra if new[index]["tool"] not in missing_tools), None)
    if added is not None and (not missing or added < missing[0]):
        return StepDifference(added + 1, "extra", new[added]["tool"], new_index=added)
    at, tool = missing[0], old[missing[0]]["tool"]
    changed = {}
    for index in extra:
        if new[index]["tool"] == tool:
            changed[index] = _changed_names(old[at]["arguments"], new[index]["arguments"])
    if changed:
        nearest = min(changed, key=lambda index: len(changed[index]))
        return StepDifference(at + 1, "argument", tool, changed[nearest], old_index=at, new_index=nearest)
    if added == at:
        return StepDifference(at + 1, "tool", tool, instead=new[at]["tool"], old_index=at, new_index=at)
    return StepDifference(at + 1, "missing", tool, old_index=at)


def _unmatched(calls: Sequence[Hashable], others: Sequence[Hashable]) -> list[int]:
    unused = Counter(others)
    found = []
    for index, call in enumerate(calls):
        unused[call] -= 1
        if unused[call] < 0:
            found.append(index)
    return found


def _changed_names(old: Any, new: Any) -> tuple[str, ...]:
    # Arguments stay text when a model did not send a JSON object.
    before = old if isinstance(old, Mapping) else {}
    after = new if isinstance(new, Mapping) else {}
    changed = {name for name in before.keys() & after.keys() if before[name] != after[name]}
    return tuple(sorted(changed | (before.keys() ^ after.keys())))


def frozen(value: Any) -> Hashable:
    """A JSON value in a form that can be counted."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return frozenset([(name, frozen(item)) for name, item in value.items()])
    return tuple(map(frozen, value)) if isinstance(value, (list, tuple)) else value


def _grouped(findings: Iterable[_CaseStep]) -> tuple[StepGroup, ...]:
    alike: dict[tuple[Kind, str], list[_CaseStep]] = {}
    for finding in findings:
        alike.setdefault((finding.difference.kind, finding.difference.label), []).append(finding)
    groups = [group for group in map(_group, alike.values()) if _weight(group)]
    groups.sort(key=lambda group: (-_weight(group), -len(group.now_fail), group.step, group.label))
    return tuple(groups)


def _group(findings: Sequence[_CaseStep]) -> StepGroup:
    first = findings[0].difference
    return StepGroup(
        step=Counter(finding.difference.step for finding in findings).most_common(1)[0][0],
        tool=first.tool,
        kind=first.kind,
        arguments=first.arguments,
        label=first.label,
        cases=tuple(finding.case for finding in sorted(findings, key=lambda found: not found.now_fails)),
        now_fail=tuple(finding.case for finding in findings if finding.now_fails),
        still_pass=tuple(finding.case for finding in findings if finding.still_passes),
    )


def _weight(group: StepGroup) -> int:
    """A reordering counts only where it did harm, so that it cannot drown a real change."""
    return len(group.now_fail if group.kind == "order" else group.cases)
