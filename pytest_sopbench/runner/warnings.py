"""Warnings on a judged case. Each is news for the reader, and none leaves the verdict in doubt."""

from collections.abc import Iterator

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.llm.gateway import Gateway


def warnings_on_replay(episode: Episode, link: Gateway, replies_digest: str) -> Iterator[str]:
    if link.tape.was_edited(replies_digest):
        yield "the recording was edited, so its replies may not be a model's; restore it, or record it again"
    if episode.finished and link.tape.unplayed:
        yield "the agent made fewer calls than were recorded"


def warnings_on_suite(episode: Episode) -> Iterator[str]:
    """A fault in the suite's own code reads as the model's miss."""
    for tool, crash in {call.tool: call.crash for call in episode.log if call.crash}.items():
        yield f"the tool {tool} raised {crash}; correct it, or raise ToolError if it is meant"
    if episode.reference and not episode.reference.finished and episode.finished:
        yield "the reference agent did not finish; see why with --sop-agent=reference"


def warnings_on_agent(episode: Episode, has_a_user: bool) -> Iterator[str]:
    """For a user's own agent that finished. A check that needed what is named here was an error."""
    # pydantic-ai takes a structured answer as a call of final_result, which nothing runs.
    names = ", ".join(sorted(set(episode.unseen) - {"final_result"}))
    if names and not episode.out_of_sight:
        fix = "log them with task.tools.wrap"
        yield f"the model asked for calls that were never seen to run ({names}); {fix}"
    if not episode.model_calls:
        yield "no model call was recorded; if the agent calls one, as in a subprocess, it cannot be replayed"
    if has_a_user and not any(turn.role == "assistant" for turn in episode.dialogue):
        yield "the agent never called task.reply, so it heard only the user's first message"
