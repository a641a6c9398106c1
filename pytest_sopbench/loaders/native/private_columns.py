"""Columns that only checks and the simulated user may read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.loaders.native.cases import case_file, without
from pytest_sopbench.loaders.native.settings import Settings, nearest
from pytest_sopbench.loaders.native.source import Source


def column_named(suite: Suite, settings: Settings, key: str) -> str:
    """The heading, as the case file spells it, of the column that a key names."""
    name, case = settings.text(key, ""), suite.cases[0]
    for heading in case.data:
        if heading_key(heading) == heading_key(name):
            return heading
    if heading_key(name) in map(heading_key, [*case.expected, *case.private]):
        raise settings.error(key, f"the column {name!r} has another use", "Give this a column of its own.")
    raise settings.error(key, f"the cases have no column {name!r}", nearest(name, case.data))


def made_private(
    suite: Suite, source: Source, settings: Settings, key: str, read: Callable[[Any], Any]
) -> tuple[Suite, str]:
    """Move a column from ``data`` to ``private``, through ``read``, whose ``ValueError`` has the fix."""
    heading = column_named(suite, settings, key)
    if heading in suite.cases[0].inputs:
        raise settings.error(key, f"{heading!r} is also an input", "Remove it from inputs.")

    def moved(case: Case) -> Case:
        try:
            value = read(case.data[heading])
        except ValueError as error:
            raise SuiteError(f"{case_file(source)}, {case.place}: {heading} {error}") from None
        return replace(case, data=without(case.data, heading), private={**case.private, heading: value})

    return replace(suite, cases=tuple(map(moved, suite.cases))), heading
