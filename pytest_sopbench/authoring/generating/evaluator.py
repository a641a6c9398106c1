"""Runs the suite's own code on cases that are in no file."""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pytest_sopbench.authoring.generating.columns import as_text
from pytest_sopbench.authoring.generating.space import Cells, Point, Space
from pytest_sopbench.checks.constraints import Constraint
from pytest_sopbench.checks.evaluate import evaluate, without_judge
from pytest_sopbench.checks.rules.actions import Action, ActionCheck
from pytest_sopbench.checks.rules.rule import Rule, Situation, situation_at
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import CaseEnded, Incomplete, SuiteError, TimedOut
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.files.table import CaseRow, CaseTable
from pytest_sopbench.loaders.native import suite_from
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source
from pytest_sopbench.runner.play import play

TIME_LIMIT = 10.0

# These keys read a case's labels or other cases, and a case that is being tried has neither.
_NEED_LABELS = ("output_schema", "not_compared", "twin")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")

Atom = tuple[str, str]
"""One value of an answer, with the name that it stands under."""


class Unusable(Exception):
    """Why a point makes no case."""


@dataclass(frozen=True)
class Tree:
    """A constraint of the suite, and the action or rule that it governs."""

    constraint: Constraint
    owner: Action | Rule

    def values(self, case: Case, episode: Episode) -> tuple[bool | None, ...] | None:
        """The tree's value and then each leaf's, or ``None`` if the case is not its concern."""
        if not self.owner.scope.includes(case):
            return None
        situation = self._situation(case, episode)
        return tuple(_value(node, situation) for node in (self.constraint, *self.constraint.leaves))

    def _situation(self, case: Case, episode: Episode) -> Situation:
        """Just before the reference makes the call or, if it never does, at the end of its work."""
        owner, log = self.owner, episode.log
        attempt = owner.pattern.first_in(case, log)
        if attempt is None:
            arguments = owner.asked(case) if isinstance(owner, Action) else case.data
            return Situation(case.inputs, case.data, episode.state, arguments, log)
        if isinstance(owner, Action):
            return owner.situation_at(case, attempt)
        return situation_at(case, attempt, owner.initial_state)


def _value(node: Constraint, situation: Situation) -> bool | None:
    try:
        return node(situation)
    except Exception:  # a later link of a chain may be undefined where an earlier one fails
        return None


@dataclass(frozen=True, slots=True)
class Observation:
    """What the suite's code did with one point."""

    clauses: tuple[str, ...]
    calls: tuple[tuple[str, bool], ...]
    answer: frozenset[Atom]
    trees: tuple[tuple[bool | None, ...] | None, ...]

    @property
    def numbers(self) -> dict[str, Decimal]:
        return {name: Decimal(text) for name, text in sorted(self.answer) if is_number(text)}


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


class Evaluator:
    """Each point is run once. ``faults`` counts the reasons for which points made no case."""

    def __init__(self, source: Source, space: Space) -> None:
        self.space, self._source = space, source
        self.seen: dict[Point, Observation | None] = {}
        self.faults: Counter[str] = Counter()
        self.answers: dict[str, set[str]] = defaultdict(set)
        self._distinct: dict[Observation, Observation] = {}
        self.suite = self._suite_of_one(space.cells((0,) * len(space.axes)), _NEED_LABELS)
        self.trees = tuple(_trees(self.suite))
        self._reference = self.suite.reference() if self.suite.reference else None
        if self._reference is None and (self.suite.outputs or not self.trees):
            raise SuiteError(
                f"{source.folder} has no reference.py, and labels come from running it. "
                "Write the procedure there, as def agent(task)."
            )

    def suite_of(self, table: CaseTable, without: Sequence[str] = ()) -> Suite:
        """The suite as it would be with these rows in its case file."""
        source = copy.copy(self._source)
        values = {key: value for key, value in source.settings.values.items() if key not in without}
        source.settings = TomlTable(source.path, values | {"cases": str(self.space.path)})
        source.table = table
        suite = suite_from(source)
        # The copy has read the tools for itself, and later copies need not.
        if "tools" in vars(source):
            self._source.tools = source.tools
        return suite

    def _suite_of_one(self, cells: Cells, without: Sequence[str]) -> Suite:
        return self.suite_of(CaseTable(self.space.headings, (CaseRow("a generated case", cells),)), without)

    def observe(self, point: Point) -> Observation | None:
        if point not in self.seen:
            try:
                observation = self._look(self.space.cells(point))
                self.seen[point] = self._distinct.setdefault(observation, observation)
            except Unusable as fault:
                self.seen[point] = None
                self.faults[str(fault)] += 1
        return self.seen[point]

    def _look(self, cells: Cells) -> Observation:
        case = self._case(cells, _NEED_LABELS)[1]
        episode = self._played(self.suite, case)
        answer = frozenset(atom for label in self._labels(episode).items() for atom in _atoms(*label))
        for name, text in answer:
            self.answers[name].add(text)
        return Observation(
            tuple(dict.fromkeys(episode.clauses)),
            tuple(dict.fromkeys((call.tool, call.succeeded) for call in episode.log)),
            answer,
            tuple(tree.values(case, episode) for tree in self.trees),
        )

    def labelled(self, cells: Cells) -> Cells:
        """The row with the reference's answers. A second run must pass all of the suite's checks on it."""
        episode = self._played(self.suite, self._case(cells, _NEED_LABELS)[1])
        labels = self._labels(episode)
        if column := self._source.settings.text("clauses", None):
            labels[column] = "; ".join(dict.fromkeys(episode.clauses))
        row = cells | {name: self.space.cell(name, value) for name, value in labels.items()}
        suite, case = self._case(row, ("twin",))
        if self._reference is not None:
            again = self._played(suite, case)
            try:
                result = evaluate(suite, case, without_judge(replace(again, reference=episode)))
            except CaseEnded as ending:
                raise Unusable(str(ending)) from None
            if result.status != "passed":
                raise Unusable(f"the reference agent fails the suite's checks: {result.reason}")
        return row

    def _case(self, cells: Cells, without: Sequence[str]) -> tuple[Suite, Case]:
        try:
            suite = self._suite_of_one(cells, without)
        except SuiteError as error:
            raise Unusable(str(error)) from None
        return suite, suite.cases[0]

    def _played(self, suite: Suite, case: Case) -> Episode:
        tools = suite.tools(case)
        if self._reference is None:
            return Episode(state=tools.context.state)
        played = play(suite, case, self._reference, tools, limit=TimeLimit(TIME_LIMIT))
        if isinstance(played.ending, TimedOut):
            raise SuiteError(
                f"{self._source.folder / 'reference.py'} did not finish in {TIME_LIMIT:g} s on "
                f"{shorten(as_text(dict(case.data)), 400)}. Correct it, or narrow the values in [generate]."
            )
        if isinstance(played.ending, Incomplete):
            raise Unusable(str(played.ending))
        if played.ending is not None:
            raise SuiteError(f"the reference agent of {self._source.folder} cannot be run: {played.ending}")
        return played.episode

    def _labels(self, episode: Episode) -> dict[str, Any]:
        names, given = self.suite.outputs, dict(episode.outputs)
        holds_whole_answers = len(names) == 1 and "output_schema" in self._source.settings
        if holds_whole_answers and isinstance(episode.answer, Mapping) and names[0] not in episode.answer:
            return {names[0]: dict(episode.answer)}
        if missing := [name for name in names if name not in given]:
            raise Unusable(f"the reference agent's answer has no {missing[0]}")
        return {name: given[name] for name in names}


def _trees(suite: Suite) -> Iterator[Tree]:
    for check in suite.checks:
        if isinstance(check, ActionCheck):
            yield from (Tree(action.allowed, action) for action in check.actions)
        elif isinstance(check, Rule) and check.only_if is not None:
            yield Tree(check.only_if, check)


def _atoms(name: str, value: Any) -> Iterator[Atom]:
    if isinstance(value, dict):
        yield from (atom for key, item in value.items() for atom in _atoms(f"{name}.{key}", item))
    elif isinstance(value, list):
        yield from (atom for item in value for atom in _atoms(name, item))
    else:
        yield name, as_text(value)
