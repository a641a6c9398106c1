import json
from types import SimpleNamespace

import pytest
from support.logs import RULES, write_lines


@pytest.fixture
def rules(project):
    """A suite of rules alone, in the folder ``shop``."""
    project.write("shop/sop.md", "1. Look the order up.\n2. Refund it after a yes.\n")
    return project.write("shop/suite.toml", RULES)


@pytest.fixture
def audit(project, rules):
    """Runs ``sopbench audit`` on records."""

    def audit(records, *options, out="audit.json"):
        write_lines(project.path / "log.jsonl", records)
        status, text = project.sopbench("audit", "shop", "log.jsonl", "--json", out, *options)
        path = project.path / out
        report = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"results": []}
        results = {result["case"]: result for result in report["results"]}
        statuses = {case: result["status"] for case, result in results.items()}
        return SimpleNamespace(status=status, text=text, report=report, results=results, statuses=statuses)

    return audit
