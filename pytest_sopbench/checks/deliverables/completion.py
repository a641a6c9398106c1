"""Completion: the weighted share of a case's checks that its files meet."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_sopbench.checks.deliverables import expectations
from pytest_sopbench.checks.deliverables.contents import (
    JSON_SUFFIXES,
    Content,
    Unreadable,
    as_grids,
    as_table,
)
from pytest_sopbench.checks.deliverables.figures import Amount
from pytest_sopbench.checks.deliverables.prose import section_key, sections_in
from pytest_sopbench.checks.deliverables.workspace import Workspace, workspace_in
from pytest_sopbench.checks.differences import first_few
from pytest_sopbench.checks.output_schema import OutputSchema
from pytest_sopbench.core.awaiting import resolved
from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case

_FAULTS_SHOWN = 3
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass(frozen=True)
class FileCheck:
    """The file must be there and not empty, and all else that is given must hold."""

    file: str
    place: str = ""
    weight: float = 1.0
    schema: OutputSchema | None = None
    values: Any = None
    sheet: str | None = None
    columns: Sequence[str] = ()
    rows: Sequence[Mapping[str, Any]] | None = None
    sections: Sequence[str] = ()
    under: str | None = None
    figures: Mapping[str, Amount] = field(default_factory=dict)
    contains: Sequence[str] = ()
    excludes: Sequence[str] = ()
    tolerance: float = 0.0
    ordered: bool = False
    python: Callable[[Case, Workspace], object] | None = None

    def credit(self, case: Case, workspace: Workspace) -> tuple[float, str]:
        """From 0 to 1, and why it is not 1."""
        try:
            if fault := next(self._faults(workspace), None):
                return 0.0, f"{self.file}: {fault}"
            return self._own_credit(self.python, case, workspace) if self.python else (1.0, "")
        except Unreadable as error:
            return 0.0, str(error)

    def _faults(self, workspace: Workspace) -> Iterator[str]:
        content = workspace.content(self.file)
        if not (content.strip() if isinstance(content, str) else any(as_grids(self.file, content).values())):
            yield "it is empty"
        if self.schema is not None:
            yield from filter(None, [self.schema.fault(workspace.json(self.file))])
        if self.values is not None:
            given = workspace.json(self.file)
            yield from expectations.value_faults(self.values, given, self.tolerance, self.ordered)
        if self.columns or self.rows is not None or self.sheet:
            headings, rows = as_table(self.file, content, self.sheet)
            if self.columns:
                yield from expectations.column_faults(self.columns, headings)
            if self.rows is not None:
                yield from expectations.row_faults(self.rows, rows, self.tolerance, self.ordered)
        if self.sections or self.under or self.figures or self.contains or self.excludes:
            yield from self._text_faults(workspace.text(self.file))

    def _text_faults(self, text: str) -> Iterator[str]:
        yield from expectations.section_faults([*self.sections, *filter(None, [self.under])], text)
        if self.under:
            text = sections_in(text).get(section_key(self.under), "")
        yield from expectations.figure_faults(self.figures, text, self.tolerance)
        if self.file.lower().endswith(JSON_SUFFIXES):
            text += "\n" + _JSON_TEXT.sub(_decoded, text)
        yield from expectations.phrase_faults(self.contains, self.excludes, text)

    def _own_credit(
        self, check: Callable[[Case, Workspace], object], case: Case, workspace: Workspace
    ) -> tuple[float, str]:
        name = getattr(check, "__name__", "the Python check")
        try:
            found = resolved(check(case, workspace))
        except AssertionError as error:
            return 0.0, f"{self.file}: {str(error) or f'{name} failed'}"
        if not isinstance(found, int | float) or not 0 <= found <= 1:
            raise SuiteError(f"{self.place}python: {name} returned {found!r}. Return True, False or 0 to 1.")
        return float(found), f"{self.file}: {name} gave {found}"


@dataclass(frozen=True)
class Deliverables:
    """What one case is given and what it must leave."""

    files: Mapping[str, Content]
    checks: Sequence[FileCheck]
    level: str = ""
    level_weight: float = 1.0


def _decoded(literal: re.Match[str]) -> str:
    try:
        return f'"{json.loads(literal[0], strict=False)}"'
    except ValueError:
        return literal[0]


def deliverables_of(case: Case) -> Deliverables | None:
    return case.private.get("deliverables")


def check_deliverables(case: Case, episode: Episode) -> Verdict:
    deliverables, workspace = deliverables_of(case), workspace_in(episode.state)
    if deliverables is None or workspace is None:
        raise SuiteError(
            "this case has no workspace. Keep ctx.state, and add tools with sop_tools.with_tools(...)."
        )
    measures = {"level_weight": deliverables.level_weight} if deliverables.level else {}
    tags = {"level": deliverables.level} if deliverables.level else {}
    if not episode.finished:
        return Verdict("deliverables", False, measures=measures, tags=tags)
    credits = [(check.weight, *check.credit(case, workspace)) for check in deliverables.checks]
    faults = list(dict.fromkeys(fault for _, credit, fault in credits if credit < 1))
    earned = sum(weight * credit for weight, credit, _ in credits) / sum(weight for weight, _, _ in credits)
    return Verdict(
        "deliverables",
        not faults,
        first_few(faults, _FAULTS_SHOWN),
        score=min(earned, 0.9999) if faults else 1.0,
        measures=measures,
        tags=tags,
    )
