"""The parts of a report. Each is a function that yields blocks, and nothing if it has nothing to say."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from pytest_sopbench.core.results import result_order
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Block
from pytest_sopbench.reports.sections import accepting, baseline, breakdowns, problems, rates, variants

SECTIONS = (
    ("Rates", rates.rates),
    ("Matrix", rates.matrix),
    ("Cost", rates.usage),
    ("Completion and risks", breakdowns.deliverables),
    ("Variants", variants.variants),
    ("Under stress", variants.stress),
    ("Repeats", rates.repeats),
    ("Against the baseline", baseline.baseline),
    ("Against the reference", baseline.reference),
    ("By tag", breakdowns.tags),
    ("Checks", breakdowns.checks),
    ("Kinds of miss", breakdowns.miss_kinds),
    ("Coverage of the procedure", breakdowns.coverage),
    ("First misses", problems.misses),
    ("Known failures and flaky cases", accepting.listed_cases),
    ("Critical violations", problems.critical),
    ("Not checked", problems.unchecked),
    ("Warnings", problems.warnings),
    ("Stale recordings", problems.stale),
    ("Errors", problems.errors),
    ("Accepted", accepting.accepted),
    ("Failures", problems.failures),
)


class Section(NamedTuple):
    """What one function of ``SECTIONS`` had to say, under the function's name."""

    name: str
    title: str
    blocks: list[Block]


def sections_of(run: JudgedRun, without: Collection[str] = ()) -> list[Section]:
    """The sections that have something to say, in order."""
    run = in_order(run)
    sections = []
    for title, section in SECTIONS:
        if section.__name__ not in without and (blocks := list(section(run))):
            sections.append(Section(section.__name__, title, blocks))
    return sections


def in_order(run: JudgedRun) -> JudgedRun:
    """The run with its results sorted, so that no report depends on which case finished first."""
    results = tuple(sorted(run.results, key=result_order))
    return run if results == run.results else replace(run, results=results)
