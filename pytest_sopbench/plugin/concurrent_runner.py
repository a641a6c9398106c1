"""``--sop-concurrency``: a row's first item runs all the row's cases, several at a time."""

import queue
import threading
from collections.abc import Callable, Container, Iterator, Sequence

import pytest

from pytest_sopbench.plugin.manifest import Key
from pytest_sopbench.plugin.overrides import Overrides
from pytest_sopbench.plugin.plan import Job, Outcome, Plan
from pytest_sopbench.plugin.progress import Progress, say
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.plugin.stopper import STOPPER


class ConcurrentRunner:
    """Runs the cases of a row in threads, ahead of the items that report them."""

    def __init__(self, settings: Settings, plan: Plan) -> None:
        self._settings = settings
        self._plan = plan
        self._started: set[Key] = set()
        self._warned = False
        self._stopper = settings.config.stash.get(STOPPER, None)

    def run(self, first: Job, kept: Container[Key], run: Callable[[Job], Outcome]) -> dict[Key, Outcome]:
        if obstacle := _obstacle(first.overrides):
            self._warn(obstacle)
            return {}
        if self._stopper and self._stopper.has_stopped:
            return {}
        batch = self._batch(first, kept)
        outcomes: dict[Key, Outcome] = {}
        progress = Progress(self._settings.config, total=len(batch))
        max_failures = self._settings.config.getoption("maxfail") or 0
        failures = 0
        stop = threading.Event()
        try:
            for job, (episode, result) in _as_finished(batch, run, self._settings.concurrency, stop):
                outcomes[job.trial.key] = episode, result
                progress.add(result)
                failures += result.status != "passed"
                if self._stopper:
                    self._stopper.add(result, is_reported=False)
                if 0 < max_failures <= failures or (self._stopper and self._stopper.has_stopped):
                    stop.set()
        finally:
            stop.set()
        self._started.update(outcomes)
        return outcomes

    def _batch(self, first: Job, kept: Container[Key]) -> list[Job]:
        by_key = {first.trial.key: first}
        for job in self._plan.jobs:
            is_alike = job.trial.setup is first.trial.setup and job.overrides is first.overrides
            if is_alike and job.runs_the_case and not _may_skip(job.item):
                by_key[job.trial.key] = job
        return [job for key, job in by_key.items() if key not in kept and key not in self._started]

    def _warn(self, obstacle: str) -> None:
        if not self._warned:
            self._warned = True
            say(self._settings.config, f"Cases run one at a time, because {obstacle}")


def _obstacle(overrides: Overrides) -> str | None:
    """Why cases with these fixtures cannot overlap, and what to do about it."""
    if overrides.has("sop_state"):
        return "they would share the database that sop_state reads. Use -n, with a database for each worker."
    if overrides.async_fixtures:
        return f"they would share the event loop of {overrides.async_fixtures[0].name}. Use -n."
    if names := overrides.case_dependent:
        return f'{names[0]} is made anew for each. Give that fixture scope="session", or use -n.'
    return None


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
        message = finished.get()
        if isinstance(message, BaseException):
            raise message
        if message is None:
            working -= 1
        else:
            yield message
