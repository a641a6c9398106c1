"""From the collected items to what will run: each item's trial, and each row's plan."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pytest

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, SuiteText
from pytest_sopbench.files.paths import relative_path
from pytest_sopbench.plugin import options, pytest_adapter
from pytest_sopbench.plugin.collection import SuiteFile
from pytest_sopbench.plugin.manifest import Key, Manifest
from pytest_sopbench.plugin.overrides import Overrides
from pytest_sopbench.plugin.pytest_adapter import FixtureDefinition
from pytest_sopbench.plugin.settings import Settings, parse_label
from pytest_sopbench.plugin.stopper import shuffle
from pytest_sopbench.runner.selection import shard
from pytest_sopbench.runner.suite_digests import suite_digests
from pytest_sopbench.runner.trial import Setup, Trial

Outcome = tuple[Episode | None, CaseResult]


@dataclass(slots=True)
class Job:
    """One item's part in the run. ``selected`` is its set-up before a fixture or a label renamed the row."""

    item: pytest.Function
    trial: Trial
    selected: Setup
    overrides: Overrides
    agent: str
    """The name of the agent that runs, whatever the row is called."""
    label: str | None
    parameters: tuple[object, ...]
    is_generated: bool
    runs_the_case: bool
    outcome: Outcome | None = None
    """Set when the item has read its trial, until its report is made."""


JOB = pytest.StashKey[Job]()


class Plan:
    """The jobs of this process, and the rows that their results belong to."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.jobs: list[Job] = []
        self.readers: Counter[Key] = Counter()
        """How many items have yet to read each trial."""
        self.async_fixtures: set[FixtureDefinition] = set()
        """Those that are behind some case's agent, tools or state."""
        self._overrides: dict[int, Overrides] = {}
        self.rows: Mapping[Row, RowPlan] = {}
        self._renamed: dict[tuple[Setup, str | None, str], Setup] = {}

    def make(self, items: list[pytest.Item]) -> Manifest:
        """Give each SOP item its job, and take the items of other shards out of ``items``."""
        if self._settings.stop_early:
            shuffle(items)
        every = []
        for item in items:
            if isinstance(item, pytest.Function) and "_sop_setup" in pytest_adapter.parameters(item):
                job = item.stash[JOB] = self._job(item)
                every.append(job)
        _check_rows_are_distinct(every)
        self.jobs = self._own_shard(every, items)
        self.readers = Counter(job.trial.key for job in self.jobs if job.runs_the_case)
        manifest = self._manifest([job for job in every if job.runs_the_case])
        self.rows = manifest.rows
        return manifest

    def _job(self, item: pytest.Function) -> Job:
        given = pytest_adapter.parameters(item)
        selected, trial = given["_sop_setup"], given["_sop_trial"]
        key = pytest_adapter.fixtures_key(item)
        if key not in self._overrides:
            self._overrides[key] = Overrides(item)
            self.async_fixtures.update(self._overrides[key].async_fixtures)
        overrides = self._overrides[key]
        is_generated = isinstance(item.parent, SuiteFile)
        parameters = overrides.parameters_of(item, is_generated) if len(given) > 2 else {}
        agent = self._agent(selected, overrides, item)
        label = (None if is_generated else _marked_label(item)) or self._settings.label
        if label:
            setup = self._named(selected, selected.model, label)
        else:
            setup = self._named_for_fixtures(selected, agent, overrides, item, parameters)
        return Job(
            item=item,
            trial=Trial(setup, setup.cases[trial.case], trial.number),
            selected=selected,
            overrides=overrides,
            agent=agent,
            label=label,
            parameters=(*parameters.values(), *(() if label else overrides.patches)),
            is_generated=is_generated,
            runs_the_case=is_generated or "sop_run" in item.fixturenames,
        )

    def _agent(self, setup: Setup, overrides: Overrides, item: pytest.Function) -> str:
        if setup.agent == "fixture" and not overrides.has("sop_agent"):
            raise SopError(
                f"--sop-agent=fixture, but {item.nodeid} sees no sop_agent fixture. "
                "Define it in a conftest.py."
            )
        # An agent that --sop-agent names wins over the fixture of a conftest.py.
        if overrides.replaces("sop_agent") and (overrides.local_to or not self._settings.named_agents):
            return "fixture"
        return setup.agent

    def _named_for_fixtures(
        self,
        setup: Setup,
        agent: str,
        overrides: Overrides,
        item: pytest.Function,
        parameters: Mapping[str, object],
    ) -> Setup:
        """Name the row for what really runs, so that two different agents never share one."""
        if not (overrides.own or parameters or overrides.patches):
            return setup
        if overrides.local_to:
            agent += f"@{overrides.local_to}"
        if parameters or overrides.patches:
            agent += f"[{overrides.name_of(item, parameters)}]"
        if setup.model is None and overrides.has("sop_model") and agent != "reference":
            return self._named(setup, "fixture", agent)
        return self._named(setup, setup.model, agent)

    def _named(self, setup: Setup, model: str | None, agent: str) -> Setup:
        if (setup, model, agent) not in self._renamed:
            self._renamed[setup, model, agent] = replace(setup, model=model, agent=agent)
        return self._renamed[setup, model, agent]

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
        selected_in = Counter(row for row, _, _ in selected)
        planned_in = Counter(row for row, _, _ in self.readers)
        manifest = Manifest(items={job.item.nodeid: job.trial.key for job in self.jobs if job.runs_the_case})
        first_jobs = {job.trial.setup.row: job for job in reversed(every)}
        for row, job in first_jobs.items():
            manifest.rows[row] = self._row_plan(job, selected_in[row], planned_in[row])
        setups = {row.suite: job.trial.setup for row, job in first_jobs.items()}
        manifest.suites = {name: self._suite_text(setup) for name, setup in setups.items()}
        if self._settings.shard:
            # Shards that ran different agents under one label must not be merged.
            labelled = {(job.trial.setup.row, job.agent) for job in every if job.label}
            manifest.selection = digest(repr(sorted(map(repr, [*selected, *labelled]))))
        return manifest

    def _suite_text(self, setup: Setup) -> SuiteText:
        suite = setup.suite
        text = suite.for_reports()
        digests = suite_digests(suite) if self._settings.shard else {}
        if suite.judged_rules and (judge := options.value(self._settings.config, "judge_model")):
            from pytest_sopbench.gates.calibration import calibration_notes
            from pytest_sopbench.llm.cassettes.judges import judge_name

            text = replace(text, notes=(*text.notes, *calibration_notes(suite, setup.recordings, judge)))
            if digests:
                digests["judges"] = judge_name(judge)
        return replace(text, digests=digests)

    def _row_plan(self, job: Job, selected: int, planned: int) -> RowPlan:
        setup = job.trial.setup
        folder = relative_path(setup.store.folder, self._settings.config.rootpath)
        return RowPlan(
            planned=planned,
            partial=selected < len(setup.cases) * self._settings.repeat,
            min_tsr=setup.suite.min_tsr,
            min_ecr=setup.suite.min_ecr,
            known_failures=setup.suite.known_failures,
            flaky=setup.suite.flaky,
            recordings=folder.as_posix(),
            cassettes="".join(options.typed(self._settings.config, "cassettes")),
            rerecord=self.command(job.item.nodeid.partition("::")[0], "sample") + " --sop-record=missing",
        )

    def command(self, node_id: str, *also: str) -> str:
        """The command that runs this node again, from the folder that pytest was started in."""
        root, start = self._settings.config.rootpath, self._settings.config.invocation_params.dir
        file, separator, rest = node_id.partition("::")
        if start != root and not os.path.isabs(file) and (root / file).exists():
            node_id = relative_path(root / file, start).as_posix() + separator + rest
        return f"pytest {shlex.quote(node_id)} {self._settings.flags(*also)}".rstrip()

    def resolving_command(self) -> str:
        """The command that resolves the conflicts in this run's recordings."""
        config = self._settings.config
        paths = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
        words = ["sopbench resolve", shlex.join(paths), self._settings.flags("suite", "sample")]
        return " ".join(filter(None, words))


def _marked_label(item: pytest.Function) -> str | None:
    for mark in item.iter_markers("sop"):
        if (label := mark.kwargs.get("label")) is not None:
            try:
                return parse_label(label)
            except ValueError as error:
                raise SopError(f"{item.nodeid} has label={label!r}: {error}") from None
    return None


def _suite_and_case(job: Job) -> tuple[str, str]:
    return job.trial.setup.suite.name, job.trial.case.id


def _check_rows_are_distinct(jobs: Iterable[Job]) -> None:
    """Results are kept by row, so two things in one row would hide each other."""
    seen: dict[Row, Job] = {}
    alike = {}
    for job in jobs:
        if job.runs_the_case:
            alike[job.trial.setup, job.overrides, *map(id, job.parameters)] = job
    for job in alike.values():
        first = seen.setdefault(job.trial.setup.row, job)
        one, other = first.trial.setup.suite, job.trial.setup.suite
        if one.path != other.path:
            raise SopError(
                f"{one.path} and {other.path} are both named {one.name}. "
                'Rename a folder, or set name = "..." in suite.toml.'
            )
        has_other_fixtures = first.overrides.shaping != job.overrides.shaping
        label = first.label or job.label
        if label and (has_other_fixtures or first.agent != job.agent or first.parameters != job.parameters):
            raise SopError(
                f"{first.item.nodeid} and {job.item.nodeid} run {one.name} with different agents, fixtures "
                f"or parameters, and both are named {label}. Give each its own label, or none."
            )
        if has_other_fixtures:
            raise SopError(
                f"{first.item.nodeid} and {job.item.nodeid} run {one.name} with different sop_ fixtures. "
                "Move the overrides to a conftest.py that both see, or into the test's own module."
            )
        if first.parameters != job.parameters:
            raise SopError(
                f"{first.item.nodeid} and {job.item.nodeid} run {one.name} with different parameters "
                "of the same name. List the values in the fixture's params=, with ids= of their own."
            )
