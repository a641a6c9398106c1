"""The reference agent's episode, for checks whose verdict rests on it."""

from typing import Literal

from pytest_sopbench.core.episode import Call, Episode
from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.json_data import shorten


def sound_reference(episode: Episode, needed: str) -> Episode:
    """The reference's episode. An error if it broke, and so cannot give what is ``needed``."""
    reference = episode.reference
    heading = f"the reference agent gives no {needed}"
    if reference is None:
        raise InfrastructureError(f"{heading}: it was not run. Correct reference.py.")
    for call in reference.log:
        if call.crash:
            raise InfrastructureError(
                f"{heading}: the tool {call.tool} raised {call.crash} and returned {shorten(call.text)}. "
                "Correct the tool, or raise ToolError if it is meant."
            )
        if refusal_of(call):
            raise InfrastructureError(
                f"{heading}: its call of {call.tool} failed with {shorten(call.text)}. Correct reference.py."
            )
    if not reference.finished:
        raise InfrastructureError(f"{heading}: {reference.unfinished}. Correct reference.py.")
    return reference


def reference_calls(episode: Episode, needed: str) -> tuple[Call, ...]:
    """The calls of a sound reference; none if the suite has no reference agent."""
    if episode.reference is None:
        return ()
    return sound_reference(episode, needed).log


def refusal_of(call: Call) -> Literal["name", "arguments"] | None:
    """What kept the tool from running, if anything did. Recordings hold these texts, so they never change."""
    if call.error and call.text.startswith('{"error": "There is no tool named'):
        return "name"
    if call.error and call.text.startswith('{"error": "Invalid arguments'):
        return "arguments"
    return None
