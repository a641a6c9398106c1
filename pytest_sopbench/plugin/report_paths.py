"""Clears the paths of a run's reports before anything can go wrong."""

from pathlib import Path

import pytest

from pytest_sopbench.plugin import options

KINDS = ("json", "markdown", "html")
_ONLY_LISTS = ("help", "version", "markers", "collectonly", "showfixtures", "show_fixtures_per_test")


def clear_report_paths(config: pytest.Config) -> None:
    """Works before the command line is checked, so that a usage error leaves no old report either."""
    given = vars(config.known_args_namespace).copy()
    given.update((name, value) for name, value in vars(config.option).items() if value)
    if any(given.get(name) for name in _ONLY_LISTS):
        return
    asked = any(given.get(f"sop_{name}") for name in (*KINDS, "model", "agent"))
    if not (asked or options.configured(config, "model") or options.configured(config, "agent")):
        return
    from pytest_sopbench.core.errors import SopError
    from pytest_sopbench.reports.old_files import remove_old_reports

    outputs = []
    for kind in KINDS:
        outputs += _paths(config, kind, given.get(f"sop_{kind}"))[:1]
    baselines = _paths(config, "baseline", given.get("sop_baseline"))
    try:
        remove_old_reports(outputs, [*baselines, *_named_twice(config)])
    except SopError as error:
        raise pytest.UsageError(str(error)) from None


def _paths(config: pytest.Config, name: str, typed: str | None) -> list[Path]:
    """The path from the command line, then the one from configuration."""
    paths = [options.located(config, typed, is_typed=True)] if typed else []
    for text in options.configured(config, name):
        paths.append(options.located(config, text, is_typed=False))
    return paths


def _named_twice(config: pytest.Config) -> list[Path]:
    """A baseline that is also the output must outlive a misspelled ``--sop-baseline``."""
    words = [str(arg).split("=", 1)[-1] for arg in config.invocation_params.args]
    return [config.invocation_params.dir / word for word in words if words.count(word) > 1]
