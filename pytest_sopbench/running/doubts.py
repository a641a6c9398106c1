"""Warnings on a judged case: reasons why its result may not mean what it seems to."""

from collections.abc import Iterator

from pytest_sopbench.episode import Episode
from pytest_sopbench.messages import Model
from pytest_sopbench.recording.request import without_account
from pytest_sopbench.running.case_model import SelectedModel
from pytest_sopbench.running.link import Link
from pytest_sopbench.suite import Case, Suite


def doubts_about_replay(episode: Episode, link: Link) -> Iterator[str]:
    yield from dict.fromkeys(link.tape.warnings)
    if link.tape.recorded_timeout():
        yield "a recorded time-out was replayed; to try again, give a longer --sop-timeout"
    if episode.finished and link.tape.unplayed:
        yield "the agent made fewer calls than were recorded"


def doubts_about_suite(episode: Episode) -> Iterator[str]:
    """A fault in the suite's own code reads as the model's miss."""
    for tool, crash in {call.tool: call.crash for call in episode.log if call.crash}.items():
        yield f"the tool {tool} raised {crash}; correct it, or raise ToolError if it is meant"
    if episode.reference and not episode.reference.finished and episode.finished:
        yield "the reference agent did not finish; see why with --sop-agent=reference"


def doubts_about_agent(
    suite: Suite, case: Case, model: Model | None, episode: Episode, link: Link
) -> Iterator[str]:
    """For a user's own agent that finished."""
    # pydantic-ai takes a structured answer as a call of final_result, which nothing runs.
    if names := ", ".join(sorted(set(episode.unseen) - {"final_result"})):
        fix = "log them with task.tools.wrap"
        yield f"the model asked for calls that were never seen to run ({names}); {fix}"
    if not episode.model_calls:
        yield "no model call was recorded; if the agent calls one, as in a subprocess, it cannot be replayed"
    if (
        isinstance(model, SelectedModel)
        and link.models_called.isdisjoint(_names_of(model))
        and link.models_called
    ):
        called = ", ".join(sorted(link.models_called))
        yield f"the row is named for {model.name}, but the agent's own client called {called}"
    if suite.user and not any(turn.role == "assistant" for turn in episode.dialogue):
        yield "the agent never called task.reply, so it heard only the user's first message"
    elif suite.scripted_turns and suite.scripted_turns(case) > sum(
        t.role == "user" for t in episode.dialogue
    ):
        yield "the agent ended the conversation before the user had said every scripted turn"


def _names_of(model: SelectedModel) -> tuple[str, str]:
    return model.name, without_account(model.provider.model_id)
