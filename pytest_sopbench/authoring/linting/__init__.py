"""Finds the faults of a suite, with no model. Each rule reads the suite and the evidence of its tools."""

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_sopbench.authoring.linting import labels, leaks, misspellings, schemas, tools
from pytest_sopbench.authoring.linting.evidence import Evidence, Problem, gather
from pytest_sopbench.core.errors import CaseEnded, SopError
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.suite import Suite

__all__ = ["Problem", "Review", "broken", "review"]

_RULES_ON_CASES = (leaks.in_inputs, leaks.unhidden, labels.too_few_cases, misspellings.idle_rules)
_RULES_ON_EVIDENCE = (
    leaks.from_tools,
    tools.missing,
    tools.stubs,
    tools.volatile,
    schemas.broken_by_cases,
    schemas.unlike_the_code,
    schemas.provider_limits,
    misspellings.result_fields,
    misspellings.tool_patterns,
    labels.conflicting,
    labels.high_floor,
    labels.mismatches,
    labels.uncovered_clauses,
)


@dataclass(frozen=True)
class Review:
    """A suite's findings, errors first, and notes on what a reader should know besides."""

    findings: tuple[Problem, ...]
    notes: tuple[str, ...] = ()


def review(suite: Suite) -> Review:
    """Check a suite. This runs its tools and its reference agent."""
    findings = [finding for rule in _RULES_ON_CASES for finding in rule(suite)]
    notes = [*suite.notes]
    try:
        evidence = gather(suite)
        notes += _limits(suite, evidence)
        for rule in _RULES_ON_EVIDENCE:
            findings += rule(suite, evidence)
    except (SopError, CaseEnded) as error:
        findings.append(broken(error))
    return Review(tuple(sorted(findings, key=lambda problem: problem.severity)), tuple(notes))


def broken(error: object) -> Problem:
    """The finding for a suite that cannot be loaded or run."""
    # @tool refuses such a name as the file is imported, so the rule for it never sees the tool.
    kind = "provider-limit" if "providers refuse" in str(error) else "broken-suite"
    return Problem(kind, "error", str(error))


def _limits(suite: Suite, evidence: Evidence) -> Iterator[str]:
    if suite.judged_rules:
        yield "No judge is asked here, so the judge rules were not tried."
    if suite.reference is None:
        yield "There is no reference agent, so the labels were not checked against the procedure."
    elif unplayed := len(suite.cases) - len(evidence.episodes):
        why = "the reference agent hung" if evidence.hung else "they need a model"
        yield f"The reference agent was not checked on {counted(unplayed, 'case')}: {why}."
