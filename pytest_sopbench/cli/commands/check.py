"""Find the faults of suites, with no model. This calls their tools and their reference agents."""

import argparse
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from pytest_sopbench.authoring.linting import Review, broken, review
from pytest_sopbench.cli.suites import suites_at
from pytest_sopbench.core.errors import ReportError
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.reports.text import printable

FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="a suite, a folder of suites, a bundled suite's name, or all"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the findings to this file")


def run(args: argparse.Namespace) -> int:
    print("This check calls each suite's tools and its reference agent. It calls no model.", flush=True)
    reviews = []
    for name, found in _reviews(args.paths):
        reviews.append((name, found))
        print(*_lines(name, found), sep="\n", flush=True)
    severities = [finding.severity for _, found in reviews for finding in found.findings]
    counts = (counted(severities.count(kind), kind) for kind in ("error", "warning"))
    print(f"\n{counted(len(reviews), 'suite')} checked: {', '.join(counts)}")
    if args.json:
        _write(args.json, reviews)
    return int("error" in severities)


def _reviews(paths: Sequence[str]) -> Iterator[tuple[str, Review]]:
    for suite in suites_at(paths):
        # What tools print would bury the findings.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            found = review(suite) if isinstance(suite, Suite) else Review((broken(suite.error),))
        yield suite.name, found


def _lines(name: str, review: Review) -> Iterator[str]:
    yield printable(f"{name}:" if review.findings else f"{name}: ok")
    for finding in review.findings:
        yield printable(f"  {finding.severity:<7}  {finding.kind}: {finding.message}")
    for note in review.notes:
        yield printable(f"  note     {note}")


def _write(path: Path, reviews: Sequence[tuple[str, Review]]) -> None:
    findings, notes = [], []
    for name, suite_review in reviews:
        findings += [{"suite": name, **vars(finding)} for finding in suite_review.findings]
        notes += [{"suite": name, "message": note} for note in suite_review.notes]
    content = {"format": FORMAT, "findings": findings, "notes": notes}
    try:
        write_atomically(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise ReportError(f"{path} cannot be written: {error.strerror}. Give --json another file.") from None
