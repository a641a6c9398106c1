"""The final answer against the case's labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_sopbench.answers import matches
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case


@dataclass(frozen=True)
class Leeway:
    """How one output is compared."""

    tolerance: float = 0.0
    relative_tolerance: float = 0.0
    ordered: bool = True


@dataclass(frozen=True)
class AnswerCheck:
    """Every output must equal its label, after normalising."""

    leeway: Mapping[str, Leeway] = field(default_factory=dict)

    def __call__(self, case: Case, episode: Episode) -> Verdict:
        given = episode.outputs
        faults = [
            f"{name}: expected {shorten(repr(expected))}, got "
            + (shorten(repr(given[name])) if name in given else "no answer")
            for name, expected in case.expected.items()
            if name not in given or not self._matches(name, expected, given[name])
        ]
        return Verdict("answer", not faults, "; ".join(faults))

    def _matches(self, name: str, expected: object, given: object) -> bool:
        leeway = self.leeway.get(name)
        return matches(expected, given, **vars(leeway)) if leeway else matches(expected, given)
