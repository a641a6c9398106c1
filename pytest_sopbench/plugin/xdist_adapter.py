"""Everything that we use of pytest-xdist and that it does not promise to keep. Each part has a test."""

from collections.abc import Callable, Mapping
from typing import Any

import pytest


class WorkerChannel:
    """The controller's plugin: gives each worker some values, and receives what it sends as it ends."""

    def __init__(self, values: Mapping[str, str], receive: Callable[[str], None]) -> None:
        self._values = values
        self._receive = receive

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["sopbench"] = dict(self._values)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        # A worker that crashed has no output.
        if message := getattr(node, "workeroutput", {}).get("sopbench"):
            self._receive(message)


def from_controller(config: pytest.Config) -> Mapping[str, str]:
    """The values of the controller's ``WorkerChannel``. Empty outside a worker."""
    values: Mapping[str, str] = getattr(config, "workerinput", {}).get("sopbench", {})
    return values


def send_at_exit(config: pytest.Config, message: str) -> None:
    vars(config)["workeroutput"]["sopbench"] = message


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def has_workers(config: pytest.Config) -> bool:
    return bool(config.getoption("tx", None))


def hand_out_one_by_one(config: pytest.Config) -> None:
    """Have items start in about their order, as with ``--maxschedchunk=1``, unless that option is given."""
    if config.getoption("maxschedchunk", None) is None:
        config.option.maxschedchunk = 1


def is_crash_report(report: pytest.TestReport) -> bool:
    """Whether xdist made this report up for the item that a worker died in."""
    return report.when not in ("setup", "call", "teardown")


def is_ctrl_c(ending: BaseException) -> bool:
    """xdist reports any early end, -x included, with a subclass of ``KeyboardInterrupt``."""
    return type(ending) is KeyboardInterrupt or "keyboard-interrupt" in str(ending)
