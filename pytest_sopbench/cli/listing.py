"""The table that ``sopbench list`` prints."""

import os
from collections.abc import Sequence

from pytest_sopbench.checks.evaluate import constant_answer
from pytest_sopbench.cli.suites import BrokenSuite
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.gates.summary import best_constant
from pytest_sopbench.loaders.anchors import bundled_folder
from pytest_sopbench.reports.text import columns, printable
from pytest_sopbench.runner.play import reference_episode


def print_suites(suites: Sequence[Suite | BrokenSuite]) -> int:
    """Returns the exit status: 1 if a suite is broken."""
    rows = [("suite", "cases", "tools", "words", "floor", "where")]
    faults = [suite.error for suite in suites if isinstance(suite, BrokenSuite)]
    for suite in suites:
        try:
            rows += [_row(suite)] if isinstance(suite, Suite) else []
        except SuiteError as error:
            faults.append(error)
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    for name, *figures, where in rows:
        aligned = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=False))
        print(printable("  ".join([name + " " * (widths[0] - columns(name)), *aligned, where])))
    for fault in faults:
        print(printable(f"broken: {fault}"))
    return int(bool(faults))


def _row(suite: Suite) -> tuple[str, str, str, str, str, str]:
    first = suite.cases[0]
    words = sum(len(text.split()) for text in (suite.sop_for(first), *suite.procedures.values()))
    where = "bundled" if suite.path.is_relative_to(bundled_folder()) else os.path.relpath(suite.path.parent)
    tools = len(suite.tools(first).specs)
    return suite.name, str(len(suite.cases)), str(tools), str(words), f"{_floor(suite):.1%}", where


def _floor(suite: Suite) -> float:
    constants = (constant_answer(suite, case, reference_episode(suite, case)) for case in suite.cases)
    return best_constant(constants)[1] / len(suite.cases)
