"""Join the JSON reports of a run's shards, and apply the gates to the whole.

The gates are those that the shards were given, and any given here.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from pytest_sopbench.cli.arguments import parsed_by, spellings
from pytest_sopbench.cli.gating import add_gating_arguments, conclude
from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.gates.failures import NO_CASE_RAN
from pytest_sopbench.gates.judged import DeferredGates, JudgedRun
from pytest_sopbench.gates.policy import Policy, outcomes_digest
from pytest_sopbench.gates.shards import merge
from pytest_sopbench.gates.thresholds import Threshold, parse_threshold
from pytest_sopbench.reports.baselines import read_baseline
from pytest_sopbench.reports.json_file import read_report
from pytest_sopbench.reports.old_files import remove_old_reports


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="the report of each shard")
    add("-o", "--output", *spellings("json"), dest="json", required=True, type=Path, metavar="OUT")
    for metric in ("tsr", "ecr"):
        add(
            *spellings(f"min-{metric}"),
            action="append",
            default=[],
            type=_threshold,
            metavar="X",
            help=f"the least {metric.upper()} of each row: 0.8, 80%% or SUITE=X",
        )
    add(*spellings("baseline"), type=Path, metavar="FILE", help="compare with an earlier JSON report")
    add_gating_arguments(parser)


def run(args: argparse.Namespace) -> int:
    whole = merge(_read_shards(args))
    Policy(args.min_tsr, args.min_ecr).check_suites({*whole.suites, *(row.suite for row in whole.by_row)})
    given = whole.deferred or DeferredGates()
    policy = Policy(
        min_tsr=(*given.min_tsr, *args.min_tsr),
        min_ecr=(*given.min_ecr, *args.min_ecr),
        baseline=read_baseline(args.baseline, args.accept) if args.baseline else _baseline_of_shards(given),
        baseline_name=str(args.baseline or given.baseline_name),
        baseline_configured=given.baseline_configured and not args.baseline,
        margin=given.margin if args.margin is None else args.margin,
        fail_inconclusive=given.fail_inconclusive or args.fail_inconclusive,
        max_lost=given.max_lost if args.max_lost is None else args.max_lost,
        accepting=args.accept,
    )
    if args.accept and not policy.baseline_name:
        raise ReportError("--accept has no baseline to write. Add --baseline FILE.")
    if args.max_lost is not None and not policy.baseline_name:
        raise ReportError("--max-lost has no baseline to count from. Add --baseline FILE.")
    judged = policy.judge(whole)
    if not whole.results and not judged.failures:
        judged = replace(judged, failures=(NO_CASE_RAN,))
    return conclude(policy, judged, args)


def _read_shards(args: argparse.Namespace) -> list[JudgedRun]:
    """Also removes old outputs. The JSON one may be the shards' baseline, which only a shard can tell."""
    inputs = [*args.files, args.baseline]
    remove_old_reports([args.markdown, args.html, args.junitxml], inputs)
    shards = []
    faults = []
    for path in args.files:
        try:
            shards.append(read_report(path))
        except ReportError as fault:
            faults.append(fault)
    if shards:
        inputs += [Path(shard.deferred.baseline_name) for shard in shards if shard.deferred]
        remove_old_reports([args.json], inputs)
    if faults:
        raise faults[0]
    return shards


def _baseline_of_shards(given: DeferredGates) -> JudgedRun | None:
    if not given.baseline_digest:
        return None
    path = Path(given.baseline_name)
    baseline = read_report(path) if path.is_file() else None
    if baseline is None or outcomes_digest(baseline) != given.baseline_digest:
        fault = "is not here" if baseline is None else "has changed since"
        raise ReportError(
            f"The shards were given the baseline {path}, which {fault}. Name it with --baseline."
        )
    return baseline


@parsed_by
def _threshold(text: str) -> Threshold:
    return parse_threshold(text)
