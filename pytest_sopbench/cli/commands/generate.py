"""Add cases that reach every clause, threshold and condition, from the values under [generate].

This runs the suite's tools and its reference agent many times. It calls no model.
"""

import argparse
import os
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from pytest_sopbench.authoring.generating import Generated, generate
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, metavar="SUITE", help="a suite's folder, or its suite.toml")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same cases")
    parser.add_argument("--dry-run", action="store_true", help="show the new cases, and write nothing")


def run(args: argparse.Namespace) -> int:
    path = args.suite / "suite.toml" if args.suite.is_dir() else args.suite
    if path.name != "suite.toml" or not path.is_file():
        raise SopError(
            f"{args.suite} has no suite.toml. Name a suite's folder, or make one: sopbench init DIR"
        )
    print("This runs the suite's tools and its reference agent many times. It calls no model.", flush=True)
    # What tools print, thousands of times, would bury the result.
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
    ):
        generated = generate(path.absolute(), args.seed, args.dry_run)
    for line in _lines(generated, args.dry_run):
        print(printable(line))
    return 0


def _lines(generated: Generated, dry_run: bool) -> Iterator[str]:
    added, had = counted(len(generated.added), "case"), counted(generated.existing, "case")
    if not generated.added:
        yield f"Nothing to add to the {had} of {generated.path.name}."
    elif dry_run:
        yield f"Would add {added} to {generated.path.name}, which has {had}:"
        yield from (f"  {compact_json(cells)}" for cells in generated.added.values())
    else:
        yield f"Added {added} to {generated.path.name}, which had {had}: {listed(list(generated.added))}"
    for kind, title in (("clause", "Clauses reached"), ("threshold", "Thresholds with a case on each side")):
        if names := list(dict.fromkeys(goal.name for goal in generated.met if goal.kind == kind)):
            yield f"{title}: {listed(names, 100)}" if kind == "clause" else "\n  ".join([f"{title}:", *names])
    for kind, title in (("condition", "Values that decide a case alone"), ("assignment", "Assignments met")):
        if count := len({goal.name for goal in generated.met if goal.kind == kind}):
            yield f"{title}: {count}"
    if generated.gaps:
        yield "\n  ".join(["Not reached:", *generated.gaps])
    yield from generated.notes
