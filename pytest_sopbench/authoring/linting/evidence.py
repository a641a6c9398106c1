"""What the lint rules share: one run of the suite's own code to read, and the problems that they report."""

import ast
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from pytest_sopbench.checks.evaluate import label_of
from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import Finished, Incomplete, SuiteError, TimedOut
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.json_data import plain
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.declare import Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.llm.models import NoModel
from pytest_sopbench.runner.play import ModelAccess, play

Severity = Literal["error", "warning"]
PROBED_CASES = 24
TIME_LIMIT = 30.0

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PLACEHOLDERS: Mapping[str, Any] = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


@dataclass(frozen=True)
class Problem:
    """One fault. ``subject`` is the tool or column at fault, if there is one."""

    kind: str
    severity: Severity
    message: str
    subject: str | None = None


def error_if(condition: object) -> Severity:
    return "error" if condition else "warning"


def case_ids(cases: Iterable[Case]) -> str:
    return listed([case.id for case in cases], 3)


@dataclass(frozen=True)
class Trace:
    """Calls made in order on one case's fresh tools."""

    case: Case
    calls: tuple[Call, ...]
    guessed: frozenset[str] = frozenset()
    """The tools that were given a placeholder, for want of a value in the case."""


@dataclass(frozen=True)
class Evidence:
    """What the reference agent and the tools did."""

    tools: Mapping[str, Tool]
    episodes: Mapping[str, Episode]
    """The reference agent's, by case id."""
    traces: Sequence[Trace]
    """The reference agent's calls, then calls of the tools that it never uses."""
    hung: bool = False

    def calls_of(self, tool: str) -> Iterator[tuple[Trace, Call]]:
        return ((trace, call) for trace in self.traces for call in trace.calls if call.tool == tool)


def gather(suite: Suite) -> Evidence:
    episodes, hung = _reference_episodes(suite)
    traces = [Trace(case, episodes[case.id].log) for case in suite.cases if case.id in episodes]
    used = {call.tool for trace in traces for call in trace.calls}
    tools: dict[str, Tool] = {}
    for case in sample(suite.cases):
        registry = suite.tools(case)
        coded = {name: tool for name, tool in registry.tools.items() if not tool.from_a_log}
        tools |= coded
        traces.append(probe(case, registry, [tool.spec for name, tool in coded.items() if name not in used]))
    return Evidence(tools, episodes, traces, hung)


def sample(cases: Sequence[Case]) -> Sequence[Case]:
    """Cases spread evenly through the labels, so that each label has about its true share."""
    ordered, count = sorted(cases, key=label_of), min(len(cases), PROBED_CASES)
    return [ordered[math.floor((n + 0.5) * len(cases) / count)] for n in range(count)]


class _WatchedNoModel(NoModel):
    """Notes whether the reference agent asked for a model."""

    was_wanted = False

    def complete(self, messages: object, tools: Sequence[ToolSpec] = ()) -> Message:
        self.was_wanted = True
        return super().complete(messages, tools)


def _reference_episodes(suite: Suite) -> tuple[dict[str, Episode], bool]:
    episodes: dict[str, Episode] = {}
    if suite.reference is None:
        return episodes, False
    for case in suite.cases:
        model = _WatchedNoModel()
        models, limit = ModelAccess(model, model), TimeLimit(TIME_LIMIT)
        episode, ending = play(suite, case, suite.reference(), suite.tools(case), models, limit)
        if model.was_wanted:
            continue
        if ending is not None and not isinstance(ending, Incomplete):
            raise ending
        episodes[case.id] = replace(episode, reference=episode)
        if isinstance(ending, TimedOut):
            return episodes, True
    return episodes, False


def properties_of(spec: ToolSpec) -> dict[str, Mapping[str, Any]]:
    found = spec.schema.get("properties")
    named = found.items() if isinstance(found, Mapping) else ()
    return {name: schema if isinstance(schema, Mapping) else {} for name, schema in named}


def required_of(spec: ToolSpec) -> list[str]:
    found = spec.schema.get("required")
    return [name for name in properties_of(spec) if isinstance(found, list) and name in found]


def values_of(case: Case) -> dict[str, Any]:
    """The case's cells, all but its labels, by ``heading_key``."""
    return {heading_key(name): value for name, value in (*case.data.items(), *case.inputs.items())}


def arguments_for(spec: ToolSpec, values: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the values supply. A blank supplies none."""
    found = ((name, values.get(heading_key(name)), schema) for name, schema in properties_of(spec).items())
    return {name: coerced(value, schema) for name, value, schema in found if value not in (None, "")}


def coerced(value: Any, schema: Mapping[str, Any]) -> Any:
    """A cell as the type that the schema asks for, where it reads as one; else as it is."""
    types = _types(schema)
    if type(value) in (int, float) and types == ["string"]:
        return str(value)
    if not isinstance(value, str) or "string" in types:
        return plain(value)
    if "boolean" in types and value.lower() in _TRUTH:
        return _TRUTH[value.lower()]
    readers = (int, float) if {"integer", "number"} & set(types) else (json.loads, ast.literal_eval)
    for read in readers if types else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return plain(read(value))
    return value


def _types(schema: Mapping[str, Any]) -> list[str]:
    declared = schema.get("type", [])
    choices = (
        choice for key in ("anyOf", "oneOf") for choice in schema.get(key, ()) if isinstance(choice, Mapping)
    )
    own = declared if isinstance(declared, list) else [declared]
    return [*map(str, own), *(name for choice in choices for name in _types(choice))]


def placeholder(schema: Mapping[str, Any]) -> Any:
    if isinstance(schema.get("enum"), list) and schema["enum"]:
        return schema["enum"][0]
    return schema.get("default", _PLACEHOLDERS.get(next(iter(_types(schema)), ""), "example"))


def probe(case: Case, registry: ToolRegistry, specs: Sequence[ToolSpec]) -> Trace:
    """Call each tool once: first those that lack no argument, since their results may supply the rest."""
    values, waiting, guessed = values_of(case), list(specs), set()

    def lacking(spec: ToolSpec) -> list[str]:
        return [name for name in required_of(spec) if values.get(heading_key(name)) in (None, "")]

    while waiting:
        spec = min(waiting, key=lambda spec: len(lacking(spec)))
        waiting.remove(spec)
        guesses = {name: placeholder(properties_of(spec)[name]) for name in lacking(spec)}
        if guesses:
            guessed.add(spec.name)
        call = attempt(registry, spec.name, {**arguments_for(spec, values), **guesses})
        for name, value in fields_of(call.result) if not call.error else ():
            values.setdefault(heading_key(name), value)
    return Trace(case, tuple(registry.log), frozenset(guessed))


def attempt(registry: ToolRegistry, name: str, arguments: Mapping[str, Any]) -> Call:
    try:
        return TimeLimit(TIME_LIMIT).run(lambda: registry.run(name, arguments))
    except Finished:
        return registry.log[-1]
    except TimedOut:
        raise SuiteError(f"the tool {name} ran for over {TIME_LIMIT:g} s. Make it return sooner.") from None


def fields_of(result: Any) -> Iterator[tuple[str, Any]]:
    """Every named value in a result, the outer ones first."""
    if isinstance(result, dict):
        yield from result.items()
        for value in result.values():
            yield from fields_of(value)
