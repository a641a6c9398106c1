"""What programs and services have in common: how they join a case, and what the proxy could not see."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import Incomplete
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.llm.dialects import missing_credentials
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.runner.play import Played
from pytest_sopbench.runner.unseen import Unseen

_CHARACTERS_QUOTED = 500
_ADVICE = (
    "Let the agent's SDK take its base URL from the environment, such as OPENAI_BASE_URL, "
    "and call the suite's tools at SOP_MCP_URL."
)
_ADVICE_ON_CLIENTS = (
    "Let each client take its base URL from the environment, and run the case with --sop-record=all."
)


class OtherProcess(Protocol):
    """An agent's code that runs outside pytest."""

    def play(
        self, agent: Agent, tools: ToolRegistry, gateway: Gateway, play: Callable[[Agent], Played]
    ) -> Played:
        """Call ``play`` while the process is connected to the case."""
        ...


def end_of(log: str) -> str:
    """Return the end of a process's standard error, to follow the cause of its failure."""
    text = " ".join(log.split())
    if len(text) > _CHARACTERS_QUOTED:
        text = "..." + text[-_CHARACTERS_QUOTED:]
    return f"; its standard error ends: {text}" if text else ""


def with_log(played: Played, log: str, gateway: Gateway) -> Played:
    """Hand a process's log to pytest's capture, and quote its end if the agent did not finish."""
    log = gateway.limits.redactor.scrub(log)
    sys.stderr.write(log)
    episode, ending = played
    if not isinstance(ending, Incomplete):
        return played
    is_live = gateway.limits.guard is not None
    if is_live and not gateway.calls_of("agent") and (no_key := missing_credentials(Exception(log))):
        return Played(episode, no_key)
    return Played(replace(episode, unfinished=f"{ending}{end_of(log)}"), ending)


def with_unseen_tools(episode: Episode, gateway: Gateway, suite: Suite, tools: ToolRegistry) -> Episode:
    """Nothing keeps a process from going round the proxy, so silence there proves nothing."""
    episode = replace(episode, advice_on_unseen=episode.advice_on_unseen or _ADVICE)
    if not episode.finished and not gateway.calls_of("agent"):
        # It cannot pass anyway, and its crash or hang is the thing to report.
        return replace(episode, unseen=(), out_of_sight="")
    if gateway.offered_tools:
        found = _hidden_by_connections(gateway, suite, tools)
    else:
        found = Unseen(_own_tools(suite, tools), "no model call that offers tools went through the proxy")
    if not found.tools:
        return episode
    return replace(
        episode,
        unseen=tuple(dict.fromkeys((*episode.unseen, *found.tools))),
        out_of_sight=found.cause,
        advice_on_unseen=found.advice or episode.advice_on_unseen,
    )


def _hidden_by_connections(gateway: Gateway, suite: Suite, tools: ToolRegistry) -> Unseen:
    """A provider's model can have been given any tool. An unknown host explains only the missing ones."""
    connections = gateway.other_connections
    if not connections:
        return Unseen((), "")
    when = "in this run" if gateway.player.live_calls else "in this run or when it was recorded"
    names = [*suite.agent_tools, *tools.tools]
    if providers := [address for address, is_a_providers in connections.items() if is_a_providers]:
        cause = f"{when}, the agent went round the proxy to a provider at {', '.join(providers)}"
        return Unseen(names, cause, _ADVICE_ON_CLIENTS)
    seen = set(map(gateway.transcript.tool_name or str, gateway.offered_tools))
    seen.update(call.tool for call in tools.log)
    cause = f"{when}, the agent also connected to {', '.join(connections)}, where a second model may be"
    options = " ".join(f"--sop-unrecorded-host={address}" for address in connections)
    advice = f"{_ADVICE_ON_CLIENTS} If no model is there, say so with {options}."
    return Unseen([name for name in names if name not in seen], cause, advice)


def _own_tools(suite: Suite, tools: ToolRegistry) -> list[str]:
    """A process that has not used the suite's tools may have its own of the same names."""
    names = [name for name in suite.agent_tools if name not in tools.tools]
    return names if tools.log else [*names, *tools.tools]
