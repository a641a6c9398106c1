"""Where two sequences of tool calls part, and the cases that part at the same place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pytest_sopbench.core.results import MISSES, CaseResult
from pytest_sopbench.gates.comparison.pairs import Pair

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
class Difference:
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


class _Finding(NamedTuple):
    case: str
    difference: Difference
    now_fails: bool
    still_passes: bool


def first_difference(old_calls: Calls, new_calls: Calls, *, order: bool = False) -> Difference | None:
    """The first call that is changed, left out or added, wherever the other calls moved.

    The same calls in another order are no difference, unless ``order`` is set.
    """
    if list(old_calls) == list(new_calls):
        return None
    old, new = list(map(_frozen, old_calls)), list(map(_frozen, new_calls))
    missing, extra = _unmatched(old, new), _unmatched(new, old)
    if missing or extra:
        return _first_change(old_calls, new_calls, missing, extra)
    at = next((index for index, call in enumerate(old) if call != new[index]), None)
    if at is None or not order:
        return None
    return Difference(at + 1, "order", old_calls[at]["tool"], (), new_calls[at]["tool"], at, at)


def against_baseline(pairs: Iterable[Pair]) -> tuple[StepGroup, ...]:
    """Group the cases whose calls changed or that were lost, largest group first."""
    findings = []
    for pair in pairs:
        lost = pair.change < 0 or pair.certain
        if found := _pair_difference(pair, lost):
            passes = not lost and pair.tallies[0][0] > 0
            findings.append(_Finding(pair.case, found, lost, passes))
    return _grouped(findings)


def against_reference(results: Iterable[CaseResult]) -> tuple[StepGroup, ...]:
    """Group one row's misses by where they left the reference agent's calls, largest group first."""
    findings: dict[str, _Finding] = {}
    for result in results:
        if result.status in MISSES and result.reference_calls is not None and result.case not in findings:
            # The reference's order is one of many right ones, unless a check on the path objects.
            order = any(check != "answer" for check in result.failed_checks)
            found = first_difference(result.reference_calls, result.calls, order=order)
            findings[result.case] = _Finding(result.case, found or _at_answer(result), True, False)
    return _grouped(findings.values())


def _pair_difference(pair: Pair, lost: bool) -> Difference | None:
    old = [trial for trial in pair.old if trial.status == "passed"] or pair.old
    new = [trial for trial in pair.new if trial.status != "passed"] if lost else pair.new
    for now in new:
        # With repeats, a path that the baseline took in any such trial is no change.
        if all(then.calls != now.calls for then in (old if lost else pair.old)):
            return first_difference(old[0].calls, now.calls, order=True) or (
                _at_answer(now) if lost else None
            )
    return _at_answer(new[0]) if lost else None


def _at_answer(result: CaseResult) -> Difference:
    return Difference(len(result.calls) + 1, "answer", "")


def _first_change(old: Calls, new: Calls, missing: Sequence[int], extra: Sequence[int]) -> Difference:
    missing_tools = {old[index]["tool"] for index in missing}
    added = next((index for index in extra if new[index]["tool"] not in missing_tools), None)
    if added is not None and (not missing or added < missing[0]):
        return Difference(added + 1, "extra", new[added]["tool"], new_index=added)
    at, tool = missing[0], old[missing[0]]["tool"]
    changed = {
        index: _changed_names(old[at]["arguments"], new[index]["arguments"])
        for index in extra
        if new[index]["tool"] == tool
    }
    if changed:
        nearest = min(changed, key=lambda index: len(changed[index]))
        return Difference(at + 1, "argument", tool, changed[nearest], "", at, nearest)
    if added == at:
        return Difference(at + 1, "tool", tool, (), new[at]["tool"], at, at)
    return Difference(at + 1, "missing", tool, old_index=at)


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
    before, after = (each if isinstance(each, Mapping) else {} for each in (old, new))
    shared = before.keys() & after.keys()
    return tuple(
        sorted(name for name in {*before, *after} if name not in shared or before[name] != after[name])
    )


def _frozen(value: Any) -> Hashable:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return frozenset([(name, _frozen(item)) for name, item in value.items()])
    return tuple(map(_frozen, value)) if isinstance(value, (list, tuple)) else value


def _grouped(findings: Iterable[_Finding]) -> tuple[StepGroup, ...]:
    alike: dict[tuple[Kind, str], list[_Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.difference.kind, finding.difference.label), []).append(finding)
    groups = [group for group in map(_group, alike.values()) if _weight(group)]
    return tuple(
        sorted(groups, key=lambda each: (-_weight(each), -len(each.now_fail), each.step, each.label))
    )


def _group(findings: Sequence[_Finding]) -> StepGroup:
    first = findings[0].difference
    return StepGroup(
        step=Counter(finding.difference.step for finding in findings).most_common(1)[0][0],
        tool=first.tool,
        kind=first.kind,
        arguments=first.arguments,
        label=first.label,
        cases=tuple(finding.case for finding in sorted(findings, key=lambda each: not each.now_fails)),
        now_fail=tuple(finding.case for finding in findings if finding.now_fails),
        still_pass=tuple(finding.case for finding in findings if finding.still_passes),
    )


def _weight(group: StepGroup) -> int:
    """A reordering counts only where it did harm, so that it cannot drown a real change."""
    return len(group.now_fail if group.kind == "order" else group.cases)
