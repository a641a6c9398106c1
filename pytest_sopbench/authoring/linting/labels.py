"""Lint rules on the cases: their labels, their number, and what the reference agent makes of them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from pytest_sopbench.authoring.linting.evidence import Evidence, Problem, case_ids, error_if, probe
from pytest_sopbench.checks.evaluate import constant_answer, evaluate, label_of, without_judge
from pytest_sopbench.core.clauses import clauses_of, ids_by_name
from pytest_sopbench.core.formatting import counted, listed, percent, threshold
from pytest_sopbench.core.json_data import canonical_json, plain, shorten
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.gates.stats import Z
from pytest_sopbench.gates.summary import best_constant
from pytest_sopbench.loaders.anchors import format_of
from pytest_sopbench.reports.coverage import unreached

HIGH_FLOOR = 0.6
SHOWN = 5


def conflicting(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    """Cases that an agent cannot tell apart, and that want different answers."""

    def told(case: Case) -> object:
        # With no tool to look it up in, an id tells the agent nothing.
        kept = {
            name: value
            for name, value in case.inputs.items()
            if evidence.tools
            or len(case.inputs) == 1
            or value != case.id
            or not heading_key(name).endswith("id")
        }
        return [kept, case.message, case.sop, case.private if suite.user else None]

    groups = _in_conflict([list(suite.cases)], told)
    # Amazon's tools never see the case, only the arguments that come from its inputs.
    if evidence.tools and format_of(suite.path) != "amazon":
        groups = _in_conflict(groups, lambda case: _found_out(suite, evidence, case))
    if groups:
        examples = listed([" against ".join(_one_of_each(group)) for group in groups], 3)
        message = (
            f"In {counted(len(groups), 'group')} of cases the agent is told the same and must answer "
            f"differently: {examples}. Correct the labels, or add the input that tells the cases apart."
        )
        yield Problem("conflicting-labels", "error", message)


def _in_conflict(groups: Iterable[list[Case]], key: Callable[[Case], object]) -> list[list[Case]]:
    alike: defaultdict[tuple[int, str], list[Case]] = defaultdict(list)
    for number, group in enumerate(groups):
        for case in group:
            alike[number, canonical_json(plain(key(case)))].append(case)
    return [group for group in alike.values() if len(group) > 1 and len(set(map(label_of, group))) > 1]


def _found_out(suite: Suite, evidence: Evidence, case: Case) -> object:
    """What the tools say of a case; where they could not all be asked, all that they might read."""
    if case.id in evidence.episodes:
        return [call.text for call in evidence.episodes[case.id].log]
    registry = suite.tools(case)
    state, trace = plain(registry.context.state), probe(case, registry, registry.specs)
    if trace.guessed or any(call.error for call in trace.calls):
        data = {
            name: value for name, value in case.data.items() if value != case.id and name not in case.tags
        }
        return [state, data, case.private]
    return [call.text for call in trace.calls]


def _one_of_each(group: list[Case]) -> list[str]:
    return list({label_of(case): case.id for case in group}.values())[:2]


def high_floor(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    constants = [constant_answer(suite, case, evidence.episodes.get(case.id)) for case in suite.cases]
    constant, count = best_constant(constants)
    if not count:
        return
    floor, gate = count / len(constants), suite.min_tsr
    passes = gate is not None and floor >= gate
    if floor > HIGH_FLOOR or passes:
        labels = suite.cases[constants.index(constant)].expected.values()
        answer = shorten(", ".join(map(repr, labels)), 80) if suite.constant is None else ""
        message = (
            f"{f'Always answering {answer}' if answer else 'A constant answer with no work'} scores "
            f"{percent(floor)} ({count} of {len(constants)})"
            f"{f', which passes the gate of {threshold(gate or 0)}' if passes else ''}. "
            "Add cases with other outcomes."
        )
        yield Problem("high-floor", error_if(passes and floor > HIGH_FLOOR), message)


def too_few_cases(suite: Suite) -> Iterator[Problem]:
    """A gate needs enough cases for a perfect run's 95% interval to clear it."""
    for key, gate in (("min_tsr", suite.min_tsr), ("min_ecr", suite.min_ecr)):
        # A gate of 100% claims no rate: it only asks that every case pass.
        needed = math.ceil(Z * Z * gate / (1 - gate)) if gate is not None and gate < 1 else 0
        if len(suite.cases) < needed:
            message = (
                f"With {counted(len(suite.cases), 'case')}, even a perfect run cannot show {key} = "
                f"{threshold(gate or 0)} at 95% confidence. That takes {needed} cases: add some."
            )
            yield Problem("too-few-cases", "warning", message, key)


def mismatches(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    played = (case for case in suite.cases if case.id in evidence.episodes)
    judged = ((case, evaluate(suite, case, without_judge(evidence.episodes[case.id]))) for case in played)
    missed = [(case, result.reason) for case, result in judged if result.status != "passed"]
    for case, reason in missed[:SHOWN]:
        where = f"{case.id} ({case.place})" if case.place else case.id
        message = f"The reference agent fails {where}: {shorten(reason, 300)}. Correct the case or the code."
        yield Problem("reference-mismatch", "error", message, case.id)
    if rest := [case for case, _ in missed[SHOWN:]]:
        message = f"The reference agent fails {counted(len(rest), 'more case')}: {case_ids(rest)}."
        yield Problem("reference-mismatch", "error", message)


def uncovered_clauses(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    marks = {name: episode.clauses for name, episode in evidence.episodes.items()}
    paths = [case.clauses or marks.get(case.id, ()) for case in suite.cases]
    clauses = clauses_of(suite.sop, suite.procedures)
    # A case whose path is not known might reach any clause.
    is_known = suite.reference is None or all(case.clauses or case.id in marks for case in suite.cases)
    for clause in unreached(clauses, paths) if is_known else ():
        message = f"No case reaches clause {clause.id} ({shorten(clause.text, 70)!r}). Add one, or mark it."
        yield Problem("uncovered-clause", "warning", message, clause.id)
    if unknown := sorted({name for path in paths for name in path} - ids_by_name(clauses).keys()):
        message = (
            f"Cases are marked with {listed(unknown)}, and {suite.sop_name} has no such clause. "
            "Use a step's number, a heading's words, or HEADING.2 for a heading's second bullet."
        )
        yield Problem("uncovered-clause", "warning", message)
