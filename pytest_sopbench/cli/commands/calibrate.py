"""Measure a judge against labelled trials.

If LABELS does not exist, it is written: a sheet of the trials that the judge has seen, for a person to label.
Once it holds labels, the figures are printed, and kept for reports. No model is called.
"""

import argparse
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pytest_sopbench.authoring.calibrating.figures import agreement_of, lines_on
from pytest_sopbench.authoring.calibrating.sheet import read_labels, write_sheet
from pytest_sopbench.authoring.calibrating.trials import JudgedTrial, judged_trials
from pytest_sopbench.cli.suites import project_catalog, suites_at, whole
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.gates.calibration import write_calibration
from pytest_sopbench.llm.cassettes.judges import criterion_folder, judge_name, recorded_judges
from pytest_sopbench.plugin import options
from pytest_sopbench.reports.text import one_line, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite's folder or name")
    parser.add_argument("labels", metavar="LABELS", type=Path, help="the sheet, such as labels.csv")
    parser.add_argument("--judge-model", "--sop-judge-model", metavar="NAME", help="if several are recorded")
    parser.add_argument(
        "--sample",
        type=int,
        default=100,
        metavar="N",
        help="trials per rule in a new sheet (default 100)",
    )
    parser.add_argument("--cassettes", "--sop-cassettes", metavar="DIR", help="where the recordings are")


def run(args: argparse.Namespace) -> int:
    catalog = project_catalog(args.cassettes)
    suite, *others = map(whole, suites_at([args.suite], catalog))
    if others:
        raise SopError(f"{args.suite} holds {len(others) + 1} suites. Name one.")
    if not suite.judged_rules:
        raise SopError(f"{suite.name} has no judge rule, so there is nothing to calibrate.")
    recordings = catalog.recordings(suite)
    judge = _judge(args.judge_model or options.value(catalog.settings.config, "judge_model"), recordings)
    trials = judged_trials(suite, recordings, judge)
    if not trials:
        raise SopError(
            f"no verdict of this judge on the present criteria of {suite.name} is recorded. "
            "Run the suite with --sop-judge-model=NAME first."
        )
    if args.labels.exists():
        _measure(suite, trials, args.labels, recordings, judge)
    else:
        _write(trials, args.labels, args.sample)
    return 0


def _judge(named: str | None, recordings: Path) -> str:
    if named:
        return judge_name(named)
    judges = recorded_judges(recordings)
    if len(judges) > 1:
        names = ", ".join(judge.replace("=", ":") for judge in judges)
        raise SopError(f"several judges are recorded: {names}. Choose one with --judge-model=NAME.")
    return judges[0] if judges else ""


def _write(trials: Mapping[str, JudgedTrial], path: Path, sample: int) -> None:
    if sample < 1:
        raise SopError(f"--sample={sample}: give a whole number from 1 up.")
    chosen = []
    counts: Counter[str] = Counter()
    for trial in trials.values():
        counts[trial.rule] += 1
        if counts[trial.rule] <= sample:
            chosen.append(trial)
    write_sheet(path, chosen)
    print(printable(f"Wrote {counted(len(chosen), 'trial')} to {path}."))
    print("Write pass or fail in its column 'label', and then run this command again.")


def _measure(
    suite: Suite, trials: Mapping[str, JudgedTrial], path: Path, recordings: Path, judge: str
) -> None:
    labels = read_labels(path)
    if not labels:
        raise SopError(f"{path} holds no label. Write pass or fail in its column 'label'.")
    unknown = len(labels.keys() - trials.keys())
    if unknown == len(labels):
        raise SopError(
            f"no label of {path} is for a recorded trial: the transcripts or the rules' names have changed. "
            "Name a new file, to get a new sheet."
        )
    for name, criterion in {rule.name: rule.criterion for rule in suite.judged_rules}.items():
        own = [trial for trial in trials.values() if trial.rule == name]
        for line in lines_on(name, own, labels):
            print(printable(one_line(line, 400)))
        agreement = agreement_of(own, labels)
        if agreement.failures or agreement.passes:
            write_calibration(criterion_folder(recordings, judge, criterion), agreement)
    if unknown:
        print(f"Left out: {counted(unknown, 'label')} whose transcript or rule is no longer recorded.")
