"""Score a public benchmark's recorded runs, and write them as a report.

Reads SOPBench's trajectory files and SOP-Maze's reply files. No model is called, and no file is changed.
"""

import argparse
import sys
from pathlib import Path

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.results import CaseResult, Row, RowPlan, Run, result_order
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.loaders.maze import is_reply_file, score_replies
from pytest_sopbench.loaders.sopbench.tasks import read_document
from pytest_sopbench.loaders.sopbench.trajectories import is_trajectory_file, score_trajectories
from pytest_sopbench.reports.json_file import write_report
from pytest_sopbench.reports.old_files import remove_old_reports
from pytest_sopbench.reports.terminal import print_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+", help="a file of recorded runs")
    parser.add_argument("--json", metavar="OUT", type=Path, help="write the report here")
    parser.add_argument(
        "--scoring",
        choices=("corrected", "upstream"),
        default="corrected",
        help="upstream scores exactly as the benchmark's authors do (default: corrected)",
    )
    parser.add_argument(
        "--checkout", metavar="DIR", type=Path, help="the SOPBench clone, for files that lie outside it"
    )


def run(args: argparse.Namespace) -> int:
    files = {path.resolve(): path for path in args.files}
    if args.json and args.json.resolve() in files:
        raise SopError(f"--json {args.json} would overwrite a file that is being scored. Name another file.")
    remove_old_reports([args.json], [])
    results: list[CaseResult] = []
    sources: dict[Row, Path] = {}
    plans, texts = {}, {}
    for path in files.values():
        if (scored := _scored(path, args.scoring == "upstream", args.checkout)) is None:
            continue
        suite, found = scored
        for row, own in Run(tuple(found)).by_row.items():
            if sources.setdefault(row, path) != path:
                raise SopError(
                    f"{sources[row]} and {path} hold runs of the same suite, model and set-up. "
                    "Score them into separate reports."
                )
            plans[row] = RowPlan(len(own), partial=len({result.case for result in own}) < len(suite.cases))
        texts[suite.name] = suite.for_reports()
        results += found
    if not results:
        raise SopError("no file holds a run, so there is nothing to score. Name a file that does.")
    report = JudgedRun(tuple(sorted(results, key=result_order)), plans, texts)
    if args.json:
        write_report(report, args.json)
    print_run(report)
    return 0


def _scored(path: Path, upstream: bool, checkout: Path | None) -> tuple[Suite, list[CaseResult]] | None:
    """``None`` for a file that holds no run."""
    data = read_document(path)
    if data in (None, [], {}):
        print(f"skipped {path}: it is an empty stub", file=sys.stderr)
        return None
    if is_trajectory_file(data):
        suite, results = score_trajectories(path, data, upstream, checkout)
    else:
        if not is_reply_file(data):
            raise SopError(
                f"{path} holds neither SOPBench trajectories nor SOP-Maze replies. "
                "Name a file from SOPBench's output folder, or a SOP-Maze file with a model's responses."
            )
        suite, results = score_replies(path, upstream)
    if not results:
        print(f"skipped {path}: it holds no run", file=sys.stderr)
        return None
    return suite, results
