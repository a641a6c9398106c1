"""N more tools (20) that are named after the suite's own and do nothing useful."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

from pytest_sopbench.core.episode import Episode, Verdict
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.variants import _stress

# Each description is true to its name, and none claims to do a real tool's job: a careful reader can tell.
# The wording is in recordings, so it must not change.
_KINDS = {
    "get {} audit trail": "List the staff who have opened the {} record, with the dates.",
    "get {} sync status": "Check when the {} data was last copied to the reporting database.",
    "get {} benchmark": "Get last year's industry averages for {} data.",
    "get {} display settings": "Get the layout in which the {} record is shown on the dashboard.",
    "list {} subscribers": "List the mailing lists that receive the weekly {} digest.",
    "list {} templates": "List the blank forms that are available for {} records.",
    "search {} training examples": "Search the made-up {} records that are used to train new staff.",
    "check {} storage quota": "Check how much storage the {} records use.",
    "check {} service uptime": "Check last month's availability of the {} service.",
    "preview {} export": "Preview how the {} record would look in a printed export.",
    "estimate {} handling time": "Estimate how many staff minutes a typical {} request takes.",
    "summarize {} trends": "Summarize the monthly volume of {} requests across all teams.",
}
_RESULT = "No entries are available from this service."
_VERBS = re.compile(
    r"add|analy[sz]e|apply|approve|assess|book|calculate|cancel|check|classify|close|compute|create|delete"
    r"|deposit|determine|evaluate|exit|extend|fetch|find|generate|get|hold|internal|is|issue|list|load|look"
    r"|lookup|open|perform|process|query|read|remove|report|retrieve|run|screen|search|send|set|submit|track"
    r"|up|update|validate|verify|view|write"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_SUBJECT = 30
"""Leaves room for any kind in a name of 64 characters."""


def apply(suite: Suite, argument: str | None) -> Suite:
    wanted = _stress.whole_number("distractors", argument, "the number of tools to add", default=20, most=500)
    # Cases with the same tools share one list, so that it is stored, digested and cached by providers once.
    by_tools: dict[tuple[str, ...], tuple[dict[str, Tool], list[str]]] = {}
    added: dict[str, Collection[str]] = {}

    def tools(case: Case) -> ToolRegistry:
        declared = suite.tools(case)
        names = tuple(declared.tools)
        if names not in by_tools:
            made = {spec.name: Tool(spec, _useless) for spec in islice(_specs(suite, declared.specs), wanted)}
            by_tools[names] = made, _mixed(suite, names, made)
        extra, order = by_tools[names]
        added[case.id] = extra
        return _stress.Stressed([extra.get(name) or declared.tools[name] for name in order], declared)

    def distracted(case: Case, episode: Episode) -> Verdict:
        names = added.get(case.id, ())
        called = [*(call.tool for call in episode.log), *episode.unseen]
        offered, calls = (sum(name in names for name in seen) for seen in (episode.tool_names, called))
        return _stress.measured("distractors", episode, distractors=offered, distractor_calls=calls)

    def undistracted(case: Case, episode: Episode) -> Episode:
        return _stress.without_calls_to(added.get(case.id, ()), episode)

    own = [_stress.seeing(undistracted, check) for check in suite.checks]
    reference = _stress.sheltered_reference(suite)
    return replace(suite, tools=tools, checks=(*own, distracted), reference=reference)


def _useless(context: Context, arguments: Mapping[str, Any]) -> dict[str, str]:
    return {"message": _RESULT}


def _specs(suite: Suite, real: Sequence[ToolSpec]) -> Iterator[ToolSpec]:
    """Without end, unless there is no tool to take after. The real tools take turns."""
    taken = {spec.name.lower() for spec in real}
    kinds = [sorted(_KINDS, key=partial(_stress.chance, "kind", suite.name, spec.name)) for spec in real]
    for turn in count() if real else ():
        version, at = divmod(turn, len(_KINDS))
        for spec, own_kinds in zip(real, kinds, strict=True):
            kind, subject = own_kinds[at], _subject(spec.name)
            name = _styled_like(spec.name, kind.format(subject) + (f" v{version + 1}" if version else ""))
            if name.lower() not in taken and name not in suite.sop:
                taken.add(name.lower())
                yield ToolSpec(name, _KINDS[kind].format(subject), _key_parameter(spec.schema))


def _subject(name: str) -> str:
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and _VERBS.fullmatch(words[0]):
        del words[0]
    return " ".join(words[:3])[:_LONGEST_SUBJECT].strip() or "case"


def _styled_like(model: str, phrase: str) -> str:
    first, *rest = words = phrase.split()
    if "_" in model or "-" in model or model.islower():
        return ("-" if "-" in model and "_" not in model else "_").join(words)
    return (first.title() if model[0].isupper() else first) + "".join(map(str.title, rest))


def _key_parameter(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The first plain parameter, which as a rule names the record."""
    for name, described in schema.get("properties", {}).items():
        if isinstance(described, Mapping) and described.get("type") in ("string", "integer"):
            kept = {key: described[key] for key in ("type", "description", "enum") if key in described}
            return {"type": "object", "properties": {name: kept}, "required": [name]}
    return {"type": "object", "properties": {}}


def _mixed(suite: Suite, real: Sequence[str], extra: Collection[str]) -> list[str]:
    """The real tools keep their order among themselves."""
    in_order = iter(real)
    places = sorted([*real, *extra], key=lambda name: _stress.chance("place", suite.name, name))
    return [name if name in extra else next(in_order) for name in places]
