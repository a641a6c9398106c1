"""Show a JSON report as tables, a web page, Markdown or GitHub annotations."""

import argparse
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.results import Run
from pytest_sopbench.gates.failures import nothing_shared, of_comparisons
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.reports.annotations import annotations
from pytest_sopbench.reports.html import write_html
from pytest_sopbench.reports.json_file import read_report
from pytest_sopbench.reports.markdown import write_markdown
from pytest_sopbench.reports.old_files import remove_old_reports
from pytest_sopbench.reports.recordings.earlier import with_earlier_transcripts
from pytest_sopbench.reports.terminal import print_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a report written by --sop-json")
    parser.add_argument("--html", type=Path, metavar="OUT", help="write one self-contained page")
    parser.add_argument("--markdown", type=Path, metavar="OUT", help="write Markdown for a job summary")
    parser.add_argument("--annotations", action="store_true", help="print GitHub workflow commands")
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="show each case beside this report's")
    parser.add_argument("--baseline-rev", metavar="REV", help="the git revision of the baseline's recordings")


def run(args: argparse.Namespace) -> int:
    _refuse_to_overwrite([args.file, args.baseline], [args.html, args.markdown])
    remove_old_reports([args.html, args.markdown], [])
    report = read_report(args.file)
    if args.baseline:
        if report.shard is not None:
            raise ReportError(f"{args.file} is one shard of a run. Use sopbench merge before comparing it.")
        report = _beside(report, read_report(args.baseline), str(args.baseline))
    if args.html:
        report = with_earlier_transcripts(report, Path.cwd(), args.baseline, args.baseline_rev)
        write_html(report, args.html, Path.cwd())
    if args.markdown:
        write_markdown(report, args.markdown)
    if args.annotations:
        for command in annotations(report):
            print(command)
    if not (args.html or args.markdown or args.annotations):
        print_run(report)
    return 0


def _refuse_to_overwrite(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ReportError(f"{path} is named twice, and would be overwritten. Name another output file.")
        taken.add(path.resolve())


def _beside(report: JudgedRun, baseline: Run, name: str) -> JudgedRun:
    """The report with a baseline. Its own gates and failures stay."""
    judged = Policy(baseline=baseline, baseline_name=name).judge(report)
    comparisons = judged.comparisons
    if not any(comparison.is_measured for comparison in comparisons):
        raise ReportError(nothing_shared(name, baseline, report))
    outcome = attrgetter("row", "baseline", "paired", "samples", "lost", "gained", "certain")
    if list(map(outcome, comparisons)) == list(map(outcome, report.comparisons)):
        # The run was judged against this baseline, perhaps with a margin of its own.
        return replace(report, baseline=baseline)
    failures = dict.fromkeys((*report.failures, *of_comparisons(comparisons, name, strict=False)))
    return replace(
        report,
        baseline=baseline,
        comparisons=comparisons,
        failures=tuple(failures),
        accepted=(),
        rows_not_run=judged.rows_not_run,
    )
