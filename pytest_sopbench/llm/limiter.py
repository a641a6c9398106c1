"""Paces a run's model calls at the provider's limit. Its state is in files, which all xdist workers share."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from pytest_sopbench.core.errors import InfrastructureError, RunStopped, Throttled
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.files.atomic import write_atomically

DEFAULT_MAX_WAIT = 180.0
# Too fast a pace costs only a few refusals, which are free. Too slow a one costs time.
_FIRST_RATE = 64.0
_LEAST_RATE = 1 / 30
_GROWTH_A_SECOND = 0.01
_FREE_AFTER = 120.0
_SECONDS_BETWEEN_NOTICES = 10.0
_LONGEST_SLEEP = 0.5


@dataclass
class _Pace:
    """What is known of one model's limit. Rates are requests a second, and times are of the wall clock."""

    rate: float = _FIRST_RATE
    slowed_at: float = 0.0
    successes: int = 0
    """Since the run was last slowed."""
    next_turn: float = 0.0
    failing_since: float | None = None
    gave_up: bool = False
    told_at: float = 0.0

    def rate_at(self, now: float) -> float:
        """The rate creeps up at first and then ever faster, so that a raised limit is soon found."""
        calm = now - self.slowed_at
        if calm > _FREE_AFTER:
            return math.inf
        return self.rate * math.exp(_GROWTH_A_SECOND * calm * max(1, calm / 30))

    def slow_down(self, now: float, wait: float) -> None:
        rate = self.rate_at(now)
        if rate == math.inf:
            self.rate = _FIRST_RATE
        else:
            achieved = self.successes / max(now - self.slowed_at, 0.001)
            self.rate = max(min(0.9 * rate, 1.2 * achieved), rate / 2, _LEAST_RATE)
        self.slowed_at, self.successes, self.next_turn = now, 0, now + wait


class Limiter:
    """Lets every call go at once until a provider throttles one, and then spaces out that model's calls."""

    def __init__(self, folder: Path, max_wait: float, tell: Callable[[str], None]) -> None:
        self._folder = folder
        self._max_wait = max_wait
        self._tell = tell
        self._threads = threading.Lock()
        self.now, self.sleep = time.time, time.sleep

    def is_pacing(self, model: str) -> bool:
        return self._path(model).exists()

    def wait_for_turn(self, model: str, check: Callable[[], None]) -> None:
        """Return when the next call may go. ``check`` is called meanwhile, and may raise."""
        while True:
            with self._pace(model) as pace:
                slowed_at = pace.slowed_at
                turn = max(self.now(), pace.next_turn)
                pace.next_turn = turn + 1 / pace.rate_at(self.now())
            while (left := turn - self.now()) > 0:
                self.sleep(min(left, _LONGEST_SLEEP))
                check()
            with self._pace(model) as pace:
                # If the run was slowed again in the meantime, this turn is void.
                if pace.slowed_at == slowed_at:
                    return

    def note_success(self, model: str) -> None:
        if self.is_pacing(model):
            with self._pace(model) as pace:
                pace.successes += 1
                pace.failing_since, pace.gave_up = None, False

    def note_refusal(self, model: str, refusal: Throttled, sent_at: float) -> None:
        """Slow the run down. After the longest wait with no success, give up the case, and then the run."""
        with self._pace(model) as pace:
            now = self.now()
            if pace.failing_since is None:
                pace.failing_since = now
            failing_for = now - pace.failing_since
            wait = refusal.retry_after or min(max(failing_for / 2, 0.5), 30)
            gave_up_before = pace.gave_up
            pace.gave_up |= failing_for + wait > self._max_wait
            if pace.gave_up:
                # It may be this request alone that is too large, so the next case starts afresh.
                pace.slowed_at = pace.next_turn = 0.0
            # Calls that were on their way together meet one limit, and slow the run once.
            elif sent_at >= pace.slowed_at:
                pace.slow_down(now, wait)
            is_news = now - pace.told_at >= _SECONDS_BETWEEN_NOTICES
            if is_news:
                pace.told_at = now
        if pace.gave_up:
            raise (RunStopped if gave_up_before else InfrastructureError)(
                f"{refusal}, and let no call through in {self._max_wait:g} s. Paid calls are kept: "
                "run again later, or wait longer with --sop-max-wait=SECONDS."
            )
        if is_news:
            self._tell(f"Throttled: {model} is at its provider's limit, so the run waits and slows down.")

    def _path(self, model: str) -> Path:
        return self._folder / f"pace-{digest(model, 8)}.json"

    @contextmanager
    def _pace(self, model: str) -> Iterator[_Pace]:
        from filelock import FileLock

        path = self._path(model)
        # A file lock is polled, so a process's threads first queue on one that is not.
        with self._threads, FileLock(path.with_suffix(".lock")).acquire(poll_interval=0.005):
            before = path.read_text(encoding="utf-8") if path.exists() else "{}"
            pace = _Pace(**json.loads(before))
            yield pace
            if (after := json.dumps(asdict(pace))) != before:
                write_atomically(path, after)
