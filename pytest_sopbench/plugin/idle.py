"""A run that selects no model and no agent: marked tests skip, and a named suite says what to select."""

from pathlib import Path

import pytest

from pytest_sopbench.plugin import options, pytest_adapter, xdist_adapter

WHAT_TO_SELECT = "select a model or an agent: --sop-model=NAME, or --sop-agent=reference to run with no model"

_NEED_A_SELECTION = ("suite", "label", *options.GATES, "max_lost", *options.REPORTS, "variant", "shard")


class Idle:
    """The only plugin of a run that selects nothing."""

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for name in _NEED_A_SELECTION:
            if options.typed(session.config, name):
                raise pytest.UsageError(f"{options.flag(name)} has no case to act on; {WHAT_TO_SELECT}")
        for path in _named_paths(session.config):
            if any(map(_is_a_suite, (path, path / "suite.toml", path / "sop.txt"))):
                raise pytest.UsageError(f"{path} is an SOP suite; {WHAT_TO_SELECT}")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.definition.get_closest_marker("sop"):
            skip = pytest.mark.skip(reason=WHAT_TO_SELECT)
            skipped = pytest.param(None, marks=skip, id=pytest.HIDDEN_PARAM)
            pytest_adapter.add_fixtures(metafunc, ["_sop_trial"])
            metafunc.parametrize("_sop_trial", [skipped], indirect=True)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if session.items or session.testsfailed or xdist_adapter.is_worker(session.config):
            return
        from pytest_sopbench.loaders.anchors import files_under

        for path in _named_paths(session.config):
            if not any(path.rglob("test_*.py")) and any(map(_is_a_suite, files_under(path))):
                raise pytest.UsageError(f"{path} holds SOP suites; {WHAT_TO_SELECT}")


def _named_paths(config: pytest.Config) -> list[Path]:
    named = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
    return [config.invocation_params.dir / arg.partition("::")[0] for arg in named]


def _is_a_suite(path: Path) -> bool:
    if path.suffix == ".py" or not path.is_file():
        return False
    from pytest_sopbench.loaders.anchors import format_of

    return format_of(path) is not None
