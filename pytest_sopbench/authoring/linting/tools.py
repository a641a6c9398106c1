"""``missing-tool``, ``stub-tool`` and ``volatile-tool``."""

import ast
import datetime
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from pytest_sopbench.authoring.linting.evidence import Evidence, Problem, Trace, attempt, error_if, values_of
from pytest_sopbench.checks.reference import refusal_of
from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.core.json_data import canonical_json, plain, shorten
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.files.modules import definition_of
from pytest_sopbench.files.text import read_text
from pytest_sopbench.loaders.anchors import format_of

REPEATS = 8

_CLOCK = "returns the present date or time"
_NO_SUCH_TOOL = re.compile(
    r"invalid|unknown|unsupported|no such|not (found|supported)|no attribute|KeyError", re.I
)
_NAME = r"`([A-Za-z][a-z0-9]*(?:_\w+|[A-Z]\w*))"
_NAMED_AS_A_TOOL = re.compile(rf"\b(?:[Cc]all|[Ii]nvoke|[Tt]ool) {_NAME}[`(]|{_NAME}` tool\b")
_CRASH = re.compile(r"(Key|Name|Attribute|Index|Import|ModuleNotFound|FileNotFound|UnboundLocal)Error: ")


def complaint(call: Call) -> str:
    """The error that a call raised or returned, if any."""
    result = call.result
    return str(result.get("error") or "") if isinstance(result, dict) else ""


def missing(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    for name in evidence.tools:
        if refusal := _refusal(name, evidence):
            message = (
                f"{name} is declared, but the code has no such tool ({refusal}). Write it, or remove it."
            )
            yield Problem("missing-tool", "error", message, name)
    called = {call.tool: call for episode in evidence.episodes.values() for call in episode.log}
    for name, call in called.items():
        if refusal_of(call) == "name":
            message = f"The reference agent calls {name}, which is not a tool. Add it, or correct the name."
            yield Problem("missing-tool", "error", message, name)
    for name in _promised(suite):
        if name not in evidence.tools and name not in called:
            message = (
                f"{suite.sop_name} says to call {name}, which is not a tool. Add it, or correct the name."
            )
            yield Problem("missing-tool", "warning", message, name)


def _refusal(name: str, evidence: Evidence) -> str | None:
    """What a dispatcher says when it does not know the name, whatever the arguments."""
    said = {complaint(call) for _, call in evidence.calls_of(name)}
    if len(said) != 1 or evidence.tools[name].function is not None:
        return None
    (text,) = said
    is_refusal = name in text and _NO_SUCH_TOOL.search(text) and not text.startswith("TypeError")
    return shorten(text, 100) if is_refusal else None


def _promised(suite: Suite) -> list[str]:
    """The names in code type that the procedure says to call, less those that the agent brings."""
    text = "\n".join([suite.sop, *suite.procedures.values()])
    names = dict.fromkeys(first or second for first, second in _NAMED_AS_A_TOOL.findall(text))
    settings = read_text(suite.path) if format_of(suite.path) == "native" else ""
    columns = values_of(suite.cases[0])
    return [name for name in names if name not in settings and heading_key(name) not in columns]


def stubs(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    for name, tool in evidence.tools.items():
        traced = list(evidence.calls_of(name))
        calls, returned = [call for _, call in traced], [call for _, call in traced if not call.error]
        tried = f"in {counted(len(calls), 'call')}"
        if tool.function is not None and _has_no_body(tool.function):
            yield Problem("stub-tool", "error", f"{name} has no body. Write it, or remove it.", name)
        elif calls and all(complaint(call).startswith("NotImplementedError") for call in calls):
            yield Problem("stub-tool", "error", f"{name} is not implemented. Write it, or remove it.", name)
        elif returned and all(call.result in (None, {}) for call in returned):
            if not _is_an_action(suite, tool.function, traced):
                message = f"{name} returned nothing {tried}. Make it return a result, or remove it."
                yield Problem("stub-tool", error_if(tool.function is None), message, name)
        elif calls and not _refusal(name, evidence) and all(_crashed(*pair) for pair in traced):
            message = f"{name} only failed {tried} ({shorten(complaint(calls[0]), 100)}). Correct it."
            yield Problem("stub-tool", "error", message, name)


def _crashed(trace: Trace, call: Call) -> bool:
    return call.error and call.tool not in trace.guessed and bool(_CRASH.match(complaint(call)))


def _has_no_body(function: Callable[..., Any]) -> bool:
    definition = definition_of(function)
    if definition is None:
        return False
    body = definition.body[1:] if ast.get_docstring(definition) is not None else definition.body
    idle = r"pass|\.\.\.|return( None| \{\})?|raise NotImplementedError.*"
    return all(re.fullmatch(idle, ast.unparse(statement)) for statement in body)


def _is_an_action(
    suite: Suite, function: Callable[..., Any] | None, traced: list[tuple[Trace, Call]]
) -> bool:
    """Whether a tool that returns nothing is meant to: it says so, or it changes the state."""
    if getattr(function, "__annotations__", {}).get("return", ...) in (None, "None"):
        return True
    for trace, call in [pair for pair in traced if not pair[1].error][:REPEATS]:
        registry = suite.tools(trace.case)
        if not registry.context.state and function is None:
            return False
        for earlier in trace.calls[: trace.calls.index(call)]:
            attempt(registry, earlier.tool, earlier.arguments)
        before = plain(registry.context.state)
        attempt(registry, call.tool, call.arguments)
        if plain(registry.context.state) != before:
            return True
    return False


def volatile(suite: Suite, evidence: Evidence) -> Iterator[Problem]:
    causes: dict[str, str] = {}
    for trace in evidence.traces:
        for name, cause in _changes(suite, trace) if trace.calls else ():
            if causes.get(name, _CLOCK) == _CLOCK:
                causes[name] = cause
    for name in [name for name, cause in causes.items() if cause == _CLOCK]:
        # A date worked out from the case, such as a deadline, can fall on today in a few cases.
        texts = [call.text for _, call in evidence.calls_of(name) if not call.error]
        if 2 * sum(_reads_the_clock(text, "") for text in texts) <= len(texts):
            del causes[name]
    for name, tool in evidence.tools.items():
        if name in causes and not tool.volatile:
            fix = "Its recordings would go stale. Make it repeatable, or declare it: @tool(volatile=True)."
            yield Problem("volatile-tool", "error", f"{name} {causes[name]}. {fix}", name)
        elif name in causes and suite.tools_version is not None:
            # Such a suite counts every tool as volatile, so its author has not owned up to this one.
            fix = "Replay uses the recorded result, but live runs differ by chance. Make it repeatable."
            yield Problem("volatile-tool", "warning", f"{name} {causes[name]}. {fix}", name)


def _changes(suite: Suite, trace: Trace) -> Iterator[tuple[str, str]]:
    registry = suite.tools(trace.case)
    known = canonical_json(plain([trace.case.data, trace.case.inputs, registry.context.state]))
    for call in trace.calls:
        if attempt(registry, call.tool, call.arguments).text != call.text:
            yield call.tool, f"gave two results for the same call in case {trace.case.id}"
            if registry.context.state:
                return  # From here on, the calls meet another state.
        elif _reads_the_clock(call.text, known + canonical_json(call.arguments)):
            yield call.tool, _CLOCK


def _reads_the_clock(text: str, known: str) -> bool:
    """A repeated call cannot show a clock that ticks by the second or the day."""
    days = {datetime.date.today(), datetime.datetime.now(datetime.UTC).date()}
    found = [day.isoformat() for day in days if day.isoformat() in text]
    found += [stamp for stamp in re.findall(r"\b\d{10}\b", text) if abs(int(stamp) - time.time()) < 600]
    return any(stamp not in known for stamp in found)
