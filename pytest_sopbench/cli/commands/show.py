"""Show one case whole: its inputs, its label and the transcript of each recording.

Given one recording's file instead, show its transcript. That serves as git's textconv.
"""

import argparse
from pathlib import Path

from pytest_sopbench.cli.showing import case_lines, file_lines
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite's name or path, or a recording's file")
    parser.add_argument("case", nargs="?", metavar="CASE")
    parser.add_argument("--model", "--sop-model", help="only this model's recordings")
    parser.add_argument(
        "--agent", "--sop-agent", help="only this agent's; 'reference' runs the reference agent"
    )
    parser.add_argument("--cassettes", "--sop-cassettes", metavar="DIR", help="where the recordings are")


def run(args: argparse.Namespace) -> int:
    if args.case is None:
        path = Path(args.suite)
        if path.suffix != ".json" or not path.is_file():
            raise SopError(f"{args.suite} is not a recording's file. For a suite, name a case after it.")
        for line in file_lines(path):
            print(printable(line))
        return 0
    # git starts this command twice for each file, and a file needs no pytest.
    from pytest_sopbench.cli.suites import project_catalog, suites_at, whole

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
