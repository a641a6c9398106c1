"""Judge logged conversations by a suite's rules.

Needs no case file, and runs neither an agent nor a tool. Exits with 1 if a conversation or a critical rule
could not be checked, or if a conversation breaks a rule and no threshold or baseline covers that.
"""

import argparse
import shlex
from dataclasses import replace
from itertools import chain
from pathlib import Path

from pytest_sopbench.checks.custom import hook_check
from pytest_sopbench.cli.arguments import parsed_by, spellings
from pytest_sopbench.cli.gating import add_gating_arguments, conclude
from pytest_sopbench.cli.log_judge import add_judge_arguments, judges
from pytest_sopbench.cli.logs import Logs, add_log_arguments
from pytest_sopbench.cli.showing import step_lines
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.results import Run
from pytest_sopbench.gates.calibration import calibration_notes
from pytest_sopbench.gates.comparison import DEFAULT_MARGIN
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import parse_threshold
from pytest_sopbench.llm.transcripts import steps_of
from pytest_sopbench.loaders.logs.audit import Auditor
from pytest_sopbench.loaders.logs.rulebook import Rulebook, load_rulebook
from pytest_sopbench.reports.baselines import read_baseline
from pytest_sopbench.reports.old_files import remove_old_reports
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_log_arguments(parser)
    add(*spellings("json"), type=Path, metavar="OUT", help="write the report here")
    add("--show", metavar="ID", help="print one conversation and its verdict, and nothing else")
    add(
        *spellings("min-tsr"),
        action="append",
        default=[],
        type=parsed_by(parse_threshold),
        metavar="X",
        help="the least share of conversations that must pass: 0.8 or 80%%",
    )
    add(*spellings("baseline"), type=Path, metavar="FILE", help="compare with an earlier audit's report")
    add("--fail-unchecked", action="store_true", help="fail if any rule could not be checked")
    add_gating_arguments(parser)
    add_judge_arguments(parser)


def run(args: argparse.Namespace) -> int:
    logs = Logs(args)
    if args.show is not None:
        return _show(args, logs)
    outputs = [args.json, args.markdown, args.html, args.junitxml]
    inputs = {file.resolve() for file in logs.files}
    for output in filter(None, outputs):
        if output.resolve() in inputs:
            raise SopError(f"{output} is among the logs, and would be overwritten. Name another file.")
    remove_old_reports(outputs, [args.baseline])
    rulebook, policy = _rulebook(logs, args.judge_model), _policy(args)
    policy.check_suites([rulebook.suite.name])
    with judges(args, logs, rulebook.suite) as judge_for:
        auditor = Auditor(rulebook, logs.redactor, judge_for, keep_transcripts=bool(args.html))
        audit = auditor.run(logs.conversations())
    if not audit.results:
        raise SopError("the logs hold no call of a model, so nothing was checked. Name logs that do.")
    judged = policy.judge(_with_commands(audit, args))
    return conclude(policy, judged, args)


def _rulebook(logs: Logs, judge_model: str | None) -> Rulebook:
    suite, never_checked = load_rulebook(logs.suite_path)
    checks = chain.from_iterable(logs.config.hook.pytest_sop_checks(suite=suite, config=logs.config))
    suite = replace(suite, checks=tuple(map(hook_check, checks)))
    if not suite.checks:
        raise SopError(f"{logs.suite_path} has nothing that a log can be held to. Add [[rules]] or checks.")
    if judge_model:
        notes = calibration_notes(suite, logs.catalog.recordings(suite), judge_model)
        suite = replace(suite, notes=tuple(notes))
    return Rulebook(suite, never_checked)


def _policy(args: argparse.Namespace) -> Policy:
    if args.max_lost is not None:
        raise SopError("--max-lost counts cases, and two logs share none. Use --min-tsr or --baseline alone.")
    if args.accept and not args.baseline:
        raise SopError("--accept has no baseline to write. Add --baseline FILE.")
    return Policy(
        min_tsr=args.min_tsr,
        baseline=read_baseline(args.baseline, args.accept) if args.baseline else None,
        baseline_name=str(args.baseline or ""),
        margin=DEFAULT_MARGIN if args.margin is None else args.margin,
        fail_inconclusive=args.fail_inconclusive,
        accepting=args.accept,
        fail_unchecked=args.fail_unchecked,
    )


def _with_commands(audit: Run, args: argparse.Namespace) -> Run:
    """Give each miss the command that shows it. A pattern may be a secret itself, so none is repeated."""
    judge = [f"--judge-model={args.judge_model}"] if args.judge_model else []
    command = shlex.join(["sopbench", "audit", args.suite, *map(str, args.logs), *judge])
    results = []
    for result in audit.results:
        if result.status != "passed":
            result = replace(result, rerun=f"{command} {shlex.quote(f'--show={result.case}')}")
        results.append(result)
    return replace(audit, results=tuple(results))


def _show(args: argparse.Namespace, logs: Logs) -> int:
    conversation, rulebook = logs.find(args.show), _rulebook(logs, args.judge_model)
    with judges(args, logs, rulebook.suite) as judge_for:
        result = Auditor(rulebook, logs.redactor, judge_for).judge(conversation)
    steps = logs.redactor.scrub_data(steps_of(conversation.transcript.messages))
    lines = [f"{conversation.id} ({conversation.place})", "", *step_lines(steps), ""]
    lines.append(f"{result.status}: {result.reason}" if result.reason else result.status)
    lines += [f"not checked: {name}: {why}" for name, why in result.unchecked.items()]
    for line in lines:
        print(printable(line))
    return int(result.status != "passed" or bool(result.critical_unchecked))
