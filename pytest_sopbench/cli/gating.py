"""What the commands that judge stored reports have in common."""

import argparse
from dataclasses import replace
from pathlib import Path

from pytest_sopbench.cli.arguments import parsed_by, spellings
from pytest_sopbench.core.rates import parse_limit, parse_rate
from pytest_sopbench.gates.failures import of_misses
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.reports.baselines import write_if_accepted, write_or_keep
from pytest_sopbench.reports.html import write_html
from pytest_sopbench.reports.junit import write_junit
from pytest_sopbench.reports.markdown import write_markdown
from pytest_sopbench.reports.recordings.earlier import with_earlier_transcripts
from pytest_sopbench.reports.terminal import print_run


def add_gating_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        *spellings("margin"),
        type=parsed_by(parse_rate),
        metavar="X",
        help="the drop that 'unchanged' rules out (5%%)",
    )
    add(*spellings("fail-inconclusive"), action="store_true", help="fail unless such a drop is ruled out")
    add(
        *spellings("max-lost"),
        type=parsed_by(parse_limit),
        metavar="N",
        help="fail if more than N cases that passed in the baseline now miss",
    )
    add(*spellings("accept"), action="store_true", help="write the run as the new baseline")
    add("--junitxml", type=Path, metavar="FILE", help="write the verdict as one JUnit test case")
    add(*spellings("markdown"), type=Path, metavar="FILE", help="write a Markdown report")
    add(*spellings("html"), type=Path, metavar="FILE", help="write an HTML report")
    add(*spellings("baseline-rev"), metavar="REV", help="the git revision of the baseline's recordings")


def conclude(policy: Policy, judged: JudgedRun, args: argparse.Namespace) -> int:
    """Write and print the reports of a judged run, and return the exit status."""
    judged = replace(judged, failures=(*judged.failures, *of_misses(policy.uncovered(judged))))
    baseline = Path(policy.baseline_name) if policy.baseline_name else None
    if baseline and policy.accepting:
        judged = write_if_accepted(policy, judged, baseline)
    kept = write_or_keep(judged, args.json, baseline) if args.json else None
    print_run(judged)
    if kept:
        print(kept)
    if args.junitxml:
        write_junit(args.junitxml, judged.failures)
    if args.markdown:
        write_markdown(judged, args.markdown)
    if args.html:
        judged = with_earlier_transcripts(judged, Path.cwd(), baseline, args.baseline_rev)
        write_html(judged, args.html, Path.cwd())
    return 1 if judged.failures else 0
