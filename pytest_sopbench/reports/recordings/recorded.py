"""One recording, as what the model was told and what the agent did."""

from dataclasses import dataclass, field
from pathlib import Path

from pytest_sopbench.core.errors import error_text
from pytest_sopbench.core.json_data import canonical_json, digest, readable_json
from pytest_sopbench.core.messages import Message
from pytest_sopbench.llm.cassettes.cassette import damaged, read_cassette
from pytest_sopbench.llm.cassettes.compact import expand
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.dialect import Conversation
from pytest_sopbench.llm.dialects import read_request
from pytest_sopbench.runner.agents.react import written_call


@dataclass
class Recorded:
    """Ids, timings and token counts are left out, since they differ in every live run."""

    case: str
    prompt: dict[str, str] = field(default_factory=dict)
    """The text of each part, under the name that a reader is shown."""
    calls: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    """What the model said where it called no tool."""
    wording: list[str] = field(default_factory=list)
    """All that the model said."""
    results: set[str] = field(default_factory=set)
    ending: str = ""
    """How the case ended, if not with a whole reply."""


def read_recorded(path: Path) -> Recorded:
    """Raise ``InfrastructureError`` if the file, or a text that it needs, cannot be read."""
    cassette = read_cassette(path)
    if cassette is None:
        raise damaged(path, "it is gone")
    try:
        bodies = expand(cassette.interactions, CassetteStore(path.parent).shared)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise damaged(path, error_text(error)) from None
    recorded = Recorded(cassette.case)
    calls_in_text = path.parent.name.partition("+")[0] == "react"
    requests = []
    for body, interaction in zip(bodies, cassette.interactions, strict=True):
        if interaction.role != "agent":
            continue
        if request := read_request(interaction.path, body):
            requests.append(request)
        if reply := interaction.response.reply():
            _add_reply(recorded, reply.message, calls_in_text)
        else:
            # A reply in no format that we know may hold anything, so it must not look unchanged.
            recorded.calls.append(f"(unreadable reply {digest(interaction.response.content, 8)})")
    for request in requests:
        recorded.results.update(message.text for message in request.messages if message.role == "tool")
    recorded.prompt = _prompt(requests) if requests else {}
    if cassette.ending:
        recorded.ending = "time limit" if cassette.ending["timeout"] else "context overflow"
    return recorded


def _add_reply(recorded: Recorded, reply: Message, calls_in_text: bool) -> None:
    calls = [(call.name, call.arguments) for call in reply.calls]
    if calls_in_text and (call := written_call(reply.text)):
        calls.append(call)
    recorded.calls += [f"{name} {canonical_json(arguments)}" for name, arguments in calls]
    recorded.wording.append(reply.text)
    if not calls:
        recorded.replies.append(reply.text)
    recorded.ending = "" if reply.stop in ("end", "paused") else reply.stop.replace("_", " ")


def _prompt(requests: list[Conversation]) -> dict[str, str]:
    first = requests[0]
    # An agent with sub-agents has several system prompts.
    parts = {"system prompt": "\n\n".join(dict.fromkeys(request.system for request in requests))}
    opening = []
    for message in first.messages:
        opening += [f"(image {digest(image.data, 8)})" for image in message.images]
        opening.append(message.text)
    parts["opening message"] = "\n".join(opening)
    for request in requests:
        for spec in request.tools:
            if f"tool {spec.name}" not in parts:
                parts[f"tool {spec.name}"] = f"{spec.description}\n{readable_json(spec.schema)}"
    settings = [f"{name} = {canonical_json(value)}" for name, value in sorted(first.settings.items())]
    parts["settings"] = "\n".join(settings)
    return parts
