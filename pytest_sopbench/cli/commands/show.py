"""Show one case whole: its inputs, its label and the transcript of each recording."""

import argparse

from pytest_sopbench.cli.showing import case_lines
from pytest_sopbench.cli.suites import project_catalog, suites_at, whole
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite's name or path")
    parser.add_argument("case", metavar="CASE")
    parser.add_argument("--model", "--sop-model", help="only this model's recordings")
    parser.add_argument(
        "--agent", "--sop-agent", help="only this agent's; 'reference' runs the reference agent"
    )
    parser.add_argument("--cassettes", "--sop-cassettes", metavar="DIR", help="where the recordings are")


def run(args: argparse.Namespace) -> int:
    catalog = project_catalog(args.cassettes)
    suites = list(map(whole, suites_at([args.suite], catalog)))
    found = [(suite, case) for suite in suites for case in suite.cases if case.id == args.case]
    if not found:
        ids = ", ".join(case.id for case in suites[0].cases[:3])
        raise SopError(f"{args.suite} has no case {args.case}. Its ids look like these: {ids}.")
    for suite, case in found:
        for line in case_lines(suite, case, catalog.recordings(suite), args.model, args.agent):
            print(printable(line))
    return 0
