"""``--sop-concurrency``: a row's first item runs all the row's cases, several at a time."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Container, Iterator, Sequence
from typing import TYPE_CHECKING

import pytest

from pytest_sopbench.plugin.manifest import Key
from pytest_sopbench.plugin.plan import Job, Plan
from pytest_sopbench.plugin.progress import Progress, say
from pytest_sopbench.plugin.settings import Settings

if TYPE_CHECKING:
    from pytest_sopbench.plugin.execution import Outcome


class ConcurrentRunner:
    def __init__(self, settings: Settings, plan: Plan) -> None:
        self._settings, self._plan = settings, plan
        self._started: set[Key] = set()
        self._warned = False

    def run(self, first: Job, kept: Container[Key], run: Callable[[Job], Outcome]) -> dict[Key, Outcome]:
        if first.overrides.for_each_case:
            self._warn(first)
            return {}
        batch = self._batch(first, kept)
        outcomes: dict[Key, Outcome] = {}
        progress, failures = Progress(self._settings.config, len(batch)), 0
        stop = threading.Event()
        try:
            for job, outcome in _as_finished(batch, run, self._settings.concurrency, stop):
                outcomes[job.trial.key] = outcome
                progress.add(outcome[1])
                failures += outcome[1].status != "passed"
                if 0 < (self._settings.config.getoption("maxfail") or 0) <= failures:
                    stop.set()
        finally:
            stop.set()
        self._started.update(outcomes)
        return outcomes

    def _batch(self, first: Job, kept: Container[Key]) -> list[Job]:
        alike = (
            job
            for job in self._plan.jobs
            if job.trial.setup is first.trial.setup and job.overrides is first.overrides
        )
        wanted = [first, *(job for job in alike if job.runs_the_case and not _may_skip(job.item))]
        by_key = {job.trial.key: job for job in wanted}
        return [job for key, job in by_key.items() if key not in kept and key not in self._started]

    def _warn(self, job: Job) -> None:
        if not self._warned:
            self._warned = True
            name = job.overrides.for_each_case[0]
            say(
                self._settings.config,
                f"Cases run one at a time, because {name} is made anew for each. "
                'Give that fixture scope="session", or use -n.',
            )


def _may_skip(item: pytest.Item) -> bool:
    return any(mark.name in ("skip", "skipif") for mark in item.iter_markers())


def _as_finished(
    jobs: Sequence[Job], run: Callable[[Job], Outcome], threads: int, stop: threading.Event
) -> Iterator[tuple[Job, Outcome]]:
    """Daemon threads, not an executor's, so that Ctrl-C does not wait for the calls in flight."""
    waiting = iter(jobs)
    finished: queue.SimpleQueue[tuple[Job, Outcome] | BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        try:
            while not stop.is_set() and (job := next(waiting, None)):
                finished.put((job, run(job)))
        except BaseException as error:
            finished.put(error)
        finished.put(None)

    working = min(threads, len(jobs))
    for _ in range(working):
        threading.Thread(target=work, daemon=True).start()
    while working:
        news = finished.get()
        if isinstance(news, BaseException):
            raise news
        if news is None:
            working -= 1
        else:
            yield news
