"""A share of tool calls (20%) meets a passing fault, which trying again overcomes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_sopbench.checks.rules.actions import ActionCheck
from pytest_sopbench.checks.rules.rule import Rule
from pytest_sopbench.core.episode import Call, Episode, Verdict
from pytest_sopbench.core.errors import ToolError
from pytest_sopbench.core.json_data import canonical_json
from pytest_sopbench.core.messages import Message
from pytest_sopbench.core.suite import Case, Check, Suite
from pytest_sopbench.core.tools.declare import Context, Tool
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.loaders.variants import _stress

# The wording is in recordings, so it must not change.
_CAUSES = (
    "The request timed out.",
    "The service is temporarily unavailable (503).",
    "Too many requests (429).",
    "The connection was reset.",
)
_ADVICE = "The call had no effect; please try again."
_MOST_RUNNING = 2


def apply(suite: Suite, argument: str | None) -> Suite:
    rate = _stress.share("tool-faults", argument, "calls that fail", default=0.2)

    def tools(case: Case) -> ToolRegistry:
        declared = suite.tools(case)
        faulty = [_faulty(tool, rate, suite.name, case.id) for tool in declared.tools.values()]
        return _stress.Stressed(faulty, declared)

    own = [_stress.seeing(partial(_without_faults, _governed(check)), check) for check in suite.checks]
    return replace(
        suite,
        tools=tools,
        checks=(*own, _faults),
        reference=_stress.sheltered_reference(suite, _until_through),
        is_over=suite.is_over and _not_counting_faults(suite.is_over),
    )


def _faulty(tool: Tool, rate: float, *seed: str) -> Tool:
    """Counted for each set of arguments, so that calls made at once meet the same faults in any order."""
    attempts: Counter[str] = Counter()
    running: Counter[str] = Counter()

    def run(context: Context, arguments: Mapping[str, Any]) -> Any:
        call = canonical_json(arguments)
        attempts[call] += 1
        drawn = _stress.chance("fault", *seed, tool.spec.name, call, attempts[call])
        if drawn < rate and running[call] < _MOST_RUNNING:
            running[call] += 1
            raise ToolError(f"{_CAUSES[int(drawn / rate * len(_CAUSES))]} {_ADVICE}")
        running[call] = 0
        return tool.run(context, arguments)

    return replace(tool, run=run)


def _is_fault(call: Call) -> bool:
    return call.error and _ADVICE in call.text


def _until_through(tools: ToolRegistry, name: str, arguments: Any) -> Call:
    while _is_fault(call := tools.run(name, arguments)):
        pass
    return call


def _repeats(log: Sequence[Call], at: int) -> list[Call]:
    first, *later = log[at:]
    return [call for call in later if call.tool == first.tool and call.arguments == first.arguments]


def _governed(check: Check) -> set[str]:
    """The tools whose every attempt the check judges."""
    if isinstance(check, ActionCheck):
        return {action.pattern.tool for action in check.actions}
    return {check.pattern.tool} if isinstance(check, Rule) else set()


def _without_faults(governed: set[str], case: Case, episode: Episode) -> Episode:
    """A fault must not hide an attempt: one that was given up stays, as does one that may have come too soon.

    Rules let such a failed call use up nothing.
    """
    log = episode.log

    def is_replaced(at: int, call: Call) -> bool:
        return _is_fault(call) and bool(_repeats(log[: at + 2] if call.tool in governed else log, at))

    return replace(episode, log=tuple(call for at, call in enumerate(log) if not is_replaced(at, call)))


def _faults(case: Case, episode: Episode) -> Verdict:
    met = [at for at, call in enumerate(episode.log) if _is_fault(call)]
    overcome = sum(not all(map(_is_fault, _repeats(episode.log, at))) for at in met)
    return _stress.measured("tool-faults", episode, tool_faults=len(met), tool_faults_overcome=overcome)


def _not_counting_faults(is_over: Callable[[Sequence[Message]], bool]) -> Callable[[Sequence[Message]], bool]:
    """A suite's own limit on turns and calls leaves out faults, and the turns that retry them."""

    def is_over_without_faults(history: Sequence[Message]) -> bool:
        kept: list[Message] = []
        retrying = False
        for message in history:
            if message.role in ("tool", "user") and _ADVICE in message.text:
                retrying = True
            elif message.role == "assistant" and retrying:
                retrying = False
            else:
                kept.append(message)
        return is_over(kept)

    return is_over_without_faults
