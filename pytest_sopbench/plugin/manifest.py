"""What the process that runs cases tells the one that counts them. Under xdist it travels as JSON."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import pytest

from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, SuiteText
from pytest_sopbench.plugin import xdist_adapter

Key = tuple[Row, str, int]


@dataclass
class Manifest:
    """What a run is going to do, as it is known once pytest has collected."""

    rows: dict[Row, RowPlan] = field(default_factory=dict)
    suites: dict[str, SuiteText] = field(default_factory=dict)
    items: dict[str, Key] = field(default_factory=dict)
    """The trial of each node id, so that a dead worker's case is known."""
    selection: str = ""


class WorkerReporter:
    """An xdist worker's plugin: sends the manifest ahead of any case, so that it survives the worker."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._unsent: str | None = None

    def set_manifest(self, manifest: Manifest) -> None:
        self._unsent = manifest_to_json(manifest)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._unsent:
            vars(report)["sop_manifest"] = self._unsent
            self._unsent = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if self._unsent:
            xdist_adapter.send_at_exit(self._config, self._unsent)


def manifest_to_json(manifest: Manifest) -> str:
    rows = [(row, asdict(plan)) for row, plan in manifest.rows.items()]
    suites = {name: asdict(text) for name, text in manifest.suites.items()}
    return json.dumps([rows, suites, manifest.items, manifest.selection])


def manifest_from_json(text: str) -> Manifest:
    rows, suites, items, selection = json.loads(text)
    return Manifest(
        rows={Row(*row): RowPlan(**plan) for row, plan in rows},
        suites={name: SuiteText(**suite) for name, suite in suites.items()},
        items={node_id: (Row(*row), case, trial) for node_id, (row, case, trial) in items.items()},
        selection=selection,
    )


def result_to_json(result: CaseResult) -> str:
    return json.dumps({item.name: getattr(result, item.name) for item in fields(result)}, default=vars)


def result_from_json(text: str) -> CaseResult:
    values: dict[str, Any] = json.loads(text)
    for name in ("usage", "user_usage", "judge_usage"):
        values[name] = Usage(**values[name])
    return CaseResult(**values)
