"""Files and folders whose cases never became items."""

import pytest

from pytest_sopbench.core.suite import Suite
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.plugin.catalog import Catalog


class CollectionFailures:
    def __init__(self, catalog: Catalog, policy: Policy) -> None:
        self._catalog, self._policy = catalog, policy
        self._failed: set[str] = set()
        self._skipped: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            (self._failed if report.failed else self._skipped).add(report.nodeid or ".")

    def names(self) -> tuple[str, ...]:
        """What could not be collected, and what was skipped although a suite in it has a gate."""
        return tuple(sorted(self._failed.union(filter(self._holds_a_gated_suite, self._skipped))))

    def _holds_a_gated_suite(self, node_id: str) -> bool:
        path = self._catalog.settings.config.rootpath / node_id
        found = (each for _, each in self._catalog.under(path)) if path.is_dir() else ()
        return any(
            not isinstance(suite, Suite)
            or (suite.min_tsr, suite.min_ecr) != (None, None)
            or self._policy.has_a_gate_for(suite.name)
            for suite in found
        )
