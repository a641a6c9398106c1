"""Compare two JSON reports case by case.

Exits with 1 if NEW regressed, has stale or errored cases, or misses a case that OLD lacks.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from pytest_sopbench.cli.arguments import spellings
from pytest_sopbench.cli.gating import add_gating_arguments, conclude
from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.gates.comparison import DEFAULT_MARGIN
from pytest_sopbench.gates.failures import nothing_shared
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.reports.json_file import read_report
from pytest_sopbench.reports.old_files import remove_old_reports


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="the baseline's report")
    parser.add_argument("new", type=Path, metavar="NEW", help="the report to judge")
    parser.add_argument(*spellings("json"), type=Path, metavar="FILE", help="write NEW with the comparison")
    add_gating_arguments(parser)


def run(args: argparse.Namespace) -> int:
    remove_old_reports([args.json, args.markdown, args.html, args.junitxml], [args.old, args.new])
    old, new = read_report(args.old), read_report(args.new)
    if new.shard is not None:
        raise ReportError(f"{args.new} is a shard of a run. Put the run together with sopbench merge first.")
    policy = Policy(
        baseline=old,
        baseline_name=str(args.old),
        margin=DEFAULT_MARGIN if args.margin is None else args.margin,
        fail_inconclusive=args.fail_inconclusive,
        max_lost=args.max_lost,
        accepting=args.accept,
    )
    # The suites' own thresholds answer another question, and would forgive misses that OLD lacks.
    rows = {row: replace(plan, min_tsr=None, min_ecr=None) for row, plan in new.rows.items()}
    judged = policy.judge(replace(new, rows=rows))
    if not any(row.is_measured or row.unjudged for row in judged.comparisons):
        raise ReportError(nothing_shared(str(args.old), old, new))
    return conclude(policy, judged, args)
