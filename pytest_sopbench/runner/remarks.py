"""What a result tells its reader beside the verdict. None of it leaves the verdict in doubt."""

from difflib import get_close_matches

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.llm.gateway import Gateway
from pytest_sopbench.runner.unseen import is_a_form_of


def warnings_on(
    episode: Episode, gateway: Gateway, replies_digest: str, suite: Suite, is_users_agent: bool
) -> list[str]:
    warnings = []
    if gateway.player.was_edited(replies_digest):
        warnings.append(
            "the recording was edited, so its replies may not be a model's; restore it, or record it again"
        )
    # A fault in the suite's own code reads as the model's miss.
    for tool, crash in {call.tool: call.crash for call in episode.log if call.crash}.items():
        warnings.append(f"the tool {tool} raised {crash}; correct it, or raise ToolError if it is meant")
    if not episode.finished:
        return warnings
    if gateway.player.unplayed:
        warnings.append("the agent made fewer calls than were recorded")
    if episode.reference and not episode.reference.finished:
        warnings.append("the reference agent did not finish; see why with --sop-agent=reference")
    if is_users_agent:
        warnings += _warnings_on_own_agent(episode, gateway, suite)
    return warnings


def _warnings_on_own_agent(episode: Episode, gateway: Gateway, suite: Suite) -> list[str]:
    warnings = []
    if not episode.model_calls:
        warnings.append(
            "no model call was recorded; if the agent calls one, as in a subprocess, it cannot be replayed"
        )
    if suite.user and not any(turn.role == "assistant" for turn in episode.dialogue):
        warnings.append("the agent never called task.reply, so it heard only the user's first message")
    unlisted = gateway.offered_tools.keys() - {*suite.agent_tools, *episode.tool_names}
    for name in suite.agent_tools:
        if name in gateway.offered_tools:
            continue
        similar = sorted(other for other in unlisted if is_a_form_of(other, name))
        if similar := similar or get_close_matches(name, unlisted, n=1):
            warnings.append(f"agent_tools names {name}, which the model was not offered; is it {similar[0]}?")
    return warnings


def detail_of_miss(episode: Episode, gateway: Gateway) -> str:
    lines = []
    if gateway.player.recorded_timeout():
        lines.append("a recorded time-out was replayed; to try again, give a longer --sop-timeout")
    for number, call in enumerate(episode.log, 1):
        if call.error:
            lines.append(f"call {number} failed: {shorten(call.text)}")
    return "\n".join(lines[:3])
