"""Describes the trials of one case by simple behaviours, such as calling a tool or passing it a value."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.gates.steps import frozen

ChangeKind = Literal[
    "called", "omitted", "more", "fewer", "order", "argument", "value", "unset", "check", "unfinished"
]

_TEXTS: Mapping[ChangeKind, str] = {
    "called": "starts calling {tool}",
    "omitted": "stops calling {tool}",
    "more": "calls {tool} more often",
    "fewer": "calls {tool} less often",
    "order": "no longer calls {tool} before {detail}",
    "unset": "stops passing {argument} to {tool}",
    "value": "passes {argument}={detail} to {tool}",
    "argument": "passes a new value to {tool}({argument})",
    "check": "fails the check {detail}",
    "unfinished": "does not finish",
}
_LONGEST_VALUE = 40
_LEFT_OUT = object()


class Behaviour(NamedTuple):
    """Something that a trial does or does not do."""

    kind: ChangeKind
    tool: str = ""
    argument: str | None = None
    detail: str = ""
    """The later tool, the value or the check's name."""

    @property
    def text(self) -> str:
        """What an agent does that shows this behaviour more than it did."""
        return _TEXTS[self.kind].format(**self._asdict())

    @property
    def rank(self) -> tuple[int, str]:
        """Breaks a tie in favour of the plainer description."""
        return list(_TEXTS).index(self.kind), self.text

    def may_repeat(self, other: "Behaviour") -> bool:
        """Whether this says nothing new of a case that shows the other."""
        if self.kind == "check":
            return self.detail == "answer"
        same_argument = self.argument is not None and self.argument == other.argument
        return same_argument or (bool(self.tool) and self.tool == other.tool)


class Sighting(NamedTuple):
    """Where a behaviour is seen in one case. A set of trials is a number, with a bit for each trial."""

    possible: int
    """The trials that could show it: order and arguments are compared only where the tool is called."""
    shown: int = 0
    values: frozenset[int] = frozenset()
    """For an argument, in place of ``shown``: for each of its values, the trials that pass it."""


def observe(trials: Sequence[CaseResult]) -> Iterator[tuple[Behaviour, Sighting]]:
    """Every argument that these trials pass, and every other behaviour in which they differ."""
    everyone = (1 << len(trials)) - 1
    shown: defaultdict[Behaviour, int] = defaultdict(int)
    positions: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)
    for number, trial in enumerate(trials):
        for check in trial.failed_checks:
            shown[Behaviour("check", detail=check)] |= 1 << number
        if trial.status == "incomplete":
            shown[Behaviour("unfinished")] |= 1 << number
        for position, call in enumerate(trial.calls):
            positions[call["tool"]].setdefault(number, []).append(position)
    sightings = [(behaviour, Sighting(everyone, bits)) for behaviour, bits in shown.items()]
    for tool, by_trial in positions.items():
        callers = sum(1 << number for number in by_trial)
        sightings.append((Behaviour("called", tool), Sighting(everyone, callers)))
        sightings.append((Behaviour("omitted", tool), Sighting(everyone, everyone - callers)))
        if len(by_trial) > 1:
            sightings += _counts(tool, by_trial, callers)
            sightings += _orders(tool, positions, callers)
            sightings += _arguments(tool, trials, by_trial, callers)
    for behaviour, sighting in sightings:
        if sighting.values or 0 < sighting.shown < sighting.possible:
            yield behaviour, sighting


def _counts(
    tool: str, by_trial: Mapping[int, list[int]], callers: int
) -> Iterator[tuple[Behaviour, Sighting]]:
    counts = {1 << number: len(calls) for number, calls in by_trial.items()}
    most, least = max(counts.values()), min(counts.values())
    if most > least:
        yield Behaviour("more", tool), Sighting(callers, sum(bit for bit in counts if counts[bit] == most))
        yield Behaviour("fewer", tool), Sighting(callers, sum(bit for bit in counts if counts[bit] == least))


def _orders(
    tool: str, positions: Mapping[str, Mapping[int, list[int]]], callers: int
) -> Iterator[tuple[Behaviour, Sighting]]:
    """For each other tool, the trials that call ``tool`` without having called that one."""
    for other, other_calls in positions.items():
        skipping = 0
        for number, calls in positions[tool].items():
            if number not in other_calls or other_calls[number][0] > calls[0]:
                skipping |= 1 << number
        if 0 < skipping < callers:
            yield Behaviour("order", other, detail=tool), Sighting(callers, skipping)


def _arguments(
    tool: str, trials: Sequence[CaseResult], by_trial: Mapping[int, list[int]], callers: int
) -> Iterator[tuple[Behaviour, Sighting]]:
    calls = []
    for number, positions in by_trial.items():
        for position in positions:
            arguments = trials[number].calls[position]["arguments"]
            # Arguments stay text when a model did not send a JSON object.
            calls.append((1 << number, arguments if isinstance(arguments, Mapping) else {}))
    for name in dict.fromkeys(name for _, arguments in calls for name in arguments):
        passed: defaultdict[Hashable, int] = defaultdict(int)
        for bit, arguments in calls:
            passed[frozen(arguments.get(name, _LEFT_OUT))] |= bit
        yield Behaviour("argument", tool, name), Sighting(callers, values=frozenset(passed.values()))
        for value, bits in passed.items():
            if bits == callers:
                continue
            if value is _LEFT_OUT:
                yield Behaviour("unset", tool, name), Sighting(callers, bits)
            elif not isinstance(value, (tuple, frozenset)) and len(str(value)) <= _LONGEST_VALUE:
                yield Behaviour("value", tool, name, readable_json(value)), Sighting(callers, bits)
