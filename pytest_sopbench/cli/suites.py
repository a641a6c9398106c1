"""Finds suites for a command as pytest would: with the project's configuration, plugins and hooks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.loaders.anchors import bundled_folder
from pytest_sopbench.plugin.built_in import BuiltIn
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.settings import Settings


@dataclass(frozen=True)
class BrokenSuite:
    """A suite that could not be loaded, under the name of its folder."""

    name: str
    error: SuiteError


class _Configured:
    """Stops pytest once it has read the configuration and the root ``conftest.py``."""

    config: pytest.Config | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self.config = config
        return 0


def project_catalog(cassettes: str | None = None) -> Catalog:
    configured = _Configured()
    # pytest warns that it cannot rewrite our asserts, since this process has imported us already.
    arguments = ["--assert=plain", "--capture=no"]
    if cassettes:
        arguments.append(f"--sop-cassettes={cassettes}")
    pytest.main(arguments, plugins=[configured])
    if configured.config is None:
        raise SopError("pytest cannot read this project's configuration. Correct what it printed above.")
    settings = Settings(configured.config)
    configured.config.pluginmanager.register(BuiltIn(settings))
    return Catalog(settings)


def suites_at(names_or_paths: Sequence[str], catalog: Catalog | None = None) -> Iterator[Suite | BrokenSuite]:
    """Each name is a path, a suite of the project, a bundled suite, or ``all`` for every bundled one."""
    catalog = catalog or project_catalog()
    for name in names_or_paths:
        found = _named(name, catalog)
        if not found:
            raise SopError(
                f"{name} is no suite and holds none. Name a folder with a suite.toml, or see: sopbench list"
            )
        yield from found


def suites_under(path: Path, catalog: Catalog) -> list[Suite | BrokenSuite]:
    suites: list[Suite | BrokenSuite] = []
    for file, found in catalog.under(path):
        suites.append(BrokenSuite(file.parent.name, found) if isinstance(found, SuiteError) else found)
    return suites


def _named(name: str, catalog: Catalog) -> list[Suite | BrokenSuite]:
    if Path(name).exists() and (found := suites_under(Path(name).resolve(), catalog)):
        return found
    if name == "all":
        return suites_under(bundled_folder(), catalog)
    if Path(name).name != name:
        return []
    root = catalog.settings.config.rootpath
    own = [suite for suite in suites_under(root, catalog) if suite.name == name]
    return own or suites_under(bundled_folder() / name, catalog)


def whole(suite: Suite | BrokenSuite) -> Suite:
    """The suite, or else what is wrong with it, raised."""
    if isinstance(suite, BrokenSuite):
        raise suite.error
    return suite
