"""``--sop-stop-early``: shuffles the cases, and ends the run once it has failed."""

from collections import defaultdict
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_sopbench.core.results import CaseResult, Run
from pytest_sopbench.gates.early_stop import EarlyStop, place_in_order
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.plugin import pytest_adapter
from pytest_sopbench.plugin.manifest import Key, Manifest


def shuffle(items: list[pytest.Item]) -> None:
    """Shuffle each test's cases among their own places, so that no fixture is set up more often."""
    places = defaultdict(list)
    for place, item in enumerate(items):
        parameters = pytest_adapter.parameters(item)
        if isinstance(item, pytest.Function) and "_sop_trial" in parameters:
            others = [id(value) for name, value in parameters.items() if name != "_sop_trial"]
            places[item.parent, item.originalname, *others].append(place)
    for own in places.values():
        for place, item in zip(own, sorted((items[place] for place in own), key=_order), strict=True):
            items[place] = item


def _order(item: pytest.Item) -> str:
    trial = pytest_adapter.parameters(item)["_sop_trial"]
    return place_in_order(trial.suite, trial.case)


class Stopper:
    """The plugin that ends a failed run. The process that counts results decides, and tells the others.

    A case that has begun is let finish and is reported, so that what it cost is kept.
    """

    def __init__(self, policy: Policy, scratch: Path) -> None:
        self._policy = policy
        self._signal = scratch / "stopped-early"
        self._early_stop: EarlyStop | None = None
        self._unreported: set[Key] = set()
        """Trials that ran ahead of their items."""

    @property
    def has_stopped(self) -> bool:
        return self._signal.exists()

    def start(self, manifest: Manifest) -> None:
        # Each xdist worker sends the manifest.
        if self._early_stop is None:
            self._early_stop = EarlyStop(self._policy, manifest.rows, manifest.items.values())

    def add(self, result: CaseResult, is_reported: bool) -> None:
        key = result.row, result.case, result.trial
        if is_reported:
            self._unreported.discard(key)
        else:
            self._unreported.add(key)
        if self._early_stop:
            self._early_stop.add(result)
            if self._early_stop.reason:
                self._signal.touch()

    def stop_waiting_for(self, key: Key) -> None:
        self._unreported.discard(key)
        if self._early_stop:
            self._early_stop.stop_waiting_for(key)

    def judge(self, run: Run) -> JudgedRun:
        return (self._early_stop or self._policy).judge(run)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        outcome = yield
        if self.has_stopped and not self._unreported:
            pytest_adapter.stop_after_this_item(item.session, "the SOP run was stopped early")
        return outcome


STOPPER = pytest.StashKey[Stopper]()
