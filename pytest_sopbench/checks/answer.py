"""The final answer against the case's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_sopbench.answers import matches
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case


@dataclass(frozen=True)
class Leeway:
    """How far one output may be from its label."""

    tolerance: float = 0.0
    relative_tolerance: float = 0.0
    ordered: bool = True

    def matches(self, expected: object, given: object) -> bool:
        return matches(expected, given, **vars(self))


EXACT = Leeway()


@dataclass(frozen=True)
class AnswerCheck:
    """Every output must equal its label, after normalising."""

    leeway: Mapping[str, Leeway] = field(default_factory=dict)

    def __call__(self, case: Case, episode: Episode) -> Verdict:
        faults = []
        for name, expected in case.expected.items():
            if name not in episode.outputs:
                given = "no answer"
            elif self.leeway.get(name, EXACT).matches(expected, episode.outputs[name]):
                continue
            else:
                given = shorten(repr(episode.outputs[name]))
            faults.append(f"{name}: expected {shorten(repr(expected))}, got {given}")
        return Verdict("answer", not faults, "; ".join(faults))
