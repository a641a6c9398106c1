"""List suites: the project's and the bundled ones, or those under the given paths."""

import argparse

from pytest_sopbench.checks.evaluate import constant_answer
from pytest_sopbench.cli.suites import BrokenSuite, project_catalog, suites_at, suites_under
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.paths import relative_path
from pytest_sopbench.gates.summary import best_constant
from pytest_sopbench.loaders.anchors import bundled_folder
from pytest_sopbench.reports.text import columns, printable
from pytest_sopbench.runner.play import reference_episode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH")


def run(args: argparse.Namespace) -> int:
    catalog = project_catalog()
    suites = [] if args.paths else suites_under(catalog.settings.config.rootpath, catalog)
    suites += suites_at(args.paths or ["all"], catalog)
    rows = [("suite", "cases", "tools", "words", "floor", "where")]
    distinct = {id(suite): suite for suite in suites}.values()
    faults = [suite.error for suite in distinct if isinstance(suite, BrokenSuite)]
    for suite in distinct:
        try:
            if isinstance(suite, Suite):
                rows.append(_row(suite))
        except SuiteError as error:
            faults.append(error)
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    for name, *figures, where in rows:
        aligned = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=False))
        print(printable("  ".join([name + " " * (widths[0] - columns(name)), *aligned, where])))
    for fault in faults:
        print(printable(f"broken: {fault}"))
    return 1 if faults else 0


def _row(suite: Suite) -> tuple[str, str, str, str, str, str]:
    first = suite.cases[0]
    words = sum(len(text.split()) for text in (suite.sop_for(first), *suite.procedures.values()))
    where = (
        "bundled" if suite.path.is_relative_to(bundled_folder()) else str(relative_path(suite.path.parent))
    )
    tools = len(suite.tools(first).specs)
    return suite.name, str(len(suite.cases)), str(tools), str(words), f"{_floor(suite):.1%}", where


def _floor(suite: Suite) -> float:
    constants = (constant_answer(suite, case, reference_episode(suite, case)) for case in suite.cases)
    return best_constant(constants)[1] / len(suite.cases)
