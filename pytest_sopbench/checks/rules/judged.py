"""``judge``: a rule that a model decides."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_sopbench.checks.rules.conditions import Scope
from pytest_sopbench.checks.rules.rule import RuleInfo
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.suite import Case


@dataclass(frozen=True)
class Judged:
    """A criterion that the episode's judge must find met."""

    info: RuleInfo
    scope: Scope
    criterion: str

    def applies(self, case: Case) -> bool:
        return self.scope.reaches([case])

    def __call__(self, case: Case, episode: Episode) -> Iterator[Verdict]:
        if self.scope.includes(case) and self.info.can_judge(episode, ()):
            verdict = episode.judge(self.criterion)
            yield self.info.verdict("judge", [] if verdict.passed else [verdict.reason])
