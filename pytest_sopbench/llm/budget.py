"""Decides whether a case may call out. Its state is in files, which all xdist workers share."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from pathlib import Path

from pytest_sopbench.core.errors import InfrastructureError, Refused, RunStopped
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.llm.limiter import DEFAULT_MAX_WAIT, Limiter

BUDGET_SPENT = "the budget of ${:g} is spent. Finished cases are kept: run again to go on."
_REFUSALS_TO_STOP = 3


class Guard:
    """``announce`` is called once in a run, before its first live call; it may raise ``RunStopped``."""

    def __init__(
        self,
        scratch: Path,
        budget: float | None,
        announce: Callable[[bool], None],
        limiter: Limiter | None = None,
    ) -> None:
        self.limiter = limiter or Limiter(scratch, DEFAULT_MAX_WAIT, print)
        self._scratch, self.budget, self._announce = scratch, budget, announce
        self._announced = False
        self._answered: set[str] = set()
        self._lock = threading.Lock()
        self._spent, self._read_to = 0.0, 0

    def admit(self, unforeseen: bool) -> None:
        """Before a case's first live call. A case that has begun is let finish, so that it can be kept."""
        if not self._announced:
            self._announce_once(unforeseen)
        self.check_not_stopped()
        if self.budget is not None and self.spent >= self.budget:
            raise InfrastructureError(BUDGET_SPENT.format(self.budget))

    def _announce_once(self, unforeseen: bool) -> None:
        from filelock import FileLock

        with FileLock(self._scratch / "announcing"):
            done = self._scratch / "announced"
            if not done.exists():
                done.touch()
                try:
                    self._announce(unforeseen)
                except RunStopped as stop:
                    self.stop(stop)
        self._announced = True

    def stop(self, reason: RunStopped) -> None:
        if not (self._scratch / "stopped").exists():
            write_atomically(self._scratch / "stopped", str(reason))

    @property
    def stopped(self) -> str | None:
        path = self._scratch / "stopped"
        return path.read_text(encoding="utf-8") if path.exists() else None

    def check_not_stopped(self) -> None:
        if reason := self.stopped:
            raise RunStopped(reason)

    def note_refusal(self, refusal: Refused) -> InfrastructureError:
        """Return how the case ends. Stop the run once the refusal looks set to repeat for every case.

        A refusal that names no setting may be down to a few cases, if the model has answered others.
        """
        if not refusal.advice and self._answered_mark(refusal.model).exists():
            return refusal
        # Numbers say where in the conversation the fault lies.
        kind = digest(refusal.model + re.sub(r"\d+", "", str(refusal)), 8)
        with (self._scratch / f"refused-{kind}").open("ab", buffering=0) as tally:
            tally.write(b".")
            if tally.tell() < _REFUSALS_TO_STOP:
                return refusal
        self.stop(RunStopped(f"{refusal} It did so for {_REFUSALS_TO_STOP} cases, so the run stops."))
        return RunStopped(self.stopped)

    def _answered_mark(self, model: str) -> Path:
        return self._scratch / f"answered-{digest(model, 8)}"

    def charge(self, model: str, cost: float | None) -> None:
        if model not in self._answered:
            self._answered_mark(model).touch()
            self._answered.add(model)
        if cost is None and self.budget is not None:
            self.stop(RunStopped(unknown_price(model)))
        if cost:
            with (self._scratch / "ledger").open("ab", buffering=0) as ledger:
                ledger.write(b"%.8f\n" % cost)

    @property
    def spent(self) -> float:
        with self._lock, (self._scratch / "ledger").open("a+b") as ledger:
            ledger.seek(self._read_to)
            whole_lines = ledger.read().rpartition(b"\n")[0]
            if whole_lines:
                self._read_to += len(whole_lines) + 1
                self._spent += sum(map(float, whole_lines.split()))
            return self._spent


def unknown_price(model: str) -> str:
    return (
        f"--sop-budget needs the price of {model or 'the model'}, which is unknown. "
        f"Give it with --sop-price={model or 'MODEL'}=INPUT,OUTPUT in dollars per million tokens, or drop "
        "the budget."
    )
