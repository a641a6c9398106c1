"""The suites of a run, each loaded once, and the set-ups under which they run."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import pluggy

from pytest_sopbench.checks.evaluate import checks_beyond_the_answer
from pytest_sopbench.core.errors import SopError, SuiteError
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.llm.cassettes.store import file_name
from pytest_sopbench.loaders.anchors import bundled_folder, bundled_suites, files_under
from pytest_sopbench.loaders.variants import with_variant
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.runner.trial import Setup


class Catalog:
    """Loads suites through the hooks, and knows where their recordings and items belong."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._config = settings.config
        self._loaded: dict[Path, Suite | SuiteError] = {}
        self._setups: dict[Path, list[Setup]] = {}

    @property
    def suites(self) -> list[Suite]:
        return [suite for suite in self._loaded.values() if isinstance(suite, Suite)]

    def load(self, path: Path, hook: pluggy.HookRelay) -> Suite | SuiteError | None:
        """The suite that this file stands for, or what is wrong with it; ``None`` for any other file."""
        if path in self._loaded:
            return self._loaded[path]
        try:
            suite: Suite | None = hook.pytest_sop_load_suite(path=path, config=self._config)
        except SuiteError as error:
            self._loaded[path] = error
            return error
        if suite is None:
            return None
        checks = chain.from_iterable(hook.pytest_sop_checks(suite=suite, config=self._config))
        suite = replace(suite, checks=tuple(checks))
        if checks_beyond_the_answer(suite):
            from pytest_sopbench.checks.custom import hook_check

            suite = replace(suite, checks=tuple(map(hook_check, suite.checks)))
        self._loaded[path] = suite
        return suite

    def under(self, path: Path) -> Iterator[tuple[Path, Suite | SuiteError]]:
        for file in files_under(path):
            if found := self.load(file, self._config.hook):
                yield file, found

    def locate(self, name: str, *bases: Path) -> Path:
        """A path from one of these folders, or else a bundled suite's name."""
        for base in bases:
            if (base / name).exists():
                return Path(os.path.abspath(base / name))
        bundled = bundled_suites()
        if path := bundled.get(Path(name).as_posix().removeprefix("sop_suites/")):
            return path.parent
        raise SopError(f"{name} is neither a path in {bases[0]} nor a bundled suite. See: sopbench list")

    def setups(self, suite: Suite) -> list[Setup]:
        if suite.path not in self._setups:
            if not suite.checks:
                raise SuiteError(f"{suite.path}: nothing would be checked. Give the suite outputs or checks.")
            self._setups[suite.path] = list(self._every_setup(suite))
        return self._setups[suite.path]

    def _every_setup(self, suite: Suite) -> Iterator[Setup]:
        models: Sequence[str | None] = self.settings.models or (None,)
        agents = self.settings.named_agents or ["function-calling"]
        variants = {"": suite}
        for name in self.settings.variants:
            variants[name] = with_variant(suite, name)
        # The reference agent uses no model, so it runs once however many are selected.
        pairs = [(None if agent == "reference" else model, agent) for model, agent in product(models, agents)]
        for (model, agent), name in product(dict.fromkeys(pairs), variants):
            # An item's id names only what varies in this run.
            words = (len(models) > 1 and model, len(agents) > 1 and agent, name)
            label = "-".join(word for word in words if word)
            yield Setup(variants[name], model, agent, recordings=self.recordings(suite), label=label)

    def recordings(self, suite: Suite) -> Path:
        chosen = self.settings.path("cassettes")
        if chosen is None and self._is_installed(suite.path):
            chosen = self._config.rootpath / "sop_cassettes"
        if chosen is not None:
            return chosen / file_name(suite.name)
        beside = suite.path.parent / "cassettes"
        return beside / file_name(suite.name) if suite.shares_folder else beside

    def _is_installed(self, path: Path) -> bool:
        bundled = path.is_relative_to(bundled_folder()) and bundled_folder().parent != self._config.rootpath
        return bundled or "site-packages" in path.parts

    def node_id(self, path: Path) -> str:
        """Outside the root directory pytest would give every suite's file the same id."""
        if path.is_relative_to(bundled_folder()):
            return path.relative_to(bundled_folder().parent).as_posix()
        root = self._config.rootpath
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
