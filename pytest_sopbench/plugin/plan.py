"""From the collected items to what will run: each item's trial, and each row's plan."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, SuiteText
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.plugin.collection import Slot, SuiteFile
from pytest_sopbench.plugin.keys import JOB
from pytest_sopbench.plugin.manifest import Manifest
from pytest_sopbench.plugin.overrides import Overrides, definitions_for
from pytest_sopbench.runner.selection import shard
from pytest_sopbench.runner.suite_digests import suite_digests
from pytest_sopbench.runner.trial import Setup, Trial


@dataclass(slots=True)
class Job:
    """One item's part in the run. ``selected`` is its set-up before any fixture renamed the row."""

    item: pytest.Function
    trial: Trial
    selected: Setup
    overrides: Overrides
    parameters: tuple[object, ...]
    uses_agent_fixture: bool
    is_generated: bool
    runs_the_case: bool
    result: CaseResult | None = None


class Plan:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._settings = catalog, catalog.settings
        self.jobs: list[Job] = []
        self.readers: Counter[tuple[Row, str, int]] = Counter()
        self._overrides: dict[int, Overrides] = {}
        self._renamed: dict[tuple[Setup, str | None, str], Setup] = {}

    def make(self, items: list[pytest.Item]) -> Manifest:
        """Also takes the items of other shards out of ``items``."""
        functions = (
            item for item in items if isinstance(item, pytest.Function) and hasattr(item, "callspec")
        )
        every = [self._job(item) for item in functions if "_sop_setup" in item.callspec.params]
        _check_rows_are_distinct(every)
        self.jobs = self._own_shard(every, items)
        self.readers = Counter(job.trial.key for job in self.jobs if job.runs_the_case)
        return self._manifest([job for job in every if job.runs_the_case])

    def _job(self, item: pytest.Function) -> Job:
        selected = cast(Setup, item.callspec.params["_sop_setup"])
        _, case_id, number = cast(Slot, item.callspec.params["_sop_trial"])
        definitions = definitions_for(item)
        overrides = self._overrides.get(id(definitions)) or self._overrides.setdefault(
            id(definitions), Overrides.of(item)
        )
        generated = isinstance(item.parent, SuiteFile)
        parameters = overrides.parameters_of(item, every=generated) if len(item.callspec.params) > 2 else {}
        setup, uses_fixture = self._as_it_runs(selected, overrides, item, parameters)
        trial = Trial(setup, setup.cases[case_id], number)
        job = Job(
            item,
            trial,
            selected,
            overrides,
            (*overrides.patches, *parameters.values()),
            uses_fixture,
            generated,
            generated or "sop_run" in item.fixturenames,
        )
        item.stash[JOB] = job
        return job

    def _as_it_runs(
        self, setup: Setup, overrides: Overrides, item: pytest.Function, parameters: Mapping[str, object]
    ) -> tuple[Setup, bool]:
        """The row is named for what really runs, so that two different agents never share one."""
        if setup.agent == "fixture" and not overrides.has("sop_agent"):
            raise SopError(
                f"--sop-agent=fixture, but {item.nodeid} sees no sop_agent fixture. "
                "Define it in a conftest.py."
            )
        if not (overrides.own or parameters or overrides.patches):
            return setup, False
        replaced = overrides.replaces("sop_agent")
        named_wins = (
            replaced
            and bool(self._settings.named_agents)
            and setup.agent != "fixture"
            and not overrides.local_to
        )
        agent = "fixture" if replaced and not named_wins else setup.agent
        if overrides.local_to:
            agent += f"@{overrides.local_to}"
        if parameters or overrides.patches:
            agent += f"[{overrides.name_of(item, parameters)}]"
        model = (
            "fixture"
            if setup.model is None and overrides.has("sop_model") and agent != "reference"
            else setup.model
        )
        if (setup, model, agent) not in self._renamed:
            self._renamed[setup, model, agent] = replace(setup, model=model, agent=agent)
        return self._renamed[setup, model, agent], not named_wins

    def _own_shard(self, jobs: list[Job], items: list[pytest.Item]) -> list[Job]:
        if self._settings.shard is None:
            return jobs
        own = shard(map(_suite_and_case, jobs), *self._settings.shard)
        others = {job.item: None for job in jobs if _suite_and_case(job) not in own}
        items[:] = [item for item in items if item not in others]
        self._settings.config.hook.pytest_deselected(items=list(others))
        return [job for job in jobs if job.item not in others]

    def _manifest(self, every: Sequence[Job]) -> Manifest:
        selected = dict.fromkeys(job.trial.key for job in every)
        counts, planned = Counter(row for row, _, _ in selected), Counter(row for row, _, _ in self.readers)
        firsts = {job.trial.setup.row: job for job in reversed(every)}
        suites = {row.suite: job.trial.setup.suite for row, job in firsts.items()}
        return Manifest(
            rows={row: self._row_plan(job, counts[row], planned[row]) for row, job in firsts.items()},
            suites={name: self._suite_text(suite) for name, suite in suites.items()},
            items={job.item.nodeid: job.trial.key for job in self.jobs if job.runs_the_case},
            selection=digest(repr(sorted(map(repr, selected)))) if self._settings.shard else "",
        )

    def _suite_text(self, suite: Suite) -> SuiteText:
        if self._settings.shard is None:
            return suite.for_reports()
        return replace(suite.for_reports(), digests=suite_digests(suite))

    def _row_plan(self, job: Job, selected: int, planned: int) -> RowPlan:
        setup = job.trial.setup
        folder = os.path.relpath(setup.shelf.folder, self._settings.config.rootpath)
        return RowPlan(
            planned=planned,
            partial=selected < len(setup.cases) * self._settings.repeat,
            min_tsr=setup.suite.min_tsr,
            min_ecr=setup.suite.min_ecr,
            recordings=Path(folder).as_posix(),
            cassettes="".join(options.typed(self._settings.config, "cassettes")),
            rerecord=self.command(job.item.nodeid.partition("::")[0], "sample") + " --sop-record=missing",
        )

    def command(self, node_id: str, *also: str) -> str:
        """Runs this node again, from the folder that pytest was started in."""
        config = self._settings.config
        file, _, _ = node_id.partition("::")
        if (
            config.invocation_params.dir != config.rootpath
            and not os.path.isabs(file)
            and (config.rootpath / file).exists()
        ):
            relative = Path(os.path.relpath(config.rootpath / file, config.invocation_params.dir))
            node_id = relative.as_posix() + node_id.removeprefix(file)
        return f"pytest {shlex.quote(node_id)} {self._settings.flags(*also)}".rstrip()


def _suite_and_case(job: Job) -> tuple[str, str]:
    return job.trial.setup.suite.name, job.trial.case.id


def _check_rows_are_distinct(jobs: Iterable[Job]) -> None:
    """Results are kept by row, so two things in one row would hide each other."""
    seen: dict[Row, Job] = {}
    running = (job for job in jobs if job.runs_the_case)
    for job in {(job.trial.setup, job.overrides, *map(id, job.parameters)): job for job in running}.values():
        first = seen.setdefault(job.trial.setup.row, job)
        one, other = first.trial.setup.suite, job.trial.setup.suite
        if one.path != other.path:
            raise SopError(
                f"{one.path} and {other.path} are both named {one.name}. "
                'Rename a folder, or set name = "..." in suite.toml.'
            )
        if first.overrides.shaping != job.overrides.shaping:
            raise SopError(
                f"{first.item.nodeid} and {job.item.nodeid} run {one.name} with different sop_ fixtures. "
                "Move the overrides to a conftest.py that both see, or into the test's own module."
            )
        if first.parameters != job.parameters:
            raise SopError(
                f"{first.item.nodeid} and {job.item.nodeid} run {one.name} with different parameters "
                "of the same name. List the values in the fixture's params=, with ids= of their own."
            )
