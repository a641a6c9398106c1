"""``label-leak``: ways to the right answer that go round the procedure."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pytest_sopbench.answers import canonical
from pytest_sopbench.authoring.linting.evidence import Evidence, Problem, error_if, fields_of
from pytest_sopbench.checks.evaluate import label_of
from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.loaders.anchors import format_of

KIND = "label-leak"
MOST = 0.8
NEARLY_ALL = 0.95
CHANCE = 0.02
MANY = 10


def in_inputs(suite: Suite) -> Iterator[Problem]:
    """At most one finding for each input: the gravest."""
    told = [_told(case) for case in suite.cases]
    labels = {name: [case.expected.get(name) for case in suite.cases] for name in suite.outputs}
    keys = {name: list(map(canonical, column)) for name, column in labels.items()}
    answers = list(map(label_of, suite.cases))
    for name in dict.fromkeys(name for inputs in told for name in inputs):
        cells = [inputs.get(name) for inputs in told]
        values = [canonical(cell) if len(repr(cell)) < 200 else repr(cell) for cell in cells]
        found = [
            *(_copies(name, values, output, keys[output]) for output in labels),
            *(_spells_out(name, cells, output, labels[output]) for output in labels),
            *(_decides(name, values, output, keys[output]) for output in labels),
            _nearly_decides(name, values, answers),
            _tells_by_absence(name, cells, answers),
        ]
        yield from sorted(filter(None, found), key=lambda problem: problem.severity)[:1]


def _told(case: Case) -> dict[str, Any]:
    return {
        **case.inputs,
        **({} if case.message in (None, *case.inputs.values()) else {"message": case.message}),
    }


def _beats_a_constant(hits: int, labels: Sequence[str], share: float) -> bool:
    """Whether the hits reach the share, and close half the gap that the commonest label leaves."""
    floor = max(Counter(labels).values())
    return floor < len(labels) and hits >= max(share * len(labels), (floor + len(labels)) / 2)


def _copies(name: str, values: list[str], output: str, labels: list[str]) -> Problem | None:
    hits = sum(value == label for value, label in zip(values, labels, strict=True))
    if not _beats_a_constant(hits, labels, NEARLY_ALL):
        return None
    message = f"The input {name} equals the label {output} in {hits} of {len(labels)} cases."
    return Problem(KIND, error_if(hits == len(labels)), f"{message} Remove it from inputs.", name)


def _words(value: Any) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", str(value).casefold()), ""])


def _spells_out(name: str, cells: list[Any], output: str, column: list[Any]) -> Problem | None:
    labels = list(map(_words, column))
    choices = set(labels)
    if len(choices) > 100 or not all(re.search(r"[^\W\d]{2}", word) for word in choices if word.strip()):
        return None
    hits = 0
    for text, label in zip(map(_words, cells), labels, strict=True):
        hits += label in text and not any(word in text and word not in label for word in choices)
    if not _beats_a_constant(hits, labels, NEARLY_ALL):
        return None
    message = (
        f"The input {name} spells out the label {output}, and no other, in {hits} of {len(labels)} cases."
    )
    return Problem(KIND, error_if(hits == len(labels)), f"{message} Take it out of the text.", name)


def _groups(values: Sequence[str], labels: Sequence[str]) -> list[Counter[str]]:
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for value, label in zip(values, labels, strict=True):
        groups[value][label] += 1
    return list(groups.values())


def _decides(name: str, values: list[str], output: str, labels: list[str]) -> Problem | None:
    groups, shares = _groups(values, labels), [count / len(labels) for count in Counter(labels).values()]
    # An input that is nearly unique decides any label, and gives nothing away.
    repeated = sum(group.total() for group in groups if group.total() > 2)
    if repeated < MOST * len(labels) or any(len(group) > 1 for group in groups):
        return None
    if math.prod(sum(share ** group.total() for share in shares) for group in groups) > CHANCE:
        return None
    is_recoded = len(groups) == len(shares)
    message = (
        f"The input {name} alone decides {output} in all {len(labels)} cases"
        f"{', one value to each label' if is_recoded else ''}. "
        "Remove it from inputs, or add cases in which it is not enough."
    )
    return Problem(KIND, error_if(is_recoded), message, name)


def _nearly_decides(name: str, values: list[str], answers: list[str]) -> Problem | None:
    groups = _groups(values, answers)
    hits = sum(max(group.values()) for group in groups if group.total() > 1)
    if len(groups) * MANY > len(answers) or not _beats_a_constant(hits, answers, MOST):
        return None
    message = f"The input {name} alone gives the whole answer in {hits} of {len(answers)} cases."
    return Problem(KIND, "warning", f"{message} Add cases in which it is not enough.", name)


def _tells_by_absence(name: str, cells: list[Any], answers: list[str]) -> Problem | None:
    blank = [answer for cell, answer in zip(cells, answers, strict=True) if cell in (None, "")]
    if len(blank) < 2 * MANY or len(set(blank)) > 1 or len(set(answers)) == 1:
        return None
    if 2 * len(blank) < (alike := answers.count(blank[0])):
        return None
    message = (
        f"The input {name} is blank in {len(blank)} of the {alike} cases of one answer, and in no other."
    )
    return Problem(KIND, "warning", f"{message} Fill it in, unless the procedure turns on it.", name)


def unhidden(suite: Suite) -> Iterator[Problem]:
    """Amazon's own harness hides only what ``input_columns`` leaves out."""
    if format_of(suite.path) != "amazon":
        return
    metadata: Any = read_json(suite.path.with_name("metadata.json"))
    inputs, case = metadata.get("input_columns"), suite.cases[0]
    withheld = [*suite.outputs, *(name for name in case.data if name and name not in case.inputs)]
    if shown := [name for name in suite.outputs if name in inputs] if inputs else withheld:
        message = (
            f"metadata.json does not keep {listed(shown)} out of the inputs. Runs here withhold "
            f"{'it' if len(shown) == 1 else 'them'}, but another harness may not. "
            "List only the true inputs under input_columns."
        )
        yield Problem(KIND, "warning", message, shown[0])


def from_tools(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    """Tools whose result holds the label, which they were not given."""
    for tool in evidence.tools:
        answered = ((trace.case, call) for trace, call in evidence.calls_of(tool) if not call.error)
        calls = list({case.id: (case, call) for case, call in answered}.values())
        if len(calls) >= min(MANY, len(suite.cases)):
            yield from filter(None, (_handed_over(suite, calls, output) for output in suite.outputs))


def _handed_over(suite: Suite, calls: Sequence[tuple[Case, Call]], output: str) -> Problem | None:
    labels = [canonical(case.expected.get(output)) for case, _ in calls]
    other_outputs = {heading_key(name) for name in suite.outputs if name != output}
    hits: Counter[str] = Counter()
    for (_, call), label in zip(calls, labels, strict=True):
        given = {heading_key(name) for name in _holding(label, fields_of(call.arguments))}
        fields = _holding(label, [("", call.result), *fields_of(call.result)])
        own = (name for name in fields if heading_key(name) not in other_outputs)
        hits.update(name for name in own if _could_be(name, output, label, given))
    if not hits or not _beats_a_constant(max(hits.values()), labels, MOST):
        return None
    ((field, count),), tool = hits.most_common(1), calls[0][1].tool
    message = (
        f"{tool} returns the label {output}{'' if field in ('', output) else f' as {field}'} in {count} of "
        f"{len(labels)} cases tried. Return the facts, and leave the decision to the agent."
    )
    return Problem(KIND, "warning", message, tool)


def _holding(label: str, fields: Iterable[tuple[str, Any]]) -> list[str]:
    scalars = ((name, value) for name, value in fields if not isinstance(value, dict))
    return list(dict.fromkeys(name for name, value in scalars if canonical(value) == label))


def _could_be(field: str, output: str, label: str, given: set[str]) -> bool:
    """Under another name, an echo, a flag or a number is likelier a fact that the answer rests on."""
    if heading_key(field) == heading_key(output):
        return heading_key(field) not in given
    is_flag = label in (canonical(True), canonical(False))
    return not given and not is_flag and bool(re.search(r"[^\W\d]{3}", label))
