"""A worker's side of the tally under xdist."""

import pytest

from pytest_sopbench.plugin.manifest import Manifest, manifest_to_json


class WorkerReporter:
    """In an xdist worker: sends the manifest ahead of any case, so that it survives the worker."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._unsent: str | None = None

    def adopt(self, manifest: Manifest) -> None:
        self._unsent = manifest_to_json(manifest)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._unsent:
            vars(report)["sop_manifest"], self._unsent = self._unsent, None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if self._unsent:
            vars(self._config)["workeroutput"]["sop_manifest"] = self._unsent
