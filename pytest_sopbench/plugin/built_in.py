"""Our own formats, providers, checks and file reports, registered as anyone's would be."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from pytest_sopbench.core.suite import Check, Suite
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.llm.model_names import provider_named
from pytest_sopbench.llm.provider import Provider
from pytest_sopbench.loaders.anchors import format_of
from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.progress import say
from pytest_sopbench.plugin.settings import Settings


class BuiltIn:
    """Our own implementations of the hooks in ``hookspecs``."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @pytest.hookimpl(trylast=True)
    def pytest_sop_load_suite(self, path: Path) -> Suite | None:
        match format_of(path):
            case "native":
                from pytest_sopbench.loaders.native import load_native

                return load_native(path)
            case "amazon":
                from pytest_sopbench.loaders.amazon import load_amazon

                return load_amazon(path)
            case "sopbench":
                from pytest_sopbench.loaders.sopbench import load_sopbench

                return load_sopbench(path, upstream=self._settings.upstream, oracle=self._settings.oracle)
            case "maze":
                from pytest_sopbench.loaders.maze import load_maze

                return load_maze(path, upstream=self._settings.upstream)
        return None

    @pytest.hookimpl(trylast=True)
    def pytest_sop_model(self, name: str) -> Provider:
        return provider_named(name, self._settings.sampling)

    @pytest.hookimpl(trylast=True)
    def pytest_sop_read_log(self, record: Any) -> Iterable[object] | None:
        from pytest_sopbench.loaders.logs.containers import read_record

        return read_record(record)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sop_checks(self, suite: Suite) -> Iterable[Check]:
        return suite.checks

    @pytest.hookimpl(tryfirst=True)
    def pytest_sop_report(self, run: JudgedRun, config: pytest.Config) -> None:
        if path := self._settings.path("json"):
            from pytest_sopbench.reports.baselines import write_or_keep

            if kept := write_or_keep(run, path, self._settings.path("baseline")):
                say(config, kept)
        if path := self._settings.path("markdown"):
            from pytest_sopbench.reports.markdown import write_markdown

            write_markdown(run, path)
        if path := self._settings.path("html"):
            from pytest_sopbench.reports.html import write_html
            from pytest_sopbench.reports.recordings.earlier import with_earlier_transcripts

            revision = options.value(config, "baseline_rev")
            run = with_earlier_transcripts(run, config.rootpath, self._settings.path("baseline"), revision)
            write_html(run, path, config.rootpath)
