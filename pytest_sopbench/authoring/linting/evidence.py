"""Runs a suite's own code once, for all the rules to read."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pytest_sopbench.authoring.linting import probes
from pytest_sopbench.authoring.linting.probes import Trace
from pytest_sopbench.checks.evaluate import label_of
from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import Incomplete, TimedOut
from pytest_sopbench.core.messages import Message, ToolSpec
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.time_limit import TimeLimit
from pytest_sopbench.core.tools.declare import Tool
from pytest_sopbench.runner.play import NoModel, play

PROBED_CASES = 24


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
        tools |= registry.tools
        traces.append(
            probes.probe(case, registry, [each for each in registry.specs if each.name not in used])
        )
    return Evidence(tools, episodes, traces, hung)


def sample(cases: Sequence[Case]) -> Sequence[Case]:
    """Cases spread evenly through the labels, so that each label has about its true share."""
    ordered, count = sorted(cases, key=label_of), min(len(cases), PROBED_CASES)
    return [ordered[math.floor((n + 0.5) * len(cases) / count)] for n in range(count)]


class _WatchedNoModel(NoModel):
    was_wanted = False

    def complete(self, messages: object, tools: Sequence[ToolSpec] = ()) -> Message:
        self.was_wanted = True
        return super().complete(messages, tools)


def _reference_episodes(suite: Suite) -> tuple[dict[str, Episode], bool]:
    episodes: dict[str, Episode] = {}
    if suite.reference is None:
        return episodes, False
    for case in suite.cases:
        tools, outside = suite.tools(case), _WatchedNoModel()
        played = play(suite, case, suite.reference(), tools, outside, TimeLimit(probes.TIME_LIMIT))
        if outside.was_wanted:
            continue
        if played.ending is not None and not isinstance(played.ending, Incomplete):
            raise played.ending
        episode = played.episode(suite, tools)
        episodes[case.id] = replace(episode, reference=episode)
        if isinstance(played.ending, TimedOut):
            return episodes, True
    return episodes, False
