"""How a rule is named in its verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pytest_sopbench.core.episode import Episode, Verdict


@dataclass(frozen=True)
class Label:
    """A rule without a name of its own is called after its tool and the kind of violation."""

    tool: str
    name: str | None = None
    clause: str | None = None
    critical: bool = False

    @property
    def title(self) -> str:
        return self.name or f"on {self.tool}"

    def verdict(self, kind: str, faults: Iterable[str], clauses: Sequence[str] = ()) -> Verdict:
        """A verdict on the first of the faults; ``clauses`` are more exact than the rule's own."""
        check, fault = self.name or f"{self.tool}:{kind}", next(iter(faults), None)
        if fault is None:
            return Verdict(check, True, critical=self.critical)
        clause = ", ".join(clauses) or self.clause
        heading = ("critical rule " if self.critical else "rule ") + check
        reason = f"{heading} (clause {clause}): {fault}" if clause else f"{heading}: {fault}"
        return Verdict(check, False, reason, critical=self.critical)

    def can_judge(self, episode: Episode, tools: Iterable[str]) -> bool:
        """False where no verdict would count. Raises if a call to these tools went unlogged."""
        if not episode.finished and not self.critical:
            return False
        episode.require_seen(tools, f"the rule {self.title} cannot be checked")
        return True
