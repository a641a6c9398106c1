"""What the process that runs cases tells the one that counts them. Under xdist it travels as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from pytest_sopbench.core.messages import Usage
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, SuiteText

Key = tuple[Row, str, int]


@dataclass
class Manifest:
    rows: dict[Row, RowPlan] = field(default_factory=dict)
    suites: dict[str, SuiteText] = field(default_factory=dict)
    items: dict[str, Key] = field(default_factory=dict)
    """The trial of each node id, so that a dead worker's case is known."""
    selection: str = ""


def manifest_to_json(manifest: Manifest) -> str:
    rows = [(row, asdict(plan)) for row, plan in manifest.rows.items()]
    suites = {name: asdict(text) for name, text in manifest.suites.items()}
    return json.dumps([rows, suites, manifest.items, manifest.selection])


def manifest_from_json(text: str) -> Manifest:
    rows, suites, items, selection = json.loads(text)
    return Manifest(
        {Row(*row): RowPlan(**plan) for row, plan in rows},
        {name: SuiteText(**each) for name, each in suites.items()},
        {node_id: (Row(*row), case, trial) for node_id, (row, case, trial) in items.items()},
        selection,
    )


def result_to_json(result: CaseResult) -> str:
    return json.dumps({each.name: getattr(result, each.name) for each in fields(result)}, default=vars)


def result_from_json(text: str) -> CaseResult:
    values: dict[str, Any] = json.loads(text)
    return CaseResult(**{**values, **{name: Usage(**values[name]) for name in ("usage", "user_usage")}})
